/** Finds the command-line entry points that a change adds, and whether a passing check started each. */
import { basename, dirname, posix } from 'node:path';
import { purposeOf } from './command-purpose.ts';
import { isManifest } from './eco-files.ts';
import type { DeclaredCommand, Language } from './eco-types-reach.ts';
import { textIn } from './verdict-changes.ts';
import { type Coverage, type CoveredProcess, loadsOf } from './verdict-reach-coverage.ts';
import {
  type ChangedFile,
  type Gap,
  guardOf,
  languageOf,
  looksLikeProgram,
  type Source,
} from './verdict-reach-source.ts';

/** The files that a manifest offers as commands, with root-relative paths. */
function commandsIn(manifest: string, bytes: Buffer | null, languages: readonly Language[]): DeclaredCommand[] {
  return languages
    .flatMap((language) => language.declaredCommands(basename(manifest), textIn(bytes)))
    .map((command) => ({ ...command, path: posix.join(dirname(manifest), command.path) }));
}

/** With no guard, calling the declared function is all that the installed launcher would do. */
function wasCalled({ path, call }: DeclaredCommand, { read, runs, languages }: Coverage): boolean {
  const language = languageOf(path, read(path), languages);
  if (!call || !language || guardOf(read(path), language)) return false;
  return loadsOf(runs, path).some(
    ({ functions }) => !functions?.some(({ name, entered }) => name === call && !entered),
  );
}

function becameProgram({ path, before, after, language }: Source, { runs }: Coverage): boolean {
  if (before === undefined) return looksLikeProgram(path, after, language);
  const oldGuard = guardOf(before, language);
  const newGuard = guardOf(after, language);
  if (!newGuard || newGuard === oldGuard) return false;
  // A guard that was only rewritten matters once a start shows it to be dead.
  return !oldGuard || runs.some(({ mains }) => mains.includes(path));
}

/** The paths of the new entry points. */
export function newEntries(changed: readonly ChangedFile[], sources: readonly Source[], coverage: Coverage): string[] {
  const { read, languages } = coverage;
  const declared = changed.flatMap(({ path, before, after }) => {
    if (!isManifest(path)) return [];
    const known = commandsIn(path, before, languages).map((command) => command.path);
    return commandsIn(path, after, languages).filter((command) => !known.includes(command.path) && read(command.path));
  });
  const written = sources.filter((source) => becameProgram(source, coverage));
  const called = declared.filter((command) => wasCalled(command, coverage)).map(({ path }) => path);
  return [...new Set([...declared, ...written].map(({ path }) => path))].filter((path) => !called.includes(path));
}

export function entryGap(path: string, { read, runs, mayBeOpened, languages }: Coverage): Gap | undefined {
  const language = languageOf(path, read(path), languages);
  if (!language) return undefined;
  const isGuarded = guardOf(read(path), language) !== undefined;
  const isLauncher = (main: string, run: CoveredProcess): boolean =>
    purposeOf([run.language.interpreter, main]).kind !== 'test' &&
    (!isGuarded || /(?:^|\/)bin\//.test(main) || looksLikeProgram(main, read(main), run.language));
  const loaders = runs.filter((run) => loadsOf([run], path).length > 0);
  const direct = loaders.filter(({ mains }) => mains.includes(path));
  const starts = direct.length > 0 ? direct : loaders.filter((run) => run.mains.some((main) => isLauncher(main, run)));
  if (starts.some(({ inert }) => !inert) || (starts.length === 0 && mayBeOpened(path))) return undefined;
  const problem =
    starts.length > 0
      ? 'it did nothing when it was started: none of its functions ran. Check its main guard, then run it'
      : 'no passing check started it as a program. Run it, or add a test that starts it,';
  const detail = `\`${path}\` is a new command-line entry point, and ${problem} with real arguments.`;
  return { kind: 'entry-not-started', detail, paths: [path] };
}
