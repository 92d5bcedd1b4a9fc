/** Folds replies into the model's answer, which may have come in pieces because the length limit cut it off. */
import type { EventOf, RunEvent } from './core-event.ts';

/** A shorter run of equal characters may be chance. */
const MIN_OVERLAP_CHARS = 12;
const MAX_OVERLAP_CHARS = 2000;

export function isUnfinishedAnswer({ cutOff, message }: Pick<EventOf<'reply'>, 'cutOff' | 'message'>): boolean {
  return cutOff && message.calls.length === 0;
}

/** A model that is told to go on may first repeat its last words, or all of them. */
function joinPieces(start: string, rest: string): string {
  const repeated = rest.trimStart();
  if (start.length >= MIN_OVERLAP_CHARS && repeated.startsWith(start.trim())) return repeated;
  for (let size = Math.min(start.length, repeated.length, MAX_OVERLAP_CHARS); size >= MIN_OVERLAP_CHARS; size--) {
    const overlap = repeated.slice(0, size);
    if (start.endsWith(overlap) && /\p{L}/u.test(overlap)) return start + repeated.slice(size);
  }
  return start + rest;
}

/** Takes a log's events in order. For a reply, gives its text joined to the pieces that it continues. */
export function answerJoiner(): (event: RunEvent) => string | undefined {
  let unfinished = { text: '', hadReasoning: false };
  return (event) => {
    if (event.type === 'user' && event.from === 'user') unfinished = { text: '', hadReasoning: false };
    if (event.type !== 'reply') return undefined;
    // A model that begins every reply in thought had not yet reached its answer, if it had closed no thought.
    const wasThought = event.beganInThought && !unfinished.hadReasoning;
    const text = joinPieces(wasThought ? '' : unfinished.text, event.message.content);
    unfinished = { text: isUnfinishedAnswer(event) ? text : '', hadReasoning: event.reasoning !== '' };
    return text;
  };
}

/** The text of the last reply, with the pieces that it continues. */
export function lastAnswer(events: readonly RunEvent[]): string | undefined {
  return events.map(answerJoiner()).findLast((text) => text !== undefined);
}
