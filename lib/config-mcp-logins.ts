/** The saved logins to MCP servers: one private file for each address, so that two runs never write over each other's. */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { saveJsonFile } from './config-json.ts';
import type { Env } from './core-env.ts';
import { dig, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { namesIn, readText, textOf } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

/** Who we are to an authorization server. */
export interface OAuthClient {
  id: string;
  secret?: string | undefined;
  /** How the secret is sent, as OAuth names it. */
  method: string;
}

export interface Tokens {
  access: string;
  refresh?: string | undefined;
  /** When to ask for a new one, in milliseconds since 1970. */
  renewAt?: number | undefined;
}

export interface McpLogin {
  /** The only address that the access token is sent to. */
  url: string;
  resource: string;
  issuer: string;
  tokenEndpoint: string;
  revocationEndpoint?: string | undefined;
  client: OAuthClient;
  /** Those asked for, and those that the server has missed since. The next login asks for them all. */
  scopes: string[];
  /** Absent once they have lapsed. */
  tokens?: Tokens | undefined;
}

const FORMAT = 1;
/** A name that tools and mentions refuse wherever it lies. */
const FILE_NAME = 'credentials.json';
const MIN_SECRET_CHARS = 8;

const loginsFolder = (env: Env): string => join(acuvoHome(env), 'mcp-logins');

export function loginFile(url: string, env: Env): string {
  return join(loginsFolder(env), createHash('sha256').update(url).digest('hex').slice(0, 32), FILE_NAME);
}

function isWhole(saved: unknown): saved is McpLogin {
  const texts = [dig(saved, 'url'), dig(saved, 'resource'), dig(saved, 'issuer'), dig(saved, 'client', 'id')];
  if (dig(saved, 'tokens')) texts.push(dig(saved, 'tokens', 'access'));
  const hasEndpoint = URL.canParse(String(dig(saved, 'tokenEndpoint')));
  return texts.every((text) => typeof text === 'string') && hasEndpoint && Array.isArray(dig(saved, 'scopes'));
}

/** No message quotes the file. */
export function readLogin(url: string, env: Env): Result<McpLogin | undefined, 'setup'> {
  const path = loginFile(url, env);
  const file = readText(path);
  if (!file.ok) return file.kind === 'missing' ? ok(undefined) : fail('setup', `${path} ${file.message}.`);
  const saved = parseJson(file.value);
  const format = Number(dig(saved, 'v'));
  if (format > FORMAT) return fail('setup', `${path} has format ${format}, which needs a newer Acuvo Code.`);
  if (isWhole(saved) && saved.url === url) return ok(saved);
  return fail('setup', `${path} is damaged. Delete it and log in again.`);
}

export function saveLogin(login: McpLogin, env: Env): Result<McpLogin, 'setup'> {
  const saved = saveJsonFile(loginFile(login.url, env), { v: FORMAT, ...login }, 0o600);
  return saved.ok ? ok(login) : saved;
}

/** What must be kept from the model. It takes a record of any format, whole or not. */
export function secretsOfLogin(login: unknown): string[] {
  const values = [dig(login, 'tokens', 'access'), dig(login, 'tokens', 'refresh'), dig(login, 'client', 'secret')];
  return values.filter((value): value is string => typeof value === 'string' && value.length >= MIN_SECRET_CHARS);
}

/** Those of every login, whichever project it was made for. */
export function savedLoginSecrets(env: Env): string[] {
  const folder = loginsFolder(env);
  return namesIn(folder).flatMap((name) => secretsOfLogin(parseJson(textOf(join(folder, name, FILE_NAME)))));
}
