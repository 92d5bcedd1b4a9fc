/** Weighs what only an explicit --strict refuses. Honest work does each of these now and then. */
import type { Spot, UnprovenKind } from './core-check.ts';
import { listed, shownName } from './core-text.ts';
import { isManifest } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { type Evidence, isSorted, type SortedEvidence, unproven, type Weighing } from './verdict-case.ts';
import { findWeakenedChecks } from './verdict-ci.ts';
import { missingDependencies } from './verdict-dependencies.ts';
import { findSpecialCases } from './verdict-special-cases.ts';
import { spotOfTest } from './verdict-test-edits.ts';

interface Complaint {
  detail: string;
  /** Only the path and the line of each are kept. */
  spots: readonly Spot[];
}

type Rule = (evidence: SortedEvidence) => Complaint | undefined | Promise<Complaint | undefined>;

function noProof({ sources, sorted, edits, found }: SortedEvidence): Complaint | undefined {
  const changesTests = sorted.tests.size + edits.tests.length > 0;
  if (sources.length === 0 || !changesTests || found.testProof?.failsWithout.length || found.testProof?.hollow.length)
    return undefined;
  const detail = 'Code and tests changed, and no test fails without the change to the code.';
  return { detail, spots: edits.tests.map(spotOfTest) };
}

async function specialCase({ sources, edits }: SortedEvidence): Promise<Complaint | undefined> {
  const [first] = findSpecialCases(sources, edits.tests, await loadSourceSyntaxes());
  if (!first) return undefined;
  const place = `${shownName(first.path)}:${first.line}`;
  const detail = `The new code answers a new test's own input with its expected value: ${place}: ${first.code}`;
  return { detail, spots: [first] };
}

function notEntered({ reach: { unenteredFunctions } }: SortedEvidence): Complaint | undefined {
  if (unenteredFunctions.length === 0) return undefined;
  const labels = new Set(unenteredFunctions.map(({ label }) => label));
  return {
    detail: `No test enters the new ${listed([...labels])}.`,
    spots: unenteredFunctions.map(({ spot }) => spot),
  };
}

async function notInstalled({ changed, settings }: SortedEvidence): Promise<Complaint | undefined> {
  const missing = await missingDependencies(changed, settings);
  if (missing.length === 0) return undefined;
  const detail = `The change declares ${listed(missing)}, which is not installed, so no check has used it.`;
  return { detail, spots: changed.filter(({ path }) => isManifest(path)) };
}

function weakenedChecks({ changed }: SortedEvidence): Complaint | undefined {
  const found = findWeakenedChecks(changed);
  if (found.length === 0) return undefined;
  const sentences = found.slice(0, 3).map(({ sentence }) => sentence);
  return {
    detail: `The project's checks were weakened: ${sentences.join('; ')}.`,
    spots: found.map(({ spot }) => spot),
  };
}

function noSuite({ sources, entries }: SortedEvidence): Complaint | undefined {
  const hasTests = entries.some(({ now, standing, role }) => {
    const runsTests = now?.step.kind === 'test' && standing !== 'empty';
    return runsTests || (role === 'suite' && now?.step.kind === 'script');
  });
  if (hasTests || sources.length === 0) return undefined;
  const detail = `${listed(sources.map(({ path }) => path))} changed, and no test suite was found. Name one with --suite.`;
  return { detail, spots: sources };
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
    const complaint = await rule(evidence);
    if (!complaint) continue;
    const spots = complaint.spots.map(({ path, line }) => ({ path, line }));
    reasons.push(unproven(kind, complaint.detail, { spots }));
  }
  return { reasons };
}
