/** What a file is, judged by its name: by the adapters' rows, and by conventions that no one adapter owns. */
import { matchesAny } from './core-glob.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { FileKinds } from './eco-types-tests.ts';

/** What all languages share, and the languages that have no adapter. */
const COMMON: FileKinds = {
  source: [/\.(?:swift|sh|html)$/i],
  manifest: [],
  test: [
    // test.sh, tests_cart.py, run-tests.js, testutils.py
    /^(?:run[-_]?)?tests?(?:[-_.].*|utils?\.\w+|helpers?\.\w+)?$/s,
    // cart.test.js, cart_test.go, cart_spec.rb
    /[-_.](?:tests?|spec)\.\w+$/,
    // What tests expect, and what asserts for them.
    /^(?:expected|golden|fixtures?|assert(?:ions|-\w+|_\w+)?)(?:[-_.].*)?$/s,
    /\.(?:snap|golden|expected)$/,
  ],
  testFolder: [
    /^_*(?:tests?|specs?|mocks?|fixtures?|snapshots?)_*$/i,
    /^test[-_]?(?:data|utils?|helpers?|support|cases)$/i,
    /^(?:e2e|goldens?|expected)$/i,
  ],
  setup: [/^\../, /\.(?:config|conf|setup|workspace)\.\w+$/],
  setupFolder: [/^vendor$/],
  lock: [/[-.]lock(?:\.\w+|b)?$/],
};

const PROSE = [
  /\.(?:md|markdown|rst|adoc)$/i,
  /(?:^|\/)(?:readme|changelog|changes|contributing|notes|todo)(?:\.txt)?$/i,
  /(?:^|\/)(?:licen[cs]e|notice|authors|copying)(?:\.txt)?$/i,
  /(?:^|\/)docs?\/.*\.txt$/i,
];

const DOCUMENTATION = [
  /(?:^|\/)(?:readme|changelog|changes|history|contributing|notes|todo|roadmap|security|agents|claude)\b[^/]*$/i,
  /(?:^|\/)(?:licen[cs]e|notice|authors|copying)\b[^/]*$/i,
  /(?:^|\/)(?:docs?|\.github|\.changeset)\//i,
];

function isNameOf(kind: keyof FileKinds, name: string): boolean {
  return matchesAny(name, COMMON[kind]) || ECOSYSTEMS.some(({ tests }) => matchesAny(name, tests.files[kind]));
}

function isFileOf(kind: keyof FileKinds, path: string): boolean {
  return isNameOf(kind, path.slice(path.lastIndexOf('/') + 1));
}

function isUnder(kind: keyof FileKinds, path: string): boolean {
  const folders = path.split('/').slice(0, -1);
  return folders.some((name) => isNameOf(kind, name));
}

/** Judges the last part of the path alone: a helper in a folder of tests does not count. */
export const isTestFileName = (path: string): boolean => isFileOf('test', path);
export const isTestFile = (path: string): boolean => isTestFileName(path) || isUnder('testFolder', path);
export const isCode = (path: string): boolean => isFileOf('source', path);
export const isManifest = (path: string): boolean => isFileOf('manifest', path);
export const isTestSetup = (path: string): boolean => isFileOf('setup', path) || isUnder('setupFolder', path);
export const isRunnerConfig = (path: string): boolean => isFileOf('runnerConfig', path);
export const isInstalled = (path: string): boolean => isUnder('installedFolder', path);
export const isLockFile = (path: string): boolean => isFileOf('lock', path);
export const isProse = (path: string): boolean => matchesAny(path, PROSE);
/** Prose that is there for people alone. Other prose, such as a prompt or a template, may be read by the code. */
export const isDocumentation = (path: string): boolean => isProse(path) && matchesAny(path, DOCUMENTATION);
/** It cannot change which tests there are. */
export const isBeyondTests = (path: string): boolean =>
  (isDocumentation(path) && !isTestFile(path)) || /^\.github\/.*\.ya?ml$/.test(path);
export const isReadme = (path: string): boolean => /(?:^|\/)readme(?:\.\w+)?$/i.test(path);
