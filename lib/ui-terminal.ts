/** The terminal as a session sees it: messages and answers in, runs and text out. */
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import type { Dialog } from './core-person.ts';
import { openHistory } from './term-history.ts';
import { hasKeyboard } from './term-keyboard.ts';
import { canRepaint, openScreen, type Screen } from './term-output.ts';
import type { Complete } from './term-prompt.ts';
import { FullTerminal } from './ui-terminal-full.ts';
import { PlainTerminal } from './ui-terminal-plain.ts';

/** Call these as methods: they need their `this`. */
export interface Terminal extends Dialog {
  /** Finished lines, printed once above the live zone. Its `status` shows in the live zone. */
  screen: Screen;
  /** Shows one run's events. */
  follow(log: Log): void;
  markdown(text: string): void;
  diff(text: string): void;
  /** The status line. Later parts are dropped first when it is narrow. */
  status(parts: readonly string[]): void;
  /** The next message, or `undefined` when the person leaves. */
  next(): Promise<string | undefined>;
  /** Keeps the editor live while `work` runs. Questions still open at its end are answered `undefined`. */
  busy<T>(work: Promise<T>, on: { text(text: string): void; interrupt(): void }): Promise<T>;
  /** Puts text in the editor, ahead of anything there. */
  draft(text: string): void;
  /** Restores the terminal. Whatever is waiting for the person gets `undefined`. */
  close(): void;
}

export function openTerminal(spec: { env: Env; historyFile: string | undefined; complete: Complete }): Terminal {
  const { env, historyFile, complete } = spec;
  const screen = openScreen('stdout', env);
  const history = openHistory(historyFile, env, (text) => screen.line(['yellow', `note: ${text}`]));
  if (canRepaint(env) && hasKeyboard()) return new FullTerminal(env, screen, history, complete);
  return new PlainTerminal(screen, history);
}
