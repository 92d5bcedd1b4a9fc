/** How soon an isolated copy of a project with large dependencies is ready. */

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeScratch } from '../lib/checkpoint-scratch.ts';
import { loadCommandPolicy } from '../lib/command-policy.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder } from '../test/support/folder.js';
import { node } from '../test/support/projects.js';
import { paired, timed } from './measure.js';

export async function* scratch() {
  const root = folder({ ...node.files, '.gitignore': 'node_modules/\n' });
  const source = Buffer.alloc(12_500, 'x');
  for (let index = 0; index < 800; index++) {
    const path = join(root, `node_modules/p${index}`);
    mkdirSync(join(path, 'lib'), { recursive: true });
    writeFileSync(join(path, 'package.json'), JSON.stringify({ name: `p${index}` }));
    for (let file = 0; file < 50; file++) writeFileSync(join(path, `lib/f${file}.js`), source);
  }
  const policy = loadCommandPolicy(
    createPaths(root),
    { PATH: process.env.PATH, HOME: folder() },
    false,
    openScope(),
  ).value;

  async function ours() {
    const started = performance.now();
    const made = await makeScratch(policy, new Map(), new AbortController().signal);
    const ms = performance.now() - started;
    if (!made.ok) throw new Error(made.message);
    made.value.remove();
    return ms;
  }
  async function plain() {
    const target = folder();
    const { code, ms } = await timed('cp', ['-r', root, target]);
    rmSync(target, { recursive: true });
    if (code !== 0) throw new Error(`cp exited ${code}`);
    return ms;
  }
  const measure = 'A scratch copy with 500 MB of node_modules, against `cp -r`';
  yield { measure, atMost: 0.1, ...(await paired(ours, plain, { runs: 3 })) };
}
