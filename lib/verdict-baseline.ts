/** Sets each check beside the tree as it was at the start. */
import { checksOf, isGreen } from './check-history.ts';
import type { Observation } from './check-observe.ts';
import { observationOf } from './check-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { allOf } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { isBuilt } from './eco-generated.ts';
import { type ChangedPath, originalsOf } from './verdict-changes.ts';
import { type Comparison, compare } from './verdict-compare.ts';
import { detectTestCommands } from './verdict-detect.ts';
import type { SortedChanges } from './verdict-sort.ts';
import { loadedBy } from './verdict-standing.ts';
import { cachedTrials, inScratch, type Sides, type TrialRequest } from './verdict-trial.ts';

/** One step of a command, as it stands now. */
export interface Subject {
  command: string;
  index: number;
  now: Observation;
  /** The step that took this command's place, and that `now` is a run of. */
  replacement?: Subject;
}

export interface Baseline {
  /** The test commands that the project had at the start, for those of the changed files that were there. */
  suites(changed: readonly ChangedPath[]): Promise<string[]>;
  /** Absent when the command did not exist then, or no copy could be made. */
  before(subject: Subject, changed: readonly ChangedPath[]): Promise<Observation | undefined>;
  compare(subject: Subject, changed: readonly ChangedPath[], sorted: SortedChanges): Promise<Comparison | undefined>;
  /** Why a copy could not be made, or cannot be wholly trusted. */
  doubts: Set<string>;
}

/** A failure means that no copy could be made, and `undefined` that the command cannot be run in it. */
type Tried = Result<Observation | undefined>;

const seenIn = (tried: Tried): Observation | undefined => (tried.ok ? tried.value : undefined);

export function openBaseline(settings: CommandSettings, knownFailures: readonly string[]): Baseline {
  const { log } = settings;
  const trial = cachedTrials(settings);
  const doubts = new Set<string>();

  /** A copy comes with the ignored files as they are now, so a built copy that this run refreshed must be built again. */
  function buildsFor(now: Observation): string[] {
    if (!loadedBy(now).some(isBuilt)) return [];
    return checksOf(log.events).flatMap(({ latest }) =>
      latest.kind === 'build' && isGreen(latest) ? latest.command : [],
    );
  }

  async function tryStep(subject: Subject, tree: Omit<TrialRequest, 'command' | 'builds'>): Promise<Tried> {
    const ran = await trial({ ...tree, command: subject.command, builds: buildsFor(subject.now) });
    for (const doubt of ran.ok ? ran.value.doubts : [ran.message]) doubts.add(doubt);
    // A step that was never reached failed with the one before it.
    return ran.ok ? ok(ran.value.steps[subject.index] ?? ran.value.steps.at(-1)) : ran;
  }

  /** The model's own run of the command before it changed anything, which makes a trial needless. */
  function seenLive({ now }: Subject): Observation | undefined {
    const firstChange = log.events.findIndex((event) => event.type === 'change' || event.type === 'carried');
    const early = allOf(log.events.slice(0, firstChange < 0 ? undefined : firstChange), 'command');
    const same = early.findLast(({ command, ended }) => command === now.step.text && ended !== 'aborted');
    return same && observationOf(same, settings);
  }

  async function atStart(subject: Subject, changed: readonly ChangedPath[]): Promise<Tried> {
    const seen = seenLive(subject);
    return seen ? ok(seen) : tryStep(subject, { code: 'base', tests: 'base', setup: 'base', changed });
  }

  return {
    doubts,
    async suites(changed) {
      const paths = changed.flatMap(({ path, before }) => (before ? [path] : []));
      const found = await inScratch(settings, originalsOf(changed), ({ policy }) => detectTestCommands(policy, paths));
      return found.ok ? found.value : [];
    },
    before: (subject, changed) => atStart(subject, changed).then(seenIn),
    async compare(subject, changed, sorted) {
      const { now } = subject;
      const start = await atStart(subject, changed);
      if (!start.ok) return { fixed: [], weakened: [], changed: [], fewer: undefined, blind: true };
      const before = start.value;
      if (!before) return undefined;

      const tryOn = (sides: Sides, step = subject): Promise<Observation | undefined> =>
        tryStep(step, { ...sides, changed, sorted }).then(seenIn);
      // A part that did not change is the same on both sides, so that tree has been seen already.
      const original = async (): Promise<Observation | undefined> =>
        sorted.code.length === 0 ? before : tryOn({ code: 'new', tests: 'base', setup: 'base' });
      const repaired = async (): Promise<Observation | undefined> => {
        if (sorted.tests.size === 0) return now;
        return sorted.setup.size === 0 ? original() : tryOn({ code: 'new', tests: 'base', setup: 'new' });
      };
      const onlyCodeChanged = sorted.tests.size + sorted.setup.size === 0;
      const trees = {
        before,
        now,
        original: onlyCodeChanged ? undefined : original,
        repaired,
        control: () => tryOn({ code: 'new', tests: 'new', setup: 'new' }, subject.replacement),
        beforeIsLive: seenLive(subject) !== undefined,
      };
      return compare(trees, knownFailures);
    },
  };
}
