/** Finds out whether any of the new and changed tests can fail: from their results and their text, or else by experiment. */
import { dirname } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { type Assertion, assertingHelpers, assertionsIn, usesNothing } from './verdict-assertions.ts';
import type { SortedEvidence } from './verdict-case.ts';
import { textIn } from './verdict-changes.ts';
import type { Subject } from './verdict-copies.ts';
import { breakTests, type Hollowness } from './verdict-experiments.ts';
import { mentionOf } from './verdict-narrow.ts';
import type { EditedSubject } from './verdict-proof.ts';
import { type SourceFile, testsIn } from './verdict-source.ts';
import { testNamesOf } from './verdict-standing.ts';
import { type EditedTest, namesOf, type SourceTest } from './verdict-test-edits.ts';

export interface HollowTests {
  why: Hollowness;
  tests: EditedTest[];
}

const ASKS_ABOUT_MACHINE = /(?:skip|if|unless).*(?:version|platform|windows|\bos\.name|GOOS|RUBY_ENGINE|PHP_OS|pypy)/i;

const isCheckedElsewhere = ({ file, block }: SourceTest): boolean =>
  block.bodyFrom > 0 && matchesAny(file.text.slice(block.from, block.to), file.syntax.checkedElsewhere);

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
  subjects: readonly EditedSubject[],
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
    subject.edited.some((name) => now[name] === 'passed' && !accountedFor.includes(name)),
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
  const names = subjects.flatMap(({ now }) => testNamesOf(now));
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
