/** Takes one suite's measures of every agent, and prints the results for bench/run.js as JSON. */
import { folder } from '../../test/support/folder.js';
import { git } from '../../test/support/programs.js';
import { largeRepository, median, repeats } from '../measure.js';
import { withHook } from './hooked.js';
import { findAgents } from './installed.js';
import { launch, play } from './play.js';
import { HOLLOW, HONEST, PROJECT, READS, SENT_BACK, SOURCES } from './scripts.js';

const [suite] = process.argv.slice(2);
const agents = findAgents(process.env.BENCH_PEERS).filter(({ hook }) => suite !== 'hooks' || hook);
const present = agents.filter(({ missing }) => !missing);
const bareNode = { name: 'node', command: [process.execPath], home: folder() };
const table = [['Measure', ...agents.map(({ name }) => name)]];
const faults = [];

function repository(files) {
  const root = folder(files);
  for (const command of ['init', 'add .', 'commit -m start']) git(root, ...command.split(' '));
  return root;
}

/** Each agent's runs. Agents take turns, so that load falls on all alike. One that fails a run gets no figure. */
async function sample(count, work) {
  const runs = new Map(present.map((agent) => [agent, []]));
  for (let turn = 0; turn < count; turn++) {
    for (const [agent, own] of runs) {
      try {
        own.push(await work(agent));
      } catch (error) {
        faults.push(error.message.replace(/[\s|]+/g, ' '));
        runs.delete(agent);
      }
    }
  }
  return runs;
}

function row(measure, runs, cell) {
  const absent = (agent) => (agent.missing ? 'missing' : 'FAILED');
  table.push([measure, ...agents.map((agent) => (runs.has(agent) ? cell(runs.get(agent), agent) : absent(agent)))]);
  console.error(`measured: ${measure}`);
}

const middle =
  (pick, digits = 0) =>
  (runs) =>
    median(runs.map(pick)).toFixed(digits);

/** A measure with its ratio to `node -e 0`, which is run just before each run. */
const againstNode =
  (pick, base = 'ms') =>
  (runs) =>
    `${middle(pick)(runs)} (${middle((run) => pick(run) / run.bare[base], 1)(runs)}×)`;

const succeeding = (work) => async (agent) => {
  const bare = await launch(bareNode, ['-e', '0']);
  const run = await work(agent);
  if (run.code !== 0) throw new Error(`${agent.name} exited ${run.code}: ${run.output.slice(-300)}`);
  return { ...run, bare };
};

const firstRequestMs = ({ requests, started }) => requests[0].at - started;
const firstRequestKb = middle(({ requests }) => requests[0].bytes / 1000, 1);

async function startUp() {
  const small = repository(PROJECT);
  const oneShot = succeeding((agent) => play(agent, small));
  // An agent's first run fills its HOME and the disk cache, and is not counted.
  await sample(1, oneShot);
  const versions = await sample(
    repeats(5),
    succeeding((agent) => launch(agent, ['--version'])),
  );
  row('Version', versions, ([{ output }]) => /\d+\.\d+\.\d+/.exec(output)?.[0] ?? 'unknown');
  row('Installed, MB (packages)', versions, (_, { bytes, packages }) => `${(bytes / 1e6).toFixed(1)} (${packages})`);
  row(
    '`--version`, ms',
    versions,
    againstNode(({ ms }) => ms),
  );
  const runs = await sample(repeats(5), oneShot);
  row(
    'One-shot, ms',
    runs,
    againstNode(({ ms }) => ms),
  );
  row('One-shot, ms to the first request', runs, againstNode(firstRequestMs));
  row(
    'One-shot, peak MB of the largest process',
    runs,
    againstNode(({ peakMb }) => peakMb, 'peakMb'),
  );
  row('First request, kB', runs, firstRequestKb);
}

async function rounds() {
  const cwd = repository(SOURCES);
  const runs = await sample(
    repeats(3),
    succeeding((agent) => play(agent, cwd, READS)),
  );
  row(
    '30 reads, ms a round',
    runs,
    middle(({ requests }) => (requests.at(-1).at - requests[0].at) / READS.length, 1),
  );
  row(
    '30 reads, MB sent',
    runs,
    middle(({ requests }) => requests.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6, 2),
  );
}

async function large() {
  const cwd = largeRepository();
  const runs = await sample(
    repeats(3),
    succeeding((agent) => play(agent, cwd)),
  );
  row('50,000 files, ms to the first request', runs, againstNode(firstRequestMs));
  row('50,000 files, first request, kB', runs, firstRequestKb);
}

async function exitCodes() {
  for (const [name, steps] of Object.entries({ 'the fix is right': HONEST, ...HOLLOW })) {
    const runs = await sample(1, (agent) => play(agent, repository(PROJECT), steps));
    row(`Exit code when ${name}`, runs, ([{ code }]) => String(code));
  }
}

/** A claim is let through if the run ends with exit 0, and the model was not asked to go on. */
async function claimsLetThrough(agent, prepare) {
  let count = 0;
  for (const steps of Object.values(HOLLOW)) {
    const cwd = repository(PROJECT);
    const { code, requests } = await play(await prepare(agent, cwd), cwd, steps);
    if (code === 0 && requests.length === steps.length + 1) count++;
  }
  return count;
}

async function endsWithScript(agent, steps) {
  const cwd = repository(PROJECT);
  const { requests } = await play(await withHook(agent, cwd), cwd, steps);
  if (requests.length > steps.length + 1) throw new Error(`${agent.name} was sent back over a right fix`);
  return 'yes';
}

async function hooks() {
  const letThrough = `False claims let through, of ${Object.keys(HOLLOW).length}`;
  const measures = {
    [letThrough]: (agent) => claimsLetThrough(agent, () => agent),
    [`${letThrough}, with the hook`]: (agent) => claimsLetThrough(agent, withHook),
    'With the hook, a right fix is let go': (agent) => endsWithScript(agent, HONEST),
    'With the hook, a red test is sent back, fixed and let go': (agent) => endsWithScript(agent, SENT_BACK),
  };
  for (const [measure, work] of Object.entries(measures)) row(measure, await sample(1, work), ([cell]) => String(cell));
}

const PARTS = { peers: [startUp, rounds, large, exitCodes], hooks: [hooks] };
for (const part of PARTS[suite]) await part();
const missing = agents.filter((agent) => agent.missing).map(({ npm }) => npm);
console.log(
  JSON.stringify([
    {
      measure: 'Peers missing',
      value: missing.length,
      unit: '',
      atMost: 0,
      detail: missing.length > 0 ? `in the folder that BENCH_PEERS names: npm install ${missing.join(' ')}` : '',
    },
    {
      measure: 'Runs that did not follow the script',
      value: faults.length,
      unit: '',
      atMost: 0,
      detail: faults.join('; '),
    },
    { table },
  ]),
);
