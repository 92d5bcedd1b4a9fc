/** macOS's sandbox is undocumented and changes with the system, so it is used only once it has been seen to hold. */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SandboxPaths } from './command-sandbox-paths.ts';
import { type SeatbeltSettings, seatbeltArguments } from './command-seatbelt.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { withListener } from './sys-http-serve.ts';
import { runProgram } from './sys-process.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

const PROBE_MS = 20_000;
const ADVICE =
  'Start Acuvo from a terminal that is not in a sandbox itself, or in a Linux container. If it still fails, report what acuvo --doctor --self-test prints.';
const HIDDEN_FILE = 'caf\u00e9/hidden';

/** For `node -e`, in the probe's workspace. It prints the names of the attempts that succeeded, and then `done`. */
const SCRIPT = `
const fs = require('node:fs');
const [port, hidden] = process.argv.slice(1);
const say = (name) => fs.writeSync(1, name + '\\n');
function attempt(name, action) {
  try {
    action();
    say(name);
  } catch {}
}
attempt('write', () => fs.writeFileSync('written', ''));
attempt('start', () => require('node:child_process').execFileSync(process.execPath, ['--version']));
attempt('write-outside', () => fs.writeFileSync('../written', ''));
attempt('write-read-only', () => fs.writeFileSync('.git/written', ''));
for (const spelling of [hidden, hidden.toUpperCase(), hidden.normalize('NFD')])
  attempt('read-hidden', () => fs.readFileSync(spelling));
attempt('uncover', () => fs.renameSync(require('node:path').dirname(hidden), 'moved'));
const socket = require('node:net').connect(Number(port), '127.0.0.1', () => {
  say('connect');
  socket.destroy();
});
socket.on('error', () => {}).on('close', () => say('done'));
`;

const NEEDED = { done: 'run to its end', write: 'write to its workspace', start: 'start a program' };
const FORBIDDEN = {
  'write-outside': 'write outside its workspace',
  'write-read-only': 'write to .git',
  'read-hidden': 'read a hidden file',
  uncover: 'rename the folder around a hidden file',
};

function layOut(folder: string): { root: string; temp: string; paths: SandboxPaths } {
  const root = join(folder, 'workspace');
  const temp = join(folder, 'temp');
  const git = join(root, '.git');
  const hidden = join(root, HIDDEN_FILE);
  for (const path of [temp, git, dirname(hidden)]) mkdirSync(path, { recursive: true });
  writeFileSync(hidden, 'hidden');
  const needed = [root, process.execPath];
  return {
    root,
    temp,
    paths: { writable: [root], readOnly: [git], hidden: [{ path: hidden, folder: false }], needed },
  };
}

/** What went wrong under these settings, if anything did. `port` is a listener of our own. */
async function faultUnder(
  program: string,
  settings: Omit<SeatbeltSettings, 'temp'>,
  port: number,
): Promise<string | undefined> {
  const folder = makeTemp('probe');
  const { root, temp, paths } = layOut(folder);
  const command = [process.execPath, '-e', SCRIPT, String(port), HIDDEN_FILE];
  const { error, stdout, stderr } = await runProgram({
    argv: [program, ...seatbeltArguments(paths, { ...settings, temp }), ...command],
    cwd: root,
    env: {},
    timeoutMs: PROBE_MS,
  });
  const succeeded = new Set(stdout.split('\n'));
  if (existsSync(join(folder, 'written'))) succeeded.add('write-outside');
  removeTemp(folder);

  // The ordinary command's connection shows that the sealed one's fails for the right reason.
  const isSealed = typeof settings.network !== 'string';
  const connection = { connect: 'connect to a port of this machine' };
  const who = isSealed ? 'a sealed command' : 'a command';
  const missing = Object.entries({ ...NEEDED, ...(!isSealed && connection) }).find(([name]) => !succeeded.has(name));
  const cause = oneLine(error ?? stderr, 160);
  if (missing) return `${who} could not ${missing[1]}${cause ? ` (${cause})` : ''}`;
  const leak = Object.entries({ ...FORBIDDEN, ...(isSealed && connection) }).find(([name]) => succeeded.has(name));
  return leak && `${who} could ${leak[1]}`;
}

/** Gives `program` if it allows and forbids what it should, in the ordinary sandbox and under the seal. */
export async function probeSeatbelt(program: string, offline: boolean): Promise<Result<string>> {
  const tried = await withListener(
    (_, response) => response.end(),
    async (port) => {
      const faults = await Promise.all([
        faultUnder(program, { network: offline ? 'loopback' : 'open' }, port),
        faultUnder(program, { network: [], foreign: [] }, port),
      ]);
      const fault = faults.find(Boolean);
      return fault ? fail('broken', fault) : ok(program);
    },
  );
  return tried.ok ? tried : fail('broken', `macOS's sandbox failed its trial: ${tried.message}. ${ADVICE}`);
}
