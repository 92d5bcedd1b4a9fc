/** A long list of short texts, held as UTF-8 outside the heap. As strings, a million of them take five times the room. */

export interface TextList {
  push(text: string): void;
  at(index: number): string | undefined;
}

interface Batch {
  bytes: Buffer;
  /** Where each text ends in `bytes`. */
  ends: Uint32Array;
}

const BATCH_TEXTS = 512;

export function textList(): TextList {
  const batches: Batch[] = [];
  let waiting: string[] = [];
  function packWaiting(): void {
    const ends = new Uint32Array(waiting.length);
    for (const [index, text] of waiting.entries()) ends[index] = (ends[index - 1] ?? 0) + Buffer.byteLength(text);
    const bytes = Buffer.alloc(ends.at(-1) ?? 0);
    for (const [index, text] of waiting.entries()) bytes.write(text, ends[index - 1] ?? 0);
    batches.push({ bytes, ends });
    waiting = [];
  }
  return {
    push(text) {
      waiting.push(text);
      if (waiting.length === BATCH_TEXTS) packWaiting();
    },
    at(index) {
      const batch = batches[Math.floor(index / BATCH_TEXTS)];
      if (!batch) return waiting[index - batches.length * BATCH_TEXTS];
      const place = index % BATCH_TEXTS;
      return batch.bytes.toString('utf8', batch.ends[place - 1] ?? 0, batch.ends[place]);
    },
  };
}
