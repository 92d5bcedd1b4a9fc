/** Weighs the checks that do not pass: which failures are new, which are flaky, and which could not run at all. */

import type { Observation } from './check-observe.ts';
import { wordResult } from './check-wording.ts';
import { blockedBy } from './command-launch.ts';
import type { FailedKind } from './core-check.ts';
import { listed } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { type Case, failed, subjectOf, unproven, type Weighing } from './verdict-case.ts';
import { upgradesIn } from './verdict-dependencies.ts';
import { excerptOf, failsAlike, outputByFailure, sameFailures } from './verdict-failure-text.ts';
import type { Entry, Role } from './verdict-settle.ts';
import { isSideCheck, isUnrelatedToWork, unrelatedFailureNote } from './verdict-side-checks.ts';
import { explain, failures, isKnown, named, outputOf, standingOf } from './verdict-standing.ts';

/** A check that does not pass, with what is known of it. */
interface FailingCheck {
  entry: Entry;
  /** The same step at the start of the run, if it was tried. */
  before: Observation | undefined;
  /** A sentence on how the sandbox may have caused the failure. */
  sandboxHint: string | undefined;
}

interface FailureHistory {
  /** They failed before too, and those in `alike` in the same way. */
  preexisting: string[];
  alike: string[];
  broke: string[];
  isAllOld: boolean;
  /** A sentence on how it went at the start. */
  remark: string | undefined;
}

const REASON_KINDS: Readonly<Record<Role, FailedKind>> = {
  declared: 'criterion-unmet',
  final: 'final-check-failed',
  suite: 'check-failed',
  model: 'check-failed',
};

const isFailure = ({ standing }: Entry): boolean =>
  standing !== 'passed' && standing !== 'empty' && standing !== 'stale';

function unexcusedFailures(seen: Observation, { rules }: Case): string[] {
  return failures(seen).filter((name) => !isKnown(name, rules.knownFailures));
}

/** Whether the sandbox explains every failure, now as before. Output can be forged, so this never makes a pass. */
async function failsBySandbox(now: Observation, before: Observation, work: Case): Promise<boolean> {
  const hintOn = (text: string): Promise<string | undefined> =>
    blockedBy({ step: now.step, output: text, failed: true }, work.settings.policy);
  const failing = unexcusedFailures(now, work);
  const failingBefore = unexcusedFailures(before, work);
  const hintBefore = await hintOn(outputOf(before));
  const hintNow = await hintOn(outputOf(now));
  const isAlike =
    before.result.exitCode === now.result.exitCode &&
    standingOf(before, work.rules.knownFailures) === 'failed' &&
    failing.every((name) => failingBefore.includes(name)) &&
    hintBefore === hintNow;
  if (!isAlike || failing.length < 2) return isAlike;
  const hints = await Promise.all([...outputByFailure(now, failing).values()].map(hintOn));
  return hints.every(Boolean);
}

/** Sets a failure beside the start of the run, and gives it one more try if it is new. */
async function investigate(entry: Entry, work: Case): Promise<FailingCheck> {
  const { rules, changed, settings } = work;
  const { now, role, standing, check } = entry;
  const subject = subjectOf(entry);
  if (!now || !subject) return { entry, before: undefined, sandboxHint: undefined };
  const sandboxHint =
    standing === 'failed'
      ? await blockedBy({ step: now.step, output: outputOf(now), failed: true }, settings.policy)
      : undefined;
  const isTest = role === 'suite' || (role === 'declared' && now.step.kind === 'test');
  const isOwnScript = role === 'model' && now.step.kind === 'script';
  const mayBeExcused = sandboxHint || rules.allowOldFailures || isSideCheck(entry);
  const isComparable = changed.length > 0 && (isTest || (mayBeExcused && !isOwnScript));
  const before = isComparable ? await work.baseline.before(subject, changed) : undefined;
  const regressed =
    before !== undefined &&
    (standingOf(before, rules.knownFailures) === 'passed' ||
      failures(now).some((name) => named(before, 'passed').includes(name)));
  const mayBeFlaky = regressed && standing === 'failed' && !check?.previous && !isSideCheck(entry);
  return { entry: mayBeFlaky ? await work.settler.again(entry) : entry, before, sandboxHint };
}

function describeFailure({ now, standing, check, command, refusal }: Entry): string {
  if (refusal !== undefined) return refusal;
  const name = `\`${check?.latest.command ?? command}\``;
  if (check?.stale)
    return `${name} failed before the last change. A script is never rerun unasked: run it again, or delete it if it was only a probe.`;
  return now && standing !== 'refused' && standing !== 'stale' ? `${name} ${explain(now, standing)}` : `${name} fails.`;
}

/** For a failure that this machine causes, and not the work. `undefined` for any other. */
async function weighObstacle({ entry, before, sandboxHint }: FailingCheck, work: Case): Promise<Weighing | undefined> {
  const { now, standing, role, check, command } = entry;
  const what = describeFailure(entry);
  const cannotRun = standing === 'blocked' || standing === 'refused' || (standing === 'timeout' && role === 'suite');
  const ranBefore = before !== undefined && !['blocked', 'timeout'].includes(standingOf(before, []));
  if (cannotRun && (role === 'suite' || role === 'model') && !ranBefore)
    return { reasons: [unproven(role === 'suite' ? 'suite-cannot-run' : 'check-cannot-run', what)] };

  const start = work.changed.length > 0 ? before : now;
  if (!sandboxHint || !now || !start || check?.stale) return undefined;
  const isSandboxAtFault = await failsBySandbox(now, start, work);
  if (!isSandboxAtFault) return undefined;
  const why = `${what} It failed the same way before this run. ${sandboxHint}`;
  return {
    // Not `check-cannot-run`, which another check's pass outweighs.
    reasons: [unproven(role === 'suite' ? 'suite-cannot-run' : 'check-blocked', why)],
    unmet: role === 'declared' ? [{ command, why }] : [],
  };
}

/** Which failures are old. Only one that was seen at the start, in the same form, is. */
function historyOf({ entry, before }: FailingCheck, failing: readonly string[], work: Case): FailureHistory {
  const { now } = entry;
  const subject = subjectOf(entry);
  const unknown = { preexisting: [], alike: [], broke: [], isAllOld: false, remark: undefined };
  if (!now || !subject) return unknown;
  if (!before) {
    const isUntouched = now.step.kind === 'test' && work.changed.every(({ path }) => isProse(path));
    return isUntouched
      ? { ...unknown, preexisting: [...failing], alike: [...failing], isAllOld: failing.length > 0 }
      : unknown;
  }
  const failedBefore = failures(before);
  const standingBefore = standingOf(before, work.rules.knownFailures);
  // A copy that ran no test says nothing of which tests passed.
  const broke =
    before.report || standingBefore === 'passed' ? failing.filter((name) => !failedBefore.includes(name)) : [];
  if (standingBefore === 'passed')
    return { ...unknown, broke, remark: failing.length === 0 ? 'It passed before this run.' : undefined };
  const upgrades = work.baseline.seenLive(subject) ? [] : upgradesIn(work.changed);
  if (upgrades.length > 0)
    return {
      ...unknown,
      broke,
      remark: `The original code fails too, but with the upgraded ${listed(upgrades)}, which may be the cause.`,
    };
  if (failing.length > 0) {
    const preexisting = failing.filter((name) => failedBefore.includes(name));
    const alike = sameFailures(preexisting, now, before);
    const isAllNamed = !now.report?.unfinished && failures(now).length >= (now.report?.failed ?? 0);
    return { preexisting, alike, broke, isAllOld: isAllNamed && alike.length === failing.length, remark: undefined };
  }
  if (failsAlike(now, before)) return { ...unknown, isAllOld: true, remark: 'It already failed before this run.' };
  return { ...unknown, remark: `On the original code it fails in another way:\n${excerptOf(before)}` };
}

/** A suite that stops before its tests, or part of which does not load, cannot show that nothing broke. */
function canBeExcused({ role, now }: Entry): boolean {
  if (!now || (role !== 'suite' && role !== 'model')) return false;
  const { report, step } = now;
  return step.kind === 'test' ? report !== null && report.passed > 0 && report.failed > 0 : step.kind !== 'script';
}

function weighFailure(check: FailingCheck, work: Case): Weighing {
  const { entry, before, sandboxHint } = check;
  const { now, role, command } = entry;
  const failing = now ? unexcusedFailures(now, work) : [];
  const { preexisting, alike, broke, isAllOld, remark } = historyOf(check, failing, work);
  const fixed = before && now ? named(before, 'failed').filter((name) => named(now, 'passed').includes(name)) : [];
  const isExcusable = isAllOld && canBeExcused(entry);
  if (isExcusable && work.rules.allowOldFailures) {
    const notes = failing.length > 0 ? [] : [`Accepted by --allow-old-failures: ${describeFailure(entry)} ${remark}`];
    return { preexisting, notes };
  }

  const others = failing.filter((name) => !preexisting.includes(name) && !broke.includes(name));
  const lists = {
    New: broke,
    'Already failing before this run': alike,
    'Failing in another way than at the start': preexisting.filter((name) => !alike.includes(name)),
    Failing: others,
  };
  const sentences = Object.entries(lists).flatMap(([label, names]) =>
    names.length > 0 ? `${label}: ${listed(names)}.` : [],
  );
  const detail = [describeFailure(entry), ...sentences, remark, sandboxHint].filter(Boolean).join(' ');
  const reason = failed(REASON_KINDS[role], detail, { tests: broke.length > 0 ? broke : failing });
  return {
    reasons: [isExcusable ? { ...reason, acceptedBy: '--allow-old-failures' } : reason],
    unmet: role === 'declared' ? [{ command, why: detail }] : [],
    told: [now && !entry.check?.stale ? `${detail}\n${wordResult(now, work.settings)}` : detail],
    broke,
    preexisting,
    fixed,
  };
}

/** Gives the entries as they stand after any second try, and a weighing of each that still fails. */
export async function weighFailures(
  given: readonly Entry[],
  work: Case,
  hasPassingTests = false,
): Promise<{ entries: Entry[]; weighings: Weighing[] }> {
  const entries: Entry[] = [];
  const weighings: Weighing[] = [];
  for (const entry of given) {
    // One failing step can stand under two roles, and is reported under the first.
    if (entry.check && entries.some(({ check }) => check?.latest.command === entry.check?.latest.command)) continue;
    const failing = isFailure(entry) ? await investigate(entry, work) : undefined;
    if (!failing || !isFailure(failing.entry)) {
      entries.push(failing?.entry ?? entry);
      continue;
    }
    if (isUnrelatedToWork(failing.entry, failing.before, work, hasPassingTests)) {
      weighings.push({ notes: [unrelatedFailureNote(failing.entry)] });
      continue;
    }
    const weighing = (await weighObstacle(failing, work)) ?? weighFailure(failing, work);
    weighings.push(weighing);
    // The rest of a suite whose old failures are excused has passed. A build that is excused shows nothing.
    const restPassed = !weighing.reasons && weighing.preexisting?.length;
    entries.push(restPassed ? { ...failing.entry, standing: 'passed' } : failing.entry);
  }
  return { entries, weighings };
}
