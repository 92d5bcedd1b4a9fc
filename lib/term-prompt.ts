/** The message editor with what surrounds it: earlier messages, the search through them, and completion. */
import type { Option } from './core-person.ts';
import { optionRows, ROW_MOVES } from './term-dialog.ts';
import { type Editor, EMPTY, edit, layOut, moveRow, splice, withText } from './term-editor.ts';
import type { History } from './term-history.ts';
import type { Key } from './term-keys.ts';
import type { Frame } from './term-live.ts';
import type { Paint } from './term-output.ts';

/** Gives the completions of a word that starts with `/` or `@`. `atStart` is whether it opens the message. */
export type Complete = (word: string, atStart: boolean) => Promise<Option[]>;

interface PromptSpec {
  history: History;
  complete: Complete;
  paint: Paint;
  columns(): number;
  /** Called when the frame has changed with no key pressed, because completions have arrived. */
  changed(): void;
}

/** The completions on offer. */
interface Menu {
  options: Option[];
  /** -1 until an option has been put in place of the word. */
  selected: number;
  wordStart: number;
}

/** A walk through the history with Up and Down. */
interface Recall {
  /** The last entry is what was being typed. Edits to the others last until a message is sent. */
  entries: string[];
  index: number;
}

/** A search through the history with Ctrl-R. */
interface Search {
  query: string;
  /** How many newer matches have been passed over. */
  skipped: number;
  found: boolean;
  editorBefore: Editor;
}

const MENU_ROWS = 6;
const MAX_WORD_CHARS = 1000;
/** The gutter, a hanging space and the cursor. */
const MARGIN = 4;

/** The name of a folder or an MCP server may go on; anything else is followed by a space. */
const completed = (label: string): string => (/(?:[/:]|__)$/.test(label) ? label : `${label} `);

function commonPrefix([first = '', ...rest]: readonly string[]): string {
  const chars = [...first];
  while (!rest.every((label) => label.startsWith(chars.join('')))) chars.pop();
  return chars.join('');
}

function wordBeforeCursor({ text, cursor }: Editor): string {
  const before = text.slice(Math.max(0, cursor - MAX_WORD_CHARS), cursor);
  return before.split(/\s/).at(-1) ?? '';
}

export class Prompt {
  editor: Editor = EMPTY;
  readonly #spec: PromptSpec;
  #menu: Menu | undefined;
  #recall: Recall | undefined;
  #search: Search | undefined;

  constructor(spec: PromptSpec) {
    this.#spec = spec;
  }

  #width(): number {
    return Math.max(2, this.#spec.columns() - MARGIN);
  }

  hasMenu(): boolean {
    return this.#menu !== undefined;
  }

  /** Replaces the text, and closes whatever is open. */
  set(text: string): void {
    this.editor = withText(this.editor, text);
    this.#menu = undefined;
    this.#recall = undefined;
    this.#search = undefined;
  }

  /** Says whether the key was used. Enter, Esc and Ctrl-C are left to the caller unless something here is open. */
  press(key: Key): boolean {
    const usedBySearch = this.#pressInSearch(key);
    if (usedBySearch) return true;
    const usedByMenu = this.#pressInMenu(key);
    if (usedByMenu) return true;
    return this.#pressInEditor(key);
  }

  #pressInEditor(key: Key): boolean {
    const before = this.editor;
    if (key.name === 'tab') {
      void this.#offerCompletions('tab');
      return true;
    }
    const direction = ROW_MOVES[key.name];
    if (direction) {
      const moved = moveRow(before, direction, this.#width());
      if (moved) this.editor = moved;
      else this.#recallEntry(direction);
      return true;
    }
    if (key.name === 'enter' && before.text[before.cursor - 1] === '\\') {
      this.editor = splice(before, before.cursor - 1, '\n');
      return true;
    }
    this.editor = edit(before, key);
    if (this.editor.text === before.text) this.#menu = undefined;
    else void this.#offerCompletions('typing');
    return this.editor !== before;
  }

  #recallEntry(direction: number): void {
    if (!this.#recall) {
      const earlier = this.#spec.history.entries();
      this.#recall = { entries: [...earlier, ''], index: earlier.length };
    }
    const recall = this.#recall;
    recall.entries[recall.index] = this.editor.text;
    const text = recall.entries[recall.index + direction];
    if (text === undefined) return;
    recall.index += direction;
    this.editor = withText(this.editor, text);
  }

  #pressInSearch(key: Key): boolean {
    const search = this.#search;
    if (!search) {
      if (key.name !== 'ctrl-r') return false;
      this.#search = { query: '', skipped: 0, found: true, editorBefore: this.editor };
      this.#menu = undefined;
      return true;
    }
    if (key.name === 'ctrl-r') {
      search.skipped++;
    } else if (key.text || key.name === 'backspace') {
      search.query = edit(withText(EMPTY, search.query), key).text;
      search.skipped = 0;
    } else {
      // Any other key ends the search. One that neither cancels nor accepts it goes on to do its usual work.
      const cancels = ['escape', 'ctrl-c', 'ctrl-g'].includes(key.name);
      this.editor = cancels ? search.editorBefore : withText(search.editorBefore, this.editor.text);
      this.#search = undefined;
      return cancels || key.name === 'enter';
    }
    this.#showMatch(search);
    return true;
  }

  #showMatch(search: Search): void {
    const wanted = search.query.toLowerCase();
    const matches = this.#spec.history.entries().filter((entry) => entry.toLowerCase().includes(wanted));
    search.skipped = Math.max(0, Math.min(search.skipped, matches.length - 1));
    const text = matches.at(-1 - search.skipped);
    search.found = text !== undefined;
    if (text) this.editor = { ...this.editor, text, cursor: Math.min(text.length, text.toLowerCase().indexOf(wanted)) };
  }

  #pressInMenu({ name }: Key): boolean {
    const menu = this.#menu;
    if (!menu) return false;
    if (name === 'tab' && menu.selected < 0) {
      const extended = this.#extendWord(menu);
      if (extended) return true;
    }
    const direction = ROW_MOVES[name];
    if (direction) {
      const count = menu.options.length;
      // With nothing selected yet, Down goes to the first option and Up to the last.
      const from = direction < 0 ? Math.max(menu.selected, 0) : menu.selected;
      menu.selected = (from + direction + count) % count;
      this.editor = splice(this.editor, menu.wordStart, completed(menu.options[menu.selected]?.label ?? ''));
      return true;
    }
    if (name !== 'escape' && name !== 'enter') return false;
    this.#menu = undefined;
    // A chosen command is sent at once; a chosen path is part of a message that may go on.
    const chosePath = menu.selected >= 0 && this.editor.text[menu.wordStart] === '@';
    return name === 'escape' || chosePath;
  }

  /** Puts in as much as all the options share. Says whether that was more than had been typed. */
  #extendWord({ options, wordStart }: Menu): boolean {
    const shared = commonPrefix(options.map(({ label }) => label));
    if (options.length === 1) {
      this.editor = splice(this.editor, wordStart, completed(shared));
      this.#menu = undefined;
      return true;
    }
    if (shared.length <= this.editor.cursor - wordStart) return false;
    this.editor = splice(this.editor, wordStart, shared);
    return true;
  }

  /** Commands are offered as they are typed, and paths only after Tab. */
  async #offerCompletions(cause: 'tab' | 'typing'): Promise<void> {
    const { editor } = this;
    const word = wordBeforeCursor(editor);
    const wordStart = editor.cursor - word.length;
    this.#menu = undefined;
    const isCommand = word.startsWith('/') && wordStart === 0;
    const isPath = word.startsWith('@') && cause === 'tab';
    if (!isCommand && !isPath) return;
    const options = await this.#spec.complete(word, wordStart === 0).catch(() => []);
    const editedMeanwhile = this.editor !== editor;
    if (editedMeanwhile || options.length === 0) return;
    this.#menu = { options, selected: -1, wordStart };
    if (cause === 'tab') this.#extendWord(this.#menu);
    this.#spec.changed();
  }

  #rowsUnderText(height: number, footer: string): string[] {
    const { paint } = this.#spec;
    if (this.#menu) {
      const { options, selected } = this.#menu;
      return optionRows(options, selected, Math.min(MENU_ROWS, Math.max(1, height - 2)), paint);
    }
    if (this.#search) {
      const { found, query } = this.#search;
      return [`  ${paint('dim', found ? 'search:' : 'no match:')} ${paint([], query)}`];
    }
    return [footer];
  }

  /** `footer` goes under the text, unless a menu or the search needs the place. */
  frame(height: number, footer: string): Frame {
    const { paint } = this.#spec;
    const under = this.#rowsUnderText(height, footer);
    const { rows, x, y, moreAbove, moreBelow } = layOut(this.editor, this.#width(), Math.max(1, height - under.length));
    const gutter = (index: number): string => {
      if (index === 0) return moreAbove ? paint('dim', '↑') : paint(['bold', 'cyan'], '›');
      return moreBelow && index === rows.length - 1 ? paint('dim', '↓') : ' ';
    };
    return { rows: [...rows.map((row, index) => `${gutter(index)} ${row}`), ...under], cursor: { x: x + 2, y } };
  }
}
