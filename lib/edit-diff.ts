/** Counts and shows the lines that differ between two versions of a file. */

import type { FileEdit } from './core-event.ts';
import { shownName } from './core-text.ts';
import { align, type Change } from './edit-align.ts';
import { decodeText, encodingOf, endOfLine, isBinary, splitLines } from './edit-text.ts';

/** With more lines than this between the first and the last difference, all of them count as changed. */
const MAX_LINES = 2_000_000;
const EMPTY = new Uint8Array();

interface Comparison {
  /** Their line numbers count from the end of the skipped lines. */
  changes: Change[];
  /** How many lines at the start of both versions were left out. */
  skipped: number;
  /** Both are empty past the line limit. */
  oldLines: string[];
  newLines: string[];
  /** Turns text made of these lines into text for people. */
  readable(text: string): string;
}

/** `null` stands for a file that does not exist. */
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
  const comparison = compare(before ?? EMPTY, after ?? EMPTY, context);
  const hunks = groupNearby(comparison.changes, 2 * context).map((changes) => hunkText(comparison, changes, context));
  return comparison.readable(hunks.join(''));
}

/** Changes with at most `maxGap` lines between them go in one group. */
function groupNearby(changes: readonly Change[], maxGap: number): Change[][] {
  const groups: Change[][] = [];
  for (const change of changes) {
    const group = groups.at(-1) ?? [];
    const previous = group.at(-1);
    if (previous && change.from - previous.to <= maxGap) group.push(change);
    else groups.push([change]);
  }
  return groups;
}

/** `changes` is not empty. */
function hunkText({ skipped, oldLines, newLines }: Comparison, changes: readonly Change[], context: number): string {
  const first = changes[0] as Change;
  const last = changes.at(-1) as Change;
  const from = Math.max(0, first.from - context);
  const to = Math.max(last.to, Math.min(oldLines.length, last.to + context));
  const newFrom = first.newFrom - (first.from - from);
  const newTo = last.newTo + (to - last.to);
  let text = `@@ -${headerRange(skipped + from, to - from)} +${headerRange(skipped + newFrom, newTo - newFrom)} @@\n`;
  let shownTo = from;
  for (const change of changes) {
    text += marked(' ', oldLines.slice(shownTo, change.from));
    text += marked('-', oldLines.slice(change.from, change.to));
    text += marked('+', newLines.slice(change.newFrom, change.newTo));
    shownTo = change.to;
  }
  return text + marked(' ', oldLines.slice(shownTo, to));
}

/** `start` counts from 0, and a header from 1. An empty range is named by the line before it. */
function headerRange(start: number, count: number): string {
  if (count === 0) return `${start},0`;
  return count === 1 ? `${start + 1}` : `${start + 1},${count}`;
}

function marked(mark: string, lines: readonly string[]): string {
  return lines.map((line) => `${mark}${line}${line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n'}`).join('');
}

function compare(before: Uint8Array, after: Uint8Array, context: number): Comparison {
  const hasUtf16 = encodingOf(before) !== 'utf-8' || encodingOf(after) !== 'utf-8';
  const hasBinary = isBinary(before) || isBinary(after);
  function read(bytes: Uint8Array): string {
    if (hasBinary) return '';
    if (hasUtf16) return decodeText(bytes);
    // One character a byte, so that two lines that differ only in undecodable bytes still differ.
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
  }
  const readable = (text: string): string => (hasUtf16 ? text : Buffer.from(text, 'latin1').toString());
  const { skipped, older, newer } = trimShared(read(before), read(after), context);
  const whole: Change = { from: 0, to: countLines(older), newFrom: 0, newTo: countLines(newer) };
  if (whole.to + whole.newTo > MAX_LINES) return { changes: [whole], skipped, oldLines: [], newLines: [], readable };
  const oldLines = splitLines(older);
  const newLines = splitLines(newer);
  return { changes: align(oldLines, newLines), skipped, oldLines, newLines, readable };
}

/** Drops the lines that both texts start and end with, but for `context` of them, so a small edit splits few lines. */
function trimShared(older: string, newer: string, context: number): { skipped: number; older: string; newer: string } {
  const shorter = Math.min(older.length, newer.length);
  const lineStart = (offset: number): number => (offset > 0 ? older.lastIndexOf('\n', offset - 1) + 1 : 0);
  // These two count the characters to drop from each end.
  let head = 0;
  let tail = 0;
  while (head < shorter && older.charCodeAt(head) === newer.charCodeAt(head)) head++;
  head = lineStart(head);
  while (head + tail < shorter && older[older.length - tail - 1] === newer[newer.length - tail - 1]) tail++;
  for (let n = 0; n < context && head > 0; n++) head = lineStart(head - 1);
  // One more than `context`, since the first only finishes the last line that differs.
  for (let n = 0; n <= context && tail > 0; n++) tail = older.length - endOfLine(older, older.length - tail);
  const middle = (text: string): string => text.slice(head, text.length - tail);
  return { skipped: countLines(older.slice(0, head)), older: middle(older), newer: middle(newer) };
}

function countLines(text: string): number {
  let count = 0;
  for (let offset = 0; offset < text.length; offset = endOfLine(text, offset)) count++;
  return count;
}

function verbFor({ before, after }: FileEdit): string {
  if (!after) return 'delete';
  return before ? 'change' : 'create';
}

/** A diff under a line that says what happens to which file. */
export function namedDiff(edit: FileEdit): string {
  return `${verbFor(edit)} ${shownName(edit.path)}\n${unifiedDiff(edit.before, edit.after)}`.trimEnd();
}
