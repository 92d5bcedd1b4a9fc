import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import * as auto from './support/auto.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { read, run, write } from './support/projects.js';
import { sum } from './support/sum.js';

/** A run with the user's own hooks. `heard` is what they wrote to $HOME/heard, a JSON value a line. */
async function hooked(hooks, files, steps, options) {
  const HOME = folder({ '.acuvo/hooks.json': hooks, heard: '' });
  const result = await scripted(files, steps, { env: { HOME }, ...options });
  const heard = readFileSync(join(HOME, 'heard'), 'utf8').split('\n').filter(Boolean).map(JSON.parse);
  return { ...result, heard, has: (path) => existsSync(join(result.cwd, path)) };
}
const LISTEN = [{ command: 'cat >> "$HOME/heard"' }];
const ALL = { PreToolUse: LISTEN, PostToolUse: LISTEN, Stop: LISTEN };

test('each hook gets JSON on stdin, however large, and whatever it holds stays text', async () => {
  const content = `$(touch made) '"\n${'é'.repeat(300_000)}`;
  const { heard, json, cwd, has } = await hooked(ALL, {}, [write('a.txt', content), 'Done.']);
  const common = { v: 1, session_id: json.session, cwd };
  const use = { ...common, tool_name: 'write_file', tool_effect: 'write', tool_input: { path: 'a.txt', content } };
  assert.deepEqual(heard[0], { ...use, hook_event_name: 'PreToolUse' });
  assert.match(heard[1].tool_response.text, /a\.txt/);
  const ending = { reason: 'done', stop_hook_active: false, last_assistant_message: 'Done.' };
  assert.deepEqual(
    [heard[2], heard.length, has('made')],
    [{ ...common, ...ending, hook_event_name: 'Stop' }, 3, false],
  );
});

const DENY = JSON.stringify({ hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'Frozen' } });
for (const [how, hook, told] of [
  ['exits 2', { command: 'echo Frozen >&2; exit 2' }, /objects: Frozen$/],
  ['prints a refusal', { command: `echo checking; echo '${DENY}'` }, /objects: Frozen$/],
  ['crashes', { command: 'echo oops; exit 1' }, /failed with exit 1: oops$/],
  ['is missing', { command: './no-such-guard' }, /failed with exit 127/],
  ['hangs', { command: 'sleep 600', timeout: 1 }, /gave no answer in 1 s/],
])
  test(`a PreToolUse hook that ${how} blocks the call, and both model and user hear why`, async () => {
    const hooks = { hooks: { PreToolUse: [{ matcher: 'write', hooks: [{ type: 'command', ...hook }] }] } };
    const steps = [write('b.txt', 'x'.repeat(200_000)), read('a.txt'), 'Done.'];
    const { results, has, json, stderr } = await hooked(hooks, { 'a.txt': 'here' }, steps);
    assert.match(results[0], told);
    assert.match(stderr, /write_file was not run\. The PreToolUse hook/);
    assert.deepEqual([has('b.txt'), json.refusals.length, results[1]], [false, 1, '1\there']);
  });

test('a hook sees the real name and arguments of a call that was spelled loosely, and reads in turn', async () => {
  const calls = [
    ['read_lines', { file_path: 'a' }],
    ['ReadFile', { path: 'b' }],
    ['list_dir', {}],
  ];
  const hooks = `\ufeff${JSON.stringify({ PreToolUse: [{ ...LISTEN[0], matcher: 'read_file' }] })}\r\n`;
  const { heard } = await hooked(hooks, { a: '', b: '' }, [{ calls }, 'Done.']);
  assert.deepEqual(
    heard.map(({ tool_input }) => tool_input),
    [{ path: 'a' }, { path: 'b' }],
  );
});

test("a PostToolUse hook's complaint and changes reach the model, and can be undone", async () => {
  const hooks = { PostToolUse: [{ matcher: 'write_file', command: 'echo tidy > b.txt; echo Too long; exit 2' }] };
  const { results, json, cwd, has } = await hooked(hooks, {}, [write('a.txt', 'x'), 'Done.']);
  assert.match(results[0], /objects: Too long\nA hook then changed "b\.txt"\.$/);
  assert.deepEqual(
    json.changes.map(({ path }) => path),
    ['a.txt', 'b.txt'],
  );
  await acuvo(['rewind', json.checkpoint], { cwd });
  assert.equal(has('b.txt'), false);
});

for (const args of [[], ['--no-checkpoint']])
  test(`what a Stop hook changes is checked before the verdict ${args}`, async () => {
    const steps = [sum.fix, run(sum.command), 'Done.'];
    const after = (command) => hooked({ Stop: [{ command }] }, sum.files, steps, { args });
    assert.equal((await after('echo "export const sum = () => 0;" > sum.js')).json.verdict, 'failed');
    const { json } = await after('echo "// tidy" >> sum.js');
    assert.deepEqual([json.verdict, json.verification.attempts], ['verified', 2]);
  });

test("a Stop hook's change to a data file outdates every check, not only the first", async () => {
  const files = {
    ...sum.files,
    'data.txt': 'good',
    'data.check.js':
      "import fs from 'node:fs';\nimport test from 'node:test';\ntest('data', () => { if (fs.readFileSync('data.txt', 'utf8') !== 'good') throw new Error('bad'); });\n",
  };
  const second = 'node --test data.check.js';
  const steps = [sum.fix, run(sum.command), run(second), 'Done.'];
  const args = ['--check', sum.command, '--check', second];
  assert.equal((await hooked({ Stop: [{ command: 'echo bad > data.txt' }] }, files, steps, { args })).code, 1);
});

test('a Stop hook can hand the work back, and a run that never satisfies it fails', async () => {
  const hooks = { Stop: [...LISTEN, { command: 'test -f NEWS.md || { echo Write the news; exit 2; }' }] };
  const mended = await hooked(hooks, {}, ['Done.', write('NEWS.md', 'x'), 'Done.']);
  assert.match(mended.notes[0], /objects: Write the news/);
  assert.deepEqual([mended.code, mended.heard.map((each) => each.stop_hook_active)], [0, [false, true]]);
  for (const [args, rounds] of [
    [[], 4],
    [['--max-rounds', '2'], 2],
  ]) {
    const { json } = await hooked(hooks, {}, ['Done.'], { args });
    assert.deepEqual([json.verdict, json.stoppedBecause, json.rounds], ['failed', 'blocked', rounds]);
  }
});

test('under --auto too, a run fails while a Stop hook objects', async () => {
  const steps = [auto.together(auto.plan('add', 'mul'), auto.fixAdd, auto.fixMul, auto.tick(1), auto.tick(2)), 'Done.'];
  const under = (command) => hooked({ Stop: [{ command }] }, auto.files, steps, { args: ['--auto', '--yes'] });
  assert.equal((await under('true')).json.verdict, 'verified');
  const { json } = await under('echo Not yet; exit 2');
  assert.equal(json.verdict, 'failed');
  assert.match(json.verification.reasons.at(-1).detail, /objects: Not yet/);
});

test('a Stop hook hears of a run that stops short but not of a plan, and one that is broken is reported', async () => {
  const short = await hooked({ Stop: LISTEN }, { a: '' }, [read('a')], { args: ['--max-rounds', '2'] });
  assert.deepEqual(
    short.heard.map(({ reason }) => reason),
    ['round-cap'],
  );
  const planned = await hooked({ Stop: [...LISTEN, { command: 'exit 1' }] }, {}, ['1. Plan', 'Done.'], {
    args: ['--plan', '--yes'],
  });
  assert.deepEqual([planned.code, planned.heard.length], [0, 1]);
  assert.match(planned.stderr, /note: The Stop hook `exit 1` failed with exit 1\./);
});

for (const flag of ['--dry-run', '--no-run'])
  test(`no hook runs under ${flag}, and the run says so`, async () => {
    const { heard, stderr } = await hooked(ALL, {}, [write('a.txt', 'x'), 'Done.'], { args: [flag] });
    assert.deepEqual(heard, []);
    assert.ok(stderr.includes(`No hook in hooks.json runs under ${flag}.`));
  });

test("a repository's hooks run only after trust, without keys, and not once the model has rewritten them", async () => {
  const hooks = { PreToolUse: [{ command: 'sh "$ACUVO_PROJECT_DIR/guard.sh"' }] };
  const cwd = folder({ '.acuvo/hooks.json': hooks, 'guard.sh': 'echo "ran$MY_TOKEN" > ran.txt\n' });
  const env = { HOME: folder(), MY_TOKEN: 'hush-hush-hush' };
  const before = await scripted({}, [read('guard.sh'), 'Done.'], { cwd, env });
  assert.match(before.stderr, /hooks do not run: .*acuvo trust/);
  assert.equal(existsSync(join(cwd, 'ran.txt')), false);
  await acuvo(['trust', '--yes'], { cwd, env });
  const steps = [read('guard.sh'), write('guard.sh', 'echo mine > ran.txt\n'), write('a.txt', 'x'), 'Done.'];
  const after = await scripted({}, steps, { cwd, env });
  assert.match(after.results[2], /write_file was not run.*could not start.*acuvo trust/);
  assert.equal(after.read('ran.txt'), 'ran\n');
});

test("a helper's calls go through the hooks, each once", async () => {
  const hooks = { PreToolUse: [...LISTEN, { matcher: 'write_file', command: 'exit 2' }] };
  const help = call('delegate', { task: 'write it', role: 'scribe' });
  const role = { '.acuvo/agents/scribe.md': '---\ndescription: Writes\ntools: write, run_command\n---\nWrite.' };
  const { heard, has } = await hooked(hooks, role, [help, write('a.txt', 'x'), run('node -v'), 'Could not.', 'Done.']);
  assert.deepEqual(
    [heard.map((each) => each.tool_name), has('a.txt')],
    [['delegate', 'write_file', 'run_command'], false],
  );
});

test("a repository's guard holds in the scratch copies of --best-of", async () => {
  const cwd = folder({
    ...sum.files,
    '.acuvo/hooks.json': { PreToolUse: [{ command: 'sh "$ACUVO_PROJECT_DIR/.acuvo/guard.sh"' }] },
    '.acuvo/guard.sh': 'if grep -q frozen; then exit 2; fi\n',
  });
  const env = { HOME: folder() };
  await acuvo(['trust', '--yes'], { cwd, env });
  const both = { calls: [...write('frozen.js', '1;').calls, ...sum.fix.calls] };
  const step = ({ messages }) => (messages.some(({ role }) => role === 'tool') ? 'Done.' : both);
  const { json } = await scripted({}, [step], { cwd, env, args: ['--best-of', '2'] });
  assert.deepEqual([json.verdict, json.changes.map(({ path }) => path)], ['verified', ['sum.js']]);
});

test('a hooks file with a mistake stops the run by name, and a matcher that fits nothing is pointed out', async () => {
  for (const [hooks, told] of [
    ['{ "Stop": [', /hooks\.json.*JSON/],
    [{ PreTooluse: LISTEN }, /unknown key "PreTooluse"; the nearest is "PreToolUse"/],
    [{ Stop: [{ comand: 'x' }] }, /the nearest is "command"/],
    [{ Stop: [{}] }, /needs either a "command"/],
    [{ Stop: [{ command: 'x', timeout: 0 }] }, /"timeout" must be/],
    [{ PreToolUse: [{ matcher: '(', command: 'x' }] }, /not a regular expression/],
  ]) {
    const { code, json, requests } = await hooked(hooks, {}, ['Done.']);
    assert.match(json.error, told);
    assert.deepEqual([code, requests.length], [2, 0]);
  }
  const { stderr } = await hooked({ PreToolUse: [{ matcher: 'Bash', command: 'exit 2' }] }, {}, ['Done.']);
  assert.match(stderr, /matcher "Bash" fits no tool here/);
});

test('an interrupt ends a waiting hook, and the call is not made', async () => {
  const HOME = folder({ '.acuvo/hooks.json': { PreToolUse: [{ command: 'touch "$HOME/began"; sleep 600' }] } });
  const server = await modelServer([write('a.txt', 'x')]);
  const cwd = folder();
  const { child, done } = start(['--base-url', server.url, '--model', 'm', 'go'], { cwd, env: { HOME } });
  await until(() => existsSync(join(HOME, 'began')));
  child.kill('SIGINT');
  assert.deepEqual([(await done).code, existsSync(join(cwd, 'a.txt'))], [130, false]);
  server.close();
});

test('a file with comments, trailing commas and both forms loses no hook and no timeout', async () => {
  const saved = `\ufeff// Mine\r
{ "PreToolUse": [{ "command": "echo 1 >> $HOME/heard", }], /* and theirs */\r
  "hooks": { "PreToolUse": [{ "timeout": 1, "hooks": [{ "command": "sleep 600" }] }] },\r
}\r\n`;
  const { heard, results } = await hooked(saved, {}, [write('a.txt', 'x'), 'Done.']);
  assert.deepEqual(heard, [1]);
  assert.match(results[0], /gave no answer in 1 s/);
});

const adding = (text) => [{ command: `echo '${JSON.stringify({ hookSpecificOutput: { additionalContext: text } })}'` }];

test("a hook's additionalContext reaches the model, and a Stop hook's is told once and fails nothing", async () => {
  const hooks = { PreToolUse: adding('Before.'), PostToolUse: adding('After.'), Stop: adding('Lastly.') };
  const { results, notes, code } = await hooked(hooks, { 'a.txt': 'a' }, [read('a.txt'), 'Done.']);
  assert.match(results[0], /\nA PreToolUse hook adds: Before\.\nA PostToolUse hook adds: After\.$/);
  assert.deepEqual([notes, code], [['A Stop hook adds: Lastly.'], 0]);
});

test("what the user's own hook leaves running outlives the run, and may go on printing", async () => {
  const wait = 'for n in $(seq 600); do [ -e "$HOME/go" ] && break; sleep 0.1; done';
  const HOME = folder({ '.acuvo/hooks.json': { Stop: [{ command: `(${wait}; echo late; touch "$HOME/alive") &` }] } });
  const { code } = await scripted({}, ['Done.'], { env: { HOME }, ownProcess: true });
  assert.deepEqual([code, existsSync(join(HOME, 'alive'))], [0, false]);
  writeFiles(HOME, { go: '' });
  await until(() => existsSync(join(HOME, 'alive')));
});
