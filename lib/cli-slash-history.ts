/** The commands that change what the conversation holds: /compact, /clear, /undo, /redo and /resume. */
import { compactionParts } from './agent.ts';
import type { TerminalSession } from './cli-session-state.ts';
import { DONE, splitRuns } from './core-event.ts';
import type { Result } from './core-result.ts';
import { clip, oneLine, plural } from './core-text.ts';
import { compactNow } from './hook-compact.ts';
import { commandWork } from './run-conversation.ts';
import { type MovedTurn, redoTurn, undoTurn } from './run-conversation-undo.ts';
import { exchanges } from './session-history.ts';
import { findSession, isRunning, listSessions } from './session-read.ts';
import { showRewound } from './ui-rewound.ts';

const RECAP = { messages: 4, chars: 1200 };

export async function compact(session: TerminalSession, focus: string): Promise<void> {
  if (session.conversation.events.length === 0) return session.say('There is nothing to compact yet.');
  const work = commandWork('/compact', async (agent) => {
    const whyNot = await compactNow(compactionParts(agent, agent.meter), focus);
    if (whyNot && !agent.job.signal.aborted) session.say(whyNot);
    return DONE;
  });
  await session.takeTurn(() => work);
}

export function clear(session: TerminalSession): void {
  const { id, setup } = session.conversation;
  session.conversation.switchTo(undefined, []);
  session.say(`This is a new conversation.${id && setup.keeps.session ? ' /resume brings back the last one.' : ''}`);
}

function showMoved(session: TerminalSession, moved: Result<MovedTurn>, verb: string): void {
  if (!moved.ok) {
    session.warn(moved.message);
    return;
  }
  showRewound(session.terminal.screen, moved.value);
  session.say(`${verb}: ${oneLine(moved.value.message, 60)}`);
}

export async function undo(session: TerminalSession): Promise<void> {
  const moved = await undoTurn(session.conversation);
  showMoved(session, moved, 'Undone');
}

export async function redo(session: TerminalSession): Promise<void> {
  const moved = await redoTurn(session.conversation);
  showMoved(session, moved, 'Redone');
}

/** Shows where a stored conversation had got to. */
export function recap(session: TerminalSession): void {
  const { terminal, conversation } = session;
  session.say(`Going on with ${conversation.id}, after ${plural(splitRuns(conversation.events).length, 'turn')}.`);
  if (conversation.torn) session.warn('note: Its last line is damaged; it goes on from the line before.');
  for (const { who, text } of exchanges(conversation.events).slice(-RECAP.messages)) {
    if (who === 'User') terminal.screen.line(['bold', `\n› ${oneLine(text, 200)}`]);
    else terminal.markdown(clip(text, RECAP.chars));
  }
}

function timeSince(at: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(at)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours} h ago` : `${plural(Math.floor(hours / 24), 'day')} ago`;
}

async function pickSession(session: TerminalSession): Promise<string | undefined> {
  const { setup, id: currentId } = session.conversation;
  const read = listSessions(setup.paths, setup.secrets);
  const stored = read.ok ? read.value : [];
  const others = stored.filter(({ id }) => id !== currentId);
  if (others.length === 0) {
    session.warn(read.ok ? 'There is no other saved session here.' : read.message);
    return undefined;
  }
  const options = others.map(({ id, task, at, runs }) => ({
    label: oneLine(task, 40) || id,
    hint: [at && timeSince(at), plural(runs.length, 'turn'), id].filter(Boolean).join(' · '),
  }));
  const chosen = await session.terminal.choose('Which session?', options, { search: true });
  return chosen === undefined ? undefined : others[chosen]?.id;
}

export async function resume(session: TerminalSession, typed: string): Promise<void> {
  const wanted = typed || (await pickSession(session));
  if (!wanted) return;
  const found = findSession(session.conversation.setup.paths, wanted);
  if (!found.ok) return session.warn(found.message);
  const { id, events, activeEvents, torn } = found.value;
  if (isRunning(events)) return session.warn(`Session ${id} is at work in another terminal.`);
  session.conversation.switchTo(id, activeEvents, torn);
  recap(session);
}
