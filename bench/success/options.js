/** The runner's flags. Whatever `readOptions` throws is a message for the user. */
import { parseArgs } from 'node:util';
import { polyglotTasks } from '../polyglot.js';
import { tasks as ownTasks } from '../tasks/index.js';
import { AGENTS } from './agents.js';

export const HELP = `node bench/success.js --base-url URL --model ID [flags]

  --base-url URL     an OpenAI-compatible server; its key, if any, goes in BENCH_API_KEY
  --model ID         the model
  --agent NAMES      acuvo (default), pi, or acuvo,pi; pi is looked for in BENCH_PEERS
  --only WORDS       only tasks whose id holds one of these, such as python/,kanban
  --polyglot DIR     take the tasks from a clone of Aider's polyglot benchmark
  --time-limit SECS  for one agent on one task (default 600)
  --total-time SECS  stop after this long, and report what every agent finished
  --max-tokens N     the longest reply (default 12000)
  --max-rounds N     acuvo's model calls for one task (default 64); pi has no cap
  --budget USD       acuvo's ceiling for one task (default: its own); pi has none
  --context N        the model's window, for pi (default 128000); acuvo asks the server
  --price IN,OUT     dollars per million tokens, and optionally cached ones, for pi's cost
  --json FILE        also write the results as JSON, after every task
  --list             print the tasks' ids, with no model
  --check-tasks      try the hidden checks on each start and reference solution, with no model

Each agent gets one try at a task, in a fresh repository with a throw-away home, and hidden checks then mark it. Neither
they nor pi are sandboxed, so use a container for a model that you do not trust. The exit code is 0 when every agent was
marked on some task, 1 when one was not, and 64 for bad usage.

A false pass is "verified" where the hidden checks failed, and a false alarm "failed" or "unproven" where they passed.
A task that timed out is marked, but left out of the columns on agreement. One that was not run is in no rate.

With --polyglot, run --check-tasks first, to find what this machine cannot mark. JavaScript needs, in the clone's
javascript/: cp exercises/practice/binary/package.json . && npm install
Scores are not comparable with Aider's leaderboard: the agent gets one try, and never sees the tests.

For a ChatML model with no template for tools, start llama-server with
  --jinja --chat-template-file bench/success/chatml-tools.jinja
The manual's figure is for SmolLM2-360M-Instruct (Q8_0) on llama.cpp b9222, with -c 16384 -np 2 -t 1 --temp 0, and
  --agent acuvo,pi --context 8192 --max-tokens 256 --max-rounds 6 --time-limit 180 --total-time 960`;

const TEXTS =
  'base-url model agent only polyglot time-limit total-time max-tokens max-rounds budget context price json';
const OPTIONS = Object.fromEntries([
  ...TEXTS.split(' ').map((name) => [name, { type: 'string' }]),
  ...['list', 'check-tasks', 'help'].map((name) => [name, { type: 'boolean' }]),
]);
const LARGEST = 2_000_000;

const words = (text) => [...new Set(text.split(',').flatMap((word) => word.trim() || []))];

function whole(values, name, otherwise, largest = LARGEST) {
  if (values[name] === undefined) return otherwise;
  const number = Number(values[name]);
  if (Number.isInteger(number) && number > 0 && number <= largest) return number;
  throw new Error(`--${name} takes a whole number from 1 to ${largest}, not "${values[name]}".`);
}

function chosenTasks({ polyglot, only = '' }) {
  const all = polyglot === undefined ? ownTasks : polyglotTasks(polyglot);
  const wanted = words(only);
  const unknown = wanted.find((word) => !all.some(({ id }) => id.includes(word)));
  if (unknown) throw new Error(`No task's id holds "${unknown}". --list prints them.`);
  return all.filter(({ id }) => wanted.length === 0 || wanted.some((word) => id.includes(word)));
}

export function readOptions(args) {
  const { values } = parseArgs({ args, options: OPTIONS });
  if (values.help) return { help: true };
  const { 'base-url': baseUrl, 'check-tasks': checkTasks, list, model, budget, json, agent = 'acuvo' } = values;
  const tasks = chosenTasks(values);
  if (list || checkTasks) return { list, checkTasks, tasks };
  const agents = words(agent);
  if (agents.length === 0 || !agents.every((name) => Object.hasOwn(AGENTS, name))) {
    throw new Error(`--agent takes ${Object.keys(AGENTS).join(' or ')}, or a list of them, not "${agent}".`);
  }
  if (!model || !/^https?:\/\/./.test(baseUrl ?? '')) {
    throw new Error('Name a server and a model, as in --base-url http://localhost:11434/v1 --model ID. See --help.');
  }
  const price = values.price?.split(',').map(Number.parseFloat);
  if (price && !([2, 3].includes(price.length) && price.every((each) => each >= 0))) {
    throw new Error(`--price takes IN,OUT or IN,OUT,CACHED, such as 0.06,0.18, not "${values.price}".`);
  }
  const limits = {
    maxRounds: whole(values, 'max-rounds', 64, 10_000),
    maxTokens: whole(values, 'max-tokens', 12_000),
    context: whole(values, 'context', 128_000),
  };
  return {
    tasks,
    agents,
    json,
    suite: values.polyglot === undefined ? 'own' : 'polyglot',
    totalSecs: whole(values, 'total-time'),
    settings: { baseUrl, model, budget, price, ...limits, timeoutMs: whole(values, 'time-limit', 600) * 1000 },
  };
}
