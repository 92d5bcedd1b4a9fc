/** How tests and assertions are written in Rust, and which small faults can be made there. */
import { testItems } from './eco-rust-inline-tests.ts';
import { slashCommentsAnd } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

const RAW_STRING = /\bb?r(?<hashes>#*)"[\s\S]*?"\k<hashes>/;
const STRING = /"(?:\\[\s\S]|[^"\\])*"/;
/** A lone quote starts a lifetime. */
const CHARACTER = /'(?:\\.[^'\n]*|[^'\\\n])'/;

export const source: SourceSyntax = {
  extension: /\.rs$/,
  tokens: slashCommentsAnd(RAW_STRING, STRING, CHARACTER),
  testFile: /(?:^|\/)tests\/[^/]+\.rs$/,
  testsBesideCode: testItems,
  testStarts: [/#\[(?:\w+::)*(?:rs)?test\b[^\]]*\]\s*(?:#\[[^\n]*\]\s*)*(?:pub )?(?:async )?fn (?<title>\w+)/g],
  checkedElsewhere: [/#\[should_panic/, /\btrybuild\b/],
  functionStart: /(?:\bfn|\bmacro_rules!) +(?<name>\w+)/g,
  importLine: /^(?:pub )?use /,
  assertions: [/\b\w*assert\w*(?=!|\(|::<)/, /\.(?:unwrap_err|expect_err)\(/, /\bexpect(?:_file)?!/],
  failures: [/\b(?:panic|unreachable|bail)!/],
  failNow: 'assert!(false);',
  failedAssertion: [/\bassertion (?:.* )?failed/],
  missingName: [/error\[E0(?:061|412|422|425|432|433|531|560|599|609)\]/, /cannot find macro/],
  mutation: {
    faults: [
      { from: /(?<=\bif )(?!let\b).+(?= \{$)/g, to: 'false && ($&)' },
      { from: /(?<=^\s*)(?:[\w.:]+\(.*\)|[\w.]+ [-+*|]?= .*);$/g, to: 'if false { $& }' },
      { from: /(?<=^\s*(?:pub\S* )?fn .*\) -> (?!&|impl).* \{)$/g, to: ' if true { return Default::default(); }' },
      { from: /\.\.=/g, to: '..' },
      { from: /\.min\(/g, to: '.max(' },
      { from: /\.max\(/g, to: '.min(' },
    ],
    skipped: testItems,
  },
};
