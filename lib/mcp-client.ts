/** One connection to an MCP server, in the 2026 revision or with the older handshake. */
import type { Env } from './core-env.ts';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { createPeer, type Peer, type RpcResult } from './core-rpc.ts';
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
}

export interface Listed {
  name: string;
  description: string;
  schema: JsonObject;
  /** Why it cannot be called, if it cannot. */
  fault: string | undefined;
}

const MODERN = '2026-07-28';
const LEGACY = '2025-11-25';
const INFO = { name: 'acuvo-code', version: VERSION };
const UNSUPPORTED_VERSION = -32022;
const MODERN_ERRORS = [-32020, -32021];
/** Some older servers say nothing at all to a method that they do not know. */
const PROBE_MS = 3000;
const MAX_PAGES = 100;
const MAX_INPUT_ROUNDS = 10;

const offers = (versions: unknown): boolean => Array.isArray(versions) && versions.includes(MODERN);

export class Client {
  version: string | undefined = MODERN;
  /** The server's own advice on using it. */
  instructions = '';
  /** False once it has to be started again. */
  alive = true;
  tools: Listed[] = [];
  /** Why `tools` may not be all that the server has. */
  listFault: string | undefined;
  readonly #way: Program | Endpoint;
  readonly #capabilities: JsonObject;
  readonly #peer: Peer;
  readonly #link: Link;
  #caller: Caller | undefined;

  constructor(way: Program | Endpoint, env: Env, caller: Caller) {
    this.#way = way;
    this.#capabilities = caller.elicit ? { elicitation: { form: {} } } : {};
    this.#peer = createPeer({
      send: (message, signal) => this.#link.send(message, signal),
      onRequest: (method, params) => this.#answer(method, params),
      onCancel: (requestId, method) => {
        // In the newer revision, closing an HTTP stream has already said it.
        if (method === 'tools/call' && !('url' in way && this.version === MODERN))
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
    const tool = method === 'tools/call' && this.tools.find(({ name }) => name === dig(params, 'name'));
    if (!tool) return headers;
    for (const [name, path] of headerArguments(tool.schema) ?? []) {
      const value = dig(params, 'arguments', ...path);
      if (value !== undefined && value !== null) headers[`mcp-param-${name}`] = headerValue(value);
    }
    return { ...headers, 'mcp-name': headerValue(tool.name) };
  }

  /** The timer is also what keeps us alive while we wait, since the link does not. */
  async #timed(caller: Caller, work: (signal: AbortSignal) => Promise<RpcResult>): Promise<RpcResult> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), Math.min(caller.timeoutMs, 2 ** 31 - 1));
    this.#caller = caller;
    const result = await work(AbortSignal.any([caller.signal, deadline.signal]));
    clearTimeout(timer);
    this.#caller = undefined;
    if (!result.ok && result.kind === 'expired') this.alive = false;
    const late = !result.ok && deadline.signal.aborted;
    return late ? fail('timeout', `It did not answer within ${formatSeconds(caller.timeoutMs)}.`) : result;
  }

  #request(method: string, params: JsonObject, caller: Caller): Promise<RpcResult> {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MODERN,
      'io.modelcontextprotocol/clientCapabilities': this.#capabilities,
      'io.modelcontextprotocol/clientInfo': INFO,
    };
    const whole = this.version === MODERN ? { ...params, _meta } : params;
    return this.#timed(caller, (signal) => this.#peer.request(method, whole, signal));
  }

  /** A failure of the kind `legacy` asks for the older handshake. */
  async discover(caller: Caller, again = true): Promise<RpcResult> {
    this.version = MODERN;
    const found = await this.#request('server/discover', {}, caller);
    if (found.ok) return offers(dig(found.value, 'supportedVersions')) ? found : fail('legacy', '');
    if (again && found.code === UNSUPPORTED_VERSION && offers(dig(found.data, 'supported')))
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

  /** Each page's tools. A list that goes round in circles, or breaks off, ends with the pages before that. */
  async #pages(caller: Caller): Promise<Result<unknown[]>> {
    const pages = new Map<string, unknown>();
    const cursors = new Set<string>();
    let params: JsonObject = {};
    this.listFault = undefined;
    while (!this.listFault) {
      const listed = await this.#request('tools/list', params, caller);
      if (!listed.ok && (pages.size === 0 || listed.kind !== 'rpc')) return listed;
      if (!listed.ok) {
        this.listFault = `a later page of its list failed: ${listed.message}`;
        break;
      }
      const tools = dig(listed.value, 'tools');
      const cursor = dig(listed.value, 'nextCursor');
      const text = JSON.stringify(tools ?? []);
      const isRepeat = text !== '[]' && pages.has(text);
      pages.set(text, tools);
      if (typeof cursor !== 'string') break;
      if (isRepeat || cursors.has(cursor)) this.listFault = 'the cursor of its list does not advance';
      cursors.add(cursor);
      if (cursors.size === MAX_PAGES) this.listFault = `its list goes on for more than ${MAX_PAGES} pages`;
      params = { cursor };
    }
    return ok([...pages.values()]);
  }

  async list(caller: Caller): Promise<Result<Listed[]>> {
    const pages = await this.#pages(caller);
    if (!pages.ok) return pages;
    const named = pages.value.flat().filter((tool): tool is JsonObject => typeof dig(tool, 'name') === 'string');
    this.tools = named.map(({ name, description, inputSchema }) => {
      const schema = isObject(inputSchema) ? inputSchema : {};
      const fault = 'url' in this.#way && !headerArguments(schema) ? 'its x-mcp-header is invalid' : undefined;
      return { name: String(name), description: typeof description === 'string' ? description : '', schema, fault };
    });
    return ok(this.tools);
  }

  async call(name: string, args: JsonObject, caller: Caller): Promise<RpcResult> {
    let more: JsonObject = {};
    for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
      const result = await this.#request('tools/call', { name, arguments: args, ...more }, caller);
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
  if (!listed.ok) return client.close().then(() => listed);
  client.instructions = String(dig(hello, 'value', 'instructions') ?? '');
  return ok(client);
}
