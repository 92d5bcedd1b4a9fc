/** Obtains a key and saves it: Acuvo's device flow, OpenRouter's PKCE, or one that was pasted. Spends nothing. */
import { createHash, randomBytes } from 'node:crypto';
import { readCredentials, saveCredentials } from './config-credentials.ts';
import { ACCOUNT_PROVIDER, type Provider } from './config-providers.ts';
import type { Env } from './core-env.ts';
import { dig, type JsonObject, textOf } from './core-json.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { addressOf, cleanKey } from './model-address.ts';
import { gatewayBase } from './model-choice.ts';
import { type Clock, REAL_CLOCK } from './model-clock.ts';
import { amount, bearer, endpointUrl } from './model-wire.ts';
import { requestJson } from './sys-http.ts';
import { openBrowser } from './sys-process-open.ts';

export interface LoginIo {
  env: Env;
  signal: AbortSignal;
  /** Shows a line to the user. */
  say(text: string): void;
  /** What the pauses between polls go by, if not the real time. */
  clock?: Clock | undefined;
}

export interface Login {
  /** The account's address, if the gateway gave one. */
  email: string | null;
  /** The address of the gateway that issued the token. */
  gateway: string;
  /** Where the token was saved. */
  file: string;
}

interface IssuedToken {
  token: string;
  /** Empty when the gateway gave none. */
  email: string;
}

export interface PkceLogin {
  /** Where the user approves the login. */
  page: URL;
  /** Trades the code from that page for a key. */
  exchange(code: string): Promise<Result<string>>;
}

const REQUEST_MS = 15_000;
const MAX_KEY_LENGTH = 4096;
const AGAIN = 'Run acuvo --login again.';
const EXPIRED = `The code expired before it was approved. ${AGAIN}`;
/** The gateway's errors after which polling is of no use, with what the user is told. */
const FINAL_ERRORS = new Map([
  ['access_denied', 'The login was declined in the browser.'],
  ['expired_token', EXPIRED],
  ['already_claimed', `That code has already been used. ${AGAIN}`],
  ['invalid_grant', `The gateway does not know that code. ${AGAIN}`],
]);
/** An approval that is under way outlasts this many failed polls in a row. */
const MAX_FAILED_POLLS = 3;
/** RFC 8628 adds this to every later pause, each time that the server says `slow_down`. */
const SLOW_DOWN_MS = 5000;

function post({ env, signal }: LoginIo, base: URL, path: string, fields: JsonObject): ReturnType<typeof requestJson> {
  const headers = { 'content-type': 'application/json' };
  const body = Buffer.from(JSON.stringify(fields));
  return requestJson({ url: endpointUrl({ base }, path), env, signal, headers, body, silenceMs: REQUEST_MS });
}

function answeredWithout(wanted: string, { host }: URL, { status, json }: { status: number; json: unknown }): Failure {
  const said = oneLine(textOf(dig(json, 'error', 'message') ?? dig(json, 'error')), 200);
  return fail('refused', `${host} answered ${status} with no ${wanted}${said && `: ${said}`}.`);
}

/** A pasted key, unless its first letters show that it is another service's, which `provider` must not be sent. */
export function pastedKey(typed: string, provider: Provider): Result<string> {
  const cleaned = cleanKey(typed, 'The key');
  if (!cleaned.ok) return fail('usage', cleaned.message);
  const key = cleaned.value;
  if (!key || key.length > MAX_KEY_LENGTH) return fail('usage', 'That is not a key. Copy it again.');
  const foreign = provider.foreignKeyPrefixes?.find((prefix) => key.startsWith(prefix));
  if (!foreign) return ok(key);
  return fail('usage', `A key that starts with ${foreign} is not for ${provider.title}, so it was not sent there.`);
}

/** `grant` is the gateway's answer to the request for a code. */
async function pollForToken(io: LoginIo, base: URL, grant: unknown): Promise<Result<IssuedToken>> {
  const { clock = REAL_CLOCK, signal } = io;
  const lifeSeconds = Math.min(amount(dig(grant, 'expires_in')) ?? 600, 3600);
  const expiry = clock.now() + lifeSeconds * 1000;
  let intervalMs = Math.max(100, (amount(dig(grant, 'interval')) ?? 5) * 1000);
  let failedPolls = 0;
  while (clock.now() < expiry) {
    await clock.pause(Math.min(intervalMs, expiry - clock.now()), signal);
    const answer = await post(io, base, 'device/token', { device_code: dig(grant, 'device_code') });
    const json = answer.ok ? answer.value.json : undefined;
    const token = textOf(dig(json, 'api_key'));
    if (token) return ok({ token, email: textOf(dig(json, 'email')) });
    const error = textOf(dig(json, 'error'));
    const finalMessage = FINAL_ERRORS.get(error);
    if (finalMessage) return fail(error, finalMessage);
    if (error === 'slow_down') intervalMs += SLOW_DOWN_MS;
    const isPending = error === 'slow_down' || error === 'authorization_pending';
    failedPolls = isPending ? 0 : failedPolls + 1;
    if (failedPolls > MAX_FAILED_POLLS || signal.aborted) {
      return answer.ok ? answeredWithout('key', base, answer.value) : answer;
    }
  }
  return fail('expired_token', EXPIRED);
}

async function deviceFlow(io: LoginIo, base: URL): Promise<Result<IssuedToken>> {
  const answer = await post(io, base, 'device/code', {});
  if (!answer.ok) return answer;
  const field = (name: string): string => textOf(dig(answer.value.json, name));
  const page = field('verification_uri_complete') || field('verification_uri');
  if (!field('device_code') || !field('user_code') || !/^https?:\/\//.test(page) || !URL.canParse(page)) {
    return answeredWithout('login code', base, answer.value);
  }
  io.say(`Open ${new URL(page).href} and approve the code ${oneLine(field('user_code'), 40)}.`);
  openBrowser(new URL(page), io.env);
  return pollForToken(io, base, answer.value.json);
}

/** The list of engines is the gateway's one free request that needs a token. */
async function checkToken(io: LoginIo, base: URL, typed: string): Promise<Result<IssuedToken>> {
  const key = pastedKey(typed, ACCOUNT_PROVIDER);
  if (!key.ok) return key;
  const url = endpointUrl({ base }, 'engines');
  const headers = bearer({ key: key.value });
  const answer = await requestJson({ url, headers, env: io.env, signal: io.signal, silenceMs: REQUEST_MS });
  if (!answer.ok) return answer;
  const { status, json } = answer.value;
  if (status === 404) io.say(`${base.host} has no way to check a key, so the first run will.`);
  else if (status === 401 || status === 403) return fail('auth', `${base.host} refuses that key. Nothing was saved.`);
  else if (status !== 200) return fail('refused', `${base.host} answered ${status}, so the key was not saved.`);
  return ok({ token: key.value, email: textOf(dig(json, 'email')) });
}

/** Logs in to the account with the key that was `typed`, or else by the device flow. */
export async function logIn(io: LoginIo, typed?: string): Promise<Result<Login>> {
  // A code can be claimed only once, so check first that the file in which the token will be saved can be read.
  const saved = readCredentials(io.env);
  if (!saved.ok) return saved;
  const base = gatewayBase(io.env, saved.value);
  if (!base.ok) return base;
  const issued = typed ? await checkToken(io, base.value, typed) : await deviceFlow(io, base.value);
  if (!issued.ok) return issued;
  const email = oneLine(issued.value.email, 200) || undefined;
  const gateway = addressOf(base.value);
  const file = saveCredentials(io.env, { token: issued.value.token, email, gatewayUrl: `${gateway}/chat/completions` });
  return file.ok ? ok({ email: email ?? null, gateway, file: file.value }) : file;
}

/** Begins one PKCE login. With no `callback`, its page shows the code for the user to paste. */
export function pkceLogin(io: LoginIo, base: URL, callback?: string): PkceLogin {
  const verifier = randomBytes(32).toString('base64url');
  const method = { code_challenge_method: 'S256' };
  const page = new URL('/auth', base);
  page.search = new URLSearchParams({
    ...(callback ? { callback_url: callback } : { key_label: 'Acuvo Code' }),
    code_challenge: createHash('sha256').update(verifier).digest('base64url'),
    ...method,
  }).toString();
  async function exchange(code: string): Promise<Result<string>> {
    const answer = await post(io, base, 'auth/keys', { code, code_verifier: verifier, ...method });
    if (!answer.ok) return answer;
    const key = textOf(dig(answer.value.json, 'key'));
    return key ? ok(key) : answeredWithout('key', base, answer.value);
  }
  return { page, exchange };
}
