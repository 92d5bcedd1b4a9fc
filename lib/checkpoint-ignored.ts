/** Notices what a command changes in ignored folders of data. Those are not saved, so the loss can only be named. */

import { readdirSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import type { Snapshot } from './checkpoint-scan.ts';
import { statOf } from './checkpoint-store.ts';
import { attempt } from './core-result.ts';
import { isRebuildable } from './eco-generated.ts';

const MAX_WATCHED = 20_000;

const stampOf = (stats: Stats | undefined): string => (stats ? `${stats.size}:${stats.mtimeMs}` : '');

function stamp(root: string, path: string): string {
  try {
    return stampOf(statOf(root, path));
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
      const stats = statOf(root, path);
      if (!stats?.isDirectory()) stamps.set(path, stampOf(stats));
      else if (queue.length < MAX_WATCHED)
        for (const name of readdirSync(`${root}/${path}`).slice(0, MAX_WATCHED)) queue.push(`${path}/${name}`);
    });
  }
  return () => [...stamps].flatMap(([path, was]) => (stamp(root, path) === was ? [] : [path]));
}
