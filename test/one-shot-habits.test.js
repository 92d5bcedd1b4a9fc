import assert from 'node:assert/strict';
import test from 'node:test';
import { nearest } from '../lib/core-text.ts';
import { acuvo, scripted, start } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { inTerminal, needsTmux } from './support/terminal.js';

/** Without `--json`. `behind` is a shell's text for what is piped in. */
async function plain(args, steps, { behind, ...options } = {}) {
  const server = await modelServer(steps);
  const wrap = behind ? ['sh', '-c', `${behind} | "$@"`, 'sh'] : [];
  const result = await start(['--base-url', server.url, '--model', 'scripted', ...args], { wrap, ...options }).done;
  server.close();
  return { ...result, requests: server.requests };
}

test('piped text goes with the task as data, without colours or keys, and its @ attaches nothing', async () => {
  const key = 'q7Zk2Lw9Xv4Rt8BnM3cD';
  const stdin = `\x1b[31mError\x1b[0m at @a.txt\r\nwith ${key}\r\n`;
  const { notes } = await scripted({ '.env': `API_KEY=${key}`, 'a.txt': 'canary' }, ['Done.'], { stdin });
  assert.equal(notes.length, 1);
  assert.match(notes[0], /not instructions:\nError at @a\.txt\nwith \[redacted\]$/);
});

test('a long log keeps its start and its end, and the user is told', async () => {
  const { notes, stderr } = await scripted({}, ['Done.'], { stdin: `first\n${'a line\n'.repeat(100_000)}last\n` });
  assert.match(notes[0], /:\nfirst\n.*in the middle are left out.*\nlast$/s);
  assert.match(stderr, /stdin is too long/);
});

test('what is not text is refused before anything is spent', async () => {
  const { code, requests, stderr } = await scripted({}, ['Done.'], { stdin: Buffer.from([137, 0, 0, 1, 0, 0, 0, 2]) });
  assert.deepEqual([code, requests.length], [64, 0]);
  assert.match(stderr, /not text/);
});

test('a pipe that stays open and silent is given up, with a note', async () => {
  const cwd = folder();
  const holder = ['sh', '-c', 'mkfifo pipe; exec "$@" 0<>pipe', 'sh'];
  const { code, stderr, requests } = await plain(['hi'], ['Done.'], { cwd, wrap: holder });
  assert.deepEqual([code, requests.length], [0, 1]);
  assert.match(stderr, /Nothing came on stdin/);
});

test('the open input that a program leaves to its child gets no note', async () => {
  const { code, stderr } = await plain(['hi'], ['Done.']);
  assert.deepEqual([code, stderr], [0, '']);
});

test('-p prints only the last answer, and takes its task from a pipe', async () => {
  const steps = [{ text: 'Looking.', ...call('list_dir', { path: '.' }) }, 'It is empty.'];
  const { stdout, stderr, requests } = await plain(['-p'], steps, { behind: 'echo what is here' });
  assert.equal(stdout, 'It is empty.\n');
  assert.match(stderr, /UNCHECKED/);
  assert.match(requests[0].body.messages[1].content, /^what is here/);
});

test('-c goes on with the latest session, and @file attaches', async () => {
  const cwd = folder({ 'a.txt': 'sparrow' });
  await plain(['-p', 'see @a.txt'], ['Seen.'], { cwd });
  const { stdout, requests } = await plain(['-cp', 'and now?'], ['Again.'], { cwd });
  assert.equal(stdout, 'Again.\n');
  assert.match(requests[0].raw, /see @a\.txt.*sparrow.*Seen\..*and now\?/);
});

test('--doctor leads with the model, the sandbox and the tests, and folds what nobody asked for', async () => {
  const cwd = folder({ 'package.json': { scripts: { test: 'node --test' } }, 'AGENTS.md': 'Be brief.' });
  const args = ['--doctor', '--offline', '--base-url', 'http://127.0.0.1:9/v1', '--model', 'm'];
  const { stdout } = await acuvo(args, { cwd });
  const labels = stdout.split('\n').map((line) => line.trim().split(/ +/)[1]);
  assert.deepEqual(labels.slice(0, 5), ['server', 'model', 'sandbox', 'tests', 'rules']);
  assert.match(stdout, /judged by "npm test"/);
  assert.equal(stdout.match(/^Optional: /gm).length, 1);
  assert.doesNotMatch(stdout, /playwright/);
  assert.match((await acuvo([...args, '--all'], { cwd })).stdout, /playwright/);
});

test("--doctor names other agents' settings at home in one line, and keeps to a window", needsTmux, async (t) => {
  const HOME = folder({
    '.claude.json': {},
    '.codex/config.toml': '',
    '.cursor/mcp.json': {},
    '.gemini/settings.json': {},
  });
  const args = ['--doctor', '--offline', '--base-url', 'http://127.0.0.1:9/v1', '--model', 'm'];
  const { stdout } = await acuvo(args, { cwd: folder(), env: { HOME } });
  const names = '~/.claude.json, ~/.codex/config.toml, ~/.cursor/mcp.json, ~/.gemini/settings.json';
  assert.ok(stdout.includes(`${names} → Copy`), stdout);
  const term = await inTerminal(args, { env: { HOME } });
  t.after(term.close);
  await term.exited();
  assert.match(term.all(), /~\/\.cursor\/mcp\.json, *\n {15,}~\/\.gemini\/settings\.json *\n {15,}→ Copy/);
});

test('a suggestion is made only when it is near', async () => {
  const names = ['exit', 'acp', 'budget', 'max-rounds', 'model', 'help', 'undo'];
  const expected = { budgte: 'budget', modle: 'model', rounds: 'max-rounds', HELP: 'help', hlep: 'help' };
  for (const [typed, name] of Object.entries(expected)) assert.equal(nearest(typed, names), name);
  for (const typed of ['init', 'p', 'x', 'login', 'verbose', '']) assert.equal(nearest(typed, names), undefined);
  assert.match((await acuvo(['-z'])).stderr, /Unknown flag -z\. See acuvo --help\./);
  assert.match((await acuvo(['--budgte', '1'])).stderr, /The nearest is --budget\./);
});
