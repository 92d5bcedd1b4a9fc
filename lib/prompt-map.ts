/** Draws the project as a tree with exported symbols, sharing a fixed size fairly among its folders. */
import { readSync } from 'node:fs';
import { memoize } from './core-memo.ts';
import { ok } from './core-result.ts';
import { BYTES_PER_TOKEN, clip, compareText, formatCount, plural } from './core-text.ts';
import { isCode, isTestFileName } from './eco-files.ts';
import { OTHER_SOURCE } from './eco-other-project.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import { familiesAmong, type Likeness } from './prompt-families.ts';
import { type Folder, foldIntoFirst, listTree, nameOf, sum } from './prompt-map-tree.ts';
import { exportedSymbols, hasSymbols } from './prompt-symbols.ts';
import { withFile } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';

interface Reader {
  paths: Paths;
  filesRead: number;
  bytesRead: number;
}

// Every limit is a count and none is a time, so the same tree always gives the same bytes.
const MAX_FILES_READ = 300;
/** Once this much has been read, only the two ends of each further file are. */
const GENEROUS_BYTES = 1_500_000;
const MAX_SYMBOLS = 16;
/** For the names of the folders that one folder stands for. */
const ALIKE_BYTES = { code: 600, data: 60 };

/** Folders of data or of others' code, which get next to no room. */
const DATA_FOLDERS = [
  /^(?:_*(?:fixtures?|snapshots?|mocks?)_*|test-?data)$/i,
  /^(?:assets|static|public|images?|img|icons|fonts|_?locales?|l10n|translations)$/i,
  /^(?:vendor|third[_-]party|dist|generated|coverage)$/i,
];
/** Folders that get less room than the source does. */
const SUPPORT_FOLDERS = [
  /^\./,
  /^(?:_*tests?_*|specs?|e2e)$/i,
  /^(?:docs?|examples?|samples?|bench(?:es|marks?)?|migrations)$/i,
];
const MINIFIED = /[.-](?:min|bundle)\.\w+$/;
const README = /^readme(?:\.(?:md|rst|txt))?$/i;
const LANDMARKS = ECOSYSTEMS.map(({ project }) => project.landmark);
/** The order in which a folder's files are shown. */
const RANK = { landmark: 0, source: 1, test: 2, other: 3, noise: 4 };

const hasFolderLike = (patterns: readonly RegExp[], path: string): boolean =>
  path.split('/').some((name) => patterns.some((pattern) => pattern.test(name)));
const sizeOf = (line: string): number => Buffer.byteLength(line) + 1;
const printable = (name: string): string => name.replace(/[^ -~\xa0-\u2027\u202f-\u2065\u206a-\uffff]/g, '?');

/** A large tree repeats its names, and each is asked about several times. */
const rankOf = memoize((name: string): number => {
  if (README.test(name) || LANDMARKS.includes(name.toLowerCase())) return RANK.landmark;
  if (name.startsWith('.') || MINIFIED.test(name)) return RANK.noise;
  if (!isCode(name) && !OTHER_SOURCE.test(name)) return RANK.other;
  return isTestFileName(name) ? RANK.test : RANK.source;
});

function holdsCode({ files, folders }: Folder): boolean {
  return files.some((name) => rankOf(name) === RANK.source) || folders.some(holdsCode);
}

/** Folders of code are alike when all their names are, and others when those at their top are. Numbers do not count. */
function likenessOf(folder: Folder): Likeness {
  const isCode = holdsCode(folder);
  function shapeOf({ files, folders }: Folder): string {
    const below = folders.map((one) => `${nameOf(one)}/${isCode ? `(${shapeOf(one)})` : ''}`);
    return [...files.toSorted(), ...below].join(',');
  }
  // What was not listed may be anything.
  const isKnown = !folder.partial && folder.alike.length === 0;
  return { shape: isKnown ? shapeOf(folder).replace(/\d+/g, '0') : '', holdsCode: isCode };
}

function counted(folders: Folder[], hasMore = false): string {
  const count = sum(folders.map((folder) => folder.count));
  if (!hasMore && !folders.some((folder) => folder.partial)) return plural(count, 'file');
  return count > 0 ? `${formatCount(count)}+ files` : 'not listed';
}

/** The end of a long file is read too, since that is where CommonJS keeps its exports. */
function readSymbols(reader: Reader, path: string): string[] {
  reader.filesRead++;
  const read = withFile(`${reader.paths.root}/${path}`, (fd, size) => {
    const bytes = Buffer.allocUnsafe(Math.min(size, reader.bytesRead < GENEROUS_BYTES ? 48_000 : 6000));
    const tail = size > bytes.length ? 2000 : 0;
    let length = readSync(fd, bytes, 0, bytes.length - tail, 0);
    if (tail > 0) length += readSync(fd, bytes, length, tail, size - tail);
    reader.bytesRead += length;
    return ok(bytes.toString('utf8', 0, length).replace(/^\ufeff/, ''));
  });
  return read.ok ? exportedSymbols(path, read.value) : [];
}

/** A file with symbols has its own line, and the others share one. Names come before symbols. */
function drawFiles(reader: Reader | undefined, folder: Folder, indent: string, maxBytes: number): string[] {
  const ranks: string[][] = [[], [], [], [], []];
  for (const name of folder.files.sort()) ranks[rankOf(name)]?.push(name);
  const cost = (name: string) => sizeOf(name) + 1;
  const allFit = indent.length + sum(folder.files.map(cost)) <= maxBytes;
  let left = maxBytes - indent.length - (allFit ? 0 : moreFiles(folder.files.length, indent).length + 3);
  const forSymbols = allFit || !reader || !ranks[RANK.source]?.length ? 0 : left / 3;
  const shown: string[] = [];
  for (const name of ranks.flat()) {
    if (left - cost(name) < forSymbols) break;
    left -= cost(name);
    shown.push(name);
  }
  const isSource = new Set(ranks[RANK.source]);
  const sources = reader ? shown.filter((name) => isSource.has(name) && hasSymbols(name)) : [];
  const lines = new Map<string, string>();
  for (const [index, name] of sources.entries()) {
    if (!reader || left < 20 + indent.length || reader.filesRead >= MAX_FILES_READ) break;
    const share = Math.min(left, Math.max(60, left / (sources.length - index))) - indent.length - 6;
    const symbols = readSymbols(reader, folder.branch.prefix + name);
    const kept = symbols.slice(0, MAX_SYMBOLS);
    while (kept.length > 0 && kept.join(' ').length > share) kept.pop();
    if (kept.length === 0) continue;
    const line = `${indent}${printable(name)}: ${kept.join(' ')}${kept.length < symbols.length ? ' …' : ''}`;
    lines.set(name, line);
    left -= sizeOf(line) - cost(name);
  }
  const plain = shown.filter((name) => !lines.has(name)).sort();
  const more = folder.files.length - shown.length;
  return [
    ...(plain.length > 0 ? [indent + printable(plain.join(', '))] : []),
    ...[...lines.values()].sort(),
    ...(more > 0 ? [moreFiles(more, indent)] : []),
  ];
}

function moreFiles(count: number, indent: string): string {
  return `${indent}… ${plural(count, 'more file')}`;
}

function moreFolders(folders: Folder[], indent: string): string {
  const count = sum(folders.map(({ alike }) => 1 + alike.length));
  const standsForOthers = folders.some(({ alike }) => alike.length > 0);
  return `${indent}… ${plural(count, 'more folder')} (${counted(folders, standsForOthers)})`;
}

function alikeLine({ alike }: Folder, indent: string, maxBytes: number): string {
  const names = clip(alike.join(' '), maxBytes).replace(/ \S*…$/, ' …');
  return `${indent}… ${plural(alike.length, 'more folder')} like it: ${printable(names)}`;
}

/** A folder as its parent shows it. A chain of folders that hold nothing else takes one line. */
function describe(parent: Folder, start: Folder, indent: string, maxBytes: number) {
  let folder = start;
  while (folder.files.length === 0 && folder.folders.length === 1 && !folder.folders[0]?.alike.length)
    folder = folder.folders[0] as Folder;
  const name = folder.branch.prefix.slice(parent.branch.prefix.length);
  const isFixture = hasFolderLike(DATA_FOLDERS, name);
  const worthOfCode = hasFolderLike(SUPPORT_FOLDERS, name) ? 0.3 : 1;
  const worth = isFixture || start.isLocale ? 0.05 : worthOfCode;
  const title = indent + printable(name);
  const closed = `${title} (${counted([folder])})`;
  const room = start.alike.length > 0 && !start.isLocale && holdsCode(start) ? ALIKE_BYTES.code : ALIKE_BYTES.data;
  const after = start.alike.length > 0 ? [alikeLine(start, indent, Math.min(room, maxBytes / 8))] : [];
  const floor = sum([closed, ...after].map(sizeOf));
  return { start, folder, isFixture, title, closed, after, floor, weight: worth * Math.sqrt(folder.count + 1) };
}

/** What is inside `folder` in at most `maxBytes`, or nothing when even the counts of what is left out do not fit. */
function draw(reader: Reader, folder: Folder, indent: string, maxBytes: number, withSymbols: boolean): string[] {
  if (maxBytes < 30 + indent.length) return [];
  const { hidden } = reader.paths;
  const { prefix } = folder.branch;
  folder.files = folder.files.filter((name) => !hidden(prefix + name.replace(/@$/, '')));
  const ownFloor = folder.files.length > 0 ? sizeOf(moreFiles(folder.files.length, indent)) + indent.length : 0;
  folder.folders = folder.folders.filter((one) => one.count > 0 || !hidden(one.branch.prefix));
  for (const family of familiesAmong(folder.folders, likenessOf)) foldIntoFirst(folder, family);
  const below = folder.folders
    .map((one) => describe(folder, one, indent, maxBytes))
    .sort((a, b) => b.weight - a.weight);

  // Every folder shown is sure of one line with its count; what remains is shared by weight.
  let left = maxBytes - ownFloor - sum(below.map((one) => one.floor));
  const dropped: Folder[] = [];
  if (left < 0) {
    left -= sizeOf(moreFolders(folder.folders, indent)) + 4;
    while (left < (ownFloor > 0 ? maxBytes / 4 : 0) && below.length > 0) {
      const last = below.pop() as (typeof below)[number];
      dropped.push(last.start);
      left += last.floor;
    }
    if (left < 0) return [];
  }
  const isSource = folder.files.some((name) => rankOf(name) <= RANK.source);
  const own = {
    key: '',
    count: folder.files.length,
    weight: (isSource ? 1 : 0.2) * (indent ? 1 : 2) * Math.sqrt(folder.files.length + 1),
    floor: ownFloor,
    draw: (size: number) => drawFiles(withSymbols ? reader : undefined, folder, indent, size),
  };
  const parts = below.map(({ folder: one, isFixture, title, closed, after, floor, weight }) => ({
    key: title,
    count: one.count,
    weight,
    floor,
    draw: (size: number) => {
      // A handful of names out of many says no more than the count does.
      if (one.folders.length === 0 && size < Math.min(one.count * 8, 300)) return [closed, ...after];
      const room = size - sum([title, ...after].map(sizeOf));
      const inside = draw(reader, one, `${indent}  `, room, withSymbols && !isFixture);
      const saysMore = inside.some((line) => !line.trimStart().startsWith('… '));
      return saysMore ? [title, ...inside, ...after] : [closed, ...after];
    },
  }));
  const lines = shareOut([own, ...parts], left);
  return dropped.length > 0 ? [...lines, moreFolders(dropped, indent)] : lines;
}

interface Part {
  key: string;
  count: number;
  weight: number;
  /** Bytes already set aside for it. */
  floor: number;
  draw(maxBytes: number): string[];
}

/** Those that need least for their weight go first, so that what they do not use passes to the others. */
function shareOut(parts: Part[], spare: number): string[] {
  let left = spare;
  let weights = sum(parts.map((part) => part.weight));
  const drawn = parts
    .sort((a, b) => a.count / a.weight - b.count / b.weight)
    .map(({ key, weight, floor, draw }) => {
      const lines = draw(floor + Math.min(left, Math.round((left * weight) / weights)));
      left -= sum(lines.map(sizeOf)) - floor;
      weights -= weight;
      return { key, lines };
    });
  return drawn.sort((a, b) => compareText(a.key, b.key)).flatMap(({ lines }) => lines);
}

/**
 * The map is empty for an empty folder, and when anything goes wrong: a run can do without one. Links end in `@`.
 * `files` are those that were listed for it, from the top down.
 */
export function mapProject(paths: Paths, maxTokens: number): { map: string; files: string[] } {
  try {
    const reader = { paths, filesRead: 0, bytesRead: 0 };
    const { top, files } = listTree(paths);
    return { map: draw(reader, top, '', Math.floor(maxTokens * BYTES_PER_TOKEN), true).join('\n'), files };
  } catch {
    return { map: '', files: [] };
  }
}

export const repoMap = (paths: Paths, maxTokens: number): string => mapProject(paths, maxTokens).map;
