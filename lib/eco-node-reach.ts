/** Learns which JavaScript a check ran, from the coverage file that V8 writes when a Node process ends. */
import { isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { dig, isObject, parseJson } from './core-json.ts';
import { readVitestLog, VITEST_LOG } from './eco-node-reach-vitest.ts';
import { annotationPattern } from './eco-source.ts';
import type {
  DeclaredCommand,
  Language,
  Load,
  ProcessRecord,
  RecordFile,
  Span,
  Syntax,
  Watch,
  WatchedCommand,
} from './eco-types-reach.ts';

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
const TYPE_STATEMENT = /^(?:(?:export )?(?:declare |interface |type )|import type ).*(?:\r?\n[ \t})|].*)*/gm;
const ANNOTATION = annotationPattern(['string', 'number', 'boolean', 'void', 'unknown', 'any']);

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

function loadOf(path: string, [topLevel, ...inner]: CoveredFunction[], text: string): Load {
  if (topLevel?.functionName !== '') return { path };
  // Offsets hold only if V8 compiled text as long as the file's. CommonJS keeps a BOM, which moves them by one.
  const shift = topLevel.ranges[0].endOffset - text.length;
  if (shift !== 0 && shift !== 1) return { path };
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
  return { path, functions, skipped: topLevel.ranges.filter(({ count }) => count === 0).map(spanOf) };
}

/** Most of the file is about Node itself and packages, so it is cut into scripts and only the project's are parsed. */
function readCoverage(json: string, sourceOf: (path: string) => string): ProcessRecord {
  const scripts = json.split('{"scriptId":"').slice(1);
  scripts.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  // nyc's own process kills nothing but its watchdog.
  const isNyc = json.includes('/node_modules/nyc/bin/nyc.js"');
  // A runner that takes V8's counts for its own report, as Jest can, leaves no block counts behind.
  let blind = !json.includes('"isBlockCoverage":true') || !json.trimEnd().endsWith('}');
  const loads: Load[] = [];
  for (const script of scripts) {
    const url = urlOf(script);
    if (url.includes('/node_modules/')) {
      blind ||= HIDING_PACKAGES.some((pattern) => pattern.test(url));
    } else if (PROCESS_CONTROL.test(url)) {
      blind ||= !isNyc && lostAChild(functionsIn(script));
    } else if (url.startsWith('file:///') || isAbsolute(url)) {
      const path = isAbsolute(url) ? url : fileURLToPath(url);
      if (!NO_FILE.test(path)) loads.push(loadOf(path, functionsIn(script), sourceOf(path)));
    }
  }
  // The program is compiled before anything that it imports.
  return { loads, mains: loads.slice(0, 1).map(({ path }) => path), blind };
}

function readRecord({ name, text, allNames, sourceOf }: RecordFile): ProcessRecord | undefined {
  if (name === VITEST_LOG) return readVitestLog(text, sourceOf);
  // Vitest's own list stands for its processes.
  if (allNames.includes(VITEST_LOG) && text.includes('/node_modules/vitest/')) return undefined;
  return readCoverage(text, sourceOf);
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

function withoutTypes(path: string, code: string): string {
  if (/\.[cm]?jsx?$/.test(path)) return code;
  return code.replace(TYPE_STATEMENT, '').replace(ANNOTATION, '');
}

const syntax: Syntax = {
  tokens: /(\/\/.*|\/\*[\s\S]*?\*\/)|\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`/g,
  withoutTypes,
  indentMatters: false,
  mainGuards: [
    /^(?=.*(?:[=!]=|endsWith)).*(?:require\.main\b(?![.?])|process\.argv\[1\]).*/m,
    /^.*import\.meta\.url(?: [=!]=|\) [=!]=|\.endsWith).*/m,
    /^.*(?:!module\.parent|import\.meta\.main)\b.*/m,
  ],
  readsArguments: /\b(?:process\.argv|argparse)\b/,
  actsAtTop: [/^(?:await )?[\w.]*\(/m, /^(?:if|for|try|switch|with)\b/m, /\bfunction main\(/],
  opensFiles: /child_process|execa|subprocess|readFile|\bopen\(/,
  evaluates: [/['"](?:node:)?vm['"]/, /(?<![.\w])eval\(/, /\bFunction\(/, /\brunScripts\b/, /^\s*exec\(.*read/m],
  exitsAtTop: /^(?:process\.)?exit\(0?\)/m,
  quotedImport: /\b(?:from|import|require|mock)\s*\(?\s*['"][^'"\n]*['"]/g,
  generatedMark: /^\/\/# sourceMappingURL=/m,
};

export const javascript: Language = {
  interpreter: 'node',
  extension: /\.[cm]?[jt]sx?$/,
  shebang: /^#!.*\bnode\b/,
  compiled: /\.(?:[cm]?ts|[jt]sx)$/,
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
