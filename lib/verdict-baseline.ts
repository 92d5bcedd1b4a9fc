/** Sets each check beside the tree as it was at the start. */

import { observationOf } from './check-log.ts';
import type { Observation } from './check-observe.ts';
import type { CommandSettings } from './command-settings.ts';
import type { TestReport } from './core-check.ts';
import { allOf } from './core-event.ts';
import { ok } from './core-result.ts';
import { isBeyondTests } from './eco-files.ts';
import { type ChangedPath, originalsOf } from './verdict-changes.ts';
import { type Comparison, compare, fewerTests, NO_DIFFERENCE } from './verdict-compare.ts';
import { type Copies, type Subject, seenIn, type Tried } from './verdict-copies.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { filesHolding } from './verdict-narrow.ts';
import type { SortedChanges } from './verdict-sort.ts';
import { standingOf } from './verdict-standing.ts';
import { openStoredResults, type StoredResults } from './verdict-stored-results.ts';
import type { TestEdits } from './verdict-test-edits.ts';
import { inScratch, type Sides } from './verdict-trial.ts';

export interface ComparedWork {
  changed: readonly ChangedPath[];
  sorted: SortedChanges;
  edits: TestEdits;
  /** The failures that are excused. */
  known: readonly string[];
  /** The verdict may hang on any difference, so no short cut is taken. */
  exact: boolean;
  /** A test may go when the code that it tested does. */
  allowsRemoval: boolean;
}

export interface Baseline {
  /** The test commands that the project had at the start, for those of the changed files that were there. */
  suites(changed: readonly ChangedPath[]): Promise<string[]>;
  /** Absent when the command did not exist then, or no copy could be made. */
  before(subject: Subject, changed: readonly ChangedPath[]): Promise<Observation | undefined>;
  /** The model's own run of the command before it changed anything, which makes a trial needless. */
  seenLive(subject: Subject): Observation | undefined;
  compare(subject: Subject, work: ComparedWork): Promise<Comparison | undefined>;
  /** What `compare` found the command's tests to be at the start. */
  reportAtStart(subject: Subject): TestReport | undefined;
}

const ALL_BASE: Sides = { code: 'base', tests: 'base', setup: 'base' };
const ALL_NEW: Sides = { code: 'new', tests: 'new', setup: 'new' };
const BLIND: Comparison = { ...NO_DIFFERENCE, blind: true };

export function openBaseline(settings: CommandSettings, copies: Copies): Baseline {
  const { log, policy } = settings;
  const reports = new Map<string, TestReport | undefined>();
  let opened: { changed: readonly ChangedPath[]; results: Promise<StoredResults | undefined> } | undefined;

  /** Opening hashes the whole project, so the suites of one examination share it. */
  function storedFor(changed: readonly ChangedPath[]): Promise<StoredResults | undefined> {
    if (opened?.changed !== changed) opened = { changed, results: openStoredResults(policy, changed) };
    return opened.results;
  }

  function seenLive({ now }: Subject): Observation | undefined {
    const firstChange = log.events.findIndex((event) => event.type === 'change' || event.type === 'carried');
    const early = allOf(log.events.slice(0, firstChange < 0 ? undefined : firstChange), 'command');
    const same = early.findLast(({ command, ended }) => command === now.step.text && ended !== 'aborted');
    return same && observationOf(same, settings);
  }

  /** With the set-up unchanged, a style checker says nothing about the tests. With it changed, what they load matters. */
  function tryOn(
    subject: Subject,
    sides: Sides,
    { changed, sorted }: ComparedWork,
    only?: readonly string[],
  ): Promise<Tried> {
    const sameSetup = sorted.setup.size === 0;
    return copies.attempt(subject, { ...sides, changed, sorted, only, testsAlone: sameSetup, watched: !sameSetup });
  }

  /** Whether a green start and a green end leave nothing to find, going by the changed files of tests alone. */
  async function isPlainlySame(subject: Subject, before: Observation, work: ComparedWork): Promise<boolean> {
    const { sorted, edits, known, exact } = work;
    if (exact || !before.report || before.report.failed > 0 || standingOf(before, []) !== 'passed') return false;
    if (fewerTests(before, subject.now, []) || !edits.files) return false;
    if (sorted.code.length === 0 || edits.onlyAdded) return true;
    const original = seenIn(await tryOn(subject, { ...ALL_BASE, code: 'new' }, work, edits.files));
    return original !== undefined && standingOf(original, known) === 'passed';
  }

  function compareInFull(
    subject: Subject,
    before: Observation,
    setup: Sides['setup'],
    work: ComparedWork,
  ): Promise<Comparison> {
    const { sorted, known } = work;
    const { now } = subject;
    const see = (sides: Sides): Promise<Observation | undefined> => tryOn(subject, sides, work).then(seenIn);
    // A part that did not change is the same on both sides, so that tree has been seen already.
    const original = async (): Promise<Observation | undefined> =>
      sorted.code.length === 0 ? before : see({ code: 'new', tests: 'base', setup });
    const repaired = async (): Promise<Observation | undefined> => {
      if (sorted.tests.size === 0) return now;
      return sorted.setup.size === 0 ? original() : see({ code: 'new', tests: 'base', setup: 'new' });
    };
    const control = async (names?: readonly string[]): Promise<Observation | undefined> => {
      const only = names && filesHolding(await copies.testFiles(), names);
      return seenIn(await tryOn(subject.replacement ?? subject, ALL_NEW, work, only));
    };
    const removedWithCode = async (names: readonly string[]): Promise<string[]> => {
      const { removedWithTheirCode } = await import('./verdict-removed-tests.ts');
      const namesNow = Object.keys(now.report?.tests ?? {});
      return removedWithTheirCode(names, { root: policy.paths.root, sorted, removed: work.edits.removed, namesNow });
    };
    const onlyCodeChanged = sorted.tests.size + sorted.setup.size === 0;
    const trees = {
      before,
      now,
      original: onlyCodeChanged ? undefined : original,
      repaired,
      control,
      removedWithCode: work.allowsRemoval ? removedWithCode : undefined,
      beforeIsLive: seenLive(subject) !== undefined,
    };
    return compare(trees, known);
  }

  async function compareWithStart(subject: Subject, work: ComparedWork): Promise<Comparison | undefined> {
    const { changed, sorted } = work;
    const { now } = subject;
    if (changed.every(({ path }) => isBeyondTests(path)) && changed.length > 0) return NO_DIFFERENCE;
    const stored = subject.replacement ? undefined : await storedFor(changed);
    stored?.keep('new', now);
    const live = seenLive(subject);
    // An earlier result can only spare a run that would have found nothing. Any objection rests on a fresh one.
    const report = live ? undefined : stored?.read('base', now.step.text);
    reports.set(now.step.text, report);
    const remembered = report && { ...now, report, result: { ...now.result, exitCode: 0 } };
    if (remembered && (await isPlainlySame(subject, remembered, work))) return NO_DIFFERENCE;

    const start = live ? ok(live) : await tryOn(subject, ALL_BASE, work);
    if (!start.ok) return BLIND;
    // The original set-up may need a tool that the change has removed.
    const cannotRun = (seen: Observation | undefined): boolean => !seen || standingOf(seen, []) === 'blocked';
    const setup = cannotRun(start.value) && sorted.setup.size > 0 && !subject.replacement ? 'new' : 'base';
    const before = setup === 'new' ? seenIn(await tryOn(subject, { ...ALL_BASE, setup }, work)) : start.value;
    const editsOldTests = changed.some(({ path, before: bytes }) => bytes && sorted.tests.has(path));
    if (!before || (setup === 'new' && cannotRun(before))) return editsOldTests ? BLIND : undefined;
    reports.set(now.step.text, before.report ?? undefined);
    if (setup === 'base') stored?.keep('base', before);
    return (await isPlainlySame(subject, before, work)) ? NO_DIFFERENCE : compareInFull(subject, before, setup, work);
  }

  return {
    async suites(changed) {
      const paths = changed.flatMap(({ path, before }) => (before ? [path] : []));
      const found = await inScratch(settings, originalsOf(changed), (copy) => detectTestCommands(copy.policy, paths));
      return found.ok ? found.value : [];
    },
    before: async (subject, changed) => seenLive(subject) ?? copies.see(subject, { ...ALL_BASE, changed }),
    seenLive,
    compare: compareWithStart,
    reportAtStart: ({ now }) => reports.get(now.step.text),
  };
}
