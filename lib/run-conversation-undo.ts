/** Takes a session's last turn back, or brings it back again: its files and its part of the conversation together. */
import { type Rewound, rewindCheckpoints } from './checkpoint-undo.ts';
import { allOf, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Conversation } from './run-conversation.ts';
import { markUndone, sessionSize } from './session-store.ts';

/** A turn that was undone or redone. */
export interface MovedTurn extends Rewound {
  /** The person's message in that turn. */
  message: string;
}

function personsMessage(events: readonly RunEvent[]): string | undefined {
  return allOf(events, 'user').find(({ from }) => from === 'user')?.text;
}

function madeCommit(run: readonly RunEvent[]): boolean {
  if (lastOf(run, 'run')?.task === '/commit') return lastOf(run, 'stop')?.reason === 'done';
  return allOf(run, 'tool-result').some(({ tool, status }) => tool === 'git_commit' && status === 'ok');
}

async function moveTurn(
  conversation: Conversation,
  events: RunEvent[],
  checkpoints: string[],
  direction: 'undo' | 'redo',
): Promise<Result<MovedTurn>> {
  const { paths, policy, keeps } = conversation.setup;
  const rewound = await rewindCheckpoints(paths, policy.env, checkpoints);
  if (!rewound.ok) return rewound;
  const runs = allOf(events, 'run');
  const ids = runs.map(({ id }) => id);
  const marked =
    keeps.session && conversation.id ? markUndone(paths, conversation.id, ids, direction === 'undo') : undefined;
  conversation.storedSize = sessionSize(paths, conversation.id);
  const warnings = [...rewound.value.warnings, ...(marked?.ok === false ? [marked.message] : [])];
  return ok({ ...rewound.value, warnings, message: personsMessage(events) ?? runs[0]?.task ?? '' });
}

/** A turn is the person's last message and whatever was run after it, such as /test. */
export async function undoTurn(conversation: Conversation): Promise<Result<MovedTurn>> {
  const runs = splitRuns(conversation.events);
  if (runs.length === 0) return fail('none', 'There is no turn to undo.');
  const first = Math.max(
    0,
    runs.findLastIndex((run) => personsMessage(run) !== undefined),
  );
  const events = runs.slice(first).flat();
  const checkpoints = allOf(events, 'checkpoint').map(({ id }) => id);
  if (checkpoints.length === 0 && netChanges(events).length > 0 && !conversation.setup.dryRun)
    return fail('none', 'That turn ran with --no-checkpoint, so its changes cannot be undone.');
  const moved = await moveTurn(conversation, events, checkpoints, 'undo');
  if (!moved.ok) return moved;
  if (runs.slice(first).some(madeCommit)) moved.value.warnings.push('The commit stays: only the files are put back.');
  conversation.events = runs.slice(0, first).flat();
  conversation.undone.push({ events, checkpoint: moved.value.undo });
  return moved;
}

export async function redoTurn(conversation: Conversation): Promise<Result<MovedTurn>> {
  const last = conversation.undone.at(-1);
  if (!last) return fail('none', 'There is nothing to redo.');
  const moved = await moveTurn(conversation, last.events, last.checkpoint ? [last.checkpoint] : [], 'redo');
  if (!moved.ok) return moved;
  conversation.undone.pop();
  conversation.events = [...conversation.events, ...last.events];
  return moved;
}
