/** The code for macOS, run with stand-ins for `sandbox-exec` that hold Node to the profile they are given, or fail to. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { probeSeatbelt } from '../lib/command-seatbelt-probe.ts';
import { productWith } from './support/changed-product.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { run } from './support/projects.js';
import { profileOf } from './support/seatbelt.cjs';

const ENFORCER = fileURLToPath(new URL('./support/seatbelt.cjs', import.meta.url));

/** It keeps the arguments of each call in `home`. */
function standIn({ leak = '', first = '' } = {}, home = folder()) {
  const program = join(home, 'sandbox-exec');
  const script = `#!/bin/sh
${first}
file='${home}'/call-$$
while [ "$1" != -- ]; do printf '%s\\0' "$1" >>"$file"; shift; done
shift
SEATBELT_ARGUMENTS=$file SEATBELT_LEAK='${leak}' NODE_OPTIONS='--require "${ENFORCER}"' exec "$@"
`;
  writeFileSync(program, script, { mode: 0o755 });
  return program;
}

test('a sandbox that follows the profile passes its trial', async () => {
  const program = standIn();
  for (const offline of [false, true])
    assert.deepEqual(await probeSeatbelt(program, offline), { ok: true, value: program });
});

for (const [fault, wanted] of [
  [{ leak: 'file-write-data' }, 'a command could write outside its workspace'],
  [{ leak: 'file-write-data .git/written' }, 'a command could write to .git'],
  [{ leak: 'file-read-data' }, 'a command could read a hidden file'],
  // As a kernel would that matched the name as it was asked for, on a disk that ignores case.
  [{ first: 'mkdir CAF\u00c9; ln caf\u00e9/hidden CAF\u00c9/HIDDEN' }, 'a command could read a hidden file'],
  [{ leak: 'file-write-unlink' }, 'a command could rename the folder around a hidden file'],
  [{ leak: 'network-outbound' }, 'a sealed command could connect to a port of this machine'],
  [{ first: 'mkdir written' }, 'a command could not write to its workspace'],
  [{ first: 'exit 0' }, 'a command could not run to its end'],
  [{ first: 'echo "sandbox_apply: Operation not permitted" >&2; exit 71' }, '(sandbox_apply: Operation not permitted)'],
]) {
  test(`the trial fails with ${JSON.stringify(fault)}`, async () => {
    const { ok, message } = await probeSeatbelt(standIn(fault), false);
    assert.equal(ok, false);
    assert.ok(message.includes(wanted), message);
    assert.match(message, /^macOS's sandbox failed its trial: .*--self-test/);
  });
}

const home = folder();
const asMac = await productWith({
  // The processes are still those of the system that the test runs on.
  'lib/sys-platform.ts': (text) =>
    text.replace('systemOf(process.platform)', "{ ...systemOf('darwin'), hasProc: process.platform === 'linux' }"),
  'lib/sys-platform-mac.ts': (text) => text.replace('/usr/bin/sandbox-exec', join(home, 'sandbox-exec')),
});

async function scriptedAsMac(steps, options) {
  const server = await modelServer([...steps, 'Done.']);
  const ended = await asMac(['--base-url', server.url, '--model', 'scripted', 'do it'], options);
  server.close();
  const { messages } = server.requests.at(-1).body;
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  return { ...ended, system: messages[0].content, results };
}

test('once it has passed, an unknown command runs sealed, and reaches only the servers of the run', async () => {
  standIn({}, home);
  const HOME = folder({
    'app/.env': 'KEY=1\n',
    'app/serve.js':
      "const server = require('http').createServer((_, reply) => reply.end('served'));\nserver.listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', String(server.address().port)));\n",
    'Library/Application Support/Firefox/logins': '',
    'Library/Application Support/Notes/a': '',
    'Library/pnpm/pnpm': '',
    'dotfiles/git': '',
  });
  symlinkSync(join(HOME, 'dotfiles/git'), join(HOME, '.gitconfig'));
  const { system, results } = await scriptedAsMac(
    [
      call('start_process', { command: 'node serve.js' }),
      run(`node -e "require('http').get('http://127.0.0.1:$(cat port)', (reply) => reply.pipe(process.stdout))"`),
      run(`node -e "fs.readFileSync('.env')"`),
      run(`node -e "fs.writeFileSync('/usr/acuvo-none/a', '')"`),
      run('echo "$TMPDIR $SEATBELT_ARGUMENTS"; true'),
    ],
    { cwd: join(HOME, 'app'), env: { HOME } },
  );
  assert.match(system, /Commands run in bash: no network.*scratch files in \$TMPDIR/);
  assert.match(results[1], /^served/m);
  assert.match(results[2], /EPERM.*\.env, like every env and credential file, is hidden/s);
  assert.match(results[3], /The seal probably caused this.*Write to \$TMPDIR/);
  const [, temp, file] = /^(\/\S+) (\/\S+)$/m.exec(results[4]);
  assert.match(temp, /^(?:\/private)?\/tmp\/acuvo-tmp-\d+-\w{6}$/);
  const allows = profileOf(readFileSync(file, 'utf8').split('\0'));
  const reads = (name) => allows('file-read-data', join(HOME, name).replace(/^\/tmp\//, '/private$&'));
  const names = ['Application Support/Firefox/logins', 'Application Support/Notes/a', 'pnpm/pnpm', '../dotfiles/git'];
  assert.deepEqual(
    names.map((name) => reads(`Library/${name}`)),
    [false, false, true, true],
  );
});

test('when it leaks, the run says so and the validator decides', async () => {
  standIn({ leak: 'network-outbound' }, home);
  const cwd = folder();
  const { stdout, stderr, results } = await scriptedAsMac([run('echo a > b.txt')], { cwd });
  assert.match(stdout + stderr, /Commands run without a sandbox: macOS's sandbox failed its trial: a sealed command/);
  assert.match(results[0], /was not run.*The sandbox does not work here/s);
  assert.ok(!readdirSync(cwd).includes('b.txt'));
});
