/** Shows a run as it happens: the model's text as it streams, and one line for each tool call. */
import { isGreen, stepSummary } from './check-history.ts';
import { isUnfinishedAnswer } from './core-answer.ts';
import type { EventOf, LiveEvent, Log, RunEvent } from './core-event.ts';
import { clip, formatCount, oneLine, plural } from './core-text.ts';
import { diffSpans, hasHunks } from './term-diff.ts';
import type { Screen } from './term-output.ts';
import { diffLine } from './ui-summary.ts';

const MARKS = { ok: ['dim', '  · '], failed: ['red', '  ✗ '], refused: ['yellow', '  ! '] } as const;

export const THINKING = 'thinking…';

/** What is said of text that was printed and has been withdrawn. */
export function withdrawalNote({ wasReasoning }: { wasReasoning?: true }): string {
  return wasReasoning ? "  (that was the model's reasoning)" : '  (that reply was incomplete, and was dropped)';
}

const firstLine = (text: string): string => text.split('\n')[0] ?? '';
const lastLine = (text: string): string => text.trimEnd().slice(-200).split('\n').at(-1) ?? '';

function resultSummary({ status, kind, text, summary }: EventOf<'tool-result'>): string {
  if (status !== 'refused') return summary;
  return kind === 'declined' ? 'declined' : oneLine(firstLine(text), 240);
}

function showResult(screen: Screen, event: EventOf<'tool-result'>): void {
  const summary = resultSummary(event);
  screen.line(MARKS[event.status], clip(event.title, 120), ['dim', summary ? `  ${summary}` : '']);
  if (!event.detail) return;
  const detail = event.detail.trimEnd();
  // A pipe gets a dry run's diff in the form that other programs read.
  const spans = screen.isTerminal() && hasHunks(detail) ? diffSpans(detail) : detail.split('\n').map(diffLine);
  for (const span of spans) screen.line(span);
}

function showCheck(screen: Screen, event: EventOf<'command'>): void {
  const mark = isGreen(event) ? MARKS.ok : MARKS.failed;
  screen.line(mark, `check ${clip(event.command, 120)}`, ['dim', `  ${stepSummary(event)}`]);
}

function showTrial(screen: Screen, event: EventOf<'trial'>): void {
  const summary = stepSummary({ ...event, ended: 'exited' });
  screen.line(['dim', `  · compare ${clip(event.command, 120)}, ${event.tree}  ${summary}`]);
}

function showMessage(screen: Screen, { from, quiet, steer, text }: EventOf<'user'>): void {
  if (from === 'acuvo' && !quiet) screen.line(['dim', `  → ${oneLine(firstLine(text), 160)}`]);
  else if (steer) screen.line(['cyan', `  you: ${oneLine(text, 160)}`]);
}

function showCompaction(screen: Screen, { summary, stubs, before, after }: EventOf<'compaction'>): void {
  const how = summary ? 'earlier rounds were summarised' : `${plural(stubs.length, 'result')} shortened`;
  const sizes = `about ${formatCount(before)} tokens to about ${formatCount(after)} (estimates)`;
  screen.line(['yellow', `note: Compacted the conversation from ${sizes}: ${how}.`]);
}

export function showProgress(log: Log, screen: Screen, notices: Screen): void {
  log.listen(progressLines(screen, notices));
}

/** The live renderer hands on to this every event that it has no better way to show. */
export function progressLines(screen: Screen, notices: Screen): (event: RunEvent | LiveEvent) => void {
  let replyHasText = false;
  /** The title of whatever the next output comes from. */
  let running = '';
  /** The last reply was cut off, and the next goes on in the same line. */
  let continues = false;
  /** In a pipe or a file nothing can be taken back, so a reply's text waits there until it is known to be the answer. */
  let held: string | undefined;

  function writeText(text: string): void {
    screen.write(replyHasText ? text : text.trimStart());
    if (text.trim()) replyHasText = true;
  }

  function writeHeld(): void {
    if (held) writeText(held);
    held = undefined;
  }

  return (event) => {
    switch (event.type) {
      case 'round':
        held = screen.isTerminal() ? undefined : '';
        if (continues && replyHasText) break;
        replyHasText = false;
        screen.status(THINKING);
        break;
      case 'text':
        if (held === undefined) writeText(event.text);
        else held += event.text;
        break;
      case 'discard':
        if (held !== undefined) {
          held = '';
        } else if (replyHasText) {
          screen.line(['dim', withdrawalNote(event)]);
          replyHasText = false;
        }
        break;
      case 'reply':
        writeHeld();
        continues = isUnfinishedAnswer(event);
        if (!continues) screen.endLine();
        break;
      case 'stop':
        writeHeld();
        continues = false;
        screen.endLine();
        break;
      case 'tool-start':
        running = event.title;
        if (event.effect === 'exec') screen.status(`  ${running}…`);
        break;
      case 'output':
        screen.status(`  ${running} · ${lastLine(event.text)}`);
        break;
      case 'progress':
        screen.status(event.text);
        break;
      case 'tool-result':
        // Between tool calls, only a check has output.
        running = 'check';
        showResult(screen, event);
        break;
      case 'command':
        // The model's own commands show as tool results.
        if (event.by !== 'model') showCheck(screen, event);
        break;
      case 'trial':
        showTrial(screen, event);
        break;
      case 'aside':
        screen.line(['dim', `    ${oneLine(event.text, 160)}`]);
        break;
      case 'user':
        showMessage(screen, event);
        break;
      case 'compaction':
        if (!event.restart) showCompaction(notices, event);
        break;
      case 'read-only':
      case 'notice':
        screen.endLine();
        notices.line(['yellow', `note: ${event.text}`]);
        break;
    }
  };
}
