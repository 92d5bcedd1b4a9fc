/** Says how a value does not fit a schema that `compileSchema` has admitted. */
import type { OutputSchema, Schema } from './config-schema.ts';
import { compilePattern, fitsFormat } from './config-schema-formats.ts';
import { isObject, type JsonObject, listOf } from './core-json.ts';
import { clip, compareText, plural } from './core-text.ts';

/** A value, and its path from the answer's top, such as `$.files[0]`. */
interface Spot {
  value: unknown;
  path: string;
}

interface Fit {
  problems: string[];
  /** The keys or indexes of the value that some keyword has looked at, for `unevaluatedProperties` and `unevaluatedItems`. */
  evaluated: Set<string | number>;
}

const shown = (value: unknown): string => clip(JSON.stringify(value), 200);
const matches = (pattern: unknown, text: string): boolean => compilePattern(String(pattern))?.test(text) === true;
const entriesOf = (value: unknown): [string, unknown][] => (isObject(value) ? Object.entries(value) : []);
const fits = ({ problems }: Fit): boolean => problems.length === 0;

/** Equal values have the same text, whatever the order of their keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => compareText(a, b))) : part,
  );
}

export function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** The digits of a number, and the power of ten by which they are multiplied. */
function decimalOf(value: number): { digits: bigint; power: number } {
  const [mantissa = '', exponent] = value.toExponential().split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), power: Number(exponent) - fraction.length };
}

/** In decimal, where 19.99 is a multiple of 0.01. */
function isMultiple(value: number, step: number): boolean {
  const dividend = decimalOf(value);
  const divisor = decimalOf(step);
  const lowest = Math.min(dividend.power, divisor.power);
  const scaled = ({ digits, power }: typeof dividend): bigint => digits * 10n ** BigInt(power - lowest);
  return scaled(dividend) % scaled(divisor) === 0n;
}

function* numberFaults(schema: JsonObject, value: number): Generator<string> {
  const { minimum, maximum, multipleOf } = schema;
  // In draft 4, these two are switches for the other two.
  const above = schema.exclusiveMinimum === true ? minimum : schema.exclusiveMinimum;
  const below = schema.exclusiveMaximum === true ? maximum : schema.exclusiveMaximum;
  if (typeof minimum === 'number' && value < minimum) yield `must be at least ${minimum}`;
  if (typeof maximum === 'number' && value > maximum) yield `must be at most ${maximum}`;
  if (typeof above === 'number' && value <= above) yield `must be above ${above}`;
  if (typeof below === 'number' && value >= below) yield `must be below ${below}`;
  if (typeof multipleOf === 'number' && !isMultiple(value, multipleOf)) yield `must be a multiple of ${multipleOf}`;
}

function* countFaults(count: number, least: unknown, most: unknown, noun: string): Generator<string> {
  if (typeof least === 'number' && count < least) yield `must have at least ${plural(least, noun)}, not ${count}`;
  if (typeof most === 'number' && count > most) yield `must have at most ${plural(most, noun)}, not ${count}`;
}

function* objectFaults(schema: JsonObject, value: JsonObject): Generator<string> {
  const dependents = [...entriesOf(schema.dependentRequired), ...entriesOf(schema.dependencies)];
  const alsoRequired = dependents.flatMap(([key, names]) => (Object.hasOwn(value, key) ? listOf(names) : []));
  for (const name of [...listOf(schema.required), ...alsoRequired])
    if (!Object.hasOwn(value, String(name))) yield `must have the key ${shown(name)}`;
  yield* countFaults(Object.keys(value).length, schema.minProperties, schema.maxProperties, 'key');
}

/** From the keywords that hold no schema. Each fault follows the value's path. */
function* ownFaults(schema: JsonObject, value: unknown): Generator<string> {
  const types = [schema.type ?? []].flat();
  const hasType = types.includes(typeOf(value)) || (types.includes('integer') && Number.isInteger(value));
  if (types.length > 0 && !hasType) yield `must be of type ${types.join(' or ')}, not ${shown(value)}`;
  if ('const' in schema && canonical(schema.const) !== canonical(value)) yield `must be ${shown(schema.const)}`;
  if ('enum' in schema && !listOf(schema.enum).map(canonical).includes(canonical(value)))
    yield `must be one of ${shown(schema.enum)}, not ${shown(value)}`;
  if ('format' in schema && !fitsFormat(String(schema.format), value)) yield `must have the format ${schema.format}`;
  if (typeof value === 'number') yield* numberFaults(schema, value);
  if (typeof value === 'string') {
    yield* countFaults([...value].length, schema.minLength, schema.maxLength, 'character');
    if ('pattern' in schema && !matches(schema.pattern, value)) yield `must match /${schema.pattern}/`;
  }
  if (Array.isArray(value)) {
    yield* countFaults(value.length, schema.minItems, schema.maxItems, 'item');
    if (schema.uniqueItems && new Set(value.map(canonical)).size < value.length) yield 'must hold no item twice';
  }
  if (isObject(value)) yield* objectFaults(schema, value);
}

function memberOf({ value, path }: Spot, key: string | number): Spot {
  const step = typeof key === 'string' && /^\w{1,100}$/.test(key) ? `.${key}` : `[${shown(key)}]`;
  return { value: (value as JsonObject)[key], path: path + step };
}

/** One schema, applied to one value. */
class Application implements Fit {
  readonly problems: string[] = [];
  readonly evaluated = new Set<string | number>();
  readonly #targets: OutputSchema['targets'];
  readonly #spot: Spot;

  constructor(targets: OutputSchema['targets'], schema: Schema, spot: Spot) {
    this.#targets = targets;
    this.#spot = spot;
    if (schema === false) this.#report(['is not allowed']);
    if (typeof schema === 'boolean' || (schema.nullable && spot.value === null)) return;
    this.#report(ownFaults(schema, spot.value));
    this.#applyInPlace(schema);
    this.#applyChoices(schema);
    if (Array.isArray(spot.value)) this.#applyToItems(schema, spot.value);
    if (isObject(spot.value)) this.#applyToProperties(schema, spot.value);
  }

  #report(faults: Iterable<string>): void {
    for (const fault of faults) this.problems.push(`${this.#spot.path} ${fault}`);
  }

  #try(schema: unknown, spot = this.#spot): Fit {
    return new Application(this.#targets, schema as Schema, spot);
  }

  #include({ problems, evaluated }: Fit): void {
    for (const problem of problems) this.problems.push(problem);
    for (const key of evaluated) this.evaluated.add(key);
  }

  /** Does nothing where the keyword is absent. */
  #applyToMember(schema: unknown, key: string | number): void {
    if (schema === undefined) return;
    const { problems } = this.#try(schema, memberOf(this.#spot, key));
    this.#include({ problems, evaluated: new Set([key]) });
  }

  #applyInPlace(schema: JsonObject): void {
    const { value } = this.#spot;
    const parts = [this.#targets.get(schema), ...listOf(schema.allOf)];
    for (const [key, part] of [...entriesOf(schema.dependentSchemas), ...entriesOf(schema.dependencies)])
      if (isObject(value) && Object.hasOwn(value, key) && !Array.isArray(part)) parts.push(part);
    if ('if' in schema) {
      const condition = this.#try(schema.if);
      if (fits(condition)) this.#include(condition);
      parts.push(fits(condition) ? schema.then : schema.else);
    }
    for (const part of parts) if (part !== undefined) this.#include(this.#try(part));
    if ('not' in schema && fits(this.#try(schema.not))) this.#report([`must not fit ${shown(schema.not)}`]);
  }

  #applyChoices(schema: JsonObject): void {
    for (const keyword of ['anyOf', 'oneOf'].filter((each) => each in schema)) {
      const tried = listOf(schema[keyword]).map((choice) => this.#try(choice));
      const fitting = tried.filter(fits);
      for (const fit of fitting) this.#include(fit);
      if (fitting.length === 0) {
        const reasons = tried.map(({ problems }) => clip(problems.slice(0, 3).join(', and '), 400));
        this.#report([`fits no choice of ${keyword}: either ${reasons.join('; or ')}`]);
      }
      if (keyword === 'oneOf' && fitting.length > 1)
        this.#report([`must fit one choice of oneOf, not ${fitting.length}`]);
    }
  }

  #applyToItems(schema: JsonObject, items: unknown[]): void {
    const isOldTuple = Array.isArray(schema.items);
    const leading = listOf(isOldTuple ? schema.items : schema.prefixItems);
    const others = isOldTuple ? schema.additionalItems : schema.items;
    const indexes = [...items.keys()];
    for (const index of indexes) this.#applyToMember(leading[index] ?? others, index);
    if ('contains' in schema) {
      const found = indexes.filter((index) => fits(this.#try(schema.contains, memberOf(this.#spot, index))));
      for (const index of found) this.evaluated.add(index);
      const faults = [...countFaults(found.length, schema.minContains ?? 1, schema.maxContains, 'item')];
      this.#report(faults.map((fault) => `${fault}, fitting ${shown(schema.contains)}`));
    }
    for (const index of indexes) if (!this.evaluated.has(index)) this.#applyToMember(schema.unevaluatedItems, index);
  }

  #applyToProperties(schema: JsonObject, value: JsonObject): void {
    const named = new Map(entriesOf(schema.properties));
    for (const key of Object.keys(value)) {
      const parts = entriesOf(schema.patternProperties).flatMap(([pattern, part]) =>
        matches(pattern, key) ? [part] : [],
      );
      if (named.has(key)) parts.push(named.get(key));
      if (parts.length === 0) parts.push(schema.additionalProperties);
      for (const part of parts) this.#applyToMember(part, key);
      if (!this.evaluated.has(key)) this.#applyToMember(schema.unevaluatedProperties, key);
      if ('propertyNames' in schema)
        this.#include(
          this.#try(schema.propertyNames, { value: key, path: `The key ${shown(key)} of ${this.#spot.path}` }),
        );
    }
  }
}

/** Empty if the value fits. */
export function misfits({ root, targets }: OutputSchema, value: unknown): string[] {
  return [...new Set(new Application(targets, root, { value, path: '$' }).problems)];
}
