/** What the weighers of one examination are given, and what they give back. */
import type { CommandSettings } from './command-settings.ts';
import type { FailedKind, Findings, IdleKind, Reason, Spot, UnprovenKind, Whereabouts } from './core-check.ts';
import type { StopReason } from './core-event.ts';
import type { Baseline } from './verdict-baseline.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Copies, Subject } from './verdict-copies.ts';
import type { Rules } from './verdict-criteria.ts';
import type { Reach } from './verdict-reach.ts';
import type { Entry, Settler } from './verdict-settle.ts';
import type { SortedChanges } from './verdict-sort.ts';
import type { TestEdits } from './verdict-test-edits.ts';

export interface Case {
  settings: CommandSettings;
  rules: Rules;
  settler: Settler;
  copies: Copies;
  baseline: Baseline;
  changed: ChangedPath[];
}

/** A case whose checks have all been run. */
export interface CheckedCase extends Case {
  entries: readonly Entry[];
  /** There is work that the project's tests must answer for. */
  hasWork: boolean;
}

export interface Evidence extends CheckedCase {
  /** What the weighers before this one found. */
  found: Findings;
}

/** What is known of the changes when no check fails. When one does, what the passes prove makes no difference. */
export interface SortedWork {
  sorted: SortedChanges;
  edits: TestEdits;
  /** The changed files of code whose behaviour may differ. */
  sources: ChangedPath[];
  reach: Reach;
}

export type SortedEvidence = Evidence & SortedWork;

/** Something for the model to hear. Each kind has its own allowance. */
export interface Objection {
  kind: 'failure' | 'old-failure' | 'final-check' | 'unproven' | 'passes-anyway' | 'survivors' | 'withheld' | 'page';
  text: string;
  output?: string;
}

export interface Screenshot {
  /** The page's file, or its address in the app. */
  page: string;
  /** In base64. */
  png: string;
}

/** A fault that no test noticed. Its line reads `head`, then `was` or `becomes`, then `tail`. */
export interface Survivor {
  path: string;
  line: number;
  head: string;
  was: string;
  becomes: string;
  tail: string;
}

/** What only a report for a reviewer shows. It is never logged. */
export interface Exhibits {
  screenshots: Screenshot[];
  /** The line of each mutant that a test noticed. */
  killedAt: Spot[];
  survivors: Survivor[];
}

/** One weigher's part of the findings. */
export interface Weighing extends Partial<Findings>, Partial<Exhibits> {
  /** The failures, with their output, for the model. */
  told?: string[];
  /** How work that passes could be better proved. */
  advice?: Objection[];
}

export type Weigher = (evidence: Evidence) => Promise<Weighing>;

export function failed(kind: FailedKind | IdleKind | StopReason, detail: string, where?: Whereabouts): Reason {
  return { kind, detail, verdict: 'failed', ...where };
}

export function unproven(kind: UnprovenKind, detail: string, where?: Whereabouts): Reason {
  return { kind, detail, verdict: 'unproven', ...where };
}

export const inFiles = (files: readonly Spot[]): Whereabouts => ({ spots: files.map(({ path }) => ({ path })) });
export const subjectOf = ({ command, index, now }: Entry): Subject | undefined => now && { command, index, now };

export const isSorted = (evidence: Evidence): evidence is SortedEvidence => 'sorted' in evidence;

/** The passing runs of tests: those that were asked for, and the model's own where there are none or they hold others. */
export function testSubjectsOf({ entries }: Evidence): Subject[] {
  const ran = entries.filter(
    ({ standing, now }) => now?.step.kind === 'test' && (standing === 'passed' || standing === 'empty'),
  );
  const asked = ran.filter(({ role }) => role !== 'model');
  const known = new Set(asked.flatMap(({ now }) => Object.keys(now?.report?.tests ?? {})));
  const hasOthers = ({ now }: Entry): boolean => Object.keys(now?.report?.tests ?? {}).some((name) => !known.has(name));
  return ran
    .filter((entry) => asked.includes(entry) || asked.length === 0 || hasOthers(entry))
    .flatMap((entry) => subjectOf(entry) ?? []);
}

export function combineWeighings(
  weighings: readonly Weighing[],
): Findings & Exhibits & Required<Pick<Weighing, 'told' | 'advice'>> {
  const all = <Item>(pick: (weighing: Weighing) => Item[] | undefined): Item[] =>
    weighings.flatMap((weighing) => pick(weighing) ?? []);
  const distinct = (pick: (weighing: Weighing) => string[] | undefined): string[] => [...new Set(all(pick))];
  return {
    reasons: all(({ reasons }) => reasons),
    checks: all(({ checks }) => checks),
    proof: all(({ proof }) => proof),
    unmet: all(({ unmet }) => unmet),
    fixed: distinct(({ fixed }) => fixed),
    broke: distinct(({ broke }) => broke),
    preexisting: distinct(({ preexisting }) => preexisting),
    known: distinct(({ known }) => known),
    flaky: distinct(({ flaky }) => flaky),
    changedTests: distinct(({ changedTests }) => changedTests),
    untested: all(({ untested }) => untested),
    notes: distinct(({ notes }) => notes),
    diff: weighings.find(({ diff }) => diff)?.diff ?? '',
    compared: weighings.some(({ compared }) => compared),
    testProof: weighings.find(({ testProof }) => testProof)?.testProof,
    mutants: weighings.find(({ mutants }) => mutants)?.mutants,
    told: all(({ told }) => told),
    advice: all(({ advice }) => advice),
    screenshots: all(({ screenshots }) => screenshots),
    killedAt: all(({ killedAt }) => killedAt),
    survivors: all(({ survivors }) => survivors),
  };
}
