/** The text being typed, as a value: what each key does to it, and how it lies on the screen. */
import type { Key } from './term-keys.ts';
import { printable } from './term-output.ts';
import { cellsWidth, graphemeAfter, graphemeBefore, graphemes, rowStarts, TAB } from './term-width.ts';

export interface Editor {
  text: string;
  cursor: number;
  /** What Ctrl-Y puts back. */
  killed: string;
  /** The state before the last paste or cut. */
  undo?: { text: string; cursor: number } | undefined;
}

export const EMPTY: Editor = { text: '', cursor: 0, killed: '' };
/** Only this much on each side of the cursor is ever looked at, so a key costs the same after any paste. */
const REACH = 2048;

type Motion = (editor: Editor) => number;

const back = (word: RegExp) => (editor: Editor) => {
  const { text, cursor } = editor;
  const cells = graphemes(text.slice(Math.max(0, cursor - REACH), cursor));
  const end = cells.findLastIndex((cell) => word.test(cell));
  return cursor - cells.slice(cells.findLastIndex((cell, at) => at < end && !word.test(cell)) + 1).join('').length;
};
const WORD = /^[\p{L}\p{N}_]/u;
const wordLeft = back(WORD);
const wordRight: Motion = ({ text, cursor }) => {
  const cells = graphemes(text.slice(cursor, cursor + REACH));
  const start = cells.findIndex((cell) => WORD.test(cell));
  const end = start < 0 ? -1 : cells.findIndex((cell, at) => at > start && !WORD.test(cell));
  return cursor + cells.slice(0, end < 0 ? undefined : end).join('').length;
};
const left: Motion = ({ text, cursor }) => cursor - graphemeBefore(text, cursor).length;
const right: Motion = ({ text, cursor }) => cursor + graphemeAfter(text, cursor).length;
const home: Motion = ({ text, cursor }) => (cursor > 0 ? text.lastIndexOf('\n', cursor - 1) + 1 : 0);
const end: Motion = ({ text, cursor }) => (text.indexOf('\n', cursor) + 1 || text.length + 1) - 1;

/** Replaces what lies between the cursor and `to`. */
export function splice(editor: Editor, to: number, put = ''): Editor {
  const [from, until] = [Math.min(editor.cursor, to), Math.max(editor.cursor, to)];
  return { ...editor, text: editor.text.slice(0, from) + put + editor.text.slice(until), cursor: from + put.length };
}

const undoable = ({ text, cursor }: Editor, next: Editor): Editor => ({ ...next, undo: { text, cursor } });

export const withText = (editor: Editor, text: string): Editor =>
  undoable(editor, { ...editor, text, cursor: text.length });

type Action = (editor: Editor, text: string) => Editor;

const insert: Action = (editor, text) => splice(editor, editor.cursor, text);
const move = (to: Motion) => (editor: Editor) => ({ ...editor, cursor: to(editor) });
const cut = (to: Motion) => (editor: Editor) => {
  const killed = editor.text.substring(editor.cursor, to(editor));
  return killed ? undoable(editor, { ...splice(editor, to(editor)), killed }) : editor;
};

function transpose(editor: Editor): Editor {
  const at = editor.cursor === end(editor) ? left(editor) : editor.cursor;
  const [before, after] = [graphemeBefore(editor.text, at), graphemeAfter(editor.text, at)];
  return before ? splice({ ...editor, cursor: at - before.length }, at + after.length, after + before) : editor;
}

const ACTIONS: [string, Action][] = [
  ['text', insert],
  ['paste', (editor, text) => undoable(editor, insert(editor, text))],
  ['shift-enter alt-enter ctrl-enter ctrl-j', (editor) => insert(editor, '\n')],
  ['left ctrl-b', move(left)],
  ['right ctrl-f', move(right)],
  ['ctrl-left alt-left alt-b', move(wordLeft)],
  ['ctrl-right alt-right alt-f', move(wordRight)],
  ['home ctrl-a', move(home)],
  ['end ctrl-e', move(end)],
  ['ctrl-home alt-<', move(() => 0)],
  ['ctrl-end alt->', move(({ text }) => text.length)],
  ['backspace shift-backspace ctrl-h', (editor) => splice(editor, left(editor))],
  ['delete ctrl-d', (editor) => splice(editor, right(editor))],
  ['ctrl-w', cut(back(/^\S/))],
  ['alt-backspace ctrl-backspace', cut(wordLeft)],
  ['alt-d ctrl-delete', cut(wordRight)],
  ['ctrl-u', cut((editor) => Math.min(home(editor), left(editor)))],
  ['ctrl-k', cut((editor) => Math.max(end(editor), right(editor)))],
  ['ctrl-y', (editor) => undoable(editor, insert(editor, editor.killed))],
  ['ctrl-t', transpose],
  ['ctrl-_ ctrl-/ ctrl-shift-- ctrl-shift-_', (editor) => undoable(editor, { ...editor, ...editor.undo })],
];
const BY_KEY = new Map(ACTIONS.flatMap(([names, action]) => names.split(' ').map((name) => [name, action] as const)));

/** A key that means nothing here gives back the same object. */
export const edit = (editor: Editor, { name, text }: Key): Editor => BY_KEY.get(name)?.(editor, text) ?? editor;

interface Row {
  start: number;
  cells: string[];
}

const shown = (cells: readonly string[]): string[] => cells.map((cell) => (cell === '\t' ? TAB : printable(cell)));

/** The rows near the cursor. The reach moves in whole steps, so that a very long line wraps the same from key to key. */
function rowsNear({ text, cursor }: Editor, width: number): { rows: Row[]; y: number; x: number } {
  let start = Math.max(0, Math.floor(cursor / REACH) - 1) * REACH;
  if (start > 0 && (text.codePointAt(start - 1) ?? 0) > 0xffff) start--;
  const rows: Row[] = [];
  for (const line of text.slice(start, cursor + REACH).split('\n')) {
    const all = graphemes(line);
    const starts = rowStarts(shown(all), width, true);
    for (const [index, from] of starts.entries()) {
      const cells = all.slice(from, starts[index + 1]);
      rows.push({ start, cells });
      start += cells.join('').length;
    }
    start++;
  }
  const y = rows.findLastIndex((row) => row.start <= cursor);
  return { rows, y, x: cellsWidth(shown(graphemes(text.slice(rows[y]?.start, cursor)))) };
}

/** One row up or down, as the text is wrapped; `undefined` where there is none. */
export function moveRow(editor: Editor, step: number, width: number): Editor | undefined {
  const { rows, y, x } = rowsNear(editor, width);
  const row = rows[y + step];
  if (!row) return undefined;
  const cells = [...row.cells];
  // The end of a wrapped row is the start of the next.
  if (rows[y + step + 1]?.start === row.start + cells.join('').length) cells.pop();
  while (cellsWidth(shown(cells)) > x) cells.pop();
  return { ...editor, cursor: row.start + cells.join('').length };
}

/** At most `height` rows that hold the cursor, and whether there are more above and below. */
export function layOut(
  editor: Editor,
  width: number,
  height: number,
): { rows: string[]; x: number; y: number; above: boolean; below: boolean } {
  const { rows, x, y } = rowsNear(editor, width);
  const top = Math.max(0, Math.min(y - Math.floor(height / 2), rows.length - height));
  const visible = rows.slice(top, top + height).map(({ cells }) => shown(cells).join(''));
  return { rows: visible, x, y: y - top, above: top > 0, below: top + height < rows.length };
}
