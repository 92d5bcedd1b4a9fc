/** The adapter for Node: what its projects look like on disk. Its commands and its tests have files of their own. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { dig, isObject, parseJson } from './core-json.ts';
import { oneLine } from './core-text.ts';
import { commands } from './eco-node-commands.ts';
import { manifestIn } from './eco-node-package.ts';
import { packages } from './eco-node-packages.ts';
import { tests } from './eco-node-tests.ts';
import type { Ecosystem } from './eco-types.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ServerPlace, ServerProgram } from './eco-types-server.ts';

/** What may stand before an exported name. */
const BEFORE_NAME = [
  /export (?:(?:default|declare|abstract|async) )*function[ *]+/,
  /export (?:(?:default|declare|abstract|async) )*(?:const enum|class|const|let|var) /,
  /export (?:(?:default|declare|abstract|async) )*(?:interface|type|enum|namespace|default|\* as) /,
  /(?:module\.)?exports\./,
  /module\.exports = (?:async )?(?:function |class )?/,
];
const NAME = /(?!(?:function|class|async|new|require|extends|exports)\b)([\w$]+)/;
const LIST = /(?:export (?:type |const )?|module\.exports = )\{([^}]{0,2000})/;
/** The first group is one name, and the second a list of them. */
const EXPORT = new RegExp(
  `^(?:${BEFORE_NAME.map(({ source }) => source).join('|')})${NAME.source}|^${LIST.source}`,
  'gm',
);
/** A script that npm runs before or after another. `prettier`, `postcss` and `preview` are not. */
const LIFECYCLE_SCRIPT = /^(?:pre|post)(?!tti|css|view)/;
const COMPILER_OUTPUT = /\.(?:map|tsbuildinfo)$/;
/** From this version on, TypeScript is its own server. typescript-language-server works only with the older ones. */
const FIRST_WITH_SERVER = 7;

/** The outward names in `a, b as c, d: e, f() {`. A list is read no further than its first nested bracket. */
function namesInList(list: string): string[] {
  const withoutComments = list.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, '');
  const [flat = ''] = withoutComments.split(/[{(['"`]/, 1);
  return flat.split(',').flatMap((item) => /^(?:type |async )?(?:[\w$]+ as )?([\w$]+)/.exec(item.trim())?.[1] ?? []);
}

function exportedNames(text: string): string[] {
  const names: string[] = [];
  for (const match of text.matchAll(EXPORT)) {
    if (match[1]) names.push(match[1]);
    else names.push(...namesInList(match[2] ?? ''));
  }
  return names.filter((name) => name !== '__esModule');
}

function scriptsLine(read: (path: string) => string): string | undefined {
  const scripts = dig(parseJson(read('package.json')), 'scripts');
  const names = isObject(scripts) ? Object.keys(scripts).filter((name) => !LIFECYCLE_SCRIPT.test(name)) : [];
  return names.length > 0 ? `npm scripts: ${oneLine(names.join(', '), 300)}` : undefined;
}

/** `folder` is that of a typescript package. */
function builtInServer(folder: string): ServerProgram | undefined {
  const version = String(manifestIn(folder)?.version);
  const hasServer = Number.parseInt(version, 10) >= FIRST_WITH_SERVER;
  return hasServer ? { name: 'tsc', argv: [process.execPath, join(folder, 'bin/tsc'), '--lsp', '--stdio'] } : undefined;
}

function* programs({ folders, locate }: ServerPlace): Iterable<ServerProgram> {
  const installed = folders.map((folder) => join(folder, 'node_modules/typescript')).find(existsSync);
  const ownServer = installed && builtInServer(installed);
  if (ownServer) {
    yield ownServer;
    return;
  }
  const name = 'typescript-language-server';
  for (const path of locate(name, ['node_modules/.bin'])) {
    yield {
      name,
      argv: [path, '--stdio'],
      // Its syntax server would answer from one file alone while the project loads.
      options: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: 'never' } },
      quirks: async () => (await import('./eco-node-server.ts')).quirks,
    };
  }
  if (installed) return;
  for (const path of locate('tsc')) {
    const server = builtInServer(join(realpathSync(path), '../..'));
    if (server) yield server;
  }
}

function languageId(path: string): string {
  const language = /tsx?$/.test(path) ? 'typescript' : 'javascript';
  return path.endsWith('x') ? `${language}react` : language;
}

const project: ProjectSupport = {
  generated: {
    installed: ['node_modules', 'bower_components', '.next', '.nuxt', '.svelte-kit'],
    caches: ['.parcel-cache', '.pnpm-store', '.turbo', '.nyc_output'],
    packageCaches: ['.vite', '.vite-temp', '.vitest', '.astro'],
    built: ['.next'],
    buildTrees: ['.nuxt', '.svelte-kit'],
    bulky: ['node_modules'],
    vendored: ['bower_components', '.yarn'],
    vendoredIn: ['.yarn'],
    rebuildable: [COMPILER_OUTPUT],
    byproducts: [COMPILER_OUTPUT],
  },
  landmark: 'package.json',
  outline: { extensions: ['js', 'jsx', 'mjs', 'cjs', 'ts', 'tsx', 'mts', 'cts'], names: exportedNames },
  promptLine: scriptsLine,
  languageServer: {
    name: 'TypeScript',
    alsoReads: 'JavaScript',
    preset: 'node-bin',
    marker: 'tsconfig.json',
    sources: /\.[cm]?[jt]sx?$/,
    settings: /(?:^|\/)(?:[jt]sconfig[^/]*|package(?:-lock)?)\.json$/,
    languageId,
    install: 'npm install -D typescript, and typescript-language-server too for TypeScript 6 or older',
    programs,
    env: () => ({ npm_config_offline: 'true' }),
    keywords: {
      declaring: ['function', 'class', 'interface', 'type', 'enum', 'const', 'let', 'var', 'static'],
      other: ['export', 'default', 'new', 'of', 'this', 'public', 'private', 'protected', 'readonly', 'abstract'],
    },
    caveat: (path) =>
      /\.[cm]?jsx?$/.test(path) ? 'In JavaScript it checks types only under checkJs or @ts-check.' : undefined,
  },
  packages,
  source: async () => (await import('./eco-node-source.ts')).source,
  scratch: async () => (await import('./eco-node-scratch.ts')).scratch,
};

export const node: Ecosystem = { name: 'node', project, commands, tests };
