/** Finds out who issues the tokens for an MCP server, and refuses an answer that would send them astray. */
import type { Env } from './core-env.ts';
import { isObject, type JsonObject, listOf } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { Challenge } from './mcp-oauth-challenge.ts';
import { requestJson } from './sys-http.ts';
import { isLoopback } from './sys-proxy.ts';

export interface Network {
  env: Env;
  signal: AbortSignal;
}

/** An authorization server, as one MCP server uses it. */
export interface Authority {
  issuer: string;
  /** What the tokens are to be valid for. */
  resource: string;
  /** The scopes that the MCP server lists. */
  resourceScopes: string[];
  authorization: URL;
  token: URL;
  registration: URL | undefined;
  revocation: URL | undefined;
  /** The ways in which it takes a client's secret. */
  clientMethods: string[];
  /** It wants the scope `offline_access` before it gives a refresh token. */
  offersOfflineAccess: boolean;
  /** It names itself in each answer to a login. */
  sendsIssuer: boolean;
}

type Resource = Pick<Authority, 'resource' | 'resourceScopes'>;

export const OAUTH_REQUEST_MS = 20_000;

const stringsIn = (value: unknown): string[] => listOf(value).filter((each) => typeof each === 'string');
const barePath = ({ pathname }: URL): string => pathname.replace(/\/$/, '');
const shown = (value: unknown): string => oneLine(String(value), 200);

/** Only a server on this machine may name an address on it, and only there will plain HTTP do. */
export function safeAddress(value: unknown, server: URL): Result<URL> {
  const url = typeof value === 'string' && URL.canParse(value) ? new URL(value) : undefined;
  if (url && isLoopback(url) && !isLoopback(server))
    return fail('oauth', `Its login names ${url.host}, which is on your own machine.`);
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url))) return ok(url);
  return fail('oauth', `A login needs https:// addresses, and "${shown(value)}" is none.`);
}

/** The first of these that holds a JSON object with `key`, if any does. An outage is not taken for an absence. */
async function firstDocument(places: string[], key: string, network: Network): Promise<Result<JsonObject | undefined>> {
  let outage: Result<never> | undefined;
  for (const place of new Set(places)) {
    const headers = { accept: 'application/json' };
    const reply = await requestJson({ ...network, url: new URL(place), headers, silenceMs: OAUTH_REQUEST_MS });
    if (!reply.ok) return reply;
    const { status, json } = reply.value;
    if (status === 200 && isObject(json) && key in json) return ok(json);
    if (status >= 500 || status === 429) outage = fail('oauth', `${place} answered HTTP ${status}. Try again later.`);
  }
  return outage ?? ok(undefined);
}

function metadataPlaces(issuer: URL): string[] {
  const { origin } = issuer;
  const path = barePath(issuer);
  return [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ];
}

function covers(resource: unknown, server: URL): resource is string {
  if (typeof resource !== 'string' || !URL.canParse(resource)) return false;
  const named = new URL(resource);
  return named.origin === server.origin && `${barePath(server)}/`.startsWith(`${barePath(named)}/`);
}

function authorityOf(metadata: JsonObject, issuer: string, resource: Resource, server: URL): Result<Authority> {
  // A bare host is written with and without its slash, and both are the same address.
  const spellings =
    barePath(new URL(issuer)) === '' ? [issuer.replace(/\/$/, ''), issuer.replace(/\/?$/, '/')] : [issuer];
  if (!spellings.includes(String(metadata.issuer)))
    return fail('oauth', `The metadata of ${shown(issuer)} belongs to another issuer, ${shown(metadata.issuer)}.`);
  if (!stringsIn(metadata.code_challenge_methods_supported).includes('S256'))
    return fail('oauth', `${shown(issuer)} does not offer PKCE with S256, without which a login is not safe.`);
  const authorization = safeAddress(metadata.authorization_endpoint, server);
  if (!authorization.ok) return authorization;
  const token = safeAddress(metadata.token_endpoint, server);
  if (!token.ok) return token;
  const registration = safeAddress(metadata.registration_endpoint, server);
  const revocation = safeAddress(metadata.revocation_endpoint, server);
  return ok({
    ...resource,
    issuer: String(metadata.issuer),
    authorization: authorization.value,
    token: token.value,
    registration: registration.ok ? registration.value : undefined,
    revocation: revocation.ok ? revocation.value : undefined,
    clientMethods: stringsIn(metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic']),
    offersOfflineAccess: stringsIn(metadata.scopes_supported).includes('offline_access'),
    sendsIssuer: metadata.authorization_response_iss_parameter_supported === true,
  });
}

async function readAuthority(
  issuer: unknown,
  resource: Resource,
  server: URL,
  network: Network,
): Promise<Result<Authority>> {
  const address = safeAddress(issuer, server);
  if (!address.ok) return address;
  const metadata = await firstDocument(metadataPlaces(address.value), 'issuer', network);
  if (!metadata.ok) return metadata;
  if (metadata.value) return authorityOf(metadata.value, String(issuer), resource, server);
  return fail(
    'oauth',
    `${shown(issuer)} describes no OAuth login. If the server takes a token, put it in its "headers".`,
  );
}

export async function discoverAuthority(
  server: URL,
  challenge: Challenge,
  network: Network,
): Promise<Result<Authority>> {
  const canonical = server.origin + barePath(server);
  const own = safeAddress(canonical, server);
  if (!own.ok) return own;
  const named = challenge.metadata ? safeAddress(challenge.metadata, server) : undefined;
  if (named?.ok === false) return named;
  const wellKnown = `${server.origin}/.well-known/oauth-protected-resource`;
  const places = [...(named ? [named.value.href] : []), wellKnown + barePath(server), wellKnown];
  const described = await firstDocument(places, 'authorization_servers', network);
  if (!described.ok) return described;
  // Servers of the 2025-03-26 revision do not describe themselves, and issue their own tokens.
  if (!described.value)
    return readAuthority(server.origin, { resource: canonical, resourceScopes: [] }, server, network);
  const { resource, authorization_servers: issuers, scopes_supported: scopes } = described.value;
  if (!covers(resource, server))
    return fail('oauth', `It asks for a token for ${shown(resource)}, which is not its own address.`);
  return readAuthority(stringsIn(issuers)[0], { resource, resourceScopes: stringsIn(scopes) }, server, network);
}
