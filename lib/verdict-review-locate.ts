/** Finds the files and lines that a reason is about. */
import { FILE_TEST, type Reason, type Spot } from './core-check.ts';
import { escapeRegExp } from './core-glob.ts';
import { isTestFile } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { textOf } from './sys-file.ts';
import type { ReviewedFile } from './verdict-review-diff.ts';
import { type Block, indentOf, linesAbove, readSource, type SourceFile, testsIn } from './verdict-source.ts';
import { namesOf, spotOfTest } from './verdict-test-edits.ts';
import type { Paths } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

/** Lines count from 1, and `endLine` is the last one. */
export interface Region {
  path: string;
  line: number;
  endLine: number;
}

interface WrittenTest {
  file: SourceFile;
  block: Block;
}

const MAX_PLACES = 10;
const ROLE_ORDER: readonly ReviewedFile['role'][] = ['code', 'tests', 'other'];

const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{N}]+/gu) ?? [];

function readTests(paths: Paths, syntaxes: readonly SourceSyntax[]): WrittenTest[] {
  const mayHoldTests = (path: string): boolean =>
    syntaxes.some(({ extension, testsBesideCode }) => extension.test(path) && (testsBesideCode || isTestFile(path)));
  return walkTree(paths.root)
    .files.filter(mayHoldTests)
    .flatMap((path) => {
      const place = paths.resolve(path, 'read');
      const file = place.ok && readSource(path, textOf(place.value.absolute), syntaxes);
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

/** The first place in a changed file that the output names, as compilers, linters and stack traces write one. */
function firstNamedIn(output: string, files: readonly ReviewedFile[]): Spot[] {
  const named = files.flatMap(({ path, change }) => {
    const match = new RegExp(`(?<![\\w.-])${escapeRegExp(path)}(?::|\\(|", line )(\\d+)`).exec(output);
    return match && change !== 'deleted' ? { path, line: Number(match[1]), offset: match.index } : [];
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

/** A reason that is about no one place goes to the first changed file of code, so that every reason has a place. */
export async function openLocator(
  files: readonly ReviewedFile[],
  paths: Paths,
  failureOutput: string,
): Promise<(reason: Reason) => Region[]> {
  const syntaxes = await loadSourceSyntaxes();
  let writtenTests: WrittenTest[] | undefined;
  const rankOf = ({ role, change }: ReviewedFile): number =>
    change === 'deleted' ? ROLE_ORDER.length : ROLE_ORDER.indexOf(role);
  const fallback = files.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, 1);

  function spotOfName(name: string): Spot[] {
    if (name.startsWith(FILE_TEST)) return [];
    writtenTests ??= readTests(paths, syntaxes);
    const spot = findTest(name, writtenTests, failureOutput);
    return spot ? [spot] : [];
  }

  function spotsOf({ spots = [], tests = [], verdict }: Reason): Spot[] {
    const own = [...spots, ...tests.slice(0, MAX_PLACES).flatMap(spotOfName)];
    if (own.length > 0) return own.slice(0, MAX_PLACES);
    const named = verdict === 'failed' ? firstNamedIn(failureOutput, files) : [];
    return named.length > 0 ? named : fallback;
  }

  return (reason) => {
    const regions = spotsOf(reason).map((spot) => {
      const { path } = spot;
      const line = spot.line || firstChangedLine(files.find((file) => file.path === path));
      return { path, line, endLine: line };
    });
    return [...new Map(regions.map((region) => [`${region.line} ${region.path}`, region])).values()];
  };
}
