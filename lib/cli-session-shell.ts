/** `!command`: the person's own command, in their own shell, with no validator, sandbox or time limit. */
import type { Desk } from './cli-desk.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import { redact } from './core-redact.ts';
import { ownShell } from './sys-platform.ts';
import { startProcess } from './sys-process.ts';

const SHARED_CHARS = 12_000;
const SHOWN_CHARS = 200_000;

export async function runOwnCommand(desk: Desk, command: string): Promise<void> {
  if (!command) return desk.warn('Put a command after the !, as in: !git status');
  const { cli, session, terminal } = desk;
  const { paths, secrets } = session.setup;
  const cleaners = { stdout: createCleaner(secrets), stderr: createCleaner(secrets) };
  const capture = new OutputCapture(SHARED_CHARS, () => undefined);
  let shown = 0;
  const take = (text: string): void => {
    capture.add(text);
    if (shown < SHOWN_CHARS) terminal.screen.write(text);
    shown += text.length;
  };
  const shell = ownShell(command, cli.env, process.platform);
  const onOutput = (chunk: Buffer, stream: keyof typeof cleaners): void => take(cleaners[stream](chunk));
  const exit = await desk.wait(
    (signal) => startProcess({ ...shell, cwd: paths.root, env: cli.env, signal, onOutput }).done,
  );
  take(cleaners.stdout() + cleaners.stderr());
  const { head, tail } = capture.finish();
  if (shown > SHOWN_CHARS) terminal.screen.line(['dim', '[…]\n'], tail.slice(-2000));
  const ending = exit.error ?? (exit.ended === 'aborted' ? 'interrupted' : `exit ${exit.exitCode}`);
  desk.say(`[${ending}; the model sees this with your next message]`);
  const output = tail ? `${head}\n[…]\n${tail}` : head;
  session.notes.push(
    redact(`The user ran a command of their own.\n$ ${command}\n${output.trimEnd()}\n[${ending}]`, secrets),
  );
}
