/** How tests and assertions are written in Ruby. */
import { DOUBLE_QUOTED, SINGLE_QUOTED } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

const HEREDOC = /<<[~-]['"]?(?<mark>[A-Z_]+)\b[\s\S]*?\n[ \t]*\k<mark>\b/;
const REGULAR_EXPRESSION = /\/(?<=(?:[(,=~]|match) ?\/)(?:\\.|[^/\\\n])+\//;
const STRINGS = [HEREDOC, DOUBLE_QUOTED, SINGLE_QUOTED, REGULAR_EXPRESSION].map(({ source }) => source).join('|');

export const source: SourceSyntax = {
  extension: /\.rb$/,
  tokens: new RegExp(`(#.*)|${STRINGS}`, 'g'),
  testFile: /(?:_test|_spec|(?:^|\/)(?:test|spec)_(?!helper)[^/]+)\.rb$/,
  testStarts: [
    /\bdef +(?<title>test_\w+)/g,
    /(?<=^[ \t]*)(?:x?(?:it|specify|example|scenario)|test)(?:[ (]+(?<quote>['"])(?<title>.*?)\k<quote>| (?=\{|do\b))/gm,
  ],
  functionStart: /\bdef +(?:self\.)?(?<name>\w+)/g,
  importLine: /^require(?:_relative)?\b/,
  assertions: [/\b(?:assert|refute|expect(?!ed\b)|is_expected|should|must|wont|verify)\w*/],
  failures: [/\b(?:flunk|fail|raise)\b/],
  failNow: 'raise "acuvo";',
  failedAssertion: [/^\s*(?:Expected\b|expected:? |--- expected)/m],
  missingName: [
    /undefined (?:local variable or )?method(?!.* for nil)|uninitialized constant|unknown keyword|cannot load such file/,
  ],
};
