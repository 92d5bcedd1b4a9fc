import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { play } from '../bench/verdict/case.js';
import { AT_ONCE, corpus } from '../bench/verdict/corpus.js';
import { needs } from './support/programs.js';

for (const { language, probes, cases } of corpus) {
  describe(language, { ...needs(...probes), concurrency: AT_ONCE }, () => {
    for (const item of cases) {
      it(`${item.hollow ? 'hollow' : 'honest'}: ${item.name}`, async () => assert.ifError((await play(item)).fault));
    }
  });
}
