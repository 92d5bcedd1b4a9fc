/** Creates, switches and pushes branches, in the ways that cannot lose anyone's work. */
import { join } from 'node:path';
import { splitList } from './core-env.ts';
import { wildcard } from './core-glob.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { runHook } from './git-hooks.ts';
import { commitOf, currentBranch, type Repository } from './git-run.ts';

/** Never pushed to, in any letter case. ACUVO_PROTECTED_BRANCHES adds to them. */
const PROTECTED_BRANCHES = [
  'main',
  'master',
  'trunk',
  'develop',
  'development',
  'dev',
  'staging',
  'stable',
  'prod',
  'production',
  'gh-pages',
  'release',
  'release/*',
  'release-*',
  'releases/*',
];
/** Lets git reach a remote. Leaves out `ext::` and remote helpers, which are programs. */
const ONLINE = { env: { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh' } };
/** Valid in a ref, and yet read by git as a flag, a whole ref or the current commit. */
const MISLEADING_NAME = /^(?:-|refs\/|(?:HEAD|@)$)/;
const USE_ANOTHER_BRANCH = 'Make a branch with git_branch, and push that.';

async function isBranchName(repo: Repository, name: string): Promise<boolean> {
  if (MISLEADING_NAME.test(name)) return false;
  const checked = await repo.git(['check-ref-format', `refs/heads/${name}`]);
  return checked.ok;
}

async function headIsOnNoRef(repo: Repository): Promise<boolean> {
  if (await currentBranch(repo)) return false;
  const holder = await repo.ask('for-each-ref', '--count=1', '--contains', 'HEAD');
  return holder === '';
}

/** Why the working tree may not be switched to `ref`, as the end of a sentence. */
async function switchObstacle(repo: Repository, ref: string): Promise<string | undefined> {
  if (repo.filters.length > 0) return "the repository's own filters would have to run.";
  if (await headIsOnNoRef(repo))
    return 'the current commit is on no branch and would be lost. Create a branch for it first.';
  const changing = await repo.git(['diff-tree', '-r', '--name-only', '-z', 'HEAD', ref, '--']);
  if (!changing.ok) return changing.message;
  for (const path of changing.value.split('\0').filter(Boolean)) {
    const place = repo.settings.policy.paths.resolve(join(repo.top, path), 'write', { keepLink: true });
    if (!place.ok && place.kind !== 'bad-path') return `it would change a file that tools may not. ${place.message}`;
  }
  return undefined;
}

/** Switches to the branch, and creates it first if there is none of that name. */
export async function branch(repo: Repository, name: string): Promise<Result<ToolOutput>> {
  if (!(await isBranchName(repo, name)))
    return fail('invalid', `\`${oneLine(name)}\` is not a branch name. Use one like fix/short-title.`);
  const ref = `refs/heads/${name}`;
  if (!(await commitOf(repo, ref))) {
    const made = await repo.git(['switch', '--quiet', '--no-track', '--create', name]);
    return made.ok ? ok({ text: `Created ${name} and switched to it.`, summary: 'created' }) : made;
  }
  const obstacle = await switchObstacle(repo, ref);
  if (obstacle) return fail('refused', `Did not switch to ${name}: ${obstacle}`);
  // git itself refuses to overwrite changed and untracked files, but ignored ones only when asked.
  const recorded = await repo.settings.around(() => repo.git(['switch', '--quiet', '--no-overwrite-ignore', name]));
  if (!recorded.ok) return recorded;
  const switched = recorded.value;
  if (!switched.ok) return switched;
  return ok({ text: `Switched to ${name}. Rewind restores files, not the branch.`, summary: 'switched' });
}

function refusePush(why: string): Failure {
  return fail('refused', `Nothing was pushed. ${why}`);
}

function isProtected({ settings }: Repository, name: string): boolean {
  const patterns = [...PROTECTED_BRANCHES, ...splitList(settings.policy.env.ACUVO_PROTECTED_BRANCHES)];
  return patterns.some((pattern) => wildcard(pattern, 'i').test(name));
}

async function pushRemoteOf(repo: Repository, name: string): Promise<string> {
  for (const key of [`branch.${name}.pushRemote`, 'remote.pushDefault']) {
    const remote = await repo.ask('config', key);
    if (remote) return remote;
  }
  return 'origin';
}

/** Pushes the current branch to the branch of the same name, never by force. */
export async function push(repo: Repository): Promise<Result<ToolOutput>> {
  const [name, head] = await Promise.all([currentBranch(repo), commitOf(repo, 'HEAD')]);
  if (!name || !head) return refusePush('There is no branch with a commit here. Use git_branch and git_commit first.');
  if (isProtected(repo, name)) return refusePush(`${name} is a protected branch. ${USE_ANOTHER_BRANCH}`);
  const remote = await pushRemoteOf(repo, name);
  const url = await repo.ask('remote', 'get-url', '--push', '--all', '--', remote);
  if (!url || url.includes('\n'))
    return refusePush(`The remote ${remote} needs exactly one URL. The user has to set it.`);

  const ref = `refs/heads/${name}`;
  // Asked of the remote itself, since the clone's note of the default branch may be missing or old.
  const listing = await repo.git(['ls-remote', '--symref', '--', url, 'HEAD', ref], ONLINE);
  if (!listing.ok) return refusePush(listing.message);
  const defaultRef = /^ref: (\S+)\tHEAD$/m.exec(listing.value)?.[1];
  if (!defaultRef)
    return refusePush(`${remote} has no default branch yet, so this could become it. The user has to push first.`);
  if (defaultRef.toLowerCase() === ref.toLowerCase())
    return refusePush(`${name} is the default branch of ${remote}. ${USE_ANOTHER_BRANCH}`);

  // The hook is told what git would tell it. An id of zeros means that the remote has no such branch.
  const remoteRow = listing.value.split('\n').find((row) => row.endsWith(`\t${ref}`));
  const remoteHead = remoteRow?.slice(0, head.length) ?? '0'.repeat(head.length);
  // Workspace code may not see a login.
  const urlWithoutLogin = url.replace(/\/\/[^/]*@/, '//');
  const stdin = `${ref} ${head} ${ref} ${remoteHead}\n`;
  const passed = await runHook(repo, 'pre-push', { args: [remote, urlWithoutLogin], stdin });
  if (!passed.ok) return refusePush(passed.message);

  const command = ['push', '--no-follow-tags', '--recurse-submodules=no', '--', remote, `${head}:${ref}`];
  const pushed = await repo.git(command, ONLINE);
  if (!pushed.ok) return refusePush(pushed.message);
  const summary = `${name} to ${remote}`;
  return ok({ text: `Pushed ${summary}. Rewind does not undo a push.`, summary });
}
