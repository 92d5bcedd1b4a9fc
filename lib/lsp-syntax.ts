/** Finds a syntax error in JSON or JavaScript without a process. Where it cannot be sure, it says nothing. */
import { compileFunction } from 'node:vm';
import { parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { errorMessage } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { decodeText } from './edit-text.ts';

const blank = (text: string): string => text.replace(/[^\n]/g, ' ');
/** The parts of `import` and `export` statements that a script may not have. */
const MODULE_CLAUSES = [
  /(?:import|export)\b[\w$\s,*{}]{0,4000}?\bfrom(?=\s*['"])/,
  /import(?=\s*['"])/,
  /export\s*\{[\w$\s,]*\}(?!\s*from)/,
  /export(?= +(?:const|let|var|async|function|class)\b)/,
];
const MODULE_CLAUSE = new RegExp(`^[ \\t]*(?:${MODULE_CLAUSES.map(({ source }) => source).join('|')})`, 'gm');
/** In the failing line or the error's message, each is a sign of something that this cannot judge. */
const DIALECT_SIGNS = [
  /<[\w>/%?]|token '<'/, // JSX
  /(?:^|[\s(])@\w/, // a decorator
  /\{[{%]/, // a template
  /\b(?:import|export)\b/, // module syntax left over
  /\b(?:using|accessor)\b|\b(?:with|assert) *\{|regular expression/, // newer than the Node that we run on
];

function thrown(work: () => unknown): Error | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    return error instanceof SyntaxError ? error : undefined;
  }
}

/** Many files named .json may hold comments and trailing commas, or a value on each line. */
function inJson(text: string, path: string): string | undefined {
  const strict = /(?:^|\/)package\.json$/.test(path);
  const plain = strict ? text : plainJson(text);
  const error = thrown(() => JSON.parse(plain));
  if (!error || plain.split('\n').every((line) => !line.trim() || parseJson(line) !== undefined)) return undefined;
  const [, message = errorMessage(error), offset] = /^(.*) in JSON at position (\d+)/.exec(error.message) ?? [];
  return `${offset ? `:${plain.slice(0, Number(offset)).split('\n').length}` : ''} ${oneLine(message, 200)}`;
}

/** Compiles and never runs. Only a script can be compiled here, so a module is first made to look like one. */
function inJavaScript(text: string): string | undefined {
  const compile = (source: string) => thrown(() => compileFunction(source, [], { filename: 'source' }));
  const script = text
    .replace(/^#!/, '//')
    .replace(MODULE_CLAUSE, (clause) => `;${blank(clause)}`)
    .replace(/^([ \t]*)export\s+default\b/gm, '$1;_=')
    .replaceAll('import.meta', 'importmeta');
  const plain = compile(script);
  const awaited = plain && /\bawait\b/.test(script);
  const error = awaited ? compile(`async function _() {${script}\n}`) : plain;
  const line = Number(/^source:(\d+)/.exec(error?.stack ?? '')?.[1]);
  const lines = script.split('\n');
  if (!error || !line || /@flow\b/.test(text)) return undefined;
  if (DIALECT_SIGNS.some((sign) => sign.test(`${lines[line - 1]} ${error.message}`))) return undefined;
  return `:${Math.min(line, lines.length)} ${oneLine(error.message, 200)}`;
}

/** A file that did not pass before the edit is broken already, or in a dialect that this cannot judge. */
export function syntaxError(path: string, before: Buffer | null, after: Buffer): string | undefined {
  const check = (bytes: Buffer) => (path.endsWith('.json') ? inJson : inJavaScript)(decodeText(bytes), path);
  const found = check(after);
  return found && !(before && check(before)) ? `This change brought a syntax error:\n${path}${found}` : undefined;
}
