/** What the sandbox adds to a command. */

import { planCommand } from '../lib/command-plan.ts';
import { loadCommandPolicy } from '../lib/command-policy.ts';
import { runStep } from '../lib/command-run.ts';
import { createSandbox } from '../lib/command-sandbox.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder } from '../test/support/folder.js';
import { git } from '../test/support/programs.js';
import { node } from '../test/support/projects.js';
import { median } from './measure.js';

export async function* sandbox() {
  const root = folder(node.files);
  git(root, 'init');
  const HOME = folder({ '.ssh/id': '', '.aws/credentials': '', '.config/gh/hosts.yml': '', '.npmrc': '' });
  const bare = loadCommandPolicy(
    createPaths(root),
    { PATH: process.env.PATH, HOME, ACUVO_ALLOW_COMMANDS: 'true' },
    false,
    openScope(),
  ).value;
  const policies = ['on', 'off'].map((setting) => ({ ...bare, sandbox: createSandbox(setting, bare) }));
  const [step] = planCommand('true', bare).value.steps;
  const options = {
    signal: new AbortController().signal,
    timeoutMs: 10_000,
    secrets: [],
    maxChars: 1000,
    spillFile: () => undefined,
  };
  const times = [[], []];
  for (let run = 0; run < 41; run++) {
    for (const [side, policy] of policies.entries()) {
      const started = performance.now();
      const { exitCode, head } = await runStep(step, { ...options, policy });
      if (exitCode !== 0) throw new Error(head);
      times[side].push(performance.now() - started);
    }
  }
  const [on, off] = times.map(median);
  yield {
    measure: 'Added to a command by the sandbox',
    value: on - off,
    unit: ' ms',
    atMost: 15,
    detail: `${on.toFixed(1)} ms against ${off.toFixed(1)} ms`,
  };
}
