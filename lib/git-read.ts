/** Status, diff and log, limited to the workspace and to what the model may read. */
import { createCleaner } from './command-output.ts';
import { ok, type Result } from './core-result.ts';
import { clip, listed, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { changedFiles, commitOf, currentBranch, type Repository } from './git-run.ts';

type Output = Promise<Result<ToolOutput>>;

const MAX_DIFF_FILES = 500;
const MAX_LOG_BYTES = 1_000_000;
/** The flags keep the repository's own diff programs from starting, and the paths relative to the workspace. */
const DIFF = [
  'diff',
  '--no-ext-diff',
  '--no-textconv',
  '--no-renames',
  '--relative',
  '--ignore-submodules=dirty',
  '--submodule=short',
];

/** Redacts the text and cuts it to what a tool may return. `advice` tells the model how to see the rest. */
function bounded({ settings }: Repository, text: string, summary: string, advice: string): Result<ToolOutput> {
  const clean = createCleaner(settings.secrets);
  const whole = clean(Buffer.from(text)) + clean();
  const limit = settings.maxChars();
  if (whole.length <= limit) return ok({ text: whole, summary });
  return ok({ text: `${clip(whole, limit)}\n[The rest is left out. ${advice}]`, summary });
}

export async function status(repo: Repository): Output {
  const [files, branch] = await Promise.all([changedFiles(repo), currentBranch(repo)]);
  if (!files.ok) return files;
  const position = branch ? `On ${branch}` : 'Detached HEAD';
  const summary = `${position}, ${plural(files.value.length, 'changed file')}`;
  const rows = files.value.map(({ state, path }) => `${state} ${path.includes('\n') ? JSON.stringify(path) : path}`);
  return bounded(repo, [summary, ...rows].join('\n'), summary, 'Use git_diff with a path.');
}

export async function diff(repo: Repository, path = '.', staged = false): Output {
  const { policy, maxChars } = repo.settings;
  const place = policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  const command = staged ? [...DIFF, '--cached'] : DIFF;
  const names = await repo.git([...command, '--name-only', '-z', '--', place.value.path || '.']);
  if (!names.ok) return names;
  const all = [...new Set(names.value.split('\0').slice(0, -1))];
  if (all.length === 0)
    return ok({
      text: `No ${staged ? 'staged' : 'unstaged'} changes. git_status lists new files.`,
      summary: 'no changes',
    });
  const hidden = all.filter(policy.paths.hidden);
  // A file that became a folder would bring in whatever is under its name.
  const shown = all
    .slice(0, MAX_DIFF_FILES)
    .filter((name) => !hidden.some((each) => `${each}/`.startsWith(`${name}/`)));
  const patch = shown.length > 0 ? await repo.git([...command, '--', ...shown], { maxBytes: maxChars() * 8 }) : ok('');
  if (!patch.ok) return patch;
  const parts: string[] = [];
  if (hidden.length > 0) parts.push(`[Changed, and not shown because no tool opens them: ${listed(hidden, 10)}]`);
  if (all.length > MAX_DIFF_FILES)
    parts.push(`[Only the first ${MAX_DIFF_FILES} of ${plural(all.length, 'file')} are compared.]`);
  if (patch.value) parts.push(patch.value);
  return bounded(repo, parts.join('\n'), plural(all.length, 'file'), 'Give a narrower path.');
}

export async function log(repo: Repository, count = 10, path = '.'): Output {
  const place = repo.settings.policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  const command = ['log', `-${count}`, '--no-show-signature', '--format=%h %as %an: %s', '--'];
  // For the whole repository no path is given, since even `.` would hide empty commits and most merges.
  if (place.value.path || repo.prefix) command.push(place.value.path || '.');
  const head = await commitOf(repo, 'HEAD');
  const rows = head ? await repo.git(command, { maxBytes: MAX_LOG_BYTES }) : ok('');
  if (!rows.ok) return rows;
  const summary = plural(rows.value ? rows.value.split('\n').length : 0, 'commit');
  return bounded(repo, rows.value || 'No commits.', summary, 'Ask for fewer.');
}
