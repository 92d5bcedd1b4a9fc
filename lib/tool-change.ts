/** Turns a request to change files into checked operations, applies them, and words the result. */
import { readdirSync } from 'node:fs';
import { fail, ok, type Result } from './core-result.ts';
import { clip, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { countChanges, unifiedDiff } from './edit-diff.ts';
import { applyHunks, type PatchEntry, parsePatch } from './edit-patch.ts';
import { replaceText } from './edit-replace.ts';
import { rewriteText } from './edit-rewrite.ts';
import type { Edit } from './lsp-errors.ts';
import type { Review } from './tool-code.ts';
import { about, changedSinceSeen, markSeen, type ToolContext } from './tool-context.ts';
import { missingFile } from './tool-read.ts';
import { type FileOp, touchedBy } from './workspace-files.ts';
import type { Place } from './workspace-path.ts';

type Outcome = Promise<Result<ToolOutput>>;
type Writing = ToolContext & { review?: Review | undefined };

/** One file's change, ready to apply. `before` and `after` are for the line counts and the diff. */
interface Planned {
  ops: FileOp[];
  before: Buffer | null;
  after: Buffer | null;
  said: string;
}

const NOT_CHANGED = 'was not changed: ';
const MAX_PREVIEW_CHARS = 20_000;

function stale(place: Place): Result<never> {
  return fail('stale', `\`${place.path}\` ${NOT_CHANGED}it has changed since you read it. Read it again first.`);
}

/** A file about to be rewritten, with its present bytes or `null`. */
function target(context: ToolContext, path: string): Result<{ place: Place; bytes: Buffer | null }> {
  const resolved = context.paths.resolve(path, 'write');
  if (!resolved.ok) return resolved;
  const place = resolved.value;
  if (/[\\/]$/.test(path))
    return fail('folder', `\`${path}\` names a folder. Folders are made when a file is written in them.`);
  const bytes = context.workspace.read(place);
  if (!bytes.ok) return bytes.kind === 'missing' ? ok({ place, bytes: null }) : about(place, bytes);
  // Replacing a file needs only its folder's permission, so the file's own has to be honoured here.
  const locked = ((context.workspace.state(place)?.mode ?? 0o200) & 0o222) === 0;
  return locked
    ? fail('read-only', `\`${place.path}\` ${NOT_CHANGED}its permissions make it read-only.`)
    : ok({ place, bytes: bytes.value });
}

function existingTarget(context: ToolContext, path: string): Result<{ place: Place; bytes: Buffer }> {
  const file = target(context, path);
  if (!file.ok) return file;
  const { place, bytes } = file.value;
  return bytes ? ok({ place, bytes }) : missingFile(context, place);
}

function vacant(context: ToolContext, path: string): Result<Place> {
  const place = context.paths.resolve(path, 'write', { keepLink: true });
  const there = place.ok ? context.workspace.state(place.value) : undefined;
  if (!there) return place;
  return fail(
    'exists',
    `\`${path}\` already exists. ${there.kind === 'folder' ? 'Give the full new path of the file.' : 'Delete it first, or choose another name.'}`,
  );
}

function planWrite(context: ToolContext, path: string, content: string): Result<Planned> {
  const file = target(context, path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  if (changedSinceSeen(context, place)) return stale(place);
  const after = rewriteText(before, content);
  if (!after.ok) return about(place, after, NOT_CHANGED);
  if (before?.equals(after.value))
    return ok({ ops: [], before, after: before, said: `${place.path} already has this content` });
  const mode = !before && content.startsWith('#!') ? 0o755 : undefined;
  const ops: FileOp[] = [{ action: 'write', place, bytes: after.value, mode }];
  return ok({ ops, before, after: after.value, said: `${before ? 'Replaced' : 'Created'} ${place.path}` });
}

function planDelete(context: ToolContext, path: string): Result<Planned> {
  const resolved = context.paths.resolve(path, 'write', { keepLink: true });
  if (!resolved.ok) return resolved;
  const place = resolved.value;
  const state = context.workspace.state(place);
  if (!state) return missingFile(context, place);
  if (state.kind === 'folder' && (place.path === '' || readdirSync(place.absolute).length > 0)) {
    return fail('folder', `\`${path}\` is a folder that is not empty. Delete its files one by one.`);
  }
  if (changedSinceSeen(context, place)) return stale(place);
  const bytes = state.kind === 'file' ? context.workspace.read(place) : undefined;
  return ok({
    ops: [{ action: 'delete', place }],
    before: bytes?.ok ? bytes.value : null,
    after: null,
    said: `Deleted ${place.path}`,
  });
}

function planUpdate(context: ToolContext, entry: PatchEntry & { action: 'update' }): Result<Planned> {
  const file = existingTarget(context, entry.path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  const patched = applyHunks(before, entry.hunks);
  if (!patched.ok) return about(place, patched, NOT_CHANGED);
  const after = patched.value;
  if (entry.moveTo === undefined || entry.moveTo === entry.path) {
    return ok({ ops: [{ action: 'write', place, bytes: after }], before, after, said: `Updated ${place.path}` });
  }
  const to = vacant(context, entry.moveTo);
  if (!to.ok) return to;
  const from = context.paths.resolve(entry.path, 'write', { keepLink: true });
  if (!from.ok) return from;
  const ops: FileOp[] = [
    { action: 'write', place: to.value, bytes: after, mode: context.workspace.state(place)?.mode },
    { action: 'delete', place: from.value },
  ];
  return ok({ ops, before, after, said: `Moved ${place.path} to ${to.value.path}` });
}

/** What an applied plan did to each path. */
function editsOf({ workspace }: ToolContext, { ops: [op, removal], before, after }: Planned): Edit[] {
  if (!op) return [];
  if (op.action !== 'move' && !removal) return [{ path: op.place.path, before, after }];
  const [from, to] = op.action === 'move' ? [op.place, op.to] : [removal?.place ?? op.place, op.place];
  const read = !after && workspace.state(to)?.kind === 'file' ? workspace.read(to) : undefined;
  const bytes = read?.ok ? read.value : after;
  return [
    { path: from.path, before: before ?? bytes, after: null, movedTo: to.path },
    { path: to.path, before: null, after: bytes },
  ];
}

async function commit(context: Writing, plans: Planned[]): Outcome {
  const ops = plans.flatMap((plan) => plan.ops);
  const places = touchedBy(ops);
  // An edit to a file that somebody else changed keeps their change, but the model has still not seen it.
  const unseen = places.filter((place) => changedSinceSeen(context, place));
  const applied = await context.workspace.apply(ops);
  if (!applied.ok) return applied;
  for (const place of places) if (!unseen.includes(place)) markSeen(context, place);

  const counts = plans.map((plan) => countChanges(plan.before, plan.after));
  const total = (key: 'added' | 'removed'): number => counts.reduce((sum, count) => sum + count[key], 0);
  const lines = plans.map((plan) => `${plan.said}.`);
  for (const place of unseen) lines.push(`${place.path} has other changes that you have not read.`);
  const diff = (): string =>
    plans
      .map((plan) => `${plans.length > 1 ? `${plan.said}\n` : ''}${unifiedDiff(plan.before, plan.after)}`)
      .join('\n');
  const edits = plans.flatMap(({ ops: [op], before, after }) => (op ? [{ path: op.place.path, before, after }] : []));
  if (!context.dryRun) context.log.show({ type: 'edit', edits });
  // The files are written, so nothing that goes wrong in checking them may make it look otherwise.
  const remarks = (await context.review?.(plans.flatMap((plan) => editsOf(context, plan))).catch(() => [])) ?? [];
  return ok({
    text: [...lines, ...remarks].join('\n'),
    summary: total('added') + total('removed') > 0 ? `+${total('added')} −${total('removed')}` : '',
    detail: clip([...(context.dryRun ? [diff()] : []), ...remarks].join('\n'), MAX_PREVIEW_CHARS) || undefined,
  });
}

export async function writeFile(context: Writing, path: string, content: string): Outcome {
  const plan = planWrite(context, path, content);
  return plan.ok ? commit(context, [plan.value]) : plan;
}

export async function deleteFile(context: Writing, path: string): Outcome {
  const plan = planDelete(context, path);
  return plan.ok ? commit(context, [plan.value]) : plan;
}

export async function editFile(
  context: Writing,
  path: string,
  oldText: string,
  newText: string,
  all: boolean,
): Outcome {
  const file = target(context, path);
  if (!file.ok) return file;
  const { place, bytes: before } = file.value;
  if (oldText === '' && !before?.length) return writeFile(context, path, newText);
  if (!before) return missingFile(context, place);
  const replaced = replaceText(before, oldText, newText, all);
  if (!replaced.ok) return about(place, replaced, NOT_CHANGED);
  const { bytes, count, line } = replaced.value;
  const said = `Edited ${place.path} ${count > 1 ? `in ${plural(count, 'place')}, from` : 'at'} line ${line}`;
  return commit(context, [{ ops: [{ action: 'write', place, bytes }], before, after: bytes, said }]);
}

export async function moveFile(context: Writing, from: string, to: string): Outcome {
  const source = context.paths.resolve(from, 'write', { keepLink: true });
  if (!source.ok) return source;
  const place = source.value;
  const state = context.workspace.state(place);
  if (!state) return missingFile(context, place);
  if (state.kind === 'folder')
    return fail('folder', `\`${from}\` is a folder. Move its files one by one; their new folders are made for you.`);
  const destination = vacant(context, to);
  if (!destination.ok) return destination;
  const said = `Moved ${place.path} to ${destination.value.path}`;
  return commit(context, [
    { ops: [{ action: 'move', place, to: destination.value }], before: null, after: null, said },
  ]);
}

function planEntry(context: ToolContext, entry: PatchEntry): Result<Planned> {
  if (entry.action === 'update') return planUpdate(context, entry);
  if (entry.action === 'delete') return planDelete(context, entry.path);
  const place = vacant(context, entry.path);
  return place.ok ? planWrite(context, entry.path, entry.text) : place;
}

export async function applyPatch(context: Writing, patch: string): Outcome {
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
  if (twice === undefined) return commit(context, plans);
  return fail(
    'bad-patch',
    `No part of the patch was applied. \`${twice}\` appears twice; put all its hunks under one heading.`,
  );
}
