/** Fetches a public page as text. Each hop's address is checked, and the connection is made to that very address. */
import { once } from 'node:events';
import { gunzipSync } from 'node:zlib';
import type { Env } from './core-env.ts';
import { errorCode, errorMessage, fail, ok, type Result } from './core-result.ts';
import { formatBytes, oneLine } from './core-text.ts';
import { readableText } from './page-text.ts';
import { lookUp, nonPublicKind } from './sys-address.ts';
import { type HttpHead, streamHttp } from './sys-http.ts';
import { bareHost } from './sys-proxy.ts';

interface Network {
  resolve(host: string): Promise<string[]>;
  /** Names the kind of an address that may not be reached. */
  forbids(address: string): string | undefined;
}

export interface Page {
  url: string;
  text: string;
}

type Reply = HttpHead & { body: Buffer };

const MAX_BYTES = 10_000_000;
const MAX_URL_CHARS = 2000;
const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 30_000;
const TEXT_TYPE = /^$|^text\/|[/+-](?:json|xml|javascript|yaml|toml|sh)$/;
const TOO_LARGE = fail('too-large', `The page is larger than ${formatBytes(MAX_BYTES)}. Look for a smaller one.`);
const INTERNET: Network = { resolve: lookUp, forbids: nonPublicKind };

async function addressesOf(url: URL, network: Network, signal: AbortSignal): Promise<Result<string[]>> {
  const host = bareHost(url);
  // A lookup cannot be cancelled, only left behind.
  const asked = network.resolve(host).catch(() => []);
  const found = await Promise.race([asked, once(signal, 'abort').then(() => [])]);
  if (found.length === 0) return fail('unreachable', `${host} has no address that this machine can look up and check.`);
  const kind = found.map(network.forbids).find(Boolean);
  if (kind)
    return fail('address', `${host} was not fetched: its address is ${kind}, and only public ones are allowed.`);
  return ok(found);
}

/** Tries each address in turn, until one can be reached. */
async function download(
  url: URL,
  [address, ...others]: string[],
  env: Env,
  signal: AbortSignal,
): Promise<Result<Reply>> {
  const headers = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.5', 'accept-encoding': 'gzip' };
  let body = '';
  const spec = { url, address, env, headers, signal, silenceMs: TIMEOUT_MS, encoding: 'latin1' as const };
  const head = await streamHttp(spec, (bytes, { headers }, stop) => {
    body += bytes;
    if (body.length > MAX_BYTES || !TEXT_TYPE.test(mediaTypeOf(headers))) stop();
  });
  if (head.ok) return ok({ ...head.value, body: Buffer.from(body, 'latin1') });
  return head.kind === 'unreachable' && others.length > 0 ? download(url, others, env, signal) : head;
}

function mediaTypeOf(headers: HttpHead['headers']): string {
  return (headers['content-type']?.split(';')[0] ?? '').trim().toLowerCase();
}

/** The header wins over the page's own meta tag. */
function charsetOf(headers: HttpHead['headers'], bytes: Buffer): string {
  const stated = /charset=["']?([\w-]+)/i.exec(headers['content-type'] ?? '')?.[1];
  if (stated) return stated;
  const htmlStart = mediaTypeOf(headers).includes('html') ? bytes.toString('latin1', 0, 1024) : '';
  return /<meta[^>]*charset=["']?([\w-]+)/i.exec(htmlStart)?.[1] ?? 'utf-8';
}

function pageOf(url: URL, { status, headers, body }: Reply): Result<Page> {
  const type = mediaTypeOf(headers);
  const binary = fail('binary', `${url} is ${oneLine(type) || 'binary'} data, not text, so it cannot be read.`);
  if (status >= 300) return fail('status', `${url} answered with HTTP status ${status}.`);
  if (!TEXT_TYPE.test(type)) return binary;
  if (body.length > MAX_BYTES) return TOO_LARGE;
  try {
    const compressed = (headers['content-encoding'] ?? 'identity') !== 'identity';
    const bytes = compressed ? gunzipSync(body, { maxOutputLength: MAX_BYTES }) : body;
    const text = new TextDecoder(charsetOf(headers, bytes)).decode(bytes);
    if (type.includes('html')) return ok({ url: url.href, text: readableText(text, url) });
    return text.includes('\0') ? binary : ok({ url: url.href, text });
  } catch (error) {
    if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') return TOO_LARGE;
    return fail('unreadable', `${url} could not be decoded: ${oneLine(errorMessage(error))}.`);
  }
}

function fetchableUrl(target: string, base: string | undefined): Result<URL> {
  const url = URL.canParse(target, base) ? new URL(target, base) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && url.href.length <= MAX_URL_CHARS)
    return ok(url);
  const rule = `it must be an http(s):// URL with no login, of at most ${MAX_URL_CHARS} characters`;
  return fail('invalid', `\`${oneLine(target)}\` was not fetched: ${rule}.`);
}

export async function fetchPage(given: string, env: Env, stop: AbortSignal, network = INTERNET): Promise<Result<Page>> {
  // Unlike that of AbortSignal.timeout, this timer can be cleared.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const signal = AbortSignal.any([stop, timeout.signal]);
  let target = given;
  let redirectedFrom: string | undefined;
  try {
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const checked = fetchableUrl(target, redirectedFrom);
      if (!checked.ok) return checked;
      const url = checked.value;
      const addresses = await addressesOf(url, network, signal);
      const reply = addresses.ok ? await download(url, addresses.value, env, signal) : addresses;
      if (timeout.signal.aborted) return fail('timeout', `${url} did not arrive within ${TIMEOUT_MS / 1000} s.`);
      if (!reply.ok) return redirectedFrom ? fail(reply.kind, `${redirectedFrom} redirects. ${reply.message}`) : reply;
      const { status, headers } = reply.value;
      if (status < 300 || status > 399 || !headers.location) return pageOf(url, reply.value);
      target = headers.location;
      redirectedFrom = url.href;
    }
    return fail('redirects', `${oneLine(given, 200)} redirects more than ${MAX_REDIRECTS} times.`);
  } finally {
    clearTimeout(timer);
  }
}
