/** A throw-away copy of the project, with chosen files replaced, in which its tests can run. */

import { chmodSync, existsSync, lstatSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Copy, entriesOf, lay, namesLive, reaim } from './checkpoint-scratch-files.ts';
import { seedCargo, standInPython } from './checkpoint-scratch-installed.ts';
import { copyTree, type Survey, survey } from './checkpoint-scratch-tree.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { FileVersions } from './core-file-version.ts';
import { errorCode, errorMessage, fail, ok, type Result } from './core-result.ts';
import { textOf } from './sys-file.ts';
import { within } from './sys-path.ts';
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
  /** Idempotent, and also done at exit. */
  remove(): void;
}

type Made = Result<Scratch, 'bad-path' | 'too-large' | 'aborted' | 'io'>;

/** A process in another container looks dead from here, so its copy is given this long. */
const SWEEP_AFTER_MS = 3_600_000;
const SETTINGS = /\/(?:\.env[^/]*|go\.(?:mod|work)|pom\.xml|(?:package|tsconfig)\.json|Makefile)$|\.(?:toml|ini|cfg)$/;
const INSIDE_PACKAGE = /(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)\/.*/s;
const open = new Set<string>();
const discardAll = () => open.forEach(discard);

function unlock(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) unlock(join(folder, entry.name));
}

function discard(base: string): void {
  try {
    unlock(base);
    rmSync(base, { recursive: true, force: true });
  } catch {
    // Gone already, or left for a later sweep.
  }
  if (open.delete(base) && open.size === 0) process.off('exit', discardAll);
}

function sweep(temp: string): void {
  for (const { name } of entriesOf(temp)) {
    const pid = /^acuvo-scratch-(\d+)-\w{6}$/.exec(name)?.[1];
    const stats = pid ? lstatSync(join(temp, name), { throwIfNoEntry: false }) : undefined;
    if (!stats?.isDirectory() || stats.uid !== process.getuid?.()) continue;
    try {
      process.kill(Number(pid), 0);
    } catch (error) {
      if (errorCode(error) === 'ESRCH' && Date.now() - stats.mtimeMs > SWEEP_AFTER_MS) discard(join(temp, name));
    }
  }
}

/** The live rules hold in the copy, where a linked package may be read but not written. */
function aimPaths(live: Paths, root: string): Paths {
  const own = createPaths(root);
  const resolvePath: Paths['resolve'] = (path, access, options) => {
    const place = own.resolve(path, access, options);
    const typed = resolve(root, path);
    const inside = place.ok ? place.value.path : within(root, typed);
    if (inside === undefined) return place;
    const there = live.resolve(inside, access, options);
    if (!there.ok) return there.kind === 'denied' || there.kind === 'read-only' ? there : place;
    const lent = !place.ok && place.kind === 'outside' && access !== 'write';
    return lent ? ok({ absolute: typed, path: inside }) : place;
  };
  return { ...live, root, resolve: resolvePath };
}

async function fill(copy: Copy, found: Survey, live: CommandPolicy, overrides: FileVersions): Promise<CommandPolicy> {
  const { base, top } = copy;
  const { root } = live.paths;
  await copyTree(copy, found);
  // Removals come first, so that a file and a folder can change places.
  for (const [path, version] of overrides) if (!version) lay(copy, root, path, version);
  for (const [path, version] of overrides) if (version) lay(copy, root, path, version);
  const files = [...found.own, ...found.ignored, ...copy.overridden];
  for (const path of files.filter((file) => SETTINGS.test(file) && namesLive(copy, textOf(base + file))))
    copy.leaks.add(`${path} names the live tree by its absolute path.`);
  const env = Object.fromEntries(Object.entries(live.env).map(([name, value]) => [name, value && reaim(copy, value)]));
  env.GIT_CEILING_DIRECTORIES = base;
  const crates = files.filter((path) => path.endsWith('/Cargo.toml')).map(dirname);
  const home = [...live.folders, top, ...crates].find((folder) => existsSync(join(folder, 'Cargo.lock')));
  if (crates.length > 0) Object.assign(env, await seedCargo(copy, home ?? root, live.env));
  const folders = live.folders.filter((folder) => within(top, folder) !== undefined).map((folder) => base + folder);
  const policy = { ...live, paths: aimPaths(live.paths, base + root), env, folders, scratch: true as const };
  if (files.some((path) => path.endsWith('.py'))) Object.assign(env, await standInPython(copy, policy));
  copy.signal.throwIfAborted();
  return policy;
}

/** The live tree with `overrides` laid over it. */
export async function makeScratch(live: CommandPolicy, overrides: FileVersions, signal: AbortSignal): Promise<Made> {
  const { root } = live.paths;
  const stray = [...overrides.keys()].find((path) => path === '' || within(root, resolve(root, path)) !== path);
  if (stray !== undefined) return fail('bad-path', `\`${stray}\` is not a plain path from the workspace's root.`);
  let base: string | undefined;
  try {
    const found = survey(root);
    const { top, fits } = found;
    if (!fits) return fail('too-large', `${top} is over 2 GB or 200,000 files. List its data in .gitignore.`);
    const temp = realpathSync.native(live.env.TMPDIR || tmpdir());
    if (within(top, temp) !== undefined)
      return fail('bad-path', `The temp folder ${temp} is inside the project. Set TMPDIR to a folder outside it.`);
    sweep(temp);
    base = mkdtempSync(join(temp, `acuvo-scratch-${process.pid}-`));
    if (open.add(base).size === 1) process.on('exit', discardAll);
    const overridden = [...overrides.keys()].map((path) => join(root, path).replace(INSIDE_PACKAGE, '$1'));
    const copy: Copy = { top, base, overridden, doubts: new Set(), leaks: new Set(), signal };
    const policy = await fill(copy, found, live, overrides);
    const [doubts, leaks] = [[...copy.doubts, ...copy.leaks], [...copy.leaks]];
    return ok({ root: policy.paths.root, policy, doubts, leaks, remove: () => discard(copy.base) });
  } catch (error) {
    if (base) discard(base);
    if (signal.aborted) return fail('aborted', 'The scratch copy was cancelled.');
    return fail('io', `The scratch copy could not be made: ${errorMessage(error)}`);
  }
}
