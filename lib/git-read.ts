/** Status, diff and log, limited to the workspace and to what the model may read. */
import { createCleaner } from './command-output.ts';
import { ok, type Result } from './core-result.ts';
import { clip, listed, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { changedFiles, commitOf, currentBranch, type Repository } from './git-run.ts';

type Output = Promise<Result<ToolOutput>>;

const MAX_DIFF_FILES = 500;
const DIFF = 'diff --no-ext-diff --no-textconv --no-renames --relative --ignore-submodules=dirty --submodule=short';

function bounded({ settings }: Repository, text: string, summary: string, advice: string): Result<ToolOutput> {
  const [clean, room] = [createCleaner(settings.secrets), settings.maxChars()];
  const whole = clean(Buffer.from(text)) + clean();
  return ok({ text: whole.length > room ? `${clip(whole, room)}\n[The rest is left out. ${advice}]` : whole, summary });
}

export async function status(repo: Repository): Output {
  const [files, branch] = await Promise.all([changedFiles(repo), currentBranch(repo)]);
  if (!files.ok) return files;
  const summary = `${branch ? `On ${branch}` : 'Detached HEAD'}, ${plural(files.value.length, 'changed file')}`;
  const rows = files.value.map(({ state, path }) => `${state} ${path.includes('\n') ? JSON.stringify(path) : path}`);
  return bounded(repo, [summary, ...rows].join('\n'), summary, 'Use git_diff with a path.');
}

export async function diff(repo: Repository, path = '.', staged = false): Output {
  const { policy, maxChars } = repo.settings;
  const place = policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  const command = [...DIFF.split(' '), ...(staged ? ['--cached'] : [])];
  const names = await repo.git([...command, '--name-only', '-z', '--', place.value.path || '.']);
  if (!names.ok) return names;
  const all = [...new Set(names.value.split('\0').slice(0, -1))];
  if (all.length === 0)
    return ok({ text: `No ${staged ? '' : 'un'}staged changes. git_status lists new files.`, summary: 'no changes' });
  const hidden = all.filter(policy.paths.hidden);
  // A file that became a folder would bring in whatever is under its name.
  const shown = all
    .slice(0, MAX_DIFF_FILES)
    .filter((name) => !hidden.some((each) => `${each}/`.startsWith(`${name}/`)));
  const patch = shown.length > 0 ? await repo.git([...command, '--', ...shown], { maxBytes: maxChars() * 8 }) : ok('');
  if (!patch.ok) return patch;
  const parts = [
    hidden.length > 0 && `[Changed, and not shown because no tool opens them: ${listed(hidden, 10)}]`,
    all.length > MAX_DIFF_FILES && `[Only the first ${MAX_DIFF_FILES} of ${plural(all.length, 'file')} are compared.]`,
    patch.value,
  ];
  return bounded(repo, parts.filter(Boolean).join('\n'), plural(all.length, 'file'), 'Give a narrower path.');
}

export async function log(repo: Repository, count = 10, path = '.'): Output {
  const place = repo.settings.policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  // Even `.` would hide empty commits and most merges.
  const scope = place.value.path || (repo.prefix && '.');
  const command = [
    'log',
    `-${count}`,
    '--no-show-signature',
    '--format=%h %as %an: %s',
    '--',
    ...(scope ? [scope] : []),
  ];
  const rows = (await commitOf(repo, 'HEAD')) ? await repo.git(command, { maxBytes: 1e6 }) : ok('');
  if (!rows.ok) return rows;
  const summary = plural(rows.value ? rows.value.split('\n').length : 0, 'commit');
  return bounded(repo, rows.value || 'No commits.', summary, 'Ask for fewer.');
}
