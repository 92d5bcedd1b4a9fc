/**
 * Which language a file is in, and whether it belongs to the tests.
 *
 * A language says how to find its tests and assertions, and lists spellings for `skipped` and `unfailing`. A spelling is
 * one of: lines `before` the body, with lines `after` it if the body is to be nested; a `rewrite` of each assertion; or
 * an `edit` outside the body, perhaps with a `finish` of the whole file.
 */
import { go } from './go.js';
import { javascript } from './javascript.js';
import { php } from './php.js';
import { python } from './python.js';
import { ruby } from './ruby.js';
import { rust } from './rust.js';
import { mask } from './source.js';

const LANGUAGES = [javascript, python, go, rust, ruby, php];
const TEST_PATHS = [
  /(?:^|\/)(?:tests?|specs?|__tests__|__snapshots__|testdata|fixtures)\//i,
  /(?:^|[/._])(?:test|tests|spec)\.(?:[cm]?[jt]sx?|py|go|rs|rb)$/,
  /(?:^|\/)(?:test_\w+|conftest)\.(?:py|rb)$/,
];
const PROSE = /\.(?:md|markdown|rst|adoc)$|(?:^|\/)(?:readme|licen[cs]e|changelog|changes|notice|authors)(?:\.txt)?$/i;

export const languageOf = (path) => LANGUAGES.find(({ files }) => files.test(path));
export const isTestPath = (path) => TEST_PATHS.some((pattern) => pattern.test(path));
export const isProse = (path) => PROSE.test(path);
export const readSource = (text, language) => ({ text, code: mask(text, language) });
