/** Puts a process under macOS's sandbox, with what the profile has to know of the disk. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Launch } from './command-policy.ts';
import type { SandboxPaths } from './command-sandbox-paths.ts';
import type { Veil } from './command-seal-paths.ts';
import { type SeatbeltSettings, seatbeltArguments } from './command-seatbelt.ts';
import { namesIn } from './sys-file.ts';
import type { Scope } from './sys-scope.ts';
import { makeTemp } from './sys-temp.ts';

/** The user's own temp folder has so long a path that a socket in it would pass the limit of 104 bytes. */
const makeShortTemp = (scope: Scope): string => makeTemp('tmp', scope, '/tmp');

function listTmp(): string[] {
  const tmp = realpathSync.native('/tmp');
  return namesIn(tmp).map((name) => join(tmp, name));
}

/** A rule for a link does not reach what it leads to, and people link their settings into the home folder. */
function withLinkTargets({ path, kept }: Veil): Veil {
  const targets = kept.filter((each) => existsSync(each)).map((each) => realpathSync.native(each));
  return { path, kept: [...kept, ...targets] };
}

function networkOf({ access, callablePorts = [] }: Launch, offline: boolean): SeatbeltSettings['network'] {
  if (access === 'sealed') return callablePorts;
  return offline ? 'loopback' : 'open';
}

export function underSeatbelt(
  launch: Launch,
  paths: SandboxPaths,
  { program, offline }: { program: string; offline: boolean },
  scope: Scope,
): Launch {
  const temp = scope.once(makeShortTemp);
  const settings = {
    temp,
    network: networkOf(launch, offline),
    foreign: launch.access && scope.once(listTmp),
    listsCovered: launch.readsOnly,
  };
  const veils = (paths.veils ?? []).map(withLinkTargets);
  const needed = paths.needed.filter((path) => existsSync(path));
  const wrapper = seatbeltArguments({ ...paths, veils, needed }, settings);
  const env = { ...launch.env, TMPDIR: temp, SSH_AUTH_SOCK: undefined };
  return { argv: [program, ...wrapper, ...launch.argv], cwd: launch.cwd, env };
}
