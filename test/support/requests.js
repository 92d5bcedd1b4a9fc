/** What every request must satisfy for a strict server to accept it. */
import assert from 'node:assert/strict';

export function assertValidHistory(messages) {
  assert.deepEqual(
    messages.slice(0, 2).map(({ role }) => role),
    ['system', 'user'],
  );
  const seen = new Set();
  let open = [];
  for (const message of messages) {
    if (message.role === 'tool')
      assert.equal(message.tool_call_id, open.shift(), 'a result answers the next open call');
    else assert.deepEqual(open, [], 'every call has its result');
    if (message.role !== 'assistant') continue;
    open = (message.tool_calls ?? []).map(({ id, function: { arguments: given } }) => {
      assert.ok(!seen.has(id) && JSON.parse(given));
      seen.add(id);
      return id;
    });
  }
  assert.deepEqual(open, []);
}
