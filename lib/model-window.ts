/** Keeps a request inside a model's context window, and learns that window from the server's answers. */
import type { Usage } from './core-model.ts';
import { BYTES_PER_TOKEN } from './core-text.ts';
import type { Fault } from './model-failure.ts';
import type { Prompt } from './model-wire.ts';

export const ASSUMED_WINDOW = 128_000;

/** Asked for even when our estimate leaves less, since the server counts better than we do. */
const SMALL_REPLY = 512;
/** With less room than this, the prompt does not fit. */
const SMALLEST_REPLY = 128;

const WINDOW = [
  /"n_ctx":\s*(\d+)/,
  /(?:context|prompt|model) (?:length|window|size|limit)(?: is| of)?(?: only)? \(?(\d+)/i,
  /(\d+) maximum|\+ \d+ > (\d+)|tokens allowed \((\d+)|must be <= (\d+)|n_ctx: (\d+)/i,
];
const PROMPT_SIZE = [
  /"n_prompt_tokens":\s*(\d+)/,
  /(\d+) (?:in the messages|input tokens|tokens from the input|`inputs` tokens)(?!, \d+ in the functions)/i,
  /(?:resulted in|too long:|context limit:|token count \(|prompt contains|request contains) ?(\d+)/i,
];

function firstNumber(text: string, patterns: readonly RegExp[]): number | undefined {
  const found = patterns.map((pattern) => Number(pattern.exec(text)?.slice(1).find(Boolean)));
  return found.find((number) => number > 0);
}

export class ContextWindow {
  #stated: number | undefined;
  #replyLimit: number;
  /** The last prompt that the server counted. */
  #counted = { bytes: 0, tokens: 0 };

  constructor(stated: number | undefined, replyLimit = Number.POSITIVE_INFINITY) {
    this.#stated = stated;
    this.#replyLimit = replyLimit;
  }

  get size(): number {
    return this.#stated ?? ASSUMED_WINDOW;
  }

  /** The server's last count, plus an estimate of what has been added since. */
  promptTokens({ bytes }: Prompt): number {
    const { bytes: before, tokens } = this.#counted;
    return Math.ceil(bytes < before ? (tokens * bytes) / before : tokens + (bytes - before) / BYTES_PER_TOKEN);
  }

  maxTokens(prompt: Prompt, wanted: number): number {
    const room = (this.#stated ?? Number.POSITIVE_INFINITY) - Math.ceil(this.promptTokens(prompt) * 1.02) - 32;
    return Math.min(wanted, this.#replyLimit, Math.max(room, SMALL_REPLY));
  }

  /** Notes the server's count. False when it is too low to be a count of the whole prompt. */
  record(prompt: Prompt, { promptTokens, estimated }: Usage): boolean {
    if (estimated) return true;
    // No tokenizer gets eight characters of ordinary text into a token.
    if (promptTokens >= prompt.textBytes / 8) this.#counted = { bytes: prompt.bytes, tokens: promptTokens };
    else if (prompt.textBytes > 12_000 && promptTokens >= 500) return false;
    return true;
  }

  /** A lower `max_tokens` that may cure `fault`, if there is one. It is always below `sent`. */
  lower(fault: Fault, prompt: Prompt, sent: number): number | undefined {
    const reason = (fault.reason ?? '').replace(/(?<=\d),(?=\d{3}\b)/g, '');
    if (fault.kind === 'overflow') return this.#afterOverflow(reason, prompt, sent);
    const aboutLimit = fault.kind === 'rejected' && /max_(?:completion_|output_)?tokens/i.test(reason);
    const pattern = aboutLimit
      ? /(?:at most|equal to|<=|>|\[\d+,|between \d+ and|maximum(?: value)?(?: is| of)?:?) `?(\d+)/i
      : /can only afford (\d+)/;
    const limit = firstNumber(reason, [pattern]) ?? 0;
    if (limit < SMALL_REPLY * 2 || limit >= sent) return undefined;
    // What a balance affords changes with every request; a model's own limit does not.
    if (aboutLimit) this.#replyLimit = limit;
    return limit;
  }

  #afterOverflow(reason: string, prompt: Prompt, sent: number): number | undefined {
    const requested = firstNumber(reason, [/requested (?:about |a total of )?(\d+) tokens/i]) ?? 0;
    const counted = firstNumber(reason, PROMPT_SIZE) ?? (requested > sent ? requested - sent : undefined);
    const stated = firstNumber(reason, WINDOW);
    if (counted) this.#counted = { bytes: prompt.bytes, tokens: counted };
    if (stated) this.#stated = stated;
    const tokens = this.promptTokens(prompt);
    let next = this.maxTokens(prompt, sent);
    if (counted && stated) next = Math.min(next, stated - counted);
    if (next >= sent) {
      // By our figures it should have fitted, so one of them is wrong: close in on the truth.
      next = Math.floor(sent / 8);
      if (!stated) this.#stated = Math.min(this.size, next < SMALLEST_REPLY ? Math.floor(tokens * 0.9) : tokens + sent);
    }
    return next < SMALLEST_REPLY ? undefined : next;
  }
}
