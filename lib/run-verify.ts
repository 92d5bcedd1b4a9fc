/** Judges the working tree against a git ref, whoever changed it. No model, no cost. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadRunnableSetup, openWorkspace, type Setup } from './agent-setup.ts';
import { bareCommands, findSecrets } from './agent-tools.ts';
import { DONE } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { countChanges } from './edit-diff.ts';
import { type Base, type NamedBase, readBase } from './git-base.ts';
import type { EngineState } from './run-state.ts';
import { outcomeOfFailure } from './run-stop.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { changedPaths, kindOfChange } from './verdict-changes.ts';
import { logCriteria } from './verdict-criteria.ts';
import { createExaminer } from './verdict-examiner.ts';
import type { Review } from './verdict-review.ts';
import { createPaths } from './workspace-path.ts';

/** The settings come from the base, so that a change cannot edit its own gate. */
async function setupAt({ options, host, scope }: EngineState, { settings }: Base, ref: string): Promise<Result<Setup>> {
  const folder = makeTemp('base');
  try {
    mkdirSync(join(folder, '.acuvo'));
    for (const [name, bytes] of settings) writeFileSync(join(folder, '.acuvo', name), bytes);
    const setup = await loadRunnableSetup(options, host.env, scope, createPaths(folder));
    return setup.ok ? setup : fail(setup.kind, `At ${ref}: ${setup.message}`);
  } finally {
    removeTemp(folder);
  }
}

export async function verifyAgainst(
  state: EngineState,
  from: string | NamedBase,
  onFailure?: (output: string) => void,
  onReview?: (review: Review) => void,
): Promise<Outcome> {
  const { env, signal } = state.host;
  const workspace = openWorkspace(state.options);
  if (!workspace.ok) return outcomeOfFailure(workspace);
  const ref = typeof from === 'string' ? from : from.name;
  const base = typeof from === 'string' ? await readBase(workspace.value.root, env, from) : ok(from);
  if (!base.ok) return outcomeOfFailure(base);
  const loaded = await setupAt(state, base.value, ref);
  if (!loaded.ok) return outcomeOfFailure(loaded);
  const setup = loaded.value;
  const { originals, commit } = base.value;
  const changed = changedPaths(workspace.value.root, originals);
  if (changed.length === 0)
    return outcomeOfFailure(fail('none', `The working tree is the same as ${ref}, so there is no change to verify.`));

  return state.record({ task: `verify --base ${ref} (${commit.slice(0, 12)})`, signal }, async (_id, log) => {
    for (const text of setup.notices) log.add({ type: 'notice', text });
    logCriteria(log, setup.rules, '');
    for (const each of changed) {
      const lines = countChanges(each.before, each.after);
      log.add({ type: 'change', path: each.path, kind: kindOfChange(each), source: 'tool', ...lines });
    }
    const examine = createExaminer(bareCommands({ setup, log, signal }), setup.rules, async () => originals);
    const examination = await examine();
    if (examination.objection?.output) onFailure?.(examination.objection.output);
    if (onReview && !signal.aborted) {
      const { reviewOf } = await import('./verdict-review.ts');
      await findSecrets({ setup, log });
      onReview(await reviewOf(examination, changed, setup));
    }
    return DONE;
  });
}
