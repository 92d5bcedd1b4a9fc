/** Lets the ordinary edits work on a notebook: they are made to the text of its cells, and carried over to its JSON. */
import { parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { FIRST_MINOR_WITH_IDS, type WantedCell, withCells } from './edit-notebook-json.ts';
import { notebookFaults } from './edit-notebook-valid.ts';
import {
  CELL_TYPES,
  DATA_NOTE,
  HOW_TO_EDIT,
  isNotebookName,
  MARKED_LINE,
  type Notebook,
  readNotebook,
  readView,
  type ShownCell,
  type View,
  viewOf,
} from './edit-notebook-view.ts';
import { applyHunks, type Hunk } from './edit-patch.ts';
import { type Replaced, replaceText } from './edit-replace.ts';
import { rewriteText } from './edit-rewrite.ts';
import { applySplices, openSource } from './edit-source.ts';
import { decodeText } from './edit-text.ts';

/** A failure's message continues "was not changed: ". */
interface Editor {
  replace(file: Buffer, oldText: string, newText: string, all: boolean): Result<Replaced>;
  patch(file: Buffer, hunks: Hunk[]): Result<Buffer>;
  rewrite(file: Buffer | null, text: string): Result<Buffer>;
}

interface Opened {
  file: Buffer;
  notebook: Notebook;
  view: View;
}

const EMPTY_NOTEBOOK = { cells: [], metadata: {}, nbformat: 4, nbformat_minor: FIRST_MINOR_WITH_IDS };
/** What is meant for a cell's heading, where it is not a line of its own or not in its form. */
const STRAY_HEADING = /\[(?:new )?cell(?: \d+)?: \w+\]|^\[new cell\b.*/gm;
/** A code point that Unicode sets apart for a program's own use. */
const COVER = '\ufdd0';
/** The ways in which a cell is known again, from the surest. The model may have moved it, or numbered it anew. */
const LIKENESSES: ((old: ShownCell, cell: ShownCell) => boolean)[] = [
  (old, cell) => old.number === cell.number && old.source === cell.source,
  (old, cell) => old.type === cell.type && old.source === cell.source,
  (old, cell) => old.number === cell.number,
];

function open(file: Buffer): Opened | undefined {
  const notebook = readNotebook(file);
  return notebook && { file, notebook, view: viewOf(notebook) };
}

/** For each cell, the index of the old one that it carries on. */
function originsOf(cells: readonly ShownCell[], olds: readonly ShownCell[]): (number | undefined)[] {
  const origins: (number | undefined)[] = cells.map(() => undefined);
  const unclaimed = new Map(olds.entries());
  for (const isLike of LIKENESSES) {
    for (const [at, cell] of cells.entries()) {
      if (origins[at] !== undefined) continue;
      const [origin] = [...unclaimed].find(([, old]) => isLike(old, cell)) ?? [];
      origins[at] = origin;
      if (origin !== undefined) unclaimed.delete(origin);
    }
  }
  return origins;
}

/** Why a new or changed cell cannot be saved. */
function cellRefusal({ type, source }: ShownCell, old: ShownCell | undefined, { data }: View): string | undefined {
  if (type !== old?.type && !CELL_TYPES.includes(type))
    return `a cell's type is one of ${CELL_TYPES.join(', ')}, not \`${oneLine(type, 40)}\`.`;
  const isNew = (text: string): boolean => !old?.source.includes(text);
  const stray = source.match(STRAY_HEADING)?.find(isNew);
  if (stray) return `\`${oneLine(stray, 60)}\` would be saved as part of a cell. ${HOW_TO_EDIT}`;
  const unknown = source.match(DATA_NOTE)?.find((note) => !data.has(note) && isNew(note));
  return unknown && `\`${unknown}\` stands for no data of this notebook. Read it again.`;
}

/** The notebook's bytes, once its cells read as `edited` does. */
function save({ file, notebook, view }: Opened, edited: string): Result<Buffer> {
  // Through bytes, as the edited text has been, so that a cell which was left alone reads the same in both.
  const before = readView(Buffer.from(view.text).toString());
  const after = readView(edited);
  if (!before.ok) return before;
  if (!after.ok) return after;
  const olds = before.value;
  const origins = originsOf(after.value, olds);
  const wanted: WantedCell[] = [];
  for (const [at, cell] of after.value.entries()) {
    const from = origins[at];
    const old = olds[from ?? -1];
    const refusal = cellRefusal(cell, old, view);
    if (refusal) return fail('notebook', refusal);
    const typed = old ? cell.source : cell.source.trimEnd();
    const source = typed === old?.source ? undefined : typed.replace(DATA_NOTE, (note) => view.data.get(note) ?? note);
    wanted.push({ from, type: cell.type, source, clearsOutputs: false });
  }
  const staysAsItIs = ({ from, type, source }: WantedCell, at: number): boolean =>
    from === at && type === olds[at]?.type && source === undefined;
  // Outputs are kept, as Jupyter keeps them, unless dropping them is all that the edit does.
  if (wanted.length === olds.length && wanted.every(staysAsItIs)) {
    for (const [at, cell] of wanted.entries()) {
      const lines = after.value[at]?.outputLines ?? [];
      cell.clearsOutputs = lines.join('\n') !== olds[at]?.outputLines.join('\n');
      if (cell.clearsOutputs && lines.length > 0)
        return fail(
          'notebook',
          'an output changes only when its cell is run. To clear it, remove all its [out] lines.',
        );
    }
  }
  const json = openSource(file);
  return applySplices(json, [{ start: 0, end: json.text.length, text: withCells(json.text, notebook, wanted) }]);
}

/** Refuses JSON that is a worse notebook than the file was. One that is broken already may be mended in steps. */
function checked(file: Buffer | null, after: Buffer): Result<Buffer> {
  const faults = notebookFaults(decodeText(after));
  if (faults.length === 0) return ok(after);
  if (file?.length) {
    const isJson = (bytes: Buffer): boolean => parseJson(decodeText(bytes)) !== undefined;
    const isNoWorse = isJson(after) && faults.length <= notebookFaults(decodeText(file)).length;
    if (!isJson(file) || isNoWorse) return ok(after);
  }
  return fail('notebook', `that would not be a valid notebook, as ${faults.slice(0, 3).join('; ')}.`);
}

/** Headings and outputs are covered, so that a word such as `code` is found only where a cell's source has it. */
function replaceInSources(text: string, oldText: string, newText: string, all: boolean): Result<Replaced> {
  if ((text + oldText + newText).includes(COVER)) return fail('no-match', '');
  const covered: string[] = text.match(MARKED_LINE) ?? [];
  const replaced = replaceText(Buffer.from(text.replace(MARKED_LINE, COVER)), oldText, newText, all);
  if (!replaced.ok) return { ...replaced, message: replaced.message.replaceAll(COVER, '') };
  // The edit may have taken away the line end before one.
  const uncovered = replaced.value.bytes
    .toString()
    .replace(new RegExp(`(?<=[^\\n])${COVER}`, 'g'), `\n${COVER}`)
    .replaceAll(COVER, () => covered.shift() ?? '');
  return ok({ ...replaced.value, bytes: Buffer.from(uncovered) });
}

function replaceInJson(file: Buffer, oldText: string, newText: string, all: boolean): Result<Replaced> {
  const replaced = replaceText(file, oldText, newText, all);
  if (!replaced.ok) return replaced;
  const valid = checked(file, replaced.value.bytes);
  return valid.ok ? replaced : valid;
}

const isMiss = (result: Result<unknown>): boolean => !result.ok && result.kind === 'no-match';

function replace(file: Buffer, oldText: string, newText: string, all: boolean): Result<Replaced> {
  const opened = open(file);
  if (!opened) return replaceInJson(file, oldText, newText, all);
  const { text } = opened.view;
  let replaced = replaceInSources(text, oldText, newText, all);
  if (isMiss(replaced)) replaced = replaceText(Buffer.from(text), oldText, newText, all);
  if (replaced.ok) {
    const saved = save(opened, replaced.value.bytes.toString());
    return saved.ok ? ok({ ...replaced.value, bytes: saved.value }) : saved;
  }
  // A command may have shown the model the JSON. Without a quote, though, the text might match inside a picture.
  if (!isMiss(replaced) || !oldText.includes('"')) return replaced;
  const inJson = replaceInJson(file, oldText, newText, all);
  return isMiss(inJson) ? replaced : inJson;
}

function patch(file: Buffer, hunks: Hunk[]): Result<Buffer> {
  const opened = open(file);
  const inCells = opened && applyHunks(Buffer.from(opened.view.text), hunks);
  if (opened && inCells?.ok) return save(opened, inCells.value.toString());
  const inJson = applyHunks(file, hunks);
  return inJson.ok ? checked(file, inJson.value) : (inCells ?? inJson);
}

function rewrite(file: Buffer | null, text: string): Result<Buffer> {
  const opened = open(file?.length ? file : Buffer.from(`${JSON.stringify(EMPTY_NOTEBOOK, null, 1)}\n`));
  const isCells = !/^\s*\{/.test(text) && text.trim() !== '';
  if (opened && isCells) {
    const cells = rewriteText(Buffer.from(opened.view.text), text);
    return cells.ok ? save(opened, cells.value.toString()) : cells;
  }
  const json = rewriteText(file, text);
  if (!json.ok) return json;
  // Written whole, even a file that was broken has to come out as JSON.
  return checked(parseJson(text) === undefined ? null : file, json.value);
}

export function editorFor(path: string): Editor {
  if (isNotebookName(path)) return { replace, patch, rewrite };
  return { replace: replaceText, patch: applyHunks, rewrite: rewriteText };
}
