/** What the readers of test reports have in common. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { TestStatus } from './core-check.ts';
import type { Counts, ObstacleSign } from './eco-types-runner.ts';
import { readText, textOf } from './sys-file.ts';

export interface JunitCase {
  className: string;
  name: string;
  status: TestStatus;
  /** The type of its failure or error, or empty. */
  problem: string;
}

/** Past this many names, tests are only counted, so that memory is bounded. */
export const MAX_NAMES = 200_000;
const MAX_REPORT_BYTES = 100_000_000;
const TOTAL = /(\d+) (x?pass|x?fail|error|cancel|skip|pend|todo|ignor|(?:un)?expected)/gi;
const ATTRIBUTE = /\s+([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/gy;
const MAX_CODE_POINT = 0x10ffff;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

/** Empty for a file that is missing or too large. */
export function readReportFile(path: string): string {
  const text = readText(path, MAX_REPORT_BYTES);
  return text.ok ? text.value : '';
}

/** Reads a report file of ours and removes it, so that a later run in the same command is not read from it. */
export function takeReportFile(path: string): string {
  const text = readText(path, MAX_REPORT_BYTES);
  if (!text.ok) return '';
  rmSync(path, { force: true });
  return text.value;
}

/** The texts of the files that have one of these names in one of these folders. */
export function textsIn(folders: readonly string[], names: readonly string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => textOf(join(folder, name))));
}

/** Reads any runner's word or mark for a result. One that is not known is a failure. */
export function statusOf(word: string): TestStatus {
  if (/^(?:skip|pend|todo|xfail|ignor|expected|disabled|-)/i.test(word)) return 'skipped';
  return /^(?:x?pass|ok|[✔✓√▶])/i.test(word) ? 'passed' : 'failed';
}

export const noCounts = (): Counts => ({ passed: 0, failed: 0, skipped: 0 });

/** Reads totals such as `1 failed, 4 passed` or `failures=1`. What is left of a given total has passed. */
export function countsIn(text: string, total?: number): Counts {
  const counts = noCounts();
  const numbersFirst = text.replace(/([a-z][a-z ]*)[=:] ?(\d+)/gi, '$2 $1');
  for (const [, count, word = ''] of numbersFirst.matchAll(TOTAL)) counts[statusOf(word)] += Number(count);
  if (total) counts.passed = Math.max(0, total - counts.failed - counts.skipped);
  return counts;
}

function decodeEntity(entity: string, name: string): string {
  if (!name.startsWith('#')) return ENTITIES[name] ?? entity;
  const code = Number(name.replace('#', '0'));
  return code <= MAX_CODE_POINT ? String.fromCodePoint(code) : entity;
}

/** The attributes of the tag that `element` starts inside of. */
export function attributesIn(element: string): Record<string, string> {
  const attributes = [...element.matchAll(ATTRIBUTE)].map(([, name, double, single]) => [
    name,
    (double ?? single ?? '').replace(/&(#?\w+);/g, decodeEntity),
  ]);
  return Object.fromEntries(attributes);
}

/** Scans for the cases and builds no tree, so a report that was cut short still gives those that it has. */
export function junitCases(xml: string): JunitCase[] {
  const withoutOutput = xml.replace(/<!\[CDATA\[.*?(?:\]\]>|$)|<!--.*?(?:-->|$)/gs, '');
  const elements = withoutOutput.split('<testcase').slice(1);
  return elements.map((element) => {
    const { classname = '', name = '' } = attributesIn(element);
    // What follows a case with no end tag belongs to its suite.
    const inside = element.slice(0, element.indexOf('</testcase>') + 1);
    const [, outcome = 'ok', rest = ''] = /<(failure|error)\b(.*)/s.exec(inside) ?? /<(skipped)\b/.exec(inside) ?? [];
    return { className: classname, name, status: statusOf(outcome), problem: attributesIn(rest).type ?? '' };
  });
}

/** The line in which a shell, or a tool that words it as shells do, says that a program is missing. */
export function programNotFound(speaker: RegExp): ObstacleSign {
  const prefix = `(?:\\S*/)?(?:${speaker.source}): (?:(?:line )?\\d+: )?`;
  const complaint = '(?:(?:command )?not found|No such file or directory)';
  return { missing: 'program', pattern: new RegExp(`^${prefix}['‘]?([\\w.+-]+)['’]?: ${complaint}$`) };
}
