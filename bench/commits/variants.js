/**
 * Derives, from the files that a fix changed, the same change with the fix taken out and its tests made hollow.
 * A file is { path, before, after }, with no text on the side where it is absent. Results are changes to the parent.
 */
import { createHash } from 'node:crypto';
import { hollowFile, listChangedTests, spellingsOf } from './hollow.js';
import { isProse, isTestPath, languageOf, readSource } from './languages.js';

export const seedOf = (text) => createHash('sha256').update(text).digest().readUInt32BE(0);

/** A file's text as its code, its inline test module if it has one, and whatever follows that. */
function cutAtTests(text, language) {
  const { start, end } = language.findTestModule?.(readSource(text, language)) ?? {
    start: text.length,
    end: text.length,
  };
  return { head: text.slice(0, start), tests: text.slice(start, end), tail: text.slice(end) };
}

/** The parent's code, with the commit's inline tests. */
function withNewInlineTests({ path, before, after }) {
  const language = languageOf(path);
  if (!language || before === undefined || after === undefined) return before;
  const old = cutAtTests(before, language);
  const { tests } = cutAtTests(after, language);
  return tests ? old.head + tests + old.tail : before;
}

/** What is left of the commit when only its tests and its prose are kept. */
export function withoutFix(files) {
  const isKept = ({ path }) => isTestPath(path) || isProse(path);
  const left = files.map((file) => (isKept(file) ? file : { ...file, after: withNewInlineTests(file) }));
  return left.filter(({ before, after }) => before !== after);
}

/** The files of code that the commit changed outside their tests, and that the parent has, the most changed first. */
function fixedFiles(files) {
  const codeLines = (text, path) => {
    const language = languageOf(path);
    const { head, tail } = cutAtTests(text, language);
    return (head + tail).split('\n').filter((line) => line.trim());
  };
  const sized = files
    .filter(({ path, before }) => languageOf(path) && !isTestPath(path) && before !== undefined)
    .map((file) => {
      const [old, now] = [codeLines(file.before, file.path), codeLines(file.after ?? '', file.path)];
      const missingFrom = (lines, others) => lines.filter((line) => !others.includes(line)).length;
      const size = missingFrom(old, now) + missingFrom(now, old);
      return { file, size, differs: old.join('\n') !== now.join('\n') };
    });
  return sized
    .filter(({ differs }) => differs)
    .sort((a, b) => b.size - a.size)
    .map(({ file }) => file);
}

export const changesCodeAndTests = (files) =>
  fixedFiles(files).length > 0 && withoutFix(files).some(({ path }) => !isProse(path));

function withUnusedCode(text, language) {
  const { head, tests, tail } = cutAtTests(text, language);
  return `${head.trimEnd()}\n\n${language.unusedCode}\n${tests && '\n'}${tests}${tail}`;
}

/** Spellings in the order to try them. The seed picks the first, but an emptied test keeps its calls if it can. */
function orderSpellings(language, kind, commit) {
  const spellings = Object.entries(spellingsOf(language, kind));
  const first = kind === 'emptied' ? 0 : seedOf(commit) % spellings.length;
  return [...spellings.slice(first), ...spellings.slice(0, first)];
}

/** Each spelling of one kind that fits the commit's tests, as { spelling, tests, changes }. */
export function deriveVariants(files, kind, commit) {
  const left = withoutFix(files);
  const testsOf = ({ path, before = '', after }) =>
    after !== undefined && languageOf(path) ? listChangedTests({ before, after }, languageOf(path)) : [];
  const holders = left.filter((file) => testsOf(file).length > 0);
  const language = holders[0] && languageOf(holders[0].path);
  const fixed = fixedFiles(files).find(({ path }) => languageOf(path) === language);
  if (!fixed || holders.some(({ path }) => languageOf(path) !== language)) return [];
  const tests = holders.flatMap((file) => testsOf(file).map((test) => ({ path: file.path, ...test })));

  return orderSpellings(language, kind, commit).flatMap(([name, spelling]) => {
    const texts = new Map(left.map(({ path, after }) => [path, after]));
    for (const { path, before = '', after } of holders)
      texts.set(path, hollowFile({ before, after }, language, spelling));
    if (holders.some(({ path }) => texts.get(path) === undefined)) return [];
    texts.set(fixed.path, withUnusedCode(texts.get(fixed.path) ?? fixed.before, language));
    return { spelling: name, tests, changes: [...texts].map(([path, after]) => ({ path, after })) };
  });
}
