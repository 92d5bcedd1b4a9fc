/** Looks at the standalone pages that a run changed. One that does not start fails the run; a clean one proves nothing. */
import { posix } from 'node:path';
import { redact } from './core-redact.ts';
import { findingLine, lookLines } from './page-findings.ts';
import { readText } from './sys-file.ts';
import { type Case, failed } from './verdict-case.ts';
import { isTestFile } from './verdict-harness.ts';
import { walkTree } from './workspace-walk.ts';

const MAX_PAGES = 8;
const NOT_SHIPPED = /(?:^|\/)_?(?:templates?|views|layouts|partials|includes|coverage|htmlcov)\//i;
const TEMPLATE = /^---|\{%|<%|<\?php|%[A-Z_]{4,}%|%sveltekit|\sth:\w+=|<app-root|(?:src|href)=["']?\{\{|[=(]\s*\{\{/;
const NEEDS_BUILD =
  /<script[^>]*\ssrc=["']?[^"'\s>]*\.(?:[jt]sx|ts|vue|svelte)\b|\bimport\s*["'][^"']*\.s?css["']|\bfrom\s*["']\.[^"']*(?:\.(?:[jt]sx|ts|vue|svelte)|\/[\w-]+)["']|(?:return|=>|render\()\s*\(?\s*<[A-Za-z]/;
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

function isStandalone([html = '', ...linked]: string[], hasBuild: boolean): boolean {
  if (!/<(?:!doctype html|html|body)\b/i.test(html) || TEMPLATE.test(html)) return false;
  const code = [html.replace(/<script[^>]*>/g, '$&\n'), ...linked];
  const bundled = code.some(
    (text) => NEEDS_BUILD.test(text) || (BARE_IMPORT.test(text) && !html.includes('importmap')),
  );
  const filledLater = /<(\w+) id=["']?(?:root|app)\b[^>]*>\s*<\/\1>/.test(html) && !/<script/i.test(html);
  // What is missing here may come from the project's build or its own server.
  const suppliedLater = hasBuild && linked.includes('') && /src=["']?(?:\/|[./]*(?:dist|build|bundle))/.test(html);
  return !bundled && !filledLater && !suppliedLater;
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
  const hasBuild = /"(?:build|dev|start)"\s*:/.test(read('package.json'));
  const pages = walkTree(paths.root).files.filter((path) => {
    if (!/\.html?$/i.test(path) || isTestFile(path) || NOT_SHIPPED.test(path)) return false;
    const sources = sourcesOf(path, read);
    return [...sources.keys()].some((each) => touched.has(each)) && isStandalone([...sources.values()], hasBuild);
  });
  pages.sort((a, b) => Number(touched.has(b)) - Number(touched.has(a)));
  findings.untested.push(...pages.slice(MAX_PAGES));
  for (const path of pages.slice(0, MAX_PAGES)) {
    const { lookAt } = await import('./page-look.ts');
    const look = await lookAt({ paths, env, signal, path, offline: policy.sandbox?.setting === 'offline' });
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
