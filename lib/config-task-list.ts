/** Finds the open tasks in a list that a person wrote, as plain lines or in Markdown. */
import { stripVTControlCharacters } from 'node:util';

export interface TaskList {
  tasks: string[];
  /** The numbers of the lines that were taken for prose. */
  prose: number[];
}

interface Item {
  indent: number;
  lines: string[];
  isOpen: boolean;
  hasBox: boolean;
  /** Its first line's number. */
  line: number;
  /** Counts the titles above it. */
  section: number;
}

/** They become blank lines, so that the others keep their numbers. */
const HIDDEN_PARTS = [
  /^---\n[\w-]+:.*\n[\s\S]*?(?<=\n)---(?=\n|$)/, // front matter
  /^[ \t]*<!--[\s\S]*?-->/gm, // a comment that opens a line
];
/** `#12 is still open` is a task. */
const HEADING = /^#+(?:\s+|$)/;
const RULE = /^(?:[-*_=]\s*)+$/;
const UNDERLINE = /^(?:=+|-+)$/;
const FENCE = /^(?:```|~~~)/;
const BULLET = /^(?:[-*+•◦–]|\d+[.)])\s+/;
/** A check box, which a link such as `[x](url)` is not. Whatever it holds but spaces closes the item. */
const BOX = /^(?:[-*+]\s*)?\[\s*([xX✓✔✗✘~-]?)\ufe0f?\s*\](?!\()\s*/;
/** Other ways of saying that an item is not to be done. */
const CLOSED = [
  /^~~.*~~/, // struck out
  /^[✅✓✔☑☒❌]|[✅✓✔☑❌]\ufe0f?$/,
  /[([](?:done|completed|fixed)[)\]]\W*$|^(?:DONE\b|done:)/,
];
const OPEN_SYMBOL = /^[☐⬜]\ufe0f?\s*/;
const CLOSED_SECTION = /^\W*(?:(?:already|recently) )?(?:done|completed|finished|shipped|cancell?ed|archived?\W*$)/i;
const BOLD_LINE = /^(\*\*|__).+\1:?$/;
/** A quotation or a table's row is never a task. */
const QUOTE_OR_ROW = /^[>|]/;
/** For a title that has no level of its own. */
const DEEPEST_LEVEL = 7;

const indentOf = (line: string): number => line.replaceAll('\t', '    ').search(/\S/);
const startsItem = (text: string): boolean => !RULE.test(text) && (BULLET.test(text) || BOX.test(text));
const hasBox = (text: string): boolean => BOX.test(text.replace(BULLET, ''));

function visibleLines(source: string): string[] {
  let text = stripVTControlCharacters(source).replace(/\r\n?/g, '\n');
  for (const part of HIDDEN_PARTS) text = text.replace(part, (hidden) => hidden.replace(/[^\n]/g, ''));
  return text.split('\n');
}

class ListReader {
  readonly items: Item[] = [];
  readonly prose: number[] = [];
  readonly #lines: string[];
  readonly #hasItems: boolean;
  /** Only list items are tasks. Otherwise every line is one. */
  readonly #isMarkdown: boolean;
  /** The item that an indented line belongs to, and the items around it. */
  #nesting: Item[] = [];
  #inFence = false;
  #section = 0;
  /** The level of the title, such as "Done", that everything since stands under. */
  #closedLevel: number | undefined;
  #line = 0;

  constructor(lines: string[], namedAsMarkdown: boolean) {
    const texts = lines.map((line) => line.trim());
    this.#lines = lines;
    this.#hasItems = texts.some(startsItem);
    this.#isMarkdown = texts.some(hasBox) || (namedAsMarkdown && this.#hasItems);
  }

  #textAt(index: number): string {
    return this.#lines[index]?.trim() ?? '';
  }

  #isTitle(index: number): boolean {
    const next = this.#textAt(index + 1);
    if (BOLD_LINE.test(this.#textAt(index)) && this.#hasItems) return true;
    // Between plain lines, three dashes only part one task from the next.
    if (UNDERLINE.test(next) && (next !== '---' || this.#hasItems)) return true;
    return this.#textAt(index).endsWith(':') && startsItem(next || this.#textAt(index + 2));
  }

  #startSection(title: string, level = DEEPEST_LEVEL): void {
    const staysClosed = this.#closedLevel !== undefined && level > this.#closedLevel;
    if (!staysClosed) this.#closedLevel = CLOSED_SECTION.test(title) ? level : undefined;
    this.#section++;
    this.#nesting = [];
  }

  #addItem(text: string, indent: number): Item {
    const unbulleted = text.replace(BULLET, '');
    const box = BOX.exec(unbulleted);
    const words = unbulleted.slice(box?.[0].length).replace(OPEN_SYMBOL, '');
    const isUnticked = box ? box[1] === '' : this.#closedLevel === undefined;
    const isOpen = isUnticked && !CLOSED.some((sign) => sign.test(words));
    const item = { indent, lines: [words], isOpen, hasBox: box !== null, line: this.#line, section: this.#section };
    this.items.push(item);
    return item;
  }

  /** A bullet under an item is a detail of it. A check box is a task wherever it stands. */
  #readItem(text: string, indent: number): void {
    // One stray space does not put an item inside another.
    this.#nesting = this.#nesting.filter((outer) => outer.indent + 1 < indent);
    const parent = this.#nesting.at(-1);
    if (parent && !hasBox(text)) parent.lines.push(`\n${text}`);
    else this.#nesting.push(this.#addItem(text, indent));
  }

  #readText(index: number, text: string, indent: number): void {
    const follows =
      this.#isMarkdown && this.#textAt(index - 1) !== '' && !this.#isTitle(index) && !QUOTE_OR_ROW.test(text);
    const parent = follows ? this.#nesting.at(-1) : this.#nesting.findLast((outer) => outer.indent < indent);
    if (parent && this.#hasItems) {
      parent.lines.push(` ${text}`);
      return;
    }
    this.#nesting = [];
    if (this.#isTitle(index)) this.#startSection(text);
    else if (this.#isMarkdown || QUOTE_OR_ROW.test(text)) this.prose.push(index + 1);
    else this.#addItem(text, indent);
  }

  read(index: number): void {
    const line = this.#lines[index] as string;
    const text = line.trim();
    this.#line = index + 1;
    const isFence = FENCE.test(text);
    if (isFence) this.#inFence = !this.#inFence;
    if (isFence || this.#inFence) this.#nesting.at(-1)?.lines.push(`\n${line}`);
    else if (HEADING.test(text)) this.#startSection(text.replace(HEADING, ''), text.search(/[^#]|$/));
    else if (RULE.test(text)) this.#nesting = [];
    else if (startsItem(text)) this.#readItem(text, indentOf(line));
    else if (text) this.#readText(index, text, indentOf(line));
  }
}

export function readTaskList(source: string, namedAsMarkdown: boolean): TaskList {
  const lines = visibleLines(source);
  const reader = new ListReader(lines, namedAsMarkdown);
  for (const index of lines.keys()) reader.read(index);
  const open = reader.items.filter(({ isOpen }) => isOpen);
  // Where the tasks have check boxes, a section with none holds notes.
  const boxedSections = new Set(reader.items.filter((item) => item.hasBox).map(({ section }) => section));
  const isNote = ({ section }: Item): boolean => boxedSections.size > 0 && !boxedSections.has(section);
  const tasks = open.filter((item) => !isNote(item)).map((item) => item.lines.join('').trim());
  const prose = [...reader.prose, ...open.filter(isNote).map(({ line }) => line)];
  return { tasks: tasks.filter(Boolean), prose: prose.sort((a, b) => a - b) };
}
