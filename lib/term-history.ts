/** The messages sent before, in a private file that any number of sessions append to. */

import { renameSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Env } from './core-env.ts';
import { redact } from './core-redact.ts';
import { secretsOfEnvironment } from './core-secret.ts';
import { ioFailure } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import { makeFolders } from './sys-owner.ts';

export interface History {
  /** Oldest first, each once. The file is read on first use, so opening costs nothing. */
  entries(): readonly string[];
  add(text: string): void;
}

const MAX_FILE_BYTES = 1_000_000;
const MAX_ENTRY_CHARS = 50_000;

/** Without a `file`, the history lasts for this session only. */
export function openHistory(file: string | undefined, env: Env, warn: (text: string) => void): History {
  let stored: string[] | undefined;
  const added: string[] = [];
  const secrets = secretsOfEnvironment(env);
  let writable = true;

  function read(path: string): string[] {
    const journal = readRecords(path);
    if (!journal.ok && journal.kind !== 'missing') warn(`The history in ${path} ${journal.message}.`);
    const records = journal.ok ? journal.value.records : [];
    const newer = records.find(({ v }) => typeof v === 'number' && v > 1);
    if (newer) warn(`${path} has entries in format ${newer.v}, which are left out. A newer Acuvo Code reads them.`);
    return records.flatMap(({ v, text }) => (v === 1 && typeof text === 'string' ? [text] : []));
  }

  function store(path: string, text: string): void {
    makeFolders(dirname(path), 0o700);
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    // A full file is set aside whole. Rewriting it could lose what another session is appending.
    if (size > MAX_FILE_BYTES) renameSync(path, `${path}.1`);
    appendRecord(path, { v: 1, text: redact(text, secrets) });
  }

  return {
    entries() {
      stored ??= file ? [...read(`${file}.1`), ...read(file)] : [];
      // A repeated message keeps its latest place.
      const newestFirst = new Set([...stored, ...added].reverse());
      return [...newestFirst].reverse();
    },
    add(text) {
      const repeated = added.at(-1) === text;
      added.push(text);
      if (!file || !writable || repeated || text.length > MAX_ENTRY_CHARS) return;
      try {
        store(file, text);
      } catch (error) {
        writable = false;
        warn(`The history in ${file} ${ioFailure('saved', error).message}.`);
      }
    },
  };
}
