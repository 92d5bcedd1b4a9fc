/** /test, and the checks that /commit runs first. */
import { existsSync, lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Agent } from './agent.ts';
import { testCommandsOf } from './agent-suites.ts';
import { checksOf, isGreen } from './check-history.ts';
import { runCommand } from './check-run.ts';
import type { TerminalSession } from './cli-session-state.ts';
import { gateOf, runsUnsealed } from './command-gate.ts';
import { DONE, lastOf, type RunEvent, type Stop, splitRuns } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { folderStepOf, listed } from './core-text.ts';
import { isDocumentation } from './eco-files.ts';
import { anyEcosystemFinds } from './eco-patterns.ts';
import { commandWork } from './run-conversation.ts';
import { detectPackageChecks } from './verdict-packages.ts';
import { asSpelled } from './verdict-settle.ts';

export const nothingToDo = (detail: string): Stop => ({ reason: 'nothing-to-do', detail });

/** Runs a check, and lets the model know how it went. Gives whether it passed. */
async function runCheck({ job, equipment }: Agent, command: string): Promise<Result<boolean>> {
  const ran = await runCommand(command, { by: 'acuvo' }, equipment.commands);
  if (!ran.ok) return ran;
  const { passed, text, summary } = ran.value;
  if (!job.signal.aborted)
    job.log.add({ type: 'user', from: 'acuvo', quiet: true, text: `$ ${command}\n${passed ? summary : text}` });
  const latest = lastOf(job.log.events, 'command');
  return ok(passed && (!latest || isGreen(latest)));
}

async function runAndExamine(agent: Agent, commands: readonly string[]): Promise<Stop> {
  for (const command of commands) {
    const ran = await runCheck(agent, command);
    if (!ran.ok) return nothingToDo(ran.message);
    if (agent.job.signal.aborted) return nothingToDo('');
  }
  await agent.examine();
  return DONE;
}

export async function runTests(session: TerminalSession): Promise<void> {
  const { setup } = session.conversation;
  const { runsChecks, noCommands } = setup;
  if (!runsChecks) return session.warn(`Nothing can be run under ${noCommands ?? "the administrator's policy"}.`);
  const commands = testCommandsOf(setup);
  if (commands.length === 0)
    return session.warn('No tests were found. Name their command as "check" in .acuvo/config.json.');
  await session.takeTurn(() => commandWork('/test', (agent) => runAndExamine(agent, commands)));
}

/** When the path was last written or, if it is gone, when the folder that held it was. */
function changedAtMs(absolute: string): number {
  return existsSync(absolute) ? lstatSync(absolute).ctimeMs : changedAtMs(dirname(absolute));
}

/** The checks that passed with no change since: none by a turn, and none to these files by anybody. */
function freshPasses(past: readonly RunEvent[], root: string, files: readonly string[]): Set<string> {
  const lastChangeMs = files.reduce((latest, path) => Math.max(latest, changedAtMs(join(root, path))), 0);
  const endedSince = splitRuns(past).filter((run) => {
    const endedMs = Date.parse(lastOf(run, 'run')?.at ?? '') + (lastOf(run, 'stop')?.durationMs ?? 0);
    return endedMs >= lastChangeMs;
  });
  const fresh = checksOf(endedSince.flat()).filter(({ stale, latest }) => !stale && isGreen(latest));
  return new Set(fresh.map(({ latest }) => latest.command));
}

/** The project's tests, type check and final checks, and the linters and builds that this conversation has seen pass. */
async function checksFor({ job: { setup, log }, equipment }: Agent, files: readonly string[]): Promise<string[]> {
  const { rules, policy } = setup;
  const suites = testCommandsOf(setup, files);
  const typeChecks = detectPackageChecks(policy, files, ['typeChecks']);
  // Where a package has no type check, its build stands in.
  const checkedPackages = typeChecks.map(folderStepOf);
  const builds = detectPackageChecks(policy, files, ['builds']).filter(
    (build) => !checkedPackages.includes(folderStepOf(build)),
  );
  const usedBefore = log.past.flatMap((event) => {
    if (event.type !== 'command' || !isGreen(event) || anyEcosystemFinds('updatesSnapshots', event.command)) return [];
    const counts = event.kind === 'lint' || event.kind === 'build' || (event.kind === 'test' && suites.length === 0);
    return counts && !/ --(?:fix|write)\b|\b(?:format|fmt|fix)\b/.test(event.command) ? event.command : [];
  });
  const gate = await gateOf(policy);
  const found = [...typeChecks, ...builds, ...usedBefore.filter((command) => runsUnsealed(gate, command))];
  const earlier = { ...equipment.commands, log: { ...log, events: log.past } };
  return [...new Set([...suites, ...found, ...rules.finalChecks].map((command) => asSpelled(command, earlier)))];
}

export interface Doubts {
  reasons: string[];
  /** Nothing failed: the project has no check to run. */
  hasNoChecks?: boolean;
}

/**
 * Runs the checks that have not passed on the files as they now are, and gives each reason to doubt the work.
 * `others` are the other changed files, which the checks see too.
 */
export async function doubtsAbout(agent: Agent, files: readonly string[], others: readonly string[]): Promise<Doubts> {
  const { setup, log, signal } = agent.job;
  const work = files.filter((path) => !isDocumentation(path));
  if (work.length === 0) return { reasons: [] };
  const commands = setup.runsChecks ? await checksFor(agent, work) : [];
  const watched = [...work, ...others.filter((path) => !isDocumentation(path))];
  const fresh = freshPasses(log.past, setup.paths.root, watched);
  const doubts: string[] = [];
  for (const command of commands.filter((each) => !fresh.has(each))) {
    const ran = await runCheck(agent, command);
    if (signal.aborted) return { reasons: doubts };
    if (!ran.ok) doubts.push(ran.message);
    else if (!ran.value) doubts.push(`\`${command}\` fails.`);
  }
  const unproved = lastOf(log.events, 'carried')?.paths.filter((path) => files.includes(path)) ?? [];
  if (doubts.length === 0 && unproved.length > 0 && setup.runsChecks) {
    const { findings } = await agent.examine();
    doubts.push(...findings.reasons.map(({ detail }) => detail));
  }
  if (doubts.length > 0 || commands.length > 0) return { reasons: doubts };
  return { reasons: [`No test or build has run on ${listed(work)}.`], hasNoChecks: true };
}
