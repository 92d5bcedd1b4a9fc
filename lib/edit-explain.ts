/** Tells the model where its old text nearly is, or is more than once, so that its next try is right. */
import { clip, formatCount, plural } from './core-text.ts';
import { type Match, occurrences } from './edit-match.ts';
import { lineAt, type Source } from './edit-source.ts';

/** Counting further would tell the model nothing more. */
export const MOST_COUNTED = 1000;
const SHOWN_LINES = 24;
const SHOWN_WIDTH = 240;
const WORD = /[\p{L}\p{N}_]+/gu;

/** `matches 2 places, at lines 3, 9` */
export function describePlaces(source: Source, matches: Match[]): string {
  const lines = [...new Set(matches.slice(0, 10).map((match) => lineAt(source, match.start)))];
  const more = matches.length > 10 ? ', …' : '';
  const count = `${matches.length === MOST_COUNTED ? 'at least ' : ''}${plural(matches.length, 'place')}`;
  return `matches ${count}, at line${lines.length > 1 ? 's' : ''} ${lines.join(', ')}${more}`;
}

/** Sentences to follow "was not found.": whether the edit looks made already, and the closest real lines. */
export function describeMiss(source: Source, oldText: string, newText: string): string {
  if (source.text === '') return 'The file is empty.';
  const oldLines = oldText.trim().split('\n', 200);
  const added = newText.trim().replace(/\r?\n/g, source.text.includes('\r\n') ? '\r\n' : '\n');
  const [there, again] = added.length >= 5 && !oldText.includes(added) ? occurrences(source.text, added) : [];
  const done = there !== undefined && again === undefined;
  const note = done ? `The new text is already at line ${lineAt(source, there)}, so this edit may be done. ` : '';
  const first = closest(source, oldLines);
  if (first === undefined) return `${note}No line is like it: read the file again, or check the path.`;
  const differs = oldLines.findIndex((line, index) => line.trim() !== textOf(source, first + index).trim());
  const from = Math.max(0, first - 1, first + differs - SHOWN_LINES / 2);
  const count = source.starts.length - (source.text.endsWith('\n') ? 1 : 0);
  const to = Math.min(count, first + oldLines.length + 1, from + SHOWN_LINES);
  const shown = Array.from({ length: to - from }, (_, index) => {
    const line = excerpt(textOf(source, from + index), oldLines[from + index - first] ?? '');
    return `${from + index + 1}\t${line}`;
  });
  const where =
    differs < 0
      ? 'which differ in indentation'
      : `which first differ at line ${formatCount(Math.max(1, Math.min(count, first + differs + 1)))}`;
  return `${note}Copy it from the closest lines, ${where}:\n${shown.join('\n')}`;
}

function textOf({ text, starts }: Source, index: number): string {
  return index < 0 ? '' : text.slice(starts[index] ?? text.length, starts[index + 1]).replace(/\r?\n$/, '');
}

/** A long line is shown from where the wanted text seems to start. */
function excerpt(line: string, wanted: string): string {
  if (line.length <= SHOWN_WIDTH) return line;
  const probes = [40, 20, 10, 5].map((length) => line.indexOf(wanted.trim().slice(0, length)));
  const from = Math.max(0, (probes.find((at) => at >= 0) ?? 0) - 40);
  return (from > 0 ? '…' : '') + clip(line.slice(from).replace(/^[\udc00-\udfff]/, ''), SHOWN_WIDTH);
}

/** Each word of the file votes for the lines where the old text would start if that word were part of it. */
function closest(source: Source, oldLines: string[]): number | undefined {
  const words = new Map<string, { rows: number[]; lines: number[] }>();
  for (const [row, line] of oldLines.entries()) {
    for (const word of new Set(line.slice(0, 2000).toLowerCase().match(WORD))) {
      const entry = words.get(word) ?? { rows: [], lines: [] };
      if (entry.rows.length < 4) entry.rows.push(row);
      words.set(word, entry);
    }
  }
  let line = 0;
  for (const found of source.text.matchAll(WORD)) {
    const lines = words.get(found[0].toLowerCase())?.lines;
    if (!lines) continue;
    while ((source.starts[line + 1] ?? Number.POSITIVE_INFINITY) <= found.index) line++;
    if (lines.at(-1) !== line) lines.push(line);
  }
  const votes = new Float32Array(source.starts.length);
  for (const { rows, lines } of words.values()) {
    // A rare word says more about the place than a common one.
    const weight = 1 / Math.sqrt(lines.length);
    for (const at of lines) {
      for (const row of rows) votes[Math.max(0, at - row)] = (votes[Math.max(0, at - row)] as number) + weight;
    }
  }
  const most = votes.reduce((a, b) => Math.max(a, b));
  return most > 0 ? votes.indexOf(most) : undefined;
}
