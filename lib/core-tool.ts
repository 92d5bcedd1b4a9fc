/** What a tool is: one object that says what it is called, what it takes, what it affects and what it does. */
import type { Effect, Stop } from './core-event.ts';
import type { JsonObject } from './core-json.ts';
import type { Result } from './core-result.ts';
import type { Fields, Values } from './core-schema.ts';

export interface ToolOutput {
  /** For the model. */
  text: string;
  /** For the screen: a few words, then any lines to show under them. */
  summary: string;
  detail?: string | undefined;
  /** It ran and went badly. A tool that did nothing returns a `Failure` instead. */
  failed?: boolean;
  stop?: Stop;
}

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
  name: string;
  description: string;
  fields: Shape;
  effect: Effect;
  /** Absent for a tool that is always offered. */
  group?: ToolGroup;
  /** Other names that are accepted and not offered. */
  aliases?: readonly string[];
  /** Rearranges arguments that were sent in another tool's shape. */
  adapt?(given: JsonObject): JsonObject;
  title(args: Values<Shape>): string;
  run(args: Values<Shape>): Result<ToolOutput> | Promise<Result<ToolOutput>>;
}

/** Infers the arguments' type from `fields`, then forgets it so that tools fit in one list. */
export function defineTool<Shape extends Fields>(tool: Tool<Shape>): Tool {
  return tool as Tool;
}
