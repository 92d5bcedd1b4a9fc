/** Finds and reads the files that people write for a model: rules, skills, commands and roles. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { atHome } from './config-agents.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { isHomeLogin } from './eco-credentials.ts';
import { decodeText, encodingOf, isBinary } from './edit-text.ts';
import { decodeUtf8, namesIn, readBytes } from './sys-file.ts';
import { foldersUpToRepository, userHome } from './sys-folders.ts';
import { pathFrom, within } from './sys-path.ts';
import { createPaths, isDeniedAbove, type Paths, realHome } from './workspace-path.ts';

export interface SetupPath {
  path: string;
  /** The folder that its links and imports must stay in. The user's own files have none. */
  boundary: string | undefined;
}

const MAX_FILE_BYTES = 10_000_000;
const GIT_FOLDER = /(?:^|\/)\.git\//i;
const MAX_DEPTH = 5;
const MAX_FOLDERS = 500;

/** A text file that is bound for the model. It must lie in `repository`, and be nothing that the model may not read. */
export function readProse(paths: Paths, repository: string, file: string): Result<string> {
  const place = (repository === paths.root ? paths : createPaths(repository)).resolve(file, 'read');
  if (!place.ok && place.kind === 'outside') return fail(place.kind, 'is a link that leads outside the project');
  if (!place.ok && place.kind === 'bad-path') return fail(place.kind, 'is a link that leads nowhere');
  const isHidden = (absolute: string) => {
    const path = within(paths.root, absolute);
    return path === undefined ? isDeniedAbove(paths, absolute) : paths.hidden(path);
  };
  if (!place.ok || isHidden(file) || isHidden(place.value.absolute))
    return fail('denied', 'is, or leads to, a credentials file or one listed in denyPaths');
  if (GIT_FOLDER.test(place.value.path)) return fail('denied', "is, or leads to, one of git's own files");
  const bytes = readBytes(place.value.absolute, MAX_FILE_BYTES);
  if (!bytes.ok) return bytes;
  if (isBinary(bytes.value)) return fail('binary', 'is not text');
  const text = encodingOf(bytes.value) === 'utf-8' ? decodeUtf8(bytes.value) : ok(decodeText(bytes.value));
  if (!text.ok) return text;
  return ok(text.value.replaceAll('\r\n', '\n').trim());
}

/** The user's own links may lead anywhere but to a login. */
export function readSetupFile(paths: Paths, { path, boundary }: SetupPath): Result<string> {
  if (boundary) return readProse(paths, boundary, path);
  if (!existsSync(path)) return fail('missing', 'is a link that leads nowhere');
  const real = realpathSync.native(path);
  const fromHome = within(realHome(paths.settings.env ?? {}), real);
  if (fromHome && isHomeLogin(fromHome)) return fail('denied', 'is, or leads to, a credentials file');
  return readProse(paths, dirname(dirname(real)), real);
}

/** The path as the user would name it. */
export function shownPath({ root, settings }: Paths, { path, boundary }: SetupPath): string {
  if (boundary) return pathFrom(root, path);
  const fromHome = within(userHome(settings.env ?? {}), path);
  return fromHome ? `~/${fromHome}` : path;
}

/** Those that exist, the nearest first: in the workspace, in its parents in the repository, then in the user's home. */
export function setupFolders(paths: Paths, shared: readonly string[], own: readonly string[]): SetupPath[] {
  const { env } = paths.settings;
  const folders = foldersUpToRepository(paths.root);
  const ownPaths = env ? own.map((name) => atHome(env, name)) : [];
  const sharedPaths = folders.flatMap((folder) => shared.map((name) => join(folder, name)));
  return [...new Set([...sharedPaths, ...ownPaths])]
    .filter((path) => existsSync(path))
    .map((path) => ({ path, boundary: ownPaths.includes(path) ? undefined : folders.at(-1) }));
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/**
 * The files in `top` and the folders below it, as paths from `top`, the shallowest first. Links are followed, each
 * folder once. Nothing is looked for below a folder that holds a `lastFile`.
 */
export function filesBelow(top: string, lastFile?: RegExp): string[] {
  const files: string[] = [];
  const visited = new Set<string>();
  const prefixes = isFolder(top) ? [''] : [];
  // The loop also visits what is added during it.
  for (const prefix of prefixes) {
    const real = realpathSync.native(join(top, prefix));
    if (visited.has(real) || visited.size >= MAX_FOLDERS) continue;
    visited.add(real);
    const names = namesIn(real).filter((name) => !name.startsWith('.'));
    const last = prefix ? names.find((name) => lastFile?.test(name)) : undefined;
    for (const name of last ? [last] : names.sort(compareText)) {
      if (!isFolder(join(real, name))) files.push(prefix + name);
      else if (prefix.split('/').length <= MAX_DEPTH) prefixes.push(`${prefix}${name}/`);
    }
  }
  return files;
}
