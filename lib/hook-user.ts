/** Puts the user's hooks around a run's tools and its ending. This much is loaded by every run. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandSettings } from './command-settings.ts';
import type { UserHook } from './config-hooks.ts';
import type { Env } from './core-env.ts';
import { ok, type Result } from './core-result.ts';
import type { Tool } from './core-tool.ts';
import { acuvoHome } from './sys-folders.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';

const MAX_HANDBACKS = 3;
const runner = () => import('./hook-user-run.ts');

/** `noCommands` names the flag under which nothing may run, if there is one. */
export async function findHooks(
  paths: Paths,
  { real, notices }: { real: Env; notices: string[] },
  noCommands: string | undefined,
): Promise<Result<UserHook[], 'config'>> {
  const [own, inProject] = [join(acuvoHome(real), 'hooks.json'), join(paths.root, '.acuvo', 'hooks.json')];
  const shared = inProject !== own && existsSync(inProject) ? inProject : undefined;
  if (!shared && !existsSync(own)) return ok([]);
  if (!noCommands) return (await import('./config-hooks.ts')).readHooks({ own, shared }, paths, real, notices);
  notices.push(`No hook in hooks.json runs under ${noCommands}.`);
  return ok([]);
}

const fits = ({ event, matcher }: UserHook, { name, effect }: Tool): boolean =>
  event !== 'Stop' && (!matcher || matcher.test(name) || matcher.test(effect));

export function withHooks(hooks: readonly UserHook[], commands: CommandSettings, tool: Tool): Tool {
  const due = hooks.filter((hook) => fits(hook, tool));
  return due.length > 0 ? { ...tool, run: async (args) => (await runner()).runTool(due, commands, tool, args) } : tool;
}

/** A guard that names another agent's tool would otherwise guard nothing, unnoticed. MCP tools are not known yet. */
export function idleHooks(hooks: readonly UserHook[], tools: readonly Tool[]): string[] {
  return hooks.flatMap((hook) => {
    const source = hook.event === 'Stop' ? undefined : hook.matcher?.source.slice(4, -2);
    const idle = source && !/mcp|open_tools/.test(source) && !tools.some((tool) => fits(hook, tool));
    return idle ? [`The ${hook.event} matcher "${source}" fits no tool here. Try run_command, exec or write.`] : [];
  });
}

/** It comes before the verdict's hook, so that what a Stop hook changes is checked. */
export function stopHook(hooks: readonly UserHook[], commands: CommandSettings): Hook {
  const due = hooks.filter(({ event }) => event === 'Stop');
  let [handbacks, asked] = [0, false];
  let objection: string | undefined;
  const ask = async (reason: string): Promise<void> => {
    asked = true;
    if (due.length > 0) objection = await (await runner()).runStop(due, commands, reason, handbacks > 0);
  };
  return {
    beforeRound() {
      asked = false;
      return undefined;
    },
    async beforeFinish() {
      await ask('done');
      return objection && handbacks++ < MAX_HANDBACKS ? objection : undefined;
    },
    async beforeStop({ reason }) {
      if (!asked) await ask(reason);
      return objection && reason === 'done' ? { reason: 'blocked', detail: objection } : undefined;
    },
  };
}
