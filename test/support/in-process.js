/** Runs a one-shot's engine inside the test's process, with screens that write to strings. It saves a start of Node. */
import { Writable } from 'node:stream';
import { parseCommandLine } from '../../lib/cli-parse.ts';
import { runCommand } from '../../lib/cli-run.ts';
import { openScope } from '../../lib/sys-scope.ts';
import { screenOn } from '../../lib/term-output.ts';

/** Flags whose paths start from the process's current folder. */
const PATH_FLAGS = ['dir', 'report', 'task-audio'];
/** Variables that Node reads from the process's own environment, or that act as the process exits. */
const PROCESS_VARIABLE = /^(TMPDIR|TZ|NODE_\w+|GITHUB_STEP_SUMMARY)$/;

/** Whether these arguments are a one-shot that behaves the same without a process of its own. */
export function fitsInProcess(args, env) {
  const line = parseCommandLine(args);
  if (!line.ok || line.value.command !== 'task') return false;
  if (PATH_FLAGS.some((name) => name in line.value.flags)) return false;
  return !Object.keys(env).some((name) => PROCESS_VARIABLE.test(name));
}

/** Gives `{ code, stdout, stderr }`. */
export async function runInProcess(args, cwd, env) {
  const output = { stdout: '', stderr: '' };
  function screenFor(name) {
    const write = (chunk, _encoding, done) => {
      output[name] += chunk;
      done();
    };
    return screenOn(() => new Writable({ write, decodeStrings: false }), env);
  }
  const { flags, words } = parseCommandLine(args).value;
  const controller = new AbortController();
  const stderr = screenFor('stderr');
  const cli = {
    flags: { ...flags, dir: cwd },
    args,
    env,
    stdout: screenFor('stdout'),
    stderr,
    screen: stderr,
    scope: openScope(),
    signal: controller.signal,
    abort: (stop) => controller.abort(stop),
  };
  const code = await runCommand(cli, words);
  await Promise.all([cli.stdout.flush(), cli.stderr.flush(), cli.scope.close()]);
  return { code, ...output };
}
