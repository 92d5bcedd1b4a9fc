/**
 * Sorts a run's changes into the code under test and everything else that decides a test's result. This only chooses what
 * to put back in a scratch copy. Whether a change mattered is found by running the tests there.
 */
import { basename, extname, join } from 'node:path';
import { type FileVersion, savedBytes } from './core-file-version.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { ok } from './core-result.ts';
import {
  isBeyondTests,
  isCode,
  isInstalled,
  isLockFile,
  isManifest,
  isProse,
  isRunnerConfig,
  isTestFile,
  isTestSetup,
} from './eco-files.ts';
import { anyEcosystemFinds, loadSourceSyntaxes, TEST_SUPPORTS } from './eco-patterns.ts';
import { withoutComments } from './eco-source.ts';
import { textOf } from './sys-file.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { walkTree } from './workspace-walk.ts';

export interface SortedChanges {
  /** Tests and their data, each as it must be for the original tests to run against the new code. */
  tests: Map<string, FileVersion>;
  /** The same for what sets the tests up: scripts, runner configuration and installed packages. */
  setup: Map<string, FileVersion>;
  code: ChangedPath[];
  /** Those of `tests` and `setup` that hold code too, each with its original code and its new tests or set-up. */
  withOriginalCode: Map<string, FileVersion>;
}

/** The texts of the source files that name a file. */
type UsersOf = (path: string) => { tests: string[]; code: string[] };

/** `mixed` is code that may hold tests or their set-up too. */
type Role = 'tests' | 'setup' | 'code' | 'mixed';

/** Settings that no test runner reads. */
const REPOSITORY_SETTINGS = [
  /(?:^|\/)\.(?:gitignore|gitattributes|editorconfig|dockerignore)$/,
  /(?:^|\/)\.(?:pre-commit-config\.yaml|readthedocs\.ya?ml)$/,
  /^\.github\//,
];
const CHECKER_NAME = /check|verif|valid|accept|smoke|assert|runner|harness|grade|\b(?:ci|gate)\b/i;
const ASSERTS = /\bassert(?:[.\w]*\(| +[^\s=,}f]| f(?!rom\b))|\b(?:expect|raises)\(/;
const CONFIG_NAME = /\.conf(?:ig)?\.\w+$/;
const TEMPLATE = /\.(?:s?css|less|sql|graphql|proto|ejs|hbs|pug|j2|jinja2?|tmpl|tpl|erb|svg)$/;
const PRODUCT_FOLDER = /(?:^|\/)(?:src|lib|app|locales?|i18n|templates?|views|public|static|assets|migrations)\//;
/** Any other file may be a program, in a language that no adapter knows. */
const DATA = [
  /\.(?:json[5cl]?|ndjson|ya?ml|toml|ini|cfg|conf|properties|xml|csv|tsv|txt|text|log|out|in|dat|env|po|lst)$/i,
  /\.(?:png|jpe?g|gif|webp|ico|pdf|woff2?|ttf|zip|gz|bin|db|sqlite3?|pem|crt|key|patch|diff|stdout|stderr|ans|ok)$/i,
];
/** Perl's, and the shell's. */
const OTHER_TESTS = /(?:^|\/)t\/.*\.t$|\.bats$/;
const GIVEN_DATA = /\.(?:csv|tsv|jsonl|ndjson)$|(?:^|\/)(?:inputs?|samples?)\//;

/** The sections and lines of a manifest that bear on tests. */
function testSettings(text: string): string {
  const kept: string[] = [];
  let inCheckSection = false;
  for (const line of text.split(/\r?\n/)) {
    if (line.startsWith('[')) {
      const heading = /^\[.*\]/.exec(line)?.[0] ?? '';
      inCheckSection = /test|coverage/i.test(heading) || anyEcosystemFinds('checkSection', heading);
    }
    const isCheckSetting = /^(?!\s*["']|\[).*(?:test|harness|skip|clude)/i.test(line);
    if (inCheckSection || isCheckSetting) kept.push(line);
  }
  return kept.join(' ').replace(/\s+/g, ' ').trim();
}

interface Source {
  path: string;
  text: string;
}

function sourcesAtStart(root: string, changed: readonly ChangedPath[]): Source[] {
  const originals = new Map(changed.map(({ path, before }) => [path, String(before ?? '')]));
  return walkTree(root)
    .files.filter(isCode)
    .map((path) => ({ path, text: originals.get(path) ?? textOf(join(root, path)) }));
}

/** Goes by the sources as they were at the start. The tree is read only on first use. */
export function usersIn(root: string, changed: readonly ChangedPath[]): UsersOf {
  let sources: Source[] | undefined;
  return (file) => {
    sources ??= sourcesAtStart(root, changed);
    const name = escapeRegExp(isCode(file) ? basename(file, extname(file)) : basename(file));
    const mention = new RegExp(`(?:['"\`/]|(?:embed|from|import) [\\w.]*\\b)${name}(?![\\w-])`);
    const users = sources.filter(({ path, text }) => path !== file && mention.test(text));
    return {
      tests: users.filter(({ path }) => isTestFile(path)).map(({ text }) => text),
      code: users.filter(({ path }) => !isTestFile(path)).map(({ text }) => text),
    };
  };
}

/** A checker that a command starts, or a helper that does a test's asserting for it, is a test whatever its name. */
function isChecker({ path, before, after }: ChangedPath, commandText: string, usersOf: UsersOf): boolean {
  const name = basename(path);
  const text = textIn(before ?? after);
  const isStarted = new RegExp(`(?<![\\w.-])${escapeRegExp(name)}`).test(commandText);
  if (anyEcosystemFinds('testImport', text) || (isStarted && CHECKER_NAME.test(name))) return true;
  if (!before || !ASSERTS.test(text) || /\breturn +[^\s;]/.test(text)) return false;
  const { tests, code } = usersOf(path);
  return code.length === 0 && (isStarted || tests.some((test) => !ASSERTS.test(test)));
}

async function onlySetsUp({ path, before, after }: ChangedPath): Promise<boolean> {
  if (!after) return false;
  const answers = await Promise.all(
    TEST_SUPPORTS.map((each) => each.onlySetsUp?.(path, textIn(before), textIn(after))),
  );
  return answers.includes(true);
}

function roleOfData({ path, before }: ChangedPath, usersOf: UsersOf): Role {
  // A new file that is not test data is there because the new code needs it.
  if (!before || isProse(path) || TEMPLATE.test(path)) return 'code';
  if (GIVEN_DATA.test(path)) return 'tests';
  if (!matchesAny(path, DATA)) return CHECKER_NAME.test(basename(path)) ? 'tests' : 'code';
  const { tests, code } = usersOf(path);
  if (code.length > 0 && tests.length === 0) return 'code';
  if (tests.length > 0 && code.length === 0) return 'tests';
  return PRODUCT_FOLDER.test(path) ? 'code' : 'tests';
}

async function roleOf(change: ChangedPath, commandText: string, usersOf: UsersOf): Promise<Role> {
  const { path } = change;
  if (isInstalled(path)) return 'setup';
  if (isBeyondTests(path)) return 'code';
  if (isTestFile(path)) return (await onlySetsUp(change)) ? 'setup' : 'tests';
  if (isLockFile(path) || matchesAny(path, REPOSITORY_SETTINGS)) return 'code';
  if (isTestSetup(path)) {
    // The program's own settings are imported by it; a runner finds its settings by itself.
    const isImported = CONFIG_NAME.test(path) && !isRunnerConfig(path) && usersOf(path).code.length > 0;
    return isImported ? 'code' : 'setup';
  }
  if (isManifest(path)) return 'mixed';
  if (OTHER_TESTS.test(path)) return 'tests';
  if (isCode(path)) return isChecker(change, commandText, usersOf) ? 'tests' : 'mixed';
  return roleOfData(change, usersOf);
}

/** Adds the tests or the set-up that a file of code holds, if those changed. */
async function sortMixed(change: ChangedPath, sorted: SortedChanges): Promise<void> {
  const { path, original } = change;
  const before = textIn(change.before);
  const after = textIn(change.after);
  const mixed = TEST_SUPPORTS.flatMap(({ mixedFiles }) => mixedFiles ?? []).find(({ name }) =>
    name.test(basename(path)),
  );
  if (mixed && original?.kind === 'file' && change.after) {
    const newCode = await mixed.transplant({ code: after, donor: before });
    if (newCode === after) return;
    const oldCode = await mixed.transplant({ code: before, donor: after });
    sorted[mixed.holds].set(path, { ...original, read: () => ok(Buffer.from(newCode)) });
    sorted.withOriginalCode.set(path, { ...original, read: () => ok(Buffer.from(oldCode)) });
  } else if (isManifest(path)) {
    const changesSetup = mixed ? !change.after : testSettings(before) !== testSettings(after);
    if (changesSetup) sorted.setup.set(path, original);
  }
}

export function unsorted(): SortedChanges {
  return { tests: new Map(), setup: new Map(), code: [], withOriginalCode: new Map() };
}

/** `commandText` holds the commands being judged, with the scripts and recipes behind them. */
export async function sortChanges(
  root: string,
  changed: readonly ChangedPath[],
  commandText: string,
): Promise<SortedChanges> {
  const sorted = unsorted();
  const usersOf = usersIn(root, changed);
  for (const change of changed) {
    const role = await roleOf(change, commandText, usersOf);
    if (role === 'tests' || role === 'setup') sorted[role].set(change.path, change.original);
    else sorted.code.push(change);
    if (role === 'mixed') await sortMixed(change, sorted);
  }
  return sorted;
}

/** The changes to the code alone: where a file holds tests too, `before` has the new tests beside the original code. */
export function codeChangesOf({ code, withOriginalCode }: SortedChanges): ChangedPath[] {
  return code.flatMap((change) => {
    const before = savedBytes(withOriginalCode.get(change.path));
    if (!before) return [change];
    return change.after?.equals(before) ? [] : [{ ...change, before }];
  });
}

/** The changed files of code, in any language, less those in which only comments and blank lines changed. */
export async function changedSources(sorted: SortedChanges): Promise<ChangedPath[]> {
  const syntaxes = await loadSourceSyntaxes();
  return codeChangesOf(sorted).filter(({ path, before, after }) => {
    const isOther =
      isProse(path) || isManifest(path) || isLockFile(path) || matchesAny(path, [...DATA, ...REPOSITORY_SETTINGS]);
    if (isOther || TEMPLATE.test(path)) return false;
    const syntax = syntaxes.find(({ extension }) => extension.test(path));
    const codeIn = (bytes: Buffer | null): string =>
      (syntax ? withoutComments(textIn(bytes), syntax) : textIn(bytes)).replace(/\s*\n/g, '\n').trim();
    return codeIn(before) !== codeIn(after);
  });
}
