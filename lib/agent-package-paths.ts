/** Makes the `denyPaths` and `readOnlyPaths` of the packages in a workspace hold, each from its own folder. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { readProjectConfig } from './config-file.ts';
import { pathEntries } from './config-paths.ts';
import type { Log } from './core-event.ts';
import { within } from './sys-path.ts';
import { realHome } from './workspace-path.ts';

const noFiles = (): Set<string> => new Set();

/** An entry of the package at `path`, as seen from the workspace. A bare name still matches at any depth. */
function fromWorkspace(path: string, entry: string): string {
  if (entry.startsWith('~/')) return entry;
  const trimmed = entry.replace(/\/+$/, '');
  return trimmed.includes('/') ? `./${path}/${trimmed.replace(/^\.?\//, '')}` : `./${path}/**/${trimmed}`;
}

/** `folders` are those that hold an `.acuvo`. Each config is read once. */
export function guardPackages({ live, scope }: Setup, folders: Iterable<string>, log: Log | undefined): void {
  const done = scope.once(noFiles);
  const home = realHome(live.settings.env ?? {});
  for (const folder of folders) {
    const path = within(live.root, folder);
    const file = join(folder, '.acuvo', 'config.json');
    if (!path || within(home, folder) === '' || done.has(file) || !existsSync(file)) continue;
    done.add(file);
    const read = readProjectConfig(file, `${path}/.acuvo/config.json`);
    if (!read.ok) {
      live.protect([`./${path}`], []);
      log?.add({ type: 'notice', text: `${read.message} Until it is mended, no tool opens ${path}/.` });
      continue;
    }
    const entriesOf = (typed: readonly string[] = []): string[] =>
      pathEntries(typed, join(live.root, path), home).map((entry) => fromWorkspace(path, entry));
    live.protect(entriesOf(read.value.config.denyPaths), entriesOf(read.value.config.readOnlyPaths));
  }
}
