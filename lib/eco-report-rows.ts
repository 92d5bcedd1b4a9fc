/**
 * Reads the logs that our own hooks write from inside a runner, one for each process. The first line is the runner's name,
 * each later one is a status, a space and a name, and the last is `end` unless the run was cut short.
 */
import { join } from 'node:path';
import { readReportFile } from './eco-report.ts';
import type { Tally, TestRow } from './eco-types-runner.ts';
import { namesIn } from './sys-file.ts';

const ROW = /^(passed|failed|skipped|unloaded) (.*)/s;

function readLog(tally: Tally, text: string): void {
  const [runner, ...lines] = text.trimEnd().split('\n');
  tally.runner = runner || tally.runner;
  tally.begun = true;
  for (const line of lines) {
    const [, status, name = ''] = ROW.exec(line) ?? [];
    if (status) tally.add(name, status as TestRow['status']);
  }
  if (lines.at(-1) === 'end') tally.close();
  else tally.abandon();
}

/** Reads each file in `folder` whose name ends with `suffix`. */
export function readRowLogs(tally: Tally, folder: string, suffix: string): void {
  const names = namesIn(folder).filter((name) => name.endsWith(suffix));
  for (const name of names.sort()) readLog(tally, readReportFile(join(folder, name)));
}
