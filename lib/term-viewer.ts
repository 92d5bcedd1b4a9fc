/** Pages through long texts on the terminal's second screen, which leaves scrollback as it was. */
import type { Key } from './term-keys.ts';
import type { Live } from './term-live.ts';
import type { Paint } from './term-output.ts';
import { fit } from './term-width.ts';

export interface Page {
  title: string;
  /** Painted, and no wider than `width`. */
  rows(width: number, paint: Paint): string[];
}

const SECOND_SCREEN = { on: '\x1b[?1049h\x1b[?25l\x1b[?7l', off: '\x1b[?7h\x1b[?25h\x1b[?1049l' };
const CLOSING_KEYS = ['escape', 'ctrl-o', 'ctrl-c', 'ctrl-d', 'ctrl-z', 'enter', 'q'];
const PAGE_MOVES: Record<string, number> = { left: -1, right: 1 };
const HELP = '←→ other results · ↑↓ PgUp PgDn Home End · Esc closes';
/** The title and the help. */
const FIXED_ROWS = 2;

/** How many rows each key scrolls by. */
function scrollsFor(height: number): Record<string, number> {
  const all = Number.POSITIVE_INFINITY;
  return {
    up: -1,
    k: -1,
    down: 1,
    j: 1,
    pageup: -height,
    b: -height,
    pagedown: height,
    ' ': height,
    home: -all,
    g: -all,
    end: all,
    G: all,
  };
}

export class Viewer {
  readonly #live: Live;
  readonly #paint: Paint;
  readonly #pages: readonly Page[];
  #index: number;
  #top = 0;
  #laidOut: { page: Page; width: number; rows: string[] } | undefined;

  /** Opens at the last page. What is printed meanwhile waits for `close`. */
  constructor(live: Live, paint: Paint, pages: readonly Page[]) {
    this.#live = live;
    this.#paint = paint;
    this.#pages = [...pages];
    this.#index = pages.length - 1;
    live.pause();
    live.send(SECOND_SCREEN.on);
    this.draw();
  }

  #height(): number {
    return Math.max(1, this.#live.size().rows - FIXED_ROWS);
  }

  /** Says whether the viewer stays open. */
  press(key: Key): boolean {
    const name = key.name === 'text' ? key.text : key.name;
    if (CLOSING_KEYS.includes(name)) return false;
    const index = this.#index + (PAGE_MOVES[name] ?? 0);
    if (index !== this.#index && this.#pages[index]) {
      this.#index = index;
      this.#top = 0;
    }
    this.#top += scrollsFor(this.#height())[name] ?? 0;
    this.draw();
    return true;
  }

  draw(): void {
    const paint = this.#paint;
    const page = this.#pages[this.#index] as Page;
    const width = this.#live.size().columns - 1;
    if (this.#laidOut?.page !== page || this.#laidOut.width !== width)
      this.#laidOut = { page, width, rows: page.rows(width, paint) };
    const { rows } = this.#laidOut;
    const height = this.#height();
    this.#top = Math.max(0, Math.min(this.#top, rows.length - height));
    const visible = Array.from({ length: height }, (_, y) => rows[this.#top + y] ?? '');
    const title = `${paint('dim', `${this.#index + 1} of ${this.#pages.length}`)}  ${paint('bold', page.title)}`;
    const place = `${Math.min(rows.length, this.#top + height)}/${rows.length}`;
    const screen = [title, ...visible, paint('dim', `${place} · ${HELP}`)];
    this.#live.send(screen.map((row, y) => `\x1b[${y + 1}H\x1b[2K${fit(row, width)}`).join(''));
  }

  close(): void {
    this.#live.send(SECOND_SCREEN.off);
    this.#live.resume();
  }
}
