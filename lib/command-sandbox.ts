/** Whether commands are sandboxed in this run. The work of confining one is loaded only when a command is about to start. */
import { join } from 'node:path';
import type { CommandPolicy, Sandbox } from './command-policy.ts';
import type { SandboxSetting } from './config-flags.ts';
import { allOf, type Log, lastOf, wholeSession } from './core-event.ts';
import { dig, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readText } from './sys-file.ts';

const confinement = () => import('./command-confine.ts');

function scriptsAt(root: string, manifest: string): string | undefined {
  const text = readText(join(root, manifest));
  return text.ok ? JSON.stringify(dig(parseJson(text.value), 'scripts')) : undefined;
}

export function createSandbox(setting: SandboxSetting, live: Omit<CommandPolicy, 'sandbox'>): Sandbox {
  const offline = setting === 'offline';
  /** Each manifest's scripts, as they were while the run had not yet touched it. */
  const pristine = new Map<string, string | undefined>();
  let log: Log | undefined;
  let probed: Promise<Result<string>> | undefined;
  let active = false;

  async function probe(): Promise<Result<string>> {
    if (setting === 'off') return fail('off', 'it is turned off');
    const found = await (await confinement()).findSandbox(live.env, offline);
    active = found.ok;
    if (!found.ok && setting === 'auto')
      log?.add({ type: 'notice', text: `Commands run without a sandbox: ${found.message}` });
    return found;
  }
  const program = (): Promise<Result<string>> => (probed ??= probe());

  function untouched(manifest: string): boolean {
    const touched = log && allOf(wholeSession(log), 'change').some(({ path }) => path === manifest);
    if (!touched) pristine.set(manifest, scriptsAt(live.paths.root, manifest));
    return !touched;
  }

  async function check(): Promise<Result<undefined, 'setup'>> {
    const found = setting === 'on' || offline ? await program() : ok('');
    return found.ok
      ? ok(undefined)
      : fail('setup', `The sandbox is required ("${setting}"), and cannot be used: ${found.message}`);
  }

  return {
    setting,
    program,
    check,
    mode: async () => (!(await program()).ok ? 'off' : offline ? 'offline' : 'on'),
    follow(run) {
      // A run inside another, such as a second opinion, does not take over. The next turn of a session does.
      if (log === run || (log && !lastOf(log.events, 'stop'))) return;
      log = run;
      log.record(({ type }) => type === 'system' && untouched('package.json'));
    },
    trusts(manifest, root) {
      if (!active) return false;
      untouched(manifest);
      return pristine.has(manifest) && pristine.get(manifest) === scriptsAt(root, manifest);
    },
    async confine(launch, policy, writable) {
      const [found, allowed] = [await program(), await check()];
      if (!found.ok) return allowed.ok ? ok(launch) : allowed;
      return (await confinement()).confine(launch, {
        program: found.value,
        offline,
        live: live.paths,
        policy,
        writable,
      });
    },
  };
}
