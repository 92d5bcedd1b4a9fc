/** Puts the user's hooks around a run's tools and its ending. This much is loaded by every run. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandSettings } from './command-settings.ts';
import type { UserHook } from './config-hooks.ts';
import type { Env } from './core-env.ts';
import type { StopReason } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import type { Tool } from './core-tool.ts';
import { acuvoHome } from './sys-folders.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';

const MAX_HANDBACKS = 3;

/** `noCommands` names the flag under which nothing may run, if there is one. */
export async function findHooks(
  paths: Paths,
  { commandEnv, notices }: { commandEnv: Env; notices: string[] },
  noCommands: string | undefined,
): Promise<Result<UserHook[], 'config'>> {
  const own = join(acuvoHome(commandEnv), 'hooks.json');
  const inProject = join(paths.root, '.acuvo', 'hooks.json');
  // In the home folder, the project's file and the user's are one.
  const shared = inProject !== own && existsSync(inProject) ? inProject : undefined;
  if (!shared && !existsSync(own)) return ok([]);
  if (noCommands) {
    notices.push(`No hook in hooks.json runs under ${noCommands}.`);
    return ok([]);
  }
  const { readHooks } = await import('./config-hooks.ts');
  return readHooks({ own, shared }, paths, commandEnv, notices);
}

const appliesTo = ({ event, matcher }: UserHook, { name, effect }: Tool): boolean =>
  event !== 'Stop' && (!matcher || matcher.test(name) || matcher.test(effect));

export function withHooks(hooks: readonly UserHook[], commands: CommandSettings, tool: Tool): Tool {
  const due = hooks.filter((hook) => appliesTo(hook, tool));
  if (due.length === 0) return tool;
  return {
    ...tool,
    async run(args) {
      const { runTool } = await import('./hook-user-run.ts');
      return runTool(due, commands, tool, args);
    },
  };
}

/** The matcher as the user wrote it, without the anchors that `readHooks` puts around it. */
const writtenMatcher = (matcher: RegExp): string => matcher.source.slice('^(?:'.length, -')$'.length);

/** A notice for each matcher that fits no tool. A guard that names another agent's tool would guard nothing, unnoticed. */
export function idleHooks(hooks: readonly UserHook[], tools: readonly Tool[]): string[] {
  return hooks.flatMap((hook) => {
    if (hook.event === 'Stop' || !hook.matcher) return [];
    const matcher = writtenMatcher(hook.matcher);
    // The toolbox adds these tools later.
    const mayFitLater = /mcp|open_tools/.test(matcher);
    if (mayFitLater || tools.some((tool) => appliesTo(hook, tool))) return [];
    return [`The ${hook.event} matcher "${matcher}" fits no tool here. Try run_command, exec or write.`];
  });
}

/** It comes before the verdict's hook, so that what a Stop hook changes is checked. */
export function stopHook(hooks: readonly UserHook[], commands: CommandSettings): Hook {
  const due = hooks.filter(({ event }) => event === 'Stop');
  let handbacks = 0;
  let askedThisRound = false;
  let objection: string | undefined;
  let remark: string | undefined;
  const remarksTold = new Set<string | undefined>();

  async function ask(reason: StopReason): Promise<void> {
    askedThisRound = true;
    if (due.length === 0) return;
    const { runStop } = await import('./hook-user-run.ts');
    const answers = await runStop(due, commands, { reason, handedBack: handbacks > 0 });
    objection = answers.objection;
    remark = remarksTold.has(answers.remark) ? undefined : answers.remark;
  }

  return {
    beforeRound() {
      askedThisRound = false;
      return undefined;
    },
    async beforeFinish() {
      await ask('done');
      const said = [objection, remark].filter(Boolean).join('\n');
      if (!said || handbacks >= MAX_HANDBACKS) return undefined;
      handbacks++;
      remarksTold.add(remark);
      return said;
    },
    async beforeStop({ reason }) {
      if (!askedThisRound) await ask(reason);
      return objection && reason === 'done' ? { reason: 'blocked', detail: objection } : undefined;
    },
  };
}
