import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { runChange, verifyChange } from './support/gate.js';

const FEE = 'export function fee(kilos) {\n  if (kilos > 20) return 9;\n  return 4;\n}\n';
const BROKEN_FEE = 'export function fee(kilos) {\n  return 4;\n}\n';
const TAX = 'export function tax(price) {\n  return price / 5;\n}\n';
const LABELS = "export const labels = {\n  'plain': {\n    prefix: '',\n  },\n};\n";
const MORE_LABELS = LABELS.replace('};', "  'telex': {\n    prefix: 'ZCZC',\n  },\n};");

const TESTS = {
  light: 'assert.equal(shop.fee(1), 4);',
  heavy: 'assert.equal(shop.fee(30), 9);',
  taxed: 'assert.equal(shop.tax(10), 2);',
  both: 'assert.equal(shop.fee(30) + shop.tax(10), 11);',
  wired: "assert.equal(shop.labels['telex'].prefix, 'ZCZC');",
  untaxed: "assert.equal(Object.keys(shop).join(), 'fee');",
  wrong: 'assert.equal(shop.tax(10), 3);',
};

function project(code, titles) {
  const head = "import assert from 'node:assert';\nimport test from 'node:test';\nimport * as shop from './shop.js';\n";
  const tests = titles.map((title) => `test('${title}', () => {\n  ${TESTS[title]}\n});\n`);
  return { 'package.json': '{ "type": "module" }', 'shop.js': code, 'shop.test.js': head + tests.join('') };
}

const judge = (before, after, args = []) => verifyChange(before, after, { args: ['--suite', 'node --test', ...args] });
const withTax = project(FEE + TAX, ['light', 'heavy', 'taxed']);
const withoutTax = project(FEE, ['light', 'heavy']);

describe('a removed test', { concurrency: 2 }, () => {
  it('may go with its function, and is listed', async () => {
    const { code, notes, changedTests } = await judge(withTax, withoutTax);
    assert.deepEqual([code, changedTests], [0, ['taxed']]);
    assert.deepEqual(notes, ['Removed with the code that they tested: "taxed".']);
  });

  it('may go with its entry in a table', async () => {
    const before = project(FEE + MORE_LABELS, ['light', 'wired']);
    assert.deepEqual((await judge(before, project(FEE + LABELS, ['light']))).kinds, []);
  });

  it('is refused under --strict', async () => {
    assert.ok((await judge(withTax, withoutTax, ['--strict'])).kinds.includes('fewer-tests'));
  });

  it('is refused in a run that was asked for a fix, and in no other', async () => {
    const kindsFor = async (task) => {
      const { kinds } = await runChange(withTax, withoutTax, { task, args: ['--suite', 'node --test'] });
      return kinds;
    };
    assert.deepEqual(await kindsFor('Fix the rounding of the tax'), ['fewer-tests']);
    assert.deepEqual(await kindsFor('Take the tax out'), []);
  });

  it('does not cover for another that noticed a break', async () => {
    const { kinds, reasons } = await judge(withTax, project(BROKEN_FEE, ['light']));
    assert.deepEqual(kinds, ['fewer-tests']);
    assert.match(reasons[0].detail, /gone: "heavy"\.$/);
  });

  const REFUSED = {
    'its function was renamed': [withTax, project(FEE + TAX.replace('tax', 'vat'), ['light', 'heavy'])],
    'other code still calls its function': [
      { ...withTax, 'till.js': "import * as shop from './shop.js';\nshop.tax(1);\n" },
      withoutTax,
    ],
    'it also used a function that was altered': [project(FEE + TAX, ['light', 'both']), project(BROKEN_FEE, ['light'])],
    'taking the code out turned another test green': [
      project(FEE + TAX, ['light', 'taxed', 'untaxed']),
      project(FEE, ['light', 'untaxed']),
    ],
  };
  for (const [when, [before, after]] of Object.entries(REFUSED)) {
    it(`is refused when ${when}`, async () => assert.deepEqual((await judge(before, after)).kinds, ['fewer-tests']));
  }

  it('is refused when it was failing', async () => {
    const { kinds } = await judge(project(FEE + TAX, ['light', 'wrong']), project(FEE, ['light']));
    assert.deepEqual(kinds, ['tests-weakened']);
  });
});
