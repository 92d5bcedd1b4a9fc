/** Reads the JSON Schema of `--output-schema`, and refuses one that holds anything which could not be checked. */
import { unescape as decodePercents } from 'node:querystring';
import { compilePattern, FORMATS_GIVEN_BY_PATTERN, isKnownFormat } from './config-schema-formats.ts';
import { dig, isObject, type JsonObject, listOf } from './core-json.ts';
import { parseSavedJson, repeatedKey } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, suggestion } from './core-text.ts';
import { readUtf8 } from './sys-file.ts';

export type Schema = boolean | JsonObject;

export interface OutputSchema {
  root: Schema;
  /** What the `$ref` of each part that has one leads to. */
  targets: ReadonlyMap<JsonObject, Schema>;
}

/** What the value of a keyword has to be. */
interface Shape {
  keywords: string;
  /** Follows "must be". */
  expects: string;
  fits(value: unknown): boolean;
  /** The schemas in it, each with its path from the keyword. */
  parts?(value: unknown): [path: string, part: unknown][];
}

const MAX_FILE_BYTES = 200_000;
const MAX_DEPTH = 200;
const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

const isSchema = (value: unknown): value is Schema => typeof value === 'boolean' || isObject(value);
const isText = (value: unknown): value is string => typeof value === 'string';
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isPattern = (value: unknown): boolean => isText(value) && compilePattern(value) !== undefined;
const itself = (value: unknown): [string, unknown][] => [['', value]];
const members = (value: unknown): [string, unknown][] =>
  Object.entries(value as object).map(([key, part]) => [`/${key}`, part]);

const SHAPES: Shape[] = [
  {
    keywords:
      'not if then else contains propertyNames additionalProperties additionalItems unevaluatedProperties unevaluatedItems',
    expects: 'a schema',
    fits: isSchema,
    parts: itself,
  },
  {
    keywords: 'allOf anyOf oneOf prefixItems',
    expects: 'a list of schemas',
    fits: (value) => listOf(value).length > 0,
    parts: members,
  },
  {
    keywords: 'properties dependentSchemas $defs definitions',
    expects: 'an object of schemas',
    fits: isObject,
    parts: members,
  },
  {
    keywords: 'patternProperties',
    expects: 'an object whose keys are JavaScript regular expressions',
    fits: (value) => isObject(value) && Object.keys(value).every(isPattern),
    parts: members,
  },
  {
    keywords: 'items',
    expects: 'a schema or a list of schemas',
    fits: (value) => isSchema(value) || Array.isArray(value),
    parts: (value) => (Array.isArray(value) ? members(value) : itself(value)),
  },
  {
    keywords: 'dependencies',
    expects: 'an object of schemas or of lists of names',
    fits: isObject,
    parts: (value) => members(value).filter(([, part]) => !isNames(part)),
  },
  {
    keywords: 'dependentRequired',
    expects: 'an object of lists of names',
    fits: (value) => isObject(value) && Object.values(value).every(isNames),
  },
  { keywords: 'required', expects: 'a list of names', fits: isNames },
  {
    keywords: 'type',
    expects: `one of ${TYPES.join(', ')}, or a list of them`,
    fits: (value) => [value].flat().length > 0 && [value].flat().every((type) => TYPES.includes(type)),
  },
  { keywords: 'enum', expects: 'a list', fits: Array.isArray },
  { keywords: 'const', expects: 'a value', fits: () => true },
  { keywords: 'minimum maximum', expects: 'a number', fits: Number.isFinite },
  {
    keywords: 'exclusiveMinimum exclusiveMaximum',
    expects: 'a number',
    fits: (value) => Number.isFinite(value) || typeof value === 'boolean',
  },
  { keywords: 'multipleOf', expects: 'a number above 0', fits: (value) => Number.isFinite(value) && Number(value) > 0 },
  {
    keywords: 'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    expects: 'a whole number from 0',
    fits: (value) => Number.isInteger(value) && Number(value) >= 0,
  },
  { keywords: 'uniqueItems nullable', expects: 'true or false', fits: (value) => typeof value === 'boolean' },
  { keywords: 'pattern', expects: 'a JavaScript regular expression', fits: isPattern },
  { keywords: '$ref $id $anchor $schema format', expects: 'a string', fits: isText },
];

const SHAPE_OF = new Map(SHAPES.flatMap((shape) => shape.keywords.split(' ').map((name) => [name, shape] as const)));

/** Keywords that describe a value and rule none out, as do those that start with `x-`. */
const ANNOTATIONS = [
  'title description default examples example deprecated readOnly writeOnly $comment id',
  'contentEncoding contentMediaType contentSchema discriminator externalDocs',
  'markdownDescription enumDescriptions enumNames errorMessage propertyOrdering',
].flatMap((names) => names.split(' '));

/** The schemas under these apply to the same value as the schema that holds them. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentSchemas', 'dependencies'];

/** Each method gives the first fault that it finds, as words to follow the file's name. */
class SchemaReader {
  readonly targets = new Map<JsonObject, Schema>();
  readonly #root: unknown;
  /** Every part that has been read, and where it is. */
  readonly #places = new Map<JsonObject, string>();
  readonly #freeOfLoops = new Set<JsonObject>();

  constructor(root: unknown) {
    this.#root = root;
  }

  #keywordFault(schema: JsonObject, keyword: string, place: string): string | undefined {
    const value = schema[keyword];
    const shape = SHAPE_OF.get(keyword);
    const named = `"${oneLine(keyword, 60)}" at ${place}`;
    if (!shape)
      return `has ${named}, which cannot be checked.${suggestion(keyword, SHAPE_OF.keys())} Remove it, or put x- before a note of your own`;
    if (!shape.fits(value)) return `has ${named}, which must be ${shape.expects}`;
    if (keyword === '$id' && schema !== this.#root && !String(value).startsWith('#'))
      return `has ${named}, which can be used only at the top. Refer to that part as ${place}`;
    if (keyword === '$schema' && !/\/\/json-schema\.org\/(?!draft-0[0-3])/.test(String(value)))
      return `has ${named}, which names a dialect other than JSON Schema from draft 4 on`;
    if (keyword !== 'format' || isKnownFormat(String(value))) return undefined;
    const hasPattern = [schema, ...listOf(schema.allOf)].some((part) => isText(dig(part, 'pattern')));
    if (FORMATS_GIVEN_BY_PATTERN.includes(String(value)) && hasPattern) return undefined;
    return `has the format "${oneLine(String(value), 60)}" at ${place}, which cannot be checked. Use "pattern" in its place`;
  }

  #partFault(schema: unknown, place: string, depth = 0): string | undefined {
    if (!isSchema(schema)) return `has something at ${place} that is not a schema, such as {"type": "string"}`;
    if (typeof schema === 'boolean' || this.#places.has(schema)) return undefined;
    if (depth > MAX_DEPTH) return `is nested over ${MAX_DEPTH} deep`;
    this.#places.set(schema, place);
    for (const [keyword, value] of Object.entries(schema)) {
      if (ANNOTATIONS.includes(keyword) || keyword.startsWith('x-')) continue;
      let fault = this.#keywordFault(schema, keyword, place);
      if (fault) return fault;
      for (const [path, part] of SHAPE_OF.get(keyword)?.parts?.(value) ?? [])
        fault ??= this.#partFault(part, oneLine(`${place}/${keyword}${path}`, 300), depth + 1);
      if (fault) return fault;
    }
    return undefined;
  }

  /** Nothing, unless the reference leads to a part of this file. */
  #follow(reference: string): unknown {
    const [address = '', encoded = ''] = reference.split('#');
    const ownAddress = String(dig(this.#root, '$id')).replace(/#$/, '');
    if (address !== '' && address !== ownAddress) return undefined;
    const fragment = decodePercents(encoded);
    if (fragment !== '' && !fragment.startsWith('/'))
      return [...this.#places.keys()].find(({ $anchor, $id }) => $anchor === fragment || $id === `#${fragment}`);
    let target = this.#root;
    for (const escaped of fragment.split('/').slice(1)) {
      const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
      target = Object.hasOwn(Object(target), key) ? dig(target, key) : undefined;
    }
    return target;
  }

  /** A schema that applies itself to the same value again would never finish. */
  #loops(schema: unknown, entered: readonly unknown[]): boolean {
    if (!isObject(schema) || this.#freeOfLoops.has(schema)) return false;
    if (entered.includes(schema)) return true;
    const keywords = IN_PLACE.filter((keyword) => keyword in schema);
    const parts = keywords.flatMap((keyword) => SHAPE_OF.get(keyword)?.parts?.(schema[keyword]) ?? []);
    const applied = [this.targets.get(schema), ...parts.map(([, part]) => part)];
    if (applied.some((part) => this.#loops(part, [...entered, schema]))) return true;
    this.#freeOfLoops.add(schema);
    return false;
  }

  fault(): string | undefined {
    const fault = this.#partFault(this.#root, '#');
    if (fault) return fault;
    for (const [schema, place] of this.#places) {
      if (!isText(schema.$ref)) continue;
      const target = this.#follow(schema.$ref);
      if (target === undefined)
        return `has "$ref": "${oneLine(schema.$ref, 100)}" at ${place}, which is no part of this file. Put that schema under "$defs"`;
      const targetFault = this.#partFault(target, oneLine(schema.$ref, 300));
      if (targetFault) return targetFault;
      this.targets.set(schema, target as Schema);
    }
    const looping = [...this.targets.keys()].find((schema) => this.#loops(schema, []));
    return looping && `has a "$ref" at ${this.#places.get(looping)} that goes round in a circle`;
  }
}

/** A failure's message continues a sentence about the schema's file. */
export function compileSchema(root: unknown): Result<OutputSchema, 'usage'> {
  const reader = new SchemaReader(root);
  const fault = reader.fault();
  return fault ? fail('usage', fault) : ok({ root: root as Schema, targets: reader.targets });
}

/** OpenAI's `response_format` holds the schema under `schema`, and that perhaps under `json_schema`. */
function withoutEnvelope(document: unknown): unknown {
  const envelope = dig(document, 'json_schema') ?? document;
  if (!isObject(envelope) || !isObject(envelope.schema)) return document;
  const { schema, name: _name, strict: _strict, description, type = 'json_schema', ...others } = envelope;
  if (type !== 'json_schema' || Object.keys(others).length > 0) return document;
  return description === undefined ? schema : { description, ...schema };
}

export function readOutputSchema(file: string): Result<OutputSchema, 'usage'> {
  const bad = (problem: string) => fail('usage', `--output-schema ${oneLine(file, 200)} ${problem}.`);
  if (/^\s*\{/.test(file)) return bad('is not the name of a file. Save the schema in one');
  const text = readUtf8(file, MAX_FILE_BYTES);
  if (!text.ok) return bad(text.message);
  const document = parseSavedJson(text.value);
  if (!document.ok) return bad(document.message);
  if (document.value === undefined) return bad('is empty');
  if (document.value === false) return bad('allows no answer');
  const repeated = repeatedKey(text.value);
  if (repeated) return bad(`has "${oneLine(repeated.key, 60)}" twice in one object, on line ${repeated.line}`);
  const schema = compileSchema(withoutEnvelope(document.value));
  return schema.ok ? schema : bad(schema.message);
}
