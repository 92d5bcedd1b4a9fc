/** Decides which commands may run. It exists only once the sandbox has been tried, since the answer depends on that. */
import { sandboxOf } from './command-launch.ts';
import { type CommandPlan, planCommand } from './command-plan.ts';
import type { CommandPolicy, Grant, SandboxMode } from './command-policy.ts';
import type { Result } from './core-result.ts';

export interface CommandGate {
  policy: CommandPolicy;
  sandbox: SandboxMode;
  /** Turns the text of a command into steps, and starts nothing. `grant` is what a person has allowed it. */
  plan(text: string, grant?: Grant): Result<CommandPlan, 'refused'>;
}

export async function gateOf(policy: CommandPolicy): Promise<CommandGate> {
  const sandbox = await sandboxOf(policy);
  return { policy, sandbox, plan: (text, grant) => planCommand(text, policy, sandbox !== 'off', grant) };
}

/** Whether the command would run as it is, and not under the seal. */
export function runsUnsealed(gate: CommandGate, text: string): boolean {
  const plan = gate.plan(text);
  return plan.ok && plan.value.steps.every((step) => step.access !== 'sealed');
}
