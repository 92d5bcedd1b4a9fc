/** Folds the log into the conversation that the model is sent. */
import type { Log } from './core-event.ts';
import type { Message } from './core-model.ts';

export interface Conversation {
  system: string;
  messages: Message[];
}

/** Kept up to date as the log grows. Messages keep their identity, so that their encodings can be cached. */
export function followConversation(log: Log): Readonly<Conversation> {
  const conversation: Conversation = { system: '', messages: [] };
  const apply: Parameters<Log['listen']>[0] = (event) => {
    if (event.type === 'system') conversation.system = event.text;
    if (event.type === 'user') conversation.messages.push({ role: 'user', content: event.text });
    if (event.type === 'reply') conversation.messages.push(event.message);
    if (event.type === 'tool-result')
      conversation.messages.push({ role: 'tool', callId: event.callId, content: event.text });
  };
  log.events.forEach(apply);
  log.listen(apply);
  return conversation;
}
