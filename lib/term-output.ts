/** The one door to the terminal. Whatever passes through it is shown as text, never obeyed as a control code. */
import type { Env } from './core-env.ts';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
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

/** `onClosed` is called when the reader has gone, as with `acuvo … | head`. Later writes are dropped. */
export function openScreen(name: 'stdout' | 'stderr', env: Env, onClosed: () => void = () => {}): Screen {
  let opened: NodeJS.WriteStream | undefined;
  let [midLine, hasStatus, closed] = [false, false, false];

  function stream(): NodeJS.WriteStream {
    opened ??= process[name].on('error', () => {
      closed = true;
      onClosed();
    });
    return opened;
  }

  function emit(raw: string): void {
    if (!closed && raw) stream().write(hasStatus ? `\r\x1b[2K${raw}` : raw);
    hasStatus &&= !raw;
  }

  function render(span: Span): string {
    const text = printable(typeof span === 'string' ? span : span[1]);
    if (text) midLine = !text.endsWith('\n');
    return text && typeof span !== 'string' && wantsColour(stream().isTTY, env)
      ? `\x1b[${STYLES[span[0]]}m${text}\x1b[0m`
      : text;
  }

  const write = (...spans: Span[]): void => emit(spans.map(render).join(''));
  return {
    write,
    line: (...spans) => write(midLine ? '\n' : '', ...spans, '\n'),
    endLine: () => write(midLine ? '\n' : ''),
    status(text) {
      if (!stream().isTTY || env.TERM === 'dumb') return;
      // Half the width for anything but ASCII, so that wide characters cannot wrap the line.
      const width = Math.floor(((stream().columns || 80) - 1) / (/^[ -~…·]*$/.test(text) ? 1 : 2));
      emit(`${midLine ? '\n' : ''}${render(['dim', printable(text).replace(/\s/g, ' ').slice(0, width)])}`);
      [midLine, hasStatus] = [false, true];
    },
    draw: (codes) => emit(stream().isTTY ? codes : ''),
    json: (value) => emit(`${JSON.stringify(value).replace(CONTROL, escaped)}\n`),
    flush: () =>
      new Promise((resolve) =>
        opened && !closed ? opened.write(hasStatus ? '\r\x1b[2K' : '', () => resolve()) : resolve(),
      ),
  };
}
