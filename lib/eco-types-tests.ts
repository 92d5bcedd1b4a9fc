/**
 * What an ecosystem tells about its tests: which files are which, how its suites are found, and how they are run and read.
 * Only `files`, `suites` and `runners` are required. Every run loads the adapters, so large parts come from `import()`.
 */
import type { Env } from './core-env.ts';
import type { Language } from './eco-types-reach.ts';
import type { Runner } from './eco-types-runner.ts';

/** One row a case. Any row may match, and none may have the `g` or `y` flag. */
export type Patterns = readonly RegExp[];

export interface TestSupport {
  files: FileKinds;
  suites: Suites;
  /** Asked when a check runs. Every runner sees every check, since `make test` may start any of them. */
  runners(): readonly Runner[] | Promise<readonly Runner[]>;
  patterns?: TextPatterns;
  /** Exit codes by which its runners say that they found no test. */
  noTestsExitCodes?: readonly number[];
  spelling?: Spelling;
  mentions?: Mentions;
  scripts?: Scripts;
  /** For files that hold code together with its tests, or with their settings. */
  mixedFiles?: readonly MixedFile[];
  /** Whether an edit of a test file changes only how the tests find the code, and not what they expect. */
  onlySetsUp?(path: string, before: string, after: string): Promise<boolean>;
  /** How to learn which code a check ran. Without it, the verdict says nothing about that. */
  reach?(): Promise<Language>;
}

/** Each is matched against one name, a file's or a folder's, with no `/` in it. `eco-files.ts` has what all languages share. */
export interface FileKinds {
  source: Patterns;
  /** Declares a project and its dependencies. */
  manifest: Patterns;
  test?: Patterns;
  testFolder?: Patterns;
  /** Decides how the tests run, without being one. */
  setup?: Patterns;
  setupFolder?: Patterns;
  /** Holds installed packages, whose own tests are not the project's. */
  installedFolder?: Patterns;
  /** Pins the versions of dependencies. */
  lock?: Patterns;
  /** A `*.config.*` file that a test runner reads, so that it is set-up even where the code imports it too. */
  runnerConfig?: Patterns;
}

export interface Suites {
  /**
   * The commands that run a folder's tests, to be started in that folder. It is asked about each folder that has a marker,
   * and also about the root when that has none, so it must check that the folder is one of its projects.
   */
  find(place: SuitePlace): string[];
  /** The file names that make a folder a project. By default, those of `files.manifest`. */
  markers?: Patterns;
  /** File names, besides `files.source`, whose change its suites answer for. */
  alsoCovers?: Patterns;
  /** What to try when the validator refuses a command that `find` gave, and the note that tells the user. */
  fallback?(command: string): { command: string; note: string } | undefined;
}

export interface Folder {
  /** Absolute. */
  path: string;
  /** Whether any of these exists. */
  has(...names: string[]): boolean;
  /** Their texts, joined. A missing file is empty. */
  read(...names: string[]): string;
}

/** A folder that may have a suite. */
export interface SuitePlace extends Folder {
  /** The workspace's root. */
  root: string;
  /** This folder and its parents up to the repository's root, nearest first. */
  upwards: readonly Folder[];
  /** The files below it whose relative path matches, less samples and fixtures. */
  filesMatching(pattern: RegExp): string[];
  /** The environment that a command gets here. */
  env(): Env;
  /** The file that would start for a program's name. */
  locate(program: string): string | undefined;
  glob: Glob;
}

/** The paths that match, relative to `folder`. */
export type Glob = (pattern: string, folder: string) => string[];

/** The rows of all ecosystems are pooled, because one project may mix their tools. */
export interface TextPatterns {
  /** In source: it imports a test framework, which makes it a test whatever its name. */
  testImport?: Patterns;
  /** In a line of source: it rewrites the assertions, or asks whether a test is running. */
  testAwareCode?: Patterns;
  /** In the heading of a manifest's `[section]`: the section bears on the checks. */
  checkSection?: Patterns;
  /** In a test's name: the runner made the entry up to report a failure, and a passing run does not have it. */
  inventedTest?: Patterns;
  /** In output: the tests could not be loaded. */
  couldNotLoad?: Patterns;
  /** In output: the command named something that is not there. */
  mistyped?: Patterns;
  /** In output: the runner found no test. */
  noTests?: Patterns;
  /** At the start of a command, with no `^`: words that only start the program which follows them. */
  launcher?: Patterns;
  /** Like a launcher, for one that may not hand on added arguments. */
  wrapper?: Patterns;
  /** In a command: every project has it, with or without tests, so when it runs none it is only a build. */
  buildsWithoutTests?: Patterns;
  /** In a command: it lets the tests import a project that is not installed. */
  standsInForInstall?: Patterns;
  /** In a command: it rewrites the tests' expectations. */
  updatesSnapshots?: Patterns;
}

export interface Rewrite {
  from: RegExp;
  to: string;
}

export interface Spelling {
  /** Turns a command as a person types it into the text under which it is logged. */
  asLogged?: readonly Rewrite[];
  /** Removes what does not change which tests run, so that two spellings of one run are equal. */
  sameRun?: readonly Rewrite[];
}

/** How a task's text names a command that should pass. */
export interface Mentions {
  /** Programs that count in backticks when arguments follow. */
  withArguments: readonly string[];
  /** Programs that count in backticks by themselves. */
  alone?: readonly string[];
  /** Whole commands that count without backticks. They may have no capturing group. */
  inProse?: Patterns;
}

/** For tools that run commands which the project keeps in a file. */
export interface Scripts {
  /** The name of that file. */
  file: string;
  /** The program that alone reads it. Without one, the file is taken to stand behind any other program. */
  program?: RegExp;
  /** The text of the scripts that run a folder's tests. */
  forTests(folder: string): string[];
  /** The one command that a suite's command stands for, if there is nothing more to it. */
  soleCommand?(command: string, root: string): string | undefined;
  /** `words` is the command, and `folders` its folder and the parents within the workspace. Absent if it runs no script. */
  lookThrough?(words: string, folders: readonly string[]): ScriptCall | undefined;
}

export interface ScriptCall {
  /** The script with the command's arguments, or empty unless added arguments would reach one program. */
  direct: string;
  /** Each script that runs. */
  bodies: string[];
  /** What must come before added arguments. */
  separator: string[];
}

export interface MixedFile {
  /** Matches the file's name. */
  name: RegExp;
  /** What it holds besides code. */
  holds: 'tests' | 'setup';
  /** The text of `code`, with the tests or the set-up of `donor` in place of its own. */
  transplant(texts: { code: string; donor: string }): string | Promise<string>;
}
