/** Assembles the tools of a run, and the workspace and command runner that they stand on. */
import type { Setup } from './agent-setup.ts';
import { spentUsd } from './budget-meter.ts';
import type { Recorder } from './checkpoint-recorder.ts';
import type { Background, ProcessKeeper } from './command-background-child.ts';
import type { CommandSettings } from './command-settings.ts';
import { FLAGS } from './config-flags.ts';
import { type Log, lastOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import type { Model, ToolCall } from './core-model.ts';
import type { Person } from './core-person.ts';
import { redact } from './core-redact.ts';
import { ok } from './core-result.ts';
import { foreignToProject } from './core-secret.ts';
import { mask, REDACTED } from './core-secret-mask.ts';
import type { Tool } from './core-tool.ts';
import { idleHooks, withHooks } from './hook-user.ts';
import type { MediaContext } from './media-context.ts';
import { chooseModel } from './model-choice.ts';
import { typedPorts } from './page-address.ts';
import { findSkills, type Skills } from './prompt-skills.ts';
import { askTool } from './tool-ask.ts';
import { codeOf, codeTools, reviewer } from './tool-code.ts';
import { type ApproveCommand, blockedTool, type CommandRunners, commandTool, type RunCommand } from './tool-command.ts';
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

/** Enough to run commands and to reach services, with no task or model. */
export interface Surroundings {
  setup: Setup;
  log: Log;
  signal: AbortSignal;
}

/** What comes with a one-shot's task. */
export interface Attachments {
  /** The user's own words, in which `@path` attaches a file. */
  mentionsIn: string;
  piped: string;
}

export interface Job extends Surroundings {
  /** The run's id. */
  id: string;
  /** What the run is listed as. */
  task: string;
  /** The model that looks at pictures, once the run has a connection. */
  visionModel?: Model | undefined;
  /** The model takes pictures itself, once the run has a connection. */
  sees?: boolean;
  /** The model is on somebody else's server, once the run has a connection. */
  hosted?: boolean;
  /** Is asked before edits, and about commands that need more than they would get unasked. */
  person?: Person | undefined;
  /** The run on whose behalf a helper or an attempt works. */
  parent?: Job;
  /** It is one turn of a live conversation. */
  inSession?: boolean;
  /** Keeps the background processes past the end of the run. A helper's are not kept. */
  keeper?: ProcessKeeper | undefined;
  attachments?: Attachments | undefined;
  /** Opens a run that has no instruction, in place of "go on". */
  note?: string;
  /** What is left to do of the reply that the run before was given. See `Turn`. */
  pendingCalls?: readonly ToolCall[] | undefined;
  /** What earlier runs changed, as it was before, where no checkpoint holds that. */
  earlierOriginals?: FileVersions | undefined;
  /** Why a mode rules a tool out, if it does. Asked again at every call. */
  bars?: ((tool: Tool) => string | undefined) | undefined;
  /** Puts the injection guard on a conversation's log. */
  guardLog?: ((log: Log) => void) | undefined;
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
  /** Stops what runs in the background, or leaves it to its keeper, and records what it changed. */
  stopBackground(): Promise<void>;
  /** Each file that the work has changed, as it was before. Unfinished runs of the same session count as this work. */
  originals(): Promise<FileVersions>;
}

const MAX_RESULT_CHARS = 52_000;
const MAX_OUTPUT_CHARS = 12_000;
const WARM_AFTER_MS = 50;
const MASKED_ADVICE = `${REDACTED} stands for a key that the file holds. Match only the text before or after it.`;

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
    log.record(({ type }) => {
      if (type === 'stop') recorder.close();
    });
    return recorder;
  };
  function recorder(): Promise<Recorder> {
    opened ??= open();
    return opened;
  }
  async function warm(): Promise<void> {
    const ready = await recorder();
    // The run may have ended while the recorder was loading.
    if (lastOf(log.events, 'stop')) ready.close();
    else ready.warm();
  }
  // The tree is looked at while the model thinks, but only once it is clear that the model is taking a while.
  let thinking: NodeJS.Timeout | undefined;
  log.record(({ type }) => {
    if (type === 'round' || type === 'reply' || type === 'stop') clearTimeout(thinking);
    if (type === 'round' && !setup.noCommands) thinking = setTimeout(warm, WARM_AFTER_MS);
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
      const { leaseWrites } = await import('./lease-paths.ts');
      const leased = leaseWrites(setup, log, ops);
      if (!leased.ok) return leased;
      if (person && setup.approvals.edits && ops.length > 0) {
        const { approveEdit } = await import('./agent-approve.ts');
        const refusal = await approveEdit(job, person, disk, ops);
        if (refusal) return refusal;
      }
      const changes = await recorder();
      return changes.apply(ops, () => disk.apply(ops));
    },
  };
}

/** Asks the person, if there is one and the command needs it. */
function approverOf(job: Job): ApproveCommand | undefined {
  const { person } = job;
  if (!person) return undefined;
  return async (asked) => {
    const { approveCommand } = await import('./agent-approve-command.ts');
    return approveCommand(job, person, asked);
  };
}

/** Call it before anything that shows what the project holds. A run that only answers never pays for the walk. */
export async function findSecrets({ setup, log }: Pick<Surroundings, 'setup' | 'log'>): Promise<void> {
  const { updateSecrets } = await import('./agent-secrets.ts');
  updateSecrets(setup, log);
}

/** A key that was copied into a log or a source file is still a key, whichever tool comes upon it. */
function withoutKeys(job: Job, tool: Tool): Tool {
  if (tool.effect === 'control') return tool;
  return {
    ...tool,
    async run(args) {
      await findSecrets(job);
      const result = await tool.run(args);
      // A command may have written a key, and printed it too.
      if (tool.effect === 'exec') {
        const { learnFromOutput } = await import('./agent-secrets.ts');
        await findSecrets(job);
        learnFromOutput(job.setup, result.ok ? result.value.text : result.message);
      }
      const keys = foreignToProject(job.setup.secrets);
      if (result.ok) return ok({ ...result.value, text: mask(result.value.text, keys) });
      const message = mask(result.message, keys);
      // A missed edit shows the closest lines, which would otherwise look just like what was asked for.
      return { ...result, message: message === result.message ? message : `${message}\n${MASKED_ADVICE}` };
    },
  };
}

/** What was stopped to make room for the tests is back before the model runs or calls anything. */
function withProcessesUp(keeper: ProcessKeeper | undefined, tool: Tool): Tool {
  if (!keeper || tool.effect !== 'exec') return tool;
  return {
    ...tool,
    async run(args) {
      await keeper.resume();
      return tool.run(args);
    },
  };
}

/** Runs commands and leaves no record of them, for judging work rather than doing it. */
export function bareCommands({ setup, log, signal }: Surroundings): CommandSettings {
  const { policy, secrets, limits } = setup;
  policy.sandbox?.follow(log);
  // Asked each time, as a package's list is known only once the project has been walked.
  const hasReadOnlyPaths = (): boolean => Boolean(policy.paths.settings.readOnlyPaths?.length);
  return {
    policy,
    log,
    signal,
    secrets,
    timeoutMs: limits.commandTimeoutMs,
    maxChars: () => MAX_OUTPUT_CHARS,
    spillFile: () => undefined,
    async around(command) {
      await findSecrets({ setup, log });
      const run = (): ReturnType<typeof command> => command(() => []);
      if (!hasReadOnlyPaths()) return ok(await run());
      const { guardCommand } = await import('./checkpoint-read-only.ts');
      return ok(await guardCommand(policy, log, run));
    },
    async guardProcess() {
      if (!hasReadOnlyPaths()) return () => {};
      const { guardProcess } = await import('./checkpoint-read-only.ts');
      return guardProcess(policy, log);
    },
  };
}

/** What pictures and speech may use in this run. Before a model is chosen, the unscaled budget holds. */
export function mediaContextOf(
  { setup, log, signal, visionModel, person }: Surroundings & Pick<Job, 'visionModel' | 'person'>,
  workspace: Workspace = diskWorkspace(),
): MediaContext {
  const { paths, model, limits, dryRun, offline, noCommands } = setup;
  const chosen = chooseModel(model);
  const endpoint = chosen.ok ? chosen.value.endpoint : null;
  const unscaledUsd = Math.min(limits.budgetUsd ?? FLAGS.budget.default, limits.budgetCapUsd);
  function remainingUsd(): number {
    const { limitUsd } = lastOf(log.events, 'model') ?? { limitUsd: unscaledUsd };
    return (limitUsd ?? Number.POSITIVE_INFINITY) - spentUsd(log.events);
  }
  const offlineFlag = offline ? '--sandbox offline' : undefined;
  return {
    paths,
    scope: setup.scope,
    workspace,
    log,
    signal,
    noCommands,
    person,
    env: model.env,
    uploads: dryRun ? '--dry-run' : offlineFlag,
    visionModel: dryRun ? undefined : visionModel,
    // Its routes for pictures and speech cannot be held to the hosts of a strict pin.
    router: endpoint?.providerRow.servesMedia && !endpoint.strictPin ? endpoint : undefined,
    refusal: (id) => model.refusal?.(id),
    remainingUsd,
  };
}

/** `own` takes the place of the tools with which a run plans and gives up. */
export function equip(job: Job, window: () => number, own?: Tool[]): Equipment {
  const { id, setup, log, signal } = job;
  const { paths, policy, limits, secrets, dryRun, noCommands } = setup;
  job.guardLog?.(log);
  const maxResultChars = (): number => Math.min(MAX_RESULT_CHARS, Math.floor(window() * 0.6));
  const recorder = lazyRecorder(job, () => background.children.some(({ exit }) => !exit));
  const context: ToolContext = { paths, workspace: workspaceFor(job, recorder), log, signal, dryRun, maxResultChars };
  const bare = bareCommands(job);
  const keeper = job.parent ? undefined : job.keeper;
  const commands: CommandSettings = {
    ...bare,
    maxChars: () => Math.min(MAX_OUTPUT_CHARS, maxResultChars()),
    spillFile: outputFiles(paths, id),
    canAsk: job.person !== undefined && policy.approved !== undefined && !setup.offline,
    freePort: keeper && ((output) => keeper.freePort(output)),
    async servers() {
      if (background.processes.length === 0) return [];
      const { ownPorts } = await import('./command-background.ts');
      return ownPorts(background);
    },
    async around(command) {
      const changes = await recorder();
      const ran = await changes.around((unsaved) => bare.around(() => command(unsaved)));
      return ran.ok ? ran.value : ran;
    },
  };
  const runCommand: RunCommand = async (text, request) => {
    const checks = await import('./check-run.ts');
    return checks.runCommand(text, request, commands);
  };

  const runOnOriginal: CommandRunners['runOnOriginal'] = async (text, request, keepsTests) => {
    const original = await import('./verdict-original.ts');
    return original.runOnOriginal(text, request, commands, await originals(), keepsTests);
  };
  const approve = approverOf(job);

  const background: Background = { commands, children: [], processes: keeper?.processes ?? [], keeper };

  async function stopBackground(): Promise<void> {
    if (background.children.length === 0) return;
    // From here on, a change that a kept process makes is nobody's work, and neither is one of the user's.
    background.children = background.children.filter(({ kept }) => !kept);
    await Promise.all(background.children.map((child) => child.stop()));
    const changes = await recorder();
    await changes.catchUp();
  }

  async function originals(): Promise<FileVersions> {
    const changes = await recorder();
    // Finished work is judged with nothing running, since a change after the findings would void them.
    const isFinished = lastOf(log.events, 'reply')?.message.calls.length === 0;
    if (isFinished) await keeper?.standAside();
    // Stopping catches up too.
    if (isFinished && background.children.length > 0) await stopBackground();
    else await changes.catchUp();
    if (job.earlierOriginals) return new Map([...changes.originals(), ...job.earlierOriginals]);
    const runs = lastOf(log.events, 'carried')?.runs;
    if (!runs) return changes.originals();
    const { carriedOriginals } = await import('./checkpoint-originals.ts');
    const earlier = await carriedOriginals(paths, policy.env, log.past, runs);
    return new Map([...changes.originals(), ...earlier]);
  }

  function barred(tool: Tool): string | undefined {
    const { name, effect, capability } = tool;
    if (effect !== 'control' && !setup.allowsTool(name)) return "the administrator's policy does not allow it.";
    if (dryRun && capability === 'memory') return 'the memory is not changed under --dry-run.';
    if (paths.root !== setup.live.root && capability === 'memory')
      return 'the memory is not changed from a throw-away copy.';
    if (effect === 'exec' && noCommands) return `nothing can be run under ${noCommands}.`;
    const onlyInforms = effect === 'read' || effect === 'network';
    if (onlyInforms && limits.maxRounds === 1) return 'there is no later round in which to see its result.';
    return job.bars?.(tool);
  }
  const skills = findSkills(setup.live, policy.env);
  const approver = (): Person | undefined => (setup.approvals.edits ? job.person : undefined);
  const steering = own ?? [
    blockedTool(),
    ...(job.person?.ask ? [askTool(job.person.ask)] : []),
    ...planTools(log),
    ...acceptanceTools(log, policy, runCommand),
    sessionsTool(paths, id, secrets),
    ...notesTools({
      paths: setup.live,
      maxResultChars,
      secrets,
      approver,
      skills: skills.skills.filter(({ manual, folder }) => !manual || folder),
    }),
    ...mediaTools(mediaContextOf(job, context.workspace), maxResultChars),
    ...gitTools(commands, setup.offline, originals),
    ...documentTools(context, mediaContextOf(job, context.workspace)),
    ...(setup.offline ? [] : [webTool(context, policy.env)]),
  ];
  const code = codeOf(context, policy, setup.runsChecks && setup.allowsTool('check_types'), job.person !== undefined);
  const tools = [
    ...readTools(context),
    ...writeTools(context, reviewer(code)),
    commandTool({ runCommand, runOnOriginal, approve }),
    ...processTools(background, approve),
    ...jsTools(background),
    pageTool({
      background,
      env: setup.model.env,
      offline: setup.offline,
      namedPorts: () => typedPorts((job.parent ?? job).log),
      person: job.person,
      sees: job.sees,
    }),
    ...codeTools(code),
    ...steering,
    ...(job.tools ?? []),
  ];
  const usableGroups = new Set(tools.filter((tool) => !barred(tool)).map((tool) => tool.group));
  for (const group of usableGroups) {
    if (group?.wanted?.test(job.task)) log.add({ type: 'group', name: group.name });
  }
  const late = own ? [] : mcpGroups(setup, { ...context, person: job.person, around: commands.around });
  if (!own && log.past.length === 0)
    for (const text of idleHooks(setup.hooks, tools)) log.add({ type: 'notice', text });
  const hooked = (tool: Tool): Tool =>
    withoutKeys(job, withHooks(setup.hooks, commands, withProcessesUp(keeper, tool)));
  return {
    context,
    commands,
    background,
    skills,
    recorder,
    stopBackground,
    originals,
    toolbox: createToolbox(tools, log, barred, { late, wrap: hooked, fixedList: job.hosted, window, maxResultChars }),
  };
}
