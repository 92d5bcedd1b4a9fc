/** Hides secrets in what is learned from a check, once its output has been read. */
import type { TestReport } from './core-check.ts';
import { foreignToProject, isPassedWord, type Secret } from './core-secret.ts';
import { createMasker, mask } from './core-secret-mask.ts';

export interface Hiding {
  /** Those that may be hidden before the output is read. Hiding `1` or `passed` there would change the results. */
  early: Secret[];
  /** Hides the others, piece by piece. */
  late(piece: string, isLast: boolean): string;
}

export function hidingOf(secrets: readonly Secret[]): Hiding {
  return { early: secrets.filter((each) => !isPassedWord(each)), late: createMasker(secrets.filter(isPassedWord)) };
}

/** A runner's report file has not passed through the mask, and a test may be named after a value. */
export function withNamesHidden(report: TestReport | null, secrets: readonly Secret[]): TestReport | null {
  const hidden = foreignToProject(secrets);
  if (!report || hidden.length === 0) return report;
  const names = Object.keys(report.tests);
  const shown = mask(names.join('\0'), hidden).split('\0');
  const tests: TestReport['tests'] = {};
  for (const [index, status] of Object.values(report.tests).entries()) {
    const name = shown[index] ?? '';
    tests[Object.hasOwn(tests, name) ? `${name} #${index}` : name] = status;
  }
  return { ...report, tests };
}
