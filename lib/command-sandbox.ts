/** Whether commands are sandboxed in this run. The work of confining one is loaded only when a command is about to start. */
import { basename, join } from 'node:path';
import type { CommandPolicy, Sandbox } from './command-policy.ts';
import { SCRIPT_SUPPORTS } from './command-table.ts';
import type { SandboxSetting } from './config-flags.ts';
import { allOf, type Log, lastOf, wholeSession } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readText } from './sys-file.ts';

function scriptsAt(root: string, manifest: string): string | undefined {
  const text = readText(join(root, manifest));
  const support = SCRIPT_SUPPORTS.find((each) => each.manifest === basename(manifest));
  return text.ok ? support?.fingerprint(text.value) : undefined;
}

export function createSandbox(setting: SandboxSetting, live: Omit<CommandPolicy, 'sandbox'>): Sandbox {
  const offline = setting === 'offline';
  /** Each manifest's scripts, as they were while the run had not yet touched it. */
  const originalScripts = new Map<string, string | undefined>();
  let log: Log | undefined;
  let probed: Promise<Result<string>> | undefined;

  async function probe(): Promise<Result<string>> {
    if (setting === 'off') return fail('off', 'it is turned off');
    const { findSandbox } = await import('./command-sandbox-confine.ts');
    const found = await findSandbox(live.env, offline);
    if (!found.ok && setting === 'auto')
      log?.add({ type: 'notice', text: `Commands run without a sandbox: ${found.message}` });
    return found;
  }

  function program(): Promise<Result<string>> {
    probed ??= probe();
    return probed;
  }

  function noteScriptsIfUntouched(manifest: string): void {
    const isTouched = log && allOf(wholeSession(log), 'change').some(({ path }) => path === manifest);
    if (!isTouched) originalScripts.set(manifest, scriptsAt(live.paths.root, manifest));
  }

  async function check(): Promise<Result<undefined, 'setup'>> {
    if (setting !== 'on' && !offline) return ok(undefined);
    const found = await program();
    if (found.ok) return ok(undefined);
    return fail('setup', `The sandbox is required ("${setting}"), and cannot be used: ${found.message}`);
  }

  return {
    setting,
    program,
    check,
    async mode() {
      const found = await program();
      if (!found.ok) return 'off';
      return offline ? 'offline' : 'on';
    },
    follow(run) {
      // A run inside another, such as a second opinion, does not take over. The next turn of a session does.
      if (log === run || (log && !lastOf(log.events, 'stop'))) return;
      log = run;
      log.record(({ type }) => {
        if (type === 'system') for (const { manifest } of SCRIPT_SUPPORTS) noteScriptsIfUntouched(manifest);
      });
    },
    trusts(manifest, root) {
      noteScriptsIfUntouched(manifest);
      return originalScripts.has(manifest) && originalScripts.get(manifest) === scriptsAt(root, manifest);
    },
    async confine(launch, policy, writable) {
      const found = await program();
      if (!found.ok) {
        const mayGoWithout = await check();
        return mayGoWithout.ok ? ok(launch) : mayGoWithout;
      }
      const { confine } = await import('./command-sandbox-confine.ts');
      return confine(launch, { program: found.value, offline, live: live.paths, policy, writable });
    },
  };
}
