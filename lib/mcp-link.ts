/** Carries messages to and from an MCP server: as lines on its standard streams, or as Streamable HTTP. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Env } from './core-env.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Peer, rpcFailure } from './core-rpc.ts';
import { formatBytes, LineBuffer } from './core-text.ts';
import { loginNeeded, needsLogin } from './mcp-oauth-challenge.ts';
import type { Endpoint, Program } from './mcp-server.ts';
import { type HttpHead, type HttpRequest, streamHttp } from './sys-http.ts';
import { startProcess } from './sys-process.ts';

export interface Link {
  send(message: JsonObject, signal?: AbortSignal): Promise<Result<unknown>>;
  /** Starts to hear what the server says unasked, where that takes a connection of its own. */
  listen?(): void;
  close(): Promise<unknown>;
}

type Receiver = Pick<Peer, 'receive' | 'close'>;

const MAX_MESSAGE = 32_000_000;
const TOO_LARGE = `It sent a message of more than ${formatBytes(MAX_MESSAGE)}`;
const LEAVE_MS = 500;
const LOG_CHARS = 8000;
const MAX_RESUMPTIONS = 100;

/** Gives each piece of text to `onLine` as whole lines. Returns false once a line is too long. */
function lineReader(onLine: (line: string) => void): (text: string) => boolean {
  const lines = new LineBuffer();
  return (text) => {
    for (const line of lines.push(text)) onLine(line.replace(/\r$/, ''));
    return lines.unfinished.length <= MAX_MESSAGE;
  };
}

export function stdioLink(program: Program, peer: Receiver): Link {
  const decoder = new TextDecoder();
  const read = lineReader((line) => peer.receive(parseJson(line)));
  let log = '';
  const child = startProcess({
    ...program,
    input: true,
    onOutput(chunk, stream) {
      if (stream === 'stderr') log = (log + chunk).slice(-LOG_CHARS);
      else if (!read(decoder.decode(chunk, { stream: true }))) {
        peer.close(`${TOO_LARGE}.`);
        void child.stop();
      }
    },
  });
  void child.done.then(({ error, exitCode }) => {
    // Whole lines only, since half a secret would not be recognised.
    const said = (log.length < LOG_CHARS ? log : log.replace(/.*/, '')).replace(/^\s+at .*\n/gm, '').trim();
    const last = said && ` Its last output:\n${said.split('\n').slice(-12).join('\n')}`;
    peer.close(error ? `It did not start: ${error}.` : `It exited with code ${exitCode}.${last}`);
  });
  return {
    async send(message) {
      child.input?.write(`${JSON.stringify(message)}\n`);
      return ok(undefined);
    },
    close() {
      child.input?.end();
      const timer = setTimeout(child.stop, LEAVE_MS);
      return child.done.finally(() => clearTimeout(timer));
    },
  };
}

/** How far one stream of events has come, across the connections that carry it. */
interface Stream {
  /** The id of the request that it is to answer. */
  awaited?: unknown;
  answered?: boolean;
  lastId?: string;
  retryMs?: number;
}

function eventReader(stream: Stream, deliver: (message: unknown) => void): (text: string) => boolean {
  let data = '';
  return lineReader((line) => {
    const [, field, value = ''] = /^(data|id|retry): ?(.*)/s.exec(line) ?? [];
    if (field === 'data') data += `${value}\n`;
    else if (field === 'id') stream.lastId = value;
    else if (field === 'retry' && /^\d{1,8}$/.test(value)) stream.retryMs = Number(value);
    else if (line === '') {
      deliver(parseJson(data));
      data = '';
    }
  });
}

function statusFailure({ status, headers }: HttpHead, body: unknown, hadSession: boolean): Result<never> {
  const code = dig(body, 'error', 'code');
  const message = dig(body, 'error', 'message');
  if (status === 401 || status === 403)
    return fail('auth', `It refused access (HTTP ${status}). Check the token in its "headers", or your rights there.`);
  // The specification says 404, but servers modelled on the official examples say 400.
  if (hadSession && (status === 404 || (status === 400 && /session/i.test(String(message)))))
    return fail('expired', `It no longer knows the session (HTTP ${status}).`);
  if (typeof code === 'number') return rpcFailure(code, String(message), dig(body, 'error', 'data'));
  const moved = headers.location
    ? ` It points to ${headers.location}; redirects are not followed, so change its "url".`
    : '';
  return fail('http', `It answered HTTP ${status}.${moved}`);
}

/** `headersOf` gives the protocol's headers for a message, or for a request that carries none. */
export function httpLink(to: Endpoint, env: Env, peer: Receiver, headersOf: (message?: JsonObject) => Env): Link {
  const life = new AbortController();
  const own = Object.fromEntries(Object.entries(to.headers).map(([name, value]) => [name.toLowerCase(), value]));
  let session: string | undefined;
  let token: string | undefined;

  async function exchange(stream: Stream, more: Partial<HttpRequest>, message?: JsonObject): Promise<Result<unknown>> {
    const headers = {
      ...own,
      ...(token && { authorization: `Bearer ${token}` }),
      ...headersOf(message),
      accept: 'application/json, text/event-stream',
      ...(message && { 'content-type': 'application/json' }),
      ...(session && { 'mcp-session-id': session }),
      ...(stream.lastId && { 'last-event-id': stream.lastId }),
    };
    const deliver = (reply: unknown): void => {
      stream.answered ||= stream.awaited !== undefined && dig(reply, 'id') === stream.awaited && !dig(reply, 'method');
      peer.receive(reply);
    };
    const readEvents = eventReader(stream, deliver);
    const body = message && Buffer.from(JSON.stringify(message));
    let plain = '';
    const spec = {
      url: to.url,
      env,
      headers,
      body,
      signal: life.signal,
      silenceMs: Infinity,
      singleUse: true,
      ...more,
    };
    const head = await streamHttp(spec, (text, { status, headers: got }, stop) => {
      if (message?.method === 'initialize') session = got['mcp-session-id']?.toString();
      const events = status < 300 && got['content-type']?.includes('text/event-stream');
      if (!events) plain += text;
      const fits = events ? readEvents(text) : plain.length <= MAX_MESSAGE;
      if (!fits) throw new Error(TOO_LARGE);
      if (stream.answered) stop();
    });
    if (!head.ok) return head;
    const refusal = to.bearer && loginNeeded(head.value);
    if (refusal) return refusal;
    if (head.value.status >= 300) return statusFailure(head.value, parseJson(plain), 'mcp-session-id' in headers);
    deliver(parseJson(plain));
    return ok(undefined);
  }

  /** A request whose token was refused was never looked at, so it is sent once more with a new one. */
  async function withToken(request: () => Promise<Result<unknown>>): Promise<Result<unknown>> {
    if (!to.bearer) return request();
    const first = await to.bearer();
    if (!first.ok) return first;
    token = first.value;
    const result = await request();
    if (!needsLogin(result) || !result.isUnknown || !first.value) return result;
    const second = await to.bearer(first.value);
    if (!second.ok) return second;
    token = second.value;
    return second.value && second.value !== first.value ? request() : result;
  }

  async function send(message: JsonObject, signal = life.signal): Promise<Result<unknown>> {
    const stream: Stream = { awaited: message.method ? message.id : undefined };
    let result = await withToken(() => exchange(stream, { signal, background: signal === life.signal }, message));
    // In the older revisions a server may end a stream early, and expects us to come back for the rest.
    for (let tries = 0; tries < MAX_RESUMPTIONS && stream.lastId && !stream.answered; tries++) {
      if (!result.ok && result.kind !== 'incomplete') break;
      await delay(stream.retryMs ?? 1000, undefined, { signal }).catch(() => {});
      result = await withToken(() => exchange(stream, { signal }));
      // The call was received, so it must not be taken for one that can be sent again.
      if (!result.ok && ['expired', 'login'].includes(result.kind)) return fail('http', result.message);
    }
    const unanswered = result.ok && stream.awaited !== undefined && !stream.answered;
    return unanswered ? fail('http', 'Its reply held no answer. Check that its "url" is an MCP endpoint.') : result;
  }

  return {
    send,
    listen: () => void exchange({}, { background: true }),
    async close() {
      if (session) await exchange({}, { method: 'DELETE', totalMs: LEAVE_MS });
      session = undefined;
      life.abort();
    },
  };
}
