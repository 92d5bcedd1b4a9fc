/** Recovers tool calls that a model wrote into its text because its server did not parse them. */
import { dig, parseJson } from './core-json.ts';
import { editDistance } from './core-text.ts';
import { parseLoosely } from './model-arguments.ts';
import { type RawCall, textOf } from './model-wire.ts';

export const CALL_OPENERS = ['<tool_call>', '<function='];

/** A closing tag may also stand inside an argument. This many are tried before the call counts as broken. */
const MOST_CLOSERS = 20;

interface Found {
  call: RawCall | undefined;
  end: number;
}

function isPlausible(name: string, tools: readonly string[]): boolean {
  const key = (text: string): string => text.toLowerCase().replace(/^.*\.|[^a-z\d]/g, '');
  const verb = /^([a-z]+_)\w+$/.exec(name)?.[1];
  if (name.length > 100) return false;
  return tools.some((tool) => editDistance(key(name), key(tool)) <= 2 || (verb && tool.startsWith(verb)));
}

function jsonCall(value: unknown): RawCall | undefined {
  const source = dig(value, 'function', 'name') ? dig(value, 'function') : value;
  const name = textOf(dig(source, 'name'));
  const sent = dig(source, 'arguments') ?? dig(source, 'parameters') ?? {};
  return name ? { id: '', name, arguments: typeof sent === 'string' ? sent : JSON.stringify(sent) } : undefined;
}

/** Values stay text: only the tool's schema can say whether `20` is a number. */
function taggedCall(body: string): RawCall | undefined {
  const [, xmlName, rest = ''] = /^<function="?([\w.-]+)"?>(.*?)(?:<\/function>)?$/s.exec(body) ?? [];
  const name = xmlName ?? /^([\w.-]+)\s*(?:<arg_key>|$)/.exec(body)?.[1];
  if (!name) return undefined;
  if (rest.trimStart().startsWith('{')) return { id: '', name, arguments: rest.trim() };
  const pair = xmlName
    ? /\s*<parameter="?([\w.-]+)"?>(?:\r?\n)?(.*?)(?:\r?\n)?<\/parameter>(?=\s*(?:<parameter=|$))/gsy
    : /\s*<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>(?=\s*(?:<arg_key>|$))/gsy;
  const pairs = xmlName ? rest : body.slice(name.length);
  const matches = [...pairs.matchAll(pair)];
  if (pairs.slice(matches.reduce((sum, [whole]) => sum + whole.length, 0)).trim() !== '') return undefined;
  return { id: '', name, arguments: JSON.stringify(Object.fromEntries(matches.map(([, key, value]) => [key, value]))) };
}

function readCall(text: string, at: number): Found {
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
    if (++tried === MOST_CLOSERS) break;
  }
  // A broken call is still a call: the model hears what was wrong, and the turn goes on.
  const { body = '', end = text.length } = first ?? {};
  const name = /^(?:\{\s*"name"\s*:\s*"|<function="?)([\w.-]+)/.exec(body)?.[1];
  return name ? { call: { id: '', name, arguments: body }, end } : { call: undefined, end: at + 1 };
}

/** The calls in `text`, and the text without them. Code fences and inline code hold examples, which stay text. */
export function recoverCalls(
  text: string,
  tools: readonly string[],
): { calls: RawCall[]; rest: string; last: boolean } {
  const bare = text.trimStart().startsWith('{') ? parseJson(text) : undefined;
  const whole = dig(bare, 'arguments') || dig(bare, 'parameters') ? jsonCall(bare) : undefined;
  if (whole && tools.includes(whole.name)) return { calls: [whole], rest: '', last: true };
  const scanner =
    /^[ \t]*(`{3,}(?![^`\n]*`)|~{3,})[\s\S]*?(?:^[ \t]*\1[`~]*[ \t]*$|(?![\s\S]))|(?<!`)(`+)[^`\n]+\2|(<tool_call>|<function=)/gm;
  const calls: RawCall[] = [];
  let rest = '';
  let kept = 0;
  for (let match = scanner.exec(text); match; match = scanner.exec(text)) {
    if (!match[3]) continue;
    const { call, end } = readCall(text, match.index);
    scanner.lastIndex = end;
    if (!call || !isPlausible(call.name, tools)) continue;
    calls.push(call);
    rest += text.slice(kept, match.index);
    kept = end;
  }
  const tail = text.slice(kept);
  return { calls, rest: calls.length > 0 ? (rest + tail).trimEnd() : text, last: tail.trim() === '' };
}
