/** Decides what a sandboxed process may write, what it may only read, and what it cannot see. */

import { existsSync, mkdirSync, readdirSync, realpathSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import type { CommandPolicy, Launch } from './command-policy.ts';
import type { Env } from './core-env.ts';
import { attempt } from './core-result.ts';
import { textOf } from './sys-file.ts';
import { acuvoHome, userHome } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { matchingPaths } from './workspace-listed.ts';
import type { Paths } from './workspace-path.ts';

/** Every path is real and exists. */
export interface Walls {
  writable: string[];
  readOnly: string[];
  hidden: { path: string; folder: boolean }[];
  /** What the process needs to find, should it lie in a folder that is replaced, such as /tmp. */
  needed: string[];
}

const SECRETS =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .git-credentials .pypirc .pgpass .vault-token .password-store
  .terraform.d/credentials.tfrc.json .gem/credentials .cache/huggingface/token .claude .claude.json .codex .mozilla
  .bash_history .zsh_history .local/share/keyrings Library/Keychains`.split(/\s+/);
const CONFIG_SECRETS = 'gh hub gcloud git/credentials op rclone doctl google-chrome chromium'.split(' ');
/** Each of these would start a program outside the sandbox on request. */
const SOCKETS =
  '/run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/dbus /run/systemd/private'.split(
    ' ',
  );

function real(path: string | undefined): string[] {
  try {
    // Most do not exist, and an exception costs more than a question.
    return path && isAbsolute(path) && existsSync(path) ? [realpathSync.native(path)] : [];
  } catch {
    return [];
  }
}

/** Where each toolchain keeps what it can make or fetch again. Never its programs or its settings. */
function cacheFolders(env: Env, home: string, platform: string): Record<string, (string | undefined)[]> {
  const cache = platform === 'darwin' ? join(home, 'Library/Caches') : env.XDG_CACHE_HOME || join(home, '.cache');
  const under = (base: string, ...names: string[]): string[] => names.map((name) => join(base, name));
  const gopath = env.GOPATH?.split(delimiter)[0] || join(home, 'go');
  return {
    'node-bin': under(env.npm_config_cache || join(home, '.npm'), '_cacache', '_logs'),
    python: under(cache, 'pip', 'pylint'),
    go: [
      env.GOCACHE || join(cache, 'go-build'),
      env.GOMODCACHE || join(gopath, 'pkg/mod'),
      join(gopath, 'pkg/sumdb'),
      ...under(cache, 'golangci-lint', 'staticcheck'),
    ],
    rust: [...under(env.CARGO_HOME || join(home, '.cargo'), 'registry', 'git'), env.CARGO_TARGET_DIR],
    yarn: [join(cache, 'yarn')],
    pnpm: [join(cache, 'pnpm')],
    bun: [join(home, '.bun/install/cache')],
    maven: [join(home, '.m2/repository')],
    gradle: under(
      env.GRADLE_USER_HOME || join(home, '.gradle'),
      'caches',
      'daemon',
      'native',
      'notifications',
      'workers',
      '.tmp',
      'wrapper/dists',
    ),
  };
}

/** A cache that does not exist yet is made now, since the process will not be able to. */
function caches({ env, presets }: CommandPolicy, isNpm: boolean): string[] {
  return Object.entries(cacheFolders(env, userHome(env), process.platform)).flatMap(([preset, folders]) =>
    folders.flatMap((folder) => {
      const wanted = presets.includes(preset) || (isNpm && preset === 'node-bin');
      if (folder && isAbsolute(folder) && wanted) attempt(() => mkdirSync(folder, { recursive: true }));
      return real(folder);
    }),
  );
}

function secrets(env: Env): (string | undefined)[] {
  const home = userHome(env);
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  return [
    ...SECRETS.map((name) => join(home, name)),
    ...CONFIG_SECRETS.flatMap((name) => [
      join(home, '.config', name),
      env.XDG_CONFIG_HOME && join(env.XDG_CONFIG_HOME, name),
    ]),
    ...[join(cargo, 'credentials'), join(cargo, 'credentials.toml'), resolve(acuvoHome(env)), join(home, '.acuvo')],
    ...[env.GH_CONFIG_DIR, env.KUBECONFIG, env.AWS_SHARED_CREDENTIALS_FILE, env.GOOGLE_APPLICATION_CREDENTIALS],
    ...[env.GITHUB_STEP_SUMMARY, env.GITHUB_ENV, env.GITHUB_PATH, env.GITHUB_OUTPUT, env.GITHUB_STATE],
    ...[...SOCKETS, env.SSH_AUTH_SOCK, env.DOCKER_HOST?.replace(/^unix:\/\//, '')],
  ];
}

/** In a linked worktree or a submodule, `.git` is a file that says where the real one is. */
function gitFolders(folder: string): string[] {
  const pointer = /^gitdir: *(.+)/.exec(textOf(join(folder, '.git')))?.[1];
  const own = resolve(folder, pointer?.trim() ?? '.git');
  return [join(folder, '.git'), own, resolve(own, textOf(join(own, 'commondir')).trim())].flatMap(real);
}

function submodules(root: string): string[] {
  return [...textOf(join(root, '.gitmodules')).matchAll(/^\s*path *= *(.+)/gm)].flatMap(([, path = '']) =>
    gitFolders(resolve(root, path.trim())),
  );
}

function linkTargets(folder: string): string[] {
  const entries =
    existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.flatMap((entry) => (entry.isSymbolicLink() ? real(join(folder, entry.name)) : []));
}

const standIns = new Set<string>();

function removeStandIns(): void {
  for (const path of standIns)
    attempt(() => (statSync(path).isDirectory() ? rmdirSync(path) : statSync(path).size === 0 && rmSync(path)));
}

/** Only what exists can be mounted, so an empty one stands in for what is not there, and goes if it stays empty. */
function standIn(path: string): string {
  if (existsSync(path)) return path;
  attempt(() => {
    if (path.endsWith('.lock')) writeFileSync(path, '', { flag: 'wx' });
    else mkdirSync(path);
    if (standIns.size === 0) process.on('exit', removeStandIns);
    standIns.add(path);
  });
  return path;
}

/** What the tools of a package write at the top of its monorepo. A link could lead anywhere, so it does not count. */
function sharedOutputs({ paths: { root }, presets }: CommandPolicy): string[] {
  const above = foldersHolding(root, '/');
  const isCargoRoot = (folder: string): boolean => /^\s*\[workspace\b/m.test(textOf(join(folder, 'Cargo.toml')));
  const cargo = presets.includes('rust') ? [...above, root].findLast(isCargoRoot) : undefined;
  const hoisted = above
    .map((folder) => join(folder, 'node_modules'))
    .filter((folder) => real(folder)[0] === folder && existsSync(join(folder, '../package.json')));
  return [
    ...(cargo && cargo !== root ? [join(cargo, 'target'), join(cargo, 'Cargo.lock')] : []),
    ...hoisted.flatMap((folder) => ['.cache', '.vite', '.vite-temp'].map((name) => join(folder, name))),
  ].filter((path) => real(standIn(path))[0] === path);
}

const pathsIn = (env: Env): string[] =>
  Object.values(env)
    .flatMap((value) => value?.split(/[:,]/) ?? [])
    .filter((path) => isAbsolute(path));
const neededBy = new Map<string, string[]>();

/** Settled before the first command, so that no command can have more shown to the next by leaving a link behind. */
function needed({ paths: { root }, folders, env }: CommandPolicy): string[] {
  const named = [...pathsIn(env), process.execPath];
  const known = neededBy.get(root) ?? [
    root,
    ...folders.flatMap(gitFolders),
    ...named,
    ...named.flatMap(real),
    ...[root, join(root, 'node_modules')].flatMap(linkTargets),
  ];
  neededBy.set(root, known);
  return known;
}

/** A folder that is a mount point cannot be renamed, which would carry a hidden file out from under its cover. */
function foldersHolding(path: string, root: string): string[] {
  const parents: string[] = [];
  for (let at = dirname(path); within(root, at); at = dirname(at)) parents.unshift(at);
  return parents;
}

export function wallsFor({ argv }: Launch, live: Paths, policy: CommandPolicy, extra: readonly string[]): Walls {
  const { root } = policy.paths;
  const listed = (patterns: readonly string[] = [], at = root): string[] =>
    matchingPaths(at, patterns, userHome(policy.env)).flatMap(real);
  const denied = [...new Set([root, live.root])].flatMap((at) => listed(live.settings.denyPaths, at));
  const records = ['checkpoints', 'sessions'].map((name) => join(live.root, '.acuvo', name));
  // Whatever socket the environment names belongs to a program outside, such as an editor or a terminal multiplexer.
  const sockets = pathsIn(policy.env)
    .flatMap(real)
    .filter((path) => statSync(path).isSocket());
  const hidden = [...new Set([...[...secrets(policy.env), ...records].flatMap(real), ...sockets, ...denied])].filter(
    (path) => within(path, root) === undefined,
  );
  const guarded = [
    ...(policy.frozen ? [root] : []),
    ...gitFolders(root),
    ...submodules(root),
    ...real(standIn(join(root, '.acuvo'))),
    ...listed(live.settings.readOnlyPaths),
  ];
  return {
    writable: [
      ...new Set([
        ...caches(policy, basename(argv[0] ?? '') === 'npm'),
        ...sharedOutputs(policy),
        root,
        ...denied.flatMap((path) => foldersHolding(path, root)),
        ...extra.flatMap(real),
      ]),
    ],
    readOnly: [...new Set(guarded.filter((path) => within(root, path) !== undefined))],
    hidden: hidden
      .filter((path) => !hidden.some((outer) => within(outer, path)))
      .map((path) => ({ path, folder: statSync(path).isDirectory() })),
    needed: [live.root, ...needed(policy)],
  };
}
