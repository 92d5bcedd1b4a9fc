/** Reads the addresses of servers on this machine, as people and models write them. */
import { allOf, type Log, wholeSession } from './core-event.ts';
import { portOf } from './sys-proxy.ts';

const LOOPBACK_HOST = /(?:[\w-]+\.)*localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]/.source;
const WHOLE_HOST = new RegExp(`^(?:${LOOPBACK_HOST})$`, 'i');
const WITHOUT_SCHEME = new RegExp(`^(?:${LOOPBACK_HOST}):\\d`, 'i');
/** With no scheme it needs a port: the word "localhost" alone names no server. */
const IN_TEXT = new RegExp(
  `(?:https?://(?:${LOOPBACK_HOST})(?::\\d+)?|(?<![\\w./@-])(?:${LOOPBACK_HOST}):\\d+)(?![\\w@-]|[.:]\\w)`,
  'gi',
);

export const isAddress = (text: string): boolean => /^\w+:\/\//.test(text) || WITHOUT_SCHEME.test(text);

/** Absent for any other address. The scheme may be left out, and the host may be the one on which a server listens. */
export function loopbackUrl(text: string): URL | undefined {
  const whole = WITHOUT_SCHEME.test(text) ? `http://${text}` : text;
  if (!URL.canParse(whole)) return undefined;
  const url = new URL(whole);
  if (!/^https?:$/.test(url.protocol) || !WHOLE_HOST.test(url.hostname)) return undefined;
  if (url.hostname === '0.0.0.0' || url.hostname === '[::]') url.hostname = 'localhost';
  return url;
}

export function portsNamedIn(text: string): number[] {
  const urls = (text.match(IN_TEXT) ?? []).flatMap((address) => loopbackUrl(address) ?? []);
  return urls.map(portOf);
}

/** Each `host:port` under which a page may call a server on this port. */
export function hostsAt(port: number): string[] {
  return ['localhost', '*.localhost', '127.0.0.1', '[::1]'].map((host) => `${host}:${port}`);
}

/** The URL from its path on. */
export const routeOf = ({ pathname, search, hash }: URL): string => pathname + search + hash;

/** The ports in what the user typed in this session. An issue or piped text that came with a task does not count. */
export function typedPorts(log: Log): number[] {
  const events = wholeSession(log);
  const tasks = allOf(events, 'run').map(({ task }) => task);
  const steers = allOf(events, 'user').flatMap(({ steer, text }) => (steer ? text : []));
  return [...tasks, ...steers].flatMap(portsNamedIn);
}
