/** The diff of one changed file, with what the tests showed of each new line. */
import type { Spot } from './core-check.ts';
import { isCode, isTestFile } from './eco-files.ts';
import { countChanges, unifiedDiff } from './edit-diff.ts';
import { isBinary } from './edit-text.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Examination } from './verdict-conclude.ts';
import type { Paths } from './workspace-path.ts';

/** `pinned`: faults were put into the line, and a test noticed every one that was tried. */
export type LineMark = 'pinned' | 'only-run' | 'never-run';

export interface DiffLine {
  /** A `gap` stands for the lines between two hunks. */
  kind: 'added' | 'removed' | 'same' | 'gap';
  /** In the new file, from 1. For a removed line and a gap, that of the line which follows. */
  number: number;
  text: string;
  /** Absent where a line holds no code, or nothing is known of it. */
  mark?: LineMark | undefined;
}

export interface ReviewedFile {
  path: string;
  change: 'created' | 'modified' | 'deleted';
  role: 'code' | 'tests' | 'other';
  added: number;
  removed: number;
  lines: DiffLine[];
  /** Why the lines are left out, if they are. */
  omitted?: 'private' | 'binary';
}

const KINDS: Readonly<Record<string, DiffLine['kind']>> = { '+': 'added', '-': 'removed', ' ': 'same' };
const HUNK_HEADER = /^@@ \S+ \+(\d+)/;

function diffLines({ before, after }: ChangedPath): DiffLine[] {
  const lines: DiffLine[] = [];
  let number = 1;
  for (const row of unifiedDiff(before, after).split('\n')) {
    const header = HUNK_HEADER.exec(row);
    if (header) {
      number = Math.max(1, Number(header[1]));
      if (number > 1) lines.push({ kind: 'gap', number, text: '' });
    }
    const kind = KINDS[row.charAt(0)];
    if (!kind) continue;
    lines.push({ kind, number, text: row.slice(1).replace(/\r$/, '') });
    if (kind !== 'removed') number++;
  }
  return lines;
}

function marksIn(path: string, { sortedWork, exhibits, findings }: Examination): Map<number, LineMark> {
  const linesOf = (spots: readonly Spot[]): number[] =>
    spots.flatMap((spot) => (spot.path === path && spot.line ? spot.line : []));
  const marks = new Map<number, LineMark>();
  for (const [line, ran] of sortedWork?.reach.linesRan.get(path) ?? []) marks.set(line, ran ? 'only-run' : 'never-run');
  const survived = new Set(linesOf(findings.mutants?.survived ?? []));
  // A fault that was noticed shows that its line ran, even where lines cannot be watched.
  for (const line of linesOf(exhibits.killedAt)) marks.set(line, survived.has(line) ? 'only-run' : 'pinned');
  return marks;
}

function changeOf({ before, after }: ChangedPath): ReviewedFile['change'] {
  if (!before) return 'created';
  return after ? 'modified' : 'deleted';
}

function roleOf(path: string, { sortedWork }: Examination): ReviewedFile['role'] {
  if (sortedWork?.sources.some((source) => source.path === path) && isCode(path)) return 'code';
  if (isTestFile(path) || sortedWork?.sorted.tests.has(path)) return 'tests';
  return !sortedWork && isCode(path) ? 'code' : 'other';
}

/** `hide` takes the secrets out of a line. */
export function reviewFile(
  change: ChangedPath,
  examination: Examination,
  paths: Paths,
  hide: (text: string) => string,
): ReviewedFile {
  const { path, before, after } = change;
  const file = { path, change: changeOf(change), role: roleOf(path, examination), ...countChanges(before, after) };
  if (paths.hidden(path)) return { ...file, lines: [], omitted: 'private' };
  if ([before, after].some((bytes) => bytes && isBinary(bytes))) return { ...file, lines: [], omitted: 'binary' };
  const marks = marksIn(path, examination);
  const lines = diffLines(change).map((line) => ({
    ...line,
    text: hide(line.text),
    mark: line.kind === 'added' ? marks.get(line.number) : undefined,
  }));
  return { ...file, lines };
}
