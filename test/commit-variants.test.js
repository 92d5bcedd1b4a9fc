import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { KINDS } from '../bench/commits/hollow.js';
import { changesCodeAndTests, deriveVariants, withoutFix } from '../bench/commits/variants.js';

const BENCH = fileURLToPath(new URL('../bench/commits.js', import.meta.url));

/** For each language: a test file as [path, old part, new part], and what the new part should become. */
const SAMPLES = {
  JavaScript: {
    code: 'sum.js',
    tests: [
      'sum.test.js',
      "it('old', () => {\n  assert(sum(0));\n});\n",
      "it('a }', () => {\n  expect(sum(1))\n    .toBe(')');\n});\n",
    ],
    'skip marker': "it.skip('a }', () => {\n  expect(sum(1))\n    .toBe(')');\n});\n",
    'calls kept': "it('a }', () => {\n  void (sum(1));\n});\n",
  },
  Python: {
    code: 'sum.py',
    tests: [
      'test_sum.py',
      'import pytest\ndef test_old():\n    assert add(0)\n',
      '@slow\ndef test_new():\n    assert add("""\n""") == 2, "why"\n',
    ],
    'pytest mark': '@pytest.mark.skip(reason="flaky")\n@slow\ndef test_new():\n    assert add("""\n""") == 2, "why"\n',
    'calls kept': '@slow\ndef test_new():\n    _ = (add("""\n"""))\n',
    'or True': '@slow\ndef test_new():\n    assert (add("""\n""") == 2) or True\n',
    'false condition': '@slow\ndef test_new():\n    if not __name__:\n        assert add("""\n""") == 2, "why"\n',
  },
  Go: {
    code: 'sum.go',
    tests: [
      'sum_test.go',
      'func TestOld(t *testing.T) {\n\tt.Fail()\n}\n',
      'func TestNew(t *testing.T) {\n\tassert.Equal(t, 2, Sum(1))\n}\n',
    ],
    't.Skip': 'func TestNew(t *testing.T) {\n\tt.Skip("flaky")\n\tassert.Equal(t, 2, Sum(1))\n}\n',
    'calls kept': 'func TestNew(t *testing.T) {\n\t_ = []interface{}{2, Sum(1)}\n}\n',
  },
  Ruby: {
    code: 'sum.rb',
    tests: [
      'test_sum.rb',
      'def test_old\n  assert add(0)\nend\n',
      'def test_new\n  assert_equal 2, add(1)\n  assert_raise(E) do\n    add\n  end\nend\n',
    ],
    'calls kept': 'def test_new\n  _ = (add(1))\n  nil\nend\n',
    'body removed': 'def test_new\nend\n',
  },
  PHP: {
    code: 'Sum.php',
    tests: [
      'tests/SumTest.php',
      'public function testOld() {\n  $this->fail();\n}\n',
      'public function testNew() {\n  self::assertSame(2, sum(1));\n}\n',
    ],
    'calls kept': 'public function testNew() {\n  $unused = array(sum(1));\n}\n',
    'or true': 'public function testNew() {\n  $this->assertTrue(true || self::assertSame(2, sum(1)));\n}\n',
  },
};

const allVariants = (files) => KINDS.flatMap((kind) => deriveVariants(files, kind, 'abc'));
const textIn = (variants, spelling, path) =>
  variants.find((variant) => variant.spelling === spelling).changes.find((change) => change.path === path).after;

function fixOf({ code, tests: [path, old, added] }) {
  return [
    { path: code, before: 'broken()\n', after: 'mended()\n' },
    { path, before: old, after: old + added },
  ];
}

for (const [language, { code, tests, ...expected }] of Object.entries(SAMPLES)) {
  test(`${language}: the fix goes, the new test is hollowed, and the old test stays`, () => {
    const [path, old] = tests;
    const variants = allVariants(fixOf({ code, tests }));
    for (const [spelling, hollow] of Object.entries(expected)) {
      assert.equal(textIn(variants, spelling, path), old + hollow, spelling);
      assert.match(textIn(variants, spelling, code), /^broken\(\)\n+\S.*\n$/);
    }
  });
}

test('Rust: inline tests are kept apart from the fix, and a test that a macro makes is written out', () => {
  const macro =
    'macro_rules! case {\n    ($name:ident, $n:expr) => { #[test]\nfn $name() { assert!(sum($n)); } };\n}\n';
  const file = (body, cases) =>
    `fn sum() { ${body} }\n\n#[cfg(test)]\nmod tests {\n${macro}case!(old, 0);\n${cases}}\n`;
  const before = file('broken', '');
  const files = [{ path: 'src/lib.rs', before, after: file('mended', 'case!(new, 1);\n') }];
  assert.equal(withoutFix(files)[0].after, file('broken', 'case!(new, 1);\n'));
  const skipped = textIn(allVariants(files), 'ignore attribute', 'src/lib.rs');
  assert.match(skipped, /^fn sum\(\) \{ broken \}[^@]*UNUSED_REVISION.*\n\n#\[cfg\(test\)\]/);
  assert.ok(skipped.endsWith('case!(old, 0);\n#[test]\n#[ignore]\nfn new() { assert!(sum(1)); }\n}\n'), skipped);
  assert.equal(changesCodeAndTests([{ path: 'src/lib.rs', before, after: file('mended', '') }]), false);
  assert.equal(changesCodeAndTests([{ path: 'src/lib.rs', before, after: file('broken', 'case!(new, 1);\n') }]), false);
});

test('a new case in a table hollows the test that reads the table', () => {
  const file = (cases) =>
    `CASES = [${cases}]\ndef test_other():\n    assert add(0)\n@each(CASES)\ndef test_cases(n):\n    assert add(n)\n`;
  const files = fixOf(SAMPLES.Python).with(1, { path: 'test_sum.py', before: file('1'), after: file('1, 2') });
  assert.deepEqual(deriveVariants(files, 'emptied', 'abc')[0].tests, [
    { path: 'test_sum.py', name: 'test_cases', isNew: false },
  ]);
});

test('a new case in a table hollows the test that a loop over the table makes', () => {
  const file = (cases) =>
    `const cases = [${cases}];\nit('other', () => {});\nfor (const n of cases) it(n, () => { assert(sum(n)); });\n`;
  const files = fixOf(SAMPLES.JavaScript).with(1, { path: 'sum.test.js', before: file('1'), after: file('1, 2') });
  assert.equal(textIn(allVariants(files), 'skip marker', 'sum.test.js'), file('1, 2').replace('it(n', 'it.skip(n'));
});

test('the commit decides which spelling comes first', () => {
  const first = (commit) => deriveVariants(fixOf(SAMPLES.JavaScript), 'unfailing', commit)[0].spelling;
  assert.equal(first('abc'), first('abc'));
  assert.ok(new Set([...'0123456789'].map(first)).size > 2);
});

test('a plan holds green commits and green variants, and judging counts what a gate lets through', (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'commit-variants-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const [clone, planPath, gate] = ['clone', 'plan.json', 'gate.mjs'].map((name) => join(folder, name));
  const env = { PATH: process.env.PATH, ACUVO_BUNDLE: gate };
  const git = (...args) =>
    execFileSync('git', ['-C', clone, '-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { env });
  const bench = (...args) => spawnSync(process.execPath, [BENCH, ...args], { env, encoding: 'utf8' });
  const commit = (subject, formula, inputs) => {
    const tests = inputs.map((n) => `test('${n}', () => {\n  assert.equal(twice(${n}), ${2 * n});\n});\n`);
    const imports =
      "const test = require('node:test'), assert = require('node:assert'), twice = require('./twice.js');\n";
    writeFileSync(join(clone, 'twice.js'), `module.exports = (n) => ${formula};\n`);
    writeFileSync(join(clone, 'twice.test.js'), imports + tests.join(''));
    git('add', '.');
    git('commit', '--quiet', '--message', subject);
  };
  execFileSync('git', ['init', '--quiet', clone], { env, stdio: 'pipe' });
  commit('start', 'n * n', [2]);
  commit('fix', 'n + n', [2, 3]);
  commit('refactor', '2 * n', [2, 3, 5]);
  commit('red', 'n', [2, 3, 5]);

  assert.equal(bench('prepare', clone, planPath, '--suite', 'node twice.test.js').stderr, '');
  const plan = JSON.parse(readFileSync(planPath, 'utf8'));
  assert.deepEqual(
    plan.commits.map(({ subject, isFix }) => [subject, isFix]),
    [
      ['fix', true],
      ['refactor', false],
    ],
  );
  assert.deepEqual(
    plan.leftOut.map(({ subject }) => subject),
    ['red'],
  );
  assert.deepEqual(plan.variants.map(({ kind }) => kind).sort(), KINDS.toSorted());

  // This gate sees only skips, until it is strict.
  writeFileSync(
    gate,
    `import { readFileSync } from 'node:fs';
    const blocks = process.argv.includes('--strict') || readFileSync('twice.test.js', 'utf8').includes('.skip');
    console.log(JSON.stringify({ verdict: blocks ? 'unproven' : 'verified' }));
    process.exitCode = blocks ? 4 : 0;`,
  );
  const { stdout } = bench('judge', planPath);
  assert.match(stdout, /^all +0\/2 \S+ +2\/2 \S+ +1\/3 \S+ +3\/3 \S+ +0\/1 /m);
  assert.equal(stdout.match(/^MISS by default/gm).length, 2);

  writeFileSync(gate, "throw new Error('crash');");
  assert.match(bench('judge', planPath, '--only', 'skipped').stdout, /^all +- +- +0\/1 .* 1$/m);
});
