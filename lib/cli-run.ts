/** `acuvo "task"`, `--continue` and `--resume`: one turn, from the command line to an exit code. */
import { createAgent } from './agent.ts';
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { type Job, studioOf } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import type { Cli } from './cli-io.ts';
import type { IssueWork } from './cli-issue.ts';
import { beginRun, endEarly, failEarly, stopFor } from './cli-record.ts';
import { allOf, createLog, type Log, lastOf, type RunEvent, type Stop, stopOf } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { connectModel } from './model-connect.ts';

interface Earlier {
  id: string | undefined;
  events: RunEvent[];
  torn: boolean;
}

const input = () => import('./term-input.ts');
const voice = () => import('./cli-voice.ts');
const resuming = ({ flags }: Cli): boolean => flags.continue ?? flags.resume !== undefined;

async function instructionOf(cli: Cli, words: string[]): Promise<Result<string | undefined, 'usage'>> {
  const fromStdin = words.length === 1 && words[0] === '-';
  const given = fromStdin ? await (await input()).readTask(cli.signal) : ok(words.join(' '));
  if (!given.ok) return given;
  if (given.value.trim() || resuming(cli) || cli.flags.issue || cli.flags['task-audio'])
    return ok(given.value.trim() || undefined);
  return fail(
    'usage',
    fromStdin ? 'The task on stdin is empty.' : 'Give a task, as in: acuvo "fix the failing test". See acuvo --help.',
  );
}

async function earlierRuns(cli: Cli, { paths }: Setup): Promise<Result<Earlier>> {
  if (!resuming(cli)) return ok({ id: undefined, events: [], torn: false });
  const { findSession, isRunning } = await import('./session-read.ts');
  const found = findSession(paths, cli.flags.resume);
  if (!found.ok || !isRunning(found.value.events)) return found;
  return fail(
    'setup',
    `Session ${found.value.id} is still running. Wait for it, or steer it through .acuvo/steer.txt.`,
  );
}

/** The run may yet make a criterion runnable, as by writing its script. If not, the user can stop before paying. */
async function warnOfCriteria({ rules: { criteria }, policy, runsChecks }: Setup, log: Log): Promise<void> {
  if (!runsChecks && criteria.flag.length > 0)
    log.add({ type: 'notice', text: 'This run may start no command, so --check will fail it.' });
  policy.sandbox?.follow(log);
  for (const command of runsChecks ? [...criteria.flag, ...criteria.file] : []) {
    await policy.sandbox?.mode();
    const plan = (await import('./command-plan.ts')).planCommand(command, policy);
    if (!plan.ok) log.add({ type: 'notice', text: `As things stand, a criterion will fail this run: ${plan.message}` });
  }
}

async function connectAndRun(cli: Cli, job: Job, instruction: string | undefined, issue?: IssueWork): Promise<Stop> {
  const { log, signal } = job;
  const connection = await connectModel(
    { ...job.setup.model, earlier: lastOf(log.past, 'model') },
    {
      signal,
      notice: (text) => log.add({ type: 'notice', text }),
      progress: (text) => log.show({ type: 'progress', text }),
      confirm: async (question) => cli.flags.yes ?? (await input()).confirm(question, signal),
    },
  );
  if (!connection.ok) return stopFor(connection);
  try {
    const told = issue ? await issue.begin(job) : ok(instruction);
    if (!told.ok) return stopFor(told);
    const agent = createAgent(job, connection.value, told.value);
    const stop = await agent.run();
    if (cli.flags.refute && !job.setup.noCommands) await (await import('./mode-refute.ts')).refute(agent, stop);
    await issue?.finish(agent.equipment.commands, stop);
    return stop;
  } finally {
    await connection.value.close();
  }
}

export async function runCommand(cli: Cli, words: string[]): Promise<number> {
  const { signal } = cli;
  const instruction = await instructionOf(cli, words);
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  if (!instruction.ok) return failEarly(cli, instruction);
  const setup = await loadRunnableSetup(cli.flags, cli.env);
  if (!setup.ok) return failEarly(cli, setup);
  const earlier = await earlierRuns(cli, setup.value);
  if (!earlier.ok) return failEarly(cli, earlier);
  const { engine, 'task-audio': recording } = cli.flags;
  const link = engine && studioOf({ setup: setup.value, log: createLog(), signal });
  const refused = link && (await (await import('./media-engines.ts')).engineRefusal(link, engine));
  if (refused) return failEarly(cli, refused);
  const heard = recording ? await (await voice()).hearTask(cli, setup.value, recording) : undefined;
  const said = heard?.task ?? instruction;
  const told = said.ok ? said.value : undefined;
  const number = cli.flags.issue;
  const issue = number
    ? await (await import('./cli-issue.ts')).openIssue(cli, setup.value, number, instruction.value)
    : ok(undefined);
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  if (!issue.ok) return failEarly(cli, issue);

  const task = issue.value?.task ?? told ?? allOf(earlier.value.events, 'run').at(-1)?.task ?? '';
  const { id, log, end } = beginRun(cli, task, earlier.value);
  for (const text of setup.value.notices) log.add({ type: 'notice', text });
  await warnOfCriteria(setup.value, log);
  if (earlier.value.torn)
    log.add({
      type: 'notice',
      text: `The last line of session ${earlier.value.id} is damaged; it goes on from the line before.`,
    });
  for (const spend of heard?.spent ?? []) log.add(spend);
  const job = { id, task, setup: setup.value, log, signal };
  const stop = said.ok ? await connectAndRun(cli, job, told, issue.value) : stopFor(said);
  const began = lastOf(log.events, 'model');
  // A transcript that was paid for is on record even if no run followed it.
  if (!began && heard?.spent.length && job.setup.keeps.audit) keepAudit(job.setup.paths, log, id, job.setup.secrets);
  const code = began && cli.flags.say ? await (await voice()).endAloud(cli, job, stop, end) : end(stop);
  const next = lastOf(log.events, 'issue')?.issue.next ?? [];
  if (next.length > 0) cli.screen.line(['Committed, which rewind does not undo. To publish it:', ...next].join('\n  '));
  return code;
}
