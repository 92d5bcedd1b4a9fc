/** A session in plain lines, with no control code: for TERM=dumb, screen readers and pipes. */
import type { Log } from './core-event.ts';
import type { Option } from './core-person.ts';
import { matching } from './term-dialog.ts';
import type { History } from './term-history.ts';
import { hasKeyboard } from './term-keyboard.ts';
import { type Lines, openLines } from './term-lines.ts';
import { holdTerminal, type Screen } from './term-output.ts';
import { showProgress } from './ui-progress.ts';

export interface Listener {
  text(text: string): void;
  interrupt(): void;
}

export const LEAVE_HINT = 'Press Ctrl-C again to leave.';
const MAX_LISTED = 30;

export class PlainTerminal {
  readonly screen: Screen;
  readonly #history: History;
  readonly #lines: Lines;
  readonly #unclaimed: string[] = [];
  readonly #readers: ((text?: string) => void)[] = [];
  #listener: Listener | undefined;
  #status = { now: '', shown: '' };
  #draft = '';
  #ended = false;

  constructor(screen: Screen, history: History) {
    [this.screen, this.#history] = [screen, history];
    this.#lines = openLines({
      text: (text) => {
        if (this.#readers[0]) this.#readers[0](text);
        else if (this.#listener && hasKeyboard()) text && this.#listener.text(text);
        else this.#unclaimed.push(text);
      },
      interrupt: () => {
        this.#cancel();
        this.#listener?.interrupt();
      },
      end: () => {
        this.#ended = true;
        this.#cancel();
      },
    });
    holdTerminal({ ask: (question, signal) => this.line(question, { signal }), keepsInterrupt: () => true });
    process.on('exit', this.close);
  }

  #cancel(): void {
    for (const reader of [...this.#readers]) reader();
  }

  #read(prompt: string, how: { secret?: boolean; signal?: AbortSignal } = {}): Promise<string | undefined> {
    if (this.#ended || how.signal?.aborted) return Promise.resolve(undefined);
    if (how.secret) this.#lines.hide(true);
    this.screen.endLine();
    this.screen.write(prompt);
    return new Promise((resolve) => {
      const cancel = (): void => reader();
      const reader = (text?: string): void => {
        this.#readers.splice(this.#readers.indexOf(reader), 1);
        how.signal?.removeEventListener('abort', cancel);
        if (how.secret) this.#lines.hide(false);
        this.screen.endLine();
        resolve(text);
      };
      this.#readers.push(reader);
      how.signal?.addEventListener('abort', cancel);
    });
  }

  line(question: string, how?: { secret?: boolean; signal?: AbortSignal }): Promise<string | undefined> {
    return this.#read(`${question} `, how);
  }

  /** Only a number answers, so a line that was meant as a message never does. */
  async choose(question: string, options: readonly Option[], how?: { search?: boolean }): Promise<number | undefined> {
    this.screen.line(question);
    for (let query = ''; ; ) {
      const found = matching(options, query);
      for (const at of how?.search ? found.slice(0, MAX_LISTED) : found)
        this.screen.line(`  ${at + 1}. ${[options[at]?.label, options[at]?.hint].filter(Boolean).join('  ')}`);
      if (how?.search && found.length > MAX_LISTED) this.screen.line(`  and ${found.length - MAX_LISTED} more`);
      const answer = (
        await this.#read(`A number${how?.search ? ', or words to search for' : ''} (Ctrl-C cancels): `)
      )?.trim();
      if (answer === undefined) return undefined;
      if (/^\d+$/.test(answer) && options[Number(answer) - 1]) return Number(answer) - 1;
      if (how?.search) query = answer;
    }
  }

  async next(): Promise<string | undefined> {
    if (this.#status.now !== this.#status.shown) this.screen.line(this.#status.now);
    this.#status.shown = this.#status.now;
    for (let warned = false; ; ) {
      const typed = this.#unclaimed.shift() ?? (await this.#read('› '));
      const text = typed === undefined ? '' : [this.#draft, typed].filter(Boolean).join('\n');
      this.#draft = '';
      if (text) {
        this.#history.add(text);
        return text;
      }
      if (typed === undefined && (warned || this.#ended)) return undefined;
      warned = typed === undefined;
      if (warned) this.screen.line(LEAVE_HINT);
    }
  }

  async busy<T>(work: Promise<T>, on: Listener): Promise<T> {
    const outer = this.#listener;
    this.#listener = on;
    try {
      return await work;
    } finally {
      this.#listener = outer;
      if (!outer) this.#cancel();
    }
  }

  follow(log: Log): void {
    showProgress(log, this.screen, this.screen);
  }

  markdown(text: string): void {
    this.screen.line(text.trimEnd());
  }

  diff(text: string): void {
    this.screen.line(text.trimEnd());
  }

  status(parts: readonly string[]): void {
    this.#status.now = parts.join(' · ');
  }

  draft(text: string): void {
    this.#draft = [text, this.#draft].filter(Boolean).join('\n');
    this.screen.line(`Not sent yet (Enter sends it, Ctrl-C drops it):\n${this.#draft}`);
  }

  readonly close = (): void => {
    this.#ended = true;
    this.#unclaimed.length = 0;
    this.#cancel();
    this.#lines.close();
    holdTerminal(undefined);
    process.off('exit', this.close);
  };
}
