import assert from 'node:assert/strict';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { FILTERS } from '../lib/session-replay.ts';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { node, read, run, write } from './support/projects.js';
import { assertValidHistory } from './support/requests.js';

const resume = (cwd, steps, task = '', args = ['--continue']) => scripted({}, steps, { cwd, task, args });
const fileOf = (cwd, id) => join(cwd, '.acuvo/sessions', `${id}.jsonl`);
const COUNT =
  'require("fs").appendFileSync("count.log", process.argv[2]); if (process.argv[2] === "b") setInterval(() => {}, 99);';

test('a follow-up extends the last request, with the last answer and the reasoning as received', async () => {
  const thinking = { ...read('sum.js'), delta: { reasoning_content: 'let me look' } };
  const first = await scripted(node.files, [call('open_tools', { group: 'patch' }), thinking, 'It subtracts.']);
  writeFiles(first.cwd, { 'later.js': '' });
  const second = await resume(first.cwd, ['Because of the sign.'], 'why?');
  const [{ raw, body }] = second.requests;
  assert.ok(raw.startsWith(first.requests.at(-1).raw.slice(0, -2)));
  assert.deepEqual(
    body.messages.slice(-2).map(({ content }) => content),
    ['It subtracts.', 'why?'],
  );
  assert.match(raw, /"reasoning_content":"let me look"/);
  assert.deepEqual([second.json.session, second.json.task], [first.json.id, 'why?']);
  assert.equal(statSync(fileOf(first.cwd, first.json.id)).mode & 0o777, 0o600);

  const third = await resume(first.cwd, ['Yes.'], 'sure?', ['--resume', second.json.id, '--model', 'another']);
  assert.match(third.requests[0].raw, /Because of the sign/);
  assert.doesNotMatch(third.requests[0].raw, /let me look/);
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`after ${signal} during the second of three calls, each has a result and none runs again`, async () => {
    const cwd = folder({ 'count.js': COUNT });
    const server = await modelServer([
      { calls: ['a', 'b', 'c'].flatMap((name) => run(`node count.js ${name}`).calls) },
    ]);
    const { child, done } = start(['--base-url', server.url, '--model', 'scripted', 'count'], { cwd });
    await until(() => existsSync(join(cwd, 'count.log')) && readFileSync(join(cwd, 'count.log'), 'utf8') === 'ab');
    assert.match((await resume(cwd, ['Hi.'])).json.error, /still running/);
    child.kill(signal);
    await done;
    server.close();
    const resumed = await resume(cwd, ['Done.']);
    assertValidHistory(resumed.requests[0].body.messages);
    for (const [index, said] of [/exit 0/, /may have run/, /Not run/].entries())
      assert.match(resumed.results[index], said);
    assert.equal(resumed.read('count.log'), 'ab');
  });
}

test('resuming does not wipe a failing check from the slate', async () => {
  const { cwd } = await scripted(node.files, [run('npm test'), 'Done.']);
  assert.equal((await resume(cwd, ['All good now.'])).code, 1);
  assert.equal((await resume(cwd, [node.fix, 'Fixed.'])).json.verdict, 'verified');
  assert.equal((await resume(cwd, ['It adds.'], 'what does it do?')).json.verification.ran, false);
});

test('a resumed session is told of new flags and rules, and remembers which files it has seen', async () => {
  const { cwd } = await scripted({ 'a.txt': 'old' }, [read('a.txt'), 'Read.']);
  writeFiles(cwd, { 'a.txt': 'the user', 'AGENTS.md': 'Be terse.' });
  const { notes, results } = await resume(cwd, [write('a.txt', 'x'), 'Done.'], 'go', ['--continue', '--no-run']);
  assert.match(notes.join('\n'), /changed since you last saw them: "a\.txt".*Nothing can be run.*Be terse/s);
  assert.match(results.at(-1), /Read it again/);
});

test('--sessions needs no key, lists the newest first and hides keys; list_sessions shows the same', async () => {
  const cwd = folder();
  const older = await scripted({}, ['Hi.'], { cwd, task: 'use sk-or-v1-0123456789abcdef0123' });
  const newer = await scripted({}, [call('list_sessions'), 'Hi.'], { cwd });
  await scripted({}, ['Hi.'], { cwd, args: ['--no-session'] });
  const { code, json } = await acuvo(['--sessions', '--json'], { cwd });
  assert.deepEqual([code, ...json.sessions.map(({ id }) => id)], [0, newer.json.id, older.json.id]);
  assert.equal(json.sessions[1].task, 'use [redacted]');
  assert.match(newer.results[0], new RegExp(`^${older.json.id} +unchecked.*redacted\\]$`));
});

test('sessions are kept by age and size, however many, and a running one always', async () => {
  const recent = Array.from({ length: 250 }, (_, n) => [`.acuvo/sessions/recent${n}.jsonl`, '']);
  const cwd = folder(Object.fromEntries(recent));
  function store(id, daysAgo, { mark = '', bytes } = {}) {
    writeFileSync(fileOf(cwd, id), `{"v":1,"type":"run","process":"${mark}"}\n`);
    if (bytes) truncateSync(fileOf(cwd, id), bytes);
    const time = new Date(Date.now() - daysAgo * 86_400_000);
    utimesSync(fileOf(cwd, id), time, time);
  }
  const kept = () => readdirSync(join(cwd, '.acuvo/sessions')).filter((name) => /^[a-z]+\.jsonl/.test(name));
  store('old', 91);
  store('live', 95, { mark: `${process.pid}-` });
  store('huge', 50, { bytes: 600_000_000 });
  store('month', 40);
  await scripted({}, ['Hi.'], { cwd });
  assert.deepEqual(kept(), ['live.jsonl', 'month.jsonl']);
  assert.ok(recent.every(([path]) => existsSync(join(cwd, path))));
  // So many are measured only once an hour.
  store('old', 91);
  await scripted({}, ['Hi.'], { cwd });
  assert.ok(kept().includes('old.jsonl'));
});

test('with nothing to resume it exits 3', async () => {
  assert.equal((await resume(folder(), ['Hi.'])).code, 3);
  assert.match((await resume(folder(), ['Hi.'], '', ['--resume', '../x'])).json.error, /no session \.\.\/x/);
});

const DAMAGE = {
  'a bad line in the middle': [(text) => text.replace('{"v":1,"type":"user"', 'garbage'), /damaged at line \d/],
  'nothing but garbage': [() => 'garbage', /damaged/],
  'nothing at all': [() => '', /damaged/],
  'a newer format': [(text) => text.replaceAll('"v":1', '"v":2'), /newer version/],
};

async function twoSessions() {
  const { cwd } = await scripted({}, ['Older.']);
  const newer = await scripted({}, ['Newer.'], { cwd });
  return { original: cwd, id: newer.json.id };
}

let undamaged;

for (const [name, [damage, message]] of Object.entries(DAMAGE)) {
  test(`a session with ${name} is named, never swapped for an older one`, async () => {
    undamaged ??= twoSessions();
    const { original, id } = await undamaged;
    const cwd = folder();
    cpSync(original, cwd, { recursive: true });
    writeFileSync(fileOf(cwd, id), damage(readFileSync(fileOf(cwd, id), 'utf8')));
    const { code, json, requests } = await resume(cwd, ['Hi.']);
    assert.deepEqual([code, requests.length], [1, 0]);
    assert.ok(json.error.includes(id));
    assert.match(json.error, message);
    assert.match((await acuvo(['--sessions'], { cwd })).stdout, new RegExp(`${id} +damaged`));
  });
}

test('after a torn last line the session goes on, and the next record is whole', async () => {
  const { cwd, json } = await scripted({}, ['First.']);
  appendFileSync(fileOf(cwd, json.id), '{"v":1,"type":"rep');
  assert.match((await resume(cwd, ['Second.'], 'more')).stderr, /last line/);
  assert.match((await resume(cwd, ['Third.'], 'more')).requests[0].raw, /First\..*Second\./);
});

test('after a rewind, a resumed session cannot rest on what it proved before', async () => {
  const { cwd } = await scripted(node.files, [node.fix, 'Fixed.']);
  await acuvo(['rewind', 'last'], { cwd });
  const { code, notes } = await resume(cwd, ['Already done.']);
  assert.equal(code, 1);
  assert.match(notes[0], /changed since you last saw them: "sum\.js"/);
});

test('a resumed session keeps its model on the same server', async () => {
  const server = await modelServer(['Hi.'], { '/v1/models': { data: [{ id: 'small' }, { id: 'big' }] } });
  const options = { cwd: folder(), env: { ACUVO_BASE_URL: server.url } };
  await acuvo(['--model', 'big', 'hi'], options);
  await acuvo(['--continue', 'more'], options);
  await acuvo(['hi'], options);
  server.close();
  assert.deepEqual(
    server.requests.map(({ body }) => body.model),
    ['big', 'big', 'small'],
  );
});

test('records that cannot be listed are an error, not an empty list', async () => {
  const cwd = folder({ '.acuvo/sessions': '', '.acuvo/audit': '' });
  for (const args of [['--sessions'], ['--continue'], ['spend']]) {
    const { code, stderr } = await acuvo(args, { cwd });
    assert.equal(code, 1);
    assert.match(stderr, /\.acuvo\/\w+ could not be read/);
  }
});

test('a session survives a command that deletes .acuvo', async () => {
  const first = await scripted(
    { 'clean.js': 'require("fs").rmSync(".acuvo", { recursive: true })' },
    [run('node clean.js'), 'Cleaned.'],
    { args: ['--sandbox', 'off'] },
  );
  assert.match((await resume(first.cwd, ['Hi.'], 'more')).requests[0].raw, /clean\.js.*Cleaned/);
});

test('the model cannot read sessions or backups', async () => {
  const { cwd, json } = await scripted({}, ['CANARY-1']);
  const { requests } = await scripted(
    {},
    [read(fileOf(cwd, json.id)), call('search_text', { pattern: 'CANARY', glob: '.acuvo/**' }), 'Hi.'],
    { cwd },
  );
  assert.doesNotMatch(requests.at(-1).raw, /CANARY-1/);
});

test('--replay shows every step and runs nothing; --only filters', async () => {
  const thinking = { ...write('a.txt', 'a'), delta: { reasoning: 'first the file' } };
  const first = await scripted(
    { 'count.js': COUNT },
    [thinking, run('node count.js a'), run('curl x'), read('a.txt'), 'Done.'],
    { args: ['--no-shell'] },
  );
  const replay = (...args) => acuvo(['--replay', first.json.id, '--json', ...args], { cwd: first.cwd });
  const { json, stderr } = await replay();
  assert.equal(json.executed, false);
  assert.match(stderr, /Round 1\n.*first the file.*Round 3\n +refused +run curl x.*Round 5/s);
  assert.equal(first.read('count.log'), 'a');
  const only = {
    refusals: ['run curl x'],
    writes: ['write a.txt'],
    runs: ['run node count.js a'],
    effects: ['write a.txt', 'run node count.js a'],
    reasoning: ['first the file', 'Done.'],
  };
  const textsOf = (steps) => steps.map(({ text }) => text);
  for (const [kind, texts] of Object.entries(only)) assert.deepEqual(textsOf(json.steps.filter(FILTERS[kind])), texts);
  assert.deepEqual(textsOf((await replay('--only', 'effects')).json.steps), only.effects);
  assert.equal((await replay('--only', 'all')).code, 64);
});

test('--diff names the step where two runs part, and ignores prose and timings', async () => {
  const cwd = folder(node.files);
  const ids = [];
  for (const path of ['sum.js', 'sum.js', 'package.json']) {
    ids.push((await scripted({}, [run('node --test'), read(path), `Run ${ids.length}.`], { cwd })).json.id);
  }
  const diff = async (other) => (await acuvo(['--replay', ids[0], '--diff', other, '--json'], { cwd })).json;
  assert.equal((await diff(ids[1])).same, true);
  const { step, differs, b } = (await diff(ids[2])).parting;
  assert.deepEqual([step, differs, b.text], [2, 'arguments', 'read package.json']);
});

test('a second Ctrl-C quits at once, with its JSON and no child left', async () => {
  const stubborn =
    'process.on("SIGTERM", () => require("fs").writeFileSync("asked", "")); require("fs").writeFileSync("pid", String(process.pid)); setInterval(() => {}, 99);';
  const cwd = folder({ 'stubborn.js': stubborn });
  const server = await modelServer([run('node stubborn.js')]);
  const { child, done } = start(
    ['--json', '--sandbox', 'off', '--base-url', server.url, '--model', 'scripted', 'task'],
    { cwd },
  );
  await until(() => existsSync(join(cwd, 'pid')));
  child.kill('SIGINT');
  await until(() => existsSync(join(cwd, 'asked')));
  child.kill('SIGINT');
  const { code, json } = await done;
  server.close();
  assert.deepEqual([code, json.exitCode], [130, 130]);
  const { isAlive } = await import('../lib/sys-alive.ts');
  await until(() => !isAlive(`${readFileSync(join(cwd, 'pid'), 'utf8')}-`));
});

test("steering joins as the user's words, three times at most, and refills no rounds", async () => {
  const cwd = folder();
  let n = 0;
  const steer = () => {
    n++;
    writeFiles(cwd, { '.acuvo/steer.txt': `\ufeffsteer ${n}\r\n` });
    return write('a.txt', `${n}`);
  };
  const { json, notes, stderr } = await scripted({}, [steer], { cwd, args: ['--max-rounds', '5'] });
  assert.deepEqual([json.rounds, ...notes], [5, 'steer 1', 'steer 2', 'steer 3']);
  assert.match(stderr, /not applied.*at most 3\. steer 4/);
  assert.equal(existsSync(join(cwd, '.acuvo/steer.txt')), false);
});

test('steering that arrives with the final answer gets a round, or says that it could not', async () => {
  const cwd = folder();
  const late = () => {
    writeFiles(cwd, { '.acuvo/steer.txt': 'one more thing' });
    return 'Done.';
  };
  assert.deepEqual((await scripted({}, [late, 'Also done.'], { cwd })).notes, ['one more thing']);
  assert.match(
    (await scripted({}, [late], { cwd, args: ['--max-rounds', '1'] })).stderr,
    /not applied.*ended first\. one more thing/,
  );
});
