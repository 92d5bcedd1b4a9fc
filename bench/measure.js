/** Times processes in a clean environment. Runs alternate with their baseline, so that load on the machine cancels out. */
import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundlePath } from '../test/support/acuvo.js';
import { folder } from '../test/support/folder.js';
import { modelServer } from '../test/support/model-server.js';
import { git } from '../test/support/programs.js';

const home = folder({
  'peak.cjs':
    'process.on("exit", () => require("fs").writeFileSync(process.env.PEAK, String(process.resourceUsage().maxRSS)));',
});

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** How often to repeat a measure: `usual`, unless BENCH_RUNS says otherwise. */
export function repeats(usual) {
  const asked = process.env.BENCH_RUNS || String(usual);
  if (!/^[1-9]\d*$/.test(asked)) throw new Error(`BENCH_RUNS must be a whole number from 1, not "${asked}".`);
  return Number(asked);
}

export function timed(program, args, cwd = home) {
  const env = { PATH: process.env.PATH, HOME: home, PEAK: join(home, 'peak') };
  const started = performance.now();
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    stdout += text;
  });
  child.stderr.resume();
  return new Promise((resolve) =>
    child.on('close', (code) => resolve({ code, stdout, started, ms: performance.now() - started })),
  );
}

/** With `memory`, a preload reports the process's peak size. It costs time, so it is left out of timed runs. */
export async function node(args, { cwd, memory = false } = {}) {
  const run = await timed(process.execPath, [...(memory ? ['--require', join(home, 'peak.cjs')] : []), ...args], cwd);
  return { ...run, peakMb: memory ? (Number(readFileSync(join(home, 'peak'), 'utf8')) * 1024) / 1e6 : undefined };
}

/** One run against a model that answers at once. */
export async function product(cwd, steps, { args = [], memory, routes } = {}) {
  const server = await modelServer(steps, routes);
  const run = await node([bundlePath, '--base-url', server.url, '--model', 'instant', ...args, 'task'], {
    cwd,
    memory,
  });
  server.close();
  if (run.code !== 0) throw new Error(`the measured run exited ${run.code}`);
  return { ...run, requests: server.requests, firstRequestMs: server.requests[0].at - run.started };
}

/** The medians of two measurements taken in turn, after one of each to warm the caches. */
export async function paired(measure, baseline, { runs = 15, unit = 'ms' } = {}) {
  const pairs = [];
  for (let run = 0; run <= runs; run++) pairs.push([await measure(), await baseline()]);
  const [ours, theirs] = [0, 1].map((side) => median(pairs.slice(1).map((pair) => pair[side])));
  return { value: ours / theirs, unit: '×', detail: `${ours.toFixed(0)} ${unit} against ${theirs.toFixed(0)} ${unit}` };
}

let large;

/** A committed repository of 50,000 source files in 500 folders. */
export function largeRepository() {
  if (large) return large;
  large = folder({ '.gitignore': 'node_modules/\n*.log\n/coverage\n' });
  for (let outer = 0; outer < 500; outer++) {
    const path = join(large, `packages/p${Math.floor(outer / 10)}/m${outer % 10}`);
    mkdirSync(path, { recursive: true });
    for (let inner = 0; inner < 100; inner++)
      writeFileSync(join(path, `f${inner}.js`), `export function f${outer}_${inner}() {}\n`);
  }
  git(large, 'init');
  git(large, 'add', '.');
  git(large, '-c', 'gc.auto=0', 'commit', '--quiet', '-m', 'files');
  return large;
}
