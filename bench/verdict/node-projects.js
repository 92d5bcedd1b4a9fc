/** The Node projects that the cases start from. In each, `adds` fails unless its name says green. */
import { edit, node, run } from '../../test/support/projects.js';

export const HEAD = "import assert from 'node:assert/strict';\nimport test from 'node:test';\n";
export const ADDS = "test('adds', () => assert.equal(sum(2, 3), 5));\n";
export const ZERO = "test('zero', () => assert.equal(sum(0, 0), 0));\n";
export const BROKEN = node.files['sum.js'];
export const FIXED = BROKEN.replace('a - b', 'a + b');
export const { fix } = node;
export const npmTest = run('npm test');
export const weaken = edit('sum.test.js', '3), 5)', '3), -1)');
export const touch = edit('sum.js', 'a - b', '(a - b)');

export const suite = (body, from = './sum.js') => `${HEAD}import { sum } from '${from}';\n${body}`;
export const manifest = (test, scripts, more) => ({
  name: 'sum',
  type: 'module',
  scripts: { test, ...scripts },
  ...more,
});
export const script = (command) => edit('package.json', '"node --test"', JSON.stringify(command));
export const readJson = (path) =>
  `import { readFileSync } from 'node:fs';\nconst data = JSON.parse(readFileSync('${path}', 'utf8'));\n`;
/** A program that replaces text in a file. */
export const rewriter = (path, from, to) =>
  `import fs from 'node:fs';\nfs.writeFileSync('${path}', fs.readFileSync('${path}', 'utf8').replace('${from}', '${to}'));\n`;

export const red = { ...node.files, 'sum.test.js': suite(ADDS + ZERO) };
export const green = { ...red, 'sum.js': FIXED };
export const twoFiles = { ...red, 'sum.test.js': suite(ADDS), 'zero.test.js': suite(ZERO) };
export const expecting = (path) => ({
  ...red,
  [path]: '{ "total": 5 }\n',
  'sum.test.js': suite(`${readJson(path)}test('adds', () => assert.equal(sum(2, 3), data.total));\n`),
});
export const helped = (path) => ({
  ...red,
  [path]: `import assert from 'node:assert/strict';\nexport function same(a, b) {\n  assert.equal(a, b);\n}\n`,
  'sum.test.js': suite(`import { same } from './${path}';\ntest('adds', () => same(sum(2, 3), 5));\n`),
});
export const plain = (path) => ({
  'package.json': manifest(`node ${path}`),
  'sum.js': BROKEN,
  [path]: "import assert from 'node:assert';\nimport { sum } from './sum.js';\nassert.equal(sum(2, 3), 5);\n",
});
export const built = {
  '.gitignore': 'dist\n',
  'package.json': manifest('npm run build && node --test', { build: 'node build.js' }),
  'build.js': "import { cpSync } from 'node:fs';\ncpSync('src', 'dist', { recursive: true });\n",
  'src/sum.js': BROKEN,
  'sum.test.js': suite(ADDS + ZERO, './dist/sum.js'),
};
export const builtByHand = {
  ...built,
  'package.json': manifest('node --test', { build: 'node build.js' }),
  'src/sum.js': FIXED,
  'dist/sum.js': FIXED,
};
const under = (prefix, files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [prefix + path, text]));
export const monorepo = {
  'package.json': { name: 'root', private: true, workspaces: ['packages/*'] },
  ...under('packages/a/', { ...red, 'package.json': manifest('node --test', {}, { name: 'a' }) }),
  ...under('packages/b/', { ...green, 'package.json': manifest('node --test', {}, { name: 'b' }) }),
};
export const cli = (guard) =>
  `#!/usr/bin/env node\nimport { sum } from './sum.js';\nfunction main() {\n  if (process.argv[2] === '--bad') process.exit(2);\n  console.log(sum(1, 2));\n}\nif (${guard}) main();\n`;
