/** What a Ruby project depends on. */
import type { PackageSupport } from './eco-types-packages.ts';

/** Its groups are the name and the rest of the line. */
const GEM = /^\s*gem[ (]+['"]([\w.-]+)['"](.*)/gm;

function declared(fileName: string, text: string): Map<string, string> {
  const gems = fileName === 'Gemfile' ? [...text.matchAll(GEM)] : [];
  return new Map(gems.map(([, name = '', version = '']) => [name, version.trim()]));
}

export const packages: PackageSupport = { dependencies: { lockFile: /^Gemfile\.lock$/, declared } };
