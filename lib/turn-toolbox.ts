/** Which tools a run has, which of them are offered so far, and which one a call means. */
import { allOf, type Log, wholeSession } from './core-event.ts';
import type { ToolSpec } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import { foldName, jsonSchema, text } from './core-schema.ts';
import { clip, editDistance } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';

export interface Toolbox {
  /** Opened groups come last, in the order of opening, so that earlier schemas keep their bytes. */
  offered(): ToolSpec[];
  /** Every name by which a permitted tool can be called, offered or not. */
  names: string[];
  find(name: string): Result<Tool, 'unknown-tool'>;
  /** Why this run may not use the tool, if it may not. */
  barred(tool: Tool): string | undefined;
}

function openTools(permitted: readonly Tool[], log: Log): Tool[] {
  const groups = new Map(
    permitted.flatMap((tool) => (tool.group ? [[tool.group.name, tool.group.about] as const] : [])),
  );
  const tool = defineTool({
    name: 'open_tools',
    description: `Get more tools. Groups: ${[...groups].map(([name, about]) => `${name} (${about})`).join(', ')}.`,
    effect: 'control',
    fields: { group: text('name') },
    title: ({ group }) => `open ${group} tools`,
    async run({ group }) {
      const name = group.trim().toLowerCase();
      if (!groups.has(name))
        return fail(
          'unknown-group',
          `There is no group \`${clip(group, 60)}\`. The groups are: ${[...groups.keys()].join(', ')}.`,
        );
      log.add({ type: 'group', name });
      const names = permitted.filter((each) => each.group?.name === name).map((each) => each.name);
      const guide = await permitted.find((each) => each.group?.name === name)?.group?.guide?.();
      return ok({ text: `Now available: ${names.join(', ')}.${guide ? `\n${guide}` : ''}`, summary: names.join(', ') });
    },
  });
  return groups.size > 0 ? [tool] : [];
}

/** Undoes what chat templates do to names: `functions.read_file`, `read_file<|channel|>…`, `ReadFile`, a slipped letter. */
function repairName(sent: string, tools: readonly Tool[]): Tool | undefined {
  const bare = /^[^\w]*(?:\w+(?:[.:/]+))*?([\w-]+)(?::\d+)?(?:[^\w.:/-].*)?$/s.exec(clip(sent, 200))?.[1];
  // A server that repeats the name in every chunk leaves it doubled.
  const name = foldName(bare ?? '').replace(/^(.{4,}?)\1+$/, '$1');
  const spelled = tools.find((tool) => [tool.name, ...(tool.aliases ?? [])].map(foldName).includes(name));
  if (spelled) return spelled;
  const close = tools.filter(
    (tool) => editDistance(name, foldName(tool.name)) <= 2 && name.slice(0, 2) === tool.name.slice(0, 2),
  );
  return close.length === 1 ? close[0] : undefined;
}

export function createToolbox(given: readonly Tool[], log: Log, barred: Toolbox['barred']): Toolbox {
  const permitted = given.filter((tool) => !barred(tool));
  const opener = openTools(permitted, log);
  const tools = [...given, ...opener];
  const usable = [...permitted, ...opener.filter((tool) => !barred(tool))];
  const specs = new Map(
    usable.map((tool) => [
      tool,
      { name: tool.name, description: tool.description, parameters: jsonSchema(tool.fields) },
    ]),
  );

  function offered(): ToolSpec[] {
    const groups = new Set([undefined, ...allOf(wholeSession(log), 'group').map((event) => event.name)]);
    return [...groups].flatMap((name) =>
      [...specs].filter(([tool]) => tool.group?.name === name).map(([, spec]) => spec),
    );
  }

  return {
    offered,
    names: usable.flatMap((tool) => [tool.name, ...(tool.aliases ?? [])]),
    barred,
    find(name) {
      const tool = tools.find((each) => each.name === name) ?? repairName(name, tools);
      const names = (): string =>
        offered()
          .map((spec) => spec.name)
          .join(', ');
      return tool
        ? ok(tool)
        : fail('unknown-tool', `There is no tool \`${clip(name, 80)}\`. The tools are: ${names()}.`);
    },
  };
}
