/** Finds the agents, and weighs what npm installs for each. */
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundlePath } from '../../test/support/acuvo.js';
import { folder } from '../../test/support/folder.js';
import { ACUVO, PEERS } from './agents.js';

/** A file with several names counts once. */
function bytesOf(paths) {
  const files = paths.map((path) => lstatSync(path)).filter((stats) => stats.isFile());
  return [...new Map(files.map(({ ino, size }) => [ino, size])).values()].reduce((sum, size) => sum + size, 0);
}

function acuvo() {
  const packed = ['package.json', 'README.md', 'LICENSE'].map((name) => new URL(`../../${name}`, import.meta.url));
  const bytes = bytesOf([bundlePath, ...packed.map((url) => fileURLToPath(url))]);
  return { ...ACUVO, command: [process.execPath, bundlePath], home: folder(), bytes, packages: 1 };
}

function peer(agent, root) {
  const program = resolve(root ?? '.', 'node_modules/.bin', agent.bin);
  if (!root || !existsSync(program)) return { ...agent, missing: true };
  const own = `:root > [name="${agent.npm}"]`;
  const found = execFileSync('npm', ['query', `${own}, ${own} *`, '--offline', '--prefix', root], { maxBuffer: 1e8 });
  const folders = JSON.parse(found).map(({ path }) => path);
  const paths = folders.flatMap((path) => readdirSync(path, { recursive: true }).map((name) => join(path, name)));
  return { ...agent, command: [program], home: folder(), bytes: bytesOf(paths), packages: folders.length };
}

/** Acuvo first. `root` is the npm project that holds the peers. */
export const findAgents = (root) => [acuvo(), ...PEERS.map((agent) => peer(agent, root))];
