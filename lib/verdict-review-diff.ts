/** The diff of one changed file, with what the tests showed of each new line. */
import type { Spot } from './core-check.ts';
import { isCode, isTestFile } from './eco-files.ts';
import { holdsCode } from './eco-reach-text.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { countChanges, unifiedDiff } from './edit-diff.ts';
import { isBinary } from './edit-text.ts';
import { type ChangedPath, changedLines, kindOfChange, textIn } from './verdict-changes.ts';
import type { Examination } from './verdict-conclude.ts';
import { readSource } from './verdict-source.ts';
import type { Paths } from './workspace-path.ts';

/** `pinned`: faults were put into the line, and a test noticed every one that was tried. */
export type LineMark = 'pinned' | 'only-run' | 'never-run' | 'not-watched';

export interface DiffLine {
  /** A `gap` stands for the lines between two hunks. */
  kind: 'added' | 'removed' | 'same' | 'gap';
  /** In the new file, from 1. For a removed line and a gap, that of the line which follows. */
  number: number;
  text: string;
  /** Only for new lines of code, and only when the checks pass. */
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

export interface Context {
  examination: Examination;
  paths: Paths;
  syntaxes: readonly SourceSyntax[];
  /** Takes the secrets out of a line. */
  hide(text: string): string;
}

/** By what a reviewer reads first. */
export const ROLE_ORDER: readonly ReviewedFile['role'][] = ['code', 'tests', 'other'];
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

/** Empty for a language that no adapter reads. */
function changedCodeLines({ path, before, after }: ChangedPath, syntaxes: readonly SourceSyntax[]): number[] {
  const lines = readSource(path, textIn(after), syntaxes)?.masked.split('\n') ?? [];
  return [...changedLines(textIn(before), textIn(after))].filter((line) => holdsCode(lines[line - 1] ?? ''));
}

function marksIn(change: ChangedPath, { examination, syntaxes }: Context): Map<number, LineMark> {
  const { sortedWork, exhibits } = examination;
  const { path } = change;
  const linesOf = (spots: readonly Spot[]): number[] =>
    spots.flatMap((spot) => (spot.path === path && spot.line ? spot.line : []));
  const isSource = sortedWork?.sources.some((source) => source.path === path);
  const marks = new Map<number, LineMark>();
  for (const line of isSource ? changedCodeLines(change, syntaxes) : []) marks.set(line, 'not-watched');
  for (const [line, ran] of sortedWork?.reach.linesRan.get(path) ?? []) marks.set(line, ran ? 'only-run' : 'never-run');
  const survived = new Set(linesOf(exhibits.survivors));
  // A fault that was noticed shows that its line ran, even where lines cannot be watched.
  for (const line of linesOf(exhibits.killedAt)) marks.set(line, survived.has(line) ? 'only-run' : 'pinned');
  return marks;
}

function roleOf(path: string, { sortedWork }: Examination): ReviewedFile['role'] {
  if (sortedWork?.sources.some((source) => source.path === path) && isCode(path)) return 'code';
  if (isTestFile(path) || sortedWork?.sorted.tests.has(path)) return 'tests';
  return !sortedWork && isCode(path) ? 'code' : 'other';
}

export function reviewFile(change: ChangedPath, context: Context): ReviewedFile {
  const { examination, paths, hide } = context;
  const { path, before, after } = change;
  const file = { path, change: kindOfChange(change), role: roleOf(path, examination), ...countChanges(before, after) };
  if (paths.hidden(path)) return { ...file, lines: [], omitted: 'private' };
  if ([before, after].some((bytes) => bytes && isBinary(bytes))) return { ...file, lines: [], omitted: 'binary' };
  const marks = marksIn(change, context);
  const lines = diffLines(change).map((line) => ({
    ...line,
    text: hide(line.text),
    mark: line.kind === 'added' ? marks.get(line.number) : undefined,
  }));
  return { ...file, lines };
}
