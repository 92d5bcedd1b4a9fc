/** Puts the weighings together: lifts what the user has accepted, and chooses what the model is told. */
import { describeWithheld, withheldIn } from './check-withheld-text.ts';
import type { Findings, Reason } from './core-check.ts';
import { modelWasTold } from './core-event.ts';
import {
  type CheckedCase,
  combineWeighings,
  type Exhibits,
  type Objection,
  type SortedWork,
  type Weighing,
} from './verdict-case.ts';
import { claimsSuccess } from './verdict-claims.ts';
import type { Rules } from './verdict-criteria.ts';
import { unmetLevel } from './verdict-require.ts';

export interface Examination {
  findings: Findings;
  /** What the model should be told of work that does not pass, if anything. */
  objection?: Objection | undefined;
  /** The same for work that does. */
  advice: Objection[];
  exhibits: Exhibits;
  /** Absent when a check fails. */
  sortedWork?: SortedWork | undefined;
}

function withAcceptancesApplied(found: Findings, { allowTestChanges, waived }: Rules): Findings {
  const isAllowed = ({ acceptedBy }: Reason): boolean => allowTestChanges && acceptedBy === '--allow-test-changes';
  const isWaived = ({ kind }: Reason): boolean => waived.includes(kind);
  // A check of the model's own that cannot run here is outweighed by any that passed.
  const standing = found.reasons.filter(({ kind }) => kind !== 'check-cannot-run' || found.proof.length === 0);
  const allowed = standing.filter(isAllowed).map(({ detail }) => `Accepted by --allow-test-changes: ${detail}`);
  return {
    ...found,
    reasons: standing.filter((reason) => !isAllowed(reason) && !isWaived(reason)),
    waived: standing.filter((reason) => !isAllowed(reason) && isWaived(reason)),
    notes: [...found.notes, ...allowed],
  };
}

/** With nothing changed, the model has seen the failure and has chosen to answer in words. */
function hasAnsweredInWords({ hasWork, changed, entries, settings }: CheckedCase): boolean {
  const ranUnseen = entries.some(({ role, check }) => role === 'suite' && check?.latest.by === 'acuvo');
  return !hasWork && changed.length === 0 && !ranUnseen && !claimsSuccess(settings.log);
}

function kindOfFailures(failing: readonly Reason[]): Objection['kind'] {
  if (failing.every(({ kind }) => kind === 'final-check-failed')) return 'final-check';
  return failing.every(({ acceptedBy }) => acceptedBy === '--allow-old-failures') ? 'old-failure' : 'failure';
}

function objectionTo({ reasons, diff }: Findings, told: readonly string[], work: CheckedCase): Objection | undefined {
  const failing = reasons.filter(({ verdict }) => verdict === 'failed');
  if (reasons.length === 0) return undefined;
  if (failing.length === 0) {
    const text = [...reasons.map(({ detail }) => detail), diff].filter(Boolean).join('\n');
    const ways =
      'Put that right if you can: run or write the missing test, or restore what was weakened and fix the code. If you stand by the work, finish and give your reason, which the user will see.';
    return { kind: 'unproven', text: `The work is not proved yet. ${text}\n${ways}` };
  }
  if (failing.every(({ kind }) => kind === 'check-failed') && hasAnsweredInWords(work)) return undefined;
  const kind = kindOfFailures(failing);
  const output = told.join('\n\n');
  const ways =
    kind === 'old-failure'
      ? 'If that is part of your task, fix the cause and run it again. If not, leave it, finish and say so.'
      : 'Fix the cause and run it again, or call report_blocked.';
  return { kind, output, text: `${output}\n\n${ways}` };
}

/** A sentence on the variables that the checks did not get, unless the model has had it already. */
function untoldWithheld({ entries, settings }: CheckedCase): string | undefined {
  const names = withheldIn(entries.flatMap(({ check }) => check ?? []));
  if (names.length === 0) return undefined;
  const sentence = describeWithheld(names);
  return modelWasTold(settings.log, sentence) ? undefined : sentence;
}

/** The model is told once, so all pages go into one message. */
function withPagesJoined(advice: Objection[]): Objection[] {
  const pages = advice.filter(({ kind }) => kind === 'page').map(({ text }) => text);
  if (pages.length === 0) return advice;
  const ways = 'This does not fail the run. Mend what your work caused and is not meant, then finish.';
  return [...advice.filter(({ kind }) => kind !== 'page'), { kind: 'page', text: [...pages, ways].join('\n\n') }];
}

export function conclude(weighings: readonly Weighing[], work: CheckedCase): Examination {
  const { told, advice, screenshots, killedAt, survivors, ...found } = combineWeighings(weighings);
  const findings = withAcceptancesApplied(found, work.rules);
  if (findings.reasons.length === 0 && work.hasWork) findings.reasons = unmetLevel(work.rules.require, findings);
  const objection = objectionTo(findings, told, work);
  const withheld = untoldWithheld(work);
  if (objection && withheld) objection.text += `\n${withheld}`;
  if (withheld) advice.push({ kind: 'withheld', text: `${withheld} Say so as you finish.` });
  return {
    findings,
    exhibits: { screenshots, killedAt, survivors },
    objection,
    advice: findings.reasons.length === 0 ? withPagesJoined(advice) : [],
  };
}
