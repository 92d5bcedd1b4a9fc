/** Gives the saved token for a request, and renews it. It is read each time, since other runs share the login. */
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { loginFile, type McpLogin, readLogin, saveLogin, secretsOfLogin } from './config-mcp-logins.ts';
import type { Env } from './core-env.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { takeLock } from './lease-lock.ts';
import { requestTokens } from './mcp-oauth-requests.ts';
import type { Bearer, McpSetup } from './mcp-server.ts';
import { makeFolders } from './sys-owner.ts';

const LOCK_POLL_MS = 100;
const LOCK_TRIES = 300;

export function hideLogin(login: McpLogin | undefined, { secrets }: Pick<McpSetup, 'secrets'>): void {
  secrets.push(...secretsOfLogin(login).filter((secret) => !secrets.includes(secret)));
}

/** A refresh token works once, and an issuer that sees it twice may end the login. So one run at a time changes it. */
export async function changeLogin<Value>(
  url: string,
  env: Env,
  change: (saved: McpLogin | undefined) => Result<Value> | Promise<Result<Value>>,
): Promise<Result<Value>> {
  const folder = dirname(loginFile(url, env));
  try {
    makeFolders(folder, 0o700);
    for (let tries = 0; tries < LOCK_TRIES; tries++) {
      const lock = takeLock(join(folder, 'lock'), { holder: 'login' });
      if (!('release' in lock)) {
        await delay(LOCK_POLL_MS);
        continue;
      }
      try {
        const saved = readLogin(url, env);
        return saved.ok ? await change(saved.value) : saved;
      } finally {
        lock.release();
      }
    }
    return fail('oauth', 'Another run is renewing its login. Try again.');
  } catch (error) {
    return fail('setup', `Its login in ${folder} could not be changed: ${errorMessage(error)}.`);
  }
}

async function renew(saved: McpLogin | undefined, stale: string, env: Env): Promise<Result<McpLogin | undefined>> {
  // Another run may have renewed it while we waited.
  if (saved?.tokens?.access !== stale || !saved.tokens.refresh) return ok(saved);
  // Not to be interrupted: the answer holds the only refresh token that still works.
  const network = { env, signal: new AbortController().signal };
  const tokens = await requestTokens(
    saved,
    { grant_type: 'refresh_token', refresh_token: saved.tokens.refresh },
    network,
  );
  if (tokens.ok) return saveLogin({ ...saved, tokens: tokens.value }, env);
  if (tokens.kind === 'refused') return saveLogin({ ...saved, tokens: undefined }, env);
  return fail('oauth', `Its login could not be renewed: ${tokens.message}`);
}

export function bearerFor({ href }: URL, setup: Pick<McpSetup, 'policy' | 'secrets'>): Bearer {
  const { env } = setup.policy;
  return async (refused) => {
    const saved = readLogin(href, env);
    if (!saved.ok) return saved;
    hideLogin(saved.value, setup);
    const tokens = saved.value?.tokens;
    const isDue = Date.now() >= (tokens?.renewAt ?? Number.POSITIVE_INFINITY);
    if (!tokens?.refresh || !(isDue || tokens.access === refused)) return ok(tokens?.access);
    const renewed = await changeLogin(href, env, (latest) => renew(latest, tokens.access, env));
    // A token that is only due may still work while its issuer is down.
    if (!renewed.ok) return refused ? renewed : ok(tokens.access);
    hideLogin(renewed.value, setup);
    return ok(renewed.value?.tokens?.access);
  };
}
