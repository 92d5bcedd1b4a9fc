/** One scripted model that speaks three wire formats. A reply is a final text, or a call as `[tool, input]`. */
import { createServer } from 'node:http';
import { sendEvents } from '../../test/support/model-server.js';

function sendTyped(res, events) {
  res.writeHead(200, { 'content-type': 'text/event-stream' });
  res.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

function chat(res, id, { text, call }) {
  const tool_calls = call && [
    { index: 0, id, type: 'function', function: { name: call[0], arguments: JSON.stringify(call[1]) } },
  ];
  const delta = { role: 'assistant', content: text, tool_calls };
  sendEvents(res, [{ id, choices: [{ index: 0, delta, finish_reason: call ? 'tool_calls' : 'stop' }] }]);
}

function messages(res, id, { text, call }, { model }) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [content_block, delta] = call
    ? [
        { type: 'tool_use', id, name: call[0], input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ];
  sendTyped(res, [
    {
      type: 'message_start',
      message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ]);
}

function responses(res, id, { text, call }) {
  const item = call
    ? { type: 'custom_tool_call', call_id: id, name: call[0], input: call[1] }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] };
  sendTyped(res, [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id } },
  ]);
}

const WIRES = {
  chat: {
    path: '/v1/chat/completions',
    send: chat,
    isAside: (body) => !body.tools?.length,
    result: (body, id) => body.messages.find((message) => message.tool_call_id === id)?.content,
  },
  messages: {
    path: '/v1/messages',
    send: messages,
    isAside: (body) => !body.tools?.length,
    result: (body, id) =>
      body.messages.flatMap(({ content }) => content).find((part) => part.tool_use_id === id)?.content,
  },
  responses: {
    path: '/v1/responses',
    send: responses,
    isAside: () => false,
    result: (body, id) => body.input.find((item) => item.call_id === id && item.output)?.output,
  },
};

/**
 * Makes the `calls` in turn, and says `text` at a gap among them and after the last. Each of `requests` holds its `raw`
 * body, and the `result` of the call before it, as JSON.
 * A request that offers no tools, such as one for a title, is answered without advancing the script.
 */
export async function scriptedModel(wire, calls, text) {
  const { path, send, isAside, result } = WIRES[wire];
  const requests = [];
  const server = createServer(async (req, res) => {
    const raw = Buffer.concat(await req.toArray());
    const at = performance.now();
    if (req.url.split('?')[0] !== path) return res.writeHead(404).end('{}');
    const body = JSON.parse(raw);
    if (isAside(body)) return send(res, 'aside', { text: 'A task' }, body);
    const step = requests.length;
    requests.push({ at, raw, bytes: raw.length, result: JSON.stringify(result(body, `call_${step - 1}`)) });
    send(res, `call_${step}`, calls[step] ? { call: calls[step] } : { text }, body);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => server.close().closeAllConnections();
  return { origin: `http://127.0.0.1:${server.address().port}`, requests, close };
}
