/** Turns a match and its new text into splices that leave alone whatever the old and new text share. */
import { align, type Change } from './edit-align.ts';
import { type LineParts, type Match, partsOf } from './edit-match.ts';
import { lineEndAt, type Source, type Splice } from './edit-source.ts';
import { splitLines, toLf } from './edit-text.ts';

/** Lines end in LF, whatever the file uses. */
export interface LineEdit {
  oldLines: string[];
  newLines: string[];
  changes: Change[];
}

/** A changed block longer than this is replaced whole, rather than word by word. */
const MAX_WORDWISE = 1_000_000;
// A run of dots is one word, so that `...` and `…` leave the old text and the file with the same number of words.
const WORD = /\w+|[.…]+|./gsu;

export function lineEdit(oldText: string, newText: string): LineEdit {
  const oldLines = splitLines(toLf(oldText));
  const newLines = splitLines(toLf(newText));
  return { oldLines, newLines, changes: align(oldLines, newLines) };
}

export function splicesFor(source: Source, match: Match, { oldLines, newLines, changes }: LineEdit): Splice[] {
  const found = splitLines(source.text.slice(match.start, match.end));
  const midLine = match.start > 0 && source.text[match.start - 1] !== '\n';
  let start = match.start;
  let line = 0;
  return changes.flatMap(({ from, to, newFrom, newTo }) => {
    for (; line < from; line++) start += found[line]?.length ?? 0;
    const real = found.slice(from, to);
    const written = oldLines.slice(from, to);
    const typed = newLines.slice(newFrom, newTo);
    const localEnd = lineEndAt(source, start);
    const wanted = typed.map(partsOf).map(({ indent, body, end }, index) => {
      const reindent = body === '' || (midLine && newFrom + index === 0) ? undefined : match.reindent;
      return { indent: reindent?.(indent) ?? indent, body, end: end.replace('\n', endOf(real[index]) ?? localEnd) };
    });
    const before = real.join('');
    const text = wanted.map(({ indent, body, end }) => indent + body + end).join('');
    const faithful = source.encoding !== 'unknown' && toLf(before) === written.join('');
    if (faithful || before.length + text.length > MAX_WORDWISE) return [{ start, end: start + before.length, text }];
    const keys = (lines: string[]) => wordsOf(lines.map(partsOf).map(tagEdges));
    return wordwise(start, wordsOf(real.map(realParts)), wordsOf(wanted), align(keys(written), keys(typed)));
  });
}

function endOf(line = ''): string | undefined {
  return line.endsWith('\r\n') ? '\r\n' : line.endsWith('\n') ? '\n' : undefined;
}

function realParts(line: string): LineParts {
  const parts = partsOf(toLf(line));
  return { ...parts, end: line.slice(parts.indent.length + parts.body.length) };
}

/** Keeps the edges of a line from pairing with the space inside one. */
function tagEdges({ indent, body, end }: LineParts): LineParts {
  return { indent: `<indent>${indent}`, body, end: `<end>${end}` };
}

function wordwise(offset: number, real: string[], wanted: string[], changes: Change[]): Splice[] {
  let start = offset;
  let word = 0;
  return changes.map(({ from, to, newFrom, newTo }) => {
    for (; word < from; word++) start += real[word]?.length ?? 0;
    return { start, end: start + real.slice(from, to).join('').length, text: wanted.slice(newFrom, newTo).join('') };
  });
}

/** Lines that match have words that correspond one to one. */
function wordsOf(lines: LineParts[]): string[] {
  return lines.flatMap(({ indent, body, end }) => (body === '' ? [end] : [indent, ...(body.match(WORD) ?? []), end]));
}
