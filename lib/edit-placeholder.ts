/** Notices a comment such as "rest of the file unchanged" written in place of the lines it stands for. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';

const COMMENT = /(?:^|\s)(?:\/\/+|#+|\{?\/\*+|<!--|--|;+|%+)(.*)|^((?:[[(<*]|\.{3}|…).*)/;
const WHICH = '(?:rest|remainder|remaining|existing|previous|original|other|unchanged|same)';
const WHAT =
  '(?:code|file|contents?|lines|functions?|methods?|class(?:es)?|implementation|imports|tests|logic|module|script|component|config\\w*|styles|document|sections?)';
const STAYS = '(?:unchanged|untouched|omitted|the same|as before|as is|as above|here|for brevity)';
const VERB = '(?:(?:is|are|remains?|stays?|go(?:es)?|left|kept) )*';
const PHRASE = new RegExp(
  `^(?:(?:keep|the|all|your) )*(?:${WHICH} (?:\\w+ ){0,4}${WHAT}(?: ${VERB}${STAYS})*` +
    `|(?:(?:rest|remainder|everything else|${WHAT}) ${VERB}(?!here))${STAYS}(?: ${STAYS})*|same as before)$`,
);
const ELIDED = /^(?:the )?(?:rest|remainder|existing|unchanged)\b|\b(?:unchanged|omitted|the same)$/;

function isPlaceholder(line: string): boolean {
  const comment = line.length <= 200 ? COMMENT.exec(line) : null;
  if (!comment) return false;
  const said = comment[1] ?? comment[2] ?? '';
  const words = (said.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(' ');
  // In code, `...rest` is a spread; an ellipsis that stands for something has a space after it.
  if (!PHRASE.test(words)) return /^\W*(?:\.{3}|…)\s/.test(said) && ELIDED.test(words);
  // "Other methods" alone is an ordinary heading.
  return /\.{3}|…/.test(said) || new RegExp(`\\b(?:rest|remainder|${STAYS})\\b`).test(words);
}

/** Refuses new text that both gains a placeholder and loses lines. Either alone is an ordinary edit. */
export function checkComplete(oldLines: string[], newLines: string[]): Result<undefined, 'placeholder'> {
  const suspects = newLines.map((line) => line.trim()).filter(isPlaceholder);
  if (suspects.length === 0) return ok(undefined);
  const visible = (lines: string[]) => lines.map((line) => line.trim()).filter(Boolean);
  const [before, after] = [visible(oldLines), visible(newLines)];
  const [had, has] = [new Set(before), new Set(after)];
  const placeholder = suspects.find((line) => !had.has(line));
  const lost = Math.max(before.filter((line) => !has.has(line)).length, before.length - after.length);
  if (!placeholder || (lost < 10 && before.length <= after.length)) return ok(undefined);
  return fail(
    'placeholder',
    `\`${oneLine(placeholder)}\` would be written as it is, and ${plural(lost, 'line')} would be lost. ` +
      'Write those lines out in full, or use edit_file on only the part that changes.',
  );
}
