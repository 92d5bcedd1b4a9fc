/** The injection guard: scans what returns to the model's context, and logs each source that tries to instruct it. */

import { allOf, type Log, lastOf, type RunEvent } from './core-event.ts';
import { injectionIn } from './core-injection.ts';

const RULES_FILE = /^read (?:\.\/)?(?:ACUVO|AGENTS|CLAUDE)\.md$/;

/** The part of an event that neither the user nor the project's rules wrote, and where it came from. */
function foreign(event: RunEvent, { events }: Log, run: Log): [source: string, text: string] | undefined {
  if (event.type === 'tool-result') return RULES_FILE.test(event.title) ? undefined : [event.title, event.text];
  if (event.type !== 'user' || event.steer) return undefined;
  // A note straight after the system prompt restates the rules for a resumed session.
  if (event.from === 'acuvo')
    return events.at(-2)?.type === 'system'
      ? undefined
      : [event.quiet ? 'an attachment or a note' : 'check output', event.text];
  const task = `${lastOf(run.events, 'run')?.task}\n\n`;
  const issue = lastOf(run.events, 'issue')?.issue;
  if (!event.text.startsWith(task)) return undefined;
  return [issue ? `issue #${issue.number}` : 'what is attached to the task', event.text.slice(task.length)];
}

/** Gives the function that watches a conversation's log. A helper's finds go to `run` too. */
export function injectionGuard(run: Log): (log: Log) => void {
  return (log) =>
    log.record((event) => {
      const [source, text] = foreign(event, log, run) ?? [];
      const match = text ? injectionIn(text) : undefined;
      if (!source || !match) return;
      const earlier = allOf(run.events, 'injection').findLast((each) => each.source === source);
      if (earlier && (earlier.strong || !match.strong)) return;
      run.add({ type: 'injection', source, ...match });
      run.add({ type: 'notice', text: `Text that may be aimed at the model, in ${source}: "${match.excerpt}"` });
    });
}
