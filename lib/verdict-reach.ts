import type { Trace } from './check-reach.ts';
import type { Spot } from './core-check.ts';
import { matchesAny } from './core-glob.ts';
import { isLockFile, isManifest, isProse, isTestFile } from './eco-files.ts';
import { isBuilt } from './eco-generated.ts';
import { withoutComments } from './eco-source.ts';
import type { Language } from './eco-types-reach.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { ASSERTS, type Coverage, coverageOf, loadsOf } from './verdict-reach-coverage.ts';
import { entryGap, newEntries } from './verdict-reach-entries.ts';
import {
  behaviourOf,
  type ChangedFile,
  type Gap,
  languageOf,
  type Source,
  type TextChange,
} from './verdict-reach-source.ts';
import { hasStaleCopy, isTested, mayHaveRunUnseen, wasCutOff } from './verdict-reach-unloaded.ts';
import { namesGained, unrunIn } from './verdict-reach-unrun.ts';
import type { Paths } from './workspace-path.ts';

export interface Reach {
  gaps: Gap[];
  /** `path`, `path: function`, `path:12` and `path:12-14`. */
  untested: string[];
  /** The functions that the change added and no check entered. A label is `path: function`. */
  unenteredFunctions: { label: string; spot: Spot }[];
  /** The changed lines, from 1, that are known not to have run. */
  unreachedLines: Map<string, Set<number>>;
  /** For each changed line of code of which it is known, whether it ran. A function that none entered did not. */
  linesRan: Map<string, Map<number, boolean>>;
}

const HIDDEN_SETTINGS = /(?:^|\/)\.[^/]+$|^\.github\//;
const MAX_PATHS_NAMED = 5;

/** Neither code to reach nor something else that the checks could have exercised. */
function isBeyondChecks(path: string, languages: readonly Language[]): boolean {
  if (isProse(path) || isManifest(path) || isLockFile(path) || HIDDEN_SETTINGS.test(path)) return true;
  return languages.some(({ settings }) => matchesAny(path, settings));
}

/** `hasOtherChange` says that something changed which the checks may have exercised unseen. */
function sourcesAmong(
  changed: readonly ChangedFile[],
  languages: readonly Language[],
): { sources: Source[]; hasOtherChange: boolean } {
  const sources: Source[] = [];
  let hasOtherChange = false;
  for (const file of changed.filter(({ path }) => !isBeyondChecks(path, languages))) {
    const { path } = file;
    const before = file.before ? textIn(file.before) : undefined;
    const after = textIn(file.after);
    const language = languageOf(path, after, languages);
    if (!language) hasOtherChange = true;
    else if (behaviourOf(path, before ?? '', language) !== behaviourOf(path, after, language))
      sources.push({ path, before, after, language });
  }
  return { sources, hasOtherChange };
}

/** The scripts that did nothing, and that alone loaded some changed code. */
function inertScripts(sources: readonly Source[], { runs }: Coverage): Set<string> {
  const working = runs.filter(({ inert }) => !inert);
  const paths = runs.flatMap((run) => {
    const path = run.trace.entry;
    if (!run.inert || run.trace.kind !== 'script' || !path || !run.mains.includes(path)) return [];
    const reached = sources.filter((source) => loadsOf([run], source.path).length > 0);
    return reached.length === 0 || reached.some((source) => loadsOf(working, source.path).length > 0) ? [] : [path];
  });
  return new Set(paths);
}

function inertGap(path: string): Gap {
  const detail = `\`${path}\` exited 0 without entering a function, printing or changing anything, which proves only that it loads. Check its main guard, or run a test that calls the changed code.`;
  return { kind: 'inert', detail, paths: [path] };
}

function notLoadedGap(sources: readonly Source[]): Gap {
  const shown = sources.slice(0, MAX_PATHS_NAMED).map(({ path }) => `\`${path}\``);
  const rest = sources.length > shown.length ? ` and ${sources.length - shown.length} more` : '';
  const detail = `The passing checks loaded none of the changed code (${shown.join(', ')}${rest}). Add a test that calls it, or run it; if the tests load a built copy, build it again.`;
  return { kind: 'not-loaded', detail, paths: sources.map(({ path }) => path) };
}

/** A script of bare assertions reports nothing, so an import that ends the process passes it unseen. */
function exitGaps(sources: readonly Source[], { read, runs }: Coverage): Gap[] {
  const checking = runs.filter(({ mains }) => mains.some((main) => matchesAny(read(main), ASSERTS)));
  return sources.flatMap(({ path, before = '', after, language: { syntax } }) => {
    const imported = checking.some((run) => !run.mains.includes(path) && loadsOf([run], path).length > 0);
    if (!imported || !syntax.exitsAtTop.test(withoutComments(after, syntax)) || syntax.exitsAtTop.test(before))
      return [];
    const detail = `\`${path}\` now ends the process as it is imported, before any assertion runs.`;
    return { kind: 'inert', detail, paths: [path] };
  });
}

function cutOffGap({ path }: Source): Gap {
  const detail = `\`${path}\` was changed, and so was what led the tests to it: no passing check loads it now. Have a test load it again, or remove it.`;
  return { kind: 'not-loaded', detail, paths: [path] };
}

/** An edit of a file that the tests never loaded is no alarm. `mayProveOther` says that they may have run other changes. */
function unloadedGaps(
  unloaded: readonly Source[],
  mayProveOther: boolean,
  coverage: Coverage,
  edits: readonly TextChange[],
): Gap[] {
  const tested = unloaded.filter((source) => isTested(source, coverage));
  const missed = tested.filter((source) => source.before === undefined || hasStaleCopy(source, coverage));
  if (!mayProveOther && missed.length > 0) return [notLoadedGap(missed)];
  return tested.filter((source) => wasCutOff(source, coverage, edits)).map(cutOffGap);
}

export const noReach = (): Reach => ({
  gaps: [],
  untested: [],
  unenteredFunctions: [],
  unreachedLines: new Map(),
  linesRan: new Map(),
});

/** `changed` is the code that is still there. `everyChange` also has the tests, the set-up and what was removed. */
export function judgeReach(
  { root }: Paths,
  changed: readonly ChangedFile[],
  traces: readonly Trace[],
  languages: readonly Language[],
  everyChange: readonly Pick<ChangedPath, 'path' | 'before' | 'after'>[] = changed,
): Reach {
  const paths = changed.map(({ path }) => path);
  const coverage = coverageOf(root, paths, traces, languages);
  if (!coverage) return noReach();
  const { runs } = coverage;
  const { sources, hasOtherChange } = sourcesAmong(changed, languages);
  const edits = everyChange
    .filter(({ path }) => paths.includes(path) || isManifest(path) || languageOf(path, '', languages))
    .map(({ path, before, after }) => ({ path, before: textIn(before), after: textIn(after) }));
  const isLoaded = ({ path }: Source): boolean => loadsOf(runs, path).length > 0;
  const unloaded = sources.filter((source) => !isLoaded(source) && !mayHaveRunUnseen(source, coverage, edits));
  const judged = sources.filter((source) => isLoaded(source) || unloaded.includes(source));

  const isCompiled = (path: string): boolean => languages.some(({ compiled }) => compiled?.test(path));
  const seesCompiled = runs.some(({ loads }) => loads.some(({ path }) => isCompiled(path) || isBuilt(path)));
  const isVisible = (path: string): boolean => seesCompiled || !isCompiled(path);
  const inert = inertScripts(sources, coverage);
  const entries = newEntries(changed, sources, coverage).filter((path) => isVisible(path) && !inert.has(path));
  const gaps = [
    ...[...inert].map(inertGap),
    ...unloadedGaps(unloaded, hasOtherChange || unloaded.length < sources.length, coverage, edits),
    ...exitGaps(sources, coverage),
    ...entries.flatMap((path) => entryGap(path, coverage) ?? []),
  ];

  const gained = namesGained(
    edits.filter(({ path }) => paths.includes(path) || !isTestFile(path)),
    languages,
  );
  const unrun = judged.map((source) => ({ path: source.path, ...unrunIn(source, loadsOf(runs, source.path), gained) }));
  return {
    gaps,
    untested: [...new Set(unrun.flatMap(({ untested }) => untested))],
    unenteredFunctions: unrun.flatMap(({ newFunctions }) => newFunctions),
    linesRan: new Map(unrun.map(({ path, ran }) => [path, ran])),
    unreachedLines: new Map(unrun.filter(({ lines }) => lines.size > 0).map(({ path, lines }) => [path, lines])),
  };
}
