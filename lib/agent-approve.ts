/** Puts an edit to the person who is there. */
import type { Job } from './agent-tools.ts';
import type { FileEdit } from './core-event.ts';
import { declined, type Person } from './core-person.ts';
import { type Failure, fail } from './core-result.ts';
import { listed, shownName } from './core-text.ts';
import { namedDiff } from './edit-diff.ts';
import { fileBytes } from './tool-context.ts';
import { type FileOp, touchedBy, type Workspace } from './workspace-files.ts';

function editOf(op: FileOp, workspace: Workspace): FileEdit {
  const before = op.action === 'move' ? null : fileBytes(workspace, op.place);
  return { path: op.place.path, before, after: op.action === 'write' ? op.bytes : null };
}

function diffOf(op: FileOp, edit: FileEdit): string {
  return op.action === 'move' ? `move ${shownName(op.place.path)} to ${shownName(op.to.path)}` : namedDiff(edit);
}

/** Gives the refusal, if the change may not be made. */
export async function approveEdit(
  { setup }: Job,
  person: Person,
  workspace: Workspace,
  ops: readonly FileOp[],
): Promise<Failure | undefined> {
  const places = touchedBy(ops);
  const names = listed(places.map(({ path }) => path));
  const stamps = (): string => places.map((place) => workspace.state(place)?.stamp).join();
  const stampsBefore = stamps();
  const edits = ops.map((op) => editOf(op, workspace));
  const answer = await person.approve({
    about: 'edit',
    question: `Make this change to ${names}?`,
    diff: ops.map((op, at) => diffOf(op, edits[at] as FileEdit)).join('\n'),
    edits,
    always: 'and stop asking about edits',
  });
  if (answer.choice === 'no') return declined(`the change to ${names}`, answer.correction);
  if (answer.choice === 'always') setup.approvals.edits = false;
  if (stamps() === stampsBefore) return undefined;
  return fail('stale', `Nothing was changed: the user edited ${names} meanwhile. Read it again first.`);
}
