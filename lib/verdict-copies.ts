/** Runs one step of a check in copies of the project that behave as the tree does, and at the least cost. */
import { checksOf, isGreen } from './check-history.ts';
import type { Observation } from './check-observe.ts';
import type { CommandSettings } from './command-settings.ts';
import type { FileVersions } from './core-file-version.ts';
import { memoize } from './core-memo.ts';
import { ok, type Result } from './core-result.ts';
import { isBuilt } from './eco-generated.ts';
import type { ChangedPath } from './verdict-changes.ts';
import { readTestFiles, type TestFiles, withoutOtherTests, withoutStyleCheckers } from './verdict-narrow.ts';
import { detectPackageChecks } from './verdict-packages.ts';
import { loadedBy } from './verdict-standing.ts';
import { cachedTrials, changeCount, type TrialRequest } from './verdict-trial.ts';
import { walkTree } from './workspace-walk.ts';

/** One step of a command, as it stands now. */
export interface Subject {
  command: string;
  index: number;
  now: Observation;
  /** The step that took this command's place, and that `now` is a run of. */
  replacement?: Subject;
}

export interface CopyRequest extends Omit<TrialRequest, 'command' | 'builds' | 'isCheck'> {
  /** The files of tests that matter. Most others are left out, unless the command then runs nothing. */
  only?: readonly string[] | undefined;
  /** Style checkers may do nothing. */
  testsAlone?: boolean;
}

/** A failure means that no copy could be made, and `undefined` that the command cannot be run in it. */
export type Tried = Result<Observation | undefined>;

export interface Copies {
  attempt(subject: Subject, request: CopyRequest): Promise<Tried>;
  /** The same, where it makes no difference why there is no result. */
  see(subject: Subject, request: CopyRequest): Promise<Observation | undefined>;
  /** What to lay over a copy so that it runs only these files of tests, or all of them, and no style checker. */
  narrowing(subject: Subject, only?: readonly string[]): Promise<FileVersions>;
  /** What has to be built in a copy before the step runs there. */
  buildsFor(subject: Subject, changed: readonly ChangedPath[]): Promise<string[]>;
  testFiles(): Promise<TestFiles>;
  /** Why a copy could not be made, or cannot be wholly trusted. */
  doubts: Set<string>;
  /** A copy may have run the live tree's code in place of its own. */
  mayHaveLoadedLiveTree(): boolean;
}

export const seenIn = (tried: Tried): Observation | undefined => (tried.ok ? tried.value : undefined);

export function openCopies(settings: CommandSettings): Copies {
  const { log, policy } = settings;
  const { root } = policy.paths;
  const trial = cachedTrials(settings);
  const doubts = new Set<string>();
  let mayLoadLiveTree = false;
  let read: { age: number; files: Promise<TestFiles> } | undefined;

  function testFiles(): Promise<TestFiles> {
    const age = changeCount(log);
    if (read?.age !== age) read = { age, files: readTestFiles(root) };
    return read.files;
  }

  const ignoredLoadsOf = memoize((seen: Observation): string[] => {
    const loaded = loadedBy(seen);
    const ignored = loaded.length > 0 ? walkTree(root).ignored : [];
    return loaded.filter((path) => ignored.some((entry) => path.startsWith(entry)));
  });

  /** A copy comes with the ignored files as they are now, so what was built from the new code must be built again. */
  async function buildsFor({ now }: Subject, changed: readonly ChangedPath[]): Promise<string[]> {
    // A built file that was edited by hand is part of the change, and a build would hide that.
    const isEdited = (path: string): boolean => changed.some((change) => change.path === path);
    const generated = ignoredLoadsOf(now).filter((path) => !isEdited(path));
    if (generated.length === 0 && !loadedBy(now).some(isBuilt)) return [];
    const ownBuilds = checksOf(log.events).filter(({ latest }) => latest.kind === 'build' && isGreen(latest));
    if (ownBuilds.length > 0 || generated.length === 0) return ownBuilds.map(({ latest }) => latest.command);
    const changedCode = changed.map(({ path }) => path);
    return detectPackageChecks(policy, changedCode, ['builds']);
  }

  async function narrowing({ now }: Subject, only?: readonly string[]): Promise<FileVersions> {
    // With no report, only the exit code speaks, and whatever is left out may change that.
    if (!now.report) return new Map();
    const checkers = withoutStyleCheckers(root, now.step.cwd);
    return only ? new Map([...checkers, ...withoutOtherTests(await testFiles(), only, now.step.text)]) : checkers;
  }

  async function attempt(subject: Subject, request: CopyRequest): Promise<Tried> {
    const { only, testsAlone, changed } = request;
    const narrowed: FileVersions = testsAlone || only ? await narrowing(subject, only) : new Map();
    const patch = new Map([...narrowed, ...(request.patch ?? [])]);
    const builds = await buildsFor(subject, changed);
    const isCheck = subject.now.step.kind !== 'look';
    const ran = await trial({ ...request, patch, command: subject.command, builds, isCheck });
    for (const doubt of ran.ok ? ran.value.doubts : [ran.message]) doubts.add(doubt);
    if (!ran.ok) return ran;
    if (ran.value.mayLoadLiveTree) mayLoadLiveTree = true;
    // A step that was never reached failed with the one before it.
    const seen = ran.value.steps[subject.index] ?? ran.value.steps.at(-1);
    const lacksReport = only && !seen?.report && seen?.result.ended !== 'timeout';
    return lacksReport ? attempt(subject, { ...request, only: undefined, testsAlone: true }) : ok(seen);
  }

  return {
    attempt,
    see: (subject, request) => attempt(subject, request).then(seenIn),
    narrowing,
    buildsFor,
    testFiles,
    doubts,
    mayHaveLoadedLiveTree: () => mayLoadLiveTree,
  };
}
