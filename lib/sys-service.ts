/** Calls the services for pages, documents, pictures and speech that a user has set up. Each is named by a variable; none is built in. */
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { requestJson } from './sys-http.ts';

/** What a run needs in order to send data to a service. */
export interface ServiceAccess {
  env: Env;
  signal: AbortSignal;
  /** Takes the notices that say where data goes. */
  log: Log;
  /** Why nothing may be uploaded, if so: a flag such as `--dry-run`. */
  uploads: string | undefined;
}

/** Long enough for a service that starts its machine on the first request. */
export const SERVICE_MS = 240_000;

const secretOf = (env: Env): string | undefined => env.ACUVO_MEDIA_SECRET?.trim() || env.MODAL_VIDEO_SECRET?.trim();

export function endpointState(env: Env, variable: string): 'unset' | 'no-secret' | 'ready' {
  if (!env[variable]?.trim()) return 'unset';
  return secretOf(env) ? 'ready' : 'no-secret';
}

/** The address in `variable`, with `path` added to its own. */
export function serviceUrl(env: Env, variable: string, path = '', otherwise = ''): Result<URL, 'setup'> {
  const typed = env[variable]?.trim() || otherwise;
  if (!/^https?:\/\//i.test(typed) || !URL.canParse(typed))
    return fail('setup', `${variable} is not an http or https address. Write it like https://host/path.`);
  const url = new URL(typed);
  if (path) url.pathname = url.pathname.replace(/\/*$/, path);
  return ok(url);
}

/** Says once in a run where data goes, or refuses to send it. */
export function announce({ log, uploads }: ServiceAccess, what: string, url: URL): Failure | undefined {
  if (uploads) return fail('no-upload', `Nothing is uploaded under ${uploads}, so ${url.host} was not called.`);
  const text = `Sending ${what} to ${url.host}.`;
  if (!log.events.some((event) => event.type === 'notice' && event.text === text)) log.add({ type: 'notice', text });
  return undefined;
}

/** The service's own words on what went wrong, with `key` taken out. */
function reasonIn(json: unknown, key: string | undefined): string | undefined {
  const places = [dig(json, 'error', 'message'), dig(json, 'error'), dig(json, 'detail')];
  const reason = places.find((each) => typeof each === 'string');
  return reason && oneLine(key ? reason.replaceAll(key, '[redacted]') : reason, 300);
}

/** The object that a service answered with, unless the status or the object says that it failed. */
export function replyOf(url: URL, status: number, json: unknown, key?: string): Result<JsonObject> {
  const failure = (fault: string): Failure => {
    const reason = reasonIn(json, key);
    return fail('service', `${url.host} ${fault}${reason ? `: ${reason}` : ''}.`);
  };
  if (status < 200 || status >= 300) return failure(`answered with status ${status}`);
  if (!isObject(json)) return failure('did not send a JSON object');
  return json.ok === false || json.error ? failure('failed') : ok(json);
}

/** `key` is sent as a bearer token. */
export async function postJson(
  { env, signal }: Pick<ServiceAccess, 'env' | 'signal'>,
  url: URL,
  fields: JsonObject,
  key?: string,
): Promise<Result<JsonObject>> {
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) };
  const body = Buffer.from(JSON.stringify(fields));
  const answer = await requestJson({ url, env, signal, headers, body, silenceMs: SERVICE_MS });
  return answer.ok ? replyOf(url, answer.value.status, answer.value.json, key ?? secretOf(env)) : answer;
}

/** Posts `body`, with the user's secret, to the address in `variable`. */
export async function callEndpoint(spec: ServiceAccess, variable: string, body: object): Promise<Result<JsonObject>> {
  const url = serviceUrl(spec.env, variable);
  if (!url.ok) return url;
  const secret = secretOf(spec.env);
  if (!secret) return fail('setup', `${variable} was not called: it needs its secret in ACUVO_MEDIA_SECRET.`);
  const refusal = announce(spec, `data for ${variable}`, url.value);
  if (refusal) return refusal;
  return postJson(spec, url.value, { ...body, secret });
}
