/** The agent's side of the Agent Client Protocol, version 1: the methods that an editor may call. */
import { isAbsolute } from 'node:path';
import { MODES, Thread } from './acp-thread.ts';
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import { INTERRUPTED, type RunEvent, type Stop } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { createPeer, INVALID_PARAMS, type RpcResult, rpcFailure } from './core-rpc.ts';
import { newRunId } from './core-run-id.ts';
import { oneLine } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { addEditorServers } from './mcp-config.ts';
import { findSession, isRunning, readSessions, summarise } from './session-read.ts';

const GREETING = {
  protocolVersion: 1,
  agentInfo: { name: 'acuvo', title: 'Acuvo Code', version: VERSION },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {} },
  },
};

const invalid = ({ message }: { message: string }): RpcResult => rpcFailure(INVALID_PARAMS, message);

export function openAgent(flags: Flags, env: Env, send: (message: JsonObject) => void) {
  const threads = new Map<unknown, Thread>();

  async function setupAt(cwd: unknown): Promise<Result<Setup>> {
    if (typeof cwd !== 'string' || !isAbsolute(cwd)) return fail('usage', 'cwd must be an absolute path.');
    return loadRunnableSetup({ ...flags, dir: cwd }, env);
  }

  async function open(params: unknown, find: (setup: Setup) => Result<{ id: string; standing: RunEvent[] }>) {
    const setup = await setupAt(dig(params, 'cwd'));
    if (!setup.ok) return invalid(setup);
    const found = find(setup.value);
    if (!found.ok) return invalid(found);
    const { id, standing: events } = found.value;
    await threads.get(id)?.close(INTERRUPTED);
    const servers = dig(params, 'mcpServers');
    if (Array.isArray(servers)) addEditorServers(setup.value, servers);
    const thread = new Thread(peer, setup.value, { id, events, planning: flags.plan ?? false });
    threads.set(id, thread);
    return ok({ sessionId: id, modes: { currentModeId: thread.mode, availableModes: MODES } });
  }

  function stored({ paths }: Setup, id: unknown): ReturnType<Parameters<typeof open>[1]> {
    const found = findSession(paths, String(id));
    if (!found.ok) return found;
    if (found.value.id !== id) return fail('usage', `That run belongs to session ${found.value.id}.`);
    return isRunning(found.value.events) ? fail('usage', `Session ${id} is at work elsewhere.`) : found;
  }

  async function list(cwd: unknown): Promise<RpcResult> {
    const setup = await setupAt(cwd ?? process.cwd());
    if (!setup.ok) return invalid(setup);
    const { paths, secrets } = setup.value;
    const read = readSessions(paths);
    if (!read.ok) return read;
    const whole = read.value.filter(({ damage }) => !damage).map((each) => summarise(each, secrets));
    return ok({
      sessions: whole.map(({ id, task, at }) => ({
        sessionId: id,
        cwd: paths.root,
        title: oneLine(task),
        updatedAt: at,
      })),
    });
  }

  function onRequest(method: string, params: unknown): RpcResult | Promise<RpcResult> | undefined {
    if (method === 'initialize') return ok(GREETING);
    if (method === 'session/new') return open(params, () => ok({ id: newRunId(new Date()), standing: [] }));
    if (method === 'session/load') return open(params, (setup) => stored(setup, dig(params, 'sessionId')));
    if (method === 'session/list') return list(dig(params, 'cwd'));
    if (method !== 'session/prompt' && method !== 'session/set_mode') return undefined;
    const [thread, prompt] = [threads.get(dig(params, 'sessionId')), dig(params, 'prompt')];
    if (!thread) return invalid({ message: 'There is no such session. Open one with session/new or session/load.' });
    if (method === 'session/prompt') return thread.prompt(Array.isArray(prompt) ? prompt : []);
    const mode = MODES.find(({ id }) => id === dig(params, 'modeId'));
    if (mode) thread.mode = mode.id;
    return mode ? ok({}) : invalid({ message: `The modes are ${MODES.map(({ id }) => id).join(', ')}.` });
  }

  const peer = createPeer({
    send,
    onRequest,
    onNotification: (method, params) =>
      method === 'session/cancel' && threads.get(dig(params, 'sessionId'))?.cancel(INTERRUPTED),
  });
  return {
    receive: peer.receive,
    close: (stop: Stop): Promise<unknown> => Promise.all([...threads.values()].map((thread) => thread.close(stop))),
  };
}
