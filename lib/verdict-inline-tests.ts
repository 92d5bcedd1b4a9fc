/** Puts a source file's original tests back into its new code, for languages that keep both in one file. */

type Span = [from: number, to: number];

const RUST_TEXT = /\/\/.*|\/\*[\s\S]*?\*\/|b?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/g;
const RUST_TEST = /(?:#\[[^\]]*\]\s*)*#\[(?:cfg\((?:all\()?test\b[^\]]*|(?:\w+::)*test\b[^\]]*)\]/g;
const RUST_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] *```/gm;
const PYTHON_EXAMPLE = /^[ \t]*>>> .*(?:\n(?![ \t\r]*(?:\n|"""|''')).*)*/gm;

const spansOf = (text: string, pattern: RegExp): Span[] =>
  [...text.matchAll(pattern)].map(({ index, 0: match }) => [index, index + match.length]);

/** Each item that exists only for tests, with its attributes, to its closing brace or semicolon. */
function rustTests(text: string): Span[] {
  const code = text.replace(RUST_TEXT, (token) => ' '.repeat(token.length));
  const spans: Span[] = [];
  for (const [from, start] of spansOf(code, RUST_TEST)) {
    if (from < (spans.at(-1)?.[1] ?? 0)) continue;
    let [at, depth] = [start, 0];
    for (; at < code.length; at++) {
      if ('{(['.includes(code[at] as string)) depth++;
      if ('})]'.includes(code[at] as string)) depth--;
      if (depth <= 0 && (code[at] === '}' || code[at] === ';')) break;
    }
    spans.push([from, at + 1]);
  }
  return spans;
}

function splice(text: string, spans: readonly Span[], parts: readonly string[]): string {
  return spans.reduceRight((rest, [from, to], at) => rest.slice(0, from) + (parts[at] ?? '') + rest.slice(to), text);
}

const partsOf = (text: string, spans: readonly Span[]): string[] => spans.map(([from, to]) => text.slice(from, to));

/** Only examples that were rewritten are put back, since nothing shows where a removed one belongs. */
function restoreExamples(before: string, after: string, pattern: RegExp): string {
  const [old, spans] = [partsOf(before, spansOf(before, pattern)), spansOf(after, pattern)];
  const now = partsOf(after, spans);
  const lost = old.filter((part) => !now.includes(part));
  if (lost.length !== now.filter((part) => !old.includes(part)).length) return after;
  return splice(
    after,
    spans,
    now.map((part) => (old.includes(part) ? part : (lost.shift() as string))),
  );
}

export function withOriginalTests(path: string, before: string, after: string): string {
  if (path.endsWith('.py')) return restoreExamples(before, after, PYTHON_EXAMPLE);
  if (!path.endsWith('.rs')) return after;
  const [old, spans] = [partsOf(before, rustTests(before)), rustTests(after)];
  const restored =
    old.length === spans.length ? splice(after, spans, old) : [splice(after, spans, []), ...old].join('\n');
  return restoreExamples(before, restored, RUST_EXAMPLE);
}
