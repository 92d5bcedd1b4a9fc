/** Puts the model's four questions to a server, and words the answers. */
import { fileURLToPath } from 'node:url';
import type { CommandPolicy } from './command-policy.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import type { Position, ServedLanguage } from './eco-types-server.ts';
import { errorsIn, listProblems, locate } from './lsp-errors.ts';
import { candidateNames, type NameOnLine, type Question } from './lsp-names.ts';
import { ANSWER_MS, enqueue, serverFor, waitFor } from './lsp-server.ts';
import { itemsOfReply, type Session, sourceOf } from './lsp-session.ts';

interface Location {
  uri: string;
  range: { start: Position };
}

interface DocumentSymbol {
  name: string;
  kind: number;
  selectionRange?: Location['range'];
  location?: Location;
  children?: unknown;
}

/** Where a name is defined or used. */
interface Uses {
  name: string | undefined;
  locations: Location[];
}

type Answer = Promise<Result<ToolOutput>>;

const MAX_LISTED = 200;
/** In the order of the protocol's numbers, which start at 1. */
const SYMBOL_KINDS = `file module namespace package class method property field constructor enum interface function
  variable constant string number boolean array object key null member struct event operator type`.split(/\s+/);
/** What is inside these is left out of an outline. */
const LEAF_KINDS = ['method', 'constructor', 'function', 'variable', 'constant'];

/** Asks about each name in turn, until the server knows one. */
async function findUses(
  session: Session,
  { kind, path }: Question,
  names: NameOnLine[],
  signal: AbortSignal,
): Promise<Result<Uses>> {
  for (const [index, { name, position }] of names.entries()) {
    const answer = await session.ask(kind, path, { position, context: { includeDeclaration: true } }, signal);
    if (!answer.ok && answer.kind === 'rpc' && index < names.length - 1) continue;
    if (!answer.ok) return answer;
    const locations = itemsOfReply<Location>(answer.value);
    if (locations.length > 0) return ok({ name, locations });
  }
  return ok({ name: names[0]?.name, locations: [] });
}

function describeUses({ name, locations }: Uses, kind: Question['kind'], policy: CommandPolicy): ToolOutput {
  const linesByUri = new Map<string, string[]>();
  const lines: string[] = [];
  for (const { uri, range } of locations.slice(0, MAX_LISTED)) {
    const place = uri.startsWith('file:') ? policy.paths.resolve(fileURLToPath(uri), 'read') : undefined;
    if (!place?.ok) continue;
    if (!linesByUri.has(uri)) linesByUri.set(uri, sourceOf(policy, place.value.path)?.split('\n') ?? []);
    const { at, source } = locate(linesByUri.get(uri) ?? [], range.start);
    lines.push(`${place.value.path}:${at} ${clip(source, 200)}`);
  }
  const notShown = locations.length - lines.length;
  const pastLimit = locations.length > MAX_LISTED ? `past the first ${MAX_LISTED}, or ` : '';
  if (notShown > 0) lines.push(`${notShown} not shown: ${pastLimit}outside the files that you may read.`);
  const summary = plural(locations.length, kind === 'definition' ? 'definition' : 'reference');
  return { summary, text: [`${summary} of \`${name}\`.`, ...lines].join('\n') };
}

function outline(symbols: unknown, indent = ''): string[] {
  const lineOf = (symbol: DocumentSymbol): number => (symbol.selectionRange ?? symbol.location?.range)?.start.line ?? 0;
  return itemsOfReply<DocumentSymbol>(symbols)
    .sort((a, b) => lineOf(a) - lineOf(b))
    .flatMap((symbol) => {
      const kind = SYMBOL_KINDS[symbol.kind - 1] ?? 'symbol';
      const inner = LEAF_KINDS.includes(kind) ? [] : outline(symbol.children, `${indent}  `);
      return [`${indent}${lineOf(symbol) + 1} ${kind} ${oneLine(symbol.name)}`, ...inner];
    });
}

async function symbols(session: Session, path: string, signal: AbortSignal): Answer {
  const answer = await session.ask('documentSymbol', path, {}, signal);
  if (!answer.ok) return answer;
  const lines = outline(answer.value);
  const summary = plural(lines.length, 'symbol');
  return ok({ summary, text: [`${summary} in ${path}, each after its line.`, ...lines].join('\n') });
}

async function errors(session: Session, language: ServedLanguage, path: string, signal: AbortSignal): Answer {
  const found = await errorsIn(session, path, signal);
  if (!found.ok) return found;
  const summary = found.value.length > 0 ? plural(found.value.length, 'error') : 'no errors';
  const head = `${session.name} finds ${summary} in ${path}. ${language.caveat?.(path) ?? ''}`.trim();
  return ok({ summary, text: [head, ...listProblems(found.value, MAX_LISTED)].join('\n') });
}

export async function answer(
  language: ServedLanguage,
  policy: CommandPolicy,
  question: Question,
  signal: AbortSignal,
): Answer {
  const { kind, path } = question;
  const text = sourceOf(policy, path);
  if (text === undefined)
    return fail('unreadable', `\`${path}\` is not a readable file of at most 2 MB. Use search_text.`);
  const names = question.line === undefined ? ok([]) : candidateNames(question, text.split('\n'));
  if (!names.ok) return names;
  const job = enqueue(serverFor(language, policy), signal, async (session, limit) => {
    session.show(path, text);
    if (kind === 'errors') return errors(session, language, path, limit);
    if (kind === 'symbols') return symbols(session, path, limit);
    const uses = await findUses(session, question, names.value, limit);
    return uses.ok ? ok(describeUses(uses.value, kind, policy)) : uses;
  });
  const result = await waitFor(ANSWER_MS, signal, job);
  if (result.ok) return result;
  const cause = oneLine(result.message, 700).replace(/\.$/, '');
  const instead = kind === 'errors' ? "The file is unchecked: run the project's own check." : 'Use search_text.';
  const message = `No answer from the ${language.name} server: ${cause}. ${instead}`;
  return ok({ text: message, summary: 'no answer', failed: true });
}
