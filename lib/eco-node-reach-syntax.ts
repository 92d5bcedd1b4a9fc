/** What the text of JavaScript and TypeScript shows, for the verdict on what a check reached. */
import { posix } from 'node:path';
import { annotationPattern } from './eco-source.ts';
import type { Syntax } from './eco-types-reach.ts';

const TYPE_STATEMENT = /^(?:(?:export )?(?:declare |interface |type )|import type ).*(?:\r?\n[ \t})|].*)*/gm;
const ANNOTATION = annotationPattern(['string', 'number', 'boolean', 'void', 'unknown', 'any']);

const NAME = String.raw`(#?[\w$]+)`;
const GENERICS = String.raw`(?:<[^\n(]*>)?`;
const PARAMETERS = String.raw`${GENERICS}\((?:[^()]|\([^()]*\)){0,2000}\)`;
const TYPE = String.raw`(?::[^=;\n]+)?`;
const ARROW = String.raw`(?:${PARAMETERS}${TYPE}|[\w$]+) *=>`;
const HOLDER = String.raw`(?:(?:export )?(?:const|let|var) |(?:[\w$]+\.)+)`;
const MODIFIERS = String.raw`(?:(?:public|private|protected|override|readonly|static|async|get|set) |\* ?)*`;
const NO_KEYWORD = String.raw`(?!(?:if|for|while|switch|catch|with|function|return|constructor)\b)`;
const FUNCTION_HEADERS = [
  // function name(
  `(?:export )?(?:default )?(?:async )?function[ *]+${NAME}`,
  // const name = () =>, exports.name = function, and a field of a class
  String.raw`(?:${HOLDER}|${MODIFIERS})${NAME}${TYPE} *=\s*(?:async ?)?(?:function[ *]*\(|${ARROW})`,
  // name: function (, and name: () => {. Without the brace it may be a type.
  String.raw`${NAME}: *(?:async ?)?(?:function[ *]*\(|${ARROW} *\{)`,
  // A method
  String.raw`${MODIFIERS}${NO_KEYWORD}${NAME} ?${PARAMETERS}${TYPE} *\{`,
];

function withoutTypes(path: string, code: string): string {
  if (/\.[cm]?jsx?$/.test(path)) return code;
  return code.replace(TYPE_STATEMENT, '').replace(ANNOTATION, '');
}

/** A path as an import may spell it. */
const moduleOf = (path: string): string => path.replace(/\.[cm]?[jt]sx?$/, '').replace(/(?:^|\/)index$|\/$|^\.$/, '');

function imports(importer: string, code: string, path: string): boolean {
  const quoted = Array.from(code.matchAll(/['"]([\w./@-]*[./][\w./@-]*)['"]/g), ([, name = '']) => name);
  return quoted.some((name) => moduleOf(posix.join(posix.dirname(importer), name)) === moduleOf(path));
}

export const syntax: Syntax = {
  tokens: /(\/\/.*|\/\*[\s\S]*?\*\/)|\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`/g,
  withoutTypes,
  indentMatters: false,
  functionHeaders: FUNCTION_HEADERS.map((header) => new RegExp(String.raw`^[ \t]*${header}`, 'gm')),
  imports,
  mainGuards: [
    /^(?=.*(?:[=!]=|endsWith)).*(?:require\.main\b(?![.?])|process\.argv\[1\]).*/m,
    /^.*import\.meta\.url(?: [=!]=|\) [=!]=|\.endsWith).*/m,
    /^.*(?:!module\.parent|import\.meta\.main)\b.*/m,
  ],
  readsArguments: /\b(?:process\.argv|argparse)\b/,
  actsAtTop: [/^(?:await )?[\w.]*\(/m, /^(?:if|for|try|switch|with)\b/m, /\bfunction main\(/],
  opensFiles: /child_process|execa|subprocess|readFile|\bopen\(/,
  evaluates: [/['"](?:node:)?vm['"]/, /(?<![.\w])eval\(/, /\bFunction\(/, /\brunScripts\b/, /^\s*exec\(.*read/m],
  exitsAtTop: /^(?:process\.)?exit\(0?\)/m,
  quotedImport: /\b(?:from|import|require|mock)\s*\(?\s*['"][^'"\n]*['"]/g,
  generatedMark: /^\/\/# sourceMappingURL=/m,
};
