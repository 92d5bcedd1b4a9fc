/** The two kinds of question, a choice and a line of text: what each key does, and what is shown. */
import type { Option } from './core-person.ts';
import { EMPTY, edit, layOut } from './term-editor.ts';
import type { Key } from './term-keys.ts';
import type { Frame } from './term-live.ts';
import type { Paint } from './term-output.ts';
import { widthOf } from './term-width.ts';

export interface Question<Value> {
  /** `said` is how the answer is shown afterwards. `stray` is text that was surely meant for something else. */
  press(key: Key): { value: Value; said: string } | 'stray' | undefined;
  frame(width: number, height: number): Frame;
  help: string;
}

const MAX_ROWS = 10;
const MAX_LABEL_COLUMN = 32;
export const STEPS: Record<string, number> = { up: -1, 'ctrl-p': -1, down: 1, 'ctrl-n': 1, tab: 1, 'shift-tab': -1 };
const PAGES: Record<string, number> = { pageup: -MAX_ROWS, pagedown: MAX_ROWS };

/** At most `height` options around the one marked, and then a count if some are out of sight. */
export function optionRows(options: readonly Option[], at: number, height: number, paint: Paint): string[] {
  const top = Math.max(0, Math.min(at - Math.floor(height / 2), options.length - height));
  const shown = options.slice(top, top + height);
  const column = Math.min(MAX_LABEL_COLUMN, Math.max(0, ...shown.map(({ label }) => widthOf(label))));
  const rows = shown.map(({ label, hint }, index) => {
    const name = top + index === at ? paint(['bold', 'cyan'], `❯ ${label}`) : paint([], `  ${label}`);
    return hint ? `${name}${' '.repeat(Math.max(0, column - widthOf(label)))}  ${paint('dim', hint)}` : name;
  });
  const place = at < 0 ? `${options.length - height} more` : `${at + 1} of ${options.length}`;
  return options.length > height ? [...rows, paint('dim', `  (${place})`)] : rows;
}

/** The places of the options that hold every word of the query. */
export function matching(options: readonly Option[], query: string): number[] {
  const words = query.toLowerCase().split(/\s+/);
  const holds = ({ label, hint = '' }: Option): boolean =>
    words.every((word) => `${label} ${hint}`.toLowerCase().includes(word));
  return options.flatMap((option, index) => (holds(option) ? [index] : []));
}

/** A pasted line break is no Enter, and has no place in one line. */
const flat = (key: Key): Key => ({ ...key, text: key.text.replace(/^\n+|\n+$/g, '').replaceAll('\n', ' ') });

export function textQuestion(secret: boolean, paint: Paint): Question<string> & { text(): string } {
  let editor = EMPTY;
  return {
    help: `${secret ? 'Hidden as you type · ' : ''}Enter to answer · Esc to cancel`,
    text: () => editor.text,
    press(key) {
      if (key.name === 'enter') return { value: editor.text, said: secret ? '(hidden)' : editor.text };
      const next = edit(editor, flat(key));
      if (!next.text.includes('\n')) editor = next;
    },
    frame(width, height) {
      const masked = secret ? { ...editor, text: '•'.repeat(editor.text.length) } : editor;
      const { rows, x, y } = layOut(masked, Math.max(2, width - 3), height);
      return { rows: rows.map((row, at) => `${at ? ' ' : paint('cyan', '›')} ${row}`), cursor: { x: x + 2, y } };
    },
  };
}

export function choiceQuestion(options: readonly Option[], search: boolean, paint: Paint): Question<number> {
  const query = textQuestion(false, paint);
  const numbered = !search && options.length <= 9;
  const listed = numbered ? options.map((option, at) => ({ ...option, label: `${at + 1}. ${option.label}` })) : options;
  let [found, at] = [matching(options, ''), 0];
  const answer = (value = -1): ReturnType<Question<number>['press']> =>
    options[value] && { value, said: options[value].label };
  return {
    help: `${search ? 'Type to search' : numbered ? '↑↓ or a number' : '↑↓'} · Enter to choose · Esc to cancel`,
    press(key) {
      const [step, page] = [STEPS[key.name], PAGES[key.name]];
      if (key.name === 'enter') return answer(found[at]);
      if (step) at = (at + step + found.length) % (found.length || 1);
      else if (page) at = Math.max(0, Math.min(at + page, found.length - 1));
      else if (search) {
        query.press(key);
        [found, at] = [matching(options, query.text()), 0];
      } else if (numbered && key.name === 'text' && /^\d$/.test(key.text)) return answer(Number(key.text) - 1);
      else if (key.text) return 'stray';
    },
    frame(width, height) {
      const top: Frame = search ? query.frame(width, 1) : { rows: [] };
      const room = Math.max(1, Math.min(MAX_ROWS, height - top.rows.length - 1));
      const left = found.map((index) => listed[index] as Option);
      const rows = optionRows(left, at, room, paint);
      return { ...top, rows: [...top.rows, ...(rows.length > 0 ? rows : [paint('dim', '  nothing matches')])] };
    },
  };
}
