/** Learns which Python a check ran, through a start-up module that makes each process log what it loads and enters. */
import { writeFileSync } from 'node:fs';
import { basename, delimiter, join, posix } from 'node:path';
import { siteCustomize } from './eco-python-reach-hook.ts';
import { bracketsOpenedBy, definitionsIn } from './eco-reach-text.ts';
import { annotationPattern, blank } from './eco-source.ts';
import type {
  DeclaredCommand,
  Definition,
  Language,
  Load,
  ProcessRecord,
  RecordFile,
  Syntax,
  Watch,
  WatchedCommand,
} from './eco-types-reach.ts';
import { textOf } from './sys-file.ts';

/**
 * One line of the log. `load` and `main` have a path, then the ways in which that load is seen. `call` has a path, a name and
 * a line. `marks` has a path, the file of marks, each `line:mark` and each `function:line:mark`. `coarse` says that calls
 * went unwatched, and `blind` that loads did.
 */
interface Fact {
  kind: string;
  path: string;
  details: string[];
}

/** What the marks of one file show. */
interface Marked {
  lines: { line: number; ran: boolean }[];
  functions: { name: string; line: number; ran: boolean }[];
}

const TYPE_STATEMENT = /^(?:type |from (?:typing|__future__) ).*(?:\r?\n[ \t})|].*)*/gm;
const ANNOTATION = annotationPattern(['str', 'int', 'float', 'bool', 'bytes', 'list', 'dict', 'set', 'tuple', 'any']);
const LONG_STRING = String.raw`"""[\s\S]*?"""|'''[\s\S]*?'''`;
const SHORT_STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const COMMENT_OR_DOCSTRING = String.raw`#.*|^[ \t]*r?(?:${LONG_STRING})`;

const IMPORT = /^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*|.*)/gm;

/** An import that is not relative may start from the root, from `src/` or from the importer's own folder. */
function imports(importer: string, code: string, path: string): boolean {
  const module = path.replace(/(?:\/__init__)?\.py$/, '');
  const own = posix.dirname(importer);
  return [...code.matchAll(IMPORT)].some(([, dots = '', parent = '', list = '']) => {
    const names = list.split(',').map((item) => /[\w.]+/.exec(item)?.[0] ?? '');
    const starts = dots ? [posix.join(own, '../'.repeat(dots.length - 1))] : ['.', 'src', own];
    const dotted = [parent, ...names.map((name) => `${parent}.${name}`)];
    return starts.some((start) => dotted.some((name) => posix.join(start, ...name.split('.')) === module));
  });
}

const syntax: Syntax = {
  tokens: new RegExp(`(${COMMENT_OR_DOCSTRING})|${LONG_STRING}|${SHORT_STRING}`, 'gm'),
  withoutTypes: (_path, code) => code.replace(TYPE_STATEMENT, '').replace(ANNOTATION, ''),
  indentMatters: true,
  functionHeaders: [/^[ \t]*(?:async +)?def +([^\s([]+)/gm],
  emptyFunction: /^[^(]*\((?:[^()]|\([^()]*\))*\)[^:]*:\s*(?:pass|\.\.\.)?$/,
  imports,
  mainGuards: [/^if[ (]+(?:.*== *)?__name__\b.*/m],
  deadGuard: /^if\b(?!.*==.*__main__['"]).*__name__.*(?:\r?\n(?![^\s]).*)*/m,
  readsArguments: /\b(?:sys\.argv|argparse)\b/,
  actsAtTop: [/^(?:await )?[\w.]*\(/m, /^(?:if|for|try|with)\b/m, /\bdef main\(/],
  opensFiles: /subprocess|\bos\.(?:system|popen)|read_text|\bopen\(/,
  evaluates: [/(?<![.\w])eval\(/, /^\s*exec\(.*read/m],
  exitsAtTop: /^(?:sys\.|os\._)?exit\(0?\)/m,
};

function watch({ root, folder, stepEnv, userEnv, text, changed }: WatchedCommand): Watch {
  writeFileSync(join(folder, 'sitecustomize.py'), siteCustomize(root, changed));
  const PYTHONPATH = [folder, stepEnv.PYTHONPATH ?? userEnv.PYTHONPATH].filter(Boolean).join(delimiter);
  return { env: { PYTHONPATH }, evaded: /PYTHONPATH ?:?=|python\S* -[ISE]/.test(text) };
}

function readFact(text: string): Fact {
  const [kind = '', path = '', ...details] = text.split('\0');
  return { kind, path, details };
}

function readMarks({ details: [file = '', lines = '', functions = ''] }: Fact, folder: string): Marked {
  const marks = textOf(join(folder, basename(file)));
  const ran = (mark: string | undefined): boolean => marks[Number(mark)] !== '0';
  const rowsIn = (words: string): string[][] => (words ? words.split(' ').map((word) => word.split(':')) : []);
  return {
    lines: rowsIn(lines).map(([line, mark]) => ({ line: Number(line), ran: ran(mark) })),
    functions: rowsIn(functions).map(([name = '', line, mark]) => ({ name, line: Number(line), ran: ran(mark) })),
  };
}

/** The lines of each statement, or of the header of one that holds others. Brackets, `\` and long strings join them. */
function statementsIn(text: string): number[][] {
  // A line that ends inside a string is made to look continued.
  const code = text.replace(syntax.tokens, (token) => blank(token).replaceAll('\n', '\\\n'));
  const statements: number[][] = [];
  let depth = 0;
  let isContinued = false;
  for (const [index, line] of code.split('\n').entries()) {
    if (depth <= 0 && !isContinued) statements.push([]);
    statements.at(-1)?.push(index + 1);
    depth += bracketsOpenedBy(line);
    isContinued = /\\\r?$/.test(line);
  }
  return statements;
}

/** Whole statements, since not every line of one has a mark. */
function unrunLinesOf(text: string, marked: readonly Marked[]): number[] {
  const lines = marked.flatMap((each) => each.lines);
  const known = new Set(lines.map(({ line }) => line));
  const ran = new Set(lines.filter((each) => each.ran).map(({ line }) => line));
  return statementsIn(text)
    .filter((statement) => statement.some((line) => known.has(line)) && !statement.some((line) => ran.has(line)))
    .flat();
}

function readRecord({ text, folder, sourceOf }: RecordFile): ProcessRecord {
  const facts = text.split('\n').map(readFact);
  const ofKind = (...kinds: string[]): Fact[] => facts.filter(({ kind }) => kinds.includes(kind));
  const loadFacts = ofKind('load', 'main');
  const callFacts = ofKind('call');
  const markFacts = ofKind('marks');
  const lostWay = ofKind('coarse').length > 0 ? 'calls' : '';

  function loadOf(path: string): Load {
    const isOwn = (fact: Fact): boolean => fact.path === path;
    const isSeenBy = (...ways: string[]): boolean =>
      loadFacts.filter(isOwn).every(({ details }) => ways.some((way) => details.includes(way) && way !== lostWay));
    if (!isSeenBy('calls', 'stores')) return { path };
    const source = sourceOf(path);
    const marked = markFacts.filter(isOwn).map((fact) => readMarks(fact, folder));
    const calls = callFacts.filter(isOwn).map(({ details: [name, line] }) => ({ name, line: Number(line), ran: true }));
    const sightings = [...calls, ...marked.flatMap(({ functions }) => functions)];
    const definitions = definitionsIn(source, syntax);
    // A decorated function's first line is its decorator's.
    const definitionOf = (seen: (typeof sightings)[number]): Definition | undefined =>
      definitions.find(({ name, line }) => name === seen.name && line >= seen.line);
    const entered = new Set(sightings.filter(({ ran }) => ran).map(definitionOf));
    const known = new Set(isSeenBy('calls') ? definitions : sightings.map(definitionOf));
    return {
      path,
      functions: definitions.filter((each) => known.has(each)).map((each) => ({ ...each, entered: entered.has(each) })),
      unrunLines: isSeenBy('lines', 'stores') ? unrunLinesOf(source, marked) : undefined,
    };
  }

  return {
    loads: [...new Set(loadFacts.map(({ path }) => path))].map(loadOf),
    mains: ofKind('main').map(({ path }) => path),
    blind: ofKind('blind').length > 0,
  };
}

/** The module may lie beside the manifest or under `src/`, so both are offered. */
function declaredCommands(manifestName: string, text: string): DeclaredCommand[] {
  if (manifestName !== 'pyproject.toml') return [];
  const table = /^\[project\.scripts\]([^[]*)/m.exec(text)?.[1] ?? '';
  return [...table.matchAll(/^[^#\n]*=\s*["']([\w.]+):(\w+)/gm)].flatMap(([, module = '', call]) => {
    const path = `${module.replaceAll('.', '/')}.py`;
    return [
      { path, call },
      { path: `src/${path}`, call },
    ];
  });
}

export const python: Language = {
  interpreter: 'python3',
  extension: /\.py$/,
  shebang: /^#!.*\bpython/,
  settings: [/(?:^|\/)(?:noxfile\.\w+|conftest\.py|docs?\/conf\.py|(?:tox|pytest)\.ini)$/i, /[^/]\.pyi$/i],
  programName: /(?:^|\/)__main__\.py$/,
  syntax,
  watch,
  isRecord: (name) => /^\d+\.log$/.test(name),
  readRecord,
  declaredCommands,
};
