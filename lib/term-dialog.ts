/** The two kinds of question, a choice and a line of text: what each key does, and what is shown. */
import type { ChoiceSettings, Option } from './core-person.ts';
import { EMPTY, edit, layOut } from './term-editor.ts';
import type { Key } from './term-keys.ts';
import type { Frame } from './term-live.ts';
import type { Paint } from './term-output.ts';
import { widthOf } from './term-width.ts';

export interface Answered<Value> {
  value: Value;
  /** How the answer is shown afterwards. */
  shown: string;
}

export interface Question<Value> {
  kind: 'choice' | 'text';
  /** The line under the question that names its keys. */
  help: string;
  /** Gives the answer if the key completes one, and `stray` for text that was surely meant for something else. */
  press(key: Key): Answered<Value> | 'stray' | undefined;
  frame(width: number, height: number): Frame;
}

interface TextQuestion extends Question<string> {
  /** What has been typed so far. */
  text(): string;
}

const MAX_ROWS = 10;
const MAX_LABEL_WIDTH = 32;
/** With more options than this, a single digit cannot name each. */
const MAX_NUMBERED = 9;

/** The keys that move by one row, with their directions. */
export const ROW_MOVES: Record<string, number> = {
  up: -1,
  'ctrl-p': -1,
  'shift-tab': -1,
  down: 1,
  'ctrl-n': 1,
  tab: 1,
};
const PAGE_MOVES: Record<string, number> = { pageup: -MAX_ROWS, pagedown: MAX_ROWS };

/** At most `height` options around the selected one (-1 for none), and then a count if some are out of sight. */
export function optionRows(options: readonly Option[], selected: number, height: number, paint: Paint): string[] {
  const top = Math.max(0, Math.min(selected - Math.floor(height / 2), options.length - height));
  const visible = options.slice(top, top + height);
  const labelWidth = Math.min(MAX_LABEL_WIDTH, Math.max(0, ...visible.map(({ label }) => widthOf(label))));
  const rows = visible.map(({ label, hint }, index) => {
    const name = top + index === selected ? paint(['bold', 'cyan'], `❯ ${label}`) : paint([], `  ${label}`);
    if (!hint) return name;
    const padding = ' '.repeat(Math.max(0, labelWidth - widthOf(label)));
    return `${name}${padding}  ${paint('dim', hint)}`;
  });
  if (options.length <= height) return rows;
  const position = selected < 0 ? `${options.length - height} more` : `${selected + 1} of ${options.length}`;
  return [...rows, paint('dim', `  (${position})`)];
}

/** The indexes of the options that hold every word of the query. */
export function matching(options: readonly Option[], query: string): number[] {
  const words = query.toLowerCase().split(/\s+/);
  const holdsAll = ({ label, hint = '' }: Option): boolean =>
    words.every((word) => `${label} ${hint}`.toLowerCase().includes(word));
  return options.flatMap((option, index) => (holdsAll(option) ? [index] : []));
}

/** A pasted line break is not Enter: it is dropped at either end of the paste, and becomes a space inside it. */
function withoutLineBreaks(key: Key): Key {
  return { ...key, text: key.text.replace(/^\n+|\n+$/g, '').replaceAll('\n', ' ') };
}

export function textQuestion(paint: Paint, { secret = false }: { secret?: boolean } = {}): TextQuestion {
  let editor = EMPTY;
  return {
    kind: 'text',
    help: `${secret ? 'Hidden as you type · ' : ''}Enter to answer · Esc to cancel`,
    text: () => editor.text,
    press(key) {
      if (key.name === 'enter') return { value: editor.text, shown: secret ? '(hidden)' : editor.text };
      const edited = edit(editor, withoutLineBreaks(key));
      if (!edited.text.includes('\n')) editor = edited;
    },
    frame(width, height) {
      const masked = secret ? { ...editor, text: '•'.repeat(editor.text.length) } : editor;
      const { rows, x, y } = layOut(masked, Math.max(2, width - 3), height);
      return {
        rows: rows.map((row, index) => `${index === 0 ? paint('cyan', '›') : ' '} ${row}`),
        cursor: { x: x + 2, y },
      };
    },
  };
}

/** Its value is the index of the option chosen. */
export function choiceQuestion(
  options: readonly Option[],
  paint: Paint,
  { search = false, start = 0 }: ChoiceSettings = {},
): Question<number> {
  const query = textQuestion(paint);
  const numbered = !search && options.length <= MAX_NUMBERED;
  const listed = numbered
    ? options.map((option, index) => ({ ...option, label: `${index + 1}. ${option.label}` }))
    : options;
  const moveHelp = numbered ? '↑↓ or a number' : '↑↓';
  let found = matching(options, '');
  /** An index into `found`. */
  let selected = Math.max(0, start);

  function answerWith(index = -1): Answered<number> | undefined {
    const option = options[index];
    return option && { value: index, shown: option.label };
  }

  return {
    kind: 'choice',
    help: `${search ? 'Type to search' : moveHelp} · Enter to choose · Esc to cancel`,
    press(key) {
      if (key.name === 'enter') return answerWith(found[selected]);
      if (numbered && key.name === 'text' && /^\d$/.test(key.text)) return answerWith(Number(key.text) - 1);
      const rowMove = ROW_MOVES[key.name];
      const pageMove = PAGE_MOVES[key.name];
      if (rowMove) {
        selected = (selected + rowMove + found.length) % (found.length || 1);
      } else if (pageMove) {
        selected = Math.max(0, Math.min(selected + pageMove, found.length - 1));
      } else if (search) {
        query.press(key);
        found = matching(options, query.text());
        selected = 0;
      } else if (key.text) {
        return 'stray';
      }
    },
    frame(width, height) {
      const queryFrame: Frame = search ? query.frame(width, 1) : { rows: [] };
      const listHeight = Math.max(1, Math.min(MAX_ROWS, height - queryFrame.rows.length - 1));
      const remaining = found.map((index) => listed[index] as Option);
      const rows =
        remaining.length > 0 ? optionRows(remaining, selected, listHeight, paint) : [paint('dim', '  nothing matches')];
      return { ...queryFrame, rows: [...queryFrame.rows, ...rows] };
    },
  };
}
