/** What a one-shot is asked: its words, or its standard input, and what comes with them. */
import type { Setup } from './agent-setup.ts';
import type { Attachments } from './agent-tools.ts';
import type { Cli } from './cli-io.ts';
import { needsTaskText } from './config-usage.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { editDistance, formatBytes, formatSeconds, nearest } from './core-text.ts';
import { decodeText, isBinary } from './edit-text.ts';
import { calledSkill, findSkills } from './prompt-skills.ts';
import { MAX_PIPED_BYTES, PATIENCE_MS, type Piped, readPiped } from './term-piped.ts';
import { isPresent } from './workspace-path.ts';

export interface GivenTask {
  task: string;
  attachments?: Attachments;
}

const TO_WAIT = 'To wait for all of it, save it to a file first.';

function shortfall({ bytes, cutShort }: Piped): string {
  if (cutShort === 'too-long') return `Only the first ${formatBytes(MAX_PIPED_BYTES)} of stdin were read.`;
  if (bytes.length > 0)
    return `stdin fell silent for ${formatSeconds(PATIENCE_MS.later)}, so the rest is not sent. ${TO_WAIT}`;
  return `Nothing came on stdin in ${formatSeconds(PATIENCE_MS.first)}, so it is not sent. ${TO_WAIT} To skip the wait, add </dev/null.`;
}

async function pipedText({ signal, stderr }: Cli): Promise<Result<string, 'usage'>> {
  const warn = (text: string): void => stderr.line(['yellow', 'note: '], text);
  const piped = await readPiped(signal, () => warn(`What came on stdin was too late, and is not sent. ${TO_WAIT}`));
  if (!piped) return ok('');
  if (piped.cutShort) warn(shortfall(piped));
  if (isBinary(piped.bytes))
    return fail('usage', 'What is on stdin is not text. Name a picture or a document with @path.');
  return ok(decodeText(piped.bytes));
}

async function taskOnStdin({ flags, signal }: Cli): Promise<Result<GivenTask, 'usage'>> {
  const { readTask } = await import('./term-input.ts');
  const read = await readTask(signal);
  if (!read.ok) return read;
  if (!read.value.trim() && needsTaskText(flags)) return fail('usage', 'The task on stdin is empty.');
  return ok({ task: read.value });
}

export async function givenTask(cli: Cli, words: string[]): Promise<Result<GivenTask, 'usage'>> {
  const { flags } = cli;
  const typed = words.join(' ');
  if (typed === '-') return taskOnStdin(cli);
  const hasWords = typed.trim() !== '';
  const piped = hasWords || flags.print ? await pipedText(cli) : ok('');
  if (!piped.ok) return piped;
  if (hasWords) return ok({ task: typed, attachments: { mentionsIn: typed, piped: piped.value } });
  if (piped.value.trim() || !needsTaskText(flags)) return ok({ task: piped.value });
  return fail('usage', 'Give a task, as in: acuvo "fix the failing test". See acuvo --help.');
}

/** A mistyped `/NAME` would be paid for as a task. One such as `/health returns 500` is a task. */
export function unknownCommand({ live, policy }: Setup, task: string): Failure<'usage'> | undefined {
  const [, name, words] = /^\/(?!mcp__)([\w:-]+)(?:\s+(\S.*))?\s*$/s.exec(task) ?? [];
  if (!name || isPresent(`/${name}`)) return undefined;
  const { skills, notices } = findSkills(live, policy.env);
  if (calledSkill(skills, task)) return undefined;
  const near = nearest(
    name,
    skills.map((skill) => skill.name),
  );
  const broken = notices.find((text) => text.includes(`/${name}.`) || text.includes(`/${name}/`));
  const isSlip = near !== undefined && editDistance(name, near) <= 2;
  if (words && !isSlip && !broken) return undefined;
  const hint = broken ?? (near ? `The nearest is /${near}.` : "A session's own commands work only in a session.");
  return fail('usage', `There is no command or skill /${name}. ${hint} To give that as a task, put a word before it.`);
}
