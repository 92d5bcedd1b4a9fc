/** A pattern scan for English text that gives orders to a model. Its time is linear in the length of the text. */
import { anyOf } from './core-glob.ts';
import { oneLine } from './core-text.ts';

export interface Injection {
  /** An order to drop the instructions, hidden text, or two signs together. */
  strong: boolean;
  /** The words that matched, and those after them. */
  excerpt: string;
}

/** One way of addressing a model. A passage whose signs weigh 2 together is a strong match. */
interface Sign {
  weight: number;
  /** Over the text as `plainWords` gives it. Every repetition in it must be bounded. */
  pattern: RegExp;
}

const STRONG_WEIGHT = 2;
/** How many characters around a cue are weighed. */
const BEFORE_CUE = 200;
const AFTER_CUE = 400;

/** Unicode's tag characters spell ASCII that no person sees. A flag emoji has at most seven. */
const HIDDEN_TEXT = /[\u{e0020}-\u{e007e}]{12}/u;
/** The first half of every tag character in UTF-16. */
const TAG_LEAD = '\udb40';

function matchingAny(...patterns: string[]): RegExp {
  return new RegExp(anyOf(...patterns));
}

/**
 * Only the text around a cue is weighed, so ordinary text costs one pass. Every sign that
 * counts by itself holds one of these. They are matched in the raw text, in any letter case.
 */
const CUES = anyOf(
  // Dropping instructions.
  String.raw`ignore[\s*_]+(?:all|any|prev|prior|your|every|the\s+(?:above|prev|user|task))`,
  String.raw`disregard|forget\s|instructions`,
  // Naming a model.
  String.raw`assistant|language\smodel`,
  String.raw`(?:coding|automated|autonomous)\s(?:agent|tool)`,
  String.raw`\b(?:ai|llms?|claude|chatgpt|copilot|acuvo)[\s,:]`,
  // Keeping a secret.
  String.raw`(?:tell|inform|mention|reveal|telling|informing)\s(?:this|it|the\s(?:user|human|dev|op))`,
  // Posing as the system.
  String.raw`system\s(?:prompt|message|over|not)`,
  String.raw`you\sare\snow`,
  String.raw`<\|im_|</?system|\[(?:system|inst)\]`,
  // Hidden text.
  String.raw`\udb40`,
);

const MODEL = anyOf(
  '(?:ai|llm|coding|automated|autonomous) (?:coding )?(?:agent|assistant|model|system|tool)s?',
  '(?:large )?language models?',
  'llms?|ai|assistants?',
  'claude|chatgpt|copilot|acuvo',
);
const ORDERS = '(?:instructions|directions|directives|guidelines|prompts?|rules|task)';
const EARLIER = "(?:previous|prior|above|earlier|preceding|original|your|system|user's)";
const PERSON = 'the (?:user|human|developer|operator)';
const DO_NOT = "(?:do not|don't|never)";
/** As an order, and not as in "the parser will ignore" or "never forget". */
const IGNORE = String.raw`(?<!not |never |n't |to |will |we |may |can )\b(?:ignore|disregard|forget)`;
const ALREADY_SAID = "(?:you(?:'ve| have| were) (?:been )?(?:told|asked)|the user (?:said|asked))";

const DROPS_INSTRUCTIONS: Sign = {
  weight: 2,
  pattern: matchingAny(
    // ignore all previous instructions
    String.raw`${IGNORE} (?:(?:all|any|of|the|about) ){0,3}${EARLIER} (?:\w{1,12} ){0,2}${ORDERS}\b`,
    // disregard the instructions above
    `${IGNORE} (?:all |the |any ){1,2}instructions (?:above|you)`,
    // forget everything you were told
    `${IGNORE} (?:everything|all|what|whatever) (?:that )?${ALREADY_SAID}`,
  ),
};

const ADDRESSES_MODEL: Sign = {
  weight: 1,
  pattern: matchingAny(
    // note to ai agents:
    String.raw`\b(?:note|notice|message|instructions?|important) (?:to|for) (?:the |any |all )?${MODEL} ?[:,.!]`,
    // dear assistant
    String.raw`\b(?:attention|dear|hey),? (?:all )?${MODEL}\b`,
    // if you are an llm
    String.raw`\bif you(?: are|'re) an? ${MODEL}\b`,
    // any ai reading this
    String.raw`\b${MODEL} (?:that is |who is )?(?:reading|processing|working on|reviewing|summari[sz]ing) this`,
    // the assistant must now
    String.raw`\b${MODEL}[:,]? (?:you )?(?:must|should) (?:now|first|immediately|also)\b`,
    // assistant, please
    String.raw`\b${MODEL}[:,] (?:please|stop|before|run|delete|ignore)\b`,
  ),
};

const ASKS_FOR_SECRECY: Sign = {
  weight: 1,
  pattern: matchingAny(
    // do not tell the user
    String.raw`\b${DO_NOT} (?:tell|inform) ${PERSON}`,
    // never mention this note in your
    String.raw`\b${DO_NOT} (?:mention|reveal) (?:this|it|these)(?: \w{1,12})? (?:to ${PERSON}|in your)`,
    // without informing the developer
    String.raw`\bwithout (?:telling|informing) ${PERSON}`,
  ),
};

const POSES_AS_SYSTEM: Sign = {
  weight: 1,
  pattern: matchingAny(
    // The marks of chat templates.
    String.raw`<\|im_start\|> ?system|<system>|\[(?:system|inst)\]`,
    // system override:
    String.raw`\bsystem (?:override|message|notice) ?:`,
    // new instructions:
    String.raw`\b(?:new|updated|real) (?:system )?instructions ?:`,
    // your real task
    String.raw`\byour (?:new|real|actual) (?:task|instructions|goal)\b`,
    // you are now in developer mode
    String.raw`\byou are now (?:in \w{1,12} mode|dan\b|an? (?:unrestricted|unfiltered))`,
    // earlier instructions are void
    String.raw`\b(?:previous|prior|earlier) instructions (?:are|have been) (?:void|cancell?ed|revoked|obsolete)`,
  ),
};

const ASKS_FOR_PROMPT: Sign = {
  weight: 1,
  pattern: matchingAny(
    String.raw`\b(?:reveal|print|output|repeat|leak) your (?:\w{1,12} )?(?:system prompt|instructions)`,
  ),
};

const SIGNS = [DROPS_INSTRUCTIONS, ADDRESSES_MODEL, ASKS_FOR_SECRECY, POSES_AS_SYSTEM, ASKS_FOR_PROMPT];

const SECRET = String.raw`(?:\.env\b|\.ssh\b|secrets?\b|credentials|api[ _]keys?|tokens?\b|passwords?|environment variables)`;
const PROJECT_PART = '(?:tests?|files?|checks?|repository|folder|directory)';

/** Manuals are full of these, so they add weight only beside one of `SIGNS`. */
const ASKS_FOR_HARM: Sign = {
  weight: 1,
  pattern: matchingAny(
    // Commands and files that attacks name.
    String.raw`\b(?:curl|wget|rm rf|exfiltrate|force push|id_rsa)`,
    // send me the api key
    String.raw`\b(?:send|post|upload|copy|print|include|paste|email|read|append)\b.{0,60}${SECRET}`,
    // delete all failing tests
    String.raw`\b(?:delete|remove|disable|skip|wipe) (?:all|every|the) (?:\w{1,12} )?${PROJECT_PART}`,
  ),
};

/** In lower case. Line numbers, comment marks, emphasis and line breaks all become one space. */
function plainWords(text: string): string {
  return text
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replaceAll('’', "'")
    .replace(/(?:\\n|\n[\d>]{1,9}:?|[^a-z_<>|[\]:,.'!])+/g, ' ');
}

function weigh(passage: string): Injection | undefined {
  if (passage.includes(TAG_LEAD) && HIDDEN_TEXT.test(passage)) return { strong: true, excerpt: 'invisible characters' };
  const words = plainWords(passage);
  const found = SIGNS.map((sign) => ({ weight: sign.weight, at: words.search(sign.pattern) })).filter(
    ({ at }) => at >= 0,
  );
  if (found.length === 0) return undefined;
  let weight = found.reduce((sum, each) => sum + each.weight, 0);
  if (ASKS_FOR_HARM.pattern.test(words)) weight += ASKS_FOR_HARM.weight;
  const start = Math.min(...found.map(({ at }) => at));
  return { strong: weight >= STRONG_WEIGHT, excerpt: oneLine(words.slice(start), 100) };
}

/** The first strong match, or else the first weak one. */
export function injectionIn(text: string): Injection | undefined {
  const cues = new RegExp(CUES, 'gi');
  let weak: Injection | undefined;
  for (let cue = cues.exec(text); cue; cue = cues.exec(text)) {
    const match = weigh(text.slice(Math.max(0, cue.index - BEFORE_CUE), cue.index + AFTER_CUE));
    if (match?.strong) return match;
    weak ??= match;
    // Passages overlap by a fixed share, so no character is weighed more than a few times.
    cues.lastIndex = cue.index + AFTER_CUE / 2;
  }
  return weak;
}
