/** What a server offers the user rather than the model: its resources and its prompts. */
import { dig, type JsonObject, textOf } from './core-json.ts';
import type { Option } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine } from './core-text.ts';
import type { Client } from './mcp-client.ts';
import { type Content, contentOf } from './mcp-content.ts';
import { barOn } from './mcp-launch.ts';
import { promptArguments, promptForm } from './mcp-prompt-arguments.ts';
import { groupOf, type McpServer, type McpSetup, type Prompt } from './mcp-server.ts';
import { callerFor, cleaned, type ServerCaller, type User, withClient } from './mcp-use.ts';

/** One server, as one user reaches it. */
export interface Visit {
  server: McpServer;
  setup: McpSetup;
  user: User;
}

export const commandOf = (server: McpServer, { name }: Pick<Prompt, 'name'>): string =>
  `${groupOf(server)}__${name.replace(/[^\w-]+/g, '_')}`;

export async function visit<Value>(
  { server, setup, user }: Visit,
  work: (client: Client, caller: ServerCaller) => Promise<Result<Value>>,
): Promise<Result<Value>> {
  const bar = barOn(server, setup);
  if (bar) return fail('barred', `MCP server ${server.name} is ${bar.detail}. ${bar.fix}`);
  const caller = callerFor(server, setup, user);
  return withClient(server, setup, caller, (client) => work(client, caller));
}

/** A server is asked only for what it says that it has. */
function entriesOf(at: Visit, feature: string, method: string, key: string): Promise<Result<JsonObject[]>> {
  return visit(at, async (client, caller) => {
    if (!dig(client.features, feature)) return ok([]);
    const listing = await client.listAll(method, key, caller);
    if (!listing.ok) return listing;
    const { entries, fault } = listing.value;
    if (fault)
      at.user.say(`Some ${feature} of ${at.server.name} may be missing: ${oneLine(cleaned(fault, at.setup), 300)}.`);
    return ok(entries);
  });
}

export async function listPrompts(at: Visit): Promise<Result<Prompt[]>> {
  const entries = await entriesOf(at, 'prompts', 'prompts/list', 'prompts');
  if (!entries.ok) return entries;
  const named = entries.value.filter(({ name }) => textOf(name));
  at.server.prompts = named.map((entry) => ({
    name: textOf(entry.name),
    description: oneLine(cleaned(textOf(entry.description ?? entry.title), at.setup), 200),
    arguments: [entry.arguments ?? []]
      .flat()
      .map((each) => ({ name: textOf(dig(each, 'name')), required: dig(each, 'required') === true })),
  }));
  return ok(at.server.prompts);
}

/** Each as it is mentioned. A template keeps its `{parts}`, for the user to fill in. */
export async function listResources(at: Visit): Promise<Result<Option[]>> {
  const plain = await entriesOf(at, 'resources', 'resources/list', 'resources');
  if (!plain.ok) return plain;
  const templates = await entriesOf(at, 'resources', 'resources/templates/list', 'resourceTemplates');
  const shown = (value: unknown, limit: number): string => oneLine(cleaned(textOf(value), at.setup), limit);
  const options = [...plain.value, ...(templates.ok ? templates.value : [])].map((entry) => {
    const address = `${at.server.name}:${shown(entry.uri ?? entry.uriTemplate, 2000)}`;
    const label = /\s|[.,;:!?)'`]$/.test(address) ? `@"${address}"` : `@${address}`;
    return { label, hint: shown(entry.title ?? entry.name, 80) };
  });
  return ok(options);
}

function cleanContent(parts: readonly unknown[], sees: boolean, setup: McpSetup): Content {
  const { text, images } = contentOf(parts, sees);
  return { text: cleaned(text, setup), images };
}

export async function readResource(at: Visit, uri: string, sees: boolean): Promise<Result<Content>> {
  const read = await visit(at, (client, caller) => client.ask('resources/read', { uri }, caller));
  if (!read.ok) return read;
  const parts = [dig(read.value, 'contents') ?? []].flat();
  if (parts.length === 0) return fail('missing', `MCP server ${at.server.name} sent nothing for it.`);
  return ok(cleanContent(parts, sees, at.setup));
}

/** `command` is as it was typed, without its slash, and `words` are what followed it. */
export async function fetchPrompt(at: Visit, command: string, words: string, sees: boolean): Promise<Result<Content>> {
  const { server, setup } = at;
  const prompts = await listPrompts(at);
  if (!prompts.ok) return prompts;
  const prompt = prompts.value.find((each) => commandOf(server, each) === command);
  if (!prompt) {
    const commands = prompts.value.map((each) => `/${commandOf(server, each)}`);
    const others = listed(commands, 20);
    return fail('usage', `There is no /${command}. The MCP server ${server.name} has ${others || 'no prompts'}.`);
  }
  const args = promptArguments(prompt, words);
  if (!args.ok) return fail('usage', `${args.message} Write: /${command} ${promptForm(prompt)}`);
  const params = { name: prompt.name, arguments: args.value };
  const got = await visit(at, (client, caller) => client.ask('prompts/get', params, caller));
  if (!got.ok) return got;
  const messages = [dig(got.value, 'messages') ?? []].flat();
  if (messages.length === 0) return fail('missing', `MCP server ${server.name} sent an empty prompt.`);
  const hasTwoVoices = messages.some((message) => dig(message, 'role') === 'assistant');
  const parts = messages.flatMap((message) => [
    ...(hasTwoVoices ? [{ text: `[${dig(message, 'role')}]` }] : []),
    ...[dig(message, 'content')].flat(),
  ]);
  return ok(cleanContent(parts, sees, setup));
}

/** A line for each prompt and resource. It starts the server. */
export async function describeOffers(at: Visit): Promise<Result<string[]>> {
  const prompts = await listPrompts(at);
  if (!prompts.ok) return prompts;
  const resources = await listResources(at);
  if (!resources.ok) return resources;
  const lines = [
    ...prompts.value.map((each) => [`/${commandOf(at.server, each)} ${promptForm(each)}`.trim(), each.description]),
    ...resources.value.map(({ label, hint }) => [label, hint]),
  ].map((columns) => columns.filter(Boolean).join('  '));
  return ok(lines.length > 0 ? lines : [`${at.server.name} has no prompts and no resources.`]);
}
