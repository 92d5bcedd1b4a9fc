import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { git } from './support/programs.js';
import { edit, node, read, run, write } from './support/projects.js';
import { sum } from './support/sum.js';

const toolNames = (request) => request.body.tools.map((tool) => tool.function.name);
const CANARY = { 'canary.js': 'require("fs").writeFileSync("ran", "")\n' };

test('the first request is small and offers the documented tools', async () => {
  const { requests } = await scripted(sum.files, ['Hello.']);
  assert.ok(Buffer.byteLength(requests[0].raw) <= 8000);
  assert.deepEqual(
    toolNames(requests[0]).sort(),
    'delete_file edit_file find_files list_dir move_file open_tools read_file report_blocked run_command search_text write_file'.split(
      ' ',
    ),
  );
});

test('every request extends the one before, byte for byte', async () => {
  const steps = [read('sum.js'), run(sum.command), call('nonsense'), sum.fix, run(sum.command), 'Done.'];
  const { requests } = await scripted(sum.files, steps);
  assert.equal(requests.length, 6);
  for (const [index, { raw }] of requests.slice(1).entries())
    assert.ok(raw.startsWith(requests[index].raw.slice(0, -2)));
});

test('opening a group appends its schemas, and its tools work unopened too', async () => {
  const patch = '*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch';
  const result = await scripted({}, [call('apply_patch', { patch }), call('open_tools', { group: 'patch' }), 'Done.']);
  assert.equal(result.read('a.txt'), 'a\n');
  assert.deepEqual(toolNames(result.requests[2]), [...toolNames(result.requests[0]), 'apply_patch']);
});

test('mangled names and mistyped arguments are repaired instead of costing a round', async () => {
  const calls = [
    ['functions.read_file', { path: 'a.txt', offset: '2', limit: '1' }],
    ['read_file<|channel|>commentary', { file_path: 'a.txt', offset: 2, limit: 1, around: '' }],
    ['ReadFile', JSON.stringify(JSON.stringify({ path: 'a.txt', offset: 2, limit: 1 }))],
    ['read_fiel', { path: 'a.txt', offset: 2, limit: 1, around: null }],
    ['read_fileread_file', { path: 'a.txt', offset: 2, limit: 1 }],
    ['functions.read_file:0', { path: 'a.txt', offset: 2, limit: 1 }],
    ['read_lines', { path: 'a.txt', offset: 2, limit: 1 }],
    ['read_around', { path: 'a.txt', pattern: 'two' }],
    ['run_program', { program: 'node', args: ['echo.js', "2\ttwo's"] }],
  ];
  const files = { 'a.txt': 'one\ntwo\nthree\n', 'echo.js': 'console.log(process.argv[2])\n' };
  const { results, json } = await scripted(files, [{ calls }, 'Done.']);
  assert.deepEqual(json.refusals, []);
  for (const result of results) assert.match(result, /2\ttwo/);
});

test('what cannot be repaired is refused by name', async () => {
  const calls = [
    ['read_file', { path: 'a', limit: 'many' }],
    ['edit_file', { path: 'a' }],
    ['deploy', {}],
  ];
  const { results, json } = await scripted({}, [{ calls }, 'Sorry.']);
  assert.match(results[0], /"limit" must be a whole number/);
  assert.match(results[1], /"old_string" is missing/);
  assert.match(results[2], /no tool `deploy`.*read_file/);
  assert.deepEqual(
    json.refusals.map(({ tool }) => tool),
    ['read_file', 'edit_file', 'deploy'],
  );
});

test('a call cut off by the length limit does not run, and is stored as valid JSON', async () => {
  const cut = { calls: [['write_file', '{"path":"a.js","content":"const a']], finish: 'length' };
  const { cwd, results, requests } = await scripted({}, [cut, 'Sorry.']);
  assert.equal(existsSync(join(cwd, 'a.js')), false);
  assert.match(results[0], /smaller pieces/);
  assert.deepEqual(JSON.parse(requests[1].body.messages.at(-2).tool_calls[0].function.arguments), {});
});

test('an answer cut off by the length limit is not the end of the run', async () => {
  const { json, notes } = await scripted({}, [{ text: 'It is', finish: 'length' }, 'done.']);
  assert.match(notes[0], /cut off/);
  assert.equal(json.rounds, 2);
});

test('one read repeated for ever gets a nudge and then a stop', async () => {
  const { code, json, notes } = await scripted(sum.files, [read('sum.js')]);
  assert.deepEqual([code, json.stoppedBecause, json.rounds, notes.length], [1, 'stuck', 5, 1]);
});

test('an edit made and undone for ever is a loop too', async () => {
  let turn = 0;
  const flip = () => (turn++ % 2 ? edit('a.txt', 'b', 'a') : edit('a.txt', 'a', 'b'));
  assert.equal((await scripted({ 'a.txt': 'a' }, [flip])).json.stoppedBecause, 'stuck');
});

test('reading the same file between new edits is not a loop', async () => {
  const steps = [1, 2, 3, 4, 5, 6].flatMap((n) => [write('a.txt', `${n}`), read('b.txt')]);
  const { json, notes } = await scripted({ 'b.txt': 'b' }, [...steps, 'Done.']);
  assert.deepEqual([json.stoppedBecause, notes], ['done', []]);
});

test('the round cap is announced to the model, and reaching it exits 1', async () => {
  let n = 0;
  const { code, json, notes } = await scripted({}, [() => write('a.txt', `${n++}`)], { args: ['--max-rounds', '8'] });
  assert.deepEqual([code, json.verdict, json.stoppedBecause, json.rounds], [1, 'failed', 'round-cap', 8]);
  assert.match(notes[0], /3 rounds are left/);
});

test('--max-rounds 1 applies the writes of one completion and executes nothing', async () => {
  const calls = [...sum.fix.calls, ...run('node canary.js').calls];
  const result = await scripted({ ...sum.files, ...CANARY }, [{ calls }], {
    args: ['--max-rounds', '1'],
    task: 'fix sum.js',
  });
  assert.deepEqual([result.code, result.json.verdict, result.requests.length], [0, 'unchecked', 1]);
  assert.match(result.read('sum.js'), /a \+ b/);
  assert.equal(existsSync(join(result.cwd, 'ran')), false);
  assert.match(result.requests[0].body.messages[1].content, /return a - b/);
  assert.ok(!toolNames(result.requests[0]).includes('run_command'));
});

test('--max-rounds 1 fails when its write could not be applied', async () => {
  assert.equal((await scripted(sum.files, [edit('sum.js', 'absent', 'x')], { args: ['--max-rounds', '1'] })).code, 1);
});

test('--no-run edits but starts nothing', async () => {
  const result = await scripted({ ...sum.files, ...CANARY }, [sum.fix, run('node canary.js'), 'Done.'], {
    args: ['--no-run'],
  });
  assert.deepEqual([result.code, result.json.verdict], [0, 'unchecked']);
  assert.match(result.results[1], /--no-run/);
  assert.equal(existsSync(join(result.cwd, 'ran')), false);
  assert.ok(!toolNames(result.requests[0]).includes('run_command'));
});

test('--dry-run shows its writes, builds on them, and touches nothing', async () => {
  const cwd = folder({ ...sum.files, ...CANARY });
  git(cwd, 'init');
  git(cwd, 'config', 'core.fsmonitor', 'node canary.js');
  const before = treeOf(cwd);
  const steps = [
    sum.fix,
    edit('sum.js', 'a + b', 'b + a'),
    write('new/file.txt', 'fresh\n'),
    read('new/file.txt'),
    run('node canary.js'),
    'Done.',
  ];
  const { code, json, stderr, results } = await scripted({}, steps, { cwd, args: ['--dry-run'] });
  assert.deepEqual(treeOf(cwd), before);
  assert.deepEqual([code, json.verdict, json.dryRun], [0, 'unchecked', true]);
  assert.deepEqual(
    json.changes.map(({ path }) => path),
    ['new/file.txt', 'sum.js'],
  );
  assert.match(stderr, /\+ {2}return b \+ a;/);
  assert.match(results[3], /1\tfresh/);
});

test('project rules and the repo map reach the model', async () => {
  const { requests } = await scripted({ ...sum.files, 'AGENTS.md': 'Use tabs.\n' }, ['Yes.']);
  assert.match(requests[0].body.messages[0].content, /Use tabs\..*sum\.js.*sum/s);
});

test('failures in the part of a long output that was left out are shown', async () => {
  const files = {
    'tap.js': 'for (let i = 1; i <= 5000; i++) console.log(i === 2500 ? "not ok" : "ok", i); process.exitCode = 1\n',
  };
  const { results } = await scripted(files, [run('node tap.js'), 'Done.']);
  assert.match(results[0], /\[line 2500\]\nnot ok 2500\nok 2501/);
});

test('a script whose hook cannot be validated can be run without its hooks', async () => {
  const files = {
    ...node.files,
    'package.json': { type: 'module', scripts: { test: 'node --test', posttest: 'curl $(cat x)' } },
  };
  const { results } = await scripted(files, [sum.fix, run('npm test'), run('npm run test --ignore-scripts'), 'Done.'], {
    args: ['--sandbox', 'off'],
  });
  assert.match(results[1], /`npm run test --ignore-scripts` runs it without its hooks/);
  assert.match(results[2], /exit 0/);
});

test('long output keeps its head and tail, and the rest can be paged', async () => {
  const files = { 'loud.js': 'for (let i = 1; i <= 20000; i++) console.log("line", i)\n' };
  const page = (body) =>
    call('read_file', { path: /\.acuvo\/\S+\.log/.exec(body.messages.at(-1).content)[0], offset: 9000, limit: 1 });
  const { results, cwd } = await scripted(files, [run('node loud.js'), page, 'Done.']);
  assert.match(results[0], /^line 1\n.*left out.*line 20000\n\[exit 0\]$/s);
  assert.match(results[1], /9000\tline 9000/);
  git(cwd, 'init');
  assert.equal(git(cwd, 'status', '--porcelain'), '?? loud.js\n');
});
