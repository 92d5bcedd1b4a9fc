/** Tables of changes, each with what the verdict should learn of it from watching real commands. */
import assert from 'node:assert/strict';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { observe } from '../../lib/check-observe.ts';
import { loadLanguages } from '../../lib/eco-patterns.ts';
import { judgeReach } from '../../lib/verdict-reach.ts';
import { project } from './commands.js';

const languages = await loadLanguages();
/** Longer than a tick of the file system's clock. */
const TICK_MS = 20;

const bytes = (content) => Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));

export function optionsFor(policy) {
  const limits = { timeoutMs: 240_000, maxChars: 20_000 };
  return { policy, signal: new AbortController().signal, secrets: [], spillFile: () => undefined, ...limits };
}

/** What the verdict makes of the traces. `change` is the code that changed, and `tests` the tests. */
export function judge(policy, { files = {}, change, tests = {} }, traces) {
  const versions = (contents) =>
    Object.entries(contents).map(([path, after]) => ({
      path,
      before: path in files ? bytes(files[path]) : null,
      after: bytes(after),
    }));
  return judgeReach(policy.paths, versions(change), traces, languages, versions({ ...change, ...tests }));
}

/** Runs the commands, which must pass, on `files` with `change` and `tests` applied. `later` is written after those. */
export async function reach({ files = {}, change, tests, later = {}, run, links = {}, env }) {
  const { root, policy, steps } = project({ ...files, ...change, ...tests }, { env, shell: true });
  for (const [link, target] of Object.entries(links)) symlinkSync(target, join(root, link));
  for (const [path, text] of Object.entries(later)) {
    await sleep(TICK_MS);
    writeFileSync(join(root, path), text);
  }
  const traces = [];
  let output = '';
  let warnings = 0;
  for (const step of steps(run)) {
    const seen = await observe(step, { ...optionsFor(policy), changed: Object.keys(change) });
    assert.equal(seen.result.exitCode, 0, seen.result.head);
    output += seen.result.head;
    warnings += seen.warnings;
    traces.push(seen.trace);
  }
  return { ...judge(policy, { files, change, tests }, traces), output, warnings };
}

export function table(title, options, base, rows) {
  describe(title, { ...options, concurrency: 2 }, () => {
    for (const [name, { gaps = [], untested, unentered, lines, output, ...row }] of Object.entries(rows))
      test(name, async () => {
        const found = await reach({ ...base, ...row, files: { ...base.files, ...row.files } });
        const kinds = found.gaps.map(({ kind }) => kind);
        const unreached = Object.fromEntries([...found.unreachedLines].map(([path, each]) => [path, [...each]]));
        assert.deepEqual(kinds, gaps);
        if (untested) assert.deepEqual(found.untested, untested);
        if (unentered)
          assert.deepEqual(
            found.unenteredFunctions.map(({ label }) => label),
            unentered,
          );
        if (lines) assert.deepEqual(unreached, lines);
        if (output) assert.equal(found.output, output);
      });
  });
}
