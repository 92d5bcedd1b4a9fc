import assert from 'node:assert/strict';
import { cpSync, linkSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readTree } from '../lib/checkpoint-baseline.ts';
import { makeScratch } from '../lib/checkpoint-scratch.ts';
import { BASELINE } from '../lib/checkpoint-store.ts';
import { createLog } from '../lib/core-event.ts';
import { readBase } from '../lib/git-base.ts';
import { takeLock } from '../lib/lease-lock.ts';
import { lease } from '../lib/lease-paths.ts';
import { replaceFile } from '../lib/sys-replace.ts';
import { diskWorkspace } from '../lib/workspace-files.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { walkTree } from '../lib/workspace-walk.ts';
import { scripted, treeOf } from './support/acuvo.js';
import { env, ranCommand, rewind, sh, startRun } from './support/checkpoints.js';
import { project } from './support/commands.js';
import { folder } from './support/folder.js';
import { lockingDisk, looseDisk, real, shortName, withoutSymlinks, withTraits } from './support/foreign-disk.js';
import { git } from './support/programs.js';
import { GIT, repository } from './support/repositories.js';

const { signal } = new AbortController();
const tree = (root) => treeOf(root, ['.acuvo']);
const text = (root, path) => real.readFileSync(join(root, path), 'utf8');
const file = (content) => ({ kind: 'file', mode: 0o644, read: () => ({ ok: true, value: Buffer.from(content) }) });

const RESPELLINGS = [
  (name) => name.toUpperCase(),
  (name) => name.normalize('NFD'),
  (name) => `${name[0]}\u200c${name.slice(1)}`,
  (name) => name.replace('s', 'ſ'),
];

function spellingsOf(path, ways) {
  const choices = path.split('/').map((name) => [name, ...ways.map((respell) => respell(name))]);
  return choices.reduce((starts, names) => starts.flatMap((start) => names.map((name) => `${start}/${name}`)));
}

const GUARDED = {
  '.env': 'credential',
  '.ssh/id_rsa': 'credential',
  '.git/hooks/a': 'protected',
  '.acuvo/sessions/a': 'protected',
  'secrets/café': 'denied',
  'docs/résumé.md': 'read-only',
};
const RULES = { denyPaths: ['secrets'], readOnlyPaths: ['docs/résumé.md'] };

for (const isThere of [true, false]) {
  test(`each rule holds for every spelling of a path that is ${isThere ? 'there' : 'still to be made'}`, (t) => {
    const root = folder(isThere ? Object.fromEntries(Object.keys(GUARDED).map((path) => [path, ''])) : {});
    looseDisk(t);
    const paths = createPaths(root, RULES);
    for (const [path, kind] of Object.entries(GUARDED))
      for (const spelling of spellingsOf(path, isThere ? [...RESPELLINGS, shortName] : RESPELLINGS))
        for (const keepLink of [false, true])
          assert.equal(paths.resolve(spelling, 'write', { keepLink }).kind, kind, spelling);
  });
}

test("every spelling of a file or a link resolves to the disk's", (t) => {
  const root = folder({ 'tests/Café.js': '' });
  symlinkSync('Café.js', join(root, 'tests/Shortcut'));
  looseDisk(t);
  const paths = createPaths(root);
  for (const path of ['tests/Café.js', 'tests/Shortcut'])
    for (const spelling of spellingsOf(path, [...RESPELLINGS, shortName]))
      assert.equal(paths.resolve(spelling, 'write', { keepLink: true }).value.path, path, spelling);
});

test('ignore rules follow the disk in case and accents', (t) => {
  const root = folder({
    '.gitignore': '*.log\n/out/\ncafé\n!Keep.log\n',
    'a.LOG': '',
    'Out/a': '',
    'cafe\u0301': '',
    'keep.log': '',
  });
  assert.deepEqual(walkTree(root).ignored, ['keep.log']);
  looseDisk(t);
  assert.deepEqual(walkTree(root).ignored, ['Out/', 'a.LOG', 'cafe\u0301']);
});

test('two runs cannot lease one new file under two spellings', (t) => {
  looseDisk(t);
  const paths = createPaths(folder());
  const take = (id, path) => {
    const log = createLog();
    log.add({ type: 'run', id });
    const scope = { once: (make) => make(scope), defer: (release) => t.after(release) };
    return lease({ paths, fleet: { paths }, keeps: {}, scope }, log, [path]);
  };
  assert.equal(take('one', 'src/New.js').ok, true);
  assert.equal(take('two', 'SRC/new.js').kind, 'leased');
});

for (const script of [
  'mv a.txt A.txt',
  'mv src Src',
  'mv café "$(printf "cafe\\314\\201")"',
  'mv a.txt A.txt; echo 2 >A.txt',
]) {
  test(`a rewind takes back: ${script}`, async (t) => {
    const root = folder({ 'a.txt': '1', 'src/b': 'b', café: 'c' });
    const before = tree(root);
    looseDisk(t);
    await ranCommand(root, script);
    assert.deepEqual((await rewind(root, 'last')).skips, {});
    assert.deepEqual(tree(root), before);
  });
}

test('a folder that cannot get its old case back keeps its files', async (t) => {
  const root = folder({ '.gitignore': '*.log', 'src/a': 'a', 'src/b.log': '' });
  looseDisk(t);
  await ranCommand(root, 'mv src Src');
  const after = tree(root);
  assert.equal((await rewind(root, 'last')).skips['Src/a'], 'respelled');
  assert.deepEqual(tree(root), after);
});

test('move_file changes only the case of a name, and a rewind changes it back', async (t) => {
  const root = folder({ 'readme.txt': 'a' });
  looseDisk(t);
  await scripted({}, [{ calls: [['move_file', { from: 'readme.txt', to: 'README.txt' }]] }, 'done'], { cwd: root });
  assert.deepEqual(Object.keys(tree(root)), ['README.txt']);
  await rewind(root, 'last');
  assert.deepEqual(Object.keys(tree(root)), ['readme.txt']);
});

test('a file that differs from the base only in the case of its name is not new', GIT, async (t) => {
  const root = repository({ 'src/a.js': 'a\n' });
  sh(root, 'mv src Src; touch Src/new.js');
  looseDisk(t);
  assert.deepEqual([...(await readBase(root, env, 'HEAD')).value.originals.keys()], ['Src/new.js']);
});

test('the base has the line ends that git itself checks out', GIT, async () => {
  const names = ['plain', 'text', 'auto', 'binary', 'lf', 'crlf'];
  const attributes = 'text text\nauto text=auto\nbinary -text\nlf eol=lf\ncrlf eol=crlf\n';
  const root = repository({
    '.gitattributes': attributes,
    ...Object.fromEntries(names.map((name) => [name, 'a\nb\n'])),
  });
  for (const [autocrlf, eol] of [
    ['true', 'lf'],
    ['yes', 'native'],
    ['input', 'crlf'],
    ['false', 'crlf'],
    ['false', 'native'],
  ]) {
    git(root, 'config', 'core.autocrlf', autocrlf);
    git(root, 'config', 'core.eol', eol);
    sh(root, `rm -f ${names.join(' ')}; git checkout -q .`);
    const checkedOut = names.map((name) => text(root, name));
    for (const change of [`sed -i.old s/a/c/ ${names.join(' ')}; rm *.old`, `rm ${names.join(' ')}`]) {
      sh(root, change);
      const { originals } = (await readBase(root, env, 'HEAD')).value;
      const inBase = names.map((name) => originals.get(name).read().value.toString());
      assert.deepEqual(inBase, checkedOut, `${autocrlf} ${eol}: ${change}`);
    }
  }
});

test('whenever a file becomes locked, and for however long, a batch is whole or says that it is not', async (t) => {
  let isLocked = () => false;
  lockingDisk(t, (path) => isLocked(path));
  const outcomes = new Set();
  for (const length of [3, Number.POSITIVE_INFINITY]) {
    for (let start = 0; start < 7; start++) {
      const root = folder({ a: 'old', b: 'old', c: 'old' });
      linkSync(join(root, 'b'), join(root, 'twin'));
      const before = tree(root);
      let asked = 0;
      isLocked = (path) => path === join(root, 'b') && ++asked > start && asked <= start + length;
      const place = (path) => ({ path, absolute: join(root, path) });
      const writes = ['a', 'b'].map((path) => ({ action: 'write', place: place(path), bytes: Buffer.from('new') }));
      const result = await diskWorkspace().apply([{ action: 'delete', place: place('c') }, ...writes]);
      outcomes.add(result.ok);
      if (length === 3) assert.ok(result.ok, result.message);
      if (result.ok) assert.deepEqual(tree(root), { a: '644 new', b: '644 new', twin: '644 new' });
      else {
        assert.match(result.message, /^`b` .*another program may have it open.*Nothing was changed/);
        assert.deepEqual(tree(root), before);
      }
    }
  }
  assert.equal(outcomes.size, 2);
});

test('a read-only file is replaced, and stays read-only if it is locked', (t) => {
  const root = folder({ a: 'old' });
  const path = join(root, 'a');
  real.chmodSync(path, 0o444);
  linkSync(path, join(folder(), 'shared'));
  let isLocked = true;
  lockingDisk(t, (each) => isLocked && each === path);
  assert.throws(() => replaceFile(path, Buffer.from('new'), { breakLinks: true }), { code: 'EBUSY' });
  assert.deepEqual(tree(root), { a: '444 old' });
  isLocked = false;
  replaceFile(path, Buffer.from('new'), { breakLinks: true });
  assert.deepEqual(tree(root), { a: '444 new' });
});

test('a lock is taken where no folder can be renamed over, even an empty one that was left behind', (t) => {
  const lock = join(folder(), 'lock');
  mkdirSync(lock);
  lockingDisk(t, () => false);
  const held = takeLock(lock, { holder: 'one' });
  assert.equal(takeLock(lock, { holder: 'two' }).holder, 'one');
  assert.equal(held.release(), true);
});

test('without file modes, a baseline is read where it was made, and not in a clone', async (t) => {
  withTraits(t, { hasModes: false });
  const root = folder({ a: 'a' });
  const run = startRun(root);
  t.after(run.close);
  await run.sh('true');
  const baseline = join(root, '.acuvo/checkpoints', run.id, BASELINE);
  real.chmodSync(join(baseline, 'tree.jsonl'), 0o666);
  const clone = join(folder(), 'baseline');
  cpSync(baseline, clone, { recursive: true });
  assert.ok(readTree(baseline).entries.has('a'));
  assert.equal(readTree(clone), undefined);
});

for (const junctions of [true, false]) {
  test(`a copy ${junctions ? 'with' : 'without'} junctions shows its own files, and its removal spares the user's`, async (t) => {
    const outside = folder({ 'x.txt': 'outside' });
    const live = project({
      '.gitignore': 'node_modules',
      'packages/own/index.js': 'new',
      'node_modules/dep/lib/index.js': 'dep',
      'node_modules/large.bin': 'x'.repeat(1_100_000),
    });
    const links = {
      'node_modules/own': '../packages/own',
      alias: 'second',
      second: 'packages/own/index.js',
      away: outside,
      loop: '.',
    };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(live.root, path));
    const before = [tree(live.root), tree(outside)];
    withoutSymlinks(t, { junctions });
    const made = await makeScratch(live.policy, new Map([['packages/own/index.js', file('old')]]), signal);
    assert.ok(made.ok, made.message);
    const copy = made.value;
    const own = () => ['alias', 'node_modules/own/index.js'].map((path) => text(copy.root, path));
    assert.deepEqual(own(), ['old', 'old']);
    assert.equal(text(copy.root, 'node_modules/dep/lib/index.js'), 'dep');
    assert.equal(text(copy.root, 'node_modules/large.bin').length, 1_100_000);
    assert.equal(real.lstatSync(join(copy.root, 'node_modules/dep')).isSymbolicLink(), junctions);
    copy.replace('packages/own/index.js', file('mutant'));
    assert.deepEqual(own(), ['mutant', 'mutant']);
    copy.replace('away/x.txt', file('inside'));
    copy.remove();
    assert.equal(real.existsSync(copy.root), false);
    assert.deepEqual([tree(live.root), tree(outside)], before);
  });
}

test("a virtualenv's launchers in a copy start the copy's Python", async () => {
  const live = project({ '.gitignore': '.venv', '.venv/pyvenv.cfg': '', '.venv/Scripts/python.exe': 'MZ\0' });
  const launcher = (root) => `MZ\0\xff#!${root}/.venv/Scripts/python.exe\r\nPK\x03\x04`;
  writeFileSync(join(live.root, '.venv/Scripts/pytest.exe'), launcher(live.root), 'latin1');
  const { value: copy } = await makeScratch(live.policy, new Map(), signal);
  for (const root of [copy.root, live.root])
    assert.equal(real.readFileSync(join(root, '.venv/Scripts/pytest.exe'), 'latin1'), launcher(root));
  copy.remove();
});

test('a rewind brings a folder link back as a junction, and keeps the file where a link cannot be made', async (t) => {
  const root = folder({ 'src/a': 'a' });
  sh(root, 'ln -s src folder; ln -s src/a file');
  await ranCommand(root, 'rm folder file; echo made >file');
  withoutSymlinks(t, { junctions: true });
  const { text: shown } = await rewind(root, 'last');
  assert.match(shown, /file.*Developer Mode/);
  assert.deepEqual([text(root, 'folder/a'), text(root, 'file')], ['a', 'made\n']);
});
