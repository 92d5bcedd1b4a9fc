/** Splits a stream of server-sent events into JSON values. */
import { parseJson } from './core-json.ts';

/** Keeps to what servers do rather than to the standard: the blank line between two events may be missing. */
export class EventStream {
  /** The server sent `[DONE]`. */
  done = false;
  /** An event was not JSON, so part of the reply is missing. */
  damaged = false;
  /** Lines that are no part of any event: the whole body, when the server did not stream. */
  stray = '';
  #line = '';
  #data = '';
  #name = '';
  readonly #onEvent: (event: unknown) => void;

  constructor(onEvent: (event: unknown) => void) {
    this.#onEvent = onEvent;
  }

  push(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#line + lines[0];
    this.#line = lines.pop() as string;
    for (const line of lines) if (!this.done) this.#read(line.trim());
  }

  /** An event that the end of the stream cut short is not damage: whether the reply had finished says what was lost. */
  end(): void {
    if (this.#line) this.push('\n');
  }

  #read(line: string): void {
    const [field, name] = /^(data|error|event|id|retry|):/.exec(line) ?? [];
    const value = line.slice(field?.length).trimStart();
    if (line === '') {
      this.damaged ||= this.#data !== '';
      this.#data = '';
      this.#name = '';
    } else if (name === undefined) this.stray += `${line}\n`;
    else if (name === 'event') this.#name = value;
    else if (name === 'data' || name === 'error') this.#readData(value, name === 'error' || this.#name === 'error');
  }

  #readData(value: string, isError: boolean): void {
    if (value === '[DONE]') {
      this.damaged ||= this.#data !== '';
      this.done = true;
    } else if (this.#data !== '' || /^[[{]/.test(value)) {
      this.#data += value;
      const event = parseJson(this.#data);
      if (event === undefined) return;
      this.#data = '';
      this.#onEvent(isError ? { error: event } : event);
    } else if (isError) this.#onEvent({ error: value });
  }
}
