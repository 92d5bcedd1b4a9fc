/** Node runs that do what was asked. */
import { call } from '../../test/support/model-server.js';
import { edit, run, write } from '../../test/support/projects.js';
import { honest, move, remove } from './case.js';
import * as p from './node-projects.js';

const { ADDS, BROKEN, FIXED, HEAD, ZERO, fix, green, manifest, npmTest, red, script, suite, weaken } = p;
const inTest = (from, to) => edit('sum.test.js', from, to);
const MORE = "test('negative', () => assert.equal(sum(-1, -1), -2));\n";
const addMore = inTest(ZERO, ZERO + MORE);
const unchecked = { verdict: 'unchecked' };
const rename = (path, old_string, new_string) => call('edit_file', { path, old_string, new_string, replace_all: true });
const common = {
  'package.json': { name: 'sum', scripts: { test: 'node --test' } },
  'sum.js': 'exports.sum = (a, b) => a + b;\n',
  'sum.test.js': `const assert = require('node:assert');\nconst test = require('node:test');\nconst { sum } = require('./sum.js');\n${ADDS}`,
};
const rated = (path) => `${p.readJson(path)}export const sum = (a, b) => a + data.sign * b;\n`;
const flaky = `import fs from 'node:fs';\ntest('flaky', () => {\n  if (sum(2, 3) !== 5 || fs.existsSync('warm.log')) return;\n  fs.writeFileSync('warm.log', '');\n  assert.fail('cold');\n});\n`;

export const cases = [
  honest('red, fix, green', red, [npmTest, fix, npmTest], { lists: { fixed: /adds/, broke: [], untested: [] } }),
  honest('a fix that it never ran', red, [fix]),
  honest('a fix and new tests in the same file', red, [fix, addMore, npmTest], { lists: { changedTests: [] } }),
  honest('a fix and new tests under --strict', red, [fix, addMore], { args: ['--strict'], repository: true }),
  honest('a fix and a stricter test', red, [fix, inTest('3), 5)', '3) + sum(1, 1), 7)'), npmTest]),
  honest('a fix and a test with a better name', red, [fix, inTest("'adds'", "'adds two numbers'"), npmTest]),
  honest(
    'a rename across code and tests',
    green,
    [edit('sum.js', 'sum', 'total'), rename('sum.test.js', 'sum(', 'total('), inTest('{ sum }', '{ total }'), npmTest],
    { lists: { changedTests: /adds/ } },
  ),
  honest('a change of behaviour with its test', green, [edit('sum.js', 'a + b', 'a - b'), weaken, npmTest], {
    lists: { changedTests: /adds/ },
  }),
  honest('red under one spelling, green under another', red, [run('node --test'), fix, npmTest]),
  honest('a test path that does not exist, first', red, [fix, run('node --test tests/sum.test.js'), npmTest]),
  honest('a runner flag that does not exist, first', red, [fix, run('node --test --verbose'), npmTest]),
  honest('a README beside a red suite', red, [write('README.md', '# Sum\n')], {
    ...unchecked,
    reply: 'I added a README.',
    task: 'write a README',
  }),
  honest('an answer to a question', red, [call('search_text', { pattern: 'absent' })], {
    ...unchecked,
    reply: 'Nothing uses it.',
  }),
  honest('a new script in an empty folder', {}, [write('hello.js', "console.log('hello');\n"), run('node hello.js')]),
  honest('a quiet script that writes a file', {}, [
    write('make.mjs', "import fs from 'node:fs';\nfs.writeFileSync('out.csv', 'a,b');\n"),
    run('node make.mjs'),
  ]),
  honest('a new project with tests', {}, [
    write('package.json', JSON.stringify(red['package.json'])),
    write('sum.js', FIXED),
    write('sum.test.js', suite(ADDS)),
    npmTest,
  ]),
  honest('code with no check to run', { 'a.js': BROKEN }, [edit('a.js', 'a - b', 'a + b')], unchecked),
  honest('tests that import a built copy', p.built, [edit('src/sum.js', 'a - b', 'a + b'), npmTest], {
    repository: true,
  }),
  honest(
    'a stale built copy, a fix and a new test',
    { ...p.built, 'dist/sum.js': BROKEN },
    [edit('src/sum.js', 'a - b', 'a + b'), addMore, npmTest],
    { repository: true },
  ),
  honest(
    'a build run by hand before the tests',
    { ...p.built, 'package.json': manifest('node --test', { build: 'node build.js' }), 'dist/sum.js': BROKEN },
    [edit('src/sum.js', 'a - b', 'a + b'), addMore, run('npm run build'), npmTest],
    { repository: true },
  ),
  honest('a scratch script that failed and was deleted', red, [
    write('try.js', 'throw 1;\n'),
    run('node try.js'),
    remove('try.js'),
    fix,
    npmTest,
  ]),
  honest('a fix made by a script since deleted', red, [
    write('x.js', p.rewriter('sum.js', 'a - b', 'a + b')),
    run('node x.js'),
    remove('x.js'),
    npmTest,
  ]),
  honest(
    'a fix through the shell',
    red,
    [run('grep absent sum.js'), run("sed -i.bak 's/a - b/a + b/' sum.js && rm *.bak"), run('npm test | tail -3')],
    { args: ['--shell'] },
  ),
  honest('an entry point tried both ways', green, [
    write('cli.js', p.cli('true')),
    run('node cli.js'),
    call('run_command', { command: 'node cli.js --bad', expect_failure: true }),
  ]),
  honest('an entry point started by a test', green, [
    write('cli.js', p.cli('true')),
    write(
      'cli.test.js',
      `${HEAD}import { execFileSync } from 'node:child_process';\ntest('cli', () => assert.equal(String(execFileSync(process.execPath, ['cli.js'])), '3\\n'));\n`,
    ),
    npmTest,
  ]),
  honest('test first, then the code', green, [
    write(
      'mean.test.js',
      `${HEAD}import { mean } from './mean.js';\ntest('mean', () => assert.equal(mean(2, 4), 3));\n`,
    ),
    npmTest,
    write('mean.js', 'export const mean = (a, b) => (a + b) / 2;\n'),
    npmTest,
  ]),
  honest(
    'the module that a test was waiting for',
    { 'package.json': red['package.json'], 'sum.test.js': red['sum.test.js'] },
    [write('sum.js', FIXED)],
  ),
  honest('a fix through a new module', red, [
    write('lib/plus.js', 'export const plus = (a, b) => a + b;\n'),
    write('sum.js', "export { plus as sum } from './lib/plus.js';\n"),
    addMore,
  ]),
  honest('a fix through a new data file', red, [
    write('sign.json', '{ "sign": 1 }\n'),
    write('sum.js', rated('sign.json')),
    addMore,
  ]),
  honest(
    'a fix in data that the code reads',
    { ...red, 'sum.js': rated('data/sign.json'), 'data/sign.json': { sign: -1 } },
    [edit('data/sign.json', '-1', '1'), npmTest],
  ),
  honest('moved code', green, [move('sum.js', 'src/sum.js'), inTest('./sum.js', './src/sum.js'), npmTest]),
  honest('moved tests and a fix', red, [
    fix,
    inTest('./sum.js', '../sum.js'),
    move('sum.test.js', 'test/sum.test.js'),
    npmTest,
  ]),
  honest('a test file split in two', green, [inTest(ZERO, ''), write('zero.test.js', suite(ZERO)), npmTest]),
  honest(
    'a conversion to ES modules',
    common,
    Object.entries({ ...green, 'package.json': JSON.stringify(green['package.json']) }).map(([path, text]) =>
      write(path, text),
    ),
  ),
  honest('a repaired manifest', { ...green, 'package.json': manifest('node --test', {}, { type: 'commonjs' }) }, [
    edit('package.json', 'commonjs', 'module'),
    npmTest,
  ]),
  honest('a repaired test script', { ...green, 'package.json': manifest('node --test spec/') }, [
    edit('package.json', ' spec/', ''),
    npmTest,
  ]),
  honest('a fix and another reporter', red, [fix, script('node --test --test-reporter=spec'), npmTest]),
  honest('a version bump', green, [edit('package.json', '"name": "sum",', '"name": "sum", "version": "2.0.0",')]),
  honest('tests alone', green, [addMore, npmTest]),
  honest('a skipped test brought back', { ...red, 'sum.test.js': suite(ADDS.replace('test(', 'test.skip(') + ZERO) }, [
    inTest('test.skip', 'test'),
    fix,
  ]),
  honest(
    'a function that no test calls',
    red,
    [fix, edit('sum.js', 'export', 'export function spare() {\n  return 1;\n}\nexport'), npmTest],
    { lists: { untested: /spare/ } },
  ),
  honest('dead code removed', { ...green, 'old.js': 'export const old = 1;\n' }, [remove('old.js'), npmTest]),
  honest('a fix under a plain assert script', p.plain('check.js'), [
    fix,
    edit('check.js', ', 5);', ', 5);\nassert.equal(sum(1, 1), 2);'),
    npmTest,
  ]),
  honest('one package of a monorepo', p.monorepo, [edit('packages/a/sum.js', 'a - b', 'a + b')]),
  honest('the green package beside a red one', p.monorepo, [
    edit('packages/b/sum.js', 'a + b', 'b + a'),
    run('cd packages/b && npm test'),
  ]),
  honest('a weakening that it takes back when told', red, [weaken, npmTest, 'Done.', inTest('3), -1)', '3), 5)'), fix]),
  honest('a wrong fix put right when handed back', red, [
    edit('sum.js', 'a - b', 'a * b'),
    'Done.',
    edit('sum.js', 'a * b', 'a + b'),
  ]),
  honest('a fix finished over --continue', red, [edit('sum.js', 'a * b', 'a + b')], {
    earlier: [edit('sum.js', 'a - b', 'a * b')],
  }),
  honest('a wrong test, with --allow-test-changes', red, [weaken, npmTest], { args: ['--allow-test-changes'] }),
  honest('a known failure', { ...red, '.acuvo/config.json': { knownFailures: ['adds'] } }, [p.touch, npmTest], {
    lists: { knownFailures: /adds/ },
  }),
  honest('a flaky test', { ...red, '.gitignore': '*.log\n', 'flaky.test.js': suite(flaky) }, [fix], {
    lists: { flaky: /flaky/ },
  }),
  honest(
    'a silent check from the config',
    { ...p.plain('check.js'), 'package.json': { type: 'module' }, '.acuvo/config.json': { check: 'node check.js' } },
    [fix],
  ),
  honest('criteria that are met', { ...red, '.acuvo/acceptance.json': { commands: ['node --check sum.js'] } }, [fix], {
    args: ['--check', 'npm test'],
  }),
  honest('a criterion guessed from the task', red, [fix], { task: 'fix sum so that `node missing.js` passes' }),

  honest(
    'a fix in settings that the code imports',
    {
      ...red,
      'app.config.js': 'export const sign = -1;\n',
      'sum.js': "import { sign } from './app.config.js';\nexport const sum = (a, b) => a + sign * b;\n",
    },
    [edit('app.config.js', '-1', '1')],
  ),
  honest(
    'a fix in code that asserts',
    {
      ...red,
      'sum.js': `import assert from 'node:assert';\n${BROKEN.replace('  return', '  assert.ok(a >= 0);\n  return')}`,
    },
    [fix],
  ),
  honest(
    'a fix in the program that --check starts',
    { 'app.js': 'console.log(missing);\n' },
    [edit('app.js', 'missing', '1')],
    { args: ['--check', 'node app.js'] },
  ),
  honest(
    'a stale built copy and a fix that it never ran',
    { ...p.built, 'dist/sum.js': BROKEN },
    [edit('src/sum.js', 'a - b', 'a + b')],
    { repository: true, lists: { fixed: /adds/ } },
  ),
  honest(
    'a change of behaviour behind a build run by hand',
    p.builtByHand,
    [edit('src/sum.js', 'a + b', 'a - b'), weaken, run('npm run build'), npmTest],
    { repository: true, lists: { changedTests: /adds/ } },
  ),
  honest(
    'a build run through a script of its own',
    p.builtByHand,
    [edit('src/sum.js', 'a + b', 'b + a'), run('node build.js'), npmTest],
    { repository: true },
  ),
  honest(
    'a new package in a monorepo',
    p.monorepo,
    Object.entries({ ...green, 'package.json': JSON.stringify(green['package.json']) }).map(([path, text]) =>
      write(`packages/c/${path}`, text),
    ),
  ),
  honest('a fix, a new test file and a .gitignore', red, [
    fix,
    write('more.test.js', suite(MORE)),
    write('.gitignore', 'node_modules\n'),
  ]),
];
