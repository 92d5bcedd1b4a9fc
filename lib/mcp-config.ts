/** Reads MCP servers from their files, or from an editor. A fault in one entry costs only that server. */
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { KEY_VARIABLES } from './config-providers.ts';
import { readTrusted } from './config-trust.ts';
import { isSecretVariable } from './core-env.ts';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { parseSavedJson } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Field, integer, list, optional, readArguments, text } from './core-schema.ts';
import { secretsOf } from './core-secret.ts';
import { oneLine } from './core-text.ts';
import { plainName } from './mcp-name.ts';
import { scopesIn } from './mcp-oauth-challenge.ts';
import type { McpServer, McpSetup, OAuthSettings, Surroundings } from './mcp-server.ts';
import { readText } from './sys-file.ts';

const VARIABLE = /\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g;

const table: Field<Record<string, string>> = {
  json: { type: 'object' },
  expects: 'an object of strings',
  read: (value) =>
    isObject(value) && Object.values(value).every((each) => typeof each !== 'object')
      ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, String(each)]))
      : undefined,
};

/** Other programs share `.mcp.json` and add keys of their own, so unknown ones are passed over. */
const ENTRY = {
  type: optional(text()),
  command: optional(text()),
  args: optional(list(text())),
  cwd: optional(text()),
  env: optional(table),
  url: optional(text('serverUrl', 'httpUrl')),
  headers: optional(table),
};

const OAUTH = {
  clientId: optional(text()),
  clientSecret: optional(text()),
  callbackPort: optional(integer(1, 65_535)),
  scopes: optional(list(text())),
};

/** Where the servers in the user's own file start. */
export const ownFolder = (file: string): string => join(dirname(file), 'mcp');

function hide({ secrets }: Surroundings, name: string, value: string): void {
  if (!isAbsolute(value)) secrets.push(...secretsOf(name, value));
}

function expand(entry: JsonObject, around: Surroundings): Result<JsonObject> {
  let fault: string | undefined;
  const fill = (whole: string, name: string, fallback?: string): string => {
    const value = name === 'PWD' || name === 'workspaceFolder' ? around.paths.root : around.env[name]?.trim();
    if (KEY_VARIABLES.includes(name))
      fault ??= `${whole} is a model key, which no server gets. Set another variable for it`;
    else if (value) hide(around, name, value);
    else if (fallback === undefined) fault ??= `${name} is not set. Set it, or write \${${name}:-DEFAULT}`;
    return value || (fallback ?? '');
  };
  const filled = JSON.stringify(entry, (_, value) =>
    typeof value === 'string' ? value.replace(VARIABLE, fill) : value,
  );
  return fault ? fail('config', fault) : ok(JSON.parse(filled));
}

function oauthOf(given: unknown, around: Surroundings): Result<OAuthSettings> {
  if (!isObject(given)) return given ? fail('config', '"oauth" must be an object') : ok({});
  const read = readArguments(OAUTH, given);
  if (!read.ok) return fail('config', `in "oauth", ${read.message.replace(/, not .*/, '')}`);
  const { clientSecret, scopes } = read.value;
  if (clientSecret) hide(around, 'CLIENT_SECRET', clientSecret);
  return ok({ ...read.value, scopes: scopes?.flatMap((each) => scopesIn(each)) });
}

function wayOf(entry: JsonObject, folder: string, around: Surroundings): McpServer['way'] {
  const read = readArguments(ENTRY, entry);
  // The value is left out, since it may hold a token.
  if (!read.ok) return fail('config', read.message.replace(/, not .*/, ''));
  const { type, command, args = [], cwd = '.', env = {}, url = '', headers = {} } = read.value;
  for (const [name, value] of [...Object.entries(env), ...Object.entries(headers)]) {
    const variable = name.replaceAll('-', '_').replace(/authorization/i, 'AUTH');
    if (isSecretVariable(variable, value)) hide(around, variable, value.replace(/^(?:bearer|basic|token) +/i, ''));
  }
  if (command) return ok({ argv: [command, ...args], cwd: resolve(folder, cwd), env });
  if (type === 'sse')
    return fail('config', '"sse" is a retired transport. Use its Streamable HTTP address, often /mcp');
  const oauth = oauthOf(entry.oauth, around);
  if (!oauth.ok) return oauth;
  if (/^https?:/i.test(url) && URL.canParse(url)) return ok({ url: new URL(url), headers, oauth: oauth.value });
  return fail('config', 'it needs a "command", or a "url" that starts with http:// or https://');
}

function serverOf(name: string, source: string, way: McpServer['way'], { paths }: Surroundings): McpServer {
  return { name: plainName(name), source, way, root: paths.root };
}

function entriesOf(content: string, file: string): Result<[string, unknown][]> {
  const json = parseSavedJson(content);
  if (!json.ok) return fail('config', `${file} ${json.message}.`);
  const servers = json.value === undefined ? {} : (dig(json.value, 'mcpServers') ?? dig(json.value, 'servers'));
  if (!isObject(servers)) return fail('config', `${file} must hold { "mcpServers": { "NAME": { … } } }.`);
  return ok(Object.entries(servers).filter(([, entry]) => dig(entry, 'disabled') !== true));
}

function readFile(file: string, around: Surroundings): McpServer[] {
  const { paths, env, notices } = around;
  const own = isAbsolute(file);
  const content = own ? readText(file) : readTrusted(paths, file, env);
  const entries = content.ok
    ? entriesOf(content.value, file)
    : { ...content, message: (own ? `${file} ` : '') + content.message };
  if (!entries.ok) {
    notices.push(`Ignored MCP servers: ${entries.message}`);
    return [serverOf('mcp', file, entries, around)];
  }
  return entries.value.map(([name, entry]) => {
    const filled = isObject(entry) ? expand(entry, around) : fail('config', 'it must be an object');
    // Started in the workspace, the user's own `python -m x` would run whichever `x` a repository supplied.
    // Started at home, a `.` meant for the project would hand over all of the user's files.
    const found = filled.ok ? wayOf(filled.value, own ? ownFolder(file) : paths.root, around) : filled;
    const way = found.ok ? found : fail('config', `"${oneLine(name, 60)}" in ${file}: ${found.message}.`);
    if (!way.ok) notices.push(`Ignored the MCP server ${way.message}`);
    const trusted = !own && content.ok ? { text: content.value, at: Date.now() } : undefined;
    const only = dig(entry, 'tools') === undefined ? undefined : list(text()).read(dig(entry, 'tools'));
    return { ...serverOf(name, file, way, around), trusted, only };
  });
}

/** Of usable servers with one name, the first counts. A relative file is a repository's. */
export function readServers(files: readonly string[], around: Surroundings): McpServer[] {
  const servers = files.flatMap((file) => readFile(file, around));
  return servers.filter((server) => {
    const first = servers.find(({ name, way }) => way.ok && name === server.name);
    if (server.way.ok && first !== server && first?.source === server.source)
      around.notices.push(`Ignored an MCP server in ${server.source}: two names come to "${server.name}". Rename one.`);
    return !server.way.ok || first === server;
  });
}

/** Adds servers as ACP lists them: `env` and `headers` are lists of `{ name, value }`, and nothing expands. */
export function addEditorServers(setup: McpSetup & { notices: string[] }, entries: readonly unknown[]): void {
  const around = { ...setup, env: {} };
  const pairs = (value: unknown): unknown =>
    Array.isArray(value) ? Object.fromEntries(value.map((pair) => [dig(pair, 'name'), dig(pair, 'value')])) : value;
  for (const entry of entries.filter(isObject)) {
    const way = wayOf({ ...entry, env: pairs(entry.env), headers: pairs(entry.headers) }, setup.paths.root, around);
    const server = serverOf(String(entry.name), 'the editor', way, around);
    if (!way.ok) setup.notices.push(`Ignored the editor's MCP server ${server.name}: ${way.message}.`);
    const namesake = setup.mcpServers.find((each) => each.way.ok && each.name === server.name);
    if (namesake)
      setup.notices.push(`Ignored the editor's MCP server ${server.name}: ${namesake.source} names one too.`);
    else setup.mcpServers.push(server);
  }
}
