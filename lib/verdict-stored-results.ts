/**
 * Keeps the names of the tests that passed on a tree, for when that tree is the base of a later change. The sandbox hides
 * the folder, so no change can write there; without a sandbox it is not used.
 */
import { createHash } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Observation } from './check-observe.ts';
import { sandboxOf } from './command-launch.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { TestReport } from './core-check.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { dig, isObject, parseJson } from './core-json.ts';
import { attempt } from './core-result.ts';
import { VERSION } from './core-version.ts';
import { isBeyondTests } from './eco-files.ts';
import { hashBytes } from './git-hash.ts';
import { namesIn, readBytes, textOf, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';
import { makeFolders } from './sys-owner.ts';
import { within } from './sys-path.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Side } from './verdict-trial.ts';
import { walkTree } from './workspace-walk.ts';

export interface StoredResults {
  read(side: Side, command: string): TestReport | undefined;
  /** Only a pass that names every test is kept. */
  keep(side: Side, seen: Observation): void;
}

const MAX_KEPT = 100;

/** A digest of the project's own files for each side. */
function digestsOf(root: string, changed: readonly ChangedPath[]): Record<Side, string> {
  const hashes = new Map<string, string>();
  for (const path of walkTree(root).files.filter((each) => !isBeyondTests(each))) {
    const bytes = readBytes(join(root, path), MAX_FILE_BYTES);
    hashes.set(path, bytes.ok ? hashBytes(bytes.value) : bytes.kind);
  }
  const digest = (): string => hashBytes(Buffer.from(JSON.stringify([...hashes].sort())));
  const now = digest();
  for (const { path, before } of changed.filter((each) => !isBeyondTests(each.path))) {
    if (before) hashes.set(path, hashBytes(before));
    else hashes.delete(path);
  }
  return { new: now, base: digest() };
}

function removeOldest(folder: string): void {
  const files = namesIn(folder).map((name) => join(folder, name));
  if (files.length <= MAX_KEPT) return;
  const newestFirst = files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  for (const file of newestFirst.slice(MAX_KEPT)) rmSync(file, { force: true });
}

export async function openStoredResults(
  policy: CommandPolicy,
  changed: readonly ChangedPath[],
): Promise<StoredResults | undefined> {
  const { root } = policy.paths;
  const folder = resolve(acuvoHome(policy.env), 'cache/test-results');
  if (policy.scratch || within(root, folder) !== undefined || (await sandboxOf(policy)) === 'off') return undefined;
  const digests = digestsOf(root, changed);
  const fileFor = (side: Side, command: string): string => {
    const key = createHash('sha256').update(
      [VERSION, root, command, digests[side], ...(policy.passedEnv ?? [])].join('\0'),
    );
    return join(folder, `${key.digest('hex')}.json`);
  };
  return {
    read(side, command) {
      const report = parseJson(textOf(fileFor(side, command)));
      return isObject(dig(report, 'tests')) && dig(report, 'failed') === 0 ? (report as TestReport) : undefined;
    },
    keep(side, { report, result, step }) {
      if (!report?.complete || report.failed > 0 || report.passed === 0 || result.exitCode !== 0) return;
      attempt(() => {
        makeFolders(folder, 0o700);
        writeAtomic(fileFor(side, step.text), JSON.stringify(report));
        removeOldest(folder);
      });
    },
  };
}
