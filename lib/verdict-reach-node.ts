/** Reads the coverage file that V8 writes when a Node process ends. */
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseJson } from './core-json.ts';
import type { FunctionSpan, Span } from './verdict-reach-source.ts';

/** One load of one file. */
export interface Load {
  path: string;
  /** Unknown when the file was transformed before it ran, or was not watched to the end. */
  functions?: FunctionSpan[] | undefined;
  /** Blocks of its top level that never ran. */
  skipped?: Span[];
}

/** What one process recorded, with absolute paths. `blind` means that more may have run than it shows. */
export interface ProcessRecord {
  loads: Load[];
  mains: string[];
  blind: boolean;
}

interface Covered {
  functionName: string;
  ranges: [Range, ...Range[]];
}
type Range = { startOffset: number; endOffset: number; count: number };

/** These run code in a browser, a bundle or a worker that leaves no record. c8 empties the folder as it starts. */
const HIDING_TOOL =
  /\/node_modules\/(?:vitest|vite|webpack|rollup|browserify|karma|playwright(?:-core)?|puppeteer(?:-core)?|cypress|electron|c8)\//;
const PROCESS_CONTROL = /^node:internal\/(?:child_process|process\/per_thread)$/;

function functionsIn(script: string): Covered[] {
  const list = /"functions":(\[.*?"isBlockCoverage":\w+\}\])/s.exec(script)?.[1];
  return list ? JSON.parse(list) : [];
}

/** A child that was killed, or that outlived its parent, wrote no coverage. */
function lostAChild(functions: readonly Covered[]): boolean {
  const calls = (name: RegExp) => functions.find(({ functionName }) => name.test(functionName))?.ranges[0].count ?? 0;
  return calls(/(?:^|\.)kill$/) > 0 || calls(/^ChildProcess\.(?:prototype\.)?spawn$/) > calls(/\.onexit$/);
}

function loadOf(path: string, [top, ...inner]: Covered[], text: string): Load {
  // Offsets hold only if V8 compiled text as long as the file's. CommonJS keeps a BOM, which moves them by one.
  const shift = (top?.ranges[0].endOffset ?? -1) - text.length;
  if (top?.functionName !== '' || (shift !== 0 && shift !== 1)) return { path };
  const span = (range: Range) => ({ from: Math.max(0, range.startOffset - shift), to: range.endOffset - shift });
  const functions = inner
    .filter(({ functionName }) => !functionName.startsWith('<'))
    .map(({ functionName, ranges: [whole] }) => ({
      ...span(whole),
      name: functionName.replace(/^(?:module\.)?exports\./, ''),
      entered: whole.count > 0,
    }));
  return { path, functions, skipped: top.ranges.filter(({ count }) => count === 0).map(span) };
}

/** Most of the file is about Node itself and packages, so it is cut into scripts and only the project's are parsed. */
export function readCoverage(json: string, textOf: (path: string) => string): ProcessRecord {
  const scripts = json.split('{"scriptId":"').slice(1);
  const loads: Load[] = [];
  // nyc's own process kills nothing but its watchdog.
  const wraps = json.includes('/node_modules/nyc/bin/nyc.js"');
  // A runner that takes V8's counts for its own report, as Jest can, leaves no block counts behind.
  let blind = !json.includes('"isBlockCoverage":true') || !json.trimEnd().endsWith('}');
  for (const script of scripts.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))) {
    const url = String(parseJson(/"url":("(?:\\.|[^"\\])*")/.exec(script)?.[1] ?? '""'));
    if (url.includes('/node_modules/')) blind ||= HIDING_TOOL.test(url);
    else if (PROCESS_CONTROL.test(url)) blind ||= !wraps && lostAChild(functionsIn(script));
    else if (url.startsWith('file:///') || isAbsolute(url)) {
      const path = isAbsolute(url) ? url : fileURLToPath(url);
      if (!/\/\[\w+\]$/.test(path)) loads.push(loadOf(path, functionsIn(script), textOf(path)));
    }
  }
  // The program is compiled before anything that it imports.
  return { loads, mains: loads.slice(0, 1).map(({ path }) => path), blind };
}
