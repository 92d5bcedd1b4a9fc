/** Serves the readable files of a workspace over loopback, and loads one of them in a tab. */

import { extname, posix } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import { fail, ok, type Result } from './core-result.ts';
import { loadPage, type Trace } from './page-load.ts';
import { type Tab, type TabSpec, withTab } from './page-tab.ts';
import { readBytes } from './sys-file.ts';
import { type Served, withServer } from './sys-http-serve.ts';
import type { Paths } from './workspace-path.ts';

export interface PageSpec extends TabSpec {
  paths: Paths;
  /** A workspace file. */
  path: string;
  /** A query or fragment for its URL. */
  suffix?: string;
  /** Forbids sending the page to a service. The page itself never has the network. */
  offline: boolean;
}

const MAX_FILE_BYTES = 100_000_000;
/** The browser works out pictures, fonts and media for itself. */
const TYPES: [RegExp, string][] = [
  [/^\.html?$/i, 'text/html'],
  [/^\.xhtml$/i, 'application/xhtml+xml'],
  [/^\.[mc]?js$/i, 'text/javascript'],
  [/^\.css$/i, 'text/css'],
  [/^\.svg$/i, 'image/svg+xml'],
  [/^\.json$/i, 'application/json'],
  [/^\.wasm$/i, 'application/wasm'],
];

export const typeOf = (path: string): string | undefined => TYPES.find(([ending]) => ending.test(extname(path)))?.[1];

export function readPage(paths: Paths, path: string): Result<{ path: string; bytes: Buffer }> {
  const place = paths.resolve(path, 'read');
  if (!place.ok) return place;
  const bytes = readBytes(place.value.absolute, MAX_FILE_BYTES);
  return bytes.ok
    ? ok({ path: place.value.path, bytes: bytes.value })
    : fail(bytes.kind, `\`${path}\` ${bytes.message}.`);
}

/** The root of a site may be any folder above its page, so `/app.js` is looked for in each. */
export function readAsset(paths: Paths, page: string, pathname: string): ReturnType<typeof readPage> {
  const wanted = decodePercents(pathname).replace(/\/$/, '/index.html');
  let found = readPage(paths, `.${wanted}`);
  for (let at = posix.dirname(page); at !== '.' && !found.ok && found.kind === 'missing'; at = posix.dirname(at))
    found = readPage(paths, at + wanted);
  return found;
}

function answer(paths: Paths, page: string, target: string): Served {
  const file = readAsset(paths, page, target.replace(/\?.*/, ''));
  if (!file.ok) return { status: file.kind === 'missing' || file.kind === 'folder' ? 404 : 403 };
  const type = typeOf(file.value.path);
  const headers = type ? { 'content-type': type.replace(/^text\/.*/, '$&; charset=utf-8') } : undefined;
  return { status: 200, body: file.value.bytes, ...(headers && { headers }) };
}

/** `use` gets the page loaded at desktop size with its fonts ready, and the record of what went wrong on the way. */
export async function withPage<T>(spec: PageSpec, use: (tab: Tab, trace: Trace) => Promise<T>): Promise<Result<T>> {
  const page = readPage(spec.paths, spec.path);
  if (!page.ok) return page;
  const { path } = page.value;
  if (!/html|svg/.test(typeOf(path) ?? ''))
    return fail('not-a-page', `\`${path}\` is not a page. Name an .html or .svg file.`);
  return withServer(
    (target) => answer(spec.paths, path, target),
    (host) => {
      const url = `http://${host}/${path.split('/').map(encodeURIComponent).join('/')}${spec.suffix ?? ''}`;
      return withTab(spec, [host], async (tab) => use(tab, await loadPage(tab, url)));
    },
  );
}
