/** Shows a run as it happens: the model's text as it streams, and one line for each tool call. */

import { isGreen, stepSummary } from './check-history.ts';
import type { EventOf, LiveEvent, Log, RunEvent } from './core-event.ts';
import { clip, formatCount, oneLine, plural } from './core-text.ts';
import type { Screen } from './term-output.ts';
import { diffLine } from './ui-summary.ts';

const MARKS = { ok: ['dim', '  · '], failed: ['red', '  ✗ '], refused: ['yellow', '  ! '] } as const;

export const THINKING = 'thinking…';
export const DROPPED = '  (that reply was incomplete, and was dropped)';

function showResult(screen: Screen, { status, kind, title, text, summary, detail }: EventOf<'tool-result'>): void {
  const said = status !== 'refused' ? summary : kind === 'declined' ? kind : oneLine(text.split('\n')[0] ?? '', 240);
  screen.line(MARKS[status], clip(title, 120), ['dim', said && `  ${said}`]);
  for (const line of detail?.trimEnd().split('\n') ?? []) screen.line(diffLine(line));
}

export function showProgress(log: Log, screen: Screen, notices: Screen): void {
  log.listen(progressLines(screen, notices));
}

/** The live renderer hands on to this every event that it has no better way to show. */
export function progressLines(screen: Screen, notices: Screen): (event: RunEvent | LiveEvent) => void {
  let streamed = false;
  let running = '';
  return (event) => {
    switch (event.type) {
      case 'round':
        streamed = false;
        return screen.status(THINKING);
      case 'text':
        screen.write(streamed ? event.text : event.text.trimStart());
        streamed ||= event.text.trim() !== '';
        return;
      case 'discard':
        if (streamed) screen.line(['dim', DROPPED]);
        streamed = false;
        return;
      case 'reply':
        return screen.endLine();
      case 'tool-start':
        running = event.title;
        return event.effect === 'exec' ? screen.status(`  ${running}…`) : undefined;
      case 'output':
        return screen.status(`  ${running} · ${event.text.trimEnd().slice(-200).split('\n').at(-1)}`);
      case 'progress':
        return screen.status(event.text);
      case 'tool-result':
        running = 'check';
        return showResult(screen, event);
      case 'command':
        if (event.by === 'model') return;
        return screen.line(MARKS[isGreen(event) ? 'ok' : 'failed'], `check ${clip(event.command, 120)}`, [
          'dim',
          `  ${stepSummary(event)}`,
        ]);
      case 'trial':
        return screen.line([
          'dim',
          `  · compare ${clip(event.command, 120)}, ${event.tree}  ${stepSummary({ ...event, ended: 'exited' })}`,
        ]);
      case 'aside':
        return screen.line(['dim', `    ${oneLine(event.text, 160)}`]);
      case 'user':
        if (event.from === 'acuvo' && !event.quiet)
          return screen.line(['dim', `  → ${oneLine(event.text.split('\n')[0] ?? '', 160)}`]);
        return event.steer ? screen.line(['cyan', `  you: ${oneLine(event.text, 160)}`]) : undefined;
      case 'compaction': {
        if (event.restart) return;
        const how = event.summary
          ? 'earlier rounds were summarised'
          : `${plural(event.stubs.length, 'result')} shortened`;
        const sizes = `about ${formatCount(event.before)} tokens to about ${formatCount(event.after)} (estimates)`;
        return notices.line(['yellow', `note: Compacted the conversation from ${sizes}: ${how}.`]);
      }
      case 'read-only':
      case 'notice':
        screen.endLine();
        return notices.line(['yellow', `note: ${event.text}`]);
    }
  };
}
