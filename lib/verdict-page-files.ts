/** Finds the HTML files that a change reaches, and tells which of them work as they lie on disk. */
import { posix } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { memoize } from './core-memo.ts';
import { isTestFile } from './eco-files.ts';
import { textOf } from './sys-file.ts';
import type { Case } from './verdict-case.ts';
import { readableText } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

const NOT_SHIPPED = /(?:^|\/)_?(?:templates?|views|layouts|partials|includes|coverage|htmlcov)\//i;
const TEMPLATE_SIGNS = [
  /^---/, // front matter
  /\{%|<%|<\?php/, // Jinja, Liquid, EJS, ERB and PHP
  /%[A-Z_]{4,}%|%sveltekit/, // placeholders that a build fills in
  /\sth:\w+=/, // Thymeleaf
  /(?:src|href)=["']?\{\{|[=(]\s*\{\{/, // braces where a browser needs a value
];
const NEEDS_BUILD = [
  /<script[^>]*\ssrc=["']?[^"'\s>]*\.(?:[jt]sx|ts|vue|svelte)\b/,
  /\bimport\s*["'][^"']*\.s?css["']/,
  /\bfrom\s*["']\.[^"']*(?:\.(?:[jt]sx|ts|vue|svelte)|\/[\w-]+)["']/, // a source file, or a path with no extension
];
const JSX = /(?:return|=>|render\()\s*\(?\s*<[A-Za-z]/;
const BUILDS =
  /"build[\w:-]*"\s*:|\b(?:vite|parcel|webpack|rollup|esbuild|snowpack|rsbuild|rspack|react-scripts|bun)\b/;
export const UNBUILT = "the project's build or server must complete it";
const SCRIPT = /(<script\b[^>]*>)(.*?)<\/script>/gis;
/** A template that the page fills in by itself. */
const INERT = /\btype=["']?text\/(?:html|[\w-]*(?:template|tmpl))/i;
/** Comments and strings, in which nothing is syntax. */
const QUOTED = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`/g;
const BARE_IMPORT = /^\s*import\s+(?:[^"';]*\sfrom\s*)?["'](?![./]|https?:)/m;
const LINKED = /(?:\b(?:src|href)=|\bfrom|\bimport\(?)\s*["']?((?!\w+:|\/\/)[^"'\s>?#]+\.(?:m?js|css))\b/g;

/** The page and the scripts and styles that it reaches, each with its text. */
function sourcesOf(page: string, read: (path: string) => string): Map<string, string> {
  const sources = new Map([[page, read(page)]]);
  for (const [from, text] of sources) {
    for (const [, link = ''] of text.matchAll(LINKED)) {
      const near = posix.join(posix.dirname(link.startsWith('/') ? page : from), link);
      const path = link.startsWith('/') && !read(near) ? link.slice(1) : near;
      if (!sources.has(path) && sources.size < 200) sources.set(path, read(path));
    }
  }
  return sources;
}

const withoutComments = (code: string): string => code.replace(QUOTED, (part) => (part[0] === '/' ? '' : part));

/** Why the page cannot be judged as it lies on disk, if it cannot. `manifests` is each package.json above it. */
function whyNotStandalone(path: string, [page = '', ...linked]: string[], manifests: string): string | undefined {
  const html = page.replace(/<!--.*?-->/gs, '');
  const scripts = [...html.matchAll(SCRIPT)].flatMap(([, tag = '', body = '']) => (INERT.test(tag) ? [] : body));
  const markup = html.replace(SCRIPT, '$1');
  if (NOT_SHIPPED.test(path)) return 'in a folder of templates or reports';
  if ([markup, ...scripts.map((code) => code.replace(QUOTED, '""'))].some((text) => matchesAny(text, TEMPLATE_SIGNS)))
    return 'a template';
  const isEntry = posix.basename(path) === 'index.html' && !markup.includes('{{');
  if (!isEntry && !/<(?:!doctype html|html|body)\b/i.test(html)) return 'a fragment';
  const isSource = (code: string): boolean =>
    matchesAny(code, NEEDS_BUILD) ||
    JSX.test(code.replace(QUOTED, '""')) ||
    (BARE_IMPORT.test(code) && !html.includes('importmap'));
  if (
    BUILDS.test(manifests) &&
    (matchesAny(markup, NEEDS_BUILD) || [...scripts, ...linked].map(withoutComments).some(isSource))
  )
    return UNBUILT;
  const filledLater = /<app-root|<(\w+) id=["']?(?:root|app)\b[^>]*>\s*<\/\1>/.test(html) && !/<script/i.test(html);
  const suppliedLater = linked.includes('') && /src=["']?(?:\/|[./]*(?:dist|build|bundle))/.test(html);
  return (BUILDS.test(manifests) || /"(?:dev|start)"\s*:/.test(manifests)) && (filledLater || suppliedLater)
    ? UNBUILT
    : undefined;
}

/** The pages that reach a changed file. `skipped` has those that cannot be judged, under the reason. */
export function affectedPages(
  { settings: { policy }, changed }: Case,
  served: readonly string[],
): { pages: string[]; skipped: Map<string, string[]> } {
  const read = memoize((path: string) => readableText(policy.paths, path));
  const touched = new Set(changed.map(({ path }) => path));
  const manifestsOver = (path: string): string =>
    path === '.' ? '' : read(posix.join(path, '../package.json')) + manifestsOver(posix.dirname(path));
  const outerManifests = policy.folders.slice(1).map((folder) => textOf(posix.join(folder, 'package.json')));
  const pages: string[] = [];
  const skipped = new Map<string, string[]>();
  for (const path of walkTree(policy.paths.root).files) {
    if (!/\.html?$/i.test(path) || isTestFile(path) || served.includes(path)) continue;
    const sources = sourcesOf(path, read);
    if (![...sources.keys()].some((each) => touched.has(each))) continue;
    const why = whyNotStandalone(path, [...sources.values()], manifestsOver(path) + outerManifests.join(''));
    if (why) skipped.set(why, [...(skipped.get(why) ?? []), path]);
    else pages.push(path);
  }
  pages.sort((a, b) => Number(touched.has(b)) - Number(touched.has(a)));
  return { pages, skipped };
}
