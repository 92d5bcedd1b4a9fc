/** One description of a set of fields yields its type, its JSON Schema and its validation. */
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { nearest, oneLine } from './core-text.ts';

export interface Field<Value> {
  /** Its JSON Schema. */
  json: JsonObject;
  /** What a valid value is, to follow "must be". */
  expects: string;
  /** It may be left out. */
  optional?: boolean;
  /** It is accepted, for the sake of other agents' habits, and not offered. */
  unlisted?: boolean;
  /** Other names that models use for this field. */
  aliases?: readonly string[];
  /** Converts what is unambiguous, such as `"20"` for a number. `undefined` for anything else. */
  read(value: unknown): Value | undefined;
  /** For a value that `read` turned down: the unknown key in it, if that is why. */
  stray?(value: unknown): string | undefined;
}

export type Fields = Record<string, Field<unknown>>;
export type Values<Shape extends Fields> = {
  [Key in keyof Shape]: Shape[Key] extends Field<infer Value> ? Value : never;
};

export function text(...aliases: string[]): Field<string> {
  return {
    json: { type: 'string' },
    expects: 'a string',
    aliases,
    read(value) {
      if (typeof value === 'string') return value;
      return Number.isSafeInteger(value) ? String(value) : undefined;
    },
  };
}

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): Field<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  return {
    json: { type: 'integer' },
    expects: `a whole number ${range}`,
    read(value) {
      const number = typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value;
      if (typeof number !== 'number' || !Number.isInteger(number)) return undefined;
      return number >= min && number <= max ? number : undefined;
    },
  };
}

export function boolean(): Field<boolean> {
  return {
    json: { type: 'boolean' },
    expects: 'true or false',
    read(value) {
      const word = typeof value === 'object' ? '' : String(value).toLowerCase();
      if (word !== 'true' && word !== 'false') return undefined;
      return word === 'true';
    },
  };
}

export function oneOf<const Word extends string>(...words: Word[]): Field<Word> {
  const read = (value: unknown): Word | undefined => words.find((word) => word === value);
  return { json: { type: 'string', enum: words }, expects: `one of ${words.join(', ')}`, read };
}

/** A single item stands for a list of one, and a list may arrive encoded as a string. */
export function list<Value>(item: Field<Value>): Field<Value[]> {
  return {
    json: { type: 'array', items: item.json },
    expects: `a list, each item ${item.expects}`,
    read(value) {
      const decoded = typeof value === 'string' ? parseJson(value) : value;
      const items = (Array.isArray(decoded) ? decoded : [value]).map((each) => item.read(each));
      return items.includes(undefined) ? undefined : (items as Value[]);
    },
  };
}

export function optional<Value>(field: Field<Value>): Field<Value | undefined> {
  return { ...field, optional: true };
}

export function unlisted<Value>(field: Field<Value>, ...aliases: string[]): Field<Value | undefined> {
  return { ...field, optional: true, unlisted: true, aliases };
}

export function listedFields(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, field]) => !field.unlisted));
}

export function described<Value>(description: string, field: Field<Value>): Field<Value> {
  return { ...field, json: { ...field.json, description } };
}

export function jsonSchema(fields: Fields): JsonObject {
  const entries = Object.entries(listedFields(fields));
  const required = entries.filter(([, field]) => !field.optional).map(([name]) => name);
  const properties = Object.fromEntries(entries.map(([name, field]) => [name, field.json]));
  return { type: 'object', properties, ...(required.length > 0 ? { required } : {}) };
}

/** Reads every field from what `given` finds for it, and stops at the first that is missing or wrong. */
function readFields<Shape extends Fields>(
  fields: Shape,
  given: (name: string, field: Field<unknown>) => unknown,
): Result<Values<Shape>, 'invalid'> {
  const values: JsonObject = {};
  for (const [name, field] of Object.entries(fields)) {
    const value = given(name, field);
    if (value === undefined || value === null) {
      if (field.optional) continue;
      return fail('invalid', `"${name}" is missing; it must be ${field.expects}`);
    }
    values[name] = field.read(value);
    if (values[name] === undefined) {
      const stray = field.stray?.(value);
      if (stray) return fail('invalid', `"${name}" has the ${stray}`);
      return fail('invalid', `"${name}" must be ${field.expects}, not ${oneLine(JSON.stringify(value), 60)}`);
    }
  }
  return ok(values as Values<Shape>);
}

/** `oldString`, `old-string` and `OLD_STRING` all give `oldstring`. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

/** Reads a model's arguments: names may be spelled loosely, and unknown or empty optional ones are passed over. */
export function readArguments<Shape extends Fields>(
  fields: Shape,
  given: JsonObject,
): Result<Values<Shape>, 'invalid'> {
  return readFields(fields, (name, field) => {
    const spellings = [name, ...(field.aliases ?? [])].map(foldName);
    const keys = name in given ? [name] : Object.keys(given).filter((key) => spellings.includes(foldName(key)));
    const value = keys.length === 1 ? given[keys[0] as string] : undefined;
    return value === '' && field.optional ? undefined : value;
  });
}

/** Names the first key of `given` that is no field, and the nearest that is. */
export function strayKey(fields: Fields, given: unknown): string | undefined {
  if (!isObject(given)) return undefined;
  const key = Object.keys(given).find((each) => !Object.hasOwn(fields, each) && each !== '$schema');
  if (key === undefined) return undefined;
  const near = nearest(key, Object.keys(fields));
  const advice = near ? `the nearest is "${near}"` : `the keys are ${Object.keys(fields).join(', ')}`;
  return `unknown key "${oneLine(key, 60)}"; ${advice}`;
}

/** Reads a person's settings: an unknown key is an error, since ignoring it would hide a typing mistake. */
export function readSettings<Shape extends Fields>(fields: Shape, given: unknown): Result<Values<Shape>, 'invalid'> {
  if (!isObject(given)) return fail('invalid', 'it must hold a JSON object');
  const stray = strayKey(fields, given);
  return stray ? fail('invalid', stray) : readFields(fields, (name) => given[name]);
}
