/** The gate behind another agent: follows which changes are that agent's, and decides whether it may finish. */
import {
  baseOfSnapshot,
  type FileState,
  GATE_FILES,
  isSameState,
  type Snapshot,
  type SnapshotPlace,
  stateOf,
  takeSnapshot,
  versionsIn,
} from './checkpoint-snapshot.ts';
import type { Moment } from './config-other-agents.ts';
import type { Env } from './core-env.ts';
import type { FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { isCode } from './eco-files.ts';
import type { Base, NamedBase } from './git-base.ts';
import { askGit } from './git-objects.ts';
import {
  createGateFolder,
  type GateRecord,
  gateFolder,
  pruneGateFolder,
  readRecord,
  recordPath,
  writeRecord,
} from './run-gate-record.ts';
import { HANDBACK_HEADING, type Handback } from './run-gate-words.ts';
import { repositoryRoot } from './sys-folders.ts';
import { changedPaths } from './verdict-changes.ts';

const MAX_OBJECTIONS = 3;
const LAST_CALL = 'You will not be sent back again. If you cannot fix this, tell the user plainly what still fails.';

/** What an agent tells its hook, in no agent's own terms. */
export interface AgentEvent {
  moment: Moment;
  session: string;
  /** The message that the agent is about to work on. */
  prompt: string | undefined;
  /** A hook has sent the agent back since the person last spoke. */
  wasSentBack: boolean;
  /** It leaves tasks running, which may go on changing files. */
  leavesWorkRunning: boolean;
}

export interface GateHost {
  agent: string;
  root: string;
  env: Env;
  /** Gives what the model and the person would be told of the change. Throws if it is stopped. */
  judge(base: NamedBase): Promise<{ handback: Handback | undefined; notice: string }>;
}

/** With no `objection`, the agent may finish. `notice` is for the person. */
export interface Decision {
  objection?: string;
  notice?: string;
}

async function whyNoHead({ root, env }: SnapshotPlace): Promise<string | undefined> {
  if (!repositoryRoot(root)) return `${root} is not in a git repository.`;
  const branch = await askGit(root, env, ['symbolic-ref', '--quiet', 'HEAD']);
  const commit = await askGit(root, env, ['rev-parse', '--quiet', '--verify', 'HEAD']);
  return branch.length > 0 && commit.length === 0 ? 'This repository has no commit to compare with.' : undefined;
}

function statesOfChanges(root: string, { originals }: Base): FileState[] {
  const paths = changedPaths(root, originals).map(({ path }) => path);
  return [...paths, ...GATE_FILES].map((path) => stateOf(root, path));
}

/** The paths at which two lists of states differ. */
function differences(one: readonly FileState[], other: readonly FileState[]): string[] {
  const unmatched = new Map(one.map((state) => [state.path, state]));
  const differing = other.filter((state) => !isSameState(state, unmatched.get(state.path)));
  for (const { path } of other) unmatched.delete(path);
  return [...differing.map(({ path }) => path), ...unmatched.keys()];
}

/** `own` is the agent's work so far, as the originals of its files. All else that is in the tree becomes the start. */
async function recordStart(
  place: SnapshotPlace,
  record: GateRecord,
  own: FileVersions = new Map(),
): Promise<Result<Decision>> {
  const start = await takeSnapshot(place, own);
  if (!start.ok) return start;
  record.start = start.value;
  record.judged = [...new Set([...own.keys(), ...GATE_FILES])].map((path) => stateOf(place.root, path));
  return ok({});
}

/** What the person did while the agent was idle, such as an edit or a pull, becomes part of the start. */
async function adoptPersonsChanges(
  place: SnapshotPlace,
  record: GateRecord,
  start: Snapshot,
): Promise<Result<Decision>> {
  const base = await baseOfSnapshot(place, start);
  if (!base.ok) return recordStart(place, record);
  const persons = new Set(differences(record.judged, statesOfChanges(place.root, base.value)));
  if (persons.size === 0) return ok({});
  const agents = new Set(record.judged.map(({ path }) => path).filter((path) => !persons.has(path)));
  return recordStart(place, record, new Map([...versionsIn(base.value)].filter(([path]) => agents.has(path))));
}

async function onPrompt(place: SnapshotPlace, record: GateRecord, { prompt }: AgentEvent): Promise<Result<Decision>> {
  // Some agents submit an objection as a prompt. Any other is the person, who has cut in on it.
  if (record.pending && prompt !== undefined && !prompt.includes(HANDBACK_HEADING)) record.pending.handback = undefined;
  const wasWorking = record.isWorking;
  record.isWorking = true;
  if (!record.start) return recordStart(place, record);
  return wasWorking ? ok({}) : adoptPersonsChanges(place, record, record.start);
}

/** Sends the agent back on the pending judgement, or lets it go. */
function decide(record: GateRecord, wording: 'text' | 'reminder'): Decision {
  if (!record.pending) return {};
  const { handback, notice } = record.pending;
  const newPoints = handback?.points?.filter((point) => !record.heard.includes(point));
  const text = handback?.[wording];
  if (!text || newPoints?.length === 0) return { notice: `Acuvo: ${notice}` };
  if (record.objections >= MAX_OBJECTIONS)
    return { notice: `Acuvo gave up after ${MAX_OBJECTIONS} objections, and the work is not verified.\n${notice}` };
  record.objections++;
  record.heard.push(...(newPoints ?? []));
  return { objection: record.objections < MAX_OBJECTIONS ? text : `${text} ${LAST_CALL}` };
}

async function onStop(host: GateHost, place: SnapshotPlace, record: GateRecord): Promise<Result<Decision>> {
  const base = await baseOfSnapshot(place, record.start ?? { commit: 'HEAD', files: [] });
  if (!base.ok) return base;
  // Kept, so that the agent cannot commit its way out of an objection.
  record.start ??= { commit: base.value.commit, files: [] };
  const states = statesOfChanges(place.root, base.value);
  const isUnchanged = states.every(({ path }) => GATE_FILES.includes(path));
  if (isUnchanged) {
    record.judged = states;
    record.pending = undefined;
  }
  if (differences(record.judged, states).length === 0) return ok(decide(record, 'reminder'));

  record.pending = await host.judge({ ...base.value, name: 'the start of the session' });
  // What the checks themselves wrote needs no second run. Code that moved meanwhile has not been judged.
  const afterwards = await baseOfSnapshot(place, record.start);
  const statesAfterwards = afterwards.ok ? statesOfChanges(place.root, afterwards.value) : states;
  record.judged = differences(states, statesAfterwards).some(isCode) ? states : statesAfterwards;
  return ok(decide(record, 'text'));
}

async function answer(host: GateHost, event: AgentEvent, record: GateRecord): Promise<Result<Decision>> {
  const place = { root: host.root, env: host.env, store: gateFolder(host.env) };
  const obstacle = record.start ? undefined : await whyNoHead(place);
  if (obstacle) return fail('setup', obstacle);
  // A session also "starts" when it is compacted or resumed.
  if (event.moment === 'start') return record.start ? ok({}) : recordStart(place, record);
  if (event.moment === 'prompt') return onPrompt(place, record, event);
  if (!event.wasSentBack && !record.pending?.handback) record.objections = 0;
  const decision = await onStop(host, place, record);
  if (decision.ok && decision.value.objection) record.isWorking = true;
  else {
    record.pending = undefined;
    record.isWorking = event.leavesWorkRunning;
  }
  return decision;
}

/** Throws if the record cannot be kept, since objections could then not be counted. */
export async function passGate(host: GateHost, event: AgentEvent): Promise<Decision> {
  const path = recordPath(host.env, [host.agent, event.session, host.root]);
  const read = readRecord(path);
  if (!read.ok) return { notice: notChecked(read.message) };
  const record = read.value;
  createGateFolder(host.env);
  if (!record.start) pruneGateFolder(host.env);
  const decision = await answer(host, event, record);
  const isNewFailure = !decision.ok && !record.heard.includes(decision.message);
  if (isNewFailure) record.heard.push(decision.message);
  writeRecord(path, record);
  if (decision.ok) return decision.value;
  return isNewFailure ? { notice: notChecked(decision.message) } : {};
}

export const notChecked = (why: string): string => `Acuvo cannot check this work. ${why}`;
