/** Folds the log into the conversation that the model is sent. */
import { type EventOf, type Log, type RunEvent, wholeSession } from './core-event.ts';
import type { Message } from './core-model.ts';

export interface Conversation {
  system: string;
  messages: Message[];
}

const MAY_HAVE_RUN =
  'The run ended while this call was under way. It may have run, in full or in part; check before repeating it.';
const NOT_RUN = 'Not run: the run ended before this call.';

export function applyCompaction(
  messages: readonly Message[],
  { stubs, summary }: Pick<EventOf<'compaction'>, 'stubs' | 'summary'>,
): Message[] {
  const replaced = new Map(stubs);
  const stubbed = messages.map((message, at) =>
    replaced.has(at) ? { ...message, content: replaced.get(at) as string } : message,
  );
  return summary ? [{ role: 'user', content: summary.text }, ...stubbed.slice(summary.replaces)] : stubbed;
}

/** Kept up to date as the log grows. Messages keep their identity, so that their encodings can be cached. */
export function followConversation(log: Log): Readonly<Conversation> {
  const conversation: Conversation = { system: '', messages: [] };
  /** The calls that have no result yet, and whether each was started. */
  const open = new Map<string, boolean>();
  const add = (message: Message): void => void conversation.messages.push(message);

  function apply(event: RunEvent): void {
    switch (event.type) {
      case 'run':
        for (const [callId, started] of open) add({ role: 'tool', callId, content: started ? MAY_HAVE_RUN : NOT_RUN });
        open.clear();
        break;
      case 'system':
        conversation.system ||= event.text;
        break;
      case 'user':
        add({ role: 'user', content: event.text, ...(event.images && { images: event.images }) });
        break;
      case 'reply':
        for (const call of event.message.calls) open.set(call.id, false);
        add(event.message);
        break;
      case 'tool-start':
        open.set(event.callId, true);
        break;
      case 'tool-result':
        open.delete(event.callId);
        add({ role: 'tool', callId: event.callId, content: event.text });
        break;
      case 'compaction':
        conversation.messages = applyCompaction(conversation.messages, event);
    }
  }
  wholeSession(log).forEach(apply);
  log.record(apply);
  return conversation;
}

/** What the person and the model said to each other, with no file or output. */
export function exchanges(events: readonly RunEvent[]): { who: 'User' | 'Agent'; text: string }[] {
  return events.flatMap((event): ReturnType<typeof exchanges> => {
    if (event.type === 'user' && event.from === 'user') return [{ who: 'User', text: event.text }];
    const answers = event.type === 'reply' && event.message.calls.length === 0 && event.message.content.trim();
    return answers ? [{ who: 'Agent', text: answers }] : [];
  });
}
