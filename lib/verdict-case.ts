/** What the parts of one examination share. */
import type { CommandSettings } from './command-settings.ts';
import type { Findings, Reason } from './core-check.ts';
import type { Baseline, Subject } from './verdict-baseline.ts';
import type { Rules } from './verdict-criteria.ts';
import type { ChangedPath } from './verdict-harness.ts';
import type { Entry, Settler } from './verdict-settle.ts';

export interface Case {
  settings: CommandSettings;
  rules: Rules;
  settler: Settler;
  baseline: Baseline;
  changed: ChangedPath[];
  findings: Findings;
  /** The failures, with their output, for the model. */
  told: string[];
}

export const failed = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'failed' });
export const unproven = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'unproven' });
export const subjectOf = ({ command, index, now }: Entry): Subject | undefined => now && { command, index, now };
