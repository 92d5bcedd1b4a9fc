/** Runs commands in scratch copies of the tree, never in the user's. */

import { type Observation, observe } from './check-observe.ts';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import { planCommand } from './command-plan.ts';
import type { CommandSettings } from './command-settings.ts';
import type { FileVersions } from './core-file-version.ts';
import { ok, type Result } from './core-result.ts';

/** One observation for each step that ran; none when the command cannot be run in that tree. */
export type Trial = Result<{ steps: Observation[]; doubts: string[] }>;

export async function inScratch<Value>(
  settings: CommandSettings,
  overrides: FileVersions,
  use: (scratch: Scratch) => Value | Promise<Value>,
): Promise<Result<Value>> {
  const scratch = await makeScratch(settings.policy, overrides, settings.signal);
  if (!scratch.ok) return scratch;
  try {
    return ok(await use(scratch.value));
  } finally {
    scratch.value.remove();
  }
}

/** `tree` says which copy this is, for the person watching. `builds` run first, and are not judged. */
export function runTrial(
  settings: CommandSettings,
  tree: string,
  overrides: FileVersions,
  command: string,
  builds: readonly string[] = [],
): Promise<Trial> {
  const { log } = settings;
  log.show({ type: 'progress', text: `  ${command}, ${tree}…` });
  return inScratch(settings, overrides, async ({ policy, doubts }) => {
    const stepsOf = (text: string) => {
      const plan = planCommand(text, policy);
      return plan.ok ? plan.value.steps : [];
    };
    const options = { ...settings, policy, maxChars: settings.maxChars(), spillFile: () => undefined };
    for (const step of builds.flatMap(stepsOf)) await observe(step, options);
    const steps: Observation[] = [];
    for (const step of stepsOf(command)) {
      const seen = await observe(step, options);
      const { exitCode, durationMs } = seen.result;
      log.add({ type: 'trial', command: step.text, tree, exitCode, durationMs });
      steps.push(seen);
      if (exitCode !== 0) break;
    }
    return { steps, doubts };
  });
}
