/** The files that a command names: globs are expanded, and every path is held to the workspace's rules. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Word } from './command-parse.ts';
import type { CommandPolicy } from './command-policy.ts';
import { globToRegExp } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, compareText } from './core-text.ts';
import type { CommandPlace } from './eco-types-commands.ts';
import { entriesOf } from './sys-file.ts';
import { within } from './sys-path.ts';
import { pathsInArgument, topOfPath } from './sys-platform-arguments.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { type Access, isDeniedAbove, type Paths } from './workspace-path.ts';

/** Where a command is being judged. */
export interface CommandSite {
  policy: CommandPolicy;
  cwd: string;
  /** Inside a package script, which a real shell will run. */
  script: boolean;
  /** The command will be confined, so the project's own scripts need not be understood. */
  sandboxed: boolean;
  /** Package scripts will be given to an `sh`, although the system's own shell is cmd.exe. */
  prefersSh?: true;
}

const MAX_GLOB_FOLDERS = 20_000;
const MAX_GLOB_CHARS = 1000;
const MAX_STARS = 5;
const MAX_PATH_CHARS = 4096;
const DEVICES = /^\/dev\/(?:null|stdout|stderr)$/;

/** `cwd` and its parents up to the repository root, nearest first. */
export function foldersAbove({ policy, cwd }: Pick<CommandSite, 'policy' | 'cwd'>): string[] {
  const below: string[] = [];
  for (let at = cwd; within(policy.paths.root, at); at = dirname(at)) below.push(at);
  return [...below, ...policy.folders];
}

/** The site as the adapters see it. */
export function placeOf(site: Pick<CommandSite, 'policy' | 'cwd'>): CommandPlace {
  return { root: site.policy.paths.root, cwd: site.cwd, folders: foldersAbove(site), env: site.policy.env };
}

/** Matches in a fixed order. As in a shell, a wildcard passes over names that start with a dot. */
function expandGlob(glob: string, cwd: string): Result<string[], 'refused'> {
  // Matching takes time that grows with a name's length to the power of its stars.
  if (glob.length > MAX_GLOB_CHARS || glob.split('/').some((part) => part.split(/\*+/).length > MAX_STARS + 1))
    return fail('refused', `\`${clip(glob, 60)}\` is too intricate for a glob. Simplify it, or quote it if it is none`);
  const found = new Set<string>();
  let visits = 0;
  const walk = (prefix: string, [part, ...rest]: string[]): void => {
    if (part === undefined) {
      const path = prefix.slice(0, -1);
      if (existsSync(resolve(cwd, path))) found.add(path);
      return;
    }
    if (!/[*?[{]/.test(part)) {
      const unescaped = part.replace(/\\(.)/gs, '$1');
      walk(`${prefix}${unescaped}/`, rest);
      return;
    }
    visits++;
    if (visits > MAX_GLOB_FOLDERS) return;
    const spansFolders = part === '**' && rest.length > 0;
    const pattern = globToRegExp(part.replace(/\*+/g, '*'));
    if (spansFolders) walk(prefix, rest);
    for (const entry of entriesOf(resolve(cwd, prefix))) {
      if (entry.name.startsWith('.') && !part.startsWith('.')) continue;
      const path = `${prefix}${entry.name}/`;
      if (!spansFolders && pattern.test(entry.name)) walk(path, rest);
      if (spansFolders && entry.isDirectory() && entry.name !== 'node_modules') walk(path, [part, ...rest]);
    }
  };
  walk('', glob.split('/'));
  if (visits > MAX_GLOB_FOLDERS) return fail('refused', `\`${glob}\` spans over 20,000 folders. Narrow it`);
  return ok([...found].sort(compareText));
}

/** Nothing for a glob that is too costly. */
export function pathsMatching(glob: string, folder: string): string[] {
  const found = expandGlob(glob, folder);
  return found.ok ? found.value : [];
}

/** The arguments that a program would receive. A glob that matches nothing is passed on as written. */
export function expandWords(words: readonly Word[], cwd: string): Result<string[], 'refused'> {
  const groups: string[][] = [];
  for (const { text, glob } of words) {
    const matches = glob ? expandGlob(glob, cwd) : ok([]);
    if (!matches.ok) return matches;
    groups.push(matches.value.length > 0 ? matches.value : [text]);
  }
  return ok(groups.flat());
}

/** The system follows a link before it applies `..`, so each stretch up to a `..` is resolved on its own. */
function resolveFrom(site: CommandSite, typed: string, access: Access): ReturnType<Paths['resolve']> {
  const path = withSlashes(typed);
  const stretches = path.length > MAX_PATH_CHARS ? [path] : path.split(/\/(?=\.\.(?:\/|$))/);
  let at = site.cwd;
  for (const stretch of stretches.slice(0, -1)) {
    const step = site.policy.paths.resolve(resolve(at, stretch || '/'), 'inside');
    if (!step.ok && step.kind === 'outside' && within(site.policy.paths.root, resolve(at, stretch)) !== undefined)
      return step;
    at = step.ok ? step.value.absolute : resolve(at, stretch || '/');
  }
  const absolute = resolve(at, stretches.at(-1) as string);
  // The path as typed makes the clearer message, wherever it means the same.
  const same = resolve(site.policy.paths.root, path) === absolute;
  return site.policy.paths.resolve(same ? path : (within(site.policy.paths.root, absolute) ?? absolute), access);
}

/** Where a path that may be read really leads. */
export function realPath(site: CommandSite, path: string): Result<string, 'refused'> {
  const place = resolveFrom(site, path, 'read');
  return place.ok ? ok(place.value.absolute) : fail('refused', place.message.replace(/\.$/, ''));
}

/** Why this path may not be used so, if it may not. */
export function pathRefusal(site: CommandSite, path: string, access: Access): string | undefined {
  if (DEVICES.test(path)) return undefined;
  const place = resolveFrom(site, path, access);
  return place.ok ? undefined : place.message.replace(/\.$/, '');
}

function argumentRefusal(site: CommandSite, text: string): string | undefined {
  const top = topOfPath(text);
  if (DEVICES.test(text) || (top !== undefined && !existsSync(resolve(site.cwd, top)))) return undefined;
  const place = resolveFrom(site, text, 'read');
  if (place.ok || place.kind === 'bad-path') return undefined;
  const absolute = resolve(site.cwd, text);
  if (place.kind === 'outside') {
    // A package's scripts share configs and tools with the rest of their repository.
    const shared = within(site.policy.folders.at(-1) as string, absolute);
    const linked = within(site.policy.paths.root, absolute) !== undefined && !shared?.includes('node_modules/');
    const { paths } = site.policy;
    const isOpen = shared !== undefined && !paths.hidden(shared) && !isDeniedAbove(paths, absolute);
    if (site.script && isOpen && !linked) return undefined;
  } else if (!/^\.|\//.test(text) && !existsSync(absolute)) return undefined; // A word such as `config.env`.
  return place.message.replace(/\.$/, '');
}

/** Holds whatever could be a path in each argument to the workspace's rules. */
export function argumentsRefusal(site: CommandSite, args: readonly string[]): string | undefined {
  for (const arg of new Set(args)) {
    for (const part of pathsInArgument(arg)) {
      const refusal = part === '' || part.startsWith('-') ? undefined : argumentRefusal(site, part);
      if (refusal) return refusal;
    }
  }
  return undefined;
}
