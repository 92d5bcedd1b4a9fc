/** Decides what a sandboxed process may write, what it may only read, and what it cannot see. */

import { existsSync, mkdirSync, realpathSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { commandEnv } from './command-env.ts';
import type { CommandPolicy, Launch } from './command-policy.ts';
import { presetsAt } from './command-presets.ts';
import { type OwnSkills, ownSkills } from './command-sandbox-skills.ts';
import { COVER_TEXT, coverWith, gitSettingsWithoutLogins, makeSealFolder } from './command-seal.ts';
import { holdsPackages, listeningSockets, safeguards, type Veil, veilsAround } from './command-seal-paths.ts';
import { COMMAND_SUPPORTS, PRESETS } from './command-table.ts';
import type { Env } from './core-env.ts';
import { attempt } from './core-result.ts';
import { CONFIG_LOGINS, HOME_LOGINS } from './eco-credentials.ts';
import type { SharedOutput, UserFolders } from './eco-types-commands.ts';
import { atExit } from './sys-exit.ts';
import { entriesOf, textOf } from './sys-file.ts';
import { acuvoHome, foldersUpToRepository, submodulePaths, userHome } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { standardFolders } from './sys-platform.ts';
import { sharedScope } from './sys-scope.ts';
import { findProgram } from './sys-which.ts';
import { credentialFiles } from './workspace-credentials.ts';
import { deniedByRules, matchingPaths } from './workspace-listed.ts';
import { type Paths, PRIVATE_RECORDS, realHome } from './workspace-path.ts';
import { latestSurvey } from './workspace-survey.ts';

/** Every path is real and exists. */
export interface SandboxPaths {
  writable: string[];
  readOnly: string[];
  /** These cannot be renamed, which would carry a hidden file out from under its cover, or data out of a rewind's reach. Outermost first. */
  pinned?: string[];
  /** Each is replaced by an empty folder that lasts for one command. */
  emptied?: string[];
  hidden: { path: string; folder: boolean }[];
  /** Folders that can be read although they lie in a hidden or a veiled one, and what is hidden again inside them. */
  revealed?: { folders: string[]; hidden: SandboxPaths['hidden'] };
  /** What the process needs to find, should it lie in a folder that is replaced, such as /tmp. */
  needed: string[];
  /** Files that read as the file `by`. */
  covered?: { path: string; by: string }[];
  overlays?: Launch['overlays'];
  veils?: Veil[];
  /** What a rewind could not bring back, and the caches inside it. These may have gone since they were listed. */
  safeguarded?: ReturnType<typeof safeguards>;
}

/** Under the home folder. Beside a login they hold conversations. */
const AGENT_HOMES = ['.claude', '.codex', '.acuvo'];
/** Variables that name a login, or a file that steers the later steps of a workflow. */
const SECRET_PATH_VARIABLES = [
  ...['GH_CONFIG_DIR', 'KUBECONFIG', 'AWS_SHARED_CREDENTIALS_FILE', 'GOOGLE_APPLICATION_CREDENTIALS', 'SSH_AUTH_SOCK'],
  ...['GITHUB_STEP_SUMMARY', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_OUTPUT', 'GITHUB_STATE'],
];
/** Each of these would start a program outside the sandbox on request. */
const SOCKETS = [
  ...['/run/docker.sock', '/var/run/docker.sock', '/run/docker', '/run/containerd', '/run/podman'],
  ...['/run/dbus', '/run/systemd/private'],
];

/** The real path as a list, which is empty if nothing is there. */
function real(path: string | undefined): string[] {
  try {
    // Most do not exist, and an exception costs more than a question.
    return path && isAbsolute(path) && existsSync(path) ? [realpathSync.native(path)] : [];
  } catch {
    return [];
  }
}

function userFolders(env: Env): UserFolders {
  return { env, home: userHome(env), cache: standardFolders(env).nativeCache };
}

/** A cache that `program` needs and that does not exist yet is made now, since the process will not be able to. */
function caches({ env, presets }: CommandPolicy, program: string): string[] {
  const found: string[] = [];
  for (const preset of PRESETS) {
    const isNeeded = presets.includes(preset.name) || preset.cachesAlsoFor === program;
    for (const folder of preset.caches?.(userFolders(env)) ?? []) {
      if (isNeeded && folder && isAbsolute(folder)) attempt(() => mkdirSync(folder, { recursive: true }));
      found.push(...real(folder));
    }
  }
  return found;
}

function cachesOfAllowed({ env, shell, allowed }: CommandPolicy): string[] {
  const rows = COMMAND_SUPPORTS.flatMap(({ programs }) => Object.entries(programs));
  const used = rows.filter(([name, row]) => row.caches && (shell || allowed.includes(name)) && findProgram(name, env));
  const folders = used.flatMap(([, row]) => row.caches?.(userFolders(env)) ?? []).filter(isAbsolute);
  for (const folder of folders) attempt(() => mkdirSync(folder, { recursive: true }));
  return folders.flatMap(real);
}

function secrets(env: Env): (string | undefined)[] {
  const user = userFolders(env);
  const configFolders = [join(user.home, '.config'), env.XDG_CONFIG_HOME ?? ''].filter(Boolean);
  return [
    ...[...HOME_LOGINS, ...AGENT_HOMES].map((name) => join(user.home, name)),
    ...configFolders.flatMap((folder) => CONFIG_LOGINS.map((name) => join(folder, name))),
    ...COMMAND_SUPPORTS.flatMap((support) => support.credentials?.(user) ?? []),
    ...SECRET_PATH_VARIABLES.map((name) => env[name]),
    ...SOCKETS,
    env.DOCKER_HOST?.replace(/^unix:\/\//, ''),
    resolve(acuvoHome(env)),
  ];
}

/** In a linked worktree or a submodule, `.git` is a file that says where the real one is. */
function gitFolders(folder: string): string[] {
  const pointer = /^gitdir: *(.+)/.exec(textOf(join(folder, '.git')))?.[1];
  const own = resolve(folder, pointer?.trim() ?? '.git');
  return [join(folder, '.git'), own, resolve(own, textOf(join(own, 'commondir')).trim())].flatMap(real);
}

function submodules(root: string): string[] {
  return submodulePaths(root).flatMap((path) => gitFolders(resolve(root, path)));
}

function linkTargets(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? real(join(folder, entry.name)) : []));
}

/** Where the links at the top of a project lead, and those among its installed programs. */
function linkedFrom(root: string): string[] {
  const linkFolders = COMMAND_SUPPORTS.flatMap((support) => support.linkFolders ?? []).map((name) => join(root, name));
  return [root, ...linkFolders].flatMap(linkTargets);
}

function removeIfEmpty(path: string): void {
  const stats = statSync(path);
  if (stats.isDirectory()) rmdirSync(path);
  else if (stats.size === 0) rmSync(path);
}

/**
 * Only what exists can be mounted, so an empty one stands in for what is not there. It goes with the last open scope,
 * if it is still empty, since another run in the same workspace may have it mounted.
 */
function ensureExists({ path, kind }: SharedOutput): void {
  if (existsSync(path)) return;
  attempt(() => {
    if (kind === 'file') writeFileSync(path, '', { flag: 'wx' });
    else mkdirSync(path);
    const cancelAtExit = atExit(() => removeIfEmpty(path));
    sharedScope().defer(() => {
      cancelAtExit();
      removeIfEmpty(path);
    });
  });
}

/** What the tools of a package write at the top of its monorepo. A link could lead anywhere, so it does not count. */
function sharedOutputs({ paths: { root }, presets }: CommandPolicy): string[] {
  const workspace = { root, parents: foldersHolding(root, '/'), presets };
  const outputs = COMMAND_SUPPORTS.flatMap((support) => support.sharedOutputs?.(workspace) ?? []);
  for (const output of outputs) ensureExists(output);
  return outputs.map(({ path }) => path).filter((path) => real(path)[0] === path);
}

function borrowedCaches({ paths: { root }, presets }: CommandPolicy): string[] {
  const workspace = { root, parents: foldersHolding(root, '/'), presets };
  const folders = COMMAND_SUPPORTS.flatMap((support) => support.borrowedCaches?.(workspace) ?? []);
  for (const path of folders) ensureExists({ path, kind: 'folder' });
  return folders.filter((path) => real(path)[0] === path && statSync(path).isDirectory());
}

const pathsIn = (env: Env): string[] =>
  Object.values(env)
    .flatMap((value) => value?.split(/[:,]/) ?? [])
    .filter((path) => isAbsolute(path));

const neededByRoot = (): Map<string, string[]> => new Map();

/** Settled before the first command, so that no command can have more shown to the next by leaving a link behind. */
function needed({ paths: { root }, folders, env, scope }: CommandPolicy): string[] {
  const settled = scope.once(neededByRoot);
  const named = [...pathsIn(env), process.execPath];
  const paths = settled.get(root) ?? [
    root,
    ...folders.flatMap(gitFolders),
    ...named,
    ...named.flatMap(real),
    ...linkedFrom(root),
  ];
  settled.set(root, paths);
  return paths;
}

/** Outermost first, without the root. */
function foldersHolding(path: string, root: string): string[] {
  const parents: string[] = [];
  for (let at = dirname(path); within(root, at); at = dirname(at)) parents.unshift(at);
  return parents;
}

/** Those of runs that started in the workspace, above it, or anywhere else in its repository. */
function privateRecords({ root }: Paths, { scope }: CommandPolicy): string[] {
  const folders = [root, ...foldersHolding(root, '/'), ...latestSurvey(root, scope).storeFolders];
  return folders.flatMap((folder) => PRIVATE_RECORDS.map((name) => join(folder, '.acuvo', name)));
}

const noVeils = (): Map<string, Veil[]> => new Map();

/** The folders that a sealed command finds all but empty. Settled once, for the same reason as `needed`. */
export function veilsFor(live: Paths, policy: CommandPolicy): Veil[] {
  const { root } = policy.paths;
  const settled = policy.scope.once(noVeils);
  const known = settled.get(root);
  if (known) return known;
  const repository = foldersUpToRepository(live.root).at(-1) ?? live.root;
  const home = realHome(policy.env);
  const env = commandEnv(policy, root);
  // A virtualenv's programs, and those in ~/.local/bin, are links to where they are installed.
  const ownFolders = pathsIn({ PATH: env.PATH }).filter((path) => within(home, path) || within(repository, path));
  const named = [root, process.execPath, ...pathsIn(env), ...ownFolders.flatMap(linkTargets)];
  const exactly = [...foldersUpToRepository(live.root).flatMap(gitFolders), ...linkedFrom(live.root)];
  const veils = veilsAround(repository, home, { toolchains: [...named, ...named.flatMap(real)], exactly });
  settled.set(root, veils);
  return veils;
}

/** The project's env and credential files, in the workspace and in a copy of it, and git's settings. */
function coveredFiles(live: Paths, { paths: { root }, folders, scope }: CommandPolicy): { path: string; by: string }[] {
  const files = credentialFiles(live, scope).flatMap((path) => [path, resolve(root, relative(live.root, path))]);
  const covers = [...new Set(files.flatMap(real))]
    .filter((path) => statSync(path).isFile())
    .map((path) => ({ path, by: coverWith(COVER_TEXT, scope) }));
  const gitSettings = [...new Set([...folders.flatMap(gitFolders), ...submodules(root)])].flatMap((folder) => {
    const path = join(folder, 'config');
    const text = gitSettingsWithoutLogins(path);
    return text === undefined ? [] : [{ path, by: coverWith(text, scope) }];
  });
  return [...covers, ...gitSettings];
}

function safeguardsFor(
  { access, unsaved = [], readsOnly }: Launch,
  { paths: { root }, frozen }: CommandPolicy,
): ReturnType<typeof safeguards> {
  const paths = readsOnly || frozen ? [] : unsaved.map((path) => join(root, path));
  return safeguards(access === 'network' ? paths.filter((path) => !holdsPackages(path)) : paths);
}

const noSkills = (): { found?: OwnSkills } => ({});

/** The user's own skills, for their scripts. Settled once, for the same reason as `needed`. */
function revealedSkills(
  { env, scope, paths: { root } }: CommandPolicy,
  hidden: readonly string[],
  denied: readonly string[],
): NonNullable<SandboxPaths['revealed']> {
  const settled = scope.once(noSkills);
  settled.found ??= ownSkills(env);
  const folders = settled.found.folders
    .filter((folder) => within(folder, root) === undefined && existsSync(folder))
    .filter((folder) => denied.every((path) => within(path, folder) === undefined));
  const inside = [...hidden, ...settled.found.credentials.flatMap(real)].filter((path) =>
    folders.some((folder) => within(folder, path)),
  );
  return { folders, hidden: outermost(inside) };
}

function outermost(paths: readonly string[]): SandboxPaths['hidden'] {
  return paths
    .filter((path) => !paths.some((outer) => within(outer, path)))
    .map((path) => ({ path, folder: statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false }));
}

/** With `hidesHistory`, git finds none of its objects. */
export function sandboxPaths(
  launch: Launch,
  live: Paths,
  policy: CommandPolicy,
  extra: readonly string[],
  hidesHistory = false,
): SandboxPaths {
  const { root } = policy.paths;
  const { argv, cwd, access } = launch;
  const listed = (patterns: readonly string[] = [], at = root): string[] =>
    matchingPaths(at, patterns, userHome(policy.env)).flatMap(real);
  const { denyPaths, deniedAbove = [], borrowed } = live.settings;
  const isModelsOwn = access === 'sealed' || launch.isModelCode || launch.readsOnly;
  const denied = [...new Set([root, live.root])].flatMap((at) => [
    ...listed(denyPaths, at),
    ...(isModelsOwn ? deniedByRules(live, at).flatMap(real) : []),
    // A scratch copy of a package has copies of its neighbours around it.
    ...deniedAbove.flatMap(({ folder, entries }) => listed(entries, resolve(at, relative(live.root, folder)))),
  ]);
  const records = privateRecords(live, policy);
  // Whatever socket the environment names belongs to a program outside, such as an editor or a terminal multiplexer.
  const sealFolder = launch.readsSealFolder ? [policy.scope.once(makeSealFolder)] : [];
  const sockets = [...pathsIn(policy.env), ...(access === 'sealed' ? listeningSockets() : [])]
    .flatMap(real)
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isSocket())
    .filter((path) => sealFolder.every((folder) => within(folder, path) === undefined));
  const history = hidesHistory
    ? [live.root, ...policy.folders, ...foldersUpToRepository(live.root)].flatMap(gitFolders)
    : [];
  const closed = [
    ...secrets(policy.env),
    ...records,
    ...history.flatMap((folder) => [join(folder, 'HEAD'), join(folder, 'objects')]),
  ];
  const hidden = [...new Set([...closed.flatMap(real), ...sockets, ...denied])].filter(
    (path) => within(path, root) === undefined,
  );
  const covered = (access || launch.isModelCode ? coveredFiles(live, policy) : []).filter(({ path }) =>
    hidden.every((outer) => within(outer, path) === undefined),
  );
  const concealed = [...denied, ...covered.map(({ path }) => path)];
  const store = join(root, '.acuvo');
  ensureExists({ path: store, kind: 'folder' });
  const guarded = [
    ...(policy.frozen || launch.readsOnly ? [root] : []),
    ...gitFolders(root),
    ...submodules(root),
    ...real(store),
    ...listed(live.settings.readOnlyPaths),
    ...(isModelsOwn ? listed(borrowed?.readOnlyPaths) : []),
  ];
  const safeguarded = access && safeguardsFor(launch, policy);
  const data = (safeguarded?.readOnly ?? []).filter((path) => !holdsPackages(path));
  const pinnedFolders = new Set([...concealed, ...data].flatMap((path) => foldersHolding(path, root)));
  return {
    overlays: launch.overlays,
    pinned: pinnedFolders.size > 0 ? [root, ...pinnedFolders] : [],
    writable: [
      ...new Set([
        ...caches({ ...policy, presets: presetsAt({ policy, cwd }) }, basename(argv[0] ?? '')),
        ...cachesOfAllowed(policy),
        ...sharedOutputs(policy),
        root,
        ...extra.flatMap(real),
      ]),
    ],
    readOnly: [...new Set(guarded.filter((path) => within(root, path) !== undefined)), ...sealFolder],
    hidden: outermost(hidden),
    revealed: revealedSkills(policy, hidden, denied),
    emptied: borrowedCaches(policy),
    needed: [live.root, ...needed(policy)],
    covered,
    ...(safeguarded && { veils: veilsFor(live, policy), safeguarded }),
  };
}
