/** How tests and assertions are written in Java and Kotlin. */
import { DOUBLE_QUOTED, SINGLE_QUOTED, slashCommentsAnd, TRIPLE_QUOTED } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

export const source: SourceSyntax = {
  extension: /\.(?:java|kt)$/,
  tokens: slashCommentsAnd(TRIPLE_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED),
  testFile: /Tests?\.\w+$/,
  testStarts: [/@(?:Parameterized|Repeated)?Test\b[\s\S]{0,2000}?\b(?:void|fun) +`?(?<title>[\w ]+?)`? *(?=\()/g],
  checkedElsewhere: [/@Test *\( *expected/],
  functionStart: /\b(?:void|fun|static [\w<>[\], ]+?) (?<name>\w+)(?=\()/g,
  importLine: /^import /,
  assertions: [/\b(?:assert|expect(?!ed)|verify|should|andExpect)\w*/],
  failures: [/\bfail\(/, /\bthrow\b/],
  // The same words in both languages.
  failNow: 'java.util.Objects.requireNonNull(null);',
  failedAssertion: [/Assertion(?:Failed)?Error|ComparisonFailure/],
  missingName: [/cannot find symbol|package \S+ does not exist|Unresolved reference|cannot be applied to given types/],
};
