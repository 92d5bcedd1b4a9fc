/** Puts the gate's hooks into the text of another agent's settings, and takes them out again. */
import { type AgentName, agentRow, MOMENTS, type Moment } from './config-other-agents.ts';
import { dig, isObject, listOf } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { appendMember, type JsonPath, removeMember, replaceValue } from './edit-json.ts';

/** How long the agent waits for each hook. A verdict runs the suite several times. */
const SECONDS: Readonly<Record<Moment, number>> = { start: 120, prompt: 120, stop: 1800 };

export interface HookCommand {
  agent: AgentName;
  /** The words that start this program. */
  launcher: string;
  /** The flags for the verdict, quoted for a shell. */
  flags: readonly string[];
}

const valueAt = (text: string, path: JsonPath): unknown => dig(JSON.parse(plainJson(text).trim()), ...path);

function commandLine({ agent, launcher, flags }: HookCommand): string {
  return [launcher, 'verify', '--hook', agent, ...flags].join(' ') + (agentRow(agent).commandSuffix ?? '');
}

/** However it starts the program, and whatever flags it has. */
function isOurs(command: unknown, { agent, launcher }: HookCommand): boolean {
  if (typeof command !== 'string') return false;
  const program = new RegExp(`^(.*?) verify .*--hook[ =]${agent}\\b`).exec(command)?.[1];
  return program !== undefined && (program === launcher || /acuvo/i.test(program));
}

/** Where our hooks stand in an event's list, directly or in a group. */
function ownHooks(text: string, event: string, hook: HookCommand): JsonPath[] {
  const candidates = listOf(valueAt(text, ['hooks', event])).flatMap((item, index): JsonPath[] => {
    const path = ['hooks', event, index];
    const grouped = listOf(dig(item, 'hooks')).map((_, inner) => [...path, 'hooks', inner]);
    return [path, ...grouped];
  });
  return candidates.filter((path) => isOurs(valueAt(text, [...path, 'command']), hook));
}

/** Continues a sentence about the file. */
function shapeFault(text: string, events: readonly string[]): string | undefined {
  if (!isObject(valueAt(text, []))) return 'must hold a JSON object';
  const hooks = valueAt(text, ['hooks']);
  if (hooks === undefined) return undefined;
  if (!isObject(hooks)) return 'has a "hooks" that is not an object';
  const odd = events.find((event) => hooks[event] !== undefined && !Array.isArray(hooks[event]));
  return odd && `has a "hooks.${odd}" that is not a list`;
}

function withEntry(text: string, event: string, entry: unknown): string {
  if (valueAt(text, ['hooks']) === undefined) return appendMember(text, [], { [event]: [entry] }, 'hooks');
  if (valueAt(text, ['hooks', event]) === undefined) return appendMember(text, ['hooks'], [entry], event);
  return appendMember(text, ['hooks', event], entry);
}

const isBlank = (text: string): boolean => plainJson(text).trim() === '';

/** `saved` is valid JSON, or blank. A hook that is there already keeps its place and its other fields. */
export function withHooks(saved: string, hook: HookCommand): Result<string, 'config'> {
  const { events, header = {}, entry } = agentRow(hook.agent);
  const command = commandLine(hook);
  let text = isBlank(saved) ? `${saved.replace(/(?<=\S)$/, '\n')}{}\n` : saved;
  const fault = shapeFault(text, Object.values(events));
  if (fault) return fail('config', fault);
  for (const [key, value] of Object.entries(header)) {
    if (valueAt(text, [key]) === undefined) text = appendMember(text, [], value, key);
  }
  for (const moment of MOMENTS) {
    const own = ownHooks(text, events[moment], hook);
    if (own.length === 0) text = withEntry(text, events[moment], entry(command, SECONDS[moment]));
    for (const path of own) text = replaceValue(text, [...path, 'command'], command);
  }
  return ok(text);
}

/** The outermost member that is there only for the one at `path`. A group's other fields serve its hooks. */
function outermostFor(text: string, path: JsonPath, keepsHooksKey: boolean): JsonPath {
  const parent = path.slice(0, -1);
  const isInGroup = path.length > 3;
  if (parent.length === 0 || (keepsHooksKey && parent.length === 1)) return path;
  if (Object.keys(valueAt(text, parent) as object).length > 1) return path;
  return outermostFor(text, isInGroup ? parent.slice(0, -1) : parent, keepsHooksKey);
}

/** `saved` is valid JSON, or blank. */
export function withoutHooks(saved: string, hook: HookCommand): Result<string, 'config'> {
  if (isBlank(saved)) return ok(saved);
  const { events, header } = agentRow(hook.agent);
  let text = saved;
  for (const event of Object.values(events)) {
    // From the last, so that the earlier ones keep their indexes. A file with a header needs its `hooks` too.
    for (const path of ownHooks(text, event, hook).reverse())
      text = removeMember(text, outermostFor(text, path, header !== undefined));
  }
  return ok(text);
}
