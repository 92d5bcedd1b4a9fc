/** How each platform spells paths and treats files. The platform is an argument, so any machine can test all. */
import { posix, win32 } from 'node:path';
import { escapeRegExp } from './core-glob.ts';

export interface FileTraits {
  /** A file usually opens under other spellings of its name, such as another case. One volume may differ. */
  looseNames: boolean;
  /** A file that is open, if only in a virus scanner, cannot be replaced or removed. Nor can a read-only one be replaced. */
  locksFiles: boolean;
  /** Files have owners and permission bits. Otherwise a mode tells only of the read-only attribute. */
  hasModes: boolean;
  /** Anybody may make a symbolic link. */
  hasSymlinks: boolean;
}

const POSIX: FileTraits = { looseNames: false, locksFiles: false, hasModes: true, hasSymlinks: true };
const TRAITS: Record<string, FileTraits> = {
  darwin: { ...POSIX, looseNames: true },
  win32: { looseNames: true, locksFiles: true, hasModes: false, hasSymlinks: false },
};

/** HFS+ passes over these when it compares names. */
const IGNORABLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
/** Names that Windows takes for something else than the file that they spell. */
const MISREAD_NAMES = [
  /[<>:"|?*]/, // a stream, a wildcard or a redirection
  /[^ -\uffff]/, // a control character
  /[. ]$/, // the same name without that ending
  /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)/i, // a device
];
/** On macOS, these folders at the top of the disk are links into `/private`. */
const PRIVATE_PREFIX = /^\/private(?=\/(?:var|tmp|etc)(?:\/|$))/;

export function fileTraits(platform: string = process.platform): FileTraits {
  return TRAITS[platform] ?? POSIX;
}

export function pathRules(platform: string = process.platform): typeof posix {
  return platform === 'win32' ? win32 : posix;
}

/** A path of this platform as it is stored, shown and matched: with `/`. */
export function withSlashes(path: string, platform: string = process.platform): string {
  return platform === 'win32' ? path.replaceAll('\\', '/') : path;
}

/** The same text for all spellings that may open one file. Short names are not among them: only the disk knows those. */
export function foldedPath(path: string, platform: string = process.platform): string {
  if (!fileTraits(platform).looseNames) return path;
  // Lower case alone would keep `ſ` apart from `s`, and `ß` from `ss`.
  const caseless = path.replace(IGNORABLE, '').normalize('NFD').toLowerCase().toUpperCase().toLowerCase();
  return caseless.replaceAll('ς', 'σ').normalize();
}

/** Takes `\\?\` or `\\.\` off a path to a drive or a share. A path to a device keeps it. */
export function withoutNamespace(path: string, platform: string = process.platform): string {
  if (platform !== 'win32') return path;
  return path.replace(/^[\\/]{2}[?.][\\/](?=[a-z]:[\\/])/i, '').replace(/^[\\/]{2}[?.][\\/]UNC[\\/]/i, '\\\\');
}

/** Also true of a device. On Windows, merely looking at `\\host\share` logs in to that host. */
export function onAnotherShare(root: string, absolute: string, platform: string = process.platform): boolean {
  const share = (path: string): string => win32.parse(path).root.toLowerCase();
  return platform === 'win32' && /^[\\/]{2}/.test(absolute) && share(absolute) !== share(root);
}

/** The first name in a root-relative path that Windows would take for another file, a stream of one, or a device. */
export function misreadName(path: string, platform: string = process.platform): string | undefined {
  if (platform !== 'win32') return undefined;
  return path.split('/').find((name) => MISREAD_NAMES.some((pattern) => pattern.test(name)));
}

/** Reads `/c/Users`, as Git Bash and Claude Code spell `C:/Users`. */
export function fromPosixDrive(path: string, platform: string = process.platform): string {
  return platform === 'win32' ? path.replace(/^\/([a-z])(?:\/|$)/i, (_, drive) => `${drive.toUpperCase()}:/`) : path;
}

/** An unescaped `file:` address with its drive, if it has one, in upper case. Programs differ in that. */
export function withUpperDrive(address: string): string {
  return address.replace(/(?<=^file:\/\/\/)[a-z](?=:)/, (drive) => drive.toUpperCase());
}

/** Where an absolute path lies in a folder that mirrors all disks. `C:\a` is at `C\a`, and `\\host\a` at `UNC\host\a`. */
export function mirroredPath(base: string, absolute: string, platform: string = process.platform): string {
  if (platform !== 'win32') return base + absolute;
  return win32.join(base, absolute.replace(/^[\\/]{2}/, 'UNC\\').replace(/^([a-z]):/i, '$1'));
}

/** Takes back `mirroredPath`. A path that is not in `base` stays as it is. */
export function unmirroredPath(base: string, path: string, platform: string = process.platform): string {
  if (!withSlashes(path, platform).startsWith(withSlashes(base, platform))) return path;
  const inside = path.slice(base.length);
  if (platform !== 'win32') return inside;
  return win32
    .normalize(inside)
    .replace(/^\\UNC\\/, '\\\\')
    .replace(/^\\([a-z])(?:\\|$)/i, '$1:\\');
}

/** Finds a real folder's absolute path in a text, in each spelling that programs write. */
export function folderPattern(folder: string, platform: string = process.platform): RegExp {
  const flags = fileTraits(platform).looseNames ? 'gi' : 'g';
  const spellings = new Set([folder]);
  if (platform === 'darwin') {
    spellings.add(folder.replace(PRIVATE_PREFIX, ''));
    for (const each of [...spellings]) spellings.add(each.normalize('NFC')).add(each.normalize('NFD'));
  }
  if (platform === 'win32') for (const separator of ['/', '\\\\']) spellings.add(folder.replaceAll('\\', separator));
  const separators = platform === 'win32' ? '/\\\\' : '/';
  const choices = [...spellings].map(escapeRegExp).join('|');
  return new RegExp(`(?<![\\w.-])(?:${choices})(?=[${separators}\\s'":;,)<]|$)`, flags);
}

/** `path` with the separator of `example`, which `folderPattern` found: `\`, `/`, or `\\` as in JSON and Python. */
export function spelledLike(path: string, example: string, platform: string = process.platform): string {
  if (platform !== 'win32') return path;
  const separator = /[^\\/](\\\\|\\|\/)/.exec(example)?.[1] ?? '\\';
  return path.replaceAll('\\', separator);
}
