/** Logs in to an MCP server through the user's browser, and out again. */
import { createHash, randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { loginFile, type McpLogin, readLogin, saveLogin } from './config-mcp-logins.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { changeLogin, hideLogin } from './mcp-oauth-bearer.ts';
import type { Challenge } from './mcp-oauth-challenge.ts';
import { type Authority, discoverAuthority, type Network } from './mcp-oauth-discover.ts';
import { clientFor, requestTokens, revokeTokens } from './mcp-oauth-requests.ts';
import type { Endpoint, McpSetup } from './mcp-server.ts';
import { type Served, withServer } from './sys-http-serve.ts';
import { openBrowser } from './sys-process-open.ts';

/** The user's side of a login. */
export interface LoginIo {
  signal: AbortSignal;
  say(text: string): void;
  /** Takes the address that a browser on another machine ended on. The signal withdraws the question. */
  paste?: ((question: string, signal: AbortSignal) => Promise<string | undefined>) | undefined;
}

type LoginSetup = Pick<McpSetup, 'policy' | 'secrets'>;

const CALLBACK_PATH = '/callback';
const WAIT_MINUTES = 5;

const randomWord = (): string => randomBytes(32).toString('base64url');
const queryOf = (address: string): URLSearchParams => new URLSearchParams(/\?([^#]*)/.exec(address.trim())?.[1]);

function page(status: number, text: string): Served {
  return { status, headers: { 'content-type': 'text/plain' }, body: Buffer.from(text) };
}

/** Waits for the browser to come back with the answer to one login. */
class Callback {
  readonly state = randomWord();
  readonly #over = new AbortController();
  #answer: Result<URLSearchParams> = fail('aborted', 'The login was interrupted.');

  #end(answer: Result<URLSearchParams>): void {
    if (this.#over.signal.aborted) return;
    this.#answer = answer;
    this.#over.abort();
  }

  readonly serve = (target: string): Served => {
    const query = queryOf(target);
    if (!target.startsWith(`${CALLBACK_PATH}?`) || query.get('state') !== this.state)
      return page(400, 'This is not the login that Acuvo Code is waiting for.');
    // The page is sent first, since the server closes when the login ends.
    setImmediate(() => this.#end(ok(query)));
    return page(200, 'You can close this tab and go back to Acuvo Code.');
  };

  async #takePaste({ paste, say }: LoginIo, signal: AbortSignal): Promise<void> {
    while (paste && !signal.aborted) {
      const typed = await paste('Waiting. Or paste the address that the browser ends on:', signal);
      if (signal.aborted) return;
      if (!typed?.trim()) this.#end(fail('declined', 'The login was given up.'));
      else if (queryOf(typed).get('state') === this.state) this.#end(ok(queryOf(typed)));
      else say('That address is not the answer to this login.');
    }
  }

  async wait(io: LoginIo): Promise<Result<URLSearchParams>> {
    const signal = AbortSignal.any([io.signal, this.#over.signal]);
    const late = fail('declined', `The login was not approved within ${WAIT_MINUTES} minutes.`);
    const timer = setTimeout(() => this.#end(late), WAIT_MINUTES * 60_000);
    const pasting = this.#takePaste(io, signal);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    clearTimeout(timer);
    await pasting;
    return this.#answer;
  }
}

/** The issuer is checked first, so that not even an error is believed from another. */
function codeIn(answer: URLSearchParams, { issuer, sendsIssuer }: Authority): Result<string> {
  const from = answer.get('iss');
  if (from === null ? sendsIssuer : from !== issuer)
    return fail('oauth', `The answer to the login did not come from ${issuer}, so it was not used.`);
  const code = answer.get('code');
  if (code) return ok(code);
  const why = answer.get('error_description') ?? answer.get('error') ?? 'no reason was given';
  return fail('declined', `The login was not approved: ${oneLine(why, 300)}.`);
}

function scopesFor(to: Endpoint, authority: Authority, challenge: Challenge, earlier: readonly string[]): string[] {
  const needed = challenge.scopes.length > 0 ? challenge.scopes : authority.resourceScopes;
  // What the user chose is never widened.
  const scopes = [...(to.oauth?.scopes ?? [...earlier, ...needed])];
  // Alone it would replace the issuer's default scopes.
  if (scopes.length > 0 && authority.offersOfflineAccess) scopes.push('offline_access');
  return [...new Set(scopes)];
}

async function authorize(
  to: Endpoint,
  authority: Authority,
  scopes: string[],
  io: LoginIo,
  network: Network,
): Promise<Result<McpLogin>> {
  const callback = new Callback();
  async function throughBrowser(host: string): Promise<Result<McpLogin>> {
    const redirect = `http://${host}${CALLBACK_PATH}`;
    const client = await clientFor(authority, to.oauth ?? {}, { redirect, scopes }, network);
    if (!client.ok) return client;
    const { issuer, resource, token, revocation } = authority;
    const verifier = randomWord();
    const request = {
      response_type: 'code',
      client_id: client.value.id,
      redirect_uri: redirect,
      state: callback.state,
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
      resource,
      ...(scopes.length > 0 && { scope: scopes.join(' ') }),
    };
    const address = new URL(authority.authorization);
    for (const [name, value] of Object.entries(request)) address.searchParams.set(name, value);
    io.say(`Approve the login in your browser. If none opens, go to:\n${address.href}`);
    openBrowser(address, network.env);
    const answer = await callback.wait(io);
    const code = answer.ok ? codeIn(answer.value, authority) : answer;
    if (!code.ok) return code;
    const endpoints = { tokenEndpoint: token.href, revocationEndpoint: revocation?.href };
    const login = { url: to.url.href, resource, issuer, ...endpoints, client: client.value, scopes };
    const grant = {
      grant_type: 'authorization_code',
      code: code.value,
      code_verifier: verifier,
      redirect_uri: redirect,
    };
    const tokens = await requestTokens(login, grant, network);
    return tokens.ok ? ok({ ...login, tokens: tokens.value }) : tokens;
  }
  return withServer(callback.serve, throughBrowser, 'localhost', to.oauth?.callbackPort);
}

/** An earlier login stays as it is unless this one succeeds. */
export async function logIn(
  to: Endpoint,
  challenge: Challenge,
  setup: LoginSetup,
  io: LoginIo,
): Promise<Result<McpLogin>> {
  const { env } = setup.policy;
  const network = { env, signal: io.signal };
  const saved = readLogin(to.url.href, env);
  if (!saved.ok) return saved;
  const authority = await discoverAuthority(to.url, challenge, network);
  if (!authority.ok) return authority;
  const { issuer } = authority.value;
  const earlier = saved.value?.issuer === issuer ? saved.value : undefined;
  if (saved.value && !earlier && saved.value.client.id === to.oauth?.clientId)
    return fail(
      'oauth',
      `Its "clientId" is for ${saved.value.issuer}, and it now names ${issuer}. If that is right, log out first.`,
    );
  const scopes = scopesFor(to, authority.value, challenge, earlier?.scopes ?? []);
  const login = await authorize(to, authority.value, scopes, io, network);
  if (!login.ok) return login;
  hideLogin(login.value, setup);
  return changeLogin(to.url.href, env, () => saveLogin(login.value, env));
}

/** Keeps the scopes that a request lacked, since a later login cannot make that request to learn of them. */
export async function noteMissedScopes(
  { url }: Endpoint,
  { scopes }: Challenge,
  { policy: { env } }: LoginSetup,
): Promise<void> {
  const known = readLogin(url.href, env);
  if (!known.ok || !known.value || scopes.length === 0) return;
  await changeLogin<unknown>(url.href, env, (saved) =>
    saved ? saveLogin({ ...saved, scopes: [...new Set([...saved.scopes, ...scopes])] }, env) : ok(undefined),
  );
}

export async function logOut({ href }: URL, network: Network): Promise<Result<'none' | 'removed' | 'revoked'>> {
  const known = readLogin(href, network.env);
  if (!known.ok) return known;
  if (!known.value) return ok('none');
  const removed = await changeLogin(href, network.env, (saved) => {
    rmSync(loginFile(href, network.env), { force: true });
    return ok(saved);
  });
  if (!removed.ok) return removed;
  return ok(removed.value && (await revokeTokens(removed.value, network)) ? 'revoked' : 'removed');
}
