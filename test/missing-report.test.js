import assert from 'node:assert/strict';
import test from 'node:test';
import { readResults } from '../lib/check-read.ts';
import { loadRunners } from '../lib/eco-patterns.ts';
import { scripted } from './support/acuvo.js';
import { installed, project } from './support/commands.js';
import { folder } from './support/folder.js';
import { edit } from './support/projects.js';

const runners = await loadRunners();
const PROGRAMS = installed('mocha _mocha jest vitest ava tape playwright nyc c8 eslint cross-env');

/** The report of a command that prints nothing. */
function reportOf(script, { files, manifest, command = 'npm test', exitCode = 0 } = {}) {
  const scripts = { test: script, unit: 'mocha' };
  const all = { ...PROGRAMS, 'package.json': { scripts, ...manifest }, 'test.js': '', ...files };
  const { policy, steps } = project(all, { shell: true });
  return readResults(steps(command)[0], policy, folder(), runners).finish(exitCode).report;
}

test('a runner that always reports, and did not, ran no test', () => {
  const cases = [
    ['mocha'],
    ['mocha --reporter spec --check-leaks test/'],
    ['mocha -R dot -r ./setup.js'],
    ['mocha || true'],
    ['eslint . && cross-env A=1 node_modules/.bin/_mocha'],
    ['nyc --reporter=lcov mocha', { manifest: { nyc: { reporter: ['html'] } } }],
    ['npm run unit'],
    ['mocha', { files: { '.mocharc.yml': 'reporter: spec\n' } }],
    ['', { command: 'npx mocha' }],
    ['eslint . && jest'],
    ['eslint . && vitest run'],
    ['c8 ava'],
    ['tape test.js'],
    ['playwright test'],
  ];
  for (const [script, options] of cases) assert.equal(reportOf(script, options)?.passed, 0, script);
});

test('where silence may be right, the exit code still counts', () => {
  const cases = [
    ['node test.js'],
    ['node test.js mocha'],
    ['node test.js || mocha'],
    ['mocha --reporter ./quiet.js'],
    ['mocha -R spec-to-file'],
    ['mocha --config other.json'],
    ['mocha > log.txt'],
    ['mocha | node test.js'],
    ['mocha', { command: 'npm test -- --reporter=xunit' }],
    ['mocha', { command: 'npm test -w other' }],
    ['mocha', { files: { '.mocharc.json': { reporter: 'xunit' } } }],
    ['mocha', { files: { '.mocharc.cjs': "module.exports = require('../shared.cjs');" } }],
    ['mocha', { files: { '.mocharc.cjs': "module.exports = require('@team/mocha-settings');" } }],
    ['mocha', { manifest: { mocha: { reporter: 'quiet' } } }],
    ['mocha', { command: 'make test', files: { Makefile: 'test:\n\tmocha\n' } }],
    ['mocha', { exitCode: 1 }],
    ['eslint . && jest', { manifest: { jest: { reporters: ['./quiet.js'] } } }],
    ['playwright test', { files: { 'playwright.config.ts': "export default { reporter: 'null' };" } }],
  ];
  for (const [script, options] of cases)
    assert.equal(reportOf(script, options), null, script + JSON.stringify(options));
});

test('a mocha that does nothing verifies nothing', async () => {
  const { root } = project({
    'package.json': { scripts: { test: 'mocha' } },
    'node_modules/.bin/mocha': '#!/bin/sh\n',
    'sum.js': 'exports.sum = (a, b) => a - b;\n',
    'test/sum.js': "it('adds', () => require('assert').equal(require('../sum.js').sum(2, 3), 5));\n",
  });
  const { json } = await scripted({}, [edit('sum.js', 'a - b', 'a * b'), 'Done.', 'Done.', 'Done.'], { cwd: root });
  assert.deepEqual([json.verdict, json.verification.reasons[0]?.kind], ['unproven', 'no-tests']);
});
