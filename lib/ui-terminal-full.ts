/** A session on a terminal that can be repainted: decides who gets each key, and what the live zone holds. */
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import type { Option } from './core-person.ts';
import { clip, oneLine, plural } from './core-text.ts';
import { choiceQuestion, type Question, textQuestion } from './term-dialog.ts';
import type { History } from './term-history.ts';
import { editOutside, type Keyboard, openKeyboard, suspend } from './term-keyboard.ts';
import type { Key } from './term-keys.ts';
import { type Frame, type Live, openLive, type Size } from './term-live.ts';
import { holdTerminal, type Paint, painter, type Screen } from './term-output.ts';
import { type Complete, Prompt } from './term-prompt.ts';
import { widthOf, wrap } from './term-width.ts';
import { RunView } from './ui-live.ts';
import { LEAVE_HINT, type Listener } from './ui-terminal-plain.ts';

interface Asked {
  title: string;
  question: Question<unknown>;
  during: Listener | undefined;
  settle(answer?: { value: unknown; said: string }): void;
}

const LONG_TURN_MS = 10_000;
/** A question takes no answer until typing has stopped for this long. */
const QUIET_MS = 800;
/** One that comes up during a turn takes none before it can have been seen. */
const UNSEEN_MS = 400;
const SHOWN = { editor: 12, queued: 3, echoLines: 20, echoChars: 2000 };

export class FullTerminal {
  readonly screen: Screen;
  readonly #env: Env;
  readonly #history: History;
  readonly #paint: Paint;
  readonly #live: Live;
  readonly #view: RunView;
  readonly #prompt: Prompt;
  readonly #keyboard: Keyboard;
  readonly #asked: Asked[] = [];
  /** Sent while nothing was listening. */
  readonly #unclaimed: string[] = [];
  #queued: string[] = [];
  #status: readonly string[] = [];
  #hint = '';
  #waiting: ((text: string | undefined) => void) | undefined;
  #listener: Listener | undefined;
  #typing: NodeJS.Timeout | undefined;
  #unseen: NodeJS.Timeout | undefined;
  #answeredAt = -UNSEEN_MS;
  #closed = false;

  constructor(env: Env, screen: Screen, history: History, complete: Complete) {
    [this.#env, this.screen, this.#history, this.#paint] = [env, screen, history, painter(true, env)];
    const live = openLive(env, (size) => this.#frame(size));
    this.#live = live;
    this.#view = new RunView(live, this.#paint);
    this.#prompt = new Prompt({
      history,
      complete,
      paint: this.#paint,
      columns: () => live.size().columns,
      changed: live.paint,
    });
    const onKeys = (keys: Key[]): void => {
      for (const key of keys) if (!this.#closed && !this.#keyboard.lent()) this.#press(key);
      if (keys.length > 0) live.paint();
    };
    this.#keyboard = openKeyboard(live, onKeys, this.close);
    holdTerminal({
      zone: this.#view.zone,
      ask: (question, signal) => this.line(question, { signal }),
      keepsInterrupt: this.#keyboard.lent,
    });
    process.on('exit', this.close);
  }

  #frame({ columns, rows: height }: Size): Frame {
    const [paint, [asked]] = [this.#paint, this.#asked];
    const under = (above: string[], { rows, cursor }: Frame): Frame => ({
      rows: [...above, ...rows],
      cursor: cursor && { x: cursor.x, y: cursor.y + above.length },
    });
    if (asked) {
      const title = ['', ...this.#boldRows(asked.title)];
      const frame = asked.question.frame(columns - 1, Math.max(2, height - title.length - 1));
      const help = this.#typing ? 'Waiting for you to stop typing…' : this.#unseen ? '' : asked.question.help;
      return under(title, { ...frame, rows: [...frame.rows, paint('dim', `  ${help}`)] });
    }
    const parts = [...this.#status];
    while (parts.length > 1 && widthOf(parts.join(' · ')) > columns - 3) parts.pop();
    const footer = paint(this.#hint ? 'yellow' : 'dim', `  ${this.#hint || parts.join(' · ')}`.trimEnd());
    const editor = this.#prompt.frame(Math.min(SHOWN.editor, Math.ceil(height / 2)), footer);
    const queued = [...this.#queued, ...this.#unclaimed]
      .slice(-SHOWN.queued)
      .map((text) => paint('dim', `  queued: ${oneLine(text, columns)}`));
    return under([...this.#view.rows(this.#listener ? 'Esc to interrupt' : ''), ...queued, ''], editor);
  }

  #boldRows(text: string, margin = 1): string[] {
    return text.split('\n').flatMap((line) => wrap(this.#paint('bold', line), this.#live.size().columns - margin));
  }

  #setTyping(typing: boolean): void {
    clearTimeout(this.#typing);
    this.#typing = typing ? setTimeout(() => this.#setTyping(false), QUIET_MS).unref() : undefined;
    this.#live.touch();
  }

  #present(shown = !this.#asked[0]?.during): void {
    clearTimeout(this.#unseen);
    this.#unseen = shown ? undefined : setTimeout(() => this.#present(true), UNSEEN_MS);
    this.#live.touch();
  }

  #press(key: Key): void {
    const [hint, [asked]] = [this.#hint, this.#asked];
    this.#hint = '';
    if (key.name === 'ctrl-z') void this.#keyboard.lend(suspend);
    else if (key.name === 'ctrl-l') this.#live.scrollAway();
    else if (asked) this.#answer(asked, key);
    else if (key.name === 'ctrl-d' && !this.#prompt.editor.text) this.#deliver(undefined);
    else if (this.#prompt.press(key)) this.#setTyping(true);
    else if (key.name === 'enter') this.#send();
    else if (key.name === 'ctrl-g') void this.#keyboard.lend(() => this.#editOutside());
    else if (this.#listener && (key.name === 'escape' || key.name === 'ctrl-c')) this.#listener.interrupt();
    else if (key.name === 'ctrl-c' && this.#prompt.editor.text) this.#prompt.set('');
    else if (key.name === 'ctrl-c' && hint === LEAVE_HINT) this.#deliver(undefined);
    else if (key.name === 'ctrl-c') this.#hint = LEAVE_HINT;
  }

  #answer(asked: Asked, key: Key): void {
    if (key.name === 'escape' || key.name === 'ctrl-c') {
      for (const each of [...this.#asked]) each.settle();
      this.#listener?.interrupt();
      return;
    }
    const answer = this.#typing ? 'stray' : asked.question.press(key);
    if (typeof answer === 'object' && !this.#unseen) asked.settle(answer);
    // The rest of a message that the question broke into goes on into the editor.
    if (answer !== 'stray' || !(key.text || key.name === 'backspace')) return;
    if (this.#prompt.editor.text || this.#unseen || key.name === 'paste') this.#prompt.press(key);
    this.#setTyping(true);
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
    this.#setTyping(Boolean(this.#listener));
    if (this.#listener) {
      this.#queued.push(text);
      this.#listener.text(text);
    } else if (this.#waiting) this.#deliver(text);
    else this.#unclaimed.push(text);
  }

  #deliver(text: string | undefined): void {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    if (text) this.#echo(text);
    waiting?.(text);
  }

  #echo(text: string): void {
    const lines = clip(text, SHOWN.echoChars).split('\n').slice(0, SHOWN.echoLines);
    const rows = this.#boldRows(lines.join('\n'), 3);
    const more = text.split('\n').length - lines.length;
    if (more > 0) rows.push(this.#paint('dim', `… ${plural(more, 'more line')}`));
    this.#view.block(rows.map((row, at) => `${at ? ' ' : this.#paint(['bold', 'cyan'], '›')} ${row}`));
  }

  #ask<Value>(title: string, question: Question<Value>, signal?: AbortSignal): Promise<Value | undefined> {
    if (this.#closed || signal?.aborted) return Promise.resolve(undefined);
    // What is approved must be readable in full, and the live zone has no room for a long question.
    const rows = this.#boldRows(title);
    const long = rows.length > this.#live.size().rows / 3;
    if (long) this.#view.block(rows);
    return new Promise((resolve) => {
      const cancel = (): void => settle();
      const settle: Asked['settle'] = (answer) => {
        this.#asked.splice(this.#asked.indexOf(asked), 1);
        this.#present();
        this.#answeredAt = performance.now();
        signal?.removeEventListener('abort', cancel);
        const said = this.#paint(answer ? 'cyan' : 'dim', `  ${answer?.said ?? '(no answer)'}`);
        this.#view.block([...(long ? [] : this.#boldRows(title)), said]);
        resolve(answer?.value as Value | undefined);
      };
      const asked = { title: long ? oneLine(title, 50) : title, question, during: this.#listener, settle };
      // A line that follows from the answer just given is expected.
      const expected = 'text' in question && performance.now() - this.#answeredAt < UNSEEN_MS;
      if (this.#asked.push(asked) === 1 && !expected) this.#present();
      signal?.addEventListener('abort', cancel);
      if (this.#listener) this.#live.send('\x07');
      this.#live.paint();
    });
  }

  choose(question: string, options: readonly Option[], how?: { search?: boolean }): Promise<number | undefined> {
    return this.#ask(question, choiceQuestion(options, how?.search ?? false, this.#paint));
  }

  line(question: string, how?: { secret?: boolean; signal?: AbortSignal }): Promise<string | undefined> {
    return this.#ask(question, textQuestion(how?.secret ?? false, this.#paint), how?.signal);
  }

  follow(log: Log): void {
    this.#view.follow(log, this.screen, this.screen);
    log.record((event) => {
      if (event.type !== 'user' || !event.steer) return;
      const left = this.#queued.filter((text) => !event.text.includes(text));
      this.#queued = left.length < this.#queued.length ? left : left.slice(1);
    });
  }

  markdown(text: string): void {
    this.#view.markdown(text);
  }

  diff(text: string): void {
    this.#view.diff(text);
  }

  status(parts: readonly string[]): void {
    this.#status = parts;
    this.#live.touch();
  }

  next(): Promise<string | undefined> {
    if (this.#closed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      this.#waiting = resolve;
      this.#view.settle();
      if (this.#unclaimed.length > 0) this.#deliver(this.#unclaimed.shift());
      this.#live.paint();
    });
  }

  async busy<T>(work: Promise<T>, on: Listener): Promise<T> {
    const [outer, started] = [this.#listener, performance.now()];
    this.#listener = on;
    this.#view.waiting();
    try {
      return await work;
    } finally {
      this.#listener = outer;
      for (const asked of this.#asked.filter(({ during }) => during === on)) asked.settle();
      if (!outer) {
        this.#queued = [];
        this.#view.settle();
        if (!this.#closed && performance.now() - started > LONG_TURN_MS) this.#live.send('\x07');
      }
    }
  }

  draft(text: string): void {
    this.#prompt.set([text, this.#prompt.editor.text].filter(Boolean).join('\n'));
    this.#live.touch();
  }

  readonly close = (): void => {
    if (this.#closed) return;
    this.#closed = true;
    for (const asked of [...this.#asked]) asked.settle();
    this.#deliver(undefined);
    this.#view.settle();
    this.#live.close();
    this.#keyboard.close();
    holdTerminal(undefined);
    process.off('exit', this.close);
  };
}
