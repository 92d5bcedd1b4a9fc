/** Watches one command, to learn which of the workspace's files it loaded and which functions it entered. */
import { readdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { CommandStep } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { CommandKind } from './core-check.ts';
import { readText, textOf } from './sys-file.ts';
import { within } from './sys-path.ts';
import { type ProcessRecord, readCoverage } from './verdict-reach-node.ts';
import { readPythonLog, siteCustomize } from './verdict-reach-python.ts';
import type { Language } from './verdict-reach-source.ts';
import { readVitestLog, VITEST_LOG } from './verdict-reach-vitest.ts';

/** A process that loaded something of the workspace. Its paths are root-relative. */
export interface Run extends Omit<ProcessRecord, 'blind'> {
  language: Language;
}

export interface Trace {
  kind: CommandKind;
  entry: string | undefined;
  /** It printed nothing and changed nothing. */
  quiet: boolean;
  /** It may have run the workspace's code in a way that `runs` does not show. */
  blind: boolean;
  runs: Run[];
}

export interface Probe {
  env: Record<string, string>;
  finish(facts: { printed: boolean; changedFiles: boolean }): Trace;
}

const MAX_RECORD_BYTES = 200_000_000;

function readRuns(folder: string, root: string, startedAt: number): Pick<Trace, 'runs' | 'blind'> {
  const texts = new Map<string, string>();
  const source = (path: string) => texts.get(path) ?? texts.set(path, textOf(path)).get(path) ?? '';
  const inside = (path: string) => within(root, realpathSync.native(path));
  const runs: Run[] = [];
  let [blind, room] = [false, MAX_RECORD_BYTES];
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  for (const name of names) {
    if (name !== VITEST_LOG && !/\.log$|coverage-[\d-]+\.json$/.test(name)) continue;
    const text = readText(join(folder, name), room);
    if (!text.ok) return { runs, blind: true };
    room -= text.value.length;
    const language = name.endsWith('.log') ? 'python' : 'node';
    // Vitest's own list stands for its processes.
    if (names.includes(VITEST_LOG) && text.value.includes('/node_modules/vitest/') && name !== VITEST_LOG) continue;
    const read = name === VITEST_LOG ? readVitestLog : language === 'python' ? readPythonLog : readCoverage;
    const record = read(text.value, source);
    // A file that the command itself wrote, or has removed again, may be a copy of any other.
    const older = record.loads.filter(
      ({ path }) => (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= startedAt,
    );
    const loads = older.map((load) => ({ ...load, path: inside(load.path) ?? '' })).filter(({ path }) => path);
    const mains = older.filter(({ path }) => record.mains.includes(path)).flatMap(({ path }) => inside(path) ?? []);
    blind ||= record.blind || older.length < record.loads.length;
    if (loads.length > 0) runs.push({ language, loads, mains });
  }
  return { runs, blind };
}

function observe(step: CommandStep, policy: CommandPolicy, folder: string) {
  const hook = join(folder, 'sitecustomize.py');
  writeFileSync(hook, siteCustomize(policy.paths.root));
  const startedAt = statSync(hook).ctimeMs;
  const PYTHONPATH = [folder, step.env.PYTHONPATH ?? policy.env.PYTHONPATH].filter(Boolean).join(delimiter);
  const recipe = step.argv[0]?.endsWith('make') ? 'Makefile' : 'package.json';
  const words = `${step.argv.join(' ')} ${textOf(join(step.cwd, recipe))}`;
  // c8 keeps its data wherever this variable points, and a later `c8 report` would not find it there.
  const taken = 'NODE_V8_COVERAGE' in step.env || /\bc8 (?:report|check)/.test(words);
  const env = { PYTHONPATH, ...(taken ? {} : { NODE_V8_COVERAGE: join(folder, 'node') }) };
  const evaded = taken || /(?:PYTHONPATH|NODE_V8_COVERAGE) ?:?=|python\S* -[ISE]|\b(?:bun|deno) test/.test(words);
  return { env, read: () => (evaded ? undefined : readRuns(folder, policy.paths.root, startedAt)) };
}

/** Watching is never a reason for a command to fail: a full disk or a damaged record only leaves the trace blind. */
function orNothing<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function probeReach(step: CommandStep, policy: CommandPolicy, folder: string): Probe {
  const { kind, entry } = step;
  // A build is never watched, and so is blind: it may leave a copy for the tests to load.
  const observer = kind === 'build' || kind === 'look' ? undefined : orNothing(() => observe(step, policy, folder));
  return {
    env: observer?.env ?? {},
    finish({ printed, changedFiles }) {
      const { runs, blind } = orNothing(() => observer?.read()) ?? { runs: [], blind: true };
      // A preloaded file comes before the program that the command names.
      for (const run of runs) if (entry && run.language === 'node' && runs.length === 1) run.mains.push(entry);
      const unseen = runs.length === 0 && kind !== 'lint';
      return { kind, entry, quiet: !printed && !changedFiles, blind: blind || unseen, runs };
    },
  };
}
