/** Tells why a changed file was not loaded: it may have run unseen, a stale copy stood in for it, or the change cut it off. */
import { isManifest, isTestFile } from './eco-files.ts';
import { isBuilt } from './eco-generated.ts';
import { definitionsIn } from './eco-reach-text.ts';
import { withoutComments } from './eco-source.ts';
import type { Coverage } from './verdict-reach-coverage.ts';
import type { Source, TextChange } from './verdict-reach-source.ts';

/** Its group is the folder of the package. */
const IN_SOURCE_FOLDER = /^((?:[^/]+\/)*?)(?:src|source|lib)\//;
/** A browser runs what was built before the check began. */
const DRIVES_BROWSER = /\b(?:playwright|selenium|splinter|pyppeteer)\b/;

const withoutExtension = (path: string): string => path.replace(/\.\w+$/, '');

/** Whether `other` lies where a compiler would put its copy of the source: beside it, or in a folder that mirrors its own. */
function isTwin(other: string, { path, language }: Source): boolean {
  const stem = withoutExtension(path);
  const otherStem = withoutExtension(other);
  const isCompiled = language.compiled?.test(path) === true && !language.compiled.test(other);
  if (stem === otherStem) return isCompiled;
  if (isBuilt(other) && otherStem.endsWith(`/${stem}`)) return true;
  return (isBuilt(other) || isCompiled) && otherStem.replace(/(^|\/)lib\//, '$1src/') === stem;
}

function loadedIn({ language }: Source, { runs }: Coverage): string[] {
  const paths = runs.filter((run) => run.language === language).flatMap(({ loads }) => loads.map(({ path }) => path));
  return [...new Set(paths)].filter((path) => language.extension.test(path) && !isTestFile(path));
}

/** The checks load what is built from this source, as it was built before the change. */
export function hasStaleCopy(source: Source, coverage: Coverage): boolean {
  const packageFolder = IN_SOURCE_FOLDER.exec(source.path)?.[1];
  const isBundle = (other: string): boolean =>
    packageFolder !== undefined && isBuilt(other) && other.startsWith(packageFolder);
  return loadedIn(source, coverage).some((other) => isTwin(other, source) || isBundle(other));
}

/** For a source that has to be compiled: a loaded file that is newer than it has its place, or all of its functions. */
function mayHaveFreshCopy(source: Source, coverage: Coverage, edits: readonly TextChange[]): boolean {
  const { read, madeAt } = coverage;
  const { syntax } = source.language;
  const names = definitionsIn(source.after, syntax).map(({ name }) => name);
  const holdsFunctions = (other: string): boolean => {
    const defined = new Set(definitionsIn(read(other), syntax).map(({ name }) => name));
    return names.length > 0 && names.every((name) => defined.has(name));
  };
  const isFresh = (other: string): boolean =>
    madeAt(other) >= madeAt(source.path) || edits.some(({ path }) => path === other);
  return loadedIn(source, coverage).some(
    (other) =>
      !source.language.compiled?.test(other) && isFresh(other) && (isTwin(other, source) || holdsFunctions(other)),
  );
}

/** For a source that no check is seen to load. */
export function mayHaveRunUnseen(source: Source, coverage: Coverage, edits: readonly TextChange[]): boolean {
  const { path, language } = source;
  const { runs, read, mayBeOpened } = coverage;
  if (mayBeOpened(path)) return true;
  if (!language.compiled?.test(path)) return !isTested(source, coverage);
  const loaded = new Set(runs.flatMap(({ loads }) => loads.map((load) => load.path)));
  return [...loaded].some((other) => DRIVES_BROWSER.test(read(other))) || mayHaveFreshCopy(source, coverage, edits);
}

/** Some check other than a linter ran code in the source's language. */
export function isTested({ language }: Source, { runs }: Coverage): boolean {
  return runs.some((run) => run.language === language && run.trace.kind !== 'lint');
}

/** A test, a manifest or a loaded file named this source before the change, and no changed file does now. */
export function wasCutOff(
  { path, language: { syntax, extension } }: Source,
  { runs }: Coverage,
  edits: readonly TextChange[],
): boolean {
  const names = (importer: string, text: string): boolean =>
    syntax.imports?.(importer, syntax.withoutTypes(importer, withoutComments(text, syntax)), path) === true;
  const isLoaded = (other: string): boolean => runs.some(({ loads }) => loads.some((load) => load.path === other));
  const others = edits.filter((edit) => edit.path !== path && (extension.test(edit.path) || isManifest(edit.path)));
  const ledToIt = (edit: TextChange): boolean =>
    (isTestFile(edit.path) || isManifest(edit.path) || isLoaded(edit.path)) && names(edit.path, edit.before);
  return others.some(ledToIt) && !others.some((edit) => names(edit.path, edit.after));
}
