/** For toolchains whose test command exists in every project, and is a build where there are no tests. */
import type { SuitePlace } from './eco-types-tests.ts';

export interface CompiledProject {
  /** The name of the file that declares a package. */
  manifest: string;
  source: RegExp;
  /** `file` is relative to the place. */
  holdsTests(file: string): boolean;
}

/** With no tests the build is still worth running, unless this is a side package, such as a fuzzer's. */
export function isWorthBuilding(place: SuitePlace, { manifest, source, holdsTests }: CompiledProject): boolean {
  const packages = place.upwards.filter((folder) => folder.has(manifest));
  const files = place.filesMatching(source);
  const isSidePackage = place.path !== place.root && packages.length > 1;
  if (isSidePackage && !files.some(holdsTests)) return false;
  return place.has(manifest) || (packages.length > 0 && files.length > 0);
}
