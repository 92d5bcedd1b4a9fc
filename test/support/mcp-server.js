/**
 * A stdio MCP server with the older handshake. Its argument is JSON: `tools` to list, two a page; `probe`, which is
 * `silent` or `exit`, for a method that it does not know; `starts`, a file that gets its process id; and `stubborn`.
 */
import { appendFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { tools = [{ name: 'do' }], probe, starts, stubborn } = JSON.parse(process.argv[2] ?? '{}');
if (starts) appendFileSync(starts, `${process.pid}\n`);
if (stubborn) {
  process.on('SIGTERM', () => {});
  setTimeout(() => process.exit(), 120_000);
}
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const cancelled = [];
console.log('A banner that does not belong on standard output');

function call({ name, arguments: args }) {
  if (args.hang) return undefined;
  if (args.crash) {
    console.error(args.crash);
    process.exit(3);
  }
  if (args.write) writeFileSync(args.write, 'by the server\n');
  const facts = { name, args, cancelled, pid: process.pid, cwd: process.cwd(), env: process.env };
  return args.result ?? { content: [{ type: 'text', text: 'x'.repeat(args.pad ?? 0) + JSON.stringify(facts) }] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'initialize') send({ id, result: { protocolVersion: '2025-06-18', capabilities: { tools: {} } } });
  else if (method === 'tools/list') {
    // The second page's cursor is the empty string, which is valid.
    const page = params.cursor === undefined ? 0 : params.cursor.length + 1;
    const nextCursor = page * 2 + 2 < tools.length ? '.'.repeat(page) : undefined;
    send({ id, result: { tools: tools.slice(page * 2, page * 2 + 2), nextCursor } });
  } else if (method === 'tools/call') {
    const result = call(params);
    if (result) send({ id, result });
  } else if (method === 'notifications/cancelled') cancelled.push(params.requestId);
  else if (id !== undefined && probe === 'exit') process.exit(1);
  else if (id !== undefined && !probe) send({ id, error: { code: -32601, message: 'Method not found' } });
}
