/** Reads a repository's index and objects. It writes nothing, takes no lock and starts none of the repository's programs. */
import type { Env } from './core-env.ts';
import { repositoryRoot } from './sys-folders.ts';
import { systemVariables } from './sys-platform.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

/** The mode that git gives a submodule in a tree or the index. */
export const SUBMODULE_MODE = '160000';

const TIMEOUT_MS = 60_000;
/** With no protocol allowed, a partial clone cannot start a transport to fetch what it lacks. */
const SAFE_ENV: Env = { GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none', GIT_NO_REPLACE_OBJECTS: '1' };

/** Windows allows a command line 32,767 characters. The rest is left for git's path and options. */
const MAX_BATCH_CHARS = 24_000;
/** Two quotes and a space. */
const CHARS_AROUND_WORD = 3;

/** The words in order, in groups that each fit on a command line. */
export function inBatches(words: readonly string[]): string[][] {
  const batches: string[][] = [];
  let room = 0;
  for (const word of words) {
    const length = word.length + CHARS_AROUND_WORD;
    if (length > room) {
      batches.push([]);
      room = MAX_BATCH_CHARS;
    }
    batches.at(-1)?.push(word);
    room -= length;
  }
  return batches;
}

/** Whatever git printed: nothing where there is no git, no repository, or one that git will not open. */
export async function askGit(root: string, env: Env, args: string[]): Promise<Buffer> {
  const { PATH, HOME, XDG_CONFIG_HOME } = env;
  const top = repositoryRoot(root);
  const program = top && findProgram('git', { PATH });
  if (!program) return Buffer.alloc(0);
  // git distrusts another user's repository for the programs that it may name, and none of those starts here.
  const settings = ['core.fsmonitor=false', 'core.hooksPath=/dev/null', `safe.directory=${withSlashes(top)}`];
  const chunks: Buffer[] = [];
  const git = startProcess({
    argv: [program, ...settings.flatMap((setting) => ['-c', setting]), ...args],
    cwd: root,
    env: { ...systemVariables(env), PATH, HOME, XDG_CONFIG_HOME, ...SAFE_ENV },
    timeoutMs: TIMEOUT_MS,
    onOutput(chunk, stream) {
      if (stream === 'stdout') chunks.push(chunk);
    },
  });
  await git.done;
  return Buffer.concat(chunks);
}

export interface GitIndex {
  /** The tracked files and links under the workspace, from its root. */
  paths: string[];
  /** Git's names for their contents. */
  objects: Set<string>;
}

export async function readIndex(root: string, env: Env): Promise<GitIndex> {
  const index: GitIndex = { paths: [], objects: new Set() };
  const listing = await askGit(root, env, ['ls-files', '--stage', '-z']);
  // A row is `<mode> <object> <stage>\t<path>`, and every mode has six digits.
  const objectStart = SUBMODULE_MODE.length + 1;
  for (const row of listing.toString().split('\0').slice(0, -1)) {
    if (row.startsWith(SUBMODULE_MODE)) continue;
    index.objects.add(row.slice(objectStart, row.indexOf(' ', objectStart)));
    index.paths.push(row.slice(row.indexOf('\t') + 1));
  }
  return index;
}

/** The paths under the workspace that a merge, a rebase or the like has left in conflict. */
export async function unmergedPaths(root: string, env: Env): Promise<string[]> {
  const listing = await askGit(root, env, ['ls-files', '--unmerged', '-z']);
  const rows = listing.toString().split('\0').slice(0, -1);
  return [...new Set(rows.map((row) => row.slice(row.indexOf('\t') + 1)))];
}

/** The blobs' bytes end to end, unconverted. One that git lacks is left out. */
export async function readBlobs(root: string, env: Env, objects: readonly string[]): Promise<Buffer> {
  const show = ['show', '--ignore-missing', '--no-textconv', '--no-show-signature'];
  const parts: Buffer[] = [];
  for (const batch of inBatches(objects)) parts.push(await askGit(root, env, [...show, ...batch, '--']));
  return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
}
