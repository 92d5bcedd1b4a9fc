/**
 * Commits named paths from an index of its own, so that whatever else the user has staged stays staged. The commit that
 * finishes a merge takes all that is staged, since that is where git keeps the files that it merged cleanly.
 */
import { cpSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gateOf } from './command-gate.ts';
import type { FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { withEarlierEdits } from './git-earlier-edits.ts';
import { runHook } from './git-hooks.ts';
import {
  closeOperation,
  leftoverMarkers,
  type Operation,
  operationIn,
  pathsUnlikeEverySide,
  unfinishedIn,
} from './git-operation.ts';
import { changedFiles, commitOf, currentBranch, type Repository, stagePaths } from './git-run.ts';
import { type Selection, selectFiles } from './git-select.ts';
import { type HookLaunch, makeStandIn, rescueStash } from './git-stand-in.ts';
import { leftInSubmodules } from './git-submodules.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { isExecutable } from './sys-which.ts';

/** A commit that is being made. */
interface Draft extends Selection {
  repo: Repository;
  /** Empty for the first commit. */
  parent: string;
  /** What it finishes. */
  operation: Operation | undefined;
  /** A folder for its index and its message. */
  temp: string;
  /** Asked after the hooks, for a reason not to go on. */
  veto: (() => string | undefined) | undefined;
}

const NOTHING_TO_COMMIT = fail(
  'unchanged',
  'There is nothing to commit: those paths are unchanged, ignored or missing.',
);

/** Why no commit can be made now, other than one that finishes `operation`. */
export async function commitObstacle(repo: Repository, operation?: Operation): Promise<string | undefined> {
  const name = operation ? undefined : unfinishedIn(repo)?.name;
  if (name) {
    const what = name === 'am' ? '`git am`' : `A ${name}`;
    return `${what} is in progress. Once its conflicts are resolved, it goes on with \`git add\` and \`git ${name} --continue\`.`;
  }
  for (const identity of ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT']) {
    const known = await repo.ask('var', identity);
    if (!known) return 'git does not know who is committing. Set user.name and user.email with `git config`.';
  }
  return undefined;
}

async function startIndex({ repo, parent, operation }: Draft, index: string): Promise<Result<unknown>> {
  if (!operation) return repo.git(['read-tree', parent || '--empty'], { env: { GIT_INDEX_FILE: index } });
  // By the index's own time git knows which files it has to read again.
  cpSync(join(repo.gitDir, 'index'), index, { preserveTimestamps: true });
  return ok(undefined);
}

/**
 * Stages the files in `index`, and gives the id of the resulting tree. It fails for a file whose filter is switched
 * off, since that file would be stored unencrypted, or unstripped.
 */
async function stage(draft: Draft, index: string): Promise<Result<string>> {
  const { repo, files } = draft;
  const env = { GIT_INDEX_FILE: index, ACUVO_FILTERS_REQUIRED: 'true' };
  const started = await startIndex(draft, index);
  const staged = started.ok ? await stagePaths(repo.git, files, env) : started;
  if (!staged.ok) {
    const why = `\nThe repository's own filters (${listed(repo.filters)}) are never started. Leave those files to the user.`;
    return fail('git', staged.message + (repo.filters.length > 0 ? why : ''));
  }
  const unmerged = await repo.git(['ls-files', '--unmerged', '-z', '--', repo.top], { env });
  if (!unmerged.ok) return unmerged;
  const open = new Set(unmerged.value.match(/(?<=\t)[^\0]+/g));
  if (open.size === 0) return repo.git(['write-tree', '--missing-ok'], { env });
  return fail('conflict', `Still in conflict: ${listed([...open], 10)}. Resolve each, and name it in paths.`);
}

/** Whether `tree` is worth a commit, and free of conflicts. */
async function checkTree({ repo, parent, operation, conflicted }: Draft, tree: string): Promise<Result<void>> {
  const isEmpty = parent !== '' && tree === (await commitOf(repo, `${parent}^{tree}`));
  if (isEmpty && !operation) return NOTHING_TO_COMMIT;
  if (isEmpty && operation && operation.name !== 'merge')
    return fail('git', `The ${operation.name} would change nothing. \`git ${operation.name} --skip\` drops it.`);
  const sides = [parent, ...(operation?.sides ?? [])];
  const suspects = operation
    ? await pathsUnlikeEverySide(repo, tree, sides)
    : conflicted.map((path) => repo.prefix + path);
  const marked = await leftoverMarkers(repo, tree, sides, suspects);
  return marked ? fail('conflict', `Nothing was committed. ${marked}`) : ok(undefined);
}

async function runHooks({ repo, temp }: Draft, plain: HookLaunch, messageFile: string): Promise<Result<void>> {
  const hooks = [
    { name: 'pre-commit', args: [] },
    { name: 'prepare-commit-msg', args: [messageFile, 'message'] },
    { name: 'commit-msg', args: [messageFile] },
  ];
  const { sandbox } = await gateOf(repo.settings.policy);
  const needsStandIn = sandbox !== 'off' && hooks.some(({ name }) => isExecutable(join(repo.hooksDir, name)));
  const standIn = join(temp, 'git');
  const hookLaunch = needsStandIn ? await makeStandIn(repo, standIn, plain) : ok(plain);
  if (!hookLaunch.ok) return hookLaunch;
  let passed: Result<void> = ok(undefined);
  for (const { name, args } of hooks) {
    if (passed.ok) passed = await runHook(repo, name, { args, ...hookLaunch.value });
  }
  const stashed = await rescueStash(repo, standIn, hookLaunch.value);
  if (!stashed) return passed;
  return fail('hook', passed.ok ? stashed : `${passed.message}\n${stashed}`);
}

/** Gives the message as the hooks left it. */
async function passHooks(draft: Draft, message: string): Promise<Result<string>> {
  const shared = join(draft.temp, 'hooks');
  const index = join(shared, 'index');
  const messageFile = join(shared, 'COMMIT_EDITMSG');
  mkdirSync(shared);
  writeFileSync(messageFile, `${message.trim()}\n`);
  const tree = await stage(draft, index);
  const sound = tree.ok ? await checkTree(draft, tree.value) : tree;
  if (!sound.ok) return sound;
  const plain = { env: { GIT_INDEX_FILE: index, GIT_EDITOR: ':' }, writable: [shared], overlays: [] };
  const passed = await runHooks(draft, plain, messageFile);
  if (!passed.ok) return fail(passed.kind, `Nothing was committed. ${passed.message}`);
  // A hook could have swapped the file for a link to one that it may not read.
  const isRegularFile = lstatSync(messageFile, { throwIfNoEntry: false })?.isFile();
  const text = isRegularFile ? readFileSync(messageFile, 'utf8').trim() : '';
  return text ? ok(text) : fail('hook', 'Nothing was committed: a hook left no commit message.');
}

/** The named files, and those that a merge had staged and a hook has since changed. */
async function filesAfterHooks({ repo, files, staged, operation }: Draft): Promise<Result<string[]>> {
  const changed = operation ? await changedFiles(repo) : ok([]);
  if (!changed.ok) return changed;
  const wasStaged = new Set(staged);
  const rewritten = changed.value.filter(({ state, path }) => state.endsWith('M') && wasStaged.has(path));
  return ok([...files, ...rewritten.map(({ path }) => path)]);
}

/** Gives the new commit's id, once HEAD has moved to it. */
async function writeCommit(draft: Draft, message: string): Promise<Result<string>> {
  const { repo, parent, operation, temp } = draft;
  const text = await passHooks(draft, message);
  if (!text.ok) return text;
  const vetoed = draft.veto?.();
  if (vetoed) return fail('hook', vetoed);
  const files = await filesAfterHooks(draft);
  if (!files.ok) return files;
  // Staged afresh: what a hook did to the commit's files counts, and what else it added does not.
  const tree = await stage({ ...draft, files: files.value }, join(temp, 'index'));
  if (!tree.ok) return tree;
  const options = [parent, ...(operation?.otherParents ?? [])].flatMap((id) => (id ? ['-p', id] : []));
  const signs = await repo.ask('config', '--type=bool', 'commit.gpgSign');
  if (signs === 'true') options.push('-S');
  const made = await repo.git(['commit-tree', ...options, '-m', text.value, tree.value], {
    env: { ...operation?.author },
  });
  if (!made.ok) return made;
  // The user's own index must agree with the new commit about these files.
  const staged = await stagePaths(repo.git, files.value);
  if (!staged.ok) return staged;
  const moved = await repo.git(['update-ref', '-m', `commit: ${oneLine(text.value)}`, 'HEAD', made.value, parent]);
  return moved.ok ? made : moved;
}

async function conclude(draft: Draft, id: string, originals: FileVersions): Promise<ToolOutput> {
  const { repo, files, leftOut, inner, operation, parent } = draft;
  const mixed = operation || !parent ? [] : await withEarlierEdits(repo, parent, files, originals);
  const alsoEarlier =
    mixed.length > 0 && `The commit also has what was uncommitted in ${listed(mixed, 10)} before this run.`;
  if (alsoEarlier) repo.settings.log.add({ type: 'notice', text: alsoEarlier });
  const branch = await currentBranch(repo);
  const summary = `${id.slice(0, 10)} on ${branch || 'a detached HEAD'}`;
  const what = [listed(files, 20), operation && 'all that was staged'].filter(Boolean).join(' and ');
  const sentences = [
    `Committed ${what} as ${summary}.`,
    operation && (await closeOperation(repo, operation)),
    leftOut.length > 0 && `Left out as unchanged, private or another repository: ${listed(leftOut, 10)}.`,
    alsoEarlier,
    leftInSubmodules(inner),
    'Rewind does not undo a commit.',
  ];
  return { text: sentences.filter(Boolean).join(' '), summary };
}

export async function commit(
  repo: Repository,
  message: string,
  paths: string[],
  veto?: Draft['veto'],
  originals: FileVersions = new Map(),
): Promise<Result<ToolOutput>> {
  const operation = await operationIn(repo);
  const obstacle = await commitObstacle(repo, operation);
  if (obstacle) return fail('git', obstacle);
  if (!message.trim() || (paths.length === 0 && !operation))
    return fail('invalid', 'A commit needs a message and at least one path.');
  const selected = await selectFiles(repo, paths);
  if (!selected.ok) return selected;
  const { files, inner } = selected.value;
  if (files.length === 0 && !operation)
    return inner.length > 0 ? fail('submodule', leftInSubmodules(inner)) : NOTHING_TO_COMMIT;
  const parent = await commitOf(repo, 'HEAD');
  const draft = { ...selected.value, repo, parent, operation, temp: makeTemp('commit'), veto };
  const made = await writeCommit(draft, message).finally(() => removeTemp(draft.temp));
  return made.ok ? ok(await conclude(draft, made.value, originals)) : made;
}
