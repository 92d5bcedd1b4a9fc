/** Finds out whether any of the new and changed tests can fail, by breaking them in a copy. Doubt counts for the tests. */
import { dirname } from 'node:path';
import type { Observation } from './check-observe.ts';
import { type FileVersions, textVersion } from './core-file-version.ts';
import { matchesAny } from './core-glob.ts';
import { type Assertion, assertingHelpers, assertionsIn, usesNothing } from './verdict-assertions.ts';
import type { SortedEvidence } from './verdict-case.ts';
import { textIn } from './verdict-changes.ts';
import { patienceFor, type Subject } from './verdict-copies.ts';
import { mentionOf } from './verdict-narrow.ts';
import { editedNames } from './verdict-proof.ts';
import { type Edit, type SourceFile, testsIn, withEdits } from './verdict-source.ts';
import { hasNewFailure, outputOf } from './verdict-standing.ts';
import { failAtAssertions, otherLiterals, wrongOperands } from './verdict-test-breaks.ts';
import { type EditedTest, namesOf, type SourceTest } from './verdict-test-edits.ts';

/** Why none of the tests can fail. `not-run` tests are in no passing check. */
export type Hollowness = 'skipped' | 'not-run' | 'no-assertion' | 'uses-nothing' | 'never-asserts' | 'always-true';

export interface HollowTests {
  why: Hollowness;
  tests: EditedTest[];
}

/** What the tests did once they were broken. `unclear` is a copy that did not build or did not run them. */
type Reaction = 'asserted' | 'crashed' | 'none' | 'unclear';

interface Experiment {
  /** Says what was done to the copy. */
  tree: string;
  patch: FileVersions;
  /** In output: an assertion failed. */
  failedAssertion: readonly RegExp[];
}

type AssertingTest = EditedTest & { assertions: Assertion[] };

const ASKS_ABOUT_MACHINE = /(?:skip|if|unless).*(?:version|platform|windows|\bos\.name|GOOS|RUBY_ENGINE|PHP_OS|pypy)/i;
const UNREADABLE = 'exit 1\n)(\n';

const isCheckedElsewhere = ({ file, block }: SourceTest): boolean =>
  block.bodyFrom > 0 && matchesAny(file.text.slice(block.from, block.to), file.syntax.checkedElsewhere);

function reactionOf(
  { now }: Subject,
  seen: Observation | undefined,
  expected: readonly string[],
  experiment: Experiment,
): Reaction {
  if (seen?.result.ended !== 'exited') return 'unclear';
  const failing = now.report ? hasNewFailure(seen, now) : seen.result.exitCode !== 0;
  if (failing) return matchesAny(outputOf(seen), experiment.failedAssertion) ? 'asserted' : 'crashed';
  if (!now.report) return 'none';
  const { report } = seen;
  const ranAll =
    report &&
    !report.unfinished &&
    report.unloaded.length === 0 &&
    expected.every((name) => report.tests[name] === 'passed');
  return ranAll ? 'none' : 'unclear';
}

async function react(
  subjects: readonly Subject[],
  experiment: Experiment,
  evidence: SortedEvidence,
): Promise<Reaction> {
  const { copies, changed, settings } = evidence;
  const { tree, patch } = experiment;
  for (const subject of subjects) {
    const { report } = subject.now;
    const expected = editedNames(subject, evidence).filter((name) => report?.tests[name] === 'passed');
    const only = [...new Set([...patch.keys(), ...(evidence.edits.files ?? [])])];
    const request = { changed, tree, patch, only, timeoutMs: patienceFor(subject, settings) };
    const seen = await copies.see(subject, { code: 'new', tests: 'new', setup: 'new', ...request });
    const reaction = reactionOf(subject, seen, expected, experiment);
    if (reaction !== 'none') return reaction;
  }
  return 'none';
}

/** `undefined` if some test cannot be broken in this way. */
function experimentOn(
  tests: readonly AssertingTest[],
  tree: string,
  editsOf: (test: AssertingTest) => Edit[] | undefined,
): Experiment | undefined {
  const files = [...new Set(tests.map(({ file }) => file))];
  const patch = new Map<string, ReturnType<typeof textVersion>>();
  for (const file of files) {
    const lists = tests.filter((test) => test.file === file).map(editsOf);
    if (lists.includes(undefined)) return undefined;
    const edits = lists.flatMap((list) => list ?? []);
    if (edits.length > 0) patch.set(file.path, textVersion(withEdits(file.text, edits)));
  }
  return { tree, patch, failedAssertion: files.flatMap(({ syntax }) => syntax.failedAssertion) };
}

async function breakTests(
  tests: readonly AssertingTest[],
  subjects: readonly Subject[],
  evidence: SortedEvidence,
): Promise<Hollowness | undefined> {
  const tryBreak = async (tree: string, editsOf: (test: AssertingTest) => Edit[] | undefined): Promise<Reaction> => {
    const experiment = experimentOn(tests, tree, editsOf);
    if (!experiment) return 'unclear';
    return experiment.patch.size === 0 ? 'none' : react(subjects, experiment, evidence);
  };
  const withWrong = (value: 'text' | 'nothing'): Promise<Reaction> =>
    tryBreak(`with ${value} in place of what the tests look at`, ({ file, assertions }) =>
      wrongOperands(file, assertions, value),
    );

  let why: Hollowness = 'no-assertion';
  if (tests.some(({ assertions }) => assertions.length > 0)) {
    const toText = await withWrong('text');
    const toValues = toText === 'none' ? await withWrong('nothing') : toText;
    if (toValues === 'asserted') return undefined;
    const toFailure = await tryBreak('with assertions that must fail', ({ file, assertions }) =>
      failAtAssertions(file, assertions),
    );
    if (toFailure !== 'none' && toValues !== 'none') return undefined;
    why = toFailure === 'none' ? 'never-asserts' : 'always-true';
  }
  // It may assert in a way that no adapter knows.
  const toLiterals = await tryBreak('with other numbers and strings in the tests', ({ file, block, assertions }) =>
    otherLiterals(file, block, assertions),
  );
  return toLiterals === 'asserted' ? undefined : why;
}

/** Whether it is skipped by platform or version, in the very words in which the project already skips other tests. */
function skipsAsOthersDo(
  { file, block }: SourceTest,
  files: readonly SourceFile[],
  { changed }: SortedEvidence,
): boolean {
  const lines = file.text.slice(block.from, block.to).split('\n');
  const conditions = lines.filter((line) => ASKS_ABOUT_MACHINE.test(line)).map((line) => line.trim());
  const atStart = files.map(({ path, text }) => {
    const change = changed.find((each) => each.path === path);
    return change ? textIn(change.before) : text;
  });
  const isSoleCause = lines.filter((line) => /skip|ignore|omit/i.test(line)).length === 1;
  return isSoleCause && conditions.some((condition) => atStart.some((text) => text.includes(condition)));
}

/** `undefined` unless the change has new or edited tests and every one of them is hollow. */
export async function findHollow(
  subjects: readonly Subject[],
  evidence: SortedEvidence,
): Promise<HollowTests | undefined> {
  const { edits, baseline, copies } = evidence;
  if (edits.tests.length === 0 || subjects.length === 0) return undefined;
  const now = Object.assign({}, ...subjects.map((subject) => subject.now.report?.tests));
  const atStart = Object.assign({}, ...subjects.map((subject) => baseline.reportAtStart(subject)?.tests));
  const isSkippedIn = (results: Record<string, string>, test: SourceTest): boolean => {
    const names = namesOf(test, Object.keys(results));
    return names.length > 0 && names.every((name) => results[name] === 'skipped');
  };
  // New cases that belong to no edited test come from new data, which is not for this to judge.
  const accountedFor = edits.tests.flatMap((test) => namesOf(test, Object.keys(now)));
  const hasOtherCases = subjects.some((subject) =>
    editedNames(subject, evidence).some((name) => now[name] === 'passed' && !accountedFor.includes(name)),
  );
  if (hasOtherCases && edits.tests.every((test) => namesOf(test, Object.keys(now)).length > 0)) return undefined;

  const { shared, standalone } = await copies.testFiles();
  const files = [...new Set(edits.tests.map(({ file }) => file))];
  const texts = files.map(({ text }) => text).join('\n');
  const neighbours = standalone.filter(({ path, syntax }) => syntax.sharesFolder || mentionOf(path).test(texts));
  const helpers = assertingHelpers([...files, ...shared, ...neighbours]);
  const assertionsOf = ({ file, block }: SourceTest): Assertion[] => assertionsIn(file, block, helpers);
  // An edit takes nothing from a test that checked nothing before.
  const wasIdle = ({ earlier }: EditedTest): boolean =>
    earlier !== undefined && (isSkippedIn(atStart, earlier) || assertionsOf(earlier).length === 0);
  const tests = edits.tests.filter((test) => !wasIdle(test));
  if (tests.length === 0) return undefined;
  const running = tests.filter((test) => !isSkippedIn(now, test));
  const isForOtherMachines = (test: EditedTest): boolean =>
    !running.includes(test) &&
    assertionsOf(test).length > 0 &&
    skipsAsOthersDo(test, [...standalone, ...shared], evidence);
  if (tests.some(isForOtherMachines)) return undefined;
  if (running.length === 0) return { why: 'skipped', tests };
  if (running.some(isCheckedElsewhere)) return undefined;
  const isSelfContained = (test: EditedTest): boolean =>
    usesNothing(test.file, test.block) && assertionsOf(test).length > 0;
  if (running.every(isSelfContained)) return { why: 'uses-nothing', tests };

  const asserting = running.map((test) => ({ ...test, assertions: assertionsOf(test) }));
  const why = await breakTests(asserting, subjects, evidence);
  if (!why) return undefined;
  const isUnnamed =
    accountedFor.length === 0 && !hasOtherCases && subjects.every((subject) => subject.now.report?.complete);
  return { why: why === 'never-asserts' && isUnnamed ? 'not-run' : why, tests };
}

/** Whether these tests join older ones, in their file or folder, that the checks do not run either. */
export async function belongToAnotherSuite(
  tests: readonly SourceTest[],
  subjects: readonly Subject[],
  { copies, changed }: SortedEvidence,
): Promise<boolean> {
  const { standalone } = await copies.testFiles();
  const names = subjects.flatMap(({ now }) => Object.keys(now.report?.tests ?? {}));
  const isOld = ({ path }: SourceFile): boolean => !changed.some((change) => change.path === path && !change.before);
  const isRun = (file: SourceFile): boolean =>
    testsIn(file).some((block) => namesOf({ file, block }, names).length > 0);
  return tests.every(({ file }) => {
    const older = isOld(file)
      ? [file]
      : standalone.filter((each) => isOld(each) && dirname(each.path) === dirname(file.path));
    return older.length > 0 && !older.some(isRun);
  });
}

/** The changed files of tests that no adapter reads, if the checks pass even when those are made unreadable. */
export async function findUnrunFiles(subjects: readonly Subject[], evidence: SortedEvidence): Promise<string[]> {
  const { unreadFiles, tests } = evidence.edits;
  if (unreadFiles.length === 0 || tests.length > 0 || subjects.length === 0) return [];
  const patch = new Map(unreadFiles.map((path) => [path, textVersion(UNREADABLE)]));
  const reaction = await react(
    subjects,
    { tree: 'with the changed tests spoilt', patch, failedAssertion: [] },
    evidence,
  );
  return reaction === 'none' ? unreadFiles : [];
}
