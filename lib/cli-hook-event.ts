/** Reads what an agent tells its hook. Every agent's fields are known to all, since Cursor also runs Claude Code's hooks. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { GATE_FILES } from './checkpoint-snapshot.ts';
import { MOMENTS, type Moment, OTHER_AGENTS, type OtherAgent } from './config-other-agents.ts';
import type { Env } from './core-env.ts';
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { AgentEvent } from './run-gate.ts';
import { foldersUpToRepository, isLinkedWorktree, repositoryRoot } from './sys-folders.ts';
import { realHome } from './workspace-path.ts';

export interface HookInput extends AgentEvent {
  /** The folders in which the agent works. */
  folders: string[];
  /** The person or an error ended the turn, so nothing is claimed. */
  wasCutShort: boolean;
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

function momentOf(name: string): Moment | undefined {
  return MOMENTS.find((moment) => Object.values(OTHER_AGENTS).some(({ events }) => events[moment] === name));
}

function foldersOf({ cwd, workspace_roots: roots }: JsonObject, project: string | undefined): string[] {
  if (Array.isArray(roots) && roots.length > 0) return roots.map(String);
  const current = textOf(cwd) || '.';
  const top = repositoryRoot(current);
  // An agent that has moved into a worktree of its own works there, and not in the project.
  return [project && !(top && isLinkedWorktree(top)) ? project : current];
}

export function readHookInput(text: string, agent: OtherAgent, env: Env): Result<HookInput, 'usage'> {
  const event = parseJson(text);
  if (!isObject(event)) return fail('usage', `The hook's input is not a JSON object, as ${agent.title} sends.`);
  const name = textOf(event.hook_event_name) ?? agent.events.stop;
  const moment = momentOf(name);
  if (!moment)
    return fail('usage', `The hook is for ${Object.values(agent.events).join(', ')}, not ${oneLine(name, 60)}.`);
  return ok({
    moment,
    session: textOf(event.session_id) ?? textOf(event.conversation_id) ?? '',
    prompt: textOf(event.prompt),
    wasSentBack: event.stop_hook_active === true || Number(event.loop_count) > 0,
    leavesWorkRunning: Array.isArray(event.background_tasks) && event.background_tasks.length > 0,
    wasCutShort: event.status === 'aborted' || event.status === 'error',
    folders: foldersOf(event, agent.projectVariable && env[agent.projectVariable]),
  });
}

/** The nearest folder with settings for the gate, or else the top of the repository. Throws if `folder` is not there. */
export function projectOf(folder: string, env: Env): string {
  const real = realpathSync.native(folder);
  const chain = foldersUpToRepository(real);
  // A repository of dotfiles holds every project of its owner's.
  if (chain.at(-1) === realHome(env)) return real;
  const hasSettings = (each: string): boolean => GATE_FILES.some((file) => existsSync(join(each, file)));
  return chain.find(hasSettings) ?? chain.at(-1) ?? real;
}
