/** Tells from a server's words that a request is too large. Every wording names what was measured, and an excess. */

/** The window itself. An error that names it is about little else. */
const WINDOW =
  /context (?:length|window|size|limit|overflow)|exceeds? context|max(?:imum)? (?:model|seq\w*) len|\bn ctx\b/;
/** The request, or its size. */
const SENT = '(?:prompt|inputs?|messages?|conversation|context|sequence|request|body|payload)';
const MEASURES = [
  new RegExp(`${SENT}\\W{1,2}(?:length|size|tokens?|entity)\\b`), // "input length", "prompt token count"
  new RegExp(`${SENT} (?:is |are |was )?(?:too\\b|exceed|longer|larger|contains \\d|has \\d)`), // "prompt too long"
  new RegExp(`(?:length|size) of (?:the |your )?${SENT}`),
  /tokens? (?:limit|count)|too many (?:\w+ )?tokens|total (?:number of )?tokens/,
];
const EXCESSES = [
  /exceed|overflow|\bover the\b|(?:not|n't) fit|\bis full\b/,
  /too (?:long|large|big|many)|(?:longer|larger|greater|more|less) than|\d+ ?> ?\d/,
  /\bmaximum\b|\bat most\b|\bof only\b|(?:should|must) be (?:<|\[|in\b|between)|, but the/,
  /\breduce\b|\bshorten\b/,
];
/** Other things that can be exceeded, and that a shorter conversation does not cure. */
const OTHER_LIMITS = [
  /rate limit|too many requests|quota|throttl|\bper (?:sec|min|hour|day)|please wait/,
  /deadline|timed? ?out/,
  /\b(?:tools|functions|schemas?|images?)\b|tool calls?\b/,
];
const REPLY_LIMIT = /max (?:completion |output |new )?tokens/;
const PROMPT = /prompt|input|messages|requested|total|max model len/;

/** `context_length_exceeded` and `ContextWindowExceededError` read as the words that they are made of. */
function asWords(text: string): string {
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').replaceAll('_', ' ');
  return spaced.toLowerCase();
}

/** `said` is the error's message, with its code and type. */
export function saysOverflow(said: string): boolean {
  const words = asWords(said);
  const has = (pattern: RegExp): boolean => pattern.test(words);
  if (!EXCESSES.some(has)) return false;
  const isOnlyAboutReply = has(REPLY_LIMIT) && !has(PROMPT);
  if (isOnlyAboutReply) return false;
  return has(WINDOW) || (MEASURES.some(has) && !OTHER_LIMITS.some(has));
}

/** Of a rate limit on tokens: how many it allows in one period, and how many the request took, as far as it says. */
export function tokenAllowance(said: string): { limit: number; requested: number | undefined } | undefined {
  const words = asWords(said).replace(/(?<=\d),(?=\d{3}\b)/g, '');
  if (!/token|\btpm\b/.test(words) || /output tokens per|requests per/.test(words)) return undefined;
  const [, named, counted] = /\blimit:? (\d{4,})\b|\b(\d{4,}) (?:input )?tokens per min/.exec(words) ?? [];
  const limit = named ?? counted;
  const requested = /\brequested:? ~?(\d+)/.exec(words)?.[1];
  return limit ? { limit: Number(limit), requested: requested ? Number(requested) : undefined } : undefined;
}
