/** Obtains a key and saves it: Acuvo's device flow, OpenRouter's PKCE, or one that was pasted. Spends nothing. */
import { createHash, randomBytes } from 'node:crypto';
import { readCredentials, saveCredentials } from './config-credentials.ts';
import type { Env } from './core-env.ts';
import { dig, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { pause } from './model-chain.ts';
import { addressOf, cleanKey, gatewayBase } from './model-choice.ts';
import { amount, bearer, endpointUrl, textOf } from './model-wire.ts';
import { requestJson } from './sys-http.ts';
import { openBrowser } from './sys-process-open.ts';

export interface LoginIo {
  env: Env;
  signal: AbortSignal;
  say(text: string): void;
}

export interface Login {
  email: string | null;
  gateway: string;
  file: string;
}

const REQUEST_MS = 15_000;
const AGAIN = 'Run acuvo --login again.';
const EXPIRED = `The code expired before it was approved. ${AGAIN}`;
const ENDINGS = new Map([
  ['access_denied', 'The login was declined in the browser.'],
  ['expired_token', EXPIRED],
  ['already_claimed', `That code has already been used. ${AGAIN}`],
  ['invalid_grant', `The gateway does not know that code. ${AGAIN}`],
]);
/** An approval that is under way outlasts this many failed polls in a row. */
const LOST_POLLS = 3;

function post({ env, signal }: LoginIo, base: URL, path: string, fields: JsonObject) {
  const [headers, body] = [{ 'content-type': 'application/json' }, Buffer.from(JSON.stringify(fields))];
  return requestJson({ url: endpointUrl({ base }, path), env, signal, headers, body, silenceMs: REQUEST_MS });
}

function refusal({ host }: URL, { status, json }: { status: number; json: unknown }, wanted: string) {
  const said = oneLine(textOf(dig(json, 'error', 'message') ?? dig(json, 'error')), 200);
  return fail('refused', `${host} answered ${status} with no ${wanted}${said && `: ${said}`}.`);
}

/** A pasted key, unless its first letters show that it belongs to another service, which must not be sent it. */
export function pastedKey(typed: string, service: 'Acuvo' | 'OpenRouter'): Result<string> {
  const key = cleanKey(typed, 'The key');
  if (!key.ok) return fail('usage', key.message);
  if (!key.value || key.value.length > 4096) return fail('usage', 'That is not a key. Copy it again.');
  const foreign = (service === 'Acuvo' ? /^sk-/ : /^(?:xxi_|sk-ant-|sk-proj-)/).exec(key.value);
  if (!foreign) return ok(key.value);
  return fail('usage', `A key that starts with ${foreign[0]} is not for ${service}, so it was not sent there.`);
}

async function poll(io: LoginIo, base: URL, grant: unknown): Promise<Result<unknown>> {
  let waitMs = Math.max(100, (amount(dig(grant, 'interval')) ?? 5) * 1000);
  const until = Date.now() + Math.min(amount(dig(grant, 'expires_in')) ?? 600, 3600) * 1000;
  for (let lost = 0; Date.now() < until; ) {
    await pause(Math.min(waitMs, until - Date.now()), io.signal);
    const answer = await post(io, base, 'device/token', { device_code: dig(grant, 'device_code') });
    const json = answer.ok ? answer.value.json : undefined;
    if (textOf(dig(json, 'api_key'))) return ok(json);
    const error = textOf(dig(json, 'error'));
    const ending = ENDINGS.get(error);
    if (ending) return fail(error, ending);
    // Five seconds more, for good, is what RFC 8628 asks.
    if (error === 'slow_down') waitMs += 5000;
    lost = error === 'slow_down' || error === 'authorization_pending' ? 0 : lost + 1;
    if (lost > LOST_POLLS || io.signal.aborted) return answer.ok ? refusal(base, answer.value, 'key') : answer;
  }
  return fail('expired_token', EXPIRED);
}

async function deviceFlow(io: LoginIo, base: URL): Promise<Result<unknown>> {
  const answer = await post(io, base, 'device/code', {});
  if (!answer.ok) return answer;
  const field = (name: string): string => textOf(dig(answer.value.json, name));
  const page = field('verification_uri_complete') || field('verification_uri');
  if (!field('device_code') || !field('user_code') || !/^https?:\/\//.test(page) || !URL.canParse(page))
    return refusal(base, answer.value, 'login code');
  io.say(`Open ${new URL(page).href} and approve the code ${oneLine(field('user_code'), 40)}.`);
  openBrowser(new URL(page), io.env);
  return poll(io, base, answer.value.json);
}

/** The list of engines is the gateway's one free request that needs a token. */
async function checkToken(io: LoginIo, base: URL, typed: string): Promise<Result<unknown>> {
  const key = pastedKey(typed, 'Acuvo');
  if (!key.ok) return key;
  const [url, headers] = [endpointUrl({ base }, 'engines'), bearer({ key: key.value })];
  const answer = await requestJson({ url, headers, env: io.env, signal: io.signal, silenceMs: REQUEST_MS });
  if (!answer.ok) return answer;
  const { status, json } = answer.value;
  if (status === 404) io.say(`${base.host} has no way to check a key, so the first run will.`);
  else if (status === 401 || status === 403) return fail('auth', `${base.host} refuses that key. Nothing was saved.`);
  else if (status !== 200) return fail('refused', `${base.host} answered ${status}, so the key was not saved.`);
  return ok({ api_key: key.value, email: dig(json, 'email') });
}

/** With the key that was `typed`, or else by the device flow. */
export async function logIn(io: LoginIo, typed?: string): Promise<Result<Login>> {
  // A code can be claimed only once, so a file that could not take the token is found out first.
  const saved = readCredentials(io.env);
  const base = saved.ok ? gatewayBase(io.env, saved.value) : saved;
  if (!base.ok) return base;
  const granted = await (typed ? checkToken(io, base.value, typed) : deviceFlow(io, base.value));
  if (!granted.ok) return granted;
  const email = oneLine(textOf(dig(granted.value, 'email')), 200) || undefined;
  const gateway = addressOf({ base: base.value });
  const token = textOf(dig(granted.value, 'api_key'));
  const file = saveCredentials(io.env, { token, email, gatewayUrl: `${gateway}/chat/completions` });
  return file.ok ? ok({ email: email ?? null, gateway, file: file.value }) : file;
}

/** One OpenRouter login. With no `callback`, its page shows the code for the user to paste. */
export function routerLogin(io: LoginIo, base: URL, callback?: string) {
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
    return key ? ok(key) : refusal(base, answer.value, 'key');
  }
  return { page, exchange };
}
