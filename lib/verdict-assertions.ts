/** Finds the statements by which a test can fail, and passes over those that plainly hold whatever the code does. */
import { matchesAny } from './core-glob.ts';
import { isTestFile } from './eco-files.ts';
import { isInSpans } from './eco-source.ts';
import type { Span } from './eco-types-reach.ts';
import { endOfLine } from './edit-text.ts';
import {
  type Block,
  endOfBrackets,
  functionsIn,
  indentOf,
  linesAbove,
  type SourceFile,
  startOfLine,
} from './verdict-source.ts';

/** A whole statement. For a failure, such as `t.Error(…)`, it is the line that decides whether that is reached. */
export interface Assertion extends Span {
  kind: 'assertion' | 'failure' | 'helper';
  /** For a failure under `try`: the failure itself, to go first in that block, since only it shows what is caught. */
  failNow?: string;
}

const ALWAYS_TRUE = /(?:\(|\bassert )\s*true\s*(?:\|\||or\b)|(?:\|\||\bor)\s*true\s*(?:[,)]|$)/i;
const NEVER_TRUE = /^if[ (]+false\b[ )]*(?:[{:]|&&|and\b|$)|(?:&&|\band) false[ )]*[{:]/i;
/** A name that is no member of something else. */
const FREE_NAME = /(?<![\w.$]|->|::)[A-Za-z_$][\w$]*/g;
/** Names that say how to assert, or that are values. */
const NO_OPERAND =
  /^(?:\w*assert\w*|expect\w*|require|refute\w*|self|\$?this|t|true|false|nil|null|none|undefined|be|eq|to|is|not)$/i;
const SAME_ON_BOTH_SIDES = [
  /^[\w.$>-]*(?:eq|same|\.is)\w*!?\((?:t, )?(\$?[a-z_]\w*), \1[,)]/i,
  /^(?:assert!?[ (]|if \(?)(\w+) [=!]=+ \1(?:[,)]| \{|$)/,
];
const INTERPOLATES = /[$#]\{|\bf['"]/;
/** Such a line goes on with a statement that began above it. */
const GOES_ON = /^\s*(?:[.)\]}]|->|(?:else|elif|except|rescue|case|default|finally)\b)/;
/** A helper whose result is kept makes something for the test, whatever it checks on the way. */
const TAKES_RESULT = /(?<![=!<>])= (?:await )?[\w.$>-]*$/;
const AFTER_OPENER = /^.*(?:[;{]|=>|(?:\|\||&&) *\(?(?= *$))\s*/;
/** Ways in which a test may use the project's code without naming any of it. */
const HIDDEN_INPUTS = [
  /^[^{]*\((?!(?:t|self)?\))[^)]*\) *(?:=>|:|\{)/, // a fixture, or a row of a table
  /\b(?:self|this|t)\.(?!assert(?:Equal|True)\b|is\b|true\b)/, // what was set up
  /(?<![\w.])(?:require|\w*assert\w+|expect\w+)\(/, // a module, or an assertion of the project's own
];
const ONE_LINE_IF = /^.*\bif\b.*[):] +$/;
const MAX_HELPER_DEPTH = 3;

function startOfStatement(masked: string, at: number): number {
  const lineStart = startOfLine(masked, at);
  const lead = masked.slice(lineStart, at + 1);
  const afterOpener = ONE_LINE_IF.exec(lead.slice(0, -1)) ?? AFTER_OPENER.exec(lead.slice(0, -1));
  if (afterOpener) return lineStart + afterOpener[0].length;
  const [above] = linesAbove(masked, at);
  const isArgument = above !== undefined && /[,(]\s*$/.test(above.line);
  if (isArgument) return lineAtMost(masked, at, indentOf(lead) - 1);
  return GOES_ON.test(lead) ? lineAtMost(masked, at, indentOf(lead)) : lineStart + indentOf(lead);
}

/** Where the nearest statement above starts that is indented no further than this. */
function lineAtMost(masked: string, at: number, indent: number): number {
  for (const { line, from } of linesAbove(masked, at))
    if (indentOf(line) <= indent && !GOES_ON.test(line)) return from + indentOf(line);
  return 0;
}

function endOfStatement(masked: string, from: number, limit: number): number {
  let at = from;
  while (at < limit && !';)]}'.includes(masked.charAt(at))) {
    if (masked[at] === '\n' && masked[at - 1] !== '\\' && !/^\s*\./.test(masked.slice(at, at + 200))) break;
    at = '([{'.includes(masked.charAt(at)) ? endOfBrackets(masked, at) : at + 1;
  }
  return Math.min(at, limit);
}

/** The `if`, `try` or the like that a failure stands under, or else the failure's own line. */
function guardOf(masked: string, at: number, { bodyFrom }: Block): Span {
  const lineStart = startOfLine(masked, at);
  const lead = masked.slice(lineStart, at + 1);
  const ownGuard = /.*(?=\b(?:if|try)\b)/.exec(lead);
  const outer = ownGuard ? lineStart + ownGuard[0].length : lineAtMost(masked, at, indentOf(lead) - 1);
  const from = outer > bodyFrom ? outer : startOfStatement(masked, at);
  return { from, to: endOfLine(masked, from) };
}

function failureAt({ text, masked }: SourceFile, at: number, statement: Span, test: Block): Assertion {
  const guard = guardOf(masked, at, test);
  if (!/^try *[{:]\s*$/.test(masked.slice(guard.from, guard.to))) return { ...guard, kind: 'failure' };
  const from = guard.to + masked.slice(guard.to).search(/\S/);
  return { from, to: from, kind: 'failure', failNow: `${text.slice(statement.from, statement.to).trim()};` };
}

function isVacuous({ text, masked }: SourceFile, { from, to, kind }: Assertion, test: Block): boolean {
  const code = masked.slice(from, to).trim();
  if (kind === 'helper' || INTERPOLATES.test(text.slice(from, to))) return false;
  if (matchesAny(code, SAME_ON_BOTH_SIDES)) return true;
  if (kind === 'failure') return NEVER_TRUE.test(code);
  const body = masked.slice(test.bodyFrom, test.to);
  const outside = masked.slice(test.bodyFrom, from) + masked.slice(to, test.to);
  const isConstant = (name: string): boolean => {
    const word = name.replaceAll('$', '\\$');
    const uses = outside.match(new RegExp(`(?<![\\w.])${word}\\b`, 'g')) ?? [];
    return uses.length === 1 && new RegExp(`(?<![\\w.])${word} :?= (?:[\\d."]+|[tT]rue)\\s*(?:;|$)`, 'm').test(body);
  };
  const names = code.match(FREE_NAME) ?? [];
  // With no literal either, as in `self.assert_clean()`, it checks something that it is not handed.
  const hasLiteral = /["\d]|\btrue\b/i.test(code);
  const isStandard = /\bassert\b|\bexpect\(|(?:assert_?|\bt\.)(?:eq|true|same|is\b|ok)|\bAssert\./i.test(code);
  return (
    ALWAYS_TRUE.test(code) ||
    (isStandard && hasLiteral && names.every((name) => NO_OPERAND.test(name) || isConstant(name)))
  );
}

function offsetsOf(body: string, patterns: readonly RegExp[]): number[] {
  return patterns.flatMap(({ source }) => Array.from(body.matchAll(new RegExp(source, 'g')), ({ index }) => index));
}

/** The outermost ones, in order. `helpers` are the names of functions that assert. */
export function assertionsIn(file: SourceFile, test: Block, helpers: ReadonlySet<string>): Assertion[] {
  const { masked, syntax } = file;
  const body = masked.slice(test.bodyFrom, test.to);
  // What a function inside the test asserts is found there.
  const inner = Array.from(body.matchAll(syntax.functionStart), ({ groups }) => groups?.name);
  const isHelper = (name: string): boolean => helpers.has(name) && !inner.includes(name);
  const setsUp = (at: number): boolean => TAKES_RESULT.test(body.slice(startOfLine(body, at), at));
  const helperCalls = [...body.matchAll(/\w+/g)].flatMap(({ 0: name, index }) =>
    isHelper(name) && !setsUp(index) ? [index] : [],
  );
  const starts = [
    ...offsetsOf(body, syntax.failures).map((at) => ({ at, kind: 'failure' as const })),
    ...offsetsOf(body, syntax.assertions).map((at) => ({ at, kind: 'assertion' as const })),
    ...helperCalls.map((at) => ({ at, kind: 'helper' as const })),
  ];
  const found: Assertion[] = [];
  let readTo = 0;
  for (const start of starts.sort((a, b) => a.at - b.at)) {
    const at = test.bodyFrom + start.at;
    if (at < readTo) continue;
    readTo = endOfStatement(masked, at, test.to);
    const statement = { from: startOfStatement(masked, at), to: readTo };
    found.push(start.kind === 'failure' ? failureAt(file, at, statement, test) : { ...statement, kind: start.kind });
  }
  return found.filter((assertion) => !isVacuous(file, assertion, test));
}

function testFunctionsIn(file: SourceFile): Block[] {
  const parts = isTestFile(file.path) ? undefined : file.syntax.testsBesideCode?.(file.text);
  return functionsIn(file).filter(({ bodyFrom }) => !parts || isInSpans(bodyFrom, parts));
}

/** The names of the functions in these files that assert, or that call one which does. */
export function assertingHelpers(files: readonly SourceFile[]): Set<string> {
  const functions = files.flatMap((file) => testFunctionsIn(file).map((block) => ({ file, block })));
  const helpers = new Set<string>();
  for (let depth = 0; depth < MAX_HELPER_DEPTH; depth++) {
    for (const { file, block } of functions) {
      if (helpers.has(block.title)) continue;
      const body = file.masked.slice(block.bodyFrom, block.to);
      const callsHelper = body.match(/\w+/g)?.some((name) => helpers.has(name));
      if (callsHelper || matchesAny(body, [...file.syntax.assertions, ...file.syntax.failures]))
        helpers.add(block.title);
    }
  }
  return helpers;
}

/** Whether every name in the test is its own or the language's, so that no change to the project can reach it. */
export function usesNothing({ text, masked, syntax: { standIns } }: SourceFile, { bodyFrom, to }: Block): boolean {
  const body = masked.slice(bodyFrom, to);
  if (!standIns || INTERPOLATES.test(text.slice(bodyFrom, to)) || matchesAny(body, HIDDEN_INPUTS)) return false;
  const declared = standIns.declarations.flatMap((pattern) =>
    Array.from(body.matchAll(pattern), (match) => match[1] ?? ''),
  );
  const known = new Set([
    ...standIns.keywords,
    ...standIns.builtIns,
    ...declared.flatMap((names) => names.split(/[, ]+/)),
  ]);
  return (body.match(FREE_NAME) ?? []).every((name) => known.has(name) || NO_OPERAND.test(name));
}
