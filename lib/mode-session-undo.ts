/** Takes a session's last turn back, or brings it back again: its files and its part of the conversation together. */
import { type Rewound, rewindCheckpoints } from './checkpoint-undo.ts';
import { allOf, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Session } from './mode-session.ts';
import { markUndone, sessionSize } from './session-store.ts';

export interface Moved extends Rewound {
  /** The person's message in that turn. */
  message: string;
}

const ownWords = (events: readonly RunEvent[]) => allOf(events, 'user').find(({ from }) => from === 'user');

function madeCommit(run: readonly RunEvent[]): boolean {
  if (lastOf(run, 'run')?.task === '/commit') return lastOf(run, 'stop')?.reason === 'done';
  return allOf(run, 'tool-result').some(({ tool, status }) => tool === 'git_commit' && status === 'ok');
}

async function move(
  session: Session,
  events: RunEvent[],
  checkpoints: string[],
  undone: boolean,
): Promise<Result<Moved>> {
  const { paths, policy, keeps } = session.setup;
  const rewound = await rewindCheckpoints(paths, policy.env, checkpoints);
  if (!rewound.ok) return rewound;
  const runs = allOf(events, 'run');
  const ids = runs.map(({ id }) => id);
  const marked = keeps.session && session.id ? markUndone(paths, session.id, ids, undone) : undefined;
  session.storedSize = sessionSize(paths, session.id);
  const warnings = [...rewound.value.warnings, ...(marked?.ok === false ? [marked.message] : [])];
  return ok({ ...rewound.value, warnings, message: ownWords(events)?.text ?? runs[0]?.task ?? '' });
}

/** A turn is the person's last message and whatever was run after it, such as /test. */
export async function undoTurn(session: Session): Promise<Result<Moved>> {
  const runs = splitRuns(session.events);
  if (runs.length === 0) return fail('none', 'There is no turn to undo.');
  const first = Math.max(0, runs.findLastIndex(ownWords));
  const events = runs.slice(first).flat();
  const checkpoints = allOf(events, 'checkpoint').map(({ id }) => id);
  if (checkpoints.length === 0 && netChanges(events).length > 0 && !session.setup.dryRun)
    return fail('none', 'That turn ran with --no-checkpoint, so its changes cannot be undone.');
  const moved = await move(session, events, checkpoints, true);
  if (!moved.ok) return moved;
  if (runs.slice(first).some(madeCommit)) moved.value.warnings.push('The commit stays: only the files are put back.');
  session.events = runs.slice(0, first).flat();
  session.undone.push({ events, checkpoint: moved.value.undo });
  return moved;
}

export async function redoTurn(session: Session): Promise<Result<Moved>> {
  const last = session.undone.at(-1);
  if (!last) return fail('none', 'There is nothing to redo.');
  const moved = await move(session, last.events, last.checkpoint ? [last.checkpoint] : [], false);
  if (!moved.ok) return moved;
  session.undone.pop();
  session.events = [...session.events, ...last.events];
  return moved;
}
