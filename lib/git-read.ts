/** Status, diff and log, limited to the workspace and to what the model may read. */

import { createCleaner } from './command-output.ts';
import { ok, type Result } from './core-result.ts';
import { clip, listed, plural, shownName } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { inBatches } from './git-objects.ts';
import { unfinishedIn } from './git-operation.ts';
import { type ChangedFile, changedFiles, commitOf, currentBranch, type Repository } from './git-run.ts';
import { changesInSubmodules, isAtOrUnder, type Submodule, submodulesOf } from './git-submodules.ts';

type Output = Promise<Result<ToolOutput>>;

interface Difference {
  parts: string[];
  /** Of the changed files. */
  count: number;
}

/** The base64 of a picture in a notebook. */
const SAVED_PICTURE = /(?<="image\/\w{1,10}": ")[A-Za-z\d+/=]{200}[A-Za-z\d+/=]*/g;
const MAX_DIFF_FILES = 500;
const MAX_LOG_BYTES = 1_000_000;
const USUAL_COMMITS = 10;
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

function statusRow({ state, path }: ChangedFile): string {
  return `${state} ${path.includes('\n') ? JSON.stringify(path) : path}`;
}

export async function status(repo: Repository): Output {
  const [files, inner, branch] = await Promise.all([
    changedFiles(repo),
    changesInSubmodules(repo),
    currentBranch(repo),
  ]);
  if (!files.ok) return files;
  if (!inner.ok) return inner;
  const position = branch ? `On ${branch}` : 'Detached HEAD';
  const unfinished = unfinishedIn(repo)?.name;
  const count = plural(files.value.length + inner.value.length, 'changed file');
  const summary = `${position}, ${unfinished ? `${unfinished} in progress, ` : ''}${count}`;
  const innerRows = inner.value.map((file) => `${statusRow(file)} (in the submodule ${shownName(file.submodule)})`);
  const rows = [summary, ...files.value.map(statusRow), ...innerRows];
  return bounded(repo, rows.join('\n'), summary, 'Use git_diff with a path.');
}

/** Of one repository: the outer one, whose path is empty, or a submodule. `wanted` is relative to the workspace. */
async function diffOf({ path, repo }: Submodule, wanted: string, staged: boolean): Promise<Result<Difference>> {
  const { policy, maxChars } = repo.settings;
  const prefix = path && `${path}/`;
  const command = [...DIFF, `--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`, ...(staged ? ['--cached'] : [])];
  const names = await repo.git([...command, '--name-only', '-z', '--', wanted.slice(prefix.length) || '.']);
  if (!names.ok) return names;
  const all = [...new Set(names.value.split('\0').slice(0, -1))];
  const hidden = all.map((name) => prefix + name).filter(policy.paths.hidden);
  // A file that became a folder would bring in whatever is under its name.
  const shown = all.slice(0, MAX_DIFF_FILES).filter((name) => !hidden.some((each) => isAtOrUnder(prefix + name, each)));
  let patch = '';
  for (const batch of inBatches(shown)) {
    const maxBytes = maxChars() * 8 - patch.length;
    if (maxBytes <= 0) break;
    const more = await repo.git([...command, '--', ...batch], { maxBytes });
    if (!more.ok) return more;
    patch = [patch, more.value].filter(Boolean).join('\n');
  }
  const parts: string[] = [];
  if (path && all.length > 0) parts.push(`[In the submodule ${shownName(path)}:]`);
  if (hidden.length > 0) parts.push(`[Changed, and not shown because no tool opens them: ${listed(hidden, 10)}]`);
  if (all.length > MAX_DIFF_FILES)
    parts.push(`[Only the first ${MAX_DIFF_FILES} of ${plural(all.length, 'file')} are compared.]`);
  if (patch) parts.push(patch.replace(SAVED_PICTURE, '(not shown)'));
  return ok({ parts, count: all.length });
}

export async function diff(repo: Repository, path = '.', staged = false): Output {
  const place = repo.settings.policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  const wanted = place.value.path;
  const parts: string[] = [];
  let count = 0;
  for (const each of [{ path: '', repo }, ...(await submodulesOf(repo))]) {
    if (!isAtOrUnder(wanted, each.path) && !isAtOrUnder(each.path, wanted)) continue;
    const difference = await diffOf(each, wanted, staged);
    if (!difference.ok) return difference;
    parts.push(...difference.value.parts);
    count += difference.value.count;
  }
  if (count > 0) return bounded(repo, parts.join('\n'), plural(count, 'file'), 'Give a narrower path.');
  return ok({
    text: `No ${staged ? 'staged' : 'unstaged'} changes. git_status lists new files.`,
    summary: 'no changes',
  });
}

export async function log(outer: Repository, count = USUAL_COMMITS, path = '.'): Output {
  const place = outer.settings.policy.paths.resolve(path, 'read', { keepLink: true });
  if (!place.ok) return place;
  const submodules = place.value.path ? await submodulesOf(outer) : [];
  const holder = submodules.findLast((each) => place.value.path.startsWith(`${each.path}/`));
  const repo = holder?.repo ?? outer;
  const wanted = place.value.path.slice(holder ? holder.path.length + 1 : 0);
  const command = ['log', `-${count}`, '--no-show-signature', '--format=%h %as %an: %s', '--'];
  // For the whole repository no path is given, since even `.` would hide empty commits and most merges.
  if (wanted || repo.prefix) command.push(wanted || '.');
  const head = await commitOf(repo, 'HEAD');
  const rows = head ? await repo.git(command, { maxBytes: MAX_LOG_BYTES }) : ok('');
  if (!rows.ok) return rows;
  const summary = plural(rows.value ? rows.value.split('\n').length : 0, 'commit');
  return bounded(repo, rows.value || 'No commits.', summary, 'Ask for fewer.');
}
