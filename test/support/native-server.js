/** Strict loopback servers for Anthropic's Messages and OpenAI's Responses. They refuse what the makers document as refused. */
import { createHash } from 'node:crypto';
import { modelServer } from './model-server.js';

const hash = (value) => createHash('sha256').update(JSON.stringify(value)).digest('base64');
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const nulls = (...names) => Object.fromEntries(names.map((name) => [name, null]));
const argumentsOf = (args) => (typeof args === 'string' ? args : JSON.stringify(args));
const signatureAfter = ({ model, system, tools, messages }, count) =>
  hash([model, system, tools, messages.slice(0, count)]);

function messagesFault(body, headers) {
  if (headers['anthropic-version'] !== '2026-10-21') return 'anthropic-version: header is required';
  for (const [at, { role, content }] of body.messages.entries()) {
    if (role !== (at % 2 ? 'assistant' : 'user')) return 'roles must alternate';
    if (content.length === 0 || content.some((block) => block.text?.trim() === '')) return 'text must be non-empty';
    if (content.some((block) => block.type === 'thinking' && block.signature !== signatureAfter(body, at)))
      return 'thinking block is bound to a different conversation';
    const asked = (body.messages[at - 1]?.content ?? []).flatMap((block) => block.id ?? []);
    if (asked.some((id, n) => !/^[\w-]+$/.test(id) || content[n]?.tool_use_id !== id))
      return 'tool_use ids were found without tool_result blocks immediately after';
  }
}

function messagesEvents({ text, thought = 'Hm.', calls = [], stop }, body, number) {
  const signature = signatureAfter(body, body.messages.length);
  const deltas = (type, field, whole) => halves(whole).map((piece) => ({ type, [field]: piece }));
  const blocks = [
    [
      { type: 'thinking', thinking: '', signature: '' },
      [...deltas('thinking_delta', 'thinking', thought), { type: 'signature_delta', signature }],
    ],
    [{ type: 'redacted_thinking', data: `hidden${number}` }, []],
    ...(text ? [[{ type: 'text', text: '', citations: null }, deltas('text_delta', 'text', text)]] : []),
    ...calls.map(([name, args], at) => [
      { type: 'tool_use', id: `toolu_${number}_${at}`, name, input: {}, caller: { type: 'direct' } },
      deltas('input_json_delta', 'partial_json', argumentsOf(args)),
    ]),
  ];
  const [counts, ending] = [
    nulls('output_tokens_details', 'server_tool_use'),
    nulls('container', 'stop_details', 'stop_sequence'),
  ];
  const prompt = { input_tokens: 100, cache_creation_input_tokens: 200, cache_read_input_tokens: 700 };
  const usage = {
    ...counts,
    ...nulls('cache_creation', 'inference_geo', 'service_tier', 'speed'),
    ...prompt,
    output_tokens: 1,
  };
  const message = { id: `msg_${number}`, type: 'message', role: 'assistant', model: body.model, content: [], usage };
  return [
    { type: 'message_start', message: { ...message, ...ending, ...nulls('diagnostics', 'stop_reason') } },
    ...blocks.flatMap(([content_block, pieces], index) => [
      { type: 'content_block_start', index, content_block },
      ...pieces.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: {
        ...ending,
        stop_reason: { length: 'max_tokens', filter: 'refusal' }[stop] ?? (calls[0] ? 'tool_use' : 'end_turn'),
      },
      usage: { ...counts, ...nulls(...Object.keys(prompt)), output_tokens: 50 },
    },
    { type: 'message_stop' },
  ];
}

function responsesFault({ store, input, model }) {
  if (store !== false) return 'this organisation stores nothing';
  for (const [at, item] of input.entries()) {
    const [, turn] = /^(?:msg|fc)_(\d+)/.exec(item.id) ?? [];
    if (turn && !input.some(({ id }) => id === `rs_${turn}`))
      return 'Item was provided without its required reasoning item';
    if (item.type === 'reasoning' && !input[at + 1]?.id) return 'Item was provided without its required following item';
    if (item.type === 'reasoning' && item.encrypted_content !== hash([model, item.id]))
      return 'invalid_encrypted_content';
    if (item.call_id && input.filter(({ call_id }) => call_id === item.call_id).length !== 2)
      return 'No tool output found';
  }
}

function responsesEvents({ text, thought = 'Hm.', calls = [], stop }, { model }, number) {
  const [id, status] = [`rs_${number}`, 'completed'];
  const content = [{ type: 'output_text', text, annotations: [] }];
  const phase = calls[0] ? 'commentary' : 'final_answer';
  const output = [
    { type: 'reasoning', id, summary: [{ type: 'summary_text', text: thought }], encrypted_content: hash([model, id]) },
    ...(text ? [{ type: 'message', id: `msg_${number}`, role: 'assistant', status, phase, content }] : []),
    ...calls.map(([name, args], at) => {
      const ids = { id: `fc_${number}_${at}`, call_id: `call_${number}_${at}` };
      return { type: 'function_call', ...ids, name, arguments: argumentsOf(args), status };
    }),
  ];
  const opening = {
    reasoning: { summary: [], encrypted_content: 'partial' },
    message: { content: [] },
    function_call: { arguments: '' },
  };
  const streams = {
    reasoning: () => [thought, { type: 'response.reasoning_summary_text.delta', summary_index: 0 }],
    message: () => [text, { type: 'response.output_text.delta', content_index: 0, logprobs: [] }],
    function_call: (item) => [item.arguments, { type: 'response.function_call_arguments.delta' }],
  };
  const events = output.flatMap((item, output_index) => {
    const [whole, fields] = streams[item.type](item);
    return [
      { type: 'response.output_item.added', output_index, item: { ...item, ...opening[item.type] } },
      ...halves(whole).map((delta) => ({ ...fields, delta, item_id: item.id, output_index })),
      { type: 'response.output_item.done', output_index, item },
    ];
  });
  const response = {
    ...nulls('access_programs', 'error', 'instructions', 'metadata', 'temperature', 'top_p'),
    ...{ id: `resp_${number}`, object: 'response', created_at: 0, model, output, output_text: text ?? '' },
    ...{ parallel_tool_calls: true, tool_choice: 'auto', tools: [], status: stop ? 'incomplete' : status },
    incomplete_details: stop ? { reason: { length: 'max_output_tokens', filter: 'content_filter' }[stop] } : null,
    usage: {
      ...{ input_tokens: 1000, output_tokens: 50, total_tokens: 1050, output_tokens_details: { reasoning_tokens: 9 } },
      input_tokens_details: { cached_tokens: 700, cache_write_tokens: 200 },
    },
  };
  return [...events, { type: `response.${response.status}`, response }].map((each, n) => ({
    ...each,
    sequence_number: n,
  }));
}

const MAKERS = {
  anthropic: { path: '/v1/messages', fault: messagesFault, events: messagesEvents },
  openai: { path: '/v1/responses', fault: responsesFault, events: responsesEvents },
};

/**
 * Each valid request takes the next step: the final text, `{ text, thought, calls, stop, edit(events) }`, or a function
 * `(body, res)` that returns such a step or answers by itself. The last step repeats. `refused` holds what was not valid.
 */
export async function nativeServer(provider, steps, routes = {}) {
  const maker = MAKERS[provider];
  const [requests, refused, sent] = [[], [], []];
  async function answer(res, raw, headers) {
    const body = JSON.parse(raw);
    const message = maker.fault(body, headers);
    if (message) return refused.push(message) && res.writeHead(400).end(JSON.stringify({ error: { message } }));
    const number = requests.push({ body, raw, headers });
    const next = steps[Math.min(number, steps.length) - 1];
    const step = typeof next === 'function' ? next(body, res) : next;
    if (step === undefined) return;
    const whole = maker.events(typeof step === 'string' ? { text: step } : step, body, number);
    const events = step.edit?.(whole) ?? whole;
    sent.push(...events);
    res.writeHead(200, { 'content-type': 'text/event-stream' });
    res.end(events.map((each) => `event: ${each.type}\ndata: ${JSON.stringify(each)}\n\n`).join(''));
  }
  const server = await modelServer([], { ...routes, [maker.path]: (req, res, raw) => answer(res, raw, req.headers) });
  const name = provider.toUpperCase();
  const env = { [`ACUVO_${name}_URL`]: server.url, [`${name}_API_KEY`]: `key-of-${provider}` };
  return { ...server, env, requests, refused, sent };
}
