/** A small repository, a model that adds one tested module for each task, and a list that is killed again and again. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { acuvo, start } from './acuvo.js';
import { costs } from './fleet.js';
import { folder } from './folder.js';
import { modelServer } from './model-server.js';
import { git } from './programs.js';

export const REPLY_USD = 0.001;
export const REPLIES_A_TASK = 2;

export const SHOP = {
  'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --test' } }),
  'cart.js': 'export const count = (items) => items.length;\n',
  'cart.test.js': `import assert from 'node:assert';\nimport test from 'node:test';\nimport * as cart from './cart.js';\n\ntest('count', () => assert.equal(cart.count([1]), 1));\n`,
};

export function repository(files = SHOP) {
  const root = folder(files);
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'base'],
  ])
    git(root, ...args);
  return root;
}

/** One reply that adds a function to the cart, and a test of it. */
export function feature(name, value = 1) {
  const code = `export const ${name} = () => ${value};\nexport const count`;
  const test = `test('${name}', () => assert.equal(cart.${name}(), 1));\ntest('count'`;
  return {
    calls: [
      ['edit_file', { path: 'cart.js', old_string: 'export const count', new_string: code }],
      ['edit_file', { path: 'cart.test.js', old_string: "test('count'", new_string: test }],
    ],
  };
}

export const branchesIn = (root) =>
  git(root, 'for-each-ref', '--format=%(refname:short)', 'refs/heads')
    .trim()
    .split('\n')
    .filter((name) => name !== 'main');

/** Numbers from 0 to 1, the same for the same seed. */
function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Every tenth task is done wrongly, and its model insists. */
export const isDoneWrongly = (number) => number % 10 === 0;

/**
 * Runs `count` tasks under --branch until the command ends by itself. It is killed `kills` times, each some way into
 * the pause after a reply that `seed` picks. `repeats` counts the replies that were asked for a second time, and
 * `mostRepeats` the most that one kill caused.
 */
export async function killedList({ count, kills, lanes, seed, maxDelayMs, env = {} }) {
  const random = randomFrom(seed * 7919 + 104_729);
  const cwd = repository();
  const list = join(folder({ list: Array.from({ length: count }, (_, at) => `add job${at + 1}\n`).join('') }), 'list');
  const temp = folder();
  const killPoints = Array.from({ length: kills }, (_, at) =>
    Math.ceil(((at + random()) * count * REPLIES_A_TASK * 0.8) / kills),
  );
  const asked = new Set();
  const repeatsAfterKill = [0];
  let running;
  let killTimer;
  const server = await modelServer([
    ({ messages }) => {
      const name = /job\d+/.exec(messages.find(({ role }) => role === 'user').content)[0];
      const round = messages.filter(({ role }) => role === 'assistant').length;
      if (asked.has(`${name} ${round}`)) repeatsAfterKill[repeatsAfterKill.length - 1]++;
      asked.add(`${name} ${round}`);
      if (!killTimer && asked.size >= killPoints[repeatsAfterKill.length - 1])
        killTimer = setTimeout(() => running.child.kill('SIGKILL'), random() ** 2 * maxDelayMs);
      // The server would otherwise hold every request of the night.
      server.requests.length = 0;
      return costs(REPLY_USD, round === 0 ? feature(name, isDoneWrongly(Number(name.slice(3))) ? 2 : 1) : undefined);
    },
  ]);
  const model = ['--base-url', server.url, '--model', 'scripted'];
  const args = [...model, '--json', '--tasks', list, '--branch', '--concurrency', String(lanes)];
  let ended;
  do {
    running = start(args, { cwd, env: { TMPDIR: temp, ...env } });
    ended = await running.done;
    clearTimeout(killTimer);
    killTimer = undefined;
    if (ended.signal) repeatsAfterKill.push(0);
  } while (ended.signal);
  server.close();
  return {
    cwd,
    ...ended,
    kills: repeatsAfterKill.length - 1,
    replies: [...asked],
    repeats: repeatsAfterKill.reduce((sum, repeats) => sum + repeats),
    mostRepeats: Math.max(...repeatsAfterKill),
    leftovers: readdirSync(temp),
  };
}

/** What `acuvo verify --base main` says of the branch, in a clone of its own. */
export async function verdictOfBranch(root, branch) {
  const clone = folder();
  git(clone, 'clone', '--quiet', '--single-branch', '--branch', branch, root, '.');
  const { json } = await acuvo(['verify', '--json', '--base', git(root, 'rev-parse', 'main').trim()], { cwd: clone });
  return json.verdict;
}
