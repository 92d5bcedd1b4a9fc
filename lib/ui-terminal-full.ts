/** A session on a terminal that can be repainted: decides who gets each key, and what the live zone holds. */
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import type { ChoiceSettings, Option } from './core-person.ts';
import { clip, oneLine, plural } from './core-text.ts';
import { atExit } from './sys-exit.ts';
import { type Clock, type Device, Timer } from './term-device.ts';
import { type Answered, choiceQuestion, type Question, textQuestion } from './term-dialog.ts';
import type { History } from './term-history.ts';
import { editOutside, type Keyboard, openKeyboard, suspend } from './term-keyboard.ts';
import type { Key } from './term-keys.ts';
import { type Frame, type Live, openLive, type Size } from './term-live.ts';
import { holdTerminal, type Paint, painter, type Screen } from './term-output.ts';
import { type Complete, Prompt } from './term-prompt.ts';
import { Viewer } from './term-viewer.ts';
import { widthOf, wrap } from './term-width.ts';
import { RunView } from './ui-live.ts';
import { textPage } from './ui-results.ts';
import type { Terminal, WorkListener } from './ui-terminal.ts';
import { LEAVE_HINT } from './ui-terminal-plain.ts';

interface FullTerminalSpec {
  env: Env;
  device: Device;
  screen: Screen;
  history: History;
  complete: Complete;
  cycleMode: (() => string) | undefined;
}

interface OpenQuestion {
  /** What the live zone shows above it. */
  title: string;
  question: Question<unknown>;
  /** The listener of the work that asked it, if any did. */
  askedDuring: WorkListener | undefined;
  /** Closes it, with or without an answer. */
  settle(answer?: Answered<unknown>): void;
}

const BELL = '\x07';
/** Work that takes longer than this rings when it ends. */
const LONG_WORK_MS = 10_000;
/** A question takes no answer until typing has stopped for this long. */
const TYPING_PAUSE_MS = 800;
/** One that comes up during a turn takes none for this long, since it cannot have been read yet. */
const READING_MS = 400;
const MAX_SHOWN = { editorRows: 12, queuedMessages: 3, echoLines: 20, echoChars: 2000 };

function withRowsAbove(above: readonly string[], { rows, cursor }: Frame): Frame {
  return { rows: [...above, ...rows], cursor: cursor && { x: cursor.x, y: cursor.y + above.length } };
}

export class FullTerminal implements Terminal {
  readonly screen: Screen;
  readonly #env: Env;
  readonly #clock: Clock;
  readonly #history: History;
  readonly #paint: Paint;
  readonly #live: Live;
  readonly #view: RunView;
  readonly #prompt: Prompt;
  readonly #keyboard: Keyboard;
  readonly #cancelCloseAtExit: () => void;
  readonly #cycleMode: (() => string) | undefined;
  /** Has the screen and the keys while it is open. */
  #viewer: Viewer | undefined;
  /** The first is the one shown. */
  readonly #questions: OpenQuestion[] = [];
  /** Messages sent while nothing was listening. */
  readonly #unclaimed: string[] = [];
  /** Messages handed to the work under way, which the model has not had yet. */
  #queued: string[] = [];
  #status: readonly string[] = [];
  /** Replaces the status line until the next key. */
  #hint = '';
  /** Set while `next` waits for a message. */
  #resolveNext: ((text: string | undefined) => void) | undefined;
  /** Set while work is under way. */
  #listener: WorkListener | undefined;
  /** While either of these runs, a question takes no answer. */
  readonly #typingTimer: Timer;
  readonly #readingTimer: Timer;
  #lastAnsweredAt = Number.NEGATIVE_INFINITY;
  #closed = false;

  constructor({ env, device, screen, history, complete, cycleMode }: FullTerminalSpec) {
    this.#cycleMode = cycleMode;
    device.output.on('resize', () => this.#viewer?.draw());
    this.screen = screen;
    this.#env = env;
    this.#clock = device.clock;
    this.#history = history;
    this.#paint = painter(device.output, env);
    this.#typingTimer = new Timer(device.clock);
    this.#readingTimer = new Timer(device.clock);
    this.#live = openLive(device, env, (size) => this.#frame(size));
    this.#view = new RunView(this.#live, this.#paint, device.clock, ' · Ctrl-O shows all');
    this.#prompt = new Prompt({
      history,
      complete,
      paint: this.#paint,
      columns: () => this.#live.size().columns,
      changed: this.#live.repaint,
    });
    this.#keyboard = openKeyboard(device, this.#live, { keys: (keys) => this.#pressAll(keys), end: this.close });
    holdTerminal({
      zone: this.#view.zone,
      ask: (question, signal) => this.line(question, { signal }),
      keepsInterrupt: this.#keyboard.isLent,
    });
    this.#cancelCloseAtExit = atExit(this.close);
  }

  #frame(size: Size): Frame {
    const [open] = this.#questions;
    return open ? this.#questionFrame(open, size) : this.#editorFrame(size);
  }

  #questionFrame({ title, question }: OpenQuestion, size: Size): Frame {
    const titleRows = ['', ...this.#boldRows(title)];
    const frame = question.frame(size.columns - 1, Math.max(2, size.rows - titleRows.length - 1));
    const help = this.#paint('dim', `  ${this.#helpFor(question)}`);
    return withRowsAbove(titleRows, { ...frame, rows: [...frame.rows, help] });
  }

  #helpFor(question: Question<unknown>): string {
    if (this.#typingTimer.running) return 'Waiting for you to stop typing…';
    return this.#readingTimer.running ? '' : question.help;
  }

  #editorFrame({ columns, rows }: Size): Frame {
    const editor = this.#prompt.frame(Math.min(MAX_SHOWN.editorRows, Math.ceil(rows / 2)), this.#footer(columns));
    const queued = [...this.#queued, ...this.#unclaimed]
      .slice(-MAX_SHOWN.queuedMessages)
      .map((text) => this.#paint('dim', `  queued: ${oneLine(text, columns)}`));
    const run = this.#view.rows(this.#listener ? 'Esc to interrupt' : '');
    return withRowsAbove([...run, ...queued, ''], editor);
  }

  #footer(columns: number): string {
    if (this.#hint) return this.#paint('yellow', `  ${this.#hint}`.trimEnd());
    const parts = [...this.#status];
    while (parts.length > 1 && widthOf(parts.join(' · ')) > columns - 3) parts.pop();
    return this.#paint('dim', `  ${parts.join(' · ')}`.trimEnd());
  }

  #boldRows(text: string, margin = 1): string[] {
    return text.split('\n').flatMap((line) => wrap(this.#paint('bold', line), this.#live.size().columns - margin));
  }

  #noteTyping(): void {
    this.#typingTimer.start(TYPING_PAUSE_MS, this.#live.repaintSoon);
  }

  /** Call it whenever another question, or none, has come to the front. */
  #restartReadingTime(): void {
    if (this.#questions[0]?.askedDuring) this.#readingTimer.start(READING_MS, this.#live.repaintSoon);
    else this.#readingTimer.stop();
    this.#live.repaintSoon();
  }

  #pressAll(keys: readonly Key[]): void {
    for (const key of keys) {
      if (!this.#closed && !this.#keyboard.isLent()) this.#press(key);
    }
    if (keys.length > 0) this.#live.repaint();
  }

  #press(key: Key): void {
    const afterCtrlC = this.#hint === LEAVE_HINT;
    const [open] = this.#questions;
    this.#hint = '';
    if (this.#viewer) this.#pressInViewer(this.#viewer, key);
    else if (key.name === 'ctrl-o') this.#openViewer();
    else if (key.name === 'ctrl-z') void this.#keyboard.lend(suspend);
    else if (key.name === 'ctrl-l') this.#live.scrollAway();
    else if (open) this.#pressInQuestion(open, key);
    else if (key.name === 'ctrl-d' && !this.#prompt.editor.text) this.#deliver(undefined);
    else this.#pressInPrompt(key, { afterCtrlC });
  }

  #openViewer(): void {
    const { pages } = this.#view.results;
    if (pages.length > 0) this.#viewer = new Viewer(this.#live, this.#paint, pages);
    else this.#hint = 'There is no result to open yet.';
  }

  #pressInViewer(viewer: Viewer, key: Key): void {
    const staysOpen = viewer.press(key);
    if (staysOpen) return;
    this.#closeViewer();
    // A question that came meanwhile has not been seen yet.
    this.#restartReadingTime();
  }

  #closeViewer(): void {
    this.#viewer?.close();
    this.#viewer = undefined;
  }

  #pressInPrompt(key: Key, { afterCtrlC }: { afterCtrlC: boolean }): void {
    if (key.name === 'shift-tab' && !this.#prompt.hasMenu()) {
      this.#hint = this.#cycleMode?.() ?? '';
      return;
    }
    const used = this.#prompt.press(key);
    if (used) this.#noteTyping();
    else if (key.name === 'enter') this.#send();
    else if (key.name === 'ctrl-g') void this.#keyboard.lend(() => this.#editOutside());
    else if (key.name === 'escape') this.#listener?.interrupt();
    else if (key.name === 'ctrl-c') {
      if (this.#listener) this.#listener.interrupt();
      else if (this.#prompt.editor.text) this.#prompt.set('');
      else if (afterCtrlC) this.#deliver(undefined);
      else this.#hint = LEAVE_HINT;
    }
  }

  #pressInQuestion(open: OpenQuestion, key: Key): void {
    if (key.name === 'escape' || key.name === 'ctrl-c') {
      this.#cancelQuestions();
      this.#listener?.interrupt();
      return;
    }
    if (this.#typingTimer.running) {
      this.#pressStray(key);
      return;
    }
    const answer = open.question.press(key);
    if (answer === 'stray') this.#pressStray(key);
    else if (answer && !this.#readingTimer.running) open.settle(answer);
  }

  /** The rest of a message that a question broke into goes on into the editor. */
  #pressStray(key: Key): void {
    if (!key.text && key.name !== 'backspace') return;
    const isForMessage = this.#prompt.editor.text || this.#readingTimer.running || key.name === 'paste';
    if (isForMessage) this.#prompt.press(key);
    this.#noteTyping();
  }

  #cancelQuestions(): void {
    for (const open of [...this.#questions]) open.settle();
  }

  async #editOutside(): Promise<void> {
    const edited = await editOutside(this.#prompt.editor.text, this.#env);
    if (edited.ok) this.#prompt.set(edited.value);
    else this.#hint = edited.message;
  }

  #send(): void {
    const text = this.#prompt.editor.text.replace(/^\s*\n/, '').trimEnd();
    this.#prompt.set('');
    if (!text) return;
    this.#history.add(text);
    if (this.#listener) {
      this.#noteTyping();
      const state = this.#listener.text(text);
      if (state !== 'done') this.#queued.push(text);
      return;
    }
    this.#typingTimer.stop();
    if (this.#resolveNext) this.#deliver(text);
    else this.#unclaimed.push(text);
  }

  /** Answers `next`, if it is waiting. `undefined` says that the person has left. */
  #deliver(text: string | undefined): void {
    const resolve = this.#resolveNext;
    this.#resolveNext = undefined;
    if (text) this.#echo(text);
    resolve?.(text);
  }

  #echo(text: string): void {
    const lines = clip(text, MAX_SHOWN.echoChars).split('\n').slice(0, MAX_SHOWN.echoLines);
    const rows = this.#boldRows(lines.join('\n'), 3);
    const hiddenLines = text.split('\n').length - lines.length;
    if (hiddenLines > 0) rows.push(this.#paint('dim', `… ${plural(hiddenLines, 'more line')}`));
    this.#view.block(rows.map((row, index) => `${index === 0 ? this.#paint(['bold', 'cyan'], '›') : ' '} ${row}`));
  }

  #ask<Value>(title: string, question: Question<Value>, signal?: AbortSignal): Promise<Value | undefined> {
    if (this.#closed || signal?.aborted) return Promise.resolve(undefined);
    // What is approved must be readable in full, and the live zone has no room for a long question.
    const titleRows = this.#boldRows(title);
    const isLong = titleRows.length > this.#live.size().rows / 3;
    if (isLong) this.#view.block(titleRows);
    return new Promise((resolve) => {
      const cancel = (): void => open.settle();
      const open: OpenQuestion = {
        title: isLong ? oneLine(title, 50) : title,
        question,
        askedDuring: this.#listener,
        settle: (answer) => {
          signal?.removeEventListener('abort', cancel);
          this.#removeQuestion(open);
          const shown = this.#paint(answer ? 'cyan' : 'dim', `  ${answer?.shown ?? '(no answer)'}`);
          this.#view.block(isLong ? [shown] : [...this.#boldRows(title), shown]);
          resolve(answer?.value as Value | undefined);
        },
      };
      signal?.addEventListener('abort', cancel);
      this.#addQuestion(open);
    });
  }

  #addQuestion(open: OpenQuestion): void {
    this.#questions.push(open);
    // A line of text that follows from the answer just given is expected, and needs no time to be read.
    const isExpected = open.question.kind === 'text' && this.#clock.now() - this.#lastAnsweredAt < READING_MS;
    if (this.#questions.length === 1 && !isExpected) this.#restartReadingTime();
    if (this.#listener) this.#live.send(BELL);
    this.#live.repaint();
  }

  #removeQuestion(open: OpenQuestion): void {
    this.#questions.splice(this.#questions.indexOf(open), 1);
    this.#restartReadingTime();
    this.#lastAnsweredAt = this.#clock.now();
  }

  choose(question: string, options: readonly Option[], how?: ChoiceSettings): Promise<number | undefined> {
    return this.#ask(question, choiceQuestion(options, this.#paint, how));
  }

  line(question: string, how?: { secret?: boolean; signal?: AbortSignal }): Promise<string | undefined> {
    return this.#ask(question, textQuestion(this.#paint, how), how?.signal);
  }

  follow(log: Log): void {
    this.#view.follow(log, this.screen, this.screen);
    log.record((event) => {
      if (event.type !== 'user' || !event.steer) return;
      const stillQueued = this.#queued.filter((text) => !event.text.includes(text));
      // A message that was reworded on its way is taken to be the oldest.
      this.#queued = stillQueued.length < this.#queued.length ? stillQueued : stillQueued.slice(1);
    });
  }

  markdown(text: string): void {
    this.#view.markdown(text);
  }

  diff(text: string): void {
    this.#view.diff(text);
  }

  keepResult(title: string, text: string): void {
    this.#view.results.add(textPage(title, text));
  }

  status(parts: readonly string[]): void {
    this.#status = parts;
    this.#live.repaintSoon();
  }

  next(): Promise<string | undefined> {
    if (this.#closed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      this.#resolveNext = resolve;
      this.#view.endWork();
      const unclaimed = this.#unclaimed.shift();
      if (unclaimed !== undefined) this.#deliver(unclaimed);
      this.#live.repaint();
    });
  }

  async busy<T>(work: Promise<T>, on: WorkListener): Promise<T> {
    const outer = this.#listener;
    const startedAt = this.#clock.now();
    this.#listener = on;
    this.#view.beginWork();
    try {
      return await work;
    } finally {
      this.#listener = outer;
      for (const open of this.#questions.filter(({ askedDuring }) => askedDuring === on)) open.settle();
      if (!outer) {
        this.#queued = [];
        this.#hint = '';
        this.#view.endWork();
        if (!this.#closed && this.#clock.now() - startedAt > LONG_WORK_MS) this.#live.send(BELL);
      }
    }
  }

  draft(text: string): void {
    this.#prompt.set([text, this.#prompt.editor.text].filter(Boolean).join('\n'));
    this.#live.repaintSoon();
  }

  readonly close = (): void => {
    if (this.#closed) return;
    this.#closed = true;
    this.#closeViewer();
    this.#cancelQuestions();
    this.#deliver(undefined);
    this.#typingTimer.stop();
    this.#view.endWork();
    this.#live.close();
    this.#keyboard.close();
    holdTerminal(undefined);
    this.#cancelCloseAtExit();
  };
}
