/** Turns a match and its new text into splices that leave alone whatever the old and new text share. */
import { align, type Change } from './edit-align.ts';
import { type LineParts, type Match, partsOf } from './edit-match.ts';
import { lineEndAt, type Source, type Splice } from './edit-source.ts';
import { splitLines, toLf } from './edit-text.ts';

/** Lines end in LF, whatever the file uses. */
export interface LineEdit {
  oldLines: string[];
  newLines: string[];
  /** Where the two lists of lines differ. */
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
  const matchedLines = splitLines(source.text.slice(match.start, match.end));
  const lineStarts = startsOf(matchedLines, match.start);
  const startsMidLine = match.start > 0 && source.text[match.start - 1] !== '\n';
  return changes.flatMap(({ from, to, newFrom, newTo }) => {
    const start = lineStarts[from] ?? match.end;
    const realLines = matchedLines.slice(from, to);
    const writtenOld = oldLines.slice(from, to);
    const writtenNew = newLines.slice(newFrom, newTo);
    const localLineEnd = lineEndAt(source, start);
    // The new lines, with the file's own indentation and line ends.
    const wanted = writtenNew.map(partsOf).map(({ indent, body, end }, index) => {
      const keepsIndent = body === '' || (startsMidLine && newFrom + index === 0);
      return {
        indent: match.reindent && !keepsIndent ? match.reindent(indent) : indent,
        body,
        end: end.replace('\n', lineEndOf(realLines[index]) ?? localLineEnd),
      };
    });
    const realText = realLines.join('');
    const text = wanted.map(({ indent, body, end }) => indent + body + end).join('');
    const copiedExactly = source.encoding !== 'unknown' && toLf(realText) === writtenOld.join('');
    if (copiedExactly || realText.length + text.length > MAX_WORDWISE)
      return [{ start, end: start + realText.length, text }];
    // The file differs from the old text in ways that the model did not see, so only the words that it changed change.
    const wordChanges = align(comparableWords(writtenOld), comparableWords(writtenNew));
    return wordSplices(start, wordsOf(realLines.map(realParts)), wordsOf(wanted), wordChanges);
  });
}

/** Where each piece starts, if the first does at `offset`, and then where the last ends. */
function startsOf(pieces: readonly string[], offset: number): number[] {
  const starts = [offset];
  let end = offset;
  for (const piece of pieces) {
    end += piece.length;
    starts.push(end);
  }
  return starts;
}

function lineEndOf(line = ''): string | undefined {
  if (line.endsWith('\r\n')) return '\r\n';
  return line.endsWith('\n') ? '\n' : undefined;
}

/** Like `partsOf`, for a line that may end in CRLF. */
function realParts(line: string): LineParts {
  const parts = partsOf(toLf(line));
  return { ...parts, end: line.slice(parts.indent.length + parts.body.length) };
}

/** The edges of each line are tagged, which keeps them from pairing with the space inside a line. */
function comparableWords(lines: readonly string[]): string[] {
  const tagged = lines
    .map(partsOf)
    .map(({ indent, body, end }) => ({ indent: `<indent>${indent}`, body, end: `<end>${end}` }));
  return wordsOf(tagged);
}

function wordSplices(offset: number, realWords: string[], wantedWords: string[], changes: Change[]): Splice[] {
  const starts = startsOf(realWords, offset);
  const startOf = (word: number): number => starts[Math.min(word, realWords.length)] as number;
  return changes.map(({ from, to, newFrom, newTo }) => ({
    start: startOf(from),
    end: startOf(to),
    text: wantedWords.slice(newFrom, newTo).join(''),
  }));
}

/** Lines that match have words that correspond one to one. */
function wordsOf(lines: LineParts[]): string[] {
  return lines.flatMap(({ indent, body, end }) => (body === '' ? [end] : [indent, ...(body.match(WORD) ?? []), end]));
}
