/** `!command`: the person's own command, in their own shell, with no validator, sandbox or time limit. */
import { updateSecrets } from './agent-secrets.ts';
import type { TerminalSession } from './cli-session-state.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import { redact } from './core-redact.ts';
import { ownShell } from './sys-platform-start.ts';
import { startProcess } from './sys-process.ts';

const CHARS_FOR_MODEL = 12_000;
const CHARS_ON_SCREEN = 200_000;
/** Of output that is too long for the screen, this much of its end is shown too. */
const LAST_CHARS = 2000;

export async function runOwnCommand(session: TerminalSession, command: string): Promise<void> {
  if (!command) return session.warn('Put a command after the !, as in: !git status');
  const { cli, conversation, terminal } = session;
  const { paths, secrets } = conversation.setup;
  updateSecrets(conversation.setup);
  const cleaners = { stdout: createCleaner(secrets), stderr: createCleaner(secrets) };
  const capture = new OutputCapture(CHARS_FOR_MODEL, () => undefined);
  let totalChars = 0;
  function takeOutput(text: string): void {
    capture.add(text);
    if (totalChars < CHARS_ON_SCREEN) terminal.screen.write(text);
    totalChars += text.length;
  }
  const argv = ownShell(command, cli.env);
  const onOutput = (chunk: Buffer, stream: keyof typeof cleaners): void => takeOutput(cleaners[stream](chunk));
  const exit = await session.interruptible(
    (signal) => startProcess({ argv, cwd: paths.root, env: cli.env, signal, onOutput }).done,
  );
  takeOutput(cleaners.stdout() + cleaners.stderr());
  const { head, tail } = capture.finish();
  if (totalChars > CHARS_ON_SCREEN) terminal.screen.line(['dim', '[…]\n'], tail.slice(-LAST_CHARS));
  const ending = exit.error ?? (exit.ended === 'aborted' ? 'interrupted' : `exit ${exit.exitCode}`);
  session.say(`[${ending}; the model sees this with your next message]`);
  const output = tail ? `${head}\n[…]\n${tail}` : head;
  terminal.keepResult(`! ${command}  ${ending}`, output);
  const note = `The user ran a command of their own.\n$ ${command}\n${output.trimEnd()}\n[${ending}]`;
  conversation.notes.push(redact(note, secrets));
}
