#!/usr/bin/env node
/** The hook of `.pre-commit-hooks.yaml`. pre-commit has put unstaged edits aside, so the tree is what will be committed. */
import { spawnSync } from 'node:child_process';
import { runGate, UNCHANGED, withoutVariables } from './gate.js';

/** git sets these for a hook. A test that runs git in a folder of its own would work on this repository with them. */
const POINTS_AT_REPOSITORY = /^GIT_(?:DIR|INDEX_FILE|WORK_TREE|COMMON_DIR|PREFIX)$/;

const { PRE_COMMIT_FROM_REF: from, PRE_COMMIT_TO_REF: to } = process.env;
const askGit = (...args) => spawnSync('git', args, { encoding: 'utf8' }).stdout.trim();
const commitOf = (name) => askGit('rev-parse', '--verify', '--quiet', `${name}^{commit}`);

async function main() {
  const head = commitOf('HEAD');
  if (!head) {
    console.log('This is the first commit, so there is nothing to compare it with.');
    return 0;
  }
  // Before a push, and with --from-ref, the change is a range of commits.
  if (from && commitOf(to) !== head) {
    console.error(`Only what is checked out can be judged. Check out ${to}, or pass over this with SKIP=acuvo-verify.`);
    return 1;
  }
  const base = from ? askGit('merge-base', from, head) || from : head;
  const env = withoutVariables(process.env, POINTS_AT_REPOSITORY);
  const exitCode = await runGate(['--base', base, ...process.argv.slice(2)], { env });
  return exitCode === UNCHANGED ? 0 : exitCode;
}

process.exitCode = await main();
