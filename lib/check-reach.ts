/** Watches one command, to learn which of the workspace's files it loaded and which functions it entered. */
import { readdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandStep } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { CommandKind } from './core-check.ts';
import { SCRIPT_FILES } from './eco-patterns.ts';
import type { Language, ProcessRecord } from './eco-types-reach.ts';
import { readText, textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

/** A process that loaded something of the workspace. Its paths are root-relative. */
export interface TracedProcess extends Omit<ProcessRecord, 'blind'> {
  language: Language;
}

export interface Trace {
  kind: CommandKind;
  entry: string | undefined;
  /** It printed nothing and changed nothing. */
  quiet: boolean;
  /** It may have run the workspace's code in a way that `runs` does not show. */
  blind: boolean;
  runs: TracedProcess[];
}

export interface Probe {
  env: Record<string, string>;
  finish(facts: { printed: boolean; changedFiles: boolean }): Trace;
}

type Records = Pick<Trace, 'runs' | 'blind'>;

const MAX_RECORD_BYTES = 200_000_000;

/** Keeps the workspace's files that were there when the command started. */
function inWorkspace(record: ProcessRecord, root: string, startedAt: number): ProcessRecord {
  const isOlder = (path: string): boolean =>
    (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= startedAt;
  const older = record.loads.filter(({ path }) => isOlder(path));
  // A file that the command itself wrote, or has removed again, may be a copy of any other.
  const kept: ProcessRecord = { loads: [], mains: [], blind: record.blind || older.length < record.loads.length };
  for (const load of older) {
    const path = within(root, realpathSync.native(load.path));
    if (!path) continue;
    kept.loads.push({ ...load, path });
    if (record.mains.includes(load.path)) kept.mains.push(path);
  }
  return kept;
}

function readRecords(folder: string, root: string, startedAt: number, languages: readonly Language[]): Records {
  const sources = new Map<string, string>();
  const sourceOf = (path: string): string => {
    if (!sources.has(path)) sources.set(path, textOf(path));
    return sources.get(path) ?? '';
  };
  const found: Records = { runs: [], blind: false };
  let bytesLeft = MAX_RECORD_BYTES;
  const allNames = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  for (const name of allNames) {
    const language = languages.find((each) => each.isRecord(name));
    if (!language) continue;
    const text = readText(join(folder, name), bytesLeft);
    if (!text.ok) return { ...found, blind: true };
    bytesLeft -= text.value.length;
    const record = language.readRecord({ name, text: text.value, allNames, sourceOf });
    if (!record) continue;
    const { loads, mains, blind } = inWorkspace(record, root, startedAt);
    if (blind) found.blind = true;
    if (loads.length > 0) found.runs.push({ language, loads, mains });
  }
  return found;
}

/** The command, with the file of scripts that it may run. */
function textBehind({ argv, cwd }: CommandStep): string {
  const scripts =
    SCRIPT_FILES.find(({ program }) => program?.test(argv[0] ?? '')) ?? SCRIPT_FILES.find(({ program }) => !program);
  return `${argv.join(' ')} ${scripts ? textOf(join(cwd, scripts.file)) : ''}`;
}

function startWatching(
  step: CommandStep,
  { paths: { root }, env: userEnv }: CommandPolicy,
  folder: string,
  languages: readonly Language[],
): { env: Record<string, string>; read(): Records | undefined } {
  // The file system's clock, which can lag ours, is the one that stamps what the command writes.
  const marker = join(folder, 'started');
  writeFileSync(marker, '');
  const startedAt = statSync(marker).ctimeMs;
  const command = { root, folder, stepEnv: step.env, userEnv, text: textBehind(step) };
  const watches = languages.map((language) => language.watch(command));
  const evaded = watches.some((watch) => watch.evaded);
  return {
    env: Object.assign({}, ...watches.map((watch) => watch.env)),
    read: () => (evaded ? undefined : readRecords(folder, root, startedAt, languages)),
  };
}

/** Watching is never a reason for a command to fail: a full disk or a damaged record only leaves the trace blind. */
function orNothing<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function probeReach(
  step: CommandStep,
  policy: CommandPolicy,
  folder: string,
  languages: readonly Language[],
): Probe {
  const { kind, entry } = step;
  // A build is never watched, and so is blind: it may leave a copy for the tests to load.
  const isWatched = kind !== 'build' && kind !== 'look';
  const watching = isWatched ? orNothing(() => startWatching(step, policy, folder, languages)) : undefined;
  return {
    env: watching?.env ?? {},
    finish({ printed, changedFiles }) {
      const { runs, blind } = orNothing(() => watching?.read()) ?? { runs: [], blind: true };
      // A preloaded file comes before the program that the command names.
      const [only] = runs;
      if (entry && runs.length === 1 && only?.language.preloads) only.mains.push(entry);
      const unseen = runs.length === 0 && kind !== 'lint';
      return { kind, entry, quiet: !printed && !changedFiles, blind: blind || unseen, runs };
    },
  };
}
