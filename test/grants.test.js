import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import test from 'node:test';
import { prefixesOf } from '../lib/command-prefixes.ts';
import { openEngine } from '../lib/run-engine.ts';
import { scripted } from './support/acuvo.js';
import { project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { run } from './support/projects.js';

const sealed = needs('bwrap --ro-bind / / --unshare-pid --unshare-net true');
const asking = (command, access, reason = 'It is needed.') => call('run_command', { command, access, reason });

function repository() {
  const dir = folder({ 'a.txt': 'a\n', '.gitignore': 'node_modules\ndata\n.env\n' });
  git(dir, 'init', '-q');
  git(dir, 'config', 'user.name', 'Test');
  git(dir, 'config', 'user.email', 'test@example.com');
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', 'Start');
  return dir;
}

/** One turn of a session, whose person gives `choices` in order. */
async function turn(steps, choices, { dir = repository(), flags = {}, env = {} } = {}) {
  const server = await modelServer([...steps, 'Done.']);
  const { signal } = new AbortController();
  const host = { env: { PATH: process.env.PATH, HOME: folder(), ...env }, signal, onRun() {} };
  const engine = openEngine({ dir, 'base-url': server.url, model: 'scripted', ...flags }, host);
  const asked = [];
  try {
    const { value: conversation } = await engine.converse({
      approve: async (request) => ({ choice: choices[asked.push(request) - 1] }),
    });
    const { value: connection } = await conversation.connect({ signal, notice() {}, progress() {} });
    await conversation.takeTurn(connection, { task: 'go', message: 'go' }, signal);
  } finally {
    await engine.close();
    server.close();
  }
  const results = server.requests
    .at(-1)
    .body.messages.flatMap(({ role, content }) => (role === 'tool' ? [content] : []));
  return { dir, asked, results };
}

const subject = (dir) => git(dir, 'log', '-1', '--format=%s').trim();

test('a sealed command is not asked about, and its failure says how to ask', sealed, async () => {
  const { asked, results } = await turn([run('ls | cat'), run('git commit --amend -m New')], []);
  assert.deepEqual(asked, []);
  assert.match(results[1], /\.git is read-only.*`access` and a `reason`/);
});

test('a command leaves the sandbox once, with a reason, if the person agrees', sealed, async () => {
  const amend = (message, reason) => asking(`git commit --amend -m ${message}`, 'outside', reason);
  const steps = [amend('One', ''), amend('Two', 'Reword it'), amend('Three'), run('git commit --amend -m Two')];
  const { dir, asked, results } = await turn(steps, ['yes', 'no']);
  assert.match(results[0], /needs a `reason`/);
  assert.deepEqual([asked.length, asked[0].why], [2, 'The model says: Reword it']);
  assert.match(results[2], /declined/);
  assert.match(results[3], /read-only/);
  assert.equal(subject(dir), 'Two');
});

test('"always" holds for the same prefix and the same access, in later sessions too', sealed, async () => {
  const env = { HOME: folder() };
  const first = await turn([asking('git commit --amend -m One', 'outside')], ['always'], { env });
  assert.match(first.asked[0].always, /`git commit`/);
  const steps = [
    asking('git commit --amend -m Two 2>&1 | tail -3', 'outside'),
    asking('git commit --amend -m Three && touch x', 'outside'),
    asking('git commit --amend -m "$(touch x)"', 'outside'),
    asking('git reset --hard', 'outside'),
  ];
  const { asked } = await turn(steps, ['no', 'no', 'no'], { env, dir: first.dir });
  assert.equal(asked.length, 3);
  assert.equal(subject(first.dir), 'Two');
});

test('a prefix is a program with its subcommand, and otherwise the whole command', () => {
  const { policy, root } = project();
  const prefixes = {
    'npm install left-pad': ['npm install'],
    'npm run deploy -- --now': ['npm run deploy'],
    'git fetch origin && git rebase origin/main | tail -n 5': ['git fetch', 'git rebase'],
    'git rebase -x make': ['git rebase -x make'],
    'python -c pass': ['python -c pass'],
    'bash deploy now': ['bash deploy now'],
    'curl https://example.com/a': ['curl https://example.com/a'],
    'git log > x': ['git log > x'],
  };
  for (const [command, expected] of Object.entries(prefixes))
    assert.deepEqual(prefixesOf(command, { policy, cwd: root }), expected);
});

test('on Windows, git under any spelling is remembered whole where an option starts a program', (t) => {
  const { policy, root } = project();
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'win32' });
  t.after(() => Object.defineProperty(process, 'platform', { value: platform }));
  assert.deepEqual(prefixesOf('git.exe rebase -x make', { policy, cwd: root }), ['git.exe rebase -x make']);
  assert.deepEqual(prefixesOf('git.exe fetch origin', { policy, cwd: root }), ['git.exe fetch']);
});

test('with the network, packages can be installed, while keys stay hidden and data stays safe', sealed, async (t) => {
  const server = createServer((socket) => socket.end('package'));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close());
  const dir = repository();
  writeFiles(dir, { 'node_modules/old.js': '', 'data/rows': 'rows', '.env': 'A=hidden-value-123\n' });
  const fetching = `node -e 'require("net").connect(${server.address().port}, "127.0.0.1").pipe(process.stdout)'`;
  const { results } = await turn(
    [asking(`${fetching} > node_modules/new.js; cat .env; rm -r data`, 'network')],
    ['yes'],
    { dir },
  );
  assert.equal(readFileSync(join(dir, 'node_modules/new.js'), 'utf8'), 'package');
  assert.match(results[0], /# Acuvo hides/);
  assert.equal(readFileSync(join(dir, 'data/rows'), 'utf8'), 'rows');
});

test('nobody is asked for what cannot be given or cannot work', sealed, async () => {
  const policy = (settings) => ({ env: { HOME: folder({ '.acuvo/policy.json': settings }) } });
  const amend = 'git commit --amend -m New';
  const cases = [
    [asking(amend, 'outside'), policy({ sandbox: 'on' }), /requires the sandbox/],
    [asking(amend, 'outside'), policy({ allowShell: false }), /only validated commands/],
    [asking('curl localhost', 'network'), { flags: { sandbox: 'offline' } }, /offline/],
    [run(amend), { flags: { 'no-shell': true } }, /access: "outside"/],
    [asking('node --version', 'network'), {}, /^v\d/],
  ];
  for (const [step, options, expected] of cases) {
    const { asked, results } = await turn([step], [], options);
    assert.deepEqual(asked, []);
    assert.match(results[0], expected);
  }
  const unattended = await scripted({}, [asking(amend, 'outside'), 'Done.'], { cwd: repository() });
  assert.match(unattended.results[0], /nobody is there/);
  assert.equal(subject(unattended.cwd), 'Start');
});

test('someone who approves each edit is asked about a sealed command that could make one', sealed, async () => {
  const { dir, asked } = await turn([run('cat a.txt'), run('sed -i s/a/b/ a.txt')], ['no'], {
    env: { ACUVO_APPROVE: 'always' },
  });
  assert.deepEqual(
    asked.map(({ command }) => command),
    ['sed -i s/a/b/ a.txt'],
  );
  assert.equal(readFileSync(join(dir, 'a.txt'), 'utf8'), 'a\n');
});
