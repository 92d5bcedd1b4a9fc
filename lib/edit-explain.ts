/** Tells the model where its old text nearly is, or is more than once, so that its next try is right. */
import { clip, formatCount, plural } from './core-text.ts';
import { type Match, occurrences } from './edit-match.ts';
import { lineAt, type Source } from './edit-source.ts';

/** Counting further would tell the model nothing more. */
export const MAX_COUNTED = 1000;
const SHOWN_PLACES = 10;
const SHOWN_LINES = 24;
const SHOWN_WIDTH = 240;
/** The search for the closest lines looks at this much of the old text. */
const SEARCHED = { lines: 200, lineChars: 2000, usesOfWord: 4 };
const WORD = /[\p{L}\p{N}_]+/gu;

/** `matches 2 places, at lines 3, 9` */
export function describePlaces(source: Source, matches: Match[]): string {
  const lines = [...new Set(matches.slice(0, SHOWN_PLACES).map((match) => lineAt(source, match.start)))];
  const more = matches.length > SHOWN_PLACES ? ', …' : '';
  const count = `${matches.length === MAX_COUNTED ? 'at least ' : ''}${plural(matches.length, 'place')}`;
  return `matches ${count}, at line${lines.length > 1 ? 's' : ''} ${lines.join(', ')}${more}`;
}

/** Sentences to follow "was not found.": whether the edit looks made already, and the closest real lines. */
export function describeMiss(source: Source, oldText: string, newText: string): string {
  if (source.text === '') return 'The file is empty.';
  const note = alreadyMadeNote(source, oldText, newText);
  const oldLines = oldText.trim().split('\n', SEARCHED.lines);
  const start = closestStart(source, oldLines);
  if (start === undefined) return `${note}No line is like it: read the file again, or check the path.`;

  const firstDifferent = oldLines.findIndex((line, index) => line.trim() !== lineText(source, start + index).trim());
  const lineCount = source.starts.length - (source.text.endsWith('\n') ? 1 : 0);
  const from = Math.max(0, start - 1, start + firstDifferent - SHOWN_LINES / 2);
  const to = Math.min(lineCount, start + oldLines.length + 1, from + SHOWN_LINES);
  const shown: string[] = [];
  for (let index = from; index < to; index++) {
    shown.push(`${index + 1}\t${excerpt(lineText(source, index), oldLines[index - start] ?? '')}`);
  }
  const differentLine = Math.max(1, Math.min(lineCount, start + firstDifferent + 1));
  const how = firstDifferent < 0 ? 'differ in indentation' : `first differ at line ${formatCount(differentLine)}`;
  return `${note}Copy it from the closest lines, which ${how}:\n${shown.join('\n')}`;
}

/** Empty unless the new text is distinctive, and is in the file exactly once. */
function alreadyMadeNote(source: Source, oldText: string, newText: string): string {
  const added = newText.trim().replace(/\r?\n/g, source.text.includes('\r\n') ? '\r\n' : '\n');
  if (added.length < 5 || oldText.includes(added)) return '';
  const [first, second] = occurrences(source.text, added);
  if (first === undefined || second !== undefined) return '';
  return `The new text is already at line ${lineAt(source, first)}, so this edit may be done. `;
}

/** Without its line end. `index` counts from 0, and may lie outside the file. */
function lineText({ text, starts }: Source, index: number): string {
  if (index < 0) return '';
  return text.slice(starts[index] ?? text.length, starts[index + 1]).replace(/\r?\n$/, '');
}

/** A long line is shown from where the wanted text seems to start. */
function excerpt(line: string, wanted: string): string {
  if (line.length <= SHOWN_WIDTH) return line;
  const offsets = [40, 20, 10, 5].map((length) => line.indexOf(wanted.trim().slice(0, length)));
  const from = Math.max(0, (offsets.find((offset) => offset >= 0) ?? 0) - 40);
  // The cut may have left the second half of a surrogate pair.
  const rest = line.slice(from).replace(/^[\udc00-\udfff]/, '');
  return (from > 0 ? '…' : '') + clip(rest, SHOWN_WIDTH);
}

/** The indexes of the lines that hold one word. */
interface WordUses {
  inOldText: number[];
  inFile: number[];
}

function usesOfWords(source: Source, oldLines: readonly string[]): Iterable<WordUses> {
  const words = new Map<string, WordUses>();
  for (const [index, line] of oldLines.entries()) {
    for (const word of new Set(line.slice(0, SEARCHED.lineChars).toLowerCase().match(WORD))) {
      const uses = words.get(word) ?? { inOldText: [], inFile: [] };
      if (uses.inOldText.length < SEARCHED.usesOfWord) uses.inOldText.push(index);
      words.set(word, uses);
    }
  }
  let fileLine = 0;
  for (const found of source.text.matchAll(WORD)) {
    const uses = words.get(found[0].toLowerCase());
    if (!uses) continue;
    while ((source.starts[fileLine + 1] ?? Number.POSITIVE_INFINITY) <= found.index) fileLine++;
    if (uses.inFile.at(-1) !== fileLine) uses.inFile.push(fileLine);
  }
  return words.values();
}

/** Each word of the file votes for the lines where the old text would start if that word were part of it. */
function closestStart(source: Source, oldLines: readonly string[]): number | undefined {
  const votes = new Float32Array(source.starts.length);
  for (const { inOldText, inFile } of usesOfWords(source, oldLines)) {
    // A rare word says more about the place than a common one.
    const weight = 1 / Math.sqrt(inFile.length);
    for (const fileLine of inFile) {
      for (const oldLine of inOldText) {
        const start = Math.max(0, fileLine - oldLine);
        votes[start] = (votes[start] as number) + weight;
      }
    }
  }
  const most = votes.reduce((a, b) => Math.max(a, b));
  return most > 0 ? votes.indexOf(most) : undefined;
}
