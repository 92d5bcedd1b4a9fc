/** `acuvo --parallel "a" "b"`: whole runs side by side in one checkout. Nothing is merged; what they both touch is named. */

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { type Batch, runBatch, TaskRunner } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import { showPlainly } from './cli-host.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import type { Log, Stop } from './core-event.ts';
import { fail } from './core-result.ts';
import { compareText, shownName } from './core-text.ts';
import { type Engine, openEngine } from './run-engine.ts';

/** A task's write to a path, or its attempt at one. */
interface Touch {
  path: string;
  task: number;
  /** Two commands that run together both see a file change. With the same stamp, it was one write. */
  stamp?: string;
}

interface Collision {
  path: string;
  tasks: number[];
}

interface QueuedTask {
  number: number;
  runner: TaskRunner;
  root: string;
}

export const PARALLEL_LANES = 2;
const NEEDS_TASKS = '--parallel needs two or more tasks, each in its own quotes: --parallel "a" "b".';

function stampOf(file: string): string {
  try {
    const { ino, size, ctimeMs } = lstatSync(file);
    return `${ino}:${size}:${ctimeMs}`;
  } catch {
    return 'absent';
  }
}

/** An edit can fail before it reaches a lease, as when another task has just replaced its text. It was still an attempt. */
function notingAttempts(setup: Setup, task: number, touches: Touch[]): Setup {
  const resolve: Setup['paths']['resolve'] = (path, access, options) => {
    const place = setup.paths.resolve(path, access, options);
    if (place.ok && access === 'write') touches.push({ path: place.value.path, task });
    return place;
  };
  return { ...setup, paths: { ...setup.paths, resolve } };
}

function noteChanges(log: Log, { number: task, root }: QueuedTask, touches: Touch[]): void {
  log.record((event) => {
    if (event.type !== 'change') return;
    const { path, source } = event;
    touches.push(source === 'command' ? { path, task, stamp: stampOf(join(root, path)) } : { path, task });
  });
}

/** `touches` are all of one path. */
function collisionAt(path: string, touches: readonly Touch[]): Collision | undefined {
  const tasks = [...new Set(touches.map(({ task }) => task))].sort((a, b) => a - b);
  const wasSeenByAll = ({ stamp }: Touch): boolean =>
    stamp !== undefined && tasks.every((task) => touches.some((each) => each.task === task && each.stamp === stamp));
  // A task may go on to change what it made; it takes two with a write of their own to collide.
  const writers = new Set(touches.filter((touch) => !wasSeenByAll(touch)).map(({ task }) => task));
  return writers.size > 1 ? { path, tasks } : undefined;
}

function collisionsOf(touches: readonly Touch[]): Collision[] {
  const byPath = new Map<string, Touch[]>();
  for (const touch of touches) byPath.set(touch.path, [...(byPath.get(touch.path) ?? []), touch]);
  const collisions = [...byPath].flatMap(([path, own]) => collisionAt(path, own) ?? []);
  return collisions.sort((a, b) => compareText(a.path, b.path));
}

/** Takes tasks from the queue, which other lanes share, until it is empty. */
async function runLane(batch: Batch, queue: QueuedTask[], touches: Touch[]): Promise<void> {
  while (queue.length > 0) {
    const shares = queue.length;
    const next = queue.shift() as QueuedTask;
    await batch.run(next.runner, {
      shares,
      adjustSetup: (setup) => notingAttempts(setup, next.number, touches),
      onRun: (log) => noteChanges(log, next, touches),
    });
  }
}

/** It shows its checks plainly, and asks nothing. */
function openChecker(cli: Cli): Engine {
  return openEngine(cli.flags, {
    env: cli.env,
    signal: cli.signal,
    onRun: (log) => showPlainly(cli, cli, log),
    findPerson: async () => fail('setup', 'A check cannot ask for approval.'),
    confirm: async () => false,
  });
}

/** A verdict is about the tree at the end, so the checks of `results`, which ended before the last task did, run again. */
async function brokenByLaterTasks(checker: Engine, results: readonly TaskResult[]): Promise<Stop | undefined> {
  const verified = results.filter(({ verdict }) => verdict === 'verified');
  const claims = verified.map(({ number, verification }) => {
    const repeatable = verification.checks.filter(({ passed, kind }) => passed && kind !== 'script');
    return {
      id: String(number),
      commands: repeatable.map(({ command }) => command),
      oldFailures: verification.preexisting,
    };
  });
  if (claims.length === 0) return undefined;
  const again = await checker.recheck({ claims });
  if (!('holds' in again) || again.holds) return undefined;
  const broken = again.checks.filter(({ passed }) => !passed);
  const lines = broken.map((check) => `\n  task ${check.claims.join(', ')}: ${check.why}`);
  return {
    reason: 'collision',
    detail: `Checks that had passed fail now that all the tasks have ended:${lines.join('')}`,
  };
}

export async function parallelCommand(cli: Cli, tasks: string[]): Promise<number> {
  const { flags } = cli;
  if (tasks.length < 2 || tasks.some((task) => task.trim() === '' || task === '-'))
    return failEarly(cli, fail('usage', NEEDS_TASKS));
  if (flags.branch) {
    const { branchCommand } = await import('./cli-branch.ts');
    return branchCommand(
      cli,
      tasks.map((task) => ({ task })),
      flags.concurrency ?? PARALLEL_LANES,
    );
  }
  // Every task's settings are read before any runs, so that none can change another's.
  const queue: QueuedTask[] = [];
  for (const [index, task] of tasks.entries()) {
    const number = index + 1;
    const holder = `${flags.holder ?? `process ${process.pid}`}, task ${number}`;
    const runner = new TaskRunner(cli, { number, task, flags: { ...flags, holder } });
    const setup = await runner.engine.setup();
    if (!setup.ok) return failEarly(cli, setup);
    queue.push({ number, runner, root: setup.value.paths.root });
  }

  const checker = openChecker(cli);
  await checker.setup();

  const touches: Touch[] = [];
  async function runAll(batch: Batch): Promise<Stop | undefined> {
    const lanes = flags.concurrency ?? PARALLEL_LANES;
    await Promise.all(Array.from({ length: lanes }, () => runLane(batch, queue, touches)));
    const lines = collisionsOf(touches).map((each) => `\n  ${shownName(each.path)}: tasks ${each.tasks.join(', ')}`);
    if (lines.length === 0) return brokenByLaterTasks(checker, batch.results.slice(0, -1));
    const detail = `More than one task wrote or tried to write these files, and nothing was merged:${lines.join('')}`;
    return { reason: 'collision', detail };
  }
  return runBatch(cli, runAll, () => ({ collisions: collisionsOf(touches) })).finally(checker.close);
}
