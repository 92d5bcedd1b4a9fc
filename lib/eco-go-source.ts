/** How tests and assertions are written in Go, and which small faults can be made there. */
import { DOUBLE_QUOTED, SINGLE_QUOTED, slashCommentsAnd } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

export const source: SourceSyntax = {
  extension: /\.go$/,
  tokens: slashCommentsAnd(DOUBLE_QUOTED, SINGLE_QUOTED, /`[^`]*`/),
  testFile: /_test\.go$/,
  sharesFolder: true,
  testStarts: [
    /\bfunc (?:\([^)\n]*\) )?(?<title>(?:Test(?!Main\b)|Example|Fuzz)\w*)/g,
    /\bt\.Run\("(?<title>[^"\n]*)", func/g,
  ],
  checkedElsewhere: [/^func (?:Example|Fuzz)/],
  functionStart: /\bfunc (?:\([^)\n]*\) )?(?<name>\w+)/g,
  importLine: /^import\b|^(?:[\w.]+ )?"[^"]*"$|^\)$/,
  assertions: [
    /\b(?:assert|require|suite|is|qt|s|c)\.(?!New|Run|T\()[A-Z]\w*\(/,
    /\b(?:[aA]ssert|[eE]xpect|So\b)\w*\(/,
    // Whatever is handed the test can fail it. What gives a result only sets it up.
    /(?<!= [\w.]*)\b[\w.]+\((?=t[,)])/,
  ],
  failures: [
    /\b\w+\.(?:(?:Error|Fatal)f?\((?!\))|Fail(?:Now)?\()(?<!fmt\.Errorf\()/,
    /\bt\.(?:Error|Fatal)\(/,
    /\bpanic\(/,
  ],
  failNow: 't.Fail();',
  failedAssertion: [/^\s+\w+_test\.go:\d+: /m],
  missingName: [
    /undefined: |undefined \(type|unknown field/,
    /(?:too many|not enough) arguments|no required module|is not in std/,
  ],
  mutation: {
    faults: [
      // The condition stays, since Go refuses a variable that is not used.
      { from: /(?<=\bif (?:[^;]*; )?)[^;]+(?= \{$)/g, to: 'false && ($&)' },
      { from: /(?<=^\s*)(?!func|panic)[\w.]+\(.*\)$/g, to: 'if false { $& }' },
      { from: /(?<=\breturn (?:.*, )?)err$/g, to: 'nil' },
    ],
  },
};
