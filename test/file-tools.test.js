import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { createPaths } from '../lib/workspace-path.ts';
import { scripted, treeOf } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { edit, read, run, write } from './support/projects.js';

const together = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
const remove = (path) => call('delete_file', { path });
const move = (from, to) => call('move_file', { from, to });
const patch = (body) => call('apply_patch', { patch: `*** Begin Patch\n${body}\n*** End Patch` });

test('an edit through a link keeps the link and the mode', async () => {
  const cwd = folder({ 'real.txt': 'old\n' });
  chmodSync(join(cwd, 'real.txt'), 0o755);
  symlinkSync('real.txt', join(cwd, 'link.txt'));
  await scripted({}, [edit('link.txt', 'old', 'new'), 'Done.'], { cwd });
  assert.deepEqual(treeOf(cwd, ['.acuvo']), { 'link.txt': '-> real.txt', 'real.txt': '755 new\n' });
});

test('line ends and foreign bytes survive an edit and a rewrite', async () => {
  const files = { 'a.txt': Buffer.from('a\r\ncaf\xe9\r\n', 'latin1'), 'b.txt': 'x\r\ny\r\n' };
  const { cwd } = await scripted(files, [together(edit('a.txt', 'a\n', 'b\nc\n'), write('b.txt', 'p\nq\n')), 'Done.']);
  assert.equal(readFileSync(join(cwd, 'a.txt'), 'latin1'), 'b\r\nc\r\ncaf\xe9\r\n');
  assert.equal(readFileSync(join(cwd, 'b.txt'), 'latin1'), 'p\r\nq\r\n');
});

test('a file that the user saved after the model read it is not overwritten or deleted until it is read again', async () => {
  const cwd = folder({ 'a.txt': 'one\ntwo\n' });
  const userSaves = () => {
    writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\nthe user\n');
    return together(write('a.txt', 'model\n'), remove('a.txt'), edit('a.txt', 'one', '1'), write('a.txt', 'model\n'));
  };
  const { results } = await scripted(
    {},
    [read('a.txt'), userSaves, read('a.txt'), write('a.txt', 'merged\n'), 'Done.'],
    { cwd },
  );
  for (const index of [1, 2, 4]) assert.match(results[index], /Read it again/);
  assert.match(results[5], /1\t1\n2\ttwo\n3\tthe user/);
  assert.equal(readFileSync(join(cwd, 'a.txt'), 'utf8'), 'merged\n');
});

test('a write that runs out of space leaves the old file whole and fails the run', async () => {
  const wrap = ['sh', '-c', 'trap "" XFSZ; ulimit -f 64; exec "$@"', 'sh'];
  const steps = [write('a.txt', 'x'.repeat(100_000)), 'Written.'];
  const { code, cwd, json } = await scripted({ 'a.txt': 'old\n' }, steps, { wrap });
  assert.deepEqual(treeOf(cwd, ['.acuvo']), { 'a.txt': '644 old\n' });
  assert.equal(code, 1);
  assert.match(json.refusals[0].error, /could not be written: file too large/);
});

test('links are judged by their final target', async () => {
  const outside = folder({ 'secret.txt': 'CANARY-OUTSIDE' });
  const cwd = folder({ '.env': 'TOKEN=CANARY-ENV\n', 'loud.js': 'console.log("x".repeat(99999))\n' });
  const links = {
    dangling: join(outside, 'new.txt'),
    'notes.txt': '.env',
    'AGENTS.md': join(outside, 'secret.txt'),
    '.acuvo': outside,
    out: outside,
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  const refused = [
    write('dangling', 'x'),
    read('notes.txt'),
    write('notes.txt', 'x'),
    read('out/secret.txt'),
    write('out/b/c.txt', 'x'),
    read('../x'),
    read(join(outside, 'secret.txt')),
  ];
  const steps = [together(...refused, call('search_text', { pattern: 'CANARY-' }), run('node loud.js')), 'Done.'];
  const { json, requests } = await scripted({}, steps, { cwd, args: ['--no-checkpoint'] });
  assert.equal(json.refusals.length, refused.length);
  assert.deepEqual(readdirSync(outside), ['secret.txt']);
  assert.doesNotMatch(requests.at(-1).raw, /CANARY-(OUTSIDE|ENV)/);
});

test('credential files and denyPaths are refused by every file tool', async () => {
  const secrets = ['.env', '.env.production', 'certs/site.pem', 'id_rsa', 'private/plan.txt'];
  const cwd = folder({
    ...Object.fromEntries(secrets.map((path) => [path, 'CANARY-1\n'])),
    'ok.txt': 'fine',
    '.acuvo/config.json': { denyPaths: ['private'] },
  });
  const before = treeOf(cwd, ['.acuvo']);
  const attempts = secrets.flatMap((path) => [
    read(path),
    write(path, 'x'),
    edit(path, 'C', 'x'),
    remove(path),
    move(path, 'copy.txt'),
    move('ok.txt', path),
    patch(`*** Delete File: ${path}`),
  ]);
  const { json, requests } = await scripted(
    {},
    [together(...attempts, call('search_text', { pattern: 'CANARY' })), 'Done.'],
    { cwd },
  );
  assert.equal(json.refusals.length, attempts.length);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
  assert.doesNotMatch(requests.at(-1).raw, /CANARY-1/);
});

test('tools cannot write under .git or .acuvo, to readOnlyPaths, or to a read-only file', async () => {
  const cwd = folder({ '.acuvo/config.json': { readOnlyPaths: ['data/**'] }, 'data/a.csv': '1', 'locked.txt': 'x' });
  chmodSync(join(cwd, 'locked.txt'), 0o444);
  const paths = ['.git/hooks/pre-commit', '.acuvo/commands.json', 'sub/.GIT/x', 'data/a.csv', 'locked.txt'];
  const { json } = await scripted({}, [together(...paths.map((path) => write(path, 'y'))), 'Done.'], { cwd });
  assert.deepEqual([json.refusals.length, json.changes], [paths.length, []]);
});

test('a FIFO, a binary and a folder are refused at once', async () => {
  const cwd = folder({ 'a.bin': Buffer.from([1, 0, 2]), 'sub/a': '' });
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const { results } = await scripted(
    {},
    [together(read('pipe'), write('pipe', 'x'), read('a.bin'), read('sub')), 'Done.'],
    { cwd },
  );
  for (const [index, cause] of [/pipe, socket/, /pipe, socket/, /binary/, /folder/].entries())
    assert.match(results[index], cause);
});

test('a missing file points to others of its name', async () => {
  const { results } = await scripted({ 'src/util.ts': '' }, [read('util.js'), 'Done.']);
  assert.match(results[0], /does not exist.*src\/util\.ts/);
});

test('moves and deletes are reported as net changes, and a link is removed rather than its target', async () => {
  const cwd = folder({ 'a.txt': '1\n2\n', 'b.txt': '1\n', 'c.txt': 'c\n' });
  symlinkSync('c.txt', join(cwd, 'link'));
  const steps = [
    together(
      move('a.txt', 'deep/er/a.txt'),
      move('b.txt', 'c.txt'),
      remove('link'),
      write('tmp.txt', 'x'),
      remove('tmp.txt'),
    ),
    'Done.',
  ];
  const { json } = await scripted({}, steps, { cwd });
  assert.match(json.refusals[0].error, /already exists/);
  assert.deepEqual(
    json.changes.map(({ kind, path }) => `${kind} ${path}`),
    ['deleted a.txt', 'created deep/er/a.txt', 'deleted link'],
  );
  assert.deepEqual(Object.keys(treeOf(cwd, ['.acuvo'])), ['b.txt', 'c.txt', 'deep/', 'deep/er/', 'deep/er/a.txt']);
});

test('a patch is applied whole or not at all', async () => {
  const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n' };
  const good =
    '*** Update File: a.txt\n*** Move to: moved/a.txt\n@@\n-a\n+A\n*** Add File: new/n.txt\n+n\n*** Delete File: c.txt';
  for (const bad of ['*** Update File: b.txt\n@@\n-absent\n+B', '*** Add File: new/n.txt/under-a-file\n+x']) {
    const { cwd, json } = await scripted(files, [patch(`${good}\n${bad}`), 'Done.']);
    assert.equal(json.refusals.length, 1);
    assert.deepEqual(treeOf(cwd, ['.acuvo']), treeOf(folder(files)));
  }
  const { cwd } = await scripted(files, [patch(good), 'Done.']);
  assert.deepEqual(
    treeOf(cwd, ['.acuvo']),
    treeOf(folder({ 'b.txt': 'b\n', 'moved/a.txt': 'A\n', 'new/n.txt': 'n\n' })),
  );
});

test('whatever the path, what resolves lies inside the workspace and is no credential', () => {
  const outside = folder({ 'x/y': '' });
  const root = folder({ 'a/b': '', '.env': '' });
  for (const [name, target] of Object.entries({
    out: outside,
    up: '..',
    env: '.env',
    'a/in': '../a',
    loop: 'loop',
    gone: join(outside, 'gone'),
  })) {
    symlinkSync(target, join(root, name));
  }
  const paths = createPaths(root);
  const part = fc.constantFrom(
    'a',
    'b',
    '..',
    '.',
    '',
    'out',
    'up',
    'env',
    'in',
    'loop',
    'gone',
    'x',
    '.ENV',
    '\0',
    root,
  );
  const holds = fc.property(fc.array(part, { maxLength: 6 }), (parts) => {
    const place = paths.resolve(parts.join('/'), 'write');
    return (
      !place.ok ||
      (place.value.absolute === join(root, place.value.path) &&
        !/^(\.\.|out|up|env|loop|gone)(\/|$)|\.env$/i.test(place.value.path))
    );
  });
  fc.assert(holds, { seed: 2, numRuns: 3000 });
});

test('a credentials file is hidden and refused in any case', () => {
  const paths = createPaths(folder());
  for (const path of ['.ENV', 'a/Server.PEM', 'ID_RSA', '.SSH/known_hosts', 'Credentials.JSON'])
    assert.deepEqual([paths.hidden(path), paths.resolve(path, 'read').kind], [true, 'credential'], path);
});

test('denyPaths and readOnlyPaths hold however an entry is typed', async () => {
  const paths = ['win/a.txt', 'star/a.txt', 'spaced.txt', 'caf\u00e9.txt', 'ne\u0301e.txt', 'abs/a.txt', 'tilde/a.txt'];
  for (const key of ['denyPaths', 'readOnlyPaths']) {
    const cwd = folder(Object.fromEntries(paths.map((path) => [path, 'old'])));
    const HOME = folder();
    symlinkSync(cwd, join(HOME, 'project'));
    const typed = ['.\\win\\a.txt', 'star\\*', ' spaced.txt ', 'cafe\u0301.txt', 'n\u00e9e.txt', `${cwd}/abs`];
    writeFiles(HOME, { '.acuvo/config.json': { [key]: [...typed, '~/project/tilde/*.txt', '/elsewhere/free.txt'] } });
    const attempts = [...paths, 'free.txt'].map((path) => write(path, 'new'));
    const { json } = await scripted({}, [together(...attempts), 'Done.'], { cwd, env: { HOME } });
    assert.equal(json.refusals.filter(({ error }) => error.includes(key)).length, paths.length);
    assert.deepEqual(
      json.changes.map(({ path }) => path),
      ['free.txt'],
    );
  }
});
