/** Starts one language server as workspace code is started, and speaks the protocol's framing and handshake to it. */
import { basename } from 'node:path';
import { unescape as unescaped } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import { launch } from './command-launch.ts';
import type { CommandPolicy } from './command-policy.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { createPeer, type Peer } from './core-rpc.ts';
import { oneLine } from './core-text.ts';
import type { Program } from './lsp-find.ts';
import { startProcess } from './sys-process.ts';
import { makeTemp } from './sys-temp.ts';

export interface Connection {
  name: Program['name'];
  peer: Peer;
  /** The latest notification of each method, and under `method uri` the latest about each file. `exit` is its end. */
  heard: Map<string, unknown>;
  /** Settles once a notification has made the condition true, or with `false` when none will. */
  until(condition: () => boolean, signal: AbortSignal): Promise<boolean>;
}

const START_MS = 60_000;
/** Looking at code is no reason to download any. */
const NO_FETCHING = { GOPROXY: 'off', CARGO_NET_OFFLINE: 'true', RUSTUP_AUTO_INSTALL: '0', npm_config_offline: 'true' };
const OPTIONS: Partial<Record<Program['name'], JsonObject>> = {
  // Its syntax server would answer from one file alone while the project loads.
  'typescript-language-server': { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: 'never' } },
  gopls: { pullDiagnostics: true },
  'rust-analyzer': { checkOnSave: false, cachePriming: { enable: false }, cargo: { extraArgs: ['--locked'] } },
};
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
  let held = Buffer.alloc(0);
  return (chunk) => {
    held = Buffer.concat([held, chunk]);
    for (let end = held.indexOf('\r\n\r\n'); end >= 0; end = held.indexOf('\r\n\r\n')) {
      const next = end + 4 + Number(/content-length: *(\d+)/i.exec(held.toString('latin1', 0, end))?.[1] ?? 0);
      if (held.length < next) return;
      receive(parseJson(held.toString('utf8', end + 4, next)));
      held = held.subarray(next);
    }
  };
}

function listener(): Pick<Connection, 'heard' | 'until'> & { hear(method: string, params?: unknown): void } {
  const heard = new Map<string, unknown>();
  const waiting = new Set<() => void>();
  return {
    heard,
    hear(method, params) {
      // Each server has its own idea of which characters a URI must escape.
      const uri = dig(params, 'uri');
      const subject = typeof uri === 'string' ? unescaped(uri) : dig(params, 'token');
      heard.set(subject === undefined ? method : `${method} ${subject}`, params);
      for (const look of waiting) look();
    },
    until: (condition, signal) =>
      new Promise((resolve) => {
        const look = (): void => {
          if (!condition() && !signal.aborted && !heard.has('exit')) return;
          waiting.delete(look);
          signal.removeEventListener('abort', look);
          resolve(condition());
        };
        waiting.add(look);
        signal.addEventListener('abort', look);
        look();
      }),
  };
}

export async function connect({ name, argv }: Program, policy: CommandPolicy): Promise<Result<Connection>> {
  const { root } = policy.paths;
  const own = makeTemp('lsp');
  const env = { ...NO_FETCHING, CARGO_TARGET_DIR: own, GOPLSCACHE: own, TMPDIR: own };
  const launched = await launch({ argv, cwd: root, env }, { ...policy, frozen: true }, [own]);
  if (!launched.ok) return launched;
  const { hear, ...listening } = listener();
  const peer = createPeer({
    send(message) {
      const body = JSON.stringify(message);
      child.input?.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    },
    // A server may stall until it is answered, and none of its requests needs more than an empty answer.
    onRequest(_method, params) {
      const items = dig(params, 'items');
      return ok(Array.isArray(items) ? items.map(() => null) : null);
    },
    onNotification: hear,
    onCancel: (id) => peer.notify('$/cancelRequest', { id }),
  });
  const read = unframe(peer.receive);
  let said = '';
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') read(chunk);
    else said = (said + chunk).slice(-2000);
  };
  const child = startProcess({ ...launched.value, input: true, onOutput });
  void child.done.then(({ exitCode, error = /^.*error[:\]].*/im.exec(said)?.[0] ?? said.slice(-300) }) => {
    peer.close(`it ended with exit code ${exitCode}${error && ` (${oneLine(error, 300)})`}`);
    hear('exit');
  });
  const uri = pathToFileURL(root).href;
  // Inside the sandbox our process id means nothing, and a server ends when it cannot find the one it was given.
  const hello = { processId: null, rootUri: uri, workspaceFolders: [{ uri, name: basename(root) }] };
  const params = { ...hello, capabilities: CAPABILITIES, initializationOptions: OPTIONS[name] };
  const greeted = await peer.request('initialize', params, AbortSignal.timeout(START_MS));
  if (greeted.ok) peer.notify('initialized', {});
  else void child.stop();
  return greeted.ok
    ? ok({ name, peer, ...listening })
    : fail('not-started', `it did not start: ${oneLine(greeted.message, 400)}`);
}
