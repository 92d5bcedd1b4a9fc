/** Puts the agent's questions to the person at a terminal. */
import type { Answer, Person, Request } from './core-person.ts';
import { diffSpans } from './term-diff.ts';
import { ask, isYes } from './term-input.ts';
import type { Screen } from './term-output.ts';
import type { Terminal } from './ui-terminal.ts';

const CORRECTION_QUESTION = 'What should it do instead? (Enter for nothing)';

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
      // Nothing can be done instead of going past a limit.
      const takesCorrection = about !== 'limit';
      const options: { choice: Answer['choice']; label: string }[] = [{ choice: 'yes', label: 'Yes' }];
      if (always) options.push({ choice: 'always', label: `Yes, ${always}` });
      options.push({ choice: 'no', label: takesCorrection ? 'No, and say what to do instead' : 'No' });
      const chosen = await terminal.choose(question, options);
      const choice = chosen === undefined ? undefined : options[chosen]?.choice;
      if (choice !== 'no' || !takesCorrection) return { choice: choice ?? 'no' };
      const correction = await terminal.line(CORRECTION_QUESTION);
      return { choice, correction: correction?.trim() };
    },
    ask: (question) => terminal.line(question),
  };
}

/** For a run that has no editor of its own: each answer is a typed line. */
export function personByLines(screen: Screen, signal: AbortSignal): Person {
  return {
    async approve(request): Promise<Answer> {
      const { question, diff, always } = request;
      for (const span of diffSpans(diff ?? '')) screen.line(span);
      showCommand(screen, request);
      const choices = `[y]es, ${always ? `[a] yes, ${always}, ` : ''}[N]o, or say what to do instead:`;
      const typed = await ask(`${question} ${choices}`, signal);
      if (isYes(typed)) return { choice: 'yes' };
      if (always && /^a(?:lways)?$/i.test(typed)) return { choice: 'always' };
      return { choice: 'no', correction: /^no?$/i.test(typed) ? undefined : typed };
    },
  };
}
