/** Runs the user's git hooks as workspace code: in the sandbox, with their changes recorded. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { gateOf } from './command-gate.ts';
import { launch } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import type { Launch } from './command-policy.ts';
import { allOf, lastOf, wholeSession } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Repository } from './git-run.ts';
import { within } from './sys-path.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { startProcess } from './sys-process.ts';
import { findShell, isExecutable } from './sys-which.ts';

export interface HookInput {
  args?: string[];
  stdin?: string;
  /** Added to the environment that commands get. */
  env?: Record<string, string>;
  /** Folders outside the workspace that the hook may write to. */
  writable?: string[];
  overlays?: Launch['overlays'];
}

/** A hook manager's hook is a stub, and these files say what it does. */
const HOOK_MANAGER_FILES = [
  /(?:^|\/)\.husky\//,
  /(?:^|\/)\.pre-commit-config\.ya?ml$/,
  /(?:^|\/)\.?lefthook[^/]*$/,
  /(?:^|\/)(?:\.lintstagedrc|lint-staged\.config)/,
];

/** The paths that the session has changed, relative to the workspace. */
function changedPaths({ settings }: Repository): string[] {
  return allOf(wholeSession(settings.log), 'change').map(({ path }) => path);
}

function changedByRun(repo: Repository, hook: string): boolean {
  const { log, policy } = repo.settings;
  // Changes under .git are not in the log, so the file's own time is asked too.
  const runStart = Date.parse(lastOf(log.events, 'run')?.at ?? '');
  if (statSync(hook).ctimeMs > runStart) return true;
  const isInHooksFolder = (path: string): boolean => Boolean(within(repo.hooksDir, join(policy.paths.root, path)));
  const isManagerFile = (path: string): boolean => HOOK_MANAGER_FILES.some((pattern) => pattern.test(path));
  return changedPaths(repo).some((path) => isInHooksFolder(path) || isManagerFile(path));
}

/** A hook that does not exist passes, unless it is the run that took it away. */
export async function runHook(repo: Repository, name: string, input: HookInput): Promise<Result<void>> {
  const { policy, around, signal, timeoutMs, secrets, maxChars } = repo.settings;
  const { args = [], stdin = '', env = {}, writable, overlays = [] } = input;
  const hook = join(repo.hooksDir, name);
  if (!isExecutable(hook)) {
    const disabledByRun = changedPaths(repo).some((path) => join(policy.paths.root, path) === hook);
    return disabledByRun ? fail('hook', `This run disabled the ${name} hook. Put it back.`) : ok(undefined);
  }
  const { sandbox } = await gateOf(policy);
  if (sandbox === 'off' && changedByRun(repo, hook))
    return fail(
      'hook',
      `This run changed the ${name} hook, and there is no sandbox to run it in. Leave this to the user.`,
    );
  const shell = findShell('sh', policy.env);
  if (!shell) return fail('hook', `The ${name} hook needs the sh of Git for Windows, which was not found.`);
  // The shell pipes its `$0`, which is the input, into the rest of its arguments.
  const argv = [shell, '-c', 'printf %s "$0" | "$@"', stdin, withSlashes(hook), ...args];
  const spec = await launch({ argv, cwd: repo.top, env, overlays }, policy, writable);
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
  const output = tail ? `${head}\n[…]\n${tail}` : head;
  const how = ended === 'exited' ? `exit ${exitCode}` : ended;
  return fail('hook', `The ${name} hook failed (${how}).\n${output.trimEnd()}`);
}
