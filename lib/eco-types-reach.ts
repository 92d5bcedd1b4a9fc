/** What an ecosystem tells so that the verdict can ask whether the checks ran the changed code. */
import type { Env } from './core-env.ts';
import type { Patterns } from './eco-types-tests.ts';

/** UTF-16 offsets into a file's text, without its BOM. */
export interface Span {
  from: number;
  to: number;
}

/** A named function, as the text shows it. */
export interface Definition extends Span {
  name: string;
  /** Of its header, from 1. */
  line: number;
}

export interface FunctionSpan extends Span {
  /** Empty for an anonymous function. */
  name: string;
  entered: boolean;
}

/** One load of one file. */
export interface Load {
  path: string;
  /** Absent when they were not watched to the end. Nothing is known of a function that is left out. */
  functions?: FunctionSpan[] | undefined;
  /** Lines, from 1, known not to have run. Only a changed file has them. */
  unrunLines?: number[] | undefined;
  /** Blocks of its top level that never ran. */
  skipped?: Span[];
}

/** What one process recorded, with absolute paths. */
export interface ProcessRecord {
  loads: Load[];
  /** The files that it ran as its program. */
  mains: string[];
  /** More may have run than it shows. */
  blind: boolean;
}

export interface WatchedCommand {
  root: string;
  /** Empty and private: the place for records. */
  folder: string;
  /** The variables that the step itself sets. */
  stepEnv: Record<string, string>;
  userEnv: Env;
  /** The PATH that the command would get. */
  searchPath: string;
  /** The absolute paths of this language's changed sources. Only their lines need watching. */
  changed: readonly string[];
  /** The command, and the file of scripts that it may run. */
  text: string;
}

export interface Watch {
  /** Variables that make its processes leave records. */
  env: Record<string, string>;
  /** The command gets around them, so the records cannot be trusted to be whole. */
  evaded: boolean;
  /** Undoes what watching does to the output. Each pattern gets whole lines, and needs the `g` flag. */
  addedOutput?: readonly { from: RegExp; to: string }[] | undefined;
}

/** How to watch a command through a build of its own. The two programs run where it does, and must exit 0. */
export interface Rebuild {
  /** Runs first, and finds the tools. */
  prepare: string[];
  env: Record<string, string>;
  /** Runs last, and leaves the record. */
  report: string[];
}

export interface RecordFile {
  /** The folder of records. */
  folder: string;
  /** As the command was given them. */
  changed: readonly string[];
  /** Relative to `folder`, as are `allNames`. */
  name: string;
  text: string;
  allNames: readonly string[];
  /** The text of a source file, by its absolute path. */
  sourceOf(path: string): string;
}

/** A file that a manifest offers as a command. */
export interface DeclaredCommand {
  /** Relative to the manifest's folder. */
  path: string;
  /** The function that the installed launcher calls, where it does not simply run the file. */
  call?: string | undefined;
}

export interface Language {
  /** The program that runs one of its files. */
  interpreter: string;
  /** Matches the path of one of its files. */
  extension: RegExp;
  /** Matches the start of one that has no extension. */
  shebang: RegExp;
  /** Paths that are compiled before they run, so that only some runners show them as loaded. */
  compiled?: RegExp;
  /** Paths that hold a tool's settings, and no code for a check to reach. */
  settings: Patterns;
  /** Paths that are programs by their name. */
  programName?: RegExp;
  /** A process may load other files before its program, and its record does not tell them apart. */
  preloads?: boolean;
  syntax: Syntax;
  watch(command: WatchedCommand): Watch;
  /** For a language that `watch` cannot see. It is used only in a scratch copy. */
  rebuild?(command: WatchedCommand): Rebuild | undefined;
  isRecord(name: string): boolean;
  /** Absent when another record stands for this one. */
  readRecord(file: RecordFile): ProcessRecord | undefined;
  declaredCommands(manifestName: string, text: string): DeclaredCommand[];
}

export interface Syntax {
  /** Matches every comment and string, with `g`. Its first group holds the comments, docstrings among them. */
  tokens: RegExp;
  /** Takes out what only a type checker reads. `code` has no comments. */
  withoutTypes(path: string, code: string): string;
  indentMatters: boolean;
  /** Each matches from the start of a line, with `g` and `m`, and its first group is the function's name. */
  functionHeaders: Patterns;
  /** A whole function that only holds a place, and so has nothing to test. */
  emptyFunction?: RegExp;
  /** Whether the `code` of the file `importer` names the file `path` as a module. Both are root-relative. */
  imports?(importer: string, code: string, path: string): boolean;
  /** A whole line that asks whether the file is the program being run. */
  mainGuards: Patterns;
  /** A block under such a line that can never run, for languages whose records show no skipped blocks. */
  deadGuard?: RegExp;
  readsArguments: RegExp;
  /** It does something when it is loaded, or has a `main`. */
  actsAtTop: Patterns;
  /** It has the means to read a file or to start a program. */
  opensFiles: RegExp;
  /** It runs text as code. */
  evaluates: Patterns;
  /** It ends the process, with success, at its top level. */
  exitsAtTop: RegExp;
  /** An import that names a file in quotes, with `g`. */
  quotedImport?: RegExp;
  /** The mark of a file that was made from another. */
  generatedMark?: RegExp;
}
