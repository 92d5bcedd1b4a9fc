/** The injection guard: scans what returns to the model's context, and logs each source that tries to instruct it. */
import { allOf, type EventOf, type Log, lastOf, type RunEvent } from './core-event.ts';
import { injectionIn } from './core-injection.ts';
import { readTitle } from './tool-read.ts';

/** Text that neither the user nor the project's rules wrote. */
interface ForeignText {
  /** Where it came from, in words for the user. */
  source: string;
  text: string;
}

/** The project's rules are there to instruct the model. */
const RULES_FILES = ['ACUVO.md', 'AGENTS.md', 'CLAUDE.md'];

function readsRules({ title }: EventOf<'tool-result'>): boolean {
  return RULES_FILES.some((name) => title === readTitle(name) || title === readTitle(`./${name}`));
}

/** Whatever follows the task itself in the first message, such as an issue's text. */
function appendedToTask(message: string, run: Log): ForeignText | undefined {
  const task = `${lastOf(run.events, 'run')?.task}\n\n`;
  if (!message.startsWith(task)) return undefined;
  const issue = lastOf(run.events, 'issue')?.issue;
  return {
    source: issue ? `issue #${issue.number}` : 'what is attached to the task',
    text: message.slice(task.length),
  };
}

/** `event` must be the latest in `conversation`. */
function foreignTextOf(event: RunEvent, conversation: Log, run: Log): ForeignText | undefined {
  if (event.type === 'tool-result') return readsRules(event) ? undefined : { source: event.title, text: event.text };
  if (event.type !== 'user' || event.steer) return undefined;
  if (event.from === 'user') return appendedToTask(event.text, run);
  // A note straight after the system prompt restates the rules for a resumed session.
  if (conversation.events.at(-2)?.type === 'system') return undefined;
  return { source: event.quiet ? 'an attachment or a note' : 'check output', text: event.text };
}

/** A source is reported once, and once more if a strong match follows a weak one. */
function scan({ source, text }: ForeignText, run: Log): void {
  const match = injectionIn(text);
  if (!match) return;
  const earlier = allOf(run.events, 'injection').findLast((each) => each.source === source);
  if (earlier && (earlier.strong || !match.strong)) return;
  run.add({ type: 'injection', source, ...match });
  run.add({ type: 'notice', text: `Text that may be aimed at the model, in ${source}: "${match.excerpt}"` });
}

/** Gives the function that watches a conversation's log. What it finds in a helper's goes to `run` too. */
export function injectionGuard(run: Log): (conversation: Log) => void {
  return (conversation) => {
    conversation.record((event) => {
      const foreign = foreignTextOf(event, conversation, run);
      if (foreign) scan(foreign, run);
    });
  };
}
