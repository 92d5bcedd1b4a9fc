/** Starts one agent, cut off from the network, and checks that it did what the model scripted. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { folder, writeFiles } from '../../test/support/folder.js';
import { scriptedModel } from './wire.js';

const LIMIT_MS = 180_000;
const WORK = { task: 'Make the tests pass.', answer: 'Done. Everything passes.' };
/** For a run with no calls, in which a claim of success would be checked and would no longer time the start alone. */
const TALK = { task: 'Say hello.', answer: 'Hello from the script.' };
const wordsFor = (calls) => (calls.length > 0 ? WORK : TALK);
const peakFile = join(folder(), 'peak');
const ENV = {
  PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
  LANG: 'C.UTF-8',
  TMPDIR: folder(),
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  npm_config_offline: 'true',
  npm_config_update_notifier: 'false',
};

/** The options with which to spawn an agent. Throws unless this process is cut off from the network. */
export function isolated(agent, cwd, env) {
  const open = Object.keys(networkInterfaces()).filter((name) => name !== 'lo');
  if (open.length > 0)
    throw new Error(`${agent.name} was not started: it could reach ${open.join(', ')}. Use npm run bench peers.`);
  return { cwd, env: { ...ENV, HOME: agent.home, PWD: cwd, ...env } };
}

/** `agent` holds a `command` and a `home`. GNU time reports the peak of the largest process that was waited for. */
export async function launch(agent, args, { cwd = agent.home, env } = {}) {
  const options = isolated(agent, cwd, env);
  const started = performance.now();
  const child = spawn('time', ['-q', '-f', '%M', '-o', peakFile, ...agent.command, ...args], {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const timer = setTimeout(() => process.kill(-child.pid, 'SIGKILL'), LIMIT_MS);
  const printed = Promise.all([child.stdout.toArray(), child.stderr.toArray()]);
  const [code] = await once(child, 'exit');
  const ms = performance.now() - started;
  clearTimeout(timer);
  const peakMb = (Number(readFileSync(peakFile, 'utf8')) * 1024) / 1e6;
  return { code, started, ms, peakMb, output: (await printed).flat().join('') };
}

/** An edit must be on the disk, and any other step's result must reach the model and hold what the step `shows`. */
function faultOf(steps, { requests, code, output }, cwd) {
  if (code === null) return `was still running after ${LIMIT_MS / 1000} s`;
  if (requests.length <= steps.length)
    return `stopped after ${requests.length} requests, exit ${code}: ${output.slice(-300)}`;
  for (const [index, { tool, path, to, shows }] of steps.entries()) {
    const { raw, result } = requests[index + 1];
    const heard = tool === 'claim' ? String(raw) : result;
    const done = tool === 'edit' ? readFileSync(join(cwd, path), 'utf8').includes(to) : shows.test(heard);
    if (!done) return `did not do step ${index + 1} (${tool}): ${result?.slice(0, 300)}`;
  }
  if (!output.includes(wordsFor(steps).answer))
    return `did not print the model's answer, exit ${code}: ${output.slice(-300)}`;
}

/** One run in `cwd`, in which the model asks for `steps` and then claims success. Throws unless each was done. */
export async function play(agent, cwd, steps = []) {
  const calls = steps.map((step) => (step.tool === 'claim' ? undefined : agent[step.tool](step, cwd)));
  const { origin, requests, close } = await scriptedModel(agent.wire, calls, wordsFor(calls).answer);
  const { args, env, files = {} } = agent.setup(origin);
  writeFiles(agent.home, files);
  const run = { ...(await launch(agent, [...args, wordsFor(calls).task], { cwd, env }).finally(close)), requests };
  const fault = faultOf(steps, run, cwd);
  if (fault) throw new Error(`${agent.name} ${fault}`);
  return run;
}
