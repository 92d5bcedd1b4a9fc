/** The rust adapter: what its projects look like on disk. */
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { outlineBy } from './eco-outline.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ServerPlace, ServerProgram } from './eco-types-server.ts';
import { namesIn } from './sys-file.ts';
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

export const project: ProjectSupport = {
  generated: { bulky: ['target'] },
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
};
