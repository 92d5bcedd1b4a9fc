import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { createLog } from '../../lib/core-event.ts';
import { traceByRebuilding } from '../../lib/verdict-reach-rebuild.ts';
import { project } from '../support/commands.js';
import { needs, toolPath } from '../support/programs.js';
import { judge, optionsFor, reach, table } from '../support/reach.js';

const text = (...lines) => `${lines.join('\n')}\n`;

const FEE = text('package fee', '', 'func Fee(n int) int {', '\treturn 1', '}');
const BRANCHED = text(
  'package fee',
  '',
  'func Fee(n int) int {',
  '\tif s := "東京東京"; n > len(s) {',
  '\t\tn /= 2',
  '\t\treturn n',
  '\t}',
  '\treturn 1',
  '}',
  '',
  'func Spare() interface{} {',
  '\treturn nil',
  '}',
);
const UNRUN = ['fee/fee.go: Spare', 'fee/fee.go:5-6'];
const goTest = (name, body, ...imports) =>
  text(
    `package ${name}`,
    ...['testing', ...imports].map((each) => `import "${each}"`),
    `func TestIt(t *testing.T) { ${body} }`,
  );
const SHOP_TEST = { 'shop/shop_test.go': goTest('shop', 'fee.Fee(99)', 'example.com/m/fee') };
const GO = {
  files: {
    'go.mod': 'module example.com/m\n\ngo 1.20\n',
    'fee/fee.go': FEE,
    'fee/fee_test.go': goTest('fee', 'Fee(1)'),
  },
  change: { 'fee/fee.go': BRANCHED },
  run: 'go test ./...',
};

table('Go', needs('go version', 'make --version'), GO, {
  'a branch and a function': { untested: UNRUN, unentered: ['fee/fee.go: Spare'], lines: { 'fee/fee.go': [5, 6, 12] } },
  'a result from the cache': { run: 'go test ./... && go test ./...', untested: UNRUN },
  'a branch that another package’s test takes': { files: SHOP_TEST, untested: ['fee/fee.go: Spare'] },
  'two runs under make': {
    files: { ...SHOP_TEST, Makefile: 'test:\n\tgo vet ./...\n\tgo test ./shop\n\tgo test ./fee\n' },
    run: 'make test',
    untested: ['fee/fee.go: Spare'],
  },
  'a program that make also runs': {
    files: { 'main.go': 'package main\n\nfunc main() {}\n', Makefile: 'test:\n\tgo test ./...\n\tgo run .\n' },
    run: 'make test',
    untested: [],
  },
  'a test that starts itself again': {
    files: { 'fee/fee_test.go': goTest('fee', 'exec.Command(os.Args[0], "-test.run=None").Run()', 'os', 'os/exec') },
    untested: [],
  },
  'a call after the tests': {
    files: { 'fee/fee_test.go': `${goTest('fee', '')}func TestMain(m *testing.M) {\n\tm.Run()\n\tSpare()\n}\n` },
    untested: [],
  },
  'a file for another system': {
    change: { 'fee/fee_plan9.go': 'package fee\n\nfunc Other() { Fee(1) }\n' },
    untested: [],
  },
  'a new package that nothing imports': {
    change: { 'spare/fee.go': FEE },
    gaps: ['not-loaded'],
    unentered: ['spare/fee.go: Fee'],
  },
});

describe('Go’s output', needs('go version'), () => {
  const withoutTimes = (output) => output.replace(/\t(?:[\d.]+s|\(cached\))/g, '');

  test('is what it would be unwatched', async () => {
    const files = { ...GO.files, 'rate/fee.go': FEE, 'user/a.go': 'package user\n\nimport _ "example.com/m/rate"\n' };
    const change = { ...GO.change, 'rate/fee.go': BRANCHED };
    for (const run of ['go test ./...', 'go test ./fee']) {
      const watched = await reach({ files, change, run });
      const plain = await reach({ files: { ...files, ...change }, change: {}, run });
      assert.deepEqual([withoutTimes(watched.output), watched.warnings], [withoutTimes(plain.output), 0]);
      assert.deepEqual(watched.untested.slice(0, 2), UNRUN);
    }
  });

  test('keeps the figure of coverage that the project asks for', async () => {
    const { output, untested } = await reach({ ...GO, run: 'go test -cover ./...' });
    assert.match(output, /\tcoverage: 40\.0% of statements\n/);
    assert.deepEqual(untested, []);
  });
});

const LLVM = toolPath('conda/reach/bin');
const CRATE = {
  'Cargo.toml': '[package]\nname = "fee"\nversion = "0.1.0"\nedition = "2021"\n',
  'src/lib.rs': text('pub fn fee(_n: u32) -> u32 {', '    1', '}'),
  'tests/fee.rs': '#[test]\nfn small() {\n    assert_eq!(fee::fee(1), 1);\n}\n',
};
const RUST_CHANGE = {
  'src/lib.rs': text(
    'pub fn fee(n: u32) -> u32 {',
    '    if n > 9 {',
    '        return n / 2;',
    '    }',
    '    ONE',
    '}',
    'pub fn spare<T>(value: T) -> T',
    'where',
    '    T: Copy,',
    '{',
    '    value',
    '}',
    '/// ```',
    '/// assert_eq!(fee::shown(2), 2);',
    '/// ```',
    'pub fn shown<T>(value: T) -> T {',
    '    value',
    '}',
    'const ONE: u32 = one();',
    'const fn one() -> u32 {',
    '    1',
    '}',
    'macro_rules! same {',
    '    ($a:expr, $b:expr) => {',
    '        if $a != $b {',
    '            panic!("{} is not {}", $a, $b);',
    '        }',
    '    };',
    '}',
    '#[test]',
    'fn is_one() {',
    '    same!(',
    '        1,',
    '        shown(1)',
    '    );',
    '}',
  ),
};

describe('Rust', needs('cargo --version', `${LLVM}/llvm-cov --version`), () => {
  async function rebuilt(files, changed) {
    const { root, policy, steps } = project(
      { ...CRATE, ...RUST_CHANGE, ...files },
      { env: { PATH: `${process.env.PATH}:${LLVM}` } },
    );
    const settings = { ...optionsFor(policy), log: createLog(), maxChars: () => 20_000 };
    return { root, policy, trace: await traceByRebuilding(steps('cargo test')[0], changed, settings) };
  }

  test('a build of its own shows lines and functions, and leaves nothing in the project', async () => {
    const { root, policy, trace } = await rebuilt({}, ['src/lib.rs']);
    const { untested, unenteredFunctions } = judge(policy, { files: CRATE, change: RUST_CHANGE }, [trace]);
    assert.deepEqual(untested, ['src/lib.rs: spare', 'src/lib.rs:3']);
    assert.deepEqual(
      unenteredFunctions.map(({ label }) => label),
      ['src/lib.rs: spare'],
    );
    assert.deepEqual(readdirSync(root).sort(), ['Cargo.toml', 'src', 'tests']);
  });

  test('a program that is killed keeps its counts', async () => {
    const files = {
      'src/main.rs': 'fn main() {\n    fee::fee(10);\n    std::process::abort();\n}\n',
      'tests/fee.rs':
        '#[test]\nfn starts() {\n    std::process::Command::new(env!("CARGO_BIN_EXE_fee")).status().unwrap();\n}\n',
    };
    const { policy, trace } = await rebuilt(files, ['src/lib.rs']);
    const { untested } = judge(policy, { files: CRATE, change: RUST_CHANGE }, [trace]);
    assert.deepEqual(untested, ['src/lib.rs: spare', 'src/lib.rs:5']);
  });

  test('nothing is built when no Rust changed', async () => {
    const { trace } = await rebuilt({}, ['Cargo.toml']);
    assert.equal(trace, undefined);
  });
});
