/** Folds the log into the conversation that the model is sent. */

import { answerJoiner } from './core-answer.ts';
import { type EventOf, type Log, type RunEvent, wholeSession } from './core-event.ts';
import type { Message } from './core-model.ts';

export interface Conversation {
  /** The session's first system prompt. */
  system: string;
  messages: Message[];
}

export interface Exchange {
  who: 'User' | 'Agent';
  text: string;
}

const MAY_HAVE_RUN =
  'The run ended while this call was under way. It may have run, in full or in part; check before repeating it.';
const NOT_RUN = 'Not run: the run ended before this call.';

export function applyCompaction(
  messages: readonly Message[],
  { stubs, summary }: Pick<EventOf<'compaction'>, 'stubs' | 'summary'>,
): Message[] {
  const replaced = new Map(stubs);
  const stubbed = messages.map((message, index) => {
    const content = replaced.get(index);
    return content === undefined ? message : { ...message, content };
  });
  return summary ? [{ role: 'user', content: summary.text }, ...stubbed.slice(summary.replaces)] : stubbed;
}

/** Kept up to date as the log grows. Messages keep their identity, so that their encodings can be cached. */
export function followConversation(log: Log): Readonly<Conversation> {
  const conversation: Conversation = { system: '', messages: [] };
  /** The calls that have no result yet, and whether each was started. */
  const unanswered = new Map<string, { started: boolean }>();
  /** What a run that takes up those calls has to say. No server takes a message between a call and its result. */
  let heldBack: Message[] | undefined;

  function add(message: Message): void {
    conversation.messages.push(message);
  }

  function addHeldBack(): void {
    for (const message of heldBack ?? []) add(message);
    heldBack = undefined;
  }

  function apply(event: RunEvent): void {
    switch (event.type) {
      case 'run':
        if (event.takesUp && unanswered.size > 0) {
          heldBack ??= [];
          break;
        }
        // Servers refuse a call that has no result, and the run before may have been cut short.
        for (const [callId, { started }] of unanswered)
          add({ role: 'tool', callId, content: started ? MAY_HAVE_RUN : NOT_RUN });
        unanswered.clear();
        addHeldBack();
        break;
      case 'system':
        conversation.system ||= event.text;
        break;
      case 'user':
        (heldBack ?? conversation.messages).push({
          role: 'user',
          content: event.text,
          ...(event.images && { images: event.images }),
        });
        break;
      case 'reply':
        for (const call of event.message.calls) unanswered.set(call.id, { started: false });
        add(event.message);
        break;
      case 'tool-start':
        unanswered.set(event.callId, { started: true });
        break;
      case 'tool-result':
        unanswered.delete(event.callId);
        add({ role: 'tool', callId: event.callId, content: event.text });
        if (unanswered.size === 0) addHeldBack();
        break;
      case 'compaction':
        conversation.messages = applyCompaction(conversation.messages, event);
    }
  }

  for (const event of wholeSession(log)) apply(event);
  log.record(apply);
  return conversation;
}

/** What the person and the model said to each other, with no file or output. */
export function exchanges(events: readonly RunEvent[]): Exchange[] {
  const answerIn = answerJoiner();
  return events.flatMap((event): Exchange[] => {
    const text = answerIn(event)?.trim();
    if (event.type === 'user' && event.from === 'user') return [{ who: 'User', text: event.text }];
    if (event.type !== 'reply' || event.message.calls.length > 0 || event.cutOff) return [];
    return text ? [{ who: 'Agent', text }] : [];
  });
}
