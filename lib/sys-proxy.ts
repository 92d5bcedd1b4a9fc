/** Decides from the environment whether a URL is reached directly or through a proxy. */
import { type Env, splitList } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { inSubnet } from './sys-address.ts';

export interface ProxyRoute {
  /** Without its credentials, so that it may be shown. */
  url: URL;
  /** The login, for the proxy alone. */
  headers: Record<string, string>;
}

/** As the URL parser spells them. */
const LOOPBACK_HOSTS = [
  /^(?:.+\.)?localhost$/,
  /^127(?:\.\d+){3}$/,
  /^::1$/,
  /^::ffff:7f\w\w:\w+$/, // 127.0.0.0/8, mapped into IPv6
  /^(?:0\.0\.0\.0|::)$/, // "any address", which reaches this machine
];
const IPV4_SUBNET = /^\d+(?:\.\d+){3}\/\d+$/;
/** A name or an address, with or without a leading `.` or `*.`, brackets and a port. */
const NAME_AND_PORT = /^(?:\*?\.)?\[?(.*?)\]?(?::(\d+))?$/;

/** The host name as a socket wants it: an IPv6 address loses its brackets. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

export function isLoopback(url: URL): boolean {
  const host = bareHost(url);
  return LOOPBACK_HOSTS.some((pattern) => pattern.test(host));
}

/** `entry` is one item of NO_PROXY. */
function exempts(entry: string, url: URL): boolean {
  const host = bareHost(url);
  if (entry === '*' || entry === host) return true;
  if (IPV4_SUBNET.test(entry)) return inSubnet(host, entry);
  const [, name = '', port] = NAME_AND_PORT.exec(entry) ?? [];
  return (!port || Number(port) === portOf(url)) && (host === name || host.endsWith(`.${name}`));
}

function loginHeaders(url: URL): Record<string, string> {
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
  const name = [lower, lower.toUpperCase(), 'all_proxy'].find((each) => env[each]?.trim()) ?? 'ALL_PROXY';
  const value = env[name]?.trim();
  if (!value || isLoopback(url)) return ok(null);
  const exemptions = splitList((env.no_proxy || env.NO_PROXY)?.toLowerCase());
  if (exemptions.some((entry) => exempts(entry, url))) return ok(null);
  const text = value.includes('://') ? value : `http://${value}`;
  if (/^socks/i.test(text)) {
    const fix = `Put an HTTP proxy in ${lower.toUpperCase()}, or ${url.hostname} in NO_PROXY to reach it directly.`;
    return fail('bad-proxy', `${name} is not an HTTP proxy address, and SOCKS is not supported. ${fix}`);
  }
  if (!/^https?:/i.test(text) || !URL.canParse(text)) {
    // The value is not quoted, because it may hold a password.
    return fail('bad-proxy', `${name} is not an HTTP proxy address. Write it as http://[user:password@]host:port.`);
  }
  const proxy = new URL(text);
  return ok({ url: new URL(proxy.origin), headers: loginHeaders(proxy) });
}
