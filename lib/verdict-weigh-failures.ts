/** Weighs the checks that do not pass: which failures are new, which are flaky, and which could not run at all. */

import type { Observation } from './check-observe.ts';
import { wordResult } from './check-run.ts';
import { blockedBy } from './command-launch.ts';
import { escapeRegExp } from './core-glob.ts';
import { listed } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { type Case, failed, subjectOf, unproven } from './verdict-case.ts';
import type { Entry } from './verdict-settle.ts';
import { explain, failures, isKnown, named, outputOf, standingOf } from './verdict-standing.ts';

/** Whether the sandbox explains every failure, now as before. Output can be forged, so this never makes a pass. */
async function isWalledIn(now: Observation, before: Observation, { settings, rules }: Case): Promise<boolean> {
  const failingIn = (seen: Observation) => failures(seen).filter((name) => !isKnown(name, rules.knownFailures));
  const failing = failingIn(now);
  const hintOn = (text: string) => blockedBy(text, settings.policy);
  const same =
    before.result.exitCode === now.result.exitCode &&
    standingOf(before, rules.knownFailures) === 'failed' &&
    failing.every((name) => failingIn(before).includes(name)) &&
    (await hintOn(outputOf(before))) === (await hintOn(outputOf(now)));
  if (!same || failing.length < 2) return same;
  // What follows a test's name, up to the next name, is taken for that test's output.
  const titles = failing.map((name) => name.split(/ > |: ?/).at(-1) || name).sort((a, b) => b.length - a.length);
  const parts = outputOf(now).split(new RegExp(`(${titles.map(escapeRegExp).join('|')})`));
  const hints = await Promise.all(parts.map(hintOn));
  return titles.every((title) => parts.some((part, at) => part === title && hints[at + 1]));
}

/** Labels a failure as new or old, after one more try if it is new. Returns the entry as it then stands. */
async function weighFailure(first: Entry, work: Case): Promise<Entry> {
  const { rules, findings, changed } = work;
  const subject = subjectOf(first);
  const isTest = first.role === 'suite' || (first.now?.step.kind === 'test' && first.role === 'declared');
  const hint =
    first.now && first.standing === 'failed' ? await blockedBy(outputOf(first.now), work.settings.policy) : undefined;
  const comparable = isTest || (hint && (first.role !== 'model' || first.now?.step.kind !== 'script'));
  const before = subject && comparable && changed.length > 0 ? await work.baseline.before(subject, changed) : undefined;
  const wasGreen = before !== undefined && standingOf(before, rules.knownFailures) === 'passed';
  const regressed =
    before && first.now && (wasGreen || failures(first.now).some((name) => named(before, 'passed').includes(name)));
  const entry =
    regressed && first.standing === 'failed' && !first.check?.previous ? await work.settler.again(first) : first;
  const { now, standing, role, check } = entry;
  if (standing === 'passed' || standing === 'empty' || standing === 'stale') return entry;

  const name = `\`${check?.latest.command ?? entry.command}\``;
  const ending = now && standing !== 'refused' ? explain(now, standing) : 'fails.';
  const stale = `${name} failed before the last change. A script is never rerun unasked: run it again, or delete it if it was only a probe.`;
  const what = entry.refusal ?? (check?.stale ? stale : `${name} ${ending}`);
  const cannotRun = standing === 'blocked' || standing === 'refused' || (standing === 'timeout' && role === 'suite');
  const ranBefore = before !== undefined && !['blocked', 'timeout'].includes(standingOf(before, []));
  if (cannotRun && (role === 'suite' || role === 'model') && !ranBefore) {
    findings.reasons.push(unproven(role === 'suite' ? 'suite-cannot-run' : 'check-cannot-run', what));
    return entry;
  }
  const start = changed.length > 0 ? before : now;
  if (hint && now && start && !check?.stale && (await isWalledIn(now, start, work))) {
    const why = `${what} It failed the same way before this run. ${hint}`;
    // Not `check-cannot-run`, which another check's pass outweighs.
    findings.reasons.push(unproven(role === 'suite' ? 'suite-cannot-run' : 'check-blocked', why));
    if (role === 'declared') findings.unmet.push({ command: entry.command, why });
    return entry;
  }
  const failing = now ? failures(now).filter((each) => !isKnown(each, rules.knownFailures)) : [];
  const old = failing.filter((each) =>
    before ? failures(before).includes(each) : now?.step.kind === 'test' && changed.every(({ path }) => isProse(path)),
  );
  const fresh = before ? failing.filter((each) => !old.includes(each)) : [];
  findings.broke.push(...fresh);
  findings.preexisting.push(...old);
  if (before && now)
    findings.fixed.push(...named(before, 'failed').filter((each) => named(now, 'passed').includes(each)));
  const labels = [
    fresh.length > 0 && `New: ${listed(fresh)}.`,
    old.length > 0 && `Already failing before this run: ${listed(old)}.`,
    fresh.length + old.length === 0 &&
      (failing.length > 0
        ? `Failing: ${listed(failing)}.`
        : before && (wasGreen ? 'It passed before this run.' : 'It already failed before this run.')),
  ];
  const detail = [what, ...labels, hint].filter(Boolean).join(' ');
  findings.reasons.push(
    failed(role === 'declared' ? 'criterion-unmet' : role === 'final' ? 'final-check-failed' : 'check-failed', detail),
  );
  if (role === 'declared') findings.unmet.push({ command: entry.command, why: detail });
  work.told.push(now && !check?.stale ? `${detail}\n${wordResult(now, work.settings)}` : detail);
  return entry;
}

export async function weighFailures(entries: readonly Entry[], work: Case): Promise<Entry[]> {
  const weighed: Entry[] = [];
  for (const entry of entries) {
    // One failing step can stand under two roles, and is reported under the first.
    if (entry.check && weighed.some(({ check }) => check?.latest.command === entry.check?.latest.command)) continue;
    weighed.push(['passed', 'empty', 'stale'].includes(entry.standing) ? entry : await weighFailure(entry, work));
  }
  return weighed;
}
