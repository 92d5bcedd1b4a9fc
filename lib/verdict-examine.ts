/** Gathers the evidence on a run's work. The model's words are no part of it. */

import { isByproduct } from './check-history.ts';
import { allOf, lastOf, netChanges } from './core-event.ts';
import { listed } from './core-text.ts';
import { isProse, isTestFile } from './eco-files.ts';
import { SCRIPT_FILES } from './eco-patterns.ts';
import {
  type Case,
  combineWeighings,
  type Evidence,
  type SortedWork,
  unproven,
  type Weigher,
  type Weighing,
} from './verdict-case.ts';
import type { ChangedPath } from './verdict-changes.ts';
import { wordsCallForTests } from './verdict-claims.ts';
import { conclude, type Examination } from './verdict-conclude.ts';
import { declaredCriteria } from './verdict-criteria.ts';
import { asSpelled, type Entry, greensOf, type Role } from './verdict-settle.ts';
import { changedSources, sortChanges, usersIn } from './verdict-sort.ts';
import { suitesFor, suitesHolding } from './verdict-suites.ts';
import { findTestEdits } from './verdict-test-edits.ts';
import { weighFailures } from './verdict-weigh-failures.ts';
import { weighMerge } from './verdict-weigh-merge.ts';
import { reachOf, weighPasses } from './verdict-weigh-passes.ts';
import { weighProof } from './verdict-weigh-proof.ts';
import { weighTests } from './verdict-weigh-tests.ts';
import { weighWeb } from './verdict-weigh-web.ts';

/** Checks that have been run, with what their failures amount to. */
interface Settled {
  entries: Entry[];
  weighings: Weighing[];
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

async function weighIfStrict(evidence: Evidence): Promise<Weighing> {
  if (!evidence.rules.strict) return {};
  const { weighStrictly } = await import('./verdict-weigh-strict.ts');
  return weighStrictly(evidence);
}

async function weighIfMutating(evidence: Evidence): Promise<Weighing> {
  if (evidence.rules.mutateMs === 0) return {};
  const { weighMutants } = await import('./verdict-weigh-mutants.ts');
  return weighMutants(evidence);
}

/** Asked in this order, once the checks have been run and their failures weighed. */
const WEIGHERS: readonly Weigher[] = [
  weighLostOriginals,
  weighTests,
  weighPasses,
  weighProof,
  weighMerge,
  weighWeb,
  weighIfStrict,
  weighIfMutating,
];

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
    greensOf(required.entries).some(({ step }) => step.kind === 'test'),
  );
  const entries = [...required.entries, ...others.entries];
  const weighings = [...required.weighings, ...others.weighings];
  if (hasFailure(weighings) || changed.length === 0) return { entries, weighings };

  const finalChecks = await requireAll(work, rules.finalChecks, 'final');
  const notYetWeighed = finalChecks.filter((final) => !entries.some((entry) => isSameRun(entry, final)));
  const final = await weighFailures(notYetWeighed, work);
  return { entries: [...entries, ...final.entries], weighings: [...weighings, ...final.weighings] };
}

/** Sorts the changes, and runs any other suite that turns out to hold the changed tests. */
async function sortAndComplete(
  work: Case,
  settled: Settled,
  byproducts: Set<string>,
): Promise<Settled & Partial<Pick<SortedWork, 'sorted' | 'edits'>>> {
  if (hasFailure(settled.weighings) || work.settings.signal.aborted) return settled;
  const all = await sortChanges(work.settings.policy.paths.root, work.changed, textBehind(settled.entries));
  const onlyByproducts = all.setup.size === 0 && [...all.tests.keys()].every((path) => byproducts.has(path));
  const sorted = onlyByproducts ? { ...all, tests: new Map() } : all;
  const edits = await findTestEdits(work.changed, sorted);
  const holding = await suitesHolding(edits, settled.entries, work);
  const more = await weighFailures(await requireAll(work, holding, 'suite'), work);
  const whole = {
    entries: [...settled.entries, ...more.entries],
    weighings: [...settled.weighings, ...more.weighings],
  };
  return hasFailure(more.weighings) ? whole : { ...whole, sorted, edits };
}

export async function examine(work: Case): Promise<Examination> {
  const { signal, log } = work.settings;
  const byproducts = byproductsOf(work);
  const hasWork = needsSuite(work, byproducts);
  const suites = hasWork || wordsCallForTests(log) ? await suitesFor(work) : [];
  const commands = suites.map(({ command }) => command);
  const settled = await settleChecks(work, commands);
  const { entries, weighings, sorted, edits } = await sortAndComplete(work, settled, byproducts);
  weighings.push({
    checks: entries.flatMap(({ check, standing }) => (check && standing !== 'stale' ? check.latest.command : [])),
    notes: suites.flatMap(({ note }) => note ?? []),
  });

  const checked = { ...work, entries, hasWork };
  const sortedWork: SortedWork | undefined = sorted &&
    edits && {
      sorted,
      edits,
      sources: (await changedSources(sorted)).filter(({ path }) => !byproducts.has(path)),
      reach: await reachOf(checked, sorted.code),
    };
  for (const weigh of WEIGHERS) {
    if (signal.aborted) break;
    const weighing = await weigh({ ...checked, ...sortedWork, found: combineWeighings(weighings) });
    weighings.push(weighing);
  }
  return { ...conclude(weighings, checked), sortedWork };
}
