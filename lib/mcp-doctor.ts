/** The configured MCP servers with their state, and a few that are worth having, for `--doctor` and `/mcp`. */
import type { DoctorCheck } from './core-doctor.ts';
import { oneLine, plural } from './core-text.ts';
import { barOn, launchOf } from './mcp-launch.ts';
import { groupOf, type McpServer, type McpSetup } from './mcp-server.ts';
import { cleaned, clientOf, loginAdvice } from './mcp-use.ts';

/** `verified` says that we have run it. `args` is its package with any arguments. */
const CATALOGUE: { name: string; about: string; verified: boolean; args: [string, ...string[]] }[] = [
  {
    name: 'chrome',
    about: 'Chrome DevTools: console, network and traces',
    verified: true,
    args: ['chrome-devtools-mcp', '--headless', '--isolated'],
  },
  {
    name: 'playwright',
    about: 'Playwright: drive a browser',
    verified: true,
    args: ['@playwright/mcp', '--headless', '--isolated'],
  },
  {
    name: 'context7',
    about: 'Context7: library documentation, from its service',
    verified: false,
    args: ['@upstash/context7-mcp'],
  },
  {
    name: 'filesystem',
    about: 'files in a folder that you name',
    verified: true,
    args: ['@modelcontextprotocol/server-filesystem', 'FOLDER'],
  },
];

async function stateOf(
  server: McpServer,
  setup: McpSetup,
  probe?: AbortSignal,
): Promise<Pick<DoctorCheck, 'state' | 'detail' | 'fix'>> {
  const known = await server.connection;
  const live = known?.ok && known.value.alive ? known : undefined;
  const way = live ?? launchOf(server, setup);
  if (!way.ok && way.kind === 'untrusted') return { state: 'dark', detail: 'not trusted', fix: way.message };
  if (!way.ok) return { state: 'broken', detail: 'cannot start', fix: way.message };
  const bar = barOn(server, setup);
  if (bar) return { state: 'dark', ...bar };
  const client = live ?? (probe ? await clientOf(server, setup, { signal: probe, timeoutMs: 0 }) : server.failure);
  if (!client)
    return { state: 'dark', detail: 'not started', fix: `It starts when the model opens ${groupOf(server)}.` };
  if (!client.ok && client.kind === 'login')
    return { state: 'dark', detail: 'not logged in', fix: loginAdvice(server) };
  if (!client.ok) return { state: 'broken', detail: 'failed', fix: client.message };
  if (!live) await client.value.close();
  const { tools, version } = client.value;
  return { state: 'live', detail: `${plural(tools.length, 'tool')}, protocol ${version}`, fix: null };
}

/** With `probe`, each server that may start is tried and closed again. Without, nothing starts. */
export async function mcpChecks(setup: McpSetup, probe?: AbortSignal): Promise<DoctorCheck[]> {
  const configured = setup.mcpServers.map(async (server): Promise<DoctorCheck> => {
    const { state, detail: words, fix } = await stateOf(server, setup, probe);
    const shown = (text: string): string => oneLine(cleaned(text, setup), 600);
    const detail = shown(`${words} (${server.source})`);
    return { id: groupOf(server), label: server.name, state, detail, fix: fix ? shown(fix) : null };
  });
  const words = setup.mcpServers.flatMap(({ way }) => (way.ok && 'argv' in way.value ? way.value.argv : []));
  const absent = CATALOGUE.filter(
    ({ name, args }) =>
      !setup.mcpServers.some((each) => each.name === name) && !words.some((word) => word.includes(args[0])),
  );
  const offers = absent.map(({ name, about, verified, args }): DoctorCheck => {
    const entry = `"${name}": ${JSON.stringify({ command: 'npx', args })}`;
    const fix = `npm install -g ${args[0]}, add ${entry} to "mcpServers" in .acuvo/mcp.json, and run acuvo trust.`;
    return {
      id: `mcp__${name}`,
      label: name,
      state: 'dark',
      detail: `${about} (${verified ? '' : 'not '}verified)`,
      fix,
      offer: true,
    };
  });
  const checks = await Promise.all(configured);
  return [...checks, ...offers];
}

/** One line for each server and each offer. Nothing starts. */
export async function describeMcp(setup: McpSetup): Promise<string[]> {
  const checks = await mcpChecks(setup);
  const lines = checks.map(({ label, detail, fix }) => `${label}: ${detail}${fix ? ` → ${fix}` : ''}`);
  const own = setup.mcpServers.length;
  const heading = own > 0 ? 'You could add:' : 'No server is set up. You could add:';
  return lines.length > own ? lines.toSpliced(own, 0, heading) : lines;
}
