/** Weighs what the passes prove: that tests ran, that scripts are current, and that the changed code was reached. */
import { basename } from 'node:path';
import { isGreen } from './check-history.ts';
import { observationOf } from './check-log.ts';
import type { Observation } from './check-observe.ts';
import type { Trace } from './check-reach.ts';
import type { Reason } from './core-check.ts';
import { isProse } from './eco-files.ts';
import { anyEcosystemFinds, loadLanguages } from './eco-patterns.ts';
import { type Case, type CheckedCase, type Evidence, isSorted, unproven, type Weighing } from './verdict-case.ts';
import type { ChangedPath } from './verdict-changes.ts';
import { judgeReach, noReach, type Reach } from './verdict-reach.ts';
import { type Entry, greensOf } from './verdict-settle.ts';
import { explain, failures, isKnown } from './verdict-standing.ts';

/** The passes that are evidence. */
function proofsAmong({ entries, changed, rules, hasWork }: CheckedCase): Entry[] {
  const hasCode = changed.some(({ path }) => !isProse(path));
  const fromUser = [...rules.criteria.flag, ...rules.criteria.file, ...rules.check, ...rules.finalChecks];
  return entries.filter(({ standing, command, role, now, check }) => {
    // The suite ran only because the task or the reply spoke of a fix. With no work done, its pass proves nothing.
    if (role === 'suite' && !hasWork && check?.latest.by === 'acuvo') return false;
    const kind = now?.step.kind;
    const isCheck = kind !== 'look' && (hasCode || kind !== 'script');
    return standing === 'passed' && (role === 'suite' || fromUser.includes(command) || isCheck);
  });
}

/** Some projects have a test command whether or not they have tests. Run unasked, it is only a build. */
function onlyBuilt({ role, command, check, now }: Entry): boolean {
  const ranUnasked = role === 'suite' && check?.latest.by === 'acuvo' && check.attempts === 1;
  return ranUnasked && anyEcosystemFinds('buildsWithoutTests', command) && !now?.report?.skipped;
}

/** Why a check that did not fail is no pass either, where that matters. */
function shortfallOf(entry: Entry, proofs: readonly Entry[]): Reason | undefined {
  const { standing, now, role, command } = entry;
  if (standing === 'stale' && proofs.length === 0)
    return unproven('check-stale', `\`${command}\` has not been run since the last change. Run it again.`);
  if (standing !== 'empty' || !now || onlyBuilt(entry)) return undefined;
  const isOutweighed = role === 'model' && proofs.some((proof) => proof.now?.step.kind === 'test');
  return isOutweighed ? undefined : unproven('no-tests', `\`${now.step.text}\` ${explain(now, standing)}`);
}

/** The tests that failed and then passed with no change between, or the command if it names none. */
function flakyIn({ check, now, command }: Entry, { settings }: Case): string[] {
  const earlier = check?.previous && !isGreen(check.previous) ? observationOf(check.previous, settings) : undefined;
  if (earlier?.step.kind !== 'test' || earlier.result.ended === 'timeout') return [];
  if (!earlier.report) return [command];
  return now ? failures(earlier).filter((name) => !failures(now).includes(name)) : [];
}

function noteIfUnread({ now }: Entry): string[] {
  if (now?.step.kind !== 'test' || now.report) return [];
  const weaker = 'Only its exit code is known, which is weaker evidence. Have it print TAP or write JUnit XML';
  return [`No test report could be read from \`${now.step.text}\`. ${weaker}.`];
}

/** Some languages show their lines only in a build of their own, which is worth its time when a flag needs them. */
async function rebuiltTrace(
  { step }: Observation,
  code: readonly ChangedPath[],
  { rules, settings }: Case,
): Promise<Trace | undefined> {
  if (!rules.strict && rules.mutateMs === 0) return undefined;
  const { traceByRebuilding } = await import('./verdict-reach-rebuild.ts');
  const paths = code.map(({ path }) => path);
  return traceByRebuilding(step, paths, settings);
}

export async function reachOf(work: CheckedCase, code: readonly ChangedPath[]): Promise<Reach> {
  const proofs = proofsAmong(work);
  if (proofs.length === 0) return noReach();
  const removed = work.changed.filter(({ after }) => !after);
  const files = code.flatMap(({ path, before, after }) => {
    if (!after) return [];
    // A file that was only moved is not a new program.
    const movedFrom = removed.find((old) => basename(old.path) === basename(path) || old.before?.equals(after));
    return { path, before: before ?? movedFrom?.before ?? null, after };
  });
  const traces: Trace[] = [];
  for (const seen of greensOf(proofs)) {
    const trace = (await rebuiltTrace(seen, code, work)) ?? seen.trace;
    if (trace) traces.push(trace);
  }
  const languages = await loadLanguages();
  return judgeReach(work.settings.policy.paths, files, traces, languages, work.changed);
}

export async function weighPasses(evidence: Evidence): Promise<Weighing> {
  if (!isSorted(evidence)) return {};
  const { entries, reach, rules } = evidence;
  const proofs = proofsAmong(evidence);
  const { gaps, untested } = reach;
  return {
    proof: proofs.map(({ check }) => check?.latest.command ?? ''),
    reasons: [
      ...entries.flatMap((entry) => shortfallOf(entry, proofs) ?? []),
      ...gaps.map(({ kind, detail, paths }) => unproven(kind, detail, { spots: paths.map((path) => ({ path })) })),
    ],
    flaky: entries.flatMap((entry) => (entry.standing === 'passed' ? flakyIn(entry, evidence) : [])),
    known: greensOf(entries)
      .flatMap(failures)
      .filter((name) => isKnown(name, rules.knownFailures)),
    untested,
    notes: proofs.flatMap(noteIfUnread),
  };
}
