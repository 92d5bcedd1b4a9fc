/** `use_tool`, through which the model calls a tool that is not in its list, and the words that describe such tools. */
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import type { ToolCall, ToolSpec } from './core-model.ts';
import { oneLine } from './core-text.ts';
import { bareName } from './core-tool.ts';
import { normalizeArguments } from './model-arguments.ts';

/** The arguments are text, since some servers let an object have only the properties that its schema lists. */
export const USE_TOOL: ToolSpec = {
  name: 'use_tool',
  description: 'Call an opened tool. arguments: JSON.',
  parameters: {
    type: 'object',
    properties: { name: { type: 'string' }, arguments: { type: 'string' } },
    required: ['name'],
  },
};

const BRIEF_ABOUT_CHARS = 80;

function inFull({ name, description, parameters }: ToolSpec): string {
  return `${name}: ${description} Arguments: ${JSON.stringify(parameters)}`;
}

function signature({ name, parameters: { properties, required } }: ToolSpec): string {
  const keys = Object.keys(isObject(properties) ? properties : {});
  const marked = keys.map((key) => (Array.isArray(required) && required.includes(key) ? key : `${key}?`));
  return `${name}(${marked.join(', ')})`;
}

function inBrief(spec: ToolSpec): string {
  return `${signature(spec)} ${oneLine(spec.description, BRIEF_ABOUT_CHARS)}`;
}

/** One line for each tool, in as much detail as `maxChars` allows. Every name is given, whatever that takes. */
export function describeTools(specs: readonly ToolSpec[], maxChars: number): string {
  const whole = specs.map(inFull).join('\n');
  if (whole.length <= maxChars) return whole;
  const shorter = [inBrief, signature].map((describe) => specs.map(describe).join('\n'));
  const lines = shorter.find((text) => text.length <= maxChars) ?? specs.map(({ name }) => name).join(', ');
  return `${lines}\nFor one tool's whole schema, give its name to open_tools.`;
}

/** The arguments for the tool, as text. Some models put them beside the name. */
function innerArguments({ name: _, ...rest }: JsonObject): string {
  const sent = rest.arguments ?? rest.args ?? rest.parameters ?? rest;
  return typeof sent === 'string' ? sent : JSON.stringify(sent);
}

/** The call that a call of `use_tool` stands for. Any other is given back as it is. */
export function meantCall(call: ToolCall): ToolCall {
  if (call.fault || bareName(call.name) !== USE_TOOL.name) return call;
  const given = parseJson(call.arguments);
  if (!isObject(given) || typeof given.name !== 'string') return call;
  const parsed = normalizeArguments(innerArguments(given));
  if (parsed.ok) return { id: call.id, name: given.name, arguments: parsed.value };
  return { id: call.id, name: given.name, arguments: '{}', fault: { kind: parsed.kind, detail: parsed.message } };
}
