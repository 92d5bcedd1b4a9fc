/** Keeps what V8 compiled of the bundle's larger parts, so that a later start need not compile them again. */
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Script } from 'node:vm';
import type { Env } from './core-env.ts';
import { writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

/** Supplied by the loader in scripts/bundle.js. A part's name holds a hash of its code. */
declare const $parts: {
  spans: Record<string, [start: number, end: number]>;
  compiled: Map<string, Script>;
  cached?: (name: string) => Buffer | undefined;
};

const WORTH_CHARS = 3000;

/**
 * Gives a function that has this run add what is missing, if it exits 0. V8 rejects what another version of it wrote, and
 * that is then replaced. A cache that fails is done without.
 */
export function openCodeCache(env: Env): () => void {
  const folder = join(acuvoHome(env), 'cache', 'code');
  const fileOf = (name: string): string => `${basename(name, '.js')}.bin`;
  const wanted: string[] = [];

  $parts.cached = (name) => {
    const [start, end] = $parts.spans[name] ?? [0, 0];
    if (end - start < WORTH_CHARS) return undefined;
    wanted.push(name);
    try {
      return readFileSync(join(folder, fileOf(name)));
    } catch {
      return undefined;
    }
  };

  // Only by the end has V8 compiled the functions that a run calls.
  function save(): void {
    const due = [...$parts.compiled].filter(
      ([name, script]) => wanted.includes(name) && script.cachedDataRejected !== false,
    );
    if (due.length === 0) return;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const current = Object.keys($parts.spans).map(fileOf);
      for (const file of readdirSync(folder)) if (!current.includes(file)) rmSync(join(folder, file));
      for (const [name, script] of due)
        writeAtomic(join(folder, fileOf(name)), script.createCachedData(), { mode: 0o600, durable: true });
    } catch {
      // The next start compiles again.
    }
  }
  return () => void process.on('exit', (code) => code === 0 && save());
}
