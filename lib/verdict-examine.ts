/** Gathers the evidence on a run's work. The model's words are no part of it. */

import { basename, dirname, join } from 'node:path';
import { isByproduct } from './check-history.ts';
import { gateOf } from './command-gate.ts';
import type { Findings } from './core-check.ts';
import { allOf, lastOf, netChanges } from './core-event.ts';
import { listed } from './core-text.ts';
import { isManifest, isProse, isTestFile } from './eco-files.ts';
import { SCRIPT_FILES, TEST_SUPPORTS } from './eco-patterns.ts';
import { type Case, combineWeighings, type Evidence, unproven, type Weigher, type Weighing } from './verdict-case.ts';
import type { ChangedPath } from './verdict-changes.ts';
import { declaredCriteria } from './verdict-criteria.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { asSpelled, type Entry, type Role } from './verdict-settle.ts';
import { type SortedChanges, sortChanges, usersIn } from './verdict-sort.ts';
import { weighFailures } from './verdict-weigh-failures.ts';
import { weighPasses } from './verdict-weigh-passes.ts';
import { weighTests } from './verdict-weigh-tests.ts';

export interface Examination {
  findings: Findings;
  /** What the model should be told, if anything. Each kind has its own allowance. */
  objection?: { kind: 'failure' | 'final-check' | 'unproven'; text: string; output?: string } | undefined;
}

/** Checks that have been run, with what their failures amount to. */
interface Settled {
  entries: Entry[];
  weighings: Weighing[];
}

async function weighChangedPages(evidence: Evidence): Promise<Weighing> {
  if (!evidence.changed.some(({ path }) => /\.(?:html?|m?js|css)$/i.test(path))) return {};
  const { weighPages } = await import('./verdict-weigh-pages.ts');
  return weighPages(evidence);
}

/** Work that is carried over cannot be judged without what it replaced. */
async function weighLostOriginals({ settings, changed }: Evidence): Promise<Weighing> {
  const carried = lastOf(settings.log.events, 'carried')?.paths ?? [];
  const isLost = ({ path, original }: ChangedPath): boolean =>
    carried.includes(path) && !isProse(path) && original?.kind === 'file' && !original.read().ok;
  const lost = changed.filter(isLost).map(({ path }) => path);
  if (lost.length === 0) return {};
  const detail = `An earlier run of this session changed ${listed(lost)}, and no checkpoint has the originals to compare with. Judge the work with acuvo verify --base, or start a new session.`;
  return { reasons: [unproven('evidence-lost', detail)] };
}

/** Asked in this order, once the checks have been run and their failures weighed. */
const WEIGHERS: readonly Weigher[] = [weighLostOriginals, weighTests, weighPasses, weighChangedPages];

const hasFailure = (weighings: readonly Weighing[]): boolean =>
  weighings.some(({ reasons }) => reasons?.some(({ verdict }) => verdict === 'failed'));

/** The paths that only tests and builds have touched, such as a lock file or a report. An expectation is never one. */
function byproductsOf({ settings: { log, policy }, changed }: Case): Set<string> {
  const changes = log.events.flatMap((event, at) => (event.type === 'change' ? [{ ...event, at }] : []));
  const worked = new Set(changes.flatMap(({ path, at }) => (isByproduct(log.events, at) ? [] : [path])));
  const usersOf = usersIn(policy.paths.root, changed);
  const isExpectation = ({ path, kind }: (typeof changes)[number]): boolean =>
    isTestFile(path) || (kind === 'modified' && usersOf(path).tests.length > 0);
  return new Set(changes.flatMap((change) => (worked.has(change.path) || isExpectation(change) ? [] : [change.path])));
}

/** The commands that the user or the project chose, with the scripts and recipes that run the tests. */
function textBehind(entries: readonly Entry[]): string {
  const texts = entries.flatMap(({ role, command, now }) => {
    const scripts = now?.step.kind === 'test' ? SCRIPT_FILES.flatMap((file) => file.forTests(now.step.cwd)) : [];
    return role === 'model' ? scripts : [command, ...scripts];
  });
  return texts.join('\n');
}

/** Whether there is work that the project's tests must answer for. Edits that were tried and lost count as work. */
function needsSuite({ settings: { log }, changed }: Case, byproducts: ReadonlySet<string>): boolean {
  const carried = lastOf(log.events, 'carried')?.paths ?? [];
  const outside = allOf(log.events, 'outside').flatMap((event) => event.paths);
  const overwritten = netChanges(log.events).filter(({ path }) => outside.includes(path));
  const paths = [...[...changed, ...overwritten].map(({ path }) => path), ...carried].filter(
    (path) => !byproducts.has(path),
  );
  if (paths.some((path) => !isProse(path) || isTestFile(path))) return true;
  const edits = allOf(log.events, 'tool-result').filter(({ tool }) => tool === 'edit_file' || tool === 'apply_patch');
  return paths.length === 0 && edits.some(({ title, kind }) => kind !== 'declined' && !isProse(title));
}

/** The commands that run the project's tests, each with a note if it stands in for one that may not run. */
async function suitesFor({ settings, rules, changed }: Case): Promise<{ command: string; note?: string }[]> {
  if (rules.check.length > 0) return rules.check.map((command) => ({ command }));
  const newPackages = changed.flatMap(({ path, before }) => (!before && isManifest(path) ? [dirname(path)] : []));
  // A package that the run drew around old code does not excuse that code from the tests above it.
  const above = changed.flatMap(({ path, before }) =>
    newPackages.flatMap((folder) =>
      before && path.startsWith(`${folder}/`) ? [join(folder, '..', basename(path))] : [],
    ),
  );
  const commands = detectTestCommands(settings.policy, [...changed.map(({ path }) => path), ...above]);
  if (commands.length === 0) return [];
  const gate = await gateOf(settings.policy);
  return commands.map((command) => {
    const fallback = TEST_SUPPORTS.map(({ suites }) => suites.fallback?.(command)).find(Boolean);
    return fallback && !gate.plan(command).ok && gate.plan(fallback.command).ok ? fallback : { command };
  });
}

async function requireAll({ settings, settler }: Case, commands: readonly string[], role: Role): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const command of commands) {
    if (settings.signal.aborted) break;
    const steps = await settler.require(command, role);
    entries.push(...steps);
  }
  return entries;
}

const isSameRun = (a: Entry, b: Entry): boolean => a.check !== undefined && a.check.latest === b.check?.latest;

/** Runs the criteria, the project's tests and the model's own checks, and the final checks if all of those pass. */
async function settleChecks(work: Case, suites: readonly string[]): Promise<Settled> {
  const { settings, rules, settler, changed } = work;
  const declared = await requireAll(work, declaredCriteria(settings.log.events), 'declared');
  const spelled = suites.map((command) => asSpelled(command, settings));
  const suite = await requireAll(work, spelled, 'suite');
  const passedAsSuite = (entry: Entry): boolean =>
    entry.standing === 'passed' && suite.some((other) => isSameRun(entry, other));
  const required = await weighFailures([...declared.filter((entry) => !passedAsSuite(entry)), ...suite], work);

  const modelChecks = await settler.others(required.entries);
  // A final check is run again below, even one that is a script.
  const isStaleFinal = ({ check, command }: Entry): boolean => !!check?.stale && rules.finalChecks.includes(command);
  const others = await weighFailures(
    modelChecks.filter((entry) => !isStaleFinal(entry)),
    work,
  );
  const entries = [...required.entries, ...others.entries];
  const weighings = [...required.weighings, ...others.weighings];
  if (hasFailure(weighings) || changed.length === 0) return { entries, weighings };

  const finalChecks = await requireAll(work, rules.finalChecks, 'final');
  const notYetWeighed = finalChecks.filter((final) => !entries.some((entry) => isSameRun(entry, final)));
  const final = await weighFailures(notYetWeighed, work);
  return { entries: [...entries, ...final.entries], weighings: [...weighings, ...final.weighings] };
}

async function sortWork(work: Case, entries: readonly Entry[], byproducts: Set<string>): Promise<SortedChanges> {
  const sorted = await sortChanges(work.settings.policy.paths.root, work.changed, textBehind(entries));
  const onlyByproducts = sorted.setup.size === 0 && [...sorted.tests.keys()].every((path) => byproducts.has(path));
  return onlyByproducts ? { ...sorted, tests: new Map() } : sorted;
}

function objectionTo({ reasons, diff }: Findings, told: readonly string[], idle: boolean): Examination['objection'] {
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

export async function examine(work: Case): Promise<Examination> {
  const { signal } = work.settings;
  const byproducts = byproductsOf(work);
  const hasWork = needsSuite(work, byproducts);
  const suites = hasWork ? await suitesFor(work) : [];
  const { entries, weighings } = await settleChecks(
    work,
    suites.map(({ command }) => command),
  );
  weighings.push({
    checks: entries.flatMap(({ check, standing }) => (check && standing !== 'stale' ? check.latest.command : [])),
    notes: suites.flatMap(({ note }) => note ?? []),
  });

  const sorted = hasFailure(weighings) || signal.aborted ? undefined : await sortWork(work, entries, byproducts);
  for (const weigh of WEIGHERS) {
    if (signal.aborted) break;
    const weighing = await weigh({ ...work, entries, hasWork, sorted });
    weighings.push(weighing);
  }

  const { told, ...findings } = combineWeighings(weighings);
  // A check of the model's own that cannot run here is outweighed by any that passed.
  if (findings.proof.length > 0) findings.reasons = findings.reasons.filter(({ kind }) => kind !== 'check-cannot-run');
  return { findings, objection: objectionTo(findings, told, !hasWork && work.changed.length === 0) };
}
