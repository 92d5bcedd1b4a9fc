/** Counts and shows the lines that differ between two versions of a file. */
import type { FileEdit } from './core-event.ts';
import { align, type Change } from './edit-align.ts';
import { decodeText, encodingOf, isBinary, splitLines } from './edit-text.ts';

/** With more lines than this between the first and the last difference, all of them count as changed. */
const MAX_LINES = 2_000_000;
const EMPTY = new Uint8Array();

export function countChanges(before: Uint8Array | null, after: Uint8Array | null): { added: number; removed: number } {
  const total = { added: 0, removed: 0 };
  for (const change of compare(before ?? EMPTY, after ?? EMPTY, 0).changes) {
    total.added += change.newTo - change.newFrom;
    total.removed += change.to - change.from;
  }
  return total;
}

/** Hunks with no file header; empty for equal or binary files. Past the line limit, only the hunk's header. */
export function unifiedDiff(before: Uint8Array | null, after: Uint8Array | null, context = 3): string {
  const { changes, skipped, a, b, show } = compare(before ?? EMPTY, after ?? EMPTY, context);
  const range = (from: number, to: number) =>
    to - from === 1 ? `${skipped + to}` : `${skipped + from + (to > from ? 1 : 0)},${to - from}`;
  const marked = (mark: string, lines: string[], from: number, to: number) =>
    lines
      .slice(from, to)
      .map((line) => `${mark}${line}${line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n'}`)
      .join('');
  let diff = '';
  let body = '';
  let first: Change | undefined;
  for (const [index, change] of changes.entries()) {
    first ??= change;
    body += marked('-', a, change.from, change.to) + marked('+', b, change.newFrom, change.newTo);
    const next = changes[index + 1];
    if (next && next.from - change.to <= 2 * context) {
      body += marked(' ', a, change.to, next.from);
      continue;
    }
    const from = Math.max(0, first.from - context);
    const to = Math.max(change.to, Math.min(a.length, change.to + context));
    diff += `@@ -${range(from, to)} +${range(first.newFrom - first.from + from, change.newTo - change.to + to)} @@\n`;
    diff += marked(' ', a, from, first.from) + body + marked(' ', a, change.to, to);
    body = '';
    first = undefined;
  }
  return show(diff);
}

function compare(before: Uint8Array, after: Uint8Array, context: number) {
  const wide = encodingOf(before) !== 'utf-8' || encodingOf(after) !== 'utf-8';
  const binary = isBinary(before) || isBinary(after);
  // One character a byte, so that two lines that differ only in undecodable bytes still differ.
  const read = (bytes: Uint8Array) =>
    wide ? decodeText(bytes) : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
  const show = (text: string) => (wide ? text : Buffer.from(text, 'latin1').toString());
  const { skipped, older, newer } = trimShared(binary ? '' : read(before), binary ? '' : read(after), context);
  const whole: Change = { from: 0, to: countLines(older), newFrom: 0, newTo: countLines(newer) };
  if (whole.to + whole.newTo > MAX_LINES) return { changes: [whole], skipped, a: [], b: [], show };
  const a = splitLines(older);
  const b = splitLines(newer);
  return { changes: align(a, b), skipped, a, b, show };
}

/** Drops the lines that both texts start and end with, but for `context` of them, so a small edit splits few lines. */
function trimShared(older: string, newer: string, context: number) {
  const shorter = Math.min(older.length, newer.length);
  const lineStart = (at: number) => (at > 0 ? older.lastIndexOf('\n', at - 1) + 1 : 0);
  let head = 0;
  while (head < shorter && older.charCodeAt(head) === newer.charCodeAt(head)) head++;
  head = lineStart(head);
  let tail = 0;
  while (head + tail < shorter && older[older.length - tail - 1] === newer[newer.length - tail - 1]) tail++;
  for (let n = 0; n < context && head > 0; n++) head = lineStart(head - 1);
  for (let n = 0; n <= context && tail > 0; n++) {
    tail = older.length - (older.indexOf('\n', older.length - tail) + 1 || older.length);
  }
  const middle = (text: string) => text.slice(head, text.length - tail);
  return { skipped: countLines(older.slice(0, head)), older: middle(older), newer: middle(newer) };
}

function countLines(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at = text.indexOf('\n', at) + 1 || text.length) count++;
  return count;
}

/** A diff under a line that says what happens to which file. */
export function namedDiff({ path, before, after }: FileEdit): string {
  return `${after ? (before ? 'change' : 'create') : 'delete'} ${path}\n${unifiedDiff(before, after)}`.trimEnd();
}
