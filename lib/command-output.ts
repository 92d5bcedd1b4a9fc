/** Cleans a command's output as it streams, and keeps its head and tail in bounded memory. */

import { closeSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { Secret } from './core-secret.ts';
import { createMasker } from './core-secret-mask.ts';
import { giveToFolderOwner, makeFolders } from './sys-owner.ts';

const MAX_SPILL_BYTES = 10_000_000;
const MAX_ESCAPE_CHARS = 2048;

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these match terminal control codes
const CONTROL =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: these match terminal control codes

/**
 * For one stream: bytes in, text out, without control codes or secrets. What the next chunk could complete is held
 * back until then. Call it with no chunk at the end.
 */
export function createCleaner(secrets: readonly Secret[]): (chunk?: Buffer) => string {
  const masked = createMasker(secrets);
  const decoder = new StringDecoder('utf8');
  let heldEscape = '';
  return (chunk) => {
    const raw = heldEscape + (chunk ? decoder.write(chunk) : decoder.end());
    heldEscape = (chunk && UNFINISHED_ESCAPE.exec(raw.slice(-MAX_ESCAPE_CHARS))?.[0]) || '';
    // Codes go first, so that colour in the middle of a secret cannot hide it.
    const text = raw.slice(0, raw.length - heldEscape.length).replace(CONTROL, '');
    return masked(text, chunk === undefined);
  };
}

export interface CapturedOutput {
  head: string;
  /** Empty unless the output was cut. */
  tail: string;
  omittedBytes: number;
  /** The file that holds the output from its first line on. */
  spill: string | null;
  /** False when the file stops short of the end. */
  spillComplete: boolean;
}

/** Owns the spill file from the first overflow until `finish`. */
export class OutputCapture {
  readonly #maxChars: number;
  readonly #spillFile: () => string | undefined;
  #head: string | undefined;
  #recent = '';
  #bytes = 0;
  #spill: { path: string; fd: number; bytes: number } | undefined;

  constructor(maxChars: number, spillFile: () => string | undefined) {
    this.#maxChars = maxChars;
    this.#spillFile = spillFile;
  }

  add(text: string): void {
    const offset = this.#bytes;
    this.#bytes += Buffer.byteLength(text);
    this.#recent += text;
    if (this.#head !== undefined) this.#save(text, offset);
    else if (this.#recent.length > this.#maxChars) {
      // Failures and summaries come last, so the tail gets the larger share.
      const start = this.#recent.slice(0, Math.floor(this.#maxChars / 3)).replace(/[\ud800-\udbff]$/, '');
      const lineEnd = start.lastIndexOf('\n') + 1;
      this.#head = lineEnd > start.length / 2 ? start.slice(0, lineEnd) : start;
      this.#open();
      this.#save(this.#recent, 0);
    } else return;
    this.#recent = this.#recent.slice(Math.max(0, this.#recent.length - this.#maxChars + this.#head.length));
  }

  #open(): void {
    try {
      const path = this.#spillFile();
      if (path === undefined) return;
      makeFolders(dirname(path));
      this.#spill = { path, fd: openSync(path, 'wx', 0o600), bytes: 0 };
      giveToFolderOwner(path);
    } catch {
      // The head and tail still stand, and the result says that there is no file.
    }
  }

  /** Appends only where nothing is missing before `offset`, so the file never has a gap. */
  #save(text: string, offset: number): void {
    if (this.#spill?.bytes !== offset || offset >= MAX_SPILL_BYTES) return;
    const bytes = Buffer.from(text).subarray(0, MAX_SPILL_BYTES - offset);
    try {
      writeFileSync(this.#spill.fd, bytes);
      this.#spill.bytes += bytes.length;
    } catch {
      // A full disk leaves the file short, which `spillComplete` reports.
    }
  }

  finish(): CapturedOutput {
    const head = this.#head;
    if (head === undefined) return { head: this.#recent, tail: '', omittedBytes: 0, spill: null, spillComplete: true };
    if (this.#spill) closeSync(this.#spill.fd);
    const lineStart = this.#recent.indexOf('\n') + 1;
    const tail = this.#recent
      .slice(lineStart < this.#recent.length / 2 ? lineStart : 0)
      .replace(/^[\udc00-\udfff]/, '');
    const omittedBytes = this.#bytes - Buffer.byteLength(head) - Buffer.byteLength(tail);
    return {
      head,
      tail,
      omittedBytes,
      spill: this.#spill?.path ?? null,
      spillComplete: this.#spill?.bytes === this.#bytes,
    };
  }
}
