import assert from 'node:assert/strict';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Entries } from '../lib/checkpoint-entries.ts';
import { scanTree } from '../lib/checkpoint-scan.ts';
import { StampThreads, stampFiles } from '../lib/checkpoint-stamps.ts';
import { look, unstamped } from '../lib/checkpoint-state.ts';
import { allOf } from '../lib/core-event.ts';
import { treeOf, until } from './support/acuvo.js';
import { rewind, sh, startRun } from './support/checkpoints.js';
import { folder } from './support/folder.js';

/** A stamp is trusted only once the file system's clock has moved on. */
const nextTick = () => sleep(30);
const filler = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`fill/${at % 20}/${at}`, `${at % 10}`]));
const found = ({ entries, ignored }) => ({
  states: new Map(Array.from(entries, ([path, { state }]) => [path, state])),
  size: entries.size,
  ignored,
});
/** Changes one byte, and puts the file's time back. */
const quietEdit = (path, byte) => `touch -r ${path} stamp; printf ${byte} > ${path}; touch -r stamp ${path}; rm stamp`;

for (const script of [
  quietEdit('p/q/a', 'A'),
  'touch -r p/q stamp; touch p/q/new; touch -r stamp p/q; rm stamp',
  'rm p/q/a; touch p/q/new',
  'rm p/q/a; mkdir p/q/a',
  'rm p/link',
  'mv p/q moved; mv p/r p/q; mv moved p/r',
  'rm -r p/q; ln -s r p/q',
  'echo q/ >> p/.gitignore',
  'echo r/ > .gitignore',
  'echo r/ >> .git/info/exclude',
  'mkdir p/r/.git',
  'touch p/q/CACHEDIR.TAG',
  'head -c 1000001 /dev/zero >> .env',
]) {
  test(`a scan that builds on an earlier one finds what a first scan does after: ${script}`, async () => {
    const root = folder({
      '.git/info/exclude': '',
      '.gitignore': '.env\n*.log\n',
      '.env': 'A=1',
      'p/.gitignore': 'none\n',
      'p/q/a': 'a',
      'p/r/a': 'b',
      'p/r/deep/x.log': '',
    });
    sh(root, 'ln -s q p/link');
    await nextTick();
    const before = await scanTree(root);
    const was = found(before);
    sh(root, script);
    const after = await scanTree(root, before);
    assert.deepEqual(found(after), found(await scanTree(root)));
    assert.notDeepEqual(found(after), was);
    assert.deepEqual(found(before), was);
  });
}

test('names that come out alike hide no deletion', { skip: process.platform !== 'linux' }, async () => {
  const root = folder({ a: 'a' });
  sh(root, 'touch "$(printf "caf\\351")" "$(printf "caf\\352")"');
  const before = await scanTree(root);
  sh(root, 'rm a');
  assert.equal((await scanTree(root, before)).entries.has('a'), false);
});

test('another thread alone names each file as a look does, and passes over what is not plain', async (t) => {
  const root = folder({ ...filler(100), empty: '', bytes: Buffer.of(0, 255), large: Buffer.alloc(600_000) });
  sh(root, 'chmod 755 bytes; mkfifo pipe; ln -s empty link');
  await nextTick();
  const plain = [...Object.keys(filler(100)), 'empty', 'bytes'];
  const paths = [...plain, 'large', 'pipe', 'link', 'missing'];
  const threads = new StampThreads(1);
  t.after(() => threads.close());
  const started = once(process, 'worker');
  threads.expect(Number.POSITIVE_INFINITY);
  const [worker] = await started;
  const posted = t.mock.method(worker, 'postMessage');
  async function byThread(withHashes, known) {
    const quickLook = stampFiles(root, paths, withHashes, threads);
    const { sheet } = posted.mock.calls.at(-1).arguments[0];
    await until(() => sheet.isDone.every(Boolean));
    return paths.map((_, index) => quickLook(index, known[index]));
  }
  const read = await byThread(true, []);
  assert.deepEqual(read, [...plain.map((path) => look(join(root, path))), ...Array(4).fill(undefined)]);
  sh(root, `${quietEdit(plain[70], 'x')}; rm ${plain[3]}`);
  assert.deepEqual(await byThread(false, read), read.with(70, undefined).with(3, undefined));
});

test("in a tree that threads share, quiet edits are seen, and the user's stay apart from a command's", async () => {
  const root = folder(filler(5200));
  const inEachFolder = (first) => Array.from({ length: 20 }, (_, at) => `fill/${at}/${first + at}`).sort();
  const edit = (paths, byte) => paths.map((path) => quietEdit(path, byte)).join('; ');
  const run = startRun(root);
  await run.sh('true');
  sh(root, edit(inEachFolder(0), 'u'));
  const before = treeOf(root, ['.acuvo']);
  const byCommand = [...inEachFolder(5000), 'fill/0/0'];
  await run.sh(edit(byCommand, 'c'));
  run.close();
  assert.deepEqual(allOf(run.log.events, 'outside')[0].paths, inEachFolder(0));
  assert.deepEqual(Object.keys(run.changes()).sort(), byCommand.sort());
  await rewind(root, run.id);
  assert.deepEqual(treeOf(root, ['.acuvo']), before);
});

test('entries and their copies behave as separate maps, through few edits and many', () => {
  const states = [undefined, unstamped('folder 755'), unstamped('folder 700')];
  const step = fc.record({
    from: fc.nat(),
    first: fc.nat(5),
    count: fc.constantFrom(0, 1, 3, 2100),
    entry: fc.constantFrom(...states),
  });
  const behaveAlike = (steps) => {
    const base = new Map([['0', states[1]]]);
    const pairs = [[new Entries(base), new Map(base)]];
    for (const { from, first, count, entry } of steps) {
      const [source, sourceMap] = pairs[from % pairs.length];
      const copy = source.copy();
      const map = new Map(sourceMap);
      for (let at = first; at < first + count; at++) {
        copy.set(`${at}`, entry);
        if (entry) map.set(`${at}`, entry);
        else map.delete(`${at}`);
      }
      pairs.push([copy, map]);
    }
    const [last, lastMap] = pairs.at(-1);
    for (const [entries, map] of pairs) {
      assert.deepEqual([new Map(entries), entries.size], [map, map.size]);
      const { renewed, gone } = last.since(entries);
      assert.deepEqual(renewed, new Map([...lastMap].filter(([path, entry]) => map.get(path) !== entry)));
      assert.deepEqual(gone.sort(), [...map.keys()].filter((path) => !lastMap.has(path)).sort());
    }
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 5 }), behaveAlike), { seed: 1, numRuns: 40 });
});
