/** Chooses the commands that must answer for a piece of work. */
import { existsSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { gateOf, runsUnsealed } from './command-gate.ts';
import { allOf } from './core-event.ts';
import { isManifest } from './eco-files.ts';
import { TEST_SUPPORTS } from './eco-patterns.ts';
import type { Case } from './verdict-case.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { detectCommandsForTests, detectPackageChecks } from './verdict-packages.ts';
import { type Entry, greensOf } from './verdict-settle.ts';
import { loadedBy, testNamesOf } from './verdict-standing.ts';
import { namesOf, type TestEdits } from './verdict-test-edits.ts';

export interface Suite {
  command: string;
  /** Says that it stands in for one that may not run. */
  note?: string;
}

/** The checks that last verified work in this session. A script that has been deleted since is none. */
function earlierChecks({ settings: { log, policy } }: Case): string[] {
  const passed = allOf(log.past, 'findings').findLast(({ proof, reasons }) => proof.length > 0 && reasons.length === 0);
  const runs = allOf(log.past, 'command');
  return (passed?.proof ?? []).filter((command) => {
    const entry = runs.findLast((run) => run.command === command)?.entry;
    return !entry || existsSync(join(policy.paths.root, entry));
  });
}

async function admitted({ settings }: Case, commands: readonly string[]): Promise<string[]> {
  if (commands.length === 0) return [];
  const gate = await gateOf(settings.policy);
  return [...new Set(commands)].filter((command) => runsUnsealed(gate, command));
}

/** The project's tests or, where it has none, its type check, its build and whatever verified an earlier turn. */
export async function suitesFor(work: Case): Promise<Suite[]> {
  const { settings, rules, changed } = work;
  if (rules.check.length > 0) return rules.check.map((command) => ({ command }));
  const newPackages = changed.flatMap(({ path, before }) => (!before && isManifest(path) ? [dirname(path)] : []));
  // Old code that the run has put into a new package must still pass the suite of the folder above.
  const above = changed.flatMap(({ path, before }) =>
    newPackages.flatMap((folder) =>
      before && path.startsWith(`${folder}/`) ? [posix.join(folder, '..', basename(path))] : [],
    ),
  );
  const paths = [...changed.map(({ path }) => path), ...above];
  const commands = detectTestCommands(settings.policy, paths);
  if (commands.length === 0) {
    const builds = detectPackageChecks(settings.policy, paths, ['typeChecks', 'builds']);
    const standIns = await admitted(work, [...builds, ...earlierChecks(work)]);
    return standIns.map((command) => ({ command }));
  }
  const gate = await gateOf(settings.policy);
  return commands.map((command) => {
    const fallback = TEST_SUPPORTS.map(({ suites }) => suites.fallback?.(command)).find(Boolean);
    return fallback && !runsUnsealed(gate, command) && runsUnsealed(gate, fallback.command) ? fallback : { command };
  });
}

/** The commands that hold the changed tests, where the checks so far have plainly run none of them. */
export async function suitesHolding({ tests }: TestEdits, entries: readonly Entry[], work: Case): Promise<string[]> {
  const greens = greensOf(entries).filter(({ step }) => step.kind === 'test');
  if (tests.length === 0 || work.rules.check.length > 0 || greens.some(({ report }) => !report?.complete)) return [];
  const names = greens.flatMap(testNamesOf);
  const loaded = greens.flatMap(loadedBy);
  const files = [...new Set(tests.map(({ file }) => file.path))];
  const mayHaveRun = (path: string): boolean =>
    loaded.includes(path) ||
    names.some((name) => name.includes(basename(path))) ||
    tests.some(
      (test) =>
        test.file.path === path && (namesOf(test, names).length > 0 || (!test.block.title && test.block.bodyFrom > 0)),
    );
  if (files.some(mayHaveRun)) return [];
  const commands = await admitted(work, detectCommandsForTests(work.settings.policy, files));
  return commands.filter((command) => !entries.some((entry) => entry.command === command));
}
