/** False alarms of the injection guard, over the source and docs of the packages that the tests install. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { injectionIn } from '../lib/core-injection.ts';
import { projectRoot } from '../scripts/bundle.js';

export async function* injection(root = join(projectRoot, 'test/tools/node_modules')) {
  const found = { strong: [], weak: [] };
  let files = 0;
  let bytes = 0;
  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const content = entry.isFile() && readFileSync(path);
    if (!content || content.includes(0)) continue;
    files++;
    bytes += content.length;
    const match = injectionIn(content.toString());
    if (match) found[match.strong ? 'strong' : 'weak'].push(relative(root, path));
  }
  for (const [kind, atMost] of [
    ['strong', 1],
    ['weak', 10],
  ]) {
    yield {
      measure: `Ordinary files with a ${kind} injection match`,
      value: (found[kind].length / files) * 10_000,
      unit: ' in 10,000',
      atMost,
      detail: [
        `${found[kind].length} of ${files} text files, ${Math.round(bytes / 1e6)} MB`,
        ...found[kind].slice(0, 3),
      ].join('; '),
    };
  }
}
