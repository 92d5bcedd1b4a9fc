/** How tests and assertions are written in PHP. */
import { slashCommentsAnd } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

const HEREDOC = /<<<['"]?(?<mark>\w+)[\s\S]*?\n[ \t]*\k<mark>\b/;

export const source: SourceSyntax = {
  extension: /\.php$/,
  tokens: slashCommentsAnd(HEREDOC, /"(?:\\[\s\S]|[^"\\])*"/, /'(?:\\[\s\S]|[^'\\])*'/),
  testFile: /Test\.php$/,
  testStarts: [
    /\bfunction +(?<title>test\w*)/g,
    /#\[Test\][^{;]{0,500}?\bfunction +(?<title>\w+)/g,
    /^(?:it|test)\((?<quote>['"])(?<title>.*?)\k<quote>/gm,
  ],
  functionStart: /\bfunction +(?<name>\w+)/g,
  importLine: /^use /,
  assertions: [/(?<!\$)\b(?:assert|expect(?!NotToPerform)|should)\w*\(/],
  failures: [/(?:->|::)fail\(/, /\bthrow\b/],
  failNow: "throw new \\Exception('acuvo');",
  failedAssertion: [/Failed asserting/],
  missingName: [/Call to undefined|(?:Class|Interface) .* not found|Undefined constant|Unknown named parameter/],
};
