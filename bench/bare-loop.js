/** The least that an agent can do in a round: post the conversation, and add the file that the reply names. */
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

const options = { method: 'POST', agent: new Agent({ keepAlive: true }) };
const messages = [{ role: 'user', content: 'task' }];
for (;;) {
  const body = JSON.stringify({ messages });
  const reply = await text(await new Promise((resolve) => request(process.argv[2], options, resolve).end(body)));
  const { delta } = JSON.parse(reply.slice('data: '.length, reply.indexOf('\n'))).choices[0];
  if (!delta.tool_calls) break;
  const { path } = JSON.parse(delta.tool_calls[0].function.arguments);
  messages.push(delta, { role: 'tool', content: readFileSync(path, 'utf8') });
}
