/**
 * A night's list under --branch, with the runner killed at random. BENCH_TASKS and BENCH_SEED choose another.
 * Every tenth task is done wrongly. Each task must end once, on one commit, with the right verdict, and each verified
 * branch must pass `verify --base` in a clone. A kill may cost no more replies than were in flight, and no copy may be
 * left. The list then runs unkilled, and the heap in its last quarter is set against that in its second.
 */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from '../test/support/folder.js';
import { branchesIn, isDoneWrongly, killedList, REPLIES_A_TASK, verdictOfBranch } from '../test/support/overnight.js';
import { git } from '../test/support/programs.js';
import { median } from './measure.js';

const LANES = 4;
const KILLS = 10;
/** About as long as four tasks take side by side, so that a kill can fall on any of their steps. */
const MAX_KILL_DELAY_MS = 1500;

/** Notes the heap that is in use after a collection, whenever the product says that a task has ended. */
const HEAP_PROBE = `if (!process.argv.includes('--tasks')) return;
const { appendFileSync } = require('node:fs');
require('node:v8').setFlagsFromString('--expose-gc');
const collect = require('node:vm').runInNewContext('gc');
const write = process.stderr.write.bind(process.stderr);
process.stderr.write = (text, ...rest) => {
  if (/^\\d+ of \\d+ done ·/.test(text)) {
    collect();
    appendFileSync(process.env.HEAP_LOG, process.memoryUsage().heapUsed + '\\n');
  }
  return write(text, ...rest);
};`;

function wholeNumber(name, usual) {
  const asked = process.env[name] || String(usual);
  if (!/^[1-9]\d*$/.test(asked)) throw new Error(`${name} must be a whole number from 1, not "${asked}".`);
  return Number(asked);
}

async function countUnverified(root, branches) {
  const queue = [...branches];
  let count = 0;
  async function lane() {
    while (queue.length > 0) {
      const verdict = await verdictOfBranch(root, queue.pop());
      if (verdict !== 'verified') count++;
    }
  }
  await Promise.all([lane(), lane()]);
  return count;
}

/** The tasks that lack their one result, their one branch of one commit, or the verdict that their work deserves. */
function countMisended({ cwd, json }, count) {
  const branches = branchesIn(cwd);
  const endedWell = (number) => {
    const results = json.tasks.filter((task) => task.number === number);
    const own = branches.filter((name) => new RegExp(`job${number}(?:-\\d+)?$`).test(name));
    if (results.length !== 1 || own.length !== 1 || results[0].branch !== own[0]) return false;
    const isOneCommit = git(cwd, 'rev-list', '--count', `main..${own[0]}`).trim() === '1';
    return isOneCommit && results[0].verdict === (isDoneWrongly(number) ? 'failed' : 'verified');
  };
  return Array.from({ length: count }, (_, at) => at + 1).filter((number) => !endedWell(number)).length;
}

/** A killed process forgets what it has leaked, so this list runs unkilled. */
async function heapGrowth(count) {
  const probe = folder({ 'probe.cjs': HEAP_PROBE });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(join(probe, 'probe.cjs'))}`, HEAP_LOG: join(probe, 'heap') };
  await killedList({ count, kills: 0, lanes: LANES, seed: 1, env });
  const samples = readFileSync(env.HEAP_LOG, 'utf8')
    .trim()
    .split('\n')
    .map((bytes) => bytes / 1e6);
  const quarter = Math.floor(samples.length / 4);
  const early = median(samples.slice(quarter, 2 * quarter));
  const late = median(samples.slice(3 * quarter));
  const perTaskKb = (1000 * (late - early)) / (2 * quarter);
  return {
    value: late / early,
    detail: `${late.toFixed(1)} MB against ${early.toFixed(1)} MB; ${perTaskKb.toFixed(0)} kB a task`,
  };
}

export async function* overnight() {
  const count = wholeNumber('BENCH_TASKS', 200);
  const seed = wholeNumber('BENCH_SEED', 1);
  const began = performance.now();
  const night = await killedList({ count, kills: KILLS, lanes: LANES, seed, maxDelayMs: MAX_KILL_DELAY_MS });
  const seconds = Math.round((performance.now() - began) / 1000);
  const none = { unit: '', atMost: 0 };
  yield {
    measure: `${count} tasks, ${LANES} at once: kills`,
    value: night.kills,
    unit: '',
    atLeast: KILLS,
    detail: `seed ${seed}, ${seconds} s`,
  };
  yield {
    measure: 'Tasks that did not end once, on one commit, with the right verdict',
    value: countMisended(night, count),
    ...none,
  };
  yield {
    measure: 'Replies asked for twice after one kill, at most',
    value: night.mostRepeats,
    unit: '',
    atMost: LANES,
    detail: `${night.repeats} in all, of ${night.replies.length}`,
  };
  const needless = night.replies
    .map((reply) => /(\d+) (\d+)/.exec(reply))
    .filter(([, number, round]) => !isDoneWrongly(number) && round >= REPLIES_A_TASK);
  yield { measure: 'Replies that a passing task would not have needed unkilled', value: needless.length, ...none };
  yield {
    measure: 'Copies and temporary folders left',
    value: night.leftovers.length,
    ...none,
    detail: night.leftovers.join(' '),
  };
  const verified = night.json.tasks.filter(({ verdict }) => verdict === 'verified').map(({ branch }) => branch);
  const unverified = await countUnverified(night.cwd, verified);
  yield {
    measure: 'Verified branches that `verify --base` does not pass',
    value: unverified,
    ...none,
    detail: `of ${verified.length}`,
  };
  yield {
    measure: 'The same list unkilled: heap in its last quarter against its second',
    ...(await heapGrowth(count)),
    unit: '×',
    atMost: 1.1,
  };
}
