/** What a Composer package depends on. */
import { dig, isObject, parseJson } from './core-json.ts';
import type { PackageSupport } from './eco-types-packages.ts';

/** PHP itself and its extensions have no vendor in their names. */
function declared(fileName: string, text: string): Map<string, string> {
  const manifest = fileName === 'composer.json' ? parseJson(text) : undefined;
  const entries = ['require', 'require-dev']
    .map((field) => dig(manifest, field))
    .filter(isObject)
    .flatMap(Object.entries);
  return new Map(entries.flatMap(([name, version]) => (name.includes('/') ? [[name, String(version)]] : [])));
}

export const packages: PackageSupport = {
  dependencies: {
    lockFile: /^composer\.lock$/,
    declared,
    // With no vendor folder, the packages are the system's.
    missing: async (names, place) => (place.has('vendor') ? names.filter((name) => !place.has(`vendor/${name}`)) : []),
  },
};
