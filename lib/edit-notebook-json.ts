/** Writes cells into a notebook's JSON, and leaves every other byte as it was saved. */
import { createHash } from 'node:crypto';
import type { JsonObject } from './core-json.ts';
import { unicodeEscape } from './core-text.ts';
import { membersOf, type Span } from './edit-json-spans.ts';
import type { Notebook } from './edit-notebook-view.ts';
import { splitLines } from './edit-text.ts';

/** One cell of the notebook that is to be. */
export interface WantedCell {
  /** The index of the cell that it carries on. Absent for a new one. */
  from: number | undefined;
  type: string;
  /** Absent when it stays as it is. */
  source: string | undefined;
  clearsOutputs: boolean;
}

/** How the program that saved the notebook writes JSON. */
interface Style {
  /** Empty where it is all on one line. */
  indent: string;
  lineEnd: string;
  asciiOnly: boolean;
}

/** From this minor version on, each cell has an id. */
export const FIRST_MINOR_WITH_IDS = 5;
/** How deep a cell, and a cell's fields, stand in the JSON. */
const CELL_DEPTH = 2;
const FIELD_DEPTH = 3;

function fieldOf(text: string, name: string): Span | undefined {
  return membersOf(text, text.indexOf('{')).findLast(({ key }) => key === name);
}

function styleOf(text: string): Style {
  const [, lineEnd = '\n', indent = ''] = /^\s*\{(\r?\n)([ \t]+)/.exec(text) ?? [];
  return { indent, lineEnd, asciiOnly: !/[\x80-\uffff]/.test(text) && /\\u(?!00[0-7])[\da-f]{4}/i.test(text) };
}

function lineBreak({ indent, lineEnd }: Style, depth: number): string {
  return indent ? lineEnd + indent.repeat(depth) : '';
}

function written(value: unknown, style: Style, depth: number): string {
  const json = JSON.stringify(value, null, style.indent).replaceAll('\n', lineBreak(style, depth));
  return style.asciiOnly ? json.replace(/[\x80-\uffff]/g, unicodeEscape) : json;
}

/** A list of these written items, spaced like the list `old`, which stands at `depth`. */
function listLike(old: string, items: readonly string[], style: Style, depth: number): string {
  if (items.length === 0) return '[]';
  const [first, second] = membersOf(old, 0);
  const opening = first ? old.slice(1, first.start) : lineBreak(style, depth + 1);
  const closing = first ? old.slice(old.slice(0, -1).trimEnd().length, -1) : lineBreak(style, depth);
  const between = first && second ? old.slice(first.end, second.start) : `,${opening}`;
  return `[${opening}${items.join(between)}${closing}]`;
}

function withField(object: string, name: string, rewrite: (old: string) => string): string {
  const span = fieldOf(object, name);
  if (!span) return object;
  return object.slice(0, span.start) + rewrite(object.slice(span.start, span.end)) + object.slice(span.end);
}

/** A line that stays keeps its escapes, of which programs choose different ones. */
function sourceLike(old: string, source: string, style: Style): string {
  if (old.startsWith('"')) return written(source, style, FIELD_DEPTH);
  const literals = membersOf(old, 0).map(({ start, end }) => old.slice(start, end));
  const spellings = new Map(literals.map((literal) => [JSON.parse(literal), literal]));
  const lines = splitLines(source).map((line) => spellings.get(line) ?? written(line, style, 0));
  return listLike(old, lines, style, FIELD_DEPTH);
}

/** With its keys in Jupyter's order. `kept` is the cell that it was, when only its type changes. */
function newCell(type: string, source: unknown, id: unknown, kept: JsonObject = {}): JsonObject {
  const isCode = type === 'code';
  return {
    attachments: isCode ? undefined : kept.attachments,
    cell_type: type,
    execution_count: isCode ? null : undefined,
    id,
    metadata: kept.metadata ?? {},
    outputs: isCode ? [] : undefined,
    source,
  };
}

/** The same edit gives the same id, so that a preview shows what is then written. */
function unusedId(seed: string, taken: Set<unknown>): string {
  let id = seed;
  do id = createHash('sha256').update(id).digest('hex').slice(0, 8);
  while (taken.has(id));
  taken.add(id);
  return id;
}

/** `text` is the JSON from which `notebook` was read. */
export function withCells(text: string, notebook: Notebook, wanted: readonly WantedCell[]): string {
  const style = styleOf(text);
  const ids = new Set(notebook.cells.map(({ id }) => id));
  return withField(text, 'cells', (list) => {
    const saved = membersOf(list, 0).map(({ start, end }) => list.slice(start, end));
    const cells = wanted.map(({ from = -1, type, source, clearsOutputs }) => {
      const old = notebook.cells[from];
      if (!old) {
        const id = notebook.minor >= FIRST_MINOR_WITH_IDS ? unusedId(source ?? '', ids) : undefined;
        return written(newCell(type, splitLines(source ?? ''), id), style, CELL_DEPTH);
      }
      let cell = saved[from] as string;
      if (old.cell_type !== type) cell = written(newCell(type, old.source, old.id, old), style, CELL_DEPTH);
      if (source !== undefined) cell = withField(cell, 'source', (before) => sourceLike(before, source, style));
      if (!clearsOutputs) return cell;
      const withoutOutputs = withField(cell, 'outputs', () => '[]');
      return withField(withoutOutputs, 'execution_count', () => 'null');
    });
    return listLike(list, cells, style, 1);
  });
}
