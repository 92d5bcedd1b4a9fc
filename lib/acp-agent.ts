/** The agent's side of the Agent Client Protocol, version 1: the methods that an editor may call. */
import { isAbsolute } from 'node:path';
import type { Commands } from './acp-commands.ts';
import { isLoginMethod, LOGIN_NEEDED, loginMethods } from './acp-login.ts';
import { type FindSession, MODES, Thread } from './acp-thread.ts';
import { loadSetup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import { INTERRUPTED, type Stop } from './core-event.ts';
import { dig, type JsonObject, listOf } from './core-json.ts';
import { fail, ok } from './core-result.ts';
import { createPeer, INVALID_PARAMS, type RpcResult, rpcFailure } from './core-rpc.ts';
import { newRunId } from './core-run-id.ts';
import { oneLine } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { chooseModel } from './model-choice.ts';
import { findSession, isRunning, listSessions as storedSessions } from './session-read.ts';
import type { Scope } from './sys-scope.ts';

export interface AcpAgent {
  /** Takes one message from the editor. */
  receive(message: unknown): void;
  /** Stops every turn in flight, and waits for it. */
  close(stop: Stop): Promise<void>;
}

interface AcpHost {
  flags: Flags;
  env: Env;
  scope: Scope;
  commands: Commands;
}

type Method = (params: unknown) => RpcResult | Promise<RpcResult>;

const GREETING = {
  protocolVersion: 1,
  agentInfo: { name: 'acuvo', title: 'Acuvo Code', version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {} },
  },
};

const BAD_FOLDER = 'cwd must be an absolute path.';

const invalid = (message: string): RpcResult => rpcFailure(INVALID_PARAMS, message);
const isFolderPath = (cwd: unknown): cwd is string => typeof cwd === 'string' && isAbsolute(cwd);
const newSession: FindSession = () => ok({ id: newRunId(new Date()), events: [] });

function storedSession(id: unknown): FindSession {
  return ({ paths }) => {
    const found = findSession(paths, String(id));
    if (!found.ok) return found;
    if (found.value.id !== id) return fail('usage', `That run belongs to session ${found.value.id}.`);
    if (isRunning(found.value.events)) return fail('usage', `Session ${id} is at work elsewhere.`);
    return ok({ id: found.value.id, events: found.value.activeEvents });
  };
}

export function openAgent(host: AcpHost, send: (message: JsonObject) => void): AcpAgent {
  const { flags, env, scope, commands } = host;
  const threads = new Map<unknown, Thread>();

  async function openThread(params: unknown, find: FindSession): Promise<RpcResult> {
    const dir = dig(params, 'cwd');
    if (!isFolderPath(dir)) return invalid(BAD_FOLDER);
    const thread = new Thread(peer, { ...flags, dir }, env, commands);
    const opened = await thread.open(find);
    if (!opened.ok) {
      await thread.close(INTERRUPTED);
      return invalid(opened.message);
    }
    const id = opened.value;
    await threads.get(id)?.close(INTERRUPTED);
    const servers = dig(params, 'mcpServers');
    if (Array.isArray(servers)) thread.addServers(servers);
    threads.set(id, thread);
    thread.replay();
    // An editor drops what is said of a session that it has not yet been told of.
    setImmediate(() => void thread.offerCommands());
    return ok({ sessionId: id, modes: { currentModeId: thread.mode, availableModes: MODES } });
  }

  async function listSessions(params: unknown): Promise<RpcResult> {
    const dir = dig(params, 'cwd') ?? undefined;
    if (dir !== undefined && !isFolderPath(dir)) return invalid(BAD_FOLDER);
    const setup = await loadSetup({ ...flags, dir }, env, scope);
    if (!setup.ok) return invalid(setup.message);
    const { paths, secrets } = setup.value;
    const read = storedSessions(paths, secrets);
    if (!read.ok) return read;
    const sessions = read.value
      .filter(({ damage }) => !damage)
      .map(({ id, task, at }) => ({ sessionId: id, cwd: paths.root, title: oneLine(task), updatedAt: at }));
    return ok({ sessions });
  }

  /** Some editors call it after the terminal too. Either way it only looks whether a model is now set up. */
  async function authenticate(params: unknown): Promise<RpcResult> {
    if (!isLoginMethod(dig(params, 'methodId'))) return invalid('There is no such method. `initialize` lists them.');
    const setup = await loadSetup(flags, env, scope);
    const chosen = setup.ok ? chooseModel(setup.value.model) : setup;
    return chosen.ok ? ok({}) : rpcFailure(LOGIN_NEEDED, chosen.message);
  }

  function inThread(method: (thread: Thread, params: unknown) => ReturnType<Method>): Method {
    return (params) => {
      const thread = threads.get(dig(params, 'sessionId'));
      if (!thread) return invalid('There is no such session. Open one with session/new or session/load.');
      return method(thread, params);
    };
  }

  const methods: Record<string, Method> = {
    initialize: (params) => ok({ ...GREETING, authMethods: loginMethods(params) }),
    authenticate,
    'session/new': (params) => openThread(params, newSession),
    'session/load': (params) => openThread(params, storedSession(dig(params, 'sessionId'))),
    'session/list': listSessions,
    'session/prompt': inThread((thread, params) => thread.prompt(listOf(dig(params, 'prompt')))),
    'session/set_mode': inThread((thread, params) => {
      const mode = MODES.find(({ id }) => id === dig(params, 'modeId'));
      if (!mode) return invalid(`The modes are ${MODES.map(({ id }) => id).join(', ')}.`);
      thread.mode = mode.id;
      return ok({});
    }),
  };

  const peer = createPeer({
    send,
    onRequest: (method, params) => (Object.hasOwn(methods, method) ? methods[method]?.(params) : undefined),
    onNotification(method, params) {
      if (method === 'session/cancel') threads.get(dig(params, 'sessionId'))?.cancel(INTERRUPTED);
    },
  });
  return {
    receive: peer.receive,
    async close(stop) {
      await Promise.all([...threads.values()].map((thread) => thread.close(stop)));
    },
  };
}
