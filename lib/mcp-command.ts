/** `acuvo mcp …` and `/mcp …`: lists servers, shows what one offers, and logs in and out. */
import { fail, ok, type Result } from './core-result.ts';
import { editDistance, listed, oneLine, plural } from './core-text.ts';
import { connect } from './mcp-client.ts';
import { describeMcp } from './mcp-doctor.ts';
import { barOn, hasOwnToken } from './mcp-launch.ts';
import { needsLogin } from './mcp-oauth-challenge.ts';
import { type LoginIo, logIn, logOut } from './mcp-oauth-login.ts';
import { describeOffers, type Visit, visit } from './mcp-offers.ts';
import { closeMcp, type Endpoint, type McpServer, type McpSetup, serverNamed } from './mcp-server.ts';
import { serverFailure, type User } from './mcp-use.ts';

const PROBE_MS = 30_000;
const ACTIONS = ['serve', 'login', 'logout'];
const LOGOUTS = {
  none: 'There was no login to',
  removed: 'Its issuer did not revoke the token, which works until it lapses. Removed the login to',
  revoked: 'Logged out of',
};

function findServer(setup: McpSetup, typed: string): Result<McpServer> {
  const server = serverNamed(setup, typed);
  if (server) return server.way.ok ? ok(server) : fail('config', server.way.message);
  const names = listed(
    setup.mcpServers.map(({ name }) => name),
    20,
  );
  return fail(
    'usage',
    `There is no MCP server "${oneLine(typed, 60)}". ${names ? `There are: ${names}.` : 'None is set up.'}`,
  );
}

function endpointOf({ name, way }: McpServer): Result<Endpoint> {
  if (way.ok && 'url' in way.value) return ok(way.value);
  return fail('usage', `${name} is a program, which has no login. Give it its keys under "env".`);
}

/** A session on the server belongs to whoever opened it. */
async function dropConnection(server: McpServer): Promise<void> {
  await closeMcp({ mcpServers: [server] });
  server.failure = undefined;
  server.loginDeclined = false;
  delete server.prompts;
}

async function logInTo(at: Visit, io: LoginIo): Promise<Result<string[]>> {
  const { server, setup } = at;
  const to = endpointOf(server);
  if (!to.ok) return to;
  const bar = barOn(server, setup);
  if (bar) return fail('config', `${server.name} is ${bar.detail}. ${bar.fix}`);
  if (hasOwnToken(to.value)) return fail('config', `${server.name} has an Authorization header. Remove it to log in.`);
  // A request with no token draws the refusal that says where to log in.
  const anonymous = { ...to.value, bearer: async () => ok(undefined) };
  const probe = await connect(anonymous, setup.policy.env, { signal: io.signal, timeoutMs: PROBE_MS });
  if (probe.ok) await probe.value.close();
  const login = await logIn(to.value, needsLogin(probe) ? probe.challenge : { scopes: [] }, setup, io);
  if (!login.ok) return serverFailure(server, login, setup);
  await dropConnection(server);
  const tried = await visit({ ...at, user: { ...at.user, skipsLogin: true } }, async ({ tools }) => ok(tools.length));
  if (!tried.ok) return fail(tried.kind, `The login is saved, but did not work. ${tried.message}`);
  return ok([`Logged in to ${server.name}, which has ${plural(tried.value, 'tool')}.`]);
}

/** An address does for a server that is no longer set up. */
async function logOutOf(typed: string, setup: McpSetup, { signal }: User): Promise<Result<string[]>> {
  const server = /^https?:/.test(typed) && URL.canParse(typed) ? undefined : findServer(setup, typed);
  if (server?.ok === false) return server;
  const to = server ? endpointOf(server.value) : ok({ url: new URL(typed) });
  if (!to.ok) return to;
  if (server) await dropConnection(server.value);
  const done = await logOut(to.value.url, { env: setup.policy.env, signal });
  return done.ok ? ok([`${LOGOUTS[done.value]} ${server?.value.name ?? to.value.url.host}.`]) : done;
}

/** Gives the lines to show. */
export async function runMcpCommand(
  words: readonly string[],
  setup: McpSetup,
  user: User & LoginIo,
): Promise<Result<string[]>> {
  const [first, ...rest] = words;
  if (!first || (first === 'list' && rest.length === 0)) return ok(await describeMcp(setup));
  const isAction = first === 'login' || first === 'logout';
  if (isAction !== rest.length > 0) return fail('usage', 'Write mcp, mcp NAME, mcp login NAME or mcp logout NAME.');
  if (!isAction && !serverNamed(setup, first)) {
    const meant = ACTIONS.find((action) => editDistance(action, first) <= 2);
    if (meant) return fail('usage', `There is no MCP server "${first}". Did you mean \`acuvo mcp ${meant}\`?`);
  }
  if (first === 'logout') return logOutOf(rest.join(' '), setup, user);
  const server = findServer(setup, isAction ? rest.join(' ') : first);
  if (!server.ok) return server;
  const at = { server: server.value, setup, user };
  return isAction ? logInTo(at, user) : describeOffers(at);
}
