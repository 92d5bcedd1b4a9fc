/** Parts the reasoning that a model wrote into its text from its answer. */
import { parseJson } from './core-json.ts';
import { scanCalls } from './model-text-scan.ts';
import { isInside, type Span, without } from './model-text-spans.ts';
import { THOUGHT_TAGS, type ThoughtTags } from './model-thought-tags.ts';

export interface PartedText {
  reasoning: string;
  answer: string;
  /** The reasoning had no opening tag, because the model's template supplies that. */
  beganInThought: boolean;
}

interface Thought extends Span {
  text: string;
}

/** What some templates put around the answer that follows the reasoning. */
const ANSWER_FRAMES = [
  /^(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<\|return\|>\s*$/g,
  /^<\|open\|>response<\|sep\|>|<\|close\|>response<\|sep\|>/g,
  /^<\|START_RESPONSE\|>|<\|END_RESPONSE\|>\s*$/g,
];

/** The tag stands in a sentence or in quotes, as a word does. */
function isMention(text: string, at: number, tag: string): boolean {
  const before = text.charAt(at - 1);
  const after = text.slice(at + tag.length, at + tag.length + 2);
  if (/[`"'(]/.test(before) && /^[`"')]/.test(after)) return true;
  const endsSentence = /[.!?] $/.test(text.slice(Math.max(0, at - 2), at));
  return before === ' ' && !endsSentence && /^(?: \S|[.,:;)]|$)/.test(after);
}

/** Where `tag` first acts as a tag, at or after `from`; -1 if nowhere. */
function tagAt(text: string, tag: string, from: number, shown: readonly Span[] = []): number {
  let at = text.indexOf(tag, from);
  while (at >= 0 && (isMention(text, at, tag) || isInside(at, shown))) at = text.indexOf(tag, at + 1);
  return at;
}

/** Where a tag is content: in closed code, in a quotation, or in the arguments of a whole call. */
function shownSpans(text: string, tools: readonly string[]): Span[] {
  const { quotes, found } = scanCalls(text, tools);
  const closed = quotes.filter(
    ({ kind, start, end }) => kind !== 'fence' || /\n[ \t]*[`~]{3,}[ \t]*$/.test(text.slice(start, end)),
  );
  const whole = found.filter(({ isBroken }) => !isBroken).map(({ core }) => core);
  return [...closed, ...whole];
}

/** The reasoning that an opening tag at the very start begins. Without a closing tag, that is all of the text. */
function leadingThought(text: string): Thought | undefined {
  const start = text.length - text.trimStart().length;
  const tags = THOUGHT_TAGS.find(({ open }) => text.startsWith(open, start));
  if (!tags) return undefined;
  const from = start + tags.open.length;
  const proper = tagAt(text, tags.close, from);
  const close = proper >= 0 ? proper : text.lastIndexOf(tags.close);
  if (close < 0) return { start: 0, end: text.length, text: text.slice(from) };
  return { start: 0, end: close + tags.close.length, text: text.slice(from, close) };
}

/** The reasoning that a closing tag ends, when no tag opened it. */
function unopenedThought(text: string, shown: readonly Span[]): Thought | undefined {
  for (const { open, close } of THOUGHT_TAGS) {
    const at = tagAt(text, close, 0, shown);
    if (at < 0) continue;
    const opening = tagAt(text, open, 0, shown);
    if (opening < 0 || opening > at) return { start: 0, end: at + close.length, text: text.slice(0, at) };
  }
  return undefined;
}

/** The first closed block that starts a line. */
function laterThought(text: string, { open, close }: ThoughtTags, shown: readonly Span[]): Thought | undefined {
  const start = tagAt(text, `\n${open}`, 0, shown);
  const at = start < 0 ? -1 : tagAt(text, close, start);
  if (at < 0) return undefined;
  return { start, end: at + close.length, text: text.slice(start + 1 + open.length, at) };
}

function nextThought(text: string, tools: readonly string[], { isFirst }: { isFirst: boolean }): Thought | undefined {
  const leading = leadingThought(text);
  if (leading || !THOUGHT_TAGS.some(({ close }) => text.includes(close))) return leading;
  if (parseJson(text) !== undefined) return undefined;
  const shown = shownSpans(text, tools);
  const unopened = unopenedThought(text, shown);
  // Once the reasoning is over, a stray closing tag can only be one that was sent twice.
  if (unopened && (isFirst || unopened.text.trim() === '')) return unopened;
  return THOUGHT_TAGS.map((tags) => laterThought(text, tags, shown)).find(Boolean);
}

const MAX_THOUGHTS = 20;

export function partThought(text: string, tools: readonly string[]): PartedText {
  const thoughts: string[] = [];
  let answer = text;
  let beganInThought = false;
  while (thoughts.length < MAX_THOUGHTS) {
    const isFirst = thoughts.length === 0;
    const thought = nextThought(answer, tools, { isFirst });
    if (!thought) break;
    if (isFirst)
      beganInThought = thought.text.trim() !== '' && answer.startsWith(thought.text) && !leadingThought(answer);
    thoughts.push(thought.text);
    answer = without(answer, [thought]).replace(/^(?:\s*\n| (?=\S))/, '');
  }
  for (const frame of ANSWER_FRAMES) answer = answer.replace(frame, '');
  return { reasoning: thoughts.join('\n'), answer, beganInThought };
}
