/** A file opened for editing: the text the model saw, and a way back to bytes that changes only what was spliced. */
import { isUtf8 } from 'node:buffer';
import { fail, ok, type Result } from './core-result.ts';
import { type Encoding, encodingOf } from './edit-text.ts';

export interface Source {
  text: string;
  /** `unknown` is a file that is not valid UTF-8. Its text has U+FFFD for the bytes that do not decode. */
  encoding: Encoding | 'unknown';
  bom: Buffer;
  /** The bytes that `text` was decoded from. */
  body: Buffer;
  /** The last byte of a UTF-16 file of odd length. */
  oddByte: Buffer;
  /** Where each line of `text` starts. */
  starts: number[];
  /** The line end that `withFinalNewline` added to `text`, and that the file does not have. */
  addedLineEnd: string;
  /** Made by the first loose search, and kept because a patch looks for each of its hunks in the same source. */
  looseText?: LooseText | undefined;
}

/** A source's text without the differences that a loose match forgives. */
export interface LooseText {
  text: string;
  /** Where an offset into this text lies in the source's. */
  sourceOffset(offset: number): number;
}

/** Replaces the source's text from `start` up to `end` with `text`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

function bomLength(file: Buffer, encoding: Encoding): number {
  if (encoding !== 'utf-8') return 2;
  return file[0] === 0xef && file[1] === 0xbb && file[2] === 0xbf ? 3 : 0;
}

/** Unlike `TextDecoder`, this keeps a lone surrogate in UTF-16, so that it is written back as it was. */
function decode(body: Buffer, encoding: Encoding): string {
  if (encoding === 'utf-8') return body.toString('utf8');
  const littleEndian = encoding === 'utf-16be' ? Buffer.from(body).swap16() : body;
  return littleEndian.toString('utf16le');
}

function encode(text: string, encoding: Source['encoding']): Buffer {
  if (encoding === 'unknown') return Buffer.from(text, 'latin1');
  if (encoding === 'utf-8') return Buffer.from(text, 'utf8');
  const littleEndian = Buffer.from(text, 'utf16le');
  return encoding === 'utf-16be' ? littleEndian.swap16() : littleEndian;
}

export function openSource(file: Buffer): Source {
  const encoding = encodingOf(file);
  const isUtf16 = encoding !== 'utf-8';
  const start = bomLength(file, encoding);
  const end = file.length - (isUtf16 ? file.length % 2 : 0);
  const body = file.subarray(start, end);
  const text = decode(body, encoding);
  const starts = [0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return {
    text,
    encoding: isUtf16 || isUtf8(body) ? encoding : 'unknown',
    bom: file.subarray(0, start),
    body,
    oddByte: file.subarray(end),
    starts,
    addedLineEnd: '',
  };
}

/** Lets the last line match like any other. The result of splicing still ends without a line end. */
export function withFinalNewline(source: Source): Source {
  if (source.text === '' || source.text.endsWith('\n')) return source;
  const addedLineEnd = source.text.endsWith('\r') ? '\r\n' : lineEndAt(source, source.text.length);
  const text = source.text + addedLineEnd;
  return { ...source, text, starts: [...source.starts, text.length], addedLineEnd, looseText: undefined };
}

/** The index of the last of the ascending `values` that is at most `limit`, or -1. */
export function lastAtMost(values: readonly number[], limit: number): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The 1-based number of the line that holds `offset`. */
export function lineAt(source: Source, offset: number): number {
  return lastAtMost(source.starts, offset) + 1;
}

/** The line end of the line that holds `offset`, or of the line before when it has none. */
export function lineEndAt(source: Source, offset: number): string {
  const next = source.starts[lineAt(source, offset)] ?? source.starts.at(-1) ?? 0;
  return source.text[next - 2] === '\r' ? '\r\n' : '\n';
}

/** Refuses text that holds a lone surrogate. */
export function checkWellFormed(text: string): Result<string, 'encoding'> {
  const half = /\p{Surrogate}/u.exec(text)?.[0];
  if (!half) return ok(text);
  const why = 'half of a surrogate pair, which no encoding can hold. Send the whole character.';
  return fail('encoding', `the text has a lone ${JSON.stringify(half)}, ${why}`);
}

/** `splices` ascend and do not overlap. */
export function applySplices(source: Source, splices: readonly Splice[]): Result<Buffer, 'encoding'> {
  // In an unknown encoding the bytes are spliced, one character for each, so that those which do not decode survive.
  const byBytes = source.encoding === 'unknown';
  const original = byBytes ? source.body.toString('latin1') + source.addedLineEnd : source.text;
  const offsetOf = byBytes ? byteOffsets(source) : (offset: number) => offset;
  const pieces: string[] = [];
  let copiedTo = 0;
  for (const { start, end, text } of splices) {
    const nonAscii = byBytes && /\P{ASCII}/u.exec(text)?.[0];
    if (nonAscii) {
      const why = 'the file is not valid UTF-8, so its encoding is unknown and only ASCII can be added';
      return fail('encoding', `\`${nonAscii}\` cannot be written: ${why}. Use an escape, or convert the file first.`);
    }
    pieces.push(original.slice(copiedTo, offsetOf(start)), text);
    copiedTo = offsetOf(end);
  }
  let text = pieces.join('') + original.slice(copiedTo);
  if (source.addedLineEnd && text.endsWith('\n')) text = text.slice(0, text.endsWith('\r\n') ? -2 : -1);
  return ok(Buffer.concat([source.bom, encode(text, source.encoding), source.oddByte]));
}

/** The UTF-8 bytes of one UTF-16 unit. Each half of a surrogate pair counts for two of the pair's four. */
function utf8Length(code: number): number {
  if (code < 0x80) return 1;
  const isSurrogate = code >= 0xd800 && code <= 0xdfff;
  return code < 0x800 || isSurrogate ? 2 : 3;
}

/** How many of the bytes at `start`, from one to three, were decoded as one U+FFFD. */
function undecodedLength(body: Buffer, start: number): number {
  let length = 1;
  while (length < 3) {
    const isContinuation = ((body[start + length] ?? 0) & 0xc0) === 0x80;
    if (!isContinuation || body.toString('utf8', start, start + length + 1) !== '\ufffd') break;
    length++;
  }
  return length;
}

/** Gives a function from offsets in the text to offsets in the bytes. It must be called with ascending offsets. */
function byteOffsets({ text, body }: Source): (offset: number) => number {
  let textOffset = 0;
  let byteOffset = 0;
  return (offset) => {
    while (textOffset < offset) {
      const code = text.charCodeAt(textOffset);
      byteOffset += code === 0xfffd ? undecodedLength(body, byteOffset) : utf8Length(code);
      textOffset++;
    }
    return byteOffset;
  };
}
