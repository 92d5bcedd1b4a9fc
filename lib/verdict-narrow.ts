/** Makes a trial cheap: its copy lacks the test files that it does not need, and style checkers do nothing there. */
import { existsSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { type FileVersions, textVersion } from './core-file-version.ts';
import { escapeRegExp } from './core-glob.ts';
import { isCode, isManifest, isTestFile, isTestSetup } from './eco-files.ts';
import { loadSourceSyntaxes, PACKAGE_SUPPORTS, SCRIPT_FILES } from './eco-patterns.ts';
import { textOf } from './sys-file.ts';
import { within } from './sys-path.ts';
import { SH } from './sys-platform.ts';
import { readSource, type SourceFile, testsIn } from './verdict-source.ts';
import { titleOf } from './verdict-standing.ts';
import { walkTree } from './workspace-walk.ts';

const DOES_NOTHING = textVersion(`#!${SH}\n`);

/** The files that the tests are made of. */
export interface TestFiles {
  /** Each holds tests, and runners find it by themselves. */
  standalone: SourceFile[];
  /** Helpers and the like, in a language that an adapter reads. */
  shared: SourceFile[];
  /** The texts of all that is not standalone, with the settings, which may name a file of tests. */
  otherTexts: string[];
}

export async function readTestFiles(root: string): Promise<TestFiles> {
  const syntaxes = await loadSourceSyntaxes();
  const found: TestFiles = { standalone: [], shared: [], otherTexts: [] };
  for (const path of walkTree(root).files) {
    const isTestCode = isTestFile(path) && isCode(path);
    if (!isTestCode && !isManifest(path) && !isTestSetup(path)) continue;
    const text = textOf(join(root, path));
    const file = isTestCode ? readSource(path, text, syntaxes) : undefined;
    if (file?.syntax.testFile?.test(path) && testsIn(file).length > 0) {
      found.standalone.push(file);
      continue;
    }
    if (file) found.shared.push(file);
    found.otherTexts.push(text);
  }
  return found;
}

/** The standalone files in which these tests are written, by their runner's names. `undefined` if one is in none. */
export function filesHolding({ standalone }: TestFiles, names: readonly string[]): string[] | undefined {
  const lists = names.map((name) => standalone.filter(({ text }) => text.includes(titleOf(name))));
  return lists.some((list) => list.length === 0) ? undefined : lists.flat().map(({ path }) => path);
}

/** Matches text that may load or start this file. */
export function mentionOf(path: string): RegExp {
  const stem = escapeRegExp(basename(path, extname(path)));
  const isDistinct = /.(?:test|spec)|(?:test|spec)../i.test(basename(path, extname(path)));
  return new RegExp(
    isDistinct ? `\\b${stem}\\b` : `(?:[/'"]|\\b(?:mod|import|from) [\\w.]*)${stem}(?:\\.\\w+|['";\\s])`,
  );
}

/** Removes each standalone test file that is not wanted, unless something that stays may need it. */
export function withoutOtherTests(
  { standalone, otherTexts }: TestFiles,
  wanted: readonly string[],
  command: string,
): FileVersions {
  const folders = wanted.map(dirname);
  const isWanted = ({ path, syntax }: SourceFile): boolean =>
    wanted.includes(path) || (syntax.sharesFolder === true && folders.includes(dirname(path)));
  const staying = [command, ...otherTexts, ...standalone.filter(isWanted).map(({ text }) => text)].join('\n');
  const isNeeded = (file: SourceFile): boolean =>
    isWanted(file) || (!file.syntax.sharesFolder && mentionOf(file.path).test(staying));
  return new Map(standalone.filter((file) => !isNeeded(file)).map(({ path }) => [path, null]));
}

/** Replaces the style checkers that the test scripts of `cwd` start. They would also object to every experiment. */
export function withoutStyleCheckers(root: string, cwd: string): FileVersions {
  const scripts = SCRIPT_FILES.flatMap((file) => file.forTests(cwd)).join('\n');
  const started = PACKAGE_SUPPORTS.flatMap(({ styleCheckers }) => styleCheckers ?? []).filter((path) =>
    new RegExp(`(?:^|[&;] *|npx )${basename(path)}(?: |$)`, 'm').test(scripts),
  );
  const installed = [...new Set([cwd, root])]
    .flatMap((folder) => started.map((path) => join(folder, path)))
    .filter(existsSync);
  return new Map(installed.map((path) => [within(root, path) ?? '', DOES_NOTHING]));
}
