/** Which language servers this project can have. It looks at a few files and starts nothing. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import { dig, parseJson } from './core-json.ts';
import { namesIn, textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { isExecutable } from './sys-which.ts';

export interface Program {
  name: 'tsc' | 'typescript-language-server' | 'pyright-langserver' | 'gopls' | 'rust-analyzer';
  argv: string[];
}

export interface Language {
  name: string;
  /** The project has the language when this command preset is on. */
  preset: string;
  sources: RegExp;
  settings: RegExp;
  install: string;
  /** In order of preference. The next is tried when one does not start. */
  programs(policy: CommandPolicy): Iterable<Program>;
}

function* located(name: Program['name'], args: string[], policy: CommandPolicy, local: string[] = []) {
  const own = policy.folders.flatMap((folder) => local.map((bin) => join(folder, bin)));
  for (const folder of new Set([...own, ...(policy.env.PATH ?? '').split(delimiter).filter(isAbsolute)]))
    if (isExecutable(join(folder, name))) yield { name, argv: [join(folder, name), ...args] };
}

/** TypeScript 7 is its own server, and typescript-language-server works only with the older ones. */
function* typescript(policy: CommandPolicy): Iterable<Program> {
  const major = (folder: string): number =>
    Number.parseInt(String(dig(parseJson(textOf(join(folder, 'package.json'))), 'version')), 10);
  const own = policy.folders.map((folder) => join(folder, 'node_modules/typescript')).find(existsSync);
  const native = (folder: string): Program[] =>
    major(folder) >= 7 ? [{ name: 'tsc', argv: [process.execPath, join(folder, 'bin/tsc'), '--lsp', '--stdio'] }] : [];
  if (own && major(own) >= 7) return yield* native(own);
  yield* located('typescript-language-server', ['--stdio'], policy, ['node_modules/.bin']);
  if (!own)
    for (const { argv } of located('tsc', [], policy)) yield* native(join(realpathSync(argv[0] ?? ''), '../..'));
}

/** rustup installs a stand-in for rust-analyzer whether or not any toolchain has the component. */
function* rust(policy: CommandPolicy): Iterable<Program> {
  const toolchains = join(policy.env.RUSTUP_HOME || join(userHome(policy.env), '.rustup'), 'toolchains');
  const inode = (path: string) => statSync(path, { throwIfNoEntry: false })?.ino;
  for (const program of located('rust-analyzer', [], policy)) {
    const [path = ''] = program.argv;
    const standIn = inode(path) === inode(join(dirname(path), 'rustup'));
    if (!standIn || namesIn(toolchains).some((name) => existsSync(join(toolchains, name, 'bin/rust-analyzer'))))
      yield program;
  }
}

const LANGUAGES: readonly Language[] = [
  {
    name: 'TypeScript',
    preset: 'node-bin',
    sources: /\.[cm]?[jt]sx?$/,
    settings: /(?:^|\/)(?:[jt]sconfig[^/]*|package(?:-lock)?)\.json$/,
    install: 'npm install -D typescript, and typescript-language-server too for TypeScript 6 or older',
    programs: typescript,
  },
  {
    name: 'Python',
    preset: 'python',
    sources: /\.pyi?$/,
    settings: /(?:^|\/)(?:pyrightconfig\.json|pyproject\.toml)$/,
    install: 'npm install -g pyright',
    programs: (policy) =>
      located('pyright-langserver', ['--stdio'], policy, ['.venv/bin', 'venv/bin', 'env/bin', 'node_modules/.bin']),
  },
  {
    name: 'Go',
    preset: 'go',
    sources: /\.go$/,
    settings: /(?:^|\/)go\.(?:mod|sum|work)$/,
    install: 'go install golang.org/x/tools/gopls@latest, and put it on PATH',
    programs: (policy) => located('gopls', [], policy),
  },
  {
    name: 'Rust',
    preset: 'rust',
    sources: /\.rs$/,
    settings: /(?:^|\/)Cargo\.(?:toml|lock)$/,
    install: 'rustup component add rust-analyzer rust-src',
    programs: rust,
  },
];

export function languagesOf({ presets, paths }: CommandPolicy): Language[] {
  return LANGUAGES.filter(
    ({ preset }) =>
      presets.includes(preset) || (preset === 'node-bin' && existsSync(join(paths.root, 'tsconfig.json'))),
  );
}

export function firstProgram(language: Language, policy: CommandPolicy): Program | undefined {
  const [first] = language.programs(policy);
  return first;
}
