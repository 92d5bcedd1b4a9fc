/** Runs an admitted install, and adds what it saved to the output. */
import { type Observation, observe } from './check-observe.ts';
import { sandboxOf } from './command-launch.ts';
import type { CommandStep } from './command-plan.ts';
import { validatorAt } from './command-program.ts';
import type { RunOptions } from './command-run.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Installer } from './eco-types-commands.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export async function runInstall(
  step: CommandStep,
  installer: Installer,
  options: RunOptions,
): Promise<Result<Observation>> {
  const { policy } = options;
  const sandbox = await sandboxOf(policy);
  const validator = validatorAt({ policy, cwd: step.cwd, script: false, sandboxed: sandbox !== 'off' });
  // An earlier step of the same command may have changed the project since it was planned.
  const refusal =
    sandbox === 'offline'
      ? 'the sandbox is offline. Tell the user what is missing'
      : installer.projectRefusal(validator);
  if (refusal) return fail('refused', `\`${step.text}\` was not run: ${refusal}.`);
  const describeSaved = installer.watch(validator);
  const folder = makeTemp('install');
  try {
    const env = installer.environment(policy.env, folder);
    const observed = await observe(step, { ...options, env, writable: [folder] });
    if (observed.result.exitCode === 0) observed.result.tail += describeSaved();
    return ok(observed);
  } finally {
    removeTemp(folder);
  }
}
