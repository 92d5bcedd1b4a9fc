/** Many contents in one append-only file, each found and verified by its hash. */

import { closeSync, constants, fstatSync, fsyncSync, openSync, readSync, writeSync } from 'node:fs';
import { hashBytes } from './git-hash.ts';
import { giveToFolderOwner } from './sys-owner.ts';

/** Each content follows a line with its hash and its size. */
const HEADER = /^([0-9a-f]{40}) (\d{10})\n$/;
const HEADER_BYTES = 52;
const CLOSED = -1;

/** Every method throws what the system throws. The file stays readable even if a command deletes it. */
export class Pack {
  /** Where each content lies in the file, by its hash. */
  readonly index = new Map<string, { offset: number; size: number }>();
  /** Where the last whole content ends. A half-written one after it is written over. */
  size = 0;
  #fd: number;
  #flushedSize: number;

  constructor(path: string, access: 'read' | 'write') {
    const { O_RDONLY, O_RDWR, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
    const accessFlags = access === 'read' ? O_RDONLY : O_RDWR | O_CREAT;
    this.#fd = openSync(path, accessFlags | O_NOFOLLOW | O_NONBLOCK, 0o600);
    if (access === 'write') giveToFolderOwner(path);
    const fileSize = fstatSync(this.#fd).size;
    while (this.size < fileSize) {
      const header = this.#read(this.size, HEADER_BYTES).toString('latin1');
      const [, hash, digits] = HEADER.exec(header) ?? [];
      if (!hash || this.size + HEADER_BYTES + Number(digits) > fileSize) break;
      this.#addToIndex(hash, Number(digits));
    }
    this.#flushedSize = this.size;
  }

  #read(offset: number, size: number): Buffer {
    const bytes = Buffer.allocUnsafe(size);
    const length = readSync(this.#fd, bytes, 0, size, offset);
    return bytes.subarray(0, length);
  }

  #addToIndex(hash: string, size: number): void {
    this.index.set(hash, { offset: this.size + HEADER_BYTES, size });
    this.size += HEADER_BYTES + size;
  }

  /** `undefined` unless the bytes are there and still have this hash. */
  get(hash: string): Buffer | undefined {
    const place = this.index.get(hash);
    if (!place) return undefined;
    const bytes = this.#read(place.offset, place.size);
    return hashBytes(bytes) === hash ? bytes : undefined;
  }

  /** Gives the hash of `bytes`. They are safe from a power cut only after `flush`. */
  put(bytes: Buffer): string {
    const hash = hashBytes(bytes);
    if (this.index.has(hash)) return hash;
    const header = `${hash} ${String(bytes.length).padStart(10, '0')}\n`;
    const record = Buffer.concat([Buffer.from(header), bytes]);
    let written = 0;
    while (written < record.length)
      written += writeSync(this.#fd, record, written, record.length - written, this.size + written);
    this.#addToIndex(hash, bytes.length);
    return hash;
  }

  flush(): void {
    if (this.#flushedSize < this.size) fsyncSync(this.#fd);
    this.#flushedSize = this.size;
  }

  close(): void {
    if (this.#fd !== CLOSED) closeSync(this.#fd);
    this.#fd = CLOSED;
    this.index.clear();
  }
}
