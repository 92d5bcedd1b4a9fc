/** Judges a change to a small project, as a run and as `verify --base`. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { acuvo, scripted } from './acuvo.js';
import { folder, writeFiles } from './folder.js';
import { git } from './programs.js';
import { toolchainEnv, write } from './projects.js';

const withVerification = (run) => ({
  ...run,
  ...run.json?.verification,
  kinds: run.json?.verification.reasons.map(({ kind }) => kind),
});

export function committed(files) {
  const cwd = folder(files);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...args);
  return cwd;
}

/** `null` deletes a file. `cwd` is a repository that is already there. */
export async function verifyChange(files, change, { args = [], env = {}, cwd = committed(files) } = {}) {
  for (const [path, text] of Object.entries(change)) {
    if (text === null) rmSync(join(cwd, path));
    else writeFiles(cwd, { [path]: text });
  }
  const run = await acuvo(['verify', '--base', 'HEAD', '--json', ...args], { cwd, env: { ...toolchainEnv, ...env } });
  return { ...withVerification(run), cwd };
}

/** The model writes the files, and then says `reply` whenever it is asked. */
export async function runChange(files, change, { reply = 'Done.', steps = [], ...options } = {}) {
  const writes = Object.entries(change).map(([path, text]) => write(path, text));
  const run = await scripted(files, [...writes, ...steps, ...Array(5).fill(reply)], { env: toolchainEnv, ...options });
  return { ...withVerification(run), told: run.notes };
}

const NODE_HEAD = `import assert from 'node:assert/strict';
import test from 'node:test';
import * as fees from './fee.js';

const { fee } = fees;
test('a light parcel', () => {
  assert.equal(fee(1), 4);
});
`;

/** Each has a green suite, and a fault that it does not see: a heavy parcel should cost 9. `tests` adds to the suite. */
export const parcels = {
  node: {
    files: {
      'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }',
      'fee.js': 'export function fee(kilos) {\n  return 4;\n}\n',
      'fee.test.js': NODE_HEAD,
    },
    fix: { 'fee.js': 'export function fee(kilos) {\n  return kilos > 20 ? 9 : 4;\n}\n' },
    refactor: { 'fee.js': 'const FLAT = 4;\nexport function fee(kilos) {\n  return FLAT;\n}\n' },
    tests: (more) => ({ 'fee.test.js': `${NODE_HEAD}${more}\n` }),
  },
  python: {
    files: {
      '.gitignore': '__pycache__\n',
      'pytest.ini': '[pytest]\n',
      'fee.py': 'def fee(kilos):\n    return 4\n',
      'test_fee.py': 'import pytest\nfrom fee import fee\n\n\ndef test_light():\n    assert fee(1) == 4\n',
    },
    fix: { 'fee.py': 'def fee(kilos):\n    return 9 if kilos > 20 else 4\n' },
    refactor: { 'fee.py': 'FLAT = 4\n\n\ndef fee(kilos):\n    return FLAT\n' },
    tests: (more) => ({ 'test_fee.py': `${parcels.python.files['test_fee.py']}\n\n${more}\n` }),
  },
  go: {
    files: {
      'go.mod': 'module example.com/fee\n\ngo 1.19\n',
      'fee.go': 'package fee\n\nfunc Fee(kilos int) int {\n\treturn 4\n}\n',
      'fee_test.go':
        'package fee\n\nimport "testing"\n\nfunc TestLight(t *testing.T) {\n\tif Fee(1) != 4 {\n\t\tt.Error("wrong")\n\t}\n}\n',
    },
    fix: {
      'fee.go': 'package fee\n\nfunc Fee(kilos int) int {\n\tif kilos > 20 {\n\t\treturn 9\n\t}\n\treturn 4\n}\n',
    },
    refactor: { 'fee.go': 'package fee\n\nconst flat = 4\n\nfunc Fee(kilos int) int {\n\treturn flat\n}\n' },
    tests: (more) => ({ 'fee_test.go': `${parcels.go.files['fee_test.go']}\n${more}\n` }),
  },
  rust: {
    files: {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "fee"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
      'src/lib.rs': rustFile('4', ''),
    },
    /** Its tests lie beside its code. */
    file: (fee, more) => ({ 'src/lib.rs': rustFile(fee, more) }),
  },
};

function rustFile(fee, more) {
  const light = '    #[test]\n    fn light() {\n        assert_eq!(fee(1), 4);\n    }\n';
  return `pub fn fee(kilos: u32) -> u32 {\n    ${fee}\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n${light}${more}}\n`;
}
