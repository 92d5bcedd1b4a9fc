/** Runs test/*.test.js, or the files whose names contain an argument. Fails when that selects nothing. */
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const wanted = process.argv.slice(2);
const files = readdirSync(join(root, 'test'))
  .filter((name) => name.endsWith('.test.js') && (wanted.length === 0 || wanted.some((part) => name.includes(part))))
  .map((name) => join('test', name));

if (files.length === 0) {
  console.error(`No test files${wanted.length > 0 ? ` match ${wanted.join(', ')}` : ' were found'}.`);
  process.exit(1);
}

// Inherited from an outer test run, this variable would make the runner report success without running anything.
const { NODE_TEST_CONTEXT: _, ...env } = process.env;
const flags = ['--import', './test/support/register.js', '--test', '--test-reporter=spec', '--test-concurrency=3'];
process.exit(spawnSync(process.execPath, [...flags, ...files], { cwd: root, env, stdio: 'inherit' }).status ?? 1);
