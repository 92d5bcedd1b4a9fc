/** Recovers tool calls that a model wrote into its text because its server did not parse them. */
import { dig, parseJson } from './core-json.ts';
import { editDistance } from './core-text.ts';
import { parseLoosely } from './model-arguments.ts';
import { type RawCall, textOf } from './model-wire.ts';

export const CALL_OPENERS = ['<tool_call>', '<function='];

/** A closing tag may also stand inside an argument. This many are tried before the call counts as broken. */
const MAX_CLOSERS = 20;

/** What is looked for in a text. Code is matched only so that a call inside it is passed over. */
const SCANNED_FORMS = [
  // A fenced block, up to its closing fence or the end of the text.
  /^[ \t]*(?<fence>`{3,}(?![^`\n]*`)|~{3,})[\s\S]*?(?:^[ \t]*\k<fence>[`~]*[ \t]*$|(?![\s\S]))/,
  // Inline code.
  /(?<!`)(?<ticks>`+)[^`\n]+\k<ticks>/,
  // The start of a call.
  /(?<opener><tool_call>|<function=)/,
];
/** One argument of `<function=NAME>`. */
const PARAMETER_TAG = /\s*<parameter="?([\w.-]+)"?>(?:\r?\n)?(.*?)(?:\r?\n)?<\/parameter>(?=\s*(?:<parameter=|$))/gsy;
/** One argument of a call that starts with its bare name. */
const KEY_VALUE_TAGS = /\s*<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>(?=\s*(?:<arg_key>|$))/gsy;

interface CallInText {
  /** `undefined` when what follows the opening tag is no call. */
  call: RawCall | undefined;
  /** Where the search goes on. */
  end: number;
}

export interface RecoveredCalls {
  calls: RawCall[];
  /** The text without them. */
  rest: string;
  /** Nothing follows the last call. */
  last: boolean;
}

/** True for a name that is nearly a tool's, or that starts with the same verb as one. */
function isPlausible(name: string, tools: readonly string[]): boolean {
  if (name.length > 100) return false;
  const letters = (text: string): string => text.toLowerCase().replace(/^.*\.|[^a-z\d]/g, '');
  const verb = /^([a-z]+_)\w+$/.exec(name)?.[1];
  return tools.some((tool) => editDistance(letters(name), letters(tool)) <= 2 || (verb && tool.startsWith(verb)));
}

function jsonCall(value: unknown): RawCall | undefined {
  const source = dig(value, 'function', 'name') ? dig(value, 'function') : value;
  const name = textOf(dig(source, 'name'));
  const sent = dig(source, 'arguments') ?? dig(source, 'parameters') ?? {};
  return name ? { id: '', name, arguments: typeof sent === 'string' ? sent : JSON.stringify(sent) } : undefined;
}

/** `text` must be nothing but arguments. Values stay text: only the tool's schema can say whether `20` is a number. */
function callWithTags(name: string, text: string, argumentPattern: RegExp): RawCall | undefined {
  const matches = [...text.matchAll(argumentPattern)];
  const matchedLength = matches.reduce((sum, [whole]) => sum + whole.length, 0);
  if (text.slice(matchedLength).trim() !== '') return undefined;
  const values = Object.fromEntries(matches.map(([, key, value]) => [key, value]));
  return { id: '', name, arguments: JSON.stringify(values) };
}

function taggedCall(body: string): RawCall | undefined {
  const [, functionName, inside = ''] = /^<function="?([\w.-]+)"?>(.*?)(?:<\/function>)?$/s.exec(body) ?? [];
  if (functionName) {
    if (inside.trimStart().startsWith('{')) return { id: '', name: functionName, arguments: inside.trim() };
    return callWithTags(functionName, inside, PARAMETER_TAG);
  }
  const bareName = /^([\w.-]+)\s*(?:<arg_key>|$)/.exec(body)?.[1];
  return bareName ? callWithTags(bareName, body.slice(bareName.length), KEY_VALUE_TAGS) : undefined;
}

/** Reads the call whose opening tag is at `at`. */
function readCall(text: string, at: number): CallInText {
  const wrapped = text.startsWith('<tool_call>', at);
  const start = wrapped ? at + '<tool_call>'.length : at;
  const closer = wrapped ? /<\/tool_call>|(?=<tool_call>)|$/g : /<\/function>(?:\s*<\/tool_call>)?|$/g;
  closer.lastIndex = start;
  let first: { body: string; end: number } | undefined;
  let tried = 0;
  for (const match of text.matchAll(closer)) {
    const body = text.slice(start, match.index).trim();
    const end = match.index + match[0].length;
    const call = body.startsWith('{') ? jsonCall(parseLoosely(body)) : taggedCall(body);
    if (call) return { call, end };
    first ??= { body, end };
    tried++;
    if (tried === MAX_CLOSERS) break;
  }
  // A broken call is still a call: the model hears what was wrong, and the turn goes on.
  const { body = '', end = text.length } = first ?? {};
  const name = /^(?:\{\s*"name"\s*:\s*"|<function="?)([\w.-]+)/.exec(body)?.[1];
  return name ? { call: { id: '', name, arguments: body }, end } : { call: undefined, end: at + 1 };
}

/** The calls in `text`, and the text without them. Code fences and inline code hold examples, which stay text. */
export function recoverCalls(text: string, tools: readonly string[]): RecoveredCalls {
  const bare = text.trimStart().startsWith('{') ? parseJson(text) : undefined;
  const whole = dig(bare, 'arguments') || dig(bare, 'parameters') ? jsonCall(bare) : undefined;
  if (whole && tools.includes(whole.name)) return { calls: [whole], rest: '', last: true };
  const scanner = new RegExp(SCANNED_FORMS.map((form) => form.source).join('|'), 'gm');
  const calls: RawCall[] = [];
  let rest = '';
  let copiedUpTo = 0;
  for (let match = scanner.exec(text); match; match = scanner.exec(text)) {
    if (!match.groups?.opener) continue;
    const { call, end } = readCall(text, match.index);
    scanner.lastIndex = end;
    if (!call || !isPlausible(call.name, tools)) continue;
    calls.push(call);
    rest += text.slice(copiedUpTo, match.index);
    copiedUpTo = end;
  }
  const tail = text.slice(copiedUpTo);
  return { calls, rest: calls.length > 0 ? (rest + tail).trimEnd() : text, last: tail.trim() === '' };
}
