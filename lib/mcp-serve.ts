/** The server's end of MCP, for a fixed list of tools. It speaks the current revision and those with a handshake. */
import { INTERRUPTED, type Stop } from './core-event.ts';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { createPeer, INVALID_PARAMS, type RpcResult, rpcFailure } from './core-rpc.ts';
import { type Fields, jsonSchema, readSettings, type Values } from './core-schema.ts';
import { oneLine } from './core-text.ts';
import { INFO, LEGACY, MODERN, UNSUPPORTED_VERSION } from './mcp-client.ts';

export interface ServedCall {
  /** Its reason is a `Stop`. */
  signal: AbortSignal;
  progress(message: string): void;
}

export interface ServedOutput {
  text: string;
  /** The same for a program to read. Some clients show the model only this. */
  data?: JsonObject;
}

export interface ServedTool<Shape extends Fields = Fields> {
  name: string;
  description: string;
  fields: Shape;
  /** A `Failure` means that the tool could not do its job. */
  run(args: Values<Shape>, call: ServedCall): Promise<Result<ServedOutput>>;
}

export interface ToolServer {
  receive(message: unknown): void;
  /** Stops every call. */
  abort(stop: Stop): void;
  /** Resolves when every call so far has ended. */
  idle(): Promise<unknown>;
}

const HANDSHAKE_VERSIONS = [LEGACY, '2025-06-18', '2025-03-26', '2024-11-05'];
const CAPABILITIES = { tools: {} };
const NOT_CACHED = { ttlMs: 0, cacheScope: 'private' };

function resultOfCall(output: Result<ServedOutput>): JsonObject {
  if (!output.ok) return { content: [{ type: 'text', text: output.message }], isError: true };
  return { content: [{ type: 'text', text: output.value.text }], structuredContent: output.value.data };
}

export function serveTools(tools: readonly ServedTool[], send: (message: JsonObject) => void): ToolServer {
  const running = new Map<unknown, AbortController>();
  const cancelled = new Set<unknown>();
  /** Calls take turns, since the checks of one would disturb those of another. */
  let lastCall: Promise<unknown> = Promise.resolve();

  function reporter(progressToken: unknown): ServedCall['progress'] {
    let progress = 0;
    return (message) => {
      progress++;
      if (progressToken !== undefined) peer.notify('notifications/progress', { progressToken, progress, message });
    };
  }

  async function callTool(params: unknown, id: unknown): Promise<RpcResult> {
    const name = dig(params, 'name');
    const tool = tools.find((each) => each.name === name);
    if (!tool) return rpcFailure(INVALID_PARAMS, `There is no tool "${oneLine(String(name), 60)}".`);
    const args = readSettings(tool.fields, dig(params, 'arguments') ?? {});
    if (!args.ok) return ok(resultOfCall(fail('invalid', `The arguments are wrong: ${args.message}.`)));
    const controller = new AbortController();
    const call = { signal: controller.signal, progress: reporter(dig(params, '_meta', 'progressToken')) };
    running.set(id, controller);
    const output = lastCall
      .then(() => (call.signal.aborted ? fail('aborted', 'The call was stopped.') : tool.run(args.value, call)))
      .catch((error) => fail('crashed', errorMessage(error)));
    lastCall = output;
    const result = resultOfCall(await output);
    running.delete(id);
    return ok(result);
  }

  async function answer(method: string, params: unknown, id: unknown): Promise<RpcResult | undefined> {
    switch (method) {
      case 'initialize': {
        const protocolVersion = HANDSHAKE_VERSIONS.find((each) => each === dig(params, 'protocolVersion')) ?? LEGACY;
        return ok({ protocolVersion, capabilities: CAPABILITIES, serverInfo: INFO });
      }
      case 'server/discover':
        return ok({ supportedVersions: [MODERN], capabilities: CAPABILITIES, ...NOT_CACHED });
      case 'ping':
        return ok({});
      case 'tools/list': {
        const listed = tools.map(({ name, description, fields }) => ({
          name,
          description,
          inputSchema: jsonSchema(fields),
        }));
        return ok({ tools: listed, ...NOT_CACHED });
      }
      case 'tools/call':
        return callTool(params, id);
      default:
        return undefined;
    }
  }

  const peer = createPeer({
    send(message) {
      // A request that was cancelled gets no answer.
      if (!cancelled.delete(message.id)) send(message);
    },
    async onRequest(method, params, id) {
      const requested = dig(params, '_meta', 'io.modelcontextprotocol/protocolVersion');
      if (requested === undefined) return answer(method, params, id);
      if (requested !== MODERN)
        return rpcFailure(UNSUPPORTED_VERSION, 'Unsupported protocol version', { supported: [MODERN], requested });
      const result = await answer(method, params, id);
      if (!result?.ok || !isObject(result.value)) return result;
      return ok({ ...result.value, resultType: 'complete', _meta: { 'io.modelcontextprotocol/serverInfo': INFO } });
    },
    onNotification(method, params) {
      const id = dig(params, 'requestId');
      if (method !== 'notifications/cancelled' || !running.has(id)) return;
      cancelled.add(id);
      running.get(id)?.abort(INTERRUPTED);
    },
  });

  return {
    receive: peer.receive,
    idle: () => lastCall,
    abort(stop) {
      for (const controller of running.values()) controller.abort(stop);
    },
  };
}
