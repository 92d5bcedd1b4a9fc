/** Shows a run on a terminal: finished lines above, and what is still happening in the live zone. */

import { isUnfinishedAnswer } from './core-answer.ts';
import type { Env } from './core-env.ts';
import type { EventOf, FileEdit, LiveEvent, Log, RunEvent } from './core-event.ts';
import { clip, plural } from './core-text.ts';
import { namedDiff, unifiedDiff } from './edit-diff.ts';
import { atExit } from './sys-exit.ts';
import { type Clock, processDisplay } from './term-device.ts';
import { diffRows, numberedDiff } from './term-diff.ts';
import { type Live, openLive } from './term-live.ts';
import { createMarkdown, type Markdown } from './term-markdown.ts';
import { holdTerminal, type Paint, painter, type Screen, type Zone } from './term-output.ts';
import { fit, fold, TAB, widthOf, wrap } from './term-width.ts';
import { progressLines, THINKING, withdrawalNote } from './ui-progress.ts';
import { type FailureTail, Results } from './ui-results.ts';

type AnyEvent = RunEvent | LiveEvent;

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const WORKING = 'working…';
const OUTPUT_MARGIN = '    │ ';
const MIN_OUTPUT_WIDTH = 20;
const TICK_MS = 100;
const MAX_ROWS = { output: 4, reasoning: 4, text: 12, diff: 40, report: 8 };
/** How much is kept of a text that is shown only in part. */
const KEPT_CHARS = 2000;
/** After one of these, whatever was under way is over. */
const ENDS_ACTIVITY = ['round', 'reply', 'command'];
// biome-ignore lint/suspicious/noControlCharactersInRegex: a command's own colours would only be noise here.
const COLOUR_CODE = /\x1b\[[\d;?]*[A-Za-z]/g;

function formatElapsed(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

const withoutTimeLeft = (label: string): string => label.replace(/ in (?:\d+ (?:h|min|s) ?)+$/, ' in');

function diffOf(edits: readonly FileEdit[]): string {
  return edits.map((each) => (edits.length > 1 ? namedDiff(each) : unifiedDiff(each.before, each.after))).join('\n');
}

/** What the spinner's row names. */
interface Activity {
  label: string;
  startedAt: number;
  stopSpinner(): void;
}

export class RunView {
  readonly zone: Zone;
  readonly results = new Results();
  /** Follows a count of lines that are left out, and says how to see them. */
  readonly #howToOpen: string;
  readonly #live: Live;
  readonly #paint: Paint;
  readonly #clock: Clock;
  #inRun = false;
  #activity: Activity | undefined;
  /** The reply that is streaming, and whether any of its rows has been printed. */
  #reply: { markdown: Markdown; printed: boolean } | undefined;
  /** The tail is shown while the reasoning streams, and the head is printed when it ends. */
  #reasoning = { head: '', tail: '' };
  /** The last reply was cut off, and the next is more of the same text. */
  #continues = false;
  #commandOutput = '';
  /** An edit's diff comes before its result and is shown under it, unless it was already shown for approval. */
  #edit = { diff: '', shown: false };
  #midLine = false;
  #lastLineIsBlank = true;
  /** Whether whatever is printed next must follow a blank line. */
  #wantsBlankLine = false;

  constructor(live: Live, paint: Paint, clock: Clock, howToOpen = '') {
    this.#howToOpen = howToOpen;
    this.#live = live;
    this.#paint = paint;
    this.#clock = clock;
    this.zone = {
      fold: (painted) => fold(painted, live.size().columns),
      print: (painted) => this.#print(painted),
      status: (text) => this.#setActivity(text),
      flush: live.repaint,
    };
  }

  readonly #width = (): number => this.#live.size().columns - 1;

  #print(painted: string): void {
    if (!painted) return;
    const addsBlankLine = this.#wantsBlankLine && !this.#lastLineIsBlank && !painted.startsWith('\n');
    this.#live.print(addsBlankLine ? `\n${painted}` : painted);
    this.#wantsBlankLine = false;
    this.#lastLineIsBlank = painted.endsWith('\n\n') || (painted === '\n' && !this.#midLine);
    this.#midLine = !painted.endsWith('\n');
    // Outside a run, a status lasts until the next output, as it does on any screen.
    if (!this.#inRun) this.#setActivity('');
  }

  #printRows(rows: readonly string[]): void {
    if (rows.length > 0) this.#print(`${this.#midLine ? '\n' : ''}${rows.join('\n')}\n`);
  }

  /** Prints the rows, set apart from their neighbours by one blank line. */
  block(rows: readonly string[]): void {
    this.#wantsBlankLine = true;
    this.#printRows(rows);
    this.#wantsBlankLine = true;
  }

  /** Names what is under way, and starts its clock. Empty when nothing is. */
  #setActivity(text: string): void {
    const label = text.trim();
    if (label === (this.#activity?.label ?? '')) return;
    // A count-down is the same activity going on.
    if (this.#activity && withoutTimeLeft(label) === withoutTimeLeft(this.#activity.label)) {
      this.#activity.label = label;
      return;
    }
    this.#activity?.stopSpinner();
    this.#activity = undefined;
    if (label) {
      const stopSpinner = this.#clock.every(TICK_MS, this.#live.repaintSoon);
      this.#activity = { label, startedAt: this.#clock.now(), stopSpinner };
    }
    this.#live.repaintSoon();
  }

  /** Also drops the output of the activity before. */
  #replaceActivity(label: string): void {
    this.#commandOutput = '';
    this.#setActivity(label);
  }

  /** Shows that work has begun, until something says what it is. */
  beginWork(): void {
    this.#inRun = true;
    this.#setActivity(this.#activity?.label ?? WORKING);
  }

  /** Ends the run's part of the live zone. Text that was still streaming is kept. */
  endWork(): void {
    this.#continues = false;
    this.#endReply();
    this.#inRun = false;
    this.#replaceActivity('');
  }

  markdown(text: string): void {
    const markdown = createMarkdown(this.#width, this.#paint);
    const finished = markdown.push(text);
    const rest = markdown.end();
    this.block([...finished, ...rest]);
  }

  /** Keeps the current edit's diff from being shown under its result. */
  markDiffShown(): void {
    this.#edit.shown = true;
  }

  diff(text: string, maxLines = Number.POSITIVE_INFINITY): void {
    this.markDiffShown();
    const lines = numberedDiff(text);
    const rows = diffRows(lines.slice(0, maxLines), this.#width(), this.#paint, maxLines * 10);
    this.#printRows([...rows, ...this.#leftOutRows(lines.length - maxLines)]);
  }

  #leftOutRows(count: number): string[] {
    return count > 0 ? [this.#paint('dim', `    … ${plural(count, 'more line')}${this.#howToOpen}`)] : [];
  }

  #showFailure({ lines, leftOut }: FailureTail): void {
    const width = Math.max(MIN_OUTPUT_WIDTH, this.#width() - OUTPUT_MARGIN.length);
    const rows = lines.flatMap((line) => wrap(this.#paint([], clip(line.replaceAll('\t', TAB), 3 * width)), width));
    const margin = this.#paint('dim', OUTPUT_MARGIN);
    this.#printRows([...rows.map((row) => margin + row), ...this.#leftOutRows(leftOut)]);
  }

  #reasoningRows(text: string): string[] {
    const lines = text.split('\n').filter((line) => line.trim());
    return lines.flatMap((line) => wrap(this.#paint(['dim', 'italic'], line.trim()), this.#width()));
  }

  /** Only its opening is kept on screen; the session's record has all of it. */
  #endReasoning(): void {
    const rows = this.#reasoningRows(this.#reasoning.head);
    this.#reasoning = { head: '', tail: '' };
    const kept = rows.slice(0, MAX_ROWS.reasoning);
    if (kept.length < rows.length) kept.push(this.#paint('dim', '…'));
    if (kept.length > 0) this.block(kept);
  }

  #streamReply(text: string): void {
    if (!this.#reply && !text.trim()) return;
    this.#endReasoning();
    this.#reply ??= { markdown: createMarkdown(this.#width, this.#paint), printed: false };
    const rows = this.#reply.markdown.push(text);
    if (!this.#reply.printed) this.#wantsBlankLine = true;
    if (rows.length > 0) this.#reply.printed = true;
    this.#printRows(rows);
    this.#setActivity('writing…');
  }

  #endReply(): void {
    this.#endReasoning();
    if (!this.#reply) return;
    this.#printRows(this.#reply.markdown.end());
    this.#wantsBlankLine = true;
    this.#reply = undefined;
  }

  #discardReply(note: string): void {
    if (this.#reply?.printed) this.#printRows([this.#paint('dim', note)]);
    this.#reply = undefined;
    this.#reasoning = { head: '', tail: '' };
    this.#setActivity(THINKING);
  }

  /** What a program reports, such as a browser at each step, may be long, and ends with its findings. */
  #showReport(report: string): void {
    const lines = report.trimEnd().split('\n');
    const rows = lines.slice(-MAX_ROWS.report).map((line) => fit(this.#paint('dim', `    ${line}`), this.#width()));
    const isWhole = lines.length === rows.length && lines.every((line) => widthOf(`    ${line}`) <= this.#width());
    this.#printRows(isWhole ? rows : [...rows, this.#paint('dim', `    …${this.#howToOpen}`)]);
  }

  #showResult(event: EventOf<'tool-result'>, showPlainly: (event: AnyEvent) => void): void {
    // With no key to open it, a report is printed whole.
    const report = event.effect === 'exec' && this.#howToOpen ? event.detail : undefined;
    this.#replaceActivity(WORKING);
    showPlainly(report ? { ...event, detail: undefined } : event);
    if (report) this.#showReport(report);
    if (!this.#edit.shown) this.diff(this.#edit.diff, MAX_ROWS.diff);
  }

  /** Takes the events that the live zone shows, and hands the others to `showPlainly`. */
  #show(event: AnyEvent, showPlainly: (event: AnyEvent) => void): void {
    switch (event.type) {
      case 'text':
        this.#streamReply(event.text);
        break;
      case 'reasoning':
        this.#reasoning.head = (this.#reasoning.head + event.text).slice(0, KEPT_CHARS);
        this.#reasoning.tail = (this.#reasoning.tail + event.text).slice(-KEPT_CHARS);
        break;
      case 'discard':
        this.#discardReply(withdrawalNote(event));
        break;
      case 'output':
        this.#commandOutput = (this.#commandOutput + event.text).slice(-KEPT_CHARS);
        break;
      case 'edit':
        this.#edit.diff = diffOf(event.edits);
        break;
      case 'tool-start':
        this.#edit = { diff: '', shown: false };
        this.#replaceActivity(event.title);
        break;
      case 'tool-result':
        this.#showResult(event, showPlainly);
        break;
      case 'trial':
        // Each was named while it ran, and the verdict says what they showed.
        this.#replaceActivity(WORKING);
        break;
      case 'stop':
        this.endWork();
        break;
      default:
        if (event.type === 'reply') this.#continues = isUnfinishedAnswer(event);
        if (!this.#continues && (event.type === 'reply' || event.type === 'round')) this.#endReply();
        if (ENDS_ACTIVITY.includes(event.type)) this.#replaceActivity(WORKING);
        showPlainly(event);
    }
  }

  follow(log: Log, screen: Screen, notices: Screen): void {
    const showPlainly = progressLines(screen, notices);
    this.#inRun = true;
    log.listen((event) => {
      this.#show(event, showPlainly);
      const tail = this.results.take(event);
      if (tail) this.#showFailure(tail);
      this.#live.repaintSoon();
    });
  }

  /** The end of whatever text has begun and is not yet printed. */
  #unfinishedRows(): string[] {
    const line = this.#midLine ? wrap(this.#live.unfinishedLine().slice(-KEPT_CHARS), this.#width(), 'cell') : [];
    const streaming = this.#reply
      ? this.#reply.markdown.pending()
      : this.#reasoningRows(this.#reasoning.tail).slice(-MAX_ROWS.reasoning);
    const needsBlankLine = streaming.length > 0 && !this.#reply?.printed && !this.#lastLineIsBlank;
    return [...line, ...(needsBlankLine ? [''] : []), ...streaming].slice(-MAX_ROWS.text);
  }

  #spinnerRow({ label, startedAt }: Activity, hint: string): string {
    const paint = this.#paint;
    const ms = this.#clock.now() - startedAt;
    const spinner = SPINNER.charAt(Math.floor(ms / TICK_MS) % SPINNER.length);
    const timing = `  ${[formatElapsed(ms), hint].filter(Boolean).join(' · ')}`;
    const labelWidth = Math.max(12, this.#width() - timing.length - 2);
    return `${paint('cyan', spinner)} ${fit(paint([], label), labelWidth)}${paint('dim', timing)}`;
  }

  #outputRows(): string[] {
    const lines = this.#commandOutput.split(/[\r\n]+/).filter((line) => line.trim());
    return lines.slice(-MAX_ROWS.output).map((line) => this.#paint('dim', `    ${line.replace(COLOUR_CODE, '')}`));
  }

  /** The run's rows of the live zone, the most important last. `hint` follows the elapsed time. */
  rows(hint: string): string[] {
    const unfinished = this.#unfinishedRows();
    if (!this.#activity) return unfinished;
    return [...unfinished, '', this.#spinnerRow(this.#activity, hint), ...this.#outputRows()];
  }
}

/**
 * For a one-shot run: the same view with no editor, and standard input left alone. It holds the terminal until the
 * process ends. Gives the way to follow a run.
 */
export function watchRuns(env: Env, screen: Screen, notices: Screen): (log: Log) => void {
  const display = processDisplay();
  const live = openLive(display, env, () => {
    // The cursor rests on a row of its own, where whatever the terminal echoes does no harm.
    const rows = [...view.rows(''), ''];
    return { rows, cursor: { x: 0, y: rows.length - 1 } };
  });
  const view: RunView = new RunView(live, painter(display.output, env), display.clock);
  holdTerminal({
    zone: view.zone,
    lend(use) {
      // The terminal is lent to ask for an approval, which shows the diff itself.
      view.markDiffShown();
      live.pause();
      return use().finally(live.resume);
    },
  });
  atExit(live.close);
  process.on('SIGCONT', live.resume);
  return (log) => view.follow(log, screen, notices);
}
