/** Reads `denyPaths` and `readOnlyPaths` as people type them, since an entry that matches nothing protects nothing. */
import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';

/** An absolute entry that lies in the workspace, as seen from its root. Either may be reached through a link. */
function fromRoot(entry: string, root: string): string[] {
  const parts = isAbsolute(entry) ? entry.split('/') : [];
  for (let count = 1; count <= parts.length; count++) {
    const folder = `${parts.slice(0, count).join('/')}/`;
    if (!existsSync(folder)) break;
    const path = relative(root, realpathSync.native(folder)).replaceAll(sep, '/');
    if (/^\.\.(?:\/|$)/.test(path) || isAbsolute(path)) continue;
    const inside = [path, ...parts.slice(count)].filter(Boolean).join('/');
    // In a workspace at `/app`, that entry means its own folder `app`.
    return inside ? [`./${inside}`] : [];
  }
  return [];
}

/** Each entry with its other readings: a backslash may be an escape or Windows' separator, and `é` has two forms. */
export function pathEntries(typed: readonly string[], root: string, home: string): string[] {
  const entries = typed
    .flatMap((entry) => [entry, entry.trim().replaceAll('\\', '/')])
    .flatMap((entry) => [entry, entry.normalize('NFC'), entry.normalize('NFD')]);
  const near = [...new Set(entries)].flatMap((entry) =>
    fromRoot(
      entry.replace(/^~(?=\/)/, () => home.replaceAll(sep, '/')),
      root,
    ),
  );
  return [...new Set([...entries, ...near])].filter(Boolean);
}
