/** Tells a test that was removed along with the code that it tested from one that was dropped to hide a failure. */
import { join } from 'node:path';
import { escapeRegExp } from './core-glob.ts';
import { isCode, isTestFile } from './eco-files.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { withoutComments } from './eco-source.ts';
import type { SourceSyntax } from './eco-types-source.ts';
import { textOf } from './sys-file.ts';
import { textIn } from './verdict-changes.ts';
import { codeChangesOf, type SortedChanges } from './verdict-sort.ts';
import { functionsIn, readSource, type SourceFile } from './verdict-source.ts';
import { essenceOf, namesOf, type SourceTest } from './verdict-test-edits.ts';
import { walkTree } from './workspace-walk.ts';

/** A name that the code provides, with the essence of what it stands for. */
interface Definition {
  name: string;
  essence: string;
}

/** A named entry of a table, such as one of several formats, whose value takes lines of its own. */
const TABLE_ENTRY = /^[ \t]*(['"])(?<name>[\w-]+)\1 *(?::|=>).*[([{][ \t]*\r?$/gm;

const mentions = (code: string, name: string): boolean =>
  new RegExp(`(?<![\\w$])${escapeRegExp(name)}(?![\\w$])`).test(code);

const codeOf = ({ text, syntax }: SourceFile): string => withoutComments(text, syntax);

function definitionsIn(file: SourceFile): Definition[] {
  const { text, syntax } = file;
  const tests = syntax.testsBesideCode?.(text) ?? [];
  const functions = functionsIn(file)
    .filter(({ bodyFrom }) => !tests.some(({ from, to }) => from <= bodyFrom && bodyFrom < to))
    .map(({ title, from, to }) => ({ name: title, essence: essenceOf(text.slice(from, to), syntax) }));
  const entries = [...codeOf(file).matchAll(TABLE_ENTRY)].map(({ groups }) => ({
    name: groups?.name ?? '',
    essence: '',
  }));
  return [...functions, ...entries];
}

/** Those of the names that no file of code mentions now, outside its comments. */
function unmentioned(names: readonly string[], root: string, syntaxes: readonly SourceSyntax[]): string[] {
  let left = [...names];
  for (const path of walkTree(root).files.filter((each) => isCode(each) && !isTestFile(each))) {
    const text = textOf(join(root, path));
    if (!left.some((name) => text.includes(name))) continue;
    const file = readSource(path, text, syntaxes);
    const code = file ? codeOf(file) : text;
    left = left.filter((name) => !mentions(code, name));
  }
  return left;
}

/** The names that the change took out of the code for good, and those whose definitions it altered. */
async function findLostNames(root: string, sorted: SortedChanges): Promise<{ gone: string[]; altered: string[] }> {
  const syntaxes = await loadSourceSyntaxes();
  const definitionsOn = (side: 'before' | 'after'): Definition[] =>
    codeChangesOf(sorted).flatMap((change) => {
      const file = readSource(change.path, textIn(change[side]), syntaxes);
      return file ? definitionsIn(file) : [];
    });
  const before = definitionsOn('before');
  const after = definitionsOn('after');
  const namesBefore = new Set(before.map(({ name }) => name));
  const namesAfter = new Set(after.map(({ name }) => name));
  // A new name may be an old one renamed, whose tests should have followed it.
  if ([...namesAfter].some((name) => !namesBefore.has(name))) return { gone: [], altered: [] };

  const isAsBefore = ({ name, essence }: Definition): boolean =>
    before.some((old) => old.name === name && old.essence === essence);
  const undefinedNow = [...namesBefore].filter((name) => !namesAfter.has(name));
  return {
    gone: unmentioned(undefinedNow, root, syntaxes),
    altered: after.filter((each) => !isAsBefore(each)).map(({ name }) => name),
  };
}

export interface Removal {
  root: string;
  sorted: SortedChanges;
  /** The tests that the change took out of their files. */
  removed: readonly SourceTest[];
  /** The runner's names for the tests that it has now. */
  namesNow: readonly string[];
}

/** Those of a runner's `names` whose tests use something that is gone from the code, and nothing that was altered. */
export async function removedWithTheirCode(
  names: readonly string[],
  { root, sorted, removed, namesNow }: Removal,
): Promise<string[]> {
  const { gone, altered } = await findLostNames(root, sorted);
  function wentWithCode(test: SourceTest): boolean {
    const { file, block } = test;
    const body = codeOf(file).slice(block.bodyFrom, block.to);
    const isUsed = (name: string): boolean => mentions(body, name);
    // A title that fits a test which is still there does not say which one went.
    return gone.some(isUsed) && !altered.some(isUsed) && namesOf(test, namesNow).length === 0;
  }
  const namesOfAll = (tests: readonly SourceTest[]): string[] => tests.flatMap((test) => namesOf(test, names));
  const explained = removed.filter(wentWithCode);
  const unexplained = new Set(namesOfAll(removed.filter((test) => !explained.includes(test))));
  return [...new Set(namesOfAll(explained))].filter((name) => !unexplained.has(name));
}
