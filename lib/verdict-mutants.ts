/** Makes small faults in the changed lines of a file. */

import { oneLine } from './core-text.ts';
import { isInSpans } from './eco-source.ts';
import type { Fault } from './eco-types-source.ts';
import { endOfLine, splitLines } from './edit-text.ts';
import type { Survivor } from './verdict-case.ts';
import { changedLines } from './verdict-changes.ts';
import { type Edit, type SourceFile, startOfLine, withEdits } from './verdict-source.ts';

export interface Mutant {
  file: SourceFile;
  /** Counted from 1. */
  line: number;
  /** What was done, in a few words. */
  change: string;
  edit: Edit;
}

/** An operator between two values. It must have spaces around it, since the same signs mean other things without. */
const spaced = (from: string, to: string): Fault => ({
  from: new RegExp(`(?<=[\\w)\\]"] +)${from.replace(/[+*/]/g, '\\$&')}(?= +\\S| *$)`, 'g'),
  to,
});
/** The same between two names or brackets with no space at all, as gofmt writes it. */
const tight = (from: string, to: string): Fault => ({
  from: new RegExp(`(?<=[a-z)\\]])\\${from}(?=[\\w(])(?<!\\de.)`, 'g'),
  to,
});

const COMMON_FAULTS: readonly Fault[] = [
  { from: /(?<![=!<>])==(?==?(?!=))/g, to: '!=' },
  { from: /!=/g, to: '==' },
  ...[spaced('<', '<='), spaced('<', '>='), spaced('<=', '<'), spaced('<=', '>')],
  ...[spaced('>', '>='), spaced('>', '<='), spaced('>=', '>'), spaced('>=', '<')],
  { from: /(?<=[\w)\]"] |^\s*)&&(?= |$)/g, to: '||' },
  { from: /(?<=[\w)\]"] |^\s*)\|\|(?= |$)/g, to: '&&' },
  ...[spaced('+', '-'), spaced('-', '+'), spaced('*', '/'), spaced('/', '*'), spaced('%', '*')],
  ...[tight('+', '-'), tight('-', '+'), tight('*', '/')],
  ...[spaced('+=', '-='), spaced('-=', '+=')],
  { from: /\btrue\b/g, to: 'false' },
  { from: /\bfalse\b/g, to: 'true' },
  { from: /(?<![\w)\]#!])!(?=[\w(])/g, to: '' },
  { from: /(?<![\w.])\d+(?![\w.])/g, to: '($& + 1)' },
  { from: /(?<![\w.])\d+\.\d+(?![\w.])/g, to: '($& + 1.0)' },
  { from: /(?<=\breturn |[=!]= )"{3,}(?!")/g, to: '""' },
];

/** `before` is the file's original text. */
export function mutantsOf(file: SourceFile, before: string): Mutant[] {
  const { text, masked, syntax } = file;
  if (!syntax.mutation) return [];
  const faults = [...COMMON_FAULTS, ...syntax.mutation.faults];
  const skipped = syntax.mutation.skipped?.(text) ?? [];
  const changed = changedLines(before, text);
  const mutants: Mutant[] = [];
  let lineStart = 0;
  for (const [index, whole] of splitLines(text).entries()) {
    const code = changed.has(index + 1) ? masked.slice(lineStart, lineStart + whole.length).trimEnd() : '';
    for (const { from: pattern, to } of faults) {
      for (const match of code.matchAll(pattern)) {
        const from = lineStart + match.index;
        if (isInSpans(from, skipped)) continue;
        const original = text.slice(from, from + match[0].length);
        const edit = { from, to: from + original.length, text: to.split('$&').join(original) };
        const result = withEdits(whole, [{ ...edit, from: match.index, to: match.index + original.length }]);
        mutants.push({ file, line: index + 1, change: `${oneLine(whole, 120)} → ${oneLine(result, 120)}`, edit });
      }
    }
    lineStart += whole.length;
  }
  return mutants;
}

export function partsOf({ file: { path, text }, line, edit }: Mutant): Survivor {
  return {
    path,
    line,
    head: text.slice(startOfLine(text, edit.from), edit.from).trimStart(),
    was: text.slice(edit.from, edit.to),
    becomes: edit.text,
    tail: text.slice(edit.to, endOfLine(text, edit.to)).trimEnd(),
  };
}
