/** The adapter for Rust. */
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWorthBuilding } from './eco-compiled-suite.ts';
import {
  asksToFix,
  BUILD,
  COMPILER,
  FORMATTER,
  formatterPurpose,
  LINT,
  LOOK,
  operandsOf,
  REWRITE,
  SCRIPT,
  TEST,
} from './eco-purposes.ts';
import { argumentsBefore, refuseMatch, refuseOtherVerbs, STARTS_OTHER_CODE } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandSupport, NestedWorkspace, Purpose, SharedOutput, UserFolders } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ServerPlace, ServerProgram } from './eco-types-server.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { namesIn, textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';

const QUALIFIERS = '(?:(?:async|unsafe|const|extern "C") )*';
const ITEM = '(?:fn|struct|enum|trait|type|const|static(?: mut)?|mod|union)';
const PUBLIC_ITEM = new RegExp(String.raw`^[ \t]*pub(?:\(crate\))? ${QUALIFIERS}${ITEM} (\w+)`, 'gm');

const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

/** rustup installs a stand-in for rust-analyzer whether or not any toolchain has the component. */
function* programs({ env, locate }: ServerPlace): Iterable<ServerProgram> {
  const toolchains = join(env.RUSTUP_HOME || join(userHome(env), '.rustup'), 'toolchains');
  const hasComponent = (toolchain: string): boolean => existsSync(join(toolchains, toolchain, 'bin/rust-analyzer'));
  for (const path of locate('rust-analyzer')) {
    const isStandIn = inodeOf(path) === inodeOf(join(dirname(path), 'rustup'));
    if (isStandIn && !namesIn(toolchains).some(hasComponent)) continue;
    yield {
      name: 'rust-analyzer',
      argv: [path],
      options: { checkOnSave: false, cachePriming: { enable: false }, cargo: { extraArgs: ['--locked'] } },
      quirks: async () => (await import('./eco-rust-server.ts')).quirks,
    };
  }
}

const project: ProjectSupport = {
  generated: { bulky: ['target'], buildTrees: ['target'] },
  landmark: 'cargo.toml',
  outline: outlineBy(['rs'], PUBLIC_ITEM),
  languageServer: {
    name: 'Rust',
    preset: 'rust',
    sources: /\.rs$/,
    settings: /(?:^|\/)Cargo\.(?:toml|lock)$/,
    languageId: () => 'rust',
    install: 'rustup component add rust-analyzer rust-src',
    programs,
    env: (temp) => ({ CARGO_NET_OFFLINE: 'true', RUSTUP_AUTO_INSTALL: '0', CARGO_TARGET_DIR: temp }),
    // rust-analyzer starts by building the dependencies' macros.
    slowToStart: true,
    keywords: {
      declaring: ['fn', 'struct', 'enum', 'trait', 'type', 'mod', 'const', 'static', 'let', 'mut'],
      other: ['pub', 'crate', 'use', 'impl', 'self'],
    },
  },
  scratch: async () => (await import('./eco-rust-scratch.ts')).scratch,
  packages: { packageName: /^\[package\][^[]*?^name *= *"([^"]+)"/m },
  source: async () => (await import('./eco-rust-source.ts')).source,
};

const RUSTC_REFUSED = [
  /^@/, // a file of more arguments
  /^-Z/, // unstable options
  /linker|link[-_]arg/,
  /^--(?:sysroot|test-runtool|runtool)/,
];
const CARGO_REFUSED = [
  /^--config(?:=|$)/,
  /^-[qv]*Z/, // unstable options
  /^\+.*\//, // a toolchain named by its path
  /^--open$/, // starts a browser
];
const CARGO_VERBS =
  'test t nextest build b check c run r bench clippy fmt doc tree metadata clean init new version help';

function cargoRefusal(args: readonly string[]): string | undefined {
  const own = argumentsBefore(args, '--');
  const verb = own.find((arg, index) => !/^[-+]/.test(arg) && !/^(?:--color|--explain)$/.test(own[index - 1] ?? ''));
  const refusal = refuseMatch(own, CARGO_REFUSED, STARTS_OTHER_CODE);
  if (refusal) return refusal;
  return verb === 'clippy' ? refuseMatch(args, RUSTC_REFUSED, STARTS_OTHER_CODE) : refuseOtherVerbs(verb, CARGO_VERBS);
}

function cargoPurpose(args: readonly string[]): Purpose {
  const verb = args.find((arg, index) => !/^[-+]/.test(arg) && !/^(?:-C|--color)$/.test(args[index - 1] ?? '')) ?? '';
  if (asksToFix(args)) return REWRITE;
  if (/^(?:test|t|nextest)$/.test(verb)) return args.includes('--no-run') ? BUILD : TEST;
  if (/^(?:build|b)$/.test(verb)) return BUILD;
  if (/^(?:check|c|clippy|vet)$/.test(verb)) return LINT;
  if (/^(?:run|r|bench)$/.test(verb)) return SCRIPT;
  return verb === 'fmt' ? formatterPurpose(args) : LOOK;
}

function inCargoHome({ env, home }: UserFolders, names: readonly string[]): string[] {
  return names.map((name) => join(env.CARGO_HOME || join(home, '.cargo'), name));
}

/** A member of a cargo workspace builds into the workspace's target, and updates its lock file. */
function sharedOutputs({ root, parents, presets }: NestedWorkspace): SharedOutput[] {
  if (!presets.includes('rust')) return [];
  const top = [...parents, root].findLast((folder) => /^\s*\[workspace\b/m.test(textOf(join(folder, 'Cargo.toml'))));
  if (!top || top === root) return [];
  return [
    { path: join(top, 'target'), kind: 'folder' },
    { path: join(top, 'Cargo.lock'), kind: 'file' },
  ];
}

const commands: CommandSupport = {
  listOrder: 3,
  presets: [
    {
      name: 'rust',
      marker: /^Cargo\.toml$/,
      whenMarkedLater: { CARGO_NET_OFFLINE: 'true' },
      programs: ['cargo', 'rustc', 'rustfmt'],
      caches: (user) => [...inCargoHome(user, ['registry', 'git']), user.env.CARGO_TARGET_DIR],
    },
  ],
  programs: {
    cargo: {
      purpose: cargoPurpose,
      refuse: cargoRefusal,
      // `cargo run -- --help` asks the project's own program.
      judgesCommonOptions: (args) => operandsOf(args)[0] === 'run',
    },
    rustc: { ...COMPILER, refuse: (args) => refuseMatch(args, RUSTC_REFUSED, STARTS_OTHER_CODE) },
    rustfmt: FORMATTER,
  },
  runExample: 'cargo run',
  steeringVariables: [/^RUST(?:C|DOC|FMT|UP|FLAGS)\w*$/i, /^CARGO(?!_TERM_|_INCREMENTAL)\w*$/i],
  environment: () => ({ variables: { CARGO_TERM_COLOR: 'never' } }),
  credentials: (user) => inCargoHome(user, ['credentials', 'credentials.toml']),
  sharedOutputs,
};

/** A test attribute, or an example in a doc comment. */
const HAS_TESTS = /#\[(?:\w+::)*test\b|^\s*\/\/[/!] *```/m;

/** `cargo test`, with `--workspace` for a workspace. */
function findSuites(place: SuitePlace): string[] {
  const holdsTests = (file: string): boolean => HAS_TESTS.test(place.read(file));
  if (!isWorthBuilding(place, { manifest: 'Cargo.toml', source: /\.rs$/, holdsTests })) return [];
  return [/^\[workspace\]/m.test(place.read('Cargo.toml')) ? 'cargo test --workspace' : 'cargo test'];
}

async function transplant(texts: { code: string; donor: string }): Promise<string> {
  const { transplantTests } = await import('./eco-rust-inline-tests.ts');
  return transplantTests(texts);
}

const tests: TestSupport = {
  files: { source: [/\.rs$/i], manifest: [/^Cargo\.toml$/], setupFolder: [/^\.cargo$/] },
  suites: { find: findSuites, alsoCovers: [/Cargo\.\w+$/] },
  async runners() {
    const { cargoTest } = await import('./eco-rust-runners.ts');
    return [cargoTest];
  },
  async reach() {
    const { rustLanguage } = await import('./eco-rust-reach.ts');
    return rustLanguage;
  },
  patterns: {
    testAwareCode: [/\bcfg!\(test\)/],
    checkSection: [/features/i],
    mistyped: [/no \w+ targets? (?:named|found)/i, /did not match any packages/i],
    buildsWithoutTests: [/\bcargo test/],
  },
  mentions: { withArguments: ['cargo'], inProse: [/cargo test/] },
  mixedFiles: [{ name: /\.rs$/, holds: 'tests', transplant }],
};

export const rust: Ecosystem = { name: 'rust', project, commands, tests };
