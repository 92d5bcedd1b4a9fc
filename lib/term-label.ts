/** A screen for one of several runs that share the real one: it passes on whole lines only, each behind a label. */
import { type Screen, type Span, splitSpan } from './term-output.ts';

export function labelled(screen: Screen, label: string): Screen {
  let unfinishedLine: Span[] = [];

  function endLine(): void {
    if (unfinishedLine.length > 0) screen.line(['cyan', `[${label}] `], ...unfinishedLine);
    unfinishedLine = [];
  }

  function write(...spans: Span[]): void {
    for (const { style, text } of spans.map(splitSpan)) {
      for (const [index, piece] of text.split('\n').entries()) {
        if (index > 0) endLine();
        if (piece) unfinishedLine.push(style ? [style, piece] : piece);
      }
    }
  }

  return {
    ...screen,
    write,
    line: (...spans) => write('\n', ...spans, '\n'),
    endLine,
    status: (text) => screen.status(`[${label}] ${text}`),
  };
}
