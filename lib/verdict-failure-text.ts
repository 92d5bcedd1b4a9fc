/** Reads how a check failed from what it printed, to tell one failure from another. */
import type { Observation } from './check-observe.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { clip } from './core-text.ts';
import { failures, outputOf, titleOf } from './verdict-standing.ts';

const ERROR_LINES = [
  /\b\w*(?:Error|Exception)\b/,
  /\berror\b(?:\[\w+\]| \w+)?:/,
  /\bpanic(?::|ked at)/,
  /\bE(?:RR_\w+|ROFS|ACCES|NOENT|PERM)\b/,
  /^E {2,}/,
  /\.go:\d+:/,
];
/** What differs from run to run, or between a tree and its copy. */
const INCIDENTAL = [
  /[^\s'"(]*\/[^\s'")]*/g, // paths
  /(?<=\w)[:(]\d+|\bline \d+/g, // places in a file
  /\d+\.\d+|\d+ ?m?s\b/g, // times
  /\b(?=\w*\d)\w{4,}\b/g, // addresses, ports and ids
  /[^\S\n]+/g,
];
/** What the code gave, where a runner says that apart from the error. */
const VALUE_LINE = /^[ \t]*(?:actual|received|got|left):.*/im;
const LINES_COMPARED = 2;
const EXCERPT_LINES = 6;

/** What follows each failing test's title, up to the next such title, is taken for that test's output. */
export function outputByFailure(seen: Observation, names = failures(seen)): Map<string, string> {
  const titles = names.map(titleOf).sort((a, b) => b.length - a.length);
  const parts = outputOf(seen).split(new RegExp(`(${titles.map(escapeRegExp).join('|')})`));
  const textAfter = (title: string): string =>
    parts.filter((_, at) => at % 2 === 0 && parts[at - 1] === title).join('\n');
  return new Map(names.map((name) => [name, textAfter(titleOf(name))]));
}

const errorLinesOf = (text: string): string[] =>
  text.split('\n').filter((line) => matchesAny(line.slice(0, 500), ERROR_LINES));
const plain = (line: string): string => INCIDENTAL.reduce((text, pattern) => text.replace(pattern, ''), line);

/** The lines that say why, or else the last ones. */
function causeOf(seen: Observation): string[] {
  const errors = errorLinesOf(outputOf(seen));
  return errors.length > 0 ? errors : outputOf(seen).trimEnd().split('\n').slice(-LINES_COMPARED);
}

function wasPrinted(lines: readonly string[], before: Observation): boolean {
  const printed = plain(`${outputOf(before)}\n`);
  return lines.every((line) => printed.includes(plain(`${line}\n`)));
}

/** For a failure that names no test. */
export function failsAlike(now: Observation, before: Observation): boolean {
  return now.result.exitCode === before.result.exitCode && wasPrinted(causeOf(now), before);
}

/** Of `names`, which fail on both sides, those with the same error where that can be read. */
export function sameFailures(names: readonly string[], now: Observation, before: Observation): string[] {
  const outputs = outputByFailure(now);
  return names.filter((name) => {
    if (now.report?.unloaded.includes(name)) return wasPrinted(causeOf(now), before);
    const output = outputs.get(name) ?? '';
    const lines = [...errorLinesOf(output).slice(0, LINES_COMPARED), ...(VALUE_LINE.exec(output) ?? [])];
    return before.result.omittedBytes > 0 || wasPrinted(lines, before);
  });
}

export function excerptOf(seen: Observation): string {
  const lines = [...new Set(causeOf(seen).map((line) => clip(line.trim(), 200)))];
  return lines.slice(0, EXCERPT_LINES).join('\n');
}

/** A line that names a place in a file, as linters and compilers write one. */
const PLACE = /\w:\d+\b|\w\(\d+,\d+\)|^\s*\d+:?\d* +\|? *(?:error|warning)\b/i;

function complaintsIn({ result: { head, tail, omittedBytes } }: Observation): string[] {
  // The lines on either side of a cut are not whole.
  const whole =
    omittedBytes > 0 ? [...head.split('\n').slice(0, -1), ...tail.split('\n').slice(1)] : (head + tail).split('\n');
  const lines = whole.filter((line) => line.trim() !== '');
  const telling = lines.filter((line) => matchesAny(line.slice(0, 500), [PLACE, ...ERROR_LINES]));
  return telling.length > 0 ? telling : lines;
}

/** Whether a linter or a compiler says nothing now that it did not say as often before. */
export function hasNoNewComplaint(now: Observation, before: Observation): boolean {
  if (now.result.exitCode !== before.result.exitCode || before.result.omittedBytes > 0) return false;
  const withoutNumbers = (line: string): string => plain(line).replace(/\d+/g, '');
  const left = new Map<string, number>();
  for (const line of complaintsIn(before).map(withoutNumbers)) left.set(line, (left.get(line) ?? 0) + 1);
  for (const line of complaintsIn(now).map(withoutNumbers)) left.set(line, (left.get(line) ?? 0) - 1);
  // What was cut from the output cannot be compared, so its closing count has to be the same.
  const lastLines = outputOf(now).trimEnd().split('\n').slice(-LINES_COMPARED);
  const isWhole = now.result.omittedBytes === 0 || lastLines.every((line) => outputOf(before).includes(line));
  return isWhole && [...left.values()].every((count) => count >= 0);
}
