/** What the text of a source file says about it, without running it. */
import { matchesAny } from './core-glob.ts';
import { bareCode, blank, withoutComments } from './eco-source.ts';
import type { Language, Span } from './eco-types-reach.ts';
import { align } from './edit-align.ts';
import { splitLines } from './edit-text.ts';

export interface ChangedFile {
  path: string;
  before: Buffer | null;
  after: Buffer;
}

/** A way in which the checks missed the change. */
export interface Gap {
  kind: 'not-loaded' | 'inert' | 'entry-not-started';
  detail: string;
  paths: string[];
}

/** A changed file whose behaviour may differ. */
export interface Source {
  path: string;
  before: string | undefined;
  after: string;
  language: Language;
}

/** Any file that the run changed. A side on which it is absent is empty. */
export interface TextChange {
  path: string;
  before: string;
  after: string;
}

export function languageOf(path: string, text: string, languages: readonly Language[]): Language | undefined {
  return languages.find(({ extension, shebang }) => extension.test(path) || shebang.test(text));
}

/** What is left to run once comments, types and layout are set aside. */
export function behaviourOf(path: string, text: string, { syntax }: Language): string {
  const code = syntax.withoutTypes(path, withoutComments(text, syntax));
  const lines = code.split('\n').map((line) => (syntax.indentMatters ? line.trimEnd() : line.trim()));
  return lines.filter(Boolean).join('\n');
}

/** The first line that asks whether the file is the program being run. */
export function guardOf(text: string, { syntax }: Language): string | undefined {
  const code = bareCode(text, syntax);
  const [first] = syntax.mainGuards
    .map((guard) => guard.exec(code))
    .filter((match) => match !== null)
    .sort((a, b) => a.index - b.index);
  return first && text.slice(first.index, first.index + first[0].length).trim();
}

/** A module that only offers a parser of arguments is a library. */
export function looksLikeProgram(path: string, text: string, language: Language): boolean {
  if (text.startsWith('#!') || language.programName?.test(path) || guardOf(text, language)) return true;
  const code = bareCode(text, language.syntax);
  return language.syntax.readsArguments.test(code) && matchesAny(code, language.syntax.actsAtTop);
}

/** Where code was added, changed or (as an empty span) removed. */
export function changedSpans(before: string, after: string, { syntax }: Language): Span[] {
  const linesOf = (text: string): string[] => splitLines(withoutComments(text, syntax)).map((line) => line.trimEnd());
  const older = linesOf(before);
  const newer = linesOf(after);
  const starts = [0];
  for (const line of splitLines(after)) starts.push((starts.at(-1) ?? 0) + line.length);
  return align(older, newer)
    .filter(({ from, to, newFrom, newTo }) => [...older.slice(from, to), ...newer.slice(newFrom, newTo)].some(Boolean))
    .map(({ newFrom, newTo }) => ({ from: starts[newFrom] ?? 0, to: starts[newTo] ?? 0 }));
}

/** The code that runs when the file is started: all but the `skipped` parts, and a guard that cannot be true. */
export function topLevelCode(text: string, { syntax }: Language, skipped: readonly Span[]): string {
  let code = withoutComments(text, syntax);
  for (const { from, to } of skipped) code = code.slice(0, from) + blank(code.slice(from, to)) + code.slice(to);
  return bareCode(syntax.deadGuard ? code.replace(syntax.deadGuard, '') : code, syntax);
}
