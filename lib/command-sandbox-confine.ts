/** Wraps a process in the operating system's sandbox: bubblewrap on Linux, sandbox-exec on macOS. */

import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { CommandPolicy, Launch } from './command-policy.ts';
import { type SandboxPaths, sandboxPaths } from './command-sandbox-paths.ts';
import { gitHoldsDeniedFiles } from './command-seal.ts';
import { isVeiled } from './command-seal-paths.ts';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, oneLine } from './core-text.ts';
import { READ_AS_EMPTY } from './eco-credentials.ts';
import { within } from './sys-path.ts';
import { SH, SYSTEM } from './sys-platform.ts';
import { SANDBOX_EXEC } from './sys-platform-mac.ts';
import { runProgram } from './sys-process.ts';
import type { Scope } from './sys-scope.ts';
import { makeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';
import type { Paths } from './workspace-path.ts';

export interface Confinement {
  program: string;
  offline: boolean;
  /** The user's workspace. `policy` may be aimed at a scratch copy of it. */
  live: Paths;
  policy: CommandPolicy;
  writable: readonly string[];
}

interface Surroundings {
  /** The private folder that stands in for /tmp. */
  temp: string;
  /** Holds the desktop's sockets, through which a process could have programs started for it. */
  runtime: string | undefined;
  offline: boolean;
  /** We run as the superuser. */
  root: boolean;
}

const MAX_MOUNTS = 1000;
const PROBE_MS = 5000;
const SOCKET_FOLDER = /^(?:tmux-|ssh-|gpg-|dbus-|u?screens?|emacs|nvim|\.\w+-unix)/;

function isolation(offline: boolean, root: boolean): string[] {
  // Root keeps its power over files, so that it can work in a project that another user owns, and loses all others.
  const powers = root
    ? ['--cap-drop', 'ALL', ...['DAC_OVERRIDE', 'FOWNER', 'CHOWN'].flatMap((name) => ['--cap-add', `CAP_${name}`])]
    : [];
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];
  return [
    ...mounts,
    '--unshare-pid',
    '--unshare-ipc',
    ...(offline ? ['--unshare-net'] : []),
    '--die-with-parent',
    ...powers,
  ];
}

/** A device on an ordinary mount cannot be opened, and one that is bound as a device reads as empty. */
function coverFor({ path, folder }: SandboxPaths['hidden'][number]): string[] {
  if (folder) return ['--tmpfs', path];
  return [READ_AS_EMPTY.includes(basename(path)) ? '--dev-bind' : '--ro-bind', '/dev/null', path];
}

/** Later mounts lie over earlier ones, so the order is the order of precedence. */
function bubblewrapArguments(
  paths: SandboxPaths,
  { temp, runtime, offline, root }: Surroundings,
  exists: (path: string) => boolean,
): string[] {
  const replaced = ['/tmp', ...(runtime ? [runtime] : [])];
  const kept = replaced.flatMap((folder) =>
    paths.needed.flatMap((path) => {
      const top = within(folder, path)?.split('/')[0];
      // In the runtime folder only programs on PATH are kept, as version managers put them there.
      return top && !SOCKET_FOLDER.test(top) && (folder === '/tmp' || path.endsWith('/bin')) ? [join(folder, top)] : [];
    }),
  );
  const shown = [...new Set(kept)].filter(exists);
  const isShown = (path: string): boolean =>
    replaced.every((folder) => within(folder, path) === undefined) ||
    shown.some((top) => within(top, path) !== undefined);
  const { veils = [], covered = [], safeguarded = { readOnly: [], caches: [] } } = paths;
  const visible = (path: string): boolean =>
    (isShown(path) && !isVeiled(path, veils)) || paths.writable.some((top) => within(top, path) !== undefined);
  const drawn = veils.filter(({ path }) => isShown(path));
  const { revealed = { folders: [], hidden: [] } } = paths;
  const hidden = paths.hidden.filter(({ path }) => visible(path));
  const emptyFolders = [...hidden, ...revealed.hidden].filter(({ folder }) => folder);
  const bind = (option: string, list: readonly string[]): string[] => list.flatMap((path) => [option, path, path]);
  return [
    ...isolation(offline, root),
    ...['--bind', temp, '/tmp', ...(runtime ? ['--tmpfs', runtime] : [])],
    ...bind('--ro-bind', shown),
    ...drawn.flatMap(({ path, kept }) => ['--tmpfs', path, ...bind('--ro-bind-try', kept)]),
    // A mount point cannot be renamed, even once the workspace is mounted over it. Files then still move freely in and out.
    ...bind('--ro-bind-try', paths.pinned ?? []),
    ...bind('--bind', paths.writable),
    ...bind('--ro-bind-try', safeguarded.readOnly),
    ...bind('--bind-try', safeguarded.caches),
    ...(paths.emptied ?? []).filter(visible).flatMap((path) => ['--tmpfs', path]),
    ...bind('--ro-bind', paths.readOnly),
    ...(paths.overlays ?? []).flatMap(({ path, by, writable }) => [writable ? '--bind' : '--ro-bind', by, path]),
    ...covered.filter(({ path }) => visible(path)).flatMap(({ path, by }) => ['--ro-bind', by, path]),
    ...hidden.flatMap(coverFor),
    ...bind('--ro-bind', revealed.folders),
    ...revealed.hidden.flatMap(coverFor),
    ...[...emptyFolders, ...drawn].flatMap(({ path }) => ['--remount-ro', path]),
  ];
}

/** The sandbox program, once it has been seen to work. A failure's message says why not, and what to do. */
export async function findSandbox(env: Env, offline: boolean): Promise<Result<string>> {
  if (SYSTEM.sandbox === 'seatbelt') {
    const { probeSeatbelt } = await import('./command-seatbelt-probe.ts');
    return probeSeatbelt(SANDBOX_EXEC, offline);
  }
  if (!SYSTEM.sandbox)
    return fail('none', `${SYSTEM.name} has none. Only commands that the validator admits run unasked.`);
  const program = findProgram('bwrap', env);
  if (!program) return fail('missing', 'bubblewrap is not installed. Install the `bubblewrap` package.');
  const argv = [program, ...isolation(offline, process.getuid?.() === 0), SH, '-c', ':'];
  const { exitCode, stdout, stderr } = await runProgram({ argv, cwd: '/', env: {}, timeoutMs: PROBE_MS });
  return exitCode === 0
    ? ok(program)
    : fail(
        'broken',
        `${program} does not work here (${oneLine(stdout + stderr, 160)}). Allow unprivileged user namespaces.`,
      );
}

const makePrivateTemp = (scope: Scope): string => makeTemp('tmp', scope);

export async function confine(
  launch: Launch,
  { program, offline, live, policy, writable }: Confinement,
): Promise<Result<Launch, 'setup'>> {
  const hidesHistory = launch.access !== undefined && (await gitHoldsDeniedFiles(live, policy));
  const paths = sandboxPaths(launch, live, policy, writable, hidesHistory);
  const mounts = paths.readOnly.length + paths.hidden.length + (paths.covered?.length ?? 0);
  if (mounts > MAX_MOUNTS) {
    return fail(
      'setup',
      `denyPaths, readOnlyPaths and credential files come to ${formatCount(mounts)} separate paths, and the sandbox takes ${formatCount(MAX_MOUNTS)}. List their folders instead.`,
    );
  }
  if (SYSTEM.sandbox === 'seatbelt') {
    const { underSeatbelt } = await import('./command-seatbelt-launch.ts');
    return ok(underSeatbelt(launch, paths, { program, offline }, policy.scope));
  }
  const runtime = [policy.env.XDG_RUNTIME_DIR, `/run/user/${process.getuid?.()}`].find(
    (path) => path?.startsWith('/') && path !== '/tmp' && existsSync(path),
  );
  const temp = policy.scope.once(makePrivateTemp);
  const surroundings = {
    temp,
    runtime,
    offline: offline || launch.access === 'sealed' || launch.ownNetwork === true,
    root: process.getuid?.() === 0,
  };
  const wrapper = [...bubblewrapArguments(paths, surroundings, existsSync), '--chdir', launch.cwd, '--'];
  const env = { ...launch.env, TMPDIR: '/tmp', SSH_AUTH_SOCK: undefined };
  return ok({ argv: [program, ...wrapper, ...launch.argv], cwd: launch.cwd, env });
}
