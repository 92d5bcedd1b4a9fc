/** How anything that runs workspace code is started: which program, in which environment, under which sandbox. */
import { commandEnv, locateProgram } from './command-env.ts';
import type { Attempted } from './command-hints.ts';
import type { CommandPolicy, Launch, SandboxMode } from './command-policy.ts';
import { COMMAND_SUPPORTS, exactProgram } from './command-table.ts';
import type { Env } from './core-env.ts';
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

/** A sentence on this output of a command, if the sandbox or its seal probably made it fail. */
export async function blockedBy(attempted: Attempted, policy: CommandPolicy): Promise<string | undefined> {
  const mode = await sandboxOf(policy);
  const { step, output, failed } = attempted;
  if (mode === 'off' || step.access === 'outside' || !(failed || step.access)) return undefined;
  const { sandboxHint, sealHint } = await import('./command-hints.ts');
  const ofSeal = step.access || step.isModelCode ? await sealHint(attempted, policy) : undefined;
  return ofSeal ?? (failed && !step.readsOnly ? sandboxHint(output, mode === 'offline') : undefined);
}

/** `writable` names folders of the product's own that the process has to write to. */
export async function launch(
  step: Launch,
  policy: CommandPolicy,
  writable: readonly string[] = [],
): Promise<Result<Pick<ProcessSpec, 'argv' | 'cwd' | 'env'>, 'missing' | 'setup'>> {
  const [name = '', ...args] = step.argv;
  const offline = step.access === 'sealed' ? COMMAND_SUPPORTS.map(({ offlineVariables }) => offlineVariables) : [];
  // What the person has let out of the seal may download, as under --shell.
  const isLetOut = step.access === 'network' || step.access === 'outside';
  const usual = commandEnv(isLetOut ? { ...policy, shell: true } : policy, step.cwd, name);
  const env: Env = Object.assign({}, usual, ...offline, step.env);
  const program = locateProgram(name, env);
  if (!program) return fail('missing', missingProgram(name));
  const plain = { argv: [program, ...args], cwd: step.cwd, env };
  if (!policy.sandbox || step.access === 'outside') return ok(plain);
  const confined = await policy.sandbox.confine({ ...step, ...plain }, policy, writable);
  if (!confined.ok) return confined;
  return ok({ argv: confined.value.argv, cwd: confined.value.cwd, env: confined.value.env });
}
