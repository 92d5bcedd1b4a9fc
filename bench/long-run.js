/** 64 rounds of 50 kB results, through a 32k window and through the default one. */
import { folder } from '../test/support/folder.js';
import { read } from '../test/support/projects.js';
import { product } from './measure.js';

const WINDOW = 32_768;
/** Fewer than real tokenizers give for this text, so the count errs high. */
const BYTES_PER_TOKEN = 3.5;

export async function* longRun() {
  const names = Array.from({ length: 63 }, (_, index) => `f${index}.txt`);
  const cwd = folder(Object.fromEntries(names.map((name) => [name, `${name} ${'word '.repeat(18)}\n`.repeat(510)])));
  const play = (routes) => {
    const steps = [...names.map(read), 'Done.'];
    return product(cwd, [(body) => (body.tools ? steps.shift() : 'Notes.')], {
      args: ['--max-rounds', '64'],
      memory: true,
      routes,
    });
  };
  const small = await play({ '/v1/models': { data: [{ id: 'instant', context_length: WINDOW }] } });
  const largest = Math.max(...small.requests.map(({ raw }) => raw.length)) / BYTES_PER_TOKEN;
  yield {
    measure: '64 reads of 50 kB files: largest request',
    value: (100 * largest) / WINDOW,
    unit: '%',
    atMost: 100,
    detail: 'of a 32k window',
  };
  yield { measure: 'The same run: peak memory', value: small.peakMb, unit: ' MB', atMost: 100 };
  yield { measure: 'The same in a 128k window: peak memory', value: (await play()).peakMb, unit: ' MB', atMost: 100 };
}
