import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { call } from './support/model-server.js';
import { node, run, write } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux, sideBySide } from './support/terminal.js';

const costing = (cost, step) => ({ ...step, usage: { prompt_tokens: 900, completion_tokens: 9, cost } });
const answers = (count, cost) => Array.from({ length: count }, (_, n) => costing(cost, { text: `Answer ${n}.` }));

async function shiftTab(term, mode) {
  term.keys('BTab');
  await term.until(() => term.screen().split('\n').at(-1).includes(mode), mode);
}

describe('modes', sideBySide, () => {
  test('Shift-Tab goes through plan, ask and auto, and each holds', needsTmux, async (t) => {
    const steps = ['The plan.', write('a.txt', 'a\n'), 'Asked.', write('b.txt', 'b\n'), 'Unasked.'];
    const term = await session(t, {}, steps);
    await shiftTab(term, 'plan mode');
    await term.enter('one');
    await term.answer('Carry out this plan?', 'Escape');
    await term.idle();
    await shiftTab(term, 'ask mode');
    await term.enter('two');
    await term.answer('Make this change to "a.txt"?');
    assert.equal(existsSync(join(term.cwd, 'a.txt')), false);
    await term.answer('"a.txt"?', 'Enter');
    await term.sees('Asked.');
    await term.idle();
    await shiftTab(term, 'auto mode');
    await term.say('three', 'Unasked.');
    assert.equal(term.read('b.txt'), 'b\n');
  });

  test('within a turn, asking starts at once, and planning says that it waits', needsTmux, async (t) => {
    let reply;
    const held = new Promise((resolve) => {
      reply = resolve;
    });
    const term = await session(t, {}, [() => held]);
    await term.enter('write');
    await term.until(() => term.requests.length === 1);
    await shiftTab(term, 'plan mode from your next message');
    await shiftTab(term, 'ask mode');
    reply(write('a.txt', 'a\n'));
    await term.answer('Make this change to "a.txt"?');
  });

  test('approving a plan can leave plan mode', needsTmux, async (t) => {
    const term = await session(t, {}, ['The plan.', 'Carried out.', 'Just so.'], { args: ['--plan'] });
    await term.enter('one');
    await term.answer('leave plan mode', '2');
    await term.sees('Carried out.');
    await term.idle();
    await term.say('two', 'Just so.');
    assert.match(term.screen(), /auto mode · /);
  });

  test('/permissions sets the mode, and withdraws an "always"', needsTmux, async (t) => {
    const piped = run('echo hello | cat');
    const term = await session(t, {}, [piped, 'Once.', piped], { args: ['--no-shell'] });
    await term.enter('go');
    await term.answer('Run this in a shell', '2');
    await term.sees('Once.');
    await term.idle();
    await term.enter('/permissions');
    await term.answer('4. Withdraw', '4');
    await term.sees('No longer always allowed');
    await term.say('/permissions never', 'takes one of: plan, ask, auto.');
    await term.say('/permissions ask', 'Now in ask mode');
    await term.enter('again');
    await term.answer('Run this in a shell');
  });
});

describe('the budget', sideBySide, () => {
  test('by default each message has its own', needsTmux, async (t) => {
    const dear = costing(0.04, call('find_files', { pattern: 'a' }));
    const term = await session(t, {}, [...answers(5, 0.02), dear]);
    for (let n = 0; n < 5; n++) await term.say(`question ${n}`, `Answer ${n}.`);
    assert.doesNotMatch(term.all(), /is spent/);
    await term.say('/budget', '$0.10 since you started. You are asked before one message passes $0.05.');
    await term.enter('look');
    await term.answer('$0.04 of $0.05 is spent on this message');
  });

  test('--budget and /budget cover the session', needsTmux, async (t) => {
    const term = await session(t, {}, answers(3, 0.03), { args: ['--budget', '0.05'] });
    await term.say('one', 'Answer 0.');
    await term.enter('two');
    await term.answer('$0.03 of $0.05 is spent,', '2');
    await term.idle();
    assert.equal(term.requests.length, 1);
    await term.say('/budget lots', '/budget takes an amount');
    await term.say('/budget $1', 'You are asked before it passes $1.00.');
    await term.say('two', 'Answer 1.');
    await term.sees('$0.06 of $1.00');
    await term.say('/budget default', 'before one message passes');
  });
});

describe('settings', sideBySide, () => {
  test('/effort reaches the next request, and its list starts at the level in use', needsTmux, async (t) => {
    const term = await session(t, {}, ['One.', 'Two.']);
    await term.say('/effort huge', '/effort takes one of');
    await term.say('/effort High', 'The effort is now high.');
    await term.say('one', 'One.');
    await term.enter('/effort');
    await term.answer('❯ 6. high', '1');
    await term.sees('left to the model');
    await term.say('two', 'Two.');
    assert.deepEqual(
      term.requests.map(({ body }) => body.reasoning_effort),
      ['high', undefined],
    );
  });

  test('/status names the model and the checks, and /resume says how old a session is', needsTmux, async (t) => {
    const term = await session(t, node.files, ['Hello.']);
    await term.say('about apples', 'Hello.');
    await term.say('/status', /Session +\S+, 1 turn\nModel +scripted at http[\s\S]*Mode +auto[\s\S]*Checks +npm test/);
    await term.say('/clear', 'new conversation');
    await term.enter('/resume');
    await term.answer('Which session?');
    assert.match(term.screen(), /about apples +(just now|\d+ min ago) · 1 turn · /);
  });
});
