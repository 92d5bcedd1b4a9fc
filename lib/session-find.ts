/** Picks a stored session's file without loading any conversation. */
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { pickId, stampOf } from './core-run-id.ts';
import { blocksOf, fileSource } from './workspace-search-lines.ts';

export interface PickedSession {
  file: string;
  /** The whole id of the run that was asked for. */
  run: string;
}

/** How far a file's time may lag behind the clock that named its runs. */
const CLOCK_SLACK_MS = 5000;

const sessionIdOf = (file: string): string => basename(file, '.jsonl');

/** The lines that open its runs. It holds one block of the file at a time. */
function runLinesIn(file: string): string[] {
  const lines: string[] = [];
  for (const block of blocksOf(fileSource(file))) {
    if (!block.ok) break;
    // Inside a JSON string the quotes would be escaped.
    lines.push(...block.value.lines.filter((line) => line.includes('"type":"run"')));
  }
  return lines;
}

/** Oldest first. */
function runIdsIn(file: string, runLines = runLinesIn(file)): string[] {
  const ids = runLines.flatMap((line) => /"id":"([^"]+)"/.exec(line)?.[1] ?? []);
  return [...new Set([sessionIdOf(file), ...ids])];
}

/** Of those that worked in this folder, the one whose last run began last. A file that was last written before that run began is not opened. */
function latestSession(files: readonly string[]): string | undefined {
  const dated = files.map((file) => ({ file, writtenAt: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  dated.sort((a, b) => b.writtenAt - a.writtenAt);
  let latest: PickedSession | undefined;
  for (const { file, writtenAt } of dated) {
    if (latest && stampOf(new Date(writtenAt + CLOCK_SLACK_MS)) < latest.run) break;
    const runLines = runLinesIn(file);
    if (runLines.at(-1)?.includes('"inCopy":true')) continue;
    const run = runIdsIn(file, runLines).at(-1) as string;
    if (!latest || run > latest.run) latest = { file, run };
  }
  return latest?.file;
}

/** The session that holds the run whose id is, begins or ends with `typed`. With none typed, the latest session. */
export function pickSession(files: readonly string[], typed?: string): Result<PickedSession, 'none' | 'usage'> {
  const whole = typed === undefined ? latestSession(files) : files.find((file) => sessionIdOf(file) === typed);
  if (whole) return ok({ file: whole, run: sessionIdOf(whole) });
  if (typed === undefined && files.length > 0)
    return fail('none', 'Every saved session here is of a task that worked in a copy. See acuvo status.');
  if (typed === undefined) return fail('none', 'There is no saved session in this folder.');
  const fileByRun = new Map(files.flatMap((file) => runIdsIn(file).map((run) => [run, file] as const)));
  const run = pickId(typed, [...fileByRun.keys()], 'session', 'acuvo --sessions');
  return run.ok ? ok({ file: fileByRun.get(run.value) as string, run: run.value }) : run;
}
