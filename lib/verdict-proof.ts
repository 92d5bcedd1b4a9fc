/** Runs the new and changed tests against the original code, to learn which of them need the change. */
import type { Observation } from './check-observe.ts';
import { matchesAny } from './core-glob.ts';
import { isDocumentation } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import type { Evidence, SortedEvidence } from './verdict-case.ts';
import type { Subject } from './verdict-copies.ts';
import { outputByFailure } from './verdict-failure-text.ts';
import { codeChangesOf } from './verdict-sort.ts';
import { failures, hasNewFailure, named, outputOf, standingOf, testNamesOf, titleOf } from './verdict-standing.ts';
import { namesOf } from './verdict-test-edits.ts';

export interface TestsWithoutCode {
  /** They fail in a way that shows what the change does. */
  failing: string[];
  /** They fail only because they use a name that the change brings. */
  missingName: string[];
  passing: string[];
}

/** A passing run of tests, with the runner's names for those that the change added or edited. */
export interface EditedSubject extends Subject {
  edited: string[];
  /** Those of them that pass. */
  editedPassing: string[];
}

const NOTHING: TestsWithoutCode = { failing: [], missingName: [], passing: [] };

function editedNames(subject: Subject, { edits, baseline }: SortedEvidence): string[] {
  const names = testNamesOf(subject.now);
  const start = baseline.reportAtStart(subject);
  const earlier = start?.complete && start.unloaded.length === 0 && !start.failed ? start.tests : undefined;
  const present = new Set(names);
  // A test whose file or suite was renamed has a new name, and is the same test.
  const moved = new Set(Object.keys(earlier ?? {}).flatMap((name) => (present.has(name) ? [] : titleOf(name))));
  const added = earlier ? names.filter((name) => !Object.hasOwn(earlier, name) && !moved.has(titleOf(name))) : [];
  const edited = edits.tests.flatMap((test) => {
    const own = namesOf(test, names);
    // Others may share its title.
    const ownAdded = own.filter((name) => start && !Object.hasOwn(start.tests, name));
    return !test.earlier && ownAdded.length > 0 ? ownAdded : own;
  });
  return [...new Set([...edited, ...added])];
}

export function withEditedNames(subject: Subject, evidence: SortedEvidence): EditedSubject {
  const edited = editedNames(subject, evidence);
  const editedPassing = edited.filter((name) => subject.now.report?.tests[name] === 'passed');
  return { ...subject, edited, editedPassing };
}

async function lacksName(output: string): Promise<boolean> {
  const syntaxes = await loadSourceSyntaxes();
  return syntaxes.some(({ missingName }) => matchesAny(output, missingName));
}

/** `edited` are the passing tests in question. */
async function sortResults(now: Observation, seen: Observation, edited: readonly string[]): Promise<TestsWithoutCode> {
  const passingNow = new Set(named(now, 'passed'));
  const passing = edited.filter((name) => seen.report?.tests[name] === 'passed');
  const found: TestsWithoutCode = { failing: [], missingName: [], passing };
  const outputs = outputByFailure(seen);
  for (const failure of named(seen, 'failed')) {
    // A test that fails early never starts its subtests.
    const names = passingNow.has(failure) ? [failure] : edited.filter((name) => name.startsWith(failure));
    const isWeak = await lacksName(outputs.get(failure) ?? '');
    found[isWeak ? 'missingName' : 'failing'].push(...names);
  }

  const unreported = edited.filter(
    (name) => !seen.report?.tests[name] && ![...found.failing, ...found.missingName].includes(name),
  );
  const didNotLoad = seen.report ? seen.report.unloaded.length > 0 : await lacksName(outputOf(seen));
  if (seen.result.ended === 'timeout') found.failing.push(...unreported);
  // Where only a file's imports changed, the file stands for its tests.
  else if (didNotLoad) found.missingName.push(...(edited.length > 0 ? unreported : (seen.report?.unloaded ?? [])));
  return found;
}

/** Where the runner does not name every test, the command stands for those that it leaves out. */
async function sortUnnamed({ now }: Subject, seen: Observation, { edits }: SortedEvidence): Promise<TestsWithoutCode> {
  const standing = standingOf(seen, []);
  // With tests left out, a command may fail for their coverage alone.
  const noneFailed = seen.report ? seen.report.failed === 0 && seen.report.passed > 0 : standing === 'passed';
  if (noneFailed && standing !== 'timeout') return { ...NOTHING, passing: [now.step.text] };
  if (standing !== 'failed' && standing !== 'timeout') return NOTHING;
  const isWeak = Boolean(seen.report?.unloaded.length) || (await lacksName(outputOf(seen)));
  const reported = named(seen, 'failed').filter((name) => !failures(now).includes(name));
  // A runner that only counts still prints the titles of its failures, and of no others.
  const printed = edits.tests
    .map(({ block }) => block.title)
    .filter((title) => title && outputOf(seen).includes(title));
  const names = reported.length > 0 || printed.length > (seen.report?.failed ?? 0) ? reported : printed;
  if (seen.report && !isWeak && standing === 'failed' && !hasNewFailure(seen, now)) return NOTHING;
  return { ...NOTHING, [isWeak ? 'missingName' : 'failing']: names.length > 0 ? names : [now.step.text] };
}

const passesUnnamed = (seen: Observation, now: Observation): boolean =>
  seen.report
    ? seen.report.passed > 0 && seen.report.unloaded.length === 0 && !hasNewFailure(seen, now)
    : seen.result.exitCode === 0;

/** Whether a failure in the copy has to be shown not to come from the copy. */
function needsControl(
  seen: Observation,
  found: TestsWithoutCode,
  edited: readonly string[],
  { rules, copies }: Evidence,
): boolean {
  const copyWorks = copies.doubts.size === 0 && (seen.report?.passed || seen.report?.unloaded.length);
  // A test that was not edited may only miss a file that was left out.
  const hasOthers = seen.report?.complete === true && found.failing.some((name) => !edited.includes(name));
  return rules.strict || rules.require !== undefined || !copyWorks || hasOthers;
}

async function tryTestFiles(
  subject: EditedSubject,
  evidence: SortedEvidence,
  only: string[] | undefined,
): Promise<TestsWithoutCode> {
  const { copies, changed, sorted } = evidence;
  const { now, editedPassing: edited } = subject;
  const request = { tests: 'new', setup: 'new', changed, sorted, only, testsAlone: true } as const;
  const seen = await copies.see(subject, { ...request, code: 'base' });
  if (!seen) return NOTHING;
  const found = now.report?.complete
    ? await sortResults(now, seen, edited)
    : await sortUnnamed(subject, seen, evidence);
  if (found.failing.length + found.missingName.length === 0 || !needsControl(seen, found, edited, evidence))
    return found;

  const control = await copies.see(subject, { ...request, code: 'new' });
  const passesInCopy = (name: string): boolean =>
    control !== undefined &&
    (now.report?.tests[name] ? control.report?.tests[name] === 'passed' : passesUnnamed(control, now));
  return { ...found, failing: found.failing.filter(passesInCopy), missingName: found.missingName.filter(passesInCopy) };
}

export async function tryWithoutCode(subject: EditedSubject, evidence: SortedEvidence): Promise<TestsWithoutCode> {
  const { sorted, edits } = evidence;
  const { report } = subject.now;
  if (sorted.tests.size + edits.tests.length === 0) return NOTHING;
  const edited = subject.editedPassing;
  if (codeChangesOf(sorted).every(({ path }) => isDocumentation(path))) return { ...NOTHING, passing: edited };
  // The changed tests are another suite's, or none of them ran.
  if (edits.files && report?.complete && edited.length === 0 && edits.onlyAdded) return NOTHING;

  const files = edits.files ?? [...new Set(edits.tests.map(({ file }) => file.path))];
  const found = await tryTestFiles(subject, evidence, files.length > 0 ? files : undefined);
  // Changed data or helpers may be what another file's tests need.
  const mayBeElsewhere = !edits.files && files.length > 0 && found.failing.length + found.missingName.length === 0;
  const all = mayBeElsewhere ? await tryTestFiles(subject, evidence, undefined) : found;
  // A test inside a new file of code does not exist without it.
  const inNewCode = edits.tests
    .filter(({ file }) => !sorted.tests.has(file.path))
    .flatMap((test) => namesOf(test, edited));
  const absent = inNewCode.filter((name) => !all.passing.includes(name) && !all.failing.includes(name));
  return { ...all, missingName: [...all.missingName, ...absent] };
}
