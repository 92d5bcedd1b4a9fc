/** `acuvo --parallel "a" "b"`: whole runs side by side in one checkout. Nothing is merged; what they both touch is named. */
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { type Batch, runBatch } from './cli-batch.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-record.ts';
import { FLAGS } from './config-flags.ts';
import type { RunEvent } from './core-event.ts';
import { attempt, fail } from './core-result.ts';
import { compareText } from './core-text.ts';

interface Touch {
  task: number;
  /** Two commands that run together both see a file change. With the same stamp, it was one write. */
  stamp: string | undefined;
}

function stampOf(file: string): string {
  let stamp = 'absent';
  attempt(() => {
    const { ino, size, ctimeMs } = lstatSync(file);
    stamp = `${ino}:${size}:${ctimeMs}`;
  });
  return stamp;
}

/** An edit can fail before it reaches a lease, as when another task has just replaced its text. It was still an attempt. */
function noteAttempts(setup: Setup, note: (path: string) => void): Setup {
  const resolve: Setup['paths']['resolve'] = (path, access, options) => {
    const place = setup.paths.resolve(path, access, options);
    if (place.ok && access === 'write') note(place.value.path);
    return place;
  };
  return { ...setup, paths: { ...setup.paths, resolve } };
}

function collisionsOf(touches: Map<string, Touch[]>): { path: string; tasks: number[] }[] {
  const rows = [...touches].flatMap(([path, all]) => {
    const tasks = [...new Set(all.map(({ task }) => task))].sort((a, b) => a - b);
    const seenByAll = ({ stamp }: Touch): boolean =>
      stamp !== undefined && tasks.every((task) => all.some((it) => it.task === task && it.stamp === stamp));
    // A task may go on to change what it made; it takes two with a write of their own to collide.
    const writers = new Set(all.filter((touch) => !seenByAll(touch)).map(({ task }) => task));
    return writers.size > 1 ? [{ path, tasks }] : [];
  });
  return rows.sort((a, b) => compareText(a.path, b.path));
}

export async function parallelCommand(cli: Cli, words: string[]): Promise<number> {
  if (words.length < 2 || words.some((word) => word.trim() === '' || word === '-'))
    return failEarly(
      cli,
      fail('usage', '--parallel needs two or more tasks, each in its own quotes: --parallel "a" "b".'),
    );
  const setups: Setup[] = [];
  for (const at of words.keys()) {
    const holder = `${cli.flags.holder ?? `process ${process.pid}`}, task ${at + 1}`;
    const setup = await loadRunnableSetup({ ...cli.flags, holder }, cli.env);
    if (!setup.ok) return failEarly(cli, setup);
    setups.push(setup.value);
  }
  const touches = new Map<string, Touch[]>();
  const touch = (path: string, task: number, stamp?: string): void =>
    void touches.set(path, [...(touches.get(path) ?? []), { task, stamp }]);

  let started = 0;
  async function lane({ run }: Batch): Promise<void> {
    while (started < words.length) {
      const [shares, number] = [words.length - started, ++started];
      const setup = noteAttempts(setups[number - 1] as Setup, (path) => touch(path, number));
      const note = (event: RunEvent): void => {
        if (event.type !== 'change') return;
        touch(event.path, number, event.source === 'command' ? stampOf(join(setup.paths.root, event.path)) : undefined);
      };
      await run({ number, task: words[number - 1] as string, shares, setup, watch: (log) => log.record(note) });
    }
  }

  return runBatch(
    cli,
    async (batch) => {
      await Promise.all(Array.from({ length: cli.flags.concurrency ?? FLAGS.concurrency.default }, () => lane(batch)));
      const named = collisionsOf(touches).map(({ path, tasks }) => `\n  ${path}: tasks ${tasks.join(', ')}`);
      const detail = `More than one task wrote or tried to write these files, and nothing was merged:${named.join('')}`;
      return named.length > 0 ? { reason: 'collision', detail } : undefined;
    },
    () => ({ collisions: collisionsOf(touches) }),
  );
}
