/** A screen that shares another with its like: it passes on whole lines only, each behind a label. */
import type { Screen, Span } from './term-output.ts';

export function labelled(screen: Screen, label: string): Screen {
  let open: Span[] = [];
  function finish(): void {
    if (open.length > 0) screen.line(['cyan', `[${label}] `], ...open);
    open = [];
  }
  function write(...spans: Span[]): void {
    for (const span of spans) {
      const pieces = (typeof span === 'string' ? span : span[1]).split('\n');
      for (const [at, piece] of pieces.entries()) {
        if (at > 0) finish();
        if (piece) open.push(typeof span === 'string' ? piece : [span[0], piece]);
      }
    }
  }
  return {
    ...screen,
    write,
    line: (...spans) => write('\n', ...spans, '\n'),
    endLine: finish,
    status: (text) => screen.status(`[${label}] ${text}`),
  };
}
