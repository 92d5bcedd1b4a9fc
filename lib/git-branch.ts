/** Creates, switches and pushes branches, in the ways that cannot lose anyone's work. */
import { join } from 'node:path';
import { splitList } from './core-env.ts';
import { wildcard } from './core-glob.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { runHook } from './git-hooks.ts';
import { commitOf, currentBranch, type Repository } from './git-run.ts';

const PROTECTED =
  'main master trunk develop development dev staging stable prod production gh-pages release release/* release-* releases/*';
/** Leaves out `ext::` and remote helpers, which are programs. */
const ONLINE = { env: { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh' } };

async function switchObstacle(repo: Repository, ref: string): Promise<string | undefined> {
  if (repo.filters.length > 0) return "the repository's own filters would have to run.";
  if (!(await currentBranch(repo)) && !(await repo.ask('for-each-ref', '--count=1', '--contains', 'HEAD')))
    return 'the current commit is on no branch and would be lost. Create a branch for it first.';
  const names = await repo.git(['diff-tree', '-r', '--name-only', '-z', 'HEAD', ref, '--']);
  if (!names.ok) return names.message;
  const { paths } = repo.settings.policy;
  const places = names.value
    .match(/[^\0]+/g)
    ?.map((name) => paths.resolve(join(repo.top, name), 'write', { keepLink: true }));
  const refused = places?.find((place): place is Failure<never> => !place.ok && place.kind !== 'bad-path');
  return refused && `it would change a file that tools may not. ${refused.message}`;
}

export async function branch(repo: Repository, name: string): Promise<Result<ToolOutput>> {
  const ref = `refs/heads/${name}`;
  if (/^(?:-|refs\/|(?:HEAD|@)$)/.test(name) || !(await repo.git(['check-ref-format', ref])).ok)
    return fail('invalid', `\`${oneLine(name)}\` is not a branch name. Use one like fix/short-title.`);
  if (!(await commitOf(repo, ref))) {
    const made = await repo.git(['switch', '--quiet', '--no-track', '--create', name]);
    return made.ok ? ok({ text: `Created ${name} and switched to it.`, summary: 'created' }) : made;
  }
  const obstacle = await switchObstacle(repo, ref);
  if (obstacle) return fail('refused', `Did not switch to ${name}: ${obstacle}`);
  // git itself refuses to overwrite changed and untracked files, but ignored ones only when asked.
  const ran = await repo.settings.around(() => repo.git(['switch', '--quiet', '--no-overwrite-ignore', name]));
  const switched = ran.ok ? ran.value : ran;
  const text = `Switched to ${name}. Rewind restores files, not the branch.`;
  return switched.ok ? ok({ text, summary: 'switched' }) : switched;
}

export async function push(repo: Repository): Promise<Result<ToolOutput>> {
  const [name, head] = await Promise.all([currentBranch(repo), commitOf(repo, 'HEAD')]);
  const refuse = (why: string) => fail('refused', `Nothing was pushed. ${why}`);
  const elsewhere = 'Make a branch with git_branch, and push that.';
  if (!name || !head) return refuse('There is no branch with a commit here. Use git_branch and git_commit first.');
  const patterns = splitList(`${PROTECTED} ${repo.settings.policy.env.ACUVO_PROTECTED_BRANCHES ?? ''}`);
  if (patterns.some((each) => wildcard(each, 'i').test(name)))
    return refuse(`${name} is a protected branch. ${elsewhere}`);
  const chosen =
    (await repo.ask('config', `branch.${name}.pushRemote`)) || (await repo.ask('config', 'remote.pushDefault'));
  const remote = chosen || 'origin';
  const url = await repo.ask('remote', 'get-url', '--push', '--all', '--', remote);
  if (!url || url.includes('\n')) return refuse(`The remote ${remote} needs exactly one URL. The user has to set it.`);
  const ref = `refs/heads/${name}`;
  // Asked of the remote itself, since the clone's note of the default branch may be missing or old.
  const listing = await repo.git(['ls-remote', '--symref', '--', url, 'HEAD', ref], ONLINE);
  if (!listing.ok) return refuse(listing.message);
  const main = /^ref: (\S+)\tHEAD$/m.exec(listing.value)?.[1];
  if (!main) return refuse(`${remote} has no default branch yet, so this could become it. The user has to push first.`);
  if (main.toLowerCase() === ref.toLowerCase())
    return refuse(`${name} is the default branch of ${remote}. ${elsewhere}`);
  const theirs = listing.value.split('\n').find((row) => row.endsWith(`\t${ref}`));
  const stdin = `${ref} ${head} ${ref} ${theirs?.slice(0, head.length) ?? '0'.repeat(head.length)}\n`;
  // The URL loses any login, which workspace code may not see.
  const passed = await runHook(repo, 'pre-push', { args: [remote, url.replace(/\/\/[^/]*@/, '//')], stdin });
  if (!passed.ok) return refuse(passed.message);
  const only = ['--no-follow-tags', '--recurse-submodules=no', '--', remote, `${head}:${ref}`];
  const pushed = await repo.git(['push', ...only], ONLINE);
  const summary = `${name} to ${remote}`;
  return pushed.ok ? ok({ text: `Pushed ${summary}. Rewind does not undo a push.`, summary }) : refuse(pushed.message);
}
