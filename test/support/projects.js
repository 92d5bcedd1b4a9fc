/** Small projects with one failing test each, and the edit that fixes it. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { call } from './model-server.js';

/** Where the real toolchains keep themselves and their caches, since tests run with a throw-away HOME. */
export const toolchainEnv = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
  CARGO_HOME: process.env.CARGO_HOME ?? join(homedir(), '.cargo'),
  GOCACHE: process.env.GOCACHE ?? join(homedir(), '.cache/go-build'),
  GOTOOLCHAIN: 'local',
};

export const edit = (path, old_string, new_string) => call('edit_file', { path, old_string, new_string });
export const write = (path, content) => call('write_file', { path, content });
export const read = (path) => call('read_file', { path });
export const run = (command) => call('run_command', { command });

export const node = {
  probe: 'npm --version',
  command: 'npm test',
  fix: edit('sum.js', 'a - b', 'a + b'),
  files: {
    'package.json': { name: 'sum', type: 'module', scripts: { test: 'node --test' } },
    'sum.js': 'export function sum(a, b) {\n  return a - b;\n}\n',
    'sum.test.js': `import assert from 'node:assert/strict';
import test from 'node:test';
import { sum } from './sum.js';

test('adds', () => assert.equal(sum(2, 3), 5));
`,
  },
};

export const python = {
  probe: 'python3 -m pytest --version',
  command: 'python3 -m pytest -q',
  fix: edit('calc.py', 'a - b', 'a + b'),
  files: {
    'pyproject.toml': '[project]\nname = "calc"\nversion = "1"\n',
    'calc.py': 'def add(a, b):\n    return a - b\n',
    'test_calc.py': 'from calc import add\n\n\ndef test_adds():\n    assert add(2, 3) == 5\n',
  },
};

export const go = {
  probe: 'go version',
  command: 'go test ./...',
  fix: edit('calc.go', 'a - b', 'a + b'),
  files: {
    'go.mod': 'module example.com/calc\n\ngo 1.19\n',
    'calc.go': 'package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n',
    'calc_test.go':
      'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n',
  },
};

export const rust = {
  probe: 'cargo --version',
  command: 'cargo test',
  fix: edit('src/lib.rs', 'a - b', 'a + b'),
  files: {
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs':
      'pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n',
  },
};
