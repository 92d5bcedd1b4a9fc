/** Reads a Go project's sources, to learn which packages hold the change and whether coverage can be trusted there. */
import { dirname, join, posix, relative } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { entriesOf, textOf } from './sys-file.ts';

export interface ChangedSource {
  /** Absolute. */
  path: string;
  importPath: string;
  /** The absolute path of its `go.mod`. */
  manifest: string;
  hasTests: boolean;
  /** Its package has tests, or some file imports it. */
  mayBeLinked: boolean;
}

const MAX_FILES = 10_000;
/** Go itself passes over all but the last. */
const OTHER_FOLDER = /^(?:[._]|(?:testdata|vendor|node_modules)$)/;

/** Coverage could change the result of such a test, or would miss what it runs. */
const UNFIT_TEST = [
  // Counters keep functions from being inlined, which moves values to the heap.
  /\b(?:AllocsPerRun|AllocsPerOp|CoverMode)\(/,
  // It starts a program that may be the project's own.
  /\bexec\.Command\((?!"(?!go"|make"|\w*sh")\w+")/,
  /\bexec\.CommandContext\([^,]+, (?!"(?!go"|make"|\w*sh")\w+")/,
  /\bos\.(?:Executable\(|Args\[0\])/,
  /\/(?:testscript|gexec|icmd|reexec)"/,
];
/** A helper that builds one of the project's programs, or starts the test's own again. */
const UNFIT_SOURCE = [/"go",\s*"(?:build|run|install|test)"/, /\bCommand\w*\((?:\w+, )?os\.Args\[0\]/];
const HARMLESS_CALL = /\b(?:os|fmt|log)\.\w+\(|\bfunc\(/g;

/** The counts are written before `m.Run` returns, so what is called after it is not among them. */
function callsAfterTests(text: string): boolean {
  const [, before = '', after = ''] = /^func TestMain\((.*?)\bm\.Run\(\)(.*?)^\}/ms.exec(text) ?? [];
  const deferred = before.match(/\bdefer .*/g) ?? [];
  return deferred.some((line) => !line.includes('defer os.')) || /\w\(/.test(after.replace(HARMLESS_CALL, ''));
}

function isUnfit(path: string, text: string): boolean {
  if (matchesAny(text, UNFIT_SOURCE)) return true;
  return path.endsWith('_test.go') && (matchesAny(text, UNFIT_TEST) || callsAfterTests(text));
}

function* sourcesUnder(folder: string): Iterable<string> {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && !OTHER_FOLDER.test(entry.name)) yield* sourcesUnder(path);
    else if (entry.name.endsWith('.go')) yield path;
  }
}

function packageOf(path: string): Pick<ChangedSource, 'importPath' | 'manifest'> | undefined {
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'go.mod');
    const module = /^module\s+"?([^\s"]+)/m.exec(textOf(manifest))?.[1];
    if (module) return { importPath: posix.join(module, relative(folder, dirname(path))), manifest };
  }
  return undefined;
}

/** The `changed` files that belong to a package. None where the tests are unfit for coverage. */
export function surveyChange(root: string, changed: readonly string[]): ChangedSource[] {
  const sources = changed.flatMap((path): ChangedSource[] => {
    const found = packageOf(path);
    const isPassedOver = relative(root, dirname(path))
      .split('/')
      .some((name) => OTHER_FOLDER.test(name));
    return found && !isPassedOver ? [{ ...found, path, hasTests: false, mayBeLinked: false }] : [];
  });
  if (sources.length === 0) return [];
  let filesLeft = MAX_FILES;
  for (const path of sourcesUnder(root)) {
    const text = textOf(path);
    filesLeft--;
    if (filesLeft < 0 || isUnfit(path, text)) return [];
    for (const source of sources) {
      source.hasTests ||= path.endsWith('_test.go') && dirname(path) === dirname(source.path);
      source.mayBeLinked ||= source.hasTests || text.includes(`"${source.importPath}"`);
    }
  }
  return sources;
}
