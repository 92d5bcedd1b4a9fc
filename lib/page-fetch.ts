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

const [MAX_BYTES, MAX_URL_CHARS, MAX_REDIRECTS, TIMEOUT_MS] = [10_000_000, 2000, 5, 30_000];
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
    if (body.length > MAX_BYTES || !TEXT_TYPE.test(typeOf(headers))) stop();
  });
  if (head.ok) return ok({ ...head.value, body: Buffer.from(body, 'latin1') });
  return head.kind === 'unreachable' && others.length > 0 ? download(url, others, env, signal) : head;
}

function typeOf(headers: HttpHead['headers']): string {
  return (headers['content-type']?.split(';')[0] ?? '').trim().toLowerCase();
}

function pageOf(url: URL, { status, headers, body }: Reply): Result<Page> {
  const type = typeOf(headers);
  const binary = fail('binary', `${url} is ${oneLine(type) || 'binary'} data, not text, so it cannot be read.`);
  if (status >= 300) return fail('status', `${url} answered with HTTP status ${status}.`);
  if (!TEXT_TYPE.test(type)) return binary;
  if (body.length > MAX_BYTES) return TOO_LARGE;
  try {
    const packed = (headers['content-encoding'] ?? 'identity') !== 'identity';
    const bytes = packed ? gunzipSync(body, { maxOutputLength: MAX_BYTES }) : body;
    const isHtml = type.includes('html');
    const meta = isHtml && /<meta[^>]*charset=["']?([\w-]+)/i.exec(bytes.toString('latin1', 0, 1024))?.[1];
    const charset = /charset=["']?([\w-]+)/i.exec(headers['content-type'] ?? '')?.[1] || meta || 'utf-8';
    const text = new TextDecoder(charset).decode(bytes);
    return !isHtml && text.includes('\0')
      ? binary
      : ok({ url: url.href, text: isHtml ? readableText(text, url) : text });
  } catch (error) {
    if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') return TOO_LARGE;
    return fail('unreadable', `${url} could not be decoded: ${oneLine(errorMessage(error))}.`);
  }
}

export async function fetchPage(given: string, env: Env, stop: AbortSignal, network = INTERNET): Promise<Result<Page>> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = AbortSignal.any([stop, timeout]);
  let [target, from]: [string, string?] = [given];
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const url: URL | undefined = URL.canParse(target, from) ? new URL(target, from) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.href.length > MAX_URL_CHARS)
      return fail(
        'invalid',
        `\`${oneLine(target)}\` was not fetched: it must be an http(s):// URL with no login, of at most ${MAX_URL_CHARS} characters.`,
      );
    const addresses = await addressesOf(url, network, signal);
    const reply: Result<Reply> = addresses.ok ? await download(url, addresses.value, env, signal) : addresses;
    if (timeout.aborted) return fail('timeout', `${url} did not arrive within ${TIMEOUT_MS / 1000} s.`);
    if (!reply.ok) return from ? fail(reply.kind, `${from} redirects. ${reply.message}`) : reply;
    const { status, headers }: Reply = reply.value;
    if (status < 300 || status > 399 || !headers.location) return pageOf(url, reply.value);
    [target, from] = [headers.location, url.href];
  }
  return fail('redirects', `${oneLine(given, 200)} redirects more than ${MAX_REDIRECTS} times.`);
}
