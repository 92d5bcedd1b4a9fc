/** A short-lived server on loopback, for a browser that we drive. */
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fail, type Result } from './core-result.ts';

export interface Served {
  status: number;
  headers?: Record<string, string>;
  body?: Buffer;
}

/** The host name is a secret that each request must carry, which keeps out other users of this machine and other sites. */
export async function withServer<T>(
  answer: (target: string) => Served,
  use: (host: string) => Promise<Result<T>>,
  name = `${randomUUID()}.localhost`,
): Promise<Result<T>> {
  let host: string | undefined;
  const server = createServer(({ url = '/', method, headers }, response) => {
    const refusal = headers.host !== host ? 421 : method !== 'GET' && method !== 'HEAD' && 405;
    const served: Served = refusal ? { status: refusal } : answer(url);
    response.writeHead(served.status, served.headers).end(served.body);
  });
  const error = await new Promise<Error | undefined>((done) =>
    server.on('error', done).listen(0, '127.0.0.1', () => done(undefined)),
  );
  if (error) return fail('no-port', `No loopback port could be opened: ${error.message}`);
  host = `${name}:${(server.address() as AddressInfo).port}`;
  try {
    return await use(host);
  } finally {
    server.close().closeAllConnections();
  }
}
