/** Reads a call's arguments, and decides what follows from those that its tool does not take. */
import { isObject, type JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Fields, foldName, listedFields, readArguments, type Values } from './core-schema.ts';
import { listed, oneLine } from './core-text.ts';
import type { Tool } from './core-tool.ts';

interface Reading {
  values: Values<Fields>;
  /** Names the arguments that were left out. It goes with the result. */
  note?: string;
}

const namesIn = (text: string): Set<string> => new Set(text.trim().split(/\s+/).map(foldName));

/** They tell a reader why the call is made. */
const REMARKS = namesIn(`
  description explanation justification rationale reason reasoning why purpose intent thought thoughts comment note
  summary title label instruction task_progress security_risk risk_level
`);
/** With these values, other agents' arguments ask for what our tools do anyway. */
const AS_WE_DO: Record<string, Set<string>> = {
  false: namesIn(`
    dry_run append background run_in_background is_background detach is_input interactive tty login restart force
    recursive amend no_verify all allow_empty regex use_regex requires_approval dangerously_disable_sandbox
    with_escalated_permissions
  `),
  true: namesIn('overwrite create_dirs create_directories make_dirs parents capture_output wait blocking'),
  utf8: namesIn('encoding'),
  1: namesIn('expected_replacements'),
};
/** Of more than these, none is tried out. */
const MAX_TRIED_NAMES = 30;

export const isRemark = (name: string): boolean => REMARKS.has(foldName(name));

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length === 0;
  return value === null || value === '';
}

const spellingsOf = (name: string, fields: Fields): string[] => [name, ...(fields[name]?.aliases ?? [])].map(foldName);

/** The field that `name` is a spelling of. */
function fieldNamed(name: string, fields: Fields): string | undefined {
  return Object.keys(fields).find((each) => spellingsOf(each, fields).includes(foldName(name)));
}

function changesNothing(name: string, value: unknown): boolean {
  if (isRemark(name) || isEmpty(value)) return true;
  const word = foldName(JSON.stringify(value));
  return Object.hasOwn(AS_WE_DO, word) && AS_WE_DO[word]?.has(foldName(name)) === true;
}

function valuesFor(tool: Tool, given: JsonObject): Result<Values<Fields>, 'invalid'> {
  return readArguments(tool.fields, tool.adapt?.(given) ?? given);
}

/** An argument was used if the call reads differently without it, whether an alias or `adapt` took it up. */
function unusedNames(tool: Tool, given: JsonObject): string[] {
  const others = Object.keys(given).filter((name) => !Object.hasOwn(tool.fields, name));
  if (others.length === 0 || others.length > MAX_TRIED_NAMES) return others;
  const whole = valuesFor(tool, given);
  return others.filter((name) => {
    const field = fieldNamed(name, tool.fields);
    if (field && (!whole.ok || isEmpty(given[name]) || given[name] === whole.value[field])) return false;
    const { [name]: _left, ...rest } = given;
    return JSON.stringify(valuesFor(tool, rest)) === JSON.stringify(whole);
  });
}

function named(names: readonly string[]): string {
  const short = names.map((name) => oneLine(name, 60));
  return `unknown argument${names.length > 1 ? 's' : ''} ${listed(short, 10)}`;
}

/** A failure's message continues "was not run: ". */
export function readCall(tool: Tool, given: JsonObject): Result<Reading, 'invalid'> {
  if (tool.schema) return ok({ values: given });
  const values = valuesFor(tool, given);
  const unused = unusedNames(tool, given);
  const takes = `takes ${Object.keys(listedFields(tool.fields)).join(', ') || 'no arguments'}`;
  if (!values.ok) {
    const besides = unused.length > 0 ? `, and not the ${named(unused)}` : '';
    return fail('invalid', `${values.message}. It ${takes}${besides}.`);
  }
  if (unused.length === 0) return ok({ values: values.value });
  const isHarmless = tool.onlyLooks || tool.effect === 'read' || tool.effect === 'control';
  const weighty = isHarmless ? [] : unused.filter((name) => !changesNothing(name, given[name]));
  if (weighty.length > 0) return fail('invalid', `the ${named(weighty)} may change what is meant. It ${takes}.`);
  return ok({ values: values.value, note: `[Ignored the ${named(unused)}. ${tool.name} ${takes}.]` });
}
