/** The one function that resolves a path, and the rules on who may touch what. Links are judged by their final target. */

import { type Dirent, lstatSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { Env } from './core-env.ts';
import { pathMatcher } from './core-glob.ts';
import { attempt, errorCode, errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { isCredentialFile, isHomeLogin, isToolSettings } from './eco-credentials.ts';
import { textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { fileTraits, foldedPath, misreadName, onAnotherShare, withoutNamespace } from './sys-platform-paths.ts';
import { storedName } from './sys-spelling.ts';

/**
 * `read` and `write` are on the model's behalf. `inside` asks only that the path stay in the workspace: it is for the
 * product's own files and for a command's arguments.
 */
export type Access = 'read' | 'write' | 'inside';

export type PathFailure = 'outside' | 'credential' | 'denied' | 'protected' | 'read-only' | 'bad-path';

export type EntryKind = 'file' | 'folder' | 'link' | 'other';

export interface Place {
  /** The real location, with every link followed. It may not exist yet. */
  absolute: string;
  /** The same from the workspace root, with `/`. Empty for the root itself. */
  path: string;
}

export interface Paths {
  /** The workspace's real location. */
  root: string;
  settings: PathSettings;
  /** `keepLink` names a final link itself instead of its target, as deleting and moving do. */
  resolve(path: string, access: Access, options?: { keepLink?: boolean }): Result<Place, PathFailure>;
  /** Whether the model may not read this root-relative path. Touches no disk, so it cannot see through links. */
  hidden(path: string): boolean;
  /** Adds to the two lists. Nothing takes an entry away. */
  protect(denyPaths: readonly string[], readOnlyPaths: readonly string[]): void;
}

export interface PathSettings {
  denyPaths?: readonly string[] | undefined;
  readOnlyPaths?: readonly string[] | undefined;
  /** Another agent's deny rules. They bind the model's tools and its own commands, but not the project's programs. */
  borrowed?: { denyPaths: readonly string[]; readOnlyPaths: readonly string[] } | undefined;
  /** The `denyPaths` of folders above the workspace, for what lies beside it. What lies in it is in `denyPaths`. */
  deniedAbove?: readonly { folder: string; entries: readonly string[] }[] | undefined;
  /** The user's environment, which says where their home folder and their global ignore file are. */
  env?: Env | undefined;
}

/** These hold copies of files, denied ones among them, and other conversations. */
export const PRIVATE_RECORDS = ['checkpoints', 'sessions', 'tasks', 'undone'];
const RECORDS = new RegExp(`(?:^|/)\\.acuvo/(?:${PRIVATE_RECORDS.join('|')})(?:/|$)`, 'i');
const PROTECTED = /(?:^|\/)\.(?:git|acuvo)(?:\/|$)/i;
const MAX_MEANT_PARTS = 20;
const MAX_LINKS = 40;

export function kindOf(entry: Dirent | Stats): EntryKind {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'folder';
  return entry.isSymbolicLink() ? 'link' : 'other';
}

/** True for a dangling link too. */
export function isPresent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** Like `realpath`, for a path whose end does not exist yet or is a dangling link. */
function finalTarget(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT' || links > MAX_LINKS || dirname(path) === path) throw error;
  }
  const folder = finalTarget(dirname(path), links);
  const here = join(folder, basename(path));
  const isLink = lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? finalTarget(resolve(folder, readlinkSync(here)), links + 1) : here;
}

/** As `finalTarget`, but a link at the end is not followed. */
function finalEntry(path: string): string {
  const folder = finalTarget(dirname(path));
  return join(folder, storedName(join(folder, basename(path))));
}

/** Case is ignored everywhere, since a disk from macOS or Windows opens `SECRETS/` as `secrets/`. */
function ruleMatcher(entries: readonly string[] = []): (path: string) => boolean {
  const spellings = new Set([...entries, ...entries.map((entry) => foldedPath(entry))]);
  return inAnySpelling(pathMatcher([...spellings], { ignoreCase: true }));
}

/** The disk gives the spelling of what is there. This covers what is not there yet, and will open under a guarded name. */
function inAnySpelling(matches: (path: string) => boolean): (path: string) => boolean {
  return fileTraits().looseNames ? (path) => matches(path) || matches(foldedPath(path)) : matches;
}

/** The real location of the user's home folder. */
export function realHome(env: Env): string {
  try {
    return realpathSync.native(userHome(env));
  } catch {
    return userHome(env);
  }
}

/** Judges root-relative paths, in a workspace that holds the home folder or is one of its hidden folders. */
function loginMatcher(root: string, env: Env | undefined): (path: string) => boolean {
  if (!env) return () => false;
  const home = realHome(env);
  const isPrivate = (path: string): boolean => isHomeLogin(path) || isToolSettings(path);
  if (dirname(root) === home) {
    // Whoever starts in one program's own folder means to work on its settings.
    const isClosed = basename(root) === '.config' ? isPrivate : isHomeLogin;
    return (path) => path !== '' && isClosed(`${basename(root)}/${path}`);
  }
  const toHome = within(root, home);
  if (toHome === undefined) return () => false;
  const prefix = toHome && `${toHome}/`;
  return (path) => path.startsWith(prefix) && isPrivate(path.slice(prefix.length));
}

/** Whether this absolute path is denied by a list of a folder above the workspace, or by an entry that starts at `~`. */
export function isDeniedAbove({ root, settings }: Paths, absolute: string): boolean {
  const { denyPaths = [], borrowed, deniedAbove = [], env } = settings;
  const fromHome = [...denyPaths, ...(borrowed?.denyPaths ?? [])].filter((entry) => entry.startsWith('~/'));
  const homes = env && fromHome.length > 0 ? [userHome(env), realHome(env)] : [];
  const atHome = homes.map((folder) => ({ folder, entries: fromHome.map((entry) => `.${entry.slice(1)}`) }));
  const spellings = [absolute];
  if (fileTraits().looseNames && !onAnotherShare(root, absolute)) attempt(() => spellings.push(finalTarget(absolute)));
  return [...deniedAbove, ...atHome].some(({ folder, entries }) =>
    spellings.flatMap((each) => within(folder, each) ?? []).some(ruleMatcher(entries)),
  );
}

function misreadRefusal(path: string): Failure<'bad-path'> | undefined {
  const name = misreadName(path);
  return name
    ? fail('bad-path', `Windows allows no file named \`${clip(name, 200)}\`. Choose another name.`)
    : undefined;
}

const BY_RULE = "is guarded by Claude Code's settings";

export function createPaths(folder: string, given: PathSettings = {}): Paths {
  const settings = { ...given };
  const root = realpathSync.native(folder);
  let denied = ruleMatcher(settings.denyPaths);
  let readOnly = ruleMatcher(settings.readOnlyPaths);
  const deniedByRule = ruleMatcher(settings.borrowed?.denyPaths);
  const readOnlyByRule = ruleMatcher(settings.borrowed?.readOnlyPaths);
  const isLogin = loginMatcher(root, settings.env);
  const rootName = basename(root);
  const isCredential = inAnySpelling((path) => isCredentialFile(path, rootName) || isLogin(path));
  const isRecord = inAnySpelling((path) => RECORDS.test(path));
  const isProtected = inAnySpelling((path) => PROTECTED.test(path));

  /** The message continues a sentence that starts with the path. */
  function refusal(path: string, access: Access): Failure<PathFailure> | undefined {
    if (access === 'inside') return undefined;
    if (isCredential(path))
      return fail('credential', 'is a credentials file, which no tool opens. Ask the user for what you need from it');
    if (deniedByRule(path)) return fail('denied', `${BY_RULE}, so no tool opens it. Work without it`);
    if (denied(path)) return fail('denied', 'is listed in denyPaths, so no tool opens it. Work without it');
    if (isRecord(path)) return fail('protected', 'is a private record of Acuvo Code');
    if (access === 'read') return undefined;
    if (isProtected(path)) return fail('protected', 'is under .git/ or .acuvo/, which tools cannot change');
    if (readOnlyByRule(path)) return fail('read-only', `${BY_RULE} against changes. Make the change somewhere else`);
    if (readOnly(path)) return fail('read-only', 'is listed in readOnlyPaths. Make the change somewhere else');
    return undefined;
  }

  /** Models make up a root, such as /home/user, before the right path. */
  function pathMeantBy(absolute: string): string | undefined {
    if (isPresent(absolute)) return undefined;
    const parts = absolute.split(sep).slice(-MAX_MEANT_PARTS).filter(Boolean);
    const endings = parts.map((_, index) => parts.slice(index).join('/'));
    return endings.find((path) => isPresent(join(root, path)) && !refusal(path, 'read'));
  }

  function resolvePath(given: string, access: Access, options?: { keepLink?: boolean }): Result<Place, PathFailure> {
    const shown = `\`${clip(given, 200)}\``;
    const typed = resolve(root, withoutNamespace(given));
    if (onAnotherShare(root, typed))
      return fail(
        'outside',
        `${shown} is a device or on a network share. Use a path relative to the workspace's root.`,
      );
    const typedPath = within(root, typed);
    // Before the disk is asked, which would open the device or the stream.
    const typedMisread = misreadRefusal(typedPath ?? '');
    if (typedMisread) return typedMisread;
    let absolute: string;
    try {
      absolute = options?.keepLink ? finalEntry(typed) : finalTarget(typed);
    } catch (error) {
      const cause = errorCode(error) === 'ENOTDIR' ? 'part of it is a file, not a folder' : errorMessage(error);
      return fail('bad-path', `${shown} is not a usable path: ${clip(cause, 200)}.`);
    }
    const path = within(root, absolute);
    if (path === undefined) {
      const how = typedPath === undefined ? 'is' : 'is a link that leads';
      const meant = pathMeantBy(typed);
      const such = meant ? `, such as \`${clip(meant, 200)}\`` : '';
      return fail(
        'outside',
        `${shown} ${how} outside the workspace. Use a path inside it, relative to its root${such}.`,
      );
    }
    const direct = refusal(typedPath ?? path, access);
    if (direct) return fail(direct.kind, `${shown} ${direct.message}.`);
    const linked = refusal(path, access);
    if (linked) return fail(linked.kind, `${shown} leads to \`${path}\`, which ${linked.message}.`);
    return misreadRefusal(path) ?? ok({ absolute, path });
  }

  return {
    root,
    settings,
    resolve: resolvePath,
    hidden: (path) => isCredential(path) || isRecord(path) || denied(path) || deniedByRule(path),
    protect(denyPaths, readOnlyPaths) {
      settings.denyPaths = [...(settings.denyPaths ?? []), ...denyPaths];
      settings.readOnlyPaths = [...(settings.readOnlyPaths ?? []), ...readOnlyPaths];
      denied = ruleMatcher(settings.denyPaths);
      readOnly = ruleMatcher(settings.readOnlyPaths);
    },
  };
}

/** Empty for a file that is missing, or that the model may not read. */
export function readableText(paths: Paths, path: string): string {
  const place = paths.resolve(path, 'read');
  return place.ok ? textOf(place.value.absolute) : '';
}
