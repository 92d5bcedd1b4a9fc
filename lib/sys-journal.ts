/** Append-only files of JSON Lines that stay readable when a writer is killed, and when there are many writers. */

import { closeSync, constants, fstatSync, fsyncSync, openSync, readSync, truncateSync, writeFileSync } from 'node:fs';
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { ok, type Result } from './core-result.ts';
import { type ReadFailure, readText } from './sys-file.ts';
import { giveToFolderOwner } from './sys-owner.ts';

const MAX_JOURNAL_BYTES = 400_000_000;
const NEWLINE = 10;

export function toLines(records: readonly object[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** Whether the file's last line lacks its line break, as a killed writer can leave it. */
function endsMidLine(fd: number, size: number): boolean {
  const last = Buffer.of(NEWLINE);
  if (size > 0) readSync(fd, last, 0, 1, size - 1);
  return last[0] !== NEWLINE;
}

interface AppendOptions {
  /** Flush to the disk before returning. */
  durable?: boolean;
  /** Nobody else appends to this file, so the part of a line that a full disk let through can be taken off again. */
  soleWriter?: boolean;
}

/** One record or a list, in one write to a private file, on a fresh line even after a torn one. Throws what the system throws. */
export function appendRecord(path: string, value: object, options: AppendOptions = {}): void {
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  const fd = openSync(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
  try {
    const { size } = fstatSync(fd);
    if (size === 0) giveToFolderOwner(path);
    const lines = toLines([value].flat());
    try {
      writeFileSync(fd, endsMidLine(fd, size) ? `\n${lines}` : lines);
    } catch (error) {
      // Windows cuts no file through a handle that appends.
      if (options.soleWriter) truncateSync(path, size);
      throw error;
    }
    if (options.durable) fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

export interface Journal {
  /** In the order in which they were written. */
  records: JsonObject[];
  /** The numbers of the lines that hold no record. */
  damaged: number[];
  /** For each damaged line, how many records precede it. */
  damagedAfter: number[];
}

/** A failure's message continues a sentence that starts with the file's name. */
export function readRecords(path: string): Result<Journal, ReadFailure> {
  const text = readText(path, MAX_JOURNAL_BYTES);
  if (!text.ok) return text;
  const journal: Journal = { records: [], damaged: [], damagedAfter: [] };
  for (const [index, line] of text.value.split('\n').entries()) {
    if (line.trim() === '') continue;
    const record = parseJson(line);
    if (isObject(record)) journal.records.push(record);
    else {
      journal.damaged.push(index + 1);
      journal.damagedAfter.push(journal.records.length);
    }
  }
  return ok(journal);
}
