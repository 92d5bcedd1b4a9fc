/** A scripted chat-completions server on loopback that records what it was sent. */
import { createServer } from 'node:http';

export function sendEvents(res, chunks) {
  res.writeHead(200, { 'content-type': 'text/event-stream' });
  res.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')}data: [DONE]\n\n`);
}

function sendReply(res, step, number) {
  const { text = null, calls, usage, finish, delta, provider } = typeof step === 'string' ? { text: step } : step;
  const tool_calls = calls?.map(([name, args], index) => ({
    index,
    id: `call_${number}_${index}`,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }));
  const choice = {
    index: 0,
    delta: { role: 'assistant', content: text, tool_calls, ...delta },
    finish_reason: finish ?? (calls ? 'tool_calls' : 'stop'),
  };
  sendEvents(res, [{ choices: [choice], usage, provider }]);
}

/** A step in which the model makes one call. */
export const call = (name, args = {}) => ({ calls: [[name, args]] });

/**
 * Each completion request takes the next step: a string (the final text), `{ text, calls: [[name, args]], usage,
 * finish, delta, provider }`, or a function `(body, res, req)` that returns such a step or answers by itself and
 * returns nothing. The last step repeats. `routes` maps other paths, such as `/v1/models`, to JSON or to a handler.
 */
export async function modelServer(steps, routes = {}) {
  const requests = [];
  const server = createServer(async (req, res) => {
    const raw = Buffer.concat(await req.toArray()).toString();
    const path = new URL(req.url, 'http://localhost').pathname;
    if (!path.endsWith('/chat/completions')) {
      const route = routes[path];
      if (typeof route === 'function') return route(req, res, raw);
      res.writeHead(route ? 200 : 404, { 'content-type': 'application/json' });
      return res.end(JSON.stringify(route ?? {}));
    }
    const body = JSON.parse(raw);
    const number = requests.push({ raw, body, headers: req.headers, at: performance.now() });
    const next = steps[Math.min(number, steps.length) - 1];
    const step = typeof next === 'function' ? await next(body, res, req) : next;
    if (step !== undefined) sendReply(res, step, number);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  server.unref();
  const origin = `http://127.0.0.1:${server.address().port}`;
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { origin, url: `${origin}/v1`, requests, close };
}
