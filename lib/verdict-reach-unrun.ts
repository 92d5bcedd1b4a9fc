/** Names the changed functions and lines that no passing check ran. */
import type { Spot } from './core-check.ts';
import { definitionsIn, holdsCode, lineAt, lineStarts } from './eco-reach-text.ts';
import { bareCode, isInSpans, withoutComments } from './eco-source.ts';
import type { FunctionSpan, Language, Load, Span } from './eco-types-reach.ts';
import { changedSpans, languageOf, type Source, type TextChange } from './verdict-reach-source.ts';

export interface Unrun {
  /** `path`, `path: function`, `path:12` and `path:12-14`. */
  untested: string[];
  /** Those that are new. A label is `path: function`. */
  newFunctions: { label: string; spot: Spot }[];
  /** From 1. */
  lines: Set<number>;
  /** Whether each changed line of code ran, where that is known. */
  ran: Map<number, boolean>;
}

type Named = Omit<FunctionSpan, 'entered'>;

/** Tools disagree on whether these end a line. */
const ODD_LINE_BREAK = /\r(?!\n)|[\u2028\u2029]/;

const overlaps = (a: Span, b: Span): boolean => a.from < b.to && a.to > b.from;
const holds = (outer: Span, inner: Span): boolean => outer.from <= inner.from && outer.to >= inner.to;
/** Without its object, and without `get` or `set`. */
const bareName = (name: string): string => name.split(/[. ]/).at(-1) ?? name;

function outermost(functions: readonly Named[]): Named[] {
  return functions.filter((inner) => !functions.some((outer) => outer.from < inner.from && outer.to >= inner.to));
}

/** The named functions that every load knows it never entered. With no load, that is all of them. */
function idleFunctions({ after, language: { syntax } }: Source, loads: readonly Load[]): Named[] {
  const lists = loads.map(({ functions = [] }) => functions.filter(({ entered }) => !entered));
  // Loads that were transformed differently agree on a function's name, and not on its exact span.
  const standsFor = (other: Named, one: Named): boolean =>
    holds(other, one) || (bareName(other.name) === bareName(one.name) && overlaps(other, one));
  const distinct = new Map(lists.flat().map((each) => [each.from, each]));
  const candidates: Named[] = loads.length > 0 ? [...distinct.values()] : definitionsIn(after, syntax);
  const entered = loads.flatMap(({ functions = [] }) => functions.filter((each) => each.entered));
  const code = bareCode(after, syntax);
  return candidates
    .filter(({ name, from, to }) => name !== '' && !syntax.emptyFunction?.test(code.slice(from, to)))
    .filter((one) => lists.every((list) => list.some((other) => standsFor(other, one))))
    .filter((one) => !entered.some(({ from }) => from === one.from))
    .sort((a, b) => a.from - b.from);
}

/** Runs of lines, as `12` or `12-14`. A line with no code of its own does not end one. */
function rangesOf(numbers: readonly number[], lines: readonly string[]): string[] {
  const ranges: { first: number; last: number }[] = [];
  for (const number of numbers) {
    const open = ranges.at(-1);
    if (open && !lines.slice(open.last, number - 1).some(holdsCode)) open.last = number;
    else ranges.push({ first: number, last: number });
  }
  return ranges.map(({ first, last }) => (first === last ? `${first}` : `${first}-${last}`));
}

/** The names that more functions have after the change than before it, so that a moved function is not new. */
export function namesGained(edits: readonly TextChange[], languages: readonly Language[]): Set<string> {
  const gains = new Map<string, number>();
  for (const { path, before, after } of edits) {
    const language = languageOf(path, after, languages);
    if (!language) continue;
    for (const { name } of definitionsIn(after, language.syntax)) gains.set(name, (gains.get(name) ?? 0) + 1);
    for (const { name } of definitionsIn(before, language.syntax)) gains.set(name, (gains.get(name) ?? 0) - 1);
  }
  return new Set([...gains].flatMap(([name, gain]) => (gain > 0 ? [name] : [])));
}

/** `loads` are all those of the source, and `gained` is from `namesGained`. */
export function unrunIn(source: Source, loads: readonly Load[], gained: ReadonlySet<string>): Unrun {
  const { path, before = '', after, language } = source;
  const changes = changedSpans(before, after, language);
  const starts = lineStarts(after);
  const lines = withoutComments(after, language.syntax).split('\n');
  const changedLines = starts.flatMap((start, index) => (isInSpans(start, changes) ? [index + 1] : []));
  const idle = idleFunctions(source, loads).filter((each) => changes.some((change) => overlaps(change, each)));
  const oldWords = new Set(before.match(/[\p{L}\p{N}_$#]+/gu));
  const definitions = definitionsIn(after, language.syntax);
  const defined = new Set(definitions.map(({ name }) => name));
  // A runtime knows functions whose headers the text does not show, and these are new if their name is.
  const isNewName = (name: string): boolean => gained.has(name) || !(defined.has(name) || oldWords.has(name));
  const isNew = ({ name, from }: Named): boolean =>
    changedLines.includes(lineAt(starts, from)) && isNewName(bareName(name));

  const hasOddBreak = ODD_LINE_BREAK.test(after);
  const unrunByLoad = loads.map(({ unrunLines }) => new Set(hasOddBreak ? [] : unrunLines));
  const unrun = changedLines.filter(
    (line) => holdsCode(lines[line - 1] ?? '') && unrunByLoad.every((each) => each.has(line)),
  );
  const isInIdleFunction = (line: number): boolean =>
    idle.some(({ from, to }) => lineAt(starts, from) <= line && line <= lineAt(starts, to - 1));
  const label = ({ name }: Named): string => `${path}: ${name}`;
  const ranges = rangesOf(
    unrun.filter((line) => !isInIdleFunction(line)),
    lines,
  );
  const headers = new Set(definitions.map(({ line }) => line));
  // Code that ran may stand on a function's first line, as in `items.map(function name() {`.
  const mayBeShared = (line: number): boolean =>
    !headers.has(line) && idle.some(({ from }) => lineAt(starts, from) === line);
  const ran = new Map(unrun.map((line) => [line, false]));
  for (const line of changedLines.filter((each) => holdsCode(lines[each - 1] ?? '') && !ran.has(each))) {
    const hasRun = loads.some(({ unrunLines }, at) => unrunLines && !unrunByLoad[at]?.has(line));
    if (isInIdleFunction(line) && !mayBeShared(line)) ran.set(line, false);
    else if (hasRun && !hasOddBreak) ran.set(line, true);
  }
  return {
    untested: loads.length > 0 ? [...outermost(idle).map(label), ...ranges.map((range) => `${path}:${range}`)] : [path],
    newFunctions: outermost(idle.filter(isNew)).map((each) => ({
      label: label(each),
      spot: { path, line: lineAt(starts, each.from) },
    })),
    ran,
    lines: new Set(unrun),
  };
}
