/**
 * What tools make, and people do not. Each question has its own kinds of name, because a wrong guess costs something
 * different in each: a missed notice in one, a file that cannot be brought back in another.
 */
import { basename, dirname } from 'node:path';
import { project as other } from './eco-other-project.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { GeneratedNames, Names } from './eco-types-project.ts';

/** What belongs to no one language. */
const COMMON: GeneratedNames = {
  caches: ['.hg', '.svn', '.jj'],
  markers: ['CACHEDIR.TAG'],
  packageCaches: ['.cache', '.tmp'],
  built: ['dist', 'build', 'out'],
  vendored: ['vendor', 'deps', 'third_party'],
  rebuildable: [
    /^(?:dist|build|out|coverage|vendor)$/,
    /^(?:logs?|te?mp)$/,
    /\.(?:log|tmp|pid)$/,
    // Hidden files and folders, and caches
    /^\.\w/,
    /^\w*cache_*$/,
  ],
  byproducts: [/\.(?:log|tmp|pid|out|exe)$/, /\.(?:sw.|DS_Store)$/, /\.\w*cache$/, /^\.?coverage/, /^junit/],
};

const OUTPUT_FOLDER = /^(?:test[-_]?)?(?:out|outputs?|results?|reports?|te?mp|logs?)$/i;
const HIDDEN_CACHE = /^\.[\w-]*cache$/;

function rowsOf(...kinds: (keyof GeneratedNames)[]): Names {
  const tables = [COMMON, other.generated, ...ECOSYSTEMS.map(({ project }) => project.generated)];
  return tables.flatMap((table) => kinds.flatMap((kind) => table?.[kind] ?? []));
}

/** Pools the rows on first use, since a walk asks about every name that it meets. */
function matcherOf(...kinds: (keyof GeneratedNames)[]): (name: string) => boolean {
  let names: Set<string> | undefined;
  let patterns: RegExp[] = [];
  return (name) => {
    if (!names) {
      const rows = rowsOf(...kinds);
      names = new Set(rows.filter((row) => typeof row === 'string'));
      patterns = rows.filter((row) => typeof row !== 'string');
    }
    return names.has(name) || (patterns.length > 0 && patterns.some((pattern) => pattern.test(name)));
  };
}

const isCache = matcherOf('caches');
const isVendoredName = matcherOf('vendored');
const isVendoredParent = matcherOf('vendoredIn');
const isBuiltFolder = matcherOf('built');
const isBuildTree = matcherOf('buildTrees');
const isRebuildableInLowerCase = matcherOf('bulky', 'rebuildable');

// These hold in every project, whatever it ignores.

/** A folder that is never listed, searched or saved. */
export const isToolFolder = matcherOf('installed', 'caches');
/** A file that makes its folder such a one. */
export const isToolMarker = matcherOf('markers');
export const toolMarkers = (): string[] => rowsOf('markers').filter((row) => typeof row === 'string');
/** An entry among installed packages that is no part of them. */
export const isPackageCache = matcherOf('packageCaches');
/** Whether a relative path lies in a folder of build output. */
export const isBuilt = (path: string): boolean => path.split('/').slice(0, -1).some(isBuiltFolder);

// Ask these only about something that the project ignores.

export const isBulky = matcherOf('bulky');
/** A folder that a build or a test run fills again with no network. `out` is as often a folder of results. */
export const isMadeByBuild = (name: string): boolean =>
  isDisposable(name) || name === 'coverage' || (isBuiltFolder(name) && name !== 'out') || isBuildTree(name);
/** A folder that tests and scripts write to, though what is in it may be worth keeping. */
export const isOutputFolder = (name: string): boolean => OUTPUT_FOLDER.test(name);
export const isByproduct = matcherOf('byproducts');
export const isRebuildable = (name: string): boolean => isRebuildableInLowerCase(name.toLowerCase());
export const isVendored = (path: string): boolean =>
  isVendoredName(basename(path)) || isVendoredParent(basename(dirname(path)));
export const isDisposable = (name: string): boolean => isCache(name) || HIDDEN_CACHE.test(name);
