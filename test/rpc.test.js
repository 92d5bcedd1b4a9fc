import assert from 'node:assert/strict';
import test from 'node:test';
import { fail, ok } from '../lib/core-result.ts';
import { createPeer } from '../lib/core-rpc.ts';

test('answers find their requests in any order, and faults come back as values', async () => {
  const handlers = {
    slow: () => new Promise((resolve) => setTimeout(resolve, 20, ok('slow'))),
    quick: () => ok('quick'),
    broken: () => JSON.parse('{'),
  };
  const client = createPeer({ send: (message) => server.receive(message) });
  const server = createPeer({ send: (message) => client.receive(message), onRequest: (name) => handlers[name]?.() });
  const answers = await Promise.all(['slow', 'quick', 'broken', 'unknown'].map((name) => client.request(name)));
  assert.deepEqual(
    answers.map(({ value, code }) => value ?? code),
    ['slow', 'quick', -32603, -32601],
  );
});

test('a request ends when it is interrupted, cannot be sent, or the peer closes', async () => {
  const cancelled = [];
  const send = ({ method }) => (method === 'lost' ? fail('unreachable', '') : undefined);
  const peer = createPeer({ send, onCancel: (_, method) => cancelled.push(method) });
  const controller = new AbortController();
  const waiting = [peer.request('a', {}, controller.signal), await peer.request('lost'), peer.request('b')];
  controller.abort();
  peer.close('Gone.');
  const kinds = (await Promise.all([...waiting, peer.request('c')])).map(({ kind }) => kind);
  assert.deepEqual([kinds, cancelled], [['aborted', 'unreachable', 'closed', 'closed'], ['a']]);
});
