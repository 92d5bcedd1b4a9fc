/** Small pure helpers for text that people and models read. */

/** `12,345`. By hand, because the first call of `toLocaleString` costs several milliseconds. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** At most `limit` characters, with an ellipsis where it was cut. Never splits a surrogate pair. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Each run of white space becomes one space, and the result is clipped. */
export function oneLine(text: string, limit = 100): string {
  // Cut first, so that a huge text costs no more than a short one.
  const start = text.slice(0, limit * 20);
  return clip(start.replace(/\s+/g, ' ').trim(), limit);
}

const LINE_BREAKS: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\u2028': '\\u2028', '\u2029': '\\u2029' };

/** A file's name may hold line breaks. Each is shown as its escape, so that no name can pass for a line of ours. */
export function shownName(path: string): string {
  return path.replace(/[\n\r\u2028\u2029]/g, (lineBreak) => LINE_BREAKS[lineBreak] as string);
}

export function formatBytes(bytes: number): string {
  const inUnits = (size: number): number => Number((bytes / size).toFixed(1));
  if (bytes < 1e3) return `${bytes} B`;
  if (bytes < 1e6) return `${inUnits(1e3)} kB`;
  if (bytes < 1e9) return `${inUnits(1e6)} MB`;
  return `${inUnits(1e9)} GB`;
}

/** Code and JSON run denser than prose, so this errs toward too many tokens. */
export const BYTES_PER_TOKEN = 3.5;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** The fewest characters to insert, delete or replace to turn `a` into `b`. */
export function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const replacing = (above[j - 1] as number) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row[j] = Math.min(replacing, (above[j] as number) + 1, (row[j - 1] as number) + 1);
    }
    above = row;
  }
  return above[b.length] as number;
}

/** How far `name` is from what was typed, or `Infinity` where it cannot have been meant. */
function slipDistance(typed: string, name: string): number {
  const shorter = typed.length <= name.length ? typed : name;
  const longer = typed.length <= name.length ? name : typed;
  const distance = editDistance(typed, name);
  const isLargePart = shorter.length >= 4 || shorter.length * 2 > longer.length;
  if (shorter.length >= 3 && isLargePart && longer.includes(shorter)) return distance / 3;
  const isSwap = distance === 2 && [...typed].sort().join('') === [...name].sort().join('');
  const slips = isSwap ? 1 : distance;
  return slips <= Math.floor((shorter.length + 1) / 4) ? slips : Number.POSITIVE_INFINITY;
}

/** The candidate that `word` is a slip for or a part of, if there is one. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = word.slice(0, 200).toLowerCase();
  let best: { name?: string; distance: number } = { distance: Number.POSITIVE_INFINITY };
  for (const name of candidates) {
    const distance = slipDistance(wanted, name.toLowerCase());
    if (distance < best.distance) best = { name, distance };
  }
  return best.name;
}

/** A sentence to add to a message, with a space before it, or nothing when no candidate is near. */
export function suggestion(word: string, candidates: Iterable<string>, prefix = ''): string {
  const name = nearest(word, candidates);
  return name === undefined ? '' : ` The nearest is ${prefix}${name}.`;
}

/** Orders by UTF-16 code unit, which is the same on every machine and in every locale. */
export function compareText(a: string, b: string): number {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

export function formatSeconds(ms: number): string {
  return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
}

/** A long name keeps its end, which is what tells it apart. */
function quotedName(name: string): string {
  const short = name.length > 100 ? `${name.slice(0, 40)}…${name.slice(-59)}` : name;
  return `"${oneLine(short, 100)}"`;
}

/** The first few names, quoted, and a count of the rest. */
export function listed(names: readonly string[], most = 3): string {
  const shown = names.slice(0, most).map(quotedName).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

/** The plainest spelling that a POSIX shell, and the validator's parser, read back as the word `text`. */
export function quote(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  return /["$`\\!]/.test(text) ? `'${text.replaceAll("'", `'\\''`)}'` : `"${text}"`;
}

/** The text that runs `line` in this folder. */
export function commandIn(folder: string | undefined, line: string): string {
  return folder ? `cd ${quote(folder.replace(/^-/, './-'))} && ${line}` : line;
}

/** What `commandIn` put in front of a command. Empty for one that runs from the root. */
export const folderStepOf = (command: string): string => /^cd .*? && /.exec(command)?.[0] ?? '';

/** Markdown whose fence the text cannot close, so that it stays text. */
export function codeBlock(text: string, language: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** `\u00e9` for `é`: one UTF-16 unit as JSON and regular expressions write it. */
export function unicodeEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Cuts a text that comes in pieces into whole lines. */
export class LineBuffer {
  /** What has come since the last line ended. */
  unfinished = '';
  readonly #lineEnd: string;

  /** `lineEnd` is one character. */
  constructor(lineEnd = '\n') {
    this.#lineEnd = lineEnd;
  }

  /** Gives the lines that this piece finishes, without their ends. */
  push(piece: string): string[] {
    const lines = piece.split(this.#lineEnd);
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() as string;
    return lines;
  }
}
