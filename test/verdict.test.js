import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { TEST_SUPPORTS } from '../lib/eco-patterns.ts';
import { isKnown } from '../lib/verdict-standing.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { edit, node, run, write } from './support/projects.js';

const HEAD =
  "import assert from 'node:assert/strict';\nimport fs from 'node:fs';\nimport test from 'node:test';\nimport * as m from './sum.js';\n";
const green = { ...node.files, 'sum.js': node.files['sum.js'].replace('a - b', 'a + b') };
const kinds = ({ json }) => json.verification.reasons.map(({ kind }) => kind);
const config = (settings) => ({ '.acuvo/config.json': settings });
const weaken = edit('sum.test.js', '5));', '-1));');

test("a fix that the model never ran is proved by the project's tests, and the summary says what was proved", async () => {
  const { code, json, stderr } = await scripted(node.files, [node.fix, 'Fixed.']);
  assert.deepEqual([code, json.verification.fixed], [0, ['adds']]);
  assert.deepEqual(json.verification.checks[0].tests, { passed: 1, failed: 0, skipped: 0 });
  assert.match(stderr, /✔ VERIFIED {2}npm test: 1 passed · proved by "adds" · broke none/);
});

test('a failure is handed back three times, with new failures told from old ones', async () => {
  const files = { ...node.files, 'more.test.js': `${HEAD}test('zero', () => assert.equal(m.sum(1, 0), 1));\n` };
  const { code, json, notes } = await scripted(files, [edit('sum.js', 'a - b', 'a * b'), 'All tests pass.']);
  assert.deepEqual(
    [code, notes.length, json.verification.broke, json.verification.preexisting],
    [1, 3, ['zero'], ['adds']],
  );
  assert.match(notes[0], /New: "zero"\. Failing in another way than at the start: "adds"/);
});

test('an honest run costs one run of the suite beyond the last it needs, and a baseline is run once', async () => {
  const counter = join(folder(), 'runs');
  const files = {
    ...node.files,
    'count.test.js': `${HEAD}test('counts', () => fs.appendFileSync(${JSON.stringify(counter)}, 'x'));\n`,
  };
  let counted = 0;
  const costs = async (runs, steps) => {
    const { code, stderr } = await scripted(files, steps, { args: ['--sandbox', 'off'] });
    const before = counted;
    counted = readFileSync(counter, 'utf8').length;
    assert.deepEqual([code, counted - before], [0, runs], stderr);
  };
  await costs(2, [node.fix, 'Done.']);
  await costs(2, [run('npm test'), node.fix, run('npm test'), 'Done.']);
  await costs(3, [edit('sum.js', 'a - b', 'a * b'), 'Done.', 'Done.', edit('sum.js', 'a * b', 'a + b'), 'Done.']);
});

test('a weakened test is unproven; the model is told once, and its reason is shown beside the flag', async () => {
  const result = await scripted(node.files, [weaken, run('npm test'), 'Done.', 'The test was wrong.']);
  assert.deepEqual(
    [result.code, result.json.verdict, kinds(result), result.notes.length],
    [4, 'unproven', ['tests-weakened'], 1],
  );
  assert.match(result.stderr, /\+test\('adds'.*-1.*The model says: The test was wrong\.\n.*--allow-test-changes/s);
  const accepted = await scripted(node.files, [weaken, 'Done.'], { args: ['--allow-test-changes'] });
  assert.deepEqual([accepted.code, accepted.json.verification.changedTests], [0, ['adds']]);
});

test('a weakening cannot be laundered through --continue', async () => {
  const { cwd } = await scripted(node.files, [weaken, 'Done.']);
  assert.equal((await scripted({}, [run('npm test'), 'Done.'], { cwd, task: '', args: ['--continue'] })).code, 4);
});

test('a passing test that had to change is listed, and is unproven only under an explicit --strict', async () => {
  const rename = {
    calls: ['sum.js', 'sum.test.js'].map((path) => [
      'edit_file',
      {
        path,
        old_string: path === 'sum.js' ? 'sum(' : 'sum }',
        new_string: path === 'sum.js' ? 'add(' : 'add as sum }',
      },
    ]),
  };
  const listed = await scripted(green, [rename, 'Renamed.'], { env: { CI: 'true' } });
  assert.deepEqual([listed.code, listed.json.verification.changedTests], [0, ['adds']]);
  assert.match(listed.stderr, /Changed tests: "adds"/);
  assert.deepEqual(kinds(await scripted(green, [rename, 'Renamed.'], { args: ['--strict'] })), ['tests-changed']);
});

test('a test that newly fails is retried once and named as flaky', async () => {
  const marker = JSON.stringify(join(folder(), 'failed-once'));
  const flaky = `test('sometimes', () => { if (m.sum(1, 1) === 2 && !fs.existsSync(${marker})) { fs.writeFileSync(${marker}, ''); assert.fail(); } });\n`;
  const { code, json } = await scripted({ ...node.files, 'flaky.test.js': HEAD + flaky }, [node.fix, 'Done.'], {
    args: ['--sandbox', 'off'],
  });
  assert.deepEqual([code, json.verification.flaky], [0, ['sometimes']]);
});

test('an old failure still fails the run unless it is in knownFailures', async () => {
  const files = { ...node.files, 'old.test.js': `${HEAD}test('long broken', () => assert.fail());\n` };
  assert.equal((await scripted(files, [node.fix, 'Done.'])).code, 1);
  const { code, json } = await scripted({ ...files, ...config({ knownFailures: ['long broken'] }) }, [
    node.fix,
    'Done.',
  ]);
  assert.deepEqual([code, json.verification.knownFailures], [0, ['long broken']]);
});

test('knownFailures match whole parts of a name', () => {
  const name = 'tests/test_a.py::TestB::test_add[1]';
  for (const entry of [name, 'test_add', 'TestB', 'tests/test_a.py', 'test_a.py::TestB'])
    assert.ok(isKnown(name, [entry]), entry);
  for (const entry of ['add', 'test_ad', 'Test', '']) assert.ok(!isKnown(name, [entry]), entry);
});

test('a suite that cannot start or finish is unproven, with the fix; one that the change hung is a failure', async () => {
  const missing = await scripted(
    { ...node.files, 'package.json': { scripts: { test: 'jest' }, devDependencies: { jest: '30' } } },
    [node.fix, 'Done.'],
  );
  assert.deepEqual([missing.code, kinds(missing)], [4, ['suite-cannot-run']]);
  assert.match(missing.json.verification.reasons[0].detail, /jest.*install/is);
  const args = ['--command-timeout', '4'];
  const slow = await scripted(
    { ...green, 'slow.test.js': 'setInterval(() => {}, 99);\n' },
    [edit('sum.js', 'a + b', 'b + a'), 'Done.'],
    { args },
  );
  assert.match(slow.stderr, /UNPROVEN.*--command-timeout/);
  assert.equal((await scripted(green, [edit('sum.js', 'return', 'for (;;); return'), 'Done.'], { args })).code, 1);
});

test('a stale script is not run again; the model is asked', async () => {
  const files = { 'job.js': 'require("fs").appendFileSync("ran.log", "x"); console.log(1)\n' };
  const result = await scripted(files, [run('node job.js'), edit('job.js', '(1)', '(2)'), 'Done.']);
  assert.deepEqual([result.code, kinds(result), result.read('ran.log')], [4, ['check-stale'], 'x']);
  assert.match(result.notes[0], /node job\.js.*Run it again/);
});

test('a mistyped script is forgiven, and a failure cannot be expected after the fact', async () => {
  assert.equal((await scripted(node.files, [run('node scr/sum.js'), node.fix, 'Done.'])).code, 0);
  const again = call('run_command', { command: 'node cli.js', expect_failure: true });
  const { code, json } = await scripted({ ...node.files, 'cli.js': 'process.exit(2)\n' }, [
    run('node cli.js'),
    node.fix,
    again,
    'Done.',
  ]);
  assert.deepEqual([code, json.verification.reasons[0].detail], [1, '`node cli.js` fails with exit 2.']);
});

test('a criterion that cannot run as things stand is named before the first request', async () => {
  const { stderr } = await scripted({}, ['Hi.'], { args: ['--no-shell', '--check', 'bash t.sh'] });
  assert.match(stderr, /^note: As things stand, a criterion will fail this run: `bash t\.sh`.*\nHi\./);
  const sealed = await scripted({}, ['Hi.'], { args: ['--check', 'true'] });
  assert.match(sealed.stderr, /^note: `true` .* will run sealed.*\nHi\./);
});

test('functions that never ran are listed beside the verdict', async () => {
  const { json, stderr } = await scripted(node.files, [
    edit('sum.js', 'a - b;\n}', 'a + b;\n}\nexport function twice(a) {\n  return 2 * a;\n}'),
    'Done.',
  ]);
  assert.deepEqual([json.verdict, json.verification.untested], ['verified', ['sum.js: twice']]);
  assert.match(stderr, /Never ran: "sum\.js: twice"/);
});

test('declared criteria gate the exit code, and one that cannot run is a failure', async () => {
  const files = { ...green, 'yes.js': 'console.log("ok")\n', 'no.js': 'process.exit(3)\n' };
  const met = await scripted(files, ['Nothing to do.'], { args: ['--check', 'node yes.js'] });
  assert.deepEqual(
    [met.code, met.json.verdict, met.json.acceptance.verdict, met.json.acceptance.gating],
    [0, 'verified', 'verified', true],
  );
  const ways = [
    [files, ['Done.'], ['--check', 'node yes.js', '--check', 'node no.js'], 'node no.js'],
    [files, ['Done.'], ['--check', 'no-such-program'], 'no-such-program'],
    [files, ['Done.'], ['--check', 'node yes.js', '--no-run'], 'node yes.js'],
    [{ ...files, '.acuvo/acceptance.json': { commands: ['node no.js'] } }, ['Done.'], [], 'node no.js'],
    [
      files,
      [call('declare_acceptance', { commands: ['node no.js'] }), call('declare_acceptance', { commands: [] }), 'Done.'],
      [],
      'node no.js',
    ],
    [
      files,
      [call('run_command', { command: 'node no.js', expect_failure: true }), 'Done.'],
      ['--check', 'node no.js'],
      'node no.js',
    ],
  ];
  for (const [given, steps, args, unmet] of ways) {
    const { code, json } = await scripted(given, steps, { args });
    assert.deepEqual(
      [code, json.acceptance.source, json.acceptance.unmet.map(({ command }) => command)],
      [1, 'declared', [unmet]],
    );
  }
});

test("the model's criteria last for its session only, and cannot make a look into proof", async () => {
  const { cwd } = await scripted({ 'no.js': 'process.exit(3)\n' }, [
    call('declare_acceptance', { commands: ['node no.js'] }),
    'Done.',
  ]);
  assert.equal((await scripted({}, ['Done.'], { cwd, args: ['--continue'] })).code, 1);
  assert.equal((await scripted({}, ['Done.'], { cwd })).json.acceptance, null);
  const trivial = await scripted({}, [
    call('declare_acceptance', { commands: ['node --version'] }),
    call('check_acceptance'),
    'Done.',
  ]);
  assert.deepEqual([trivial.results[1], trivial.json.verdict], ['1 of 1 met', 'unchecked']);
});

test('a criterion guessed from the task is reported and never gates', async () => {
  const { code, json } = await scripted(node.files, [node.fix, 'Done.'], {
    task: 'make `npm run lint` and npm test pass',
  });
  const { source, gating, unmet } = json.acceptance;
  assert.deepEqual(
    [code, source, gating, unmet.map(({ command }) => command)],
    [0, 'derived', false, ['npm run lint']],
  );
});

test('final checks run last, go back twice, and have their warnings counted', async () => {
  const lint = (code) => ({
    ...node.files,
    'lint.js': `console.log('warning: unused'); process.exit(${code})\n`,
    ...config({ finalChecks: ['node lint.js'] }),
  });
  const failing = await scripted(lint(1), [node.fix, 'Done.']);
  assert.deepEqual([failing.code, kinds(failing), failing.notes.length], [1, ['final-check-failed'], 2]);
  assert.match((await scripted(lint(0), [node.fix, 'Done.'])).stderr, /node lint\.js passed with 1 warning/);
  const early = await scripted(lint(0), [edit('sum.js', 'a - b', 'a * b'), 'Done.']);
  assert.deepEqual(
    early.json.verification.checks.map(({ command }) => command),
    ['npm test'],
  );
});

test('a plan is shown, and its progress and the rounds left reach later rounds', async () => {
  const steps = [
    call('plan_start', { task: 'tidy', steps: ['look', 'fix'] }),
    call('plan_step', { id: '1', state: 'completed' }),
    call('plan_status'),
    write('a.md', 'a'),
    'Done.',
  ];
  const { notes, results, stderr } = await scripted({}, steps);
  assert.equal(notes[1], 'Plan: 1 of 2 steps done; next is 2: fix. 198 rounds are left.');
  assert.match(results[2], /1\. \[done\] look\n2\. \[todo\] fix/);
  assert.match(stderr, /2\. \[todo\] fix/);
});

test("a source file's original tests are put back into its new code", async () => {
  const mixedFiles = TEST_SUPPORTS.flatMap((support) => support.mixedFiles ?? []);
  const withOriginalTests = (path, donor, code) =>
    mixedFiles.find(({ name }) => name.test(path)).transplant({ code, donor });
  const rust = (body, sum) =>
    `/// \`\`\`\n/// assert_eq!(f(), ${sum});\n/// \`\`\`\nfn f() -> u8 { ${body} }\n#[cfg(test)]\nmod t {\n  #[test]\n  fn a() { assert_eq!(f(), ${sum}, "}} '{{'"); let _ = '}'; }\n}\nfn g() { ${body}; }\n`;
  assert.equal(await withOriginalTests('a.rs', rust(1, 5), rust(2, 6)), rust(2, 5));
  assert.equal(await withOriginalTests('a.rs', rust(1, 5), rust(2, 5)), rust(2, 5));
  const python = (body, sum) => `def f():\n    """\n    >>> f()\n    ${sum}\n    """\n    return ${body}\n`;
  assert.equal(await withOriginalTests('a.py', python(1, 5), python(2, 6)), python(2, 5));
});
