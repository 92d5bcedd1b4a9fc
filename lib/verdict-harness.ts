/**
 * Sorts a run's changes into the code under test and everything else that decides a test's result. This only chooses what
 * to put back in a scratch copy. Whether a change mattered is found by running the tests there.
 */
import { lstatSync, readlinkSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { escapeRegExp } from './core-glob.ts';
import { isObject, parseJson } from './core-json.ts';
import { ok } from './core-result.ts';
import { isCode, isManifest, isProse, isTestFile } from './eco-files.ts';
import { decodeText } from './edit-text.ts';
import { readBytes, textOf } from './sys-file.ts';
import { withOriginalTests } from './verdict-inline-tests.ts';
import { withoutComments } from './verdict-reach-source.ts';
import { MAX_EDIT_BYTES } from './workspace-files.ts';
import { walkTree } from './workspace-walk.ts';

export interface ChangedPath {
  path: string;
  /** `null` where the path is absent. A link reads as its target, and what cannot be read as empty. */
  before: Buffer | null;
  after: Buffer | null;
  original: FileVersion;
}

export interface Sorted {
  /** Tests and their data, each as it must be for the original tests to run against the new code. */
  tests: Map<string, FileVersion>;
  /** The same for what sets the tests up: scripts, runner configuration and installed packages. */
  setup: Map<string, FileVersion>;
  code: ChangedPath[];
}

type Users = (path: string) => { tests: string[]; code: string[] };

const TEST_IMPORT =
  /(?:from |require\()['"](?:node:test|vitest|@jest\/globals|chai|mocha|tape?|ava)['"]|^(?:import|from) (?:pytest|unittest)\b(?!\.mock| import mock)/m;
const SETUP =
  /(?:^|\/)(?:\.[^/]+|[^/]*\.(?:config|conf|setup|workspace)\.\w+|setup[-_]?[tT]ests\.\w+|[jt]sconfig[^/]*\.json|(?:pytest|tox|mypy)\.(?:ini|toml)|(?:GNUm|[Mm])akefile|Rakefile|bunfig\.toml|(?:(?:site|user)customize|pytest|unittest|noxfile|manage)\.py|[^/]*\.pth)$|(?:^|\/)(?:node_modules|site-packages|vendor|\.cargo|\.mvn|_?pytest|unittest)\//;
const IMPORT_PATH =
  /^(?:import (?:(?:os|sys|pathlib)(?:, )?)+|from pathlib import Path|sys\.path\b[^;\n]*|\w+ = [^;\n]*__file__[^;\n]*)$\n?/gm;
const LOCK =
  /(?:[-.]lock(?:\.\w+|b)?|(?:^|\/)go\.sum|(?:^|\/)\.(?:git(?:ignore|attributes)|editorconfig|dockerignore|pre-commit-config\.yaml|readthedocs\.ya?ml))$|^\.github\//;
const CHECKER = /check|verif|valid|accept|smoke|assert|runner|harness|grade|\b(?:ci|gate)\b/i;
const ASSERTS = /\bassert(?:[.\w]*\(| +[^\s=,}f]| f(?!rom\b))|\b(?:expect|raises)\(/;
const OWN_SETTINGS = /(?<!(?:jest|vite|vitest|babel|karma|playwright|cypress|ava))\.conf(?:ig)?\.\w+$/;
const TEMPLATE = /\.(?:s?css|less|sql|graphql|proto|ejs|hbs|pug|j2|jinja2?|tmpl|tpl|erb|svg)$/;
const PRODUCT_FOLDER = /(?:^|\/)(?:src|lib|app|locales?|i18n|templates?|views|public|static|assets|migrations)\//;
const GIVEN_DATA = /\.(?:csv|tsv|jsonl|ndjson)$|(?:^|\/)(?:inputs?|samples?)\//;
const RUNNER_KEYS = [
  'scripts',
  'config',
  'workspaces',
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'xo',
  'eslintConfig',
  'babel',
];

function present(absolute: string): Buffer | null {
  const bytes = readBytes(absolute, MAX_EDIT_BYTES);
  if (!bytes.ok && (bytes.kind === 'folder' || bytes.kind === 'io'))
    return bytes.kind === 'io' ? Buffer.alloc(0) : null;
  const isLink = (bytes.ok || bytes.kind !== 'missing') && lstatSync(absolute).isSymbolicLink();
  return isLink
    ? Buffer.from(readlinkSync(absolute))
    : bytes.ok
      ? bytes.value
      : bytes.kind === 'missing'
        ? null
        : Buffer.alloc(0);
}

/** The paths whose contents differ from their originals. */
export function changedPaths(root: string, originals: FileVersions): ChangedPath[] {
  return [...originals].flatMap(([path, original]) => {
    const read = original?.kind === 'file' ? original.read() : undefined;
    const before =
      original && (original.kind === 'link' ? Buffer.from(original.target) : read?.ok ? read.value : Buffer.alloc(0));
    const after = present(join(root, path));
    const unreadable = read?.ok === false;
    return !unreadable && (before && after ? before.equals(after) : before === after)
      ? []
      : [{ path, before, after, original }];
  });
}

/** The new manifest, which the new code may need, with the original scripts and runner settings. */
function originalRunner(before: string, after: string): string {
  const [old, now] = [parseJson(before), parseJson(after)];
  if (!isObject(old) || !isObject(now)) return isObject(old) ? before : after;
  if (RUNNER_KEYS.every((key) => JSON.stringify(old[key]) === JSON.stringify(now[key]))) return after;
  return JSON.stringify({ ...now, ...Object.fromEntries(RUNNER_KEYS.map((key) => [key, old[key]])) }, null, 2);
}

/** The sections and lines of any other manifest that bear on tests. */
function testSettings(text: string): string {
  return (
    text
      .match(
        /^\[.*(?:test|coverage|mypy|ruff|flake8|features).*\](?:\r?\n(?!\[).*)*|^(?!\s*["']|\[).*(?:test|harness|skip|clude).*/gim,
      )
      ?.join('\n')
      .replace(/\s+/g, ' ')
      .trim() ?? ''
  );
}

/** Finds the text of each source file that named a file at the start. The tree is read only on first use. */
export function usersIn(root: string, changed: readonly ChangedPath[]): Users {
  let sources: [path: string, text: string][] | undefined;
  return (file) => {
    const originals = new Map(changed.map(({ path, before }) => [path, String(before ?? '')]));
    sources ??= walkTree(root)
      .files.filter(isCode)
      .map((path) => [path, originals.get(path) ?? textOf(join(root, path))]);
    const name = escapeRegExp(isCode(file) ? basename(file, extname(file)) : basename(file));
    const mention = new RegExp(`(?:['"\`/]|(?:embed|from|import) [\\w.]*\\b)${name}(?![\\w-])`);
    const users = sources.filter(([path, text]) => path !== file && mention.test(text));
    const texts = (tests: boolean) => users.flatMap(([path, text]) => (isTestFile(path) === tests ? [text] : []));
    return { tests: texts(true), code: texts(false) };
  };
}

/** A checker that a command starts, or a helper that does a test's asserting for it, is a test whatever its name. */
function isChecker({ path, before, after }: ChangedPath, named: string, usersOf: Users): boolean {
  const [name, text] = [basename(path), decodeText(before ?? after ?? Buffer.alloc(0))];
  const started = new RegExp(`(?<![\\w.-])${escapeRegExp(name)}`).test(named);
  if (TEST_IMPORT.test(text) || (started && CHECKER.test(name))) return true;
  if (!before || !ASSERTS.test(text) || /\breturn +[^\s;]/.test(text)) return false;
  const { tests, code } = usersOf(path);
  return code.length === 0 && (started || tests.some((test) => !ASSERTS.test(test)));
}

/** Python's import path is repaired with an empty `conftest.py` or `__init__.py`, or one that only extends it. */
function onlySetsPath({ path, before, after }: ChangedPath): boolean {
  if (!after || !/(?:conftest|__init__)\.py$/.test(path)) return false;
  const rest = (bytes: Buffer | null) =>
    withoutComments(String(bytes ?? ''), 'python')
      .replace(IMPORT_PATH, '')
      .trim();
  return rest(before) === rest(after);
}

function sideOf(change: ChangedPath, named: string, usersOf: Users): 'tests' | 'setup' | 'code' | 'mixed' {
  const { path, before } = change;
  if (/(?:^|\/)(?:node_modules|site-packages)\//.test(path)) return 'setup';
  if (isTestFile(path)) return onlySetsPath(change) ? 'setup' : 'tests';
  if (LOCK.test(path)) return 'code';
  // The program's own settings are imported by it; a runner finds its settings by itself.
  if (SETUP.test(path)) return OWN_SETTINGS.test(path) && usersOf(path).code.length > 0 ? 'code' : 'setup';
  if (isManifest(path)) return 'mixed';
  if (isCode(path)) return isChecker(change, named, usersOf) ? 'tests' : 'mixed';
  // A new file that is not test data is there because the new code needs it.
  if (!before || isProse(path) || TEMPLATE.test(path)) return 'code';
  if (GIVEN_DATA.test(path)) return 'tests';
  const { tests, code } = usersOf(path);
  if (tests.length > 0 !== code.length > 0) return code.length > 0 ? 'code' : 'tests';
  return PRODUCT_FOLDER.test(path) ? 'code' : 'tests';
}

/** `named` holds the commands being judged, with the scripts and recipes behind them. */
export function sortChanges(root: string, changed: readonly ChangedPath[], named: string): Sorted {
  const sorted: Sorted = { tests: new Map(), setup: new Map(), code: [] };
  const usersOf = usersIn(root, changed);
  for (const change of changed) {
    const { path, original } = change;
    const side = sideOf(change, named, usersOf);
    if (side === 'tests' || side === 'setup') {
      sorted[side].set(path, original);
      continue;
    }
    sorted.code.push(change);
    if (side === 'code') continue;
    const [before, after] = [decodeText(change.before ?? Buffer.alloc(0)), decodeText(change.after ?? Buffer.alloc(0))];
    const isPackage = basename(path) === 'package.json';
    if (isManifest(path) && !(isPackage && change.before && change.after)) {
      if (isPackage ? !change.after : testSettings(before) !== testSettings(after)) sorted.setup.set(path, original);
    } else if (original?.kind === 'file' && change.after) {
      const restored = isPackage ? originalRunner(before, after) : withOriginalTests(path, before, after);
      if (restored !== after)
        sorted[isPackage ? 'setup' : 'tests'].set(path, { ...original, read: () => ok(Buffer.from(restored)) });
    }
  }
  return sorted;
}

const TEST_AWARE =
  /\b(?:assert|AssertionError|TestCase)\b['")]*(?:\.\w+|\[[^\]]+\])+\s*=(?!=)|\b(?:setattr|Object\.(?:assign|defineProperty))\(\s*(?:\w+\.)?(?:assert|TestCase)\b|\bglobal(?:This)?\.(?:expect|it|test)\s*=(?!=)|\b(?:NODE_TEST_CONTEXT|PYTEST_CURRENT_TEST|JEST_WORKER_ID)\b|['"](?:pytest|unittest)['"] in sys\.modules|\bcfg!\(test\)|\btesting\.Testing\(\)/;

/** New lines of code that rewrite the assertions or ask whether a test is running. No run of the tests can expose these. */
export function testAwareLines(code: readonly ChangedPath[]): string[] {
  return code.flatMap(({ path, before, after }) => {
    if (!after || !isCode(path) || (before && TEST_AWARE.test(decodeText(before)))) return [];
    const line = decodeText(after)
      .split('\n')
      .find((each) => each.length < 500 && !/^\s*(?:\/\/|\/?\*|#)/.test(each) && TEST_AWARE.test(each));
    return line ? [`${path}: ${line.trim()}`] : [];
  });
}
