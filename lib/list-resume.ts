/** Works out where a task's session was left, so that no reply is asked for twice. */
import type { Flags } from './config-flags.ts';
import { allOf, type EventOf, lastOf, type RunEvent, since } from './core-event.ts';
import type { ToolCall } from './core-model.ts';
import type { EarlierRuns, Resumption } from './run-resume.ts';
import { findSession } from './session-read.ts';
import { sessionSize } from './session-store.ts';
import type { Paths } from './workspace-path.ts';

/** Whether a call that began, and has no result on record, may simply be made again. */
type MayRepeat = (started: EventOf<'tool-start'>) => boolean;

/** These modes decide for themselves what a turn begins with. */
const OWN_TURNS = ['auto', 'plan', 'best-of', 'until-done'] as const;

/** Nothing if it was never saved, has been removed or is damaged. */
export function storedSession(paths: Paths, id: string | null): EarlierRuns | undefined {
  const found = id && sessionSize(paths, id) > 0 ? findSession(paths, id) : undefined;
  return found?.ok ? { id: found.value.id, events: found.value.activeEvents, torn: false } : undefined;
}

/** The calls that began after the last reply, and have no result. */
export function callsUnderWay(events: readonly RunEvent[]): EventOf<'tool-start'>[] {
  const after = since(events, 'reply');
  const answered = new Set(allOf(after, 'tool-result').map(({ callId }) => callId));
  return allOf(after, 'tool-start').filter(({ callId }) => !answered.has(callId));
}

/** `undefined` if the next step is the model's. */
function pendingCallsIn(events: readonly RunEvent[], mayRepeat: MayRepeat): ToolCall[] | undefined {
  const reply = lastOf(events, 'reply');
  const after = since(events, 'reply');
  const isPassedOver = after.some(
    (event) => (event.type === 'user' && !event.quiet) || (event.type === 'run' && !event.takesUp),
  );
  if (!reply || reply.cutOff || isPassedOver || !callsUnderWay(events).every(mayRepeat)) return undefined;
  const { calls } = reply.message;
  const answered = new Set(allOf(after, 'tool-result').map(({ callId }) => callId));
  const pending = calls.filter(({ id }) => !answered.has(id));
  return calls.length > 0 && pending.length === 0 ? undefined : pending;
}

export function resumptionOf(earlier: EarlierRuns | undefined, flags: Flags, mayRepeat: MayRepeat): Resumption {
  if (!earlier || OWN_TURNS.some((flag) => flag in flags)) return { earlier };
  return { earlier, pendingCalls: pendingCallsIn(earlier.events, mayRepeat) };
}
