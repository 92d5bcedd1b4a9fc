/** The terminal as a session sees it: messages and answers in, runs and text out. */
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import type { Dialog } from './core-person.ts';
import { type Device, processDevice } from './term-device.ts';
import { openHistory } from './term-history.ts';
import { canRepaint, type Screen, screenOn } from './term-output.ts';
import type { Complete } from './term-prompt.ts';
import { FullTerminal } from './ui-terminal-full.ts';
import { PlainTerminal } from './ui-terminal-plain.ts';

/** Hears what the person does while work is under way. */
export interface WorkListener {
  /** A message was sent. It waits its turn, unless it is `done` with. */
  text(text: string): 'done' | undefined;
  /** Esc or Ctrl-C was pressed. */
  interrupt(): void;
}

/** Call these as methods: they need their `this`. */
export interface Terminal extends Dialog {
  /** Finished lines, printed once above the live zone. Its `status` shows in the live zone. */
  screen: Screen;
  /** Shows one run's events. */
  follow(log: Log): void;
  markdown(text: string): void;
  diff(text: string): void;
  /** Keeps a text among the results that Ctrl-O opens. */
  keepResult(title: string, text: string): void;
  /** The status line. Later parts are dropped first when it is narrow. */
  status(parts: readonly string[]): void;
  /** The next message, or `undefined` when the person leaves. */
  next(): Promise<string | undefined>;
  /** Keeps the editor live while `work` runs. Questions still open at its end are answered `undefined`. */
  busy<T>(work: Promise<T>, on: WorkListener): Promise<T>;
  /** Puts text in the editor, ahead of anything there. */
  draft(text: string): void;
  /** Restores the terminal. Whatever is waiting for the person gets `undefined`. */
  close(): void;
}

interface TerminalSpec {
  env: Env;
  /** Without one, messages are remembered for this session only. */
  historyFile: string | undefined;
  complete: Complete;
  /** Shift-Tab was pressed. Gives the line to show until the next key. */
  cycleMode?(): string;
  /** The process's own terminal and clock, unless given. */
  device?: Device;
}

export function openTerminal({
  env,
  historyFile,
  complete,
  cycleMode,
  device = processDevice(),
}: TerminalSpec): Terminal {
  const screen = screenOn(() => device.output, env);
  const history = openHistory(historyFile, env, (text) => screen.line(['yellow', `note: ${text}`]));
  if (canRepaint(env, device.output) && device.input.isTTY)
    return new FullTerminal({ env, device, screen, history, complete, cycleMode });
  return new PlainTerminal(device, screen, history);
}
