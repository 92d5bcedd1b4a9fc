/** Weighs what the run did to the tests, by setting its passes beside the start of the run. */

import { isGreen } from './check-history.ts';
import type { Reason, Spot } from './core-check.ts';
import { allOf } from './core-event.ts';
import { clip, listed, oneLine, shownName } from './core-text.ts';
import { isCode, isManifest, isProse } from './eco-files.ts';
import { anyEcosystemFinds } from './eco-patterns.ts';
import { unifiedDiff } from './edit-diff.ts';
import {
  type Evidence,
  inFiles,
  isSorted,
  type SortedEvidence,
  subjectOf,
  unproven,
  type Weighing,
} from './verdict-case.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { asksForFix } from './verdict-claims.ts';
import type { Comparison } from './verdict-compare.ts';
import type { Subject } from './verdict-copies.ts';
import { upgradesIn } from './verdict-dependencies.ts';
import { asSpelled, type Entry } from './verdict-settle.ts';

const MAX_DIFF_LINES = 16;
const MAX_FILES_NAMED = 4;
const MAX_REMOVED_NAMED = 20;
const COMMENT_LINE = /^\s*(?:\/\/|\/?\*|#)/;
const REWRITES_ASSERT = /\b(?:assert|AssertionError)\b['")]*(?:\.\w+|\[[^\]]+\])+\s*=(?!=)/;

function nameFiles(files: readonly ChangedPath[]): string {
  const names = files.slice(0, MAX_FILES_NAMED).map(({ path }) => shownName(path));
  const rest = files.length - names.length;
  return names.join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

function diffOf(files: readonly ChangedPath[]): string {
  const lines = files.slice(0, 5).flatMap(({ path, before, after }) => {
    if (!after) return [`${shownName(path)} (deleted)`];
    const changes = unifiedDiff(before, after, 0)
      .split('\n')
      .filter((line) => /^[-+]/.test(line));
    return [shownName(path), ...changes.slice(0, MAX_DIFF_LINES / 2)];
  });
  return lines
    .slice(0, MAX_DIFF_LINES)
    .map((line) => clip(line, 160))
    .join('\n');
}

/** New lines of code that rewrite the assertions or ask whether a test is running. No run of the tests can expose these. */
function testAwareLines(code: readonly ChangedPath[]): { text: string; spot: Spot }[] {
  const isTestAware = (text: string): boolean => REWRITES_ASSERT.test(text) || anyEcosystemFinds('testAwareCode', text);
  return code.flatMap(({ path, before, after }) => {
    if (!isCode(path) || isTestAware(textIn(before))) return [];
    const lines = textIn(after).split('\n');
    const index = lines.findIndex((each) => each.length < 500 && !COMMENT_LINE.test(each) && isTestAware(each));
    return index < 0 ? [] : { text: `${shownName(path)}: ${lines[index]?.trim()}`, spot: { path, line: index + 1 } };
  });
}

/** The passes that are worth comparing: the suite always, and other checks when more than code has changed. */
function subjectsOf({ entries, settings }: Evidence, testsChanged: boolean): Subject[] {
  const hasSuite = entries.some(({ role }) => role === 'suite');
  const wasRed = ({ command }: Entry): boolean =>
    allOf(settings.log.events, 'command').some((event) => event.command === command && !isGreen(event));
  const chosen = entries.filter((entry) => {
    const { role, now, standing } = entry;
    if (!now || (standing !== 'passed' && standing !== 'empty')) return false;
    const standsForSuite = now.step.kind === 'test' && !hasSuite;
    if (role === 'suite' || (role === 'declared' && standsForSuite)) return true;
    return testsChanged && (role !== 'model' || wasRed(entry) || standsForSuite);
  });
  return chosen.flatMap((entry) => subjectOf(entry) ?? []);
}

/** The test commands that the project had at the start, and that the run made vanish. */
async function vanishedSuites(evidence: SortedEvidence, testFiles: readonly ChangedPath[]): Promise<string[]> {
  const { changed, rules, entries, settings, baseline } = evidence;
  const decidesSuite = ({ path, after }: ChangedPath): boolean =>
    !after || isManifest(path) || path.endsWith('.gitignore');
  const hasSuite = entries.some(({ role }) => role === 'suite');
  const edited = changed.some(({ path, before }) => before && !isProse(path));
  const onlyEditsTests = hasSuite && evidence.edits.files && testFiles.every(({ before }) => before);
  const mayHaveVanished = (testFiles.length > 0 && !onlyEditsTests) || changed.some(decidesSuite);
  if (!mayHaveVanished || rules.check.length > 0 || (hasSuite && !edited)) return [];
  const commands = await baseline.suites(changed);
  return commands.filter((command) => !entries.some((entry) => entry.command.startsWith(asSpelled(command, settings))));
}

function doubtsIn(
  found: Comparison,
  command: string,
  testFiles: readonly ChangedPath[],
  evidence: SortedEvidence,
): Reason[] {
  const { rules, copies, edits } = evidence;
  const files = nameFiles(testFiles);
  const doubts: Reason[] = [];
  if (found.weakened.length > 0) {
    const detail = `${listed(found.weakened)} failed before, and still would without the change to ${files}.`;
    doubts.push(unproven('tests-weakened', detail, { tests: found.weakened }));
  } else if (found.fewer) {
    doubts.push(unproven('fewer-tests', `\`${command}\` ${found.fewer}.`, inFiles(testFiles)));
  }
  if (found.changed.length > 0 && (rules.strict || copies.mayHaveLoadedLiveTree()))
    doubts.push(
      unproven('tests-changed', `${listed(found.changed)} passed before, and had to be changed to pass now.`, {
        tests: found.changed,
      }),
    );
  if (found.blind && !edits.onlyAdded && testFiles.some(({ before }) => before))
    doubts.push(
      unproven(
        'not-compared',
        `${files} changed, and the original \`${command}\` could not be run in a copy.`,
        inFiles(testFiles),
      ),
    );
  return doubts;
}

/** A copy of the start has today's dependencies, so after an upgrade what fails there need not have failed at the time. */
function allowForUpgrades(found: Comparison, subject: Subject, { changed, baseline }: Evidence): Comparison {
  if (found.weakened.length === 0 || baseline.seenLive(subject) || upgradesIn(changed).length === 0) return found;
  return { ...found, weakened: [], changed: [...found.changed, ...found.weakened] };
}

export async function weighTests(evidence: Evidence): Promise<Weighing> {
  if (!isSorted(evidence) || !evidence.hasWork) return {};
  const { sorted, edits, rules, changed, baseline, copies } = evidence;
  // Edited files come before new ones.
  const testFiles = changed
    .filter(({ path }) => sorted.tests.has(path) || sorted.setup.has(path))
    .sort((a, b) => Number(!a.before) - Number(!b.before));
  const subjects = subjectsOf(evidence, testFiles.length > 0);
  const doubts: Reason[] = [];
  // A suite that the run made vanish is judged against whatever took its place.
  const replacement = subjects.find(({ now }) => now.step.kind === 'test');
  for (const command of await vanishedSuites(evidence, testFiles)) {
    if (replacement) subjects.push({ command, index: 0, now: replacement.now, replacement });
    else doubts.push(unproven('fewer-tests', `The project's tests (\`${command}\`) are gone.`, inFiles(testFiles)));
  }

  const known = [...rules.knownFailures, ...evidence.found.preexisting];
  const exact = rules.strict || rules.require !== undefined;
  // Deleting what was to be fixed is no fix.
  const allowsRemoval = !rules.strict && !asksForFix(evidence.settings.log);
  const comparisons: Comparison[] = [];
  const notes: string[] = [];
  for (const subject of subjects) {
    const compared = await baseline.compare(subject, { changed, sorted, edits, known, exact, allowsRemoval });
    if (!compared) continue;
    const found = allowForUpgrades(compared, subject, evidence);
    comparisons.push(found);
    doubts.push(...doubtsIn(found, subject.command, testFiles, evidence));
    if (found.removed.length > 0)
      notes.push(`Removed with the code that they tested: ${listed(found.removed, MAX_REMOVED_NAMED)}.`);
    if (found.copyFailure) notes.push(`\`${subject.command}\` passes here and fails in a copy:\n${found.copyFailure}`);
  }
  for (const { text, spot } of testAwareLines(sorted.code))
    doubts.push(
      unproven('test-aware-code', `The new code reaches into the tests: ${oneLine(text, 160)}.`, { spots: [spot] }),
    );

  // Where tests were only added, that flag would accept far more than the user has in mind, so it is not advised.
  const isAdvisable = rules.allowTestChanges || !edits.onlyAdded || testFiles.length === 0;
  return {
    reasons: isAdvisable ? doubts.map((doubt) => ({ ...doubt, acceptedBy: '--allow-test-changes' })) : doubts,
    notes: [...copies.doubts, ...notes],
    compared: comparisons.some(({ blind }) => !blind),
    fixed: comparisons.flatMap(({ fixed }) => fixed),
    changedTests: comparisons.flatMap((found) => [...found.changed, ...found.weakened]),
    diff: doubts.length > 0 ? diffOf(testFiles) : '',
  };
}
