/** Shows one page of a text file as numbered lines. Failure messages continue a sentence that starts with its name. */
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, oneLine, plural } from './core-text.ts';
import { HOW_TO_EDIT, isNotebookName, shownCells } from './edit-notebook-view.ts';
import {
  blocksOf,
  bytesSource,
  cellsSource,
  diskSource,
  excerpt,
  finishesInTime,
  type Source,
  smartRegExp,
} from './workspace-search-lines.ts';

export interface PageRequest {
  /** The first line to show, from 1. With `around`, where to start looking. */
  offset?: number | undefined;
  limit?: number | undefined;
  /** Text, a regex or a line number to centre on. */
  around?: string | undefined;
  maxChars: number;
}

/** `first` and `last` are both 0 for an empty file. */
export interface Page {
  text: string;
  first: number;
  last: number;
}

interface Centre {
  line: number;
  /** The line as shown, cut around the match. Absent when the centre was given as a number. */
  row?: string | undefined;
  note: string;
}

const DEFAULT_LINES = 2000;
const AROUND_LINES = 160;
const LINE_WIDTH = 2000;
const OTHER_MATCHES = 10;
/** Past this size, a file is not read to its end just to count lines or further matches. */
const CHEAP_BYTES = 16_000_000;
const UNDECODED_NOTE = '\n[\ufffd marks bytes that are not UTF-8.]';
const FOOTER_CHARS = 90 + UNDECODED_NOTE.length;
const CUT_NOTE = ' [long line cut; use around to see another part]';

const lineWidth = (maxChars: number) => Math.min(LINE_WIDTH, Math.ceil(maxChars / 4));

function numbered(line: string, number: number, width: number, column: number): string {
  return `${number}\t${excerpt(line, column, width)}${line.length > width ? CUT_NOTE : ''}`;
}

function findLines(
  source: Source,
  from: number,
  width: number,
  columnIn: (line: string) => number,
): Result<Centre | undefined> {
  const found = new Map<number, string>();
  const giveUp = Date.now() + 10_000;
  for (const block of blocksOf(source)) {
    if (!block.ok) return block;
    const { lines, first, size } = block.value;
    const finished = finishesInTime(() => {
      for (let at = Math.max(0, from - first); at < lines.length && found.size <= OTHER_MATCHES + 1; at++) {
        const line = lines[at] as string;
        const column = columnIn(line);
        if (column >= 0 && !found.has(first + at)) found.set(first + at, numbered(line, first + at, width, column));
      }
    });
    if (!finished || Date.now() > giveUp)
      return fail('slow-pattern', 'took too long to search for `around`. Give simpler text, or an offset');
    if (found.size > (size > CHEAP_BYTES ? 0 : OTHER_MATCHES + 1)) break;
  }
  const [line, ...others] = found.keys();
  if (line === undefined) return ok(undefined);
  const listed = `${others.slice(0, OTHER_MATCHES).join(', ')}${others.length > OTHER_MATCHES ? ' and more' : ''}`;
  const note = others.length > 0 ? `\n[Centred on line ${line}. Other matching lines: ${listed}.]` : '';
  return ok({ line, row: found.get(line), note });
}

function findCentre(source: Source, around: string, from: number, width: number): Result<Centre> {
  if (/^[1-9]\d*$/.test(around)) return ok({ line: Number(around), note: '' });
  const text = around.split('\n', 1)[0]?.trim() ?? around;
  let found = findLines(source, from, width, (line) => line.indexOf(text));
  const expression = smartRegExp(text);
  if (found.ok && !found.value && expression) found = findLines(source, from, width, (line) => line.search(expression));
  if (!found.ok) return found;
  if (found.value) return ok(found.value);
  const where = from > 1 ? ` from line ${from} on` : '';
  return fail('no-match', `has no line${where} that matches \`${oneLine(text)}\`. Try shorter text, or an offset`);
}

function readPage(source: Source, start: number, limit: number, maxChars: number, centre?: Centre): Result<Page> {
  const rowChars = maxChars - FOOTER_CHARS - (centre?.note.length ?? 0);
  const width = lineWidth(maxChars);
  const anchor = centre?.line ?? start;
  const rows: string[] = [];
  let first = start;
  let used = 0;
  let total = 0;
  let size = 0;
  let full = false;
  for (const block of blocksOf(source)) {
    if (!block.ok) return block;
    const { lines, first: base } = block.value;
    size = block.value.size;
    total = base + lines.length - 1;
    for (let number = first + rows.length; !full && number <= total; number++) {
      const row = (number === anchor && centre?.row) || numbered(lines[number - base] as string, number, width, 0);
      full = number > anchor && (rows.length >= limit || used + row.length > rowChars);
      if (full) break;
      // What leads up to the centre gets half of the room at most.
      while (number <= anchor && used > 0 && used + row.length > rowChars / 2) {
        const dropped = rows.shift() ?? '';
        used -= dropped.length + 1;
        first++;
      }
      rows.push(row);
      used += row.length + 1;
    }
    if (full && size > CHEAP_BYTES) break;
  }
  if (total === 0) return ok({ text: '[The file is empty.]', first: 0, last: 0 });
  if (anchor > total) return fail('past-end', `has only ${plural(total, 'line')}, so line ${anchor} is past its end`);
  const last = first + rows.length - 1;
  const whole = size > CHEAP_BYTES ? `a ${formatBytes(size)} file` : total;
  const footer = full ? `\n[Lines ${first}-${last} of ${whole}. Continue with offset ${last + 1}.]` : '';
  const text = rows.join('\n');
  const undecoded = text.includes('\ufffd') ? UNDECODED_NOTE : '';
  return ok({ text: text + undecoded + (centre?.note ?? '') + footer, first, last });
}

function page(source: Source, request: PageRequest): Result<Page> {
  const { offset = 1, limit, maxChars } = request;
  if (!Number.isInteger(offset) || offset < 0)
    return fail('bad-range', `cannot be read from offset ${offset}: give a line number, counting from 1`);
  if (limit !== undefined && (!Number.isInteger(limit) || limit < 0))
    return fail('bad-range', `cannot be read with limit ${limit}: give a whole number of lines`);
  const around = request.around?.trim();
  if (!around) return readPage(source, offset || 1, limit || DEFAULT_LINES, maxChars);
  const centre = findCentre(source, around, offset, lineWidth(maxChars));
  if (!centre.ok) return centre;
  const lines = limit || AROUND_LINES;
  // The text sought is usually a heading or a definition, whose body lies below it.
  const above = Math.floor((lines - 1) / (limit ? 2 : 10));
  return readPage(source, Math.max(1, centre.value.line - above), lines, maxChars, centre.value);
}

function pageCells(cells: Source, request: PageRequest): Result<Page> {
  const note = `\n[A notebook, shown as its cells. ${HOW_TO_EDIT}]`;
  const shown = page(cells, { ...request, maxChars: request.maxChars - note.length });
  return shown.ok ? ok({ ...shown.value, text: shown.value.text + note }) : shown;
}

export function pageFile(absolute: string, request: PageRequest): Result<Page> {
  const cells = cellsSource(absolute);
  return cells ? pageCells(cells, request) : page(diskSource(absolute), request);
}

/** For content that exists only in memory, as in a dry run. */
export function pageBytes(bytes: Buffer, request: PageRequest, path = ''): Result<Page> {
  const cells = isNotebookName(path) ? shownCells(bytes) : undefined;
  return cells ? pageCells(bytesSource(cells), request) : page(bytesSource(bytes), request);
}
