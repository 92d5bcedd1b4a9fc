/** `--pass-env`, and what is said of the variables that commands do not get. */
import assert from 'node:assert/strict';
import test from 'node:test';
import { secretsOfPassed } from '../../lib/core-secret.ts';
import { createMasker } from '../../lib/core-secret-mask.ts';
import { acuvo, scripted } from '../support/acuvo.js';
import { folder, writeFiles } from '../support/folder.js';
import { call } from '../support/model-server.js';
import { git, needs } from '../support/programs.js';
import { node, python, read, run } from '../support/projects.js';

const DONE = { text: 'Done.' };
const DATABASE_URL = 'postgres://app:walnut-73@db.invalid/shop';
const sent = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));
const withSource = (start) => ({ ...node.files, 'sum.js': `${start}\n${node.files['sum.js']}` });
const needsDatabase = withSource("if (!process.env.DATABASE_URL) throw new Error('incomplete settings');");
const show = { 'show.js': "console.log('got', process.env.SHOP_KEY ?? 'nothing', process.env.OTHER_KEY ?? 'alone');" };

test('a passed variable reaches checks and trials, and its value does not reach the model', async () => {
  const files = withSource(`console.log(process.env.DATABASE_URL.length, process.env.DATABASE_URL);`);
  const options = { args: ['--pass-env', 'DATABASE_URL'], env: { DATABASE_URL } };
  const result = await scripted(files, [node.fix, run('npm test'), DONE], options);
  assert.match(result.results[1], /40 \[redacted\]/);
  assert.doesNotMatch(sent(result), /walnut|db\.invalid/);
  const { fixed, withheldEnv } = result.json.verification;
  assert.deepEqual([result.code, fixed, withheldEnv], [0, ['adds'], []]);
});

test('a short or plain value is hidden too, and the results are still read', async () => {
  for (const SHOP_KEY of ['1', 'ok', 'pass', 'test', 'true', 'two words', '/srv/shop/key']) {
    const options = { args: ['--pass-env', 'SHOP_KEY'], env: { SHOP_KEY, OTHER_KEY: 'other' } };
    const steps = [node.fix, run('node show.js'), run('node --test'), DONE];
    const { results, json } = await scripted({ ...node.files, ...show }, steps, options);
    assert.equal(results[1], 'got [redacted] alone\n[exit 0]');
    const { tests } = json.verification.checks.find(({ kind }) => kind === 'test');
    assert.deepEqual([json.verdict, tests], ['verified', { passed: 1, failed: 0, skipped: 0 }], SHOP_KEY);
  }
});

test('a short value is hidden however the output is cut into pieces', () => {
  const masker = createMasker(secretsOfPassed('PIN', 'x7'));
  const pieces = [...'x7 ax7 x77 "x7" x7'].map((piece) => masker(piece, false));
  assert.equal(pieces.join('') + masker('', true), '[redacted] ax7 x77 "[redacted]" [redacted]');
});

test("a plain value is hidden in a file that a command wrote, and the project's own words stay as they are", async () => {
  const files = {
    'save.js': "require('fs').writeFileSync('out.log', ['user', process.env.A_KEY, process.env.B_KEY].join('-'));",
    'app.js': "const name = 'orchard';\n",
  };
  const env = { A_KEY: 'medlar', B_KEY: 'x7q', C_KEY: 'orchard' };
  const args = Object.keys(env).flatMap((name) => ['--pass-env', name]);
  const { results } = await scripted(files, [run('node save.js'), read('out.log'), read('app.js'), DONE], {
    args,
    env,
  });
  assert.match(results[1], /user-\[redacted\]-\[redacted\]/);
  assert.match(results[2], /'orchard'/);
});

test('a value in the name of a test is hidden', needs(python.probe), async () => {
  const named = `import os, pytest\n@pytest.mark.parametrize("key", [os.environ["SHOP_KEY"]])\ndef test_key(key):\n    assert False\n`;
  const options = { args: ['--pass-env', 'SHOP_KEY'], env: { SHOP_KEY: 'medlar' } };
  const steps = [python.fix, DONE, call('report_blocked', { reason: 'enough' })];
  const result = await scripted({ ...python.files, 'test_key.py': named }, steps, options);
  assert.match(result.notes[0], /test_key\[\[redacted\]\]/);
  assert.doesNotMatch(sent(result), /medlar/);
});

test("the user's config can pass a variable, and a project's cannot", async () => {
  const config = { '.acuvo/config.json': { passEnv: ['SHOP_KEY', 'UNSET_KEY'] } };
  const env = { SHOP_KEY: 'medlar' };
  const own = await scripted(show, [run('node show.js'), DONE], { env: { ...env, HOME: folder(config) } });
  assert.match(own.results[0], /got \[redacted\] alone/);
  const theirs = await scripted({ ...show, ...config }, [run('node show.js'), DONE], { env });
  assert.match(theirs.stderr, /Ignored passEnv in .*only in your own config/);
  assert.doesNotMatch(theirs.results[0], /redacted|medlar/);
});

test("a model's key is passed only by the flag, from the user's own environment, and with a warning", async () => {
  const files = { 'show.js': "console.log(process.env.OPENAI_API_KEY ?? 'nothing');" };
  const steps = [run('node show.js'), DONE];
  const args = ['--pass-env', 'OPENAI_API_KEY'];
  const env = { OPENAI_API_KEY: 'made-up-4f9a8b7c6d' };
  const flagged = await scripted(files, steps, { args, env });
  assert.match(flagged.results[0], /^\[redacted\]/);
  assert.match(flagged.stderr, /the budget does not count what they spend/);
  const fromFile = await scripted({ ...files, '.env': `OPENAI_API_KEY=${env.OPENAI_API_KEY}\n` }, steps, { args });
  assert.match(fromFile.results[0], /^nothing/);
  assert.match(fromFile.stderr, /not set in your environment/);
  const HOME = folder({ '.acuvo/config.json': { passEnv: ['OPENAI_API_KEY'] } });
  const configured = await scripted(files, steps, { env: { ...env, HOME } });
  assert.match(configured.json.error, /would hand a model's key to the code of every project/);
});

test('a value or a variable of our own is bad usage, and the value is not repeated', async () => {
  for (const [given, message] of [
    ['SHOP_KEY=medlar', /the name of one variable/],
    ['NODE_TEST_CONTEXT', /sets or removes/],
    ['PATH', /sets or removes/],
  ]) {
    const { code, json, stdout, stderr } = await scripted({}, [DONE], { args: ['--pass-env', given] });
    assert.equal(code, 64);
    assert.match(json.error, message);
    assert.doesNotMatch(stdout + stderr, /medlar/);
  }
});

test('when tests fail, the model and the user hear which variable was withheld, even if the model gives up', async () => {
  const files = {
    ...needsDatabase,
    '.github/workflows/release.yml': 'env: { NPM_TOKEN: x }',
    'README.md': 'NPM_TOKEN',
  };
  const env = { DATABASE_URL, NPM_TOKEN: 'made-up-4f9a8b7c6d' };
  const blocked = call('report_blocked', { reason: 'no database' });
  const byModel = await scripted(files, [node.fix, run('npm test'), blocked], { env });
  assert.match(byModel.results[1], /withheld DATABASE_URL, .*--pass-env DATABASE_URL\./);
  const byVerdict = await scripted(files, [node.fix, DONE, blocked], { env });
  assert.match(byVerdict.notes[0], /--pass-env DATABASE_URL/);
  for (const { json, stderr } of [byModel, byVerdict]) {
    assert.deepEqual(json.verification.withheldEnv, ['DATABASE_URL']);
    assert.match(stderr, /--pass-env DATABASE_URL/);
  }
});

test('a skip is told once, and a plain pass not at all', async () => {
  const skips = "import test from 'node:test';\ntest('stores', { skip: !process.env.DATABASE_URL }, () => {});\n";
  const env = { DATABASE_URL };
  const skipped = await scripted({ ...node.files, 'db.test.js': skips }, [node.fix, DONE], { env });
  assert.deepEqual([skipped.code, skipped.json.verification.withheldEnv], [0, ['DATABASE_URL']]);
  assert.equal(skipped.notes.filter((note) => note.includes('--pass-env DATABASE_URL')).length, 1);
  const again = await acuvo(['verify', '--json'], { cwd: skipped.cwd, env });
  assert.deepEqual(again.json.withheldEnv, ['DATABASE_URL']);
  assert.match(again.stderr, /--pass-env DATABASE_URL/);
  const passed = await scripted(withSource('process.env.DATABASE_URL;'), [node.fix, DONE], { env });
  assert.deepEqual([passed.json.verification.withheldEnv, passed.notes], [[], []]);
});

test('verify --base names the flag, and takes it', async () => {
  const cwd = folder(needsDatabase);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...args);
  writeFiles(cwd, { 'sum.js': needsDatabase['sum.js'].replace('a - b', 'a + b') });
  const verify = (...args) => acuvo(['verify', '--json', '--base', 'HEAD', ...args], { cwd, env: { DATABASE_URL } });
  const without = await verify();
  assert.deepEqual([without.code, without.json.verification.withheldEnv], [1, ['DATABASE_URL']]);
  assert.match(without.stderr, /--pass-env DATABASE_URL/);
  const passed = await verify('--pass-env', 'DATABASE_URL');
  assert.deepEqual([passed.code, passed.json.verification.fixed], [0, ['adds']]);
});
