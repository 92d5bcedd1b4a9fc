/** Builds the product from a changed copy of its source. */
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { projectRoot, writeBundle } from '../../scripts/bundle.js';
import { folder } from './folder.js';

/** `changes` has, for each path, a function from its text to its new text. Gives a function that runs the build. */
export async function productWith(changes) {
  const root = folder();
  for (const name of ['bin', 'lib', 'scripts', 'package.json']) {
    cpSync(join(projectRoot, name), join(root, name), { recursive: true });
  }
  for (const [name, change] of Object.entries(changes)) {
    const path = join(root, name);
    writeFileSync(path, change(existsSync(path) ? readFileSync(path, 'utf8') : ''));
  }
  const bundle = join(root, 'acuvo.mjs');
  await writeBundle(bundle, root);
  return (args, { files, env, cwd = folder(files) } = {}) => {
    const options = { cwd, env: { PATH: process.env.PATH, HOME: folder(), ...env } };
    const running = promisify(execFile)(process.execPath, [bundle, ...args], options);
    running.child.stdin.end();
    // The error of a run that exits with another code than 0 holds its output too.
    return running.catch((failed) => failed);
  };
}
