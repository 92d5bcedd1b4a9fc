/** Splits a stream of server-sent events into JSON values. */
import { parseJson } from './core-json.ts';
import { LineBuffer } from './core-text.ts';

/** Keeps to what servers do rather than to the standard: the blank line between two events may be missing. */
export class EventStream {
  /** The server sent `[DONE]`. */
  done = false;
  /** An event was not JSON, so part of the reply is missing. */
  damaged = false;
  /** Lines that are no part of any event: the whole body, when the server did not stream. */
  stray = '';
  readonly #lines = new LineBuffer();
  /** The data of the current event, while it is not yet whole JSON. */
  #data = '';
  #eventName = '';
  readonly #onEvent: (event: unknown) => void;

  constructor(onEvent: (event: unknown) => void) {
    this.#onEvent = onEvent;
  }

  push(text: string): void {
    for (const line of this.#lines.push(text)) {
      if (!this.done) this.#readLine(line.trim());
    }
  }

  /** An event that the end of the stream cut short is not damage: whether the reply had finished says what was lost. */
  end(): void {
    if (this.#lines.unfinished) this.push('\n');
  }

  #readLine(line: string): void {
    if (line === '') {
      this.damaged ||= this.#data !== '';
      this.#data = '';
      this.#eventName = '';
      return;
    }
    // A line with no name before its colon is a comment.
    const field = /^(data|error|event|id|retry|):/.exec(line)?.[1];
    if (field === undefined) {
      this.stray += `${line}\n`;
      return;
    }
    const value = line.slice(field.length + 1).trimStart();
    if (field === 'event') this.#eventName = value;
    else if (field === 'error') this.#readData(value, { isError: true });
    else if (field === 'data') this.#readData(value, { isError: this.#eventName === 'error' });
  }

  #readData(value: string, { isError }: { isError: boolean }): void {
    if (value === '[DONE]') {
      this.damaged ||= this.#data !== '';
      this.done = true;
    } else if (this.#data !== '' || /^[[{]/.test(value)) {
      this.#data += value;
      const event = parseJson(this.#data);
      if (event === undefined) return;
      this.#data = '';
      this.#onEvent(isError ? { error: event } : event);
    } else if (isError) {
      this.#onEvent({ error: value });
    }
  }
}
