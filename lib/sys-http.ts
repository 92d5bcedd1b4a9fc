/** The one door to the network. It never follows a redirect, so headers reach only the host they were meant for. */
import { setMaxListeners } from 'node:events';
import { Agent, type ClientRequest, type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import type { Env } from './core-env.ts';
import { parseJson } from './core-json.ts';
import { errorCode, errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { bracketed } from './sys-address.ts';
import { bareHost, type ProxyRoute, portOf, proxyFor } from './sys-proxy.ts';
import { type Scope, sharedScope } from './sys-scope.ts';

/** `blocked` is a setting or a certificate, which trying again cannot cure. */
export type HttpFailure = 'unreachable' | 'blocked' | 'silence' | 'incomplete' | 'aborted';

export interface HttpRequest {
  url: URL;
  /** Says which proxy to use. */
  env: Env;
  headers?: Record<string, string> | undefined;
  method?: string | undefined;
  /** Makes it a POST, unless `method` says otherwise. */
  body?: Buffer | undefined;
  /** The IP address to connect to, or to ask a proxy for, so that the URL's host is not looked up again. */
  address?: string | undefined;
  /** `latin1` gives one character for each byte. */
  encoding?: 'latin1';
  signal: AbortSignal;
  /** How long the server may send nothing. */
  silenceMs: number;
  /** A bound on the whole exchange. */
  totalMs?: number;
  /** We do not stay alive for its sake. */
  background?: boolean;
  /** The socket is not kept. What fails on a kept socket is sent again, which some requests must never be. */
  singleUse?: boolean;
}

export interface HttpHead {
  status: number;
  headers: IncomingHttpHeaders;
}

/** Takes the body piece by piece. After `stop`, the exchange counts as complete. */
export type BodyReader = (text: string, head: HttpHead, stop: () => void) => void;

type HttpResult = Result<HttpHead, HttpFailure>;
/** Starts a request. If that needs a tunnel, `onTunnel` is told how to cancel it. */
type Opener = (onTunnel: (cancel: () => void) => void) => ClientRequest;

/** The connections that all engines in the process share. */
interface Pool {
  /** For plain HTTP. Those for TLS are in `sys-http-tls.ts`. */
  agent: Agent;
  /** Aborted when the last engine has closed, which ends the requests that are still under way. */
  closed: AbortSignal;
}

/** How one request reaches its server. */
interface Route {
  open: Opener;
  /** The host and any proxy, as messages name them. */
  where: string;
  pool: Pool;
}

const BODY_LIMIT = 128_000_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long the unread rest of a body may take to arrive, for its socket to be used again. */
const DRAIN_MS = 1000;
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'the name could not be looked up',
  EPROTO: 'it does not speak TLS; try http://',
  PROXY_407: 'the proxy wants a valid login; write it as http://user:password@host:port',
};

function createPool(scope: Scope): Pool {
  const agent = new Agent({ keepAlive: true });
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  scope.defer(() => {
    closing.abort();
    agent.destroy();
  });
  return { agent, closed: closing.signal };
}

const interrupted = (): Failure<'aborted'> => fail('aborted', 'The request was interrupted.');

function networkFailure(error: unknown, where: string): Failure<HttpFailure> {
  const code = errorCode(error) ?? '';
  if (code === 'ECONNRESET' || code === 'EPIPE') return fail('incomplete', `${where} closed the connection early.`);
  const text = `Could not reach ${where}: ${CAUSES[code] ?? (errorMessage(error) || code)}.`;
  if (/CERT|SIGNATURE/.test(code)) {
    return fail('blocked', `${text} To trust a private authority, name its file in NODE_EXTRA_CA_CERTS.`);
  }
  return fail(/^(?:EPROTO|PROXY_4|HPE_|ERR_INVALID)/.test(code) ? 'blocked' : 'unreachable', text);
}

async function opener(spec: HttpRequest, proxy: ProxyRoute | null, pool: Pool): Promise<Opener> {
  const { url, method, headers, body, address } = spec;
  // A proxy relays plain HTTP itself, and opens a tunnel for TLS.
  const relay = url.protocol === 'http:' ? proxy : null;
  const tunnel = relay ? null : proxy;
  const target = new URL(url);
  if (address) target.hostname = new URL(`http://${bracketed(address)}`).hostname;
  const peer = relay?.url ?? target;
  const options = {
    hostname: bareHost(peer),
    port: portOf(peer),
    method: method ?? (body ? 'POST' : 'GET'),
    path: `${relay ? target.origin : ''}${url.pathname}${url.search}`,
    headers: { host: url.host, 'user-agent': 'acuvo-code', ...headers, ...relay?.headers },
  };
  if (peer.protocol === 'http:') return () => request({ ...options, agent: pool.agent });
  const { secureRequest } = await import('./sys-http-tls.ts');
  return (onTunnel) => secureRequest({ ...options, onTunnel }, bareHost(relay?.url ?? url), tunnel);
}

function readBody(
  response: IncomingMessage,
  read: BodyReader,
  where: string,
  settle: (result: HttpResult) => void,
): void {
  const head = { status: response.statusCode ?? 0, headers: response.headers };
  let size = 0;
  let stopped = false;
  const stop = (): void => {
    stopped = true;
    // The end usually follows at once, and frees the socket for the next request.
    setImmediate(() => settle(ok(head)));
  };
  response.on('data', (text: string) => {
    size += text.length;
    try {
      if (size > BODY_LIMIT) settle(fail('incomplete', `${where} sent more than ${formatBytes(BODY_LIMIT)}.`));
      else if (!stopped) read(text, head, stop);
    } catch (error) {
      settle(fail('incomplete', `What ${where} sent could not be read: ${errorMessage(error)}.`));
    }
  });
  response.on('end', () => settle(ok(head)));
  response.on('error', (error) => settle(stopped ? ok(head) : networkFailure(error, where)));
}

/** Lets the rest of a body arrive so that its socket is used again. Nothing waits for that. */
function drain(outgoing: ClientRequest, response: IncomingMessage | undefined): void {
  outgoing.socket?.unref();
  const timer = setTimeout(() => {
    if (!response?.complete) outgoing.destroy();
  }, DRAIN_MS);
  timer.unref();
  outgoing.once('close', () => clearTimeout(timer));
}

/** Resolves to `undefined` when a kept-alive socket turns out to have been closed while it was idle. */
function exchange(spec: HttpRequest, { open, where, pool }: Route, read: BodyReader): Promise<HttpResult | undefined> {
  const stops = [spec.signal, pool.closed];
  return new Promise((resolve) => {
    let cancelTunnel: (() => void) | undefined;
    let response: IncomingMessage | undefined;
    let settled = false;
    const outgoing = open((cancel) => {
      cancelTunnel = cancel;
    });
    const settle = (result: HttpResult | undefined): void => {
      if (settled) return;
      settled = true;
      clearTimeout(silence);
      clearTimeout(total);
      for (const stop of stops) stop.removeEventListener('abort', abort);
      if (!result?.ok) {
        cancelTunnel?.();
        outgoing.destroy();
      } else if (!response?.complete) {
        drain(outgoing, response);
      }
      resolve(result);
    };
    const abort = (): void => settle(interrupted());
    const failAfter = (ms: number, fault: string): NodeJS.Timeout =>
      setTimeout(() => settle(fail('silence', `${where} ${fault} ${ms / 1000} s.`)), Math.min(ms, LONGEST_TIMER_MS));
    const silence = failAfter(spec.silenceMs, 'sent nothing for');
    const total = spec.totalMs ? failAfter(spec.totalMs, 'did not answer within') : undefined;
    for (const stop of stops) stop.addEventListener('abort', abort);
    if (spec.background) {
      silence.unref();
      outgoing.on('socket', (socket) => socket.unref());
    }
    outgoing.on('error', (error) => {
      const failure = networkFailure(error, where);
      const wasStale = outgoing.reusedSocket && !response && failure.kind === 'incomplete';
      settle(wasStale ? undefined : failure);
    });
    outgoing.on('response', (incoming) => {
      if (spec.singleUse) outgoing.shouldKeepAlive = false;
      response = incoming.setEncoding(spec.encoding ?? 'utf8');
      silence.refresh();
      incoming.on('data', () => {
        if (!settled) silence.refresh();
      });
      const readUntilSettled: BodyReader = (text, head, stop) => {
        if (!settled) read(text, head, stop);
      };
      readBody(incoming, readUntilSettled, where, settle);
    });
    outgoing.end(spec.body);
  });
}

/** Any status is a success here: what it means is for the caller to say. Never rejects. */
export async function streamHttp(spec: HttpRequest, read: BodyReader): Promise<HttpResult> {
  const proxy = proxyFor(spec.url, spec.env);
  if (!proxy.ok) return fail('blocked', proxy.message);
  const { host } = spec.url;
  const where = proxy.value ? `${host} (through the proxy ${proxy.value.url.host})` : host;
  const pool = sharedScope().once(createPool);
  try {
    const open = await opener(spec, proxy.value, pool);
    // Each stale socket leaves the pool, so this ends on a fresh one.
    while (!spec.signal.aborted && !pool.closed.aborted) {
      const result = await exchange(spec, { open, where, pool }, read);
      if (result?.ok && result.value.status === 407) return networkFailure({ code: 'PROXY_407' }, where);
      if (result) return result;
    }
    return interrupted();
  } catch (error) {
    return networkFailure(error, where);
  }
}

/** A whole response within `silenceMs`. `json` is `undefined` when the body is not JSON. */
export async function requestJson(spec: HttpRequest): Promise<Result<HttpHead & { json: unknown }, HttpFailure>> {
  let body = '';
  const head = await streamHttp({ ...spec, totalMs: spec.silenceMs }, (text) => {
    body += text;
  });
  return head.ok ? ok({ ...head.value, json: parseJson(body) }) : head;
}

/** A loopback port that nothing was using a moment ago. */
export function freePort(): Promise<Result<number, 'no-port'>> {
  return new Promise((resolve) => {
    const server = createServer();
    server.on('error', (error) => resolve(fail('no-port', `No loopback port could be opened: ${error.message}`)));
    server.listen(0, '127.0.0.1', () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(ok(port)));
    });
  });
}
