/** What another agent's model is told of a verdict on its work. */
import type { UnprovenKind } from './core-check.ts';
import type { Outcome } from './core-outcome.ts';
import { clip } from './core-text.ts';

export interface Handback {
  text: string;
  /** For when the model has had `text`, and has changed nothing. Without one, it may then finish. */
  reminder?: string | undefined;
  /** For unproven work, which the model may stand by: the points made, each of which it hears once in a session. */
  points?: string[];
}

/** Starts whatever sends an agent back. */
export const HANDBACK_HEADING = 'Acuvo checked your changes.';

/** Claude Code cuts a hook's text at 10,000 characters. */
const HEAD_CHARS = 2000;
const TAIL_CHARS = 6000;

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
  failure:
    'Fix the cause and run the check again. Do not weaken, skip or remove a test to make it pass. If your change is not the cause, say what is.',
  oldFailure:
    'These failed before your changes too. If they are part of your task, fix them. If not, finish and say so.',
  unproven:
    'Put that right: write a test that fails without your change, or restore what was weakened and fix the code. If the user asked for exactly this, leave it, finish and say why.',
};

const UNCHANGED = 'No file has changed since the last check, so that result stands.';

/** Runners name the failures at the start, and explain them at the end. */
function shortened(text: string): string {
  if (text.length <= HEAD_CHARS + TAIL_CHARS) return text;
  return `${clip(text, HEAD_CHARS)}\n${text.slice(-TAIL_CHARS).replace(/^[\udc00-\udfff]/, '')}`;
}

/** `output` is that of the checks that failed. Gives nothing where the model has nothing to put right. */
export function handbackFor(outcome: Outcome, output: string): Handback | undefined {
  const { verdict, stoppedBecause, verification } = outcome;
  const reasons = verification.reasons.filter(({ kind }) => !OBSTACLES.includes(kind));
  if (stoppedBecause !== 'done' || reasons.length === 0) return undefined;
  const details = reasons.map(({ detail }) => detail);
  function worded(finding: string, evidence: readonly (string | null)[], advice: string): Handback {
    const shown = shortened(evidence.filter(Boolean).join('\n'));
    return {
      text: `${HANDBACK_HEADING} ${finding}\n\n${shown}\n\n${advice}`,
      reminder: `${HANDBACK_HEADING} ${UNCHANGED}\n\n${shortened(details.join('\n'))}\n\n${advice}`,
    };
  }
  if (verdict !== 'failed')
    return {
      ...worded('The work is not proved.', [...details, verification.testDiff], ADVICE.unproven),
      points: details,
    };
  const evidence = [...details.filter((detail) => !output.includes(detail)), output];
  const areAllOld = reasons.every(({ acceptedBy }) => acceptedBy === '--allow-old-failures');
  if (!areAllOld) return worded('A check fails.', evidence, ADVICE.failure);
  return { ...worded('A check still fails.', evidence, ADVICE.oldFailure), reminder: undefined };
}
