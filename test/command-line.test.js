import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { node, run, write } from './support/projects.js';

const FIELDS =
  `v id ok failed exitCode verdict stoppedBecause task model rounds note error verification acceptance changes
  refusals costUsd tokens budget cache providers compactions refutation dryRun`.split(/\s+/);
const hasEveryField = (json) =>
  assert.deepEqual(
    FIELDS.filter((name) => !(name in json)),
    [],
  );

test('--version matches package.json, and --help lists the flags', async () => {
  const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url)));
  assert.equal((await acuvo(['-v'])).stdout, `${version}\n`);
  assert.match((await acuvo(['--help', 'all'])).stdout, /--max-rounds N.*\s+\(default\s+200\)/);
});

const BAD_USAGE = [
  [['--max-round', '3', 'task'], /--max-round\b.*nearest is --max-rounds/],
  [['-dry-run', 'task'], /-dry-run.*nearest is --dry-run/],
  [['--max-rounds', '10001', 'task'], /--max-rounds must be a whole number from 1 to 10000/],
  [['--budget', 'lots', 'task'], /--budget must be an amount/],
  [['--model', '--dry-run', 'task'], /--model needs a value/],
  [['--shell=no', 'task'], /--shell takes no value/],
  [['--constructor', 'task'], /Unknown flag/],
  [['--dir', 'absent', 'task'], /--dir absent is not a folder/],
  [['--offline'], /only with --doctor/],
  [['verify', '--refute'], /--refute cannot be used with acuvo verify\./],
  [['verify', '--strict'], /--strict works with acuvo verify --base, not with acuvo verify alone/],
  [['  '], /Give a task/],
  [['doctor'], /Did you mean `acuvo --doctor`/],
  [['rewnid'], /Did you mean `acuvo rewind`/],
  [['spend', '7d'], /--since 7d/],
];

for (const [args, message] of BAD_USAGE) {
  test(`\`${args.join(' ')}\` exits 64 with one JSON object`, async () => {
    const { code, json, stderr } = await acuvo(['--json', ...args]);
    assert.deepEqual([code, json.exitCode, json.ok, json.failed, json.verdict], [64, 64, false, true, null]);
    assert.match(stderr, message);
    hasEveryField(json);
  });
}

test('with no model it exits 2 and lists the ways to get one, whatever other keys are exported', async () => {
  const { code, json, stderr } = await acuvo(['--json', 'task'], {
    env: { OPENAI_API_KEY: 'sk-x', ANTHROPIC_API_KEY: 'sk-y' },
  });
  assert.equal(code, 2);
  for (const way of [/OPENROUTER_API_KEY/, /--local/, /--base-url/]) assert.match(stderr, way);
  hasEveryField(json);
});

test('a finished run has every field, and a run id of the documented shape', async () => {
  const { json } = await scripted({}, ['Hi.']);
  hasEveryField(json);
  assert.match(json.id, /^\d{8}-\d{6}-[0-9a-z]{4}$/);
});

test('a task can come from stdin, and --dir picks the workspace', async () => {
  const elsewhere = folder();
  const { json } = await scripted({}, [write('a.txt', 'a'), 'Done.'], {
    task: '-',
    stdin: '\ufefftwo\r\nlines\r\n',
    args: ['--dir', elsewhere],
  });
  assert.equal(json.task, 'two\nlines');
  assert.ok(existsSync(join(elsewhere, 'a.txt')));
});

test('--events streams JSON Lines that end with the result', async () => {
  const { stdout } = await scripted(node.files, [node.fix, run('npm test'), 'Done.'], { args: ['--events'] });
  const events = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    events.filter(({ type }) => type === 'tool-start').map(({ tool }) => tool),
    ['edit_file', 'run_command'],
  );
  assert.equal(events.at(-1).result.verdict, 'verified');
});

test('a large result is flushed whole', async () => {
  const text = 'word '.repeat(400_000).trim();
  assert.equal((await scripted({}, [text])).json.note, text);
});

test('people get one line a call and a short summary, in colour only when asked', async () => {
  const server = await modelServer([node.fix, run('npm test'), 'Fixed.', 'Hi.']);
  const env = { ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'scripted' };
  const { stdout } = await acuvo(['fix it'], { cwd: folder(node.files), env });
  assert.match(
    stdout,
    /^ {2}· edit sum\.js {2}\+1 −1\n {2}· run npm test {2}exit 0 · 1 passed · [\d.]+ s\nFixed\.\n(?: {2}· compare npm test.*\n){2}\n {2}M sum\.js {2}\+1 −1\n✔ VERIFIED {2}npm test/,
  );
  assert.ok((await acuvo(['hi'], { env: { ...env, FORCE_COLOR: '1' } })).stdout.includes('\x1b['));
  assert.ok(!(await acuvo(['hi'], { env: { ...env, FORCE_COLOR: '1', NO_COLOR: '1' } })).stdout.includes('\x1b'));
  server.close();
});

test('escape codes in model text, command output and file names are shown as text', async () => {
  const nasty = '\x1b]0;title\x07\x1b[2J\x9b1m\rx';
  const files = { 'say.js': `console.log(${JSON.stringify(nasty)}); process.exit(1)\n` };
  const { stdout, stderr, json } = await scripted(files, [write(`a${nasty}.txt`, 'a'), run('node say.js'), nasty]);
  for (const char of '\x1b\x07\x9b\r') assert.ok(!(stdout + stderr).includes(char));
  assert.match(stderr, /␛\[2J/);
  assert.equal(json.note, nasty);
});

test('a closed stdout ends the run quietly', async () => {
  let n = 0;
  const server = await modelServer([() => ({ text: 'more', ...write('a.txt', `${n++}`) })]);
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', 'task']);
  child.stdout.destroy();
  const { code, stderr } = await done;
  server.close();
  assert.deepEqual([code, stderr], [1, '']);
  assert.ok(server.requests.length < 5);
});

test('a provider that keeps failing gives its own message, exit 1 and no stack trace', async () => {
  const refuse = (_body, res) => void res.writeHead(401).end('{"error":{"message":"that key is revoked"}}');
  const { code, json, stderr } = await scripted({}, [refuse]);
  assert.deepEqual([code, json.stoppedBecause], [1, 'provider-error']);
  assert.match(stderr, /that key is revoked/);
  assert.doesNotMatch(stderr, /^\s+at /m);
});

for (const [signal, code] of [
  ['SIGINT', 130],
  ['SIGTERM', 143],
]) {
  test(`${signal} during a request exits ${code} and reports the changes`, async () => {
    const server = await modelServer([write('a.txt', 'a\n'), () => undefined]);
    const { child, done } = start(['--json', '--base-url', server.url, '--model', 'scripted', 'task']);
    await until(() => server.requests.length === 2);
    child.kill(signal);
    const ended = await done;
    server.close();
    assert.deepEqual([ended.code, ended.json.exitCode, ended.json.changes.length], [code, code, 1]);
  });
}

test('a signal while waiting for a task on stdin exits 130', async () => {
  const { child, done } = start(['--json', '-']);
  // A write larger than the pipe completes only once the product is reading.
  await new Promise((resolve) => child.stdin.write('x'.repeat(1_000_000), resolve));
  child.kill('SIGINT');
  assert.equal((await done).json.exitCode, 130);
});

test('--doctor with nothing configured is dark, not broken, and each fault names its fix', async () => {
  const { code, json, stderr } = await acuvo(['--doctor', '--offline', '--json'], { cwd: folder(node.files) });
  const checks = json.sections.flatMap((section) => section.checks);
  assert.deepEqual([code, json.ok, json.offline, json.summary.broken], [0, true, true, 0]);
  assert.deepEqual(
    checks.filter(({ state, fix }) => state !== 'live' && !fix),
    [],
  );
  assert.ok(stderr.split('\n').length <= 30);
});

test('--doctor spends nothing, and --offline makes no request', async () => {
  let listings = 0;
  const list = (_req, res) => {
    listings++;
    res.end('{"data":[{"id":"scripted"}]}');
  };
  const server = await modelServer(['unused'], { '/v1/models': list });
  await acuvo(['--doctor', '--offline', '--base-url', server.url]);
  assert.equal(listings, 0);
  assert.equal((await acuvo(['--doctor', '--base-url', server.url])).code, 0);
  assert.deepEqual([listings > 0, server.requests.length], [true, 0]);
  server.close();
  assert.equal((await acuvo(['--doctor', '--base-url', server.url])).code, 1);
});

test('--doctor reports a bad config as broken', async () => {
  const { code, stdout } = await acuvo(['--doctor', '--offline'], {
    cwd: folder({ '.acuvo/commands.json': { presets: ['pyton'] } }),
  });
  assert.equal(code, 1);
  assert.match(stdout, /broken.*pyton.*python/);
});
