/**
 * Finds what has the shape of a tool call in a text. The open model families differ in their tokens, and agree in their
 * parts: wrappers, then either JSON that holds the name, or a head that names the tool and is followed by its arguments.
 */
import { anyOf, matchAt } from './core-glob.ts';
import { dig, isObject, type JsonObject, textOf } from './core-json.ts';
import { editDistance } from './core-text.ts';
import { bareName } from './core-tool.ts';
import { QUOTE_FORMS, type Quote, quoteOf, type Span } from './model-text-spans.ts';
import { type Read, readBracketed, readTagged, TAG_PREFIX } from './model-text-values.ts';
import type { RawCall } from './model-wire.ts';

/** Its span takes in the wrappers around it. */
export interface FoundCalls extends Span {
  /** Empty when not even a name could be read. */
  calls: RawCall[];
  /** The span without the wrappers. */
  core: Span;
  /** It has tokens that serve only for calls. */
  isMarked: boolean;
  /** Its arguments have no sure reading. */
  isBroken: boolean;
}

type Core = Pick<FoundCalls, 'calls' | 'isBroken' | 'end'>;

/** Tokens that serve only for calls. */
const MARK = new RegExp(
  anyOf(
    /<[^<>\s]{0,24}(?:tool.?(?:call|use|code|request|name)|function.?call|invoke|DSML)/,
    /<function[= ]|<\|(?:python_tag|tools_prefix|START_ACTION|action_start|call)\||<\|open\|>(?:tools|call)/,
    /\[TOOL_(?:CALLS?|REQUEST)\]|\bto=functions\.|\bfunctools\[/,
  ),
  'i',
);
/** The tokens that stand before a call. */
const OPENING_WRAPPER = anyOf(
  /<\|open\|>tools<\|sep\|>|<\|start\|>assistant|<\|channel\|>(?:commentary|analysis)|\]<\]minimax\[>\[/,
  /<(?![^<>]*think)[^<>\s=/]{1,40}(?: (?:id|type)="[^"<>]*")*>|<｜DSML｜ ?\w+>/,
  /\[TOOL_(?:CALLS?|REQUEST)\]|functools|print\(|(?<=｜>)function|\[/,
);
/** Those that stand after one. A closing fence counts only where a token follows it. */
const CLOSING_WRAPPER = anyOf(
  /<\|close\|>(?:tools|call)<\|sep\|>|<\|(?:call|tools_suffix|eo[mt]\w*)\|>|<tool_call\|>/,
  `${TAG_PREFIX}</(?![^<>]*think)[^<>\\n]{1,40}>`,
  /<[^<>\s]{0,30}(?<![a-z])(?:end|END)(?![a-z])[^<>\s]{0,20}>|\[(?:\/|END_)TOOL_\w+\]/,
  /`{3}(?=<)|\](?!<\]minimax)|[}),;]/,
);
const WRAPPERS_BEFORE = new RegExp(`(?:${OPENING_WRAPPER}\\s*){1,8}$`);
const WRAPPERS_AFTER = new RegExp(`(?:\\s*${CLOSING_WRAPPER}){0,12}`, 'y');
const WRAPPER_CHARS = 200;

const NAME = String.raw`(?<name>[a-z_][\w.-]{0,99})`;
/** The ways to name the tool before its arguments. Each is tried where `CANDIDATE` has matched. */
const HEADS = [
  `<function=["']?${NAME}["']?>`,
  `<[^<>\\s/]{0,24} ?(?:invoke|function|tool|call|tool_use)(?: \\w+="[^"<>]*")*? (?:name|tool)=["']?${NAME}["']?[^<>]{0,80}>`,
  `<\\|open\\|>call tool="${NAME}"[^<>]{0,80}<\\|sep\\|>`,
  `<(?:tool_|function_)?name>\\s*${NAME}\\s*</\\w*name>`,
  // After a token: `<tool_call>NAME`, `[TOOL_CALLS]NAME`, `<|tool_call_begin|>functions.NAME:0`, `<|tool_call>call:NAME`.
  `(?:<[^<>\\s/]{0,24}(?:call|sep)[^<>\\s]{0,12}(?<!end\\W)>|\\[TOOL_CALLS\\])\\s*(?:call:)?(?!function<)${NAME}(?::\\d+)?(?=\\s*(?:[<{([]|\`{3}|$))`,
  `to=${NAME}(?: ?(?:json|code))?(?=\\s*[<{])`,
  `Action: ?${NAME}\\s+Action Input:`,
].map((source) => new RegExp(source, 'iy'));
/** These could be anything, so they count only with the exact name of a tool. */
const PLAIN_HEADS = [
  `<${NAME}(?:>|(?= \\w+="))`,
  `(?:call:)?${NAME}(?=[({])`,
  `${NAME}(?::\\d+)?(?:\\s+(?:with|arguments|args|parameters|input):?){0,2}:?\\s*(?=\\{\\s*")`,
].map((source) => new RegExp(source, 'iy'));
const BEFORE_ARGUMENTS =
  /(?:\s*(?:<[|｜](?!open|close)[^<>]{1,40}[|｜]>(?:commentary|json)?|<tool_sep>|\[CALL_ID\]\w+|\[ARGS\]|json\b|`{3}))*\s*/y;
const STARTS_ARGUMENTS = /^\s*(?:\(\s*(?:\w+\s*=|["'{)])|[<{]|\w+=")/;
const ATTRIBUTES = /((?: \w+="[^"]*")+) ?\/?>/y;
const CANDIDATE =
  /<|\[TOOL_|\bto=|^Action:|(?:\[\s*)?\{\s*["']?\w|\b(?:call:)?[a-z][\w.-]{0,99}(?=[({])|\b[a-z.]{1,30}_/;
const SCANNER = anyOf(...QUOTE_FORMS, CANDIDATE);
/** Bounds the work on a text that is full of brackets which are never closed. */
const MAX_UNCLOSED = 20;

const NAME_KEYS = ['name', 'tool', 'tool_name', 'function', 'function_name', 'action', 'recipient_name'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'params', 'input', 'tool_input', 'action_input'];
const ENVELOPE_KEYS = ['tool_calls', 'tool_call', 'tool_uses', 'function_call', 'function', 'action'];
const JSON_NAME = new RegExp(`^[\\s[{]*["'](?:${NAME_KEYS.join('|')})["']\\s*:\\s*["']${NAME}["']`, 'i');

/** True for a name that is nearly a tool's, or that starts with the same verb as one. */
export function isPlausible(name: string, tools: readonly string[]): boolean {
  if (name.length > 100) return false;
  const letters = (text: string): string => text.toLowerCase().replace(/^.*\.|[^a-z\d]/g, '');
  const verb = /^([a-z]+_)\w+$/.exec(name)?.[1];
  return tools.some((tool) => editDistance(letters(name), letters(tool)) <= 2 || (verb && tool.startsWith(verb)));
}

function rawCall(name: string, sent: unknown): RawCall {
  return { id: '', name, arguments: typeof sent === 'string' ? sent : JSON.stringify(sent), isFromText: true };
}

function callInObject(value: JsonObject, tools: readonly string[], isMarked: boolean): RawCall | undefined {
  const keys = Object.keys(value);
  const nameKey = NAME_KEYS.find((key) => textOf(value[key]));
  if (!nameKey) {
    // The tool's name is the only key.
    const [key = ''] = keys;
    return keys.length === 1 && tools.includes(key) && isObject(value[key]) ? rawCall(key, value[key]) : undefined;
  }
  const { [nameKey]: name, ...rest } = value;
  const sent = ARGUMENT_KEYS.map((key) => value[key]).find((each) => each !== undefined);
  const isDefinition = dig(sent, 'type') === 'object' && isObject(dig(sent, 'properties'));
  if (isDefinition || (!isMarked && 'description' in value)) return undefined;
  const isKnown = isPlausible(textOf(name), tools);
  if (sent !== undefined) return isMarked || isKnown || 'arguments' in value ? rawCall(textOf(name), sent) : undefined;
  // The arguments stand beside the name. Many things have a `name`, so that key alone shows nothing.
  const isCall =
    isMarked || (tools.includes(textOf(name)) && (nameKey !== 'name' || keys.length === 1 || 'path' in rest));
  return isCall ? rawCall(textOf(name), rest) : undefined;
}

/** The calls that `value` is. There are none if any part of it is something else. */
function callsInJson(value: unknown, tools: readonly string[], isMarked: boolean): RawCall[] {
  const calls: RawCall[] = [];
  for (const item of Array.isArray(value) ? value : [value]) {
    if (!isObject(item)) return [];
    const envelope = ENVELOPE_KEYS.map((key) => item[key]).find((each) => typeof each === 'object' && each !== null);
    const inner = envelope ? callsInJson(envelope, tools, isMarked) : callInObject(item, tools, isMarked);
    const more = [inner ?? []].flat();
    if (more.length === 0) return [];
    calls.push(...more);
  }
  return calls;
}

function readJsonCalls(text: string, at: number, tools: readonly string[], isMarked: boolean): Core {
  const { value, end } = readBracketed(text, at);
  if (value !== undefined) return { calls: callsInJson(value, tools, isMarked), isBroken: false, end };
  const name = JSON_NAME.exec(text.slice(at, at + WRAPPER_CHARS))?.groups?.name ?? '';
  const isCall = name !== '' && (isMarked || tools.includes(name));
  return { calls: isCall ? [rawCall(name, text.slice(at, end))] : [], isBroken: true, end };
}

function readArgumentsAt(text: string, from: number): Read<unknown> {
  const attributes = matchAt(ATTRIBUTES, text, from);
  if (attributes && text[from - 1] !== '>') {
    const pairs = [...attributes[0].matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key, value]);
    // An attribute may hold escapes of any kind, and a body may follow the tag.
    const isPlain = attributes[0].endsWith('/>') && !/[&\\]/.test(attributes[0]);
    return { value: isPlain ? Object.fromEntries(pairs) : undefined, end: from + attributes[0].length };
  }
  const at = from + (matchAt(BEFORE_ARGUMENTS, text, from)?.[0].length ?? 0);
  if (/[{(]/.test(text.charAt(at))) return readBracketed(text, at);
  const hasNone = /^(?:<\/|<\|close|\]<\]minimax\[>\[<\/)/.test(text.slice(at, at + 20));
  return readTagged(text, at) ?? { value: hasNone ? {} : undefined, end: at };
}

function readHeadedCall(text: string, at: number, tools: readonly string[]): Core | undefined {
  const marked = HEADS.map((head) => matchAt(head, text, at)).find(Boolean);
  const head = marked ?? PLAIN_HEADS.map((each) => matchAt(each, text, at)).find(Boolean);
  const name = head?.groups?.name;
  if (!head || !name) return undefined;
  const needsToolName = !marked || /^(?:<name>|Action|to=(?!functions\.))/i.test(head[0]);
  if (needsToolName && !tools.includes(bareName(name))) return undefined;
  const from = at + head[0].length;
  // With no token and no keyword, `read_file(path)` is how prose names a tool.
  if (!marked && !STARTS_ARGUMENTS.test(text.slice(from, from + WRAPPER_CHARS))) return undefined;
  const { value, end } = readArgumentsAt(text, from);
  const isBroken = !isObject(value);
  return { calls: [rawCall(name, isBroken ? text.slice(at, end) : value)], isBroken, end };
}

/** A token for calls that starts a line, and from which no call can be read, stands for the rest of the text. */
function strayMark(text: string, at: number): FoundCalls {
  const core = { start: at, end: text.length };
  return { calls: [], ...core, core, isMarked: true, isBroken: true };
}

export function scanCalls(text: string, tools: readonly string[]): { found: FoundCalls[]; quotes: Quote[] } {
  const scanner = new RegExp(SCANNER, 'gm');
  const found: FoundCalls[] = [];
  const quotes: Quote[] = [];
  let unclosedCount = 0;
  let strayAt: number | undefined;
  for (let match = scanner.exec(text); match; match = scanner.exec(text)) {
    const quote = quoteOf(match);
    if (quote) {
      quotes.push(quote);
      continue;
    }
    const at = match.index;
    const isJson = /^(?:\[\s*)?\{/.test(match[0]);
    if (isJson && unclosedCount > MAX_UNCLOSED) continue;
    const headed = isJson ? undefined : readHeadedCall(text, at, tools);
    if (!isJson && !headed) {
      const isMark = MARK.exec(text.slice(at, at + 50))?.index === 0;
      if (isMark && /(?:^|\n)[ \t]*$/.test(text.slice(Math.max(0, at - WRAPPER_CHARS), at))) strayAt ??= at;
      continue;
    }
    const before = text.slice(Math.max(found.at(-1)?.end ?? 0, at - WRAPPER_CHARS), at);
    const wrappers = WRAPPERS_BEFORE.exec(before)?.[0] ?? '';
    const followsMarked = before.trim() === wrappers.trim() && found.at(-1)?.isMarked === true;
    const isMarked = followsMarked || MARK.test(wrappers + text.slice(at, at + (isJson ? 0 : 40)));
    const core = headed ?? readJsonCalls(text, at, tools, isMarked);
    if (core.calls.length === 0) {
      // What is inside other data is no call.
      if (core.isBroken) unclosedCount++;
      else scanner.lastIndex = core.end;
      continue;
    }
    const end = core.end + (matchAt(WRAPPERS_AFTER, text, core.end)?.[0].length ?? 0);
    found.push({ ...core, start: at - wrappers.length, end, core: { start: at, end: core.end }, isMarked });
    scanner.lastIndex = end;
  }
  if (found.length === 0 && strayAt !== undefined) found.push(strayMark(text, strayAt));
  return { found, quotes };
}
