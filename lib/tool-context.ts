/** What the file tools share: the workspace, the log, and the memory of what the model has seen. */

import { type Log, wholeSession } from './core-event.ts';
import { type Failure, fail } from './core-result.ts';
import { type Field, text } from './core-schema.ts';
import { shownName } from './core-text.ts';
import type { Workspace } from './workspace-files.ts';
import type { Paths, Place } from './workspace-path.ts';

export interface ToolContext {
  paths: Paths;
  /** Every write goes through it, and so through leases, approval and the checkpoint. */
  workspace: Workspace;
  log: Log;
  signal: AbortSignal;
  dryRun: boolean;
  /** The most characters that one result may hold, given the model's window. */
  maxResultChars(): number;
}

/** A file's path, also under the names that other agents' tools give that argument. */
export function pathField(...aliases: string[]): Field<string> {
  return text('file_path', 'file', 'filename', ...aliases);
}

/** Completes a failure whose message continues a sentence about the file. */
export function about(place: Place, failure: Failure, verb = ''): Failure {
  const { kind, message } = failure;
  const needsFullStop = !message.includes('\n') && /[\w)`]$/.test(message);
  return fail(kind, `\`${shownName(place.path) || '.'}\` ${verb}${message}${needsFullStop ? '.' : ''}`);
}

/** The bytes of a regular file that can be read, and `null` for anything else. */
export function fileBytes(workspace: Workspace, place: Place): Buffer | null {
  if (workspace.state(place)?.kind !== 'file') return null;
  const bytes = workspace.read(place);
  return bytes.ok ? bytes.value : null;
}

/** Notes that the model knows the file as it is now. */
export function markSeen({ log, workspace }: ToolContext, place: Place): void {
  log.add({ type: 'seen', path: place.path, stamp: workspace.state(place)?.stamp ?? '' });
}

/** Whether the file is there and is no longer as the model last saw it. One that it never saw has not changed. */
export function changedSinceSeen({ log, workspace }: ToolContext, place: Place): boolean {
  const seen = wholeSession(log).findLast((event) => event.type === 'seen' && event.path === place.path);
  const state = workspace.state(place);
  return seen?.type === 'seen' && state !== undefined && seen.stamp !== state.stamp;
}
