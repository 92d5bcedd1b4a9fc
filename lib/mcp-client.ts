/** One connection to an MCP server, in the 2026 revision or with the older handshake. */
import type { Env } from './core-env.ts';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { createPeer, METHOD_NOT_FOUND, type Peer, type RpcResult } from './core-rpc.ts';
import { formatSeconds } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { httpLink, type Link, stdioLink } from './mcp-link.ts';
import { headerArguments, headerValue } from './mcp-schema.ts';
import type { Endpoint, Program } from './mcp-server.ts';

/** On whose behalf, and for how long, a request is made. */
export interface Caller {
  signal: AbortSignal;
  timeoutMs: number;
  /** Puts a server's form to the user. Absent when nobody is there. */
  elicit?: ((form: unknown) => Promise<JsonObject>) | undefined;
  /** Hears how far a slow request has come. */
  onProgress?: ((report: unknown) => void) | undefined;
}

/** All that a server lists of one kind. */
export interface Listing {
  entries: JsonObject[];
  /** Why that may not be all. */
  fault: string | undefined;
}

export interface Listed {
  name: string;
  description: string;
  schema: JsonObject;
  /** Why it cannot be called, if it cannot. */
  fault: string | undefined;
}

export const MODERN = '2026-07-28';
export const LEGACY = '2025-11-25';
export const INFO = { name: 'acuvo-code', version: VERSION };
export const UNSUPPORTED_VERSION = -32022;
const MODERN_ERRORS = [-32020, -32021];
/** Some older servers say nothing at all to a method that they do not know. */
const PROBE_MS = 3000;
const MAX_PAGES = 100;
const MAX_INPUT_ROUNDS = 10;
/** Reports of progress keep a request alive for this long, unless its own limit is longer. */
const MAX_PROGRESSING_MS = 3_600_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** The requests that make a server work, each with the parameter that names what on. */
const SUBJECTS: Record<string, string> = { 'tools/call': 'name', 'prompts/get': 'name', 'resources/read': 'uri' };

const hasModern = (versions: unknown): boolean => Array.isArray(versions) && versions.includes(MODERN);

export class Client {
  version: string | undefined = MODERN;
  /** The server's own advice on using it. */
  instructions = '';
  /** What it says that it has, such as `prompts`. */
  features: unknown;
  /** False once it has to be started again. */
  alive = true;
  tools: Listed[] = [];
  /** Why `tools` may not be all that the server has. */
  listFault: string | undefined;
  readonly #way: Program | Endpoint;
  readonly #capabilities: JsonObject;
  readonly #peer: Peer;
  readonly #link: Link;
  /** Who hears of progress, by the token of each request under way. */
  readonly #progress = new Map<unknown, (report: unknown) => void>();
  #lastToken = 0;
  #caller: Caller | undefined;

  constructor(way: Program | Endpoint, env: Env, caller: Caller) {
    this.#way = way;
    this.#capabilities = caller.elicit ? { elicitation: { form: {} } } : {};
    this.#peer = createPeer({
      send: (message, signal) => this.#link.send(message, signal),
      onRequest: (method, params) => this.#answer(method, params),
      onNotification: (method, params) => {
        if (method === 'notifications/progress') this.#progress.get(String(dig(params, 'progressToken')))?.(params);
      },
      onCancel: (requestId, method) => {
        // In the newer revision, closing an HTTP stream has already said it.
        if (method in SUBJECTS && !('url' in way && this.version === MODERN))
          this.#peer.notify('notifications/cancelled', { requestId });
      },
    });
    const receiver = { receive: this.#peer.receive, close: (reason: string) => this.#end(reason) };
    this.#link = 'url' in way ? httpLink(way, env, receiver, (sent) => this.#headers(sent)) : stdioLink(way, receiver);
  }

  #end(reason: string): void {
    this.alive = false;
    this.#peer.close(reason);
  }

  async close(): Promise<void> {
    this.#end('It was closed.');
    await this.#link.close();
  }

  async #answer(method: unknown, params: unknown): Promise<RpcResult | undefined> {
    if (method === 'elicitation/create') return ok((await this.#caller?.elicit?.(params)) ?? { action: 'decline' });
    return method === 'ping' ? ok({}) : undefined;
  }

  #headers({ method, params }: JsonObject = {}): Env {
    const headers: Record<string, string> = this.version ? { 'mcp-protocol-version': this.version } : {};
    if (method) headers['mcp-method'] = String(method);
    const subject = SUBJECTS[String(method)];
    if (subject) headers['mcp-name'] = headerValue(dig(params, subject));
    const tool = method === 'tools/call' && this.tools.find(({ name }) => name === dig(params, 'name'));
    if (!tool) return headers;
    for (const [name, path] of headerArguments(tool.schema) ?? []) {
      const value = dig(params, 'arguments', ...path);
      if (value !== undefined && value !== null) headers[`mcp-param-${name}`] = headerValue(value);
    }
    return headers;
  }

  /** The timer is also what keeps us alive while we wait, since the link does not. */
  async #timed(caller: Caller, work: (signal: AbortSignal, token: string) => Promise<RpcResult>): Promise<RpcResult> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), Math.min(caller.timeoutMs, LONGEST_TIMER_MS));
    const lastExtension = Date.now() + MAX_PROGRESSING_MS - caller.timeoutMs;
    let lateness = `It did not answer within ${formatSeconds(caller.timeoutMs)}.`;
    this.#lastToken++;
    const token = String(this.#lastToken);
    this.#progress.set(token, (report) => {
      caller.onProgress?.(report);
      const isExtended = Date.now() < lastExtension;
      if (isExtended) timer.refresh();
      lateness = isExtended
        ? `It reported progress, and then nothing for ${formatSeconds(caller.timeoutMs)}.`
        : 'It reported progress, but did not finish in the time that a call may take.';
    });
    this.#caller = caller;
    const result = await work(AbortSignal.any([caller.signal, deadline.signal]), token);
    clearTimeout(timer);
    this.#progress.delete(token);
    this.#caller = undefined;
    if (!result.ok && result.kind === 'expired') this.alive = false;
    return !result.ok && deadline.signal.aborted ? fail('timeout', lateness) : result;
  }

  #request(method: string, params: JsonObject, caller: Caller): Promise<RpcResult> {
    const about = this.version === MODERN && {
      'io.modelcontextprotocol/protocolVersion': MODERN,
      'io.modelcontextprotocol/clientCapabilities': this.#capabilities,
      'io.modelcontextprotocol/clientInfo': INFO,
    };
    return this.#timed(caller, (signal, progressToken) => {
      const _meta = method in SUBJECTS ? { ...about, progressToken } : about;
      return this.#peer.request(method, _meta ? { ...params, _meta } : params, signal);
    });
  }

  /** A failure of the kind `legacy` asks for the older handshake. */
  async discover(caller: Caller, again = true): Promise<RpcResult> {
    this.version = MODERN;
    const found = await this.#request('server/discover', {}, caller);
    if (found.ok) return hasModern(dig(found.value, 'supportedVersions')) ? found : fail('legacy', '');
    if (again && found.code === UNSUPPORTED_VERSION && hasModern(dig(found.data, 'supported')))
      return this.discover(caller, false);
    const older = ['rpc', 'http', 'closed', ...('url' in this.#way ? [] : ['timeout'])].includes(found.kind);
    return older && !MODERN_ERRORS.includes(found.code ?? 0) ? fail('legacy', found.message) : found;
  }

  async initialize(caller: Caller): Promise<RpcResult> {
    this.version = undefined;
    const hello = { protocolVersion: LEGACY, capabilities: this.#capabilities, clientInfo: INFO };
    const answer = await this.#request('initialize', hello, caller);
    if (!answer.ok) return answer;
    this.version = String(dig(answer.value, 'protocolVersion') ?? LEGACY);
    const ready = { jsonrpc: '2.0', method: 'notifications/initialized' };
    const told = await this.#timed(caller, (signal) => this.#link.send(ready, signal));
    this.#link.listen?.();
    return told.ok ? answer : told;
  }

  /** `key` holds each page's entries. A list that goes round in circles, or breaks off, ends with the pages before that. */
  async listAll(method: string, key: string, caller: Caller): Promise<Result<Listing>> {
    const pages = new Map<string, unknown>();
    const cursors = new Set<string>();
    let params: JsonObject = {};
    let fault: string | undefined;
    while (!fault) {
      const listed = await this.#request(method, params, caller);
      if (!listed.ok && pages.size === 0 && listed.code === METHOD_NOT_FOUND) break;
      if (!listed.ok && (pages.size === 0 || listed.kind !== 'rpc')) return listed;
      if (!listed.ok) {
        fault = `a later page of its list failed: ${listed.message}`;
        break;
      }
      const entries = dig(listed.value, key);
      const cursor = dig(listed.value, 'nextCursor');
      const text = JSON.stringify(entries ?? []);
      const isRepeat = text !== '[]' && pages.has(text);
      pages.set(text, entries);
      if (typeof cursor !== 'string') break;
      if (isRepeat || cursors.has(cursor)) fault = 'the cursor of its list does not advance';
      cursors.add(cursor);
      if (cursors.size === MAX_PAGES) fault = `its list goes on for more than ${MAX_PAGES} pages`;
      params = { cursor };
    }
    return ok({ entries: [...pages.values()].flat().filter(isObject), fault });
  }

  async list(caller: Caller): Promise<Result<Listed[]>> {
    const listing = await this.listAll('tools/list', 'tools', caller);
    if (!listing.ok) return listing;
    this.listFault = listing.value.fault;
    const named = listing.value.entries.filter(({ name }) => typeof name === 'string');
    this.tools = named.map(({ name, description, inputSchema }) => {
      const schema = isObject(inputSchema) ? inputSchema : {};
      const fault = 'url' in this.#way && !headerArguments(schema) ? 'its x-mcp-header is invalid' : undefined;
      return { name: String(name), description: typeof description === 'string' ? description : '', schema, fault };
    });
    return ok(this.tools);
  }

  call(name: string, args: JsonObject, caller: Caller): Promise<RpcResult> {
    return this.ask('tools/call', { name, arguments: args }, caller);
  }

  /** Makes a request that the server may answer with questions of its own. */
  async ask(what: string, params: JsonObject, caller: Caller): Promise<RpcResult> {
    let more: JsonObject = {};
    for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
      const result = await this.#request(what, { ...params, ...more }, caller);
      if (!result.ok || dig(result.value, 'resultType') !== 'input_required') return result;
      const asked = dig(result.value, 'inputRequests');
      const responses: JsonObject = {};
      for (const [key, request] of Object.entries(isObject(asked) ? asked : {})) {
        const method = dig(request, 'method');
        if (method !== 'elicitation/create') return fail('unsupported', `It needs ${method}, which is not offered.`);
        responses[key] = (await caller.elicit?.(dig(request, 'params'))) ?? { action: 'decline' };
      }
      more = { requestState: dig(result.value, 'requestState'), inputResponses: asked ? responses : undefined };
    }
    return fail('limit', `It asked for more input ${MAX_INPUT_ROUNDS} times.`);
  }
}

/** Gives a client that has listed the server's tools. */
export async function connect(way: Program | Endpoint, env: Env, caller: Caller): Promise<Result<Client>> {
  let client = new Client(way, env, caller);
  let hello = await client.discover('url' in way ? caller : { ...caller, timeoutMs: PROBE_MS });
  if (!hello.ok && hello.kind === 'legacy') {
    // Some older servers exit when they are probed.
    if (!client.alive) client = new Client(way, env, caller);
    hello = await client.initialize(caller);
    // A newer server that was slow to start has only missed the probe.
    const second = !hello.ok && hello.kind === 'rpc' ? await client.discover(caller) : undefined;
    if (second?.ok) hello = second;
  }
  const listed = hello.ok ? await client.list(caller) : hello;
  if (!listed.ok) {
    await client.close();
    return listed;
  }
  client.features = dig(hello, 'value', 'capabilities');
  client.instructions = String(dig(hello, 'value', 'instructions') ?? '');
  return ok(client);
}
