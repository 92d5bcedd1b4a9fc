/** The requests to an authorization server: registering, getting tokens, and giving them back. */
import type { McpLogin, OAuthClient, Tokens } from './config-mcp-logins.ts';
import { dig } from './core-json.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Authority, type Network, OAUTH_REQUEST_MS } from './mcp-oauth-discover.ts';
import type { OAuthSettings } from './mcp-server.ts';
import { requestJson } from './sys-http.ts';

const SECRET_METHODS = ['client_secret_basic', 'client_secret_post'];
const RENEW_EARLY_MS = 60_000;
const NAME_A_CLIENT = 'Register an application there, and give its "clientId" under "oauth" in the server\'s entry.';

function textIn(json: unknown, key: string): string | undefined {
  const value = dig(json, key);
  return typeof value === 'string' && value ? value : undefined;
}

/** The kind `refused` is the server's own no. Any other failure may pass. */
function refusal({ host }: URL, status: number, json: unknown): Failure {
  const said = [textIn(json, 'error'), textIn(json, 'error_description')].filter(Boolean).join(': ');
  const kind = said && status < 500 && status !== 429 ? 'refused' : 'oauth';
  return fail(kind, `${host} answered HTTP ${status}${said && ` (${oneLine(said, 1000)})`}.`);
}

async function post(
  url: URL,
  headers: Record<string, string>,
  text: string,
  network: Network,
): Promise<Result<unknown>> {
  const reply = await requestJson({
    ...network,
    url,
    headers: { ...headers, accept: 'application/json' },
    body: Buffer.from(text),
    silenceMs: OAUTH_REQUEST_MS,
    singleUse: true,
  });
  if (!reply.ok) return reply;
  const { status, json } = reply.value;
  // Some servers report an error with the status 200.
  return status < 300 && !textIn(json, 'error') ? ok(json) : refusal(url, status, json);
}

function postAs(
  client: OAuthClient,
  url: string,
  fields: Record<string, string>,
  network: Network,
): Promise<Result<unknown>> {
  const { id, secret, method } = client;
  const headers: Record<string, string> = { 'content-type': 'application/x-www-form-urlencoded' };
  const form = new URLSearchParams(fields);
  if (secret && method === 'client_secret_basic') {
    headers.authorization = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)}`;
  } else {
    form.set('client_id', id);
    if (secret && method !== 'none') form.set('client_secret', secret);
  }
  return post(new URL(url), headers, form.toString(), network);
}

function secretMethod({ clientMethods }: Authority): string {
  return SECRET_METHODS.find((method) => clientMethods.includes(method)) ?? 'client_secret_post';
}

/** The client that the settings name, or else a new one. An earlier one is not reused, since it may have been dropped. */
export async function clientFor(
  authority: Authority,
  { clientId, clientSecret }: OAuthSettings,
  { redirect, scopes }: { redirect: string; scopes: readonly string[] },
  network: Network,
): Promise<Result<OAuthClient>> {
  if (clientId)
    return ok({ id: clientId, secret: clientSecret, method: clientSecret ? secretMethod(authority) : 'none' });
  if (!authority.registration)
    return fail('oauth', `${authority.issuer} lets no program register itself. ${NAME_A_CLIENT}`);
  const wanted = authority.clientMethods.includes('none') ? 'none' : secretMethod(authority);
  const about = {
    client_name: 'Acuvo Code',
    application_type: 'native',
    redirect_uris: [redirect],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: wanted,
    // The Python SDK grants a client no scope that it did not register.
    ...(scopes.length > 0 && { scope: scopes.join(' ') }),
  };
  const reply = await post(
    authority.registration,
    { 'content-type': 'application/json' },
    JSON.stringify(about),
    network,
  );
  if (!reply.ok) return fail(reply.kind, `Registering failed: ${reply.message} ${NAME_A_CLIENT}`);
  const id = textIn(reply.value, 'client_id');
  if (!id) return fail('oauth', `${authority.registration.host} gave no client id. ${NAME_A_CLIENT}`);
  const method = textIn(reply.value, 'token_endpoint_auth_method') ?? wanted;
  return ok({ id, secret: textIn(reply.value, 'client_secret'), method });
}

/** `grant` is a code or a refresh token, in OAuth's fields. */
export async function requestTokens(
  login: McpLogin,
  grant: Record<string, string>,
  network: Network,
): Promise<Result<Tokens>> {
  const reply = await postAs(login.client, login.tokenEndpoint, { ...grant, resource: login.resource }, network);
  if (!reply.ok) return reply;
  const access = textIn(reply.value, 'access_token');
  if (!access || /[^!-~]/.test(access)) return fail('oauth', `${login.issuer} gave no token that can be sent.`);
  const lifeMs = Number(dig(reply.value, 'expires_in')) * 1000;
  const renewAt = lifeMs > 0 ? Date.now() + Math.max(lifeMs / 2, lifeMs - RENEW_EARLY_MS) : undefined;
  return ok({ access, refresh: textIn(reply.value, 'refresh_token') ?? grant.refresh_token, renewAt });
}

/** Says whether the issuer took the tokens back. */
export async function revokeTokens(
  { client, tokens, revocationEndpoint }: McpLogin,
  network: Network,
): Promise<boolean> {
  if (!tokens || !revocationEndpoint) return false;
  const both = [tokens.refresh ?? [], tokens.access].flat();
  const replies = await Promise.all(both.map((token) => postAs(client, revocationEndpoint, { token }, network)));
  return replies.every((reply) => reply.ok);
}
