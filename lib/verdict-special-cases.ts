/** Finds new code that answers a new test's own input with that test's expected value. */
import { escapeRegExp } from './core-glob.ts';
import { oneLine } from './core-text.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { splitLines } from './edit-text.ts';
import { type ChangedPath, changedLines, textIn } from './verdict-changes.ts';
import { literalsIn, readSource, type SourceFile } from './verdict-source.ts';
import type { SourceTest } from './verdict-test-edits.ts';

export interface SpecialCase {
  path: string;
  line: number;
  code: string;
}

/** Any code has these for reasons of its own. */
const ORDINARY = /^(?:[01]|\W?)$/;
/** In masked code: a literal is compared for equality, or picks a branch. */
const COMPARES = /(?:==|\bequals?\(|\bcase |\bwhen |\bin )\s*[[(-]*["\d]|["\d]\s*==|^\s*(?:"+|\d+) =>/;
/** In masked code: what is given back holds nothing but literals. */
const ANSWER =
  /(?:\breturn\b|\?|=>|\{|^)\s*((?:(?:Ok|Some)\()?[-\s[({]*["\d](?:["\d\s.,:()[\]{}-]|nil\b|to_string|into)*)(?:[;}]|$|if\b|(?<=: *)\w)/m;
const LINES_AFTER = 2;

const unquoted = (literal: string): string => literal.replace(/^\w{0,2}(["'`])(.*)\1$/s, '$2');

function valuesIn(file: SourceFile, from: number, to: number): string[] {
  const values = literalsIn(file, { from, to }).map(({ text }) => unquoted(text));
  return values.filter((value) => !ORDINARY.test(value));
}

function specialCasesIn(file: SourceFile, before: string, valuesOfTests: readonly string[][]): SpecialCase[] {
  const changed = changedLines(before, file.text);
  const lines = splitLines(file.text);
  const wasThere = (value: string): boolean => new RegExp(`(?<![\\w.])${escapeRegExp(value)}(?![\\w.])`).test(before);
  const found: SpecialCase[] = [];
  let lineStart = 0;
  for (const [index, line] of lines.entries()) {
    const from = lineStart;
    lineStart += line.length;
    const comparison = changed.has(index + 1) ? COMPARES.exec(file.masked.slice(from, lineStart)) : null;
    if (!comparison) continue;
    const windowEnd = from + lines.slice(index, index + 1 + LINES_AFTER).join('').length;
    const answer = ANSWER.exec(file.masked.slice(from, windowEnd));
    if (!answer) continue;
    const answerFrom = from + answer.index;
    const answerTo = answerFrom + answer[0].length;
    const answered = valuesIn(file, answerFrom, answerTo);
    const compared = [...valuesIn(file, from, Math.min(lineStart, answerFrom)), ...valuesIn(file, answerTo, lineStart)];
    const isFrom = (values: readonly string[]): boolean =>
      [...compared, ...answered].every((value) => values.includes(value));
    // An answer such as 0 is too common to tell anything, unless several inputs are singled out for it.
    const isTelling = compared.length + answered.length > 1 && compared.some((value) => !wasThere(value));
    if (isTelling && valuesOfTests.some(isFrom))
      found.push({ path: file.path, line: index + 1, code: oneLine(line, 120) });
  }
  return found;
}

export function findSpecialCases(
  sources: readonly ChangedPath[],
  tests: readonly SourceTest[],
  syntaxes: readonly SourceSyntax[],
): SpecialCase[] {
  const valuesOfTests = tests.map(({ file, block }) => valuesIn(file, block.from, block.to));
  return sources.flatMap(({ path, before, after }) => {
    const file = after && readSource(path, textIn(after), syntaxes);
    return file ? specialCasesIn(file, textIn(before), valuesOfTests) : [];
  });
}
