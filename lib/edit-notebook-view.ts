/** Shows a Jupyter notebook as the text of its cells, and reads such a text back. */
import { dig, isObject, type JsonObject, listOf, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, formatBytes, oneLine, plural } from './core-text.ts';
import { decodeText } from './edit-text.ts';

export interface Notebook {
  cells: JsonObject[];
  /** The second part of its format's version. */
  minor: number;
}

export interface View {
  text: string;
  /** The base64 data in the cells' sources, by the note that stands for it in `text`. */
  data: Map<string, string>;
}

export interface ShownCell {
  /** From 1. Absent for a new cell. */
  number: number | undefined;
  type: string;
  source: string;
  outputLines: string[];
}

export const CELL_TYPES = ['code', 'markdown', 'raw'];
export const HOW_TO_EDIT =
  'Edit it as this text. A line "[new cell: code]" or "[new cell: markdown]" starts a cell. "[out]" lines are saved output, which only running it updates.';

const HEADING = /^\[(?:new )?cell(?: (\d+))?: (\w+)\]\s*$/;
const OUTPUT_MARK = '[out]';
/** A line of ours. */
export const MARKED_LINE = /^\[(?:(?:new )?cell(?: \d+)?: \w+|out)\][^\n]*/gm;
/** A line of a source that would pass for ours is shown with one more backslash before it. */
const LOOKALIKE = /^(?=\\*\[(?:(?:new )?cell(?: \d+)?: \w+|out)\])/gm;
const ESCAPED_LOOKALIKE = /^\\(?=\\*\[(?:(?:new )?cell(?: \d+)?: \w+|out)\])/gm;
const INLINE_DATA = /(?<=;base64,)[A-Za-z\d+/=]{200}[A-Za-z\d+/=]*/g;
export const DATA_NOTE = /\[data \d+: [\d.]+ [kMG]?B not shown\]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: tracebacks are saved with their colours
const CONTROLS = /\x1b\[[\d;]*[A-Za-z]|[\0-\x08\x0b-\x1f\u2028\u2029]/g;
const OUTPUT_HEAD_LINES = 20;
const OUTPUT_TAIL_LINES = 10;
const OUTPUT_WIDTH = 300;

export const isNotebookName = (path: string): boolean => /\.ipynb$/i.test(path);

/** A notebook keeps a text either whole or as a list of its lines. */
export function isText(value: unknown): value is string | string[] {
  return typeof value === 'string' || (Array.isArray(value) && value.every((line) => typeof line === 'string'));
}

const joined = (value: unknown): string => (isText(value) ? [value].flat().join('') : '');

/** `undefined` for what is not JSON, or has no list of cells, as the formats before 4 have not. */
export function readNotebook(bytes: Buffer): Notebook | undefined {
  const json = parseJson(decodeText(bytes));
  const cells = dig(json, 'cells');
  const isCell = (cell: unknown): cell is JsonObject =>
    isObject(cell) && typeof cell.cell_type === 'string' && /^\w+$/.test(cell.cell_type) && isText(cell.source);
  return Array.isArray(cells) && cells.every(isCell)
    ? { cells, minor: Number(dig(json, 'nbformat_minor')) }
    : undefined;
}

function outputText(output: unknown): string {
  if (!isObject(output)) return '';
  if (output.output_type === 'error') {
    const trace = listOf(output.traceback).join('\n');
    return trace || `${output.ename}: ${output.evalue}`;
  }
  if (!isObject(output.data)) return joined(output.text);
  const plain = joined(output.data['text/plain']).trimEnd();
  const others = Object.keys(output.data).filter((type) => type !== 'text/plain');
  return [plain, others.length > 0 ? `(${others.join(', ')} not shown)` : ''].filter(Boolean).join('\n');
}

function outputLines({ outputs }: JsonObject): string[] {
  const texts = listOf(outputs).map((output) => outputText(output).trimEnd());
  const lines = texts.filter(Boolean).flatMap((text) => text.split(/\r?\n/));
  const extra = lines.length - OUTPUT_HEAD_LINES - OUTPUT_TAIL_LINES;
  if (extra > 1) lines.splice(OUTPUT_HEAD_LINES, extra, `(${plural(extra, 'line')} not shown)`);
  return lines.map((line) => {
    // A progress bar draws itself anew after each carriage return.
    const visible = line.slice(line.lastIndexOf('\r') + 1).replace(CONTROLS, '');
    const withoutData = clip(visible, OUTPUT_WIDTH).replace(/[A-Za-z\d+/]{100,}/g, '(data)');
    return `${OUTPUT_MARK} ${withoutData}`.trimEnd();
  });
}

export function viewOf({ cells }: Notebook): View {
  const data = new Map<string, string>();
  function noteFor(base64: string): string {
    const note = `[data ${data.size + 1}: ${formatBytes(base64.length)} not shown]`;
    data.set(note, base64);
    return note;
  }
  const lines = cells.flatMap((cell, at) => {
    const source = joined(cell.source).replace(INLINE_DATA, noteFor).replace(LOOKALIKE, '\\');
    return [`[cell ${at + 1}: ${cell.cell_type}]`, ...(source ? [source] : []), ...outputLines(cell)];
  });
  return { text: lines.map((line) => `${line}\n`).join(''), data };
}

export function shownCells(bytes: Buffer): Buffer | undefined {
  const notebook = readNotebook(bytes);
  return notebook && Buffer.from(viewOf(notebook).text);
}

/** The cells of a text such as `viewOf` gives. A failure's message continues "was not changed: ". */
export function readView(text: string): Result<ShownCell[], 'notebook'> {
  const cells: (Omit<ShownCell, 'source'> & { lines: string[] })[] = [];
  for (const line of text.replace(/\n$/, '').split('\n')) {
    const [, number, type] = HEADING.exec(line) ?? [];
    const cell = cells.at(-1);
    if (type) cells.push({ number: number ? Number(number) : undefined, type, lines: [], outputLines: [] });
    else if (cell && line.startsWith(OUTPUT_MARK)) cell.outputLines.push(line);
    else if (cell) cell.lines.push(line);
    else if (line.trim()) return fail('notebook', `\`${oneLine(line, 60)}\` would be in no cell. ${HOW_TO_EDIT}`);
  }
  return ok(cells.map(({ lines, ...cell }) => ({ ...cell, source: lines.join('\n').replace(ESCAPED_LOOKALIKE, '') })));
}
