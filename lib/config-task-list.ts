/** Finds the open tasks in a list that a person wrote, as plain lines or in Markdown. */
import { stripVTControlCharacters } from 'node:util';

export interface TaskList {
  tasks: string[];
  /** The numbers of the lines that were taken for prose. */
  prose: number[];
}

interface Item {
  indent: number;
  /** Where the words of its first line begin. */
  textIndent: number;
  lines: string[];
  /** Its box is empty or, with none, it stands under no title such as "Done". */
  isUnticked: boolean;
  hasBox: boolean;
  /** Its first line's number. */
  line: number;
  /** Counts the titles above it. */
  section: number;
}

/** They become blank lines, so that the others keep their numbers. */
const HIDDEN_PARTS = [
  /^---\n[\w-]+:.*\n[\s\S]*?(?<=\n)---(?=\n|$)/, // front matter
  /^[ \t]*(?<fence>```|~~~)[\s\S]*?\k<fence>|^[ \t]*<!--[\s\S]*?-->/gm, // a comment that opens a line, outside fences
];
/** `#12 is still open` is a task. */
const HEADING = /^#+(?:\s+|$)/;
const RULE = /^(?:[-*_=]\s*)+$/;
const UNDERLINE = /^(?:=+|-+)$/;
/** Backticks that are closed on the same line are code within a sentence. */
const FENCE = /^(?:`{3,}(?!.*`)|~{3,}(?!.*~~))/;
/** An item whose words begin on the next line. */
const BARE_BULLET = /^(?:[-*+]|\d+[.)])$/;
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
/** Lines that stand this much further in than an item's words are code. */
const CODE_INDENT = 4;

const indentOf = (line: string): number => line.replaceAll('\t', '    ').search(/\S/);
const startsItem = (text: string): boolean => !RULE.test(text) && (BULLET.test(text) || BOX.test(text));
const hasBox = (text: string): boolean => BOX.test(text.replace(BULLET, ''));

function visibleLines(source: string): string[] {
  let text = stripVTControlCharacters(source).replace(/\r\n?/g, '\n');
  for (const part of HIDDEN_PARTS)
    text = text.replace(part, (found) => (/^\s*[`~]/.test(found) ? found : found.replace(/[^\n]/g, '')));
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
  /** The index of the line that closes the latest fence. */
  #fenceEnd = -1;
  #hasPlainTask = false;
  #section = 0;
  /** The level of the title, such as "Done", that everything since stands under. */
  #closedLevel: number | undefined;
  #line = 0;

  constructor(lines: string[], namedAsMarkdown: boolean) {
    const texts = lines.map((line) => line.trim());
    this.#lines = lines;
    this.#hasItems = texts.some((text) => startsItem(text) || (namedAsMarkdown && BARE_BULLET.test(text)));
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
    const textIndent = indent + text.length - unbulleted.length;
    const item = {
      indent,
      textIndent,
      lines: [words],
      isUnticked,
      hasBox: box !== null,
      line: this.#line,
      section: this.#section,
    };
    this.items.push(item);
    return item;
  }

  /** A bullet under an item is a detail of it. A check box is a task wherever it stands. */
  #readItem(text: string, indent: number): void {
    // One stray space does not put an item inside another.
    this.#nesting = this.#nesting.filter((outer) => outer.indent + 1 < indent);
    const parent = this.#nesting.at(-1);
    if (parent && !hasBox(text)) parent.lines.push(`\n${' '.repeat(Math.max(0, indent - parent.textIndent))}${text}`);
    else this.#nesting.push(this.#addItem(text, indent));
  }

  /** Whether a line with no indent of its own carries on the item just above it. */
  #wraps(index: number, text: string, indent: number): boolean {
    const previous = this.#textAt(index - 1);
    if (previous === '' || QUOTE_OR_ROW.test(text)) return false;
    const leadsToDetails = text.endsWith(':') && indentOf(this.#lines[index + 1] ?? '') > indent + 1;
    if (this.#isTitle(index) && !leadsToDetails && !previous.endsWith(',')) return false;
    if (this.#isMarkdown) return true;
    // Among plain lines, each of which is a task, only a broken sentence shows it.
    return this.#nesting.length > 0 && (!this.#hasPlainTask || previous.endsWith(','));
  }

  #readText(index: number, text: string, indent: number): void {
    const wrapped = this.#wraps(index, text, indent) ? this.#nesting.at(-1) : undefined;
    const parent = wrapped ?? this.#nesting.findLast((outer) => outer.indent < indent);
    if (parent && this.#hasItems) {
      const startsBlock = this.#textAt(index - 1) === '' || index - 1 === this.#fenceEnd || QUOTE_OR_ROW.test(text);
      const isCode =
        indent >= parent.textIndent + CODE_INDENT && (startsBlock || parent.lines.at(-1)?.startsWith('\n    '));
      if (isCode) parent.lines.push(`\n${' '.repeat(indent - parent.textIndent)}${text}`);
      else parent.lines.push(`${startsBlock ? '\n' : ' '}${text}`);
      return;
    }
    this.#nesting = [];
    if (this.#isTitle(index)) this.#startSection(text);
    else if (this.#isMarkdown || QUOTE_OR_ROW.test(text)) this.prose.push(index + 1);
    else {
      this.#hasPlainTask = true;
      this.#addItem(text, indent);
    }
  }

  /** Says whether the text opens a fence. One that is never closed is none, so that it cannot swallow the list. */
  #opensFence(index: number, text: string): boolean {
    const mark = FENCE.exec(text)?.[0];
    if (!mark) return false;
    const closes = (line: string, at: number): boolean =>
      at > index && line.trim().startsWith(mark) && /^[\s`~]+$/.test(line);
    this.#fenceEnd = this.#lines.findIndex(closes);
    return this.#fenceEnd >= 0;
  }

  read(index: number): void {
    const line = this.#lines[index] as string;
    const text = line.trim();
    const indent = indentOf(line);
    this.#line = index + 1;
    const outermost = this.#nesting[0];
    const isInsideItem = outermost !== undefined && indent >= outermost.textIndent;
    if (index <= this.#fenceEnd || this.#opensFence(index, text)) this.#nesting.at(-1)?.lines.push(`\n${line}`);
    else if (isInsideItem && (HEADING.test(text) || RULE.test(text))) this.#readText(index, text, indent);
    else if (HEADING.test(text)) this.#startSection(text.replace(HEADING, ''), text.search(/[^#]|$/));
    else if (BARE_BULLET.test(text)) this.#readItem(`${text} `, indent);
    else if (RULE.test(text)) this.#nesting = [];
    else if (startsItem(text)) {
      this.#readItem(text, indent);
      this.#opensFence(index, text.replace(BULLET, ''));
    } else if (text) this.#readText(index, text, indent);
  }
}

/** A sign may stand at the end of the first line, or of the lines that wrap it. */
function isOpen({ isUnticked, lines }: Item): boolean {
  const [firstLine = ''] = lines;
  const [paragraph = ''] = lines.join('').split('\n');
  return isUnticked && !CLOSED.some((sign) => sign.test(firstLine) || sign.test(paragraph));
}

export function readTaskList(source: string, namedAsMarkdown: boolean): TaskList {
  const lines = visibleLines(source);
  const reader = new ListReader(lines, namedAsMarkdown);
  for (const index of lines.keys()) reader.read(index);
  const open = reader.items.filter(isOpen);
  // Where the tasks have check boxes, a section with none holds notes.
  const boxedSections = new Set(reader.items.filter((item) => item.hasBox).map(({ section }) => section));
  const isNote = ({ section }: Item): boolean => boxedSections.size > 0 && !boxedSections.has(section);
  const tasks = open.filter((item) => !isNote(item)).map((item) => item.lines.join('').trim());
  const prose = [...reader.prose, ...open.filter(isNote).map(({ line }) => line)];
  return { tasks: tasks.filter(Boolean), prose: prose.sort((a, b) => a - b) };
}
