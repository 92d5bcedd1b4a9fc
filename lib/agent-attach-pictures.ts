/** Finds the paths of pictures that were pasted or dropped into a message, however the terminal spelled them. */
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { namesIn } from './sys-file.ts';
import { expandHome } from './sys-path.ts';

interface Found {
  start: number;
  end: number;
  /** As the file is really named. */
  path: string;
}

const PICTURE_ENDING = /\.(?:png|jpe?g|webp|gif)(?![\w/]|\.\w)/gi;
/** What may stand just before a path. */
const BEFORE_PATH = /[\s'"`(@]/;
const FROM_ANYWHERE = /^(?:[/~]|[a-z]:[\\/])/i;
const MAX = { pathChars: 1024, endings: 50, starts: 30 };
/** A message with more relative paths than this holds a listing, and not pictures to look at. */
const MAX_RELATIVE = 4;

const absoluteOf = (path: string, root: string): string => resolve(root, expandHome(path, homedir()));
const isFile = (absolute: string): boolean => existsSync(absolute) && statSync(absolute).isFile();

function pathOfAddress(address: string): string {
  try {
    return fileURLToPath(address);
  } catch {
    // It names another machine, or is malformed.
    return address;
  }
}

/** A terminal drops a path as it is, with backslashes, in single quotes or as an address. */
function spellingsOf(typed: string): string[] {
  if (typed.startsWith('file://')) return [pathOfAddress(typed)];
  return [...new Set([typed, typed.replaceAll("'\\''", "'").replace(/\\(.)/gu, '$1')])];
}

/** macOS puts a narrow space in a screenshot's name and splits accents off, and copying may undo either. */
function realName(path: string, root: string): string | undefined {
  const absolute = absoluteOf(path, root);
  if (isFile(absolute)) return path;
  if (!/[^!-~]/.test(path)) return undefined;
  const wanted = basename(absolute).normalize('NFKC');
  const name = namesIn(dirname(absolute)).find((each) => each.normalize('NFKC') === wanted);
  return name && join(dirname(path), name);
}

/** The longest text that ends at `end`, starts no earlier than `from`, and names a file. */
function pathEndingAt(message: string, from: number, end: number, root: string): Found | undefined {
  const first = Math.max(from, end - MAX.pathChars, message.lastIndexOf('\n', end - 1) + 1);
  const starts: number[] = [];
  for (let at = first; at < end; at++) if (at === 0 || BEFORE_PATH.test(message.charAt(at - 1))) starts.push(at);
  for (const start of starts.slice(-MAX.starts)) {
    const names = spellingsOf(message.slice(start, end)).map((spelling) => realName(spelling, root));
    const path = names.find(Boolean);
    if (path) return { start, end, path };
  }
  return undefined;
}

/** Takes in the quotes around it, and the `@` before it. */
function widened(message: string, { start, end, path }: Found): Found {
  const isQuoted = /['"`]/.test(message.charAt(end)) && message[start - 1] === message[end];
  const from = isQuoted ? start - 1 : start;
  return { start: message[from - 1] === '@' ? from - 1 : from, end: isQuoted ? end + 1 : end, path };
}

/** The message with each path of a picture rewritten as the mention `@"path"`. */
export function withPicturesMentioned(message: string, root: string): string {
  const all: Found[] = [];
  for (const ending of [...message.matchAll(PICTURE_ENDING)].slice(0, MAX.endings)) {
    const found = pathEndingAt(message, all.at(-1)?.end ?? 0, ending.index + ending[0].length, root);
    if (found && !found.path.includes('"')) all.push(widened(message, found));
  }
  const unmistakable = all.filter(({ path, start }) => FROM_ANYWHERE.test(path) || message[start] === '@');
  const meant = all.length - unmistakable.length > MAX_RELATIVE ? unmistakable : all;
  let rewritten = '';
  let offset = 0;
  for (const { start, end, path } of meant) {
    rewritten += `${message.slice(offset, start)} @"${path}"`;
    offset = end;
  }
  return rewritten + message.slice(offset);
}
