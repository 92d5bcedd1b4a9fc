/** A session in plain lines, with no control code: for TERM=dumb, screen readers and pipes. */
import type { Log } from './core-event.ts';
import type { ChoiceSettings, Option } from './core-person.ts';
import { clip } from './core-text.ts';
import { atExit } from './sys-exit.ts';
import type { Device } from './term-device.ts';
import { matching } from './term-dialog.ts';
import { diffSpans } from './term-diff.ts';
import type { History } from './term-history.ts';
import { type LineReader, openLines } from './term-lines.ts';
import { holdTerminal, type Screen } from './term-output.ts';
import { showProgress } from './ui-progress.ts';
import { Results } from './ui-results.ts';
import type { Terminal, WorkListener } from './ui-terminal.ts';

export const LEAVE_HINT = 'Press Ctrl-C again to leave.';
const MAX_LINE_CHARS = 240;
const MAX_SEARCH_RESULTS = 30;

export class PlainTerminal implements Terminal {
  readonly screen: Screen;
  readonly #history: History;
  readonly #lines: LineReader;
  readonly #hasKeyboard: boolean;
  readonly #cancelCloseAtExit: () => void;
  /** Messages sent while nothing was listening. */
  readonly #unclaimed: string[] = [];
  /** Each waits for one line, and is called with none when it is cancelled. */
  readonly #readers: ((text?: string) => void)[] = [];
  /** Set while work is under way. */
  #listener: WorkListener | undefined;
  /** The status line is printed before the prompt, and only if it has changed. */
  #status = '';
  #printedStatus = '';
  /** Goes ahead of the next message. */
  #draft = '';
  #ended = false;

  constructor(device: Device, screen: Screen, history: History) {
    this.screen = screen;
    this.#history = history;
    this.#hasKeyboard = Boolean(device.input.isTTY);
    this.#lines = openLines(device, {
      text: (text) => this.#receive(text),
      interrupt: () => {
        this.#cancelReads();
        this.#listener?.interrupt();
      },
      end: () => {
        this.#ended = true;
        this.#cancelReads();
      },
    });
    holdTerminal({ ask: (question, signal) => this.line(question, { signal }), keepsInterrupt: () => true });
    this.#cancelCloseAtExit = atExit(this.close);
  }

  #receive(text: string): void {
    const [reader] = this.#readers;
    if (reader) reader(text);
    // Lines from a pipe wait their turn: only a person steers.
    else if (!this.#listener || !this.#hasKeyboard) this.#unclaimed.push(text);
    else if (text) this.#listener.text(text);
  }

  #cancelReads(): void {
    for (const reader of [...this.#readers]) reader();
  }

  #read(prompt: string, how: { secret?: boolean; signal?: AbortSignal } = {}): Promise<string | undefined> {
    if (this.#ended || how.signal?.aborted) return Promise.resolve(undefined);
    if (how.secret) this.#lines.hideTyping();
    this.screen.endLine();
    this.screen.write(prompt);
    return new Promise((resolve) => {
      const cancel = (): void => reader();
      const reader = (text?: string): void => {
        this.#readers.splice(this.#readers.indexOf(reader), 1);
        how.signal?.removeEventListener('abort', cancel);
        if (how.secret) this.#lines.showTyping();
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

  #listOptions(options: readonly Option[], query: string, limit: number): void {
    const found = matching(options, query);
    for (const index of found.slice(0, limit)) {
      const { label, hint } = options[index] as Option;
      this.screen.line(`  ${index + 1}. ${[label, hint].filter(Boolean).join('  ')}`);
    }
    if (found.length > limit) this.screen.line(`  and ${found.length - limit} more`);
  }

  /** Only a number answers, so a line that was meant as a message never does. */
  async choose(question: string, options: readonly Option[], how?: ChoiceSettings): Promise<number | undefined> {
    this.screen.line(question);
    let query = '';
    while (true) {
      this.#listOptions(options, query, how?.search ? MAX_SEARCH_RESULTS : options.length);
      const typed = await this.#read(`A number${how?.search ? ', or words to search for' : ''} (Ctrl-C cancels): `);
      if (typed === undefined) return undefined;
      const answer = typed.trim();
      const index = Number(answer) - 1;
      if (/^\d+$/.test(answer) && options[index]) return index;
      if (how?.search) query = answer;
    }
  }

  #nextLine(): Promise<string | undefined> {
    const unclaimed = this.#unclaimed.shift();
    return unclaimed === undefined ? this.#read('› ') : Promise.resolve(unclaimed);
  }

  async next(): Promise<string | undefined> {
    if (this.#status !== this.#printedStatus) this.screen.line(this.#status);
    this.#printedStatus = this.#status;
    let afterCtrlC = false;
    while (true) {
      const typed = await this.#nextLine();
      const draft = this.#draft;
      this.#draft = '';
      if (typed === undefined) {
        if (afterCtrlC || this.#ended) return undefined;
        afterCtrlC = true;
        this.screen.line(LEAVE_HINT);
        continue;
      }
      afterCtrlC = false;
      const text = [draft, typed].filter(Boolean).join('\n');
      if (!text) continue;
      this.#history.add(text);
      return text;
    }
  }

  async busy<T>(work: Promise<T>, on: WorkListener): Promise<T> {
    const outer = this.#listener;
    this.#listener = on;
    try {
      return await work;
    } finally {
      this.#listener = outer;
      if (!outer) this.#cancelReads();
    }
  }

  follow(log: Log): void {
    showProgress(log, this.screen, this.screen);
    const results = new Results();
    log.listen((event) => {
      for (const line of results.take(event)?.lines ?? []) this.screen.line(`    ${clip(line, MAX_LINE_CHARS)}`);
    });
  }

  /** There is no key to open one with. */
  keepResult(): void {}

  markdown(text: string): void {
    this.screen.line(text.trimEnd());
  }

  diff(diff: string): void {
    for (const span of diffSpans(diff)) this.screen.line(span);
  }

  status(parts: readonly string[]): void {
    this.#status = parts.join(' · ');
  }

  draft(text: string): void {
    this.#draft = [text, this.#draft].filter(Boolean).join('\n');
    this.screen.line(`Not sent yet (Enter sends it, Ctrl-C drops it):\n${this.#draft}`);
  }

  readonly close = (): void => {
    this.#ended = true;
    this.#unclaimed.length = 0;
    this.#cancelReads();
    this.#lines.close();
    holdTerminal(undefined);
    this.#cancelCloseAtExit();
  };
}
