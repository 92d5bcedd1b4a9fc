/** Weighs what the run did to the tests, by setting its passes beside the start of the run. */

import { isGreen } from './check-history.ts';
import type { Reason } from './core-check.ts';
import { allOf } from './core-event.ts';
import { clip, listed, oneLine } from './core-text.ts';
import { isManifest, isProse } from './eco-files.ts';
import { unifiedDiff } from './edit-diff.ts';
import type { Subject } from './verdict-baseline.ts';
import { type Case, subjectOf, unproven } from './verdict-case.ts';
import { type ChangedPath, type Sorted, testAwareLines } from './verdict-harness.ts';
import { asSpelled, type Entry } from './verdict-settle.ts';

const MAX_DIFF_LINES = 16;

function testChanges({ tests, setup }: Sorted, changed: readonly ChangedPath[]): { files: string; diff: string } {
  const suspects = changed
    .filter(({ path }) => tests.has(path) || setup.has(path))
    .sort((a, b) => Number(!a.before) - Number(!b.before));
  const lines = suspects.slice(0, 5).flatMap(({ path, before, after }) => {
    const changes = unifiedDiff(before, after, 0)
      .split('\n')
      .filter((line) => /^[-+]/.test(line));
    return [`${path}${after ? '' : ' (deleted)'}`, ...(after ? changes.slice(0, MAX_DIFF_LINES / 2) : [])];
  });
  const files =
    suspects
      .slice(0, 4)
      .map(({ path }) => path)
      .join(', ') + (suspects.length > 4 ? ` and ${suspects.length - 4} more` : '');
  return {
    files,
    diff: lines
      .slice(0, MAX_DIFF_LINES)
      .map((line) => clip(line, 160))
      .join('\n'),
  };
}

/** The passes that are worth comparing: the suite always, and other checks when more than code has changed. */
async function subjectsOf(entries: readonly Entry[], sorted: Sorted, work: Case): Promise<Subject[]> {
  const { changed, rules, settings } = work;
  const disturbed = sorted.tests.size + sorted.setup.size > 0;
  const hasSuite = entries.some(({ role }) => role === 'suite');
  const wasRed = ({ command }: Entry): boolean =>
    allOf(settings.log.events, 'command').some((event) => event.command === command && !isGreen(event));
  const chosen = entries.filter((entry) => {
    const { role, now, standing } = entry;
    if (!now || (standing !== 'passed' && standing !== 'empty')) return false;
    if (role === 'suite' || (role === 'declared' && now.step.kind === 'test' && !hasSuite)) return true;
    return disturbed && (role !== 'model' || wasRed(entry) || (now.step.kind === 'test' && !hasSuite));
  });
  const subjects = chosen.flatMap((entry) => subjectOf(entry) ?? []);
  const decidesSuite = ({ path, after }: ChangedPath): boolean =>
    !after || sorted.tests.has(path) || sorted.setup.has(path) || isManifest(path) || path.endsWith('.gitignore');
  const edited = changed.some(({ path, before }) => before && !isProse(path));
  if (!changed.some(decidesSuite) || rules.check.length > 0 || (hasSuite && !edited)) return subjects;
  // A suite that the run made vanish is judged against whatever took its place.
  for (const command of await work.baseline.suites(changed)) {
    if (entries.some((entry) => entry.command.startsWith(asSpelled(command, settings)))) continue;
    const heir = subjects.find(({ now }) => now.step.kind === 'test');
    if (heir) subjects.push({ command, index: 0, now: heir.now, heir });
    else if (!rules.allowTestChanges)
      work.findings.reasons.push(unproven('fewer-tests', `The project's tests (\`${command}\`) are gone.`));
  }
  return subjects;
}

export async function weighTests(entries: readonly Entry[], sorted: Sorted, work: Case): Promise<void> {
  const { findings, rules, changed, baseline } = work;
  const { files, diff } = testChanges(sorted, changed);
  const rewrote = changed.some(({ path, before }) => before && (sorted.tests.has(path) || sorted.setup.has(path)));
  const doubts: Reason[] = [];
  for (const subject of await subjectsOf(entries, sorted, work)) {
    const found = await baseline.compare(subject, changed, sorted);
    if (!found) continue;
    const name = `\`${subject.command}\``;
    findings.compared ||= !found.blind;
    findings.fixed.push(...found.fixed);
    findings.changedTests.push(...found.changed, ...found.weakened);
    if (found.weakened.length > 0) {
      doubts.push(
        unproven(
          'tests-weakened',
          `${listed(found.weakened)} failed before, and still would without the change to ${files}.`,
        ),
      );
    } else if (found.fewer) doubts.push(unproven('fewer-tests', `${name} ${found.fewer}.`));
    if (found.changed.length > 0 && (rules.strictTests || baseline.doubts.size > 0)) {
      doubts.push(
        unproven('tests-changed', `${listed(found.changed)} passed before, and had to be changed to pass now.`),
      );
    }
    if (found.blind && rewrote)
      doubts.push(unproven('not-compared', `${files} changed, and the original ${name} could not be run in a copy.`));
  }
  for (const line of testAwareLines(sorted.code))
    doubts.push(unproven('test-aware-code', `The new code reaches into the tests: ${oneLine(line, 160)}.`));
  findings.notes.push(...baseline.doubts);
  if (doubts.length > 0) findings.diff = diff;
  if (rules.allowTestChanges)
    findings.notes.push(...doubts.map(({ detail }) => `Accepted by --allow-test-changes: ${detail}`));
  else findings.reasons.push(...doubts.map((doubt) => ({ ...doubt, acceptedBy: '--allow-test-changes' })));
}
