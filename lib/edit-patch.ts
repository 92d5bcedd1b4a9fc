/** Reads the `*** Begin Patch` envelope, and applies one file's hunks to its bytes. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { Change } from './edit-align.ts';
import { describeMiss, describePlaces } from './edit-explain.ts';
import { findMatches, type Match, occurrences } from './edit-match.ts';
import { checkComplete } from './edit-placeholder.ts';
import {
  applySplices,
  checkWellFormed,
  lastAtMost,
  lineAt,
  openSource,
  type Source,
  type Splice,
  withFinalNewline,
} from './edit-source.ts';
import { type LineEdit, splicesFor } from './edit-splice.ts';
import { isBinary } from './edit-text.ts';

export interface Hunk extends LineEdit {
  /** Lines to find, one after another, above the hunk. */
  anchors: string[];
  atEnd: boolean;
}

export type PatchEntry =
  | { action: 'add'; path: string; text: string }
  | { action: 'delete'; path: string }
  | { action: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/;
const HEADERS = '`*** Add File: path`, `*** Update File: path` or `*** Delete File: path`';

export function parsePatch(patch: string): Result<PatchEntry[], 'bad-patch'> {
  const lines = patch.split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trim() === '*** Begin Patch');
  if (begin < 0) return fail('bad-patch', `the patch has no \`*** Begin Patch\` line. Follow one with ${HEADERS}.`);
  const end = lines.findLastIndex((line) => line.trimEnd() === '*** End Patch');
  if (end < begin || lines.slice(end).some((line) => HEADER.test(line))) {
    return fail(
      'bad-patch',
      'the patch does not end with `*** End Patch`, so it may be cut off. Send smaller patches.',
    );
  }
  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(begin + 1, end)) {
    const [, verb, path = ''] = HEADER.exec(line) ?? [];
    const section = sections.at(-1);
    if (verb) sections.push({ verb, path: path.trim(), body: [] });
    else if (/^\*\*\* (?:Begin|End) Patch\s*$/.test(line)) continue;
    else if (section) section.body.push(line);
    else if (line.trim()) return badLine(line, `comes before any file. Start each file with ${HEADERS}`);
  }
  if (sections.length === 0) return fail('bad-patch', `the patch names no file. Start each file with ${HEADERS}.`);
  const entries: PatchEntry[] = [];
  for (const { verb, path, body } of sections) {
    const entry = parseEntry(verb, path, body.slice(0, body.findLastIndex((line) => line !== '') + 1));
    if (!entry.ok) return entry;
    entries.push(entry.value);
  }
  return ok(entries);
}

function badLine(line: string, why: string) {
  return fail('bad-patch', `the patch line \`${oneLine(line)}\` ${why}.`);
}

function parseEntry(verb: string, path: string, body: string[]): Result<PatchEntry, 'bad-patch'> {
  if (path === '') return badLine(`*** ${verb} File:`, 'names no file. Put the path after the colon');
  if (verb === 'Delete') {
    const stray = body.find((line) => line.trim() && !line.startsWith('-'));
    return stray
      ? badLine(stray, `follows the deletion of ${path}, which takes no lines`)
      : ok({ action: 'delete', path });
  }
  if (verb === 'Add') {
    const lines = body.at(-1)?.trimEnd() === '*** End of File' ? body.slice(0, -1) : body;
    const stray = lines.find((line) => line !== '' && !line.startsWith('+'));
    if (stray) return badLine(stray, `is in the new file ${path}, where every line must start with \`+\``);
    return ok({ action: 'add', path, text: lines.map((line) => `${line.slice(1)}\n`).join('') });
  }
  const moveTo = /^\*\*\* Move to:(.*\S.*)/.exec(body[0] ?? '')?.[1]?.trim();
  const hunks = parseHunks(body.slice(moveTo ? 1 : 0));
  if (!hunks.ok) return hunks;
  if (moveTo) return ok({ action: 'update', path, moveTo, hunks: hunks.value });
  if (hunks.value.some((hunk) => hunk.changes.length > 0)) return ok({ action: 'update', path, hunks: hunks.value });
  return fail('bad-patch', `the update of ${path} changes nothing. Mark lines with \`-\` and \`+\`.`);
}

function parseHunks(body: string[]): Result<Hunk[], 'bad-patch'> {
  const hunks: Hunk[] = [];
  const isEmpty = (hunk: Hunk) => hunk.oldLines.length + hunk.newLines.length === 0;
  for (const line of body) {
    let hunk = hunks.at(-1);
    const opens = line.startsWith('@@');
    if ((line === '' && (!hunk || hunk.atEnd)) || line.startsWith('\\ No newline')) continue;
    if (!hunk || hunk.atEnd || (opens && !isEmpty(hunk))) {
      hunk = { anchors: [], atEnd: false, oldLines: [], newLines: [], changes: [] };
      hunks.push(hunk);
    }
    if (opens) {
      // The numbers of a unified diff's header are guesses, and what follows them may be cut short.
      const anchor = /^@@ -\d/.test(line) ? '' : line.slice(2).trim().replace(/@@$/, '').trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line.trimEnd() === '*** End of File') hunk.atEnd = true;
    else if (/^(?:[ +-]|$)/.test(line)) addLine(hunk, line[0] ?? ' ', `${line.slice(1)}\n`);
    else return badLine(line, 'must start with a space (context), `-`, `+` or `@@`');
  }
  return ok(hunks.filter((hunk) => !isEmpty(hunk)));
}

function addLine({ oldLines, newLines, changes }: Hunk, mark: string, line: string): void {
  const [from, newFrom] = [oldLines.length, newLines.length];
  if (mark !== '+') oldLines.push(line);
  if (mark !== '-') newLines.push(line);
  if (mark === ' ') return;
  const start = changes.at(-1)?.to === from ? (changes.pop() as Change) : { from, newFrom };
  changes.push({ ...start, to: oldLines.length, newTo: newLines.length });
}

export function applyHunks(file: Buffer, hunks: Hunk[]): Result<Buffer> {
  if (hunks.length === 0) return ok(file);
  if (isBinary(file)) return fail('binary', 'it is a binary file, and only text can be patched.');
  const source = withFinalNewline(openSource(file));
  const splices: Splice[][] = [];
  let cursor = 0;
  for (const [index, written] of hunks.entries()) {
    const name = hunks.length > 1 ? `hunk ${index + 1}` : 'the hunk';
    const formed = checkWellFormed(written.newLines.join(''));
    if (!formed.ok) return formed;
    const complete = checkComplete(written.oldLines, written.newLines);
    if (!complete.ok) return complete;
    const placed = place(source, written, cursor, name);
    if (!placed.ok) return placed;
    const { match, hunk } = placed.value;
    splices.push(splicesFor(source, match, hunk));
    // The next hunk may use this one's trailing context as its own.
    const context = hunk.oldLines.length - (hunk.changes.at(-1)?.to ?? hunk.oldLines.length);
    cursor = source.starts[lineAt(source, match.end) - 1 - context] as number;
  }
  const ordered = splices.flat().sort((a, b) => a.start - b.start || a.end - b.end);
  const clash = ordered.find((splice, index) => splice.start < (ordered[index - 1]?.end ?? 0));
  if (clash) return fail('overlap', `two hunks change line ${lineAt(source, clash.start)}. Merge them into one.`);
  return applySplices(source, ordered);
}

/** Looks below the hunk before, and failing that in the whole file. */
function place(source: Source, written: Hunk, cursor: number, name: string): Result<{ match: Match; hunk: Hunk }> {
  const anchors = written.anchors.map((anchor) => linesWith(source, anchor));
  const absent = written.anchors.find((_, index) => anchors[index]?.length === 0);
  if (absent) {
    return fail('no-match', `\`@@ ${oneLine(absent)}\` in ${name} was not found. ${describeMiss(source, absent, '')}`);
  }
  // A blank line that ends a hunk may only be there to set it apart from the next.
  const kept = Math.max(written.changes.at(-1)?.to ?? 0, written.oldLines.findLastIndex((line) => line !== '\n') + 1);
  const trimmed = { ...written, oldLines: written.oldLines.slice(0, kept) };
  for (const hunk of kept < written.oldLines.length ? [written, trimmed] : [written]) {
    for (const from of new Set([cursor, 0])) {
      const [match, ...others] = candidates(source, hunk, anchors, from);
      if (match && others.length === 0) return ok({ match, hunk });
      if (!match) continue;
      const advice = 'Add context lines, or an `@@` line that names the function or class it is in.';
      return fail('ambiguous', `${name} ${describePlaces(source, [match, ...others])}. ${advice}`);
    }
  }
  const oldText = written.oldLines.join('');
  const below = anchors.length > 0 ? ` below \`@@ ${oneLine(written.anchors.join(' @@ '))}\`` : '';
  const where = written.atEnd ? ' at the end of the file' : below;
  return fail('no-match', `${name} was not found${where}. ${describeMiss(source, oldText, written.newLines.join(''))}`);
}

/** Where the lines that are `anchor` start; if there is none, the lines that contain it. */
function linesWith(source: Source, anchor: string): number[] {
  const lines = [...new Set(Array.from(occurrences(source.text, anchor), (at) => lineAt(source, at) - 1))];
  const whole = lines.filter(
    (line) => source.text.slice(source.starts[line], source.starts[line + 1]).trim() === anchor,
  );
  return (whole.length > 0 ? whole : lines).map((line) => source.starts[line] as number);
}

/** With anchors, each place that they lead to picks the first match from there on. */
function candidates(source: Source, hunk: Hunk, anchors: number[][], from: number): Match[] {
  const size = source.text.length;
  const firstFrom = (offsets: number[], at: number) => lastAtMost(offsets, at - 1) + 1;
  const [outer, ...inner] = anchors;
  let scopes = outer?.filter((at) => at >= from) ?? [from];
  for (const offsets of inner) scopes = scopes.flatMap((at) => offsets[firstFrom(offsets, at + 1)] ?? []);
  const [top] = scopes;
  if (top === undefined) return [];
  if (hunk.oldLines.length === 0) {
    const places = outer && !hunk.atEnd ? scopes.map((at) => source.starts[lineAt(source, at)] ?? size) : [size];
    return [...new Set(places)].map((start) => ({ start, end: start, how: 'exact' }));
  }
  const matches = findMatches(source, {
    oldText: hunk.oldLines.join(''),
    newLines: hunk.newLines,
    wholeLines: true,
    allows: (start, end) => start >= top && (!hunk.atEnd || end === size),
  });
  if (!outer) return matches;
  const starts = matches.map((match) => match.start);
  return [...new Set(scopes.flatMap((at) => matches[firstFrom(starts, at)] ?? []))];
}
