/** Finds old text in a file: exactly, or else with as few kinds of difference forgiven as will do. */
import { fitIndent, type IndentPair, indentOf, isBlank, isUnderIndented, type Reindent } from './edit-indent.ts';
import { type LooseText, lastAtMost, type Source } from './edit-source.ts';
import { splitLines, toLf } from './edit-text.ts';

/** The strictest first. Each forgives the difference that it names, and those before it. */
const TOLERANCES = ['exact', 'line-ends', 'trailing-space', 'indent', 'punctuation'] as const;
export type Tolerance = (typeof TOLERANCES)[number];

/** A span of the file with as many lines as the old text. */
export interface Match {
  start: number;
  end: number;
  how: Tolerance;
  /** Set where the new text's indentation must be translated into the file's. */
  reindent?: Reindent;
}

export interface Query {
  oldText: string;
  /** The replacement, whose indentation must fit too. */
  newLines: string[];
  /** The old text starts at the start of a line. */
  wholeLines: boolean;
  /** Stop after this many exact matches. */
  maxExact?: number;
  /** Rules places out before the strictest are chosen. */
  allows?: (start: number, end: number) => boolean;
}

/** How much text, with `LINE_COST` characters more for each line, is graded in overlapping places before giving up. */
const MAX_REGRADED = 20_000_000;
const LINE_COST = 50;
/** Special spaces, dashes, curly quotation marks and the ellipsis. */
const TYPOGRAPHIC = /[\u00a0\u2002-\u200a\u202f\u2010-\u2015\u2212\u2018-\u201f\u2026]/g;
const FORGIVEN = new RegExp(
  [
    '(?<![^\\n])[ \\t]+', // indentation
    '(?<![ \\t])[ \\t]+(?=\\r?\\n)', // trailing space; the lookbehind keeps a long run from being scanned many times
    '\\r(?=\\n)', // the CR of a CRLF
    TYPOGRAPHIC.source,
  ].join('|'),
  'g',
);

const isStricter = (a: Tolerance, b: Tolerance): boolean => TOLERANCES.indexOf(a) < TOLERANCES.indexOf(b);
const looserOf = (a: Tolerance, b: Tolerance): Tolerance => (isStricter(a, b) ? b : a);

/** Every match, overlapping ones included, at the strictest tolerance that has any. */
export function findMatches(source: Source, query: Query): Match[] {
  const exact = exactMatches(source, query);
  const matches = exact.length > 0 ? exact : looseMatches(source, query);
  const laterLines = query.oldText.split('\n').slice(1);
  const isOneLine = !isBlank(query.oldText) && laterLines.every(isBlank);
  return isOneLine ? matches.map((match) => widenToIndent(source, query, match)) : matches;
}

function exactMatches({ text }: Source, { oldText, wholeLines, maxExact, allows }: Query): Match[] {
  const splitsCrlf = (at: number): boolean => text[at] === '\n' && text[at - 1] === '\r';
  const matches: Match[] = [];
  for (const start of occurrences(text, oldText)) {
    const end = start + oldText.length;
    if (splitsCrlf(start) || splitsCrlf(end) || (wholeLines && !startsLine(text, start))) continue;
    if (!allows || allows(start, end)) matches.push({ start, end, how: 'exact' });
    if (matches.length === maxExact) break;
  }
  return matches;
}

/** A search with every forgivable difference removed from both sides gives the candidates, which are then graded. */
function looseMatches(source: Source, query: Query): Match[] {
  const { oldText, newLines, wholeLines, allows } = query;
  const leadingSpace = indentOf(oldText);
  const trailingSpace = oldText.slice(beforeSpace(oldText, oldText.length));
  const needle = oldText.slice(leadingSpace.length, oldText.length - trailingSpace.length).replace(FORGIVEN, plainForm);
  if (needle === '') return [];
  const oldLines = splitLines(toLf(oldText));
  source.looseText ??= loosen(source.text);
  const loose = source.looseText;

  function gradeCandidate(at: number): Match | undefined {
    const end = endOf(source.text, loose.sourceOffset(at + needle.length - 1) + 1, trailingSpace);
    if (end === undefined) return undefined;
    for (const start of startsOf(source.text, loose.sourceOffset(at), { leadingSpace, wholeLines })) {
      if (allows && !allows(start, end)) continue;
      const match = grade(source.text, start, end, oldLines, newLines);
      if (match) return match;
    }
  }

  let strictest: Match[] = [];
  let regraded = 0;
  let previousEnd = 0;
  for (const at of occurrences(loose.text, needle)) {
    if (at < previousEnd) regraded += needle.length + LINE_COST * oldLines.length;
    // Stopping early cannot show that a match is the only one, nor that these are all.
    if (regraded > MAX_REGRADED) return [];
    previousEnd = at + needle.length;
    const match = gradeCandidate(at);
    if (!match) continue;
    const best = strictest[0]?.how;
    if (!best || isStricter(match.how, best)) strictest = [match];
    else if (match.how === best) strictest.push(match);
  }
  return strictest;
}

/** What a piece of text that `FORGIVEN` matches counts as. */
function plainForm(piece: string): string {
  const isAsciiSpace = piece <= '~';
  if (isAsciiSpace) return '';
  if (piece === '…') return '...';
  if (piece >= '\u2018' && piece <= '\u201b') return "'";
  if (piece >= '\u201c' && piece <= '\u201f') return '"';
  return piece.trim() === '' ? ' ' : '-';
}

function loosen(original: string): LooseText {
  // From `offsets[i]` of the loose text on, the original is `shifts[i]` characters further along.
  const offsets: number[] = [];
  const shifts: number[] = [];
  let shift = 0;
  const text = original.replace(FORGIVEN, (piece, at: number) => {
    const plain = plainForm(piece);
    // The dots of an ellipsis all lead back to the one character.
    for (let dot = 1; dot < plain.length; dot++) {
      offsets.push(at - shift + dot);
      shifts.push(shift - dot);
    }
    shift += piece.length - plain.length;
    offsets.push(at + piece.length - shift);
    shifts.push(shift);
    return plain;
  });
  return { text, sourceOffset: (offset) => offset + (shifts[lastAtMost(offsets, offset)] ?? 0) };
}

/** Where a match may start, the likelier first, if what follows the old text's leading space is at `at`. */
function startsOf(text: string, at: number, old: { leadingSpace: string; wholeLines: boolean }): number[] {
  const atLineEnd = text[at] === '\n';
  const afterLeadingSpace = atLineEnd && text[at - 1] === '\r' ? at - 1 : at;
  const starts: number[] = [];
  if (!old.wholeLines && text.endsWith(old.leadingSpace, afterLeadingSpace))
    starts.push(afterLeadingSpace - old.leadingSpace.length);
  const beforeAllSpace = beforeSpace(text, afterLeadingSpace);
  if (startsLine(text, beforeAllSpace) || (atLineEnd && !old.wholeLines)) starts.push(beforeAllSpace);
  return starts;
}

/** Where a match ends, if the old text's trailing space would start at `at`. It may differ only at the end of a line. */
function endOf(text: string, at: number, trailingSpace: string): number | undefined {
  if (text.startsWith(trailingSpace, at)) return at + trailingSpace.length;
  const end = afterSpace(text, at);
  return /^(?:\r?\n|$)/.test(text.slice(end, end + 2)) ? end : undefined;
}

/** The candidate as a match at the strictest tolerance that admits it, if any does. */
function grade(text: string, start: number, end: number, oldLines: string[], newLines: string[]): Match | undefined {
  const realLines = splitLines(toLf(text.slice(start, end)));
  const indents: IndentPair[] = [];
  let how: Tolerance = 'line-ends';
  for (const [index, oldLine] of oldLines.entries()) {
    const realLine = realLines[index] ?? '';
    const written = partsOf(oldLine);
    const real = partsOf(realLine);
    if (written.body.replace(TYPOGRAPHIC, plainForm) !== real.body.replace(TYPOGRAPHIC, plainForm)) return undefined;
    if (oldLine !== realLine) how = looserOf(how, written.body === real.body ? 'trailing-space' : 'punctuation');
    if (written.body === '') continue;
    if (index > 0 || startsLine(text, start)) indents.push({ written: written.indent, real: real.indent });
    else if (written.indent !== real.indent) return undefined;
  }
  const splitsWord = (at: number): boolean => at > 0 && /^\w\w/.test(text.slice(at - 1, at + 1));
  if (how !== 'line-ends' && (splitsWord(start) || splitsWord(end))) return undefined;
  if (indents.every(({ written, real }) => written === real)) return { start, end, how };
  // A match that starts inside its line's indentation is graded again from the margin.
  if (!startsLine(text, start) && startsLine(text, beforeSpace(text, start))) return undefined;
  const reindent = fitIndent(indents, newLines, textAround(text, start));
  return reindent && { start, end, how: looserOf(how, 'indent'), reindent };
}

/** `end` is the trailing space and the line end. */
export interface LineParts {
  indent: string;
  body: string;
  end: string;
}

/** Takes a line that has been through `toLf`. */
export function partsOf(line: string): LineParts {
  const bodyEnd = beforeSpace(line, line.length - (line.endsWith('\n') ? 1 : 0));
  const indent = indentOf(line.slice(0, bodyEnd));
  return { indent, body: line.slice(indent.length, bodyEnd), end: line.slice(bodyEnd) };
}

/** An under-indented line matches as it is, but the lines added after it need the indentation that it left out. */
function widenToIndent(source: Source, { oldText, newLines }: Query, match: Match): Match {
  const start = beforeSpace(source.text, match.start);
  if (match.reindent || start === match.start || !startsLine(source.text, start)) return match;
  if (!isUnderIndented(oldText, newLines, match.start - start)) return match;
  const real = source.text.slice(start, afterSpace(source.text, start));
  const reindent = fitIndent([{ written: indentOf(oldText), real }], newLines, textAround(source.text, start));
  return { start, end: match.end, how: looserOf(match.how, 'indent'), reindent };
}

/** Enough text, from the start of a line, to show how the file is indented near `at`. */
function textAround(text: string, at: number): string {
  const nearby = text.slice(Math.max(0, at - 500), at + 500);
  return at > 500 ? nearby.slice(nearby.indexOf('\n') + 1) : nearby;
}

function startsLine(text: string, at: number): boolean {
  return at === 0 || text[at - 1] === '\n';
}

const isSpace = (char: string | undefined): boolean => char === ' ' || char === '\t';

/** The start of the spaces and tabs that end at `from`. */
function beforeSpace(text: string, from: number): number {
  let at = from;
  while (isSpace(text[at - 1])) at--;
  return at;
}

/** The end of the spaces and tabs that start at `from`. */
function afterSpace(text: string, from: number): number {
  let at = from;
  while (isSpace(text[at])) at++;
  return at;
}

/** Knuth-Morris-Pratt, because `indexOf` with a long needle is quadratic on repetitive text. */
export function* occurrences(text: string, needle: string): Generator<number> {
  /** For each length of match, how much of it still counts when the next character does not fit. */
  const fallback = new Int32Array(needle.length + 1);
  function advance(matched: number, code: number): number {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== code) length = fallback[length] as number;
    return needle.charCodeAt(length) === code ? length + 1 : 0;
  }
  for (let at = 1; at < needle.length; at++) fallback[at + 1] = advance(fallback[at] as number, needle.charCodeAt(at));
  // With a short needle `indexOf` is safe, and much the fastest way to skip ahead.
  const opening = needle.slice(0, 32);
  let matched = 0;
  for (let at = 0; at < text.length; at++) {
    if (matched === 0) at = text.indexOf(opening, at);
    if (at < 0) return;
    matched = advance(matched, text.charCodeAt(at));
    if (matched === needle.length) yield at + 1 - matched;
  }
}
