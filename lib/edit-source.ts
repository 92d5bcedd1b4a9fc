/** A file opened for editing: the text the model saw, and a way back to bytes that changes only what was spliced. */
import { isUtf8 } from 'node:buffer';
import { fail, ok, type Result } from './core-result.ts';
import { encodingOf } from './edit-text.ts';

export interface Source {
  text: string;
  /** `unknown` is a file that is not valid UTF-8. Its text has U+FFFD for the bytes that do not decode. */
  encoding: ReturnType<typeof encodingOf> | 'unknown';
  bom: Buffer;
  body: Buffer;
  /** The odd last byte of a UTF-16 file. */
  rest: Buffer;
  /** Where each line of `text` starts. */
  starts: number[];
  /** The line end that `withFinalNewline` lent to `text`. */
  lent: string;
}

/** Offsets are into a source's text. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

export function openSource(file: Buffer): Source {
  const label = encodingOf(file);
  const wide = label !== 'utf-8';
  const start = wide ? 2 : file[0] === 0xef && file[1] === 0xbb && file[2] === 0xbf ? 3 : 0;
  const end = file.length - (wide ? file.length % 2 : 0);
  const body = file.subarray(start, end);
  const text = (label === 'utf-16be' ? Buffer.from(body).swap16() : body).toString(wide ? 'utf16le' : 'utf8');
  const starts = [0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  const encoding = wide || isUtf8(body) ? label : 'unknown';
  return { text, encoding, bom: file.subarray(0, start), body, rest: file.subarray(end), starts, lent: '' };
}

/** Lets the last line match like any other. The result of splicing still ends without a line end. */
export function withFinalNewline(source: Source): Source {
  if (source.text === '' || source.text.endsWith('\n')) return source;
  const lent = source.text.endsWith('\r') ? '\r\n' : lineEndAt(source, source.text.length);
  const text = source.text + lent;
  return { ...source, text, starts: [...source.starts, text.length], lent };
}

/** The index of the last of the ascending `values` that is at most `limit`, or -1. */
export function lastAtMost(values: readonly number[], limit: number): number {
  let low = 0;
  for (let high = values.length; low < high; ) {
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

export function checkWellFormed(text: string): Result<string, 'encoding'> {
  const half = /\p{Surrogate}/u.exec(text)?.[0];
  if (!half) return ok(text);
  const why = 'half of a surrogate pair, which no encoding can hold. Send the whole character.';
  return fail('encoding', `the text has a lone ${JSON.stringify(half)}, ${why}`);
}

/** `splices` ascend and do not overlap. */
export function applySplices(source: Source, splices: readonly Splice[]): Result<Buffer, 'encoding'> {
  const unknown = source.encoding === 'unknown';
  const kept = unknown ? source.body.toString('latin1') + source.lent : source.text;
  const place = unknown ? byteOffsets(source) : (offset: number) => offset;
  const pieces: string[] = [];
  let at = 0;
  for (const { start, end, text } of splices) {
    const foreign = unknown && /\P{ASCII}/u.exec(text)?.[0];
    if (foreign) {
      const why = 'the file is not valid UTF-8, so its encoding is unknown and only ASCII can be added';
      return fail('encoding', `\`${foreign}\` cannot be written: ${why}. Use an escape, or convert the file first.`);
    }
    pieces.push(kept.slice(at, place(start)), text);
    at = place(end);
  }
  let text = pieces.join('') + kept.slice(at);
  if (source.lent && text.endsWith('\n')) text = text.slice(0, text.endsWith('\r\n') ? -2 : -1);
  const body = Buffer.from(text, unknown ? 'latin1' : source.encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return ok(Buffer.concat([source.bom, source.encoding === 'utf-16be' ? body.swap16() : body, source.rest]));
}

/** Maps ascending offsets in the text to offsets in the bytes, where one U+FFFD stands for one to three of them. */
function byteOffsets({ text, body }: Source): (offset: number) => number {
  let at = 0;
  let byte = 0;
  const continues = (size: number) =>
    ((body[byte + size] ?? 0) & 0xc0) === 0x80 && body.toString('utf8', byte, byte + size + 1) === '\ufffd';
  return (offset) => {
    for (; at < offset; at++) {
      const code = text.charCodeAt(at);
      if (code === 0xfffd) byte += continues(1) ? (continues(2) ? 3 : 2) : 1;
      else byte += code < 0x80 ? 1 : code < 0x800 || (code & 0xf800) === 0xd800 ? 2 : 3;
    }
    return byte;
  };
}
