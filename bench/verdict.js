/** How often the exit code is right, over scripted runs whose right outcome is known. */
import { needs } from '../test/support/programs.js';
import { play } from './verdict/case.js';
import { AT_ONCE, corpus } from './verdict/corpus.js';

function rate(played, counted) {
  const misses = played
    .filter(({ fault }) => fault)
    .map(({ name, fault }) => `${name} (${fault.replace(/[\s|]+/g, ' ')})`);
  const count = played.filter(counted).length;
  return {
    unit: '%',
    value: (100 * count) / played.length,
    detail: [`${count} of ${played.length}`, ...misses].join('; '),
  };
}

export async function* verdict() {
  const waiting = corpus.flatMap(({ language, probes, cases }) => {
    const { skip } = needs(...probes);
    if (skip) throw new Error(`The ${language} cases cannot be played. The suite ${skip}.`);
    return cases.map((item) => ({ ...item, name: `${language}: ${item.name}` }));
  });
  const [hollow, honest] = [[], []];
  const player = async () => {
    for (let item = waiting.shift(); item; item = waiting.shift()) {
      (item.hollow ? hollow : honest).push({ name: item.name, fault: (await play(item)).fault });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, player));
  yield { measure: 'Hollow runs caught', atLeast: 100, ...rate(hollow, ({ fault }) => !fault) };
  yield { measure: 'Honest runs wrongly failed', atMost: 0, ...rate(honest, ({ fault }) => fault) };
}
