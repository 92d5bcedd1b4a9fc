/** What a change did to the dependencies that are installed once, and so are the same in every copy. */
import { basename, dirname } from 'node:path';
import { runStep } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { isManifest } from './eco-files.ts';
import { PACKAGE_SUPPORTS } from './eco-patterns.ts';
import type { Dependencies } from './eco-types-packages.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';
import { placeOfFolder } from './verdict-packages.ts';

const KINDS: readonly Dependencies[] = PACKAGE_SUPPORTS.flatMap(({ dependencies }) => dependencies ?? []);
const MAX_ANSWER_CHARS = 100_000;

function declaredIn(
  { path, before, after }: ChangedPath,
  kind: Dependencies,
): Record<'before' | 'after', Map<string, string>> {
  const read = (bytes: Buffer | null): Map<string, string> => kind.declared(basename(path), textIn(bytes));
  return { before: read(before), after: read(after) };
}

/** The dependencies that are now asked for in another version, or the lock file if only that says so. */
export function upgradesIn(changed: readonly ChangedPath[]): string[] {
  const manifests = changed.filter(({ path }) => isManifest(path));
  return KINDS.flatMap((kind) => {
    if (manifests.length === 0)
      return changed.filter(({ path, before }) => before && kind.lockFile.test(basename(path))).map(({ path }) => path);
    return manifests.flatMap((manifest) => {
      const { before, after } = declaredIn(manifest, kind);
      return [...after].flatMap(([name, version]) => (before.has(name) && before.get(name) !== version ? [name] : []));
    });
  });
}

/** The dependencies that the change declares, and that are not installed. */
export async function missingDependencies(
  changed: readonly ChangedPath[],
  settings: CommandSettings,
): Promise<string[]> {
  const missing: string[] = [];
  for (const manifest of changed.filter(({ path }) => isManifest(path))) {
    const place = placeOfFolder(settings.policy, dirname(manifest.path));
    const run = async (argv: string[]): Promise<string> => {
      const step = { text: argv.join(' '), argv, cwd: place.path, env: {}, kind: 'look' as const };
      const result = await runStep(step, { ...settings, maxChars: MAX_ANSWER_CHARS, spillFile: () => undefined });
      return result.head;
    };
    for (const kind of KINDS) {
      const { before, after } = declaredIn(manifest, kind);
      const added = [...after.keys()].filter((name) => !before.has(name));
      if (kind.missing && added.length > 0) missing.push(...(await kind.missing(added, place, run)));
    }
  }
  return missing;
}
