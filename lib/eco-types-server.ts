/** How an ecosystem's language servers are found and started, and where they depart from the protocol. */
import type { Env } from './core-env.ts';
import type { JsonObject } from './core-json.ts';
import type { Result } from './core-result.ts';
import type { Peer } from './core-rpc.ts';

export interface ServedLanguage {
  /** As the user is told it. */
  name: string;
  /** The name of another language that its servers read. */
  alsoReads?: string;
  /** The project has the language when this command preset is on, or when `marker` is in its root. */
  preset: string;
  marker?: string;
  /** Both are matched against a root-relative path. The server is told when such a file changes. */
  sources: RegExp;
  settings: RegExp;
  /** The protocol's name for the language of a source file. */
  languageId(path: string): string;
  /** Continues a sentence that starts with "Run". */
  install: string;
  /** In order of preference. The next is tried when one does not start. It starts nothing. */
  programs(place: ServerPlace): Iterable<ServerProgram>;
  /** Keeps its tools from downloading, and from writing outside `temp`. Every server gets those of all languages. */
  env?(temp: string): Env;
  /** The server's start costs too much for an edit to set it off. */
  slowToStart?: true;
  /** Words that are not names. Those in `declaring` come before the name that they declare. */
  keywords?: { declaring: readonly string[]; other: readonly string[] };
  /** A sentence on what a check of this file does not cover. */
  caveat?(path: string): string | undefined;
}

export interface ServerPlace {
  env: Env;
  /** The workspace and its parents up to the repository's root, nearest first. */
  folders: readonly string[];
  /** Each executable of this name: in the `local` folders below each of `folders`, and then on PATH. */
  locate(name: string, local?: readonly string[]): Iterable<string>;
}

export interface ServerProgram {
  name: string;
  argv: string[];
  /** The protocol's `initializationOptions`. */
  options?: JsonObject;
  quirks?(): Promise<ServerQuirks>;
}

/** Both count from 0, and `character` in UTF-16 units. */
export interface Position {
  line: number;
  character: number;
}

export interface Diagnostic {
  range: { start: Position };
  message: string;
  severity?: number;
  code?: unknown;
}

/** A failure's message says why there is no answer, and starts in lower case. */
export interface ServerQuirks {
  /** No question is asked until this holds. */
  isLoaded?(server: RunningServer): boolean;
  /** Gets an open file's diagnostics in place of the protocol's way. */
  diagnose?(server: RunningServer, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>>;
  /** Why the file cannot be checked, if its diagnostics say so. */
  whyUnchecked?(diagnostics: readonly Diagnostic[]): string | undefined;
  /** The errors that only a build finds. It is too slow to follow every edit. */
  buildErrors?(server: RunningServer, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>>;
}

/** Paths are root-relative. */
export interface RunningServer {
  peer: Peer;
  /** The parameters of the latest notification of each method, and under `method token` of the latest about each task. */
  notifications: Map<string, unknown>;
  /** Settles once a notification has made the condition true, or with `false` when none will. */
  until(condition: () => boolean, signal: AbortSignal): Promise<boolean>;
  uriOf(path: string): string;
  /** Sends the request `textDocument/<method>` about one file. */
  ask(method: string, path: string, more: object, signal: AbortSignal): ReturnType<Peer['request']>;
  /** The errors that the server last pushed, for each file that has any. A file outside the root goes by its URI. */
  pushedErrors(): Map<string, Diagnostic[]>;
}
