/** Decides whether a batch of edits may stay, by setting its checks beside those of the last state that was kept. */
import { listed } from './core-text.ts';
import type { Rules } from './verdict-criteria.ts';
import type { Entry } from './verdict-settle.ts';
import { explain, failures, isKnown, named } from './verdict-standing.ts';

export interface Weight {
  /** Why the batch may not stay. Empty if it may. */
  faults: string[];
  fixed: string[];
  broke: string[];
  failing: string[];
}

export const isRed = ({ standing }: Entry): boolean => standing !== 'passed' && standing !== 'empty';

/** The name of a check, and why it is no pass. */
export function trouble({ command, now, standing, refusal }: Entry): string {
  const known = now && standing !== 'refused' && standing !== 'stale';
  return refusal ?? `\`${now?.step.text ?? command}\` ${known ? explain(now, standing) : 'did not run.'}`;
}

/** Rows that stand for a file that did not load are no tests. */
function testsRun(entry: Entry | undefined): number {
  const report = entry?.now?.report;
  return report ? report.passed + report.failed - report.unloaded.length : 0;
}

function weighCheck(entry: Entry, earlier: Entry | undefined, rules: Rules): Weight {
  const [now, before] = [entry.now, earlier?.now];
  const name = `\`${now?.step.text ?? entry.command}\``;
  const ours = (names: string[]): string[] => names.filter((each) => !isKnown(each, rules.knownFailures));
  const failing = now && isRed(entry) ? ours(failures(now)) : [];
  const [failed, passed] = before ? [ours(failures(before)), named(before, 'passed')] : [[], []];
  const passes = new Set(now ? named(now, 'passed') : []);
  // A test that never got to run before is not broken by failing now, and is fixed by passing.
  const unreached = !before?.report || before.report.unloaded.length > 0 || before.report.unfinished;
  const wasRed = earlier === undefined || isRed(earlier);
  const broke = failing.filter((each) => passed.includes(each) || !(failed.includes(each) || (wasRed && unreached)));
  const fixed = [
    ...failed.filter((each) => passes.has(each) || (!now?.report?.complete && !failing.includes(each))),
    ...(earlier && wasRed && unreached ? [...passes].filter((each) => !passed.includes(each)) : []),
  ];
  if (earlier && wasRed && entry.standing === 'passed' && fixed.length === 0) fixed.push(name.slice(1, -1));
  const readable = entry.standing === 'failed' && failing.length > 0 && !now?.report?.unfinished;
  const [was, is] = [testsRun(earlier), testsRun(entry)];
  const fault =
    isRed(entry) && !readable
      ? `${trouble(entry)} Its results cannot be read test by test.`
      : broke.length > 0
        ? `It broke ${listed(broke, 8)}.`
        : is < was && !rules.allowTestChanges && `Fewer tests ran: ${name} ran ${is} where it ran ${was}.`;
  return { faults: fault ? [fault] : [], fixed: fault ? [] : [...new Set(fixed)], broke, failing };
}

export function weighBatch(before: readonly Entry[], now: readonly Entry[], rules: Rules): Weight {
  const twin = ({ command, index }: Entry) => before.find((each) => each.command === command && each.index === index);
  const weights = now.map((entry) => weighCheck(entry, twin(entry), rules));
  const all = (key: keyof Weight): string[] => weights.flatMap((weight) => weight[key]);
  const [faults, fixed, failing] = [all('faults'), all('fixed'), all('failing')];
  if (faults.length + fixed.length === 0 && failing.length > 0)
    faults.push(`It fixed no test, and ${listed(failing, 8)} still ${failing.length === 1 ? 'fails' : 'fail'}.`);
  return { faults, fixed, broke: all('broke'), failing };
}
