/** Finds files by name and lines by content, and words the answer for the model within a size. */
import { basename, join } from 'node:path';
import { escapeRegExp } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, formatBytes, formatCount, oneLine, plural, shownName } from './core-text.ts';
import type { Paths } from './workspace-path.ts';
import { type Context, ROW_WIDTH, withContext } from './workspace-search-context.ts';
import {
  BLOCK_BYTES,
  type Block,
  blocksOf,
  excerpt,
  fileSource,
  finishesInTime,
  hasCapital,
  smartRegExp,
} from './workspace-search-lines.ts';
import { type Selection, selectFiles, selectFrom, someOf, WILDCARD } from './workspace-search-select.ts';
import { walkForModel } from './workspace-walk.ts';

export interface Found {
  text: string;
  /** Of all that matched, shown or not. */
  count: number;
}

interface Query {
  pattern: string;
  /** A glob, a folder or one file; naming an ignored one searches it. */
  glob?: string | undefined;
  /** When absent, case matters only if the pattern has a capital. */
  anyCase?: boolean | undefined;
  context?: Context;
}

/** The lines that one expression matched. All are counted; only as many are kept as could be shown. */
interface Hits {
  expression: RegExp;
  files: Map<string, { rows: string[]; count: number; lastLine: number }>;
  count: number;
  /** How much more could be shown. */
  charsLeft: number;
}

type Batch = { path: string; block: Block }[];

const MAX_CONTEXT_LINES = 100;
const ROWS_FOR_EVERY_FILE = 3;
const FILES_WITH_ROWS = 1000;
const FOOTER_CHARS = 110;
const MAX_PATTERN_CHARS = 5000;
const MAX_SECONDS = 30;
/** A larger file is searched only when it is the only one asked for. */
const MAX_FILE_BYTES = 200_000_000;

/** As many whole items as fit, one to a line. */
function fitting(items: string[], maxChars: number): string[] {
  let used = 0;
  const end = items.findIndex((item) => {
    used += item.length + 1;
    return used > maxChars;
  });
  return end < 0 ? items : items.slice(0, end);
}

function selectByWord(paths: Paths, word: string): Selection {
  const tree = walkForModel(paths);
  const named = selectFrom(paths, tree, (path) => basename(path) === word, false);
  if (named.files.length + named.links.length > 0) return named;
  const lower = word.toLowerCase();
  return selectFrom(paths, tree, (path) => path.toLowerCase().includes(lower), false);
}

/** A glob with no slash matches names at any depth; a bare word that names no file matches any part of a path. */
export function findFiles(paths: Paths, pattern: string, maxChars: number): Result<Found> {
  const glob = pattern.trim();
  const isWord = !WILDCARD.test(glob) && !/\/|^\.{0,2}$/.test(glob);
  const selected = isWord ? ok(selectByWord(paths, glob)) : selectFiles(paths, glob);
  if (!selected.ok) return selected;
  const { files, links, gaps, passedOver } = selected.value;
  const all = [...files, ...links].sort().map(shownName);
  const shown = fitting(all, maxChars - FOOTER_CHARS - gaps.join('\n').length);
  const lines = all.length > 0 ? [...shown] : [`No file matches \`${oneLine(glob)}\`.${passedOver}`];
  if (shown.length < all.length)
    lines.push(`[${formatCount(shown.length)} of ${plural(all.length, 'file')} shown. Narrow the pattern.]`);
  return ok({ text: clip([...lines, ...gaps].join('\n'), maxChars), count: all.length });
}

function collect(hits: Hits, path: string, { lines, first }: Block): void {
  const { expression } = hits;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    if (!expression.test(line)) continue;
    const file = hits.files.get(path) ?? { rows: [], count: 0, lastLine: 0 };
    if (file.lastLine === first + at) continue;
    hits.files.set(path, file);
    file.lastLine = first + at;
    file.count++;
    hits.count++;
    if (hits.charsLeft <= 0 && (file.count > ROWS_FOR_EVERY_FILE || hits.files.size > FILES_WITH_ROWS)) continue;
    const row = `${first + at}\t${excerpt(line, line.search(expression), ROW_WIDTH)}`;
    file.rows.push(row);
    hits.charsLeft -= row.length;
  }
}

/** Blocks of many files at once, since each timed run has a fixed cost. What is not searched is noted in `gaps`. */
function* batchesOf(root: string, files: string[], gaps: string[]): Generator<Batch> {
  const skipped: string[] = [];
  const giveUp = Date.now() + MAX_SECONDS * 1000;
  let batch: Batch = [];
  let weight = 0;
  for (const path of files) {
    for (const read of blocksOf(fileSource(join(root, path)))) {
      if (!read.ok && (read.kind !== 'binary' || files.length === 1)) skipped.push(`${path} (${read.message})`);
      const size = read.ok ? read.value.size : 0;
      if (size > MAX_FILE_BYTES && files.length > 1) {
        skipped.push(`${path} (${formatBytes(size)}; name it alone to search it)`);
        break;
      }
      if (read.ok) batch.push({ path, block: read.value });
      weight += Math.min(size, BLOCK_BYTES) + 1000;
      if (weight < BLOCK_BYTES) continue;
      yield batch;
      batch = [];
      weight = 0;
      if (Date.now() > giveUp) break;
    }
    if (Date.now() <= giveUp) continue;
    gaps.push(`Stopped after ${MAX_SECONDS} seconds, at ${path}; the rest was not searched. Narrow the glob.`);
    break;
  }
  if (skipped.length > 0) gaps.push(`Skipped: ${someOf(skipped)}.`);
  yield batch;
}

/** When not all fits, every file gives up rows before any file is dropped. */
function renderHits(hits: Hits, maxChars: number): string {
  const files = [...hits.files].filter(([, file]) => file.rows.length > 0);
  for (let most = Math.max(...files.map(([, file]) => file.rows.length)); ; most = Math.floor(most * 0.8)) {
    const groups = files.map(([path, { rows, count }]) => {
      const shown = rows.slice(0, most);
      const more = count > shown.length ? [`… ${formatCount(count - shown.length)} more in this file`] : [];
      return [shownName(path), ...shown, ...more].join('\n');
    });
    const shown = fitting(groups, maxChars - FOOTER_CHARS);
    if (shown.length < groups.length && most > (shown.length > 0 ? ROWS_FOR_EVERY_FILE : 1)) continue;
    const rows = files.slice(0, shown.length).reduce((sum, [, file]) => sum + Math.min(most, file.rows.length), 0);
    const totals = `${plural(hits.count, 'matching line')} in ${plural(hits.files.size, 'file')}`;
    if (rows < hits.count) shown.push(`[${totals}; ${formatCount(rows)} shown. Narrow the pattern or the glob.]`);
    return shown.join('\n');
  }
}

function renderNothing(pattern: string, { files, links, gaps, passedOver }: Selection): string {
  const claim = gaps.length > 0 ? 'The search was incomplete, and found nothing' : 'No matches';
  const unfollowed = links.length > 0 ? ` Links are followed only when named: ${someOf(links)}.` : '';
  const oneAtATime = /\n|\\n/.test(pattern) ? ' A pattern is matched against one line at a time.' : '';
  return `${claim} for \`${oneLine(pattern)}\` in ${plural(files.length, 'file')}.${oneAtATime}${passedOver}${unfollowed}`;
}

/** The hits with the lines around them. Files that cannot come to be shown are left as they are. */
function hitsInContext(root: string, hits: Hits, context: Context, maxChars: number): Hits {
  const files = new Map(hits.files);
  let leastChars = 0;
  for (const [path, file] of hits.files) {
    if (leastChars > maxChars) break;
    const rows = withContext(fileSource(join(root, path)), file.rows, context);
    files.set(path, { ...file, rows });
    leastChars += path.length + (rows[0]?.length ?? 0);
  }
  return { ...hits, files };
}

/** The context is narrowed until at least one match fits with it. */
function renderInContext(root: string, hits: Hits, asked: Context, maxChars: number): string {
  const widest = Math.max(asked.before, asked.after);
  if (widest === 0) return renderHits(hits, maxChars);
  for (let most = Math.min(widest, MAX_CONTEXT_LINES); ; most = Math.floor(most / 2)) {
    const context = { before: Math.min(asked.before, most), after: Math.min(asked.after, most) };
    const note = most < widest ? `[The context is cut to ${plural(most, 'line')}.]\n` : '';
    const text = renderHits(hitsInContext(root, hits, context, maxChars), maxChars - note.length);
    // Where nothing fits, there is only the line with the totals.
    if (text.includes('\n') || most === 0) return note + text;
  }
}

export async function searchText(
  paths: Paths,
  { pattern, glob, anyCase, context = { before: 0, after: 0 } }: Query,
  maxChars: number,
  signal: AbortSignal,
): Promise<Result<Found>> {
  if (pattern === '' || pattern.length > MAX_PATTERN_CHARS)
    return fail('bad-pattern', `The pattern must have 1 to ${plural(MAX_PATTERN_CHARS, 'character')}.`);
  const selected = selectFiles(paths, glob?.trim() ?? '');
  if (!selected.ok) return selected;
  const { files, gaps, passedOver } = selected.value;
  if (glob && files.length === 0 && gaps.length === 0)
    return fail('no-files', `No file matches \`${oneLine(glob)}\`, so nothing was searched.${passedOver}`);

  const text = pattern.replace(/^\(\?i\)/, '');
  const regex = smartRegExp(pattern, anyCase);
  const ignoresCase = text !== pattern || (anyCase ?? !hasCapital(text));
  const literal = new RegExp(escapeRegExp(text), ignoresCase ? 'i' : '');
  const isPlainText = escapeRegExp(text) === text;
  const expressions = [regex, regex && isPlainText ? undefined : literal].filter((each) => each !== undefined);
  const tries = expressions.map(
    (expression): Hits => ({ expression, files: new Map(), count: 0, charsLeft: maxChars }),
  );
  let current = '';
  for (const batch of batchesOf(paths.root, files, gaps)) {
    const finished = finishesInTime(() => {
      for (const { path, block } of batch) {
        current = path;
        for (const hits of tries) {
          collect(hits, path, block);
          if (hits.count > 0) break;
        }
      }
    });
    if (!finished) {
      const advice = 'Avoid nested repeats such as (a+)+, or leave that file out with a glob';
      return fail('slow-pattern', `\`${oneLine(pattern)}\` was stopped: it ran too long on ${current}. ${advice}.`);
    }
    await new Promise(setImmediate);
    if (signal.aborted) return fail('aborted', 'The search was interrupted.');
  }

  const hits = tries.find(({ count }) => count > 0);
  const notes = [...gaps];
  if (!regex) notes.unshift('Not a valid regex, so searched as literal text.');
  else if (hits?.expression === literal) notes.unshift('Nothing matched as a regex, so searched as literal text.');
  const head = notes.map((note) => `[${note}]\n`).join('');
  const body = hits
    ? renderInContext(paths.root, hits, context, maxChars - head.length)
    : renderNothing(pattern, selected.value);
  return ok({ text: clip(head + body, maxChars), count: hits?.count ?? 0 });
}
