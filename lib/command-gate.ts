/** Decides which commands may run. It exists only once the sandbox has been tried, since the answer depends on that. */
import { sandboxOf } from './command-launch.ts';
import { type CommandPlan, planCommand } from './command-plan.ts';
import type { CommandPolicy, SandboxMode } from './command-policy.ts';
import type { Result } from './core-result.ts';

export interface CommandGate {
  policy: CommandPolicy;
  sandbox: SandboxMode;
  /** Turns the text of a command into validated steps, and starts nothing. */
  plan(text: string): Result<CommandPlan, 'refused'>;
}

export async function gateOf(policy: CommandPolicy): Promise<CommandGate> {
  const sandbox = await sandboxOf(policy);
  return { policy, sandbox, plan: (text) => planCommand(text, policy, sandbox !== 'off') };
}
