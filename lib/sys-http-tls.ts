/** Opens requests that need TLS: direct, to a proxy, or through a proxy's CONNECT tunnel. */
import { type ClientRequest, request as plainRequest, type RequestOptions } from 'node:http';
import { Agent, request } from 'node:https';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { bracketed } from './sys-address.ts';
import { bareHost, type ProxyRoute, portOf } from './sys-proxy.ts';
import { type Scope, sharedScope } from './sys-scope.ts';

/** A request has no socket to destroy until its tunnel stands, so it is told what to call when it gives up. */
type TunnelOptions = RequestOptions & { servername?: string; onTunnel(cancel: () => void): void };

/** TLS may not name an IP address as its server. */
const serverName = (host: string): string => (isIP(host) ? '' : host);

function openTunnel(
  proxy: ProxyRoute,
  options: TunnelOptions,
  done: (error: Error | null, socket?: Duplex) => void,
): void {
  const host = options.hostname as string;
  const authority = `${bracketed(host)}:${options.port}`;
  const requestProxy = proxy.url.protocol === 'https:' ? request : plainRequest;
  const tunnel = requestProxy({
    hostname: bareHost(proxy.url),
    servername: serverName(bareHost(proxy.url)),
    port: portOf(proxy.url),
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, connection: 'keep-alive', ...proxy.headers },
    agent: false,
  });
  options.onTunnel(() => tunnel.destroy());
  tunnel.on('error', done);
  tunnel.on('connect', ({ statusCode = 0 }, socket) => {
    if (statusCode >= 200 && statusCode < 300) {
      return done(null, connect({ socket, host, servername: options.servername }));
    }
    socket.destroy();
    done(Object.assign(new Error(`the proxy answered ${statusCode}`), { code: `PROXY_${statusCode}` }));
  });
  tunnel.end();
}

/** One agent for direct connections, and one for each proxy. */
function createAgents(scope: Scope): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  scope.defer(() => {
    for (const agent of agents.values()) agent.destroy();
  });
  return agents;
}

function agentFor(proxy: ProxyRoute | null): Agent {
  const agents = sharedScope().once(createAgents);
  const key = proxy ? JSON.stringify(proxy) : '';
  const known = agents.get(key);
  if (known) return known;
  const agent = new Agent({ keepAlive: true });
  if (proxy) Object.assign(agent, { createConnection: openTunnel.bind(null, proxy) });
  agents.set(key, agent);
  return agent;
}

/** The certificate must be for `name`, whatever address is connected to. */
export function secureRequest(options: TunnelOptions, name: string, tunnel: ProxyRoute | null): ClientRequest {
  return request({ ...options, servername: serverName(name), agent: agentFor(tunnel) });
}
