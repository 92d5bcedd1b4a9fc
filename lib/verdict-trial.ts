/** Runs commands in scratch copies of the tree, never in the user's. */

import { type Observation, observe } from './check-observe.ts';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import { gateOf } from './command-gate.ts';
import type { CommandStep } from './command-plan.ts';
import type { CommandSettings } from './command-settings.ts';
import { allOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { ok, type Result } from './core-result.ts';
import { type ChangedPath, originalsOf } from './verdict-changes.ts';
import { type SortedChanges, unsorted } from './verdict-sort.ts';

/** One observation for each step that ran; none when the command cannot be run in that tree. */
export type Trial = Result<{ steps: Observation[]; doubts: string[] }>;

/** `base` is the start of the run. */
type Side = 'base' | 'new';

/** Which version of each part of the project a copy has. */
export interface Sides {
  code: Side;
  tests: Side;
  setup: Side;
}

export interface TrialRequest extends Sides {
  command: string;
  /** Commands that run first, and are not judged. */
  builds: readonly string[];
  changed: readonly ChangedPath[];
  /** Needed unless all sides are the same. */
  sorted?: SortedChanges | undefined;
}

/** By the sides of the code, the tests and the set-up. */
const TREE_NAMES: Readonly<Record<string, string>> = {
  'base base base': 'as it was before',
  'new base base': 'original tests against the new code',
  'new base new': 'original tests with the new set-up',
  'new new new': 'as it is now, in a copy',
};

export async function inScratch<Value>(
  settings: CommandSettings,
  overrides: FileVersions,
  use: (scratch: Scratch) => Value | Promise<Value>,
): Promise<Result<Value>> {
  const scratch = await makeScratch(settings.policy, overrides, settings.signal);
  if (!scratch.ok) return scratch;
  try {
    const value = await use(scratch.value);
    return ok(value);
  } finally {
    scratch.value.remove();
  }
}

/** `tree` says which copy this is, for the person watching. `builds` run first, and are not judged. */
export function runTrial(
  settings: CommandSettings,
  tree: string,
  overrides: FileVersions,
  command: string,
  builds: readonly string[] = [],
): Promise<Trial> {
  const { log } = settings;
  log.show({ type: 'progress', text: `  ${command}, ${tree}…` });
  return inScratch(settings, overrides, async ({ policy, doubts }) => {
    const gate = await gateOf(policy);
    const stepsOf = (text: string): CommandStep[] => {
      const plan = gate.plan(text);
      return plan.ok ? plan.value.steps : [];
    };
    const options = { ...settings, policy, maxChars: settings.maxChars(), spillFile: () => undefined };
    for (const step of builds.flatMap(stepsOf)) await observe(step, options);
    const steps: Observation[] = [];
    for (const step of stepsOf(command)) {
      const seen = await observe(step, options);
      const { exitCode, durationMs } = seen.result;
      log.add({ type: 'trial', command: step.text, tree, exitCode, durationMs });
      steps.push(seen);
      if (exitCode !== 0) break;
    }
    return { steps, doubts };
  });
}

function overridesFor(request: TrialRequest): FileVersions {
  const { code, changed, sorted = unsorted() } = request;
  const parts = ['tests', 'setup'] as const;
  if (code === 'new') return new Map(parts.flatMap((part) => (request[part] === 'base' ? [...sorted[part]] : [])));
  const overrides = originalsOf(changed);
  for (const path of parts.flatMap((part) => (request[part] === 'new' ? [...sorted[part].keys()] : []))) {
    const mixed = sorted.withOriginalCode.get(path);
    if (mixed) overrides.set(path, mixed);
    else overrides.delete(path);
  }
  return overrides;
}

/** Gives `trial`, which runs a command once for each mix of sides, and again only if a new side has changed since. */
export function cachedTrials(settings: CommandSettings): (request: TrialRequest) => Promise<Trial> {
  const trials = new Map<string, Promise<Trial>>();
  return (request) => {
    const { code, tests, setup, command, builds } = request;
    const sides = `${code} ${tests} ${setup}`;
    const changeCount = sides.includes('new') ? allOf(settings.log.events, 'change').length : 0;
    const key = `${sides}\0${changeCount}\0${command}`;
    const tree = TREE_NAMES[sides] ?? `${code} code, ${tests} tests and ${setup} set-up`;
    const trial = trials.get(key) ?? runTrial(settings, tree, overridesFor(request), command, builds);
    trials.set(key, trial);
    return trial;
  };
}
