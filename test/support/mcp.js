/** Shorthand for runs that have MCP servers. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scripted } from './acuvo.js';
import { folder } from './folder.js';
import { call } from './model-server.js';
import { needs, toolPath } from './programs.js';

const EVERYTHING = toolPath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
export const needsEverything = needs(`test -f ${EVERYTHING}`);
/** An entry for the official server that has one of everything. */
export const everything = { command: process.execPath, args: [EVERYTHING] };

export const serverScript = fileURLToPath(new URL('mcp-server.js', import.meta.url));

/** An entry for mcp-server.js, and `pids()`, which has one id for each time that it was started. */
export function testServer(options = {}, more = {}) {
  const starts = join(folder({ starts: '' }), 'starts');
  const entry = { command: process.execPath, args: [serverScript, JSON.stringify({ ...options, starts })], ...more };
  return { entry, pids: () => readFileSync(starts, 'utf8').split('\n').filter(Boolean).map(Number) };
}

export const homeWith = (mcpServers, files) => folder({ '.acuvo/mcp.json': { mcpServers }, ...files });
export const open = (group) => call('open_tools', { group });

/** A run whose user has these servers. */
export const withServers = (servers, steps, { env, home, ...options } = {}) =>
  scripted({}, [...steps, 'Done.'], { ...options, env: { HOME: homeWith(servers, home), ...env } });

export const mcpTools = ({ body }) =>
  (body.tools ?? []).map((tool) => tool.function).filter(({ name }) => name.startsWith('mcp__'));

/** What mcp-server.js said of a call. */
export const factsOf = (result) => JSON.parse(result.split('\n')[1]);

export function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
