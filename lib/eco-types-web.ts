/** What an ecosystem tells about a package that is a web app: how it is served, and where its files show. */
import type { Env } from './core-env.ts';

export interface DevServer {
  /** Run in the package's folder. */
  command: string;
  /** It starts a framework's dev server, so all the package's sources may be front-end code. */
  isFramework: boolean;
  /** It does nothing else, such as migrating a database or freeing a port. */
  onlyServes: boolean;
}

/** Paths are relative to the package. */
export interface AppSources {
  files: readonly string[];
  read(path: string): string;
  /** The changed files, each with its text before the change. */
  changed: ReadonlyMap<string, string>;
}

export interface Route {
  /** From the app's base. Absent if it takes a parameter. */
  path: string | undefined;
  /** The file that draws it. */
  file: string;
}

/** What a change has the app use that it did not before. */
export interface NewNeeds {
  variables: string[];
  callsServices: boolean;
}

export interface WebAppSupport {
  manifest: string;
  /** Where dev servers keep what they compiled from the live tree. */
  compiledFolders: readonly string[];
  /** What a dev server needs in a copy whose installed packages are links to the live ones. */
  envForLinkedPackages: Env;
  devServerIn(manifestText: string): DevServer | undefined;
  isFrontEnd(path: string, server: DevServer): boolean;
  /** The routes that show the changed files, the nearest first. */
  routesShowing(sources: AppSources): Route[];
  newNeedsOf(sources: AppSources): NewNeeds;
}
