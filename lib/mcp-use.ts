/** Uses a configured server: keeps its connection, puts its questions to the user, and cleans all that it says. */
import { mkdirSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { createCleaner } from './command-output.ts';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import type { Person } from './core-person.ts';
import { attempt, type Failure, fail, type Result } from './core-result.ts';
import { clip, formatBytes, oneLine } from './core-text.ts';
import { type Caller, type Client, connect } from './mcp-client.ts';
import { ownFolder } from './mcp-config.ts';
import { launchOf } from './mcp-launch.ts';
import type { McpServer, McpSetup } from './mcp-server.ts';

const START_MS = 30_000;

/** Without secrets or control codes. It comes before any cut, since half a secret would not be recognised. */
export function cleaned(text: string, { secrets }: McpSetup): string {
  const clean = createCleaner(secrets);
  return clean(Buffer.from(text)) + clean();
}

function serverFailure({ name }: McpServer, { kind, message }: Failure, setup: McpSetup): Failure {
  return fail(kind, `MCP server ${name}: ${clip(cleaned(message, setup), 2000)}`);
}

async function start(server: McpServer, setup: McpSetup, caller: Caller): Promise<Result<Client>> {
  if (isAbsolute(server.source)) attempt(() => mkdirSync(ownFolder(server.source)));
  const way = launchOf(server, setup);
  const client = way.ok ? await connect(way.value, setup.policy.env, { ...caller, timeoutMs: START_MS }) : way;
  server.failure = client.ok ? undefined : serverFailure(server, client, setup);
  return server.failure ?? client;
}

/** The live connection, or a new one if the server has not started, or has ended since. */
export async function clientOf(server: McpServer, setup: McpSetup, caller: Caller): Promise<Result<Client>> {
  const before = server.connection;
  const known = await before;
  if (known?.ok && known.value.alive) return known;
  if (known?.ok) void known.value.close();
  if (!server.connection || server.connection === before) server.connection = start(server, setup, caller);
  return server.connection;
}

/** Accepts a form only with the person's yes. Its defaults are shown, and the other fields are asked for. */
export async function fillForm(name: string, form: unknown, person: Person): Promise<JsonObject> {
  const properties = dig(form, 'requestedSchema', 'properties');
  if (!isObject(properties)) return { action: 'decline' };
  const content = Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, dig(field, 'default')]));
  const message = oneLine(String(dig(form, 'message')), 500);
  for (const [key, field] of Object.entries(properties).filter(([each]) => content[each] === undefined)) {
    const kind = dig(field, 'enum') ?? dig(field, 'type');
    const typed = await person.ask?.(`The MCP server ${name} asks: ${message} ${oneLine(`${key} (${kind})`, 200)}`);
    if (typed) content[key] = dig(field, 'type') === 'string' ? typed : (parseJson(typed) ?? typed);
  }
  const question = `The MCP server ${name} asks: ${message} Send it ${JSON.stringify(content)}?`;
  const { choice } = await person.approve({ about: 'other', question });
  return choice === 'no' ? { action: 'decline' } : { action: 'accept', content };
}

function partText(part: unknown): string {
  const body = dig(part, 'resource') ?? part;
  const text = dig(body, 'text');
  const uri = dig(body, 'uri');
  const data = dig(body, 'data') ?? dig(body, 'blob');
  if (typeof text === 'string') return uri ? `[${uri}]\n${text}` : text;
  const size = typeof data === 'string' && `${formatBytes(Buffer.byteLength(data, 'base64'))}, not shown`;
  return `[${[dig(part, 'type'), uri, dig(body, 'mimeType'), size].filter(Boolean).join(', ')}]`;
}

export function resultText(result: unknown): string {
  const parts = [dig(result, 'content') ?? []].flat();
  const structured = dig(result, 'structuredContent');
  const repeated = structured === undefined || parts.some((part) => dig(part, 'type') === 'text');
  return [...parts.map(partText), ...(repeated ? [] : [JSON.stringify(structured)])].join('\n');
}

/** A request that met a lapsed session was never looked at, so it is sent once more. No other is. */
export async function withClient<Value>(
  server: McpServer,
  setup: McpSetup,
  caller: Caller,
  work: (client: Client) => Promise<Result<Value>>,
  again = true,
): Promise<Result<Value>> {
  const client = await clientOf(server, setup, caller);
  if (!client.ok) return client;
  const result = await work(client.value);
  if (result.ok) return result;
  if (again && result.kind === 'expired') return withClient(server, setup, caller, work, false);
  return serverFailure(server, result, setup);
}
