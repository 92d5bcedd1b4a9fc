/** Completes `@server:resource` and `/mcp__server__prompt`. A server starts only once its whole name is typed. */
import type { Option } from './core-person.ts';
import { barOn } from './mcp-launch.ts';
import { commandOf, listPrompts, listResources, type Visit } from './mcp-offers.ts';
import { groupOf, type McpServer, type McpSetup, serverOfCommand } from './mcp-server.ts';

const MAX_OPTIONS = 200;

type Visitor = (server: McpServer) => Visit;

function usableServers(setup: McpSetup): McpServer[] {
  return setup.mcpServers.filter((server) => server.way.ok && !barOn(server, setup));
}

async function completePrompt(setup: McpSetup, word: string, visitor: Visitor): Promise<Option[]> {
  const named = serverOfCommand(setup, word);
  if (named && !named.prompts && !named.failure) await listPrompts(visitor(named));
  const options = usableServers(setup).flatMap(
    (server) =>
      server.prompts?.map((prompt) => ({ label: `/${commandOf(server, prompt)}`, hint: prompt.description })) ?? [
        { label: `/${groupOf(server)}__`, hint: "an MCP server's prompts" },
      ],
  );
  return options.filter(({ label }) => label.startsWith(word));
}

async function completeResource(setup: McpSetup, word: string, visitor: Visitor): Promise<Option[]> {
  const typed = word.replace(/^@"?/, '').toLowerCase();
  const servers = usableServers(setup);
  const named = servers.find(({ name }) => typed.startsWith(`${name}:`));
  if (!named) {
    const near = servers.filter(({ name }) => name.startsWith(typed));
    return near.map(({ name }) => ({ label: `@${name}:`, hint: "an MCP server's resources" }));
  }
  const resources = await listResources(visitor(named));
  if (!resources.ok && resources.kind !== 'aborted') visitor(named).user.say(resources.message);
  const wanted = typed.slice(named.name.length + 1);
  const all = resources.ok ? resources.value : [];
  return all.filter(({ label, hint }) => `${label} ${hint}`.toLowerCase().includes(wanted)).slice(0, MAX_OPTIONS);
}

export function completeMcp(setup: McpSetup, word: string, user: Visit['user']): Promise<Option[]> {
  const complete = word.startsWith('/') ? completePrompt : completeResource;
  // Nobody expects a question in the middle of a word.
  return complete(setup, word, (server) => ({ server, setup, user: { ...user, skipsLogin: true } }));
}
