/** Notices new text that drops most of the old and leaves a remark in its place, in whatever language. */
import { matchesAny } from './core-glob.ts';
import { ok, type Result } from './core-result.ts';
import { MANY_LINES, placeholderRefusal, trimmedNonBlank } from './edit-placeholder.ts';

const MAX_LINE_CHARS = 200;
/** With fewer of the old lines than this, the new text is a rewrite and not the old one cut short. */
const MIN_KEPT_LINES = 3;

/** How a remark says that something is left as it was, or left out. */
const SAYS_KEPT = [
  /unchanged|unmodified|omitted|for brevity|as before|as they were|(?:stays?|remains?) the same/i, // English
  /unverändert|wie (?:bisher|zuvor|gehabt)|bleib\w+ gleich|ausgelassen/i, // German
  /sin cambios|(?:sigue|permanece|queda|continua)n? igual|omitid|inalterad|sem alteraç/i, // Spanish, Portuguese
  /inchangé|reste (?:identique|du (?:code|fichier))|comme avant/i, // French
  /invariat|come prima|resto d(?:el|o) (?:c[oó]di|file|ar[cq])/i, // Italian, Spanish, Portuguese
  /ongewijzigd|oförändra|uændre|uendre|bez zmian|beze změny|değişme|aynı kal/i, // Dutch, Nordic, Polish, Czech, Turkish
  /без изменений|без змін|остальной код|как раньше/i, // Russian, Ukrainian
  /不[变變]|省略|其[余餘]|同上/, // Chinese
  /変更なし|以下同|そのまま|残りの/, // Japanese
  /생략|나머지|변경 없/, // Korean
  /tidak berubah|giữ nguyên|không (?:thay )?đổi|अपरिवर्तित|(?:دون|بدون) تغيير|ללא שינוי/i, // Indonesian and others
];
/** Comments that are no documentation of what follows. */
const COMMENTS = [
  /^(?:\/\/(?![/!])|\{?\/\*(?![*!])|<!--|\(\*|\{-|\{#|#(?![!#[]))/,
  /^(?:--|;+|%+|'|!|::|REM)\s/i,
  /^(?:""".*"""|'''.*''')$/,
  /^[*_]?[[(（【][^"'`=[\]]*[\])）】][*_]?$/, // words in brackets
];
const TRAILING_COMMENT = /\s(?:\/\/|#|\/\*|--)(.*)/;
const SIGNS_OF_CODE = /[=;{}()]|^["'][^"']*["'],?$/;
/** At either end of a remark. `...rest` is a spread. */
const ELLIPSIS = /^[^\p{L}\p{N}]*(?:\.{3}(?!\w)|…)|(?:\.{3}|…)[^\p{L}\p{N}]*$/u;
const BARE_ELLIPSIS = /^(?:\.{3}|…)$/;
/** Two words, or a script that parts none: more than a heading or a label. */
const SENTENCE = /\p{L}\s+\p{L}|[^\P{L}\p{Script=Latin}]/u;

const isComment = (line: string): boolean => matchesAny(line, COMMENTS);

/** The part of a line that speaks to a reader. */
function remarkIn(line: string): string {
  if (isComment(line)) return line;
  return TRAILING_COMMENT.exec(line)?.[1] ?? (SIGNS_OF_CODE.test(line) ? '' : line);
}

function saysLinesAreLeftOut(line: string, previous = ''): boolean {
  // After a colon, it is the whole body of a stub in Python.
  if (BARE_ELLIPSIS.test(line)) return !previous.endsWith(':') && !isComment(previous);
  return matchesAny(remarkIn(line), SAYS_KEPT) || (isComment(line) && ELLIPSIS.test(line));
}

/** The first new line that stands for lost ones: it says so, or it is a remark with no new code to be about. */
function standIn(before: ReadonlySet<string>, after: readonly string[], of: 'file' | 'part'): string | undefined {
  const isNewCode = (line: string | undefined): boolean => line !== undefined && !before.has(line) && !isComment(line);
  const isCutShort = of === 'file' && after.filter((line) => before.has(line)).length >= MIN_KEPT_LINES;
  return after.find((line, index) => {
    if (before.has(line) || line.length > MAX_LINE_CHARS) return false;
    if (saysLinesAreLeftOut(line, after[index - 1])) return true;
    if (!isCutShort || index === 0 || !isComment(line) || !SENTENCE.test(line)) return false;
    return !isNewCode(after.slice(index + 1).find((next) => before.has(next) || !isComment(next)));
  });
}

/** In an edit of a `part`, a comment where code was is ordinary, so only what the remark says counts. */
export function checkMostKept(
  oldLines: string[],
  newLines: string[],
  of: 'file' | 'part',
): Result<undefined, 'placeholder'> {
  const before = trimmedNonBlank(oldLines);
  const after = trimmedNonBlank(newLines);
  const lost = before.length - after.length;
  if (lost < MANY_LINES || lost <= before.length / 2) return ok(undefined);
  const line = standIn(new Set(before), after, of);
  return line ? placeholderRefusal(line, lost) : ok(undefined);
}
