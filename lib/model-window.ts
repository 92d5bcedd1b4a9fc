/** Keeps a request inside a model's context window, and learns that window from the server's answers. */
import { anyOf } from './core-glob.ts';
import type { Usage } from './core-model.ts';
import { BYTES_PER_TOKEN } from './core-text.ts';
import type { Fault } from './model-failure.ts';
import type { Prompt } from './model-wire.ts';

export const ASSUMED_WINDOW = 128_000;

/** For a model whose own limit is not known, unless the user sets one. It leaves room for long thinking. */
export const ASSUMED_REPLY_LIMIT = 32_000;
/** Tried in turn when a server refuses the reply's limit without saying what it takes. */
const COMMON_REPLY_LIMITS = [16_384, 8192, 4096];

/** Asked for even when our estimate leaves less, since the server counts better than we do. */
const SMALL_REPLY = 512;
/** With less room than this, the prompt does not fit. */
const SMALLEST_REPLY = 128;

/** Allows for an estimate of the prompt that is a little low. */
const MARGIN = { factor: 1.02, tokens: 32 };
/** No tokenizer gets this many bytes of ordinary text into a token. */
const IMPOSSIBLE_BYTES_PER_TOKEN = 8;

// In these tables each pattern captures one number, and those that are trusted more come first. Where an entry is a
// list of wordings, the one that comes earliest in the server's message counts.

/** How an overflow error states the window. */
const WINDOW = [
  /"n_ctx":\s*(\d+)/,
  /(?:context|prompt|model) (?:length|window|size|limit)(?: is| of)?(?: only)? \(?(\d+)/i,
  earliestOf([
    /(\d+) maximum/, // "9000 tokens > 8192 maximum"
    /\+ \d+ > (\d+)/, // "8000 + 1000 > 8192"
    /tokens allowed \((\d+)/,
    /must be <= (\d+)/,
    /n_ctx: (\d+)/,
  ]),
  earliestOf([
    /\b(?:limit|(?:max|maximum|allowed)(?: [a-z]+){0,3})(?: is| of)?:? \(?(\d{4,})\b(?! bytes)/, // "the limit of 8192"
    /length should be \[\d+, ?(\d+)/,
  ]),
];
/** How it states the size of the prompt. */
const PROMPT_SIZE = [
  /"n_prompt_tokens":\s*(\d+)/,
  // A count that is followed by that of the functions is only a part of the prompt.
  /(\d+) (?:in the messages|input tokens|tokens from the input|`inputs` tokens)(?!, \d+ in the functions)/i,
  earliestOf([
    /resulted in ?(\d+)/,
    /too long: ?(\d+)/,
    /context limit: ?(\d+)/,
    /token count \( ?(\d+)/,
    /(?:prompt|request) (?:contains|has) ?(\d+)/,
    /(?:input|prompt|request)(?: length| token count of)? \(?(\d{4,})\b(?! bytes)/,
  ]),
];
/** How it states the prompt and the reply's limit together. */
const REQUESTED_SIZE = [/requested (?:about |a total of )?(\d+) tokens/i, /requested:? (\d+)/i];
/** How servers name the reply's limit, and how they say that it is too high. */
const LIMIT_NAME = /max(?:imum)?[_ ]?(?:completion|output|new)?[_ ]?tokens/i;
const TOO_HIGH = /too (?:large|high|big)|exceed|range|(?:less|greater|larger|more) than|invalid (?:value|max)/i;
/** How a refusal of `max_tokens` states the model's limit. */
const REPLY_LIMIT = [
  earliestOf([
    /(?:at most|equal to|limit of|<=|>) `?(\d+)/,
    /(?:\[\d+,|between \d+ and) `?(\d+)/, // a range
    /maximum(?: value)?(?: is| of)?:? `?(\d+)/,
  ]),
];
/** How OpenRouter states the longest reply that the balance pays for. */
const AFFORDABLE_REPLY = [/can only afford (\d+)/];

function earliestOf(wordings: readonly RegExp[]): RegExp {
  return new RegExp(anyOf(...wordings), 'i');
}

function firstNumber(text: string, patterns: readonly RegExp[]): number | undefined {
  const numbers = patterns.map((pattern) => Number(pattern.exec(text)?.slice(1).find(Boolean)));
  return numbers.find((number) => number > 0);
}

export class ContextWindow {
  /** The window in tokens, once the server has stated it or an overflow has bounded it. */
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
    const counted = this.#counted;
    if (bytes < counted.bytes) return Math.ceil((counted.tokens * bytes) / counted.bytes);
    return Math.ceil(counted.tokens + (bytes - counted.bytes) / BYTES_PER_TOKEN);
  }

  /** `wanted`, lowered to the model's limit and to what `prompt` leaves of the window. */
  maxTokens(prompt: Prompt, wanted: number): number {
    const taken = Math.ceil(this.promptTokens(prompt) * MARGIN.factor) + MARGIN.tokens;
    const left = (this.#stated ?? Number.POSITIVE_INFINITY) - taken;
    return Math.min(wanted, this.#replyLimit, Math.max(left, SMALL_REPLY));
  }

  /** Notes the server's count, unless it is too low to be a count of the whole prompt. */
  record(prompt: Prompt, { promptTokens, estimated }: Usage): 'whole' | 'truncated' | 'unknown' {
    if (estimated) return 'unknown';
    if (promptTokens >= prompt.textBytes / IMPOSSIBLE_BYTES_PER_TOKEN) {
      this.#counted = { bytes: prompt.bytes, tokens: promptTokens };
      return 'whole';
    }
    // No window is so small that it would cut a short prompt, or leave a tiny count.
    return prompt.textBytes > 12_000 && promptTokens >= 500 ? 'truncated' : 'unknown';
  }

  /** Notes the limits that `fault` states. Gives a `max_tokens` below `sent` that may cure it, if there is one. */
  learnFrom(fault: Fault, prompt: Prompt, sent: number): number | undefined {
    // Numbers lose their thousands separators.
    const reason = (fault.reason ?? '').replace(/(?<=\d),(?=\d{3}\b)/g, '');
    if (fault.kind === 'overflow') return this.#afterOverflow(reason, prompt, sent);
    const aboutLimit = fault.kind === 'rejected' && LIMIT_NAME.test(reason);
    const guess = aboutLimit && TOO_HIGH.test(reason) ? COMMON_REPLY_LIMITS.find((each) => each < sent) : undefined;
    const limit = firstNumber(reason, aboutLimit ? REPLY_LIMIT : AFFORDABLE_REPLY) ?? guess ?? 0;
    if (limit < SMALL_REPLY * 2 || limit >= sent) return undefined;
    // What a balance affords changes with every request; a model's own limit does not.
    if (aboutLimit) this.#replyLimit = limit;
    return limit;
  }

  /** Makes a rate limit's tokens the window, if `prompt` is over them and none that large has been taken. */
  shrinkTo(allowedTokens: number, prompt: Prompt): boolean {
    if (this.promptTokens(prompt) <= allowedTokens || this.#counted.tokens > allowedTokens) return false;
    this.#stated = allowedTokens;
    return true;
  }

  #afterOverflow(reason: string, prompt: Prompt, sent: number): number | undefined {
    const requested = firstNumber(reason, REQUESTED_SIZE) ?? 0;
    const counted = firstNumber(reason, PROMPT_SIZE) ?? (requested > sent ? requested - sent : undefined);
    const stated = firstNumber(reason, WINDOW);
    if (counted) this.#counted = { bytes: prompt.bytes, tokens: counted };
    if (stated) this.#stated = stated;
    const tokens = this.promptTokens(prompt);
    let next = this.maxTokens(prompt, sent);
    if (counted && stated) next = Math.min(next, stated - counted);
    if (next >= sent) {
      // By our figures it should have fitted, so one of them is wrong. Ask for much less, and assume a smaller window.
      next = Math.floor(sent / 8);
      const bound = next < SMALLEST_REPLY ? Math.floor(tokens * 0.9) : tokens + sent;
      if (!stated) this.#stated = Math.min(this.size, bound);
    }
    return next < SMALLEST_REPLY ? undefined : next;
  }
}
