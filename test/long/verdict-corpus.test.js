import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { play } from '../../bench/verdict/case.js';
import { AT_ONCE, corpus } from '../../bench/verdict/corpus.js';
import { readVitestLog } from '../../lib/eco-node-reach-vitest.ts';
import { scripted } from '../support/acuvo.js';
import { needs } from '../support/programs.js';
import { go, run, toolchainEnv } from '../support/projects.js';

for (const { language, probes, cases } of corpus) {
  describe(language, { ...needs(...probes), concurrency: AT_ONCE }, () => {
    for (const item of cases) {
      it(`${item.hollow ? 'hollow' : 'honest'}: ${item.name}`, async () => assert.ifError((await play(item)).fault));
    }
  });
}

it('the lines that name passing tests do not crowd a failure out of the output', needs(go.probe), async () => {
  const passing = (from) => Array.from({ length: 400 }, (_, at) => `func Test${from}${at}(t *testing.T) {}\n`).join('');
  const source = go.files['calc_test.go'].replace('func', `${passing('A')}func`) + passing('Z');
  const steps = [run(go.command), 'It fails.'];
  const { results } = await scripted({ ...go.files, 'calc_test.go': source }, steps, { env: toolchainEnv });
  assert.match(results[0], /wrong sum/);
  assert.doesNotMatch(results[0], /left out|--- PASS/);
});

it("Vitest's list of modules is trusted only if Node loaded nothing of the project behind its back", () => {
  const read = (log, text = '') => readVitestLog(log, () => text);
  const served = '+/p/a.ts\n-/p/node_modules/x/index.js\n';
  assert.deepEqual(read(served), { loads: [{ path: '/p/a.ts' }], mains: [], blind: false });
  assert.equal(read(`${served}-/p/b.cjs\n`).blind, true);
  assert.equal(read(served, "require('./b.cjs')").blind, true);
});
