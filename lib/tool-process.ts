/** The process tools: programs that keep running, and the ports that they listen on. */
import type { Background } from './command-background-child.ts';
import { described, oneOf, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'];
const work = () => import('./command-background.ts');

export function processTools(run: Background): Tool[] {
  const base = { group: { name: 'process', about: 'background servers, HTTP' }, effect: 'exec' } as const;
  const id = text('process', 'pid');
  return [
    defineTool({
      ...base,
      name: 'start_process',
      description: 'Start a server or watcher in the background. It is stopped when you finish.',
      fields: { command: text('cmd') },
      title: ({ command }) => `start ${command}`,
      run: async ({ command }) => (await work()).startBackground(run, command),
    }),
    defineTool({
      ...base,
      name: 'check_process',
      description: "Show a process's new output, state and ports.",
      fields: { id, wait_for: optional(described('plain text to wait for in its output', text())) },
      title: ({ id }) => `check ${id}`,
      run: async ({ id, wait_for: awaited }) => (await work()).checkBackground(run, id, awaited),
    }),
    defineTool({
      ...base,
      name: 'stop_process',
      description: 'Stop a process.',
      fields: { id },
      title: ({ id }) => `stop ${id}`,
      run: async ({ id }) => (await work()).stopBackground(run, id),
    }),
    defineTool({
      ...base,
      name: 'call_endpoint',
      description: "Send an HTTP request to a process's own port.",
      fields: { id, path: text('url'), method: optional(oneOf(...METHODS)), body: optional(text()) },
      adapt: ({ method, body, ...rest }) => ({
        ...rest,
        method: typeof method === 'string' ? method.toUpperCase() : method,
        body: body && typeof body === 'object' ? JSON.stringify(body) : body,
      }),
      title: ({ id, path }) => `call ${id} ${path}`,
      run: async ({ id, path, body, method = body ? 'POST' : 'GET' }) =>
        (await work()).callBackground(run, id, path, method, body),
    }),
  ];
}
