/** Assembles the tools of a run, and the workspace and command runner that they stand on. */
import type { Setup } from './agent-setup.ts';
import { spentUsd } from './budget-meter.ts';
import type { Recorder } from './checkpoint-recorder.ts';
import type { Background } from './command-background-child.ts';
import type { CommandSettings } from './command-settings.ts';
import { FLAGS } from './config-flags.ts';
import { type Log, lastOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import type { Model } from './core-model.ts';
import type { Person } from './core-person.ts';
import { redact } from './core-redact.ts';
import { ok } from './core-result.ts';
import { changesMemory, type Tool } from './core-tool.ts';
import { idleHooks, withHooks } from './hook-user.ts';
import type { MediaContext } from './media-context.ts';
import { chooseModel } from './model-choice.ts';
import { findSkills, type Skills } from './prompt-skills.ts';
import { askTool } from './tool-ask.ts';
import { codeOf, codeTools, reviewer } from './tool-code.ts';
import { blockedTool, commandTool, type RunCommand } from './tool-command.ts';
import type { ToolContext } from './tool-context.ts';
import { documentTools } from './tool-documents.ts';
import { gitTools } from './tool-git.ts';
import { jsTools } from './tool-js.ts';
import { mcpGroups } from './tool-mcp.ts';
import { mediaTools } from './tool-media.ts';
import { notesTools } from './tool-notes.ts';
import { pageTool } from './tool-page.ts';
import { acceptanceTools, planTools } from './tool-plan.ts';
import { processTools } from './tool-process.ts';
import { readTools } from './tool-read.ts';
import { sessionsTool } from './tool-sessions.ts';
import { webTool } from './tool-web.ts';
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
  /** The model that looks at pictures, once the run has a connection. */
  visionModel?: Model | undefined;
  person?: Person | undefined;
  /** The run on whose behalf a helper or an attempt works. */
  parent?: Job;
  /** It is one turn of a live conversation. */
  inSession?: boolean;
  /** Opens a run that has no instruction, in place of "go on". */
  note?: string;
  /** Why a mode rules a tool out, if it does. Asked again at every call. */
  bars?: ((tool: Tool) => string | undefined) | undefined;
  /** Puts the injection guard on a conversation's log. */
  watch?: ((log: Log) => void) | undefined;
  /** A mode's own tools, beside the usual ones. */
  tools?: readonly Tool[] | undefined;
}

export interface Equipment {
  context: ToolContext;
  toolbox: Toolbox;
  commands: CommandSettings;
  background: Background;
  skills: Skills;
  recorder(): Promise<Recorder>;
  /** Stops what runs in the background, and records what it changed. */
  rest(): Promise<void>;
  /** Each file that the work has changed, as it was before. Unfinished runs of the same session count as this work. */
  originals(): Promise<FileVersions>;
}

const MAX_RESULT_CHARS = 52_000;
const MAX_OUTPUT_CHARS = 12_000;
const WARM_AFTER_MS = 50;

/** Loaded on first use: a run that only reads never pays for it. */
function lazyRecorder({ id, task, setup, log }: Job, busy: () => boolean): () => Promise<Recorder> {
  let opened: Promise<Recorder> | undefined;
  const open = async (): Promise<Recorder> => {
    const { openRecorder } = await import('./checkpoint-recorder.ts');
    const recorder = openRecorder({
      paths: setup.paths,
      log,
      id,
      task: redact(task.slice(0, 2000), setup.secrets),
      env: setup.policy.env,
      keep: setup.keeps.checkpoint,
      busy,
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

function workspaceFor(job: Job, recorder: () => Promise<Recorder>): Workspace {
  const { setup, log, person } = job;
  const disk = diskWorkspace();
  if (setup.dryRun) return dryWorkspace(disk, log);
  return {
    ...disk,
    async apply(ops) {
      const leased = (await import('./lease-paths.ts')).leaseWrites(setup, log, ops);
      if (!leased.ok) return leased;
      const asked = person && setup.approvals.edits && ops.length > 0;
      const refusal = asked && (await (await import('./agent-approve.ts')).approveEdit(job, person, disk, ops));
      return refusal || (await recorder()).apply(ops, () => disk.apply(ops));
    },
  };
}

/** Turns the validator's refusal of the tool's `command` into a question. */
function askingFirst(job: Job, tool: Tool): Tool {
  const { person } = job;
  if (!person || !('command' in tool.fields)) return tool;
  return {
    ...tool,
    run: async (args) =>
      (await (await import('./agent-approve.ts')).approveCommand(job, person, String(args.command))) ?? tool.run(args),
  };
}

/** Runs commands and leaves no record of them, for judging work rather than doing it. */
export function bareCommands({ setup: { policy, secrets, limits }, log, signal }: Job): CommandSettings {
  policy.sandbox?.follow(log);
  const guarded = (policy.paths.settings.readOnlyPaths?.length ?? 0) > 0;
  const around: CommandSettings['around'] = async (command) =>
    ok(await (guarded ? (await import('./command-guard.ts')).guardReadOnly(policy, log, command) : command()));
  return {
    policy,
    log,
    signal,
    secrets,
    around,
    timeoutMs: limits.commandTimeoutMs,
    maxChars: () => MAX_OUTPUT_CHARS,
    spillFile: () => undefined,
  };
}

/** What pictures and speech may use in this run. Before a model is chosen, the unscaled budget holds. */
export function mediaContextOf(
  { setup, log, signal, visionModel }: Omit<Job, 'id' | 'task'>,
  workspace = diskWorkspace(),
): MediaContext {
  const { paths, model, limits, dryRun, offline, noCommands } = setup;
  const chosen = chooseModel(model);
  const endpoint = chosen.ok ? chosen.value.endpoint : null;
  const early = { limitUsd: Math.min(limits.budgetUsd ?? FLAGS.budget.default, limits.budgetCapUsd) };
  return {
    paths,
    scope: setup.scope,
    workspace,
    log,
    signal,
    noCommands,
    env: model.env,
    uploads: dryRun ? '--dry-run' : offline ? '--sandbox offline' : undefined,
    visionModel: dryRun ? undefined : visionModel,
    router: endpoint?.provider === 'openrouter' ? endpoint : undefined,
    refusal: (id) => model.refusal?.(id),
    remainingUsd: () => ((lastOf(log.events, 'model') ?? early).limitUsd ?? Infinity) - spentUsd(log.events),
  };
}

/** `own` takes the place of the tools with which a run plans and gives up. */
export function equip(job: Job, window: () => number, own?: Tool[]): Equipment {
  const { id, setup, log, signal } = job;
  const { paths, policy, limits, secrets, dryRun, noCommands } = setup;
  job.watch?.(log);
  const room = (): number => Math.min(MAX_RESULT_CHARS, Math.floor(window() * 0.6));
  const recorder = lazyRecorder(job, () => background.children.some(({ exit }) => !exit));
  const context: ToolContext = { paths, workspace: workspaceFor(job, recorder), log, signal, dryRun, room };
  const bare = bareCommands(job);
  const commands: CommandSettings = {
    ...bare,
    maxChars: () => Math.min(MAX_OUTPUT_CHARS, room()),
    spillFile: outputFiles(paths, id),
    async around(command) {
      const ran = await (await recorder()).around(() => bare.around(command));
      return ran.ok ? ran.value : ran;
    },
  };
  const runCommand: RunCommand = async (text, request) =>
    (await import('./check-run.ts')).runCommand(text, request, commands);

  const background: Background = { commands, children: [] };

  async function rest(): Promise<void> {
    if (background.children.length === 0) return;
    await Promise.all(background.children.map((child) => child.stop()));
    await (await recorder()).catchUp();
  }

  async function originals(): Promise<FileVersions> {
    // Finished work is judged on a tree at rest, since a change after the findings would void them.
    if (lastOf(log.events, 'reply')?.message.calls.length === 0) await rest();
    else await (await recorder()).catchUp();
    const runs = lastOf(log.events, 'carried')?.runs;
    const earlier = runs
      ? await (await import('./checkpoint-originals.ts')).storedOriginals(paths, policy.env, runs)
      : [];
    return new Map([...(await recorder()).originals(), ...earlier]);
  }

  function barred(tool: Tool): string | undefined {
    const { name, effect } = tool;
    if (effect !== 'control' && !setup.allowsTool(name)) return "the administrator's policy does not allow it.";
    if (dryRun && changesMemory(name)) return 'the memory is not changed under --dry-run.';
    if (paths.root !== setup.live.root && changesMemory(name))
      return 'the memory is not changed from a throw-away copy.';
    if (effect === 'exec' && noCommands) return `nothing can be run under ${noCommands}.`;
    return (effect === 'read' || effect === 'network') && limits.maxRounds === 1
      ? 'there is no later round in which to see its result.'
      : job.bars?.(tool);
  }
  const skills = findSkills(setup.live, policy.env);
  const approver = (): Person | undefined => (setup.approvals.edits ? job.person : undefined);
  const steering = own ?? [
    blockedTool(),
    ...(job.person?.ask ? [askTool(job.person.ask)] : []),
    ...planTools(log),
    ...acceptanceTools(log, policy, runCommand),
    sessionsTool(paths, id, secrets),
    ...notesTools({ paths: setup.live, room, secrets, approver, skills: skills.skills }),
    ...mediaTools(mediaContextOf(job, context.workspace), room),
    ...gitTools(commands, setup.offline),
    ...documentTools(context, mediaContextOf(job, context.workspace)),
    ...(setup.offline ? [] : [webTool(context, policy.env)]),
  ];
  const code = codeOf(context, policy, setup.runsChecks && setup.allowsTool('check_types'), job.person !== undefined);
  const tools = [
    ...readTools(context),
    ...writeTools(context, reviewer(code)),
    ...[commandTool(runCommand), ...processTools(background)].map((tool) => askingFirst(job, tool)),
    ...jsTools(background),
    pageTool(background, { env: setup.model.env, offline: setup.offline }),
    ...codeTools(code),
    ...steering,
    ...(job.tools ?? []),
  ];
  for (const group of new Set(tools.map((tool) => (barred(tool) ? undefined : tool.group))))
    if (group?.wanted?.test(job.task)) log.add({ type: 'group', name: group.name });
  const late = own ? [] : mcpGroups(setup, { ...context, person: job.person, around: commands.around });
  if (!own && log.past.length === 0)
    for (const text of idleHooks(setup.hooks, tools)) log.add({ type: 'notice', text });
  const hooked = (tool: Tool): Tool => withHooks(setup.hooks, commands, tool);
  return {
    context,
    commands,
    background,
    skills,
    recorder,
    rest,
    originals,
    toolbox: createToolbox(tools, log, barred, late, hooked),
  };
}
