/** Notices what a command changes in ignored folders of data. Those are not saved, so the loss can only be named. */

import { readdirSync } from 'node:fs';
import type { Snapshot } from './checkpoint-scan.ts';
import { statOf } from './checkpoint-store.ts';
import { attempt } from './core-result.ts';

/** Whatever is in these can be made again. */
const GENERATED =
  /(?:^|\/)(?:node_modules|\.?venv|env|target|dist|build|out|coverage|vendor|logs?|te?mp|\.\w[^/]*|_*\w*cache_*|[^/]*\.(?:egg-info|log|tmp|pid|[oa]|so|py[co]|map|tsbuildinfo))$/i;
const MAX_WATCHED = 2000;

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
    if (GENERATED.test(path) || entries.has(path)) continue;
    attempt(() => {
      if (!statOf(root, path)?.isDirectory()) stamps.set(path, stamp(root, path));
      else if (queue.length < MAX_WATCHED)
        for (const name of readdirSync(`${root}/${path}`).slice(0, MAX_WATCHED)) queue.push(`${path}/${name}`);
    });
  }
  return () => [...stamps].flatMap(([path, was]) => (stamp(root, path) === was ? [] : [path]));
}
