/** The js tools: a snippet in a fresh process, and a REPL that lasts for the run. */
import type { Background } from './command-background-child.ts';
import { text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';

const work = () => import('./command-repl.ts');

export function jsTools(run: Background): Tool[] {
  const base = { group: { name: 'js', about: 'snippets, REPL' }, effect: 'exec' } as const;
  return [
    defineTool({
      ...base,
      name: 'evaluate',
      description: 'Run JavaScript in a fresh Node process and show its last value. Takes import, require and await.',
      fields: { source: text('code') },
      title: ({ source }) => `evaluate ${source}`,
      run: async ({ source }) => (await work()).evaluate(run, source),
    }),
    defineTool({
      ...base,
      name: 'repl',
      description: 'Like evaluate, but names last from call to call.',
      fields: { code: text('source') },
      title: ({ code }) => `repl ${code}`,
      run: async ({ code }) => (await work()).replEvaluate(run, code),
    }),
    defineTool({
      ...base,
      name: 'repl_reset',
      description: "Forget the REPL's names and loaded files.",
      fields: {},
      title: () => 'reset the REPL',
      run: async () => (await work()).replReset(run),
    }),
  ];
}
