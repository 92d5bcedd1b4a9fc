/** Works out what a run is asked to do: from the command line, stdin, a recording, an issue or an earlier session. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { mediaContextOf } from './agent-tools.ts';
import type { Cli } from './cli-io.ts';
import type { IssueWork } from './cli-issue.ts';
import { allOf, createLog, type RunEvent } from './core-event.ts';
import type { Person } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { chooseModel } from './model-choice.ts';

export interface Assignment {
  setup: Setup;
  /** What the run is listed as. */
  task: string;
  /** Nothing, when a session is resumed with nothing new to say. A failure here is a recording that was turned down. */
  instruction: Result<string | undefined>;
  /** What the transcript of a recording cost. */
  spent: readonly RunEvent[];
  /** There only if something has to be approved. */
  person: Person | undefined;
  issue: IssueWork | undefined;
  earlier: { id: string | undefined; events: RunEvent[]; torn: boolean };
}

const resuming = ({ flags }: Cli): boolean => flags.continue ?? flags.resume !== undefined;

export function hasNoModel({ model }: Setup): boolean {
  const chosen = chooseModel(model);
  return !chosen.ok && chosen.kind === 'none';
}

async function typedTask(cli: Cli, words: string[]): Promise<Result<string | undefined, 'usage'>> {
  const fromStdin = words.length === 1 && words[0] === '-';
  const given = fromStdin ? await (await import('./term-input.ts')).readTask(cli.signal) : ok(words.join(' '));
  if (!given.ok) return given;
  if (given.value.trim() || resuming(cli) || cli.flags.issue || cli.flags['task-audio'])
    return ok(given.value.trim() || undefined);
  return fail(
    'usage',
    fromStdin ? 'The task on stdin is empty.' : 'Give a task, as in: acuvo "fix the failing test". See acuvo --help.',
  );
}

export async function earlierRuns(cli: Cli, { paths }: Setup): Promise<Result<Assignment['earlier']>> {
  if (!resuming(cli)) return ok({ id: undefined, events: [], torn: false });
  const { findSession, isRunning } = await import('./session-read.ts');
  const found = findSession(paths, cli.flags.resume);
  if (!found.ok) return found;
  if (!isRunning(found.value.events)) return ok({ ...found.value, events: found.value.standing });
  return fail(
    'setup',
    `Session ${found.value.id} is still running. Wait for it, or steer it through .acuvo/steer.txt.`,
  );
}

export async function assignmentOf(cli: Cli, words: string[]): Promise<Result<Assignment>> {
  const { flags, env, signal } = cli;
  const typed = await typedTask(cli, words);
  if (!typed.ok) return typed;
  const attend = () => import('./cli-attend.ts');
  const read = cli.setup ? ok(cli.setup) : await loadRunnableSetup(flags, env);
  const loaded =
    read.ok && !cli.watch && hasNoModel(read.value) ? await (await attend()).withFirstModel(cli, read.value) : read;
  if (!loaded.ok) return loaded;
  const setup = loaded.value;
  const asks = (flags.plan && !flags.yes) || setup.approvals.edits;
  if (asks && cli.watch) return fail('setup', 'One of several runs cannot ask for approval. Add --yes.');
  const person = asks ? await (await attend()).approver(cli) : ok(undefined);
  if (!person.ok) return person;
  const earlier = await earlierRuns(cli, setup);
  if (!earlier.ok) return earlier;
  if (earlier.value.id && earlier.value.events.length === 0 && !typed.value)
    return fail('none', `Every turn of session ${earlier.value.id} was undone. Give a task.`);
  if (flags.engine) {
    const { engineRefusal } = await import('./media-engines.ts');
    const refused = await engineRefusal(mediaContextOf({ setup, log: createLog(), signal }), flags.engine);
    if (refused) return refused;
  }
  const issue = flags.issue
    ? await (await import('./cli-issue.ts')).openIssue(cli, setup, flags.issue, typed.value)
    : ok(undefined);
  if (!issue.ok) return issue;
  const recording = flags['task-audio'];
  const heard = recording ? await (await import('./cli-voice.ts')).hearTask(cli, setup, recording) : undefined;
  const instruction = heard?.task ?? typed;
  const task =
    issue.value?.task ??
    (instruction.ok ? instruction.value : undefined) ??
    allOf(earlier.value.events, 'run').at(-1)?.task ??
    '';
  const spent = heard?.spent ?? [];
  return ok({ setup, task, instruction, spent, person: person.value, issue: issue.value, earlier: earlier.value });
}
