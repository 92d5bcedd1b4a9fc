/** Looks at the standalone pages that a run changed. One that does not start fails the run; a clean one proves nothing. */
import { posix } from 'node:path';
import { redact } from './core-redact.ts';
import { listed } from './core-text.ts';
import { isTestFile } from './eco-files.ts';
import { findingLine, lookLines } from './page-findings.ts';
import { readText, textOf } from './sys-file.ts';
import { type Case, failed } from './verdict-case.ts';
import { walkTree } from './workspace-walk.ts';

const MAX_PAGES = 8;
const NOT_SHIPPED = /(?:^|\/)_?(?:templates?|views|layouts|partials|includes|coverage|htmlcov)\//i;
const TEMPLATE = /^---|\{%|<%|<\?php|%[A-Z_]{4,}%|%sveltekit|\sth:\w+=|(?:src|href)=["']?\{\{|[=(]\s*\{\{/;
const NEEDS_BUILD =
  /<script[^>]*\ssrc=["']?[^"'\s>]*\.(?:[jt]sx|ts|vue|svelte)\b|\bimport\s*["'][^"']*\.s?css["']|\bfrom\s*["']\.[^"']*(?:\.(?:[jt]sx|ts|vue|svelte)|\/[\w-]+)["']/;
const JSX = /(?:return|=>|render\()\s*\(?\s*<[A-Za-z]/;
const BUILDS =
  /"build[\w:-]*"\s*:|\b(?:vite|parcel|webpack|rollup|esbuild|snowpack|rsbuild|rspack|react-scripts|bun)\b/;
const UNBUILT = "the project's build or server must complete it";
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
function excuse(path: string, [page = '', ...linked]: string[], manifests: string): string | undefined {
  const html = page.replace(/<!--.*?-->/gs, '');
  const scripts = [...html.matchAll(SCRIPT)].flatMap(([, tag = '', body = '']) => (INERT.test(tag) ? [] : body));
  const markup = html.replace(SCRIPT, '$1');
  if (NOT_SHIPPED.test(path)) return 'in a folder of templates or reports';
  if ([markup, ...scripts.map((code) => code.replace(QUOTED, '""'))].some((text) => TEMPLATE.test(text)))
    return 'a template';
  const isEntry = posix.basename(path) === 'index.html' && !markup.includes('{{');
  if (!isEntry && !/<(?:!doctype html|html|body)\b/i.test(html)) return 'a fragment';
  const isSource = (code: string): boolean =>
    NEEDS_BUILD.test(code) ||
    JSX.test(code.replace(QUOTED, '""')) ||
    (BARE_IMPORT.test(code) && !html.includes('importmap'));
  if (
    BUILDS.test(manifests) &&
    (NEEDS_BUILD.test(markup) || [...scripts, ...linked].map(withoutComments).some(isSource))
  )
    return UNBUILT;
  const filledLater = /<app-root|<(\w+) id=["']?(?:root|app)\b[^>]*>\s*<\/\1>/.test(html) && !/<script/i.test(html);
  const suppliedLater = linked.includes('') && /src=["']?(?:\/|[./]*(?:dist|build|bundle))/.test(html);
  return (BUILDS.test(manifests) || /"(?:dev|start)"\s*:/.test(manifests)) && (filledLater || suppliedLater)
    ? UNBUILT
    : undefined;
}

export async function weighPages({
  settings: { policy, signal, secrets },
  changed,
  findings,
  told,
}: Case): Promise<void> {
  const { paths, env } = policy;
  const texts = new Map<string, string>();
  const read = (path: string): string => texts.get(path) ?? load(path);
  const load = (path: string): string => {
    const place = paths.resolve(path, 'read');
    const text = place.ok ? readText(place.value.absolute) : place;
    return texts.set(path, text.ok ? text.value : '').get(path) ?? '';
  };
  const touched = new Set(changed.map(({ path }) => path));
  const manifestsOver = (path: string): string =>
    path === '.' ? '' : read(posix.join(path, '../package.json')) + manifestsOver(posix.dirname(path));
  const outer = policy.folders.slice(1).map((folder) => textOf(posix.join(folder, 'package.json')));
  const skipped = new Map<string, string[]>();
  const pages = walkTree(paths.root).files.filter((path) => {
    if (!/\.html?$/i.test(path) || isTestFile(path)) return false;
    const sources = sourcesOf(path, read);
    if (![...sources.keys()].some((each) => touched.has(each))) return false;
    const why = excuse(path, [...sources.values()], manifestsOver(path) + outer.join(''));
    if (why) skipped.set(why, [...(skipped.get(why) ?? []), path]);
    return !why;
  });
  for (const [why, all] of skipped) findings.notes.push(`Not looked at in a browser (${why}): ${listed(all)}.`);
  pages.sort((a, b) => Number(touched.has(b)) - Number(touched.has(a)));
  findings.untested.push(...pages.slice(MAX_PAGES), ...(skipped.get(UNBUILT) ?? []));
  for (const path of pages.slice(0, MAX_PAGES)) {
    const { lookAt } = await import('./page-look.ts');
    const look = await lookAt({
      paths,
      scope: policy.scope,
      env,
      signal,
      path,
      offline: policy.sandbox?.setting === 'offline',
    });
    const fatal = look.ok && look.value.findings.find((finding) => finding.fatal);
    const said = redact(look.ok ? lookLines(look.value).join('\n') : `Could not look. ${look.message}`, secrets);
    if (fatal) {
      findings.reasons.push(
        failed('page-broken', redact(`\`${path}\` does not work in a browser: ${findingLine(fatal)}`, secrets)),
      );
      told.push(`\`${path}\` does not work in a browser:\n${said}`);
    } else findings.notes.push(`${path}: ${said.replaceAll('\n', ' · ')}`);
    if (!fatal && (!look.ok || look.value.limits.length > 0)) findings.untested.push(path);
  }
}
