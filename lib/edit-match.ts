/** Finds old text in a file: exactly, or else by forgiving one more kind of difference at each step of a ladder. */
import { fitIndent, indentOf, isBlank, isUnderIndented, type Reindent } from './edit-indent.ts';
import { lastAtMost, lineAt, type Source } from './edit-source.ts';
import { splitLines, toLf } from './edit-text.ts';

const LADDER = ['exact', 'line-ends', 'trailing-space', 'indent', 'punctuation'] as const;
export type Step = (typeof LADDER)[number];

/** A span of the file with as many lines as the old text. */
export interface Match {
  start: number;
  end: number;
  how: Step;
  reindent?: Reindent;
}

export interface Query {
  oldText: string;
  newLines: string[];
  /** The old text starts at the start of a line. */
  wholeLines: boolean;
  /** Stop after this many exact matches. */
  most?: number;
  /** Rules places out before the ladder ranks them. */
  allows?: (start: number, end: number) => boolean;
}

/** How much text, with 50 characters more for each line, is graded in overlapping places before giving up. */
const MAX_REGRADED = 20_000_000;
const TYPOGRAPHIC = /[\u00a0\u2002-\u200a\u202f\u2010-\u2015\u2212\u2018-\u201f\u2026]/g;
// The lookbehind keeps a long run of spaces from being scanned once for each of them.
const FORGIVEN = new RegExp(`(?<![^\\n])[ \\t]+|(?<![ \\t])[ \\t]+(?=\\r?\\n)|\\r(?=\\n)|${TYPOGRAPHIC.source}`, 'g');

/** Every match, overlapping ones included, of the strictest step that has any. */
export function findMatches(source: Source, query: Query): Match[] {
  const exact = exactMatches(source, query);
  const matches = exact.length > 0 ? exact : looseMatches(source, query);
  const [, ...later] = query.oldText.split('\n');
  const oneLine = !isBlank(query.oldText) && later.every(isBlank);
  return oneLine ? matches.map((match) => widenToIndent(source, query, match)) : matches;
}

function exactMatches({ text }: Source, { oldText, wholeLines, most, allows }: Query): Match[] {
  const splitsCrlf = (at: number) => text[at] === '\n' && text[at - 1] === '\r';
  const matches: Match[] = [];
  for (const start of occurrences(text, oldText)) {
    const end = start + oldText.length;
    if (splitsCrlf(start) || splitsCrlf(end) || (wholeLines && !startsLine(text, start))) continue;
    if (!allows || allows(start, end)) matches.push({ start, end, how: 'exact' });
    if (matches.length === most) break;
  }
  return matches;
}

/** A view of the file with every forgivable difference removed gives the candidates, which are then graded. */
function looseMatches(source: Source, query: Query): Match[] {
  const { oldText } = query;
  const lead = indentOf(oldText);
  const trail = oldText.slice(skipSpace(oldText, oldText.length, -1));
  const needle = oldText.slice(lead.length, oldText.length - trail.length).replace(FORGIVEN, plain);
  if (needle === '') return [];
  const oldLines = splitLines(toLf(oldText));
  const view = viewOf(source);
  let best: Match[] = [];
  let bestRank: number = LADDER.length;
  let regraded = 0;
  let reached = 0;
  for (const at of occurrences(view.text, needle)) {
    if (at < reached) regraded += needle.length + 50 * oldLines.length;
    // Stopping early cannot show that a match is the only one, nor that these are all.
    if (regraded > MAX_REGRADED) return [];
    reached = at + needle.length;
    const end = endOf(source.text, view.origin(at + needle.length - 1) + 1, trail);
    if (end === undefined) continue;
    let match: Match | undefined;
    for (const start of startsOf(source.text, view.origin(at), lead, query.wholeLines)) {
      if (!query.allows || query.allows(start, end)) match ??= grade(source.text, start, end, oldLines, query.newLines);
    }
    const rank = match ? LADDER.indexOf(match.how) : Number.POSITIVE_INFINITY;
    if (rank < bestRank) [best, bestRank] = [[], rank];
    if (match && rank === bestRank) best.push(match);
  }
  return best;
}

/** What a forgivable piece of text counts as. */
function plain(piece: string): string {
  if (piece <= '~') return '';
  if (piece === '…') return '...';
  if (piece >= '\u2018' && piece <= '\u201f') return piece <= '\u201b' ? "'" : '"';
  return piece.trim() === '' ? ' ' : '-';
}

// A patch looks for each of its hunks in the same source.
const views = new WeakMap<Source, { text: string; origin(offset: number): number }>();

function viewOf(source: Source) {
  const known = views.get(source);
  if (known) return known;
  const places: number[] = [];
  const shifts: number[] = [];
  let shift = 0;
  const text = source.text.replace(FORGIVEN, (piece, at: number) => {
    const stand = plain(piece);
    // The dots of an ellipsis all lead back to the one character.
    for (let dot = 1; dot < stand.length; dot++) {
      places.push(at - shift + dot);
      shifts.push(shift - dot);
    }
    shift += piece.length - stand.length;
    places.push(at + piece.length - shift);
    shifts.push(shift);
    return stand;
  });
  const view = { text, origin: (offset: number) => offset + (shifts[lastAtMost(places, offset)] ?? 0) };
  views.set(source, view);
  return view;
}

/** Where a match whose first visible character is at `at` may start, given the old text's leading space. */
function startsOf(text: string, at: number, lead: string, wholeLines: boolean): number[] {
  const blank = text[at] === '\n';
  const first = blank && text[at - 1] === '\r' ? at - 1 : at;
  const edge = skipSpace(text, first, -1);
  const typed = !wholeLines && text.endsWith(lead, first) ? [first - lead.length] : [];
  return startsLine(text, edge) || (blank && !wholeLines) ? [...typed, edge] : typed;
}

function endOf(text: string, at: number, trail: string): number | undefined {
  if (text.startsWith(trail, at)) return at + trail.length;
  const edge = skipSpace(text, at, 1);
  return /^(?:\r?\n|$)/.test(text.slice(edge, edge + 2)) ? edge : undefined;
}

/** The strictest step at which a candidate matches, if any does. */
function grade(text: string, start: number, end: number, oldLines: string[], newLines: string[]): Match | undefined {
  const found = splitLines(toLf(text.slice(start, end)));
  const pairs: [string, string][] = [];
  let rank = 1;
  for (const [index, line] of oldLines.entries()) {
    const real = found[index] ?? '';
    const [written, actual] = [partsOf(line), partsOf(real)];
    if (line !== real) rank = Math.max(rank, written.body === actual.body ? 2 : 4);
    if (written.body.replace(TYPOGRAPHIC, plain) !== actual.body.replace(TYPOGRAPHIC, plain)) return undefined;
    if (written.body === '') continue;
    if (index > 0 || startsLine(text, start)) pairs.push([written.indent, actual.indent]);
    else if (written.indent !== actual.indent) return undefined;
  }
  const splitsWord = (at: number) => at > 0 && /^\w\w/.test(text.slice(at - 1, at + 1));
  if (rank > 1 && (splitsWord(start) || splitsWord(end))) return undefined;
  if (pairs.every(([written, real]) => written === real)) return { start, end, how: LADDER[rank] as Step };
  // A match that starts inside its line's indentation is graded again from the margin.
  if (!startsLine(text, start) && startsLine(text, skipSpace(text, start, -1))) return undefined;
  const reindent = fitIndent(pairs, newLines, around(text, start));
  return reindent && { start, end, how: LADDER[Math.max(rank, 3)] as Step, reindent };
}

/** `end` is the trailing space and the line end. */
export interface LineParts {
  indent: string;
  body: string;
  end: string;
}

/** Takes a line that has been through `toLf`. */
export function partsOf(line: string): LineParts {
  const stop = skipSpace(line, line.length - (line.endsWith('\n') ? 1 : 0), -1);
  const indent = indentOf(line.slice(0, stop));
  return { indent, body: line.slice(indent.length, stop), end: line.slice(stop) };
}

/** An under-indented line matches as it is, but the lines added after it need the indentation that it left out. */
function widenToIndent(source: Source, { oldText, newLines }: Query, match: Match): Match {
  const start = skipSpace(source.text, match.start, -1);
  if (match.reindent || start === match.start || start !== source.starts[lineAt(source, start) - 1]) return match;
  if (!isUnderIndented(oldText, newLines, match.start - start)) return match;
  const real = source.text.slice(start, skipSpace(source.text, start, 1));
  const reindent = fitIndent([[indentOf(oldText), real]], newLines, around(source.text, start));
  return { start, end: match.end, how: match.how === 'punctuation' ? match.how : 'indent', reindent };
}

function around(text: string, at: number): string {
  const nearby = text.slice(Math.max(0, at - 500), at + 500);
  return at > 500 ? nearby.slice(nearby.indexOf('\n') + 1) : nearby;
}

function startsLine(text: string, at: number): boolean {
  return at === 0 || text[at - 1] === '\n';
}

function skipSpace(text: string, from: number, direction: 1 | -1): number {
  const behind = direction < 0 ? 1 : 0;
  let at = from;
  while (text[at - behind] === ' ' || text[at - behind] === '\t') at += direction;
  return at;
}

/** Knuth-Morris-Pratt, because `indexOf` with a long needle is quadratic on repetitive text. */
export function* occurrences(text: string, needle: string): Generator<number> {
  const fallback = new Int32Array(needle.length + 1);
  const advance = (matched: number, code: number) => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== code) length = fallback[length] as number;
    return needle.charCodeAt(length) === code ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback[at + 1] = advance(fallback[at] as number, needle.charCodeAt(at));
  const opening = needle.slice(0, 32);
  for (let at = 0, matched = 0; at < text.length; at++) {
    if (matched === 0) at = text.indexOf(opening, at);
    if (at < 0) return;
    matched = advance(matched, text.charCodeAt(at));
    if (matched === needle.length) yield at + 1 - matched;
  }
}
