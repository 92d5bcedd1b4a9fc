/** How tests and assertions are written in Python, and which small faults can be made there. */
import { spansOf } from './eco-source.ts';
import { DOUBLE_QUOTED, SINGLE_QUOTED, TRIPLE_QUOTED } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

const STRINGS = [TRIPLE_QUOTED, /'''[\s\S]*?'''/, DOUBLE_QUOTED, SINGLE_QUOTED].map(({ source }) => source).join('|');
const NEVER_RUN = /^(?:import |from |def |if TYPE_CHECKING|if __name__)(?:.*\(\r?\n[^)]*\))?.*|^[ \t]*@.*/gm;

export const source: SourceSyntax = {
  extension: /\.py$/,
  tokens: new RegExp(`(#.*)|(?:\\b[rbfuRBFU]{1,2})?(?:${STRINGS})`, 'g'),
  testFile: /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/,
  testStarts: [/\b(?:async +)?def +(?<title>test\w*)/g],
  functionStart: /\bdef +(?<name>\w+)/g,
  importLine: /^(?:import|from) |^\w+,$|^\)$/,
  assertions: [
    /\b_*assert\w*/,
    /\b(?:raises|warns|deprecated_call|expect|verify)\w*\(/,
    /\.(?:should|fnmatch_lines|check|test(?:mod|file))\b/,
  ],
  failures: [/\b(?:pytest|self)\.fail\(/, /\braise\b/, /\bassert (?:False|0)\b(?! *[=!<>io])/, /\bsys\.exit\(/],
  failNow: 'assert False;',
  standIns: {
    plainAssertion: /^(?:assert\b|self\.assert(?!Raises|Warns|Logs)\w+\()/,
    text: (index) => `str('acuvo ${index}')`,
    nothing: '{}.get(0)',
    keywords: 'True False None and or not in is if else for lambda await'.split(' '),
    builtIns: 'def return len sum min max abs sorted range list dict set str int float bool'.split(' '),
    declarations: [/\b(?:def|for|lambda) +([\w, ]+?)(?=[(:]| in )/g, /^[ \t]*(\w+) = /gm],
  },
  failedAssertion: [/AssertionError|^E +assert\b|DID NOT (?:RAISE|WARN)/m],
  missingName: [
    /ImportError|ModuleNotFoundError|NameError/,
    /(?<!'NoneType' object )has no attribute|unexpected keyword argument/,
  ],
  mutation: {
    faults: [
      { from: /\band\b/g, to: 'or' },
      { from: /\bor\b/g, to: 'and' },
      { from: /\bTrue\b/g, to: 'False' },
      { from: /\bFalse\b/g, to: 'True' },
      { from: /\bnot /g, to: '' },
      { from: /\bis (?!not\b)/g, to: 'is not ' },
      { from: /(?<=^\s*(?:el)?if ).+(?=:$)/g, to: 'False' },
      { from: /(?<=\breturn )(?!(?:True|False|None|-?\d+)$).*[^,({[ ]$/g, to: 'None' },
      { from: /(?<=^\s*)(?:await )?[\w.]+\(.*\)$/g, to: 'None' },
    ],
    skipped: (text) => spansOf(text, NEVER_RUN),
  },
};
