/** How tests and assertions are written in C#. */
import { DOUBLE_QUOTED, SINGLE_QUOTED, slashCommentsAnd, TRIPLE_QUOTED } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

export const source: SourceSyntax = {
  extension: /\.cs$/,
  tokens: slashCommentsAnd(TRIPLE_QUOTED, /@"(?:""|[^"])*"/, DOUBLE_QUOTED, SINGLE_QUOTED),
  testFile: /Tests?\.cs$/,
  testStarts: [/\[(?:Fact|Theory|Test(?:Case|Method)?)\b[\s\S]{0,2000}?\b(?:void|Task) +(?<title>\w+)/g],
  checkedElsewhere: [/\bExpected(?:Exception|Result)\b/],
  functionStart: /\b(?:void|Task|static [\w<>[\], ]+?) (?<name>\w+)(?=[(<])/g,
  importLine: /^using /,
  assertions: [/\b\w*Assert\w*(?=[.(])/, /\b(?:Should|Verify|Received)\w*(?=[.(<])/],
  failures: [/\bAssert\.Fail\(/, /\bthrow\b/],
  failNow: 'int.Parse("acuvo");',
  failedAssertion: [/Assert\.\w+(?:\(\))? (?:Failure|failed)|^\s*Expected\b/m],
  missingName: [/error CS(?:0103|0117|0234|0246|1061|1501)/],
};
