/** Notices a comment such as "rest of the file unchanged" written in place of the lines it stands for. */
import { anyOf } from './core-glob.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';

const COMMENT_MARKS = [
  '//+', // C and the like
  '#+', // shells and scripts
  '\\{?/\\*+', // a block comment, also in JSX
  '<!--', // markup
  '--', // SQL and Lua
  ';+', // Lisp and INI files
  '%+', // TeX and Erlang
];
/** A comment, or a whole line that starts like an aside: with a bracket, a star or an ellipsis. */
const COMMENT = new RegExp(`(?:^|\\s)(?:${COMMENT_MARKS.join('|')})(?<comment>.*)|^(?<aside>(?:[[(<*]|\\.{3}|…).*)`);
const MAX_LINE_CHARS = 200;

const WHICH = anyOf('rest|remainder|remaining', 'existing|previous|original', 'other|unchanged|same');
const WHAT = anyOf(
  'code|file|contents?|lines|implementation|logic', // text in general
  'functions?|methods?|class(?:es)?|imports|tests', // parts of a program
  'module|script|component|config\\w*|styles|document|sections?', // kinds of file, and their parts
);
const STAYS = anyOf('unchanged|untouched|omitted', 'the same|as before|as is|as above', 'here|for brevity');
const VERBS = '(?:(?:is|are|remains?|stays?|go(?:es)?|left|kept) )*';
const PHRASES = [
  `${WHICH} (?:\\w+ ){0,4}${WHAT}(?: ${VERBS}${STAYS})*`, // "rest of the file", "existing code goes here"
  `(?:rest|remainder|everything else|${WHAT}) ${VERBS}(?!here)${STAYS}(?: ${STAYS})*`, // "imports stay the same"
  'same as before',
];
const PHRASE = new RegExp(`^(?:(?:keep|the|all|your) )*${anyOf(...PHRASES)}$`);
const SAYS_LEFT_OUT = new RegExp(`\\b(?:rest|remainder|${STAYS})\\b`);
/** After an ellipsis, these words are enough. */
const AFTER_ELLIPSIS = /^(?:the )?(?:rest|remainder|existing|unchanged)\b|\b(?:unchanged|omitted|the same)$/;
/** Losing this many lines counts even where the new text is no shorter. */
export const MANY_LINES = 10;

function isPlaceholder(line: string): boolean {
  const groups = line.length <= MAX_LINE_CHARS ? COMMENT.exec(line)?.groups : undefined;
  if (!groups) return false;
  const text = groups.comment ?? groups.aside ?? '';
  const words = (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(' ');
  // "Other methods" alone is an ordinary heading.
  if (PHRASE.test(words)) return /\.{3}|…/.test(text) || SAYS_LEFT_OUT.test(words);
  // In code, `...rest` is a spread; an ellipsis that stands for something has a space after it.
  return /^\W*(?:\.{3}|…)\s/.test(text) && AFTER_ELLIPSIS.test(words);
}

export function trimmedNonBlank(lines: readonly string[]): string[] {
  return lines.map((line) => line.trim()).filter(Boolean);
}

/** Refuses new text that both gains a placeholder and loses lines. Either alone is an ordinary edit. */
export function checkComplete(oldLines: string[], newLines: string[]): Result<undefined, 'placeholder'> {
  const after = trimmedNonBlank(newLines);
  const suspects = after.filter(isPlaceholder);
  if (suspects.length === 0) return ok(undefined);
  const before = trimmedNonBlank(oldLines);
  const inBefore = new Set(before);
  const inAfter = new Set(after);
  const placeholder = suspects.find((line) => !inBefore.has(line));
  const lost = Math.max(before.filter((line) => !inAfter.has(line)).length, before.length - after.length);
  const losesLines = lost >= MANY_LINES || after.length < before.length;
  return placeholder && losesLines ? placeholderRefusal(placeholder, lost) : ok(undefined);
}

export function placeholderRefusal(placeholder: string, lost: number): Failure<'placeholder'> {
  return fail(
    'placeholder',
    `\`${oneLine(placeholder)}\` would be written as it is, and ${plural(lost, 'line')} would be lost. ` +
      'Write those lines out in full, or use edit_file on only the part that changes.',
  );
}
