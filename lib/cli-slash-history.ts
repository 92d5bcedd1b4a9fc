/** The commands that change which conversation stands: /compact, /clear, /undo, /redo and /resume. */
import { compactionParts } from './agent.ts';
import type { Desk } from './cli-desk.ts';
import { DONE, splitRuns } from './core-event.ts';
import type { Result } from './core-result.ts';
import { clip, oneLine, plural } from './core-text.ts';
import { compactNow } from './hook-compact.ts';
import { aside, switchTo } from './mode-session.ts';
import { type Moved, redoTurn, undoTurn } from './mode-session-undo.ts';
import { exchanges } from './session-history.ts';
import { findSession, isRunning, readSessions, summarise } from './session-read.ts';
import { showRewound } from './ui-rewound.ts';

const RECAP = { messages: 4, chars: 1200 };

export async function compact(desk: Desk, focus: string): Promise<void> {
  if (desk.session.events.length === 0) return desk.say('There is nothing to compact yet.');
  await desk.turn(() =>
    aside('/compact', async (agent) => {
      const made = await compactNow(compactionParts(agent, agent.meter), focus);
      if (!made && !agent.job.signal.aborted) desk.say('A summary would be no shorter, so nothing was changed.');
      return DONE;
    }),
  );
}

export function clear(desk: Desk): void {
  const { id, setup } = desk.session;
  switchTo(desk.session, undefined, []);
  desk.say(`This is a new conversation.${id && setup.keeps.session ? ' /resume brings back the last one.' : ''}`);
}

function showMoved(desk: Desk, moved: Result<Moved>, verb: string): void {
  if (moved.ok) {
    showRewound(desk.terminal.screen, moved.value);
    desk.say(`${verb}: ${oneLine(moved.value.message, 60)}`);
  } else desk.warn(moved.message);
}

export const undo = async (desk: Desk): Promise<void> => showMoved(desk, await undoTurn(desk.session), 'Undone');
export const redo = async (desk: Desk): Promise<void> => showMoved(desk, await redoTurn(desk.session), 'Redone');

/** Shows where a stored conversation had got to. */
export function recap(desk: Desk, torn: boolean): void {
  const { terminal, session } = desk;
  desk.say(`Going on with ${session.id}, after ${plural(splitRuns(session.events).length, 'turn')}.`);
  if (torn) desk.warn('note: Its last line is damaged; it goes on from the line before.');
  for (const { who, text } of exchanges(session.events).slice(-RECAP.messages)) {
    if (who === 'User') terminal.screen.line(['bold', `\n› ${oneLine(text, 200)}`]);
    else terminal.markdown(clip(text, RECAP.chars));
  }
}

async function pick(desk: Desk): Promise<string | undefined> {
  const { setup, id } = desk.session;
  const read = readSessions(setup.paths);
  const others = (read.ok ? read.value : [])
    .filter((each) => each.id !== id)
    .map((each) => summarise(each, setup.secrets));
  if (others.length === 0) return void desk.warn(read.ok ? 'There is no other saved session here.' : read.message);
  const options = others.map(({ id, task, state }) => ({ label: oneLine(task, 50) || id, hint: `${id} · ${state}` }));
  return others[(await desk.terminal.choose('Which session?', options, { search: true })) ?? -1]?.id;
}

export async function resume(desk: Desk, typed: string): Promise<void> {
  const id = typed || (await pick(desk));
  if (!id) return;
  const found = findSession(desk.session.setup.paths, id);
  if (!found.ok) return desk.warn(found.message);
  if (isRunning(found.value.events)) return desk.warn(`Session ${found.value.id} is at work in another terminal.`);
  switchTo(desk.session, found.value.id, found.value.standing);
  recap(desk, found.value.torn);
}
