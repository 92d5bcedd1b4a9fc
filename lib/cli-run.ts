/** `acuvo "task"`, `--continue` and `--resume`: one turn, from the command line to an exit code. */
import { type Attempt, plainAttempt } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { beginRun, endEarly, failEarly, stopFor } from './cli-record.ts';
import { type Assignment, assignmentOf } from './cli-task.ts';
import { type Log, lastOf, type Stop, stopOf } from './core-event.ts';
import { closeMcp } from './mcp-server.ts';
import { connectModel } from './model-connect.ts';
import { outcomeOf } from './session-outcome.ts';
import { canRepaint } from './term-output.ts';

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

async function attemptFor({ flags }: Cli, person: Job['person']): Promise<Attempt> {
  if (flags.plan) return (await import('./mode-plan.ts')).planAttempt(person);
  if (flags['until-done']) return (await import('./mode-escalate.ts')).untilDone(flags['max-tier'], flags['best-of']);
  return flags['best-of'] ? (await import('./mode-best-of.ts')).bestOf(flags['best-of']) : plainAttempt;
}

async function connectAndRun(cli: Cli, job: Job, { instruction, issue, person }: Assignment): Promise<Stop> {
  if (!instruction.ok) return stopFor(instruction);
  const { log, signal } = job;
  const auto = cli.flags.auto && (await import('./mode-auto.ts'));
  const obstacle = await auto?.autoObstacle(job.setup);
  if (obstacle) return obstacle;
  const connection = await connectModel(
    { ...job.setup.model, earlier: lastOf(log.past, 'model') },
    {
      signal,
      notice: (text) => log.add({ type: 'notice', text }),
      progress: (text) => log.show({ type: 'progress', text }),
      confirm: async (question) =>
        cli.flags.yes ?? (!asksNothing(cli) && (await import('./term-input.ts')).confirm(question, signal)),
    },
  );
  if (!connection.ok) return stopFor(connection);
  try {
    const told = issue ? await issue.begin(job) : instruction;
    if (!told.ok) return stopFor(told);
    const attempt = auto?.autoAttempt ?? (await attemptFor(cli, person));
    const { agent, stop } = await attempt(job, connection.value, told.value);
    if (cli.flags.refute && !job.setup.noCommands) await (await import('./mode-refute.ts')).refute(agent, stop);
    const last = agent.job.signal.aborted ? stopOf(agent.job.signal) : stop;
    await issue?.finish(agent.equipment.commands, last);
    return last;
  } finally {
    await closeMcp(job.setup);
    await connection.value.close();
  }
}

export async function runCommand(cli: Cli, words: string[]): Promise<number> {
  const { signal } = cli;
  const assignment = await assignmentOf(cli, words);
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  if (!assignment.ok) return failEarly(cli, assignment);
  const { setup, task, earlier, spent, person } = assignment.value;

  if (cli.screen === cli.stdout && !cli.flags.headless && !cli.watch && canRepaint(cli.env))
    cli.follow = (await import('./ui-live.ts')).watchRuns(cli.env, cli.screen, cli.stderr);
  const { id, log, end } = beginRun(cli, task, earlier);
  // Until the run ends, the report says that it did not finish, so a killed run leaves no earlier success there.
  const { report } = cli.flags;
  const opened = report ? (await import('./cli-report.ts')).writeReport(report, outcomeOf(log.events)) : undefined;
  if (opened?.ok === false) return end(stopFor(opened));
  const torn = earlier.torn
    ? [`The last line of session ${earlier.id} is damaged; it goes on from the line before.`]
    : [];
  for (const text of [...setup.notices, ...torn]) log.add({ type: 'notice', text });
  await warnOfCriteria(setup, log);
  for (const spend of spent) log.add(spend);
  const job = { id, task, setup, log, signal, person: setup.approvals.edits ? person : undefined };
  const work = (): Promise<Stop> => connectAndRun(cli, job, assignment.value);
  const gated = cli.flags.lease ?? cli.flags['fleet-budget'] ?? cli.flags.unattended;
  const stop = await (gated ? (await import('./hook-fleet.ts')).inFleet(setup, log, work) : work());

  const began = lastOf(log.events, 'model');
  // A transcript that was paid for is on record even if no run followed it.
  if (!began && spent.length > 0 && setup.keeps.audit) keepAudit(setup.paths, log, id, setup.secrets);
  const code =
    began && cli.flags.say ? await (await import('./cli-voice.ts')).endAloud(cli, job, stop, end) : end(stop);
  const next = lastOf(log.events, 'issue')?.issue.next ?? [];
  if (next.length > 0) cli.screen.line(['Committed, which rewind does not undo. To publish it:', ...next].join('\n  '));
  return code;
}
