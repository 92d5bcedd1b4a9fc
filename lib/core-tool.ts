/** What a tool is: one object that says what it is called, what it takes, what it affects and what it does. */
import type { Effect, Stop } from './core-event.ts';
import type { JsonObject } from './core-json.ts';
import type { Result } from './core-result.ts';
import type { Fields, Values } from './core-schema.ts';

/** How many of one reply's calls may run at once. */
export const MAX_CALLS_AT_ONCE = 4;

export interface ToolOutput {
  /** For the model. */
  text: string;
  /** A few words for the screen. */
  summary: string;
  /** Lines to show under the summary. */
  detail?: string | undefined;
  /** It ran and went badly. A tool that did nothing returns a `Failure` instead. */
  failed?: boolean;
  /** A data URL, shown to the model after the results of all the reply's calls. */
  picture?: string | undefined;
  /** Ends the turn. The reply's later calls are not run. */
  stop?: Stop;
}

/** What a tool deals in, where that matters to a mode or to the prompt and its `effect` does not tell. */
export type Capability =
  | 'command' // runs a command to its end
  | 'background' // starts or uses a background process, a REPL or a snippet
  | 'git-history' // commits, branches or pushes
  | 'mcp' // calls an MCP server
  | 'memory' // changes the remembered facts
  | 'skills' // loads a skill
  | 'question'; // waits for the user's answer

/** Tools that are offered only once the model, or the task's wording, has opened their group. */
export interface ToolGroup {
  name: string;
  /** A few words for the list in `open_tools`. */
  about: string;
  /** A task that matches has the group open from the start. */
  wanted?: RegExp;
  /** More for the model to know, worked out when it opens the group. */
  guide?(): Promise<string>;
}

export interface Tool<Shape extends Fields = Fields> {
  /** What the model calls it by. */
  name: string;
  /** What the model is told of it. */
  description: string;
  /** Its arguments. They are validated before `title` and `run` see them. */
  fields: Shape;
  /** Offered in place of `fields`. The arguments then reach `run` unchecked, as they were sent. */
  schema?: JsonObject;
  /** The most that it can do. Tools are barred by this, not by name. */
  effect: Effect;
  /** It changes nothing, though its effect says that it starts a program or uses the network. */
  onlyLooks?: boolean;
  /** Whether this call only reads, though others of the tool may do more. It may then run beside other reads. */
  onlyReads?(args: Values<Shape>): Promise<boolean>;
  capability?: Capability | undefined;
  /**
   * Whether a helper may be given it. By default, only a tool that reads is. It must leave nothing running after its
   * call, and must not change git's history.
   */
  forHelpers?: boolean;
  /** Absent for a tool that is always offered. */
  group?: ToolGroup;
  /** Other names that are accepted and not offered. */
  aliases?: readonly string[];
  /** Rearranges arguments that were sent in another tool's shape. */
  adapt?(given: JsonObject): JsonObject;
  /** The call in a few words, for the screen. */
  title(args: Values<Shape>): string;
  /** A `Failure` means that nothing was done, and its message goes to the model. */
  run(args: Values<Shape>): Result<ToolOutput> | Promise<Result<ToolOutput>>;
}

/** A group whose tools are known only once it is opened. Each is named `GROUP__TOOL`. */
export interface LateGroup extends ToolGroup {
  /** The effect of all its tools, by which the group can be barred before anything is started. */
  effect: Effect;
  /** Likewise their capability. */
  capability?: Capability;
  load(): Promise<Result<LoadedGroup>>;
}

export interface LoadedGroup {
  tools: Tool[];
  /** For the model, when it opens the group. */
  notes: string[];
}

/** For a name such as `mcp__files__*`, which stands for a whole late group: could one of its tools match a pattern? */
export function couldMatch(patterns: readonly string[], name: string): boolean {
  if (!name.endsWith('*')) return false;
  const prefix = name.slice(0, -1);
  return patterns.some((pattern) => {
    const star = pattern.indexOf('*');
    if (star < 0) return pattern.startsWith(prefix);
    const fixedStart = pattern.slice(0, star);
    return fixedStart.startsWith(prefix) || prefix.startsWith(fixedStart);
  });
}

/** Infers the arguments' type from `fields`, then forgets it so that tools fit in one list. */
export function defineTool<Shape extends Fields>(tool: Tool<Shape>): Tool {
  return tool as Tool;
}

/**
 * The `memory` capability, for a logged call, whose event holds only the tool's name. These tools write the product's
 * own notes, which are neither previewed in a dry run nor work to be checked.
 */
export const changesMemory = (tool: string): boolean => tool === 'remember' || tool === 'forget';

/** A tool's name, and what chat templates put around it. */
const DECORATED_NAME = new RegExp(
  [
    /^\W*/, // leading punctuation
    /(?:\w+[.:/]+)*?/, // namespaces, as in `functions.read_file`
    /([\w-]+)/, // the name
    /(?::\d+)?/, // the call's index, as in `read_file:0`
    /(?:[^\w.:/-].*)?$/, // a template's own tokens, as in `read_file<|channel|>`
  ]
    .map((part) => part.source)
    .join(''),
  's',
);

/** The name that a model sent, without what its template put around it. */
export function bareName(sent: string): string {
  return DECORATED_NAME.exec(sent.slice(0, 200))?.[1] ?? '';
}

/** What the model is told when its reply holds what may be a call. */
export const DOUBTFUL_CALL =
  'Your reply holds a tool call as text, and nothing was run. To run it, send it again as a real tool call, with no words around it. If you were only showing it, give your whole answer again, with the call in a code fence after "Example:".';
