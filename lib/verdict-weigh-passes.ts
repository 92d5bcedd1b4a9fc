/** Weighs what the passes prove: that tests ran, that scripts are current, and that the changed code was reached. */
import { basename } from 'node:path';
import { isGreen } from './check-history.ts';
import { observationOf } from './check-run.ts';
import { isProse } from './eco-files.ts';
import { type Case, unproven } from './verdict-case.ts';
import type { ChangedPath, Sorted } from './verdict-harness.ts';
import { judgeReach } from './verdict-reach.ts';
import { type Entry, greensOf } from './verdict-settle.ts';
import { explain, failures, isKnown } from './verdict-standing.ts';

function weighReach(proofs: readonly Entry[], sorted: Sorted, { findings, changed, settings }: Case): void {
  // A file that was only moved is not a new program.
  const movedFrom = ({ path, after }: ChangedPath): Buffer | null =>
    changed.find((old) => !old.after && (basename(old.path) === basename(path) || (after && old.before?.equals(after))))
      ?.before ?? null;
  const code = sorted.code.flatMap((file) =>
    file.after ? [{ path: file.path, before: file.before ?? movedFrom(file), after: file.after }] : [],
  );
  const reach = judgeReach(
    settings.policy.paths,
    code,
    greensOf(proofs).flatMap(({ trace }) => trace ?? []),
  );
  findings.untested = reach.untested;
  findings.reasons.push(...reach.gaps.map(({ kind, detail }) => unproven(kind, detail)));
}

export function weighPasses(entries: readonly Entry[], sorted: Sorted, work: Case): void {
  const { findings, changed, rules } = work;
  const hasCode = changed.some(({ path }) => !isProse(path));
  const fromUser = [...rules.criteria.flag, ...rules.criteria.file, ...rules.check, ...rules.finalChecks];
  const counts = (kind: string | undefined): boolean => kind !== 'look' && (hasCode || kind !== 'script');
  const proofs = entries.filter(
    ({ standing, command, role, now }) =>
      standing === 'passed' && (role === 'suite' || fromUser.includes(command) || counts(now?.step.kind)),
  );
  findings.proof = proofs.map(({ check }) => check?.latest.command ?? '');
  if (proofs.length > 0) findings.reasons = findings.reasons.filter(({ kind }) => kind !== 'check-cannot-run');
  const ranTests = proofs.some(({ now }) => now?.step.kind === 'test');
  for (const { standing, now, role, check, command } of entries) {
    // Go and Rust projects have a test command whether or not they have tests; run unasked, it is only a build.
    const onlyBuilt =
      role === 'suite' &&
      /\b(?:go|cargo) test/.test(command) &&
      check?.latest.by === 'acuvo' &&
      check.attempts === 1 &&
      !now?.report?.skipped;
    if (standing === 'empty' && now && !onlyBuilt && !(role === 'model' && ranTests)) {
      findings.reasons.push(unproven('no-tests', `\`${now.step.text}\` ${explain(now, standing)}`));
    }
    if (standing === 'stale' && proofs.length === 0)
      findings.reasons.push(
        unproven('check-stale', `\`${command}\` has not been run since the last change. Run it again.`),
      );
    const earlier =
      standing === 'passed' && check?.previous && !isGreen(check.previous) ? observationOf(check.previous) : undefined;
    const flaked =
      earlier && now?.step.kind === 'test' ? failures(earlier).filter((name) => !failures(now).includes(name)) : [];
    findings.flaky.push(...(earlier?.step.kind === 'test' && !earlier.report ? [command] : flaked));
    if (standing === 'passed' && now)
      findings.known.push(...failures(now).filter((name) => isKnown(name, rules.knownFailures)));
  }
  if (proofs.length > 0) weighReach(proofs, sorted, work);
}
