/** Gets a file's errors from each kind of server, and tells which of them an edit brought. */
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { METHOD_NOT_FOUND } from './core-rpc.ts';
import { oneLine, plural, shownName } from './core-text.ts';
import type { Diagnostic, Position } from './eco-types-server.ts';
import { enqueue, type Server, waitFor } from './lsp-server.ts';
import { isError, itemsOfReply, type Session, sourceOf, wireText } from './lsp-session.ts';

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

export function locate(lines: readonly string[], { line, character }: Position): Pick<Problem, 'at' | 'source'> {
  const text = lines[line] ?? '';
  return { at: `${line + 1}:${[...text.slice(0, character)].length + 1}`, source: text.trim() };
}

/** For an older server, which only pushes. Opening the file anew makes it push, and the version marks that push. */
async function awaitPush(session: Session, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  const text = session.open.get(path)?.text;
  session.show(path, undefined);
  session.show(path, text);
  const isCurrent = (): boolean => dig(session.pushedFor(path), 'version') === session.open.get(path)?.version;
  const came = await session.until(isCurrent, signal);
  return came ? ok(itemsOfReply(dig(session.pushedFor(path), 'diagnostics'))) : fail('silent', 'it sent nothing');
}

async function diagnose(session: Session, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  if (session.quirks.diagnose) return session.quirks.diagnose(session, path, signal);
  const pulled = await session.ask('diagnostic', path, {}, signal);
  if (pulled.ok)
    return pulled.value ? ok(itemsOfReply(dig(pulled.value, 'items'))) : fail('silent', 'its reply was empty');
  return pulled.code === METHOD_NOT_FOUND ? awaitPush(session, path, signal) : pulled;
}

function problems(session: Session, path: string, found: Diagnostic[]): Problem[] {
  const lines = session.open.get(path)?.text.split('\n') ?? [];
  return found
    .filter(isError)
    .sort((a, b) => a.range.start.line - b.range.start.line || a.range.start.character - b.range.start.character)
    .map(({ range, message }) => ({ path, ...locate(lines, range.start), message: oneLine(message, 400) }));
}

/** The errors of a file that the server has open. Those of a build, where it has any, replace the server's own. */
export async function errorsIn(session: Session, path: string, signal: AbortSignal): Promise<Result<Problem[]>> {
  const diagnosed = await diagnose(session, path, signal);
  if (!diagnosed.ok) return diagnosed;
  const whyUnchecked = session.quirks.whyUnchecked?.(diagnosed.value);
  if (whyUnchecked) return fail('silent', whyUnchecked);
  const fromServer = problems(session, path, diagnosed.value);
  if (!session.quirks.buildErrors) return ok(fromServer);
  const built = await session.quirks.buildErrors(session, path, signal);
  if (!built.ok) return fromServer.length > 0 ? ok(fromServer) : built;
  const fromBuild = problems(session, path, built.value);
  return ok(fromBuild.length > 0 ? fromBuild : fromServer);
}

/** Removes from both lists, one for one, the problems that `areAlike` pairs. */
function removePairs(before: Set<Problem>, after: Set<Problem>, areAlike: (a: Problem, b: Problem) => boolean): void {
  for (const problem of after) {
    const partner = [...before].find((old) => areAlike(old, problem));
    if (!partner) continue;
    before.delete(partner);
    after.delete(problem);
  }
}

/** An error is old if one with its words was there before. Those on an unchanged line are paired first. */
function onlyNew(before: readonly Problem[], after: readonly Problem[]): Problem[] {
  const words = ({ path, message }: Problem): string => path + message.replace(/(?:line |:)\d+/g, '');
  const old = new Set(before);
  const current = new Set(after);
  removePairs(old, current, (a, b) => a.source === b.source && words(a) === words(b));
  removePairs(old, current, (a, b) => words(a) === words(b));
  return [...current];
}

export function listProblems(found: readonly Problem[], most: number): string[] {
  const lines = found.slice(0, most).map(({ path, at, message }) => `${shownName(path)}:${at} ${message}`);
  return found.length > most ? [...lines, `… and ${found.length - most} more.`] : lines;
}

/** Asks about the files as they were and as they are: the edited ones, and a few others that were lately in use. */
function compare(server: Server, edits: readonly Edit[], signal: AbortSignal): Promise<Result<Problem[]>> {
  return enqueue(server, signal, async (session, limit) => {
    const edited = edits.map(({ path }) => path);
    const others = [...session.open.keys()].filter((path) => !edited.includes(path) && sourceOf(server.policy, path));
    const found = { before: [] as Problem[], after: [] as Problem[] };
    for (const side of ['before', 'after'] as const) {
      for (const { path, [side]: bytes } of edits) session.show(path, bytes ? wireText(bytes) : undefined);
      for (const path of [...edited.filter((each) => session.open.has(each)), ...others.slice(-MAX_WATCHED)]) {
        const answer = await diagnose(session, path, limit);
        // A file that the server will not judge, such as one for another platform, says nothing about the rest.
        if (!answer.ok && answer.kind === 'rpc' && !edited.includes(path)) continue;
        if (!answer.ok) return answer;
        const pathNow = edits.find((edit) => edit.path === path)?.movedTo ?? path;
        found[side].push(...problems(session, path, answer.value).map((each) => ({ ...each, path: pathNow })));
      }
    }
    return ok(onlyNew(found.before, found.after));
  });
}

/** Lines for an edit's result. A server that is still busy, or was late twice running, is not waited for. */
export async function newErrors(
  server: Server,
  edits: readonly Edit[],
  waitMs: number,
  signal: AbortSignal,
): Promise<Result<string[]>> {
  if (server.jobs > 0) return fail('silent', 'it is still busy');
  const since = Date.now();
  const job = compare(server, edits, signal).finally(() => {
    server.late = Date.now() - since > waitMs ? server.late + 1 : 0;
  });
  if (server.late >= 2) return fail('silent', 'it is too slow to wait for');
  const found = await waitFor(waitMs, signal, job);
  if (!found.ok) return found;
  const head = `This change brought ${plural(found.value.length, 'new error')}:`;
  return ok(found.value.length > 0 ? [head, ...listProblems(found.value, MAX_NEW)] : []);
}
