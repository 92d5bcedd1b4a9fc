/** Reads how long a server asks us to wait, wherever it says so. */
import { amount } from './model-wire.ts';
import type { HttpHead } from './sys-http.ts';

type Headers = HttpHead['headers'];

/** By how a unit's name begins. The first that fits counts. */
const UNITS_MS: [start: string, ms: number][] = [
  ['ms', 1],
  ['milli', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
];
const DURATION_PART =
  /(\d+(?:\.\d+)?) ?(ms|milli\w+|s(?:ec\w*)?|m(?:in\w*)?|h(?:ours?|rs?)?|d(?:ays?)?)(?![a-z])[ ,]*/giy;
/** A field such as `"retryDelay": "14s"` or `"retry_after_ms": 900`, also inside JSON that is quoted in JSON. */
const WAIT_FIELD = /retry.?(?:after|delay)(?<inMs>.?ms)?(?:.?seconds)?\\*"\s*:\s*\\*"?(?<value>\d[\w.]*)/i;
/** What comes before the time in "try again in 1m20s" and its like. */
const WAIT_PHRASE = /\b(?:(?:try|retry)(?: again)?|resets?|available(?: again)?) (?:in|after)|\bwait(?: for)?/gi;
/** A router quotes its own reset header in the body. */
const QUOTED_RESET = /ratelimit-reset\\*"\s*:\s*\\*"?(\d+)/i;
/** A larger number is a moment since 1970 in that unit, and not a length of time. */
const EPOCH = { seconds: 1e9, ms: 1e12 };

/** The length of the time that `text` starts with, as in `1m20.5s` or `2 minutes`. */
function durationMs(text: string): number | undefined {
  let total: number | undefined;
  for (const [, count, unit = ''] of text.matchAll(DURATION_PART)) {
    const [, unitMs = 0] = UNITS_MS.find(([start]) => unit.toLowerCase().startsWith(start)) ?? [];
    total = (total ?? 0) + Number(count) * unitMs;
  }
  return total;
}

/** `value` is a number of seconds, a duration or a moment. */
function msUntil(value: string): number | undefined {
  const number = amount(value);
  if (number === undefined) return durationMs(value) ?? amount(Date.parse(value) - Date.now());
  if (number > EPOCH.ms) return amount(number - Date.now());
  return number > EPOCH.seconds ? amount(number * 1000 - Date.now()) : number * 1000;
}

function waitInBody(body: string): number | undefined {
  const { inMs, value } = WAIT_FIELD.exec(body)?.groups ?? {};
  if (value) return inMs ? amount(value) : msUntil(value);
  for (const phrase of body.matchAll(WAIT_PHRASE)) {
    const rest = body.slice(phrase.index + phrase[0].length).replace(/^ (?:about |~)?/, '');
    const ms = durationMs(rest);
    if (ms !== undefined) return ms;
  }
  return msUntil(QUOTED_RESET.exec(body)?.[1] ?? '');
}

/** When the last of the allowances that are used up is renewed. */
function waitForReset(headers: Headers): number | undefined {
  const resets = Object.keys(headers).filter((name) => /rate-?limit.*reset/.test(name));
  const usedUp = resets.filter((name) => !amount(headers[name.replace('reset', 'remaining')]));
  const waits = usedUp.flatMap((name) => msUntil(String(headers[name])) ?? []);
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

/** How long a refusal asks us to wait, if it says. */
export function statedWaitMs({ status, headers }: HttpHead, body: string): number | undefined {
  const stated = amount(headers['retry-after-ms']) ?? msUntil(headers['retry-after'] ?? '') ?? waitInBody(body);
  // Reset headers come with every answer, and bear only on a rate limit.
  return stated ?? (status === 429 ? waitForReset(headers) : undefined);
}
