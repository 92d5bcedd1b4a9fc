/** Says whether the evidence reaches the level that --require makes the condition of exit 0. */
import type { Findings, Level, Reason } from './core-check.ts';
import { plural, shownName } from './core-text.ts';

function shortfallOf(level: Level, findings: Findings | undefined): string | undefined {
  if (!findings?.proof.length) return 'no check passed on any work';
  const isProved = Boolean(findings.testProof?.failsWithout.length);
  if (level === 'verified') return undefined;
  if (level === 'proof') return isProved ? undefined : 'no test fails without the change';
  const { killed = 0, survived = [], untried = 0 } = findings.mutants ?? {};
  const [first] = survived;
  if (first)
    return `${plural(survived.length, 'mutant')} survived, such as ${shownName(first.path)}:${first.line}  ${first.change}`;
  if (untried > 0) return `${plural(untried, 'mutant')} could not be tried. If time ran out, raise --mutate-timeout`;
  return killed > 0 || isProved ? undefined : 'no mutant could be made of the change, and no test fails without it';
}

/** `findings` is absent when the run ended with no examination. */
export function unmetLevel(level: Level | undefined, findings: Findings | undefined): Reason[] {
  const shortfall = level && shortfallOf(level, findings);
  return shortfall
    ? [{ kind: 'level-unmet', verdict: 'unproven', detail: `--require ${level} is not met: ${shortfall}.` }]
    : [];
}
