/** How anything that runs workspace code is started: which program, in which environment, under which sandbox. */
import { commandEnv, locateProgram } from './command-env.ts';
import type { CommandPolicy, Launch, SandboxMode } from './command-policy.ts';
import { exactProgram } from './command-table.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { ProcessSpec } from './sys-process.ts';

function missingProgram(name: string): string {
  const advice = exactProgram(name)?.whenMissing ?? 'Use another way to check the work';
  return `\`${name}\` is not installed, or not on PATH. ${advice}, or tell the user that it is missing.`;
}

/** Which sandbox commands get here. */
export async function sandboxOf(policy: CommandPolicy): Promise<SandboxMode> {
  return (await policy.sandbox?.mode()) ?? 'off';
}

/** A sentence on this output of a failed command, if the sandbox probably caused the failure. */
export async function blockedBy(output: string, policy: CommandPolicy): Promise<string | undefined> {
  const mode = await sandboxOf(policy);
  if (mode === 'off') return undefined;
  const { sandboxHint } = await import('./command-sandbox-confine.ts');
  return sandboxHint(output, mode === 'offline');
}

/** `writable` names folders of the product's own that the process has to write to. */
export async function launch(
  step: Launch,
  policy: CommandPolicy,
  writable: readonly string[] = [],
): Promise<Result<Pick<ProcessSpec, 'argv' | 'cwd' | 'env'>, 'missing' | 'setup'>> {
  const [name = '', ...args] = step.argv;
  const env = { ...commandEnv(policy, step.cwd, name), ...step.env };
  const program = locateProgram(name, env);
  if (!program) return fail('missing', missingProgram(name));
  const plain = { argv: [program, ...args], cwd: step.cwd, env };
  return policy.sandbox?.confine(plain, policy, writable) ?? ok(plain);
}
