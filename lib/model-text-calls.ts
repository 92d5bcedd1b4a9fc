/**
 * Decides what to do with calls that a model wrote into its text because its server did not parse them. One that is
 * surely meant runs, one that is surely only shown stays text, and about any other the model is asked.
 */
import type { Message } from './core-model.ts';
import { DOUBTFUL_CALL } from './core-tool.ts';
import { type FoundCalls, isPlausible, scanCalls } from './model-text-scan.ts';
import { type Quote, without } from './model-text-spans.ts';
import type { RawCall } from './model-wire.ts';

export interface RecoveredCalls {
  /** Those that are to run. */
  calls: RawCall[];
  /** The text without them. */
  rest: string;
  /** The text holds what may be a call, and nothing runs. */
  isDoubtful: boolean;
}

type Reading = 'meant' | 'doubtful' | 'shown';

/** The prose on either side of the calls. */
interface Setting {
  lead: string;
  tail: string;
}

/** How a sentence announces an action. */
const INTENT = /\b(?:I['’]ll|I will|I['’]m going to|I am going to|I (?:need|have|want) to|let me|let['’]s)\b/i;
/** How a sentence presents a thing for the reader to look at. */
const SHOWING =
  /\b(?:examples?|e\.g|for instance|such as|looks? like|like (?:this|so)|as follows|format(?:ted)?|syntax|markup|would|could|shows?|explain\w*|quot\w+|means|writes|emits?|sends|outputs|contains?|says|reads|holds|paste|repeat|reproduce|demonstrate|illustrate|never|not|\w+n['’]t)\b/i;
/** Those of its ways that leave no doubt, even when the thing ends the reply. */
const SURELY_SHOWING =
  /\b(?:an example|for (?:example|instance)|e\.g|such as|looks? like|markup|would)\b|\b(?:example|like so|format|syntax|says|reads|contains|holds|writes|emits|sends|outputs)\W*$/i;
/** A user who asks to be shown a call says both of these. */
const ASKS_TO_SEE = [
  /\b(?:example|looks? like|verbatim|show|print|quote|repeat|explain|(?:do not|don['’]t|without) (?:actually )?(?:run|execut)\w*)\b/i,
  /\b(?:tool|function|json|\w+_\w+)\W{0,2}_?calls?\b|\bcall(?:ing)? (?:to |of |for )?\W?[a-z]+_[a-z]+\b|\bmarkup\b/i,
];
const HAS_WORDS = /\p{L}/u;
const ANY_TAG = /<[^<>\n]{1,80}>/g;
const FENCE_BARS = /^[ \t]*(?:[`~]{3}.*\n|`+)|(?<![`~])[`~]+[ \t]*$/g;
const SENTENCE_CHARS = 300;

function lastSentence(text: string): string {
  const end = text.trimEnd().slice(-SENTENCE_CHARS);
  return end.split(/(?<!e\.g)[.!?]\s+|\n/).at(-1) ?? '';
}

/** What the prose around a call, which is in no code fence, says of it. */
function readingByProse(setting: Setting, { isMarked }: FoundCalls): Reading {
  // The tokens of a template that we do not know are no prose.
  const lead = setting.lead.replace(ANY_TAG, '\n');
  const tail = setting.tail.replace(ANY_TAG, '\n');
  const sentence = lastSentence(lead);
  const intends = INTENT.test(sentence);
  const shows = SHOWING.test(sentence);
  const introduces = /[:：]$/.test(sentence);
  const startsMidSentence = /[\p{L},(]["']? *$/u.test(lead);
  if (HAS_WORDS.test(tail)) {
    // A model stops after a call. Going on, it is either explaining one or making up its result.
    const explains = shows || (HAS_WORDS.test(lead) && SHOWING.test(tail.slice(0, SENTENCE_CHARS)));
    const isInSentence = startsMidSentence && /^["']?[ ,.)]/.test(tail);
    return (explains || isInSentence) && !intends ? 'shown' : 'doubtful';
  }
  if (!HAS_WORDS.test(lead)) return 'meant';
  const isExample = SURELY_SHOWING.test(sentence) && (introduces || startsMidSentence) && !intends;
  if (shows) return isExample ? 'shown' : 'doubtful';
  if (intends) return 'meant';
  // "It uses list_dir()." names a function, as prose does.
  if (startsMidSentence && !isMarked && /^[.!?]/.test(tail)) return 'shown';
  return isMarked && !introduces && !startsMidSentence && tail.trim() === '' ? 'meant' : 'doubtful';
}

/** The call stands word for word in something that the model has read, so it may only be passing it on. */
function isCopied(written: string, messages: readonly Message[]): boolean {
  const unspaced = (text: string): string => text.replace(/^ *\d+\t/gm, '').replace(/\s+/g, '');
  const wanted = unspaced(written);
  return messages.some(({ role, content }) => role !== 'assistant' && unspaced(content).includes(wanted));
}

/** The message that is being answered asks to see a call. Our own question about the call does not change that. */
function isAskedFor(messages: readonly Message[]): boolean {
  const latest = messages.findLast(({ role, content }) => role !== 'assistant' && content !== DOUBTFUL_CALL);
  const words = latest?.role === 'user' ? latest.content.slice(0, SENTENCE_CHARS) : '';
  return ASKS_TO_SEE.every((pattern) => pattern.test(words));
}

function readingOf(text: string, found: FoundCalls[], tools: readonly string[], messages: readonly Message[]): Reading {
  const first = found[0] as FoundCalls;
  const last = found.at(-1) as FoundCalls;
  const leads = found.map(({ start }, at) => text.slice(found[at - 1]?.end ?? 0, start));
  const setting = { lead: text.slice(0, first.start), tail: last.isBroken ? '' : text.slice(last.end) };
  const reading = readingByProse(setting, first);
  const isOurs = ({ calls }: FoundCalls): boolean => calls.some(({ name }) => isPlausible(name, tools));
  if (!first.isMarked && !found.some(isOurs)) {
    const standsAlone = !HAS_WORDS.test(setting.lead + setting.tail);
    return standsAlone && !isAskedFor(messages) ? 'doubtful' : 'shown';
  }
  // Each call has a sentence of its own, and an example may come before a real call or after one.
  const lastReading = readingByProse({ ...setting, lead: leads.findLast((lead) => HAS_WORDS.test(lead)) ?? '' }, last);
  if (reading !== lastReading) return 'doubtful';
  if (reading !== 'meant') return reading;
  const isUnsure = ({ calls, core }: FoundCalls): boolean =>
    calls.length === 0 || isCopied(text.slice(core.start, core.end), messages);
  const showsOne = leads.some((lead) => SHOWING.test(lastSentence(lead)));
  return showsOne || found.some(isUnsure) || isAskedFor(messages) ? 'doubtful' : 'meant';
}

/** Fences hold examples, except that a small model may fence a call which is all that it has to say. */
function recoverFenced(
  text: string,
  quotes: Quote[],
  tools: readonly string[],
  messages: readonly Message[],
): RecoveredCalls {
  const asText = { calls: [], rest: text, isDoubtful: false };
  const blocks = quotes.filter(({ kind, start, end }) => kind === 'fence' || text.slice(start, end) === text.trim());
  const holdingCalls = blocks.flatMap((block) => {
    const inside = text.slice(block.start, block.end).replace(FENCE_BARS, '');
    const { found } = scanCalls(inside, tools);
    const isOnlyCalls = found.length > 0 && !HAS_WORDS.test(without(inside, found));
    return isOnlyCalls ? [{ block, inside, found }] : [];
  });
  const [first] = holdingCalls;
  if (!first) return asText;
  const prose = without(
    text,
    holdingCalls.map(({ block }) => block),
  );
  if (HAS_WORDS.test(prose)) {
    if (isAskedFor(messages)) return asText;
    const sentence = lastSentence(text.slice(0, first.block.start));
    const isOurs = first.found.some(({ calls }) => calls.some(({ name }) => isPlausible(name, tools)));
    // A project may well have a function of its own with a tool's name.
    const mayBeCode = /^\s*\w/.test(first.inside);
    const endsReply = !mayBeCode && !HAS_WORDS.test(text.slice(holdingCalls.at(-1)?.block.end));
    const isExample = SHOWING.test(INTENT.test(sentence) ? sentence.replace(/like this|as follows/, '') : prose);
    return { ...asText, isDoubtful: isOurs && !isExample && (endsReply || INTENT.test(sentence) || !sentence) };
  }
  const areMeant = holdingCalls.every(({ inside, found }) => readingOf(inside, found, tools, messages) === 'meant');
  if (!areMeant) return { ...asText, isDoubtful: true };
  return {
    calls: holdingCalls.flatMap(({ found }) => found.flatMap(({ calls }) => calls)),
    rest: '',
    isDoubtful: false,
  };
}

/** The end of a call whose start the server has swallowed. */
const ORPHAN_END = /(?:^|\n|>)\s*<\/[^<>\s]{0,20}(?:tool_calls?|function|invoke)>\s*$/;

/** `messages` is the conversation that `text` replies to. */
export function recoverCalls(
  text: string,
  tools: readonly string[],
  messages: readonly Message[] = [],
): RecoveredCalls {
  const { found, quotes } = scanCalls(text, tools);
  const reading = found.length > 0 ? readingOf(text, found, tools, messages) : undefined;
  if (reading === 'meant') {
    return { calls: found.flatMap(({ calls }) => calls), rest: without(text, found).trimEnd(), isDoubtful: false };
  }
  if (reading) return { calls: [], rest: text, isDoubtful: reading === 'doubtful' };
  const hasOrphanEnd = ORPHAN_END.test(without(text, quotes).slice(-SENTENCE_CHARS));
  return hasOrphanEnd ? { calls: [], rest: text, isDoubtful: true } : recoverFenced(text, quotes, tools, messages);
}

/** The calls that end a model's reasoning. Any earlier one was only considered. */
export function callsEndingThought(
  reasoning: string,
  tools: readonly string[],
  messages: readonly Message[],
): RecoveredCalls {
  const marked = scanCalls(reasoning, tools).found.filter(({ isMarked, calls }) => isMarked && calls.length > 0);
  const firstAt = marked.findLastIndex(({ start }, at) =>
    HAS_WORDS.test(reasoning.slice(marked[at - 1]?.end ?? 0, start)),
  );
  const first = marked[Math.max(0, firstAt)];
  const endsIt = first !== undefined && !HAS_WORDS.test(reasoning.slice(marked.at(-1)?.end));
  if (!endsIt) return { calls: [], rest: reasoning, isDoubtful: false };
  return recoverCalls(reasoning.slice(marked[firstAt - 1]?.end ?? 0), tools, messages);
}
