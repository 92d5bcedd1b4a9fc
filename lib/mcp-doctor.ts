/** The configured MCP servers with their state, and a few that are worth having, for `--doctor` and `/mcp`. */
import type { DoctorCheck } from './core-doctor.ts';
import { oneLine, plural } from './core-text.ts';
import { launchOf } from './mcp-launch.ts';
import { groupOf, type McpServer, type McpSetup } from './mcp-server.ts';
import { cleaned, clientOf } from './mcp-use.ts';

/** A name, what it is for, whether we have run it, and its package with any arguments. */
const CATALOGUE: [string, string, boolean, ...string[]][] = [
  ['chrome', 'Chrome DevTools: console, network and traces', true, 'chrome-devtools-mcp', '--headless', '--isolated'],
  ['playwright', 'Playwright: drive a browser', true, '@playwright/mcp', '--headless', '--isolated'],
  ['context7', 'Context7: library documentation, from its service', false, '@upstash/context7-mcp'],
  ['filesystem', 'files in a folder that you name', true, '@modelcontextprotocol/server-filesystem', 'FOLDER'],
];

async function stateOf(
  server: McpServer,
  setup: McpSetup,
  probe?: AbortSignal,
): Promise<[DoctorCheck['state'], string, string?]> {
  const known = await server.connection;
  const live = known?.ok && known.value.alive ? known : undefined;
  const way = live ?? launchOf(server, setup);
  if (!way.ok)
    return way.kind === 'untrusted' ? ['dark', 'not trusted', way.message] : ['broken', 'cannot start', way.message];
  const flag = setup.noCommands ?? (setup.offline ? '--sandbox offline' : undefined);
  if (flag) return ['dark', `off under ${flag}`, 'Run without it.'];
  if (!setup.allowsTool(`${groupOf(server)}__*`))
    return ['dark', 'not allowed by the policy', 'Ask your administrator.'];
  const client = live ?? (probe ? await clientOf(server, setup, { signal: probe, timeoutMs: 0 }) : server.failure);
  if (!client) return ['dark', 'not started', `It starts when the model opens ${groupOf(server)}.`];
  if (!client.ok) return ['broken', 'failed', client.message];
  if (!live) await client.value.close();
  return ['live', `${plural(client.value.tools.length, 'tool')}, protocol ${client.value.version}`];
}

/** With `probe`, each server that may start is tried and closed again. Without, nothing starts. */
export async function mcpChecks(setup: McpSetup, probe?: AbortSignal): Promise<DoctorCheck[]> {
  const configured = setup.mcpServers.map(async (server): Promise<DoctorCheck> => {
    const [state, words, fix] = await stateOf(server, setup, probe);
    const shown = (text: string): string => oneLine(cleaned(text, setup), 600);
    const detail = shown(`${words} (${server.source})`);
    return { id: groupOf(server), label: server.name, state, detail, fix: fix ? shown(fix) : null };
  });
  const words = setup.mcpServers.flatMap(({ way }) => (way.ok && 'argv' in way.value ? way.value.argv : []));
  const absent = CATALOGUE.filter(
    ([name, , , spec = '']) =>
      !setup.mcpServers.some((each) => each.name === name) && !words.some((word) => word.includes(spec)),
  );
  const offers = absent.map(([name, about, verified, ...args]): DoctorCheck => {
    const entry = `"${name}": ${JSON.stringify({ command: 'npx', args })}`;
    const fix = `npm install -g ${args[0]}, add ${entry} to "mcpServers" in .acuvo/mcp.json, and run acuvo trust.`;
    return {
      id: `mcp__${name}`,
      label: name,
      state: 'dark',
      detail: `${about} (${verified ? '' : 'not '}verified)`,
      fix,
    };
  });
  return [...(await Promise.all(configured)), ...offers];
}

/** One line for each server and each offer. Nothing starts. */
export async function describeMcp(setup: McpSetup): Promise<string[]> {
  const lines = (await mcpChecks(setup)).map(
    ({ label, detail, fix }) => `${label}: ${detail}${fix ? ` → ${fix}` : ''}`,
  );
  const own = setup.mcpServers.length;
  const heading = own > 0 ? 'You could add:' : 'No server is set up. You could add:';
  return lines.length > own ? lines.toSpliced(own, 0, heading) : lines;
}
