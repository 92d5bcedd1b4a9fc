/**
 * Runs test/*.test.js, or the files whose names contain an argument. With `--long`, runs test/long/ instead. With
 * `--portable`, runs only those in test/portable.txt, which do not assume Linux. Fails when that selects nothing.
 */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BUILD_VARIABLE, writeBuild } from '../test/support/build.js';
import { folder } from '../test/support/folder.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const args = process.argv.slice(2);
const suite = args.includes('--long') ? 'test/long' : 'test';
const wanted = args.filter((arg) => arg !== '--long' && arg !== '--portable');
const names = args.includes('--portable')
  ? readFileSync(join(root, 'test/portable.txt'), 'utf8').split(/\s+/)
  : readdirSync(join(root, suite));
const files = names
  .filter((name) => name.endsWith('.test.js') && (wanted.length === 0 || wanted.some((part) => name.includes(part))))
  .map((name) => join(suite, name));

if (files.length === 0) {
  console.error(`No test files${wanted.length > 0 ? ` match ${wanted.join(', ')}` : ' were found'}.`);
  process.exit(1);
}

const build = folder();
await writeBuild(build);

// Inherited from an outer test run, this variable would make the runner report success without running anything.
const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;
const env = { ...inherited, [BUILD_VARIABLE]: build };
const flags = ['--import', './test/support/register.js', '--test', '--test-reporter=spec', '--test-concurrency=5'];
process.exit(spawnSync(process.execPath, [...flags, ...files], { cwd: root, env, stdio: 'inherit' }).status ?? 1);
