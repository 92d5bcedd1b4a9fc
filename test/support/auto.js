/** A project with two failing tests and one that passes, and the pieces of a script for `--auto`. */
import { scripted } from './acuvo.js';
import { call } from './model-server.js';
import { edit } from './projects.js';

/** Runs the tests in one process, where `npm test` takes four and three times as long. */
const check = 'node calc.test.js';
export const config = (settings) => ({ '.acuvo/config.json': { check, ...settings } });

export const files = {
  ...config({}),
  'package.json': { name: 'calc', type: 'module' },
  'add.js': 'export const add = (a, b) => a - b;\n',
  'mul.js': 'export const mul = (a, b) => a + b;\n',
  'neg.js': 'export const neg = (a) => -a;\n',
  'calc.test.js': `import assert from 'node:assert/strict';
import test from 'node:test';
import { add } from './add.js';
import { mul } from './mul.js';
import { neg } from './neg.js';

test('adds', () => assert.equal(add(2, 3), 5));
test('multiplies', () => assert.equal(mul(2, 3), 6));
test('negates', () => assert.equal(neg(2), -2));
`,
};
export const oneFault = { ...files, 'mul.js': 'export const mul = (a, b) => a * b;\n' };
export const green = { ...oneFault, 'add.js': 'export const add = (a, b) => a + b;\n' };

export const fixAdd = edit('add.js', 'a - b', 'a + b');
export const fixMul = edit('mul.js', 'a + b', 'a * b');
export const breakNeg = edit('neg.js', '-a', 'a');
export const plan = (...steps) => call('plan_start', { task: 'the goal', steps });
export const tick = (id) => call('plan_step', { id, state: 'done' });
export const together = (...steps) => ({ calls: steps.flatMap(({ calls }) => calls) });
/** Ends a turn whose batch fails: the first two replies are handed back. */
export const insist = ['Done.', 'Done.', 'Done.'];
export const solve = [together(plan('add'), fixAdd, tick(1)), 'Done.'];

export const auto = (project, steps, { args = [], ...options } = {}) =>
  scripted(project, steps, { ...options, args: ['--auto', '--budget', '5', ...args] });
