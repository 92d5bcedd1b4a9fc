/** What another agent's model is told of a verdict on its work. */
import type { UnprovenKind } from './core-check.ts';
import type { Outcome, VerdictReason } from './core-outcome.ts';
import { clip } from './core-text.ts';

export interface Handback {
  text: string;
  /** For work that the model may stand by: the points made, each of which it hears once. Absent for a failure. */
  points?: string[];
}

/** Starts whatever sends an agent back. */
export const HANDBACK_HEADING = 'Acuvo checked your changes.';

/** Claude Code cuts a hook's text at 10,000 characters. */
const MAX_EVIDENCE_CHARS = 8000;

/** These are the machine's doing or ours, so the person is told, and the model is not sent after them. */
const OBSTACLES: readonly string[] = [
  'suite-cannot-run',
  'check-cannot-run',
  'check-blocked',
  'not-compared',
  'evidence-lost',
  'tree-changed',
] satisfies UnprovenKind[];

const ADVICE = {
  failure: 'Fix the cause and run the check again. Do not weaken, skip or remove a test to make it pass.',
  oldFailure:
    'These failed before your changes too. If they are part of your task, fix them. If not, finish and say so.',
  unproven:
    'Put that right: write a test that fails without your change, or restore what was weakened and fix the code. If the user asked for exactly this, leave it, finish and say why.',
};

const detailsOf = (reasons: readonly VerdictReason[]): string[] => reasons.map(({ detail }) => detail);

function worded(finding: string, evidence: readonly (string | null)[], advice: string): string {
  const shown = clip(evidence.filter(Boolean).join('\n'), MAX_EVIDENCE_CHARS);
  return `${HANDBACK_HEADING} ${finding}\n\n${shown}\n\n${advice}`;
}

/** `output` is that of the checks that failed. Gives nothing where the model has nothing to put right. */
export function handbackFor(outcome: Outcome, output: string): Handback | undefined {
  const { verdict, stoppedBecause, verification } = outcome;
  const reasons = verification.reasons.filter(({ kind }) => !OBSTACLES.includes(kind));
  if (stoppedBecause !== 'done' || reasons.length === 0) return undefined;
  if (verdict !== 'failed') {
    const text = worded('The work is not proved.', [...detailsOf(reasons), verification.testDiff], ADVICE.unproven);
    return { text, points: detailsOf(reasons) };
  }
  const evidence = [...detailsOf(reasons).filter((detail) => !output.includes(detail)), output];
  if (!reasons.every(({ acceptedBy }) => acceptedBy === '--allow-old-failures'))
    return { text: worded('A check fails.', evidence, ADVICE.failure) };
  const { preexisting } = verification;
  const points = preexisting.length > 0 ? preexisting : detailsOf(reasons);
  return { text: worded('A check still fails.', evidence, ADVICE.oldFailure), points };
}
