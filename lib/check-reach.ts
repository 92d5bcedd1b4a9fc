/** Watches one command, to learn which of the workspace's files it loaded and which of their functions and lines ran. */
import { existsSync, readdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { commandEnv } from './command-env.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { CommandStep } from './command-step.ts';
import type { CommandKind } from './core-check.ts';
import { matchesAny } from './core-glob.ts';
import { memoize } from './core-memo.ts';
import { isTestFile } from './eco-files.ts';
import { SCRIPT_FILES } from './eco-patterns.ts';
import type { Language, ProcessRecord, Rebuild, Watch, WatchedCommand } from './eco-types-reach.ts';
import { readText, textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

/** A process that loaded something of the workspace. Its paths are root-relative. */
export interface TracedProcess extends Omit<ProcessRecord, 'blind'> {
  language: Language;
}

export interface Trace {
  kind: CommandKind;
  entry: string | undefined;
  /** It printed nothing. Whoever records its changes clears this if it made any. */
  quiet: boolean;
  /** It may have run the workspace's code in a way that `runs` does not show. */
  blind: boolean;
  runs: TracedProcess[];
}

export interface Probe {
  env: Record<string, string>;
  addedOutput: NonNullable<Watch['addedOutput']>;
  /** What else it takes to see the languages that need a build of their own. */
  rebuilds(): Rebuild[];
  finish(facts: { printed: boolean }): Trace;
}

type Records = Pick<Trace, 'runs' | 'blind'>;

interface Watching extends Omit<Probe, 'finish'> {
  read(): Records | undefined;
}

interface Watched {
  language: Language;
  command: WatchedCommand;
}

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

function readRecords(folder: string, root: string, startedAt: number, watched: readonly Watched[]): Records {
  const sourceOf = memoize((path: string) => textOf(path));
  const found: Records = { runs: [], blind: false };
  let bytesLeft = MAX_RECORD_BYTES;
  const allNames = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  for (const name of allNames) {
    const owner = watched.find(({ language }) => language.isRecord(name));
    if (!owner) continue;
    const { language, command } = owner;
    const text = readText(join(folder, name), bytesLeft);
    if (!text.ok) return { ...found, blind: true };
    bytesLeft -= text.value.length;
    const record = language.readRecord({
      folder,
      changed: command.changed,
      name,
      text: text.value,
      allNames,
      sourceOf,
    });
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

function isSourceOf({ extension, shebang, settings }: Language, root: string, path: string): boolean {
  if (extname(path) === '') return shebang.test(textOf(join(root, path)));
  return extension.test(path) && !matchesAny(path, settings);
}

function startWatching(
  step: CommandStep,
  policy: CommandPolicy,
  folder: string,
  languages: readonly Language[],
  changed: readonly string[],
): Watching {
  const { root } = policy.paths;
  // The file system's clock, which can lag ours, is the one that stamps what the command writes.
  const marker = join(folder, 'started');
  writeFileSync(marker, '');
  const startedAt = statSync(marker).ctimeMs;
  const searchPath = step.env.PATH ?? commandEnv(policy, step.cwd, step.argv[0]).PATH ?? '';
  const shared = { root, folder, stepEnv: step.env, userEnv: policy.env, searchPath, text: textBehind(step) };
  const sources = changed.filter((path) => !isTestFile(path) && existsSync(join(root, path)));
  const watched = languages.map((language): Watched => {
    const own = sources.filter((path) => isSourceOf(language, root, path)).map((path) => join(root, path));
    return { language, command: { ...shared, changed: own } };
  });
  const watches = watched.map(({ language, command }) => language.watch(command));
  const evaded = watches.some((watch) => watch.evaded);
  return {
    env: Object.assign({}, ...watches.map((watch) => watch.env)),
    addedOutput: watches.flatMap((watch) => watch.addedOutput ?? []),
    rebuilds: () =>
      watched.flatMap(({ language, command }) => (command.changed.length > 0 && language.rebuild?.(command)) || []),
    read: () => (evaded ? undefined : readRecords(folder, root, startedAt, watched)),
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

/** `changed` are root-relative: the files whose lines are wanted. */
export function probeReach(
  step: CommandStep,
  policy: CommandPolicy,
  folder: string,
  languages: readonly Language[],
  changed: readonly string[] = [],
): Probe {
  const { kind, entry } = step;
  // A build is never watched, and so is blind: it may leave a copy for the tests to load.
  const isWatched = kind !== 'build' && kind !== 'look';
  const watching = isWatched ? orNothing(() => startWatching(step, policy, folder, languages, changed)) : undefined;
  return {
    env: watching?.env ?? {},
    addedOutput: watching?.addedOutput ?? [],
    rebuilds: () => orNothing(() => watching?.rebuilds()) ?? [],
    finish({ printed }) {
      const { runs, blind } = orNothing(() => watching?.read()) ?? { runs: [], blind: true };
      // A preloaded file comes before the program that the command names.
      const [only] = runs;
      if (entry && runs.length === 1 && only?.language.preloads) only.mains.push(entry);
      const unseen = runs.length === 0 && kind !== 'lint';
      return { kind, entry, quiet: !printed, blind: blind || unseen, runs };
    },
  };
}
