/** `acuvo verify --base REF`: judges the working tree against a git ref, whoever changed it. No model, no cost. */

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadRunnableSetup, openWorkspace, type Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import type { Cli } from './cli-io.ts';
import { beginRun, failEarly } from './cli-record.ts';
import { fail, type Result } from './core-result.ts';
import { countChanges } from './edit-diff.ts';
import { type Base, readBase } from './git-base.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { logCriteria } from './verdict-criteria.ts';
import { createExaminer } from './verdict-examine.ts';
import { changedPaths } from './verdict-harness.ts';
import { createPaths } from './workspace-path.ts';

/** The settings come from the base, so that a change cannot edit its own gate. */
async function setupAt({ flags, env }: Cli, { settings }: Base, ref: string): Promise<Result<Setup>> {
  const folder = makeTemp('base');
  try {
    mkdirSync(join(folder, '.acuvo'));
    for (const [name, bytes] of settings) writeFileSync(join(folder, '.acuvo', name), bytes);
    const setup = await loadRunnableSetup(flags, env, createPaths(folder));
    return setup.ok ? setup : fail(setup.kind, `At ${ref}: ${setup.message}`);
  } finally {
    removeTemp(folder);
  }
}

export async function verifyBaseCommand(cli: Cli, ref: string): Promise<number> {
  const workspace = openWorkspace(cli.flags);
  if (!workspace.ok) return failEarly(cli, workspace);
  const base = await readBase(workspace.value.root, cli.env, ref);
  if (!base.ok) return failEarly(cli, base);
  const setup = await setupAt(cli, base.value, ref);
  if (!setup.ok) return failEarly(cli, setup);
  const { originals, commit } = base.value;
  const changed = changedPaths(workspace.value.root, originals);
  if (changed.length === 0)
    return failEarly(cli, fail('none', `The working tree is the same as ${ref}, so there is no change to verify.`));

  const task = `verify --base ${ref} (${commit.slice(0, 12)})`;
  const { id, log, end } = beginRun(cli, task);
  for (const text of setup.value.notices) log.add({ type: 'notice', text });
  logCriteria(log, setup.value.rules, '');
  for (const { path, before, after } of changed) {
    log.add({
      type: 'change',
      path,
      kind: !before ? 'created' : after ? 'modified' : 'deleted',
      source: 'tool',
      ...countChanges(before, after),
    });
  }
  const commands = bareCommands({ id, task, setup: setup.value, log, signal: cli.signal });
  await commands.policy.sandbox?.mode();
  const { objection } = await createExaminer(commands, setup.value.rules, async () => originals)();
  if (objection?.output) cli.screen.line(['dim', objection.output]);
  return end({ reason: 'done', detail: '' });
}
