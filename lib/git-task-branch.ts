/** Turns a task's work in a copy into one commit on a new branch. No tree, index or HEAD is touched, and no hook runs. */
import type { Env } from './core-env.ts';
import type { Verdict } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed, oneLine } from './core-text.ts';
import { type ChangedCopy, stageCopy } from './git-copy.ts';
import { commitOf, type Repository } from './git-run.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

/** All of its text is redacted. */
export interface TaskCommit {
  number: number;
  task: string;
  verdict: Verdict | null;
  /** What was proved, or why nothing was. */
  proof: string;
  /** The id of the run that did the work. */
  run: string;
  /** When the work ended, as an ISO time. So the same work always gives the same commit. */
  at: string;
}

const OUR_NAME = 'Acuvo Code';
const OUR_ADDRESS = 'acuvo@localhost';
/** So that a row of `acuvo status` has room for a command with it. */
const MAX_NAME_CHARS = 37;
const MAX_SUBJECT_CHARS = 72;
/** The message is one argument, and Windows limits a command line to 32,767 characters. */
const MAX_TASK_CHARS = 8000;
/** How often a name may turn out to be taken, as by a task beside this one. */
const MAX_NAME_TRIES = 10;

/** Writes the copy's files into the repository's objects, and gives their tree. */
export async function treeOfCopy(
  repo: Repository,
  copy: ChangedCopy,
): Promise<Result<{ tree: string; leftOut: string[] }>> {
  const temp = makeTemp('commit');
  try {
    // A file whose filter is switched off would be stored unencrypted, or unstripped.
    const staged = await stageCopy(repo, copy, temp, { ACUVO_FILTERS_REQUIRED: 'true' });
    const filters =
      repo.filters.length > 0 ? ` The repository's own filters (${listed(repo.filters)}) are never started.` : '';
    if (!staged.ok) return fail('git', staged.message + filters);
    const tree = await staged.value.git(['write-tree', '--missing-ok']);
    return tree.ok ? ok({ tree: tree.value, leftOut: staged.value.leftOut }) : tree;
  } finally {
    removeTemp(temp);
  }
}

function messageOf({ task, verdict, proof, run }: TaskCommit): string {
  const mark = verdict === 'verified' ? '' : '[unverified] ';
  const subject = oneLine(mark + task, MAX_SUBJECT_CHARS);
  const body = subject === mark + task ? [] : [clip(task, MAX_TASK_CHARS)];
  const trailers = [`Acuvo-Verdict: ${verdict ?? 'none'}`, `Acuvo-Proof: ${oneLine(proof, 300)}`, `Acuvo-Run: ${run}`];
  return [subject, ...body, trailers.join('\n')].join('\n\n').replaceAll('\0', '');
}

/** Our own name stands in wherever git knows none. */
async function signatureAt(repo: Repository, at: string): Promise<Env> {
  const env: Record<string, string> = {};
  for (const role of ['GIT_AUTHOR', 'GIT_COMMITTER']) {
    env[`${role}_DATE`] = at;
    if (await repo.ask('var', `${role}_IDENT`)) continue;
    env[`${role}_NAME`] = OUR_NAME;
    env[`${role}_EMAIL`] = OUR_ADDRESS;
  }
  return env;
}

/** Gives no commit if `tree` is that of `base`. */
export async function commitTask(
  repo: Repository,
  base: string,
  tree: string,
  work: TaskCommit,
): Promise<Result<string | null>> {
  if (tree === (await commitOf(repo, `${base}^{tree}`))) return ok(null);
  const env = await signatureAt(repo, work.at);
  return repo.git(['commit-tree', '--no-gpg-sign', '-p', base, '-m', messageOf(work), tree], { env });
}

/** The task's first words, in the letters that every shell and file system takes. */
function slugOf({ task, number }: TaskCommit, maxChars: number): string {
  const plain = oneLine(task).normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const [first = `task-${number}`, ...rest] = plain.match(/[a-z0-9]+/g) ?? [];
  let slug = first.slice(0, maxChars);
  for (const word of rest) {
    if (slug.length + word.length >= maxChars) break;
    slug += `-${word}`;
  }
  return slug;
}

/** Each branch that could be one of ours, with its commit. */
async function ourBranches(repo: Repository): Promise<Map<string, string>> {
  const format = '--format=%(refname:strip=2) %(objectname)';
  const listing = await repo.ask('for-each-ref', '--ignore-case', format, 'refs/heads/acuvo*', 'refs/heads/acuvo/**');
  return new Map(listing.split('\n').map((row) => row.split(' ') as [string, string]));
}

/** Gives the name of a new branch for `commit`, or of the one that a killed run made for it. No branch is ever moved. */
export async function branchFor(repo: Repository, commit: string, work: TaskCommit): Promise<Result<string>> {
  const branches = await ourBranches(repo);
  for (const [name, tip] of branches) if (tip === commit) return ok(name);
  const taken = [...branches.keys()].map((name) => name.toLowerCase());
  // git cannot have both `acuvo` and `acuvo/x`.
  const prefix = taken.includes('acuvo') ? 'acuvo-' : 'acuvo/';
  const start = work.verdict === 'verified' ? prefix : `${prefix}unverified-`;
  const stem = start + slugOf(work, MAX_NAME_CHARS - start.length);
  let triesLeft = MAX_NAME_TRIES;
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (taken.some((other) => `${other}/`.startsWith(`${name}/`))) continue;
    // With an empty old value, it fails if the branch is there.
    const made = await repo.git(['update-ref', `refs/heads/${name}`, commit, '']);
    if (made.ok) return ok(name);
    triesLeft--;
    if (triesLeft === 0) return made;
  }
}

/** Only if the user has neither moved it nor checked it out. */
export async function dropBranch(repo: Repository, name: string, commit: string): Promise<void> {
  const tip = await commitOf(repo, `refs/heads/${name}`);
  if (tip === commit) await repo.git(['branch', '--delete', '--force', '--', name]);
}
