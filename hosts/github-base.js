/** Finds the commit that a change starts from, and fetches no more of a shallow clone than that takes. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** The last is git's own number for all of the history. */
const DEPTHS = [50, 1000, 2147483647];
const NO_COMMIT = /^0+$/;

function checkoutAbove(folder) {
  if (existsSync(join(folder, '.git'))) return folder;
  if (dirname(folder) !== folder) return checkoutAbove(dirname(folder));
  throw new Error('There is no git checkout. Run actions/checkout first; in a container, install git before that.');
}

/** In a container the checkout is another user's. The token is in no file and on no command line. */
function gitSettings(root, serverUrl, token) {
  const settings = [['safe.directory', root]];
  if (token) {
    const header = `http.${serverUrl}/.extraheader`;
    const login = Buffer.from(`x-access-token:${token}`).toString('base64');
    // The empty value drops a header that the checkout kept, since two are refused.
    settings.push([header, ''], [header, `Authorization: basic ${login}`]);
  }
  const variables = { GIT_TERMINAL_PROMPT: '0', GIT_CONFIG_COUNT: String(settings.length) };
  for (const [at, [key, value]] of settings.entries()) {
    variables[`GIT_CONFIG_KEY_${at}`] = key;
    variables[`GIT_CONFIG_VALUE_${at}`] = value;
  }
  return variables;
}

function openRepository({ cwd, env, token }) {
  const root = checkoutAbove(cwd);
  const gitEnv = { ...env, ...gitSettings(root, env.GITHUB_SERVER_URL, token) };
  const start = (args) => spawnSync('git', args, { cwd: root, env: gitEnv, encoding: 'utf8', maxBuffer: 1 << 28 });
  function run(...args) {
    const { status, stdout, stderr, error } = start(args);
    if (status !== 0) throw new Error(`git ${args[0]} failed: ${error?.message ?? stderr.trim()}`);
    return stdout.trim();
  }
  return {
    run,
    /** Undefined where git has no answer. */
    ask: (...args) => start(args).stdout?.trim() || undefined,
    /** The commits whose parents are not in the clone. */
    edges() {
      const file = resolve(root, run('rev-parse', '--git-path', 'shallow'));
      return existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
    },
  };
}

const commitOf = (git, name) => git.ask('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`);

/** A whole clone stays whole. */
function fetch(git, depth, ...names) {
  const limit = git.edges().length > 0 ? [`--depth=${depth}`] : [];
  git.run('fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...limit, '--end-of-options', 'origin', ...names);
}

function fetchIfMissing(git, name) {
  const known = commitOf(git, name);
  if (known) return known;
  fetch(git, 1, name.replace(/^origin\//, ''));
  return commitOf(git, 'FETCH_HEAD');
}

/** Where history is cut off on the way to it, git may name an older commit than the true one. */
function sureMergeBase(git, target) {
  const base = git.ask('merge-base', target, 'HEAD');
  if (!base) return undefined;
  const between = new Set(git.run('rev-list', target, 'HEAD', `^${base}`).split('\n'));
  return git.edges().some((edge) => between.has(edge)) ? undefined : base;
}

function mergeBaseWith(git, name) {
  const target = fetchIfMissing(git, name);
  let base = sureMergeBase(git, target);
  for (const depth of DEPTHS) {
    if (base || git.edges().length === 0) break;
    fetch(git, depth, target, commitOf(git, 'HEAD'));
    base = sureMergeBase(git, target);
  }
  if (!base) throw new Error(`The checkout has no history in common with ${name}.`);
  return base;
}

function baseOfPullRequest(git, { base, head }) {
  // A shallow clone hides a commit's parents everywhere but in its own text.
  const [headers] = git.run('cat-file', 'commit', 'HEAD').split('\n\n');
  const parents = Array.from(headers.matchAll(/^parent (\w+)$/gm), ([, id]) => id);
  // This is GitHub's trial merge. Its first parent may be newer than the event's base.
  if (parents[1] === head.sha) return fetchIfMissing(git, parents[0]);
  const found = mergeBaseWith(git, base.sha);
  const holdsChange = git.ask('merge-base', head.sha, 'HEAD') === head.sha;
  if (!holdsChange) throw new Error("The checkout does not hold the pull request's last commit. Check that out.");
  return found;
}

/** `named` is the input `base`, and may be empty. Gives a commit that is in the clone. */
export function findBase({ event, named, ...place }) {
  const git = openRepository(place);
  if (named) return mergeBaseWith(git, named);
  if (event.pull_request) return baseOfPullRequest(git, event.pull_request);
  if (event.merge_group) return mergeBaseWith(git, event.merge_group.base_sha);
  if (!event.before)
    throw new Error('This event has no change to judge. Name what to compare with in the input `base`.');
  // On a branch, each push must answer for all that the branch changes, and not only for its last commits.
  const mainBranch = `refs/heads/${event.repository.default_branch}`;
  if (event.ref !== mainBranch) return mergeBaseWith(git, `origin/${event.repository.default_branch}`);
  return NO_COMMIT.test(event.before) ? commitOf(git, 'HEAD') : mergeBaseWith(git, event.before);
}
