/** Reads `hooks.json`: the user's own, and a repository's once it is trusted. */
import { readJsonFile } from './config-json.ts';
import { readTrusted } from './config-trust.ts';
import type { Env } from './core-env.ts';
import { isObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Field, integer, list, oneOf, optional, readSettings, text } from './core-schema.ts';

export type HookEvent = 'PreToolUse' | 'PostToolUse' | 'Stop';

export interface UserHook {
  event: HookEvent;
  command: string;
  /** Matches the whole of a tool's name, or of its effect. */
  matcher: RegExp | undefined;
  timeoutMs: number;
  /** The user's own workspace, even when the hook runs in a scratch copy of it. */
  root: string;
  /** Only a repository's has this: whether it, and the scripts that it names, are still as they were trusted. */
  trusted: (() => Result<unknown>) | undefined;
}

type Origin = Pick<UserHook, 'root' | 'trusted'>;

const DEFAULT_SECONDS = 60;
const MAX_SECONDS = 3600;
const object: Field<object> = {
  json: {},
  expects: 'an object',
  read: (value) => (isObject(value) ? value : undefined),
};
const entries = optional(list(object));
const EVENTS = { PreToolUse: entries, PostToolUse: entries, Stop: entries };
const ENTRY = {
  matcher: optional(text()),
  command: optional(text()),
  timeout: optional(integer(1, MAX_SECONDS)),
  type: optional(oneOf('command')),
  hooks: entries,
};

/** An entry is a command, or a matcher over a list of `hooks`, as other agents write it. */
function readEntry(
  given: object,
  event: HookEvent,
  outer = { matcher: '', timeout: DEFAULT_SECONDS },
): Result<Omit<UserHook, keyof Origin>[]> {
  const entry = readSettings(ENTRY, given);
  if (!entry.ok) return entry;
  const { matcher: source = outer.matcher, command = '', timeout = outer.timeout, hooks } = entry.value;
  if (!hooks === !command.trim()) return fail('invalid', 'an entry needs either a "command" or a list of "hooks"');
  if (hooks) return gather(hooks.map((each) => readEntry(each, event, { matcher: source, timeout })));
  try {
    const matcher = source === '' || source === '*' ? undefined : new RegExp(`^(?:${source})$`);
    return ok([{ event, command, matcher, timeoutMs: timeout * 1000 }]);
  } catch {
    return fail('invalid', `the matcher "${source}" is not a regular expression`);
  }
}

function gather<Item, Kind extends string>(results: Result<Item[], Kind>[]): Result<Item[], Kind> {
  return results.find((each) => !each.ok) ?? ok(results.flatMap((each) => (each.ok ? each.value : [])));
}

function readEvents(given: unknown): Result<Omit<UserHook, keyof Origin>[]> {
  const events = readSettings(EVENTS, given);
  if (!events.ok) return events;
  const named = Object.entries(events.value) as [HookEvent, object[]][];
  return gather(named.flatMap(([event, all]) => all.map((each) => readEntry(each, event))));
}

function readFile(path: string, shown: string, origin: Origin): Result<UserHook[], 'config'> {
  const json = readJsonFile(path, shown);
  if (!json.ok) return json;
  const { hooks, ...rest } = isObject(json.value) ? json.value : {};
  const read = gather((isObject(hooks) ? [rest, hooks] : [json.value]).map(readEvents));
  return read.ok
    ? ok(read.value.map((hook) => ({ ...hook, ...origin })))
    : fail('config', `${shown}: ${read.message}.`);
}

/** A file that cannot be understood is an error, since going on without it would drop a guard. */
export function readHooks(
  { own, shared }: { own: string; shared: string | undefined },
  paths: Parameters<typeof readTrusted>[0],
  env: Env,
  notices: string[],
): Result<UserHook[], 'config'> {
  const files = [readFile(own, own, { root: paths.root, trusted: undefined })];
  const trusted = (): Result<string> => readTrusted(paths, '.acuvo/hooks.json', env);
  const consent = shared ? trusted() : undefined;
  if (shared && consent?.ok) files.push(readFile(shared, '.acuvo/hooks.json', { root: paths.root, trusted }));
  else if (consent?.ok === false) notices.push(`The repository's hooks do not run: ${consent.message}`);
  return gather(files);
}
