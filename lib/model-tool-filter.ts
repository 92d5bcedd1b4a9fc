/** Takes the tools that a server refuses out of its list. The model can still call them, through `use_tool`. */
import { isObject } from './core-json.ts';
import type { ModelRequest, ToolSpec } from './core-model.ts';
import { listed } from './core-text.ts';
import type { Fault } from './model-failure.ts';
import { describeTools, USE_TOOL } from './model-use-tool.ts';

const ABOUT_TOOLS = /\btools?\b|function|schema|grammar/i;
const TOO_MANY = /too many|array too long|maximum (?:number|of|length)|at most|more than|limit.exceeded|up to/i;
const STATED_MOST = /(?:maximum|at most|more than|up to|limit)\D{0,30}(\d+)/i;
/** As in `tools.12.custom`, `tools[12].function` and `function_declarations[12]`. The last in a path is the tool's. */
const TOOL_INDEX = /(?:tools|functions|declarations)"?[.[,] ?(\d+)/gi;
/** A field of a schema, which may be too long or too many without the tools being so. */
const INSIDE_A_TOOL = /(?:tools|functions|declarations)[.[]\d|enum|propert|nest/i;
/** What every server is known to take. */
const PLAIN_KEYWORDS = 'type description properties required items enum anyOf minimum maximum'.split(' ');
const PLAIN_PROPERTY = /^[\w.-]{1,64}$/;
const DESCRIPTION_CHARS = 1000;

/** The keywords and property names of a schema that a server might refuse. */
function unusualParts(schema: unknown): string[] {
  if (Array.isArray(schema)) return schema.flatMap(unusualParts);
  if (!isObject(schema)) return [];
  const properties = isObject(schema.properties) ? schema.properties : {};
  return [
    ...Object.keys(schema).filter((keyword) => !PLAIN_KEYWORDS.includes(keyword)),
    ...Object.keys(properties).filter((name) => !PLAIN_PROPERTY.test(name)),
    ...unusualParts([schema.items, schema.anyOf, Object.values(properties)]),
  ];
}

/** The foreign tools that `reason` may be about: those that it points to if `trustsWords`, or else the likeliest. */
function suspects(reason: string, tools: readonly ToolSpec[], { trustsWords }: { trustsWords: boolean }): ToolSpec[] {
  const foreign = tools.filter((tool) => tool.foreign);
  const words = new Set(reason.split(/[^\w$-]+/));
  const index = Number([...reason.matchAll(TOOL_INDEX)].at(-1)?.[1]);
  const pointedTo = [
    foreign.filter(({ name }) => words.has(name)),
    foreign.filter((tool) => tool === tools[index]),
    foreign.filter(({ parameters }) => unusualParts(parameters).some((part) => words.has(part))),
  ];
  const unusual = foreign.filter(({ parameters }) => unusualParts(parameters).length > 0);
  return [...(trustsWords ? pointedTo : []), unusual].find((found) => found.length > 0) ?? foreign;
}

/** A server names one bad schema at a time. After this many, the likely ones all go at once. */
const MAX_SINGLE_REFUSALS = 4;

export class ToolFilter {
  readonly #refusedNames = new Set<string>();
  #refusals = 0;
  /** How many tools the server takes. */
  #most = Number.POSITIVE_INFINITY;

  apply(request: ModelRequest): ModelRequest {
    const accepted = request.tools.filter(({ name }) => !this.#refusedNames.has(name));
    if (accepted.length === request.tools.length && accepted.length <= this.#most) return request;
    const kept = accepted.filter(({ name }) => name !== USE_TOOL.name).slice(0, this.#most - 1);
    const others = request.tools.filter((tool) => !kept.includes(tool) && tool.name !== USE_TOOL.name);
    const description = `${USE_TOOL.description} Among them:\n${describeTools(others, DESCRIPTION_CHARS)}`;
    return { ...request, tools: [...kept, { ...USE_TOOL, description }] };
  }

  /** Gives a sentence for the user if `request`, as it was sent, can now be sent in a better form. */
  learnFrom({ kind, reason = '', message }: Fault, { tools }: ModelRequest): string | undefined {
    if (kind !== 'rejected' || !ABOUT_TOOLS.test(reason)) return undefined;
    const most = this.#mostIn(reason, tools);
    if (most !== undefined) {
      this.#most = most;
      return `${message} ${most} tools are listed, and the model reaches the rest through ${USE_TOOL.name}.`;
    }
    const trustsWords = this.#refusals < MAX_SINGLE_REFUSALS;
    const names = suspects(reason, tools, { trustsWords }).map(({ name }) => name);
    if (names.length === 0) return undefined;
    this.#refusals++;
    for (const name of names) this.#refusedNames.add(name);
    return `${message} Going on with ${listed(names)} left out of the list, and reached through ${USE_TOOL.name}.`;
  }

  /** How many tools to send, if `reason` says that these were too many. */
  #mostIn(reason: string, tools: readonly ToolSpec[]): number | undefined {
    if (!TOO_MANY.test(reason) || INSIDE_A_TOOL.test(reason)) return undefined;
    const stated = Number(STATED_MOST.exec(reason)?.[1]);
    if (stated > 1 && stated < tools.length) return stated;
    const foreignCount = tools.filter((tool) => tool.foreign).length;
    return foreignCount > 1 ? tools.length - Math.ceil(foreignCount / 2) : undefined;
  }
}
