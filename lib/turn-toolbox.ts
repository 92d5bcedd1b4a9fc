/** Which tools a run has, which of them are offered so far, and which one a call means. */
import { allOf, type Log, type RunEvent, wholeSession } from './core-event.ts';
import type { ToolSpec } from './core-model.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { foldName, jsonSchema, text } from './core-schema.ts';
import { clip, editDistance } from './core-text.ts';
import { estimatePart } from './core-tokens.ts';
import {
  bareName,
  type Capability,
  defineTool,
  type LateGroup,
  type LoadedGroup,
  type Tool,
  type ToolGroup,
  type ToolOutput,
} from './core-tool.ts';
import { describeTools, USE_TOOL } from './model-use-tool.ts';

export interface Toolbox {
  /** The model's list. Opened groups come last, in the order of opening, so that earlier schemas keep their bytes. */
  offered(): ToolSpec[];
  /** Every name by which a permitted tool can be called, offered or not. */
  readonly names: string[];
  /** The permitted tools, offered or not. */
  permitted(): Tool[];
  /** Whether a permitted tool has this capability. */
  has(capability: Capability): boolean;
  /** The tool that a call means, also when its name is slightly wrong. It may be barred. */
  find(name: string): Result<Tool>;
  /** Why this run may not use the tool, if it may not. */
  barred(tool: Tool): string | undefined;
  /** Opens the late groups that these calls are meant for. If one fails, `find` says why. */
  openFor(calls: readonly string[]): Promise<void>;
  /** Loads the late groups that the session has had open, and describes those that were opened for this run unlisted. */
  restore(): Promise<void>;
}

export interface ToolboxOptions {
  late?: readonly LateGroup[];
  /** Goes round every tool, late ones and `open_tools` included. */
  wrap?(tool: Tool): Tool;
  /** The list stays as it was at the session's start. A group that is opened later is reached through `use_tool`. */
  fixedList?: boolean | undefined;
  /** The model's window, in tokens. */
  window?(): number;
  maxResultChars?(): number;
}

/** The share of the window that the schemas of late groups may take. A group beyond it is reached through `use_tool`. */
const LATE_SCHEMAS_SHARE = 0.4;
const unlimited = (): number => Number.POSITIVE_INFINITY;

function groupNamesIn(events: readonly RunEvent[]): string[] {
  return [...new Set(allOf(events, 'group').map(({ name }) => name))];
}

const namesOf = (tool: Tool): string[] => [tool.name, ...(tool.aliases ?? [])];

/** Finds the tool behind a decorated name, another spelling such as `ReadFile`, or a slipped letter. */
function repairName(sent: string, tools: readonly Tool[]): Tool | undefined {
  // A server that repeats the name in every chunk leaves it doubled.
  const name = foldName(bareName(sent)).replace(/^(.{4,}?)\1+$/, '$1');
  const spelled = tools.find((tool) => namesOf(tool).map(foldName).includes(name));
  if (spelled) return spelled;
  // Among names that are not ours, one letter may be all that tells `get_x` from `set_x`.
  const ours = tools.filter((tool) => !tool.schema);
  const close = ours.filter(
    (tool) => editDistance(name, foldName(tool.name)) <= 2 && name.slice(0, 2) === tool.name.slice(0, 2),
  );
  return close.length === 1 ? close[0] : undefined;
}

/** Stands for all of a late group's tools when asking whether they are barred. */
function placeholderFor(group: LateGroup): Tool {
  const { name, effect, capability } = group;
  return {
    name: `${name}__*`,
    description: '',
    fields: {},
    effect,
    capability,
    group,
    title: () => name,
    run: () => fail('unknown-tool', `Open ${name} first.`),
  };
}

class RunToolbox implements Toolbox {
  readonly barred: Toolbox['barred'];
  readonly #log: Log;
  readonly #lateGroups: readonly LateGroup[];
  readonly #wrap: (tool: Tool) => Tool;
  readonly #window: () => number;
  readonly #maxResultChars: () => number;
  /** Present when the list never changes. */
  readonly #fixedList: ToolSpec[] | undefined;
  /** The groups that were opened for this run's task, and of which the model has yet to hear. */
  #untoldGroups: string[];
  /** The tools that are known from the start. */
  readonly #given: Tool[];
  /** Those of them that are in a group, and a placeholder for each late group. */
  readonly #grouped: Tool[];
  readonly #loads = new Map<LateGroup, Result<LoadedGroup>>();
  readonly #specs = new Map<Tool, ToolSpec>();
  /** `open_tools`. It is replaced whenever its list of groups changes. */
  #opener: Tool;

  constructor(given: readonly Tool[], log: Log, barred: Toolbox['barred'], options: ToolboxOptions) {
    const { late = [], wrap = (tool: Tool): Tool => tool, window = unlimited, maxResultChars = unlimited } = options;
    this.#window = window;
    this.#maxResultChars = maxResultChars;
    this.barred = barred;
    this.#log = log;
    this.#lateGroups = late;
    this.#wrap = wrap;
    this.#given = given.map((tool) => wrap(tool));
    this.#grouped = [...this.#given.filter((tool) => tool.group), ...late.map(placeholderFor)];
    this.#opener = wrap(
      defineTool({
        name: 'open_tools',
        description: 'Get more tools.',
        effect: 'control',
        fields: { group: text('name') },
        title: ({ group }) => `open ${group} tools`,
        run: ({ group }) => this.#open(group),
      }),
    );
    const session = wholeSession(log);
    const firstRound = session.findIndex(({ type }) => type === 'round');
    const atStart = groupNamesIn(firstRound < 0 ? session : session.slice(0, firstRound));
    // Taken before any mode bars tools for a while, as a planning pass does.
    this.#fixedList = options.fixedList ? [...this.#listOf(atStart), USE_TOOL] : undefined;
    this.#untoldGroups = groupNamesIn(log.events).filter((name) => !groupNamesIn(log.past).includes(name));
  }

  /** The same object every round, so that its size is measured once. */
  #specOf(tool: Tool): ToolSpec {
    const { name, description, schema, fields } = tool;
    const spec = this.#specs.get(tool) ?? {
      name,
      description,
      parameters: schema ?? jsonSchema(fields),
      ...(schema && { foreign: true }),
    };
    this.#specs.set(tool, spec);
    return spec;
  }

  /** The groups that have a tool which is not barred just now. */
  #openableGroups(): ToolGroup[] {
    const groups = new Map<string, ToolGroup>();
    for (const tool of this.#grouped)
      if (tool.group && !groups.has(tool.group.name) && !this.barred(tool)) groups.set(tool.group.name, tool.group);
    return [...groups.values()];
  }

  /** Every tool that is known so far, barred or not. */
  #known(): Tool[] {
    const loaded = [...this.#loads.values()].flatMap((load) => (load.ok ? load.value.tools : []));
    const groups = this.#openableGroups().map(({ name, about }) => `${name} (${about})`);
    const description = `Get more tools. Groups: ${groups.join(', ')}.`;
    if (description !== this.#opener.description) this.#opener = { ...this.#opener, description };
    return [...this.#given, ...(groups.length > 0 ? [this.#opener] : []), ...loaded];
  }

  #openedGroupNames(): string[] {
    return groupNamesIn(wholeSession(this.#log));
  }

  #specsIn(group: string | undefined): ToolSpec[] {
    const tools = this.permitted().filter((tool) => tool.group?.name === group);
    return tools.map((tool) => this.#specOf(tool));
  }

  #listOf(groups: readonly string[]): ToolSpec[] {
    return [undefined, ...groups].flatMap((group) => this.#specsIn(group));
  }

  /** The opened groups, without the late ones whose schemas would leave the conversation too little of the window. */
  #fittingGroups(): string[] {
    let tokensLeft = this.#window() * LATE_SCHEMAS_SHARE;
    return this.#openedGroupNames().filter((name) => {
      if (!this.#lateGroups.some((group) => group.name === name)) return true;
      const size = this.#specsIn(name).reduce((sum, spec) => sum + estimatePart(spec), 0);
      if (size > tokensLeft) return false;
      tokensLeft -= size;
      return true;
    });
  }

  /** How to call those of `specs` that are not in the model's list. Empty if all are. */
  #howToCall(specs: readonly ToolSpec[]): string {
    const offered = this.offered();
    const unlisted = specs.filter((spec) => !offered.includes(spec));
    if (unlisted.length === 0) return '';
    return `Call these through ${USE_TOOL.name}:\n${describeTools(unlisted, this.#maxResultChars() / 2)}`;
  }

  /** For a model that gave `open_tools` the name of one tool. */
  #describeOne(name: string): Result<ToolOutput> | undefined {
    const tool = this.permitted().find((each) => each.name === name);
    if (!tool) return undefined;
    const text = clip(describeTools([this.#specOf(tool)], unlimited()), this.#maxResultChars());
    return ok({ text, summary: name });
  }

  #lateGroupOf(call: string): LateGroup | undefined {
    return this.#lateGroups.find((group) => call.includes(`${group.name}__`));
  }

  async #load(group: LateGroup): Promise<Result<LoadedGroup>> {
    const load = await group.load().catch((error) => fail('crashed', `${group.name}: ${errorMessage(error)}`));
    const { capability } = group;
    if (load.ok) load.value.tools = load.value.tools.map((tool) => this.#wrap({ ...tool, group, capability }));
    this.#loads.set(group, load);
    return load;
  }

  async #open(sent: string): Promise<Result<ToolOutput>> {
    const asked = sent.trim().toLowerCase();
    const groups = this.#openableGroups();
    const group = groups.find(({ name }) => name === asked) ?? groups.find(({ name }) => name.endsWith(`__${asked}`));
    if (!group) {
      const known = groups.map(({ name }) => name).join(', ');
      const unknown = fail('unknown-group', `There is no group \`${clip(sent, 60)}\`. The groups are: ${known}.`);
      return this.#describeOne(sent.trim()) ?? unknown;
    }
    const late = this.#lateGroups.find((each) => each === group);
    const load = late ? await this.#load(late) : ok({ notes: [await group.guide?.()] });
    if (!load.ok) return load;
    this.#log.add({ type: 'group', name: group.name });
    const specs = this.#specsIn(group.name);
    const names = specs.map(({ name }) => name).join(', ') || 'nothing';
    const lines = [this.#howToCall(specs) || `Now available: ${names}.`, ...load.value.notes];
    return ok({ text: lines.filter(Boolean).join('\n'), summary: clip(names, 300) });
  }

  permitted(): Tool[] {
    return this.#known().filter((tool) => !this.barred(tool));
  }

  has(capability: Capability): boolean {
    return this.permitted().some((tool) => tool.capability === capability);
  }

  get names(): string[] {
    return this.permitted().flatMap(namesOf);
  }

  offered(): ToolSpec[] {
    if (this.#fixedList) return this.#fixedList;
    const fitting = this.#fittingGroups();
    const list = this.#listOf(fitting);
    return fitting.length < this.#openedGroupNames().length ? [...list, USE_TOOL] : list;
  }

  find(name: string): Result<Tool> {
    const tools = this.#known();
    const tool = tools.find((each) => each.name === name) ?? repairName(name, tools);
    if (tool) return ok(tool);
    if (bareName(name) === USE_TOOL.name) return fail('invalid', `${USE_TOOL.name} needs the "name" of a tool.`);
    const group = this.#lateGroupOf(name);
    if (group) {
      const barred = this.barred(placeholderFor(group));
      if (barred) return fail('barred', `${clip(name, 80)} was not run: ${barred}`);
      const load = this.#loads.get(group);
      if (load?.ok === false) return load;
    }
    const names = this.offered().map((spec) => spec.name);
    return fail('unknown-tool', `There is no tool \`${clip(name, 80)}\`. The tools are: ${names.join(', ')}.`);
  }

  async openFor(calls: readonly string[]): Promise<void> {
    for (const group of new Set(calls.map((call) => this.#lateGroupOf(call))))
      if (group && !this.#loads.get(group)?.ok) await this.#open(group.name);
  }

  async restore(): Promise<void> {
    const unloaded = this.#lateGroups.filter((group) => !this.#loads.has(group));
    const due = unloaded.filter(
      (group) => this.#openedGroupNames().includes(group.name) && !this.barred(placeholderFor(group)),
    );
    const loads = await Promise.all(due.map((group) => this.#load(group)));
    for (const load of loads) if (!load.ok) this.#log.add({ type: 'notice', text: load.message });
    const text = this.#howToCall(this.#untoldGroups.flatMap((name) => this.#specsIn(name)));
    this.#untoldGroups = [];
    if (text) this.#log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  }
}

export function createToolbox(
  given: readonly Tool[],
  log: Log,
  barred: Toolbox['barred'],
  options: ToolboxOptions = {},
): Toolbox {
  return new RunToolbox(given, log, barred, options);
}
