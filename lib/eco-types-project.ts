/**
 * What an ecosystem tells about its projects on disk. Every field is optional. Every run loads the adapters, so large
 * parts come from `import()`.
 */
import type { PackageSupport } from './eco-types-packages.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import type { ServedLanguage } from './eco-types-server.ts';
import type { SourceSyntax } from './eco-types-source.ts';

export interface ProjectSupport {
  generated?: GeneratedNames;
  /** The name, in lower case, of the file that the map of a project shows first in a folder. */
  landmark?: string;
  outline?: Outline;
  /** A line for the prompt that saves the model a round. `read` takes a root-relative path, and may give an empty text. */
  promptLine?(read: (path: string) => string): string | undefined;
  languageServer?: ServedLanguage;
  packages?: PackageSupport;
  /** Without it, the verdict cannot tell which tests a change touched, or whether they are hollow. */
  source?(): Promise<SourceSyntax>;
  /** Asked when a throw-away copy of a project is made, whatever its language. */
  scratch?(): ScratchSupport | Promise<ScratchSupport>;
}

/** Each row is a file's or a folder's whole name, or a pattern for one. */
export type Names = readonly (string | RegExp)[];

/**
 * What its tools make. `installed`, `caches` and `markers` hold in every project, ignored or not, and what they match
 * is not saved before a command. So no name that a person might give to their own work belongs in those three.
 */
export interface GeneratedNames {
  /** Folders that the project may need in order to run. */
  installed?: Names;
  /** Folders that can be done without. */
  caches?: Names;
  /** Files that mark a folder of any name as a tool's. */
  markers?: readonly string[];
  /** Caches that tools write among the installed packages. */
  packageCaches?: Names;
  /** Folders that hold build output which is served or shipped. */
  built?: Names;
  /** Folders that, when ignored, hold nothing but what a compiler or a framework made. */
  buildTrees?: Names;
  /** Folders that, when ignored, are too large to search. */
  bulky?: Names;
  /** Folders that, when ignored, hold copies of dependencies. */
  vendored?: Names;
  /** Folders whose ignored entries hold copies of dependencies. */
  vendoredIn?: Names;
  /** Files and folders, in lower case, that can be made again when they are ignored. */
  rebuildable?: Names;
  /** Files that, when ignored, are not worth saving before a command. */
  byproducts?: Names;
}

/** Picks out the names that a source file offers to others, by the look of its lines and without parsing it. */
export interface Outline {
  /** Without the dot. */
  extensions: readonly string[];
  /** In the order of the file. Bound each repeat or anchor it to the start of a line, so that no file can be slow. */
  names(text: string): string[];
}
