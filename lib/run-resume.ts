/** Finds the stored session that `--continue` or `--resume` names. */
import type { Flags } from './config-flags.ts';
import { isResuming } from './config-usage.ts';
import type { Change, RunEvent } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import type { ToolCall } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Paths } from './workspace-path.ts';

export interface EarlierRuns {
  /** Absent when nothing is resumed. */
  id: string | undefined;
  /** Without the runs that were undone. */
  events: RunEvent[];
  /** The session's last line is damaged, and was left out. */
  torn: boolean;
}

/** Where a task was left when its run was cut short. */
export interface Resumption {
  /** Absent if no session was kept. The task is then given again. */
  earlier?: EarlierRuns | undefined;
  /** What is left to do of the session's last reply. See `Turn`. */
  pendingCalls?: readonly ToolCall[] | undefined;
  /** The edits so far, in a copy that has no checkpoint of them. */
  edits?: { originals: FileVersions; changes: readonly Change[] } | undefined;
}

export async function earlierRuns(options: Flags, paths: Paths): Promise<Result<EarlierRuns>> {
  if (!isResuming(options)) return ok({ id: undefined, events: [], torn: false });
  const { findSession, isRunning } = await import('./session-read.ts');
  const found = findSession(paths, options.resume);
  if (!found.ok) return found;
  const { id, events, activeEvents, torn } = found.value;
  if (isRunning(events))
    return fail('setup', `Session ${id} is still running. Wait for it, or steer it through .acuvo/steer.txt.`);
  return ok({ id, events: activeEvents, torn });
}
