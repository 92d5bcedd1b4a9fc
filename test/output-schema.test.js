import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { compileSchema, readOutputSchema } from '../lib/config-schema.ts';
import { misfits } from '../lib/config-schema-check.ts';
import { readAnswer } from '../lib/mode-output-read.ts';
import { run } from '../lib/run-library.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { auto, oneFault, solve } from './support/auto.js';
import { folder } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { edit } from './support/projects.js';
import { sum } from './support/sum.js';

const COUNT = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
const saved = (content) => join(folder({ 's.json': content }), 's.json');
const flag = ['--output-schema', saved(COUNT)];

/** A schema, a value that fits, one that does not, and what is said of that. */
const RULES = [
  [{ type: ['string', 'null'] }, null, 1, '$ must be of type string or null, not 1'],
  [{ type: 'string', nullable: true }, null, 1, 'type string'],
  [{ enum: [{ a: 1, b: 2 }] }, { b: 2, a: 1 }, {}, 'one of'],
  [{ const: null }, null, 0, 'must be null'],
  [{ multipleOf: 0.01 }, 19.99, 0.001, 'multiple of 0.01'],
  [{ minimum: 0, exclusiveMinimum: true }, 1, 0, 'above 0'],
  [{ maxLength: 1 }, '😀', 'ab', 'at most 1 character'],
  [{ pattern: '^[\\w\\:]+$' }, 'a:b', 'a b', 'must match'],
  [{ format: 'date-time' }, '2024-02-29T10:00:00Z', '2023-02-29T10:00:00Z', 'date-time'],
  [{ format: 'ends_with', allOf: [{ pattern: '^a' }, { pattern: 'z$' }] }, 'az', 'ab', 'must match /z$/'],
  [{ required: ['toString'] }, { toString: 1 }, {}, 'the key "toString"'],
  [
    { properties: { a: {} }, additionalProperties: false },
    { a: 1 },
    { constructor: 1 },
    '$.constructor is not allowed',
  ],
  [{ prefixItems: [{ type: 'string' }], items: false }, ['a'], ['a', 1], '$[1] is not allowed'],
  [{ uniqueItems: true }, [1, '1'], [[1], [1]], 'twice'],
  [{ contains: { const: 1 } }, [0, 1], [0], 'at least 1 item'],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, null, 1, 'either $ must be of type string'],
  [{ oneOf: [{ minimum: 0 }, { maximum: 5 }] }, 9, 3, 'one choice of oneOf, not 2'],
  [{ if: { type: 'string' }, else: { not: { const: 1 } } }, 2, 1, 'must not fit'],
  [{ allOf: [{ properties: { a: {} } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }, '$.b is not'],
  [{ type: 'array', items: { $ref: '#' } }, [[[]]], [[1]], '$[0][0] must be of type array'],
  [{ $ref: '#/$defs/a~1b%25', $defs: { 'a/b%': { type: 'null' } } }, null, 1, 'type null'],
];

test('each keyword passes what fits, and names what does not', () => {
  for (const [given, good, bad, words] of RULES) {
    const schema = compileSchema(given).value;
    assert.deepEqual(misfits(schema, good), [], JSON.stringify(given));
    assert.ok(misfits(schema, bad).join().includes(words), JSON.stringify(given));
  }
});

test('what cannot be checked is refused by name and place', () => {
  for (const [content, message] of [
    [{ properties: { a: { requierd: [] } } }, /"requierd" at #\/properties\/a.*nearest is required/],
    [{ $defs: { unused: { $dynamicRef: '#a' } } }, /"\$dynamicRef"/],
    [{ format: 'phone' }, /format "phone"/],
    [{ pattern: '\\Aa\\Z' }, /"pattern".*JavaScript/],
    [{ type: 'int' }, /"type".*must be one of/],
    [{ properties: { a: 'string' } }, /#\/properties\/a that is not a schema/],
    [{ $ref: 'other.json' }, /no part of this file/],
    [{ $ref: '#/__proto__' }, /no part of this file/],
    [{ anyOf: [{ $ref: '#' }] }, /circle/],
    ['{"type":"string","type":"null"}', /"type" twice/],
    ['{"type":', /not valid JSON/],
    ['', /is empty/],
  ])
    assert.match(readOutputSchema(saved(content)).message, message);
});

test("a schema is read as people save it, and out of OpenAI's envelopes", () => {
  const named = { name: 'n', strict: true, schema: COUNT };
  const typed = `\ufeff// counts\r\n${JSON.stringify(COUNT).replace(/}$/, ',}')}\r\n`;
  for (const content of [typed, named, { type: 'json_schema', json_schema: named }, { type: 'json_schema', ...named }])
    assert.deepEqual(readOutputSchema(saved(content)).value.root, COUNT);
});

test('the value is found in fences and among words, and is never guessed', () => {
  const schema = compileSchema(COUNT).value;
  for (const answer of [
    '```json\r\n{"count": 2,}\r\n```',
    'It\'s {here} [a link](x), see [1]: {"count":2}. Done } ]',
    'The file has {"type":"module"}, so: {"count":2}',
    'Like {"count":0}:\n```js\nf({"count":1})\n```\n```\n{"count":2}\n```',
  ])
    assert.deepEqual(readAnswer(schema, answer), { fits: true, value: { count: 2 } }, answer);
  for (const [answer, problem] of [
    ['Two.', /no JSON/],
    ['{"all": [{"count":2}', /not complete/],
    ['Here: [{"count":2}]', /type object/],
    ['{"count":1} or {"count":2}', /several/],
    ['Not {"count":1} but {"count":"two"}', /\$\.count must be of type integer/],
    ['{"count":12345678901234567891}', /too large/],
    [`${'['.repeat(500)}${']'.repeat(500)}`, /nested/],
  ])
    assert.match(readAnswer(schema, answer).problems.join(), problem);
});

test('the model is told the schema, and asked again with what does not fit', async () => {
  const { code, json, requests, notes } = await scripted({}, ['{"count":"two"}', '{"count":2}'], { args: flag });
  assert.deepEqual([code, json.output, requests.length], [0, { count: 2 }, 2]);
  assert.ok(requests[0].body.messages[0].content.includes(JSON.stringify(COUNT)));
  assert.match(notes[0], /\$\.count must be of type integer, not "two"/);
});

test('with no fitting answer the run fails, after four tries or at the last round', async () => {
  for (const [args, count] of [
    [[], 4],
    [['--max-rounds', '2'], 2],
  ]) {
    const { code, json, requests } = await scripted({}, ['{}'], { args: [...flag, ...args] });
    assert.deepEqual([code, json.stoppedBecause, json.output, requests.length], [1, 'output-unfit', null, count]);
  }
});

test('the answer after a handed-back check has to fit, and an edit made meanwhile is checked', async () => {
  const steps = [edit('sum.js', 'a - b', 'a * b'), '{"count":1}', edit('sum.js', 'a * b', 'a + b'), 'Fixed.'];
  const good = await scripted(sum.files, [...steps, '{"count":2}'], { args: flag });
  assert.deepEqual([good.json.verdict, good.json.output], ['verified', { count: 2 }]);
  const spoilt = await scripted(sum.files, [sum.fix, 'Ok.', edit('sum.js', 'a + b', '0'), '{"count":2}'], {
    args: flag,
  });
  assert.deepEqual([spoilt.code, spoilt.json.verdict], [1, 'failed']);
});

test('it holds under --best-of and --auto', async () => {
  const args = [...flag, '--best-of', '2', '--concurrency', '1'];
  const best = await scripted(sum.files, [sum.fix, 'TWO', '{"count":2}'], { args });
  assert.deepEqual([best.json.verdict, best.json.output], ['verified', { count: 2 }]);
  assert.match(best.notes.at(-1), /The answer was:\nTWO/);
  const { json } = await auto(oneFault, [...solve, '{"count":2}'], { args: flag });
  assert.deepEqual([json.verdict, json.output], ['verified', { count: 2 }]);
});

test('stdout gets the value or nothing, the library gives it too, and a bad schema costs nothing', async (t) => {
  const server = await modelServer(['Here:\n```json\n{ "count": 2 }\n```', '{"count":3}', 'No.']);
  t.after(server.close);
  const args = ['--base-url', server.url, '--model', 'm', 'count'];
  const bad = await acuvo([...args, '--output-schema', saved({ format: 'phone' })], { stdin: '' });
  assert.deepEqual([bad.code, bad.stdout, server.requests.length], [64, '', 0]);
  assert.equal((await acuvo([...args, ...flag], { stdin: '' })).stdout, '{"count":2}\n');
  const options = { task: 'count', dir: folder(), baseUrl: server.url, model: 'm', outputSchema: flag[1] };
  assert.deepEqual((await run(options, { HOME: folder() })).output, { count: 3 });
  const unfit = await acuvo([...args, ...flag, '-p'], { stdin: '' });
  assert.deepEqual([unfit.code, unfit.stdout], [1, '']);
});
