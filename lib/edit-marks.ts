/** Notices a write that would save one of our own notes to the model as if it were part of the file. */

import { fail, ok, type Result } from './core-result.ts';
import { REDACTED } from './core-secret-mask.ts';
import { oneLine } from './core-text.ts';
import { decodeText, toLf } from './edit-text.ts';

/** What has been said in the session. */
export interface Said {
  toolResults: readonly string[];
  byUser: readonly string[];
}

interface Texts {
  before: string;
  after: string;
}

/** Each stands in a tool's result for text that is not shown there. */
const GAP_NOTES = [
  /\[Lines \d+-\d+ of [^\]\n]+\. Continue with offset \d+\.\]/, // a page of a file
  /\[Centred on line \d+\. Other matching lines: /,
  /\[long line cut; use around to see another part\]/,
  /\[Continue with offset \d+\.\]/, // a page of a skill or a web page
  /\[Go on with page \d+[^\]\n]*\]/, // a page of a document
  /\[… [\d.]+ [kMG]?B left out/, // a command's output
  /\[… the end of the output:\]/,
  /\[The rest is left out\. /, // git's output
  /\[The rest of this file was cut\.\]/, // a rules file
  /\[[\d,]+ characters removed to save room; /, // compaction
  /\[the middle was cut to fit the window; /,
];

/** The mark, and the last word before it on its line. */
const WORD_BEFORE_MARK = /(\w{0,60})[^\w\n]{0,20}\[redacted\]/g;
/** One word, and no expression such as `${token}`. */
const LITERAL_VALUE = /^[^\s{}()]+$/;
/** A shorter line that ends in an ellipsis is likelier to be prose than one that we cut. */
const MIN_CUT_LINE_CHARS = 100;

function wordsBeforeMarks(text: string): string[] {
  if (!text.includes(REDACTED)) return [];
  return [...text.matchAll(WORD_BEFORE_MARK)].map(([, word = '']) => word.toLowerCase());
}

function newLinesOf({ before, after }: Texts, isSuspect: (line: string) => boolean): string[] {
  const suspects = after.split('\n').filter(isSuspect);
  const oldLines = new Set(suspects.length > 0 ? before.split('\n') : []);
  return suspects.filter((line) => !oldLines.has(line));
}

/** What the mark stands in place of, if the file is losing a line that is otherwise the same as this one. */
function replacedValue(line: string, { before, after }: Texts): string | undefined {
  const start = line.slice(0, line.indexOf(REDACTED));
  const end = line.slice(line.lastIndexOf(REDACTED) + REDACTED.length);
  const alike = before.split('\n').filter((old) => old.startsWith(start) && old.endsWith(end));
  const lost = alike.find((old) => !old.includes(REDACTED) && !after.includes(old));
  return lost?.slice(start.length, lost.length - end.length);
}

/** Code may well hold this mark, as a logger does. It is ours where a result had it, or where it replaces a value. */
function redactedLine(texts: Texts, said: Said): string | undefined {
  const lines = newLinesOf(texts, (line) => line.includes(REDACTED));
  if (lines.length === 0) return undefined;
  const shownAfter = new Set(said.toolResults.flatMap(wordsBeforeMarks));
  for (const word of wordsBeforeMarks(texts.before)) shownAfter.delete(word);
  const wasAskedFor = said.byUser.some((text) => text.includes(REDACTED));
  return lines.find((line) => {
    const wasShown = wordsBeforeMarks(line).some((word) => shownAfter.has(word));
    const replacesValue = LITERAL_VALUE.test(replacedValue(line, texts) ?? '');
    return wasAskedFor ? wasShown && replacesValue : wasShown || replacesValue;
  });
}

/** A file that already holds such a note is about them, as a test of this program is. */
function gapNote({ before, after }: Texts, said: Said): string | undefined {
  const isOurs = (note: RegExp): boolean => !note.test(before) && !said.byUser.some((text) => note.test(text));
  return GAP_NOTES.find((note) => note.test(after) && isOurs(note))?.exec(after)?.[0];
}

/** A piece of one of the file's long lines, with the ellipsis that marked where it was cut. */
function cutLine(texts: Texts): string | undefined {
  const looksCut = (line: string): boolean => line.length >= MIN_CUT_LINE_CHARS && /^…|…\s*$/.test(line);
  return newLinesOf(texts, looksCut).find((line) => {
    const piece = line.replace(/^…|…\s*$/g, '');
    return texts.before.includes(piece) && !texts.before.split('\n').includes(piece);
  });
}

/** A failure's message continues "was not changed: ". */
export function checkNoMarks(before: Buffer | null, after: Buffer, said: Said): Result<undefined, 'mark'> {
  const texts = { before: before ? toLf(decodeText(before)) : '', after: toLf(decodeText(after)) };
  const redacted = redactedLine(texts, said);
  if (redacted) {
    const why = `${REDACTED} stands for a secret that was hidden from you, and is not the real value`;
    const advice = 'Leave that line alone, and use edit_file on others. For a mask of your own, write [REDACTED]';
    return fail('mark', `in \`${oneLine(redacted)}\`, ${why}. ${advice}.`);
  }
  const gap = gapNote(texts, said) ?? cutLine(texts);
  if (!gap) return ok(undefined);
  const why = 'comes from a result that showed only part of the text, and the rest would be lost';
  return fail('mark', `\`${oneLine(gap)}\` ${why}. Use edit_file on only the part that changes.`);
}
