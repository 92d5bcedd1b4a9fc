/** Replaces one piece of a file's text with another, and changes no other byte. */

import { fail, ok, type Result } from './core-result.ts';
import { checkMostKept } from './edit-abridged.ts';
import { describeMiss, describePlaces, MAX_COUNTED } from './edit-explain.ts';
import { findMatches, type Match, type Tolerance } from './edit-match.ts';
import { checkComplete } from './edit-placeholder.ts';
import { applySplices, checkWellFormed, lineAt, openSource, type Source, withFinalNewline } from './edit-source.ts';
import { lineEdit, splicesFor } from './edit-splice.ts';
import { isBinary, splitLines, toLf } from './edit-text.ts';

export interface Replaced {
  bytes: Buffer;
  /** How many places were changed. */
  count: number;
  /** The first changed line, 1-based. */
  line: number;
  /** What had to be forgiven for the old text to match. */
  how: Tolerance;
}

type Refusal = 'no-match' | 'ambiguous' | 'unchanged' | 'encoding' | 'binary' | 'empty' | 'placeholder';

interface Replacement {
  oldText: string;
  newText: string;
  /** Change every match, where otherwise more than one is refused. */
  all: boolean;
  /** The old text starts at the start of a line. */
  wholeLines: boolean;
}

const LINE_NUMBER = /^ *\d+\t/;

export function replaceText(file: Buffer, oldText: string, newText: string, all: boolean): Result<Replaced, Refusal> {
  if (isBinary(file)) return fail('binary', 'it is a binary file, and only text can be edited.');
  if (oldText === '') {
    return fail('empty', 'old_string is empty. Give the text to replace, or use write_file for a whole file.');
  }
  if (oldText === newText) return fail('unchanged', 'old_string and new_string are the same.');
  const formed = checkWellFormed(`${oldText}\n${newText}`);
  if (!formed.ok) return formed;
  const source = openSource(file);
  const replaced = replaceIn(source, { oldText, newText, all, wholeLines: false });
  if (replaced) return replaced;
  if (!isNumbered(oldText))
    return fail('no-match', `old_string was not found. ${describeMiss(source, oldText, newText)}`);

  const bare = { oldText: withoutNumbers(oldText), newText: withoutNumbers(newText) };
  const retried = bare.oldText === '' ? undefined : replaceIn(source, { ...bare, all, wholeLines: true });
  if (retried) return retried;
  const hint = "Leave out read_file's line numbers: they are not in the file.";
  return fail('no-match', `old_string was not found. ${hint} ${describeMiss(source, bare.oldText, bare.newText)}`);
}

/** Undefined when nothing matches. */
function replaceIn(opened: Source, replacement: Replacement): Result<Replaced, Refusal> | undefined {
  const { oldText, newText, all, wholeLines } = replacement;
  const edit = lineEdit(oldText, newText);
  const query = { oldText, newLines: edit.newLines, wholeLines, maxExact: all ? undefined : MAX_COUNTED };
  let source = opened;
  let matches = findMatches(source, query);
  if (matches.length === 0 && oldText.endsWith('\n') && !source.text.endsWith('\n')) {
    source = withFinalNewline(source);
    matches = findMatches(source, query).map((match) =>
      match.how === 'exact' ? { ...match, how: 'line-ends' } : match,
    );
  }
  const [first] = matches;
  if (!first) return undefined;
  if (matches.length > 1 && !all) {
    const advice = 'Add nearby lines to pick one, or set replace_all to change them all.';
    return fail('ambiguous', `old_string ${describePlaces(source, matches)}. ${advice}`);
  }
  const complete = checkComplete(edit.oldLines, edit.newLines);
  if (!complete.ok) return complete;
  const kept = checkMostKept(edit.oldLines, edit.newLines, 'part');
  if (!kept.ok) return kept;

  const chosen = withoutOverlaps(matches);
  // Texts that differ only in their line ends ask for exactly that change.
  const onlyLineEnds = first.how === 'exact' && toLf(oldText) === toLf(newText);
  const splices = chosen.flatMap((match) =>
    onlyLineEnds ? [{ ...match, text: newText }] : splicesFor(source, match, edit),
  );
  const changed = splices.find(({ start, end, text }) => source.text.slice(start, end) !== text);
  if (!changed) return fail('unchanged', `line ${lineAt(source, first.start)} already reads as new_string does.`);
  const bytes = applySplices(source, splices);
  if (!bytes.ok) return bytes;
  return ok({ bytes: bytes.value, count: chosen.length, line: lineAt(source, changed.start), how: first.how });
}

function withoutOverlaps(matches: Match[]): Match[] {
  const chosen: Match[] = [];
  for (const match of matches) if (match.start >= (chosen.at(-1)?.end ?? 0)) chosen.push(match);
  return chosen;
}

/** Whether every line starts with the next number and a tab, as read_file shows them. */
function isNumbered(text: string): boolean {
  const first = Number.parseInt(text, 10);
  return splitLines(text).every((line, index) => LINE_NUMBER.test(line) && Number.parseInt(line, 10) === first + index);
}

function withoutNumbers(text: string): string {
  return splitLines(text)
    .map((line) => line.replace(LINE_NUMBER, ''))
    .join('');
}
