/** The process tools: programs that keep running, and the ports that they listen on. */
import type { Background } from './command-background-child.ts';
import { described, oneOf, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';
import { type ApproveCommand, folderField, fromRoot } from './tool-command.ts';

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'];

export function processTools(background: Background, approve?: ApproveCommand): Tool[] {
  const group = { name: 'process', about: 'background servers, HTTP' };
  const base = { group, effect: 'exec', capability: 'background' } as const;
  const id = text('process', 'pid');
  const lifetime = background.keeper ? 'It runs on between messages.' : 'It is stopped when you finish.';
  return [
    defineTool({
      ...base,
      name: 'start_process',
      description: `Start a server or watcher in the background. ${lifetime}`,
      fields: { command: text('cmd'), cwd: folderField() },
      title: ({ command }) => `start ${command}`,
      async run(given) {
        const command = fromRoot(given.command.replace(/\s*(?<![&\\])&\s*$/, ''), given.cwd);
        const approved = await approve?.({ command });
        if (approved?.ok === false) return approved;
        const { startBackground } = await import('./command-background.ts');
        return startBackground(background, command);
      },
    }),
    defineTool({
      ...base,
      name: 'check_process',
      onlyLooks: true,
      description: "Show a process's new output, state and ports.",
      fields: { id, wait_for: optional(described('plain text to wait for in its output', text())) },
      title: ({ id }) => `check ${id}`,
      async run({ id, wait_for: awaited }) {
        const { checkBackground } = await import('./command-background.ts');
        return checkBackground(background, id, awaited);
      },
    }),
    defineTool({
      ...base,
      name: 'stop_process',
      description: 'Stop a process.',
      fields: { id },
      title: ({ id }) => `stop ${id}`,
      async run({ id }) {
        const { stopBackground } = await import('./command-background.ts');
        return stopBackground(background, id);
      },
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
      async run({ id, path, body, method = body ? 'POST' : 'GET' }) {
        const { callBackground } = await import('./command-background.ts');
        return callBackground(background, id, path, method, body);
      },
    }),
  ];
}
