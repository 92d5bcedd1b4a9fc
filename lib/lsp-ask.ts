/** Puts the model's four questions to a server, and words the answers. */
import { fileURLToPath } from 'node:url';
import type { CommandPolicy } from './command-policy.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed, oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { errorsIn, listOf, listProblems, locate, type Position } from './lsp-errors.ts';
import type { Language } from './lsp-find.ts';
import { ANSWER_MS, ask, enqueue, type Session, serverFor, show, sourceOf, within } from './lsp-server.ts';

export interface Question {
  kind: 'definition' | 'references' | 'errors' | 'symbols';
  path: string;
  line?: number | undefined;
  /** Counted in characters from 1, or a name on the line. */
  column?: string | undefined;
}

interface Spot {
  name: string;
  position: Position;
}

type Located = { uri: string; range: { start: Position } };
type Declared = {
  name: string;
  kind: number;
  selectionRange?: Located['range'];
  location?: Located;
  children?: unknown;
};
type Answer = Promise<Result<ToolOutput>>;

const MAX_LISTED = 200;
const KINDS =
  '- file module namespace package class method property field constructor enum interface function variable constant string number boolean array object key null member struct event operator type'.split(
    ' ',
  );
const DECLARES = 'function|class|interface|type|enum|const|let|var|def|func|fn|struct|trait|mod|static|mut';
const KEYWORD = new RegExp(
  `^(?:${DECLARES}|export|default|import|from|as|async|await|return|new|if|else|for|while|in|of|pub|crate|use|impl|self|this|public|private|protected|readonly|abstract)$`,
);
const DECLARING = new RegExp(`\\b(?:${DECLARES})[\\s*]+(?:\\([^()]*\\) +)?$`);

/** The names that the question may mean, likeliest first: for references what the line declares, then what it calls. */
function spotsFor({ kind, path, line = 1, column }: Question, lines: readonly string[]): Result<Spot[]> {
  const text = lines[line - 1]?.slice(0, 10_000);
  if (text === undefined) return fail('position', `\`${path}\` has no line ${line}. Read the file again.`);
  const all = [...text.matchAll(/#?[\p{ID_Start}_$][\p{ID_Continue}$]*/gu)].map(({ 0: name, index }) => {
    const declared = DECLARING.test(text.slice(Math.max(0, index - 100), index));
    const rank = declared ? (kind === 'references' ? 0 : 3) : text[index + name.length] === '(' ? 1 : 2;
    return { name, rank, position: { line: line - 1, character: index } };
  });
  const names = all.filter(({ name }) => !KEYWORD.test(name)).sort((a, b) => a.rank - b.rank);
  const offset = /^\d+$/.test(column ?? '') ? [...text].slice(0, Math.max(0, Number(column) - 1)).join('').length : -1;
  const under = all.find(({ name, position }) => offset <= position.character + name.length && !KEYWORD.test(name));
  const wanted = column?.replace(/\(.*/, '').split(/\.|::/).at(-1)?.trim();
  const spots = !column ? names : offset < 0 ? all.filter(({ name }) => name === wanted) : listOf<Spot>(under);
  if (spots.length > 0) return ok(spots.slice(0, 6));
  const what = column ? `nothing at \`${clip(column, 60)}\`` : 'no name';
  const hint =
    names.length > 0 ? `Give one of ${listed([...new Set(names.map(({ name }) => name))], 8)} as the column.` : '';
  return fail('position', `Line ${line} of \`${path}\` has ${what}: \`${oneLine(text, 200)}\`. ${hint}`.trim());
}

async function places(
  session: Session,
  policy: CommandPolicy,
  asked: Question,
  spots: Spot[],
  signal: AbortSignal,
): Answer {
  const { kind, path } = asked;
  let [name, found] = [spots[0]?.name, [] as Located[]];
  for (const spot of spots) {
    const answer = await ask(
      session,
      kind,
      path,
      { position: spot.position, context: { includeDeclaration: true } },
      signal,
    );
    if (!answer.ok && (answer.kind !== 'rpc' || spot === spots.at(-1))) return answer;
    found = listOf(answer.ok && answer.value);
    if (found.length > 0) name = spot.name;
    if (found.length > 0) break;
  }
  const files = new Map<string, string[] | undefined>();
  const lines = found.slice(0, MAX_LISTED).flatMap(({ uri, range }) => {
    const place = uri.startsWith('file:') ? policy.paths.resolve(fileURLToPath(uri), 'read') : undefined;
    if (!place?.ok) return [];
    if (!files.has(uri)) files.set(uri, sourceOf(policy, place.value.path)?.split('\n'));
    const { at, source } = locate(files.get(uri) ?? [], range.start);
    return [`${place.value.path}:${at} ${clip(source, 200)}`];
  });
  const summary = plural(found.length, kind === 'definition' ? 'definition' : 'reference');
  const why = found.length > MAX_LISTED ? `past the first ${MAX_LISTED}, or ` : '';
  const rest = `${found.length - lines.length} not shown: ${why}outside the files that you may read.`;
  return ok({
    summary,
    text: [`${summary} of \`${name}\`.`, ...lines, ...(lines.length < found.length ? [rest] : [])].join('\n'),
  });
}

/** What is inside a function, a variable or a constant is left out. */
function outline(symbols: unknown, indent = ''): string[] {
  const lineOf = (symbol: Declared): number => (symbol.selectionRange ?? symbol.location?.range)?.start.line ?? 0;
  return listOf<Declared>(symbols)
    .sort((a, b) => lineOf(a) - lineOf(b))
    .flatMap((symbol) => [
      `${indent}${lineOf(symbol) + 1} ${KINDS[symbol.kind] ?? 'symbol'} ${oneLine(symbol.name)}`,
      ...([6, 9, 12, 13, 14].includes(symbol.kind) ? [] : outline(symbol.children, `${indent}  `)),
    ]);
}

async function symbols(session: Session, path: string, signal: AbortSignal): Answer {
  const answer = await ask(session, 'documentSymbol', path, {}, signal);
  if (!answer.ok) return answer;
  const lines = outline(answer.value);
  const summary = plural(lines.length, 'symbol');
  return ok({ summary, text: [`${summary} in ${path}, each after its line.`, ...lines].join('\n') });
}

async function errors(session: Session, path: string, signal: AbortSignal): Answer {
  const found = await errorsIn(session, path, signal);
  if (!found.ok) return found;
  const summary = found.value.length > 0 ? plural(found.value.length, 'error') : 'no errors';
  const caveat = /\.[cm]?jsx?$/.test(path) ? ' In JavaScript it checks types only under checkJs or @ts-check.' : '';
  const head = `${session.name} finds ${summary} in ${path}.${caveat}`;
  return ok({ summary, text: [head, ...listProblems(found.value, MAX_LISTED)].join('\n') });
}

export async function answer(language: Language, policy: CommandPolicy, asked: Question, signal: AbortSignal): Answer {
  const { kind, path } = asked;
  const text = sourceOf(policy, path);
  if (text === undefined)
    return fail('unreadable', `\`${path}\` is not a readable file of at most 2 MB. Use search_text.`);
  const spots = asked.line === undefined ? ok([]) : spotsFor(asked, text.split('\n'));
  if (!spots.ok) return spots;
  const job = enqueue(serverFor(language, policy), signal, (session, limit) => {
    show(session, path, text);
    if (kind === 'errors') return errors(session, path, limit);
    return kind === 'symbols' ? symbols(session, path, limit) : places(session, policy, asked, spots.value, limit);
  });
  const result = await within(ANSWER_MS, signal, job);
  if (result.ok) return result;
  const instead = kind === 'errors' ? "The file is unchecked: run the project's own check." : 'Use search_text.';
  const said = `No answer from the ${language.name} server: ${oneLine(result.message, 700).replace(/\.$/, '')}. ${instead}`;
  return ok({ text: said, summary: 'no answer', failed: true });
}
