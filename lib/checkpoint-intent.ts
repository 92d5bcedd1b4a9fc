/** Works out what a tool's operations will change, so that it can be saved and announced first. */
import {
  ABSENT,
  DEFAULT_FILE_MODE,
  fileState,
  folderState,
  hashOf,
  linkState,
  modeOf,
  NEW_FOLDER,
  type PathChange,
  type State,
  stateReader,
} from './checkpoint-state.ts';
import { hashBytes } from './git-hash.ts';
import { parentsOf } from './sys-path.ts';
import type { FileOp } from './workspace-files.ts';

/** What `op` leaves at its own path, which was in the state `before`. */
function stateAfter(op: FileOp, before: State): State {
  if (op.action === 'link') return linkState(op.target);
  if (op.action === 'folder') return folderState(op.mode);
  if (op.action !== 'write') return ABSENT;
  const oldMode = hashOf(before) ? modeOf(before) : DEFAULT_FILE_MODE;
  return fileState(op.mode ?? oldMode, hashBytes(op.bytes));
}

/** The changes that `ops` will make, with the folders that they will create. */
export function intendedChanges(root: string, ops: readonly FileOp[]): PathChange[] {
  const stateAt = stateReader(root);
  const intended = new Map<string, State>();
  for (const op of ops) {
    const { path } = op.place;
    const before = stateAt(path);
    if (op.action !== 'delete') {
      const parents = parentsOf(op.action === 'move' ? op.to.path : path);
      for (const parent of parents) if (stateAt(parent) === ABSENT) intended.set(parent, NEW_FOLDER);
    }
    if (op.action === 'move') intended.set(op.to.path, before);
    intended.set(path, stateAfter(op, before));
  }
  return [...intended].map(([path, after]) => ({ path, before: stateAt(path), after }));
}
