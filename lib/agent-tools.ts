/** Assembles the tools of a run, and the workspace and command runner that they stand on. */
import type { Setup } from './agent-setup.ts';
import type { Recorder } from './checkpoint-recorder.ts';
import type { CommandSettings } from './command-session.ts';
import type { Log } from './core-event.ts';
import type { Tool } from './core-tool.ts';
import { blockedTool, commandTool, type RunCommand } from './tool-command.ts';
import type { ToolContext } from './tool-context.ts';
import { readTools } from './tool-read.ts';
import { sessionsTool } from './tool-sessions.ts';
import { writeTools } from './tool-write.ts';
import { createToolbox, type Toolbox } from './turn-toolbox.ts';
import { dryWorkspace } from './workspace-dry.ts';
import { diskWorkspace, type Workspace } from './workspace-files.ts';
import { outputFiles } from './workspace-store.ts';

export interface Job {
  id: string;
  task: string;
  setup: Setup;
  log: Log;
  signal: AbortSignal;
}

export interface Equipment {
  context: ToolContext;
  runCommand: RunCommand;
  toolbox: Toolbox;
  /** Loaded on first use: a run that only reads never pays for it. */
  recorder(): Promise<Recorder>;
}

const MAX_RESULT_CHARS = 52_000;
const MAX_OUTPUT_CHARS = 12_000;
const WARM_AFTER_MS = 50;

function lazyRecorder({ id, task, setup, log }: Job): Equipment['recorder'] {
  let opened: Promise<Recorder> | undefined;
  const open = async (): Promise<Recorder> => {
    const { openRecorder } = await import('./checkpoint-recorder.ts');
    const recorder = openRecorder({
      paths: setup.paths,
      log,
      id,
      task,
      env: setup.policy.env,
      keep: setup.keeps.checkpoint,
    });
    log.record(({ type }) => type === 'stop' && recorder.close());
    return recorder;
  };
  const recorder = (): Promise<Recorder> => (opened ??= open());
  // The tree is looked at while the model thinks, but only once it is clear that the model is taking a while.
  let thinking: NodeJS.Timeout | undefined;
  log.record(({ type }) => {
    if (type === 'round' || type === 'reply' || type === 'stop') clearTimeout(thinking);
    if (type === 'round' && !setup.noCommands)
      thinking = setTimeout(async () => (await recorder()).warm(), WARM_AFTER_MS);
  });
  return recorder;
}

function workspaceFor({ setup, log }: Job, recorder: Equipment['recorder']): Workspace {
  const disk = diskWorkspace();
  if (setup.dryRun) return dryWorkspace(disk, log);
  return { ...disk, apply: async (ops) => (await recorder()).apply(ops, () => disk.apply(ops)) };
}

export function equip(job: Job, window: () => number): Equipment {
  const { id, setup, log, signal } = job;
  const { paths, policy, limits, secrets, dryRun, noCommands } = setup;
  const room = (): number => Math.min(MAX_RESULT_CHARS, Math.floor(window() * 0.6));
  const recorder = lazyRecorder(job);
  const context: ToolContext = { paths, workspace: workspaceFor(job, recorder), log, signal, dryRun, room };
  const commands: CommandSettings = {
    policy,
    log,
    signal,
    secrets,
    timeoutMs: limits.commandTimeoutMs,
    maxChars: () => Math.min(MAX_OUTPUT_CHARS, room()),
    spillFile: outputFiles(paths, id),
    around: async (command) => (await recorder()).around(command),
  };
  const runCommand: RunCommand = async (text, request) =>
    (await import('./command-session.ts')).runCommand(text, request, commands);

  function barred({ effect }: Tool): string | undefined {
    if (effect === 'exec' && noCommands) return `nothing can be run under ${noCommands}.`;
    return effect === 'read' && limits.maxRounds === 1
      ? 'there is no later round in which to see its result.'
      : undefined;
  }
  const tools = [
    ...readTools(context),
    ...writeTools(context),
    commandTool(runCommand),
    blockedTool(),
    sessionsTool(paths, id, secrets),
  ];
  return { context, runCommand, recorder, toolbox: createToolbox(tools, log, barred) };
}
