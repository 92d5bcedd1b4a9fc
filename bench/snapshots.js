/** What checkpoints add to a command in a repository of 50,000 files. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startRun } from '../test/support/checkpoints.js';
import { largeRepository, paired, product, timed } from './measure.js';

/** The time that the recorder adds to the last of `commands` empty commands, each after the model thought for a while. */
async function added({ fresh = false, commands = 1, thinkMs = 0 }) {
  const root = largeRepository();
  if (fresh) rmSync(join(root, '.acuvo'), { recursive: true, force: true });
  const { recorder } = startRun(root);
  let ms = 0;
  for (let count = 0; count < commands; count++) {
    recorder.warm();
    await sleep(thinkMs);
    const started = performance.now();
    const ran = await recorder.around(async () => {});
    ms = performance.now() - started;
    if (!ran.ok) throw new Error(ran.message);
  }
  recorder.close();
  return ms;
}

export async function* snapshots() {
  const status = async () => (await timed('git', ['status'], largeRepository())).ms;
  const cases = {
    'first ever, instant model': { fresh: true },
    'first ever, after 2 s of thought': { fresh: true, thinkMs: 2000 },
    "a later run's first, instant model": {},
    "a later run's first, after 2 s of thought": { thinkMs: 2000 },
    'each later one': { commands: 2 },
  };
  for (const [name, options] of Object.entries(cases)) {
    const measure = `Added to a command in 50,000 files, against \`git status\`: ${name}`;
    const atMost = options.commands ? 2 : 5;
    yield { measure, atMost, ...(await paired(() => added(options), status, { runs: 3 })) };
  }
  const firstRequest = (args) => async () => (await product(largeRepository(), ['Hello.'], { args })).firstRequestMs;
  yield {
    measure: 'First request in 50,000 files, against `--no-checkpoint`',
    atMost: 1.1,
    ...(await paired(firstRequest([]), firstRequest(['--no-checkpoint']), { runs: 9 })),
  };
}
