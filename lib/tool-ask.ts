/** ask_user, for when a person is there. */
import { fail, ok } from './core-result.ts';
import { text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';

export function askTool(ask: (question: string) => Promise<string | undefined>): Tool {
  return defineTool({
    name: 'ask_user',
    description: 'Ask the user something that you cannot find out yourself, and wait for the answer.',
    effect: 'control',
    capability: 'question',
    fields: { question: text('message', 'prompt') },
    title: () => 'ask you',
    async run({ question }) {
      const answer = (await ask(question))?.trim();
      if (!answer) return fail('declined', 'The user gave no answer. Decide for yourself, and say what you assumed.');
      return ok({ text: `The user answers: ${answer}`, summary: '' });
    },
  });
}
