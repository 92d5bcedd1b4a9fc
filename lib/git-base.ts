/** The working tree's difference from a git ref, as the files were at that ref. */
import { lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { hashBytes } from './git-hash.ts';
import { askGit, readBlobs, readIndex } from './git-objects.ts';
import { readBytes } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { walkTree } from './workspace-walk.ts';

export interface Base {
  commit: string;
  originals: FileVersions;
  /** The files directly under `.acuvo/` at the ref, by name. */
  settings: Map<string, Buffer>;
}

interface Blob {
  path: string;
  mode: string;
  object: string;
  size: number;
}

const BATCH = 1000;
const LFS_POINTER = /^version \S+git-lfs\S+\n[\s\S]*\nsize (\d+)\n/;

function workingBytes(absolute: string): Buffer | undefined {
  const bytes = readBytes(absolute, MAX_FILE_BYTES);
  try {
    return lstatSync(absolute).isSymbolicLink()
      ? readlinkSync(absolute, 'buffer')
      : bytes.ok
        ? bytes.value
        : Buffer.alloc(0);
  } catch {
    return undefined;
  }
}

async function contents(root: string, env: Env, blobs: readonly Blob[]): Promise<Result<Map<string, Buffer>, 'setup'>> {
  const found = new Map<string, Buffer>();
  const unique = [...new Map(blobs.map((blob) => [blob.object, blob])).values()];
  for (let from = 0; from < unique.length; from += BATCH) {
    const batch = unique.slice(from, from + BATCH);
    const bytes = await readBlobs(
      root,
      env,
      batch.map(({ object }) => object),
    );
    let at = 0;
    for (const { object, size } of batch) {
      found.set(object, bytes.subarray(at, at + size));
      at += size;
    }
    if (at !== bytes.length)
      return fail('setup', 'Some files of the base are not in this clone. Fetch it whole, without --filter.');
  }
  return ok(found);
}

/** Git may have converted line ends or fetched a large file on checkout. Neither is a change. */
function onlyConverted(stored: Buffer, working: Buffer): boolean {
  const text = stored.toString('latin1');
  return (
    Number(LFS_POINTER.exec(text.slice(0, 300))?.[1]) === working.length ||
    text === working.toString('latin1').replaceAll('\r\n', '\n')
  );
}

/** Files are compared by their bytes, so the index cannot hide a change and no filter is started. */
export async function readBase(root: string, env: Env, ref: string): Promise<Result<Base, 'setup'>> {
  if (!repositoryRoot(root))
    return fail('setup', 'verify --base needs a git repository, and this folder is not in one.');
  const commit = (await askGit(root, env, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]))
    .toString()
    .trim();
  if (!commit)
    return fail('setup', `git cannot find the commit "${oneLine(ref, 80)}" here. In a shallow clone, fetch it first.`);
  const rows = (await askGit(root, env, ['ls-tree', '-r', '-z', '--long', commit])).toString().split('\0');
  const submodules = rows.flatMap((row) => (row.startsWith('160000') ? [`${row.slice(row.indexOf('\t') + 1)}/`] : []));
  const blobs = rows.flatMap((row): Blob[] => {
    const [, mode = '', object = '', size, path = ''] = /^(\d+) blob (\w+) +(\S+)\t(.*)$/s.exec(row) ?? [];
    return path ? [{ path, mode, object, size: Number(size) }] : [];
  });
  const isOurs = (path: string): boolean => /(?:^|\/)\.acuvo\//.test(path);
  const differing = blobs.filter(({ path, object, size }) => {
    const bytes = isOurs(path) || size > MAX_FILE_BYTES ? null : workingBytes(join(root, path));
    return bytes === undefined || (bytes !== null && hashBytes(bytes) !== object);
  });
  const own = blobs.filter(({ path }) => /^\.acuvo\/[^/]+$/.test(path));
  const stored = await contents(root, env, [...differing, ...own]);
  if (!stored.ok) return stored;

  const originals = new Map<string, FileVersion>();
  for (const { path, mode, object } of differing) {
    const [bytes, working] = [stored.value.get(object) as Buffer, workingBytes(join(root, path))];
    if (working && onlyConverted(bytes, working)) continue;
    originals.set(
      path,
      mode === '120000'
        ? { kind: 'link', target: bytes.toString() }
        : { kind: 'file', mode: Number.parseInt(mode.slice(-3), 8), read: () => ok(bytes) },
    );
  }
  const [atBase, tree] = [new Set(blobs.map(({ path }) => path)), walkTree(root)];
  for (const path of [...tree.files, ...tree.links, ...(await readIndex(root, env)).paths]) {
    if (!atBase.has(path) && !isOurs(path) && !submodules.some((folder) => path.startsWith(folder)))
      originals.set(path, null);
  }
  return ok({
    commit,
    originals,
    settings: new Map(
      own.map(({ path, object }) => [path.slice('.acuvo/'.length), stored.value.get(object) as Buffer]),
    ),
  });
}
