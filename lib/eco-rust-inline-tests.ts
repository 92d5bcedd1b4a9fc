/** Moves tests between two versions of a Rust file, which keeps them beside its code. */
import { replaceSpans, spansOf, textsAt, transplantExamples } from './eco-source.ts';
import type { Span } from './eco-types-reach.ts';

/** Comments, raw strings, strings and characters: a brace in one of them closes nothing. */
const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|b?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/g;
/** `#[cfg(test)]` or `#[test]`, with the attributes before it. */
const TEST_ATTRIBUTES = /(?:#\[[^\]]*\]\s*)*#\[(?:cfg\((?:all\()?test\b[^\]]*|(?:\w+::)*test\b[^\]]*)\]/g;
const DOC_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] *```/gm;

/** The offset after the closing brace or the semicolon of the item that starts at `start`. */
function endOfItem(code: string, start: number): number {
  let depth = 0;
  for (let at = start; at < code.length; at++) {
    const char = code.charAt(at);
    if ('{(['.includes(char)) depth++;
    if ('})]'.includes(char)) depth--;
    if (depth <= 0 && (char === '}' || char === ';')) return at + 1;
  }
  return code.length;
}

/** Each outermost item that exists only for tests, with its attributes. */
export function testItems(text: string): Span[] {
  const code = text.replace(NOT_CODE, (token) => ' '.repeat(token.length));
  const items: Span[] = [];
  for (const attributes of spansOf(code, TEST_ATTRIBUTES)) {
    const isNested = attributes.from < (items.at(-1)?.to ?? 0);
    if (!isNested) items.push({ from: attributes.from, to: endOfItem(code, attributes.to) });
  }
  return items;
}

export function transplantTests({ code, donor }: { code: string; donor: string }): string {
  const own = testItems(code);
  const donated = textsAt(donor, testItems(donor));
  // When the items do not pair up, the donor's go to the end of the file.
  const withItems =
    own.length === donated.length
      ? replaceSpans(code, own, donated)
      : [replaceSpans(code, own, []), ...donated].join('\n');
  return transplantExamples({ code: withItems, donor }, DOC_EXAMPLE);
}
