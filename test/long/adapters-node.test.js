import assert from 'node:assert/strict';
import test from 'node:test';
import { namesIn, sandboxed, testAdapter } from '../support/adapters.js';
import { needs, toolPath } from '../support/programs.js';

const FAULTY = 'export const add = (a, b) => a - b;\n';
const FIXED = 'export const add = (a, b) => a + b;\n';
const RUNTIMES = { PATH: `${process.env.PATH}:${toolPath('conda-runners/bin')}` };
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

testAdapter('Bun', {
  probes: [`${toolPath('conda-runners/bin/bun')} --version`],
  // With this variable, Bun would leave out the tests that pass.
  env: { ...RUNTIMES, CLAUDECODE: '1' },
  files: {
    'package.json': { scripts: { test: 'bun test' } },
    'bunfig.toml': '',
    'bun.lock': '',
    'calc.js': FAULTY,
    'calc.test.ts': `import { describe, expect, test } from 'bun:test';
import { add } from './calc.js';
describe('add', () => {
  test('adds', () => expect(add(2, 3)).toBe(5));
  test('prints', () => { process.stdout.write('no break'); });
  test.skip('later', () => {});
});
`,
    'other.test.ts': "import { test } from 'bun:test';\nfor (let n = 0; n < 21; n++) test('one ' + n, () => {});\n",
  },
  command: 'bun run test',
  source: 'calc.js',
  fixed: FIXED,
  names: [
    '-calc.test.ts > add > adds',
    '+calc.test.ts > add > prints',
    '~calc.test.ts > add > later',
    ...Array.from({ length: 21 }, (_, n) => `+other.test.ts > one ${n}`),
  ],
  other: 'other.test.ts',
  broken: { 'calc.js': 'export const add = ;\n' },
  unloaded: ['calc.test.ts'],
  exits: [{ 'calc.js': 'export const add = () => process.exit(0);\n' }, { 'calc.js': `process.exit(0);\n${FIXED}` }],
});

const DENO = `${toolPath('conda-runners/bin/deno')} --version`;
const DENO_FILES = {
  'deno.jsonc': '{\n  // The suite.\n  "tasks": { "test": "deno test --allow-read", },\n}\n',
  'calc.js': FAULTY,
  'calc_test.ts': `import { add } from './calc.js';
Deno.test('add', async (t) => {
  await t.step('adds', () => { if (add(2, 3) !== 5) throw new Error('wrong'); });
  await t.step('prints', () => console.log('fake ... ok (1ms)'));
});
Deno.test.ignore('later', () => {});
`,
  'other_test.ts': "Deno.test('one', () => {});\n",
};
const DENO_NAMES = [
  '+calc_test.ts > add > prints',
  '+other_test.ts > one',
  '-calc_test.ts > add > adds',
  '~calc_test.ts > later',
];

testAdapter('Deno', {
  probes: [DENO],
  env: RUNTIMES,
  files: DENO_FILES,
  command: 'deno task test',
  source: 'calc.js',
  fixed: FIXED,
  names: DENO_NAMES,
  other: 'other_test.ts',
  broken: { 'calc.js': 'export const add = ;\n' },
  unloaded: ['calc.js'],
  exits: [{ 'calc.js': `Deno.exit(0);\n${FIXED}` }],
});

test('Deno gives the same names in parallel, and a file that throws is unloaded', needs(DENO), async () => {
  const { run } = sandboxed({ ...DENO_FILES, 'throws_test.ts': "throw new Error('x');\n" }, { env: RUNTIMES });
  assert.deepEqual(namesIn(await run('deno test --parallel')), ['!throws_test.ts', ...DENO_NAMES]);
});

const PLAYWRIGHT = `test -x ${toolPath('node_modules/.bin/playwright')}`;
const PLAYWRIGHT_PACKAGES = ['.bin/playwright', '@playwright/test'];
const PLAYWRIGHT_FILES = {
  '.gitignore': 'node_modules\ntest-results\n',
  'package.json': { type: 'module' },
  'playwright.config.js': "export default { testDir: 'e2e', reporter: 'dot', projects: [{ name: 'api' }] };\n",
};

testAdapter('Playwright', {
  probes: [PLAYWRIGHT],
  packages: PLAYWRIGHT_PACKAGES,
  files: {
    ...PLAYWRIGHT_FILES,
    'calc.js': FAULTY,
    'e2e/calc.spec.js': `import { expect, test } from '@playwright/test';
import { add } from '../calc.js';
test.describe('add', () => {
  test('adds', () => expect(add(2, 3)).toBe(5));
  test.skip('later', () => {});
});
`,
    'e2e/other.spec.js': "import { test } from '@playwright/test';\ntest('one', () => {});\n",
  },
  command: 'npx playwright test',
  source: 'calc.js',
  fixed: FIXED,
  names: [
    '-e2e/calc.spec.js > api > add > adds',
    '~e2e/calc.spec.js > api > add > later',
    '+e2e/other.spec.js > api > one',
  ],
  other: 'e2e/other.spec.js',
  broken: { 'e2e/other.spec.js': "throw new Error('x');\n" },
  unloaded: ['e2e/other.spec.js'],
  exits: [{ 'calc.js': 'export const add = () => process.exit(0);\n' }, { 'calc.js': `process.exit(0);\n${FIXED}` }],
});

test('a browser that Playwright has not fetched is an obstacle', needs(PLAYWRIGHT), async () => {
  const spec = "import { test } from '@playwright/test';\ntest('opens', ({ page }) => page.title());\n";
  const { run } = sandboxed({ ...PLAYWRIGHT_FILES, 'e2e/page.spec.js': spec }, { packages: PLAYWRIGHT_PACKAGES });
  const { obstacle, result } = await run();
  assert.match(obstacle?.reason ?? result.head, /^`.*(?:chrom|headless).*` is not installed$/);
});
