/** Keeps the user and the assistant taking turns, for a server whose chat template insists on it. */
import type { Message, ModelRequest } from './core-model.ts';
import type { Fault } from './model-failure.ts';

/** How a server refuses two turns of one side in a row. */
export const ABOUT_TURNS = /must alternate|(?:successive|consecutive)\W+(?:user|assistant)|role 'user' after role/i;

const ASSISTANT_FILLER: Message = { role: 'assistant', content: 'Noted.', calls: [], model: '' };
const USER_FILLER: Message = { role: 'user', content: 'Go on.' };

/** Such templates count neither a call nor its result as a turn, so the user may not follow a result either. */
function fillerBetween(previous: Message | undefined, next: Message): Message[] {
  if (!previous) return [];
  if (next.role === 'user' && previous.role !== 'assistant') return [ASSISTANT_FILLER];
  return next.role === 'assistant' && previous.role === 'assistant' ? [USER_FILLER] : [];
}

/** Adds messages and joins none, so that each request still extends the one before. */
function alternating(messages: readonly Message[]): Message[] {
  return messages.flatMap((message, at) => [...fillerBetween(messages[at - 1], message), message]);
}

export class RoleFilter {
  #isNeeded = false;

  apply(request: ModelRequest): ModelRequest {
    return this.#isNeeded ? { ...request, messages: alternating(request.messages) } : request;
  }

  /** Gives a sentence for the user if `request`, as it was sent, can now be sent in a better form. */
  learnFrom({ reason = '' }: Fault, { messages }: ModelRequest): string | undefined {
    if (!ABOUT_TURNS.test(reason) || alternating(messages).length === messages.length) return undefined;
    this.#isNeeded = true;
    return 'This model takes no two messages in a row from one side, so a short reply is put between them.';
  }
}
