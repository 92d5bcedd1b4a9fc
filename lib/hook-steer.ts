/** Lets the user steer a run from another terminal, by writing to `.acuvo/steer.txt`. */
import { renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from './core-event.ts';
import { oneLine } from './core-text.ts';
import { readText } from './sys-file.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

const MAX_STEERS = 3;
const MAX_BYTES = 20_000;

export function steerHook(paths: Paths, log: Log): Hook {
  let applied = 0;

  /** An empty file is one that is still being written. */
  function waiting(): string | undefined {
    try {
      if (!statSync(join(paths.root, '.acuvo/steer.txt'), { throwIfNoEntry: false })?.size) return undefined;
    } catch {
      return undefined;
    }
    const path = storePath(paths, 'steer.txt');
    return path.ok ? path.value : undefined;
  }

  /** Renamed before it is read, so that a line written meanwhile goes to a new file and is not lost. */
  function take(obstacle: string | undefined): undefined {
    const path = waiting();
    if (!path) return;
    const taken = `${path}.${process.pid}`;
    try {
      renameSync(path, taken);
    } catch {
      // Another run in this folder took it first.
      return;
    }
    const file = readText(taken, MAX_BYTES);
    rmSync(taken, { force: true, recursive: true });
    const text = file.ok ? file.value.replaceAll('\r\n', '\n').trim() : '';
    const why = !file.ok ? `the file ${file.message}` : text.includes('\0') ? 'the file is not UTF-8 text' : obstacle;
    if (why)
      log.add({
        type: 'notice',
        text: `Steering was not applied, because ${why}. ${oneLine(text.replaceAll('\0', ''), 300)}`.trim(),
      });
    else if (text) {
      applied++;
      log.add({ type: 'user', from: 'user', text, steer: true });
    }
  }

  return {
    beforeRound: () => take(applied < MAX_STEERS ? undefined : `a turn takes at most ${MAX_STEERS}`),
    beforeFinish: () => (applied < MAX_STEERS && waiting() ? '' : undefined),
    afterTurn: () => take(applied < MAX_STEERS ? 'the run ended first' : `a turn takes at most ${MAX_STEERS}`),
  };
}
