/** Keeps a list's progress at the foot of a terminal, ahead of whatever its tasks are waiting for. */
import type { Screen, Span } from './term-output.ts';

interface Screens {
  screen: Screen;
  stderr: Screen;
}

/** The screens that it gives are for whole lines. `progress` is empty when there is none to show. */
export function withProgressLine({ screen, stderr }: Screens, progress: () => string): Screens {
  function status(activity: string): void {
    const text = progress();
    if (text) screen.status(activity ? `${text} · ${activity}` : text);
  }
  function lineOn(target: Screen, spans: Span[]): void {
    // Each screen erases only a status line of its own.
    if (target !== screen) screen.status('');
    target.line(...spans);
    status('');
  }
  return {
    screen: { ...screen, status, line: (...spans) => lineOn(screen, spans) },
    stderr: { ...stderr, line: (...spans) => lineOn(stderr, spans) },
  };
}
