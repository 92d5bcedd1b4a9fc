/** Lays a unified diff out for reading: each line has its number, and there are no hunk headers. */
import { clip } from './core-text.ts';
import type { Paint, Span, Style } from './term-output.ts';
import { TAB, wrap } from './term-width.ts';

export interface DiffLine {
  style: Style | undefined;
  /** The number and the sign. Empty for a line that is no part of a file, such as its name. */
  gutter: string;
  text: string;
}

const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const STYLES: Record<string, Style> = { '+': 'green', '-': 'red' };
const MIN_DIGITS = 3;
const MIN_TEXT_WIDTH = 20;
const INDENT = '  ';

function digitsNeeded(lines: readonly string[]): number {
  let highest = 0;
  for (const line of lines) {
    const [, oldStart = 0, oldCount = 1, newStart = 0, newCount = 1] = HUNK_HEADER.exec(line) ?? [];
    highest = Math.max(highest, Number(oldStart) + Number(oldCount), Number(newStart) + Number(newCount));
  }
  return Math.max(MIN_DIGITS, `${highest}`.length);
}

/** A removed line has the number that it had, and any other the number that it has now. */
export function numberedDiff(diff: string): DiffLine[] {
  const lines = diff.trim() ? diff.replace(/\n+$/, '').split('\n') : [];
  const digits = digitsNeeded(lines);
  const shown: DiffLine[] = [];
  /** The numbers of the next line, once a file's first hunk has begun. */
  let next: { old: number; new: number } | undefined;
  for (const line of lines) {
    const header = HUNK_HEADER.exec(line);
    const sign = line.charAt(0);
    if (header) {
      if (next) shown.push({ style: 'dim', gutter: '⋮'.padStart(digits), text: '' });
      next = { old: Number(header[1]), new: Number(header[3]) };
    } else if (next && sign === '\\') {
      shown.push({ style: 'dim', gutter: ' '.repeat(digits + 3), text: '(no line break at the end)' });
    } else if (next && /^[-+ ]/.test(line)) {
      const number = `${sign === '-' ? next.old : next.new}`.padStart(digits);
      shown.push({ style: STYLES[sign], gutter: `${number} ${sign} `, text: line.slice(1) });
      if (sign !== '+') next.old++;
      if (sign !== '-') next.new++;
    } else {
      next = undefined;
      shown.push({ style: 'bold', gutter: '', text: line });
    }
  }
  return shown;
}

export const hasHunks = (text: string): boolean => text.split('\n').some((line) => HUNK_HEADER.test(line));

/** One span a line, for a screen that is not repainted. */
export function diffSpans(diff: string): Span[] {
  return numberedDiff(diff).map(({ style, gutter, text }) => {
    const line = `${INDENT}${gutter}${text}`;
    return style ? [style, line] : line;
  });
}

/** A long line goes on under its own text, so that the numbers stay in a column. */
export function diffRows(lines: readonly DiffLine[], width: number, paint: Paint, maxChars: number): string[] {
  return lines.flatMap(({ style, gutter, text }) => {
    const painted = paint(style ?? [], clip(text, maxChars).replaceAll('\t', TAB));
    const rows = wrap(painted, Math.max(MIN_TEXT_WIDTH, width - INDENT.length - gutter.length), 'cell');
    const margin = (index: number): string => (index === 0 ? paint(style ?? 'dim', gutter) : ' '.repeat(gutter.length));
    return (rows.length > 0 ? rows : ['']).map((row, index) => `${INDENT}${margin(index)}${row}`);
  });
}
