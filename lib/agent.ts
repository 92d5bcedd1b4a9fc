/** Assembles a run: which model, workspace, tools and hooks, in which order. */
import type { Setup } from './agent-setup.ts';
import { ASSUMED_PRICE, createMeter, scaleBudget } from './budget-meter.ts';
import { describePolicy } from './command-policy.ts';
import type { CommandSettings } from './command-session.ts';
import { FLAGS } from './config-flags.ts';
import type { Log, Stop } from './core-event.ts';
import type { ModelInfo, ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import type { Tool } from './core-tool.ts';
import { budgetHook, roundsHook, singleRoundHook } from './hook-limits.ts';
import { newProjectHook } from './hook-new-project.ts';
import { repeatHook } from './hook-repeat.ts';
import { verifyHook } from './hook-verify.ts';
import type { Connection } from './model-connect.ts';
import { systemPrompt } from './prompt-system.ts';
import { followConversation } from './session-history.ts';
import { blockedTool, commandTool, type RunCommand } from './tool-command.ts';
import type { ToolContext } from './tool-context.ts';
import { namedFiles, readTools } from './tool-read.ts';
import { writeTools } from './tool-write.ts';
import { runTurn } from './turn-loop.ts';
import { createToolbox, type Toolbox } from './turn-toolbox.ts';
import { trackChanges } from './workspace-changes.ts';
import { dryWorkspace } from './workspace-dry.ts';
import { diskWorkspace } from './workspace-files.ts';
import { outputFiles } from './workspace-store.ts';

export interface Job {
  id: string;
  setup: Setup;
  log: Log;
  signal: AbortSignal;
}

const MAX_RESULT_CHARS = 52_000;
const MAX_OUTPUT_CHARS = 12_000;

function ceiling({ setup, log }: Job, { id, price }: ModelInfo): number {
  const { budgetUsd, budgetCapUsd } = setup.limits;
  const limit = Math.min(budgetUsd ?? scaleBudget(FLAGS.budget.default, price), budgetCapUsd);
  if (budgetUsd === undefined && limit > FLAGS.budget.default) {
    const assumed = `an assumed ${formatUsd(ASSUMED_PRICE.input * 1e6)} per million prompt tokens`;
    log.add({
      type: 'notice',
      text: `Budget ${formatUsd(limit)}, scaled to ${price ? `the price of ${id}` : assumed}. Set your own with --budget.`,
    });
  }
  return limit;
}

/** The tools of a run, and the parts that they stand on. */
export function equip(
  { id, setup, log, signal }: Job,
  window: () => number,
): { context: ToolContext; runCommand: RunCommand; toolbox: Toolbox } {
  const { paths, policy, limits, secrets, dryRun, noCommands } = setup;
  const room = (): number => Math.min(MAX_RESULT_CHARS, Math.floor(window() * 0.6));
  const workspace = trackChanges(dryRun ? dryWorkspace(diskWorkspace()) : diskWorkspace(), log);
  const context: ToolContext = { paths, workspace, log, signal, dryRun, room };
  const commands: CommandSettings = {
    policy,
    log,
    signal,
    secrets,
    timeoutMs: limits.commandTimeoutMs,
    maxChars: () => Math.min(MAX_OUTPUT_CHARS, room()),
    spillFile: outputFiles(paths, id),
  };
  const runCommand: RunCommand = async (text, request) =>
    (await import('./command-session.ts')).runCommand(text, request, commands);

  function barred({ effect }: Tool): string | undefined {
    if (effect === 'exec' && noCommands) return `nothing can be run under ${noCommands}.`;
    return effect === 'read' && limits.maxRounds === 1
      ? 'there is no later round in which to see its result.'
      : undefined;
  }
  const tools = [...readTools(context), ...writeTools(context), commandTool(runCommand), blockedTool()];
  return { context, runCommand, toolbox: createToolbox(tools, log, barred) };
}

export function runAgent(job: Job, connection: Connection, task: string): Promise<Stop> {
  const { id, setup, log, signal } = job;
  const { paths, limits, noCommands } = setup;
  const info = connection.model.info();
  const meter = createMeter(connection.model, log, ceiling(job, info));
  const limitUsd = Number.isFinite(meter.limitUsd) ? meter.limitUsd : null;
  log.add({
    type: 'model',
    model: info.id,
    window: info.window,
    pin: connection.pin,
    limitUsd,
    maxRounds: limits.maxRounds,
  });

  const { context, runCommand, toolbox } = equip(job, () => connection.model.info().window);
  const singleRound = limits.maxRounds === 1;
  const prompt = systemPrompt({
    paths,
    window: info.window,
    singleRound,
    commands: noCommands ? undefined : describePolicy(setup.policy),
  });
  for (const text of prompt.notices) log.add({ type: 'notice', text });
  log.add({ type: 'system', text: prompt.text });
  log.add({ type: 'user', from: 'user', text: singleRound ? [task, ...namedFiles(context, task)].join('\n\n') : task });

  const conversation = followConversation(log);
  const request = (): ModelRequest => ({
    ...conversation,
    sessionId: id,
    tools: toolbox.offered(),
    maxTokens: limits.maxTokens,
  });
  const hooks = [
    roundsHook(log, limits.maxRounds),
    budgetHook(meter, request),
    singleRound ? singleRoundHook(log) : repeatHook(log),
    verifyHook(log, runCommand, signal),
    ...(setup.dryRun ? [] : [newProjectHook(paths, log)]),
  ];
  return runTurn({ model: meter.model, log, toolbox, hooks, signal, request });
}
