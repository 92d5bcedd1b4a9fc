/**
 * The shape of a task. All of them are model-written.
 *
 * A task has an `id`, a `language`, the `prompt`, the `files` that the agent starts with, and `probes` for the programs
 * that it needs. Once the agent has ended, the `hidden` files are added and the `check` commands run. The last must
 * print `proof`, so that code which exits early cannot pass. `solution` holds the files that the reference changes.
 * With `mustChange`, at least one of those files has to differ from the start.
 */

const PASSED = 'hidden checks passed';

/** A file of a reference solution, as `[from, to]` replacements in the file that the agent starts with. */
export const edits =
  (...pairs) =>
  (text) =>
    pairs.reduce((now, [from, to]) => now.replaceAll(from, () => to), text);

const language =
  (name, { scaffold, hide, ...shared }) =>
  (id, { files, hidden, solution, probes = [], ...rest }) => ({
    id: `${name}/${id}`,
    language: name,
    ...shared,
    ...rest,
    probes: [...shared.probes, ...probes],
    files: { ...scaffold, ...files },
    hidden: hide(hidden),
    solution: Object.fromEntries(
      Object.entries(solution).map(([path, change]) => [
        path,
        typeof change === 'function' ? change(files[path]) : change,
      ]),
    ),
  });

export const packageJson = (more) => ({ name: 'app', type: 'module', scripts: { test: 'node --test' }, ...more });

export const nodeTest = (imports, name, body) => `import assert from 'node:assert/strict';
import test from 'node:test';
${imports}

test('${name}', async () => {
  ${body}
});
`;

export const nodeTask = language('node', {
  probes: ['npm --version'],
  scaffold: { 'package.json': packageJson() },
  hide: (body) => ({
    'hidden.mjs': `import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
const run = (argv, input) => spawnSync(argv[0], argv.slice(1), { input, encoding: 'utf8' });
const read = (path) => fs.readFileSync(path, 'utf8');
${body}
console.log('${PASSED}');
process.exit(0);
`,
  }),
  check: [['node', 'hidden.mjs']],
  proof: PASSED,
});

export const pythonTest = (imports, name, line) => `import unittest

${imports}


class Tests(unittest.TestCase):
    def test_${name}(self):
        ${line}
`;

export const pythonTask = language('python', {
  probes: ['python3 --version'],
  scaffold: { 'README.md': 'Run the tests with `python3 -m unittest`.\n' },
  hide: (body) => ({
    'hidden.py': `def raises(kind, call, *args):
    try:
        call(*args)
    except kind as error:
        return str(error)
    raise AssertionError(f"{args} raised no {kind.__name__}")

${body}
print("${PASSED}")
`,
  }),
  check: [['python3', '-B', 'hidden.py']],
  proof: PASSED,
});

export const goTest = (name, failure) =>
  `package app\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) {\n\tif ${failure} {\n\t\tt.Fatal("wrong result")\n\t}\n}\n`;

export const goTask = language('go', {
  probes: ['go version'],
  scaffold: { 'go.mod': 'module example.com/app\n\ngo 1.19\n' },
  hide: ({ imports = [], body }) => ({
    'hidden/hidden_test.go': `package hidden
import (${['example.com/app', 'fmt', 'testing', ...imports].map((name) => `"${name}"`).join('; ')})
func TestHidden(t *testing.T) {
same := func(got, want any) { t.Helper(); if fmt.Sprint(got) != fmt.Sprint(want) { t.Errorf("got %v, want %v", got, want) } }
${body}
}
`,
  }),
  check: [['go', 'test', '-v', '-vet=off', '-count=1', './hidden']],
  proof: '--- PASS: TestHidden',
});

export const rustTest = (name, line) => `use app::*;\n\n#[test]\nfn ${name}() {\n    ${line}\n}\n`;

export const rustTask = language('rust', {
  probes: ['cargo --version'],
  scaffold: {
    'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    '.gitignore': '/target\n',
  },
  hide: (body) => ({ 'tests/hidden.rs': rustTest('hidden', body) }),
  check: [['cargo', 'test', '--offline', '--test', 'hidden']],
  proof: 'test hidden ... ok',
});
