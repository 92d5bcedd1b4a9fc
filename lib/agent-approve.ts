/** Puts an edit, or a command that the validator refuses, to the person who is there. */

import type { Job } from './agent-tools.ts';
import { storeApproval } from './command-approved.ts';
import { gateOf } from './command-gate.ts';
import { MAX_COMMAND_CHARS } from './command-parse.ts';
import type { FileEdit } from './core-event.ts';
import type { Person } from './core-person.ts';
import { type Failure, fail } from './core-result.ts';
import { listed, shownName } from './core-text.ts';
import { namedDiff } from './edit-diff.ts';
import { fileBytes } from './tool-context.ts';
import { type FileOp, touchedBy, type Workspace } from './workspace-files.ts';

function declined(what: string, correction: string | undefined): Failure {
  const next = correction ? `They say: ${correction}` : 'Do not try to get the same effect another way.';
  return fail('declined', `The user declined ${what}. ${next}`);
}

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

/** Gives the refusal, if the person was asked and said no. After a yes, the command plans like any other. */
export async function approveCommand({ setup, log }: Job, person: Person, text: string): Promise<Failure | undefined> {
  const { approved, paths, env } = setup.policy;
  const command = text.trim();
  if (!approved || approved.get(command) === 'always' || !command || command.length > MAX_COMMAND_CHARS)
    return undefined;
  const unapproved = await gateOf({ ...setup.policy, approved: undefined });
  const confined = unapproved.sandbox !== 'off';
  const refusal = unapproved.plan(command);
  if (refusal.ok) return undefined;
  // The sentences after the first tell the model what to do instead.
  const [why] = refusal.message.replace(/^.*? was not run: /s, '').split(/(?<=\.) (?=[A-Z])/);
  const answer = await person.approve({
    about: 'command',
    question: `Run this in a shell, ${confined ? 'inside the sandbox' : 'with no sandbox'}?`,
    command,
    why: `The validator would refuse it: ${why}`,
    always: 'and always in this project',
  });
  if (answer.choice === 'no') return declined('that command', answer.correction);
  approved.set(command, answer.choice === 'always' ? 'always' : 'once');
  // The verdict runs a stale check again by the text of its step.
  const gate = await gateOf(setup.policy);
  const plan = gate.plan(command);
  const steps = plan.ok ? plan.value.steps : [];
  for (const step of steps) if (!approved.has(step.text)) approved.set(step.text, 'once');
  if (answer.choice === 'always') {
    const stored = storeApproval(paths.root, command, env);
    if (!stored.ok) log.add({ type: 'notice', text: `That holds only until you leave: ${stored.message}` });
  }
  return undefined;
}
