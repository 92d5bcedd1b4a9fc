/** Gets a sealed command ready to start: the files that cover what is hidden, and its way to the run's own servers. */
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { CommandPolicy, Launch } from './command-policy.ts';
import { mixedKindOf } from './eco-credentials.ts';
import { textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { SYSTEM } from './sys-platform.ts';
import { runProgram } from './sys-process.ts';
import type { Listener } from './sys-process-ports.ts';
import type { Relay } from './sys-relay.ts';
import type { Scope } from './sys-scope.ts';
import { makeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';
import { deniedByRules, matchingPaths } from './workspace-listed.ts';
import type { Paths } from './workspace-path.ts';

/** What a hidden file reads as. It is a comment in most of the formats that hold keys. */
export const COVER_TEXT = '# Acuvo hides env and credential files from this command. The real file is unchanged.\n';

const GIT_MS = 10_000;
const GIT_OPTIONS = ['-c', 'core.fsmonitor=false', '-c', 'safe.directory=*', '--literal-pathspecs'];
const LOGIN_IN_ADDRESS = /(?<=:\/\/)[^/@\s]+@/g;
const SECRET_SETTING = /^\s*(?:extraheader|password|\w*token|\w*pass)\s*=.*$/gim;

/** Commands can read this folder and cannot write to it, so nothing in it can be swapped for a link. */
export const makeSealFolder = (scope: Scope): string => makeTemp('seal', scope);

export function makeSealSubfolder(scope: Scope): string {
  return mkdtempSync(join(scope.once(makeSealFolder), 'c'));
}

const noCovers = (): Map<string, string> => new Map();

/** A file that holds this text. */
export function coverWith(text: string, scope: Scope): string {
  const covers = scope.once(noCovers);
  let path = covers.get(text);
  if (!path) {
    path = join(scope.once(makeSealFolder), `cover-${covers.size}`);
    writeFileSync(path, text);
    covers.set(text, path);
  }
  return path;
}

/** Git needs its settings, so they are shown without their logins. `undefined` if they hold none. */
export function gitSettingsWithoutLogins(path: string): string | undefined {
  const text = textOf(path);
  const cleaned = text.replace(LOGIN_IN_ADDRESS, '').replace(SECRET_SETTING, '');
  return cleaned === text ? undefined : cleaned;
}

/** Whether git holds copies of files that `denyPaths` hides, which `git show` and `git log -p` would print. */
export async function gitHoldsDeniedFiles(live: Paths, { env }: CommandPolicy): Promise<boolean> {
  const { denyPaths = [], deniedAbove = [] } = live.settings;
  const lists = [{ folder: live.root, entries: denyPaths }, ...deniedAbove];
  const denied = lists.flatMap(({ folder, entries }) => matchingPaths(folder, entries, userHome(env)));
  // The usual rule against `.env.*` also fits the template that a project commits for all to read.
  denied.push(...deniedByRules(live).filter((path) => mixedKindOf(path) !== 'template'));
  const git = findProgram('git', env);
  if (denied.length === 0 || !git) return false;
  const top = deniedAbove.map(({ folder }) => folder).sort((a, b) => a.length - b.length)[0] ?? live.root;
  const paths = denied.map((path) => relative(top, path)).filter((path) => !path.startsWith('../'));
  if (paths.length === 0) return false;
  const argv = [git, ...GIT_OPTIONS, 'ls-files', '--', ...paths];
  const { ended, stdout } = await runProgram({ argv, cwd: top, env: {}, timeoutMs: GIT_MS });
  return stdout !== '' || ended !== 'exited';
}

export interface Relayed<Step extends Launch> {
  step: Step;
  relay: Relay | undefined;
}

/**
 * Lets a sealed step call the `offered` ports and, if it `exposes` its own, be called on those. `channel` passes its
 * descriptor 3 on. Close the relay afterwards.
 */
export async function withRelay<Step extends Launch>(
  step: Step,
  policy: CommandPolicy,
  offered: readonly Listener[],
  { exposes = false, channel = false }: { exposes?: boolean; channel?: boolean },
): Promise<Relayed<Step>> {
  const isUseful = step.access === 'sealed' && !step.readsOnly && (exposes || offered.length > 0);
  if (!isUseful || policy.sandbox?.setting === 'offline') return { step, relay: undefined };
  if (SYSTEM.sandboxOnlyDenies)
    return { step: { ...step, callablePorts: offered.map(({ port }) => port) }, relay: undefined };
  return relayed(step, policy, offered, { exposes, channel, anyPort: false });
}

/** Gives a server a network of its own, and exposes its ports under numbers that nobody else is using. */
export function withOwnNetwork<Step extends Launch>(step: Step, policy: CommandPolicy): Promise<Relayed<Step>> {
  return relayed({ ...step, ownNetwork: true }, policy, [], { exposes: true, channel: false, anyPort: true });
}

async function relayed<Step extends Launch>(
  step: Step,
  policy: CommandPolicy,
  offered: readonly Listener[],
  { exposes, channel, anyPort }: Record<'exposes' | 'channel' | 'anyPort', boolean>,
): Promise<Relayed<Step>> {
  const { openRelay, RELAY_SCRIPT } = await import('./sys-relay.ts');
  const socket = join(makeSealSubfolder(policy.scope), 's');
  const relay = await openRelay(socket, offered, exposes, anyPort);
  if (!relay) return { step, relay };
  const settings = JSON.stringify({ socket, offered: offered.map(({ port }) => port), exposes, channel });
  const argv = [process.execPath, '-e', RELAY_SCRIPT, '--', settings, ...step.argv];
  return { step: { ...step, argv, readsSealFolder: true }, relay };
}
