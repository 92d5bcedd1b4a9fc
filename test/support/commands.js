/** A workspace with a command policy, and ways to plan and run commands in it. */

import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { planCommand } from '../../lib/command-plan.ts';
import { loadCommandPolicy } from '../../lib/command-policy.ts';
import { runStep } from '../../lib/command-run.ts';
import { openScope } from '../../lib/sys-scope.ts';
import { createPaths } from '../../lib/workspace-path.ts';
import { folder } from './folder.js';

/** Files that start with `#!` are made executable. `dir` is the workspace's place among the files. */
export function project(files = {}, { env = {}, shell = false, dir = '.', denyPaths } = {}) {
  const top = folder(files);
  for (const [name, text] of Object.entries(files))
    if (String(text).startsWith('#!')) chmodSync(join(top, name), 0o755);
  const paths = createPaths(join(top, dir), { denyPaths });
  const loaded = loadCommandPolicy(
    paths,
    { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
    shell,
    openScope(),
  );
  assert.ok(loaded.ok, loaded.message);
  const policy = loaded.value;
  const steps = (text) => {
    const plan = planCommand(text, policy);
    assert.ok(plan.ok, plan.message);
    return plan.value.steps;
  };
  const refusal = (text) => {
    const plan = planCommand(text, policy);
    assert.ok(!plan.ok, `${text} should be refused`);
    return plan.message;
  };
  /** The result of the last step that ran. */
  const run = async (text, options = {}) => {
    const defaults = { timeoutMs: 120_000, secrets: [], maxChars: 20_000, spillFile: () => undefined };
    let result;
    for (const step of steps(text)) {
      result = await runStep(step, { policy, signal: new AbortController().signal, ...defaults, ...options });
      if (result.exitCode !== 0) break;
    }
    return result;
  };
  return { root: paths.root, policy, steps, refusal, run };
}

/** Stand-ins for programs that packages install. */
export function installed(names, under = '') {
  const source = '#!/usr/bin/env node\nconsole.log(process.argv.slice(2).join(" "));\n';
  return Object.fromEntries(names.split(' ').map((name) => [`${under}node_modules/.bin/${name}`, source]));
}
