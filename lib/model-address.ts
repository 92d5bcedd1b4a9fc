/** Reads a server's address and its key as people type and paste them. */
import { fail, ok, type Result } from './core-result.ts';

/** Hosts that are taken to speak plain HTTP when no scheme is typed. */
const NEARBY_HOSTS = [
  /^[^.]+$/, // a name with no dots, or an IPv6 address
  /^[\d.]+$/, // an IPv4 address
  /.\.(?:local|localhost|lan|internal)(?::\d+)?$/i, // a name of a private network
  /.:(?!443\b)\d+$/, // any host with a port that is not that of HTTPS
];

function withScheme(address: string): string {
  if (address.includes('://')) return address;
  const host = address.split('/')[0] ?? '';
  const isNearby = NEARBY_HOSTS.some((pattern) => pattern.test(host)) && !/:443(?:\/|$)/.test(address);
  return `${isNearby ? 'http' : 'https'}://${address}`;
}

/** Accepts an address with no scheme, a trailing slash, or the whole path of a request. `source` is where it was set. */
export function parseBaseUrl(typed: string, source: string): Result<URL, 'usage' | 'setup'> {
  const kind = source.startsWith('--') ? 'usage' : 'setup';
  const text = typed.trim();
  const full = withScheme(text);
  if (/^[^/]*\/\/[^/]*@/.test(full)) {
    return fail(kind, `${source} holds a user name or password. Take it out, and put the key in ACUVO_API_KEY.`);
  }
  if (!/^https?:\/\/[^/]/i.test(full) || !URL.canParse(full)) {
    return fail(kind, `${source} "${text}" is not an http or https address. Write it like http://localhost:8000/v1.`);
  }
  const url = new URL(full);
  url.pathname = url.pathname.replace(/(?:\/chat\/completions)?\/*$/, '');
  url.hash = '';
  return ok(url);
}

/** The form in which a server is shown, and under which its key is saved. */
export function addressOf(base: URL): string {
  return base.origin + base.pathname.replace(/\/$/, '');
}

/** Space, quotes and the word `Bearer` come along when a key is pasted, and are never part of one. */
export function cleanKey(typed: string | undefined, name: string): Result<string | undefined, 'setup'> {
  const key = (typed ?? '').replace(/^[\s"'“‘]*(?:Bearer\s+)?|[\s"'”’]+$/g, '');
  if (/^[!-~]*$/.test(key)) return ok(key || undefined);
  return fail('setup', `${name} has a space, a line break or a non-ASCII character inside it. Copy the key again.`);
}
