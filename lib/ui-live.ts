/** Shows a run on a terminal: finished lines above, and what is still happening in the live zone. */
import type { Env } from './core-env.ts';
import type { FileEdit, LiveEvent, Log, RunEvent } from './core-event.ts';
import { clip, plural } from './core-text.ts';
import { namedDiff, unifiedDiff } from './edit-diff.ts';
import { type Live, openLive } from './term-live.ts';
import { createMarkdown, diffStyle, type Markdown } from './term-markdown.ts';
import { type Holder, holdTerminal, type Paint, painter, type Screen } from './term-output.ts';
import { fit, fold, wrap } from './term-width.ts';
import { DROPPED, progressLines, THINKING } from './ui-progress.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const WORKING = 'working…';
const TICK_MS = 100;
const SHOWN = { output: 4, reasoning: 4, text: 12, diff: 40 };
const TAIL_CHARS = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a command's own colours would only be noise here.
const COLOUR = /\x1b\[[\d;?]*[A-Za-z]/g;

function elapsed(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function diffOf(edits: readonly FileEdit[]): string {
  return edits.map((each) => (edits.length > 1 ? namedDiff(each) : unifiedDiff(each.before, each.after))).join('\n');
}

export class RunView {
  readonly zone: NonNullable<Holder['zone']>;
  readonly #live: Live;
  readonly #paint: Paint;
  #activity: { label: string; since: number } | undefined;
  #ticker: NodeJS.Timeout | undefined;
  #reply: { markdown: Markdown; printed: boolean } | undefined;
  #reasoning = { head: '', tail: '' };
  #output = '';
  /** An edit's diff comes before its result and is shown under it, unless it was already shown for approval. */
  edit = { diff: '', shown: false };
  /** Whether the last printed line is blank, and whether the next must follow a blank one. */
  #spacing = { blank: true, owed: false };
  #open = false;
  #following = false;

  constructor(live: Live, paint: Paint) {
    [this.#live, this.#paint] = [live, paint];
    this.zone = {
      fold: (painted) => fold(painted, live.size().columns),
      print: (painted) => this.#print(painted),
      status: (text) => this.doing(text),
      flush: live.paint,
    };
  }

  readonly #width = (): number => this.#live.size().columns - 1;

  #print(painted: string): void {
    if (!painted) return;
    const { blank, owed } = this.#spacing;
    this.#live.print(owed && !blank && painted[0] !== '\n' ? `\n${painted}` : painted);
    this.#spacing = { blank: painted.endsWith('\n\n') || (painted === '\n' && !this.#open), owed: false };
    this.#open = !painted.endsWith('\n');
    // Outside a run, a status lasts until the next output, as it does on any screen.
    if (!this.#following) this.doing('');
  }

  lines(rows: readonly string[]): void {
    if (rows.length > 0) this.#print(`${this.#open ? '\n' : ''}${rows.join('\n')}\n`);
  }

  /** Sets the rows apart from their neighbours by one blank line. */
  block(rows: readonly string[]): void {
    this.#spacing.owed = true;
    this.lines(rows);
    this.#spacing.owed = true;
  }

  /** Names what is under way, and starts its clock. Empty when nothing is. */
  doing(text: string): void {
    const label = text.trim();
    if (label === (this.#activity?.label ?? '')) return;
    this.#activity = label ? { label, since: performance.now() } : undefined;
    clearInterval(this.#ticker);
    if (label) this.#ticker = setInterval(this.#live.touch, TICK_MS).unref();
    this.#live.touch();
  }

  /** Shows that work has begun, until something says what it is. */
  waiting(): void {
    this.#following = true;
    this.doing(this.#activity?.label ?? WORKING);
  }

  markdown(text: string): void {
    const markdown = createMarkdown(this.#width, this.#paint);
    this.block([...markdown.push(text), ...markdown.end()]);
  }

  diff(text: string, most = Number.POSITIVE_INFINITY): void {
    this.edit.shown = true;
    const all = text.trim() ? text.trimEnd().split('\n') : [];
    const rows = all.slice(0, most).map((line) => `    ${this.#paint(diffStyle(line), clip(line, most * 10))}`);
    if (all.length > most) rows.push(this.#paint('dim', `    … ${plural(all.length - most, 'more line')}`));
    this.lines(rows);
  }

  #thought(text: string): string[] {
    const lines = text.split('\n').filter((line) => line.trim());
    return lines.flatMap((line) => wrap(this.#paint(['dim', 'italic'], line.trim()), this.#width()));
  }

  /** Only its opening is kept on screen; the session's record has all of it. */
  #endReasoning(): void {
    const rows = this.#thought(this.#reasoning.head);
    this.#reasoning = { head: '', tail: '' };
    if (rows.length > SHOWN.reasoning) rows.splice(SHOWN.reasoning, rows.length, this.#paint('dim', '…'));
    if (rows.length > 0) this.block(rows);
  }

  #stream(text: string): void {
    if (!this.#reply && !text.trim()) return;
    this.#endReasoning();
    this.#reply ??= { markdown: createMarkdown(this.#width, this.#paint), printed: false };
    const rows = this.#reply.markdown.push(text);
    this.#spacing.owed ||= !this.#reply.printed;
    this.#reply.printed ||= rows.length > 0;
    this.lines(rows);
    this.doing('writing…');
  }

  #endReply(): void {
    this.#endReasoning();
    this.lines(this.#reply?.markdown.end() ?? []);
    this.#spacing.owed ||= Boolean(this.#reply);
    this.#reply = undefined;
  }

  #begin(label: string): void {
    this.#output = '';
    this.doing(label);
  }

  /** Ends the run's part of the live zone. Text that was still streaming is kept. */
  settle(): void {
    this.#endReply();
    this.#following = false;
    this.#begin('');
  }

  /** Takes the events that the live zone shows. `plain` words the finished lines. */
  #show(event: RunEvent | LiveEvent, plain: (event: RunEvent | LiveEvent) => void): void {
    if (event.type === 'text') this.#stream(event.text);
    else if (event.type === 'reasoning') {
      this.#reasoning.head = (this.#reasoning.head + event.text).slice(0, TAIL_CHARS);
      this.#reasoning.tail = (this.#reasoning.tail + event.text).slice(-TAIL_CHARS);
    } else if (event.type === 'discard') {
      if (this.#reply?.printed) this.lines([this.#paint('dim', DROPPED)]);
      [this.#reply, this.#reasoning] = [undefined, { head: '', tail: '' }];
      this.doing(THINKING);
    } else if (event.type === 'output') this.#output = (this.#output + event.text).slice(-TAIL_CHARS);
    else if (event.type === 'edit') this.edit.diff = diffOf(event.edits);
    else if (event.type === 'tool-start') {
      this.edit = { diff: '', shown: false };
      this.#begin(event.title);
    } else if (event.type === 'stop') this.settle();
    else {
      if (event.type === 'reply' || event.type === 'round') this.#endReply();
      if (['reply', 'tool-result', 'command', 'trial'].includes(event.type)) this.#begin(WORKING);
      plain(event);
      if (event.type === 'tool-result' && !this.edit.shown) this.diff(this.edit.diff, SHOWN.diff);
    }
  }

  follow(log: Log, screen: Screen, notices: Screen): void {
    const plain = progressLines(screen, notices);
    this.#following = true;
    log.listen((event) => {
      this.#show(event, plain);
      this.#live.touch();
    });
  }

  /** The run's rows of the live zone, the most important last. `hint` follows the clock. */
  rows(hint: string): string[] {
    const paint = this.#paint;
    const text = this.#reply?.markdown.pending() ?? this.#thought(this.#reasoning.tail).slice(-SHOWN.reasoning);
    const open = this.#open ? wrap(this.#live.openLine().slice(-TAIL_CHARS), this.#width(), false) : [];
    const lead = text.length > 0 && !this.#reply?.printed && !this.#spacing.blank ? [''] : [];
    const rows = [...open, ...lead, ...text].slice(-SHOWN.text);
    if (!this.#activity) return rows;
    const ms = performance.now() - this.#activity.since;
    const clock = `  ${[elapsed(ms), hint].filter(Boolean).join(' · ')}`;
    const label = fit(paint([], this.#activity.label), Math.max(12, this.#width() - clock.length - 2));
    const output = this.#output.split(/[\r\n]+/).filter((line) => line.trim());
    return [
      ...rows,
      '',
      `${paint('cyan', SPINNER.charAt((ms / TICK_MS) % SPINNER.length))} ${label}${paint('dim', clock)}`,
      ...output.slice(-SHOWN.output).map((line) => paint('dim', `    ${line.replace(COLOUR, '')}`)),
    ];
  }
}

/** For a one-shot run: the same view with no editor, and standard input left alone. Gives the way to follow a run. */
export function watchRuns(env: Env, screen: Screen, notices: Screen): (log: Log) => void {
  // The cursor rests on a row of its own, where whatever the terminal echoes does no harm.
  const live = openLive(env, () => {
    const rows = [...view.rows(''), ''];
    return { rows, cursor: { x: 0, y: rows.length - 1 } };
  });
  const view: RunView = new RunView(live, painter(true, env));
  const lend: Holder['lend'] = (use) => {
    view.edit.shown = true;
    live.pause();
    return use().finally(live.resume);
  };
  holdTerminal({ zone: view.zone, lend });
  process.on('exit', live.close).on('SIGCONT', live.resume);
  return (log) => view.follow(log, screen, notices);
}
