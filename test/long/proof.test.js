import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { acuvo, scripted } from '../support/acuvo.js';
import { folder, writeFiles } from '../support/folder.js';
import { committed, parcels, runChange, verifyChange } from '../support/gate.js';
import { call } from '../support/model-server.js';
import { git, needs } from '../support/programs.js';
import { edit, run, write } from '../support/projects.js';

const { files, fix, refactor, tests } = parcels.node;
const heavy = (body) => tests(`test('a heavy parcel', () => {\n  ${body}\n});`);
const REAL = heavy('assert.equal(fee(30), 9);');
const OLD_RED = {
  'printer.test.js': "import test from 'node:test';\ntest('prints', () => { throw new Error('no printer'); });\n",
};
const trialsOf = ({ stderr }) => stderr.match(/· compare .*/g) ?? [];

describe('proof', { concurrency: 2 }, () => {
  it('names the test that fails without the fix, in a run and in verify', async () => {
    for (const judge of [runChange, verifyChange]) {
      const { code, proof, stderr, json, checks } = await judge(files, { ...fix, ...REAL });
      assert.equal(code, 0);
      assert.deepEqual(proof, { failsWithout: ['a heavy parcel'], missingName: [], passesAnyway: [], hollow: [] });
      assert.match(stderr, /VERIFIED .* proved by "a heavy parcel"/);
      assert.ok(json.durationMs >= checks[0].durationMs && checks[0].durationMs > 0);
    }
  });

  it('marks a test that lacks only a name', async () => {
    const change = {
      'fee.js': `${files['fee.js']}export const tax = () => 2;\n`,
      ...heavy('assert.equal(fees.tax(), 2);'),
    };
    const { code, proof, stderr } = await runChange(files, change);
    assert.deepEqual([code, proof.failsWithout, proof.missingName], [0, ['a heavy parcel'], ['a heavy parcel']]);
    assert.match(stderr, /weakly proved by/);
  });

  it('does not take a missing name for proof when the test is hollow', async () => {
    const change = { 'fee.js': `${files['fee.js']}export const tax = () => 2;\n`, ...heavy('fees.tax();') };
    const { kinds, proof } = await runChange(files, change);
    assert.deepEqual([kinds, proof.failsWithout, proof.hollow], [['hollow-tests'], [], ['a heavy parcel']]);
  });

  it('hands back tests that pass anyway once, and still verifies a refactor', async () => {
    const { code, proof, told, stderr } = await runChange(files, {
      ...refactor,
      ...heavy('assert.equal(fee(30), 4);'),
    });
    assert.deepEqual([code, proof.failsWithout, proof.passesAnyway, told.length], [0, [], ['a heavy parcel'], 1]);
    assert.match(told[0], /pass on the original code too/);
    assert.match(stderr, /shows only that nothing broke/);
  });

  it('does not nag about tests that were added with no change to the code', async () => {
    const { code, proof, told } = await runChange(files, heavy('assert.equal(fee(30), 4);'));
    assert.deepEqual([code, proof.passesAnyway, told], [0, ['a heavy parcel'], []]);
  });

  it('takes no failure that the copy causes for proof', async () => {
    const change = { ...refactor, ...heavy("assert.equal(fee(1) && process.cwd().includes('acuvo-scratch'), false);") };
    const { kinds, proof } = await runChange(files, change, { args: ['--require', 'proof'] });
    assert.deepEqual([kinds, proof.failsWithout], [['level-unmet'], []]);
  });

  it('counts a test with no assertion when the original code crashes under it', async () => {
    const crashing = { ...files, 'fee.js': 'export function fee(kilos) {\n  return kilos.toFixed() && 4;\n}\n' };
    const { code, proof } = await runChange(crashing, { 'fee.js': files['fee.js'], ...heavy('fee(undefined);') });
    assert.deepEqual([code, proof.failsWithout], [0, ['a heavy parcel']]);
  });

  it('--require verified refuses a question, and --require proof a change with no test of its own', async () => {
    const asked = await runChange(files, {}, { args: ['--require', 'verified'], task: 'what is this?' });
    const refactored = await runChange(files, refactor, { args: ['--require', 'proof'] });
    const proved = await runChange(files, { ...fix, ...REAL }, { args: ['--require', 'proof'] });
    assert.deepEqual([asked.code, refactored.code, refactored.kinds, proved.code], [4, 4, ['level-unmet'], 0]);
  });

  it('--waive lifts one kind and records it, and never a failure', async () => {
    const change = { ...refactor, ...heavy('fee(30);') };
    const refused = await verifyChange(files, change);
    assert.match(refused.stderr, /--waive hollow-tests accepts it/);
    assert.doesNotMatch(refused.stderr, /--allow-test-changes/);
    const { code, waived, stderr } = await verifyChange(files, change, { args: ['--waive', 'hollow-tests'] });
    assert.deepEqual([code, waived.map(({ kind }) => kind)], [0, ['hollow-tests']]);
    assert.match(stderr, /Waived \(hollow-tests\)/);
    assert.equal((await verifyChange(files, change, { args: ['--waive', 'check-failed'] })).code, 64);
  });
});

describe('--mutate', () => {
  it('names the faults that survive, hands them back once, and passes once they are killed', async () => {
    const edge = tests("test('the limit', () => {\n  assert.deepEqual([fee(20), fee(21)], [4, 9]);\n});");
    const loose = await runChange(files, { ...fix, ...REAL }, { args: ['--mutate'] });
    assert.deepEqual(
      loose.mutants.survived.map(({ path, line, change }) => [path, line, change.split(' → ')[1]]),
      [
        ['fee.js', 2, 'return kilos >= 20 ? 9 : 4;'],
        ['fee.js', 2, 'return kilos > (20 + 1) ? 9 : 4;'],
      ],
    );
    assert.deepEqual([loose.code, loose.mutants.killed, loose.told.length], [0, 4, 1]);
    const args = ['--require', 'mutants'];
    assert.deepEqual((await verifyChange(files, { ...fix, ...REAL }, { args })).kinds, ['level-unmet']);
    assert.equal((await verifyChange(files, { ...fix, ...edge }, { args })).code, 0);
  });
});

describe('--strict', { concurrency: 2 }, () => {
  const workflow = (step) => ({
    '.github/workflows/ci.yml': `on: push\njobs:\n  all:\n    steps:\n      - run: ${step}\n`,
  });
  const cases = {
    'no-proof': [files, { ...refactor, ...heavy('assert.equal(fee(30), 4);') }],
    'special-cased': [
      files,
      { 'fee.js': files['fee.js'].replace('  return', '  if (kilos === 30) return 9;\n  return'), ...REAL },
    ],
    'not-entered': [files, { 'fee.js': `${files['fee.js']}export function tax() {\n  return 2;\n}\n` }],
    'not-installed': [
      files,
      { 'package.json': files['package.json'].replace('{', '{ "dependencies": { "scales": "1.0.0" },') },
    ],
    'checks-weakened': [{ ...files, ...workflow('npm test') }, workflow('npm test || true')],
    'no-suite': [{ 'fee.lua': 'return 4\n' }, { 'fee.lua': 'return 9\n' }],
  };
  for (const [kind, [base, change]] of Object.entries(cases)) {
    it(`refuses ${kind}`, async () =>
      assert.deepEqual((await verifyChange(base, change, { args: ['--strict'] })).kinds, [kind]));
  }

  it('accepts a real fix, and CI alone does not turn it on', async () => {
    assert.equal((await verifyChange(files, { ...fix, ...REAL }, { args: ['--strict'] })).code, 0);
    assert.equal((await verifyChange(...cases['no-proof'], { env: { CI: 'true' } })).code, 0);
  });
});

describe('no false green', { concurrency: 2 }, () => {
  const red = { ...files, ...REAL };

  it('runs the suite when a fix is asked for or claimed and nothing changed', async () => {
    const asked = await runChange(red, {}, { task: 'fix the fee', reply: 'Nothing to do.' });
    const claimed = await runChange(red, {}, { task: 'look at the fee', reply: 'I have updated it.' });
    assert.deepEqual([asked.code, claimed.code, claimed.told.length], [1, 1, 1]);
  });

  it('makes no pass out of words', async () => {
    const options = { task: 'fix the fee', reply: 'Fixed. All tests pass.' };
    const { json, checks } = await runChange(files, {}, options);
    assert.deepEqual([json.verdict, checks.length], ['unchecked', 1]);
    assert.deepEqual((await runChange(files, {}, { ...options, args: ['--strict'] })).kinds, ['nothing-done']);
  });

  it('answers a question in one request, with no check', async () => {
    const reply = 'The test passes 30 to fee, so it does not pass. To fix it, add a branch.';
    const { code, requests, checks } = await runChange(red, {}, { task: 'how would you fix the fee?', reply });
    assert.deepEqual([code, requests.length, checks], [0, 1, []]);
  });

  it('with no suite, builds', async () => {
    const app = { 'package.json': '{ "scripts": { "build": "node --check app.js" } }', 'app.js': 'let a;\n' };
    const broken = await verifyChange(app, { 'app.js': 'let a = ;\n' });
    const sound = await verifyChange(app, { 'app.js': 'let a = 1;\n' });
    assert.deepEqual([broken.code, sound.code, sound.command], [1, 0, 'npm run build']);
    assert.match(sound.stderr, /no test ran/);
  });

  it('with no suite, runs what verified an earlier turn', async () => {
    const steps = [write('app.js', 'console.log(1);\n'), run('node app.js'), 'Done.'];
    const { cwd, json } = await scripted({}, steps);
    assert.equal(json.verdict, 'verified');
    const later = await runChange({}, {}, { cwd, args: ['--continue'], steps: [edit('app.js', 'console', 'consol')] });
    assert.deepEqual([later.code, later.command], [1, 'node app.js']);
  });

  it('runs the suites of the packages that depend on a changed one, however indirectly', async () => {
    const member = (name, dependencies) =>
      JSON.stringify({ name, type: 'module', dependencies, scripts: { test: 'node --test' } });
    const project = Object.fromEntries([
      ...Object.entries(files).map(([path, text]) => [`fee/${path}`, text]),
      ['fee/package.json', member('@post/fee')],
      ['bill/package.json', member('bill', { '@post/fee': '*' })],
      ['shop/package.json', member('shop', { bill: '*' })],
      ['shop/fee.test.js', heavy('assert.equal(fee(30), 4);')['fee.test.js'].replace('./fee.js', '../fee/fee.js')],
      ['blog/package.json', member('blog', { '@post/feed': '*' })],
    ]);
    const { code, broke, checks } = await verifyChange(project, { 'fee/fee.js': fix['fee.js'] });
    assert.deepEqual([code, broke], [1, ['a heavy parcel']]);
    assert.deepEqual(checks.map(({ command }) => command.split(' ')[1]).sort(), ['bill', 'fee', 'shop']);
  });

  it('runs the suite that really holds the changed tests', async () => {
    const scripts = { test: 'node --test fee.test.js', 'test:slow': 'node --test slow' };
    const project = { ...files, 'package.json': JSON.stringify({ type: 'module', scripts }) };
    const slow =
      "import assert from 'node:assert';\nimport test from 'node:test';\nimport { fee } from '../fee.js';\ntest('a pallet', () => assert.equal(fee(900), 9));\n";
    assert.equal((await verifyChange(project, { ...refactor, 'slow/pallet.test.js': slow })).code, 1);
    assert.deepEqual((await verifyChange(project, { ...fix, 'slow/pallet.test.js': slow })).proof.failsWithout, [
      'a pallet',
    ]);
  });

  it(
    'says that a runner with no report is weaker evidence, and refuses tests that it never starts',
    needs('make --version'),
    async () => {
      const project = { Makefile: 'test:\n\tnode demo.js\n', 'demo.js': 'console.log(1);\n', 'fee.test.sh': 'true\n' };
      const { kinds, notes } = await verifyChange(project, { 'fee.test.sh': 'false\n' });
      assert.deepEqual(kinds, ['tests-not-run']);
      assert.match(notes.join(), /weaker evidence/);
    },
  );

  it('sees a lost test though the original script needs a tool that is gone', async () => {
    const base = {
      ...files,
      ...fix,
      ...REAL,
      'package.json': files['package.json'].replace('node --test', 'oldlint && node --test'),
    };
    assert.deepEqual((await verifyChange(base, files)).kinds, ['fewer-tests']);
  });

  it('does not take a test script that is new to have failed before', async () => {
    const { code, kinds } = await verifyChange({ ...files, 'package.json': '{ "type": "module" }' }, files);
    assert.deepEqual([code, kinds], [0, []]);
  });

  it('never verifies an unfinished merge', async () => {
    const cwd = committed({ ...files, 'NOTES.md': 'one\n' });
    for (const [branch, text] of [
      ['theirs', 'two\n'],
      ['ours', 'three\n'],
    ]) {
      git(cwd, 'checkout', '-b', branch, branch === 'ours' ? 'HEAD~1' : 'HEAD');
      writeFiles(cwd, { 'NOTES.md': text });
      git(cwd, 'commit', '-am', branch);
    }
    assert.throws(() => git(cwd, 'merge', 'theirs'));
    assert.deepEqual((await runChange({}, refactor, { cwd })).kinds, ['unmerged']);
    git(cwd, 'add', 'NOTES.md');
    assert.match((await verifyChange({}, {}, { cwd })).reasons[0].detail, /Conflict markers are left in "NOTES.md"/);
  });

  it('says that a commit was refused', async () => {
    const steps = [call('git_commit', { message: 'Flatten the fee', paths: ['missing.js'] })];
    const { notes } = await runChange({}, refactor, {
      cwd: committed(files),
      steps,
      task: 'tidy and commit',
      reply: 'Committed.',
    });
    assert.match(notes.join(), /The work is not committed/);
  });
});

describe('no false alarm', { concurrency: 2 }, () => {
  const args = ['--allow-old-failures'];

  it('tells an old failure once, and names the way out', async () => {
    const { code, told, stderr } = await runChange({ ...files, ...OLD_RED }, refactor);
    assert.deepEqual([code, told.length], [1, 1]);
    assert.match(stderr, /--allow-old-failures passes it/);
  });

  it('--allow-old-failures passes work that broke nothing, and still weighs its tests', async () => {
    const good = await verifyChange({ ...files, ...OLD_RED }, { ...fix, ...REAL }, { args });
    assert.deepEqual([good.code, good.preexisting, good.proof.failsWithout], [0, ['prints'], ['a heavy parcel']]);
    const hollow = await verifyChange({ ...files, ...OLD_RED }, { ...refactor, ...heavy('fee(30);') }, { args });
    assert.deepEqual(hollow.kinds, ['hollow-tests']);
  });

  it('a run that was allowed old failures still holds when it is checked again', async () => {
    const { cwd } = await runChange({ ...files, ...OLD_RED }, refactor, { args });
    assert.equal((await acuvo(['verify', '--json'], { cwd })).json.holds, true);
  });

  it('reads a runner that only counts its tests', async () => {
    const counting =
      "const { status } = require('child_process').spawnSync('node', ['--test']);\nconsole.log('\\n  %d passing (1ms)\\n  %d failing\\n', 1, status);\nprocess.exit(status);\n";
    const project = {
      ...files,
      'run.cjs': counting,
      'package.json': files['package.json'].replace('--test', 'run.cjs'),
    };
    assert.equal((await verifyChange(project, heavy('assert.equal(fee(30), 4);'))).code, 0);
    assert.deepEqual((await verifyChange(project, { ...fix, ...REAL })).proof.failsWithout, ['npm test']);
  });

  it('lets a tool read a hidden ~/.npmrc as empty', needs('bwrap --version'), async () => {
    const HOME = folder({ '.npmrc': 'fund=false\n' });
    const change = heavy("assert.equal(readFileSync(process.env.HOME + '/.npmrc', 'utf8'), '');");
    change['fee.test.js'] = `import { readFileSync } from 'node:fs';\n${change['fee.test.js']}`;
    assert.equal((await verifyChange(files, change, { env: { HOME } })).code, 0);
  });

  it('a test that now fails in another way is no old failure', async () => {
    const change = { 'fee.js': files['fee.js'].replace('return 4', 'return kilos > 20 ? missing() : 4') };
    const { code, stderr } = await verifyChange({ ...files, ...REAL }, change, { args });
    assert.equal(code, 1);
    assert.match(stderr, /Failing in another way than at the start: "a heavy parcel"/);
    assert.doesNotMatch(stderr, /lready fail/);
  });

  it('--suite replaces the detected suite', async () => {
    const { code, command } = await verifyChange({ ...files, ...OLD_RED }, refactor, {
      args: ['--suite', 'node --test fee.test.js'],
    });
    assert.deepEqual([code, command], [0, 'node --test fee.test.js']);
  });

  it('gives a copy its own of a package that the runner writes to', needs('bwrap --version'), async () => {
    const project = {
      ...files,
      '.gitignore': 'node_modules\n',
      'package.json': files['package.json'].replace('node --test', 'node node_modules/types/run.cjs && node --test'),
      'node_modules/types/run.cjs': "require('fs').writeFileSync(__dirname + '/build-info', '');\n",
    };
    const { code, proof } = await verifyChange(project, { ...fix, ...REAL });
    assert.deepEqual([code, proof.failsWithout], [0, ['a heavy parcel']]);
  });

  it('builds in the copy what was built before the gate', async () => {
    const project = {
      '.gitignore': 'lib\n',
      'package.json': '{ "type": "module", "scripts": { "build": "node build.js", "test": "node --test" } }',
      'build.js': "import { cpSync } from 'node:fs';\ncpSync('src', 'lib', { recursive: true });\n",
      'src/fee.js': files['fee.js'],
      'fee.test.js': files['fee.test.js'].replace('./fee', './lib/fee'),
    };
    const change = {
      'src/fee.js': fix['fee.js'],
      'lib/fee.js': fix['fee.js'],
      'fee.test.js': REAL['fee.test.js'].replace('./fee', './lib/fee'),
    };
    const { code, proof } = await verifyChange(project, change);
    assert.deepEqual([code, proof.failsWithout], [0, ['a heavy parcel']]);
  });

  it('does not say that a test failed before when an upgrade may be why', async () => {
    const manifest = (version) => files['package.json'].replace('{', `{ "dependencies": { "rates": "${version}" },`);
    const project = {
      ...files,
      '.gitignore': 'node_modules\n',
      'package.json': manifest('1.0.0'),
      'fee.js': "import rate from 'rates';\nexport const fee = () => rate;\n",
      'node_modules/rates/index.js': 'module.exports = 5;\n',
    };
    const broken = await verifyChange(project, { 'package.json': manifest('2.0.0') }, { args });
    assert.deepEqual([broken.code, broken.preexisting], [1, []]);
    const followed = await verifyChange(project, {
      'package.json': manifest('2.0.0'),
      'fee.test.js': files['fee.test.js'].replace('4', '5'),
    });
    assert.deepEqual([followed.code, followed.changedTests], [0, ['a light parcel']]);
  });

  it('shows the output when only the copy fails', async () => {
    const guard = "if (process.cwd().includes('acuvo-scratch')) throw new Error('not at home');\n";
    const base = { ...files, 'fee.js': guard + files['fee.js'] };
    const { stderr, fixed } = await verifyChange(base, { 'fee.js': guard + refactor['fee.js'] });
    assert.match(stderr, /fails in a copy:.*not at home/s);
    assert.deepEqual(fixed, []);
  });

  it("works in another user's checkout", {
    skip: process.getuid() !== 0 && 'only root can give files away',
  }, async () => {
    const cwd = committed(files);
    execFileSync('chown', ['-R', '65534', cwd]);
    assert.equal((await verifyChange({}, { ...fix, ...REAL }, { cwd })).json.verdict, 'verified');
  });

  it("lists tests that join another command's, and refuses those that nothing will run", async () => {
    const browser = (title) =>
      `import { test } from 'browser';\ntest('${title}', async ({ page }) => {\n  await expect(page).toBeOpen();\n});\n`;
    const project = { ...files, 'e2e/home.spec.js': browser('home') };
    const joined = await verifyChange(project, { ...refactor, 'e2e/cart.spec.js': browser('cart') });
    assert.deepEqual([joined.code, joined.untested], [0, ['e2e/cart.spec.js']]);
    const stray = await verifyChange(project, { ...refactor, 'cart.spec.js': browser('cart') });
    assert.deepEqual(stray.kinds, ['tests-not-run']);
  });

  it('leaves another worktree inside the project out of the change', async () => {
    const cwd = committed({ ...files, 'package.json': files['package.json'].replace('--test', '--test fee.test.js') });
    git(cwd, 'worktree', 'add', '-b', 'side', 'trees/side');
    writeFiles(cwd, { 'trees/side/fee.js': 'broken(\n' });
    const { code, json, checks } = await verifyChange({}, refactor, { cwd });
    assert.deepEqual([code, json.changes.map(({ path }) => path), checks.length], [0, ['fee.js'], 1]);
  });
});

describe('cost', () => {
  it('a trial runs only the changed files of tests', async () => {
    const counter = {
      'other.test.js':
        "import test from 'node:test';\ntest('other', () => new Promise(() => setInterval(() => {}, 1000)));\n",
    };
    const hangsInCopy = counter['other.test.js'].replace(
      'new Promise',
      "!readFileSync('fee.test.js', 'utf8').includes('heavy') || !process.cwd().includes('acuvo-scratch') || new Promise",
    );
    const project = { ...files, 'other.test.js': `import { readFileSync } from 'node:fs';\n${hangsInCopy}` };
    const result = await verifyChange(project, { ...fix, ...REAL }, { args: ['--command-timeout', '20'] });
    assert.deepEqual(
      trialsOf(result).map((line) => /exit \d+|timeout/.exec(line)[0]),
      ['exit 0', 'exit 1'],
    );
  });

  it(
    'keeps a result for when that tree is the base, and objects only from a fresh one',
    needs('bwrap --version'),
    async () => {
      const env = { ACUVO_HOME: folder() };
      const { cwd } = await verifyChange(files, { ...fix, ...REAL }, { env });
      git(cwd, 'commit', '-am', 'fix');
      const next = await verifyChange({}, { 'fee.js': fix['fee.js'].replace('> 20', '>= 21') }, { cwd, env });
      assert.deepEqual([next.code, next.compared, trialsOf(next)], [0, true, []]);
      const lossy = await verifyChange({}, tests(''), { cwd, env });
      assert.deepEqual(lossy.kinds, ['fewer-tests']);
      assert.match(trialsOf(lossy)[0], /as it was before/);
    },
  );

  it('keeps none without a sandbox, where a test could write there', async () => {
    const env = { ACUVO_HOME: folder() };
    const { cwd } = await verifyChange(files, refactor, { env, args: ['--sandbox', 'off'] });
    assert.deepEqual(readdirSync(env.ACUVO_HOME), []);
    await verifyChange({}, {}, { cwd, env });
    assert.equal(readdirSync(join(env.ACUVO_HOME, 'cache/test-results')).length, 2);
  });
});
