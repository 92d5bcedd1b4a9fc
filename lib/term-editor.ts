/** The text being typed, as a value: what each key does to it, and how it lies on the screen. */
import type { Key } from './term-keys.ts';
import { printable } from './term-output.ts';
import { cellsWidth, graphemeAfter, graphemeBefore, graphemes, rowStarts, TAB } from './term-width.ts';

export interface Editor {
  text: string;
  /** An offset into `text`. */
  cursor: number;
  /** What Ctrl-Y puts back. */
  lastCut: string;
  /** The state before the last paste or cut. */
  undo?: { text: string; cursor: number } | undefined;
}

export const EMPTY: Editor = { text: '', cursor: 0, lastCut: '' };
/** Only this many characters on each side of the cursor are ever looked at, so a key costs the same after any paste. */
const NEAR_CHARS = 2048;
const WORD_CHAR = /^[\p{L}\p{N}_]/u;
const NOT_SPACE = /^\S/;
/** A mark that is typed with a key of its own, as the vowel AM of Thai and Lao is. Those that make an emoji are not. */
const LAST_MARK = /(?![\p{Variation_Selector}\p{Me}])[\p{M}\u0e33\u0eb3]$/u;

/** Gives the offset that a movement leads to. */
type Motion = (editor: Editor) => number;
/** `typed` is the text of the key, if it has any. */
type Action = (editor: Editor, typed: string) => Editor;

/** The start of the nearest run of `wordChar` before the cursor. */
function startOfWord({ text, cursor }: Editor, wordChar: RegExp): number {
  const cells = graphemes(text.slice(Math.max(0, cursor - NEAR_CHARS), cursor));
  const last = cells.findLastIndex((cell) => wordChar.test(cell));
  const first = cells.findLastIndex((cell, index) => index < last && !wordChar.test(cell)) + 1;
  return cursor - cells.slice(first).join('').length;
}

const wordLeft: Motion = (editor) => startOfWord(editor, WORD_CHAR);
const wordRight: Motion = ({ text, cursor }) => {
  const cells = graphemes(text.slice(cursor, cursor + NEAR_CHARS));
  const first = cells.findIndex((cell) => WORD_CHAR.test(cell));
  const after = first < 0 ? -1 : cells.findIndex((cell, index) => index > first && !WORD_CHAR.test(cell));
  const passed = after < 0 ? cells : cells.slice(0, after);
  return cursor + passed.join('').length;
};
const left: Motion = ({ text, cursor }) => cursor - graphemeBefore(text, cursor).length;
/** Back over one combining mark, or else over the whole character. */
const leftByMark: Motion = ({ text, cursor }) => {
  const character = graphemeBefore(text, cursor);
  return cursor - (LAST_MARK.exec(character)?.[0] ?? character).length;
};
const right: Motion = ({ text, cursor }) => cursor + graphemeAfter(text, cursor).length;
const lineStart: Motion = ({ text, cursor }) => (cursor > 0 ? text.lastIndexOf('\n', cursor - 1) + 1 : 0);
const lineEnd: Motion = ({ text, cursor }) => {
  const lineBreak = text.indexOf('\n', cursor);
  return lineBreak < 0 ? text.length : lineBreak;
};

/** Replaces what lies between the cursor and `to`, which may be on either side of it. */
export function splice(editor: Editor, to: number, replacement = ''): Editor {
  const start = Math.min(editor.cursor, to);
  const end = Math.max(editor.cursor, to);
  const text = editor.text.slice(0, start) + replacement + editor.text.slice(end);
  return { ...editor, text, cursor: start + replacement.length };
}

function undoable(before: Editor, after: Editor): Editor {
  return { ...after, undo: { text: before.text, cursor: before.cursor } };
}

export function withText(editor: Editor, text: string): Editor {
  return undoable(editor, { ...editor, text, cursor: text.length });
}

function insert(editor: Editor, text: string): Editor {
  return splice(editor, editor.cursor, text);
}

function moveTo(motion: Motion): Action {
  return (editor) => ({ ...editor, cursor: motion(editor) });
}

function cutTo(motion: Motion): Action {
  return (editor) => {
    const to = motion(editor);
    const lastCut = editor.text.substring(editor.cursor, to);
    return lastCut ? undoable(editor, { ...splice(editor, to), lastCut }) : editor;
  };
}

/** Swaps the characters around the cursor, or the last two at the end of a line. */
function transpose(editor: Editor): Editor {
  const between = editor.cursor === lineEnd(editor) ? left(editor) : editor.cursor;
  const before = graphemeBefore(editor.text, between);
  const after = graphemeAfter(editor.text, between);
  if (!before) return editor;
  return splice({ ...editor, cursor: between - before.length }, between + after.length, after + before);
}

const BINDINGS: { keys: string[]; action: Action }[] = [
  { keys: ['text'], action: insert },
  { keys: ['paste'], action: (editor, text) => undoable(editor, insert(editor, text)) },
  /** Adds a line. Some terminals send Shift-Enter as plain Enter. */
  { keys: ['shift-enter', 'alt-enter', 'ctrl-enter', 'ctrl-j'], action: (editor) => insert(editor, '\n') },
  /** One character back. */
  { keys: ['left', 'ctrl-b'], action: moveTo(left) },
  /** One character on. */
  { keys: ['right', 'ctrl-f'], action: moveTo(right) },
  /** One word back. */
  { keys: ['ctrl-left', 'alt-left', 'alt-b'], action: moveTo(wordLeft) },
  /** One word on. */
  { keys: ['ctrl-right', 'alt-right', 'alt-f'], action: moveTo(wordRight) },
  /** To the start of the line. */
  { keys: ['home', 'ctrl-a'], action: moveTo(lineStart) },
  /** To the end of the line. */
  { keys: ['end', 'ctrl-e'], action: moveTo(lineEnd) },
  /** To the start of the message. */
  { keys: ['ctrl-home', 'alt-<'], action: moveTo(() => 0) },
  /** To the end of the message. */
  { keys: ['ctrl-end', 'alt->'], action: moveTo(({ text }) => text.length) },
  /** Takes one character, or one combining mark. An emoji goes whole. */
  { keys: ['backspace', 'shift-backspace', 'ctrl-h'], action: (editor) => splice(editor, leftByMark(editor)) },
  /** Takes the character under the cursor. */
  { keys: ['delete', 'ctrl-d'], action: (editor) => splice(editor, right(editor)) },
  /** Cuts back to a space. */
  { keys: ['ctrl-w'], action: cutTo((editor) => startOfWord(editor, NOT_SPACE)) },
  /** Cuts the word before. */
  { keys: ['alt-backspace', 'ctrl-backspace'], action: cutTo(wordLeft) },
  /** Cuts the word after. */
  { keys: ['alt-d', 'ctrl-delete'], action: cutTo(wordRight) },
  /** Cuts to the start of the line, or there the line break. */
  { keys: ['ctrl-u'], action: cutTo((editor) => Math.min(lineStart(editor), left(editor))) },
  /** Cuts to the end of the line, or there the line break. */
  { keys: ['ctrl-k'], action: cutTo((editor) => Math.max(lineEnd(editor), right(editor))) },
  /** Puts back the last cut. */
  { keys: ['ctrl-y'], action: (editor) => undoable(editor, insert(editor, editor.lastCut)) },
  /** Swaps two characters. */
  { keys: ['ctrl-t'], action: transpose },
  /** Undoes the last cut, paste or clearing. */
  {
    keys: ['ctrl-_', 'ctrl-/', 'ctrl-shift--', 'ctrl-shift-_'],
    action: (editor) => undoable(editor, { ...editor, ...editor.undo }),
  },
];

/** A key that means nothing here gives back the same object. */
export function edit(editor: Editor, key: Key): Editor {
  const binding = BINDINGS.find(({ keys }) => keys.includes(key.name));
  return binding ? binding.action(editor, key.text) : editor;
}

interface Row {
  /** The offset of its first cell in the text. */
  start: number;
  cells: string[];
}

function displayed(cells: readonly string[]): string[] {
  return cells.map((cell) => (cell === '\t' ? TAB : printable(cell)));
}

function endOf({ start, cells }: Row): number {
  return start + cells.join('').length;
}

/** The rows near the cursor, with the cursor's column and its row among them. */
function rowsNear({ text, cursor }: Editor, width: number): { rows: Row[]; x: number; y: number } {
  // The start moves in multiples of NEAR_CHARS, so that a very long line wraps the same from key to key.
  let start = Math.max(0, Math.floor(cursor / NEAR_CHARS) - 1) * NEAR_CHARS;
  const splitsSurrogatePair = start > 0 && (text.codePointAt(start - 1) ?? 0) > 0xffff;
  if (splitsSurrogatePair) start--;
  const rows: Row[] = [];
  for (const line of text.slice(start, cursor + NEAR_CHARS).split('\n')) {
    const cells = graphemes(line);
    const starts = rowStarts(displayed(cells), width, 'word');
    for (const [index, from] of starts.entries()) {
      const row = { start, cells: cells.slice(from, starts[index + 1]) };
      rows.push(row);
      start = endOf(row);
    }
    start += '\n'.length;
  }
  const y = rows.findLastIndex((row) => row.start <= cursor);
  const x = cellsWidth(displayed(graphemes(text.slice(rows[y]?.start, cursor))));
  return { rows, x, y };
}

/** One row up (-1) or down (1), as the text is wrapped; `undefined` where there is none. */
export function moveRow(editor: Editor, direction: number, width: number): Editor | undefined {
  const { rows, x, y } = rowsNear(editor, width);
  const row = rows[y + direction];
  if (!row) return undefined;
  const cells = [...row.cells];
  // The end of a wrapped row is the start of the next, so the cursor must stop one cell short of it.
  if (rows[y + direction + 1]?.start === endOf(row)) cells.pop();
  while (cellsWidth(displayed(cells)) > x) cells.pop();
  return { ...editor, cursor: endOf({ start: row.start, cells }) };
}

export interface Layout {
  rows: string[];
  /** The cursor's column, and its index in `rows`. */
  x: number;
  y: number;
  moreAbove: boolean;
  moreBelow: boolean;
}

/** At most `height` rows around the cursor. */
export function layOut(editor: Editor, width: number, height: number): Layout {
  const { rows, x, y } = rowsNear(editor, width);
  const top = Math.max(0, Math.min(y - Math.floor(height / 2), rows.length - height));
  const visible = rows.slice(top, top + height).map(({ cells }) => displayed(cells).join(''));
  return { rows: visible, x, y: y - top, moreAbove: top > 0, moreBelow: top + height < rows.length };
}
