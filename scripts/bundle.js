/** Bundles the product into one file. With `--check`, fails if the committed file differs from the source. */
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const projectRoot = join(dirname(fileURLToPath(import.meta.url)), '..');

// An ES bundle would hoist every `node:` import and pay for all of them at start-up. A CommonJS body inside the
// module loads each built-in only when the file that needs it is first imported.
const banner = `#!/usr/bin/env node
import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);`;

export async function bundle() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: projectRoot,
    entryPoints: ['bin/acuvo.ts'],
    bundle: true,
    platform: 'node',
    target: 'node20.12',
    format: 'cjs',
    banner: { js: banner },
    minify: true,
    lineLimit: 500,
    metafile: true,
    write: false,
  });
  return { text: outputFiles[0].text, metafile };
}

export async function writeBundle(path) {
  const { text } = await bundle();
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  chmodSync(path, 0o755);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const path = join(projectRoot, 'dist/acuvo.mjs');
  if (!process.argv.includes('--check')) await writeBundle(path);
  else if ((await bundle()).text !== readFileSync(path, 'utf8')) {
    console.error('dist/acuvo.mjs does not match the source. Run `npm run bundle` and commit the result.');
    process.exitCode = 1;
  }
}
