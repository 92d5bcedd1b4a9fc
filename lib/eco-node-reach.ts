/** Learns which JavaScript a check ran, from the coverage file that V8 writes when a Node process ends. */
import { isAbsolute, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { dig, isObject, parseJson } from './core-json.ts';
import { unrunLinesByMap } from './eco-node-reach-map.ts';
import { syntax } from './eco-node-reach-syntax.ts';
import { readVitestLog, VITEST_LOG } from './eco-node-reach-vitest.ts';
import { type CountedSpan, definitionsIn, unrunLinesIn } from './eco-reach-text.ts';
import { withoutComments } from './eco-source.ts';
import type {
  DeclaredCommand,
  FunctionSpan,
  Language,
  Load,
  ProcessRecord,
  RecordFile,
  Span,
  Watch,
  WatchedCommand,
} from './eco-types-reach.ts';
import { withSlashes } from './sys-platform-paths.ts';

interface CoveredRange {
  startOffset: number;
  endOffset: number;
  count: number;
}

interface CoveredFunction {
  functionName: string;
  /** The whole function, then its blocks. */
  ranges: [CoveredRange, ...CoveredRange[]];
}

/** One of the project's files, as a process compiled it. */
interface Script {
  path: string;
  text: string;
  isChanged: boolean;
  /** The top level comes first. */
  functions: CoveredFunction[];
  /** The runner rewrites every file that it loads. */
  isUnderTransformer: boolean;
  sourceMap(): unknown;
}

/** These packages run code where it leaves no record. */
const HIDING_PACKAGES = [
  // In a bundle or a worker.
  /\/node_modules\/(?:vitest|vite|webpack|rollup|browserify)\//,
  // In a browser.
  /\/node_modules\/(?:karma|playwright(?:-core)?|puppeteer(?:-core)?|cypress|electron)\//,
  // It empties the folder of records as it starts.
  /\/node_modules\/c8\//,
];
const PROCESS_CONTROL = /^node:internal\/(?:child_process|process\/per_thread)$/;
/** Such as `[eval]` and `[stdin]`. */
const NO_FILE = /\/\[\w+\]$/;
/** Code that was built in memory, or into a tool's cache. */
const BUILT_UNSEEN = /^data:[^,]*base64,|\/node_modules\/\.(?:cache|tmp)\//;
/** What Node appends to TypeScript whose types it has blanked, before the file's address or path. */
const STRIPPED_MARK = '\n\n//# sourceURL=';

function functionsIn(script: string): CoveredFunction[] {
  const list = /"functions":(\[.*?"isBlockCoverage":\w+\}\])/s.exec(script)?.[1];
  return list ? JSON.parse(list) : [];
}

function urlOf(script: string): string {
  const quoted = /"url":("(?:\\.|[^"\\])*")/.exec(script)?.[1];
  return String(parseJson(quoted ?? '""'));
}

/** A child that was killed, or that outlived its parent, wrote no coverage. */
function lostAChild(functions: readonly CoveredFunction[]): boolean {
  const calls = (name: RegExp): number =>
    functions.find(({ functionName }) => name.test(functionName))?.ranges[0].count ?? 0;
  return calls(/(?:^|\.)kill$/) > 0 || calls(/^ChildProcess\.(?:prototype\.)?spawn$/) > calls(/\.onexit$/);
}

function countedSpans(functions: readonly CoveredFunction[], shift: number): CountedSpan[] {
  // V8's own functions, such as the one that sets a class's fields, span code that is not theirs.
  return functions
    .filter(({ functionName }) => !functionName.startsWith('<'))
    .flatMap(({ ranges }) => ranges)
    .map(({ startOffset, endOffset, count }) => ({
      from: Math.max(0, startOffset - shift),
      to: endOffset - shift,
      ran: count > 0,
    }));
}

/** How far V8's offsets lie from the file's, if it compiled the file's own text. CommonJS keeps a BOM. */
function shiftOf({ path, text, functions: [topLevel] }: Script): number | undefined {
  const extra = (topLevel?.ranges[0].endOffset ?? 0) - text.length;
  if (extra === 0 || extra === 1) return extra;
  const addresses = /\.[cm]?ts$/.test(path) ? [path, pathToFileURL(path).href] : [];
  return addresses.some(({ length }) => extra === STRIPPED_MARK.length + length) ? 0 : undefined;
}

/** A transformer moves code and keeps its names, so a function is known by a name that the source defines once. */
function functionsByName({ text, functions }: Script): FunctionSpan[] {
  const definitions = definitionsIn(text, syntax);
  return definitions.flatMap(({ name, from, to }) => {
    const compiled = functions.filter(({ functionName }) => functionName.split(/[. ]/).at(-1) === name);
    const isKnown = compiled.length > 0 && definitions.filter((other) => other.name === name).length === 1;
    return isKnown ? [{ name, from, to, entered: compiled.some(({ ranges }) => ranges[0].count > 0) }] : [];
  });
}

function loadOf(script: Script): Load {
  const { path, text, isChanged, functions: all } = script;
  const [topLevel, ...inner] = all;
  if (topLevel?.functionName !== '') return { path };
  const sourceMap = isChanged ? script.sourceMap() : undefined;
  // Transformed code may happen to be as long as its source.
  const shift = sourceMap || script.isUnderTransformer ? undefined : shiftOf(script);
  if (shift === undefined) {
    if (!isChanged) return { path };
    const unrunLines = unrunLinesByMap(sourceMap, text, topLevel.ranges[0].endOffset, countedSpans(all, 0));
    return { path, functions: functionsByName(script), unrunLines };
  }
  const spanOf = (range: CoveredRange): Span => ({
    from: Math.max(0, range.startOffset - shift),
    to: range.endOffset - shift,
  });
  const functions = inner
    .filter(({ functionName }) => !functionName.startsWith('<'))
    .map(({ functionName, ranges: [whole] }) => ({
      ...spanOf(whole),
      name: functionName.replace(/^(?:module\.)?exports\./, ''),
      entered: whole.count > 0,
    }));
  const skipped = topLevel.ranges.filter(({ count }) => count === 0).map(spanOf);
  const unrunLines = isChanged ? unrunLinesIn(withoutComments(text, syntax), countedSpans(all, shift)) : undefined;
  return { path, functions, skipped, unrunLines };
}

/** The source map that Node kept for a script. They all follow the counts, and are parsed only if one is wanted. */
function sourceMapOf(json: string, url: string): unknown {
  const start = json.lastIndexOf('"source-map-cache":{');
  if (start === -1 || !json.includes(`${JSON.stringify(url)}:{`, start)) return undefined;
  return dig(parseJson(`{${json.slice(start)}`), 'source-map-cache', url);
}

/** Most of the file is about Node itself and packages, so it is cut into scripts and only the project's are parsed. */
function readCoverage({ text: json, sourceOf, changed }: RecordFile): ProcessRecord {
  const scripts = json.split('{"scriptId":"').slice(1);
  scripts.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  // nyc's own process kills nothing but its watchdog.
  const isNyc = json.includes('/node_modules/nyc/bin/nyc.js"');
  // A runner that takes V8's counts for its own report, as Jest can, leaves no block counts behind.
  let blind = !json.includes('"isBlockCoverage":true') || !json.trimEnd().endsWith('}');
  const isUnderTransformer = json.includes('/node_modules/jest-runtime/');
  const loads: Load[] = [];
  for (const script of scripts) {
    const url = urlOf(script);
    if (BUILT_UNSEEN.test(url)) {
      blind = true;
    } else if (withSlashes(url).includes('/node_modules/')) {
      blind ||= HIDING_PACKAGES.some((pattern) => pattern.test(url));
    } else if (PROCESS_CONTROL.test(url)) {
      blind ||= !isNyc && lostAChild(functionsIn(script));
    } else if (url.startsWith('file:///') || isAbsolute(url)) {
      const path = isAbsolute(url) ? url : fileURLToPath(url);
      if (NO_FILE.test(path)) continue;
      const source = { path, text: sourceOf(path), isChanged: changed.includes(path), isUnderTransformer };
      loads.push(loadOf({ ...source, functions: functionsIn(script), sourceMap: () => sourceMapOf(json, url) }));
    }
  }
  // The program is compiled before anything that it imports.
  return { loads, mains: loads.slice(0, 1).map(({ path }) => path), blind };
}

function readRecord(file: RecordFile): ProcessRecord | undefined {
  const { name, text, allNames, sourceOf } = file;
  if (name === VITEST_LOG) return readVitestLog(text, sourceOf);
  // Vitest's own list stands for its processes.
  if (allNames.includes(VITEST_LOG) && text.includes('/node_modules/vitest/')) return undefined;
  return readCoverage(file);
}

function watch({ folder, stepEnv, text }: WatchedCommand): Watch {
  // c8 keeps its data wherever this variable points, and a later `c8 report` would not find it there.
  if ('NODE_V8_COVERAGE' in stepEnv || /\bc8 (?:report|check)/.test(text)) return { env: {}, evaded: true };
  const evaded = /NODE_V8_COVERAGE ?:?=|\b(?:bun|deno) test/.test(text);
  return { env: { NODE_V8_COVERAGE: join(folder, 'node') }, evaded };
}

function declaredCommands(manifestName: string, text: string): DeclaredCommand[] {
  if (manifestName !== 'package.json') return [];
  const bin = dig(parseJson(text), 'bin');
  const paths = isObject(bin) ? Object.values(bin) : [bin];
  return paths.flatMap((path) => (typeof path === 'string' ? [{ path }] : []));
}

export const javascript: Language = {
  interpreter: 'node',
  extension: /\.(?:[cm]?[jt]sx?|vue|svelte)$/,
  shebang: /^#!.*\bnode\b/,
  compiled: /\.(?:[cm]?ts|[jt]sx|vue|svelte)$/,
  settings: [
    /[^/]\.(?:config|conf|setup|d)\.[cm]?[jt]s$/i,
    /(?:^|\/)(?:gulp|grunt)file\.\w+$/i,
    /(?:^|\/)[jt]sconfig[^/]*\.json$/i,
  ],
  preloads: true,
  syntax,
  watch,
  isRecord: (name) => name === VITEST_LOG || /coverage-[\d-]+\.json$/.test(name),
  readRecord,
  declaredCommands,
};
