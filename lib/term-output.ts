/** The one door to the terminal. Whatever passes through it is shown as text, never obeyed as a control code. */
import type { Env } from './core-env.ts';
import { commandGuard, guardJson } from './term-actions.ts';

const STYLES = { bold: 1, dim: 2, italic: 3, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 };
export type Style = keyof typeof STYLES;

/** Text, or text with a style. Styles are applied here, after the text has been made harmless. */
export type Span = string | readonly [Style, string];

export interface Screen {
  write(...spans: Span[]): void;
  /** Starts on a fresh line if need be, and ends it. */
  line(...spans: Span[]): void;
  /** Ends a line that `write` left open. */
  endLine(): void;
  /** One line that the next output replaces. Only a terminal shows it. */
  status(text: string): void;
  /** Control codes of our own making, such as a picture. Only a terminal gets them. */
  draw(codes: string): void;
  /** Writes one JSON value on a line. */
  json(value: unknown): void;
  isTerminal(): boolean;
  flush(): Promise<void>;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point.
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Control characters become their visible symbols, such as ␛. Tabs and line breaks stay. */
export function printable(text: string): string {
  return text
    .replace(/\r(?=\n|$)/g, '')
    .replace(CONTROL, (char) => (char < ' ' ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : escaped(char)));
}

function wantsColour(isTerminal: boolean, env: Env): boolean {
  if (env.NO_COLOR) return false;
  return env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : isTerminal && env.TERM !== 'dumb';
}

/** Makes text harmless, then styles it. Styles never nest: each piece ends with a reset. */
export type Paint = (style: Style | readonly Style[], text: string) => string;

export function painter(isTerminal: boolean, env: Env): Paint {
  const coloured = wantsColour(isTerminal, env);
  return (style, text) => {
    const codes = coloured && text ? [style].flat().map((name) => STYLES[name]) : [];
    return codes.length > 0 ? `\x1b[${codes.join(';')}m${printable(text)}\x1b[0m` : printable(text);
  };
}

/** Whatever has taken charge of the terminal. Every screen and question goes through it, so none can write over it. */
export interface Holder {
  /** Absent where the screens may write for themselves. */
  zone?: { print(painted: string): void; fold(painted: string): string; status(text: string): void; flush(): void };
  ask?(question: string, signal: AbortSignal): Promise<string | undefined>;
  /** Lends the terminal to something that reads and writes for itself. */
  lend?<Value>(use: () => Promise<Value>): Promise<Value>;
  /** Whether SIGINT is its own business just now, and no reason to end the program. */
  keepsInterrupt?(): boolean;
}

let held: Holder | undefined;

export const holder = (): Holder | undefined => held;

export function holdTerminal(next: Holder | undefined): void {
  held = next;
}

/** Whether standard output is a terminal whose cursor can be moved. */
export const canRepaint = (env: Env): boolean => Boolean(process.stdout.isTTY) && env.TERM !== 'dumb';

/** `onClosed` is called when the reader has gone, as with `acuvo … | head`. Later writes are dropped. */
export function openScreen(name: 'stdout' | 'stderr', env: Env, onClosed: () => void = () => {}): Screen {
  let opened: NodeJS.WriteStream | undefined;
  let [midLine, hasStatus, closed] = [false, false, false];
  const [guard, inJson] = env.GITHUB_ACTIONS ? [commandGuard(), guardJson] : [String, String];

  function stream(): NodeJS.WriteStream {
    opened ??= process[name].on('error', () => {
      closed = true;
      onClosed();
    });
    return opened;
  }

  const zone = (): Holder['zone'] => (held && stream().isTTY ? held.zone : undefined);

  function emit(raw: string): void {
    if (zone()) zone()?.print(raw);
    else if (!closed && raw) stream().write(hasStatus ? `\r\x1b[2K${raw}` : raw);
    hasStatus &&= !raw;
  }

  function render(span: Span): string {
    const text = guard(printable(typeof span === 'string' ? span : span[1]));
    if (text) midLine = !text.endsWith('\n');
    return text && typeof span !== 'string' ? painter(stream().isTTY, env)(span[0], text) : text;
  }

  const write = (...spans: Span[]): void => emit(spans.map(render).join(''));
  return {
    write,
    line(...spans) {
      const painted = [midLine ? '\n' : '', ...spans, '\n'].map(render).join('');
      emit(zone()?.fold(painted) ?? painted);
    },
    endLine: () => write(midLine ? '\n' : ''),
    status(text) {
      if (zone()) return zone()?.status(text);
      if (!stream().isTTY || env.TERM === 'dumb') return;
      // Half the width for anything but ASCII, so that wide characters cannot wrap the line.
      const width = Math.floor(((stream().columns || 80) - 1) / (/^[ -~…·]*$/.test(text) ? 1 : 2));
      emit(`${midLine ? '\n' : ''}${render(['dim', printable(text).replace(/\s/g, ' ').slice(0, width)])}`);
      [midLine, hasStatus] = [false, true];
    },
    draw: (codes) => emit(stream().isTTY ? codes : ''),
    json: (value) => emit(`${inJson(JSON.stringify(value)).replace(CONTROL, escaped)}\n`),
    isTerminal: () => stream().isTTY === true,
    flush: () =>
      new Promise((resolve) => {
        held?.zone?.flush();
        if (opened && !closed) opened.write(hasStatus ? '\r\x1b[2K' : '', () => resolve());
        else resolve();
      }),
  };
}
