/** One late group for each MCP server. Nothing of the client is loaded until one is opened. */
import type { LateGroup } from './core-tool.ts';
import { groupOf, type McpSetup } from './mcp-server.ts';
import type { McpContext } from './tool-mcp-load.ts';

export function mcpGroups(setup: McpSetup, context: McpContext): LateGroup[] {
  // A server runs outside the sandbox, so it could not be kept off the network, or inside a scratch copy.
  const usable = setup.mcpServers.filter(({ way, root }) => way.ok && root === setup.paths.root && !setup.offline);
  const firstOfEachName = usable.filter((server, at) => usable.findIndex(({ name }) => name === server.name) === at);
  return firstOfEachName.map((server) => ({
    name: groupOf(server),
    about: 'MCP server',
    effect: 'exec',
    capability: 'mcp',
    async load() {
      const { loadTools } = await import('./tool-mcp-load.ts');
      return loadTools(server, setup, context);
    },
  }));
}
