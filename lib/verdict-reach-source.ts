/** What the text of a JavaScript, TypeScript or Python file says about it, without running it. */
import { align } from './edit-align.ts';
import { splitLines } from './edit-text.ts';

export type Language = 'node' | 'python';

/** UTF-16 offsets into a file's text, without its BOM. */
export interface Span {
  from: number;
  to: number;
}

export interface FunctionSpan extends Span {
  name: string;
  entered: boolean;
}

/** Each matches strings as well as comments, so that a comment mark inside a string is passed over. */
const TOKENS: Record<Language, RegExp> = {
  node: /(\/\/.*|\/\*[\s\S]*?\*\/)|\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`/g,
  python:
    /(#.*|^[ \t]*r?(?:"""[\s\S]*?"""|'''[\s\S]*?'''))|"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/gm,
};
const TYPE_STATEMENT =
  /^(?:(?:export )?(?:declare |interface |type )|import type |from (?:typing|__future__) ).*(?:\r?\n[ \t})|].*)*/gm;
const ANNOTATION =
  / ?(?:\??:|->)[ \t]*(?:[A-Z]\w*|string|number|boolean|void|unknown|any|str|int|float|bool|bytes|list|dict|set|tuple)\b(?:[<[][^=\n()]*[>\]]|\[\])?(?: \| \w+)*(?=\s*[,)={:;])/g;
const GUARD =
  /^if[ (]+(?:.*== *)?__name__\b.*|^(?=.*(?:[=!]=|endsWith)).*(?:require\.main\b(?![.?])|process\.argv\[1\]|import\.meta\.url(?: [=!]=|\) [=!]=|\.endsWith)).*|^.*(?:!module\.parent|import\.meta\.main)\b.*/m;
const ARGUMENTS = /\b(?:process\.argv|sys\.argv|argparse)\b/;
const ACTS_AT_TOP = /^(?:(?:await )?[\w.]*\(|(?:if|for|try|switch|with)\b)|\b(?:def|function) main\(/m;

const blank = (text: string): string => text.replace(/[^\r\n]/g, ' ');

export function languageOf(path: string, text: string): Language | undefined {
  if (/\.[cm]?[jt]sx?$/.test(path) || /^#!.*\bnode\b/.test(text)) return 'node';
  return path.endsWith('.py') || /^#!.*\bpython/.test(text) ? 'python' : undefined;
}

/** Comments and docstrings become spaces, so that offsets still hold. */
export function withoutComments(text: string, language: Language): string {
  return text.replace(TOKENS[language], (token, comment) => (comment ? blank(token) : token));
}

function bareCode(text: string, language: Language): string {
  return text.replace(TOKENS[language], blank);
}

/** What is left to run once comments, types and layout are set aside. */
export function behaviourOf(path: string, text: string, language: Language): string {
  const code = withoutComments(text, language);
  const untyped = /\.[cm]?jsx?$/.test(path) ? code : code.replace(TYPE_STATEMENT, '').replace(ANNOTATION, '');
  const lines = untyped.split('\n').map((line) => (language === 'node' ? line.trim() : line.trimEnd()));
  return lines.filter(Boolean).join('\n');
}

/** The line that asks whether the file is the program being run. */
export function guardOf(text: string, language: Language): string | undefined {
  const found = GUARD.exec(bareCode(text, language));
  return found ? text.slice(found.index, found.index + found[0].length).trim() : undefined;
}

/** A module that only offers a parser of arguments is a library. */
export function looksLikeProgram(path: string, text: string, language: Language): boolean {
  if (text.startsWith('#!') || /(?:^|\/)__main__\.py$/.test(path) || guardOf(text, language)) return true;
  const code = bareCode(text, language);
  return ARGUMENTS.test(code) && ACTS_AT_TOP.test(code);
}

/** Every `def`, in order. A body lasts as long as its indentation. */
export function pythonFunctions(text: string): (Span & { name: string; line: number })[] {
  const code = bareCode(text, 'python');
  let [line, counted] = [1, 0];
  return [...code.matchAll(/^([ \t]*)(?:async +)?def +([^\s([]+)/gm)].map(({ 1: indent = '', 2: name = '', index }) => {
    line += code.slice(counted, index).split('\n').length - 1;
    counted = index;
    const end = new RegExp(`\\n[ \\t]{0,${indent.length}}[^\\s)\\]}]`, 'g');
    end.lastIndex = index;
    return { name, line, from: index, to: index + code.slice(index, end.exec(code)?.index).trimEnd().length };
  });
}

/** Where code was added, changed or (as an empty span) removed. */
export function changedSpans(before: string, after: string, language: Language): Span[] {
  const linesOf = (text: string) => splitLines(withoutComments(text, language)).map((line) => line.trimEnd());
  const [older, newer] = [linesOf(before), linesOf(after)];
  const starts = [0];
  for (const line of splitLines(after)) starts.push((starts.at(-1) ?? 0) + line.length);
  return align(older, newer)
    .filter(({ from, to, newFrom, newTo }) => [...older.slice(from, to), ...newer.slice(newFrom, newTo)].some(Boolean))
    .map(({ newFrom, newTo }) => ({ from: starts[newFrom] ?? 0, to: starts[newTo] ?? 0 }));
}

/** The code that runs when the file is started: all but the `skipped` parts, and a Python guard that cannot be true. */
export function topLevelCode(text: string, language: Language, skipped: readonly Span[]): string {
  const cut = (code: string, { from, to }: Span) => code.slice(0, from) + blank(code.slice(from, to)) + code.slice(to);
  const code = skipped.reduce(cut, withoutComments(text, language));
  return bareCode(code.replace(/^if\b(?!.*==.*__main__['"]).*__name__.*(?:\r?\n(?![^\s]).*)*/m, ''), language);
}
