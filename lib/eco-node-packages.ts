/** What a Node package depends on, and the checks that it has besides its test script. */
import { dirname } from 'node:path';
import { dig, isObject, parseJson } from './core-json.ts';
import { quote } from './core-text.ts';
import { scriptBodies, scriptNames } from './eco-node-package.ts';
import type { PackageSupport } from './eco-types-packages.ts';
import type { SuitePlace } from './eco-types-tests.ts';

const TYPE_CHECK_SCRIPT = /^(?:type-?check|check[-:]types|types:check|test:types|tsc)$/;
const NODE_RUNNER = /\b(?:node|tsx) [^&|;]*?--test(?= |$)/;
const STYLE_CHECKERS = [
  'eslint',
  'xo',
  'standard',
  'semistandard',
  'prettier',
  'biome',
  'oxlint',
  'jshint',
  'stylelint',
];

const hasInstalled = (place: SuitePlace, path: string): boolean =>
  place.upwards.some((folder) => folder.has(`node_modules/${path}`));

function typeChecks(place: SuitePlace): string[] {
  const script = scriptNames(place.path).find((name) => TYPE_CHECK_SCRIPT.test(name));
  if (script) return [`npm run ${script}`];
  const buildChecksTypes = scriptBodies(place.path, 'build').some((body) => /tsc\b/.test(body));
  return place.has('tsconfig.json') && hasInstalled(place, '.bin/tsc') && !buildChecksTypes ? ['npx tsc --noEmit'] : [];
}

function commandForTest(place: SuitePlace, file: string): string | undefined {
  const namesIt = (body: string): boolean =>
    body.includes(file) || (file.includes('/') && body.includes(dirname(file)));
  const script = scriptNames(place.path).find(
    (name) => /^test:(?!.*(?:watch|update))[\w:-]+$/.test(name) && scriptBodies(place.path, name).some(namesIt),
  );
  if (script) return `npm run ${script}`;
  if (!/['"]node:test['"]/.test(place.read(file))) return undefined;
  // The options of the project's own command are what makes its TypeScript run.
  const runner = scriptBodies(place.path, 'test')
    .map((body) => NODE_RUNNER.exec(body)?.[0])
    .find(Boolean);
  return runner || file.endsWith('js') ? `${runner ?? 'node --test'} ${quote(file)}` : undefined;
}

function declared(fileName: string, text: string): Map<string, string> {
  const manifest = fileName === 'package.json' ? parseJson(text) : undefined;
  const lists = ['dependencies', 'devDependencies'].map((field) => dig(manifest, field)).filter(isObject);
  return new Map(lists.flatMap((list) => Object.entries(list).map(([name, version]) => [name, String(version)])));
}

export const packages: PackageSupport = {
  packageName: /^\s*\{[^{]*?"name"\s*:\s*"([^"]+)"/,
  typeChecks,
  builds: (place) => (scriptNames(place.path).includes('build') ? ['npm run build'] : []),
  commandForTest,
  webApps: async () => (await import('./eco-node-web.ts')).webApps,
  styleCheckers: STYLE_CHECKERS.map((name) => `node_modules/.bin/${name}`),
  dependencies: {
    lockFile: /^(?:package-lock\.json|pnpm-lock\.yaml|(?:yarn|bun)\.lock)$/,
    declared,
    async missing(names, place) {
      // Plug'n'Play keeps packages in archives.
      if (place.upwards.some((folder) => folder.has('.pnp.cjs'))) return [];
      return names.filter((name) => !hasInstalled(place, name));
    },
  },
};
