/** The live zone: a few rows under the finished lines, repainted by difference. It keeps nothing that has been printed. */
import type { Env } from './core-env.ts';
import { type Display, Timer } from './term-device.ts';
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
  /** Whole lines go above the zone. An unfinished line waits for its end. */
  print(painted: string): void;
  /** What has been printed since the last line break. */
  unfinishedLine(): string;
  /** Repaints after a short wait, so that a flood of changes costs one write. */
  repaintSoon(): void;
  repaint(): void;
  /** Writes control codes that move nothing. */
  send(codes: string): void;
  /** Erases the zone and leaves the terminal alone until `resume`. Printed lines wait. */
  pause(): void;
  /** Paints afresh from wherever the cursor now is. */
  resume(): void;
  /** Scrolls the finished lines out of sight, into scrollback. */
  scrollAway(): void;
  close(): void;
}

/** The zone as the terminal shows it. `x` and `y` are the real cursor's place in it. */
interface OnScreen {
  rows: readonly string[];
  x: number;
  y: number;
  cursorVisible: boolean;
}

const BLANK: OnScreen = { rows: [], x: 0, y: 0, cursorVisible: true };
const FRAME_MS = 16;

/** A terminal shows what comes between these two all at once. */
const BEGIN_UPDATE = '\x1b[?2026h';
const END_UPDATE = '\x1b[?2026l';
const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const TO_TOP_LEFT = '\x1b[H';
/** The whole row, since tmux goes on counting the cells of one that was erased in part. */
const ERASE_ROW = '\r\x1b[2K';
/** From the second column, since tmux copies the screen to scrollback when it is erased from its corner. */
const ERASE_DOWN = `${ERASE_ROW}\x1b[C\x1b[J\r`;

/** Up if negative. Down is by line feeds, which scroll at the foot of the window. */
const moveRows = (count: number): string => (count < 0 ? `\x1b[${-count}A` : '\n'.repeat(count));
const moveToColumn = (x: number): string => `\x1b[${x + 1}G`;

/** The codes that redraw the rows that differ, and leave the cursor on its new row. */
function difference(before: OnScreen, after: OnScreen): string {
  let codes = '';
  let y = before.y;
  for (let row = 0; row < Math.max(before.rows.length, after.rows.length); row++) {
    if (before.rows[row] === after.rows[row]) continue;
    codes += `${moveRows(row - y)}${ERASE_ROW}${after.rows[row] ?? ''}`;
    y = row;
  }
  return codes + moveRows(after.y - y);
}

/** As much of a frame as the window holds, with the cursor's row among it. */
function cropped({ rows, cursor }: Frame, size: Size): OnScreen {
  const top = Math.max(0, Math.min(rows.length - size.rows, cursor?.y ?? rows.length));
  const visible = rows.slice(top, top + size.rows).map((row) => fit(row, size.columns - 1));
  return {
    rows: visible,
    x: Math.min(cursor?.x ?? 0, size.columns - 1),
    y: cursor ? cursor.y - top : Math.max(0, visible.length - 1),
    cursorVisible: Boolean(cursor),
  };
}

/** How far the zone's top is above the cursor once the terminal has rewrapped it to `columns`. */
function heightAboveCursor({ rows, x, y }: OnScreen, columns: number, env: Env): number {
  const neverRewraps = env.TERM === 'linux' || (env.XTERM_VERSION && !env.TMUX);
  if (neverRewraps) return y;
  const addedRows = (width: number): number => Math.max(0, Math.ceil(width / columns) - 1);
  let height = y;
  for (const row of rows.slice(0, y)) height += addedRows(widthOf(row));
  // xterm.js leaves the cursor's own row as it is.
  if (env.TERM_PROGRAM !== 'vscode') height += addedRows(Math.min(x + 1, widthOf(rows[y] ?? '')));
  return height;
}

/** `view` is asked for the zone's content at each repaint. */
export function openLive({ output, clock }: Display, env: Env, view: (size: Size) => Frame): Live {
  const frameTimer = new Timer(clock);
  let onScreen = BLANK;
  /** These two go out, in this order, ahead of the zone at the next repaint. */
  let pendingCodes = '';
  let pendingLines = '';
  let unfinishedLine = '';
  let paused = false;

  const size = (): Size => ({ columns: output.columns || 80, rows: output.rows || 24 });

  function erase(rowsAboveCursor = onScreen.y): void {
    if (onScreen.rows.length > 0) pendingCodes += moveRows(-rowsAboveCursor) + ERASE_DOWN;
    onScreen = { ...BLANK, cursorVisible: onScreen.cursorVisible };
  }

  function draw(frame: Frame): void {
    const next = cropped(frame, size());
    if (pendingLines) erase();
    const changes = difference(onScreen, next);
    const cursorChanged = next.x !== onScreen.x || next.cursorVisible !== onScreen.cursorVisible;
    if (pendingCodes || pendingLines || changes || cursorChanged) {
      // With wrapping off, a character that is wider than we think cannot push the rows out of step.
      const zone = WRAP_OFF + changes + WRAP_ON;
      const cursor = moveToColumn(next.x) + (next.cursorVisible ? SHOW_CURSOR : '');
      output.write(BEGIN_UPDATE + HIDE_CURSOR + pendingCodes + pendingLines + zone + cursor + END_UPDATE);
    }
    onScreen = next;
    pendingCodes = '';
    pendingLines = '';
  }

  function repaint(): void {
    frameTimer.stop();
    if (!paused) draw(view(size()));
  }

  function repaintSoon(): void {
    if (!frameTimer.running) frameTimer.start(FRAME_MS, repaint);
  }

  function pause(): void {
    erase();
    if (!paused) draw({ rows: [], cursor: { x: 0, y: 0 } });
    paused = true;
  }

  function onResize(): void {
    erase(heightAboveCursor(onScreen, size().columns, env));
    repaint();
  }

  output.on('resize', onResize);
  return {
    size,
    repaintSoon,
    repaint,
    pause,
    unfinishedLine: () => unfinishedLine,
    send(codes) {
      output.write(codes);
    },
    print(painted) {
      const endOfLines = painted.lastIndexOf('\n') + 1;
      if (endOfLines > 0) {
        pendingLines += unfinishedLine + painted.slice(0, endOfLines);
        unfinishedLine = '';
      }
      unfinishedLine += painted.slice(endOfLines);
      repaintSoon();
    },
    resume() {
      onScreen = BLANK;
      paused = false;
      repaint();
    },
    scrollAway() {
      repaint();
      erase();
      pendingCodes += moveRows(size().rows - 1) + TO_TOP_LEFT;
      repaint();
    },
    close() {
      pendingLines += widthOf(unfinishedLine) > 0 ? `${unfinishedLine}\n` : unfinishedLine;
      unfinishedLine = '';
      // The last lines go out even if the zone was paused.
      paused = false;
      pause();
      frameTimer.stop();
      output.off('resize', onResize);
    },
  };
}
