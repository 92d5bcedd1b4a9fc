/**
 * Writes one redacted line for each run to `.acuvo/audit/<date>.jsonl`. While a run goes, drafts of its line are kept in
 * `.acuvo/running/`, so that its spend still counts if it is killed.
 */
import { existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { allOf, type Log, lastOf, type RunEvent } from './core-event.ts';
import { roundUsd } from './core-money.ts';
import { redact } from './core-redact.ts';
import { errorCode } from './core-result.ts';
import { clip } from './core-text.ts';
import { outcomeOf } from './session-outcome.ts';
import { isAlive, processMark } from './sys-alive.ts';
import { ioFailure, namesIn } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder } from './workspace-store.ts';

export const AUDIT_FORMAT = 1;
const MAX_TASK_CHARS = 2000;
const MAX_CHANGES = 200;

function spendByModel(events: readonly RunEvent[]) {
  const spends = allOf(events, 'spend');
  return [...new Set(spends.map(({ model }) => model))].map((model) => {
    const own = spends.filter((spend) => spend.model === model);
    const known = own.filter(({ basis }) => basis !== 'guessed');
    const guessedUsd = roundUsd(own.reduce((sum, { basis, usd }) => sum + (basis === 'guessed' ? usd : 0), 0));
    return {
      model,
      usd: roundUsd(known.reduce((sum, { usd }) => sum + usd, 0)),
      estimated: own.some(({ basis }) => basis === 'estimated'),
      unknownCalls: own.length - known.length,
      // Too rough to report as spend, and better than nothing for a ceiling.
      ...(guessedUsd > 0 ? { guessedUsd } : {}),
    };
  });
}

/** Holds no file contents, command output or model prose. */
export function auditLine(events: readonly RunEvent[], secrets: readonly string[]) {
  const outcome = outcomeOf(events);
  const ended = lastOf(events, 'end') !== undefined;
  return {
    v: AUDIT_FORMAT,
    id: outcome.id ?? '',
    at: lastOf(events, 'run')?.at ?? '',
    task: clip(redact((outcome.task ?? '').slice(0, 2 * MAX_TASK_CHARS), secrets), MAX_TASK_CHARS),
    model: outcome.model,
    verdict: ended ? outcome.verdict : null,
    exitCode: ended ? outcome.exitCode : null,
    stoppedBecause: ended ? outcome.stoppedBecause : 'killed',
    rounds: outcome.rounds,
    changes: outcome.changes.slice(0, MAX_CHANGES),
    changedFiles: outcome.changes.length,
    checks: outcome.verification.checks.map((check) => ({ ...check, command: redact(check.command, secrets) })),
    costUsd: outcome.costUsd,
    tokens: outcome.tokens,
    spend: spendByModel(events),
  };
}

export type AuditLine = ReturnType<typeof auditLine>;

function file(audit: string, line: { at?: unknown }): void {
  const date = /^\d{4}-\d\d-\d\d/.exec(String(line.at))?.[0];
  if (date) appendRecord(join(audit, `${date}.jsonl`), line);
}

/** A draft is named `<process mark>_<run id>.jsonl`. Renaming it claims it, so that only one run files it. */
function fileKilledRuns(audit: string, running: string, mark: string): void {
  for (const name of namesIn(running)) {
    const [owner = '', rest] = name.split('_');
    if (!rest || isAlive(owner)) continue;
    const claimed = join(running, `${mark}_${rest}`);
    try {
      renameSync(join(running, name), claimed);
    } catch (error) {
      if (errorCode(error) === 'ENOENT') continue;
      throw error;
    }
    const drafts = readRecords(claimed);
    const last = drafts.ok ? drafts.value.records.at(-1) : undefined;
    if (last) file(audit, last);
    rmSync(claimed);
  }
}

export function keepAudit(paths: Paths, log: Log, id: string, secrets: readonly string[]): void {
  const mark = processMark();
  let [draft, drafted, warned] = ['', -1, false];

  function folder(name: string): string {
    const made = storeFolder(paths, name);
    if (!made.ok) throw new Error(made.message.replace(/\.$/, ''));
    return made.value;
  }

  function write(ended: boolean): void {
    if (!existsSync(draft)) draft = join(folder('running'), `${mark}_${id}.jsonl`);
    if (!ended) {
      appendRecord(draft, auditLine(log.events, secrets));
      return;
    }
    const audit = folder('audit');
    file(audit, auditLine(log.events, secrets));
    rmSync(draft, { force: true });
    fileKilledRuns(audit, dirname(draft), mark);
  }

  /** A round that cost nothing and changed nothing leaves the last draft as good as a new one. */
  const isNews = (event: RunEvent): boolean =>
    event.type === 'change' || event.type === 'command' || (event.type === 'spend' && event.basis !== 'free');
  log.record((event) => {
    const due =
      event.type === 'end' ||
      (event.type === 'spend' && isNews(event)) ||
      (event.type === 'round' && (drafted < 0 || log.events.slice(drafted).some(isNews)));
    if (!due) return;
    drafted = log.events.length;
    try {
      write(event.type === 'end');
    } catch (error) {
      if (warned) return;
      warned = true;
      log.add({ type: 'notice', text: `This run's audit line ${ioFailure('written', error).message}.` });
    }
  });
}
