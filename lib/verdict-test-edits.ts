/** Works out which tests a change added or edited, and the names that their runner gives them. */
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { isCode } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { withoutComments } from './eco-source.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { isSample } from './verdict-detect.ts';
import type { SortedChanges } from './verdict-sort.ts';
import { type Block, readSource, type SourceFile, testsIn, withEdits } from './verdict-source.ts';

export interface SourceTest {
  file: SourceFile;
  block: Block;
}

export interface EditedTest extends SourceTest {
  /** The test of the same title as it was, unless this one is new. */
  earlier: SourceTest | undefined;
}

export interface TestEdits {
  tests: EditedTest[];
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

const textOfTest = ({ file, block }: SourceTest): string => file.text.slice(block.from, block.to);
const essenceOfTest = (test: SourceTest): string => essenceOf(textOfTest(test), test.file.syntax);

/** A script of bare assertions is one test. */
function versionsOf(change: ChangedPath, syntaxes: readonly SourceSyntax[]): Versions {
  const files = [change.before, change.after].map((bytes) =>
    bytes ? readSource(change.path, textIn(bytes), syntaxes) : undefined,
  );
  const declared = files.map((file) => (file ? testsIn(file).map((block) => ({ file, block })) : []));
  const asserts = files.some((file) => file && matchesAny(file.masked, file.syntax.assertions));
  const isScript = declared.flat().length === 0 && asserts && NAMED_AS_TEST.test(change.path);
  const whole = files.map((file) =>
    file ? [{ file, block: { title: '', from: 0, bodyFrom: 0, to: file.text.length } }] : [],
  );
  const [before = [], after = []] = isScript ? whole : declared;
  return { change, before, after };
}

/** What a file holds besides these tests and its imports. */
function remainderOf({ text, syntax }: SourceFile, tests: readonly SourceTest[]): string {
  const removals = tests.map(({ block }) => ({ ...block, text: '' }));
  const lines = withEdits(text, removals).split('\n');
  return essenceOf(lines.filter((line) => !syntax.importLine.test(line.trim())).join('\n'), syntax);
}

function hasOnlyAdditions(
  { change, before, after }: Versions,
  edited: readonly EditedTest[],
  sorted: SortedChanges,
): boolean {
  const [first] = after;
  if (!first || !change.before) return first !== undefined;
  const added = edited.filter(({ file }) => file === first.file);
  if (added.some(({ earlier }) => earlier) || after.length !== before.length + added.length) return false;
  // Where a file holds code too, the code is no part of the question.
  const original = sorted.tests.get(change.path);
  const bytes = original?.kind === 'file' ? original.read() : undefined;
  if (!bytes?.ok) return false;
  return remainderOf({ ...first.file, text: textIn(bytes.value) }, []) === remainderOf(first.file, added);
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
  const oldEssences = new Set(all.flatMap(({ before }) => before.map(essenceOfTest)));
  const tests = all.flatMap(({ change, before, after }) => {
    if (isSample(change.path)) return [];
    const kept = new Set(after.map(essenceOfTest));
    const replaced = before.filter((test) => !kept.has(essenceOfTest(test)));
    return after
      .filter((test) => !oldEssences.has(essenceOfTest(test)))
      .map((test) => ({ ...test, earlier: replaced.find(({ block }) => block.title === test.block.title) }));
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
    unreadFiles: changed.filter(isUnread).map(({ path }) => path),
    files: holdTests ? all.map(({ change }) => change.path) : undefined,
    onlyAdded: holdTests && versions.every((each) => hasOnlyAdditions(each, tests, sorted)),
  };
}

/** Those of a runner's names that may be this test's. */
export function namesOf({ block, file }: SourceTest, names: readonly string[]): string[] {
  if (!block.title) return block.bodyFrom === 0 ? names.filter((name) => name.endsWith(file.path)) : [];
  const title = block.title.split(PLACEHOLDER).map(escapeRegExp).join('.*');
  const pattern = new RegExp(`(?:^|[\\s:./#]|\\d_)${title}(?:$|[[(/]|::| (?:[[(>›#]|with data set))`);
  return names.filter((name) => pattern.test(name));
}
