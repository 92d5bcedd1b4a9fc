/** Bundles the product into one file. With `--check`, fails if the committed file differs from the source. */
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const projectRoot = join(dirname(fileURLToPath(import.meta.url)), '..');

/**
 * Keeps a comment from ending. It stays on one line, so that a copy with other line endings has the same offsets, and in
 * ASCII, since one character beyond that would double its size in memory.
 */
const escaped = (code) =>
  code.replace(/(?<=\*)\/|%(?=%)|[^ -~]/g, (char) => `%%${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

/**
 * esbuild splits the product at its dynamic imports, and the parts travel in one file as a comment, which V8 passes over
 * faster than it does strings. A part is compiled, and its built-ins loaded, when it is first imported. As plain code,
 * every part would be parsed at every start, and every `node:` import would be hoisted to the top.
 */
export function wrap(parts) {
  let holder = '() => {/* ';
  const spans = parts.map(([name, code]) => {
    const start = holder.length;
    holder += `${escaped(code)} `;
    return [name, [start, holder.length]];
  });
  return `#!/usr/bin/env node
import { createRequire } from 'node:module';
const text = String(${holder}*/});
const spans = ${JSON.stringify(Object.fromEntries(spans))};
const require = createRequire(import.meta.url);
const { Script } = require('node:vm');
const [loaded, parts] = [{}, { spans, compiled: new Map() }];
const source = (name) => text.slice(...spans[name]).replace(/%%([\\da-f]{4})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
function run(name) {
  const script = new Script('(function($load,$later,$parts){' + source(name) + '})', { filename: name, cachedData: parts.cached?.(name) });
  parts.compiled.set(name, script);
  return script.runInThisContext()(load, async (next) => load(next), parts) ?? {};
}
const load = (name) => (name in spans ? (loaded[name] ??= run(name)) : require(name));
load('./acuvo.js');
`;
}

/** Imports never form a circle and no export is reassigned, so a part can take its imports by value. */
function asFunctionBody(code, expectedImports) {
  const fields = (list, swap) => list.replace(/([\w$]+) as ([\w$]+)/g, swap ? '$2:$1' : '$1:$2');
  let imports = 0;
  const body = code
    .replace(/\bimport(?:\{([\w$, ]*)\}from|(\())?("(?:node:|\.\/)[\w./-]+")/g, (_, names, later, path) => {
      imports++;
      return later ? `$later(${path}` : names ? `const{${fields(names)}}=$load(${path})` : `$load(${path})`;
    })
    .replace(/export\{([\w$, ]*)\};\n$/, (_, names) => `return{${fields(names, true)}}`);
  if (imports !== expectedImports) throw new Error('A part has an import that is not a named or a dynamic one.');
  return `'use strict';${body}`;
}

function split(plugins = []) {
  return build({
    platform: 'node',
    target: 'node20.12',
    minify: true,
    absWorkingDir: projectRoot,
    entryPoints: ['bin/acuvo.ts'],
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    metafile: true,
    write: false,
    plugins,
  });
}

/**
 * esbuild makes a part for each combination of entries that reach a file, which would cut what every run needs into
 * dozens. If each later entry imports all of that, it stays in one.
 */
function keepRunTogether({ inputs }) {
  const RUN = 'lib/cli-run.ts';
  const importsOf = (path, kind) =>
    inputs[path].imports.filter((each) => each.kind === kind && each.path in inputs).map((each) => each.path);
  const needed = new Set([RUN]);
  for (const path of needed) for (const next of importsOf(path, 'import-statement')) needed.add(next);
  const later = new Set(
    Object.keys(inputs)
      .flatMap((path) => importsOf(path, 'dynamic-import'))
      .filter((path) => !needed.has(path) && path !== 'lib/cli-main.ts'),
  );
  const load = ({ path }) =>
    later.has(`lib/${basename(path)}`)
      ? { loader: 'ts', contents: `import './${basename(RUN)}';${readFileSync(path, 'utf8')}` }
      : undefined;
  return { name: 'keep-run-together', setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, load) };
}

/** `metafile` describes the source as it is written. */
export async function bundle() {
  const { metafile } = await split();
  const built = await split([keepRunTogether(metafile)]);
  const outputs = Object.values(built.metafile.outputs);
  const parts = built.outputFiles.map(({ path, text }, at) => [
    `./${basename(path)}`,
    asFunctionBody(text, outputs[at].imports.length),
  ]);
  return { text: wrap(parts), metafile };
}

export async function writeBundle(path) {
  const { text } = await bundle();
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  chmodSync(path, 0o755);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const path = join(projectRoot, 'dist/acuvo.mjs');
  if (!process.argv.includes('--check')) await writeBundle(path);
  else if ((await bundle()).text !== readFileSync(path, 'utf8')) {
    console.error('dist/acuvo.mjs does not match the source. Run `npm run bundle` and commit the result.');
    process.exitCode = 1;
  }
}
