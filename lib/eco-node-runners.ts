/** JavaScript's test runners, and what npm and Node say when a suite cannot start. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { TestReport } from './core-check.ts';
import { dig, parseJson } from './core-json.ts';
import { scriptBodies } from './eco-node-package.ts';
import { ava } from './eco-node-runners-ava.ts';
import { bun } from './eco-node-runners-bun.ts';
import { jest, vitest } from './eco-node-runners-jest.ts';
import { mocha } from './eco-node-runners-mocha.ts';
import { playwright } from './eco-node-runners-playwright.ts';
import { nodeTest, tap } from './eco-node-runners-tap.ts';
import { runOnce } from './eco-node-watch.ts';
import { noCounts, textsIn } from './eco-report.ts';
import type { CheckCommand, Runner } from './eco-types-runner.ts';

const DOES_NOTHING = /^(?:\s*(?:echo\b[^&|;]*|true|:|exit 0)\s*(?:&&|;|$))+$/;

/** A test script that only echoes has run no test. */
function reportIdleScript(report: TestReport | null, { argv, kind, cwd }: CheckCommand): TestReport | null {
  if (report || kind !== 'test') return report;
  const name = /^(?:npm|pnpm|yarn|bun) (?:-\S+ )*(?:run )?(\S+)/.exec(argv.join(' '))?.[1] ?? '';
  const bodies = scriptBodies(cwd, name);
  if (bodies.length === 0 || !bodies.every((body) => DOES_NOTHING.test(body))) return null;
  return { runner: 'none', ...noCounts(), tests: {}, complete: true, unloaded: [] };
}

function isDeclaredButMissing(name: string, folders: readonly string[]): boolean {
  if (folders.some((folder) => existsSync(join(folder, 'node_modules', name)))) return false;
  const manifests = textsIn(folders, ['package.json']).map(parseJson);
  return manifests.some((json) => dig(json, 'dependencies', name) ?? dig(json, 'devDependencies', name));
}

/** No tests of its own. It has a script that watches run once, and tells what is not installed. */
const npm: Runner = {
  name: 'npm',
  runOnce,
  correct: reportIdleScript,
  // The first is ESLint's, and the second Biome's and oxlint's.
  warnings: [/^ +\d+:\d+ +warning /, /^Found (\d+) warnings?\b/],
  obstacles: [
    { missing: 'program', pattern: /^npm \S+ npx canceled due to missing .*?"(@?[\w./-]+)/ },
    { missing: 'program', pattern: /^npm \S+ enoent (?:Could not read|ENOENT: .*[\\/])\s?(package\.json)/ },
    { missing: 'script', pattern: /^npm \S+ Missing script: ['"`]([\w:-]+)['"]/ },
    {
      missing: 'module',
      pattern: /(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+\/)?\w[\w.-]*)/,
      isDeclaredButMissing,
    },
  ],
};

export const runners: readonly Runner[] = [tap, nodeTest, mocha, jest, vitest, ava, bun, playwright, npm];
