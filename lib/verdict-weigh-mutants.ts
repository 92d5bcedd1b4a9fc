/** Runs the tests on each mutant of the changed lines: first the tests nearest to it, and all of them on what survives. */
import type { Observation } from './check-observe.ts';
import type { Scratch } from './checkpoint-scratch.ts';
import type { MutantReport } from './core-check.ts';
import { textVersion } from './core-file-version.ts';
import { plural, shownName } from './core-text.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import {
  type Evidence,
  type Exhibits,
  isSorted,
  type SortedEvidence,
  testSubjectsOf,
  type Weighing,
} from './verdict-case.ts';
import { textIn } from './verdict-changes.ts';
import type { Subject } from './verdict-copies.ts';
import { type Mutant, mutantsOf, partsOf } from './verdict-mutants.ts';
import { mentionOf } from './verdict-narrow.ts';
import { readSource, withEdits } from './verdict-source.ts';
import { hasNewFailure } from './verdict-standing.ts';
import { changeCount, inScratch, runInCopy } from './verdict-trial.ts';

/** `unbuilt` does not compile or load, so it says nothing of the tests. `untried` found no time, or no working copy. */
type Fate = 'killed' | 'survived' | 'unbuilt' | 'untried';

interface Round {
  subject: Subject;
  deadline: number;
}

type MutantResults = { mutants: MutantReport } & Pick<Exhibits, 'killedAt' | 'survivors'>;

const MAX_TOLD = 10;
/** A mutant that takes this much longer than the unchanged code is in a loop. */
const SLOWDOWN = 3;
const GRACE_MS = 3000;

function fateOf(seen: Observation | undefined, unmutated: Observation): Fate {
  if (!seen || seen.result.ended === 'aborted') return 'untried';
  if (seen.result.ended === 'timeout') return 'killed';
  if (!unmutated.report) return seen.result.exitCode === 0 ? 'survived' : 'killed';
  if (hasNewFailure(seen, unmutated) || seen.report?.unfinished) return 'killed';
  return (seen.report?.passed ?? 0) < unmutated.report.passed ? 'unbuilt' : 'survived';
}

async function tryEach(
  scratch: Scratch,
  fates: Map<Mutant, Fate>,
  round: Round,
  evidence: SortedEvidence,
): Promise<void> {
  const { settings, copies, changed } = evidence;
  const { subject, deadline } = round;
  const builds = await copies.buildsFor(subject, changed);
  const run = async (timeoutMs: number): Promise<Observation | undefined> => {
    const steps = await runInCopy(settings, scratch, subject.command, { builds, timeoutMs });
    return steps[subject.index] ?? steps.at(-1);
  };
  const unmutated = await run(Math.max(1, deadline - Date.now()));
  const works =
    unmutated?.result.ended === 'exited' &&
    (subject.now.report ? unmutated.report?.passed : unmutated.result.exitCode === 0);
  if (!unmutated || !works) return;
  const timeLimitMs = SLOWDOWN * unmutated.result.durationMs + GRACE_MS;
  const open = [...fates].filter(([, fate]) => fate === 'untried' || fate === 'survived');
  for (const [at, [mutant]] of open.entries()) {
    const { file, edit } = mutant;
    const leftMs = deadline - Date.now();
    // One that has passed only the nearest tests is not known to survive.
    fates.set(mutant, 'untried');
    if (leftMs <= 0 || settings.signal.aborted) continue;
    settings.log.show({ type: 'progress', text: `  mutant ${at + 1} of ${open.length}…` });
    scratch.replace(file.path, textVersion(withEdits(file.text, [edit])));
    const seen = await run(Math.min(timeLimitMs, leftMs));
    const ranOutOfTime = seen?.result.ended === 'timeout' && leftMs < timeLimitMs;
    if (!ranOutOfTime) fates.set(mutant, fateOf(seen, unmutated));
    scratch.replace(file.path, textVersion(file.text));
  }
}

/** Each line gets its first mutant before any gets its second, so that a time limit leaves no line out. */
function spreadOverLines(mutants: readonly Mutant[]): Mutant[] {
  const counts = new Map<string, number>();
  const ranked = mutants.map((mutant) => {
    const place = `${mutant.file.path}:${mutant.line}`;
    const rank = counts.get(place) ?? 0;
    counts.set(place, rank + 1);
    return { mutant, rank };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ mutant }) => mutant);
}

/** The changed files of tests, and those that name a mutated file. */
async function nearestTests(mutants: readonly Mutant[], { copies, edits }: SortedEvidence): Promise<string[]> {
  const paths = [...new Set(mutants.map(({ file }) => file.path))];
  const edited = edits.tests.map(({ file }) => file.path);
  if (edited.length > 0) return [...paths, ...edited];
  const { standalone } = await copies.testFiles();
  const mentions = paths.map(mentionOf);
  return [
    ...paths,
    ...standalone.filter(({ text }) => mentions.some((each) => each.test(text))).map(({ path }) => path),
  ];
}

async function runMutants(evidence: SortedEvidence): Promise<MutantResults> {
  const { settings, rules, copies, sources, reach } = evidence;
  const startedAt = Date.now();
  const deadline = startedAt + rules.mutateMs;
  const syntaxes = await loadSourceSyntaxes();
  const mutants = sources.flatMap(({ path, before, after }) => {
    const file = after && readSource(path, textIn(after), syntaxes);
    return file ? mutantsOf(file, textIn(before)) : [];
  });
  const unreached = mutants.filter(({ file, line }) => reach.unreachedLines.get(file.path)?.has(line));
  const reached = spreadOverLines(mutants.filter((mutant) => !unreached.includes(mutant)));
  const fates = new Map<Mutant, Fate>(reached.map((mutant) => [mutant, 'untried']));
  const having = (wanted: Fate): Mutant[] => mutants.filter((mutant) => (fates.get(mutant) ?? 'survived') === wanted);

  const nearest = await nearestTests(reached, evidence);
  for (const subject of testSubjectsOf(evidence)) {
    const narrow = await copies.narrowing(subject, nearest);
    const whole = await copies.narrowing(subject);
    for (const overrides of narrow.size > whole.size ? [narrow, whole] : [whole]) {
      if (![...fates.values()].some((fate) => fate === 'untried' || fate === 'survived')) break;
      await inScratch(settings, overrides, (scratch) => tryEach(scratch, fates, { subject, deadline }, evidence));
    }
  }
  const report = {
    killed: having('killed').length,
    survived: having('survived').map(({ file, line, change }) => ({ path: file.path, line, change })),
    untried: having('untried').length,
    durationMs: Date.now() - startedAt,
  };
  const killedAt = having('killed').map(({ file, line }) => ({ path: file.path, line }));
  return { mutants: report, killedAt, survivors: having('survived').map(partsOf) };
}

/** The latest report of each run, which stands while the tree does. */
const latestReports = (): WeakMap<object, { age: number; report: MutantResults }> => new WeakMap();

export async function weighMutants(evidence: Evidence): Promise<Weighing> {
  if (!isSorted(evidence) || !evidence.hasWork || testSubjectsOf(evidence).length === 0) return {};
  const { log, policy } = evidence.settings;
  const reports = policy.scope.once(latestReports);
  const latest = reports.get(log);
  const age = changeCount(log);
  const report = latest?.age === age ? latest.report : await runMutants(evidence);
  reports.set(log, { age, report });
  const { survived } = report.mutants;
  if (survived.length === 0) return report;
  const lines = survived.slice(0, MAX_TOLD).map(({ path, line, change }) => `${shownName(path)}:${line}  ${change}`);
  const text = `The tests still pass with ${plural(survived.length, 'small fault')} put into the changed lines, one at a time:\n${lines.join('\n')}\nAdd a test for each that changes behaviour, or remove code that is not needed. Then finish.`;
  return { ...report, advice: [{ kind: 'survivors', text }] };
}
