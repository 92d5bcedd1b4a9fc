/** Opens an address in the user's browser, the one program that must outlive us. */
import { spawn } from 'node:child_process';
import { type Env, isSecretVariable } from './core-env.ts';
import { attempt } from './core-result.ts';
import { userHome } from './sys-folders.ts';
import { openCommand } from './sys-platform-programs.ts';
import { isExecutable } from './sys-which.ts';

/** No shell is involved. BROWSER is a program, or a command with `%s` for the address. Empty where there is no screen. */
export function browserCommand({ href }: URL, env: Env, platform?: string): string[] {
  const chosen = env.BROWSER?.trim();
  if (chosen) {
    const words = isExecutable(chosen) ? [chosen] : chosen.split(/\s+/);
    return chosen.includes('%s') ? words.map((word) => word.replace('%s', () => href)) : [...words, href];
  }
  return openCommand(href, env, platform);
}

/** Failing is silent: the caller always shows the address too. */
export function openBrowser(url: URL, env: Env): void {
  const [program, ...args] = browserCommand(url, env);
  if (!program) return;
  const withoutSecrets = Object.fromEntries(
    Object.entries(env).filter(([name, value = '']) => !isSecretVariable(name, value)),
  );
  attempt(() => {
    const browser = spawn(program, args, { cwd: userHome(env), env: withoutSecrets, detached: true, stdio: 'ignore' });
    browser.on('error', () => {});
    browser.unref();
  });
}
