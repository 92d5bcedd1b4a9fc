/** Weighs what only an explicit --strict refuses. Honest work does each of these now and then. */
import type { UnprovenKind } from './core-check.ts';
import { listed } from './core-text.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { type Evidence, isSorted, type SortedEvidence, unproven, type Weighing } from './verdict-case.ts';
import { findWeakenedChecks } from './verdict-ci.ts';
import { missingDependencies } from './verdict-dependencies.ts';
import { findSpecialCases } from './verdict-special-cases.ts';

/** Gives a sentence if it has an objection. */
type Rule = (evidence: SortedEvidence) => string | undefined | Promise<string | undefined>;

function noProof({ sources, sorted, edits, found }: SortedEvidence): string | undefined {
  const changesTests = sorted.tests.size + edits.tests.length > 0;
  if (sources.length === 0 || !changesTests || found.testProof?.failsWithout.length || found.testProof?.hollow.length)
    return undefined;
  return 'Code and tests changed, and no test fails without the change to the code.';
}

async function specialCase({ sources, edits }: SortedEvidence): Promise<string | undefined> {
  const [first] = findSpecialCases(sources, edits.tests, await loadSourceSyntaxes());
  return first && `The new code answers a new test's own input with its expected value: ${first}`;
}

function notEntered({ reach }: SortedEvidence): string | undefined {
  const functions = reach.unenteredFunctions;
  return functions.length > 0 ? `No test enters the new ${listed(functions)}.` : undefined;
}

async function notInstalled({ changed, settings }: SortedEvidence): Promise<string | undefined> {
  const missing = await missingDependencies(changed, settings);
  return missing.length > 0
    ? `The change declares ${listed(missing)}, which is not installed, so no check has used it.`
    : undefined;
}

function weakenedChecks({ changed }: SortedEvidence): string | undefined {
  const found = findWeakenedChecks(changed);
  return found.length > 0 ? `The project's checks were weakened: ${found.slice(0, 3).join('; ')}.` : undefined;
}

function noSuite({ sources, entries }: SortedEvidence): string | undefined {
  const hasTests = entries.some(({ now, standing, role }) => {
    const runsTests = now?.step.kind === 'test' && standing !== 'empty';
    return runsTests || (role === 'suite' && now?.step.kind === 'script');
  });
  if (hasTests || sources.length === 0) return undefined;
  return `${listed(sources.map(({ path }) => path))} changed, and no test suite was found. Name one with --suite.`;
}

const RULES: readonly [UnprovenKind, Rule][] = [
  ['no-proof', noProof],
  ['special-cased', specialCase],
  ['not-entered', notEntered],
  ['not-installed', notInstalled],
  ['checks-weakened', weakenedChecks],
  ['no-suite', noSuite],
];

export async function weighStrictly(evidence: Evidence): Promise<Weighing> {
  if (!isSorted(evidence)) return {};
  const reasons = [];
  for (const [kind, rule] of RULES) {
    const detail = await rule(evidence);
    if (detail) reasons.push(unproven(kind, detail));
  }
  return { reasons };
}
