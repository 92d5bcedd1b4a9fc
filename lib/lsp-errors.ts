/** Gets a file's errors from each kind of server, and tells which of them an edit brought. */
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { METHOD_NOT_FOUND } from './core-rpc.ts';
import { oneLine, plural } from './core-text.ts';
import { ask, enqueue, type Server, type Session, show, sourceOf, uriOf, wireText, within } from './lsp-server.ts';

/** Both count from 0, and `character` in UTF-16 units. */
export interface Position {
  line: number;
  character: number;
}

interface Diagnostic {
  range: { start: Position };
  message: string;
  severity?: number;
  code?: unknown;
}

export interface Problem {
  path: string;
  /** `line:column` as the model counts them. */
  at: string;
  source: string;
  message: string;
}

export interface Edit {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
  /** Where the file went, taking its old errors with it. */
  movedTo?: string;
}

const MAX_NEW = 20;
const MAX_WATCHED = 8;
const PUSHED = 'textDocument/publishDiagnostics';

const pushKey = (session: Session, path: string): string => `${PUSHED} ${decodeURIComponent(uriOf(session, path))}`;
const isError = ({ severity = 1 }: Diagnostic): boolean => severity === 1;

export const listOf = <Item>(value: unknown): Item[] => (Array.isArray(value) ? value : value ? [value as Item] : []);

export function locate(lines: readonly string[], { line, character }: Position): Pick<Problem, 'at' | 'source'> {
  const text = lines[line] ?? '';
  return { at: `${line + 1}:${[...text.slice(0, character)].length + 1}`, source: text.trim() };
}

/** What this server pushes has no version and may come in parts, so the compiler behind it is asked directly. */
async function fromTsserver(session: Session, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  const found: Diagnostic[] = [];
  for (const kind of ['syntactic', 'semantic']) {
    const args = [`${kind}DiagnosticsSync`, { file: uriOf(session, path) }];
    const params = { command: 'typescript.tsserverRequest', arguments: args };
    const answer = await session.peer.request('workspace/executeCommand', params, signal);
    const body = answer.ok && dig(answer.value, 'body');
    if (!Array.isArray(body)) return answer.ok ? fail('silent', 'its compiler did not reply') : answer;
    for (const { start, text, category } of body) {
      const range = { start: { line: start.line - 1, character: start.offset - 1 } };
      if (category === 'error') found.push({ range, message: text });
    }
  }
  return ok(found);
}

async function diagnose(session: Session, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  if (session.name === 'typescript-language-server') return fromTsserver(session, path, signal);
  const pulled = await ask(session, 'diagnostic', path, {}, signal);
  if (pulled.ok) return pulled.value ? ok(listOf(dig(pulled.value, 'items'))) : fail('silent', 'its reply was empty');
  if (pulled.code !== METHOD_NOT_FOUND) return pulled;
  // An older server only pushes. Opening the file anew makes it push, and the version tells that push from earlier ones.
  const text = session.open.get(path)?.text;
  for (const each of [undefined, text]) show(session, path, each);
  const pushed = (key: string): unknown => dig(session.heard.get(pushKey(session, path)), key);
  const came = await session.until(() => pushed('version') === session.open.get(path)?.version, signal);
  return came ? ok(listOf(pushed('diagnostics'))) : fail('silent', 'it sent nothing');
}

function problems(session: Session, path: string, found: Diagnostic[]): Problem[] {
  const lines = session.open.get(path)?.text.split('\n') ?? [];
  return found
    .filter(isError)
    .sort((a, b) => a.range.start.line - b.range.start.line || a.range.start.character - b.range.start.character)
    .map(({ range, message }) => ({ path, ...locate(lines, range.start), message: oneLine(message, 400) }));
}

/** rust-analyzer finds only some errors by itself, and has `cargo check` find the rest. */
async function fromCargo(session: Session, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  const { heard, peer } = session;
  const runs = (): string[] => [...heard.keys()].filter((key) => key.includes('flycheck'));
  for (const key of runs()) heard.delete(key);
  peer.notify('rust-analyzer/runFlycheck', { textDocument: null });
  const over = (): boolean =>
    runs().length > 0 && runs().every((key) => dig(heard.get(key), 'value', 'kind') === 'end');
  if (!(await session.until(over, signal))) return fail('silent', 'cargo check did not finish');
  // What it found is pushed before the answer to any later request.
  await ask(session, 'documentSymbol', path, {}, signal);
  const errorsAt = (key: string) => listOf<Diagnostic>(dig(heard.get(key), 'diagnostics')).filter(isError);
  const own = errorsAt(pushKey(session, path));
  if (own.length > 0) return ok(own);
  const other = [...heard.keys()].find((key) => errorsAt(key).length > 0)?.replace(pushKey(session, ''), '');
  if (other) return fail('silent', `cargo check may have stopped short of it, at an error in .${other}`);
  const status = String(dig(heard.get('experimental/serverStatus'), 'message'));
  const failed = /cargo check failed|Failed to run build scripts/.test(status);
  return failed ? fail('silent', `cargo check failed${/\n *error(:.*)/.exec(status)?.[1] ?? ''}`) : ok([]);
}

/** The errors of a file that the server has open. */
export async function errorsIn(session: Session, path: string, signal: AbortSignal): Promise<Result<Problem[]>> {
  const own = await diagnose(session, path, signal);
  if (!own.ok) return own;
  if (own.value.some(({ code }) => code === 'unlinked-file')) return fail('silent', 'no crate includes the file');
  const mine = problems(session, path, own.value);
  if (session.name !== 'rust-analyzer') return ok(mine);
  const cargo = await fromCargo(session, path, signal);
  if (!cargo.ok) return mine.length > 0 ? ok(mine) : cargo;
  const compiled = problems(session, path, cargo.value);
  return ok(compiled.length > 0 ? compiled : mine);
}

/** An error is old if one with its words was there before. Those on an unchanged line are paired first. */
function brought(before: readonly Problem[], after: readonly Problem[]): Problem[] {
  const old = new Set(before);
  const words = ({ path, message }: Problem): string => path + message.replace(/(?:line |:)\d+/g, '');
  const pairs = (problem: Problem, sameLine: boolean): boolean => {
    const twin = [...old].find(
      (each) => (!sameLine || each.source === problem.source) && words(each) === words(problem),
    );
    return twin !== undefined && old.delete(twin);
  };
  return after.filter((problem) => !pairs(problem, true)).filter((problem) => !pairs(problem, false));
}

export function listProblems(found: readonly Problem[], most: number): string[] {
  const lines = found.slice(0, most).map(({ path, at, message }) => `${path}:${at} ${message}`);
  return found.length > most ? [...lines, `… and ${found.length - most} more.`] : lines;
}

/** Asks about the files as they were and as they are: the edited ones, and a few others that were lately in use. */
function compare(server: Server, edits: readonly Edit[], signal: AbortSignal): Promise<Result<Problem[]>> {
  return enqueue(server, signal, async (session, limit) => {
    const edited = edits.map(({ path }) => path);
    const others = [...session.open.keys()].filter((path) => !edited.includes(path) && sourceOf(server.policy, path));
    const found = { before: [] as Problem[], after: [] as Problem[] };
    for (const side of ['before', 'after'] as const) {
      for (const { path, [side]: bytes } of edits) show(session, path, bytes ? wireText(bytes) : undefined);
      for (const path of [...edited.filter((each) => session.open.has(each)), ...others.slice(-MAX_WATCHED)]) {
        const answer = await diagnose(session, path, limit);
        // A file that the server will not judge, such as one for another platform, says nothing about the rest.
        if (!answer.ok && (edited.includes(path) || answer.kind !== 'rpc')) return answer;
        const now = edits.find((edit) => edit.path === path)?.movedTo ?? path;
        if (answer.ok)
          found[side].push(...problems(session, path, answer.value).map((each) => ({ ...each, path: now })));
      }
    }
    return ok(brought(found.before, found.after));
  });
}

/** Lines for an edit's result. A server that is still busy, or was late twice running, is not waited for. */
export async function newErrors(server: Server, edits: readonly Edit[], waitMs: number, signal: AbortSignal) {
  if (server.jobs > 0) return fail('silent', 'it is still busy');
  const since = Date.now();
  const job = compare(server, edits, signal).finally(() => {
    server.late = Date.now() - since > waitMs ? server.late + 1 : 0;
  });
  const found = server.late < 2 ? await within(waitMs, signal, job) : fail('silent', 'it is too slow to wait for');
  if (!found.ok) return found;
  const head = `This change brought ${plural(found.value.length, 'new error')}:`;
  return ok(found.value.length > 0 ? [head, ...listProblems(found.value, MAX_NEW)] : []);
}
