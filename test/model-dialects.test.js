import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import * as client from './support/model-client.js';
import { call } from './support/model-server.js';

const replies = ({ messages }) => messages.filter(({ role }) => role === 'assistant');
const callsIn = (body) => replies(body).flatMap((message) => message.tool_calls ?? []);
const GEMINI_KEYWORDS = [
  'type',
  'description',
  'properties',
  'required',
  'items',
  'enum',
  'anyOf',
  'minimum',
  'maximum',
];
const keywords = (schema) => [
  ...Object.keys(schema),
  ...[...Object.values(schema.properties ?? {}), schema.items ?? [], ...(schema.anyOf ?? [])].flat().flatMap(keywords),
];
const extraField = (object, known) => Object.keys(object).find((key) => !known.includes(key));

/** For each server: what it refuses, as `[status, body]`, and how it sends a step. */
const DIALECTS = {
  DeepSeek: {
    lessons: 1,
    fault(body) {
      const lost = replies(body).some((each) => each.reasoning_content !== (each.content === 'Mine.' ? 'Hm.' : ''));
      const message = 'The `reasoning_content` in the thinking mode must be passed back to the API.';
      return (lost || !body.max_tokens) && [400, { error: { message } }];
    },
    reply: (step) => ({ ...step, text: 'Mine.', delta: { reasoning_content: 'Hm.' } }),
  },
  Gemini: {
    lessons: 1,
    fault(body) {
      const odd = body.tools
        .flatMap((tool) => keywords(tool.function.parameters))
        .find((key) => !GEMINI_KEYWORDS.includes(key));
      const wanted = (id) => (id.startsWith('own') ? `signed ${id}` : 'skip_thought_signature_validator');
      const unsigned = callsIn(body).some(
        ({ id, extra_content }) => extra_content?.google.thought_signature !== wanted(id),
      );
      const message = odd
        ? `Unknown name "${odd}"`
        : 'Function call is missing a thought_signature in functionCall parts.';
      return (odd || unsigned) && [400, [{ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }]];
    },
    reply({ calls = [] }, number) {
      const tool_calls = calls.map(([name, args]) => ({
        id: `own${number}`,
        function: { name, arguments: JSON.stringify(args) },
        extra_content: { google: { thought_signature: `signed own${number}` } },
      }));
      return { text: 'Mine.', delta: { tool_calls }, finish: 'stop' };
    },
  },
  Mistral: {
    lessons: 3,
    fault(body) {
      const extra =
        extraField(body, ['model', 'stream', 'max_tokens', 'tools', 'messages']) ??
        body.messages.map((each) => extraField(each, ['role', 'content', 'tool_calls', 'tool_call_id'])).find(Boolean);
      const detail = [{ type: 'extra_forbidden', loc: ['body', extra], msg: 'Extra inputs are not permitted' }];
      if (extra) return [422, { object: 'error', message: { detail } }];
      const ids = [...callsIn(body).map(({ id }) => id), ...body.messages.flatMap((each) => each.tool_call_id ?? [])];
      const bad = ids.find((id) => !/^[a-z\d]{9}$/i.test(id) || ids.filter((each) => each === id).length !== 2);
      if (bad)
        return [
          400,
          { object: 'error', message: `Tool call id was ${bad} but must be a-z, A-Z, 0-9, with a length of 9.` },
        ];
      const abrupt = body.messages
        .map(({ role }) => role)
        .join()
        .includes('tool,user');
      return abrupt && [400, { object: 'error', message: "Unexpected role 'user' after role 'tool'" }];
    },
    reply: (step) => ({ ...step, text: 'Mine.' }),
  },
};

for (const [name, { fault, reply, lessons }] of Object.entries(DIALECTS)) {
  test(`${name} takes over another model's session, works through it, and refuses each thing at most once`, async () => {
    const other = { ...call('read_file', { path: 'a.txt' }), delta: { reasoning_content: 'Foreign.' } };
    const { cwd } = await scripted({ 'a.txt': 'one\n' }, [other, client.refuse(401, 'stopped')]);
    const steps = [
      ...['patch', 'plan', 'process', 'js'].map((group) => call('open_tools', { group })),
      call('write_file', { path: 'b.txt', content: 'two\n' }),
    ];
    let refusals = 0;
    const strict = (body, res) => {
      const [status, said] = fault(body) || [];
      if (!status) return reply(steps.shift() ?? {}, steps.length);
      refusals++;
      res.writeHead(status).end(JSON.stringify(said));
    };
    const run = await scripted({}, [strict], { cwd, args: ['--model', name, '--continue'], task: 'write b.txt' });
    assert.deepEqual([run.code, run.json.note, run.read('b.txt'), refusals], [0, 'Mine.', 'two\n', lessons]);
  });
}

const shown = { ...client.user('What is this?'), images: ['data:image/png;base64,AAAA'] };

test("a user's picture is sent, and gives way to a note for a model that refuses it", async () => {
  const blind = (body, res) =>
    Array.isArray(body.messages[1].content) ? client.refuse(500, 'image input is not supported')(body, res) : 'ok';
  const { ask, server, notices } = await client.scripted([blind]);
  assert.ok((await ask({ messages: [shown] })).ok && (await ask({ messages: [shown] })).ok);
  const note = 'What is this?\n[1 picture left out: this model could not be shown it.]';
  assert.deepEqual(
    server.requests.map(({ body }) => body.messages[1].content),
    [
      [
        { type: 'text', text: shown.content },
        { type: 'image_url', image_url: { url: shown.images[0] } },
      ],
      note,
      note,
    ],
  );
  assert.match(notices.join(), /without the pictures/);
});

test('a connection lists its models, says which see, and opens another', async () => {
  const listing = (id, ...input_modalities) => ({ id, architecture: { input_modalities } });
  const routes = { '/v1/models': { data: [listing('m', 'text'), listing('n', 'text', 'image')] } };
  const { ask, models, sees, another, server } = await client.scripted(['ok'], { routes });
  const { value: second } = await another('n');
  assert.deepEqual(
    [models.map(({ id }) => id), sees, second.sees, second.model.info().id],
    [['m', 'n'], false, true, 'n'],
  );
  await ask({ messages: [shown] });
  assert.match(server.requests[0].body.messages[1].content, /1 picture left out/);
});
