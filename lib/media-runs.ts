/** Writes down the formatting that changes what text means, in the same marks for every kind of document. */

export type Script = 'raised' | 'lowered';

export interface Marks {
  script?: Script | undefined;
  struck?: boolean | undefined;
  hidden?: boolean | undefined;
}

/** A stretch of text with one formatting. */
export interface Run extends Marks {
  text: string;
}

const SCRIPT_SIGNS = { raised: '^', lowered: '_' };
/** As Word and Excel name them. */
const SCRIPT_NAMES: Record<string, Script> = { superscript: 'raised', subscript: 'lowered' };

export const scriptNamed = (name = ''): Script | undefined =>
  Object.hasOwn(SCRIPT_NAMES, name) ? SCRIPT_NAMES[name] : undefined;

export const inScript = (text: string, script: Script): string => `${SCRIPT_SIGNS[script]}{${text}}`;

/** A shift from the baseline that is smaller than `least` only tidies the line. */
export function scriptOfShift(shift: number, least: number): Script | undefined {
  if (shift >= least) return 'raised';
  return shift <= -least ? 'lowered' : undefined;
}

/** White space at either end stays outside the marks. */
export function withMarks(text: string, { script, struck, hidden }: Marks): string {
  if (!script && !struck && !hidden) return text;
  const core = text.trim();
  if (!core) return text;
  let marked = script ? inScript(core, script) : core;
  if (struck) marked = `~~${marked}~~`;
  if (hidden) marked = `[hidden: ${marked}]`;
  return text.replace(core, () => marked);
}

const looksAlike = (a: Marks, b: Marks): boolean =>
  a.script === b.script && !a.struck === !b.struck && !a.hidden === !b.hidden;

/** Programs cut runs anywhere, so neighbours that look alike share one pair of marks. */
export function showRuns(runs: Run[]): string {
  const joined: Run[] = [];
  for (const run of runs) {
    const previous = joined.at(-1);
    if (previous && looksAlike(previous, run)) previous.text += run.text;
    else if (run.text) joined.push({ ...run });
  }
  return joined.map((run) => withMarks(run.text, run)).join('');
}
