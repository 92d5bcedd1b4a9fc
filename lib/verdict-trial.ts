/** Runs commands in scratch copies of the tree, never in the user's. */

import { type Observation, observe } from './check-observe.ts';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import { gateOf } from './command-gate.ts';
import type { CommandSettings } from './command-settings.ts';
import type { CommandStep } from './command-step.ts';
import type { Log } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { ok, type Result } from './core-result.ts';
import { type ChangedPath, originalsOf } from './verdict-changes.ts';
import { type SortedChanges, unsorted } from './verdict-sort.ts';
import { outputOf } from './verdict-standing.ts';

/** One observation for each step that ran; none when the command cannot be run in that tree. */
export type Trial = Result<{ steps: Observation[] } & Pick<Scratch, 'doubts' | 'mayLoadLiveTree'>>;

/** `base` is the start of the run. */
export type Side = 'base' | 'new';

/** Which version of each part of the project a copy has. */
export interface Sides {
  code: Side;
  tests: Side;
  setup: Side;
}

export interface TrialOptions {
  /** Commands that run first, and are not judged. */
  builds?: readonly string[];
  timeoutMs?: number | undefined;
  /** See which code it loads, which costs time. */
  watched?: boolean;
  /** It is a check in the live tree. A copy that lacks its script takes it for mere shell text, which is read all the same. */
  isCheck?: boolean;
}

export interface TrialRequest extends Sides, TrialOptions {
  command: string;
  changed: readonly ChangedPath[];
  /** Needed unless all sides are the same. */
  sorted?: SortedChanges | undefined;
  /** Laid over the sides. */
  patch?: FileVersions;
  /** Says which copy this is. Needed where only the contents of `patch` tell it from another. */
  tree?: string | undefined;
}

/** By the sides of the code, the tests and the set-up. */
const TREE_NAMES: Readonly<Record<string, string>> = {
  'base base base': 'as it was before',
  'base base new': 'as it was before, with the new set-up',
  'base new new': 'new tests against the original code',
  'new base base': 'original tests against the new code',
  'new base new': 'original tests with the new set-up',
  'new new new': 'as it is now, in a copy',
};
/** No model reads a trial's output, so enough is kept to find each failure in it. */
const KEPT_CHARS = 400_000;
const MAX_RETRIES = 3;
const REFUSED_WRITE = /^.*(?:\bEROFS\b|[rR]ead-only file system).*$/gm;
const ABSOLUTE_PATH = /(?<=['" ])\/[^'"\s:]+/g;

/** Paths among the installed packages that a runner writes to. A copy needs its own of the packages that hold them. */
const writtenPaths = (): Set<string> => new Set();

export async function inScratch<Value>(
  settings: CommandSettings,
  overrides: FileVersions,
  use: (scratch: Scratch) => Value | Promise<Value>,
  onlyCommand?: string,
): Promise<Result<Value>> {
  const { policy, signal } = settings;
  const ownPackages = [...policy.scope.once(writtenPaths)];
  const scratch = await makeScratch(policy, overrides, signal, { ownPackages, onlyCommand });
  if (!scratch.ok) return scratch;
  try {
    const value = await use(scratch.value);
    return ok(value);
  } finally {
    scratch.value.remove();
  }
}

/** Runs the steps of a command up to the first that fails. */
export async function runInCopy(
  settings: CommandSettings,
  { policy }: Scratch,
  command: string,
  { builds = [], timeoutMs = settings.timeoutMs, watched = false, isCheck = false }: TrialOptions,
): Promise<Observation[]> {
  const gate = await gateOf(policy);
  const stepsOf = (text: string): CommandStep[] => {
    const plan = gate.plan(text);
    return plan.ok ? plan.value.steps : [];
  };
  const options = { ...settings, policy, maxChars: KEPT_CHARS, spillFile: () => undefined, unwatched: !watched };
  for (const step of builds.flatMap(stepsOf)) await observe(step, options);
  const steps: Observation[] = [];
  for (const step of stepsOf(command)) {
    const kind = isCheck && step.kind === 'look' ? 'script' : step.kind;
    const seen = await observe({ ...step, kind }, { ...options, timeoutMs });
    steps.push(seen);
    if (seen.result.exitCode !== 0) break;
  }
  return steps;
}

/** Notes the linked packages that these steps could not write to, and says whether any is new. */
function learnWrites({ policy }: CommandSettings, scratch: Scratch, steps: readonly Observation[]): boolean {
  const known = policy.scope.once(writtenPaths);
  const lines = steps.flatMap((seen) =>
    seen.result.exitCode === 0 ? [] : (outputOf(seen).match(REFUSED_WRITE) ?? []),
  );
  const packages = lines
    .flatMap((line) => line.match(ABSOLUTE_PATH) ?? [])
    .flatMap((path) => scratch.packageOf(path) ?? []);
  const countBefore = known.size;
  for (const path of packages) known.add(path);
  return known.size > countBefore;
}

/** `tree` says which copy this is, for the person watching. */
export async function runTrial(
  settings: CommandSettings,
  tree: string,
  overrides: FileVersions,
  command: string,
  options: TrialOptions = { watched: true },
): Promise<Trial> {
  const { log } = settings;
  log.show({ type: 'progress', text: `  ${command}, ${tree}…` });
  const run = async (scratch: Scratch) => {
    const steps = await runInCopy(settings, scratch, command, options);
    const { doubts, mayLoadLiveTree } = scratch;
    return { steps, doubts, mayLoadLiveTree, needsOwnPackages: learnWrites(settings, scratch, steps) };
  };
  for (let retries = 0; ; retries++) {
    const ran = await inScratch(settings, overrides, run, command);
    if (ran.ok && ran.value.needsOwnPackages && retries < MAX_RETRIES) continue;
    for (const { step, result } of ran.ok ? ran.value.steps : [])
      log.add({ type: 'trial', command: step.text, tree, exitCode: result.exitCode, durationMs: result.durationMs });
    return ran;
  }
}

export function overridesFor(request: Omit<TrialRequest, 'command'>): FileVersions {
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

/** Grows whenever the tree may have changed. */
export function changeCount({ events }: Log): number {
  return events.filter(({ type }) => type === 'change' || type === 'outside').length;
}

/** Gives `trial`, which runs a command once for each copy, and again only if a new side has changed since. */
export function cachedTrials(settings: CommandSettings): (request: TrialRequest) => Promise<Trial> {
  const trials = new Map<string, Promise<Trial>>();
  return (request) => {
    const { code, tests, setup, command, patch = new Map(), watched = false } = request;
    const sides = `${code} ${tests} ${setup}`;
    const tree = request.tree ?? TREE_NAMES[sides] ?? `${code} code, ${tests} tests and ${setup} set-up`;
    const age = sides.includes('new') ? changeCount(settings.log) : 0;
    const key = JSON.stringify([tree, age, command, watched, ...patch.keys()]);
    const trial =
      trials.get(key) ?? runTrial(settings, tree, new Map([...overridesFor(request), ...patch]), command, request);
    trials.set(key, trial);
    return trial;
  };
}
