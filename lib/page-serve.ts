/** Serves the readable files of a workspace over loopback, and loads one of them in a tab. */
import { extname, posix } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import { fail, ok, type Result } from './core-result.ts';
import { loadPage, type Trace, type Viewport } from './page-load.ts';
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
  viewport?: Viewport | undefined;
  /** Forbids sending the page to a service. The page itself never has the network. */
  offline: boolean;
}

interface SiteFile {
  /** From the root of the workspace. */
  path: string;
  bytes: Buffer;
}

const MAX_FILE_BYTES = 100_000_000;
/** The browser works out pictures, fonts and media for itself. */
const MEDIA_TYPES: Record<string, string> = {
  '.htm': 'text/html',
  '.html': 'text/html',
  '.xhtml': 'application/xhtml+xml',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.cjs': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.json': 'application/json',
  '.wasm': 'application/wasm',
};

/** A real server would run these. Their source is not what the page asked for, so they are denied. */
const SERVER_PROGRAMS = ['.php', '.phtml', '.asp', '.aspx', '.ashx', '.jsp', '.cfm', '.cgi'];

export const mediaTypeOf = (path: string): string | undefined => MEDIA_TYPES[extname(path).toLowerCase()];

export function readPage(paths: Paths, path: string): Result<SiteFile> {
  const place = paths.resolve(path, 'read');
  if (!place.ok) return place;
  const bytes = readBytes(place.value.absolute, MAX_FILE_BYTES);
  return bytes.ok
    ? ok({ path: place.value.path, bytes: bytes.value })
    : fail(bytes.kind, `\`${path}\` ${bytes.message}.`);
}

/** The root of a site may be any folder above its page, so `/app.js` is looked for in each. */
export function readAsset(paths: Paths, page: string, pathname: string): Result<SiteFile> {
  const wanted = decodePercents(pathname).replace(/\/$/, '/index.html');
  let found = readPage(paths, `.${wanted}`);
  let folder = posix.dirname(page);
  while (folder !== '.' && !found.ok && found.kind === 'missing') {
    found = readPage(paths, folder + wanted);
    folder = posix.dirname(folder);
  }
  return found;
}

function answer(paths: Paths, page: string, target: string): Served {
  const file = readAsset(paths, page, target.replace(/\?.*/, ''));
  if (!file.ok) return { status: file.kind === 'missing' || file.kind === 'folder' ? 404 : 403 };
  if (SERVER_PROGRAMS.includes(extname(file.value.path).toLowerCase())) return { status: 403 };
  const type = mediaTypeOf(file.value.path);
  const headers: Record<string, string> = {};
  if (type) headers['content-type'] = type.startsWith('text/') ? `${type}; charset=utf-8` : type;
  return { status: 200, headers, body: file.value.bytes };
}

/** `use` gets the page once it has loaded, and the record of what went wrong on the way. */
export async function withPage<T>(spec: PageSpec, use: (tab: Tab, trace: Trace) => Promise<T>): Promise<Result<T>> {
  const page = readPage(spec.paths, spec.path);
  if (!page.ok) return page;
  const { path } = page.value;
  if (!/html|svg/.test(mediaTypeOf(path) ?? ''))
    return fail('not-a-page', `\`${path}\` is not a page. Name an .html or .svg file.`);
  return withServer(
    (target) => answer(spec.paths, path, target),
    (host) => {
      const url = `http://${host}/${path.split('/').map(encodeURIComponent).join('/')}${spec.suffix ?? ''}`;
      return withTab(spec, [host], async (tab) => use(tab, await loadPage(tab, url, spec.viewport)));
    },
  );
}
