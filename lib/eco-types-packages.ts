/** What an ecosystem tells about one package on disk: what it depends on, and which checks it has besides its suite. */
import type { SuitePlace } from './eco-types-tests.ts';
import type { WebAppSupport } from './eco-types-web.ts';

export interface PackageSupport {
  /** Without it, no package of this kind is served for the verdict. */
  webApps?(): Promise<WebAppSupport>;
  /** In a manifest: its first group is the name by which other packages depend on this one. */
  packageName?: RegExp;
  /** The commands that check a folder's types, and those that build it. Asked about folders with and without a package. */
  typeChecks?(place: SuitePlace): string[];
  builds?(place: SuitePlace): string[];
  /** A command for a test file that the folder's suite passes over. `file` is relative to the place. */
  commandForTest?(place: SuitePlace, file: string): string | undefined;
  /** Installed programs that judge only style, as paths from a package's folder. */
  styleCheckers?: readonly string[];
  /** For dependencies that are installed once, and so are the same in every copy of the project. */
  dependencies?: Dependencies;
}

export interface Dependencies {
  /** The name of a file that pins them. */
  lockFile: RegExp;
  /** The version that a manifest asks of each, by name. Empty for any other file. */
  declared(fileName: string, text: string): Map<string, string>;
  /**
   * Those of `names` that are known not to be installed. `run` gives what a command printed, in the sandbox.
   * Needless where the tools refuse to run without one.
   */
  missing?(names: readonly string[], place: SuitePlace, run: (argv: string[]) => Promise<string>): Promise<string[]>;
}
