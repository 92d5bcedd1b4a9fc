/** The live zone: a few rows under the finished lines, repainted by difference. It keeps nothing that has been printed. */
import type { Env } from './core-env.ts';
import { fit, widthOf } from './term-width.ts';

export interface Size {
  columns: number;
  rows: number;
}

/** Rows of painted text. Without a `cursor`, the real one is hidden. */
export interface Frame {
  rows: string[];
  cursor?: { x: number; y: number } | undefined;
}

export interface Live {
  size(): Size;
  /** Whole lines go above the zone. An open line waits for its end. */
  print(painted: string): void;
  /** What has been printed since the last line break. */
  openLine(): string;
  /** Repaints soon, so that a flood of changes costs one write. */
  touch(): void;
  paint(): void;
  /** Control codes that move nothing. */
  send(codes: string): void;
  /** Erases the zone and leaves the terminal alone until `resume`. Printed lines wait. */
  pause(): void;
  /** Paints afresh from wherever the cursor now is. */
  resume(): void;
  /** Scrolls the finished lines out of sight, into scrollback. */
  scrollAway(): void;
  close(): void;
}

const FRAME_MS = 16;
/** The whole row, since tmux goes on counting the cells of one that was erased in part. */
const ERASE_ROW = '\r\x1b[2K';
/** From the second column, since tmux copies the screen to scrollback when it is erased from its corner. */
const ERASE_DOWN = `${ERASE_ROW}\x1b[C\x1b[J\r`;

/** Down by line feeds, which make room at the foot of the window. */
const travel = (rows: number): string => (rows < 0 ? `\x1b[${-rows}A` : '\n'.repeat(rows));

/** The codes that turn `before` into `after`, from row `y`. They leave the cursor on row `to`. */
function difference(before: readonly string[], after: readonly string[], y: number, to: number): string {
  let [codes, at] = ['', y];
  for (let row = 0; row < Math.max(before.length, after.length); row++) {
    if (before[row] === after[row]) continue;
    codes += `${travel(row - at)}${ERASE_ROW}${after[row] ?? ''}`;
    at = row;
  }
  return codes + travel(to - at);
}

/** How far the zone's top is above the cursor once the terminal has rewrapped it to `columns`. */
function heightAbove({ rows, x, y }: { rows: string[]; x: number; y: number }, columns: number, env: Env): number {
  if (env.TERM === 'linux' || (env.XTERM_VERSION && !env.TMUX)) return y;
  const extra = (width: number): number => Math.max(0, Math.ceil(width / columns) - 1);
  // xterm.js leaves the cursor's own row as it is.
  const own = env.TERM_PROGRAM === 'vscode' ? 0 : extra(Math.min(x + 1, widthOf(rows[y] ?? '')));
  return rows.slice(0, y).reduce((sum, row) => sum + extra(widthOf(row)), y + own);
}

export function openLive(env: Env, view: (size: Size) => Frame): Live {
  const output = process.stdout;
  const blank = { rows: [] as string[], x: 0, y: 0, visible: true };
  let shown = blank;
  let [finished, open, prefix, paused] = ['', '', '', false];
  let timer: NodeJS.Timeout | undefined;
  const size = (): Size => ({ columns: output.columns || 80, rows: output.rows || 24 });

  function erase(up = shown.y): void {
    if (shown.rows.length > 0) prefix += travel(-up) + ERASE_DOWN;
    shown = { ...blank, visible: shown.visible };
  }

  function draw({ rows: all, cursor }: Frame): void {
    const { columns, rows: height } = size();
    const top = Math.max(0, Math.min(all.length - height, cursor?.y ?? all.length));
    const rows = all.slice(top, top + height).map((row) => fit(row, columns - 1));
    const y = cursor ? cursor.y - top : Math.max(0, rows.length - 1);
    const next = { rows, x: Math.min(cursor?.x ?? 0, columns - 1), y, visible: Boolean(cursor) };
    if (finished) erase();
    const changes = difference(shown.rows, rows, shown.y, y);
    if (prefix || finished || changes || next.x !== shown.x || next.visible !== shown.visible) {
      // With wrapping off, a character that is wider than we think cannot push the rows out of step.
      const zone = `\x1b[?7l${changes}\x1b[?7h\x1b[${next.x + 1}G${cursor ? '\x1b[?25h' : ''}`;
      output.write(`\x1b[?2026h\x1b[?25l${prefix}${finished}${zone}\x1b[?2026l`);
    }
    [shown, finished, prefix] = [next, '', ''];
  }

  function paint(): void {
    clearTimeout(timer);
    timer = undefined;
    if (!paused) draw(view(size()));
  }

  function pause(): void {
    erase();
    if (!paused) draw({ rows: [], cursor: { x: 0, y: 0 } });
    paused = true;
  }

  function resized(): void {
    erase(heightAbove(shown, size().columns, env));
    paint();
  }

  const touch = (): void => {
    timer ??= setTimeout(paint, FRAME_MS);
  };
  output.on('resize', resized);
  return {
    size,
    touch,
    paint,
    pause,
    openLine: () => open,
    send: (codes) => void output.write(codes),
    print(painted) {
      const whole = painted.lastIndexOf('\n') + 1;
      if (whole) [finished, open] = [finished + open + painted.slice(0, whole), ''];
      open += painted.slice(whole);
      touch();
    },
    resume() {
      [shown, paused] = [blank, false];
      paint();
    },
    scrollAway() {
      paint();
      erase();
      prefix += `${travel(size().rows - 1)}\x1b[H`;
      paint();
    },
    close() {
      if (widthOf(open) > 0) open += '\n';
      [finished, open, paused] = [finished + open, '', false];
      pause();
      clearTimeout(timer);
      output.off('resize', resized);
    },
  };
}
