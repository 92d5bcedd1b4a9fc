/** Real programs that some tests need. */
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/**
 * Test options that skip the test, naming what is missing. Each argument is a command that succeeds where the program
 * is installed, such as `go version`. With ACUVO_TEST_NO_SKIP set, a missing program is an error.
 */
export function needs(...probes) {
  const missing = probes.filter((probe) => spawnSync(probe, { shell: true, stdio: 'ignore' }).status !== 0);
  if (missing.length === 0) return {};
  const reason = `needs: ${missing.join(', ')}`;
  if (process.env.ACUVO_TEST_NO_SKIP) throw new Error(reason);
  return { skip: reason };
}

/** Runs git without the developer's own configuration. */
export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const settings = ['user.name=Test', 'user.email=test@example.com', 'init.defaultBranch=main'];
  const flags = settings.flatMap((setting) => ['-c', setting]);
  return execFileSync('git', [...flags, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });
}

/** A path under test/tools/, where `.ci/tools` installs the real peers: `node_modules/…` and `conda/bin/…`. */
export const toolPath = (path) => fileURLToPath(new URL(`../tools/${path}`, import.meta.url));
