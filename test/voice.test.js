import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted, start, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { needs } from './support/programs.js';

const ESPEAK = needs('espeak-ng --version');
const RECORDING = { 'task.wav': 'RIFF\0\0\0\0WAVE' };
const HEARD = `echo '{"transcription":[{"offsets":{"from":61000},"text":" Fix the sever."}]}' > in.json`;

/** The environment in which each of `scripts` stands in for a program. */
function programs(scripts) {
  const bin = folder(Object.fromEntries(Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])));
  for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755);
  return { PATH: `${bin}:${process.env.PATH}`, ACUVO_WHISPER_MODEL: 'tiny.bin' };
}

test('espeak-ng speaks text that looks like an option', ESPEAK, async () => {
  const run = await scripted({}, [call('speak', { text: '--version -w x.wav', path: 'a/b.wav' }), 'Done.']);
  assert.match(run.results[0], /Saved a\/b\.wav/);
  assert.ok(readFileSync(join(run.cwd, 'a/b.wav')).length > 20_000);
  assert.deepEqual(
    run.json.changes.map(({ path }) => path),
    ['a/b.wav'],
  );
});

test('--say follows the verdict, and keeps the exit code and the one JSON object', ESPEAK, async () => {
  const run = await scripted({}, [call('report_blocked', { reason: 'no way' })], { args: ['--say'] });
  assert.equal(run.code, 1);
  const [, path] = /FAILED[\s\S]*Hear the verdict with: \S+ (.*\.wav)/.exec(run.stderr);
  assert.equal(readFileSync(path).toString('latin1', 8, 12), 'WAVE');
  assert.deepEqual(run.json.changes, []);
});

test('a voice that fails, or may not start, costs only a note', async () => {
  const mark = join(folder(), 'ran');
  const script = `touch ${mark}; echo "no voice$ACUVO_API_KEY" >&2; exit 9`;
  const env = { ...programs({ 'espeak-ng': script, say: script }), ACUVO_API_KEY: 'key' };
  for (const flag of ['--no-run', '--dry-run']) {
    const run = await scripted({}, ['Done.'], { args: ['--say', flag], env });
    assert.match(run.stderr, new RegExp(`not spoken.*${flag}`));
    assert.deepEqual([run.code, existsSync(mark)], [0, false]);
  }
  const run = await scripted({}, ['Done.'], { args: ['--say'], env });
  assert.match(run.stderr, /not spoken.*exit code 9\): no voice\n/);
  assert.equal(run.code, 0);
});

test("whisper.cpp's offsets become timestamps", async () => {
  const steps = [call('transcribe', { path: 'task.wav' }), 'Done.'];
  const run = await scripted(RECORDING, steps, { env: programs({ 'whisper-cli': HEARD }) });
  assert.match(run.results[0], /\[1:01\] Fix the sever\./);
});

test('--task-audio runs unattended only with --yes, and only on a recording', async () => {
  const env = programs({ 'whisper-cli': HEARD });
  const cases = [
    [['task.wav'], 64, /needs --yes/],
    [['gone.wav', '--yes'], 64, /does not exist/],
    [['task.wav', '--yes', 'and more'], 64, /takes no task/],
    [['task.wav', '--yes', '--no-run'], 2, /under --no-run/],
    [['task.wav', '--yes'], 0, /Heard: Fix the sever\./],
  ];
  for (const [args, code, said] of cases) {
    const run = await scripted(RECORDING, ['Done.'], { args: ['--task-audio', ...args], task: '', env });
    assert.deepEqual([run.code, run.requests.length], [code, code === 0 ? 1 : 0]);
    assert.match(run.stderr, said);
  }
});

test('at a terminal, Enter cancels, y runs and anything else corrects', needs('python3 -c "import pty"'), async () => {
  const wrap = ['python3', '-c', 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))'];
  const cases = [
    ['', 3, /^$/],
    ['no', 3, /^$/],
    ['y', 0, /Fix the sever\.(?![\s\S]*correction)/],
    ['I said server', 0, /Fix the sever\.[\s\S]*correction.*I said server/],
  ];
  for (const [typed, code, task] of cases) {
    const server = await modelServer(['Done.']);
    const options = { cwd: folder(RECORDING), env: programs({ 'whisper-cli': HEARD }), wrap };
    const { child, done } = start(['--base-url', server.url, '--task-audio', 'task.wav'], options);
    let shown = '';
    child.stdout.on('data', (text) => {
      shown += text;
    });
    await until(() => shown.includes('Enter cancels'));
    child.stdin.write(`${typed}\n`);
    assert.equal((await done).code, code, shown);
    assert.match(server.requests[0]?.body.messages.at(-1).content ?? '', task);
    server.close();
  }
});
