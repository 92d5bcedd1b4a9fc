/** How an ecosystem keeps its tools, in a throw-away copy of a project, from reaching back into the live tree. */
import type { Env } from './core-env.ts';

/** Paths are absolute and live. Each method may throw what the system throws. They are called in this order. */
export interface ScratchSupport {
  /** Whether the folder is the top of a project that has others as members. */
  holdsMembers?(folder: string): boolean;
  /** Whether the command can reuse the work of earlier copies, if they all have the same path. */
  gainsFromSamePlace?(command: string): boolean;
  /** The installed package that holds this path. To override one of its files, all of it is copied. */
  enclosingPackage?(path: string): string | undefined;
  /** What the plain copy must leave out, with all that is in it. */
  leftOut?(copy: ScratchCopy): string[];
  /** Deals with an ignored folder in its own way, and says whether it did. `has` looks for a name in that folder. */
  placeIgnored?(copy: ScratchCopy, path: string, has: (name: string) => boolean): boolean;
  /** Adds to the plain copy, before the overrides are laid over it. */
  install?(copy: ScratchCopy): void;
  /** Files in which an absolute path would lead a tool to the live tree. Each is matched against a file's name. */
  settings?: readonly RegExp[];
  /** The variables that commands need in the finished copy. */
  environment?(copy: ScratchCopy, commands: ScratchCommands): Promise<Env>;
}

/** A copy that is being made. */
export interface ScratchCopy {
  /** The live workspace. */
  readonly root: string;
  /** The live folder that is copied: the workspace, or the project around it. */
  readonly top: string;
  /** The folders above `top`, nearest first. */
  readonly above: readonly string[];
  /** The folder that holds the copy. It mirrors the whole disk, so relative paths mean the same on both sides. */
  readonly base: string;
  /** The project's files, links and folders, and its top-most ignored entries. */
  readonly paths: readonly string[];
  /** The paths that are replaced in the copy, or the installed packages that hold them. */
  readonly overridden: readonly string[];
  /** One sentence for each way in which the copy may differ from the live tree, or load from it. */
  readonly doubts: Set<string>;
  /** Present where the sandbox can show a live folder, `by`, at a `path` in the copy. Add those that are wanted. */
  readonly mounts: { path: string; by: string }[] | undefined;
  /** Where the copy has this live path. */
  counterpart(path: string): string;
  /** The text with every absolute path into the live tree aimed at the copy. */
  redirect(text: string): string;
  /** Whether the text holds an absolute path into the live tree. */
  namesLiveTree(text: string): boolean;
  /** Makes `to` a real folder of links to the packages in `from`. Entries that `to` has already are kept. */
  linkPackages(from: string, to: string, layout?: PackageLayout): void;
  /** Copies the paths, with all that is in them, to where `destination` says. Copies nothing if they exceed `maxBytes`. */
  copyWhole(paths: readonly string[], maxBytes: number, destination: (path: string) => string): Promise<void>;
}

export interface PackageLayout {
  /** Relative paths, with `/`, of folders that hold packages or scripts, and so are not linked as one package. */
  containers?: RegExp;
  /** Names of files that are copied however large they are. */
  neverLinked?: RegExp;
  /** Where the links lead, if the packages are mounted there. */
  mountedAt?: string;
}

/** How commands run in the copy. */
export interface ScratchCommands {
  /** Given when the copy is made for one run of this command. */
  onlyCommand: string | undefined;
  /** The environment of the live workspace. */
  liveEnv: Env;
  /** The live workspace and its parents up to the repository's root, nearest first. */
  liveFolders: readonly string[];
  /** The environment that a command gets in the copy. */
  env(): Env;
  /** The file that would start for a program's name. */
  locate(program: string): string | undefined;
  /** Runs a short command in the copy, confined like any other. */
  run(argv: readonly string[]): Promise<{ exitCode: number; stdout: string }>;
}
