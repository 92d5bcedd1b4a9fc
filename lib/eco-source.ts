/** Cuts source text into spans, for the adapters and the verdict that read code without running it. */
import { isObject, parseJson } from './core-json.ts';
import type { Outline } from './eco-types-project.ts';
import type { Span, Syntax } from './eco-types-reach.ts';

/** Spaces in place of everything but line breaks, so that offsets still hold. */
export const blank = (text: string): string => text.replace(/[^\r\n]/g, ' ');

export function withoutComments(text: string, { tokens }: Pick<Syntax, 'tokens'>): string {
  return text.replace(tokens, (token, comment) => (comment ? blank(token) : token));
}

/** With comments and strings both blanked. */
export function bareCode(text: string, { tokens }: Pick<Syntax, 'tokens'>): string {
  return text.replace(tokens, blank);
}

/** Matches `: Type` and `-> Type`. A type starts with a capital, or is one of `builtIns`. */
export function annotationPattern(builtIns: readonly string[]): RegExp {
  const lead = String.raw` ?(?:\??:|->)[ \t]*`;
  const name = String.raw`(?:[A-Z]\w*|${builtIns.join('|')})\b`;
  const parameters = String.raw`(?:[<[][^=\n()]*[>\]]|\[\])?`;
  const alternatives = String.raw`(?: \| \w+)*`;
  const followedBy = String.raw`(?=\s*[,)={:;])`;
  return new RegExp(lead + name + parameters + alternatives + followedBy, 'g');
}

export function spansOf(text: string, pattern: RegExp): Span[] {
  return [...text.matchAll(pattern)].map((match) => ({ from: match.index, to: match.index + match[0].length }));
}

export function isInSpans(offset: number, spans: readonly Span[]): boolean {
  return spans.some(({ from, to }) => from <= offset && offset < to);
}

export function textsAt(text: string, spans: readonly Span[]): string[] {
  return spans.map(({ from, to }) => text.slice(from, to));
}

/** `spans` are in order. One that has no replacement is removed. */
export function replaceSpans(text: string, spans: readonly Span[], replacements: readonly string[]): string {
  return spans.reduceRight(
    (rest, { from, to }, index) => rest.slice(0, from) + (replacements[index] ?? '') + rest.slice(to),
    text,
  );
}

/** Gives `code` the documented examples of `donor`. Only rewritten ones move, since nothing shows where another belongs. */
export function transplantExamples({ code, donor }: { code: string; donor: string }, example: RegExp): string {
  const spans = spansOf(code, example);
  const own = textsAt(code, spans);
  const donated = textsAt(donor, spansOf(donor, example));
  const missing = donated.filter((text) => !own.includes(text));
  const rewritten = spans.filter(({ from, to }) => !donated.includes(code.slice(from, to)));
  return missing.length === rewritten.length ? replaceSpans(code, rewritten, missing) : code;
}

/** The usual kind of outline. The first group of `declaration` is a name, and it must have the `g` and `m` flags. */
export function outlineBy(extensions: readonly string[], declaration: RegExp): Outline {
  return { extensions, names: (text) => Array.from(text.matchAll(declaration), (match) => match[1] ?? '') };
}

/** Gives a JSON manifest these keys of `donor`. The dependencies stay with the code, which may need them. */
export function transplantKeys({ code, donor }: { code: string; donor: string }, keys: readonly string[]): string {
  const own = parseJson(code);
  const donated = parseJson(donor);
  if (!isObject(donated)) return code;
  if (!isObject(own)) return donor;
  if (keys.every((key) => JSON.stringify(donated[key]) === JSON.stringify(own[key]))) return code;
  const settings = Object.fromEntries(keys.map((key) => [key, donated[key]]));
  return JSON.stringify({ ...own, ...settings }, null, 2);
}
