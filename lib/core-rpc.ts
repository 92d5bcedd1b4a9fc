/** One end of a JSON-RPC 2.0 conversation. It matches requests with responses, and knows nothing of how they travel. */
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';

/** The other end's error has the kind `rpc`, with its `code` and `data`. Our own kinds are `aborted` and `closed`. */
export interface RpcFailure extends Failure {
  code?: number | undefined;
  data?: unknown;
}

export type RpcResult = { ok: true; value: unknown } | RpcFailure;

export interface PeerHandlers {
  /** Delivers a message. A request comes with its signal, and fails if this throws or gives a `Failure` before its answer. */
  send(message: JsonObject, signal?: AbortSignal): unknown;
  /** `undefined` means that the method is unknown. A failure with no `code` is sent as an internal error. */
  onRequest?(method: string, params: unknown, id: unknown): RpcResult | undefined | Promise<RpcResult | undefined>;
  /** The other end sent a message that wants no answer. */
  onNotification?(method: string, params: unknown): void;
  /** A request was given up. Each protocol has its own way of saying so. */
  onCancel?(id: number, method: string): void;
}

export interface Peer {
  /** Never rejects. */
  request(method: string, params?: unknown, signal?: AbortSignal): Promise<RpcResult>;
  notify(method: string, params?: unknown): void;
  /** Takes a parsed message or a batch of them. Anything else is passed over. */
  receive(message: unknown): void;
  /** Fails every waiting and later request with this reason. */
  close(reason: string): void;
}

export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;
const NOT_JSON = { jsonrpc: '2.0', id: null, error: { code: -32700, message: 'That line is not JSON.' } };
const ABORTED = fail('aborted', 'The request was interrupted.');

export function rpcFailure(code: number | undefined, message: string, data?: unknown): RpcFailure {
  return { ...fail('rpc', message), code, data };
}

/** For a server that is sent one message a line. A line that is not JSON is answered with an error. */
export function receiveLine(
  line: string,
  receive: (message: unknown) => void,
  send: (message: JsonObject) => void,
): void {
  const message = parseJson(line);
  if (message !== undefined) receive(message);
  else if (line.trim()) send(NOT_JSON);
}

function resultOfResponse({ result, error }: JsonObject): RpcResult {
  if (error === undefined || error === null) return ok(result);
  const code = dig(error, 'code');
  const message = dig(error, 'message');
  const text = typeof message === 'string' ? message : JSON.stringify(error);
  return rpcFailure(typeof code === 'number' ? code : undefined, text, dig(error, 'data'));
}

async function answerTo(handlers: PeerHandlers, method: string, params: unknown, id: unknown): Promise<JsonObject> {
  let result: RpcResult;
  try {
    result =
      (await handlers.onRequest?.(method, params, id)) ?? rpcFailure(METHOD_NOT_FOUND, `Method not found: ${method}`);
  } catch (error) {
    result = fail('crashed', errorMessage(error));
  }
  if (result.ok) return { result: result.value ?? null };
  return { error: { code: result.code ?? INTERNAL_ERROR, message: result.message, data: result.data } };
}

export function createPeer(handlers: PeerHandlers): Peer {
  const waiting = new Map<unknown, (result: RpcResult) => void>();
  let closed: Failure | undefined;
  let lastId = 0;

  async function send(message: JsonObject, signal?: AbortSignal): Promise<Result<unknown>> {
    try {
      const sent = closed ?? (await handlers.send({ jsonrpc: '2.0', ...message }, signal));
      return dig(sent, 'ok') === false ? (sent as Failure) : ok(sent);
    } catch (error) {
      return fail('closed', errorMessage(error));
    }
  }

  function request(method: string, params?: unknown, signal?: AbortSignal): Promise<RpcResult> {
    if (signal?.aborted) return Promise.resolve(ABORTED);
    lastId++;
    const id = lastId;
    return new Promise((resolve) => {
      const settle = (result: RpcResult): void => {
        waiting.delete(id);
        signal?.removeEventListener('abort', abort);
        resolve(result);
      };
      const abort = (): void => {
        settle(ABORTED);
        handlers.onCancel?.(id, method);
      };
      waiting.set(id, settle);
      signal?.addEventListener('abort', abort);
      void send({ id, method, params }, signal).then((sent) => {
        if (!sent.ok) settle(sent);
      });
    });
  }

  function receive(message: unknown): void {
    if (Array.isArray(message)) {
      for (const each of message.filter(isObject)) receive(each);
      return;
    }
    if (!isObject(message) || closed) return;
    const { id, method, params } = message;
    if (typeof method !== 'string') waiting.get(id)?.(resultOfResponse(message));
    else if (id === undefined) handlers.onNotification?.(method, params);
    else void answerTo(handlers, method, params, id).then((answer) => send({ id, ...answer }));
  }

  return {
    request,
    receive,
    notify(method, params) {
      void send({ method, params });
    },
    close(reason) {
      closed ??= fail('closed', reason);
      for (const settle of waiting.values()) settle(closed);
    },
  };
}
