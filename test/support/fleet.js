/** Several terminals in one folder, each driven by hand through its model's replies. */
import { acuvo, start, until } from './acuvo.js';
import { modelServer } from './model-server.js';

export const costs = (cost, step = { text: 'Done.' }) => ({
  ...step,
  usage: { prompt_tokens: 10, completion_tokens: 1, cost },
});

/** A step that waits for `open(step)`. */
export function gate() {
  const state = { reached: false };
  const opened = new Promise((resolve) => {
    state.open = resolve;
  });
  state.step = () => {
    state.reached = true;
    return opened;
  };
  return state;
}

/** Plays `before`, and resolves once the run is waiting for its next reply. `finish(...steps)` lets it end. */
export async function paused(cwd, before, args = [], task = ['do the task']) {
  const pause = gate();
  const steps = [...before, pause.step];
  const server = await modelServer(steps);
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', '--json', ...args, ...task], { cwd });
  const killChild = () => child.kill('SIGKILL');
  process.on('exit', killChild);
  void done.then(() => {
    process.off('exit', killChild);
    server.close();
  });
  await until(() => pause.reached);
  const finish = (next = 'Done.', ...rest) => {
    steps.push(...rest, 'Done.');
    pause.open(next);
    return done;
  };
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return done;
  };
  return { child, finish, kill, requests: server.requests };
}

/** A model that plays, for each task, the steps listed under a word that the task holds. The last step repeats. */
export function modelByTask(scripts) {
  return modelServer([
    (body, response) => {
      const asked = body.messages.filter(({ role }) => role === 'user').map(({ content }) => content);
      const [, steps] = Object.entries(scripts).find(([word]) => asked.some((text) => text.includes(word)));
      const step = steps[Math.min(body.messages.filter(({ role }) => role === 'assistant').length, steps.length - 1)];
      return typeof step === 'function' ? step(body, response) : step;
    },
  ]);
}

/** One `--json` command against `modelByTask(scripts)`. */
export async function withTasks(cwd, scripts, args, env) {
  const server = await modelByTask(scripts);
  const run = await acuvo(['--base-url', server.url, '--model', 'scripted', '--json', ...args], { cwd, env });
  server.close();
  return { ...run, requests: server.requests };
}
