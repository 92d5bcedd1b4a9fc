/** Works out which tests a change added or edited, and the names that their runner gives them. */
import type { Spot } from './core-check.ts';
import { savedBytes } from './core-file-version.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { isCode } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { lineAt, lineStarts } from './eco-reach-text.ts';
import { withoutComments } from './eco-source.ts';
import type { Span } from './eco-types-reach.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { align } from './edit-align.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { isSample } from './verdict-packages.ts';
import type { SortedChanges } from './verdict-sort.ts';
import { type Block, isWithin, readSource, type SourceFile, testsIn, withEdits } from './verdict-source.ts';

export interface SourceTest {
  file: SourceFile;
  block: Block;
  /** The same for two tests that differ only in their subtests, layout, comments or quotes. */
  essence: string;
}

export interface EditedTest extends SourceTest {
  /** The test of the same title as it was, unless this one is new. */
  earlier: SourceTest | undefined;
}

export interface TestEdits {
  tests: EditedTest[];
  /** The tests that are no longer there as they were. One that went inside another is not listed. */
  removed: SourceTest[];
  /** Changed tests in a language that no adapter reads. */
  unreadFiles: string[];
  /** The changed files that are all that a trial needs of the tests. Absent when shared helpers or data changed too. */
  files: string[] | undefined;
  /** Whole tests and their imports were added, and nothing else happened to the tests or their set-up. */
  onlyAdded: boolean;
}

/** One changed file, on both sides. */
interface Versions {
  change: ChangedPath;
  before: SourceTest[];
  after: SourceTest[];
}

const NAMED_AS_TEST = /(?:^|\/)test(?:[-_](?!util|help|setup|support)[^/]+)?\.\w+$|[-_.](?:test|spec)\.\w+$/;
/** What a title leaves to be filled in. */
const PLACEHOLDER = /[$#]\{[^}]*\}|%[a-z#]|\$\w+|\\./;

/** The same for two texts that differ only in layout, comments or quotes. */
export function essenceOf(text: string, syntax: SourceSyntax): string {
  const code = withoutComments(text, syntax).replaceAll("'", '"');
  return code.replace(/[\s;]+/g, '').replace(/,(?=[)\]}])/g, '');
}

const outermost = <Each extends Span>(spans: readonly Each[]): Each[] =>
  spans.filter((span) => !spans.some((other) => isWithin(span, other)));

function withoutSpans(text: string, spans: readonly Span[], offset = 0): string {
  const removals = outermost(spans).map(({ from, to }) => ({ from: from - offset, to: to - offset, text: '' }));
  return withEdits(text, removals);
}

function sourceTestsOf(file: SourceFile, blocks: readonly Block[]): SourceTest[] {
  return blocks.map((block) => {
    const subtests = blocks.filter((other) => isWithin(other, block));
    const own = withoutSpans(file.text.slice(block.from, block.to), subtests, block.from);
    return { file, block, essence: essenceOf(own, file.syntax) };
  });
}

/** A script of bare assertions is one test. */
function versionsOf(change: ChangedPath, syntaxes: readonly SourceSyntax[]): Versions {
  const files = [change.before, change.after].map((bytes) =>
    bytes ? readSource(change.path, textIn(bytes), syntaxes) : undefined,
  );
  const declared = files.map((file) => (file ? sourceTestsOf(file, testsIn(file)) : []));
  const asserts = files.some((file) => file && matchesAny(file.masked, file.syntax.assertions));
  const isScript = declared.flat().length === 0 && asserts && NAMED_AS_TEST.test(change.path);
  const asOneTest = (file: SourceFile | undefined): SourceTest[] =>
    file ? sourceTestsOf(file, [{ title: '', from: 0, bodyFrom: 0, to: file.text.length }]) : [];
  const [before = [], after = []] = isScript ? files.map(asOneTest) : declared;
  return { change, before, after };
}

/** What a file holds besides these tests and its imports. */
function remainderOf({ text, syntax }: SourceFile, tests: readonly SourceTest[]): string {
  const blocks = tests.map(({ block }) => block);
  const lines = withoutSpans(text, blocks).split('\n');
  return essenceOf(lines.filter((line) => !syntax.importLine.test(line.trim())).join('\n'), syntax);
}

/** Whether each word of the old imports is still there, in the same order. */
function keepsImports(before: string, { text, syntax }: SourceFile): boolean {
  const wordsIn = (code: string): string[] =>
    code.split('\n').flatMap((line) => (syntax.importLine.test(line.trim()) ? (line.match(/\w+/g) ?? []) : []));
  return align(wordsIn(before), wordsIn(text)).every(({ from, to }) => from === to);
}

function hasOnlyAdditions({ change, after }: Versions, edited: readonly EditedTest[], sorted: SortedChanges): boolean {
  const [first] = after;
  if (!first || !change.before) return first !== undefined;
  const added = edited.filter(({ file }) => file === first.file);
  if (added.length === 0 || added.some(({ earlier }) => earlier)) return false;
  // Where a file holds code too, the code is no part of the question.
  const original = savedBytes(sorted.tests.get(change.path));
  if (!original || !keepsImports(textIn(original), first.file)) return false;
  return remainderOf({ ...first.file, text: textIn(original) }, []) === remainderOf(first.file, added);
}

export async function findTestEdits(changed: readonly ChangedPath[], sorted: SortedChanges): Promise<TestEdits> {
  const syntaxes = await loadSourceSyntaxes();
  const isTests = ({ path }: ChangedPath): boolean => sorted.tests.has(path);
  const isNewMixed = (change: ChangedPath): boolean =>
    !change.before && syntaxes.some(({ extension, testsBesideCode }) => testsBesideCode && extension.test(change.path));
  const all = changed
    .filter((change) => isTests(change) || isNewMixed(change))
    .map((change) => versionsOf(change, syntaxes));
  // A test that only moved, even to another file, is not edited.
  const oldEssences = new Set(all.flatMap(({ before }) => before.map(({ essence }) => essence)));
  const tests = all.flatMap(({ change, before, after }) => {
    if (isSample(change.path)) return [];
    const kept = new Set(after.map(({ essence }) => essence));
    const replaced = before.filter((test) => !kept.has(test.essence));
    const edited = after.filter((test) => !oldEssences.has(test.essence));
    return edited
      .filter((test) => !edited.some((other) => isWithin(test.block, other.block)))
      .map((test) => ({ ...test, earlier: replaced.find(({ block }) => block.title === test.block.title) }));
  });

  const newEssences = new Set(all.flatMap(({ after }) => after.map(({ essence }) => essence)));
  const removed = all.flatMap(({ before }) => {
    const lost = before.filter((test) => !newEssences.has(test.essence));
    return lost.filter((test) => !lost.some((other) => isWithin(test.block, other.block)));
  });

  const versions = all.filter(({ change }) => isTests(change));
  const isUnread = ({ path, after }: ChangedPath): boolean =>
    after !== null &&
    isCode(path) &&
    NAMED_AS_TEST.test(path) &&
    !syntaxes.some(({ extension }) => extension.test(path));
  const holdTests = sorted.setup.size === 0 && versions.every(({ before, after }) => before.length + after.length > 0);
  return {
    tests,
    removed,
    unreadFiles: changed.filter(isUnread).map(({ path }) => path),
    files: holdTests ? all.map(({ change }) => change.path) : undefined,
    onlyAdded: holdTests && versions.every((each) => hasOnlyAdditions(each, tests, sorted)),
  };
}

/** The line of the test's title. */
export function spotOfTest({ block, file }: Pick<SourceTest, 'block' | 'file'>): Spot {
  return { path: file.path, line: lineAt(lineStarts(file.text), Math.max(0, block.bodyFrom - 1)) };
}

/** Those of a runner's names that may be this test's. */
export function namesOf({ block, file }: Pick<SourceTest, 'block' | 'file'>, names: readonly string[]): string[] {
  if (!block.title) return block.bodyFrom === 0 ? names.filter((name) => name.endsWith(file.path)) : [];
  const title = block.title.split(PLACEHOLDER).map(escapeRegExp).join('.*').replaceAll(' ', '[ _]');
  const pattern = new RegExp(`(?:^|[\\s:./#]|\\d_)${title}(?:$|[[(/]|::| (?:[[(>›#]|with data set))`);
  return names.filter((name) => pattern.test(name));
}
