/** Finds a syntax error in JSON or JavaScript without a process. Where it cannot be sure, it says nothing. */
import { compileFunction } from 'node:vm';
import { anyOf, matchesAny } from './core-glob.ts';
import { parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { errorMessage } from './core-result.ts';
import { oneLine, shownName } from './core-text.ts';
import { isCode, isProse } from './eco-files.ts';
import { decodeText } from './edit-text.ts';

const blank = (text: string): string => text.replace(/[^\n]/g, ' ');
/** The parts of `import` and `export` statements that a script may not have. */
const MODULE_CLAUSES = [
  /(?:import|export)\b[\w$\s,*{}]{0,4000}?\bfrom(?=\s*['"])/,
  /import(?=\s*['"])/,
  /export\s*\{[\w$\s,]*\}(?!\s*from)/,
  /export(?= +(?:const|let|var|async|function|class)\b)/,
];
const MODULE_CLAUSE = new RegExp(`^[ \\t]*${anyOf(...MODULE_CLAUSES)}`, 'gm');
/** In the failing line or the error's message, each is a sign of something that this cannot judge. */
const DIALECT_SIGNS = [
  /<[\w>/%?]|token '<'/, // JSX
  /(?:^|[\s(])@\w/, // a decorator
  /\{[{%]/, // a template
  /\b(?:import|export)\b/, // module syntax left over
  /\b(?:using|accessor)\b|\b(?:with|assert) *\{|regular expression/, // newer than the Node that we run on
];

const MAX_SCRIPT_CHARS = 2_000_000;
/** Files whose readers are known to allow comments and trailing commas. */
const JSON_WITH_COMMENTS = [
  /\.(?:jsonc|code-workspace)$/,
  /(?:^|\/)(?:[tj]sconfig[^/]*|deno|biome|turbo|appsettings[^/]*|\.?devcontainer)\.json$/,
  /(?:^|\/)\.(?:eslintrc|babelrc|swcrc|jshintrc)(?:\.json)?$/,
  /(?:^|\/)\.vscode\//,
];
/** Formats of which JSON is only one spelling. */
const LOOSER_THAN_JSON = [/\.(?:ya?ml|json5|txt|log)$/i];

interface JsonDialect {
  /** Comments and trailing commas are allowed. */
  comments: boolean;
  valuePerLine: boolean;
}

function thrown(work: () => unknown): Error | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    return error instanceof SyntaxError ? error : undefined;
  }
}

function inJson(text: string, { comments, valuePerLine }: JsonDialect): string | undefined {
  const plain = comments ? plainJson(text) : text;
  const error = thrown(() => JSON.parse(plain));
  const isValue = (line: string): boolean => !line.trim() || parseJson(line) !== undefined;
  if (!error || (valuePerLine && plain.split('\n').every(isValue))) return undefined;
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
  if (matchesAny(`${lines[line - 1]} ${error.message}`, DIALECT_SIGNS)) return undefined;
  return `:${Math.min(line, lines.length)} ${oneLine(error.message, 200)}`;
}

/** A file under any name is held to plain JSON if it was that, as a notebook is. */
function jsonDialectOf(path: string, before: string | undefined): JsonDialect | undefined {
  if (isCode(path) || isProse(path) || matchesAny(path, LOOSER_THAN_JSON)) return undefined;
  const wasPlainJson = before !== undefined && /^\s*[[{]/.test(before) && parseJson(before) !== undefined;
  if (/\.(?:jsonl|ndjson)$/.test(path)) return { comments: false, valuePerLine: true };
  if (matchesAny(path, JSON_WITH_COMMENTS)) return { comments: true, valuePerLine: false };
  if (wasPlainJson || /(?:^|\/)package\.json$|\.ipynb$/.test(path)) return { comments: false, valuePerLine: false };
  return path.endsWith('.json') ? { comments: true, valuePerLine: true } : undefined;
}

function checkerFor(path: string, before: Buffer | null): ((text: string) => string | undefined) | undefined {
  if (/\.[cm]?js$/.test(path)) return (text) => (text.length <= MAX_SCRIPT_CHARS ? inJavaScript(text) : undefined);
  const dialect = jsonDialectOf(path, before ? decodeText(before) : undefined);
  return dialect && ((text) => inJson(text, dialect));
}

/** A file that did not pass before the edit is broken already, or in a dialect that this cannot judge. */
export function syntaxError(path: string, before: Buffer | null, after: Buffer): string | undefined {
  const check = checkerFor(path, before);
  const found = check?.(decodeText(after));
  if (!found || (before && check?.(decodeText(before)))) return undefined;
  return `This change brought a syntax error:\n${shownName(path)}${found}`;
}
