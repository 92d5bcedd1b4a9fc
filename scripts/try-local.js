/**
 * Gives a real local model a tiny project with a failing test, and prints what it did.
 * Usage: node scripts/try-local.js <file.gguf | user/repo:quant | name on a running server> [acuvo flags]
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const TASK = 'npm test fails. Fix the bug in sum.js, then run npm test.';
const PROJECT = {
  'package.json': '{ "name": "sum", "type": "module", "scripts": { "test": "node --test" } }\n',
  'sum.js': 'export function sum(a, b) {\n  return a - b;\n}\n',
  'sum.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from './sum.js';

test('adds', () => assert.equal(sum(2, 3), 5));
`,
};
/** Only what finds, tunes or caches a local server gets through: no keys and no hosted endpoint. */
const PASSED_ON = /^(?:PATH|LLAMA_ARG_\w+|LLAMA_CACHE|OLLAMA_HOST|ACUVO_LOCAL_URLS)$/;

function parseEvent(line) {
  try {
    return JSON.parse(line);
  } catch {
    return { type: 'unreadable', line };
  }
}

async function run(model, flags, root) {
  const cwd = join(root, 'project');
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(cwd, name), text);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
    HOME: root,
  };
  const bundle = fileURLToPath(new URL('../dist/acuvo.mjs', import.meta.url));
  const args = [bundle, '--local', '--model', model, '--events', ...flags, TASK];
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  // Passed on rather than obeyed, so that the run stops its server and the folder is removed.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
  let calls = 0;
  let result;
  for await (const line of createInterface({ input: child.stdout })) {
    const { type, ...event } = parseEvent(line);
    if (type === 'result') result = event.result;
    if (type === 'tool-start') calls++;
    if (/^(?:tool-start|tool-result|unreadable)$/.test(type)) console.log(type, JSON.stringify(event).slice(0, 200));
  }
  const [exitCode] = await closed;
  const passes = spawnSync(process.execPath, ['--test'], { cwd, env, timeout: 30_000 }).status === 0;
  console.log(`model       ${result?.model ?? model}
rounds      ${result?.rounds ?? 'unknown'}
tool calls  ${calls}
verdict     ${result ? `${result.verdict} (${result.stoppedBecause})` : 'none: the run gave no result'}, exit ${exitCode}
the test    ${passes ? 'passes' : 'still fails'} when run again here`);
  return exitCode ?? 1;
}

const [model, ...flags] = process.argv.slice(2);
if (model) {
  const root = mkdtempSync(join(tmpdir(), 'acuvo-local-'));
  try {
    process.exitCode = await run(existsSync(model) ? resolve(model) : model, flags, root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
} else {
  console.error('Name a model: node scripts/try-local.js <file.gguf | user/repo:quant | name> [acuvo flags]');
  process.exitCode = 64;
}
