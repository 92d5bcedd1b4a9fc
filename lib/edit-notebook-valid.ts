/** Says what would keep Jupyter from opening a notebook, going by the schema of format 4. */
import { isObject, type JsonObject, listOf, parseJson } from './core-json.ts';
import { parseSavedJson } from './core-jsonc.ts';
import { oneLine } from './core-text.ts';
import { FIRST_MINOR_WITH_IDS } from './edit-notebook-json.ts';
import { isText } from './edit-notebook-view.ts';

interface Rule {
  /** To follow "must be". */
  expects: string;
  holds(value: unknown): boolean;
}

type Shape = Record<string, Rule>;

const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;
const optional = ({ expects, holds }: Rule): Rule => ({
  expects,
  holds: (value) => value === undefined || holds(value),
});

const OBJECT: Rule = { expects: 'an object', holds: isObject };
const LIST: Rule = { expects: 'a list', holds: Array.isArray };
const STRING: Rule = { expects: 'a string', holds: (value) => typeof value === 'string' };
const TEXT: Rule = { expects: 'a string or a list of strings', holds: isText };
const RUN_COUNT: Rule = { expects: 'a whole number or null', holds: (value) => value === null || isCount(value) };
const ID: Rule = {
  expects: '1 to 64 letters, digits, - or _',
  holds: (value) => typeof value === 'string' && /^[\w-]{1,64}$/.test(value),
};
const hasStrings = (...names: string[]): Rule => ({
  expects: `an object with ${names.join(' and ')}`,
  holds: (value) => isObject(value) && names.every((name) => typeof value[name] === 'string'),
});

const TOP: Shape = {
  cells: LIST,
  metadata: OBJECT,
  nbformat: { expects: '4', holds: (value) => value === 4 },
  nbformat_minor: { expects: 'a whole number', holds: isCount },
};
const METADATA: Shape = {
  kernelspec: optional(hasStrings('name', 'display_name')),
  language_info: optional(hasStrings('name')),
};
// Jupyter makes up an id that is missing.
const ANY_CELL: Shape = { cell_type: STRING, id: optional(ID), metadata: OBJECT, source: TEXT };
const CELLS: Record<string, Shape> = {
  code: { ...ANY_CELL, execution_count: RUN_COUNT, outputs: LIST },
  markdown: { ...ANY_CELL, attachments: optional(OBJECT) },
  raw: { ...ANY_CELL, attachments: optional(OBJECT) },
};
const OUTPUTS: Record<string, Shape> = {
  stream: { output_type: STRING, name: STRING, text: TEXT },
  display_data: { output_type: STRING, data: OBJECT, metadata: OBJECT },
  execute_result: { output_type: STRING, data: OBJECT, metadata: OBJECT, execution_count: RUN_COUNT },
  error: { output_type: STRING, ename: STRING, evalue: STRING, traceback: LIST },
};

function wrongFields(where: string, value: JsonObject, shape: Shape): string[] {
  const broken = Object.entries(shape).filter(([name, rule]) => !rule.holds(value[name]));
  return broken.map(([name, { expects }]) => `"${name}" of ${where} must be ${expects}`);
}

function shapeFaults(where: string, value: JsonObject, shape: Shape): string[] {
  const strays = Object.keys(value).filter((name) => !Object.hasOwn(shape, name));
  return [...wrongFields(where, value, shape), ...strays.map((name) => `${where} cannot have "${oneLine(name, 40)}"`)];
}

/** For a value whose field `key` says which of the shapes it has. */
function variantFaults(where: string, value: unknown, key: string, shapes: Record<string, Shape>): string[] {
  const shape = isObject(value) && Object.entries(shapes).find(([name]) => name === value[key])?.[1];
  if (shape) return shapeFaults(where, value, shape);
  return [`"${key}" of ${where} must be one of ${Object.keys(shapes).join(', ')}`];
}

function cellFaults(cells: unknown[], minor: number): string[] {
  const ids = new Set<unknown>();
  return cells.flatMap((cell, at) => {
    const where = `cell ${at + 1}`;
    const faults = variantFaults(where, cell, 'cell_type', CELLS);
    const { id, outputs } = isObject(cell) ? cell : ({} as JsonObject);
    for (const output of listOf(outputs))
      faults.push(...variantFaults(`an output of ${where}`, output, 'output_type', OUTPUTS));
    if (id === undefined) return faults;
    if (minor < FIRST_MINOR_WITH_IDS) faults.push(`the "id" of ${where} needs "nbformat_minor": 5`);
    if (ids.has(id)) faults.push(`${where} has the "id" of an earlier one`);
    ids.add(id);
    return faults;
  });
}

/** Each is a clause. */
export function notebookFaults(text: string): string[] {
  const json = parseJson(text);
  if (json === undefined) {
    const parsed = parseSavedJson(text);
    return [
      `it ${parsed.ok ? 'is not plain JSON: it is empty, or has a comment or a trailing comma' : parsed.message}`,
    ];
  }
  if (!isObject(json)) return ['it must be a JSON object'];
  return [
    ...shapeFaults('the notebook', json, TOP),
    ...(isObject(json.metadata) ? wrongFields('the metadata', json.metadata, METADATA) : []),
    ...(Array.isArray(json.cells) ? cellFaults(json.cells, Number(json.nbformat_minor)) : []),
  ];
}
