/** Commits named paths from an index of its own, so that whatever else the user has staged stays staged. */
import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gateOf } from './command-gate.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { runHook } from './git-hooks.ts';
import { changedFiles, commitOf, currentBranch, objectFolder, type Repository, STAGE_PATHS } from './git-run.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

/** A commit that is being made. */
interface Draft {
  repo: Repository;
  /** What goes in it, relative to the workspace. */
  files: string[];
  /** Empty for the first commit. */
  parent: string;
  /** A folder for its index and its message. */
  temp: string;
  /** Asked after the hooks, for a reason not to go on. */
  veto: (() => string | undefined) | undefined;
}

interface Selection {
  files: string[];
  /** What was named and is unchanged, private or another repository. */
  leftOut: string[];
}

const MAX_FILES = 2000;
/** The states in `git status` of a file with a conflict. */
const CONFLICTED = /U|AA|DD/;
/** What git leaves in `.git` while an operation is under way, and that operation's name. */
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};
const NOTHING_TO_COMMIT = fail(
  'unchanged',
  'There is nothing to commit: those paths are unchanged, ignored or missing.',
);

/** Why no commit at all can be made now. */
export async function commitObstacle({ gitDir, ask }: Repository): Promise<string | undefined> {
  for (const [marker, operation] of Object.entries(UNFINISHED)) {
    if (existsSync(join(gitDir, marker)))
      return `A ${operation} is in progress. The user has to finish or abort it first.`;
  }
  for (const identity of ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT']) {
    const known = await ask('var', identity);
    if (!known) return 'git does not know who is committing. Set user.name and user.email with `git config`.';
  }
  return undefined;
}

/** The changed files at or under the `given` paths. */
async function selectFiles(repo: Repository, given: readonly string[]): Promise<Result<Selection>> {
  const { paths } = repo.settings.policy;
  const changed = await changedFiles(repo);
  if (!changed.ok) return changed;
  const files = new Set<string>();
  const leftOut = new Set<string>();
  for (const each of given) {
    const place = paths.resolve(each, 'read', { keepLink: true });
    if (!place.ok) return place;
    const named = place.value.path;
    const under = changed.value.filter(({ path }) => !named || `${path}/`.startsWith(`${named}/`));
    if (under.length === 0) leftOut.add(each);
    for (const { path, state } of under) {
      if (CONFLICTED.test(state)) return fail('conflict', `\`${path}\` has a conflict that the user has to resolve.`);
      // Only a nested repository is listed as a folder.
      if (paths.hidden(path) || path.endsWith('/')) leftOut.add(path);
      else files.add(path);
    }
  }
  if (files.size > MAX_FILES)
    return fail('too-many', `Those paths hold ${plural(files.size, 'changed file')}; a commit takes ${MAX_FILES}.`);
  return files.size > 0 ? ok({ files: [...files], leftOut: [...leftOut] }) : NOTHING_TO_COMMIT;
}

/**
 * Stages the files in `index`, and gives the id of the resulting tree. It fails for a file whose filter is switched
 * off, since that file would be stored unencrypted, or unstripped.
 */
async function stage({ repo, files, parent }: Draft, index: string): Promise<Result<string>> {
  const env = { GIT_INDEX_FILE: index, ACUVO_FILTERS_REQUIRED: 'true' };
  const read = await repo.git(['read-tree', parent || '--empty'], { env });
  const staged = read.ok ? await repo.git([...STAGE_PATHS, ...files], { env }) : read;
  if (staged.ok) return repo.git(['write-tree', '--missing-ok'], { env });
  const why = `\nThe repository's own filters (${listed(repo.filters)}) are never started. Leave those files to the user.`;
  return fail('git', staged.message + (repo.filters.length > 0 ? why : ''));
}

/** Gives the message as the hooks left it. */
async function passHooks(draft: Draft, message: string): Promise<Result<string>> {
  const { repo, parent } = draft;
  const shared = join(draft.temp, 'hooks');
  const index = join(shared, 'index');
  const messageFile = join(shared, 'COMMIT_EDITMSG');
  const objects = join(shared, 'objects');
  mkdirSync(objects, { recursive: true });
  writeFileSync(messageFile, `${message.trim()}\n`);
  const tree = await stage(draft, index);
  if (!tree.ok) return tree;
  if (parent && tree.value === (await commitOf(repo, `${parent}^{tree}`))) return NOTHING_TO_COMMIT;

  const env: Record<string, string> = { GIT_INDEX_FILE: index, GIT_EDITOR: ':' };
  const { sandbox } = await gateOf(repo.settings.policy);
  if (sandbox !== 'off') {
    // In the sandbox .git is read-only, and a hook that formats and then adds a file needs somewhere to put it.
    env.GIT_OBJECT_DIRECTORY = objects;
    env.GIT_ALTERNATE_OBJECT_DIRECTORIES = await objectFolder(repo);
  }
  const hooks = [
    { name: 'pre-commit', args: [] },
    { name: 'prepare-commit-msg', args: [messageFile, 'message'] },
    { name: 'commit-msg', args: [messageFile] },
  ];
  for (const { name, args } of hooks) {
    const passed = await runHook(repo, name, { args, env, writable: [shared] });
    if (!passed.ok) return fail(passed.kind, `Nothing was committed. ${passed.message}`);
  }
  // A hook could have swapped the file for a link to one that it may not read.
  const isRegularFile = lstatSync(messageFile, { throwIfNoEntry: false })?.isFile();
  const text = isRegularFile ? readFileSync(messageFile, 'utf8').trim() : '';
  return text ? ok(text) : fail('hook', 'Nothing was committed: a hook left no commit message.');
}

/** Gives the new commit's id, once HEAD has moved to it. */
async function writeCommit(draft: Draft, message: string): Promise<Result<string>> {
  const { repo, files, parent, temp } = draft;
  const text = await passHooks(draft, message);
  if (!text.ok) return text;
  const vetoed = draft.veto?.();
  if (vetoed) return fail('hook', vetoed);
  // Staged afresh: what a hook did to the named files counts, and what else it added does not.
  const tree = await stage(draft, join(temp, 'index'));
  if (!tree.ok) return tree;
  const options = parent ? ['-p', parent] : [];
  const signs = await repo.ask('config', '--type=bool', 'commit.gpgSign');
  if (signs === 'true') options.push('-S');
  const made = await repo.git(['commit-tree', ...options, '-m', text.value, tree.value]);
  if (!made.ok) return made;
  // The user's own index must agree with the new commit about these files.
  const staged = await repo.git([...STAGE_PATHS, ...files]);
  if (!staged.ok) return staged;
  const moved = await repo.git(['update-ref', '-m', `commit: ${oneLine(text.value)}`, 'HEAD', made.value, parent]);
  return moved.ok ? made : moved;
}

export async function commit(
  repo: Repository,
  message: string,
  paths: string[],
  veto?: Draft['veto'],
): Promise<Result<ToolOutput>> {
  if (!message.trim() || paths.length === 0) return fail('invalid', 'A commit needs a message and at least one path.');
  const obstacle = await commitObstacle(repo);
  if (obstacle) return fail('git', obstacle);
  const selected = await selectFiles(repo, paths);
  if (!selected.ok) return selected;
  const { files, leftOut } = selected.value;
  const parent = await commitOf(repo, 'HEAD');
  const temp = makeTemp('commit');
  const made = await writeCommit({ repo, files, parent, temp, veto }, message).finally(() => removeTemp(temp));
  if (!made.ok) return made;
  const branch = await currentBranch(repo);
  const summary = `${made.value.slice(0, 10)} on ${branch || 'a detached HEAD'}`;
  const note =
    leftOut.length > 0 ? ` Left out as unchanged, private or another repository: ${listed(leftOut, 10)}.` : '';
  return ok({ text: `Committed ${listed(files, 20)} as ${summary}.${note} Rewind does not undo a commit.`, summary });
}
