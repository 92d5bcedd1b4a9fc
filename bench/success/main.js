/** Takes each task through each agent in turn, and prints the report. */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { AGENTS } from './agents.js';
import { HELP, readOptions } from './options.js';
import { describe, header, markdown, row, totals } from './report.js';
import { attempt, baseEnv, checkWith } from './trial.js';

const probed = new Map();

/** Why the task cannot be marked on this machine, if so. */
function lacking({ probes }) {
  for (const probe of probes) {
    if (!probed.has(probe)) probed.set(probe, spawnSync(probe, { shell: true, env: baseEnv }).status === 0);
    if (!probed.get(probe)) return `needs \`${probe}\` to work`;
  }
}

async function checkTasks(tasks) {
  console.log(header(['Task', 'Start', 'Reference']));
  let code = 0;
  for (const task of tasks) {
    const reason = lacking(task);
    if (reason) {
      console.log(row([task.id, 'not run', reason]));
      code = 1;
      continue;
    }
    const [start, reference] = [await checkWith(task, {}), await checkWith(task, task.solution)];
    const outcome = reference.passed ? 'passes' : `FAILS: ${reference.output.slice(-180)}`;
    console.log(row([task.id, start.passed ? 'PASSES' : 'fails', outcome]));
    if (start.passed || !reference.passed) code = 1;
  }
  return code;
}

/** Aborts at the total time limit, or at Ctrl-C. */
function stopSignal(totalSecs) {
  const stop = new AbortController();
  if (totalSecs) setTimeout(() => stop.abort(), totalSecs * 1000).unref();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  return stop.signal;
}

/** One result for each agent. A task that is cut short counts for none, so that all are marked on the same tasks. */
async function play(task, agents, settings) {
  const results = [];
  for (const agent of agents) {
    const notRun = settings.signal.aborted ? 'out of time' : lacking(task);
    results.push(notRun ? { notRun } : await attempt(agent, task, settings));
    if (!settings.signal.aborted) console.error(`${task.id}, ${agent.name}: ${describe(results.at(-1))}`);
  }
  const cut = results.find(({ notRun }) => notRun === 'out of time');
  return results.map((result) => ({ task: task.id, ...(cut ?? result) }));
}

function save(path, report) {
  if (path) writeFileSync(path, `${JSON.stringify(report, null, 2)}\n`);
}

async function measure({ tasks, agents: names, json, suite, totalSecs, settings }) {
  const agents = names.map((name) => ({ name, ...AGENTS[name](process.env.BENCH_PEERS), results: [] }));
  const present = agents.filter(({ missing }) => !missing);
  const report = () => ({
    v: 1,
    model: settings.model,
    suite,
    timeLimitSecs: settings.timeoutMs / 1000,
    maxTokens: settings.maxTokens,
    maxRounds: settings.maxRounds,
    machine: `Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`,
    agents: agents.map(({ run: _, ...agent }) => ({ ...agent, totals: agent.missing ? null : totals(agent.results) })),
  });
  const live = { ...settings, apiKey: process.env.BENCH_API_KEY, signal: stopSignal(totalSecs) };
  for (const task of tasks) {
    const results = await play(task, present, live);
    for (const [at, agent] of present.entries()) agent.results.push(results[at]);
    save(json, report());
  }
  console.log(markdown(report()));
  return report().agents.every((agent) => agent.totals?.run > 0) ? 0 : 1;
}

export async function main(args) {
  let options;
  try {
    options = readOptions(args);
    // Finds a path that cannot be written before anything is spent, and leaves what is there.
    if (options.json) writeFileSync(options.json, '', { flag: 'a' });
  } catch (error) {
    console.error(error.message);
    return 64;
  }
  if (!options.help && !options.list) return options.checkTasks ? checkTasks(options.tasks) : measure(options);
  console.log(options.help ? HELP : options.tasks.map(({ id }) => id).join('\n'));
  return 0;
}
