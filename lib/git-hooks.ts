/** Runs the user's git hooks as workspace code: in the sandbox, with their changes recorded. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { launch, sandboxOf } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import { allOf, lastOf, wholeSession } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Repository } from './git-run.ts';
import { startProcess } from './sys-process.ts';
import { isExecutable } from './sys-which.ts';

interface HookInput {
  args?: string[];
  stdin?: string;
  env?: Record<string, string>;
  writable?: string[];
}

/** A hook manager's hook is a stub, and these files say what it does. */
const MANAGED =
  /(?:^|\/)(?:\.husky\/|\.pre-commit-config\.ya?ml$|\.?lefthook[^/]*$|\.lintstagedrc|lint-staged\.config)/;

function changedByRun({ settings: { log, policy }, hooksDir }: Repository, hook: string): boolean {
  const isPart = (path: string) => MANAGED.test(path) || join(policy.paths.root, path).startsWith(`${hooksDir}/`);
  // Changes under .git are not in the log, so the file's own clock is asked too.
  return (
    statSync(hook).ctimeMs > Date.parse(lastOf(log.events, 'run')?.at ?? '') ||
    allOf(wholeSession(log), 'change').some(({ path }) => isPart(path))
  );
}

/** A hook that does not exist passes, unless it is the run that took it away. */
export async function runHook(repo: Repository, name: string, input: HookInput): Promise<Result<void>> {
  const { policy, log, around, signal, timeoutMs, secrets, maxChars } = repo.settings;
  const { args = [], stdin = '', env = {}, writable } = input;
  const hook = join(repo.hooksDir, name);
  const touched = allOf(wholeSession(log), 'change').some(({ path }) => join(policy.paths.root, path) === hook);
  if (!isExecutable(hook))
    return touched ? fail('hook', `This run disabled the ${name} hook. Put it back.`) : ok(undefined);
  if ((await sandboxOf(policy)) === 'off' && changedByRun(repo, hook))
    return fail(
      'hook',
      `This run changed the ${name} hook, and there is no sandbox to run it in. Leave this to the user.`,
    );
  const argv = ['/bin/sh', '-c', 'printf %s "$0" | "$@"', stdin, hook, ...args];
  const spec = await launch({ argv, cwd: repo.top, env }, policy, writable);
  if (!spec.ok) return spec;
  const capture = new OutputCapture(maxChars(), () => undefined);
  const clean = { stdout: createCleaner(secrets), stderr: createCleaner(secrets) };
  const onOutput = (chunk: Buffer, stream: keyof typeof clean): void => capture.add(clean[stream](chunk));
  const ran = await around(() => startProcess({ ...spec.value, signal, timeoutMs, onOutput }).done);
  if (!ran.ok) return ran;
  const { exitCode, ended } = ran.value;
  if (exitCode === 0) return ok(undefined);
  capture.add(clean.stdout() + clean.stderr());
  const { head, tail } = capture.finish();
  const output = `${head}${tail && `\n[…]\n${tail}`}`.trimEnd();
  return fail('hook', `The ${name} hook failed (${ended === 'exited' ? `exit ${exitCode}` : ended}).\n${output}`);
}
