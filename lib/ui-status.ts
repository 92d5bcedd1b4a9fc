/** Lays out `acuvo status`. A few tasks get three lines each, and many get one. A command is never cut. */
import { formatUsd } from './core-money.ts';
import { oneLine, plural } from './core-text.ts';
import type { ListStatus, TaskStatus } from './list-status.ts';
import type { Span, Style } from './term-output.ts';
import { fit } from './term-width.ts';
import { proofText } from './ui-summary.ts';

export type Row = Span[];

export interface Room {
  columns: number;
  /** Rows past this many are counted instead of shown. */
  rows: number;
}

/** What a task is listed as, in the order of what needs the user first. */
const COLOURS = {
  running: 'cyan',
  stopped: 'yellow',
  failed: 'red',
  unproven: 'yellow',
  verified: 'green',
  unchecked: 'yellow',
  done: 'dim',
  merged: 'dim',
  waiting: 'dim',
} satisfies Record<string, Style>;

type Label = keyof typeof COLOURS;

const LABELS = Object.keys(COLOURS) as Label[];
const MAX_DETAILED_TASKS = 6;
const ROWS_IN_DETAIL = 3;
/** A list's two heading rows, the row with its command, and the row for what is not shown. */
const ROWS_AROUND_LIST = 4;
const PROOF_WORD_CHARS = 7;

function labelOf({ state, merged, result, session }: TaskStatus): Label {
  if (state !== 'finished') return state;
  if (merged) return 'merged';
  // The board closes a task with no verdict when it is marked by hand, or after its workers were killed.
  return result?.verdict ?? (session ? 'stopped' : 'done');
}

export function proofOf({ result, state }: TaskStatus): string | null {
  if (result) return proofText(result);
  return state === 'stopped' ? 'Its run was killed.' : null;
}

function proofWord({ result, state }: TaskStatus): string {
  if (state !== 'finished' || !result) return '';
  const { proof, broke, checks } = result.verification;
  if (broke.length > 0) return `broke ${broke.length}`;
  if (result.verdict !== 'verified') return checks.some(({ passed }) => !passed) ? 'fails' : 'none';
  if (proof.failsWithout.some((name) => !proof.missingName.includes(name))) return 'proved';
  return proof.missingName.length > 0 ? 'weak' : 'passes';
}

function startOfRow(task: TaskStatus, digits: number): Row {
  const label = labelOf(task);
  return [
    `${String(task.number).padStart(digits)} `,
    [COLOURS[label], label.padEnd(9)],
    ` ${formatUsd(task.costUsd).padStart(7)} `,
  ];
}

const widthOf = (row: Row): number =>
  row.reduce((sum, span) => sum + (typeof span === 'string' ? span : span[1]).length, 0);
const fitted = (text: string, columns: number): string => fit(oneLine(text, 400), Math.max(10, columns));

/** An unfinished task's next command is its list's, which is shown once. */
const ownNext = ({ state, next }: TaskStatus): string | null => (state === 'finished' ? next : null);

function detailedRows(task: TaskStatus, digits: number, columns: number): Row[] {
  const start = startOfRow(task, digits);
  const indent = ' '.repeat(digits + 1);
  const proof = proofOf(task);
  const next = ownNext(task) ?? task.branch;
  return [
    [...start, fitted(task.task, columns - widthOf(start))],
    ...(proof ? [[['dim', indent + fitted(proof, columns - indent.length)] as const]] : []),
    ...(next ? [[indent + next]] : []),
  ];
}

/** A branch is named after its task, so the command says which that is. */
function briefRow(task: TaskStatus, digits: number, columns: number): Row {
  const start: Row = [...startOfRow(task, digits), ['dim', `${proofWord(task).padEnd(PROOF_WORD_CHARS)} `]];
  const room = columns - widthOf(start);
  const next = task.branch || task.patch ? ownNext(task) : null;
  if (!next) return [...start, fitted(task.task, room)];
  if (next.length <= room) return [...start, next];
  const details = `  acuvo status ${task.number}`;
  return [...start, fitted(task.task, room - details.length), details];
}

function counts(tasks: readonly TaskStatus[]): string {
  const labels = tasks.map(labelOf);
  const present = LABELS.filter((label) => labels.includes(label));
  return present.map((label) => `${labels.filter((each) => each === label).length} ${label}`).join(', ');
}

/** Each label gets its turn, so that many failures do not hide every pass. */
function choose(tasks: readonly TaskStatus[], most: number): TaskStatus[] {
  const groups = LABELS.map((label) => tasks.filter((task) => labelOf(task) === label));
  const byTurn = groups.flatMap((group) =>
    group.map((task, turn) => ({ task, turn: task.state === 'waiting' ? Infinity : turn })),
  );
  const chosen = new Set(
    byTurn
      .sort((a, b) => a.turn - b.turn)
      .slice(0, most)
      .map(({ task }) => task),
  );
  return groups.flat().filter((task) => chosen.has(task));
}

function listRows({ title, command, costUsd, tasks }: ListStatus, { columns, rows }: Room): Row[] {
  const digits = String(tasks.at(-1)?.number).length;
  const room = rows - ROWS_AROUND_LIST;
  const isDetailed = tasks.length <= MAX_DETAILED_TASKS && tasks.length * ROWS_IN_DETAIL <= room;
  const shown = tasks.length <= room ? tasks : choose(tasks, room);
  const isCutShort =
    tasks.some(({ state }) => state === 'stopped' || state === 'waiting') &&
    !tasks.some(({ state }) => state === 'running');
  const hidden = `and ${tasks.length - shown.length} more: acuvo status --all, or acuvo status N for one`;
  return [
    [['bold', fitted(title, columns - 30)], ` · ${plural(tasks.length, 'task')} · ${formatUsd(costUsd)}`],
    [fitted(counts(tasks), columns)],
    ...shown.flatMap((task) => (isDetailed ? detailedRows(task, digits, columns) : [briefRow(task, digits, columns)])),
    ...(shown.length < tasks.length ? [[['dim', hidden] as const]] : []),
    ...(isCutShort ? [[`To go on: ${command}`]] : []),
  ];
}

/** Lists that are running come first, and then the latest. */
export function statusRows(lists: readonly ListStatus[], { columns, rows }: Room): Row[] {
  const isRunning = ({ tasks }: ListStatus): number => Number(tasks.some(({ state }) => state === 'running'));
  const shown: Row[] = [];
  for (const [index, list] of lists.toSorted((a, b) => isRunning(b) - isRunning(a)).entries()) {
    // One row parts two lists, and one is kept for saying that there are more.
    const room = rows - shown.length - 2;
    if (index > 0 && room <= ROWS_AROUND_LIST) {
      shown.push([['dim', `and ${plural(lists.length - index, 'more list')}: acuvo status --all`]]);
      break;
    }
    if (index > 0) shown.push([]);
    shown.push(...listRows(list, { columns, rows: Math.max(room, ROWS_AROUND_LIST + 1) }));
  }
  return shown;
}
