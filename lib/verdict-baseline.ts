/** Sets each check beside the tree as it was at the start. A baseline is run at most once. */

import { checksOf, isGreen } from './check-history.ts';
import type { Observation } from './check-observe.ts';
import { observationOf } from './check-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { allOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { ok } from './core-result.ts';
import { isBuilt } from './eco-files.ts';
import { type Comparison, compare } from './verdict-compare.ts';
import { detectTestCommands } from './verdict-detect.ts';
import type { ChangedPath, Sorted } from './verdict-harness.ts';
import { loadedBy } from './verdict-standing.ts';
import { inScratch, runTrial, type Trial } from './verdict-trial.ts';

/** One step of a command, as it stands now. */
export interface Subject {
  command: string;
  index: number;
  now: Observation;
  /** The step that took this command's place, and that `now` is a run of. */
  heir?: Subject;
}

export interface Baseline {
  /** The test commands that the project had at the start, for those of the changed files that were there. */
  suites(changed: readonly ChangedPath[]): Promise<string[]>;
  /** Absent when the command did not exist then, or no copy could be made. */
  before(subject: Subject, changed: readonly ChangedPath[]): Promise<Observation | undefined>;
  compare(subject: Subject, changed: readonly ChangedPath[], sorted: Sorted): Promise<Comparison | undefined>;
  /** Why a copy could not be made, or cannot be wholly trusted. */
  doubts: Set<string>;
}

const originalsOf = (changed: readonly ChangedPath[]): FileVersions =>
  new Map(changed.map(({ path, original }) => [path, original]));

export function openBaseline(settings: CommandSettings, known: readonly string[]): Baseline {
  const { log } = settings;
  const trials = new Map<string, Promise<Trial>>();
  const doubts = new Set<string>();

  /** `version` tells apart the trees that move with the run's changes. */
  async function trial(
    { command, index, now }: Subject,
    tree: string,
    overrides: FileVersions,
    version = allOf(log.events, 'change').length,
  ) {
    const key = `${tree}\0${version}\0${command}`;
    // A copy comes with the ignored files as they are now, so a built copy that this run refreshed must be built again.
    const builds = checksOf(log.events).flatMap(({ latest }) =>
      latest.kind === 'build' && isGreen(latest) && loadedBy(now).some(isBuilt) ? [latest.command] : [],
    );
    if (!trials.has(key)) trials.set(key, runTrial(settings, tree, overrides, command, builds));
    const ran = await (trials.get(key) as Promise<Trial>);
    for (const doubt of ran.ok ? ran.value.doubts : [ran.message]) doubts.add(doubt);
    // A step that was never reached failed with the one before it.
    return ran.ok ? ok(ran.value.steps[index] ?? ran.value.steps.at(-1)) : ran;
  }

  /** The model's own run of the command before it changed anything, which makes a baseline needless. */
  function live({ now }: Subject): Observation | undefined {
    const firstChange = log.events.findIndex((event) => event.type === 'change' || event.type === 'carried');
    const early = allOf(log.events.slice(0, firstChange < 0 ? undefined : firstChange), 'command');
    const same = early.findLast(({ command, ended }) => command === now.step.text && ended !== 'aborted');
    return same && observationOf(same);
  }

  async function before(subject: Subject, changed: readonly ChangedPath[]) {
    const seen = live(subject);
    return seen ? ok(seen) : trial(subject, 'as it was before', originalsOf(changed), 0);
  }

  return {
    doubts,
    async suites(changed) {
      const paths = changed.flatMap(({ path, before }) => (before ? [path] : []));
      const found = await inScratch(settings, originalsOf(changed), ({ policy }) => detectTestCommands(policy, paths));
      return found.ok ? found.value : [];
    },
    before: (subject, changed) => before(subject, changed).then((seen) => (seen.ok ? seen.value : undefined)),
    async compare(subject, changed, { tests, setup, code }) {
      const { now } = subject;
      const start = await before(subject, changed);
      if (!start.ok) return { fixed: [], weakened: [], changed: [], fewer: undefined, blind: true };
      if (!start.value) return undefined;
      const within =
        (tree: string, overrides: FileVersions, step = subject) =>
        () =>
          trial(step, tree, overrides).then((seen) => (seen.ok ? seen.value : undefined));
      const original =
        code.length > 0
          ? within('original tests against the new code', new Map([...tests, ...setup]))
          : async () => start.value;
      const repaired =
        tests.size === 0
          ? async () => now
          : setup.size === 0
            ? original
            : within('original tests with the new set-up', tests);
      const control = within('as it is now, in a copy', new Map(), subject.heir);
      const trees = { before: start.value, now, repaired, control, beforeIsLive: live(subject) !== undefined };
      return compare({ ...trees, original: tests.size + setup.size > 0 ? original : undefined }, known);
    },
  };
}
