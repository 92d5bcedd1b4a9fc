/** Puts the agent's questions to the person at a terminal. */
import type { Answer, Person, Request } from './core-person.ts';
import { ask } from './term-input.ts';
import type { Screen } from './term-output.ts';
import { diffLine } from './ui-summary.ts';
import type { Terminal } from './ui-terminal.ts';

const INSTEAD = 'What should it do instead? (Enter for nothing)';

function showCommand(screen: Screen, { command, why }: Request): void {
  if (command) screen.line(['bold', `  $ ${command.replaceAll('\n', '\n    ')}`]);
  if (why) screen.line(['dim', `  ${why}`]);
}

export function personAt(terminal: Terminal): Person {
  return {
    async approve(request): Promise<Answer> {
      const { about, question, diff, always } = request;
      if (diff) terminal.diff(diff);
      showCommand(terminal.screen, request);
      const options = [
        { choice: 'yes', label: 'Yes' },
        ...(always ? ([{ choice: 'always', label: `Yes, ${always}` }] as const) : []),
        { choice: 'no', label: about === 'limit' ? 'No' : 'No, and say what to do instead' },
      ] as const;
      const choice = options[(await terminal.choose(question, options)) ?? -1]?.choice;
      if (choice !== 'no' || about === 'limit') return { choice: choice ?? 'no' };
      return { choice, correction: (await terminal.line(INSTEAD))?.trim() };
    },
    ask: (question) => terminal.line(question),
  };
}

/** For a run that has no editor of its own: each answer is a typed line. */
export function personByLines(screen: Screen, signal: AbortSignal): Person {
  return {
    async approve(request): Promise<Answer> {
      const { question, diff, always } = request;
      for (const line of diff?.split('\n') ?? []) screen.line(diffLine(line));
      showCommand(screen, request);
      const ways = `[y]es, ${always ? `[a] yes, ${always}, ` : ''}[N]o, or say what to do instead:`;
      const said = await ask(`${question} ${ways}`, signal);
      if (/^y(?:es)?$/i.test(said)) return { choice: 'yes' };
      if (always && /^a(?:lways)?$/i.test(said)) return { choice: 'always' };
      return { choice: 'no', correction: /^no?$/i.test(said) ? undefined : said };
    },
  };
}
