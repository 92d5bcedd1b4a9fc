/** Reads the `*** Begin Patch` envelope, and applies one file's hunks to its bytes. */
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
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
  /** The hunk ends where the file does. */
  atEnd: boolean;
}

export type PatchEntry =
  | { action: 'add'; path: string; text: string }
  | { action: 'delete'; path: string }
  | { action: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

/** One file's part of a patch: what its header says, and the lines under that. */
interface Section {
  verb: string;
  path: string;
  body: string[];
}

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
  const sections: Section[] = [];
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
  for (const section of sections) {
    while (section.body.at(-1) === '') section.body.pop();
    const entry = parseEntry(section);
    if (!entry.ok) return entry;
    entries.push(entry.value);
  }
  return ok(entries);
}

function badLine(line: string, why: string): Failure<'bad-patch'> {
  return fail('bad-patch', `the patch line \`${oneLine(line)}\` ${why}.`);
}

function parseEntry({ verb, path, body }: Section): Result<PatchEntry, 'bad-patch'> {
  if (path === '') return badLine(`*** ${verb} File:`, 'names no file. Put the path after the colon');
  if (verb === 'Delete') {
    const stray = body.find((line) => line.trim() && !line.startsWith('-'));
    if (stray) return badLine(stray, `follows the deletion of ${path}, which takes no lines`);
    return ok({ action: 'delete', path });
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
  const isEmpty = (hunk: Hunk): boolean => hunk.oldLines.length + hunk.newLines.length === 0;
  for (const line of body) {
    let hunk = hunks.at(-1);
    const isHeader = line.startsWith('@@');
    if ((line === '' && (!hunk || hunk.atEnd)) || line.startsWith('\\ No newline')) continue;
    if (!hunk || hunk.atEnd || (isHeader && !isEmpty(hunk))) {
      hunk = { anchors: [], atEnd: false, oldLines: [], newLines: [], changes: [] };
      hunks.push(hunk);
    }
    if (isHeader) {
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
  const from = oldLines.length;
  const newFrom = newLines.length;
  if (mark !== '+') oldLines.push(line);
  if (mark !== '-') newLines.push(line);
  if (mark === ' ') return;
  const previous = changes.at(-1);
  if (previous?.to === from) {
    previous.to = oldLines.length;
    previous.newTo = newLines.length;
  } else {
    changes.push({ from, to: oldLines.length, newFrom, newTo: newLines.length });
  }
}

export function applyHunks(file: Buffer, hunks: Hunk[]): Result<Buffer> {
  if (hunks.length === 0) return ok(file);
  if (isBinary(file)) return fail('binary', 'it is a binary file, and only text can be patched.');
  const source = withFinalNewline(openSource(file));
  const splices: Splice[][] = [];
  let searchFrom = 0;
  for (const [index, written] of hunks.entries()) {
    const name = hunks.length > 1 ? `hunk ${index + 1}` : 'the hunk';
    const formed = checkWellFormed(written.newLines.join(''));
    if (!formed.ok) return formed;
    const complete = checkComplete(written.oldLines, written.newLines);
    if (!complete.ok) return complete;
    const placed = placeHunk(source, written, searchFrom, name);
    if (!placed.ok) return placed;
    const { match, hunk } = placed.value;
    splices.push(splicesFor(source, match, hunk));
    // The next hunk may use this one's trailing context as its own.
    const trailingContext = hunk.oldLines.length - (hunk.changes.at(-1)?.to ?? hunk.oldLines.length);
    searchFrom = source.starts[lineAt(source, match.end) - 1 - trailingContext] as number;
  }
  const ordered = splices.flat().sort((a, b) => a.start - b.start || a.end - b.end);
  const clash = ordered.find((splice, index) => splice.start < (ordered[index - 1]?.end ?? 0));
  if (clash) return fail('overlap', `two hunks change line ${lineAt(source, clash.start)}. Merge them into one.`);
  return applySplices(source, ordered);
}

/** The hunk, and then the same without its closing blank lines, which may only set it apart from the next. */
function readingsOf(hunk: Hunk): Hunk[] {
  const afterLastText = hunk.oldLines.findLastIndex((line) => line !== '\n') + 1;
  const kept = Math.max(hunk.changes.at(-1)?.to ?? 0, afterLastText);
  return kept < hunk.oldLines.length ? [hunk, { ...hunk, oldLines: hunk.oldLines.slice(0, kept) }] : [hunk];
}

/** Looks from `searchFrom` on, and failing that in the whole file. `name` is what a message calls the hunk. */
function placeHunk(
  source: Source,
  written: Hunk,
  searchFrom: number,
  name: string,
): Result<{ match: Match; hunk: Hunk }> {
  const anchors = written.anchors.map((anchor) => anchorOffsets(source, anchor));
  const absent = written.anchors.find((_, index) => anchors[index]?.length === 0);
  if (absent) {
    return fail('no-match', `\`@@ ${oneLine(absent)}\` in ${name} was not found. ${describeMiss(source, absent, '')}`);
  }
  for (const hunk of readingsOf(written)) {
    for (const from of new Set([searchFrom, 0])) {
      const matches = candidates(source, hunk, anchors, from);
      const [match] = matches;
      if (!match) continue;
      if (matches.length === 1) return ok({ match, hunk });
      const advice = 'Add context lines, or an `@@` line that names the function or class it is in.';
      return fail('ambiguous', `${name} ${describePlaces(source, matches)}. ${advice}`);
    }
  }
  const oldText = written.oldLines.join('');
  const below = anchors.length > 0 ? ` below \`@@ ${oneLine(written.anchors.join(' @@ '))}\`` : '';
  const where = written.atEnd ? ' at the end of the file' : below;
  return fail('no-match', `${name} was not found${where}. ${describeMiss(source, oldText, written.newLines.join(''))}`);
}

/** Where the lines that are `anchor` start; if there is none, the lines that contain it. */
function anchorOffsets(source: Source, anchor: string): number[] {
  const lines = [...new Set(Array.from(occurrences(source.text, anchor), (at) => lineAt(source, at) - 1))];
  const whole = lines.filter(
    (line) => source.text.slice(source.starts[line], source.starts[line + 1]).trim() === anchor,
  );
  return (whole.length > 0 ? whole : lines).map((line) => source.starts[line] as number);
}

/** The index of the first of the ascending `offsets` that is at least `from`. */
function firstIndexFrom(offsets: readonly number[], from: number): number {
  return lastAtMost(offsets, from - 1) + 1;
}

/** Where the anchors lead: from each line of the first, on to the next line of the second, and so on. */
function followAnchors([outer, ...inner]: readonly number[][], from: number): number[] {
  if (!outer) return [from];
  let reached = outer.filter((offset) => offset >= from);
  for (const offsets of inner)
    reached = reached.flatMap((offset) => offsets[firstIndexFrom(offsets, offset + 1)] ?? []);
  return reached;
}

/** `anchors` has the offsets of each anchor's lines. Each place that they lead to picks the first match from there on. */
function candidates(source: Source, hunk: Hunk, anchors: readonly number[][], from: number): Match[] {
  const fileEnd = source.text.length;
  const isAnchored = anchors.length > 0;
  const origins = followAnchors(anchors, from);
  const [firstOrigin] = origins;
  if (firstOrigin === undefined) return [];
  if (hunk.oldLines.length === 0) {
    // A hunk that only adds goes under its anchor, or else at the end of the file.
    const nextLineStart = (offset: number): number => source.starts[lineAt(source, offset)] ?? fileEnd;
    const places = isAnchored && !hunk.atEnd ? origins.map(nextLineStart) : [fileEnd];
    return [...new Set(places)].map((start) => ({ start, end: start, how: 'exact' }));
  }
  const matches = findMatches(source, {
    oldText: hunk.oldLines.join(''),
    newLines: hunk.newLines,
    wholeLines: true,
    allows: (start, end) => start >= firstOrigin && (!hunk.atEnd || end === fileEnd),
  });
  if (!isAnchored) return matches;
  const starts = matches.map((match) => match.start);
  return [...new Set(origins.flatMap((origin) => matches[firstIndexFrom(starts, origin)] ?? []))];
}
