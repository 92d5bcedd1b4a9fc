/** Reads the audit log, with the latest draft of each run that is still going or was killed. */
import { basename } from 'node:path';
import { AUDIT_FORMAT, type AuditLine } from './audit-write.ts';
import { dig, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, plural } from './core-text.ts';
import { isAlive } from './sys-alive.ts';
import { readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storedJournals } from './workspace-store.ts';

export interface Audit {
  /** Newest first, one for each run. */
  lines: AuditLine[];
  /** What could not be read, a sentence each. */
  problems: string[];
}

function isAuditLine({ v, id, at, spend, checks }: JsonObject): boolean {
  const hasTime = !Number.isNaN(Date.parse(String(at)));
  const hasSpend = Array.isArray(spend) && spend.every((part) => typeof dig(part, 'usd') === 'number');
  return v === AUDIT_FORMAT && typeof id === 'string' && hasTime && hasSpend && Array.isArray(checks);
}

/**
 * Of two lines for one run, the one with more tokens is the later. The order of reading cannot say: a run in another
 * container looks dead from here, so an old draft of it may have been moved into the log while it goes on.
 */
function keepLatest(byRun: Map<string, AuditLine>, line: AuditLine): void {
  const isOutdated = (byRun.get(line.id)?.tokens ?? 0) > line.tokens;
  if (!isOutdated) byRun.set(line.id, line);
}

/** The latest draft of each run that is going on now. */
export function liveRuns(paths: Paths): AuditLine[] {
  const files = storedJournals(paths, 'running');
  const live = files.ok ? files.value.filter((path) => isAlive(basename(path).split('_')[0] ?? '')) : [];
  return live.flatMap((path) => {
    const drafts = readRecords(path);
    return drafts.ok ? (drafts.value.records.filter(isAuditLine).slice(-1) as AuditLine[]) : [];
  });
}

/** With `since`, the files of earlier days are not read. */
export function readAudit(paths: Paths, since?: Date): Result<Audit, 'damaged'> {
  const firstDay = since?.toISOString().slice(0, 10) ?? '';
  const byRun = new Map<string, AuditLine>();
  const problems: string[] = [];
  // Drafts come first: a run that ends meanwhile is then found in the log, and its final line replaces its draft.
  for (const store of ['running', 'audit']) {
    const files = storedJournals(paths, store);
    if (!files.ok) return files;
    for (const path of files.value) {
      if (store === 'audit' && basename(path) < firstDay) continue;
      const shownPath = `.acuvo/${store}/${basename(path)}`;
      const journal = readRecords(path);
      if (!journal.ok && journal.kind === 'missing') continue;
      if (!journal.ok) return fail('damaged', `${shownPath} ${journal.message}.`);
      const { records, damaged } = journal.value;
      const lines = records.filter(isAuditLine) as AuditLine[];
      for (const line of lines) keepLatest(byRun, line);
      const unread = records.length - lines.length + damaged.length;
      if (unread > 0 && store === 'audit')
        problems.push(`${shownPath} has ${plural(unread, 'line')} that this version cannot read.`);
    }
  }
  return ok({ lines: [...byRun.values()].sort((a, b) => compareText(b.id, a.id)), problems });
}
