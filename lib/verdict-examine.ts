/** Gathers the evidence on a run's work. The model's words are no part of it. */

import { basename, dirname, join } from 'node:path';
import { isByproduct } from './check-history.ts';
import { scriptsFor } from './command-package.ts';
import { planCommand } from './command-plan.ts';
import type { CommandSettings } from './command-settings.ts';
import type { Findings } from './core-check.ts';
import { allOf, lastOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { isManifest, isProse, isTestFile } from './eco-files.ts';
import { textOf } from './sys-file.ts';
import { openBaseline } from './verdict-baseline.ts';
import type { Case } from './verdict-case.ts';
import { declaredCriteria, type Rules } from './verdict-criteria.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { changedPaths, sortChanges, usersIn } from './verdict-harness.ts';
import { asSpelled, type Entry, openSettler } from './verdict-settle.ts';
import { weighFailures } from './verdict-weigh-failures.ts';
import { weighPasses } from './verdict-weigh-passes.ts';
import { weighTests } from './verdict-weigh-tests.ts';

export interface Examination {
  findings: Findings;
  /** What the model should be told, if anything. Each kind has its own allowance. */
  objection?: { kind: 'failure' | 'final-check' | 'unproven'; text: string; output?: string } | undefined;
}

/** The paths that only tests and builds have touched, such as a lock file or a report. An expectation is never one. */
function byproducts({ settings: { log, policy }, changed }: Case): Set<string> {
  const changes = log.events.flatMap((event, at) => (event.type === 'change' ? [{ ...event, at }] : []));
  const worked = new Set(changes.flatMap(({ path, at }) => (isByproduct(log.events, at) ? [] : [path])));
  const usersOf = usersIn(policy.paths.root, changed);
  const isExpectation = ({ path, kind }: (typeof changes)[number]): boolean =>
    isTestFile(path) || (kind === 'modified' && usersOf(path).tests.length > 0);
  return new Set(changes.flatMap((change) => (worked.has(change.path) || isExpectation(change) ? [] : [change.path])));
}

/** The commands that the user or the project chose, with the package scripts and make recipes that run the tests. */
function wordsBehind(entries: readonly Entry[]): string {
  const words = entries.flatMap(({ role, command, now }) => {
    const own = role === 'model' ? [] : [command];
    if (now?.step.kind !== 'test') return own;
    const bodies = (name: string): string[] => scriptsFor(now.step.cwd, name, []).map(({ body }) => body);
    const called = bodies('test').flatMap((body) => body.match(/(?<=\brun )[\w:-]+/g) ?? []);
    const recipes = textOf(join(now.step.cwd, 'Makefile')).match(/^(?:test|check)\b.*(?:\n\t.*)+/gm) ?? [];
    return [...own, ...['test', ...called].flatMap(bodies), ...recipes];
  });
  return words.join('\n');
}

/** Whether there is work that the project's tests must answer for. Edits that were tried and lost count as work. */
function needsSuite({ settings: { log }, changed }: Case, left: ReadonlySet<string>): boolean {
  const paths = [...changed.map(({ path }) => path), ...(lastOf(log.events, 'carried')?.paths ?? [])].filter(
    (path) => !left.has(path),
  );
  if (paths.some((path) => !isProse(path) || isTestFile(path))) return true;
  const edits = allOf(log.events, 'tool-result').filter(({ tool }) => tool === 'edit_file' || tool === 'apply_patch');
  return paths.length === 0 && edits.some(({ title, kind }) => kind !== 'declined' && !isProse(title));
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

function suitesFor(work: Case): string[] {
  const { settings, rules, changed } = work;
  if (rules.check.length > 0) return rules.check;
  const fresh = changed.flatMap(({ path, before }) => (!before && isManifest(path) ? [dirname(path)] : []));
  // A package that the run drew around old code does not excuse that code from the tests above it.
  const above = changed.flatMap(({ path, before }) =>
    fresh.flatMap((folder) => (before && path.startsWith(`${folder}/`) ? [join(folder, '..', basename(path))] : [])),
  );
  const paths = [...changed.map(({ path }) => path), ...above];
  return detectTestCommands(settings.policy, paths).map((command) => runnable(command, work));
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
  const output = told.join('\n\n');
  return { kind, output, text: `${output}\n\nFix the cause and run it again, or call report_blocked.` };
}

async function examine(work: Case): Promise<Examination> {
  const { settings, rules, settler, changed, findings } = work;
  const all = async (commands: readonly string[], role: Entry['role']): Promise<Entry[]> => {
    const entries: Entry[] = [];
    for (const command of commands)
      if (!settings.signal.aborted) entries.push(...(await settler.require(command, role)));
    return entries;
  };
  const left = byproducts(work);
  const hasWork = needsSuite(work, left);
  const suites = hasWork ? suitesFor(work) : [];
  const declared = await all(declaredCriteria(settings.log.events), 'declared');
  const suite = await all(
    suites.map((command) => asSpelled(command, settings)),
    'suite',
  );
  const inSuite = (entry: Entry): boolean =>
    entry.standing === 'passed' && suite.some(({ check }) => check?.latest === entry.check?.latest);
  const required = await weighFailures([...declared.filter((entry) => !inSuite(entry)), ...suite], work);
  // A final check is run again below, even one that is a script.
  const others = (await settler.others(required)).filter(
    ({ check, command }) => !(check?.stale && rules.finalChecks.includes(command)),
  );
  const entries = [...required, ...(await weighFailures(others, work))];
  const isFailing = (): boolean => findings.reasons.some(({ verdict }) => verdict === 'failed');
  if (!isFailing() && changed.length > 0) {
    const fresh = (await all(rules.finalChecks, 'final')).filter(
      (final) => !entries.some(({ check }) => check && check.latest === final.check?.latest),
    );
    entries.push(...(await weighFailures(fresh, work)));
  }
  findings.checks = entries.flatMap(({ check, standing }) =>
    check && standing !== 'stale' ? [check.latest.command] : [],
  );

  if (!isFailing() && !settings.signal.aborted) {
    const sorted = sortChanges(settings.policy.paths.root, changed, wordsBehind(entries));
    if (sorted.setup.size === 0 && [...sorted.tests.keys()].every((path) => left.has(path))) sorted.tests.clear();
    if (hasWork) await weighTests(entries, sorted, work);
    weighPasses(entries, sorted, work);
  }
  if (!settings.signal.aborted && changed.some(({ path }) => /\.(?:html?|m?js|css)$/i.test(path)))
    await (await import('./verdict-pages.ts')).weighPages(work);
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
