/** Finds the variables that were kept from a check that failed or skipped tests, and that the project reads. */
import { join } from 'node:path';
import type { Observation } from './check-observe.ts';
import { isOwnVariable, withheldVariables } from './command-env.ts';
import type { CommandPolicy } from './command-policy.ts';
import { isLockFile, isProse } from './eco-files.ts';
import { readText } from './sys-file.ts';
import { walkTree } from './workspace-walk.ts';

const MAX_FILE_BYTES = 500_000;
const MAX_FILES = 20_000;
/** What runs a project's CI, its releases or an editor. No test reads it. */
const TOOLING = [/(?:^|\/)\.(?!env|config\/)[^/]+\//, /(?:^|\/)\.(?:gitlab-ci\.yml|travis\.yml|npmrc|yarnrc.*)$/];

/** A name as it is written, or in small letters as the field of a class of settings, which is filled from it. */
function isMentioned(name: string, text: string): boolean {
  if (text.includes(name) && new RegExp(`\\b${name}\\b`).test(text)) return true;
  const field = name.toLowerCase();
  return text.includes(field) && /Settings\b/.test(text) && new RegExp(`^\\s*${field}(?::|$)`, 'm').test(text);
}

/** The texts of the project's own files, one at a time. */
export function* projectTexts(root: string, isWanted: (path: string) => boolean): Iterable<string> {
  for (const path of walkTree(root).files.filter(isWanted).slice(0, MAX_FILES)) {
    const text = readText(join(root, path), MAX_FILE_BYTES);
    if (text.ok) yield text.value;
  }
}

const mayBeRead = (path: string): boolean =>
  !isProse(path) && !isLockFile(path) && !TOOLING.some((pattern) => pattern.test(path));

const noneRead = (): Map<string, string[]> => new Map();

/** The project is read once. What the run writes later shows in the output of the test that it fails. */
function readByProject(names: readonly string[], { scope, paths: { root } }: CommandPolicy): string[] {
  const byRoot = scope.once(noneRead);
  const known = byRoot.get(root);
  if (known) return known;
  const found = new Set<string>();
  for (const text of projectTexts(root, mayBeRead))
    for (const name of names) if (isMentioned(name, text)) found.add(name);
  byRoot.set(root, [...found]);
  return [...found];
}

export function withheldFrom({ step, result, report }: Observation, policy: CommandPolicy): string[] {
  const fellShort = result.exitCode !== 0 || Boolean(report?.skipped);
  const isTest = step.kind === 'test' || report !== null;
  if (!fellShort || !isTest || result.ended === 'not-started' || result.ended === 'aborted') return [];
  const canBePassed = (name: string): boolean =>
    /^\w+$/.test(name) && Boolean(policy.env[name]) && !isOwnVariable(name);
  const names = withheldVariables(policy).filter(canBePassed);
  if (names.length === 0) return [];
  const read = readByProject(names, policy);
  const isRead = (name: string): boolean => read.includes(name) || isMentioned(name, result.head + result.tail);
  return names.filter((name) => isRead(name) && !Object.hasOwn(step.env, name)).sort();
}
