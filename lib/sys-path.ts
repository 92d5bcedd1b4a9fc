/** How paths stand to each other. Nothing here looks at the disk. */
import { pathRules, withSlashes } from './sys-platform-paths.ts';

/** `absolute` as seen from `root`, with `/`, or `undefined` when it lies outside. */
export function within(root: string, absolute: string, platform: string = process.platform): string | undefined {
  const { relative, sep, isAbsolute } = pathRules(platform);
  const path = relative(root, absolute);
  const leaves = path === '..' || path.startsWith(`..${sep}`) || isAbsolute(path);
  return leaves ? undefined : path.split(sep).join('/');
}

/** The way from one absolute path to another, with `/`. To another drive it is the absolute path. */
export function pathFrom(folder: string, absolute: string, platform: string = process.platform): string {
  return withSlashes(pathRules(platform).relative(folder, absolute), platform);
}

/** The folders above a root-relative path, outermost first. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let at = path.indexOf('/'); at > 0; at = path.indexOf('/', at + 1)) parents.push(path.slice(0, at));
  return parents;
}

/** Puts `home` in the place of the `~` in `~/notes`. */
export function expandHome(path: string, home: string): string {
  return path.startsWith('~/') ? home + path.slice(1) : path;
}
