/** Finds the files and lines that a reason is about. */
import { FILE_TEST, type Reason, type Spot } from './core-check.ts';
import { escapeRegExp } from './core-glob.ts';
import { isTestFile } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { type ReviewedFile, ROLE_ORDER } from './verdict-review-diff.ts';
import { type Block, indentOf, linesAbove, readSource, type SourceFile, testsIn } from './verdict-source.ts';
import { namesOf, spotOfTest } from './verdict-test-edits.ts';
import { type Paths, readableText } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

/** Lines count from 1, and `endLine` is the last one. */
export interface Region {
  path: string;
  line: number;
  endLine: number;
}

/** `test` is the name of the test that starts there. */
export type Location = Region & { test?: string | undefined };
type TestSpot = Spot & Pick<Location, 'test'>;

interface WrittenTest {
  file: SourceFile;
  block: Block;
}

const MAX_PLACES = 10;

const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{N}]+/gu) ?? [];

function readTests(paths: Paths, syntaxes: readonly SourceSyntax[]): WrittenTest[] {
  const mayHoldTests = (path: string): boolean =>
    syntaxes.some(({ extension, testsBesideCode }) => extension.test(path) && (testsBesideCode || isTestFile(path)));
  return walkTree(paths.root)
    .files.filter(mayHoldTests)
    .flatMap((path) => {
      const file = readSource(path, readableText(paths, path), syntaxes);
      return file ? testsIn(file).map((block) => ({ file, block })) : [];
    });
}

/** The first lines of the suites and classes that hold a test. */
function enclosingLines({ file: { text }, block }: WrittenTest): string[] {
  const lines: string[] = [];
  let indent = indentOf(text.slice(block.from, block.bodyFrom));
  for (const { line } of linesAbove(text, block.from)) {
    if (indent <= 0) break;
    if (indentOf(line) >= indent) continue;
    indent = indentOf(line);
    lines.push(line);
  }
  return lines;
}

/** Titles repeat. The best match shares the most words with the name, and then is in a file that the output names. */
function findTest(name: string, tests: readonly WrittenTest[], output: string): Spot | undefined {
  function scoreOf(test: WrittenTest): number {
    const { path } = test.file;
    const own = new Set(wordsOf([path, test.block.title, ...enclosingLines(test)].join(' ')));
    return 2 * wordsOf(name).filter((word) => own.has(word)).length + Number(output.includes(path));
  }
  const scored = tests
    .filter((test) => namesOf(test, [name]).length > 0)
    .map((test) => ({ test, score: scoreOf(test) }));
  const [best] = scored.sort((a, b) => b.score - a.score);
  return best && spotOfTest(best.test);
}

/** The first added line that the output names, as compilers, linters and stack traces write one. */
function firstNamedIn(output: string, files: readonly ReviewedFile[]): Spot[] {
  const named = files.flatMap(({ path, lines }) => {
    const added = new Set(lines.flatMap(({ kind, number }) => (kind === 'added' ? number : [])));
    const mentions = output.matchAll(new RegExp(`(?<![\\w.-])${escapeRegExp(path)}(?::|\\(|", line )(\\d+)`, 'g'));
    const match = [...mentions].find(([, line]) => added.has(Number(line)));
    return match ? { path, line: Number(match[1]), offset: match.index } : [];
  });
  return named.sort((a, b) => a.offset - b.offset).slice(0, 1);
}

/** A pull request shows a finding only on a line that it adds, so such a line is preferred. */
function firstChangedLine(file: ReviewedFile | undefined): number {
  const lines = file?.lines ?? [];
  const added = lines.find(({ kind, text }) => kind === 'added' && text.trim());
  if (added) return added.number;
  const lastKept = lines.findLast(({ kind }) => kind === 'same')?.number ?? 1;
  return Math.min(lines.find(({ kind }) => kind === 'removed')?.number ?? 1, lastKept);
}

/** Every reason gets a place in the change itself, since a pull request shows no other. */
export async function openLocator(
  files: readonly ReviewedFile[],
  paths: Paths,
  failureOutput: string,
): Promise<(reason: Reason) => Location[]> {
  const syntaxes = await loadSourceSyntaxes();
  let writtenTests: WrittenTest[] | undefined;
  const rankOf = ({ role, change }: ReviewedFile): number =>
    change === 'deleted' ? ROLE_ORDER.length : ROLE_ORDER.indexOf(role);
  const fallback: Spot[] = files.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, 1);

  function spotOfName(name: string): TestSpot[] {
    if (name.startsWith(FILE_TEST)) return [];
    writtenTests ??= readTests(paths, syntaxes);
    const spot = findTest(name, writtenTests, failureOutput);
    return spot ? [{ ...spot, test: name }] : [];
  }

  function spotsOf({ spots = [], tests = [], verdict }: Reason): TestSpot[] {
    const own = [...spots, ...tests.slice(0, MAX_PLACES).flatMap(spotOfName)];
    if (own.some((spot) => files.some(({ path }) => path === spot.path))) return own;
    const named = verdict === 'failed' ? firstNamedIn(failureOutput, files) : [];
    return [...(named.length > 0 ? named : fallback), ...own];
  }

  return (reason) => {
    const locations = spotsOf(reason)
      .slice(0, MAX_PLACES)
      .map(({ path, line: given, test }) => {
        const line = given || firstChangedLine(files.find((file) => file.path === path));
        return { path, line, endLine: line, test };
      });
    return [...new Map(locations.map((each) => [`${each.line} ${each.path}`, each])).values()];
  };
}
