/** The paths that Tab offers after an `@`. */
import type { Option } from './core-person.ts';
import type { Paths } from './workspace-path.ts';
import { listFolder, walkTree } from './workspace-walk.ts';

const MAX_OPTIONS = 200;

const mention = (path: string): Option => ({ label: /\s/.test(path) ? `@"${path}"` : `@${path}` });

/** The entries of the typed folder that start so; failing that, any file whose path holds the text. */
export function mentionsOf(paths: Paths, word: string): Option[] {
  const typed = word.replace(/^@"?/, '');
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const place = paths.resolve(folder || '.', 'read');
  const listing = place.ok ? listFolder(paths, place.value.path) : place;
  const near = (listing.ok ? listing.value : [])
    .map(({ name, kind }) => `${folder}${name}${kind === 'folder' ? '/' : ''}`)
    .filter((path) => path.toLowerCase().startsWith(typed.toLowerCase()));
  const anywhere = (): string[] =>
    walkTree(paths.root).files.filter(
      (path) => path.toLowerCase().includes(typed.toLowerCase()) && !paths.hidden(path),
    );
  return (near.length > 0 ? near : anywhere()).slice(0, MAX_OPTIONS).map(mention);
}
