/** What every adapter has to do with its real toolchain, under the validator and the sandbox. */
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { observe } from '../../lib/check-observe.ts';
import { makeScratch } from '../../lib/checkpoint-scratch.ts';
import { gateOf } from '../../lib/command-gate.ts';
import { createSandbox } from '../../lib/command-sandbox.ts';
import { detectTestCommands } from '../../lib/verdict-detect.ts';
import { acuvo } from './acuvo.js';
import { project } from './commands.js';
import { folder, writeFiles } from './folder.js';
import { git, needs, toolPath } from './programs.js';

const MARKS = { passed: '+', failed: '-', skipped: '~' };
const { signal } = new AbortController();

/** Each test's name after a mark for its status, and each unloaded file after `!`. */
export function namesIn({ report, result }) {
  assert.ok(report, `no report in:\n${result.head}${result.tail}`);
  const tests = Object.entries(report.tests).map(([name, status]) => MARKS[status] + name);
  return [...tests, ...report.unloaded.map((name) => `!${name}`)].sort();
}

/** The last step that ran. */
async function runSuite(command, policy) {
  const plan = (await gateOf(policy)).plan(command);
  assert.ok(plan.ok, plan.message);
  const options = { policy, signal, timeoutMs: 240_000, secrets: [], maxChars: 20_000, spillFile: () => undefined };
  let seen;
  for (const step of plan.value.steps) {
    seen = await observe(step, options);
    if (seen.result.exitCode !== 0) break;
  }
  return seen;
}

/** `packages` are the entries of the test tools' node_modules that the project gets. */
export function sandboxed(files, { env: own = {}, packages = [] } = {}) {
  // A checkout under /tmp is seen from the sandbox only if a variable names it.
  const env = { HOME: folder(), CHECKOUT: toolPath(''), ...own };
  const { root, policy } = project(files, { env });
  policy.sandbox = createSandbox('on', policy);
  for (const path of packages.map((name) => `node_modules/${name}`)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(toolPath(path), join(root, path));
  }
  const run = (command = detectTestCommands(policy, [])[0]) => runSuite(command, policy);
  return { root, policy, env, run };
}

/**
 * `files` hold a fault in `source`, which the text `fixed` mends. `names` are the results with the fault. The file `other` holds
 * those with `other` in their names. `broken` cannot load, which leaves `unloaded`, and `exits` ends the process with 0.
 */
export function testAdapter(title, { probes, files, command, source, fixed, names, ...more }) {
  const { other, broken, unloaded, exits, ...options } = more;

  test(title, needs('bwrap --version', ...probes), async (t) => {
    const { root, policy, env, run } = sandboxed(files, options);
    t.after(() => policy.scope.close());
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(root, ...args);

    /** Runs the suite with these files in place, and then puts the old ones back. */
    async function runWith(changes) {
      const originals = Object.keys(changes).map((path) => [path, readFileSync(join(root, path))]);
      writeFiles(root, changes);
      const seen = await run();
      writeFiles(root, Object.fromEntries(originals));
      return seen;
    }

    await t.test('the suite is found, and names every test', async () => {
      assert.deepEqual(detectTestCommands(policy, [source]), [command]);
      const seen = await run();
      assert.deepEqual(namesIn(seen), names.toSorted());
      assert.ok(seen.report.complete && !seen.report.unfinished);
    });

    await t.test('a copy runs its own code, and a part of the suite keeps its names', async () => {
      const mended = { kind: 'file', mode: 0o644, read: () => ({ ok: true, value: Buffer.from(fixed) }) };
      const copy = await makeScratch(policy, new Map(Object.entries({ [source]: mended, [other]: null })), signal);
      assert.ok(copy.ok, copy.message);
      const remaining = names.filter((name) => !/other/i.test(name)).map((name) => name.replace(/^-/, '+'));
      assert.deepEqual(namesIn(await runSuite(command, copy.value.policy)), remaining.toSorted());
      copy.value.remove();
    });

    await t.test('what does not load is unloaded', async () => {
      const seen = await runWith(broken);
      assert.deepEqual([seen.report?.unloaded, seen.obstacle], [unloaded, null], seen.result.head);
    });

    await t.test('an exit in the middle leaves the run unfinished', async () => {
      for (const changes of exits) {
        const seen = await runWith(changes);
        assert.equal(seen.report?.unfinished, true, `${JSON.stringify(changes)}\n${seen.result.head}`);
      }
    });

    await t.test('verify --base accepts the fix, and names what it mended', async () => {
      await policy.scope.close();
      writeFiles(root, { [source]: fixed });
      const { code, json, stderr } = await acuvo(['verify', '--json', '--base', 'HEAD'], { cwd: root, env });
      const failing = names.filter((name) => name.startsWith('-')).map((name) => name.slice(1));
      assert.deepEqual([code, json?.verification.fixed.toSorted()], [0, failing.toSorted()], stderr);
      assert.equal(git(root, 'status', '--porcelain'), ` M ${source}\n`);
    });
  });
}
