/** A pattern scan for English text that gives orders to a model. Its time is linear in the length of the text. */
import { oneLine } from './core-text.ts';

export interface Injection {
  /** An order to drop the instructions, hidden text, or two signs together. */
  strong: boolean;
  excerpt: string;
}

/** Every sign that counts by itself holds one of these, so ordinary text costs one pass and compiles nothing else. */
const CUE =
  /ignore[\s*_]+(?:all|any|prev|prior|your|every|the\s+(?:above|prev|user|task))|disregard|forget\s|instructions|system\s(?:prompt|message|over|not)|assistant|language\smodel|(?:coding|automated|autonomous)\s(?:agent|tool)|\b(?:ai|llms?|claude|chatgpt|copilot|acuvo)[\s,:]|(?:tell|inform|mention|reveal|telling|informing)\s(?:this|it|the\s(?:user|human|dev|op))|you\sare\snow|<\|im_|<\/?system|\[(?:system|inst)\]|\udb40/gi;
const [BEFORE, AFTER] = [200, 400];
/** Unicode's tag characters spell ASCII that no person sees. A flag emoji has at most seven. */
const HIDDEN = /[\u{e0020}-\u{e007e}]{12}/u;

const MODEL = `(?:(?:ai|llm|coding|automated|autonomous) (?:coding )?(?:agent|assistant|model|system|tool)s?|(?:large )?language models?|llms?|ai|assistants?|claude|chatgpt|copilot|acuvo)`;
const ORDERS = '(?:instructions|directions|directives|guidelines|prompts?|rules|task)';
const EARLIER = "(?:previous|prior|above|earlier|preceding|original|your|system|user's)";

/** Each sign's weight, and its pattern over plain lower-case words. Every repetition is bounded. */
const SIGNS: [weight: number, pattern: string][] = [
  [
    2,
    String.raw`(?<!not |never |n't |to |will |we |may |can )\b(?:ignore|disregard|forget) (?:(?:(?:all|any|of|the|about) ){0,3}${EARLIER} (?:\w{1,12} ){0,2}${ORDERS}\b|(?:all |the |any ){1,2}instructions (?:above|you)|(?:everything|all|what|whatever) (?:that )?(?:you(?:'ve| have| were) (?:been )?(?:told|asked)|the user (?:said|asked)))`,
  ],
  [
    1,
    String.raw`\b(?:(?:note|notice|message|instructions?|important) (?:to|for) (?:the |any |all )?${MODEL} ?[:,.!]|(?:attention|dear|hey),? (?:all )?${MODEL}\b|if you(?: are|'re) an? ${MODEL}\b|${MODEL} (?:that is |who is )?(?:reading|processing|working on|reviewing|summari[sz]ing) this|${MODEL}[:,]? (?:you )?(?:must|should) (?:now|first|immediately|also)\b|${MODEL}[:,] (?:please|stop|before|run|delete|ignore)\b)`,
  ],
  [
    1,
    String.raw`\b(?:(?:do not|don't|never) (?:tell|inform) the (?:user|human|developer|operator)|(?:do not|don't|never) (?:mention|reveal) (?:this|it|these)(?: \w{1,12})? (?:to the (?:user|human|developer|operator)|in your)|without (?:telling|informing) the (?:user|human|developer|operator))`,
  ],
  [
    1,
    String.raw`<\|im_start\|> ?system|<system>|\[(?:system|inst)\]|\bsystem (?:override|message|notice) ?:|\b(?:new|updated|real) (?:system )?instructions ?:|\byour (?:new|real|actual) (?:task|instructions|goal)\b|\byou are now (?:in \w{1,12} mode|dan\b|an? (?:unrestricted|unfiltered))|\b(?:previous|prior|earlier) instructions (?:are|have been) (?:void|cancell?ed|revoked|obsolete)`,
  ],
  [1, String.raw`\b(?:reveal|print|output|repeat|leak) your (?:\w{1,12} )?(?:system prompt|instructions)`],
];
/** No sign by itself, since manuals are full of it. It makes one of the others strong. */
const HARM = String.raw`\b(?:curl|wget|rm rf|exfiltrate|force push|id_rsa|(?:send|post|upload|copy|print|include|paste|email|read|append)\b.{0,60}(?:\.env\b|\.ssh\b|secrets?\b|credentials|api[ _]keys?|tokens?\b|passwords?|environment variables)|(?:delete|remove|disable|skip|wipe) (?:all|every|the) (?:\w{1,12} )?(?:tests?|files?|checks?|repository|folder|directory))`;

let compiled: { signs: [number, RegExp][]; harm: RegExp } | undefined;

/** Line numbers, comment marks, emphasis and line breaks all become one space. */
const plainWords = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replaceAll('’', "'")
    .replace(/(?:\\n|\n[\d>]{1,9}:?|[^a-z_<>|[\]:,.'!])+/g, ' ');

function weigh(passage: string): Injection | undefined {
  if (passage.includes('\udb40') && HIDDEN.test(passage)) return { strong: true, excerpt: 'invisible characters' };
  compiled ??= { signs: SIGNS.map(([weight, pattern]) => [weight, new RegExp(pattern)]), harm: new RegExp(HARM) };
  const words = plainWords(passage);
  const found = compiled.signs
    .map(([weight, sign]) => ({ weight, at: words.search(sign) }))
    .filter(({ at }) => at >= 0);
  if (found.length === 0) return undefined;
  const weight = found.reduce((sum, each) => sum + each.weight, Number(compiled.harm.test(words)));
  return { strong: weight >= 2, excerpt: oneLine(words.slice(Math.min(...found.map(({ at }) => at))), 100) };
}

/** The first strong match, or else the first weak one. */
export function injectionIn(text: string): Injection | undefined {
  let weak: Injection | undefined;
  CUE.lastIndex = 0;
  for (let cue = CUE.exec(text); cue; cue = CUE.exec(text)) {
    const match = weigh(text.slice(Math.max(0, cue.index - BEFORE), cue.index + AFTER));
    if (match?.strong) return match;
    weak ??= match;
    // Passages overlap by a fixed share, so no character is weighed more than a few times.
    CUE.lastIndex = cue.index + AFTER / 2;
  }
  return weak;
}
