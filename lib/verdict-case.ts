/** What the weighers of one examination are given, and what they give back. */
import type { CommandSettings } from './command-settings.ts';
import type { Findings, Reason } from './core-check.ts';
import type { Baseline, Subject } from './verdict-baseline.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Rules } from './verdict-criteria.ts';
import type { Entry, Settler } from './verdict-settle.ts';
import type { SortedChanges } from './verdict-sort.ts';

export interface Case {
  settings: CommandSettings;
  rules: Rules;
  settler: Settler;
  baseline: Baseline;
  changed: ChangedPath[];
}

/** A case whose checks have all been run. */
export interface Evidence extends Case {
  entries: readonly Entry[];
  /** There is work that the project's tests must answer for. */
  hasWork: boolean;
  /** Absent when a check fails, since what the passes prove then makes no difference. */
  sorted: SortedChanges | undefined;
}

/** One weigher's part of the findings. */
export interface Weighing extends Partial<Findings> {
  /** The failures, with their output, for the model. */
  told?: string[];
}

export type Weigher = (evidence: Evidence) => Promise<Weighing>;

export const failed = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'failed' });
export const unproven = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'unproven' });
export const subjectOf = ({ command, index, now }: Entry): Subject | undefined => now && { command, index, now };

export function combineWeighings(weighings: readonly Weighing[]): Findings & { told: string[] } {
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
    told: all(({ told }) => told),
  };
}
