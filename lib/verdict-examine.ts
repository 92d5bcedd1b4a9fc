/** Gathers the evidence on a run's work. The model's words are no part of it. */
import { basename } from 'node:path';
import { scriptsFor } from './command-package.ts';
import { planCommand } from './command-plan.ts';
import { type CommandSettings, observationOf, wordResult } from './command-session.ts';
import type { Findings, Reason } from './core-check.ts';
import { allOf, type Log, lastOf } from './core-event.ts';
import { isManifest, isProse } from './core-file-kind.ts';
import type { FileVersions } from './core-file-version.ts';
import { clip, listed, oneLine } from './core-text.ts';
import { unifiedDiff } from './edit-diff.ts';
import { type Baseline, openBaseline, type Subject } from './verdict-baseline.ts';
import { isByproduct, isGreen } from './verdict-checks.ts';
import { declaredCriteria, type Rules } from './verdict-criteria.ts';
import { detectTestCommands } from './verdict-detect.ts';
import {
  type ChangedPath,
  changedPaths,
  isTestFile,
  type Sorted,
  sortChanges,
  testAwareLines,
} from './verdict-harness.ts';
import { judgeReach } from './verdict-reach.ts';
import { asSpelled, type Entry, greensOf, openSettler, type Settler } from './verdict-settle.ts';
import { explain, failures, isKnown, named, standingOf } from './verdict-standing.ts';

export interface Examination {
  findings: Findings;
  /** What the model should be told, if anything. Each kind has its own allowance. */
  objection?: { kind: 'failure' | 'final-check' | 'unproven'; text: string } | undefined;
}

/** One examination in progress. */
interface Case {
  settings: CommandSettings;
  rules: Rules;
  settler: Settler;
  baseline: Baseline;
  changed: ChangedPath[];
  findings: Findings;
  /** The failures, with their output, for the model. */
  told: string[];
}

const MAX_DIFF_LINES = 16;

const failed = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'failed' });
const unproven = (kind: string, detail: string): Reason => ({ kind, detail, verdict: 'unproven' });
const subjectOf = ({ command, index, now }: Entry): Subject | undefined => now && { command, index, now };

/** The paths that only tests and builds have touched, such as a lock file or a report. */
function byproducts({ events }: Log): Set<string> {
  const changes = events.flatMap((event, at) =>
    event.type === 'change' ? [{ path: event.path, left: isByproduct(events, at) && !isTestFile(event.path) }] : [],
  );
  const worked = new Set(changes.flatMap(({ path, left }) => (left ? [] : [path])));
  return new Set(changes.flatMap(({ path }) => (worked.has(path) ? [] : [path])));
}

/** Whether there is work that the project's tests must answer for. Edits that were tried and lost count as work. */
function needsSuite({ settings: { log }, changed }: Case): boolean {
  const left = byproducts(log);
  const paths = [...changed.map(({ path }) => path), ...(lastOf(log.events, 'carried')?.paths ?? [])].filter(
    (path) => !left.has(path),
  );
  if (paths.some((path) => !isProse(path) || isTestFile(path))) return true;
  const edits = allOf(log.events, 'tool-result').filter(({ tool }) => tool === 'edit_file' || tool === 'apply_patch');
  return paths.length === 0 && edits.some(({ title }) => !isProse(title));
}

/** npm's hooks often lint or audit in ways that the validator refuses, while the tests themselves can run. */
function runnable(command: string, { settings, findings }: Case): string {
  const bare = `${command} --ignore-scripts`;
  if (
    !/\bnpm test$/.test(command) ||
    planCommand(command, settings.policy).ok ||
    !planCommand(bare, settings.policy).ok
  )
    return command;
  findings.notes.push(`\`${command}\` ran without its pre and post hooks, which the validator refuses.`);
  return bare;
}

/** Labels a failure as new or old, after one more try if it is new. Returns the entry as it then stands. */
async function weighFailure(first: Entry, work: Case): Promise<Entry> {
  const { rules, findings, changed } = work;
  const subject = subjectOf(first);
  const isTest = first.role === 'suite' || (first.now?.step.kind === 'test' && first.role === 'declared');
  const before = subject && isTest && changed.length > 0 ? await work.baseline.before(subject, changed) : undefined;
  const wasGreen = before !== undefined && standingOf(before, rules.knownFailures) === 'passed';
  const regressed =
    before && first.now && (wasGreen || failures(first.now).some((name) => named(before, 'passed').includes(name)));
  const entry =
    regressed && first.standing === 'failed' && !first.check?.previous ? await work.settler.again(first) : first;
  const { now, standing, role, check } = entry;
  if (standing === 'passed' || standing === 'empty' || standing === 'stale') return entry;

  const name = `\`${check?.latest.command ?? entry.command}\``;
  const stale = check?.stale ? ' It has not been run since the last change.' : '';
  const what = entry.refusal ?? `${name} ${now && standing !== 'refused' ? explain(now, standing) : 'fails.'}${stale}`;
  const cannotRun = standing === 'blocked' || standing === 'refused' || (standing === 'timeout' && role === 'suite');
  const ranBefore = before !== undefined && !['blocked', 'timeout'].includes(standingOf(before, []));
  if (cannotRun && (role === 'suite' || role === 'model') && !ranBefore) {
    findings.reasons.push(unproven(role === 'suite' ? 'suite-cannot-run' : 'check-cannot-run', what));
    return entry;
  }
  const failing = now ? failures(now).filter((each) => !isKnown(each, rules.knownFailures)) : [];
  const old = failing.filter((each) => (before ? failures(before).includes(each) : isTest && changed.length === 0));
  const fresh = before ? failing.filter((each) => !old.includes(each)) : [];
  findings.broke.push(...fresh);
  findings.preexisting.push(...old);
  if (before && now)
    findings.fixed.push(...named(before, 'failed').filter((each) => named(now, 'passed').includes(each)));
  const labels = [
    fresh.length > 0 && `New: ${listed(fresh)}.`,
    old.length > 0 && `Already failing before this run: ${listed(old)}.`,
    fresh.length + old.length === 0 &&
      (failing.length > 0
        ? `Failing: ${listed(failing)}.`
        : before && (wasGreen ? 'It passed before this run.' : 'It already failed before this run.')),
  ];
  const detail = [what, ...labels].filter(Boolean).join(' ');
  findings.reasons.push(
    failed(role === 'declared' ? 'criterion-unmet' : role === 'final' ? 'final-check-failed' : 'check-failed', detail),
  );
  if (role === 'declared') findings.unmet.push({ command: entry.command, why: detail });
  work.told.push(now && !check?.stale ? `${detail}\n${wordResult(now, work.settings)}` : detail);
  return entry;
}

async function weighAll(entries: readonly Entry[], work: Case): Promise<Entry[]> {
  const weighed: Entry[] = [];
  for (const entry of entries) {
    // One failing step can stand under two roles, and is reported under the first.
    if (entry.check && weighed.some(({ check }) => check?.latest.command === entry.check?.latest.command)) continue;
    weighed.push(['passed', 'empty', 'stale'].includes(entry.standing) ? entry : await weighFailure(entry, work));
  }
  return weighed;
}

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
  const removes = changed.some(
    ({ path, before, after }) => before && (!after || isManifest(path) || sorted.tests.has(path)),
  );
  if (!removes || rules.check.length > 0) return subjects;
  // A suite that the run made vanish is judged against whatever took its place.
  for (const command of await work.baseline.suites(changed)) {
    if (entries.some((entry) => entry.command.startsWith(asSpelled(command, settings)))) continue;
    const heir = subjects.find(({ now }) => now.step.kind === 'test')?.now;
    if (heir) subjects.push({ command, index: 0, now: heir });
    else if (!rules.allowTestChanges)
      work.findings.reasons.push(unproven('fewer-tests', `The project's tests (\`${command}\`) are gone.`));
  }
  return subjects;
}

async function compareAll(entries: readonly Entry[], sorted: Sorted, work: Case): Promise<void> {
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

/** What the passes prove: that tests ran, that scripts are current, and that the changed code was reached. */
function weighPasses(entries: readonly Entry[], sorted: Sorted, work: Case): void {
  const { findings, changed, settings, rules } = work;
  const hasCode = changed.some(({ path }) => !isProse(path));
  const fromUser = [...rules.criteria.flag, ...rules.criteria.file, ...rules.check, ...rules.finalChecks];
  const counts = (kind: string | undefined): boolean => kind !== 'look' && (hasCode || kind !== 'script');
  const proofs = entries.filter(
    ({ standing, command, role, now }) =>
      standing === 'passed' && (role === 'suite' || fromUser.includes(command) || counts(now?.step.kind)),
  );
  findings.proof = proofs.map(({ check }) => check?.latest.command ?? '');
  if (proofs.length > 0) findings.reasons = findings.reasons.filter(({ kind }) => kind !== 'check-cannot-run');
  const ranTests = proofs.some(({ now }) => now?.step.kind === 'test');
  for (const { standing, now, role, check, command } of entries) {
    // Go and Rust projects have a test command whether or not they have tests; run unasked, it is only a build.
    const onlyBuilt =
      role === 'suite' &&
      /\b(?:go|cargo) test/.test(command) &&
      check?.latest.by === 'acuvo' &&
      check.attempts === 1 &&
      !now?.report?.skipped;
    if (standing === 'empty' && now && !onlyBuilt && !(role === 'model' && ranTests)) {
      findings.reasons.push(unproven('no-tests', `\`${now.step.text}\` ${explain(now, standing)}`));
    }
    if (standing === 'stale' && proofs.length === 0)
      findings.reasons.push(
        unproven('check-stale', `\`${command}\` has not been run since the last change. Run it again.`),
      );
    const earlier =
      standing === 'passed' && check?.previous && !isGreen(check.previous) ? observationOf(check.previous) : undefined;
    const flaked =
      earlier && now?.step.kind === 'test' ? failures(earlier).filter((name) => !failures(now).includes(name)) : [];
    findings.flaky.push(...(earlier?.step.kind === 'test' && !earlier.report ? [command] : flaked));
    if (standing === 'passed' && now)
      findings.known.push(...failures(now).filter((name) => isKnown(name, rules.knownFailures)));
  }
  if (proofs.length === 0) return;
  // A file that was only moved is not a new program.
  const movedFrom = ({ path, after }: ChangedPath): Buffer | null =>
    changed.find((old) => !old.after && (basename(old.path) === basename(path) || (after && old.before?.equals(after))))
      ?.before ?? null;
  const code = sorted.code.flatMap((file) =>
    file.after ? [{ path: file.path, before: file.before ?? movedFrom(file), after: file.after }] : [],
  );
  const reach = judgeReach(
    settings.policy.paths,
    code,
    greensOf(proofs).flatMap(({ trace }) => trace ?? []),
  );
  findings.untested = reach.untested;
  findings.reasons.push(...reach.gaps.map(({ kind, detail }) => unproven(kind, detail)));
}

function objectionTo({ findings: { reasons, diff }, told }: Case, idle: boolean): Examination['objection'] {
  const failing = reasons.filter(({ verdict }) => verdict === 'failed');
  if (reasons.length === 0) return undefined;
  if (failing.length === 0) {
    const text = [...reasons.map(({ detail }) => detail), diff].filter(Boolean).join('\n');
    const ways =
      'Put that right if you can: run or write the missing test, or restore what was weakened and fix the code. If you stand by the work, finish and give your reason, which the user will see.';
    return { kind: 'unproven', text: `The work is not proved yet. ${text}\n${ways}` };
  }
  // With nothing changed, the model has seen the failure and has chosen to answer in words.
  if (idle && failing.every(({ kind }) => kind === 'check-failed')) return undefined;
  const kind = failing.every((reason) => reason.kind === 'final-check-failed') ? 'final-check' : 'failure';
  return { kind, text: `${told.join('\n\n')}\n\nFix the cause and run it again, or call report_blocked.` };
}

async function examine(work: Case): Promise<Examination> {
  const { settings, rules, settler, changed, findings } = work;
  const all = async (commands: readonly string[], role: Entry['role']): Promise<Entry[]> => {
    const entries: Entry[] = [];
    for (const command of commands)
      if (!settings.signal.aborted) entries.push(...(await settler.require(command, role)));
    return entries;
  };
  const hasWork = needsSuite(work);
  const paths = changed.map(({ path }) => path);
  const suites = !hasWork
    ? []
    : rules.check.length > 0
      ? rules.check
      : detectTestCommands(settings.policy, paths).map((command) => runnable(command, work));
  const declared = await all(declaredCriteria(settings.log.events), 'declared');
  const suite = await all(
    suites.map((command) => asSpelled(command, settings)),
    'suite',
  );
  const inSuite = (entry: Entry): boolean =>
    entry.standing === 'passed' && suite.some(({ check }) => check?.latest === entry.check?.latest);
  const required = await weighAll([...declared.filter((entry) => !inSuite(entry)), ...suite], work);
  const entries = [...required, ...(await weighAll(await settler.others(required), work))];
  const isFailing = (): boolean => findings.reasons.some(({ verdict }) => verdict === 'failed');
  if (!isFailing() && changed.length > 0) {
    const fresh = (await all(rules.finalChecks, 'final')).filter(
      (final) => !entries.some(({ check }) => check && check.latest === final.check?.latest),
    );
    entries.push(...(await weighAll(fresh, work)));
  }
  findings.checks = entries.flatMap(({ check, standing }) =>
    check && standing !== 'stale' ? [check.latest.command] : [],
  );

  if (!isFailing() && !settings.signal.aborted) {
    const scripts = entries.flatMap(({ now }) =>
      now && now.step.kind === 'test' ? scriptsFor(now.step.cwd, 'test', []) : [],
    );
    const judged = entries.filter(({ role }) => role !== 'model');
    const sorted = sortChanges(
      changed,
      [...judged.map(({ command }) => command), ...scripts.map(({ body }) => body)].join('\n'),
    );
    const left = byproducts(settings.log);
    if (sorted.setup.size === 0 && [...sorted.tests.keys()].every((path) => left.has(path))) sorted.tests.clear();
    if (hasWork) await compareAll(entries, sorted, work);
    weighPasses(entries, sorted, work);
  }
  for (const key of ['fixed', 'broke', 'preexisting', 'known', 'flaky', 'changedTests', 'notes'] as const)
    findings[key] = [...new Set(findings[key])];
  settings.log.add({ type: 'findings', ...findings });
  return { findings, objection: objectionTo(work, !hasWork && changed.length === 0) };
}

/** Each call examines the work as it then stands, and logs what it found. */
export function createExaminer(
  settings: CommandSettings,
  rules: Rules,
  originals: () => Promise<FileVersions>,
): () => Promise<Examination> {
  const baseline = openBaseline(settings, rules.knownFailures);
  const settler = openSettler(settings, rules.knownFailures);
  return async () => {
    const changed = changedPaths(settings.policy.paths.root, await originals());
    const lists = {
      reasons: [],
      checks: [],
      proof: [],
      unmet: [],
      fixed: [],
      broke: [],
      preexisting: [],
      known: [],
      flaky: [],
      changedTests: [],
      untested: [],
      notes: [],
    };
    return examine({
      settings,
      rules,
      settler,
      baseline,
      changed,
      findings: { ...lists, diff: '', compared: false },
      told: [],
    });
  };
}
