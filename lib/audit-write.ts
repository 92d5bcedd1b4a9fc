/**
 * Writes one redacted line for each run to `.acuvo/audit/<date>.jsonl`. While a run goes, drafts of its line are kept in
 * `.acuvo/running/`, so that its spend still counts if it is killed.
 */
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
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
    return {
      model,
      usd: roundUsd(known.reduce((sum, { usd }) => sum + usd, 0)),
      estimated: own.some(({ basis }) => basis === 'estimated'),
      unknownCalls: own.length - known.length,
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
  let warned = false;
  function warn(why: string): void {
    if (warned) return;
    warned = true;
    log.add({ type: 'notice', text: `This run may be missing from the audit log: ${why}` });
  }

  const mark = processMark();
  log.record(({ type }) => {
    if (type !== 'round' && type !== 'spend' && type !== 'end') return;
    const [audit, running] = [storeFolder(paths, 'audit'), storeFolder(paths, 'running')];
    if (!audit.ok) return warn(audit.message);
    if (!running.ok) return warn(running.message);
    const draft = join(running.value, `${mark}_${id}.jsonl`);
    try {
      if (type !== 'end') return appendRecord(draft, auditLine(log.events, secrets));
      file(audit.value, auditLine(log.events, secrets));
      rmSync(draft, { force: true });
      fileKilledRuns(audit.value, running.value, mark);
    } catch (error) {
      warn(`it ${ioFailure('written', error).message}.`);
    }
  });
}
