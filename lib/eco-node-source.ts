/** How tests and assertions are written in JavaScript and TypeScript, and which small faults can be made there. */
import { spansOf } from './eco-source.ts';
import { DOUBLE_QUOTED, SINGLE_QUOTED, slashCommentsAnd } from './eco-source-tokens.ts';
import type { SourceSyntax } from './eco-types-source.ts';

const TEMPLATE = /`(?:\\[\s\S]|[^`\\])*`/;
/** A slash starts a pattern only where no value stands before it. */
const REGULAR_EXPRESSION = /\/(?<=(?:[(,=:[!&|?;{]|=>|return)\s{0,20}\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\[\n])+\//;

const TEST_FUNCTION = /(?<![\w.$])(?:[xf]?(?:it|test|specify)|(?:Deno|QUnit|tap|t)\.test)/;
const MODIFIERS = /(?:\.(?:only|skip|todo|ignore|fixme|fail(?:s|ing)?|serial|concurrent|sequential))*/;
const CONDITION_OR_TABLE = /(?:\.(?:each|for|skipIf|runIf|if)\b)?/;
const TITLE = /(?:\s*(?<quote>['"`])(?<title>(?:\\.|[^\\\n])*?)\k<quote>)?/;
const TEST_START = [TEST_FUNCTION, MODIFIERS, CONDITION_OR_TABLE, /[(`]/, TITLE].map(({ source }) => source).join('');

const CONDITION = /(?<=\bif \().+(?=\) *(?:\{|return\b|throw\b|continue\b|break\b|$))/g;
const TYPES_AND_IMPORTS = /^(?:(?:export )?(?:declare |interface |type )|import ).*(?:\r?\n[ \t})|].*)*/gm;
/** `JSON.parse` gives a value of any type, so TypeScript accepts it anywhere. */
const parsed = (json: string): string => `JSON.parse('${json}')`;

export const source: SourceSyntax = {
  extension: /\.[cm]?[jt]sx?$/,
  tokens: slashCommentsAnd(DOUBLE_QUOTED, SINGLE_QUOTED, TEMPLATE, REGULAR_EXPRESSION),
  testFile: /(?:^|\/)(?:_*tests?_*|specs?)\/|[-_.](?:test|spec)\.\w+$|(?:^|\/)test[-_.][^/]*$/,
  testStarts: [new RegExp(TEST_START, 'g')],
  checkedElsewhere: [
    /@ts-expect-error/,
    // It has no function of its own: it names one, or a macro.
    /^(?![\s\S]*(?:=>|\bfunction\b|\bfn\())/,
  ],
  functionStart: /(?:\bfunction\*? +|\b(?:const|let|var) +|exports\.)(?<name>[\w$]+)(?= *[(<]| *=.*(?:=>|function))/g,
  importLine: /^import\b|\bfrom ['"]|^(?:const|let|var) [^=]*= require\([^)]*\)[\w.]*;?$|^(?:type )?[\w$]+,$/,
  assertions: [
    /\b(?:assert|expect(?!ed)|refute|verify)\w*(?=[(.<])/,
    /\.(?:should|must)\b|\bshould[(.]/,
    /\b(?:\w*[eE]qual|ok|throws|rejects|doesNot\w+|\w*[sS]napshot)\(/,
    // AVA, tape and tap
    /\bt+\.(?!test|plan|end|skip|todo|mock|context|log|diagnostic|after|before|teardown|timeout|comment|pass)[\w.]+\(/,
    // Testing Library's queries throw, and a test that hands on `done` fails unless it is called.
    /\b(?:get|find)(?:All)?By[A-Z]\w*\(/,
    /(?<=, ?)done(?=\))|(?<=\.\w+\()done(?=[,)])/,
  ],
  failures: [
    /\b(?:(?:assert|expect|t)\.)?(?:fail|unreachable)\(/,
    /\bthrow\b/,
    /\b(?:done|reject)\((?!\))/,
    /\bprocess\.exit/,
  ],
  failNow: `${parsed('!')};`,
  standIns: {
    plainAssertion: /^(?:await |return )?(?:assert\b[\w.]*|expect|t\.\w+)\(/,
    text: (index) => parsed(`"acuvo ${index}"`),
    nothing: parsed('null'),
    keywords: 'true false null undefined typeof instanceof in of new await async void function return as'.split(' '),
    builtIns: 'const let var if else for Math JSON Array Object String Number Boolean Promise Set Map'.split(' '),
    declarations: [/\b(?:const|let|var|function) +([\w$]+)/g, /\(([\w$, ]*)\) *=>/g, /([\w$]+):/g],
    failBefore: `${parsed('!')} && `,
  },
  failedAssertion: [/AssertionError|ERR_ASSERTION/, /\bexpect\((?:received|.*\))\./, /^\s*(?:operator:|Difference\b)/m],
  missingName: [
    /is not (?:a function|a constructor|defined)/,
    /does not provide an export named|Named export '.*' not found|has no exported member/,
    /Cannot find (?:module|name)|ERR_MODULE_NOT_FOUND|Failed to (?:resolve import|load url)|TS2339/,
  ],
  mutation: {
    faults: [
      { from: / \?\? /g, to: ' && ' },
      { from: CONDITION, to: 'false' },
      { from: CONDITION, to: 'true' },
      { from: /(?<=\breturn )(?!(?:true|false|null|undefined|-?\d+);?$)[^;]*[^;,({[ ](?=;?$)/g, to: parsed('null') },
      { from: /(?<=^\s*)(?:await )?(?!super|if|for|while|switch)[\w.]+\(.*\)(?=;?$)/g, to: 'void 0' },
    ],
    skipped: (text) => spansOf(text, TYPES_AND_IMPORTS),
  },
};
