/** A long text that is held compressed, so that a large table costs little memory and any part of it is quick to get. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';

export interface PackedText {
  append(text: string): void;
  length(): number;
  slice(start: number, end: number): string;
  /** The whole text in order. What was appended in one call is never divided between pieces. */
  pieces(): Iterable<string>;
}

interface Piece {
  start: number;
  end: number;
  packed: Buffer;
}

const PIECE_CHARS = 60_000;

const unpack = ({ packed }: Piece): string => inflateRawSync(packed).toString();

export function packedText(): PackedText {
  const pieces: Piece[] = [];
  let packedLength = 0;
  let tail = '';
  return {
    append(text) {
      tail += text;
      if (tail.length < PIECE_CHARS) return;
      // The copy lets go of zlib's larger output buffer.
      const packed = Buffer.from(deflateRawSync(tail, { level: 1 }));
      pieces.push({ start: packedLength, end: packedLength + tail.length, packed });
      packedLength += tail.length;
      tail = '';
    },
    length: () => packedLength + tail.length,
    slice(start, end) {
      const touched = pieces.filter((piece) => piece.end > start && piece.start < end);
      const textStart = touched[0]?.start ?? packedLength;
      const text = touched.map(unpack).join('') + (end > packedLength ? tail : '');
      return text.slice(start - textStart, end - textStart);
    },
    *pieces() {
      for (const piece of pieces) yield unpack(piece);
      yield tail;
    },
  };
}
