/** Decides from the environment whether a URL is reached directly or through a proxy. */
import { type Env, splitList } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';

export interface ProxyRoute {
  /** Without its credentials, so that it may be shown. */
  url: URL;
  headers: Record<string, string>;
}

/** The host name as a socket wants it: an IPv6 address loses its brackets. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

export function isLoopback(url: URL): boolean {
  return /^(?:(?:.+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|::1?|::ffff:7f\w\w:\w+)$/.test(bareHost(url));
}

function inRange(host: string, base: string, bits: number): boolean {
  const prefix = (address: string): number =>
    Math.floor(address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) / 2 ** (32 - bits));
  return /^\d+(?:\.\d+){3}$/.test(host) && prefix(host) === prefix(base);
}

function exempts(entry: string, url: URL): boolean {
  const host = bareHost(url);
  if (entry === '*' || entry === host) return true;
  const range = /^(\d+(?:\.\d+){3})\/(\d+)$/.exec(entry);
  if (range) return inRange(host, range[1] as string, Number(range[2]));
  const [, name = '', port] = /^(?:\*?\.)?\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  return (!port || Number(port) === portOf(url)) && (host === name || host.endsWith(`.${name}`));
}

function credentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  // A URL holds only ASCII, so each escape is one byte; a stray `%` stays as typed.
  const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return { 'proxy-authorization': `Basic ${Buffer.from(bytes, 'latin1').toString('base64')}` };
}

/** `null` for a direct connection, which loopback always gets. */
export function proxyFor(url: URL, env: Env): Result<ProxyRoute | null, 'bad-proxy'> {
  const lower = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const name = env[lower] ? lower : lower.toUpperCase();
  const value = env[name]?.trim();
  if (!value || isLoopback(url)) return ok(null);
  if (splitList((env.no_proxy || env.NO_PROXY)?.toLowerCase()).some((entry) => exempts(entry, url))) return ok(null);
  const text = value.includes('://') ? value : `http://${value}`;
  if (!/^https?:/i.test(text) || !URL.canParse(text)) {
    // The value is not quoted, because it may hold a password.
    return fail('bad-proxy', `${name} is not an HTTP proxy address. Write it as http://[user:password@]host:port.`);
  }
  const proxy = new URL(text);
  return ok({ url: new URL(proxy.origin), headers: credentials(proxy) });
}
