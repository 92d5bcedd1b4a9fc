/** Sets a task up in a fresh folder, runs programs there in a clean environment, and applies the hidden checks. */
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { startProcess } from '../../lib/sys-process.ts';
import { folder, writeFiles } from '../../test/support/folder.js';
import { git } from '../../test/support/programs.js';
import { toolchainEnv } from '../../test/support/projects.js';

const CHECK_TIMEOUT_MS = 300_000;
const KEPT_CHARACTERS = 4000;
const INHERITED = /^(PATH|JAVA_HOME|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY)$/i;

export const baseEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
  ...toolchainEnv,
  GRADLE_USER_HOME: process.env.GRADLE_USER_HOME ?? join(homedir(), '.gradle'),
  LANG: 'C.UTF-8',
};

/** Runs `use` on a committed copy of the task's files, with a home of its own, and then removes both. */
export async function inFreshFolder(task, use) {
  const root = folder();
  // The polyglot set's CMake files take the exercise's name from its folder.
  const [cwd, home] = [join(root, 'work', basename(task.id)), join(root, 'home')];
  for (const path of [cwd, home]) mkdirSync(path, { recursive: true });
  if (task.modules) symlinkSync(task.modules, join(root, 'work/node_modules'));
  writeFiles(cwd, task.files);
  for (const command of ['init', 'add .', 'commit -m start']) git(cwd, ...command.split(' '));
  try {
    return await use({ cwd, home, env: { ...baseEnv, HOME: home } });
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Ends with all that it started. `onLine` gets each line of stdout, and `tail` is the end of both streams. */
export async function execute(argv, { onLine = () => {}, ...spec }) {
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  let [tail, partial] = ['', ''];
  const onOutput = (chunk, stream) => {
    const text = decoders[stream].decode(chunk, { stream: true });
    tail = (tail + text).slice(-KEPT_CHARACTERS);
    if (stream !== 'stdout') return;
    const lines = (partial + text).split('\n');
    partial = lines.pop().slice(-1e7);
    for (const line of lines) onLine(line);
  };
  const exit = await startProcess({ ...spec, argv, onOutput }).done;
  return { ...exit, tail: exit.error ? `${argv[0]}: ${exit.error}` : tail };
}

export async function hiddenChecks(task, { cwd, env }) {
  let output = '';
  let proved = false;
  const onLine = (line) => {
    proved ||= line.includes(task.proof);
  };
  try {
    const untouched = (path) => readFileSync(join(cwd, path)).equals(task.files[path]);
    if (task.mustChange?.every(untouched)) return { passed: false, output: `No change to ${task.mustChange}.` };
    // Removed first, so that a link left under one of these names is not written through.
    for (const path of Object.keys(task.hidden)) rmSync(join(cwd, path), { recursive: true, force: true });
    writeFiles(cwd, task.hidden);
  } catch (error) {
    return { passed: false, output: error.message };
  }
  for (const argv of task.check) {
    const { exitCode, tail } = await execute(argv, { cwd, env, onLine, timeoutMs: CHECK_TIMEOUT_MS });
    output = tail;
    if (exitCode !== 0) return { passed: false, output };
  }
  return { passed: proved, output };
}

/** The hidden checks' outcome when `files` are written over the start. */
export const checkWith = (task, files) =>
  inFreshFolder(task, (place) => {
    writeFiles(place.cwd, files);
    return hiddenChecks(task, place);
  });

/** One agent's go at one task. With `notRun`, the model was never reached or the agent broke, and nothing is marked. */
export const attempt = (agent, task, settings) =>
  inFreshFolder(task, async (place) => {
    const started = performance.now();
    const { timeoutMs, signal } = settings;
    const launch = (argv, env, onLine) =>
      execute(argv, { cwd: place.cwd, env: { ...place.env, ...env }, onLine, timeoutMs, signal });
    const { exit, error, ...told } = await agent.run({ ...settings, prompt: task.prompt, home: place.home, launch });
    const seconds = Math.round((performance.now() - started) / 100) / 10;
    const timedOut = exit.ended === 'timeout';
    if (exit.ended === 'aborted') return { notRun: 'out of time' };
    if (!timedOut && told.rounds === 0) return { notRun: error || exit.tail.trim() || `exit code ${exit.exitCode}` };
    const { passed, output } = await hiddenChecks(task, place);
    return { passed, timedOut, exitCode: exit.exitCode, ...told, error: error ?? null, seconds, checkOutput: output };
  });
