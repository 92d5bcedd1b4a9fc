/** A throw-away copy of the project, with chosen files replaced, in which its tests can run. */
import { chmodSync, lstatSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { Copy } from './checkpoint-scratch-files.ts';
import { copyTree, findLiveTree } from './checkpoint-scratch-tree.ts';
import { commandEnv, locateProgram } from './command-env.ts';
import { launch } from './command-launch.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { Env } from './core-env.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { attempt, errorCode, errorMessage, fail, ok, type Result } from './core-result.ts';
import { project as otherProjects } from './eco-other-project.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { ScratchCommands, ScratchSupport } from './eco-types-scratch.ts';
import { hashBytes } from './git-hash.ts';
import { atExit } from './sys-exit.ts';
import { entriesOf, namesIn, textOf } from './sys-file.ts';
import { removeWhole } from './sys-locked.ts';
import { within } from './sys-path.ts';
import { fileTraits, unmirroredPath } from './sys-platform-paths.ts';
import { startProcess } from './sys-process.ts';
import { createPaths, type Paths } from './workspace-path.ts';

export interface Scratch {
  /** The real path of the workspace's counterpart. */
  root: string;
  /** The live presets and rules, aimed at the copy. */
  policy: CommandPolicy;
  /** One sentence for each way in which "loads the copy's files and writes nothing back" could not be ensured. */
  doubts: string[];
  /** Those of `doubts` by which a command outside the sandbox could write to the live tree. */
  leaks: string[];
  /** A command in it may run the live tree's code. The other doubts are about what it lacks. */
  mayLoadLiveTree: boolean;
  /** What a command in it must be given as its `overlays`. */
  mounts: { path: string; by: string }[];
  /** Replaces a root-relative file, with a time by which any build tool sees that it has changed. */
  replace(path: string, version: FileVersion): void;
  /** The live folder of the installed package that holds this absolute path, which may be the copy's. */
  packageOf(path: string): string | undefined;
  /** May be called twice. It is also done at exit. */
  remove(): void;
}

export interface ScratchOptions {
  /** Installed packages to copy, where others are linked. */
  ownPackages?: readonly string[];
  /** Commands in it will be given its `mounts`, which only bubblewrap can do. */
  mayMount?: boolean;
  /** The copy is made for one run of this command. */
  onlyCommand?: string | undefined;
  /** More overrides, for the repository around the workspace. Their paths begin with `..`, and are not checked. */
  beside?: FileVersions;
}

type ScratchFailure = 'bad-path' | 'too-large' | 'aborted' | 'io';

/** A process in another container looks dead from here, so its copy is given this long. */
const ABANDONED_AFTER_MS = 3_600_000;
/** The project's usual place does not say which process has it. */
const USUAL_PLACE_ABANDONED_AFTER_MS = 24 * ABANDONED_AFTER_MS;
const PROBE_MS = 20_000;
/** The names of settings files in any ecosystem. */
const COMMON_SETTINGS = [/^\.env/, /\.(?:toml|ini|cfg)$/];

async function loadSupports(): Promise<ScratchSupport[]> {
  const projects = [...ECOSYSTEMS.map(({ project }) => project), otherProjects];
  return Promise.all(projects.map((project) => project.scratch?.() ?? {}));
}

function makeWritable(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) makeWritable(join(folder, entry.name));
}

/** What cannot be removed now is left for `removeAbandoned`. */
function removeCopy(base: string): void {
  attempt(() => {
    if (fileTraits().hasModes) makeWritable(base);
    removeWhole(base);
  });
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

/** Removes this user's copies whose process was killed. */
function removeAbandoned(temp: string): void {
  for (const name of namesIn(temp)) {
    const pid = /^acuvo-scratch-(\d+)-\w{6}$/.exec(name)?.[1];
    const stats = pid ? lstatSync(join(temp, name), { throwIfNoEntry: false }) : undefined;
    // Where files have no owners, the temp folder is the user's own.
    const isOwn = !fileTraits().hasModes || stats?.uid === process.getuid?.();
    if (!stats?.isDirectory() || !isOwn) continue;
    if (hasEnded(Number(pid)) && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) removeCopy(join(temp, name));
  }
}

/** Removes every copy and temporary folder of a process that is known to have been killed on this machine. */
export function removeLeftBy(pid: number, env: Env): void {
  const temp = env.TMPDIR || tmpdir();
  if (!hasEnded(pid)) return;
  for (const name of namesIn(temp)) {
    if (/^acuvo-[a-z]+-(\d+)-\w{6}$/.exec(name)?.[1] !== String(pid)) continue;
    const stats = lstatSync(join(temp, name), { throwIfNoEntry: false });
    if (stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid)) removeCopy(join(temp, name));
  }
}

/** A new folder whose path is the same for every copy of this project. `undefined` while another copy has it. */
function takeUsualPlace(temp: string, top: string): string | undefined {
  const path = join(temp, `acuvo-scratch-${hashBytes(Buffer.from(top)).slice(0, 12)}`);
  const left = lstatSync(path, { throwIfNoEntry: false });
  const isAbandoned = left !== undefined && Date.now() - left.mtimeMs > USUAL_PLACE_ABANDONED_AFTER_MS;
  if (isAbandoned && left.isDirectory() && left.uid === process.getuid?.()) removeCopy(path);
  try {
    mkdirSync(path, { mode: 0o700 });
    return path;
  } catch {
    return undefined;
  }
}

function makeBase(temp: string, usualPlace: string | undefined): { path: string; remove(): void } {
  const path = usualPlace ?? mkdtempSync(join(temp, `acuvo-scratch-${process.pid}-`));
  const cancelAtExit = atExit(() => removeCopy(path));
  let isRemoved = false;
  const remove = (): void => {
    // By the second call, the place may be another copy's.
    if (isRemoved) return;
    isRemoved = true;
    removeCopy(path);
    cancelAtExit();
  };
  return { path, remove };
}

/** The live rules hold in the copy, where a linked package may be read but not written. */
function pathsInCopy(live: Paths, root: string): Paths {
  const own = createPaths(root);
  const resolvePath: Paths['resolve'] = (path, access, options) => {
    const place = own.resolve(path, access, options);
    const typed = resolve(root, path);
    const inside = place.ok ? place.value.path : within(root, typed);
    if (inside === undefined) return place;
    const livePlace = live.resolve(inside, access, options);
    if (!livePlace.ok) return livePlace.kind === 'denied' || livePlace.kind === 'read-only' ? livePlace : place;
    const readsLinkedPackage = !place.ok && place.kind === 'outside' && access !== 'write';
    return readsLinkedPackage ? ok({ absolute: typed, path: inside }) : place;
  };
  return { ...live, root, resolve: resolvePath };
}

function policyInCopy(copy: Copy, live: CommandPolicy): CommandPolicy {
  const { base, root, top } = copy;
  const variables = Object.entries(live.env).map(([name, value]) => [name, value && copy.redirect(value)]);
  const env = { ...Object.fromEntries(variables), GIT_CEILING_DIRECTORIES: base };
  const folders = live.folders
    .filter((folder) => within(top, folder) !== undefined)
    .map((folder) => copy.counterpart(folder));
  return { ...live, paths: pathsInCopy(live.paths, copy.counterpart(root)), env, folders, scratch: true };
}

function commandsIn(
  policy: CommandPolicy,
  live: CommandPolicy,
  signal: AbortSignal,
  onlyCommand: string | undefined,
): ScratchCommands {
  const cwd = policy.paths.root;
  return {
    onlyCommand,
    liveEnv: live.env,
    liveFolders: live.folders,
    env: () => commandEnv(policy, cwd),
    locate: (program) => locateProgram(program, commandEnv(policy, cwd)),
    // It is confined, since an interpreter in the project, and what that reads as it starts, is workspace code.
    async run(argv) {
      const launched = await launch({ argv, cwd, env: {} }, policy);
      if (!launched.ok) throw new Error(launched.message);
      const chunks: Buffer[] = [];
      const onOutput = (chunk: Buffer, stream: string): void => {
        if (stream === 'stdout') chunks.push(chunk);
      };
      const { exitCode } = await startProcess({ ...launched.value, signal, onOutput, timeoutMs: PROBE_MS }).done;
      return { exitCode, stdout: Buffer.concat(chunks).toString() };
    },
  };
}

function applyOverrides(copy: Copy, overrides: FileVersions): void {
  // Removals come first, so that a file and a folder can change places.
  for (const [path, version] of overrides) if (!version) copy.override(path, version);
  for (const [path, version] of overrides) if (version) copy.override(path, version);
}

function noteLivePathsInSettings(copy: Copy, supports: readonly ScratchSupport[]): void {
  const settings = [...COMMON_SETTINGS, ...supports.flatMap((support) => support.settings ?? [])];
  for (const path of [...copy.paths, ...copy.overridden]) {
    const name = basename(path);
    if (settings.some((pattern) => pattern.test(name)) && copy.namesLiveTree(textOf(copy.counterpart(path))))
      copy.leaks.add(`${path} names the live tree by its absolute path.`);
  }
}

/** The live tree with `overrides` laid over it. */
export async function makeScratch(
  live: CommandPolicy,
  overrides: FileVersions,
  signal: AbortSignal,
  { ownPackages = [], mayMount = false, onlyCommand, beside = new Map() }: ScratchOptions = {},
): Promise<Result<Scratch, ScratchFailure>> {
  const { root } = live.paths;
  const stray = [...overrides.keys()].find((path) => path === '' || within(root, resolve(root, path)) !== path);
  if (stray !== undefined) return fail('bad-path', `\`${stray}\` is not a plain path from the workspace's root.`);
  const supports = await loadSupports();
  const enclosingPackage = (path: string): string | undefined =>
    supports.map((support) => support.enclosingPackage?.(path)).find(Boolean);
  const replaced = [...overrides.keys()].map((path) => join(root, path)).map((path) => enclosingPackage(path) ?? path);
  const overridden = [...replaced, ...ownPackages];
  let base: ReturnType<typeof makeBase> | undefined;
  try {
    const tree = findLiveTree(root, supports);
    const { top } = tree;
    if (!tree.fits) return fail('too-large', `${top} is over 2 GB or 200,000 files. List its data in .gitignore.`);
    const temp = realpathSync.native(live.env.TMPDIR || tmpdir());
    if (within(top, temp) !== undefined)
      return fail('bad-path', `The temp folder ${temp} is inside the project. Set TMPDIR to a folder outside it.`);
    removeAbandoned(temp);
    const wantsUsualPlace = onlyCommand && supports.some((support) => support.gainsFromSamePlace?.(onlyCommand));
    base = makeBase(temp, wantsUsualPlace ? takeUsualPlace(temp, top) : undefined);

    const paths = [...tree.own, ...tree.ignored];
    const copy = new Copy({ root, top, base: base.path, paths, overridden, mounts: mayMount ? [] : undefined }, signal);
    await copyTree(copy, tree, supports);
    applyOverrides(copy, overrides);
    if (top !== root) applyOverrides(copy, beside);
    copy.standInForLinks();
    noteLivePathsInSettings(copy, supports);
    const policy = policyInCopy(copy, live);
    const commands = commandsIn(policy, live, signal, onlyCommand);
    for (const support of supports) Object.assign(policy.env, await support.environment?.(copy, commands));
    signal.throwIfAborted();

    const leaks = [...copy.leaks];
    return ok({
      root: policy.paths.root,
      policy,
      doubts: [...copy.lacks, ...copy.doubts, ...leaks],
      leaks,
      mounts: copy.mounts ?? [],
      mayLoadLiveTree: copy.doubts.size + leaks.length > 0,
      replace: (path, version) => copy.replace(path, version),
      packageOf: (path) => enclosingPackage(unmirroredPath(copy.base, path)),
      remove: base.remove,
    });
  } catch (error) {
    base?.remove();
    if (signal.aborted) return fail('aborted', 'The scratch copy was cancelled.');
    return fail('io', `The scratch copy could not be made: ${errorMessage(error)}`);
  }
}
