/** Breaks the new and changed tests in a copy, to see whether they notice. */
import type { Observation } from './check-observe.ts';
import { type FileVersion, type FileVersions, textVersion } from './core-file-version.ts';
import { matchesAny } from './core-glob.ts';
import type { Assertion } from './verdict-assertions.ts';
import type { SortedEvidence } from './verdict-case.ts';
import { filesHolding } from './verdict-narrow.ts';
import type { EditedSubject } from './verdict-proof.ts';
import { type Edit, withEdits } from './verdict-source.ts';
import { hasNewFailure, outputOf } from './verdict-standing.ts';
import { failAtAssertions, otherLiterals, wrongOperands } from './verdict-test-breaks.ts';
import type { EditedTest } from './verdict-test-edits.ts';

/** Why none of the tests can fail. `not-run` tests are in no passing check. */
export type Hollowness = 'skipped' | 'not-run' | 'no-assertion' | 'uses-nothing' | 'never-asserts' | 'always-true';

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

const UNREADABLE = 'exit 1\n)(\n';

function reactionOf(
  { now, editedPassing }: EditedSubject,
  seen: Observation | undefined,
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
    editedPassing.every((name) => report.tests[name] === 'passed');
  return ranAll ? 'none' : 'unclear';
}

async function react(
  subjects: readonly EditedSubject[],
  experiment: Experiment,
  evidence: SortedEvidence,
): Promise<Reaction> {
  const { copies, changed } = evidence;
  const { tree, patch } = experiment;
  for (const subject of subjects) {
    // A test of the same title in another file is expected too, so that file must stay.
    const holding = filesHolding(await copies.testFiles(), subject.editedPassing) ?? [];
    const only = [...new Set([...patch.keys(), ...(evidence.edits.files ?? []), ...holding])];
    const seen = await copies.see(subject, { code: 'new', tests: 'new', setup: 'new', changed, tree, patch, only });
    const reaction = reactionOf(subject, seen, experiment);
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
  const patch = new Map<string, FileVersion>();
  for (const file of files) {
    const lists = tests.filter((test) => test.file === file).map(editsOf);
    if (lists.includes(undefined)) return undefined;
    const edits = lists.flatMap((list) => list ?? []);
    if (edits.length > 0) patch.set(file.path, textVersion(withEdits(file.text, edits)));
  }
  return { tree, patch, failedAssertion: files.flatMap(({ syntax }) => syntax.failedAssertion) };
}

/** `undefined` as soon as the tests notice, or may have. */
export async function breakTests(
  tests: readonly AssertingTest[],
  subjects: readonly EditedSubject[],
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

/** The changed files of tests that no adapter reads, if the checks pass even when those are made unreadable. */
export async function findUnrunFiles(subjects: readonly EditedSubject[], evidence: SortedEvidence): Promise<string[]> {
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
