/** Notices what a command changes in ignored folders of data. Those are not saved, so the loss can only be named. */

import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import type { Snapshot } from './checkpoint-scan.ts';
import { statOf } from './checkpoint-store.ts';
import { attempt } from './core-result.ts';
import { isRebuildable } from './eco-generated.ts';

const MAX_WATCHED = 20_000;

function stamp(root: string, path: string): string {
  try {
    const stats = statOf(root, path);
    return stats ? `${stats.size}:${stats.mtimeMs}` : '';
  } catch {
    return '';
  }
}

/** Call before a command. The result gives the ignored files that have been changed or removed since. */
export function watchIgnored(root: string, { ignored, entries }: Snapshot): () => string[] {
  const stamps = new Map<string, string>();
  const queue = [...ignored];
  for (const path of queue) {
    if (isRebuildable(basename(path)) || entries.has(path)) continue;
    attempt(() => {
      if (!statOf(root, path)?.isDirectory()) stamps.set(path, stamp(root, path));
      else if (queue.length < MAX_WATCHED)
        for (const name of readdirSync(`${root}/${path}`).slice(0, MAX_WATCHED)) queue.push(`${path}/${name}`);
    });
  }
  return () => [...stamps].flatMap(([path, was]) => (stamp(root, path) === was ? [] : [path]));
}
