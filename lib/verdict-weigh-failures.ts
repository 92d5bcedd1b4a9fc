/** Weighs the checks that do not pass: which failures are new, which are flaky, and which could not run at all. */

import type { Observation } from './check-observe.ts';
import { wordResult } from './check-run.ts';
import { blockedBy } from './command-launch.ts';
import { escapeRegExp } from './core-glob.ts';
import { listed } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { type Case, failed, subjectOf, unproven, type Weighing } from './verdict-case.ts';
import type { Entry, Role } from './verdict-settle.ts';
import { explain, failures, isKnown, named, outputOf, standingOf } from './verdict-standing.ts';

/** A check that does not pass, with what is known of it. */
interface FailingCheck {
  entry: Entry;
  /** The same step at the start of the run, if it was tried. */
  before: Observation | undefined;
  /** A sentence on how the sandbox may have caused the failure. */
  sandboxHint: string | undefined;
}

const REASON_KINDS: Readonly<Record<Role, string>> = {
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
  const hintOn = (text: string): Promise<string | undefined> => blockedBy(text, work.settings.policy);
  const failing = unexcusedFailures(now, work);
  const failingBefore = unexcusedFailures(before, work);
  const hintBefore = await hintOn(outputOf(before));
  const hintNow = await hintOn(outputOf(now));
  const failsAlike =
    before.result.exitCode === now.result.exitCode &&
    standingOf(before, work.rules.knownFailures) === 'failed' &&
    failing.every((name) => failingBefore.includes(name)) &&
    hintBefore === hintNow;
  if (!failsAlike || failing.length < 2) return failsAlike;
  // What follows a test's name, up to the next name, is taken for that test's output.
  const titles = failing.map((name) => name.split(/ > |: ?/).at(-1) || name).sort((a, b) => b.length - a.length);
  const parts = outputOf(now).split(new RegExp(`(${titles.map(escapeRegExp).join('|')})`));
  const hints = await Promise.all(parts.map(hintOn));
  return titles.every((title) => parts.some((part, at) => part === title && hints[at + 1]));
}

/** Sets a failure beside the start of the run, and gives it one more try if it is new. */
async function investigate(entry: Entry, work: Case): Promise<FailingCheck> {
  const { rules, changed, settings } = work;
  const { now, role, standing, check } = entry;
  const subject = subjectOf(entry);
  if (!now || !subject) return { entry, before: undefined, sandboxHint: undefined };
  const sandboxHint = standing === 'failed' ? await blockedBy(outputOf(now), settings.policy) : undefined;
  const isTest = role === 'suite' || (role === 'declared' && now.step.kind === 'test');
  const isOwnScript = role === 'model' && now.step.kind === 'script';
  const isComparable = changed.length > 0 && (isTest || (sandboxHint && !isOwnScript));
  const before = isComparable ? await work.baseline.before(subject, changed) : undefined;
  const regressed =
    before !== undefined &&
    (standingOf(before, rules.knownFailures) === 'passed' ||
      failures(now).some((name) => named(before, 'passed').includes(name)));
  const mayBeFlaky = regressed && standing === 'failed' && !check?.previous;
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

/** Labels each failing test as new or old. */
function weighFailure({ entry, before, sandboxHint }: FailingCheck, work: Case): Weighing {
  const { now, role, check, command } = entry;
  const failing = now ? unexcusedFailures(now, work) : [];
  const onlyProseChanged = now?.step.kind === 'test' && work.changed.every(({ path }) => isProse(path));
  const preexisting = failing.filter((name) => (before ? failures(before).includes(name) : onlyProseChanged));
  const broke = before ? failing.filter((name) => !preexisting.includes(name)) : [];
  const fixed = before && now ? named(before, 'failed').filter((name) => named(now, 'passed').includes(name)) : [];

  const sentences = [describeFailure(entry)];
  if (broke.length > 0) sentences.push(`New: ${listed(broke)}.`);
  if (preexisting.length > 0) sentences.push(`Already failing before this run: ${listed(preexisting)}.`);
  if (failing.length > 0 && broke.length + preexisting.length === 0) sentences.push(`Failing: ${listed(failing)}.`);
  if (failing.length === 0 && before) {
    const passedBefore = standingOf(before, work.rules.knownFailures) === 'passed';
    sentences.push(passedBefore ? 'It passed before this run.' : 'It already failed before this run.');
  }
  if (sandboxHint) sentences.push(sandboxHint);
  const detail = sentences.join(' ');
  return {
    reasons: [failed(REASON_KINDS[role], detail)],
    unmet: role === 'declared' ? [{ command, why: detail }] : [],
    told: [now && !check?.stale ? `${detail}\n${wordResult(now, work.settings)}` : detail],
    broke,
    preexisting,
    fixed,
  };
}

/** Gives the entries as they stand after any second try, and a weighing of each that still fails. */
export async function weighFailures(
  given: readonly Entry[],
  work: Case,
): Promise<{ entries: Entry[]; weighings: Weighing[] }> {
  const entries: Entry[] = [];
  const weighings: Weighing[] = [];
  for (const entry of given) {
    // One failing step can stand under two roles, and is reported under the first.
    if (entry.check && entries.some(({ check }) => check?.latest.command === entry.check?.latest.command)) continue;
    const failing = isFailure(entry) ? await investigate(entry, work) : undefined;
    entries.push(failing?.entry ?? entry);
    if (!failing || !isFailure(failing.entry)) continue;
    const obstacle = await weighObstacle(failing, work);
    weighings.push(obstacle ?? weighFailure(failing, work));
  }
  return { entries, weighings };
}
