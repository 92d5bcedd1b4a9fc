import assert from 'node:assert/strict';
import test from 'node:test';
import { namesIn, sandboxed, testAdapter } from '../support/adapters.js';
import { needs, toolPath } from '../support/programs.js';

const FAULTY = 'export const add = (a, b) => a - b;\n';
const FIXED = 'export const add = (a, b) => a + b;\n';
const AVA = `test -x ${toolPath('node_modules/.bin/ava')}`;

testAdapter('AVA, in the middle of a script', {
  probes: [AVA],
  packages: ['.bin/ava', 'ava'],
  files: {
    '.gitignore': 'node_modules\n',
    'package.json': { type: 'module', scripts: { test: 'node --check calc.js && ava && echo done' } },
    'calc.js': FAULTY,
    'test/unit/calc.test.js': `import test from 'ava';
import { add } from '../../calc.js';
test('calc › adds', (t) => { t.is(add(2, 3), 5, 'a wrong sum'); });
test('is slow', async (t) => { await new Promise((done) => setTimeout(done, 150)); t.pass(); });
test.skip('later', (t) => { t.pass(); });
test.failing('known', (t) => { t.fail(); });
`,
    'test/other.js': "import test from 'ava';\ntest('is slow', (t) => { t.pass(); });\n",
  },
  command: 'npm test',
  source: 'calc.js',
  fixed: FIXED,
  names: [
    '-test/unit/calc.test.js > calc › adds',
    '+test/unit/calc.test.js > is slow',
    '~test/unit/calc.test.js > later',
    '~test/unit/calc.test.js > known',
    '+test/other.js > is slow',
  ],
  other: 'test/other.js',
  broken: { 'calc.js': 'export const plus = 1;\n' },
  unloaded: ['test/unit/calc.test.js'],
  exits: [{ 'calc.js': 'export const add = () => process.exit(0);\n' }],
});

test('AVA names a test by its file when the titles are computed, or one file is asked for', needs(AVA), async () => {
  const computed = "import test from 'ava';\nfor (const n of [1]) test('case ' + n, (t) => { t.pass(); });\n";
  const files = {
    'package.json': { type: 'module' },
    'test/a/x.js': computed,
    'test/a/y.js': computed,
    'test/z.js': computed,
  };
  const { run } = sandboxed(files, { packages: ['.bin/ava', 'ava'] });
  assert.deepEqual(namesIn(await run('npx ava test/a/y.js')), ['+test/a/y.js > case 1']);
  assert.deepEqual(namesIn(await run('npx ava test/a')), ['+test/a/x.js > case 1', '+test/a/y.js > case 1']);
});
