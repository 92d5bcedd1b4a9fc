/** Translates the indentation that the model wrote into the file's own. */

export type Reindent = (indent: string) => string;

/** One line's indentation in the old text, and in the file. */
export interface IndentPair {
  written: string;
  real: string;
}

/** The likeliest first. */
const TAB_WIDTHS = [4, 2, 8, 3];

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

export function isBlank(line: string): boolean {
  return !/[^ \t\r\n]/.test(line);
}

function columnsOf(indent: string, tabWidth: number): number {
  const tabs = indent.split('\t').length - 1;
  return indent.length + tabs * (tabWidth - 1);
}

/** Goes by the matched lines, or by the text near them if none of those is indented. */
function fileUsesTabs(pairs: readonly IndentPair[], nearby: string): boolean {
  const indents = pairs.map(({ real }) => real).join('');
  if (indents) return indents.includes('\t');
  return /^\t/m.test(nearby) && !/^ {2}/m.test(nearby);
}

/**
 * The one shift, with spaces for tabs or the reverse, that takes each pair's written indent to its real one.
 * There is none if the pairs disagree, or if one of `newLines` would be pushed past the left margin.
 */
export function fitIndent(pairs: readonly IndentPair[], newLines: string[], nearby: string): Reindent | undefined {
  const newIndents = newLines.filter((line) => !isBlank(line)).map(indentOf);
  const fits = TAB_WIDTHS.flatMap((tabWidth) => {
    const shifts = new Set(pairs.map(({ written, real }) => columnsOf(real, tabWidth) - columnsOf(written, tabWidth)));
    const [shift = 0] = shifts;
    const fitsAll = shifts.size <= 1 && newIndents.every((indent) => columnsOf(indent, tabWidth) + shift >= 0);
    return fitsAll ? [{ tabWidth, shift }] : [];
  });
  const [likeliest] = fits;
  if (!likeliest) return undefined;
  const usesTabs = fileUsesTabs(pairs, nearby);
  // One line fits any tab width; the side that is indented with spaces shows how wide a level is.
  const level = levelOf(usesTabs ? newLines : nearby.split('\n'));
  const { tabWidth, shift } =
    fits.find((fit) => fit.tabWidth === level) ?? fits.find((fit) => fit.shift === 0) ?? likeliest;
  const known = new Map(pairs.map(({ written, real }) => [written, real]));
  return (indent) => {
    const columns = columnsOf(indent, tabWidth) + shift;
    // Spaces after a tab align rather than indent, and stay spaces.
    const aligningSpaces = indent.includes('\t') ? indent.length - indent.lastIndexOf('\t') - 1 : 0;
    const tabs = usesTabs ? Math.max(0, Math.floor((columns - aligningSpaces) / tabWidth)) : 0;
    return known.get(indent) ?? '\t'.repeat(tabs) + ' '.repeat(columns - tabs * tabWidth);
  };
}

/** The smallest step to the right, in spaces, from one line to the next. */
function levelOf(lines: string[]): number {
  const depths = lines.filter((line) => !isBlank(line)).map((line) => indentOf(line).length);
  const steps = depths.map((depth, index) => depth - (depths[index - 1] ?? depth));
  return steps.reduce((least, step) => (step > 1 ? Math.min(least, step) : least), Number.POSITIVE_INFINITY);
}

const OPENS_BLOCK = /(?:[:{([]|=>|\bdo|\bthen)\s*(?:(?:#|\/\/).*)?$/;
const CLOSES_BLOCK = /^(?:[)}\]]|<\/|(?:else|elif|except|finally|end|fi|done)\b)/;
const DEFINITION = /^(?:@|(?:async|def|class|function|export|func|fn|pub|if __name__)\b)/;

/**
 * One line of old text matched after `missing` columns of indentation that it left out. Did the new text leave them
 * out of its later lines too, or were those written where they belong?
 */
export function isUnderIndented(oldText: string, newLines: string[], missing: number): boolean {
  const [first = '', ...later] = newLines;
  const nextIndex = later.findIndex((line) => !isBlank(line));
  const next = later[nextIndex];
  // Removing a whole line must take its indentation too, or the line below would inherit it.
  if (next === undefined) return isBlank(first) && oldText.endsWith('\n');
  if (indentOf(oldText) !== '') return true;
  // How far the next line would stand to the right of the first, if it were left as written.
  const deeperBy = indentOf(next).length - indentOf(first).length - missing;
  if (OPENS_BLOCK.test(first.slice(-200).trimEnd())) return deeperBy <= 0;
  const afterBlankLine = nextIndex > 0;
  const mayStepOut = CLOSES_BLOCK.test(next.trimStart()) || (afterBlankLine && DEFINITION.test(next.trimStart()));
  return deeperBy < 0 && !mayStepOut;
}
