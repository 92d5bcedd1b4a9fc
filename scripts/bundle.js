/** Writes dist/: the product as one readable file, and its types. With `--check`, fails if they differ from the source. */
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';
import { declarations } from './declarations.js';

export const projectRoot = join(dirname(fileURLToPath(import.meta.url)), '..');

const ENTRY = 'bin/acuvo.ts';
const TARGET = 'node20.12';
const HEADER = /^\/\*\*[\s\S]*?\*\/\n/;
/** A comment that starts a line. One in a template literal is text, and gets its own spelling back all the same. */
const LINE_COMMENT = /^( *)\/\/(?= |$)/gm;
/** A comment on a top-level value. One on a type goes with the type. */
const VALUE_COMMENT = /^\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n(?=(?:export )?(?:async|class|const|function|let) )/gm;
/** An escape would not mean the same there. */
const RAW_TEXT_BEYOND_ASCII = /String\.raw`[^`]*[^\n -~]/;
const STATIC_IMPORT = /^import \{([\w$,\s]*)\} from "([^"]+)";$/gm;
const DYNAMIC_IMPORT = /\bimport\("((?:node:|\.\.?\/)[\w./-]+)"\)/g;
const EXPORT_KEYWORD = /^export (?=(?:async function|class|const|function)\*? ([\w$]+))/gm;

/** A block comment cannot stand inside the one that holds a part. */
function asLineComments(block) {
  const lines = block.replace(/^\/\*\*\s*|\s*\*\/\n$/g, '').split(/\n \* ?/);
  return lines.map((line) => `${`// ${line}`.trimEnd()}\n`).join('');
}

/** JavaScript with the source's comments. esbuild keeps only those that are marked with `!`, so they are marked for it. */
async function withoutTypes(path, source) {
  const marked = source.replace(VALUE_COMMENT, asLineComments).replace(LINE_COMMENT, '$1//!kept');
  const { code } = await transform(marked, {
    loader: 'ts',
    sourcefile: path,
    target: TARGET,
    legalComments: 'inline',
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
  });
  const plain = code.replaceAll('//!kept', '//').replaceAll('/* @__PURE__ */ ', '');
  // That is how esbuild spells `undefined`.
  return source.includes('void 0') ? plain : plain.replace(/\bvoid 0\b/g, 'undefined');
}

/** Only the imports that esbuild found are rewritten. The same words in a string are some other program's. */
function withLoaderCalls(code, path, imports) {
  const nameOf = (specifier) => (specifier.startsWith('node:') ? specifier : posix.join(dirname(path), specifier));
  const unmet = [...imports];
  const isExpected = (specifier, kind) => {
    const at = unmet.findIndex((each) => each.path === nameOf(specifier) && each.kind === kind);
    if (at >= 0) unmet.splice(at, 1);
    return at >= 0;
  };
  const rewritten = code
    .replace(STATIC_IMPORT, (text, names, specifier) =>
      isExpected(specifier, 'import-statement')
        ? `const {${names.replaceAll(' as ', ': ')}} = importNow("${nameOf(specifier)}");`
        : text,
    )
    .replace(DYNAMIC_IMPORT, (text, specifier) =>
      isExpected(specifier, 'dynamic-import') ? `importLater("${nameOf(specifier)}")` : text,
    );
  if (unmet.length > 0) throw new Error(`${path}: import ${unmet[0].path} by name, as in import { a } from '…'.`);
  return rewritten;
}

/** Imports never form a circle and no export is reassigned, so a part can hand over its exports by value. */
function withReturnedExports(code) {
  const names = [...code.matchAll(EXPORT_KEYWORD)].map((match) => match[1]);
  return `${code.replace(EXPORT_KEYWORD, '')}return { ${names.join(', ')} };\n`;
}

/** A blank line before each top-level function or comment, as in the source. */
const spaced = (code) => code.replace(/(?<=[;}])\n(?=\/\/|(?:export )?(?:async function|class|function)\b)/g, '\n\n');

async function sectionOf(root, path, imports) {
  const source = readFileSync(join(root, path), 'utf8');
  if (RAW_TEXT_BEYOND_ASCII.test(source)) throw new Error(`${path}: String.raw may hold only ASCII.`);
  const header = HEADER.exec(source)?.[0] ?? '';
  const code = await withoutTypes(path, source.slice(header.length));
  const heading = `\n// ===== ${path} =====\n${asLineComments(header)}`;
  return { path, heading, code: spaced(withLoaderCalls(code, path, imports)) };
}

/** One character beyond ASCII would double the file's size in memory. esbuild leaves those of comments and patterns. */
const inAscii = (text) => text.replace(/[^\n -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** The loader takes the added backslash out again. */
const safeInComment = (code) => code.replace(/\*(\\*)\//g, '*\\$1/');

const lineCount = (text) => text.split('\n').length - 1;

function joined(sections, entry) {
  let text = `#!/usr/bin/env node\n${readFileSync(join(projectRoot, 'scripts/bundle-loader.js'), 'utf8')}`;
  let lines = lineCount(text);
  for (const { path, heading, code } of sections) {
    const line = lines + lineCount(heading) + 1;
    const body = safeInComment(withReturnedExports(code));
    const section = `${heading}parts.set("${path}", { line: ${line}, holder: () => {/*\n${body}*/} });\n`;
    text += section;
    lines += lineCount(section);
  }
  return inAscii(`${text}${entry.heading}${entry.code}`);
}

/** Each source file that the entry reaches, with its imports. `root` is a folder that holds bin/ and lib/. */
export async function importGraph(root = projectRoot) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [ENTRY],
    platform: 'node',
    target: TARGET,
    format: 'esm',
    bundle: true,
    metafile: true,
    write: false,
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
  });
  return metafile.inputs;
}

export async function bundle(root = projectRoot) {
  const graph = await importGraph(root);
  const sectionAt = (path) => sectionOf(root, path, graph[path].imports);
  const paths = Object.keys(graph).filter((path) => path !== ENTRY);
  return joined(await Promise.all(paths.sort().map(sectionAt)), await sectionAt(ENTRY));
}

function writeOutput(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  if (text.startsWith('#!')) chmodSync(path, 0o755);
}

export async function writeBundle(path, root = projectRoot) {
  writeOutput(path, await bundle(root));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const files = { 'dist/acuvo.mjs': await bundle(), 'dist/acuvo.d.mts': await declarations(projectRoot) };
  for (const [name, text] of Object.entries(files)) {
    const path = join(projectRoot, name);
    if (!process.argv.includes('--check')) writeOutput(path, text);
    else if (!existsSync(path) || readFileSync(path, 'utf8') !== text) {
      console.error(`${name} does not match the source. Run \`npm run bundle\` and commit the result.`);
      process.exitCode = 1;
    }
  }
}
