/** Follows a web app's imports, by their look and without parsing, to find where a change shows and what it newly needs. */
import { posix } from 'node:path';
import { escapeRegExp } from './core-glob.ts';
import type { AppSources, NewNeeds, Route } from './eco-types-web.ts';

interface Import {
  file: string;
  specifier: string;
}

const SOURCE = /\.(?:m?[jt]sx?|vue|svelte|astro|mdx|html|css|s[ac]ss|less)$/;
const ENDINGS = ['', '.tsx', '.ts', '.jsx', '.js', '.vue', '.svelte', '.mjs'];
const SPECIFIER = /(?:\bfrom|\bimport\s*\(?|\brequire\(|<script[^>]*\ssrc=)\s*["']?([^"'\s?>]+)/g;
/** What `@/x`, `~/x`, `$lib/x` and a path from the base may stand for. */
const ALIAS = /^(?:[@~#$]\/?|\/)/;
const ALIASED_FOLDERS = ['', 'src', 'app'];
/** In a package that depends on the `framework`, the first group of `file` is the route. */
const ROUTE_FILES = [
  { framework: 'next', file: /^(?:src\/)?app\/(.*?)\/?(?:page|layout|template)\.(?:[jt]sx?|mdx)$/ },
  { framework: 'next', file: /^(?:src\/)?pages\/(?!api\/|_|404|500)(.+)\.(?:[jt]sx?|mdx)$/ },
  { framework: 'nuxt', file: /^(?:app\/)?pages\/(.+)\.vue$/ },
  { framework: 'astro', file: /^src\/pages\/(?!404|500)(.+)\.(?:astro|mdx)$/ },
  { framework: '@sveltejs/kit', file: /^src\/routes\/(.*?)\/?\+(?:page|layout)(?:\.server)?\.\w+$/ },
  { framework: 'vite', file: /^(?!src\/|public\/|dist\/)(.*\.html)$/ },
];
/** Folders that group routes, and add nothing to their paths. */
const GROUP = /^(?:\(.*\)|@.*|index(?:\.html)?)$/;
const PARAMETER = /[[*:]/;
/** In the tables of React Router, Vue Router and Angular. A route with no path of its own ends the one before it. */
const DECLARED_PATH = /\bpath\s*[:=]\s*\{?["'`]([^"'`\n]*)["'`]|\bindex(?:: true\b| element=)/g;
const ROUTER = /["'](?:react-router|vue-router|@angular\/router|wouter)/;
const HASH_ROUTER = /\b(?:createWebHashHistory|createHashRouter|HashRouter)\b/;
const VARIABLE = /\b(?:process|meta)\.env(?:\.|\[["'])([A-Z]\w+)/g;
const SET_BY_SERVER = ['NODE_ENV', 'MODE', 'DEV', 'PROD', 'SSR', 'BASE_URL', 'PUBLIC_URL'];
const SERVICE_CALL = /\bfetch\(|\baxios\b|\bprisma\b|\.(?:query|connect)\(|\bcreate(?:Client|Pool|Connection)\(/;

function importsIn(text: string, from: string, files: ReadonlySet<string>): Import[] {
  return [...text.matchAll(SPECIFIER)].flatMap(([, specifier = '']) => {
    const stems = specifier.startsWith('.')
      ? [posix.join(posix.dirname(from), specifier)]
      : ALIASED_FOLDERS.map((folder) => posix.join(folder, specifier.replace(ALIAS, '')));
    const candidates = stems
      .flatMap((stem) => [stem, `${stem}/index`, stem.replace(/\.jsx?$/, '')])
      .flatMap((stem) => ENDINGS.map((ending) => stem + ending));
    const file = candidates.find((candidate) => files.has(candidate));
    return file ? { file, specifier } : [];
  });
}

/** For each file, those that import it. */
function importersIn({ files, read, changed }: AppSources): Map<string, Import[]> {
  const known = new Set([...files, ...changed.keys()]);
  const importers = new Map<string, Import[]>();
  for (const from of files.filter((path) => SOURCE.test(path))) {
    for (const { file, specifier } of importsIn(read(from), from, known))
      importers.set(file, [...(importers.get(file) ?? []), { file: from, specifier }]);
  }
  return importers;
}

function routeOfFile(file: string, manifest: string): Route | undefined {
  for (const { framework, file: pattern } of ROUTE_FILES) {
    const stem = manifest.includes(`"${framework}"`) ? pattern.exec(file)?.[1] : undefined;
    if (stem === undefined) continue;
    const parts = stem.split('/').filter((part) => part && !GROUP.test(part));
    const slash = stem.endsWith('/index.html') ? '/' : '';
    return { file, path: PARAMETER.test(parts.join()) ? undefined : `/${parts.join('/')}${slash}` };
  }
  return undefined;
}

/** The paths under which a router's table names what it imports from `specifier`. */
function pathsDeclaredFor(specifier: string, table: string): string[] {
  const quoted = `["']${escapeRegExp(specifier)}["']`;
  const binding = new RegExp(`import ([^"';]+) from ${quoted}|const (\\w+) =[^;\\n]*\\s*import\\(${quoted}`).exec(
    table,
  );
  const names = (binding?.[1] ?? binding?.[2] ?? '').match(/\w+/g) ?? [];
  const uses = [quoted, ...names.map((name) => `(?:<|[cC]omponent[:=]\\s*\\{?)${name}\\b`)];
  const use = new RegExp(uses.join('|'));
  const declarations = [...table.matchAll(DECLARED_PATH)];
  return declarations.flatMap(({ 1: path, index }, at) => {
    const entry = table.slice(index, declarations[at + 1]?.index);
    return path !== undefined && use.test(entry) ? path : [];
  });
}

export function routesShowing(sources: AppSources): Route[] {
  const { files, read, changed } = sources;
  const manifest = read('package.json');
  const importers = importersIn(sources);
  const prefix = files.some((path) => SOURCE.test(path) && HASH_ROUTER.test(read(path))) ? '/#' : '';
  const routes: Route[] = [];
  const reached = new Set(changed.keys());
  for (const file of reached) {
    const own = files.includes(file) ? routeOfFile(file, manifest) : undefined;
    if (own) routes.push(own);
    for (const { file: importer, specifier } of importers.get(file) ?? []) {
      const text = read(importer);
      const paths = ROUTER.test(text) ? pathsDeclaredFor(specifier, text) : [];
      for (const path of paths)
        routes.push({ file, path: PARAMETER.test(path) ? undefined : prefix + posix.join('/', path) });
      // Many pages import the router, and none of them shows this file by that.
      if (paths.length === 0) reached.add(importer);
    }
  }
  return routes;
}

/** Reads the new lines, and all of each file that they bring in. */
export function newNeedsOf({ files, read, changed }: AppSources): NewNeeds {
  const known = new Set(files);
  const texts = new Map<string, string>();
  for (const [path, before] of changed) {
    const oldLines = new Set(before.split('\n'));
    const lines = read(path).split('\n');
    texts.set(path, lines.filter((line) => !oldLines.has(line)).join('\n'));
  }
  for (const [from, text] of texts) {
    for (const { file } of importsIn(text, from, known)) if (!texts.has(file)) texts.set(file, read(file));
  }
  const code = [...texts.values()].join('\n');
  const names = new Set(Array.from(code.matchAll(VARIABLE), ([, name = '']) => name));
  return {
    variables: [...names].filter((name) => !SET_BY_SERVER.includes(name)),
    callsServices: SERVICE_CALL.test(code),
  };
}
