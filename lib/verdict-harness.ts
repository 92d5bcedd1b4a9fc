/**
 * Sorts a run's changes into the code under test and everything else that decides a test's result. This only chooses what
 * to put back in a scratch copy. Whether a change mattered is found by running the tests there.
 */
import { lstatSync, readlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isCode, isManifest, isProse } from './core-file-kind.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { isObject, parseJson } from './core-json.ts';
import { ok } from './core-result.ts';
import { decodeText } from './edit-text.ts';
import { readBytes } from './sys-file.ts';
import { withOriginalTests } from './verdict-inline-tests.ts';
import { MAX_EDIT_BYTES } from './workspace-files.ts';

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

const TEST_FOLDER =
  /(?:^|\/)(?:_*(?:tests?|specs?|mocks?|fixtures?|snapshots?)_*|test[-_]?(?:data|utils?|helpers?|support|cases)|e2e|goldens?|expected|cypress)\//i;
const TEST_FILE =
  /(?:^|\/)(?:(?:run[-_]?)?tests?(?:[-_.][^/]*|utils?\.\w+|helpers?\.\w+)?|[^/]*[-_.](?:tests?|spec|test-d)\.\w+|[^/]*Tests?\.(?:java|kt)|(?:expected|golden|fixtures?|assert(?:ions|-\w+|_\w+)?)(?:[-_.][^/]*)?|[^/]*\.(?:snap|golden|expected)|conftest\.py)$/;
const TEST_IMPORT =
  /(?:from |require\()['"](?:node:test|vitest|@jest\/globals|chai|mocha|tape?|ava)['"]|^(?:import|from) (?:pytest|unittest)\b(?!\.mock| import mock)/m;
const SETUP =
  /(?:^|\/)(?:\.[^/]+|[^/]*\.(?:config|conf|setup|workspace)\.\w+|setup[-_]?[tT]ests\.\w+|[jt]sconfig[^/]*\.json|(?:pytest|tox|mypy)\.(?:ini|toml)|(?:GNUm|[Mm])akefile|Rakefile|bunfig\.toml|(?:(?:site|user)customize|pytest|unittest|noxfile)\.py|[^/]*\.pth)$|(?:^|\/)(?:node_modules|site-packages|vendor|\.cargo|\.mvn|_?pytest|unittest)\//;
const LOCK = /(?:[-.]lock(?:\.\w+|b)?|(?:^|\/)go\.sum|(?:^|\/)\.git(?:ignore|attributes))$|^\.github\//;
const CHECKER = /check|verif|valid|accept|smoke|assert|runner|harness|grade|\bci\b/i;
const PRODUCT_DATA =
  /\.(?:s?css|less|sql|graphql|proto|ejs|hbs|pug|j2|jinja2?|tmpl|tpl|erb|svg)$|(?:^|\/)(?:src|lib|app|locales?|i18n|templates?|views|public|static|assets|migrations)\//;
const GIVEN_DATA = /\.(?:csv|tsv|jsonl|ndjson)$|(?:^|\/)(?:data|inputs?|samples?)\//;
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

/** `named` holds the commands being judged, with their scripts: a checker that they start is a test too. */
function sideOf({ path, before, after }: ChangedPath, named: string): 'tests' | 'setup' | 'code' | 'mixed' {
  if (/(?:^|\/)(?:node_modules|site-packages)\//.test(path)) return 'setup';
  if (TEST_FOLDER.test(path) || TEST_FILE.test(path)) return 'tests';
  if (LOCK.test(path)) return 'code';
  if (SETUP.test(path)) return 'setup';
  if (isManifest(path)) return 'mixed';
  if (isCode(path)) {
    const isChecker = CHECKER.test(basename(path)) && named.includes(basename(path));
    return isChecker || TEST_IMPORT.test(decodeText(before ?? after ?? Buffer.alloc(0))) ? 'tests' : 'mixed';
  }
  // A new file that is not test data is there because the new code needs it.
  return !before || isProse(path) || (PRODUCT_DATA.test(path) && !GIVEN_DATA.test(path)) ? 'code' : 'tests';
}

export function sortChanges(changed: readonly ChangedPath[], named: string): Sorted {
  const sorted: Sorted = { tests: new Map(), setup: new Map(), code: [] };
  for (const change of changed) {
    const { path, original } = change;
    const side = sideOf(change, named);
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

export const isTestFile = (path: string): boolean => TEST_FOLDER.test(path) || TEST_FILE.test(path);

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
