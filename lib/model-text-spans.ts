/** The parts of a reply in which markup is only shown: code and quotations. */

export interface Span {
  start: number;
  end: number;
}

export interface Quote extends Span {
  kind: 'fence' | 'inline' | 'quotation';
}

/** Each kind is a named group. A fence that is never closed runs to the end of the text. */
export const QUOTE_FORMS = [
  /(?<fence>^[ \t]*(?<bars>`{3,}(?![^`\n]*`)|~{3,})[\s\S]*?(?:^[ \t]*\k<bars>[`~]*[ \t]*$|(?![\s\S])))/,
  /(?<inline>(?<!`)(?<ticks>`+)[^`\n]+\k<ticks>)/,
  /(?<quotation>^ {0,3}> .*)/,
];
const KINDS = ['fence', 'inline', 'quotation'] as const;

/** The quote that a match of one of `QUOTE_FORMS` is. */
export function quoteOf({ groups, index, 0: whole }: RegExpExecArray): Quote | undefined {
  const kind = KINDS.find((each) => groups?.[each] !== undefined);
  return kind && { kind, start: index, end: index + whole.length };
}

export const isInside = (at: number, spans: readonly Span[]): boolean =>
  spans.some(({ start, end }) => start <= at && at < end);

/** `spans` are in order, and do not overlap. */
export function without(text: string, spans: readonly Span[]): string {
  const pieces = spans.map(({ start }, at) => text.slice(spans[at - 1]?.end ?? 0, start));
  return pieces.join('') + text.slice(spans.at(-1)?.end ?? 0);
}
