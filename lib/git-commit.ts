/** Commits named paths from an index of its own, so that whatever else the user has staged stays staged. */

import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sandboxOf } from './command-launch.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { runHook } from './git-hooks.ts';
import { changedFiles, commitOf, currentBranch, type Repository } from './git-run.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

interface Draft {
  repo: Repository;
  files: string[];
  /** Empty for the first commit. */
  parent: string;
  temp: string;
  /** Asked after the hooks, for a reason not to go on. */
  veto: (() => string | undefined) | undefined;
}

const MAX_FILES = 2000;
const STAGE = ['update-index', '--add', '--remove', '--replace', '--'];
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};
const NOTHING = fail('unchanged', 'There is nothing to commit: those paths are unchanged, ignored or missing.');

/** Why no commit at all can be made now. */
export async function commitObstacle({ gitDir, ask }: Repository): Promise<string | undefined> {
  const unfinished = Object.entries(UNFINISHED).find(([name]) => existsSync(join(gitDir, name)))?.[1];
  if (unfinished) return `A ${unfinished} is in progress. The user has to finish or abort it first.`;
  const known = (await ask('var', 'GIT_AUTHOR_IDENT')) && (await ask('var', 'GIT_COMMITTER_IDENT'));
  return known ? undefined : 'git does not know who is committing. Set user.name and user.email with `git config`.';
}

async function select(repo: Repository, given: readonly string[]): Promise<Result<[string[], string[]]>> {
  const { paths } = repo.settings.policy;
  const changed = await changedFiles(repo);
  if (!changed.ok) return changed;
  const [files, left] = [new Set<string>(), new Set<string>()];
  for (const each of given) {
    const place = paths.resolve(each, 'read', { keepLink: true });
    if (!place.ok) return place;
    const named = place.value.path;
    const under = changed.value.filter(({ path }) => !named || `${path}/`.startsWith(`${named}/`));
    if (under.length === 0) left.add(each);
    for (const { path, state } of under) {
      if (/U|AA|DD/.test(state)) return fail('conflict', `\`${path}\` has a conflict that the user has to resolve.`);
      // Only a nested repository is listed as a folder.
      (paths.hidden(path) || path.endsWith('/') ? left : files).add(path);
    }
  }
  if (files.size > MAX_FILES)
    return fail('too-many', `Those paths hold ${plural(files.size, 'changed file')}; a commit takes ${MAX_FILES}.`);
  return files.size > 0 ? ok([[...files], [...left]]) : NOTHING;
}

/** Gives the tree. A filter that is switched off fails it: the file would be stored unencrypted, or unstripped. */
async function stage({ repo, files, parent }: Draft, index: string): Promise<Result<string>> {
  const env = { GIT_INDEX_FILE: index, ACUVO_FILTERS_REQUIRED: 'true' };
  const read = await repo.git(['read-tree', parent || '--empty'], { env });
  const staged = read.ok ? await repo.git([...STAGE, ...files], { env }) : read;
  if (staged.ok) return repo.git(['write-tree', '--missing-ok'], { env });
  const why = `\nThe repository's own filters (${listed(repo.filters)}) are never started. Leave those files to the user.`;
  return fail('git', staged.message + (repo.filters.length > 0 ? why : ''));
}

/** Gives the message as the hooks left it. */
async function passHooks(draft: Draft, message: string): Promise<Result<string>> {
  const { repo, parent } = draft;
  const shared = join(draft.temp, 'hooks');
  const [index, file, objects] = [join(shared, 'index'), join(shared, 'COMMIT_EDITMSG'), join(shared, 'objects')];
  mkdirSync(objects, { recursive: true });
  writeFileSync(file, `${message.trim()}\n`);
  const tree = await stage(draft, index);
  if (!tree.ok) return tree;
  if (parent && tree.value === (await commitOf(repo, `${parent}^{tree}`))) return NOTHING;
  // In the sandbox .git is read-only, and a hook that formats and then adds a file needs somewhere to put it.
  const stored = await repo.ask('rev-parse', '--path-format=absolute', '--git-path', 'objects');
  const spare = { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: stored };
  const env = {
    GIT_INDEX_FILE: index,
    GIT_EDITOR: ':',
    ...((await sandboxOf(repo.settings.policy)) !== 'off' && spare),
  };
  const hooks = { 'pre-commit': [], 'prepare-commit-msg': [file, 'message'], 'commit-msg': [file] };
  for (const [name, args] of Object.entries(hooks)) {
    const passed = await runHook(repo, name, { args, env, writable: [shared] });
    if (!passed.ok) return fail(passed.kind, `Nothing was committed. ${passed.message}`);
  }
  const text = lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8').trim() : '';
  return text ? ok(text) : fail('hook', 'Nothing was committed: a hook left no commit message.');
}

async function record(draft: Draft, message: string): Promise<Result<string>> {
  const { repo, files, parent, temp } = draft;
  const text = await passHooks(draft, message);
  if (!text.ok) return text;
  const vetoed = draft.veto?.();
  if (vetoed) return fail('hook', vetoed);
  // Staged afresh: what a hook did to the named files counts, and what else it added does not.
  const tree = await stage(draft, join(temp, 'index'));
  if (!tree.ok) return tree;
  const signs = (await repo.ask('config', '--type=bool', 'commit.gpgSign')) === 'true';
  const options = [...(parent ? ['-p', parent] : []), ...(signs ? ['-S'] : [])];
  const made = await repo.git(['commit-tree', ...options, '-m', text.value, tree.value]);
  if (!made.ok) return made;
  const staged = await repo.git([...STAGE, ...files]);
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
  const selected = await select(repo, paths);
  if (!selected.ok) return selected;
  const [[files, left], parent] = [selected.value, await commitOf(repo, 'HEAD')];
  const temp = makeTemp('commit');
  const made = await record({ repo, files, parent, temp, veto }, message).finally(() => removeTemp(temp));
  if (!made.ok) return made;
  const summary = `${made.value.slice(0, 10)} on ${(await currentBranch(repo)) || 'a detached HEAD'}`;
  const note = left.length > 0 ? ` Left out as unchanged, private or another repository: ${listed(left, 10)}.` : '';
  return ok({ text: `Committed ${listed(files, 20)} as ${summary}.${note} Rewind does not undo a commit.`, summary });
}
