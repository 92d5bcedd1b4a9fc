/** Runs the product with an empty environment: the bundle as a child process, or a scripted one-shot in this process. */
import { spawn } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BUILD_VARIABLE, writeTestBundle } from './build.js';
import { folder } from './folder.js';
import { modelServer } from './model-server.js';

const build = process.env[BUILD_VARIABLE] ?? folder();
if (!process.env[BUILD_VARIABLE]) await writeTestBundle(build);
export const bundlePath = join(build, 'acuvo.mjs');

// An edit's result must not depend on which language servers the machine has.
const bareEnv = () => ({ PATH: process.env.PATH, HOME: folder(), ACUVO_EDIT_CHECK_MS: '0' });
const jsonOf = (args, stdout) => (args.includes('--json') && stdout ? JSON.parse(stdout) : undefined);

/** Starts the product. `done` gives `{ code, signal, stdout, stderr, json }`. */
export function start(args, { cwd = folder(), env = {}, stdin, wrap = [] } = {}) {
  const [program, ...rest] = [...wrap, process.execPath, bundlePath, ...args];
  const child = spawn(program, rest, { cwd, env: { ...bareEnv(), ...env } });
  if (stdin !== undefined) child.stdin.end(stdin);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = new Promise((resolve) => {
    child.on('close', (code, signal) => resolve({ code, signal, ...output, json: jsonOf(args, output.stdout) }));
  });
  return { child, done };
}

export const acuvo = (args, options) => start(args, options).done;

/** Starts a process only where the run needs one, or `ownProcess` asks for it. */
async function runCheaply(args, { ownProcess, ...options }) {
  const { cwd, env = {}, stdin, wrap } = options;
  const { fitsInProcess, runInProcess } = await import('./in-process.js');
  if (ownProcess || stdin !== undefined || wrap || !fitsInProcess(args, env)) return acuvo(args, options);
  const ended = await runInProcess(args, cwd, { ...bareEnv(), ...env });
  return { ...ended, signal: null, json: jsonOf(args, ended.stdout) };
}

/**
 * One `--json` run in a new folder holding `files` (or in `cwd`), with the model playing `steps`.
 * `results` is every tool result that the model was sent, and `notes` every user message after the task.
 */
export async function scripted(
  files,
  steps,
  { args = [], task = 'do the task', routes, cwd = folder(files), ...options } = {},
) {
  const server = await modelServer(steps, routes);
  const flags = ['--base-url', server.url, '--model', 'scripted', ...(args.includes('--events') ? [] : ['--json'])];
  const run = await runCheaply([...flags, ...args, ...(task ? [task] : [])], { cwd, ...options });
  server.close();
  const messages = server.requests.at(-1)?.body.messages ?? [];
  const from = (role) => messages.filter((message) => message.role === role).map((message) => message.content);
  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  return { ...run, cwd, read, requests: server.requests, results: from('tool'), notes: from('user').slice(1) };
}

/** Everything under a folder, with modes and link targets, for comparing before and after. */
export function treeOf(root, skip = [], under = '') {
  const tree = {};
  for (const name of readdirSync(join(root, under)).sort()) {
    const path = under ? `${under}/${name}` : name;
    if (skip.includes(path)) continue;
    const stats = lstatSync(join(root, path));
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isDirectory()) Object.assign(tree, { [`${path}/`]: mode }, treeOf(root, skip, path));
    else if (stats.isSymbolicLink()) tree[path] = `-> ${readlinkSync(join(root, path))}`;
    else tree[path] = `${mode} ${stats.isFile() ? readFileSync(join(root, path), 'latin1') : 'special'}`;
  }
  return tree;
}

export async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries > 3000) throw new Error(`never became true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
