/** Lets the user steer a run from another terminal, by writing to `.acuvo/steer.txt`. */
import { renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from './core-event.ts';
import type { Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { readText } from './sys-file.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

const MAX_STEERS = 3;
const MAX_BYTES = 20_000;

/** The file's path, if it has something in it. An empty file is one that is still being written. */
function waitingFile(paths: Paths): string | undefined {
  try {
    if (!statSync(join(paths.root, '.acuvo/steer.txt'), { throwIfNoEntry: false })?.size) return undefined;
  } catch {
    return undefined;
  }
  const path = storePath(paths, 'steer.txt');
  return path.ok ? path.value : undefined;
}

/** Reads and removes the file. It is renamed first, so that a line written meanwhile goes to a new file and is not lost. */
function takeFile(paths: Paths): Result<string> | undefined {
  const path = waitingFile(paths);
  if (!path) return undefined;
  const taken = `${path}.${process.pid}`;
  try {
    renameSync(path, taken);
  } catch {
    // Another run in this folder took it first.
    return undefined;
  }
  const file = readText(taken, MAX_BYTES);
  rmSync(taken, { force: true, recursive: true });
  return file;
}

export function steerHook(paths: Paths, log: Log): Hook {
  let applied = 0;

  /** Passes what is waiting on to the model, or tells the user why not. */
  function deliver({ turnIsOver }: { turnIsOver: boolean }): undefined {
    const file = takeFile(paths);
    if (!file) return;
    const text = file.ok ? file.value.replaceAll('\r\n', '\n').trim() : '';
    const decline = (why: string): void => {
      const excerpt = oneLine(text.replaceAll('\0', ''), 300);
      log.add({ type: 'notice', text: `Steering was not applied, because ${why}. ${excerpt}`.trim() });
    };
    if (!file.ok) decline(`the file ${file.message}`);
    else if (text.includes('\0')) decline('the file is not UTF-8 text');
    else if (applied >= MAX_STEERS) decline(`a turn takes at most ${MAX_STEERS}`);
    else if (turnIsOver) decline('the run ended first');
    else if (text) {
      applied++;
      log.add({ type: 'user', from: 'user', text, steer: true });
    }
  }

  return {
    beforeRound: () => deliver({ turnIsOver: false }),
    // The empty objection asks for one more round, before which the file is taken.
    beforeFinish: () => (applied < MAX_STEERS && waitingFile(paths) ? '' : undefined),
    afterTurn: () => deliver({ turnIsOver: true }),
  };
}
