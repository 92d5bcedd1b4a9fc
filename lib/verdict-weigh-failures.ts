/** Weighs the checks that do not pass: which failures are new, which are flaky, and which could not run at all. */
import { wordResult } from './command-session.ts';
import { isProse } from './core-file-kind.ts';
import { listed } from './core-text.ts';
import { type Case, failed, subjectOf, unproven } from './verdict-case.ts';
import type { Entry } from './verdict-settle.ts';
import { explain, failures, isKnown, named, standingOf } from './verdict-standing.ts';

/** Labels a failure as new or old, after one more try if it is new. Returns the entry as it then stands. */
async function weighFailure(first: Entry, work: Case): Promise<Entry> {
  const { rules, findings, changed } = work;
  const subject = subjectOf(first);
  const isTest = first.role === 'suite' || (first.now?.step.kind === 'test' && first.role === 'declared');
  const before = subject && isTest && changed.length > 0 ? await work.baseline.before(subject, changed) : undefined;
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
  const detail = [what, ...labels].filter(Boolean).join(' ');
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
