/** Makes bubblewrap work on a Linux runner, as far as it may. The gate itself says so if it still does not. */
import { spawnSync } from 'node:child_process';

/** For each package manager, the commands that install it. */
const INSTALLS = {
  'apt-get': [
    ['update', '-qq'],
    ['install', '-qqy', '--no-install-recommends', 'bubblewrap'],
  ],
  apk: [['add', '--quiet', 'bubblewrap']],
  dnf: [['install', '-qy', 'bubblewrap']],
};

export function setUpSandbox(env) {
  const succeeds = (program, ...args) => spawnSync(program, args, { env, stdio: 'ignore' }).status === 0;
  const works = () => succeeds('bwrap', '--ro-bind', '/', '/', '--unshare-user', '--unshare-net', 'true');
  function asRoot(...command) {
    const [program, ...args] = process.getuid() === 0 ? command : ['sudo', '-n', ...command];
    spawnSync(program, args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
  }

  if (!succeeds('bwrap', '--version')) {
    const manager = Object.keys(INSTALLS).find((name) => succeeds(name, '--version'));
    for (const args of INSTALLS[manager] ?? []) asRoot(manager, ...args);
  }
  // Ubuntu denies it user namespaces. That is lifted only on a machine that is thrown away after the job.
  if (env.RUNNER_ENVIRONMENT === 'github-hosted' && !works())
    asRoot('sysctl', '-qw', 'kernel.apparmor_restrict_unprivileged_userns=0');
}
