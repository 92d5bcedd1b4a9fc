/** A language server that misbehaves as its first argument says. It finds an error in each line that holds BAD. */
import { appendFileSync } from 'node:fs';

const [manner, notes] = process.argv.slice(2);
const texts = new Map();
if (notes) appendFileSync(notes, `${process.pid}\n`);
if (manner === 'broken') throw new Error('no licence file');
// The end of its input does not end it.
setInterval(() => {}, 1000);

function send(message) {
  const body = Buffer.from(JSON.stringify({ jsonrpc: '2.0', ...message }));
  process.stdout.write(`Content-Length: ${body.length}\r\n\r\n`);
  for (const part of [body.subarray(0, 9), body.subarray(9)]) process.stdout.write(part);
}

const found = (uri) =>
  texts
    .get(uri)
    .split('\n')
    .flatMap((text, line) => {
      const severity = text.includes('BAD') ? 1 : 2;
      return [{ range: { start: { line, character: 0 } }, severity, message: `naïve ${text}` }];
    });

function receive({ id, method, params }) {
  const { uri, text, version } = params?.textDocument ?? {};
  if (method === 'initialize') return send({ id, result: { capabilities: {} } });
  if (/did(Open|Change)$/.test(method)) {
    texts.set(uri, text ?? params.contentChanges[0].text);
    const push = (more) => send({ method: 'textDocument/publishDiagnostics', params: { uri, ...more } });
    push({ diagnostics: [] });
    if (manner === 'pushing') setTimeout(push, 50, { version, diagnostics: found(uri) });
  }
  if (id === undefined || manner === 'silent') return;
  if (manner === 'crashing') process.exit(3);
  if (manner === 'pushing') return send({ id, error: { code: -32601, message: 'unknown' } });
  send({ id, result: manner === 'empty' ? null : { kind: 'full', items: found(uri) } });
}

let held = Buffer.alloc(0);
process.stdin.on('data', (chunk) => {
  held = Buffer.concat([held, chunk]);
  for (;;) {
    const [head, size] = /^Content-Length: (\d+)\r\n\r\n/.exec(held.toString('latin1')) ?? [];
    if (!head || held.length < head.length + Number(size)) return;
    receive(JSON.parse(held.subarray(head.length, head.length + Number(size))));
    held = held.subarray(head.length + Number(size));
  }
});
