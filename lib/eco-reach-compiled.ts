/** What reach has in common for languages whose programs are built before they run. */
import { definitionsIn, lineAt, lineStarts } from './eco-reach-text.ts';
import type { FunctionSpan, Language, Syntax } from './eco-types-reach.ts';

const NEVER = /(?!)/;

/** Nothing in such a file runs by being loaded, and the file is no program by itself. */
export function compiledLanguage(
  extension: RegExp,
  source: Pick<Syntax, 'tokens' | 'functionHeaders'>,
): Omit<Language, 'watch' | 'isRecord' | 'readRecord'> {
  const syntax: Syntax = {
    ...source,
    withoutTypes: (_path, code) => code,
    indentMatters: false,
    mainGuards: [],
    readsArguments: NEVER,
    actsAtTop: [],
    opensFiles: NEVER,
    evaluates: [],
    exitsAtTop: NEVER,
  };
  return { interpreter: '', extension, shebang: NEVER, settings: [], syntax, declaredCommands: () => [] };
}

/** The functions that have counted lines. `ranByLine` says of each such line whether any of it ran. */
export function functionsByLines(
  text: string,
  syntax: Syntax,
  ranByLine: ReadonlyMap<number, boolean>,
): FunctionSpan[] {
  const starts = lineStarts(text);
  return definitionsIn(text, syntax).flatMap(({ name, line, from, to }) => {
    const length = lineAt(starts, to) - line + 1;
    const counted = Array.from({ length }, (_, index) => ranByLine.get(line + index));
    return counted.some((ran) => ran !== undefined) ? [{ name, from, to, entered: counted.includes(true) }] : [];
  });
}
