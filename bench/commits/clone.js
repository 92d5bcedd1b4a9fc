/** Reads a clone's history, and puts a commit or a variant in its tree. File text is Latin-1, which keeps every byte. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isProse } from './languages.js';
import { env, run } from './run.js';

const SETTINGS = [
  'core.hooksPath=/dev/null',
  'commit.gpgSign=false',
  'user.name=Bench',
  'user.email=bench@example.com',
];

function gitBytes(clone, args) {
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return execFileSync('git', ['-C', clone, ...settings, ...args], { env, stdio: 'pipe', maxBuffer: Infinity });
}

/** The entries that git prints, one a line or, with -z, one a NUL. */
function git(clone, ...args) {
  const text = gitBytes(clone, args).toString();
  return text.split(args.includes('-z') ? '\0' : '\n').filter(Boolean);
}

const untracked = (clone) => git(clone, 'ls-files', '-z', '--others', '--exclude-standard');
const changedPaths = (clone, commit, ...options) =>
  git(clone, 'diff-tree', '-z', '-r', '--name-only', '--no-commit-id', ...options, commit);

export const subjectOf = (clone, commit) => git(clone, 'log', '-1', '--format=%s', commit)[0];

/** The top folder of a clone that has no work to lose. */
export function openClone(folder) {
  const [clone] = git(folder, 'rev-parse', '--show-toplevel');
  const [dirty] = git(clone, 'status', '--porcelain', '--untracked-files=normal');
  if (dirty) throw new Error(`${clone} has uncommitted work (${dirty.trim()}). Commit it, or use a fresh clone.`);
  return clone;
}

/** The commits up to `rev` that have one parent and change more than prose, newest first. */
export function* commitsUpTo(clone, rev) {
  for (const commit of git(clone, 'rev-list', '--no-merges', '--min-parents=1', rev, '--')) {
    if (!changedPaths(clone, commit).every(isProse)) yield commit;
  }
}

/** What a commit changed, as { path, before, after }. Submodules are left out. */
export function changedFiles(clone, commit) {
  const read = (rev, path) => gitBytes(clone, ['cat-file', 'blob', `${rev}:${path}`]).toString('latin1');
  const added = changedPaths(clone, commit, '--diff-filter=A');
  const deleted = changedPaths(clone, commit, '--diff-filter=D');
  return changedPaths(clone, commit, '--ignore-submodules').map((path) => ({
    path,
    before: added.includes(path) ? undefined : read(`${commit}~1`, path),
    after: deleted.includes(path) ? undefined : read(commit, path),
  }));
}

const switchTo = (clone, rev) => git(clone, 'checkout', '--quiet', '--no-overwrite-ignore', rev, '--');

function writeChange(clone, { path, after }) {
  const file = join(clone, path);
  if (after === undefined) return rmSync(file);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, after, 'latin1');
}

/** Checks out a commit or, given changes, a new commit that makes them on its parent. No branch moves. */
export function checkOut(clone, { commit, changes }) {
  switchTo(clone, changes ? `${commit}~1` : commit);
  if (!changes) return;
  for (const change of changes) writeChange(clone, change);
  git(clone, '--literal-pathspecs', 'add', '--force', '--', ...changes.map(({ path }) => path));
  git(clone, 'commit', '--quiet', '--allow-empty', '--reuse-message', commit);
}

/** Only what the run itself left is removed: an older .gitignore may expose files that are the user's. */
export async function runAndTidy(clone, command, extraEnv) {
  const present = new Set(untracked(clone));
  try {
    return await run(command, clone, extraEnv);
  } finally {
    git(clone, 'reset', '--quiet', '--hard');
    for (const path of untracked(clone)) if (!present.has(path)) rmSync(join(clone, path), { recursive: true });
  }
}

/** Does the work, and then checks out what was checked out before. */
export async function comingBack(clone, work) {
  const [start] = [...git(clone, 'branch', '--show-current'), ...git(clone, 'rev-parse', 'HEAD')];
  try {
    return await work();
  } finally {
    switchTo(clone, start);
  }
}
