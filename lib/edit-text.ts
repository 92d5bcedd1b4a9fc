/** Turns a file's bytes into the text that people and models see. */

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** Goes by the BOM. `head` is the start of a file, or all of it. */
export function encodingOf(head: Uint8Array): Encoding {
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';
  return 'utf-8';
}

export function isBinary(head: Uint8Array): boolean {
  return encodingOf(head) === 'utf-8' && head.subarray(0, 8192).includes(0);
}

/** For display only: the BOM is dropped, and a byte that does not decode becomes U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** The offset just after the line that holds `offset`, its line end included. */
export function endOfLine(text: string, offset: number): number {
  const lineFeed = text.indexOf('\n', offset);
  return lineFeed < 0 ? text.length : lineFeed + 1;
}

/** Each line keeps its line end, so the pieces join back into the text. A lone CR does not end a line. */
export function splitLines(text: string): string[] {
  const lines: string[] = [];
  let start = 0;
  while (start < text.length) {
    const end = endOfLine(text, start);
    lines.push(text.slice(start, end));
    start = end;
  }
  return lines;
}

export function toLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}
