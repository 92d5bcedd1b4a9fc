/** Lets the user steer a run from another terminal, by writing to `.acuvo/steer.txt`. */

import { renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from './core-event.ts';
import { attempt, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { readUtf8 } from './sys-file.ts';
import type { Hook } from './turn-loop.ts';
import { setAside } from './workspace-aside.ts';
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

/** Gives the file's new name in `.acuvo/`. A line that is written from now on goes to a new file, and is not lost. */
function claimFile(paths: Paths): string | undefined {
  const path = waitingFile(paths);
  if (!path) return undefined;
  try {
    renameSync(path, `${path}.${process.pid}`);
    return `.acuvo/steer.txt.${process.pid}`;
  } catch {
    // Another run in this folder took it first.
    return undefined;
  }
}

export function steerHook(paths: Paths, log: Log): Hook {
  let applied = 0;

  function whyNot(file: Result<string>, turnIsOver: boolean): string | undefined {
    if (!file.ok) return `the file ${file.message}`;
    if (applied >= MAX_STEERS) return `a turn takes at most ${MAX_STEERS}`;
    return turnIsOver ? 'the run ended first' : undefined;
  }

  /** Passes what is waiting on to the model, or tells the user why not and where their words are. */
  function deliver({ turnIsOver }: { turnIsOver: boolean }): undefined {
    const claimed = claimFile(paths);
    if (!claimed) return;
    const file = readUtf8(join(paths.root, claimed), MAX_BYTES);
    const text = file.ok ? file.value.replaceAll('\r\n', '\n').trim() : '';
    const why = whyNot(file, turnIsOver);
    const kept = why ? setAside(paths, [claimed]) : ok(undefined);
    const place = kept.ok ? kept.value : claimed;
    if (kept.ok) attempt(() => rmSync(join(paths.root, claimed)));
    if (why) {
      const sentences = [
        `Steering was not applied, because ${why}.`,
        oneLine(text, 300),
        place && `(kept in ${place})`,
      ];
      log.add({ type: 'notice', text: sentences.filter(Boolean).join(' ') });
    } else if (text) {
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
