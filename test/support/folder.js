/** Throw-away folders, removed when the test process ends. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

let base;

/** Writes `{ 'a/b.js': text or bytes }` under `root`; any other value is saved as JSON. */
export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    const raw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(path, raw ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
}

export function folder(files = {}) {
  if (!base) {
    base = realpathSync(mkdtempSync(join(tmpdir(), 'acuvo-test-')));
    process.on('exit', () => rmSync(base, { recursive: true, force: true }));
  }
  const root = mkdtempSync(join(base, 'p'));
  writeFiles(root, files);
  return root;
}
