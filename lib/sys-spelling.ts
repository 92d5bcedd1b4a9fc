/** The one spelling of a name that the disk has, where it opens under others too: another case, another form of `é`, a short name. */
import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileTraits } from './sys-platform-paths.ts';

/** The path's last name as its folder lists it. A link is not followed. A name that opens nothing stays as it is. */
export function storedName(path: string): string {
  const name = basename(path);
  if (!fileTraits().looseNames) return name;
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return name;
  if (!stats.isSymbolicLink()) return basename(realpathSync.native(path));
  const folder = dirname(path);
  const names = readdirSync(folder);
  if (names.includes(name)) return name;
  const isSame = (other: string): boolean =>
    lstatSync(join(folder, other), { bigint: true, throwIfNoEntry: false })?.ino === stats.ino;
  return names.find(isSame) ?? name;
}

/** Whether the path opens only because the disk takes it for an entry that is spelled otherwise. */
export function isOtherSpelling(path: string): boolean {
  try {
    return fileTraits().looseNames && storedName(path) !== basename(path);
  } catch {
    return false;
  }
}

/** A root-relative path with each name as the disk has it. */
export function storedPath(root: string, path: string): string {
  const stored: string[] = [];
  for (const name of path.split('/')) {
    const absolute = join(root, ...stored, name);
    stored.push(isOtherSpelling(absolute) ? storedName(absolute) : name);
  }
  return stored.join('/');
}

/** Whether the volume that holds this file, whose name has lower-case letters, ignores case. */
export function ignoresCaseAt(file: string): boolean {
  return fileTraits().looseNames && existsSync(join(dirname(file), basename(file).toUpperCase()));
}
