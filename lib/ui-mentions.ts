/** The paths that Tab offers after an `@`. */
import type { Option } from './core-person.ts';
import type { Paths } from './workspace-path.ts';
import { listFolder, walkTree } from './workspace-walk.ts';

const MAX_OPTIONS = 200;

const mention = (path: string): Option => ({ label: /\s/.test(path) ? `@"${path}"` : `@${path}` });

/** The entries of the typed folder whose paths start with the text. */
function entriesStarting(paths: Paths, typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const resolved = paths.resolve(folder || '.', 'read');
  if (!resolved.ok) return [];
  const listing = listFolder(paths, resolved.value.path);
  if (!listing.ok) return [];
  return listing.value
    .map(({ name, kind }) => `${folder}${name}${kind === 'folder' ? '/' : ''}`)
    .filter((path) => path.toLowerCase().startsWith(typed.toLowerCase()));
}

function filesHolding(paths: Paths, typed: string): string[] {
  const { files } = walkTree(paths.root);
  return files.filter((path) => path.toLowerCase().includes(typed.toLowerCase()) && !paths.hidden(path));
}

/** The entries of the typed folder that start so; failing that, any file whose path holds the text. */
export function mentionsOf(paths: Paths, word: string): Option[] {
  const typed = word.replace(/^@"?/, '');
  const entries = entriesStarting(paths, typed);
  const found = entries.length > 0 ? entries : filesHolding(paths, typed);
  return found.slice(0, MAX_OPTIONS).map(mention);
}
