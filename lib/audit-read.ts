/** Reads the audit log, with the latest draft of each run that is still going or was killed. */
import { basename } from 'node:path';
import { AUDIT_FORMAT, type AuditLine } from './audit-write.ts';
import { dig, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, plural } from './core-text.ts';
import { readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storedJournals } from './workspace-store.ts';

export interface Audit {
  /** Newest first, one for each run. */
  lines: AuditLine[];
  /** What could not be read, a sentence each. */
  problems: string[];
}

function isLine({ v, id, at, spend, checks }: JsonObject): boolean {
  const hasSpend = Array.isArray(spend) && spend.every((part) => typeof dig(part, 'usd') === 'number');
  return (
    v === AUDIT_FORMAT &&
    typeof id === 'string' &&
    !Number.isNaN(Date.parse(String(at))) &&
    hasSpend &&
    Array.isArray(checks)
  );
}

/** With `since`, the files of earlier days are not read. */
export function readAudit(paths: Paths, since?: Date): Result<Audit, 'damaged'> {
  const latest = new Map<string, AuditLine>();
  const problems: string[] = [];
  // Drafts come first: a run that ends meanwhile is then found in the log, and its final line replaces its draft.
  for (const store of ['running', 'audit']) {
    const files = storedJournals(paths, store);
    if (!files.ok) return files;
    for (const path of files.value) {
      if (store === 'audit' && since && basename(path) < since.toISOString().slice(0, 10)) continue;
      const [journal, shown] = [readRecords(path), `.acuvo/${store}/${basename(path)}`];
      if (!journal.ok && journal.kind === 'missing') continue;
      if (!journal.ok) return fail('damaged', `${shown} ${journal.message}.`);
      const lines = journal.value.records.filter(isLine) as AuditLine[];
      // A run in another container looks dead from here, so an old draft of it may have been filed while it goes on.
      for (const line of lines) if (!((latest.get(line.id)?.tokens ?? 0) > line.tokens)) latest.set(line.id, line);
      const unread = journal.value.records.length - lines.length + journal.value.damaged.length;
      if (unread > 0 && store === 'audit')
        problems.push(`${shown} has ${plural(unread, 'line')} that this version cannot read.`);
    }
  }
  return ok({ lines: [...latest.values()].sort((a, b) => compareText(b.id, a.id)), problems });
}
