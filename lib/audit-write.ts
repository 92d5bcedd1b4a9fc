/**
 * Writes one redacted line for each run to `.acuvo/audit/<date>.jsonl`. While a run goes, drafts of its line are kept in
 * `.acuvo/running/`, so that its spend still counts if it is killed.
 */

import { existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { allOf, type Change, type Log, lastOf, type RunEvent, type StopReason } from './core-event.ts';
import { sumUsd } from './core-money.ts';
import type { CheckReport, Verdict } from './core-outcome.ts';
import { redact } from './core-redact.ts';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { type Secret, unguessable } from './core-secret.ts';
import { clip } from './core-text.ts';
import { outcomeOf } from './session-outcome.ts';
import { isAlive, processMark } from './sys-alive.ts';
import { ioFailure, namesIn, stageFile } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder } from './workspace-store.ts';

export const AUDIT_FORMAT = 1;
const MAX_TASK_CHARS = 2000;
const MAX_CHANGES = 200;
/** Room for the first few drafts of a line. */
const DRAFT_BYTES = 16_000;

/** What one run spent on one model. */
export interface ModelSpend {
  model: string;
  /** The cost of the calls whose cost is known or estimated. */
  usd: number;
  /** Some of `usd` is our estimate. */
  estimated: boolean;
  /** Calls with neither a price nor a token count. */
  unknownCalls: number;
  /** A guess at what those cost. It is too rough to report as spend, and better than nothing for a ceiling. */
  guessedUsd?: number;
}

/** The stored record of one run. It holds no file contents, command output or model prose. */
export type AuditLine = {
  /** The format. */
  v: number;
  /** The run's id. */
  id: string;
  /** When the run began, as an ISO time. */
  at: string;
  /** Redacted and clipped. */
  task: string;
  model: string | null;
  /** `null` in a draft, and for a run with no verdict. */
  verdict: Verdict | null;
  /** `null` in a draft. */
  exitCode: number | null;
  /** A draft says `killed`, which is true if it is ever the run's last line. */
  stoppedBecause: StopReason | 'killed' | null;
  rounds: number;
  /** At most `MAX_CHANGES` of them. */
  changes: Change[];
  /** How many there were in all. */
  changedFiles: number;
  /** With their commands redacted. */
  checks: CheckReport[];
  /** The failing tests that a verified run was allowed. Absent when there are none. */
  oldFailures?: string[];
  /** The changes went to a branch or a patch, and not into this folder. */
  inCopy?: true;
  /** `null` when it is not known. */
  costUsd: number | null;
  tokens: number;
  spend: ModelSpend[];
};

function spendByModel(events: readonly RunEvent[]): ModelSpend[] {
  const spends = allOf(events, 'spend');
  const models = new Set(spends.map(({ model }) => model));
  return [...models].map((model) => {
    const own = spends.filter((spend) => spend.model === model);
    const guessed = own.filter(({ basis }) => basis === 'guessed');
    const guessedUsd = sumUsd(guessed);
    return {
      model,
      usd: sumUsd(own.filter(({ basis }) => basis !== 'guessed')),
      estimated: own.some(({ basis }) => basis === 'estimated'),
      unknownCalls: guessed.length,
      ...(guessedUsd > 0 ? { guessedUsd } : {}),
    };
  });
}

/** A draft, until the log has its `end` event. */
export function auditLine(events: readonly RunEvent[], secrets: readonly Secret[]): AuditLine {
  const outcome = outcomeOf(events);
  const ended = lastOf(events, 'end') !== undefined;
  // Redacted before the final cut, so that no key is cut into a piece that would not be recognised.
  const task = redact((outcome.task ?? '').slice(0, 2 * MAX_TASK_CHARS), secrets);
  // `acuvo verify` runs the commands again, so no everyday word is taken out of them.
  const keys = unguessable(secrets);
  const { passed, preexisting } = outcome.verification;
  return {
    v: AUDIT_FORMAT,
    id: outcome.id ?? '',
    at: lastOf(events, 'run')?.at ?? '',
    task: clip(task, MAX_TASK_CHARS),
    model: outcome.model,
    verdict: ended ? outcome.verdict : null,
    exitCode: ended ? outcome.exitCode : null,
    stoppedBecause: ended ? outcome.stoppedBecause : 'killed',
    rounds: outcome.rounds,
    changes: outcome.changes.slice(0, MAX_CHANGES),
    changedFiles: outcome.changes.length,
    checks: outcome.verification.checks.map((check) => ({ ...check, command: redact(check.command, keys) })),
    ...(passed && preexisting.length > 0 ? { oldFailures: preexisting.map((name) => redact(name, keys)) } : {}),
    ...(lastOf(events, 'run')?.inCopy && { inCopy: true }),
    costUsd: outcome.costUsd,
    tokens: outcome.tokens,
    spend: spendByModel(events),
  };
}

/** A line goes in the file of the day on which its run began. */
function appendToLog(auditFolder: string, line: { at?: unknown }): void {
  const date = /^\d{4}-\d\d-\d\d/.exec(String(line.at))?.[0];
  if (date) appendRecord(join(auditFolder, `${date}.jsonl`), line);
}

/**
 * Moves the last draft of each killed run into the log. Drafts are in `<process mark>_<run id>.jsonl`. Renaming that
 * file to our own mark claims it, so that only one run moves it.
 */
function logKilledRuns(auditFolder: string, draftFolder: string, mark: string): void {
  for (const name of namesIn(draftFolder)) {
    const [owner = '', rest] = name.split('_');
    if (!rest || isAlive(owner)) continue;
    const claimed = join(draftFolder, `${mark}_${rest}`);
    try {
      renameSync(join(draftFolder, name), claimed);
    } catch (error) {
      if (errorCode(error) === 'ENOENT') continue;
      throw error;
    }
    const drafts = readRecords(claimed);
    const last = drafts.ok ? drafts.value.records.at(-1) : undefined;
    if (last) appendToLog(auditFolder, last);
    rmSync(claimed);
  }
}

/** Finds out, before any money is spent, whether a draft can be written. */
export function checkAuditRoom(paths: Paths): Result<void> {
  const folder = storeFolder(paths, 'running');
  if (!folder.ok) return folder;
  try {
    rmSync(stageFile(join(folder.value, 'trial'), Buffer.alloc(DRAFT_BYTES)));
    return ok(undefined);
  } catch (error) {
    return fail('io', `The audit log ${ioFailure('written', error).message}.`);
  }
}

function isPaid(event: RunEvent): boolean {
  return event.type === 'spend' && event.basis !== 'free';
}

/** A round that cost nothing and changed nothing leaves the last draft as good as a new one. */
function outdatesDraft(event: RunEvent): boolean {
  return event.type === 'change' || event.type === 'command' || isPaid(event);
}

/** Writes drafts as the run `id` goes on, and its line when it ends. A failure to write gives one notice. */
export function keepAudit(paths: Paths, log: Log, id: string, secrets: readonly Secret[]): void {
  const mark = processMark();
  let draftPath = '';
  /** How many events the log had when a line was last written. */
  let writtenCount: number | undefined;
  let warned = false;

  function makeFolder(name: string): string {
    const made = storeFolder(paths, name);
    if (!made.ok) throw new Error(made.message.replace(/\.$/, ''));
    return made.value;
  }

  function isDue(event: RunEvent): boolean {
    if (event.type !== 'round') return event.type === 'end' || isPaid(event);
    return writtenCount === undefined || log.events.slice(writtenCount).some(outdatesDraft);
  }

  function writeFinalLine(): void {
    const auditFolder = makeFolder('audit');
    appendToLog(auditFolder, auditLine(log.events, secrets));
    rmSync(draftPath, { force: true });
    logKilledRuns(auditFolder, dirname(draftPath), mark);
  }

  log.record((event) => {
    if (!isDue(event)) return;
    writtenCount = log.events.length;
    try {
      // A command such as `git clean -x` can take the folder away.
      if (!existsSync(draftPath)) draftPath = join(makeFolder('running'), `${mark}_${id}.jsonl`);
      if (event.type === 'end') writeFinalLine();
      else appendRecord(draftPath, auditLine(log.events, secrets));
    } catch (error) {
      if (warned) return;
      warned = true;
      log.add({ type: 'notice', text: `This run's audit line ${ioFailure('written', error).message}.` });
    }
  });
}
