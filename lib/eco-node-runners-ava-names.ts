/**
 * Finds the file of each test that AVA printed. AVA puts a shortened path before a title, less the folders that all the
 * files of the run share, and no path at all when only one file runs. A name must not depend on which other files ran.
 */
import { dirname, join } from 'node:path';
import { matchesAny } from './core-glob.ts';
import type { CheckCommand } from './eco-types-runner.ts';
import { textOf } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';

interface TestFile {
  /** Relative to the command's folder. */
  path: string;
  /** The texts that stand in quotes in it. Titles are mostly among them. */
  literals: Set<string>;
}

/** One way to read a printed name. */
type Reading = (printed: string) => { file: TestFile; title: string } | undefined;

const SEPARATOR = ' › ';
const SOURCES = '**/*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}';
const IMPORTS_AVA = /(?:from |require\()['"](?:ava|@ava\/[\w-]+)['"]/;
const LITERAL = /'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)"|`([^`\n]*)`/g;
/** Where AVA looks unless it is told otherwise. */
const USUAL_PLACES = [/(?:^|\/)(?:tests?|__tests__)\//, /(?:^|\/)test(?:-[^/]*)?\.\w+$/, /\.(?:test|spec)\.\w+$/];
const HELPER = /(?:^|\/)(?:_*(?:helper|fixture)s?_*\/|_[^/]*$)/;

function literalsIn(text: string): Set<string> {
  const quoted = [...text.matchAll(LITERAL)].map(([, single, double, template]) => single ?? double ?? template ?? '');
  return new Set(quoted.map((literal) => literal.replace(/\\(['"\\])/g, '$1')));
}

/** The files that may have run, the likeliest first. */
function testFiles({ cwd, glob, fullText }: CheckCommand): TestFile[] {
  const words = fullText.split(/[\s'"]+/);
  const ranked = glob(SOURCES, cwd).flatMap((path) => {
    const text = textOf(join(cwd, path));
    const importsAva = IMPORTS_AVA.test(text);
    const isInUsualPlace = matchesAny(path, USUAL_PLACES);
    if (!importsAva && !isInUsualPlace) return [];
    const signs = [importsAva, isInUsualPlace, !HELPER.test(path), words.includes(path)];
    return { path, literals: literalsIn(text), rank: signs.filter(Boolean).length };
  });
  return ranked.sort((a, b) => b.rank - a.rank);
}

/** What AVA prints before the titles of the file at this path. */
function labelOf(path: string): string {
  const folders = path.split('/').filter((part) => part !== '__tests__');
  const name = folders.pop() ?? '';
  const withoutMarks = name.replace('.spec.', '.').replace('.test.', '.').replace('test-', '');
  return [...folders, withoutMarks.replace(/\.\w+$/, '')].join(SEPARATOR);
}

/** Several files ran, and `base` is the folder that they share. */
function readingUnder(base: string, files: readonly TestFile[]): Reading {
  const prefix = base === '.' ? '' : `${base}/`;
  const byLabel = new Map<string, TestFile[]>();
  for (const file of files.filter(({ path }) => path.startsWith(prefix))) {
    const label = labelOf(file.path.slice(prefix.length));
    byLabel.set(label, [...(byLabel.get(label) ?? []), file]);
  }
  return (printed) => {
    const parts = printed.split(SEPARATOR);
    const choices = parts.slice(1).flatMap((_, index) => {
      const label = parts.slice(0, index + 1).join(SEPARATOR);
      const title = printed.slice(label.length + SEPARATOR.length);
      return (byLabel.get(label) ?? []).map((file) => ({ file, title }));
    });
    return choices.find(({ file, title }) => file.literals.has(title)) ?? choices.at(-1);
  };
}

/** A point for each title that stands in the file which the reading gives it, and half for each path that it explains. */
function scoreOf(reading: Reading, names: readonly string[], brokenFiles: readonly string[]): number {
  const found = names.flatMap((name) => reading(name) ?? []);
  const inSource = found.filter(({ file, title }) => file.literals.has(title));
  const files = new Set([...found.map(({ file }) => file.path), ...brokenFiles]);
  const explainsPaths = files.size > 1 && found[0]?.title !== names[0];
  return inSource.length + (explainsPaths ? found.length / 2 : 0) - (names.length - found.length);
}

/** Gives what turns each of the names that one run printed into `file > title`. `brokenFiles` ran too. */
export function namesWithFiles(
  names: readonly string[],
  brokenFiles: readonly string[],
  check: CheckCommand,
): (printed: string) => string {
  const files = names.length > 0 ? testFiles(check) : [];
  const bases = new Set(files.flatMap(({ path }) => [dirname(path), ...parentsOf(path), '.']));
  const ofSeveral = [...bases].map((base) => readingUnder(base, files));
  const ofOne = files.map(
    (file): Reading =>
      (title) => ({ file, title }),
  );
  const scored = [...ofSeveral, ...ofOne].map((reading) => ({ reading, score: scoreOf(reading, names, brokenFiles) }));
  const best = scored.sort((a, b) => b.score - a.score)[0];
  return (printed) => {
    const found = best?.reading(printed);
    return found ? `${found.file.path} > ${found.title}` : printed;
  };
}
