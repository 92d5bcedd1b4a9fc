/** Ways to break a test that any real test notices. Each gives the edits for one test. */

import { isInSpans } from './eco-source.ts';
import type { Span } from './eco-types-reach.ts';
import type { StandIns } from './eco-types-source.ts';
import type { Assertion } from './verdict-assertions.ts';
import { type Block, type Edit, endOfBrackets, literalsIn, type SourceFile, startOfLine } from './verdict-source.ts';

/** A name that is no member, key or parameter. */
const OPERAND = /(?<![\w.$])[A-Za-z_$][\w$]*(?![\w$]|:| ?=(?!=))/g;
/** It may well hold for a value that is simply wrong. */
const NEGATIVE = /\bnot\b|not[A-Z]|Not[A-Z]|!=|doesNot|never/;
const STEERING_LINE = /^\s*(?:if|unless|for|while)\b/;
const HAS_ALTERNATIVE = /\|\||\bor\b/;

/** Makes the test fail wherever it gets as far as an assertion. */
export function failAtAssertions({ masked, syntax }: SourceFile, assertions: readonly Assertion[]): Edit[] {
  const places = new Map(assertions.map(({ from, failNow = syntax.failNow }) => [from, failNow]));
  return [...places].map(([from, failNow]) => {
    const lead = masked.slice(startOfLine(masked, from), from);
    const isExpression = /(?:(?:=>|\|\||&&)[\s(]*|\) +)$/.test(masked.slice(Math.max(0, from - 100), from));
    const statement = lead.trim() ? `${failNow} ` : `${failNow}\n${lead}`;
    return { from, to: from, text: (isExpression && syntax.standIns?.failBefore) || statement };
  });
}

/** The offset after the members, calls and indexes that follow a name. */
function endOfOperand(masked: string, afterName: number): number {
  let at = afterName;
  for (;;) {
    const member = /^\??\.[\w$]+/.exec(masked.slice(at, at + 200));
    if (member) at += member[0].length;
    else if (masked[at] === '(' || masked[at] === '[') at = endOfBrackets(masked, at);
    else return at;
  }
}

/** `undefined` for an assertion that a wrong value need not disturb. */
function operandsOf({ masked }: SourceFile, assertion: Assertion, standIns: StandIns): Span[] | undefined {
  const code = masked.slice(assertion.from, assertion.to);
  const head = assertion.kind === 'assertion' ? standIns.plainAssertion.exec(code) : null;
  if (!head || (NEGATIVE.test(code) && !HAS_ALTERNATIVE.test(code))) return undefined;
  const operands: Span[] = [];
  for (const { 0: name, index } of code.matchAll(OPERAND)) {
    const from = assertion.from + index;
    const isPassed = index < head[0].length || from < (operands.at(-1)?.to ?? 0);
    if (!isPassed && !standIns.keywords.includes(name))
      operands.push({ from, to: endOfOperand(masked, from + name.length) });
  }
  return operands;
}

/** Puts wrong values in place of what the assertions look at. The same expression gets the same value. */
export function wrongOperands(
  file: SourceFile,
  assertions: readonly Assertion[],
  value: 'text' | 'nothing',
): Edit[] | undefined {
  const { standIns } = file.syntax;
  const lists = assertions.map((assertion) => standIns && operandsOf(file, assertion, standIns));
  if (!standIns || lists.includes(undefined)) return undefined;
  const operands = lists.flatMap((list) => list ?? []);
  const texts = operands.map(({ from, to }) => file.text.slice(from, to));
  return operands.map((span, at) => ({
    ...span,
    text: value === 'text' ? standIns.text(texts.indexOf(texts[at] ?? '')) : standIns.nothing,
  }));
}

/** Changes the numbers and strings in the test, inputs and expected ones alike, but none that decides what runs. */
export function otherLiterals(file: SourceFile, { bodyFrom, to }: Block, assertions: readonly Assertion[]): Edit[] {
  const { masked } = file;
  const steers = ({ from }: Span): boolean => {
    if (isInSpans(from, assertions)) return false;
    const lineStart = startOfLine(masked, from);
    const guardsAssertion = assertions.some((each) => each.from > from && startOfLine(masked, each.from) === lineStart);
    return guardsAssertion || STEERING_LINE.test(masked.slice(lineStart, from));
  };
  return literalsIn(file, { from: bodyFrom, to })
    .filter((literal) => !steers(literal))
    .map((literal) => {
      const isNumber = /^\d/.test(literal.text);
      const text = isNumber ? `1${literal.text}` : literal.text.replace(/^(\w{0,2}(?:"""|'''|["'`]))(?=.{3})/s, '$1x');
      return { ...literal, text };
    });
}
