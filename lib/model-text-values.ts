/** Reads the arguments of a call that was written as text: as JSON, as Python's keywords, or one tag for each. */
import { anyOf, matchAt } from './core-glob.ts';
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { parseLoosely } from './model-arguments.ts';

/** `value` is `undefined` when the text up to `end` has no sure reading. */
export interface Read<Value> {
  value: Value | undefined;
  end: number;
}

/** Strings that hold their text as it is, with no escapes: Gemma's two. */
const RAW_STRING = /<\|"\|>.*?<\|"\|>|<escape>.*?<escape>/s;
const TRIPLE_STRING = /""".*?"""|'''.*?'''/s;
const QUOTED_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'/s;
const STRING = anyOf(RAW_STRING, TRIPLE_STRING, QUOTED_STRING);
const STRING_OR_BRACKET = new RegExp(`${STRING}|(?<open>[{[(])|(?<close>[}\\])])|(?<unclosed>")`, 'gs');
const STRING_OR_KEYWORD = new RegExp(`${STRING}|(?<keyword>\\b\\w+)\\s*=`, 'gs');

/** Just after the bracket that closes the one at `start`, if any does. */
function closingOf(text: string, start: number): number | undefined {
  let depth = 0;
  STRING_OR_BRACKET.lastIndex = start;
  for (const { groups, index } of text.matchAll(STRING_OR_BRACKET)) {
    if (groups?.unclosed) return undefined;
    if (groups?.open) depth++;
    if (groups?.close) depth--;
    if (depth === 0) return index + 1;
  }
  return undefined;
}

/** One match of `STRING_OR_KEYWORD`, in a form that `parseLoosely` reads. */
function asJson(piece: string, keyword: string | undefined): string {
  if (keyword) return `"${keyword}":`;
  const rawMark = /^<[^>]*>/.exec(piece)?.[0];
  if (rawMark) return JSON.stringify(piece.slice(rawMark.length, -rawMark.length));
  if (!/^(?:"""|''')./s.test(piece)) return piece;
  const body = piece.slice(3, -3).replace(/\\.|"/gs, (part) => (part === '"' ? '\\"' : part));
  return `"${body}"`;
}

/** Reads `{…}`, `[…]`, or `(key=value, …)` as an object. A missing end is never guessed. */
export function readBracketed(text: string, start: number): Read<unknown> {
  const end = closingOf(text, start);
  if (end === undefined) return { value: undefined, end: text.length };
  const written = text.slice(start, end);
  const inside = written.slice(1, -1).trim();
  const asObject = inside.startsWith('{') ? inside : `{${inside}}`;
  const source = written.startsWith('(') ? asObject : written;
  return { value: parseJson(source) ?? parseLoosely(source.replace(STRING_OR_KEYWORD, asJson)), end };
}

interface ArgumentTag {
  /** Sticky. Captures `key`. */
  open: RegExp;
  close(key: string): RegExp;
  /** The value stands on lines of its own, whose first and last breaks are no part of it. */
  hasOwnLines?: true;
}

/** What MiniMax puts before each tag. */
export const TAG_PREFIX = String.raw`(?:\]<\]minimax\[>\[)?`;

const ARGUMENT_TAGS: ArgumentTag[] = [
  // Qwen's coder models, Seed, Nemotron.
  { open: /\s*<parameter="?(?<key>[\w.-]+)"?>/y, close: () => /<\/parameter>/g, hasOwnLines: true },
  // DeepSeek, MiniMax, Step, MiniCPM, each with a namespace of its own.
  {
    open: /\s*<[^<>\s/]{0,20} ?param(?:eter)? name=["']?(?<key>[\w.-]+)["']?(?<attributes>[^<>]{0,80})>/y,
    close: () => /<\/[^<>\s]{0,20} ?param(?:eter)?>/g,
  },
  // GLM, Hunyuan.
  { open: /\s*<arg_key>(?<key>[\w.-]+)<\/arg_key>\s*<arg_value>/y, close: () => /<\/arg_value>/g },
  // Kimi K3.
  {
    open: /\s*<\|open\|>argument key="(?<key>[\w.-]+)"(?<attributes>[^<>]{0,80})<\|sep\|>/y,
    close: () => /<\|close\|>argument<\|sep\|>/g,
  },
  // A tag that is named after the argument.
  {
    open: new RegExp(`\\s*${TAG_PREFIX}<(?!tool_call|function|invoke)(?<key>\\w+)>`, 'y'),
    close: (key) => new RegExp(`${TAG_PREFIX}</${key}>`, 'g'),
    hasOwnLines: true,
  },
];
/** What may follow a call's last argument. */
const CALL_END = new RegExp(`\\s*(?:${TAG_PREFIX}</|<\\|close\\||$)`, 'y');
const SAYS_NOT_TEXT = /string="false"|type="(?!string)/;

function argumentValue(written: string, tag: ArgumentTag, attributes = ''): unknown {
  const inCdata = /^\s*<!\[CDATA\[(.*)\]\]>\s*$/s.exec(written)?.[1];
  const text = inCdata ?? (tag.hasOwnLines ? written.replace(/^\r?\n|\r?\n$/g, '') : written);
  return SAYS_NOT_TEXT.test(attributes) ? (parseJson(text) ?? text) : text;
}

/** A closing tag may also stand inside a value, so only one that the next argument or the call's end follows counts. */
function closerOf(text: string, from: number, tag: ArgumentTag, key: string): RegExpExecArray | undefined {
  const closer = tag.close(key);
  closer.lastIndex = from;
  for (const match of text.matchAll(closer)) {
    const end = match.index + match[0].length;
    if (matchAt(tag.open, text, end) || matchAt(CALL_END, text, end)) return match;
  }
  return undefined;
}

/** Reads the arguments that start at `start`, one tag for each. `undefined` if no such tag is there. */
export function readTagged(text: string, start: number): Read<JsonObject> | undefined {
  const tag = ARGUMENT_TAGS.find(({ open }) => matchAt(open, text, start));
  if (!tag) return undefined;
  const entries: [string, unknown][] = [];
  let end = start;
  for (let opener = matchAt(tag.open, text, end); opener; opener = matchAt(tag.open, text, end)) {
    const { key = '', attributes } = opener.groups ?? {};
    const from = end + opener[0].length;
    const closer = closerOf(text, from, tag, key);
    if (!closer) return { value: undefined, end: text.length };
    const written = text.slice(from, closer.index);
    end = closer.index + closer[0].length;
    // Either a closing tag is missing, or the value quotes a call and may have been ended too soon.
    const holdsOpener = /<[^<>/]{0,20}param(?:eter)?(?:=| name=)|<arg_key>|<\|open\|>argument/.test(written);
    if (holdsOpener || written.includes(`<${key}>`)) return { value: undefined, end };
    entries.push([key, argumentValue(written, tag, attributes)]);
  }
  const value = Object.fromEntries(entries);
  // `<arguments>{…}</arguments>` holds them all.
  const together = entries.length === 1 ? (value.arguments ?? value.parameters ?? value.args) : undefined;
  if (typeof together !== 'string') return { value, end };
  const parsed = parseLoosely(together);
  return { value: isObject(parsed) ? parsed : undefined, end };
}
