/** Makes a server's tools fit for a model: legal names, plain schemas, and the arguments that go into headers. */
import { createHash } from 'node:crypto';
import { dig, isObject, type JsonObject } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';

const MAX_NAME = 64;
const MAX_NODES = 2000;
const MAX_SCHEMA_CHARS = 30_000;
const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const TABLES = ['properties', 'patternProperties', 'dependentSchemas'];
const BRANCHES = ['allOf', 'anyOf', 'oneOf'];
const NESTED = [...BRANCHES, ...'items prefixItems additionalProperties contains not if then else'.split(' ')];

/** A name that has to change gets a hash of the original, so it never depends on what else the server lists. */
export function legalName(group: string, tool: string): string {
  const whole = `${group}__${tool}`;
  if (/^[\w-]+$/.test(whole) && whole.length <= MAX_NAME) return whole;
  const hash = createHash('sha256').update(tool).digest('hex').slice(0, 6);
  return `${whole.replace(/[^\w-]/g, '_').slice(0, MAX_NAME - 7)}_${hash}`;
}

/** Inlines references, and fills in what strict providers insist on. Where a schema recurs, anything is allowed. */
export function plainSchema(root: JsonObject): Result<JsonObject> {
  let nodes = 0;
  function plain(node: unknown, trail: readonly unknown[]): unknown {
    nodes++;
    if (nodes > MAX_NODES) throw new Error('its schema is too large');
    if (Array.isArray(node)) return node.map((each) => plain(each, trail));
    if (!isObject(node)) return node;
    const { $ref, $defs, definitions, $schema, $id, 'x-mcp-header': _, ...rest } = node;
    if (typeof $ref === 'string') {
      const steps = $ref.split('/').map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
      const target = steps[0] === '#' ? dig(root, ...steps.slice(1)) : undefined;
      if (!isObject(target)) throw new Error('its schema refers to something outside itself');
      return trail.includes(target) ? plain(rest, trail) : plain({ ...target, ...rest }, [...trail, target]);
    }
    const types = [rest.type].flat();
    if (types.includes('array')) rest.items ??= {};
    if (types.includes('object')) rest.properties ??= {};
    for (const [key, value] of Object.entries(rest)) {
      if (NESTED.includes(key)) rest[key] = plain(value, trail);
      else if (TABLES.includes(key) && isObject(value))
        rest[key] = Object.fromEntries(Object.entries(value).map(([name, each]) => [name, plain(each, trail)]));
    }
    return rest;
  }
  try {
    // Providers refuse a choice at the top. The server still checks the arguments against it.
    const { allOf, anyOf, oneOf, not, ...top } = plain(root, [root]) as JsonObject;
    const parts = [allOf, anyOf, oneOf, top].flat().map((part) => dig(part, 'properties'));
    const schema = { ...top, type: 'object', properties: Object.assign({}, ...parts.filter(isObject)) };
    return JSON.stringify(schema).length > MAX_SCHEMA_CHARS ? fail('schema', 'its schema is too large') : ok(schema);
  } catch (error) {
    return fail('schema', errorMessage(error));
  }
}

/** Each `x-mcp-header`, with the path of its argument. `undefined` if any breaks the rules. */
export function headerArguments(schema: JsonObject): Map<string, string[]> | undefined {
  const found = new Map<string, string[]>();
  function visit(node: unknown, path: string[] | undefined): boolean {
    if (!isObject(node)) return !Array.isArray(node) || node.every((each) => visit(each, undefined));
    const { 'x-mcp-header': name, properties, default: _, examples, ...rest } = node;
    if (name !== undefined) {
      const simple = [node.type].flat().every((type) => /^(?:string|integer|boolean|null)$/.test(String(type)));
      if (typeof name !== 'string' || !HTTP_TOKEN.test(name) || found.has(name.toLowerCase())) return false;
      if (!simple || node.type === 'null' || !path?.length) return false;
      found.set(name.toLowerCase(), path);
    }
    const children = Object.entries(isObject(properties) ? properties : {});
    return (
      children.every(([key, child]) => visit(child, path && [...path, key])) && visit(Object.values(rest), undefined)
    );
  }
  return visit(schema, []) ? found : undefined;
}

export function headerValue(value: unknown): string {
  const text = String(value);
  return /[^ -~]|^ | $|^=\?base64\?.*\?=$/.test(text) ? `=?base64?${Buffer.from(text).toString('base64')}?=` : text;
}
