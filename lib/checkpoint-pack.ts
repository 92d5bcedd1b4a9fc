/** Many contents in one append-only file, each found and verified by its hash. */
import { closeSync, constants, fstatSync, fsyncSync, openSync, readSync, writeSync } from 'node:fs';
import { hashBytes } from './git-hash.ts';

const HEADER = /^([0-9a-f]{40}) (\d{10})\n$/;
const HEADER_BYTES = 52;

/** Every method throws what the system throws. The file stays readable even if a command deletes it. */
export class Pack {
  readonly index = new Map<string, [offset: number, size: number]>();
  /** Where the last whole content ends. A torn one after it is written over. */
  size = 0;
  #fd: number;
  #flushed: number;

  constructor(path: string, access: 'read' | 'write') {
    const { O_RDONLY, O_RDWR, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
    this.#fd = openSync(path, (access === 'read' ? O_RDONLY : O_RDWR | O_CREAT) | O_NOFOLLOW | O_NONBLOCK, 0o600);
    const end = fstatSync(this.#fd).size;
    while (this.size < end) {
      const [, hash, digits] = HEADER.exec(this.#read(this.size, HEADER_BYTES).toString('latin1')) ?? [];
      if (!hash || this.size + HEADER_BYTES + Number(digits) > end) break;
      this.#note(hash, Number(digits));
    }
    this.#flushed = this.size;
  }

  #read(offset: number, size: number): Buffer {
    const bytes = Buffer.allocUnsafe(size);
    return bytes.subarray(0, readSync(this.#fd, bytes, 0, size, offset));
  }

  #note(hash: string, size: number): void {
    this.index.set(hash, [this.size + HEADER_BYTES, size]);
    this.size += HEADER_BYTES + size;
  }

  /** `undefined` unless the bytes are there and still have this hash. */
  get(hash: string): Buffer | undefined {
    const place = this.index.get(hash);
    const bytes = place && this.#read(...place);
    return bytes && hashBytes(bytes) === hash ? bytes : undefined;
  }

  put(bytes: Buffer): string {
    const hash = hashBytes(bytes);
    if (this.index.has(hash)) return hash;
    const record = Buffer.concat([Buffer.from(`${hash} ${String(bytes.length).padStart(10, '0')}\n`), bytes]);
    for (let at = 0; at < record.length; ) at += writeSync(this.#fd, record, at, record.length - at, this.size + at);
    this.#note(hash, bytes.length);
    return hash;
  }

  flush(): void {
    if (this.#flushed < this.size) fsyncSync(this.#fd);
    this.#flushed = this.size;
  }

  close(): void {
    if (this.#fd >= 0) closeSync(this.#fd);
    this.#fd = -1;
    this.index.clear();
  }
}
