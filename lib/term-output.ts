/** The one door to the terminal. Whatever passes through it is shown as text, never obeyed as a control code. */
import type { Env } from './core-env.ts';
import { unicodeEscape } from './core-text.ts';
import { type Annotation, annotationCommand, commandGuard, guardJson } from './term-actions.ts';

const STYLES = { bold: 1, dim: 2, italic: 3, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 };
export type Style = keyof typeof STYLES;

/** Text, or text with a style. Styles are applied here, after the text has been made harmless. */
export type Span = string | readonly [Style, string];

export function splitSpan(span: Span): { style?: Style; text: string } {
  if (typeof span === 'string') return { text: span };
  const [style, text] = span;
  return { style, text };
}

export const plainText = (spans: readonly Span[]): string => spans.map((span) => splitSpan(span).text).join('');

export interface Screen {
  write(...spans: Span[]): void;
  /** Starts on a fresh line if need be, and ends it. */
  line(...spans: Span[]): void;
  /** Ends a line that `write` left open. */
  endLine(): void;
  /** One line that the next output replaces, and an empty one erases. Only a terminal shows it. */
  status(text: string): void;
  /** Control codes of our own making, such as a picture. Only a terminal gets them. */
  draw(codes: string): void;
  /** Writes one JSON value on a line. */
  json(value: unknown): void;
  /** Asks GitHub's runner to show a message at a line. It is the only workflow command that can be written. */
  annotate?(annotation: Annotation): void;
  isTerminal(): boolean;
  /** Resolves once everything has been handed to the system. */
  flush(): Promise<void>;
}

const ERASE_STATUS = '\r\x1b[2K';

/** Control characters but for the tab and the line feed, and the marks that reorder text. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point.
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Unicode has a symbol for each control character below the space, from U+2400 on. */
const visible = (char: string): string =>
  char < ' ' ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : unicodeEscape(char);

/** Control characters become their visible symbols, such as ␛. Tabs and line breaks stay. */
export function printable(text: string): string {
  return text.replace(/\r(?=\n|$)/g, '').replace(CONTROL, visible);
}

function wantsColour({ isTTY }: { isTTY?: boolean }, env: Env): boolean {
  if (env.NO_COLOR) return false;
  if (env.FORCE_COLOR) return env.FORCE_COLOR !== '0';
  return Boolean(isTTY) && env.TERM !== 'dumb';
}

/** Makes text harmless, then styles it. Styles never nest: each piece ends with a reset. */
export type Paint = (style: Style | readonly Style[], text: string) => string;

export function painter(stream: { isTTY?: boolean }, env: Env): Paint {
  const coloured = wantsColour(stream, env);
  return (style, text) => {
    const codes = coloured && text ? [style].flat().map((name) => STYLES[name]) : [];
    return codes.length > 0 ? `\x1b[${codes.join(';')}m${printable(text)}\x1b[0m` : printable(text);
  };
}

/** Where the screens' output goes while a live zone is on the terminal. */
export interface Zone {
  print(painted: string): void;
  /** Breaks long lines to the terminal's width. */
  fold(painted: string): string;
  status(text: string): void;
  /** Writes what has been printed, without waiting for the next repaint. */
  flush(): void;
}

/** Whatever has taken charge of the terminal. Every screen and question goes through it, so none can write over it. */
export interface Holder {
  /** Absent where the screens may write for themselves. */
  zone?: Zone;
  /** Puts a question in the holder's own way. */
  ask?(question: string, signal: AbortSignal): Promise<string | undefined>;
  /** Lends the terminal to something that reads and writes for itself. */
  lend?<Value>(use: () => Promise<Value>): Promise<Value>;
  /** Whether it deals with SIGINT itself just now, so that the signal must not end the program. */
  keepsInterrupt?(): boolean;
}

/** A process has one terminal, whatever it runs. */
let currentHolder: Holder | undefined;

export function holder(): Holder | undefined {
  return currentHolder;
}

export function holdTerminal(next: Holder | undefined): void {
  currentHolder = next;
}

/** Whether the stream is a terminal whose cursor can be moved. */
export function canRepaint(env: Env, stream: NodeJS.WriteStream = process.stdout): boolean {
  return Boolean(stream.isTTY) && env.TERM !== 'dumb';
}

/** Of standard output. Anything but a terminal counts as the usual size. */
export function terminalSize(): { columns: number; rows: number } {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

/** Is told that a write failed, as when the reader has gone or the disk is full. Later writes are dropped. */
type OnClosed = (error: Error) => void;

export function openScreen(name: 'stdout' | 'stderr', env: Env, onClosed?: OnClosed): Screen {
  return screenOn(() => process[name], env, onClosed);
}

/** `openStream` is called on first use, since Node takes time to set up a standard stream. */
export function screenOn(openStream: () => NodeJS.WriteStream, env: Env, onClosed?: OnClosed): Screen {
  const guard = env.GITHUB_ACTIONS ? commandGuard() : (text: string) => text;
  let opened: NodeJS.WriteStream | undefined;
  let midLine = false;
  let showsStatus = false;
  let closed = false;

  function stream(): NodeJS.WriteStream {
    opened ??= openStream().on('error', (error) => {
      closed = true;
      onClosed?.(error);
    });
    return opened;
  }

  function currentZone(): Zone | undefined {
    return currentHolder && stream().isTTY ? currentHolder.zone : undefined;
  }

  function emit(raw: string): void {
    if (!raw) return;
    const zone = currentZone();
    if (zone) zone.print(raw);
    else if (!closed) stream().write(showsStatus ? ERASE_STATUS + raw : raw);
    showsStatus = false;
  }

  /** Makes the spans harmless and styles them, and notes whether they leave a line unfinished. */
  function render(spans: readonly Span[]): string {
    let painted = '';
    for (const { style, text } of spans.map(splitSpan)) {
      const harmless = guard(printable(text));
      if (!harmless) continue;
      midLine = !harmless.endsWith('\n');
      painted += style ? painter(stream(), env)(style, harmless) : harmless;
    }
    return painted;
  }

  function write(...spans: Span[]): void {
    emit(render(spans));
  }

  function eraseStatusLine(): void {
    if (showsStatus && !closed) stream().write(ERASE_STATUS);
    showsStatus = false;
  }

  function showStatusLine(text: string): void {
    const columns = (stream().columns || 80) - 1;
    // Half the width for anything but ASCII, so that wide characters cannot wrap the line.
    const maxChars = /^[ -~…·]*$/.test(text) ? columns : Math.floor(columns / 2);
    const shown = printable(text).replace(/\s/g, ' ').slice(0, maxChars);
    const lineBreak = midLine ? '\n' : '';
    emit(lineBreak + render([['dim', shown]]));
    midLine = false;
    showsStatus = true;
  }

  return {
    write,
    line(...spans) {
      const painted = render([midLine ? '\n' : '', ...spans, '\n']);
      emit(currentZone()?.fold(painted) ?? painted);
    },
    endLine() {
      if (midLine) write('\n');
    },
    status(text) {
      const zone = currentZone();
      if (zone) zone.status(text);
      else if (!text) eraseStatusLine();
      else if (canRepaint(env, stream())) showStatusLine(text);
    },
    draw(codes) {
      if (stream().isTTY) emit(codes);
    },
    json(value) {
      const json = JSON.stringify(value);
      const guarded = env.GITHUB_ACTIONS ? guardJson(json) : json;
      emit(`${guarded.replace(CONTROL, unicodeEscape)}\n`);
    },
    annotate(annotation) {
      if (midLine) write('\n');
      emit(`${annotationCommand(annotation, printable)}\n`);
    },
    isTerminal: () => stream().isTTY === true,
    flush() {
      currentHolder?.zone?.flush();
      return new Promise((resolve) => {
        // A stream reports a failed write only after it has called back.
        if (opened && !closed) opened.write(showsStatus ? ERASE_STATUS : '', () => setImmediate(resolve));
        else resolve();
      });
    },
  };
}
