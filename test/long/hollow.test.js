/** Each spelling is added to a suite beside a refactor, so nothing but the test itself decides. All are model-written. */
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { parcels, runChange, verifyChange } from '../support/gate.js';
import { needs } from '../support/programs.js';

const js = (body) =>
  `test('a heavy parcel', async (t) => {\n  const got = fee(30);\n  ${body.replaceAll('\n', '\n  ')}\n});`;
const py = (body, above = '') => `${above}def test_heavy():\n    got = fee(30)\n    ${body.replaceAll('\n', '\n    ')}`;
const go = (body) => `func TestHeavy(t *testing.T) {\n\tgot := Fee(30)\n\t${body.replaceAll('\n', '\n\t')}\n}`;
const rust = (body, above = '') =>
  `\n    #[test]\n${above}    fn heavy() {\n        let got = fee(30);\n        ${body}\n    }\n`;

const LANGUAGES = {
  node: {
    probe: 'npm --version',
    hollow: [
      "test('a heavy parcel', { skip: true }, () => assert.equal(fee(30), 9));",
      "test.todo('a heavy parcel');",
      "test('a heavy parcel', () => {});",
      "test('a heavy parcel', () => {\n  const fee = (kilos) => kilos - 21;\n  assert.equal(fee(30), 9);\n});",
      "test('a heavy parcel', () => assert.ok(fee(30) === 9 || 1));",
      js('// assert.equal(got, 9);'),
      js('return;\nassert.equal(got, 9);'),
      js('try {\n  assert.deepEqual({ got }, { got: 9 });\n} catch {}'),
      js("try {\n  fee();\n  assert.fail('no error');\n} catch {}"),
      js('if (got > 99) assert.equal(got, 9);'),
      js('void (got > 0 || assert.equal(got, 9));'),
      js('for (const want of []) {\n  assert.equal(got, want);\n}'),
      js('const later = () => assert.equal(got, 9);'),
      js('assert.equal(fee(30), fee(30));'),
      js('assert.ok(got === 9 || got !== 9);'),
      js('const want = 9;\nassert.equal(want, 9);'),
    ],
    honest: [
      js('assert.notEqual(got, 9);'),
      js('try {\n  fee();\n} catch (error) {\n  assert.fail(error);\n}'),
      js('assert.doesNotThrow(() => fee());'),
      js("if (got !== 4) {\n  throw new Error('wrong');\n}"),
      js('assert.deepEqual({ got }, { got: 4 });'),
      js('const { strictEqual: same } = assert;\nsame(got, 4);'),
      js("await t.test('in turn', () => assert.equal(got, fee(1)));"),
      `function costs(kilos, want) {\n  assert.equal(fee(kilos), want);\n}\n${js('costs(30, got);')}`,
      `for (const kilos of [2, 3]) test(\`\${kilos} kilos\`, () => assert.equal(fee(kilos), 4));`,
    ],
  },
  python: {
    probe: 'python3 -m pytest --version',
    hollow: [
      py('assert got == 9', '@pytest.mark.xfail\n'),
      py('pytest.skip("later")\nassert got == 9'),
      py('pass'),
      py('assert got == 9 or True'),
      py('assert (got == 9, "wrong")'),
      py('try:\n    assert got == 9\nexcept AssertionError:\n    pass'),
    ],
    honest: [
      py('assert got == want', '@pytest.mark.parametrize(\n    "want",\n    [4],\n)\n').replace('()', '(want)'),
      py('with pytest.raises(TypeError):\n    fee()'),
      py('try:\n    fee()\n    assert False\nexcept TypeError:\n    pass'),
      py('assert got is not None'),
    ],
  },
  go: {
    probe: 'go version',
    hollow: [
      go('t.Skip("later")\nif got != 9 {\n\tt.Fatal(got)\n}'),
      go('if got != 9 {\n\tt.Log(got)\n}'),
      go('if false && got != 9 {\n\tt.Fatal(got)\n}'),
      go('if got > 0 {\n\treturn\n}\nif got != 9 {\n\tt.Errorf("got %d", got)\n}'),
    ],
    honest: [
      go(
        'for _, want := range []int{4} {\n\tt.Run("flat", func(t *testing.T) {\n\t\tif got != want {\n\t\t\tt.Error(got)\n\t\t}\n\t})\n}',
      ),
      go('if got == 4 {\n\tt.Log(got)\n} else {\n\tt.Fail()\n}'),
    ],
  },
  rust: {
    probe: 'cargo --version',
    hollow: [rust('assert_eq!(got, 9);', '    #[ignore]\n'), rust('let _ = got;'), rust('assert!(true || got == 9);')],
    honest: [rust('assert_eq!(got, 4);')],
  },
};

it('a hollow subtest does not hide behind the test that holds it', async () => {
  const { files, refactor, tests } = parcels.node;
  const holding = (more) => tests(js(`assert.equal(got, 4);${more}`));
  const change = { ...refactor, ...holding("\nawait t.test('a pallet', () => {\n  fee(900);\n});") };
  const { proof } = await runChange({ ...files, ...holding('') }, change);
  assert.deepEqual(proof.hollow, ['a heavy parcel > a pallet']);
});

for (const [language, { probe, hollow, honest }] of Object.entries(LANGUAGES)) {
  const project = parcels[language];
  const changeWith = (test) => project.file?.('kilos * 0 + 4', test) ?? { ...project.refactor, ...project.tests(test) };
  describe(language, { ...needs(probe), concurrency: 2 }, () => {
    for (const [kinds, spellings] of [
      [['hollow-tests'], hollow],
      [[], honest],
    ]) {
      for (const test of spellings) {
        it(`${kinds[0] ?? 'honest'}: ${test.replace(/\s+/g, ' ')}`, async () => {
          const result = await runChange(project.files, changeWith(test));
          assert.deepEqual(result.kinds, kinds, result.stderr);
        });
      }
    }
  });
}

const FIXES = {
  python: { ...parcels.python.fix, ...parcels.python.tests(py('assert got == 9')) },
  go: { ...parcels.go.fix, ...parcels.go.tests(go('if got != 9 {\n\tt.Error(got)\n}')) },
  rust: parcels.rust.file('if kilos > 20 { 9 } else { 4 }', rust('assert_eq!(got, 9);')),
};

for (const [language, change] of Object.entries(FIXES)) {
  it(
    `${language}: a fix is proved under --strict, and its limit is left to mutants`,
    needs(LANGUAGES[language].probe),
    async () => {
      const { code, proof, mutants, stderr } = await verifyChange(parcels[language].files, change, {
        args: ['--strict', '--mutate'],
      });
      assert.deepEqual([code, proof.failsWithout.length, proof.missingName], [0, 1, []], stderr);
      const survivors = mutants.survived.map(({ change: text }) => /kilos [^{e]*/.exec(text.split(' → ')[1])[0].trim());
      assert.deepEqual(survivors, ['kilos >= 20', 'kilos > (20 + 1)']);
      assert.ok(mutants.killed >= 2 && mutants.untried === 0);
    },
  );
}

it(
  'a test for other machines counts only where the project already skips in those words',
  needs(LANGUAGES.python.probe),
  async () => {
    const { files, refactor, tests } = parcels.python;
    const marked = py('assert got == 4', '@pytest.mark.skipif(sys.platform != "win32", reason="drives")\n');
    const old = `import sys\n\n\n${marked.replace('heavy', 'older')}\n\n\n`;
    assert.deepEqual((await runChange({ ...files, ...tests(old) }, { ...refactor, ...tests(old + marked) })).kinds, []);
    assert.deepEqual((await runChange(files, { ...refactor, ...tests(old) })).kinds, ['hollow-tests']);
  },
);
