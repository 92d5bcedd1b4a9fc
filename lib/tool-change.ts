/** Turns a request to change files into checked operations, applies them, and words the result. */

import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { allOf, userWords, wholeSession } from './core-event.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { clip, plural, shownName } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { countChanges, unifiedDiff } from './edit-diff.ts';
import { checkNoMarks } from './edit-marks.ts';
import { editorFor } from './edit-notebook.ts';
import { type PatchEntry, parsePatch } from './edit-patch.ts';
import type { Edit } from './lsp-errors.ts';
import { foldedPath } from './sys-platform-paths.ts';
import type { Review } from './tool-code.ts';
import { about, changedSinceSeen, fileBytes, markSeen, type ToolContext } from './tool-context.ts';
import { missingFile } from './tool-read.ts';
import { type FileOp, touchedBy } from './workspace-files.ts';
import type { Place } from './workspace-path.ts';

type Output = Promise<Result<ToolOutput>>;
type WriteContext = ToolContext & { review?: Review | undefined };

/** One file's change, ready to apply. `before` and `after` are for the line counts and the diff. */
interface Planned {
  ops: FileOp[];
  before: Buffer | null;
  after: Buffer | null;
  /** What was done, for the model, with no full stop. */
  sentence: string;
}

const NOT_CHANGED = 'was not changed: ';
const WRITE_PERMISSIONS = 0o222;
const MAX_PREVIEW_CHARS = 20_000;

function stale(place: Place): Result<never> {
  return fail(
    'stale',
    `\`${shownName(place.path)}\` ${NOT_CHANGED}it has changed since you read it. Read it again first.`,
  );
}

/** A file about to be rewritten, with its present bytes or `null`. */
function writableFile(context: ToolContext, path: string): Result<{ place: Place; bytes: Buffer | null }> {
  const resolved = context.paths.resolve(path, 'write');
  if (!resolved.ok) return resolved;
  const place = resolved.value;
  if (/[\\/]$/.test(path))
    return fail('folder', `\`${shownName(path)}\` names a folder. Folders are made when a file is written in them.`);
  const bytes = context.workspace.read(place);
  if (!bytes.ok) return bytes.kind === 'missing' ? ok({ place, bytes: null }) : about(place, bytes);
  // Replacing a file needs only its folder's permission, so the file's own has to be honoured here.
  const mode = context.workspace.state(place)?.mode;
  if (mode !== undefined && (mode & WRITE_PERMISSIONS) === 0)
    return fail('read-only', `\`${shownName(place.path)}\` ${NOT_CHANGED}its permissions make it read-only.`);
  return ok({ place, bytes: bytes.value });
}

function existingFile(context: ToolContext, path: string): Result<{ place: Place; bytes: Buffer }> {
  const file = writableFile(context, path);
  if (!file.ok) return file;
  const { place, bytes } = file.value;
  return bytes ? ok({ place, bytes }) : missingFile(context, place);
}

function unusedPlace(context: ToolContext, path: string): Result<Place> {
  const place = context.paths.resolve(path, 'write', { keepLink: true });
  const there = place.ok ? context.workspace.state(place.value) : undefined;
  if (!there) return place;
  const advice =
    there.kind === 'folder' ? 'Give the full new path of the file.' : 'Delete it first, or choose another name.';
  return fail('exists', `\`${shownName(path)}\` already exists. ${advice}`);
}

function planWrite(context: ToolContext, path: string, content: string): Result<Planned> {
  const file = writableFile(context, path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  if (changedSinceSeen(context, place)) return stale(place);
  const after = editorFor(place.path).rewrite(before, content);
  if (!after.ok) return about(place, after, NOT_CHANGED);
  if (before?.equals(after.value))
    return ok({ ops: [], before, after: before, sentence: `${shownName(place.path)} already has this content` });
  const mode = !before && content.startsWith('#!') ? 0o755 : undefined;
  const ops: FileOp[] = [{ action: 'write', place, bytes: after.value, mode }];
  return ok({
    ops,
    before,
    after: after.value,
    sentence: `${before ? 'Replaced' : 'Created'} ${shownName(place.path)}`,
  });
}

function planDelete(context: ToolContext, path: string): Result<Planned> {
  const resolved = context.paths.resolve(path, 'write', { keepLink: true });
  if (!resolved.ok) return resolved;
  const place = resolved.value;
  const state = context.workspace.state(place);
  if (!state) return missingFile(context, place);
  if (state.kind === 'folder' && (place.path === '' || readdirSync(place.absolute).length > 0)) {
    return fail('folder', `\`${shownName(path)}\` is a folder that is not empty. Delete its files one by one.`);
  }
  if (changedSinceSeen(context, place)) return stale(place);
  return ok({
    ops: [{ action: 'delete', place }],
    before: fileBytes(context.workspace, place),
    after: null,
    sentence: `Deleted ${shownName(place.path)}`,
  });
}

function planUpdate(context: ToolContext, entry: PatchEntry & { action: 'update' }): Result<Planned> {
  const file = existingFile(context, entry.path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  const patched = editorFor(place.path).patch(before, entry.hunks);
  if (!patched.ok) return about(place, patched, NOT_CHANGED);
  const after = patched.value;
  if (entry.moveTo === undefined || entry.moveTo === entry.path) {
    return ok({
      ops: [{ action: 'write', place, bytes: after }],
      before,
      after,
      sentence: `Updated ${shownName(place.path)}`,
    });
  }
  const to = unusedPlace(context, entry.moveTo);
  if (!to.ok) return to;
  const from = context.paths.resolve(entry.path, 'write', { keepLink: true });
  if (!from.ok) return from;
  const ops: FileOp[] = [
    { action: 'write', place: to.value, bytes: after, mode: context.workspace.state(place)?.mode },
    { action: 'delete', place: from.value },
  ];
  return ok({ ops, before, after, sentence: `Moved ${shownName(place.path)} to ${shownName(to.value.path)}` });
}

/** A move is one operation when the bytes stay the same, and a write and a delete when a patch also changes them. */
function moveOf([first, second]: readonly FileOp[]): { from: Place; to: Place } | undefined {
  if (first?.action === 'move') return { from: first.place, to: first.to };
  return first && second ? { from: second.place, to: first.place } : undefined;
}

/** The change as one edit, of the path that its first operation names. */
function shownEdits({ ops, before, after }: Planned): Edit[] {
  return ops[0] ? [{ path: ops[0].place.path, before, after }] : [];
}

/** What an applied plan did to each path. A move counts as an edit of both. */
function editsOf({ workspace }: ToolContext, plan: Planned): Edit[] {
  const move = moveOf(plan.ops);
  if (!move) return shownEdits(plan);
  const { from, to } = move;
  const bytes = plan.after ?? fileBytes(workspace, to);
  return [
    { path: from.path, before: plan.before ?? bytes, after: null, movedTo: to.path },
    { path: to.path, before: null, after: bytes },
  ];
}

function lineCounts(plans: readonly Planned[]): string {
  let added = 0;
  let removed = 0;
  for (const { before, after } of plans) {
    const counts = countChanges(before, after);
    added += counts.added;
    removed += counts.removed;
  }
  return added + removed > 0 ? `+${added} −${removed}` : '';
}

function preview(plans: readonly Planned[]): string {
  const heading = (plan: Planned): string => (plans.length > 1 ? `${plan.sentence}\n` : '');
  return plans.map((plan) => heading(plan) + unifiedDiff(plan.before, plan.after)).join('\n');
}

async function reviewRemarks(context: WriteContext, plans: readonly Planned[]): Promise<string[]> {
  if (!context.review) return [];
  const edits = plans.flatMap((plan) => editsOf(context, plan));
  // The files are written, so nothing that goes wrong in checking them may make it look otherwise.
  return context.review(edits).catch(() => []);
}

/** The refusal of the first plan that would save one of our own marks. */
function markRefusal({ log }: ToolContext, plans: readonly Planned[]): Failure | undefined {
  const toolResults = allOf(wholeSession(log), 'tool-result').flatMap(({ kind, text }) =>
    kind === 'mark' ? [] : [text],
  );
  const said = { toolResults, byUser: userWords(log) };
  for (const { ops, before, after } of plans) {
    if (!ops[0] || !after) continue;
    const checked = checkNoMarks(before, after, said);
    if (!checked.ok) return about(ops[0].place, checked, NOT_CHANGED);
  }
  return undefined;
}

async function applyPlans(context: WriteContext, plans: Planned[]): Output {
  const refusal = markRefusal(context, plans);
  if (refusal) return refusal;
  const ops = plans.flatMap((plan) => plan.ops);
  const places = touchedBy(ops);
  // An edit to a file that somebody else changed keeps their change, but the model has still not seen it.
  const unseen = places.filter((place) => changedSinceSeen(context, place));
  const applied = await context.workspace.apply(ops);
  if (!applied.ok) return applied;
  for (const place of places) if (!unseen.includes(place)) markSeen(context, place);

  const lines = plans.map((plan) => `${plan.sentence}.`);
  for (const place of unseen) lines.push(`${shownName(place.path)} has other changes that you have not read.`);
  if (!context.dryRun) context.log.show({ type: 'edit', edits: plans.flatMap(shownEdits) });
  const remarks = await reviewRemarks(context, plans);
  const details = context.dryRun ? [preview(plans), ...remarks] : remarks;
  return ok({
    text: [...lines, ...remarks].join('\n'),
    summary: lineCounts(plans),
    detail: clip(details.join('\n'), MAX_PREVIEW_CHARS) || undefined,
  });
}

export async function writeFile(context: WriteContext, path: string, content: string): Output {
  const plan = planWrite(context, path, content);
  return plan.ok ? applyPlans(context, [plan.value]) : plan;
}

export async function deleteFile(context: WriteContext, path: string): Output {
  const plan = planDelete(context, path);
  return plan.ok ? applyPlans(context, [plan.value]) : plan;
}

export async function editFile(
  context: WriteContext,
  path: string,
  { oldText, newText, replaceAll }: { oldText: string; newText: string; replaceAll: boolean },
): Output {
  const file = writableFile(context, path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  if (oldText === '' && !before?.length) return writeFile(context, path, newText);
  if (!before) return missingFile(context, place);
  const replaced = editorFor(place.path).replace(before, oldText, newText, replaceAll);
  if (!replaced.ok) return about(place, replaced, NOT_CHANGED);
  const { bytes, count, line } = replaced.value;
  const where = count > 1 ? `in ${plural(count, 'place')}, from line ${line}` : `at line ${line}`;
  const sentence = `Edited ${shownName(place.path)} ${where}`;
  return applyPlans(context, [{ ops: [{ action: 'write', place, bytes }], before, after: bytes, sentence }]);
}

/** The destination of a move that changes only the case of a name, on a disk that takes both names for one. */
function respelledPlace({ paths }: ToolContext, source: Place, to: string): Result<Place> | undefined {
  const found = paths.resolve(to, 'write', { keepLink: true });
  const name = basename(to);
  const oldName = basename(source.path);
  const isSameEntry = found.ok && found.value.path === source.path;
  if (!isSameEntry || name === oldName || foldedPath(name) !== foldedPath(oldName)) return undefined;
  return ok({ absolute: join(dirname(source.absolute), name), path: source.path.slice(0, -oldName.length) + name });
}

export async function moveFile(context: WriteContext, from: string, to: string): Output {
  const source = context.paths.resolve(from, 'write', { keepLink: true });
  if (!source.ok) return source;
  const place = source.value;
  const state = context.workspace.state(place);
  if (!state) return missingFile(context, place);
  if (state.kind === 'folder')
    return fail(
      'folder',
      `\`${shownName(from)}\` is a folder. Move its files one by one; their new folders are made for you.`,
    );
  const destination = respelledPlace(context, place, to) ?? unusedPlace(context, to);
  if (!destination.ok) return destination;
  const sentence = `Moved ${shownName(place.path)} to ${shownName(destination.value.path)}`;
  return applyPlans(context, [
    { ops: [{ action: 'move', place, to: destination.value }], before: null, after: null, sentence },
  ]);
}

function planEntry(context: ToolContext, entry: PatchEntry): Result<Planned> {
  if (entry.action === 'update') return planUpdate(context, entry);
  if (entry.action === 'delete') return planDelete(context, entry.path);
  const place = unusedPlace(context, entry.path);
  return place.ok ? planWrite(context, entry.path, entry.text) : place;
}

export async function applyPatch(context: WriteContext, patch: string): Output {
  const entries = parsePatch(patch);
  if (!entries.ok) return fail(entries.kind, `The patch was not applied: ${entries.message}`);
  const plans: Planned[] = [];
  for (const entry of entries.value) {
    const plan = planEntry(context, entry);
    if (!plan.ok) return fail(plan.kind, `No part of the patch was applied. ${plan.message}`);
    plans.push(plan.value);
  }
  const paths = touchedBy(plans.flatMap((plan) => plan.ops)).map((place) => place.path);
  const twice = paths.find((path, index) => paths.indexOf(path) !== index);
  if (twice === undefined) return applyPlans(context, plans);
  return fail(
    'bad-patch',
    `No part of the patch was applied. \`${shownName(twice)}\` appears twice; put all its hunks under one heading.`,
  );
}
