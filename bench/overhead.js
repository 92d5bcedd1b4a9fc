/**
 * Start-up, memory, request size and time per round.
 * Standard input is closed, since an open one that stays silent adds a wait. A round's time includes the server's.
 */
import { fileURLToPath } from 'node:url';
import { bundlePath } from '../test/support/acuvo.js';
import { folder } from '../test/support/folder.js';
import { modelServer } from '../test/support/model-server.js';
import { node as project, read, run } from '../test/support/projects.js';
import { largeRepository, median, node, paired, product } from './measure.js';

const bare = async () => (await node(['-e', '0'])).ms;
const GIGABYTE =
  'const mb = "x".repeat(99).concat("\\n").repeat(1e4); (function more(n) { if (n) process.stdout.write(mb, () => more(n - 1)); })(1000);';

async function bareLoop(cwd, steps) {
  const server = await modelServer(steps);
  await node([fileURLToPath(new URL('bare-loop.js', import.meta.url)), `${server.url}/chat/completions`], { cwd });
  server.close();
  return server;
}

async function msPerRead(play) {
  const source = 'export const value = "some text that makes a line of ordinary length";\n'.repeat(60);
  const names = Array.from({ length: 30 }, (_, index) => `src/f${index}.js`);
  const cwd = folder(Object.fromEntries(names.map((name) => [name, source])));
  const { requests } = await play(cwd, [...names.map(read), 'Done.'], { args: ['--max-rounds', '64'] });
  return (requests.at(-1).at - requests[0].at) / names.length;
}

export async function* overhead() {
  const small = folder(project.files);
  const oneShot = (options) => product(small, ['Hello.'], options);
  yield {
    measure: '`--version`',
    atMost: 2.2,
    ...(await paired(async () => (await node([bundlePath, '--version'])).ms, bare)),
  };
  yield { measure: 'One-shot, time', atMost: 5, ...(await paired(async () => (await oneShot()).ms, bare)) };

  const peak = async () => (await oneShot({ memory: true })).peakMb;
  const barePeak = async () => (await node(['-e', '0'], { memory: true })).peakMb;
  yield { measure: 'One-shot, peak memory', atMost: 1.6, ...(await paired(peak, barePeak, { runs: 5, unit: 'MB' })) };
  yield {
    measure: 'First request',
    atMost: 8,
    unit: ' kB',
    value: Buffer.byteLength((await oneShot()).requests[0].raw) / 1000,
  };

  const firstRequest = async () => (await product(largeRepository(), ['Hello.'])).firstRequestMs;
  yield { measure: 'First request in 50,000 files', atMost: 6, ...(await paired(firstRequest, bare, { runs: 9 })) };

  const rounds = [];
  for (let index = 0; index < 11; index++) rounds.push([await msPerRead(product), await msPerRead(bareLoop)]);
  const [ours, least] = [0, 1].map((side) => median(rounds.map((pair) => pair[side])));
  yield {
    measure: 'A read round',
    atMost: 4,
    unit: ' ms',
    value: ours,
    detail: `30 reads of 4 kB, with the server's time; a bare loop takes ${least.toFixed(2)} ms`,
  };

  const printing = async (script) =>
    (await product(folder({ 'print.js': script }), [run('node print.js'), 'Done.'], { memory: true })).peakMb;
  const flat = await paired(
    () => printing(GIGABYTE),
    () => printing(GIGABYTE.replace('1000', '100')),
    { runs: 1, unit: 'MB' },
  );
  yield { measure: 'Peak memory under 1 GB of output, against 100 MB', atMost: 1.25, ...flat };
}
