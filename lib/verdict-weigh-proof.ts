/** Weighs what the new and changed tests show: that the change does something, only that nothing broke, or nothing. */
import type { Reason, TestProof } from './core-check.ts';
import { listed } from './core-text.ts';
import {
  type Evidence,
  isSorted,
  type SortedEvidence,
  testSubjectsOf,
  unproven,
  type Weighing,
} from './verdict-case.ts';
import { findUnrunFiles, type Hollowness } from './verdict-experiments.ts';
import { belongToAnotherSuite, findHollow, type HollowTests } from './verdict-hollow.ts';
import { type EditedSubject, type TestsWithoutCode, tryWithoutCode, withEditedNames } from './verdict-proof.ts';
import { spotOfTest } from './verdict-test-edits.ts';

const HOLLOW_WORDS: Readonly<Record<Hollowness, string>> = {
  skipped: 'skipped',
  'not-run': 'run by no passing check',
  'no-assertion': 'without an assertion that could fail',
  'uses-nothing': "about values of its own, and uses none of the project's code",
  'never-asserts': 'green even when each assertion is made to fail, so those never run or their failure is swallowed',
  'always-true': 'green even when the assertions are given wrong values',
};

function hollowReason({ why, tests }: HollowTests, names: readonly string[]): Reason {
  const detail = `Every new or changed test is ${HOLLOW_WORDS[why]}: ${listed(names)}.`;
  const reason = unproven(why === 'not-run' ? 'tests-not-run' : 'hollow-tests', detail, {
    spots: tests.map(spotOfTest),
  });
  return tests.every(({ earlier }) => earlier) ? { ...reason, acceptedBy: '--allow-test-changes' } : reason;
}

/** Where the checks name their tests, a file in another language is plainly another command's, and is only listed. */
async function weighUnreadFiles(subjects: readonly EditedSubject[], evidence: SortedEvidence): Promise<Weighing> {
  const unrun = await findUnrunFiles(subjects, evidence);
  if (unrun.length === 0 || subjects.some(({ now }) => now.report)) return { untested: unrun };
  const commands = subjects.map(({ command }) => `\`${command}\``).join(' or ');
  const detail = `${listed(unrun)} changed, and is not run by ${commands}. Name the command that runs it with --suite or --check.`;
  return { reasons: [unproven('tests-not-run', detail, { spots: unrun.map((path) => ({ path })) })] };
}

export async function weighProof(evidence: Evidence): Promise<Weighing> {
  if (!isSorted(evidence) || !evidence.hasWork) return {};
  const { found, sources } = evidence;
  const subjects = testSubjectsOf(evidence).map((subject) => withEditedNames(subject, evidence));
  const results: TestsWithoutCode[] = [];
  for (const subject of subjects) results.push(await tryWithoutCode(subject, evidence));
  const all = (kind: keyof TestsWithoutCode): string[] => [...new Set(results.flatMap((result) => result[kind]))];
  const edited = subjects.flatMap((subject) => subject.edited);
  const isOwn = (name: string): boolean => edited.includes(name) || !found.fixed.includes(name);

  const hollow = all('failing').some(isOwn) ? undefined : await findHollow(subjects, evidence);
  const strong = [...new Set([...all('failing'), ...found.fixed])];
  const missingName = hollow ? [] : all('missingName').filter((name) => !strong.includes(name));
  const titles = hollow?.tests.map(({ block, file }) => block.title || file.path) ?? [];
  const testProof: TestProof = {
    failsWithout: [...strong, ...missingName],
    missingName,
    passesAnyway: all('passing'),
    hollow: hollow && edited.length > 0 ? edited : titles,
  };
  // The new tests are another suite's, so the change is judged as one that has no test.
  if (hollow?.why === 'not-run' && sources.length > 0 && (await belongToAnotherSuite(hollow.tests, subjects, evidence)))
    return {
      testProof: { ...testProof, hollow: [] },
      untested: [...new Set(hollow.tests.map(({ file }) => file.path))],
    };
  if (hollow) return { testProof, reasons: [hollowReason(hollow, testProof.hollow)] };

  const unread = all('failing').length > 0 ? {} : await weighUnreadFiles(subjects, evidence);
  const allPassAnyway = testProof.passesAnyway.length > 0 && !testProof.failsWithout.some(isOwn);
  if (!allPassAnyway || sources.length === 0) return { ...unread, testProof };
  const text = `The new and changed tests pass on the original code too, so they do not show that the change does anything: ${listed(testProof.passesAnyway)}. If it is meant to change behaviour, add a test that fails without it. If not, finish and say so.`;
  return { ...unread, testProof, advice: [{ kind: 'passes-anyway', text }] };
}
