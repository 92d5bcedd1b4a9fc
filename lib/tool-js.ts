/** The js tools: a snippet in a fresh process, and a REPL that lasts for the run. */
import type { Background } from './command-background-child.ts';
import { text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';

export function jsTools(background: Background): Tool[] {
  const base = { group: { name: 'js', about: 'snippets, REPL' }, effect: 'exec', capability: 'background' } as const;
  return [
    defineTool({
      ...base,
      name: 'evaluate',
      description: 'Run JavaScript in a fresh Node process and show its last value. Takes import, require and await.',
      fields: { source: text('code') },
      title: ({ source }) => `evaluate ${source}`,
      async run({ source }) {
        const { evaluate } = await import('./command-repl.ts');
        return evaluate(background, source);
      },
    }),
    defineTool({
      ...base,
      name: 'repl',
      description: 'Like evaluate, but names last from call to call.',
      fields: { code: text('source') },
      title: ({ code }) => `repl ${code}`,
      async run({ code }) {
        const { replEvaluate } = await import('./command-repl.ts');
        return replEvaluate(background, code);
      },
    }),
    defineTool({
      ...base,
      name: 'repl_reset',
      description: "Forget the REPL's names and loaded files.",
      fields: {},
      title: () => 'reset the REPL',
      async run() {
        const { replReset } = await import('./command-repl.ts');
        return replReset(background);
      },
    }),
  ];
}
