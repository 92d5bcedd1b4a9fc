/** Puts the traces of the passing checks together, and decides whether they show all that ran. */
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import type { Trace, TracedProcess } from './check-reach.ts';
import { matchesAny } from './core-glob.ts';
import { isBuilt } from './eco-generated.ts';
import { withoutComments } from './eco-source.ts';
import type { Language, Load } from './eco-types-reach.ts';
import { textOf } from './sys-file.ts';
import { guardOf, topLevelCode } from './verdict-reach-source.ts';

export interface CoveredProcess extends TracedProcess {
  trace: Trace;
  /** It loaded its program and did nothing with it. */
  inert: boolean;
}

/** Paths are root-relative. */
export interface Coverage {
  languages: readonly Language[];
  runs: CoveredProcess[];
  read(path: string): string;
  /** When the file last changed. */
  madeAt(path: string): number;
  /** Whether loaded code names this file and has the means to read it or start it unseen. */
  mayBeOpened(path: string): boolean;
}

export const ASSERTS = [
  /\bassert(?:[.\w]*\(| +[^\s=,}f]| f(?!rom\b))/,
  /\b(?:\w*[eE]qual|ok|expect|fail|die)\(/,
  /\b(?:throw|raise)\b/,
];
const HAS_EFFECT = /\b(?:print|console|write\w*|exit\w*|parse\w*|run|listen)\b/;
const QUOTED_FILE_NAME = /(?<=['"` ])[\w./-]+\.\w+(?=['"` ])/g;
/** A function that is no longer than this, and holds a main guard, does none of the work. */
const MAX_GUARD_FUNCTION_CHARS = 200;

export function loadsOf(runs: readonly TracedProcess[], path: string): Load[] {
  return runs.flatMap(({ loads }) => loads).filter((load) => load.path === path);
}

function isInert(run: TracedProcess, trace: Trace, read: Coverage['read']): boolean {
  const main = run.loads.find(({ path }) => path === run.mains.at(-1));
  if (!main?.functions || run.loads.some(({ functions }) => !functions)) return false;
  const text = read(main.path);
  const guard = guardOf(text, run.language);
  const guardAt = guard ? text.indexOf(guard) : Infinity;
  const guardHolders = main.functions.filter(
    ({ from, to }) => from < guardAt && guardAt < to && to - from < MAX_GUARD_FUNCTION_CHARS,
  );
  const work = run.loads.flatMap(({ functions }) => functions ?? []).filter((each) => !guardHolders.includes(each));
  if ((guard ? work : main.functions).length === 0 || work.some(({ entered }) => entered)) return false;
  // A check that holds leaves its `throw` unrun, so only a guard's own block is set aside.
  const dead = (main.skipped ?? []).filter(({ from }) => from >= guardAt);
  const code = topLevelCode(text, run.language, [...main.functions, ...dead]);
  if (matchesAny(code, ASSERTS)) return false;
  // What a child process printed went to its parent, so its text has to say whether it could have.
  return trace.entry === main.path ? trace.quiet && trace.runs.length === 1 : !HAS_EFFECT.test(code);
}

/** The scripts and sources that the code of `path` names in a string, from the root and from its own folder. */
function programsNamedIn(code: string, path: string, languages: readonly Language[]): string[] {
  return (code.match(QUOTED_FILE_NAME) ?? [])
    .filter((name) => name.endsWith('.sh') || languages.some(({ extension }) => extension.test(name)))
    .flatMap((name) => [posix.join('.', name), posix.join(dirname(path), name)]);
}

/** `undefined` when no test or script passed, or when some check may have run code unseen. */
export function coverageOf(
  root: string,
  changed: readonly string[],
  traces: readonly Trace[],
  languages: readonly Language[],
): Coverage | undefined {
  if (traces.some(({ blind }) => blind) || traces.every(({ kind }) => kind === 'lint')) return undefined;
  const read = (path: string): string => textOf(join(root, path));
  const runs = traces.flatMap((trace) =>
    trace.runs.map((run) => ({ ...run, trace, inert: isInert(run, trace, read) })),
  );
  const loaded = new Map(runs.flatMap(({ loads, language }) => loads.map(({ path }) => [path, language] as const)));
  const madeAt = (path: string): number => statSync(join(root, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;
  const firstChange = changed.reduce((first, path) => Math.min(first, madeAt(path)), Infinity);

  const openers: { path: string; code: string }[] = [];
  for (const [path, { syntax }] of loaded) {
    const text = read(path);
    // A built copy that is older than every change cannot hold one.
    const mayBeCopyOfChange = isBuilt(path) ? madeAt(path) >= firstChange : syntax.generatedMark?.test(text);
    if (mayBeCopyOfChange) return undefined;
    if (!syntax.opensFiles.test(text)) continue;
    const whole = withoutComments(text, syntax);
    const code = syntax.quotedImport ? whole.replace(syntax.quotedImport, '') : whole;
    const namesUnseen = programsNamedIn(code, path, languages).some(
      (other) => !loaded.has(other) && existsSync(join(root, other)),
    );
    if (namesUnseen || matchesAny(whole, syntax.evaluates)) return undefined;
    openers.push({ path, code });
  }
  const mayBeOpened = (file: string): boolean =>
    openers.some(({ path, code }) => path !== file && code.includes(basename(file)));
  return { languages, runs, read, madeAt, mayBeOpened };
}
