/** The message editor with what surrounds it: earlier messages, the search through them, and completion. */
import type { Option } from './core-person.ts';
import { optionRows, STEPS } from './term-dialog.ts';
import { type Editor, EMPTY, edit, layOut, moveRow, splice, withText } from './term-editor.ts';
import type { History } from './term-history.ts';
import type { Key } from './term-keys.ts';
import type { Frame } from './term-live.ts';
import type { Paint } from './term-output.ts';

export type Complete = (word: string, atStart: boolean) => Promise<Option[]>;

interface Parts {
  history: History;
  complete: Complete;
  paint: Paint;
  columns(): number;
  changed(): void;
}

const MENU_ROWS = 6;
const MAX_WORD = 1000;
/** The gutter, a hanging space and the cursor. */
const MARGIN = 4;

const completed = (label: string): string => (label.endsWith('/') ? label : `${label} `);

function commonPrefix([first = '', ...rest]: readonly string[]): string {
  const chars = [...first];
  while (!rest.every((label) => label.startsWith(chars.join('')))) chars.pop();
  return chars.join('');
}

export class Prompt {
  editor: Editor = EMPTY;
  readonly #parts: Parts;
  /** `at` is -1 until an option has been put in place of the word, which begins at `start`. */
  #menu: { options: Option[]; at: number; start: number } | undefined;
  /** The last entry is what was being typed. Edits to the others last until a message is sent. */
  #recall: { entries: string[]; at: number } | undefined;
  #search: { query: string; skip: number; found: boolean; before: Editor } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  readonly #width = (): number => Math.max(2, this.#parts.columns() - MARGIN);

  set(text: string): void {
    this.editor = withText(this.editor, text);
    this.#menu = this.#recall = this.#search = undefined;
  }

  /** Whether the key was used. Enter, Esc and Ctrl-C are left to the caller unless something here is open. */
  press(key: Key): boolean {
    if (this.#searchKey(key) || this.#menuKey(key)) return true;
    const { editor } = this;
    const step = STEPS[key.name];
    if (key.name === 'tab') void this.#offer(true);
    else if (step) this.editor = moveRow(editor, step, this.#width()) ?? this.#recalled(step);
    else if (key.name === 'enter' && editor.text[editor.cursor - 1] === '\\')
      this.editor = splice(editor, editor.cursor - 1, '\n');
    else {
      this.editor = edit(editor, key);
      if (this.editor.text !== editor.text) void this.#offer(false);
      else this.#menu = undefined;
      return this.editor !== editor;
    }
    return true;
  }

  #recalled(step: number): Editor {
    this.#recall ??= ((entries) => ({ entries, at: entries.length - 1 }))([...this.#parts.history.entries(), '']);
    const recall = this.#recall;
    recall.entries[recall.at] = this.editor.text;
    const text = recall.entries[recall.at + step];
    if (text === undefined) return this.editor;
    recall.at += step;
    return withText(this.editor, text);
  }

  #searchKey(key: Key): boolean {
    if (!this.#search && key.name === 'ctrl-r') {
      [this.#search, this.#menu] = [{ query: '', skip: 0, found: true, before: this.editor }, undefined];
      return true;
    }
    const search = this.#search;
    if (!search) return false;
    if (key.name === 'ctrl-r') search.skip++;
    else if (key.text || key.name === 'backspace')
      [search.query, search.skip] = [edit(withText(EMPTY, search.query), key).text, 0];
    else {
      const cancels = ['escape', 'ctrl-c', 'ctrl-g'].includes(key.name);
      this.editor = cancels ? search.before : withText(search.before, this.editor.text);
      this.#search = undefined;
      return cancels || key.name === 'enter';
    }
    const wanted = search.query.toLowerCase();
    const matches = this.#parts.history.entries().filter((entry) => entry.toLowerCase().includes(wanted));
    search.skip = Math.max(0, Math.min(search.skip, matches.length - 1));
    const text = matches.at(-1 - search.skip);
    search.found = text !== undefined;
    if (text) this.editor = { ...this.editor, text, cursor: Math.min(text.length, text.toLowerCase().indexOf(wanted)) };
    return true;
  }

  #menuKey({ name }: Key): boolean {
    const [menu, step] = [this.#menu, STEPS[name]];
    if (!menu || (name === 'tab' && menu.at < 0 && this.#extend(menu.options, menu.start))) return Boolean(menu);
    if (step) {
      menu.at = (Math.max(menu.at, step < 0 ? 0 : -1) + step + menu.options.length) % menu.options.length;
      this.editor = splice(this.editor, menu.start, completed(menu.options[menu.at]?.label ?? ''));
      return true;
    }
    if (name !== 'escape' && name !== 'enter') return false;
    this.#menu = undefined;
    // A chosen command is sent at once; a chosen path is part of a message that may go on.
    return name === 'escape' || (menu.at >= 0 && this.editor.text[menu.start] === '@');
  }

  /** Puts in as much as all the options share, if that is more than has been typed. */
  #extend(options: readonly Option[], start: number): boolean {
    const shared = commonPrefix(options.map(({ label }) => label));
    if (options.length > 1 && shared.length <= this.editor.cursor - start) return false;
    this.editor = splice(this.editor, start, options.length > 1 ? shared : completed(shared));
    if (options.length === 1) this.#menu = undefined;
    return true;
  }

  async #offer(asked: boolean): Promise<void> {
    const { editor } = this;
    const word =
      editor.text
        .slice(Math.max(0, editor.cursor - MAX_WORD), editor.cursor)
        .split(/\s/)
        .at(-1) ?? '';
    const start = editor.cursor - word.length;
    this.#menu = undefined;
    if (!((word[0] === '/' && start === 0) || (word[0] === '@' && asked))) return;
    const options = await this.#parts.complete(word, start === 0).catch(() => []);
    if (this.editor !== editor || options.length === 0) return;
    this.#menu = { options, at: -1, start };
    if (asked) this.#extend(options, start);
    this.#parts.changed();
  }

  /** `footer` goes under the text, unless a menu or the search needs the place. */
  frame(height: number, footer: string): Frame {
    const { paint } = this.#parts;
    const [menu, search] = [this.#menu, this.#search];
    const under = menu
      ? optionRows(menu.options, menu.at, Math.min(MENU_ROWS, Math.max(1, height - 2)), paint)
      : [search ? `  ${paint('dim', search.found ? 'search:' : 'no match:')} ${paint([], search.query)}` : footer];
    const { rows, x, y, above, below } = layOut(this.editor, this.#width(), Math.max(1, height - under.length));
    const gutter = (at: number): string => {
      if (at === 0) return above ? paint('dim', '↑') : paint(['bold', 'cyan'], '›');
      return below && at === rows.length - 1 ? paint('dim', '↓') : ' ';
    };
    return { rows: [...rows.map((row, at) => `${gutter(at)} ${row}`), ...under], cursor: { x: x + 2, y } };
  }
}
