/** Puts the lines around a search's matches beside them. */
import { blocksOf, excerpt, type Source } from './workspace-search-lines.ts';

export interface Context {
  before: number;
  after: number;
}

export const ROW_WIDTH = 240;

/** Those of the source's lines that are wanted, by number. */
function linesOf(source: Source, wanted: ReadonlySet<number>, last: number): Map<number, string> {
  const found = new Map<number, string>();
  for (const block of blocksOf(source)) {
    if (!block.ok || block.value.first > last) break;
    const { lines, first } = block.value;
    for (const [at, line] of lines.entries()) {
      if (wanted.has(first + at) && !found.has(first + at)) found.set(first + at, excerpt(line, 0, ROW_WIDTH));
    }
  }
  return found;
}

function range(first: number, last: number): number[] {
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, at) => first + at);
}

/** Each row starts with its line's number. No line is shown twice, and `--` stands where some are left out. */
export function withContext(source: Source, rows: readonly string[], { before, after }: Context): string[] {
  const matches = rows.map((row) => Number.parseInt(row, 10));
  let shownUpTo = 0;
  const spans = matches.map((line, at) => {
    const first = Math.max(line - before, shownUpTo + 1);
    const followsGap = at > 0 && first > shownUpTo + 1;
    shownUpTo = Math.min(line + after, (matches[at + 1] ?? Number.POSITIVE_INFINITY) - 1);
    return { numbers: range(first, shownUpTo), followsGap };
  });
  const lines = linesOf(source, new Set(spans.flatMap(({ numbers }) => numbers)), shownUpTo);
  return spans.map(({ numbers, followsGap }, at) => {
    const shown = numbers.flatMap((number) => {
      if (number === matches[at]) return rows[at] ?? [];
      return lines.has(number) ? `${number}-\t${lines.get(number)}` : [];
    });
    return [...(followsGap ? ['--'] : []), ...shown].join('\n');
  });
}
