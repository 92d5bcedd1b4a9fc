/** Keeps one server for each language, gives it one job at a time, and keeps its view of the files true. */
import { statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { CommandPolicy } from './command-policy.ts';
import { dig } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { formatSeconds } from './core-text.ts';
import { decodeText } from './edit-text.ts';
import { type Connection, connect } from './lsp-connect.ts';
import type { Language } from './lsp-find.ts';
import { readBytes } from './sys-file.ts';
import { walkTree } from './workspace-walk.ts';

/** A running server. Paths are root-relative. */
export interface Session extends Connection {
  root: string;
  /** The texts that it holds in place of the disk's, least recently sent first. */
  open: Map<string, { text: string; version: number }>;
  stamps?: Map<string, string>;
}

export interface Server {
  language: Language;
  policy: CommandPolicy;
  session?: Result<Session>;
  restarted?: true;
  queue: Promise<unknown>;
  jobs: number;
  /** How many checks of edits in a row took too long. */
  late: number;
}

const MAX_SOURCE_BYTES = 2_000_000;
export const ANSWER_MS = 90_000;
const MAX_OPENED = 200;
const IDS: Record<string, string> = { ts: 'typescript', js: 'javascript', py: 'python', go: 'go', rs: 'rust' };
const [CREATED, CHANGED, DELETED] = [1, 2, 3];
/** A session keeps its policy from run to run, and so its servers. */
const servers = new WeakMap<CommandPolicy, Server[]>();
let version = 0;

export function serverFor(language: Language, policy: CommandPolicy): Server {
  const own = servers.get(policy) ?? [];
  const server = own.find((each) => each.language === language);
  if (server) return server;
  servers.set(policy, [...own, { language, policy, queue: Promise.resolve(), jobs: 0, late: 0 }]);
  return serverFor(language, policy);
}

export const uriOf = ({ root }: Session, path: string): string => pathToFileURL(join(root, path)).href;

/** Servers would count more line ends than read_file does, so the others become blanks. */
export const wireText = (bytes: Buffer): string => decodeText(bytes).replace(/\r(?!\n)|[\u2028\u2029]/g, ' ');

/** `undefined` for a file that is gone, too large or not the model's to read. */
export function sourceOf({ paths }: CommandPolicy, path: string): string | undefined {
  const place = paths.resolve(path, 'read');
  const bytes = place.ok ? readBytes(place.value.absolute, MAX_SOURCE_BYTES) : place;
  return bytes.ok ? wireText(bytes.value) : undefined;
}

/** Has the server take `text` for the file, or go back to the disk. */
export function show(session: Session, path: string, text: string | undefined): void {
  const { peer, open } = session;
  const held = open.get(path);
  if (held?.text === text) return;
  const textDocument = { uri: uriOf(session, path), version: ++version };
  const [, kind = '', jsx] = /(ts|js|py|go|rs)(x)?/.exec(extname(path)) ?? [];
  const opened = { ...textDocument, text, languageId: `${IDS[kind]}${jsx ? 'react' : ''}` };
  open.delete(path);
  if (text !== undefined) open.set(path, { text, version });
  if (text === undefined) peer.notify('textDocument/didClose', { textDocument });
  else if (held) peer.notify('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
  else peer.notify('textDocument/didOpen', { textDocument: opened });
}

/** Tells the server what anyone has changed. Changed files are also opened, since its own watcher may lag. */
function sync(session: Session, { language, policy }: Server): void {
  const { files, ignored } = walkTree(session.root);
  const stamps = new Map<string, string>();
  for (const path of [...files, ...ignored]) {
    const matters = language.sources.test(path) || language.settings.test(path);
    const stats = matters && statSync(join(session.root, path), { throwIfNoEntry: false });
    if (stats) stamps.set(path, `${stats.size}:${stats.ctimeMs}:${stats.ino}`);
  }
  const known = session.stamps ?? stamps;
  session.stamps = stamps;
  const changed = [...new Set([...known.keys(), ...stamps.keys()])].filter((at) => known.get(at) !== stamps.get(at));
  const changes = changed.map((path) => ({
    uri: uriOf(session, path),
    type: !stamps.has(path) ? DELETED : known.has(path) ? CHANGED : CREATED,
  }));
  // A denied file is shown as empty, or its types and constants would be quoted in the errors of other files.
  const hidden = [...stamps.keys()].filter(policy.paths.hidden).slice(0, MAX_OPENED);
  for (const path of new Set([...hidden, ...session.open.keys(), ...changed.slice(0, MAX_OPENED)]))
    if (language.sources.test(path)) show(session, path, hidden.includes(path) ? '' : sourceOf(policy, path));
  if (changes.length > 0) session.peer.notify('workspace/didChangeWatchedFiles', { changes });
}

async function start({ language, policy }: Server): Promise<Result<Session>> {
  let last: Result<Connection> = fail('not-started', 'it is no longer installed');
  for (const program of language.programs(policy)) {
    last = await connect(program, policy);
    if (last.ok) return ok({ ...last.value, root: policy.paths.root, open: new Map() });
  }
  return last as Result<never>;
}

type Work<Value> = (session: Session, signal: AbortSignal) => Promise<Result<Value>>;

async function perform<Value>(server: Server, work: Work<Value>, signal: AbortSignal): Promise<Result<Value>> {
  server.session ??= await start(server);
  if (!server.session.ok) return server.session;
  const session = server.session.value;
  sync(session, server);
  // Until it has loaded the project, rust-analyzer answers every question with nothing.
  const loaded = (): boolean => dig(session.heard.get('experimental/serverStatus'), 'quiescent') === true;
  if (session.name === 'rust-analyzer') await session.until(loaded, signal);
  const result = await work(session, signal);
  if (result.ok || !session.heard.has('exit')) return result;
  server.session = server.restarted && fail('crashed', `${result.message}, for the second time, and stays off`);
  server.restarted = true;
  return perform(server, work, signal);
}

/** Never rejects, and does not keep the process alive: `within` does that for as long as somebody waits. */
export function enqueue<Value>(server: Server, signal: AbortSignal, work: Work<Value>): Promise<Result<Value>> {
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const timer = setTimeout(abort, ANSWER_MS + 1000).unref();
  signal.addEventListener('abort', abort);
  server.jobs++;
  const job = server.queue
    .then(() => perform(server, work, limit.signal))
    .catch((error) => fail('crashed', errorMessage(error)))
    .finally(() => {
      server.jobs--;
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    });
  server.queue = job;
  return job;
}

export function within<Value>(ms: number, signal: AbortSignal, job: Promise<Result<Value>>): Promise<Result<Value>> {
  return new Promise((resolve) => {
    const settle = (result: Result<Value>): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      resolve(result);
    };
    const abort = (): void => settle(fail('aborted', 'the run was interrupted'));
    const timer = setTimeout(() => settle(fail('silent', `it took over ${formatSeconds(ms)}`)), ms);
    signal.addEventListener('abort', abort);
    void job.then(settle);
  });
}

/** A request about one file. One that the server drops because its view has just changed is sent again. */
export async function ask(session: Session, method: string, path: string, more: object, signal: AbortSignal) {
  const params = { textDocument: { uri: uriOf(session, path) }, ...more };
  for (let tries = 1; ; tries++) {
    const answer = await session.peer.request(`textDocument/${method}`, params, signal);
    if (answer.ok || tries === 10 || ![-32800, -32801, -32802].includes(answer.code ?? 0)) return answer;
  }
}
