/** Pools what the ecosystems say about tests. */
import { matchesAny } from './core-glob.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { PackageSupport } from './eco-types-packages.ts';
import type { Language } from './eco-types-reach.ts';
import type { Runner } from './eco-types-runner.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import type { Scripts, Spelling, TestSupport, TextPatterns } from './eco-types-tests.ts';

export const TEST_SUPPORTS: readonly TestSupport[] = ECOSYSTEMS.map(({ tests }) => tests);
export const PACKAGE_SUPPORTS: readonly PackageSupport[] = ECOSYSTEMS.flatMap(({ project }) => project.packages ?? []);
export const SCRIPT_FILES: readonly Scripts[] = TEST_SUPPORTS.flatMap(({ scripts }) => scripts ?? []);

export function patternsFor(kind: keyof TextPatterns): RegExp[] {
  return TEST_SUPPORTS.flatMap(({ patterns }) => patterns?.[kind] ?? []);
}

export function anyEcosystemFinds(kind: keyof TextPatterns, text: string): boolean {
  return TEST_SUPPORTS.some(({ patterns }) => matchesAny(text, patterns?.[kind]));
}

export function respell(kind: keyof Spelling, command: string): string {
  const rewrites = TEST_SUPPORTS.flatMap(({ spelling }) => spelling?.[kind] ?? []);
  return rewrites.reduce((text, { from, to }) => text.replace(from, to), command);
}

export async function loadRunners(): Promise<Runner[]> {
  const lists = await Promise.all(TEST_SUPPORTS.map((support) => support.runners()));
  return lists.flat();
}

/** The languages in which it can be seen what a check ran. */
export function loadLanguages(): Promise<Language[]> {
  return Promise.all(TEST_SUPPORTS.flatMap((support) => support.reach?.() ?? []));
}

export function loadSourceSyntaxes(): Promise<SourceSyntax[]> {
  return Promise.all(ECOSYSTEMS.flatMap(({ project }) => project.source?.() ?? []));
}
