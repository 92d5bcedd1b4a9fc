/** The official SDK's MCP server behind its OAuth router, on loopback. Refresh tokens rotate, and every login is approved. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { folder } from './folder.js';
import { needs, toolPath } from './programs.js';

const SDK = toolPath('node_modules/@modelcontextprotocol/sdk');
export const needsServerSdk = needs(`test -d ${SDK}`);

const load = createRequire(`${SDK}/`);
const fromSdk = (name) => load(`./dist/cjs/server/${name}.js`);

/** A value for BROWSER that follows the address, as a user who is already signed in would. */
export function browser() {
  const script = join(folder({ 'browser.mjs': 'await fetch(process.argv[2]);' }), 'browser.mjs');
  return `${process.execPath} ${script}`;
}

function issuer(state) {
  const { InvalidGrantError, InvalidTokenError, ServerError } = fromSdk('auth/errors');
  const clients = new Map();
  const codes = new Map();
  function issue(scopes) {
    const [access, refresh] = [randomUUID(), randomUUID()];
    state.access.set(access, scopes);
    state.refresh.set(refresh, scopes);
    return { access_token: access, refresh_token: refresh, token_type: 'bearer', expires_in: 3600 };
  }
  return {
    clientsStore: { getClient: (id) => clients.get(id), registerClient: (it) => clients.set(it.client_id, it) && it },
    async authorize(client, asked, response) {
      const code = randomUUID();
      codes.set(code, asked);
      state.logins.push(asked);
      // As the Python SDK has it.
      const isRegistered = asked.scopes.every((scope) => client.scope?.split(' ').includes(scope));
      const answer = state.denies || !isRegistered ? { error: 'access_denied' } : { code };
      response.redirect(
        `${asked.redirectUri}?${new URLSearchParams({ ...answer, state: asked.state, iss: state.issuer })}`,
      );
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: async (_client, code) => issue(codes.get(code).scopes),
    async exchangeRefreshToken(_client, token) {
      if (state.isDown) throw new ServerError('down for repairs');
      state.renewals++;
      const scopes = state.refresh.get(token);
      if (!state.refresh.delete(token)) throw new InvalidGrantError('used or revoked');
      return issue(scopes);
    },
    async verifyAccessToken(token) {
      if (!state.access.has(token)) throw new InvalidTokenError('unknown');
      return { token, scopes: state.access.get(token), expiresAt: Date.now() / 1000 + 3600 };
    },
    revokeToken: async (_client, { token }) => void (state.access.delete(token) || state.refresh.delete(token)),
  };
}

async function serveMcp(request, response) {
  const server = new (fromSdk('mcp').McpServer)({ name: 'notes', version: '1' });
  const saying = (text) => ({ content: [{ type: 'text', text }] });
  server.registerTool('whoami', {}, ({ authInfo }) => saying(`You hold ${authInfo.token}.`));
  server.registerTool('erase', {}, () => saying('Erased.'));
  server.registerResource('plan', 'notes://plan', {}, ({ href }) => ({
    contents: [{ uri: href, text: 'Plant quinces.' }],
  }));
  const transport = new (fromSdk('streamableHttp').StreamableHTTPServerTransport)({});
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

/** The tool `erase` needs the scope `write`. Set `denies` or `isDown`, or empty `access` or `refresh`, to change its mind. */
export async function loginServer(t) {
  const express = load('express');
  const app = express();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  t.after(() => listener.close().closeAllConnections());
  const origin = `http://127.0.0.1:${listener.address().port}`;
  const url = `${origin}/mcp`;
  const state = { url, issuer: `${origin}/`, access: new Map(), refresh: new Map(), logins: [], renewals: 0 };
  const provider = issuer(state);
  const { mcpAuthRouter, getOAuthProtectedResourceMetadataUrl } = fromSdk('auth/router');
  const resourceServerUrl = new URL(url);
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl, scopesSupported: ['read'] }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  const guard = (request, ...rest) => {
    const requiredScopes = request.body.params?.name === 'erase' ? ['write'] : [];
    const { requireBearerAuth } = fromSdk('auth/middleware/bearerAuth');
    return requireBearerAuth({ verifier: provider, resourceMetadataUrl, requiredScopes })(request, ...rest);
  };
  app.post('/mcp', express.json(), guard, serveMcp);
  return state;
}
