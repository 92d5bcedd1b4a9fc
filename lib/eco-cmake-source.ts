/** How tests and assertions are written in C and C++, with GoogleTest, Catch2, doctest or `assert`. */
import { DOUBLE_QUOTED, SINGLE_QUOTED, slashCommentsAnd } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

export const source: SourceSyntax = {
  extension: /\.(?:c|cc|cpp|cxx)$/,
  tokens: slashCommentsAnd(/\bR"(?<mark>\w*)\([\s\S]*?\)\k<mark>"/, DOUBLE_QUOTED, SINGLE_QUOTED),
  testStarts: [/^(?:TYPED_)?TEST(?:_[FP])?\(\w+,\s*(?<title>\w+)\)/gm, /^(?:TEST_CASE|SCENARIO)\("(?<title>[^"]*)"/gm],
  checkedElsewhere: [/\bstatic_assert\b/],
  functionStart: /(?:#define|\bvoid|\bbool) +(?<name>\w+)/g,
  importLine: /^#include\b/,
  assertions: [/\b\w*(?:ASSERT|EXPECT|REQUIRE|CHECK|[aA]ssert)\w*\(/],
  failures: [/\b(?:FAIL|ADD_FAILURE|abort|exit)\(/, /\bthrow\b/, /\breturn (?!0;)\S/],
  failNow: '__builtin_trap();',
  failedAssertion: [/: Failure$|FAILED:|Assertion .* failed/m],
  missingName: [/was not declared|undeclared|no member named|undefined reference/],
};
