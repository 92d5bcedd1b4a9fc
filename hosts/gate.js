/** Starts the built file's `verify` for a host. The hosts run as they are, from a clone with nothing installed. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const BUILT_FILE = fileURLToPath(new URL('../dist/acuvo.mjs', import.meta.url));

/** The exit code when nothing differs from the base, which is no reason to refuse anything. */
export const UNCHANGED = 3;

/** Gives the exit code. A signal is passed on, so that the gate can end what it started. */
export async function runGate(args, { cwd, env }) {
  const gate = spawn(process.execPath, [BUILT_FILE, 'verify', ...args], { cwd, env, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => gate.kill(signal));
  const [code] = await once(gate, 'exit');
  return code ?? 1;
}

export function withoutVariables(env, pattern) {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !pattern.test(name)));
}
