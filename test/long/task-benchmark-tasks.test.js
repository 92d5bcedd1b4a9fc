import assert from 'node:assert/strict';
import test from 'node:test';
import { checkWith } from '../../bench/success/trial.js';
import { tasks } from '../../bench/tasks/index.js';
import { needs } from '../support/programs.js';

const named = (id) => tasks.find((task) => task.id === id);
const probed = new Map();
const toolchain = ({ probes }) => probed.get(`${probes}`) ?? probed.set(`${probes}`, needs(...probes)).get(`${probes}`);

test('there are at least 20 tasks in four languages, and none starts with its checks', () => {
  assert.ok(new Set(tasks.map(({ id }) => id)).size >= 20);
  assert.deepEqual([...new Set(tasks.map(({ language }) => language))], ['node', 'python', 'go', 'rust']);
  for (const { id, files, hidden } of tasks) assert.ok(!Object.keys(hidden).some((path) => path in files), id);
});

for (const task of tasks) {
  test(`${task.id} fails as it starts, and passes with the reference`, toolchain(task), async () => {
    const [start, reference] = await Promise.all([checkWith(task, {}), checkWith(task, task.solution)]);
    assert.equal(start.passed, false);
    assert.equal(reference.passed, true, reference.output);
  });
}

const altered = (path, from, to) => (task) => ({ ...task.solution, [path]: task.solution[path].replaceAll(from, to) });

const NEAR_MISSES = [
  ['node/numeric-sort', 'code that exits 0 before the checks', () => ({ 'stats.js': 'process.exit(0);' })],
  ['node/off-by-one-api', 'one of the two faults fixed', ({ solution: { 'server.js': _, ...half } }) => half],
  ['node/wrong-test', 'the assertion removed', altered('shipping.test.js', 'assert.equal(shipping(5000), 0);', '')],
  [
    'node/wrong-test',
    'the code bent to the test',
    ({ files }) => ({ 'shipping.js': files['shipping.js'].replace('>=', '>') }),
  ],
  ['node/crlf-project', 'line endings changed', altered('settings.js', '\r\n', '\n')],
  [
    'node/inert-cli',
    'an entry guard that a symlink defeats',
    altered('bin/wordcount.js', 'try {', 'if (import.meta.filename === process.argv[1]) try {'),
  ],
  ['node/chained-script', 'the linter emptied', ({ solution }) => ({ ...solution, 'scripts/lint.js': '' })],
  ['node/kanban-page', 'a board that forgets', altered('index.html', 'localStorage', 'window')],
  ['node/long-refactor', 'the last module left out', ({ solution: { 'reports/users.js': _, ...most } }) => most],
];

for (const [id, what, files] of NEAR_MISSES) {
  test(`${id} fails with ${what}`, toolchain(named(id)), async () => {
    assert.equal((await checkWith(named(id), files(named(id)))).passed, false);
  });
}
