/** One small project for each real language server: `lib` declares a function, and `use` calls it on line `line`. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../../scripts/bundle.js';
import { folder } from './folder.js';
import { toolPath } from './programs.js';
import { toolchainEnv } from './projects.js';

const typescript = {
  lib: 'src/lib.ts',
  use: 'src/use.ts',
  name: 'add',
  line: 2,
  declared: 'src/lib.ts:1:17 export function add(a: number, b: number): number {',
  rename: ['function add', 'function plus'],
  files: {
    'package.json': { name: 'calc', type: 'module' },
    'tsconfig.json': { compilerOptions: { strict: true, module: 'nodenext', lib: ['es5'], types: [] } },
    'src/lib.ts': 'export function add(a: number, b: number): number {\n  const sum = a + b;\n  return sum;\n}\n',
    'src/use.ts': "import { add } from './lib.js';\nexport const total = add(1, 2);\nexport const old: number = 'x';\n",
  },
};

export const SERVERS = {
  tsc: { ...typescript, typescript: join(projectRoot, 'node_modules/typescript') },
  'typescript-language-server': {
    ...typescript,
    program: toolPath('node_modules/.bin/typescript-language-server'),
    typescript: toolPath('node_modules/typescript'),
  },
  'pyright-langserver': {
    program: toolPath('node_modules/.bin/pyright-langserver'),
    lib: 'calc.py',
    use: 'use.py',
    name: 'add',
    line: 2,
    declared: 'calc.py:1:5 def add(a: int, b: int) -> int:',
    rename: ['def add', 'def plus'],
    files: {
      'calc.py': 'def add(a: int, b: int) -> int:\n    both = a + b\n    return both\n',
      'use.py': 'from calc import add\ntotal = add(1, 2)\nold: int = "x"\n',
    },
  },
  gopls: {
    program: toolPath('conda/bin/gopls'),
    lib: 'calc.go',
    use: 'use.go',
    name: 'Add',
    line: 2,
    declared: 'calc.go:3:6 func Add(a, b int) int {',
    rename: ['func Add', 'func Plus'],
    files: {
      'go.mod': 'module example.com/calc\n\ngo 1.19\n',
      'calc.go': 'package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n',
      'use.go': 'package calc\nvar Total = Add(1, 2)\nvar Old int = "x"\n',
    },
  },
  'rust-analyzer': {
    program: '/usr/bin/rust-analyzer',
    lib: 'src/calc.rs',
    use: 'src/lib.rs',
    name: 'add',
    line: 2,
    declared: 'src/calc.rs:1:8 pub fn add(a: i32, b: i32) -> i32 {',
    rename: ['b: i32', 'b: i32, c: i32'],
    files: {
      'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      'Cargo.lock': 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n',
      'src/calc.rs': 'pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n',
      'src/lib.rs': 'mod calc;\npub fn total() -> i32 { calc::add(1, 2) }\npub fn old() -> i32 { true }\n',
    },
  },
};

/** The options for `scripted` that give a project this server. A `files` entry of `undefined` leaves a file out. */
export function served(name, files = {}, env = {}) {
  const { program, typescript, files: own } = SERVERS[name];
  const wanted = Object.entries({ ...own, ...(typescript && { 'node_modules/.keep': '' }), ...files });
  const [cwd, bin] = [folder(Object.fromEntries(wanted.filter(([, text]) => text !== undefined))), folder()];
  if (typescript) symlinkSync(typescript, join(cwd, 'node_modules/typescript'));
  if (program) symlinkSync(program, join(bin, name));
  // A checkout under /tmp is seen from the sandbox only if a variable names it.
  const paths = { PATH: `${bin}:${process.env.PATH}`, CHECKOUT: projectRoot };
  // The wait is long so that a busy machine changes nothing.
  return { cwd, env: { ...toolchainEnv, ...paths, ACUVO_EDIT_CHECK_MS: '80000', ...env } };
}
