/** Finds functions and lines in source text, for the adapters that turn a tool's counts into what never ran. */
import { bareCode } from './eco-source.ts';
import type { Definition, Span, Syntax } from './eco-types-reach.ts';

export interface CountedSpan extends Span {
  ran: boolean;
}

/** What is left of a line that runs nothing of its own: brackets and the like, or a lone `else`. */
const NO_CODE = /^[^\p{L}\p{N}]*(?:else[^\p{L}\p{N}]*)?$/u;
const WORD_CHARACTER = /[\p{L}\p{N}]/gu;
/** A later line of a header, which stands as far left as its first. */
const HEADER_GOES_ON = /^(?:\{|where\b)/;

export const holdsCode = (line: string): boolean => !NO_CODE.test(line);

/** The offset at which each line starts. */
export function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
}

/** The line, from 1, that holds an offset. */
export function lineAt(starts: readonly number[], offset: number): number {
  let low = 0;
  let high = starts.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** How many more brackets a line opens than it closes. */
export function bracketsOpenedBy(line: string): number {
  return (line.match(/[([{]/g)?.length ?? 0) - (line.match(/[)\]}]/g)?.length ?? 0);
}

/** A definition lasts as long as its brackets and its indentation. `first` is the index of its first line. */
function lastLineOf(lines: readonly string[], first: number): number {
  const indent = lines[first]?.search(/\S/) ?? 0;
  let depth = 0;
  let last = first;
  for (let index = first; index < lines.length; index++) {
    const line = lines[index] ?? '';
    const column = line.search(/\S/);
    if (column === -1) continue;
    if (index > first && depth <= 0 && column <= indent && !HEADER_GOES_ON.test(line.slice(column))) break;
    depth += bracketsOpenedBy(line);
    last = index;
  }
  return last;
}

/** Every named function that the text is seen to define, in order. Each spans whole lines. */
export function definitionsIn(text: string, syntax: Pick<Syntax, 'tokens' | 'functionHeaders'>): Definition[] {
  const code = bareCode(text, syntax);
  const lines = code.split('\n');
  const starts = lineStarts(code);
  const found = new Map<number, Definition>();
  for (const match of syntax.functionHeaders.flatMap((header) => [...code.matchAll(header)])) {
    const line = lineAt(starts, match.index);
    const last = lastLineOf(lines, line - 1);
    const to = (starts[last] ?? 0) + (lines[last] ?? '').trimEnd().length;
    if (!found.has(line)) found.set(line, { name: match[1] ?? '', line, from: starts[line - 1] ?? 0, to });
  }
  return [...found.values()].sort((a, b) => a.line - b.line);
}

/** A 1 for each offset that never ran. The innermost span decides, and among equal ones any that ran. */
export function unrunOffsets(length: number, spans: readonly CountedSpan[]): Uint8Array {
  const unrun = new Uint8Array(length);
  const widthOf = ({ from, to }: Span): number => to - from;
  const widestFirst = spans.toSorted((a, b) => widthOf(b) - widthOf(a) || Number(a.ran) - Number(b.ran));
  for (const { from, to, ran } of widestFirst) unrun.fill(ran ? 0 : 1, from, to);
  return unrun;
}

/** The lines none of whose words ran. `code` has no comments. */
export function unrunLinesIn(code: string, spans: readonly CountedSpan[]): number[] {
  const unrun = unrunOffsets(code.length, spans);
  const starts = lineStarts(code);
  return code.split('\n').flatMap((line, index) => {
    const start = starts[index] ?? 0;
    const characters = [...line.matchAll(WORD_CHARACTER)];
    return characters.length > 0 && characters.every((each) => unrun[start + each.index]) ? [index + 1] : [];
  });
}
