/** Writes changed files as a patch. The repository's index and objects are only read. */
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import type { FileVersions } from './core-file-version.ts';
import { ok, type Result } from './core-result.ts';
import { type ChangedCopy, stageCopy } from './git-copy.ts';
import { objectFolder, type Repository } from './git-run.ts';
import { startProcess } from './sys-process.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';

const TIMEOUT_MS = 120_000;

/** The changes in a copy of the workspace, as a patch on its base. */
export async function patchOf(
  repo: Repository,
  copy: ChangedCopy,
): Promise<Result<{ bytes: Buffer; leftOut: string[] }, 'git'>> {
  const temp = makeTemp('patch');
  try {
    const objects = join(temp, 'objects');
    mkdirSync(join(objects, 'info'), { recursive: true });
    writeFileSync(join(objects, 'info/alternates'), await objectFolder(repo));
    const staged = await stageCopy(repo, copy, temp, { GIT_OBJECT_DIRECTORY: objects });
    if (!staged.ok) return staged;
    // Through a file, since a patch holds the files' own bytes, in whatever encoding.
    const file = join(temp, 'patch');
    const options = ['--cached', '--binary', '--full-index', `--output=${file}`];
    const written = await staged.value.git(['diff-index', ...options, copy.base, '--']);
    return written.ok ? ok({ bytes: readFileSync(file), leftOut: staged.value.leftOut }) : written;
  } finally {
    removeTemp(temp);
  }
}

function writeVersions(folder: string, versions: FileVersions): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, version] of versions) {
    if (!version) continue;
    const file = join(folder, path);
    mkdirSync(dirname(file), { recursive: true });
    if (version.kind === 'link') {
      symlinkSync(version.target, file);
      continue;
    }
    const bytes = version.read();
    if (!bytes.ok) throw new Error(bytes.message);
    writeFileSync(file, bytes.value, { mode: version.mode });
  }
}

/**
 * Needs no repository. `prefix` is the workspace as seen from the top of one, where `git apply` takes paths from. Gives
 * nothing if git is missing or fails, and throws what the system throws.
 */
export async function patchBetween(
  before: FileVersions,
  after: FileVersions,
  prefix: string,
  { PATH }: Env,
): Promise<Buffer | undefined> {
  const program = findProgram('git', { PATH });
  if (!program) return undefined;
  const temp = makeTemp('patch');
  try {
    writeVersions(join(temp, 'a', prefix), before);
    writeVersions(join(temp, 'b', prefix), after);
    const options = ['--no-index', '--no-prefix', '--no-renames', '--no-ext-diff', '--binary', '--output=patch'];
    const env = { PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CEILING_DIRECTORIES: dirname(temp) };
    const git = startProcess({ argv: [program, 'diff', ...options, 'a', 'b'], cwd: temp, env, timeoutMs: TIMEOUT_MS });
    const { exitCode } = await git.done;
    // It exits 1 when the two differ.
    return exitCode === 1 ? readFileSync(join(temp, 'patch')) : undefined;
  } finally {
    removeTemp(temp);
  }
}
