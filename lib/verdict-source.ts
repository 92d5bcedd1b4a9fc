/** Finds the tests and functions in a source file by their look and their indentation, without parsing it. */
import { blank, replaceSpans, withoutComments } from './eco-source.ts';
import type { Span } from './eco-types-reach.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { endOfLine } from './edit-text.ts';

export interface SourceFile {
  path: string;
  text: string;
  syntax: SourceSyntax;
  /** The text with its comments blanked and its strings filled with quotes. Offsets hold. */
  masked: string;
}

/** A test or a function, with the decorators above it. */
export interface Block extends Span {
  /** Empty where it is not written out. */
  title: string;
  /** The offset after the title. */
  bodyFrom: number;
}

export interface Edit extends Span {
  text: string;
}

const DECORATOR = /^\s*(?:@|#\[|\[[A-Z])/;
/** At the indentation of a block's first line, such a line is still part of the block. */
const CONTINUATION = /^\s*(?:[)\]}{"]|(?:end|rescue|ensure|where)\b)/;

export function readSource(path: string, text: string, syntaxes: readonly SourceSyntax[]): SourceFile | undefined {
  const syntax = syntaxes.find(({ extension }) => extension.test(path));
  if (!syntax) return undefined;
  const masked = text.replace(syntax.tokens, (token, comment) => (comment ? blank(token) : '"'.repeat(token.length)));
  return { path, text, syntax, masked };
}

export const startOfLine = (text: string, offset: number): number =>
  offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;

/** Of a line that is not blank. */
export const indentOf = (line: string): number => line.search(/\S/);

/** The lines that are not blank, from the one above `offset` up to the file's first. */
export function* linesAbove(text: string, offset: number): Generator<{ line: string; from: number }> {
  for (let to = startOfLine(text, offset); to > 0; ) {
    const from = startOfLine(text, to - 1);
    const line = text.slice(from, to);
    if (line.trim()) yield { line, from };
    to = from;
  }
}

function startOfDecorators({ text, masked }: SourceFile, lineStart: number, indent: number): number {
  let start = lineStart;
  for (const { line, from } of linesAbove(masked, lineStart)) {
    if (/\n\s*\n/.test(text.slice(from, start))) break;
    if (indentOf(line) === indent && DECORATOR.test(line)) start = from;
    else if (indentOf(line) <= indent && !/^\s*[)\]]/.test(line)) break;
  }
  return start;
}

function endOfBlock(masked: string, bodyFrom: number, indent: number): number {
  let end = endOfLine(masked, bodyFrom);
  for (let from = end; from < masked.length; from = endOfLine(masked, from)) {
    const line = masked.slice(from, endOfLine(masked, from));
    if (!line.trim()) continue;
    if (indentOf(line) < indent || (indentOf(line) === indent && !CONTINUATION.test(line))) break;
    end = from + line.length;
  }
  return end;
}

function blockAt(file: SourceFile, match: RegExpExecArray, title: string): Block {
  const { masked } = file;
  const lineStart = startOfLine(masked, match.index);
  const indent = indentOf(masked.slice(lineStart, match.index + 1));
  const bodyFrom = match.index + match[0].length;
  return {
    title,
    bodyFrom,
    from: startOfDecorators(file, lineStart, indent),
    to: endOfBlock(masked, bodyFrom, indent),
  };
}

export const isWithin = (inner: Span, outer: Span): boolean =>
  inner !== outer && outer.from <= inner.from && inner.to <= outer.to;

/** In order, so that a test comes before its subtests. */
export function testsIn(file: SourceFile): Block[] {
  const code = withoutComments(file.text, file.syntax);
  const starts = file.syntax.testStarts.flatMap((pattern) => [...code.matchAll(pattern)]);
  const tests: Block[] = [];
  for (const match of starts.sort((a, b) => a.index - b.index)) {
    if (file.masked[match.index] === '"') continue;
    const block = blockAt(file, match, match.groups?.title ?? '');
    // Tests on one line are taken together.
    if (block.from !== tests.at(-1)?.from) tests.push(block);
  }
  return tests;
}

export function functionsIn(file: SourceFile): Block[] {
  const starts = [...file.masked.matchAll(file.syntax.functionStart)];
  return starts.map((match) => blockAt(file, match, match.groups?.name ?? ''));
}

/** The offset after the bracket that closes the one at `open`. */
export function endOfBrackets(masked: string, open: number): number {
  let depth = 0;
  for (let at = open; at < masked.length; at++) {
    if ('([{'.includes(masked.charAt(at))) depth++;
    else if (')]}'.includes(masked.charAt(at))) depth--;
    if (depth === 0) return at + 1;
  }
  return masked.length;
}

/** The numbers and strings in a part of a file, in order. */
export function literalsIn({ text, masked }: SourceFile, span: Span): Edit[] {
  const matches = masked.slice(span.from, span.to).matchAll(/"+|(?<![\w.])\d+(?:\.\d+)?(?![\w.])/g);
  return Array.from(matches, (match) => {
    const from = span.from + match.index;
    const to = from + match[0].length;
    return { from, to, text: text.slice(from, to) };
  });
}

/** `edits` may not overlap. */
export function withEdits(text: string, edits: readonly Edit[]): string {
  const ordered = edits.toSorted((a, b) => a.from - b.from);
  const replacements = ordered.map((edit) => edit.text);
  return replaceSpans(text, ordered, replacements);
}
