/** The product as tests run it: built from the source, once for a whole test run, so that none passes on a stale dist/. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const lib = fileURLToPath(new URL('../../lib', import.meta.url));

/** Names the folder that `writeBuild` has filled. A test file that is started alone builds its own. */
export const BUILD_VARIABLE = 'ACUVO_TEST_BUILD';

export async function stripTypes(path) {
  const { transform } = await import('esbuild');
  return (await transform(readFileSync(path, 'utf8'), { loader: 'ts', sourcefile: path })).code;
}

export async function writeTestBundle(folder) {
  const { writeBundle } = await import('../../scripts/bundle.js');
  await writeBundle(join(folder, 'acuvo.mjs'));
}

/** Writes the bundle, and each file of lib/ without its types. */
export async function writeBuild(folder) {
  mkdirSync(join(folder, 'lib'));
  const strip = async (name) => writeFileSync(join(folder, 'lib', name), await stripTypes(join(lib, name)));
  await Promise.all([writeTestBundle(folder), ...readdirSync(lib).map(strip)]);
}

/** The JavaScript of a TypeScript file. */
export async function compiled(path) {
  const built = process.env[BUILD_VARIABLE];
  if (!built || !path.startsWith(lib)) return stripTypes(path);
  return readFileSync(join(built, 'lib', path.slice(lib.length)), 'utf8');
}
