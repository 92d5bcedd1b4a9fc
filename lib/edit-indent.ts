/** Translates the indentation that the model wrote into the file's own. */

export type Reindent = (indent: string) => string;

const TAB_WIDTHS = [4, 2, 8, 3];

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

export function isBlank(line: string): boolean {
  return !/[^ \t\r\n]/.test(line);
}

/**
 * The one shift, with spaces for tabs or the reverse, that takes each pair's written indent to its real one.
 * There is none if the pairs disagree, or if one of `newLines` would be pushed past the left margin.
 */
export function fitIndent(pairs: [string, string][], newLines: string[], nearby: string): Reindent | undefined {
  const reals = pairs.map(([, real]) => real).join('');
  const tabs = reals ? reals.includes('\t') : /^\t/m.test(nearby) && !/^ {2}/m.test(nearby);
  const wanted = newLines.filter((line) => !isBlank(line)).map(indentOf);
  const fits = TAB_WIDTHS.flatMap((width) => {
    const columns = (indent: string) => indent.length + (indent.split('\t').length - 1) * (width - 1);
    const [shift = 0, other] = new Set(pairs.map(([written, real]) => columns(real) - columns(written)));
    const fitting = other === undefined && wanted.every((indent) => columns(indent) + shift >= 0);
    return fitting ? [{ width, shift, columns }] : [];
  });
  if (fits.length === 0) return undefined;
  // One line fits any tab width; the side that is indented with spaces shows how wide a level is.
  const level = levelOf(tabs ? newLines : nearby.split('\n'));
  const fit = fits.find(({ width }) => width === level) ?? fits.find(({ shift }) => shift === 0) ?? fits[0];
  const { width, shift, columns } = fit as (typeof fits)[number];
  const known = new Map(pairs);
  return (indent) => {
    const total = columns(indent) + shift;
    // Spaces after a tab align rather than indent, and stay spaces.
    const aligning = indent.includes('\t') ? indent.length - indent.lastIndexOf('\t') - 1 : 0;
    const count = tabs ? Math.max(0, Math.floor((total - aligning) / width)) : 0;
    return known.get(indent) ?? '\t'.repeat(count) + ' '.repeat(total - count * width);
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
  const index = later.findIndex((line) => !isBlank(line));
  const next = later[index];
  // Removing a whole line must take its indentation too, or the line below would inherit it.
  if (next === undefined) return isBlank(first) && oldText.endsWith('\n');
  if (indentOf(oldText) !== '') return true;
  const deeper = indentOf(next).length - indentOf(first).length - missing;
  if (OPENS_BLOCK.test(first.slice(-200).trimEnd())) return deeper <= 0;
  return deeper < 0 && !CLOSES_BLOCK.test(next.trimStart()) && !(index > 0 && DEFINITION.test(next.trimStart()));
}
