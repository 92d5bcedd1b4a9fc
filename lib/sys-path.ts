/** How paths stand to each other. Nothing here looks at the disk. */
import { posix, win32 } from 'node:path';

/** `absolute` as seen from `root`, with `/`, or `undefined` when it lies outside. */
export function within(root: string, absolute: string, platform: string = process.platform): string | undefined {
  const { relative, sep, isAbsolute } = platform === 'win32' ? win32 : posix;
  const path = relative(root, absolute);
  const leaves = path === '..' || path.startsWith(`..${sep}`) || isAbsolute(path);
  return leaves ? undefined : path.split(sep).join('/');
}

/** The folders above a root-relative path, outermost first. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let at = path.indexOf('/'); at > 0; at = path.indexOf('/', at + 1)) parents.push(path.slice(0, at));
  return parents;
}
