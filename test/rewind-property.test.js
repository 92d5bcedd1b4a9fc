import assert from 'node:assert/strict';
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { treeOf } from './support/acuvo.js';
import { rewind, startRun } from './support/checkpoints.js';
import { folder } from './support/folder.js';

const tree = (root) => treeOf(root, ['.acuvo']);
const path = fc
  .array(fc.constantFrom('a', 'b c', 'é\n'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));
const change = fc.record({
  kind: fc.constantFrom('write', 'write', 'remove', 'move', 'folder', 'link', 'mode'),
  path,
  to: path,
  bytes: fc.uint8Array({ maxLength: 3 }),
  mode: fc.constantFrom(0o700, 0o750, 0o777),
});
const changes = fc.array(change, { maxLength: 6 });
const runs = fc.array(fc.array(fc.oneof(change, changes), { maxLength: 4 }), { minLength: 1, maxLength: 3 });

/** Most random changes make no sense where they land, such as a write under a file. Those do nothing. */
function make(root, { kind, path, to, bytes, mode }) {
  const at = join(root, path);
  try {
    if (['write', 'folder', 'link'].includes(kind)) mkdirSync(dirname(at), { recursive: true });
    if (kind === 'write') writeFileSync(at, bytes);
    if (kind === 'remove') rmSync(at, { recursive: true });
    if (kind === 'move') renameSync(at, join(root, to));
    if (kind === 'folder') mkdirSync(at);
    if (kind === 'link') symlinkSync(to, at);
    if (kind === 'mode') chmodSync(at, mode);
  } catch (error) {
    if (!error.code) throw error;
  }
}

function useTool(root, run, { kind, path, to, bytes }) {
  const now = tree(root);
  const free = (name) => !Object.keys(now).some((each) => each === `${name}/` || `${name}/`.startsWith(`${each}/`));
  const isFile = path in now && lstatSync(join(root, path)).isFile();
  if (kind === 'remove' && path in now) return run.remove(path);
  if (kind === 'move' && path in now && free(to)) return run.move(path, to);
  return isFile || free(path) ? run.write(path, bytes) : undefined;
}

/** Plays the runs, in which a list of changes is one command, and gives the first checkpoint's id. */
async function play(root, script) {
  for (const actions of script) {
    const run = startRun(root);
    for (const action of actions) {
      if (Array.isArray(action)) await run.recorder.around(async () => action.map((each) => make(root, each)));
      else await useTool(root, run, action);
    }
    run.close();
  }
  return (await rewind(root)).checkpoints.at(-1)?.id ?? 'last';
}

function seeded(start) {
  const root = folder({ 'a/a': 'a', 'b c': 'b' });
  for (const each of start) make(root, each);
  return root;
}

test('snapshot, random changes, rewind is the identity, and so is rewinding the rewind', () =>
  fc.assert(
    fc.asyncProperty(changes, runs, async (start, script) => {
      const root = seeded(start);
      const before = tree(root);
      const id = await play(root, script);
      const after = tree(root);
      const { undo, skips } = await rewind(root, id);
      assert.deepEqual([tree(root), skips], [before, {}]);
      if (undo) await rewind(root, undo);
      assert.deepEqual(tree(root), after);
    }),
    { seed: 3, numRuns: 80 },
  ));

test("the user's later edits survive, and every other file is as it was or is named", () =>
  fc.assert(
    fc.asyncProperty(changes, runs, changes, async (start, script, edits) => {
      const root = seeded(start);
      const before = tree(root);
      const id = await play(root, script);
      const left = tree(root);
      for (const each of edits) make(root, each);
      const edited = tree(root);
      const { skips } = await rewind(root, id);
      const now = tree(root);
      for (const name of Object.keys({ ...before, ...left, ...edited }).filter((each) => !each.endsWith('/'))) {
        if (edited[name] !== left[name]) assert.equal(now[name], edited[name], name);
        else if (!skips[name] && !skips[`${name}/`]) assert.equal(now[name], before[name], name);
      }
    }),
    { seed: 3, numRuns: 80 },
  ));
