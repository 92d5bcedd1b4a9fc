/** Starts one language server as workspace code is started, and speaks the protocol's framing and handshake to it. */

import { basename } from 'node:path';
import { unescape as unescaped } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import { launch } from './command-launch.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { Env } from './core-env.ts';
import { dig, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { createPeer } from './core-rpc.ts';
import { oneLine } from './core-text.ts';
import type { RunningServer, ServerProgram } from './eco-types-server.ts';
import { SERVED_LANGUAGES } from './lsp-find.ts';
import { withUpperDrive } from './sys-platform-paths.ts';
import { type ProcessExit, startProcess } from './sys-process.ts';
import { makeTemp } from './sys-temp.ts';

/** `notifications` also has the latest about each file, under `method uri`, and `exit` once the server has ended. */
export type Connection = Pick<RunningServer, 'peer' | 'notifications' | 'until'>;

interface Inbox extends Pick<Connection, 'notifications' | 'until'> {
  receive(method: string, params?: unknown): void;
}

const START_MS = 60_000;
const HEADER_END = '\r\n\r\n';
const CAPABILITIES = {
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
  },
  workspace: { didChangeWatchedFiles: { dynamicRegistration: true } },
  window: { workDoneProgress: true },
  experimental: { serverStatusNotification: true },
};

/** Cuts a stream of bytes into messages by their Content-Length headers. */
function unframe(receive: (message: unknown) => void): (chunk: Buffer) => void {
  let unread = Buffer.alloc(0);
  return (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.includes(HEADER_END)) {
      const bodyStart = unread.indexOf(HEADER_END) + HEADER_END.length;
      const header = unread.toString('latin1', 0, bodyStart);
      const bodyEnd = bodyStart + Number(/content-length: *(\d+)/i.exec(header)?.[1] ?? 0);
      if (unread.length < bodyEnd) return;
      receive(parseJson(unread.toString('utf8', bodyStart, bodyEnd)));
      unread = unread.subarray(bodyEnd);
    }
  };
}

function createInbox(): Inbox {
  const notifications = new Map<string, unknown>();
  const waiting = new Set<() => void>();
  return {
    notifications,
    receive(method, params) {
      // Each server has its own idea of which characters a URI must escape.
      const uri = dig(params, 'uri');
      const subject = typeof uri === 'string' ? withUpperDrive(unescaped(uri)) : dig(params, 'token');
      notifications.set(subject === undefined ? method : `${method} ${subject}`, params);
      for (const recheck of waiting) recheck();
    },
    until: (condition, signal) =>
      new Promise((resolve) => {
        const recheck = (): void => {
          if (!condition() && !signal.aborted && !notifications.has('exit')) return;
          waiting.delete(recheck);
          signal.removeEventListener('abort', recheck);
          resolve(condition());
        };
        waiting.add(recheck);
        signal.addEventListener('abort', recheck);
        recheck();
      }),
  };
}

/** Looking at code is no reason to download any, or to write outside `temp`. */
function serverEnv(temp: string): Env {
  return Object.assign({ TMPDIR: temp }, ...SERVED_LANGUAGES.map((language) => language.env?.(temp)));
}

function whyItEnded({ exitCode, error }: ProcessExit, stderr: string): string {
  const errorLine = /^.*error[:\]].*/im.exec(stderr)?.[0];
  const cause = error ?? errorLine ?? stderr.slice(-300);
  return `it ended with exit code ${exitCode}${cause && ` (${oneLine(cause, 300)})`}`;
}

/** The server ends when the policy's scope closes. */
export async function connect({ argv, options }: ServerProgram, policy: CommandPolicy): Promise<Result<Connection>> {
  const { root } = policy.paths;
  const temp = makeTemp('lsp', policy.scope);
  const launched = await launch({ argv, cwd: root, env: serverEnv(temp) }, { ...policy, frozen: true, passedEnv: [] }, [
    temp,
  ]);
  if (!launched.ok) return launched;
  const inbox = createInbox();
  const peer = createPeer({
    send(message) {
      const body = JSON.stringify(message);
      child.input?.write(`Content-Length: ${Buffer.byteLength(body)}${HEADER_END}${body}`);
    },
    // A server may stall until it is answered, and none of its requests needs more than an empty answer.
    onRequest(_method, params) {
      const items = dig(params, 'items');
      return ok(Array.isArray(items) ? items.map(() => null) : null);
    },
    onNotification: inbox.receive,
    onCancel: (id) => peer.notify('$/cancelRequest', { id }),
  });
  const read = unframe(peer.receive);
  let stderr = '';
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') read(chunk);
    else stderr = (stderr + chunk).slice(-2000);
  };
  const child = startProcess({ ...launched.value, input: true, onOutput });
  policy.scope.defer(child.stop);
  void child.done.then((exit) => {
    peer.close(whyItEnded(exit, stderr));
    inbox.receive('exit');
  });

  const uri = pathToFileURL(root).href;
  const params = {
    // Inside the sandbox our process id means nothing, and a server ends when it cannot find the one it was given.
    processId: null,
    rootUri: uri,
    workspaceFolders: [{ uri, name: basename(root) }],
    capabilities: CAPABILITIES,
    initializationOptions: options,
  };
  const initialized = await peer.request('initialize', params, AbortSignal.timeout(START_MS));
  if (!initialized.ok) {
    void child.stop();
    return fail('not-started', `it did not start: ${oneLine(initialized.message, 400)}`);
  }
  peer.notify('initialized', {});
  return ok({ peer, notifications: inbox.notifications, until: inbox.until });
}
