/** Decides whether the passing checks reached the changed code. Where it cannot tell, it says nothing. */

import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { purposeOf } from './command-kind.ts';
import { dig, isObject, parseJson } from './core-json.ts';
import { isBuilt, isManifest, isProse } from './eco-files.ts';
import { decodeText } from './edit-text.ts';
import { textOf } from './sys-file.ts';
import type { Run, Trace } from './verdict-reach-probe.ts';
import {
  behaviourOf,
  changedSpans,
  guardOf,
  type Language,
  languageOf,
  looksLikeProgram,
  topLevelCode,
  withoutComments,
} from './verdict-reach-source.ts';
import type { Paths } from './workspace-path.ts';

export interface ChangedFile {
  path: string;
  before: Buffer | null;
  after: Buffer;
}

export interface Reach {
  gaps: { kind: 'not-loaded' | 'inert' | 'entry-not-started'; detail: string }[];
  untested: string[];
}

interface Source {
  path: string;
  before: string | undefined;
  after: string;
  language: Language;
}

interface Evidence {
  read(path: string): string;
  runs: (Run & { inert: boolean; trace: Trace })[];
  /** Whether loaded code names this file and has the means to read it or start it unseen. */
  named(path: string): boolean;
}

/** Changes that are neither code to reach nor something else that the checks could have exercised. */
const SETTINGS =
  /(?:^|\/)(?:\.[^/]+|[^/]+\.(?:config|conf|setup|d)\.[cm]?[jt]s|(?:gulp|grunt|nox)file\.\w+|conftest\.py|docs?\/conf\.py|[jt]sconfig[^/]*\.json|[^/]+[-.]lock(?:\.\w+)?|[^/]+\.pyi|(?:tox|pytest)\.ini)$|^\.github\//i;
const COMPILED = /\.(?:[cm]?ts|[jt]sx)$/;
const OPENS = /child_process|execa|subprocess|\bos\.(?:system|popen)|readFile|read_text|\bopen\(/;
const EVALUATES = /['"](?:node:)?vm['"]|(?<![.\w])eval\(|\bFunction\(|\brunScripts\b|^\s*exec\(.*read/m;
const IMPORT = /\b(?:from|import|require|mock)\s*\(?\s*['"][^'"\n]*['"]/g;
const ASSERTS =
  /\b(?:assert(?:[.\w]*\(| +[^\s=,}f]| f(?!rom\b))|\w*[eE]qual\(|(?:ok|expect|fail|die)\(|throw\b|raise\b)/;
const EXITS = /^(?:process\.|sys\.|os\._)?exit\(0?\)/m;
const SHOWS = /\b(?:print|console|write\w*|exit\w*|parse\w*|run|listen)\b/;

const loadsOf = (runs: readonly Run[], path: string) =>
  runs.flatMap(({ loads }) => loads).filter((load) => load.path === path);
const quoted = (paths: readonly string[]) =>
  paths
    .slice(0, 5)
    .map((path) => `\`${path}\``)
    .join(', ') + (paths.length > 5 ? ` and ${paths.length - 5} more` : '');

function isInert(run: Run, trace: Trace, read: Evidence['read']): boolean {
  const main = run.loads.find(({ path }) => path === run.mains.at(-1));
  if (!main?.functions || run.loads.some(({ functions }) => !functions)) return false;
  const text = read(main.path);
  const guard = guardOf(text, run.language);
  const at = guard ? text.indexOf(guard) : Infinity;
  // A short function that only holds the guard's question does none of the work.
  const asks = main.functions.filter(({ from, to }) => from < at && at < to && to - from < 200);
  const work = run.loads.flatMap(({ functions }) => functions ?? []).filter((found) => !asks.includes(found));
  if ((guard ? work : main.functions).length === 0 || work.some(({ entered }) => entered)) return false;
  // A check that holds leaves its `throw` unrun, so only a guard's own block is set aside.
  const dead = (main.skipped ?? []).filter(({ from }) => from >= at);
  const code = topLevelCode(text, run.language, [...main.functions, ...dead]);
  if (ASSERTS.test(code)) return false;
  // What a child process printed went to its parent, so its text has to say whether it could have.
  return trace.entry === main.path ? trace.quiet && trace.runs.length === 1 : !SHOWS.test(code);
}

/** `undefined` when no test or script passed, or when some check may have run code unseen. */
function gather(root: string, changed: readonly ChangedFile[], traces: readonly Trace[]): Evidence | undefined {
  if (traces.some(({ blind }) => blind) || traces.every(({ kind }) => kind === 'lint')) return undefined;
  const read = (path: string) => textOf(join(root, path));
  const runs = traces.flatMap((trace) =>
    trace.runs.map((run) => ({ ...run, trace, inert: isInert(run, trace, read) })),
  );
  const loaded = new Map(runs.flatMap(({ loads, language }) => loads.map(({ path }) => [path, language] as const)));
  const madeAt = (path: string) => statSync(join(root, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;
  const firstChange = changed.reduce((first, { path }) => Math.min(first, madeAt(path)), Infinity);
  const openers: [path: string, code: string][] = [];
  for (const [path, language] of loaded) {
    const text = read(path);
    // A built copy that is older than every change cannot hold one.
    const mayHoldChange = isBuilt(path) && madeAt(path) >= firstChange;
    if (mayHoldChange || (!isBuilt(path) && /^\/\/# sourceMappingURL=/m.test(text))) return undefined;
    if (!OPENS.test(text)) continue;
    const code = withoutComments(text, language);
    const unseen = [...code.replace(IMPORT, '').matchAll(/(?<=['"` ])[\w./-]+\.(?:[cm]?[jt]s|py|sh)(?=['"` ])/g)]
      .flatMap(([name]) => [posix.join('.', name), posix.join(dirname(path), name)])
      .some((other) => !loaded.has(other) && existsSync(join(root, other)));
    if (unseen || EVALUATES.test(code)) return undefined;
    openers.push([path, code.replace(IMPORT, '')]);
  }
  const named = (file: string) => openers.some(([path, code]) => path !== file && code.includes(basename(file)));
  return { read, runs, named };
}

/** The files that a manifest offers as commands, each with the function that a Python launcher would call. */
function commandsIn(path: string, text: string): { path: string; call?: string | undefined }[] {
  const place = (file: string) => posix.join(dirname(path), file);
  if (basename(path) === 'package.json') {
    const bin = dig(parseJson(text), 'bin');
    return Object.values(isObject(bin) ? bin : { bin }).flatMap((file) =>
      typeof file === 'string' ? { path: place(file) } : [],
    );
  }
  const table = basename(path) === 'pyproject.toml' ? /^\[project\.scripts\]([^[]*)/m.exec(text)?.[1] : undefined;
  return [...(table ?? '').matchAll(/^[^#\n]*=\s*["']([\w.]+):(\w+)/gm)].flatMap(([, module = '', call]) =>
    ['', 'src/'].map((top) => ({ path: place(`${top}${module.replaceAll('.', '/')}.py`), call })),
  );
}

/** The new entry points, as paths. */
function newEntries(changed: readonly ChangedFile[], sources: readonly Source[], { read, runs }: Evidence): string[] {
  const declared = changed.flatMap(({ path, before, after }) => {
    if (!isManifest(path)) return [];
    const known = commandsIn(path, before ? decodeText(before) : '').map((command) => command.path);
    return commandsIn(path, decodeText(after)).filter((command) => !known.includes(command.path) && read(command.path));
  });
  const written = sources.filter(({ path, before, after, language }) => {
    if (before === undefined) return looksLikeProgram(path, after, language);
    const [was, is] = [guardOf(before, language), guardOf(after, language)];
    // A guard that was only rewritten matters once a start shows it to be dead.
    return is && (!was || (was !== is && runs.some(({ mains }) => mains.includes(path))));
  });
  // With no guard, calling the declared function is all that the installed launcher would do.
  const launched = declared.filter(
    ({ path, call }) =>
      call &&
      !guardOf(read(path), 'python') &&
      loadsOf(runs, path).some(({ functions }) => !functions?.some(({ name, entered }) => name === call && !entered)),
  );
  const paths = new Set([...declared, ...written].map(({ path }) => path));
  return [...paths].filter((path) => languageOf(path, read(path)) && !launched.some((found) => found.path === path));
}

function entryGap(path: string, { read, runs, named }: Evidence): Reach['gaps'] {
  const guarded = guardOf(read(path), path.endsWith('.py') ? 'python' : 'node');
  const launches = (main: string, language: Language) =>
    purposeOf(['node', main]).kind !== 'test' &&
    (!guarded || /(?:^|\/)bin\//.test(main) || looksLikeProgram(main, read(main), language));
  const loaders = runs.filter((run) => loadsOf([run], path).length > 0);
  const direct = loaders.filter(({ mains }) => mains.includes(path));
  const starts =
    direct.length > 0 ? direct : loaders.filter((run) => run.mains.some((main) => launches(main, run.language)));
  if (starts.some(({ inert }) => !inert) || (starts.length === 0 && named(path))) return [];
  const problem =
    starts.length > 0
      ? 'it did nothing when it was started: none of its functions ran. Check its main guard, then run it'
      : 'no passing check started it as a program. Run it, or add a test that starts it,';
  return [
    {
      kind: 'entry-not-started',
      detail: `\`${path}\` is a new command-line entry point, and ${problem} with real arguments.`,
    },
  ];
}

function inertGaps(sources: readonly Source[], { runs }: Evidence): { path: string; detail: string }[] {
  const working = runs.filter(({ inert }) => !inert);
  return runs.flatMap((run) => {
    const path = run.trace.entry;
    if (!run.inert || run.trace.kind !== 'script' || !path || !run.mains.includes(path)) return [];
    const reached = sources.filter((source) => loadsOf([run], source.path).length > 0);
    if (reached.length === 0 || reached.some((source) => loadsOf(working, source.path).length > 0)) return [];
    const detail = `\`${path}\` exited 0 without entering a function, printing or changing anything, which proves only that it loads. Check its main guard, or run a test that calls the changed code.`;
    return { path, detail };
  });
}

/** A script of bare assertions reports nothing, so an import that ends the process passes it unseen. */
function exitGaps(sources: readonly Source[], { read, runs }: Evidence): Reach['gaps'] {
  const checking = runs.filter(({ mains }) => mains.some((main) => ASSERTS.test(read(main))));
  return sources.flatMap(({ path, before = '', after, language }) => {
    const imported = checking.some((run) => !run.mains.includes(path) && loadsOf([run], path).length > 0);
    if (!imported || !EXITS.test(withoutComments(after, language)) || EXITS.test(before)) return [];
    return { kind: 'inert', detail: `\`${path}\` now ends the process as it is imported, before any assertion runs.` };
  });
}

function untestedIn({ path, before = '', after, language }: Source, { runs }: Evidence): string[] {
  const loads = loadsOf(runs, path);
  if (loads.length === 0) return [path];
  if (loads.some(({ functions }) => !functions)) return [];
  const functions = loads.flatMap((load) => load.functions ?? []);
  const entered = new Set(functions.filter((found) => found.entered).map(({ from }) => from));
  const idle = functions.filter(({ name, from }) => name !== '' && !entered.has(from));
  const changes = changedSpans(before, after, language);
  return idle
    .filter(({ from, to }) => changes.some((change) => change.from < to && change.to > from))
    .filter(({ from, to }) => !idle.some((outer) => outer.from < from && outer.to >= to))
    .map(({ name }) => `${path}: ${name}`);
}

export function judgeReach(paths: Paths, changed: readonly ChangedFile[], traces: readonly Trace[]): Reach {
  const evidence = gather(paths.root, changed, traces);
  if (!evidence) return { gaps: [], untested: [] };
  const { runs, named } = evidence;
  const sources: Source[] = [];
  let otherChange = false;
  for (const { path, ...bytes } of changed) {
    if (isProse(path) || isManifest(path) || SETTINGS.test(path)) continue;
    const [before, after] = [bytes.before ? decodeText(bytes.before) : undefined, decodeText(bytes.after)];
    const language = languageOf(path, after);
    if (!language) otherChange = true;
    else if (behaviourOf(path, before ?? '', language) !== behaviourOf(path, after, language))
      sources.push({ path, before, after, language });
  }
  const seesCompiled = runs.some(({ loads }) => loads.some(({ path }) => COMPILED.test(path) || isBuilt(path)));
  const visible = (path: string) => seesCompiled || !COMPILED.test(path);
  const tested = new Set(runs.filter(({ trace }) => trace.kind !== 'lint').map(({ language }) => language));
  const isLoaded = ({ path }: Source) => loadsOf(runs, path).length > 0;
  const judged = sources.filter(
    (source) => isLoaded(source) || (visible(source.path) && !named(source.path) && tested.has(source.language)),
  );

  const inert = new Map(inertGaps(sources, evidence).map(({ path, detail }) => [path, detail]));
  const entries = newEntries(changed, sources, evidence).filter((path) => visible(path) && !inert.has(path));
  const gaps: Reach['gaps'] = [...inert.values()].map((detail) => ({ kind: 'inert', detail }));
  if (!otherChange && judged.length > 0 && judged.length === sources.length && !judged.some(isLoaded)) {
    const detail = `The passing checks loaded none of the changed code (${quoted(judged.map(({ path }) => path))}). Add a test that calls it, or run it; if the tests load a built copy, build it again.`;
    gaps.push({ kind: 'not-loaded', detail });
  }
  gaps.push(...exitGaps(sources, evidence), ...entries.flatMap((path) => entryGap(path, evidence)));
  return { gaps, untested: [...new Set(judged.flatMap((source) => untestedIn(source, evidence)))] };
}
