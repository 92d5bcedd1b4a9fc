/** A short-lived server on loopback, for a browser that we drive or a trial of our own. */
import { randomUUID } from 'node:crypto';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fail, type Result } from './core-result.ts';

/** The answer to one request. */
export interface Served {
  status: number;
  headers?: Record<string, string>;
  body?: Buffer;
}

const METHOD_NOT_ALLOWED = 405;
const MISDIRECTED = 421;

/** Serves on 127.0.0.1 for as long as `use` takes. */
export async function withListener<T>(
  onRequest: RequestListener,
  use: (port: number) => Promise<Result<T>>,
  port = 0,
): Promise<Result<T>> {
  const server = createServer(onRequest);
  const error = await new Promise<Error | undefined>((resolve) => {
    server.on('error', resolve);
    server.listen(port, '127.0.0.1', () => resolve(undefined));
  });
  if (error) return fail('no-port', `No loopback port could be opened: ${error.message}`);
  try {
    return await use((server.address() as AddressInfo).port);
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

/** The host name is a secret that each request must carry, which keeps out other users of this machine and other sites. */
export function withServer<T>(
  answer: (target: string) => Served,
  use: (host: string) => Promise<Result<T>>,
  name = `${randomUUID()}.localhost`,
  port = 0,
): Promise<Result<T>> {
  let host: string | undefined;
  const onRequest: RequestListener = ({ url = '/', method, headers }, response) => {
    if (headers.host !== host) response.writeHead(MISDIRECTED).end();
    else if (method !== 'GET' && method !== 'HEAD') response.writeHead(METHOD_NOT_ALLOWED).end();
    else {
      const served = answer(url);
      response.writeHead(served.status, served.headers).end(served.body);
    }
  };
  function useHost(openPort: number): Promise<Result<T>> {
    host = `${name}:${openPort}`;
    return use(host);
  }
  return withListener(onRequest, useHost, port);
}
