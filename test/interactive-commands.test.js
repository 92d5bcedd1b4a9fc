import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { node, write } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux, sideBySide } from './support/terminal.js';

const textOf = ({ body }) => body.messages.map(({ content }) => content).join('\n');

describe('slash commands', sideBySide, () => {
  test('/help lists the commands, a slip names the nearest, and a path is a message', needsTmux, async (t) => {
    const term = await session(t, {}, ['A program.'], { columns: 60, rows: 50 });
    await term.say('/help', 'Ctrl-D');
    const names =
      'status model effort budget permissions ps cost context compact clear diff undo redo resume test init review commit plan architect council skills mcp doctor exit';
    for (const name of names.split(' ')) assert.match(term.all(), new RegExp(`^/${name} `, 'm'));
    await term.say('/udno', 'The nearest is /undo.');
    await term.say('/usr/bin/env is what?', 'A program.');
    await term.say('/context', /Replies +\d+[\s\S]*tokens of /);
    await term.say('/mcp', /No server is set up[\s\S]*playwright: Playwright/);
    await term.say('/doctor', /\d+ live, \d+ dark/);
    await term.enter('/exit');
    assert.equal(await term.exited(), 0);
  });

  test('/undo and /redo move files and conversation together, and last', needsTmux, async (t) => {
    const steps = [write('a.txt', 'one\n'), 'First.', write('b.txt', 'two\n'), 'Second.'];
    const term = await session(t, {}, steps);
    const hasB = () => existsSync(join(term.cwd, 'b.txt'));
    await term.say('write a', 'First.');
    await term.say('write b', 'Second.');
    await term.say('/diff', /create a\.txt\n +1 \+ one\n +create b\.txt/);
    await term.say('/undo', 'Undone: write b');
    assert.deepEqual([term.read('a.txt'), hasB()], ['one\n', false]);
    await term.say('/redo', 'Redone: write b');
    assert.equal(term.read('b.txt'), 'two\n');
    await term.say('/undo', /Redone[\s\S]*Undone/);
    assert.equal(hasB(), false);
    const later = await scripted({}, ['ok'], { cwd: term.cwd, args: ['--continue'] });
    assert.match(textOf(later.requests[0]), /write a/);
    assert.doesNotMatch(textOf(later.requests[0]), /write b|Second/);
  });

  test('/undo leaves alone a file that the person has changed since', needsTmux, async (t) => {
    const term = await session(t, {}, [write('a.txt', 'one\n'), 'Done.']);
    await term.say('write a', 'Done.');
    writeFileSync(join(term.cwd, 'a.txt'), 'mine\n');
    await term.say('/undo', /skipped +a\.txt/);
    assert.equal(term.read('a.txt'), 'mine\n');
  });

  test('/clear forgets, /resume brings back, and /compact keeps a summary', needsTmux, async (t) => {
    const term = await session(t, {}, [`Long. ${'word '.repeat(400)}End.`, 'Fresh.', 'THE GIST', 'Short.']);
    await term.say('about apples', 'End.');
    await term.say('/clear', 'new conversation');
    await term.say('about pears', 'Fresh.');
    assert.doesNotMatch(term.heard(), /apples/);
    await term.enter('/resume');
    await term.answer('Which session?', 'Enter');
    await term.sees('Going on with');
    await term.say('/compact the fruit', 'Compacted');
    assert.match(term.heard(), /wants you to keep: the fruit/);
    await term.say('go on', 'Short.');
    assert.match(term.heard(), /THE GIST/);
    assert.match(term.heard(), /about apples/);
    assert.doesNotMatch(term.heard(), /word word|pears/);
  });

  test('/model searches the list and switches in mid-conversation', needsTmux, async (t) => {
    const routes = { '/v1/models': { data: ['scripted', 'alpha', 'zebra'].map((id) => ({ id })) } };
    const term = await session(t, {}, ['One.', 'Two.'], { routes });
    await term.say('first', 'One.');
    await term.enter('/model');
    await term.answer('Which model?', 'z', 'e', 'Enter');
    await term.sees('Now using zebra.');
    await term.say('second', 'Two.');
    assert.equal(term.requests[1].body.model, 'zebra');
    assert.match(term.heard(), /first\nOne\./);
    await term.say('/cost', /scripted: .*1 call[\s\S]*zebra: .*1 call/);
  });

  test(
    '/test runs the tests with no model call, and /commit commits only the conversation’s files',
    needsTmux,
    async (t) => {
      const cwd = folder(node.files);
      const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8' });
      for (const args of [
        'init -q',
        'config user.name T',
        'config user.email t@example.com',
        'add .',
        'commit -qm Begin',
      ])
        git(...args.split(' '));
      writeFileSync(join(cwd, 'mine.txt'), 'mine\n');
      const term = await session(t, {}, [node.fix, 'Fixed.', 'Add, do not subtract'], { cwd });
      await term.say('/test', '✘ FAILED');
      assert.equal(term.requests.length, 0);
      await term.say('fix that', '✔ VERIFIED');
      assert.match(textOf(term.requests[0]), /\$ npm test[\s\S]*adds/);
      await term.say('/test', /VERIFIED[\s\S]*VERIFIED/);
      await term.enter('/commit');
      await term.answer('Commit "sum.js"?', 'Enter');
      await term.sees('Committed "sum.js"');
      assert.equal(git('log', '-1', '--format=%s', '--name-only').trim(), 'Add, do not subtract\n\nsum.js');
      assert.equal(git('status', '--short'), '?? mine.txt\n');
      await term.say('/undo', /The commit stays[\s\S]*restored sum\.js/);
    },
  );

  test('/plan asks first, and takes a correction', needsTmux, async (t) => {
    const term = await session(t, {}, ['1. Write a.', '1. Write b.', write('b.txt', 'b\n'), 'Written.']);
    await term.enter('/plan write a file');
    await term.answer('Carry out this plan?', '2');
    await term.answer('instead?');
    await term.enter('name it b');
    await term.sees('Write b.');
    await term.answer('Carry out this plan?', 'Enter');
    await term.sees('Written.');
    assert.equal(term.read('b.txt'), 'b\n');
  });

  test(
    '/architect says what it needs, runs nothing if planning fails, and otherwise builds at once',
    needsTmux,
    async (t) => {
      const bare = await session(t, {}, ['unused']);
      await bare.say('/architect do it', '"architect": "MODEL"');
      await bare.say('/council why?', '"members"');
      assert.equal(bare.requests.length, 0);

      const refuse = (_, res) => void res.writeHead(400).end('{"error":{"message":"not today"}}');
      const planner = await modelServer([refuse, 'Step one: write a.txt.']);
      const config = { architect: { model: 'planner', baseUrl: planner.url } };
      const env = { ACUVO_API_KEY: 'main-server-key' };
      const term = await session(t, {}, [write('a.txt', 'a\n'), 'Built.'], { config, env });
      await term.say('/architect make a', 'made no plan');
      assert.equal(term.requests.length, 0);
      await term.say('/architect make a now', /Plan by planner[\s\S]*Built\./);
      assert.deepEqual(
        [planner.requests[1].body.tools, planner.requests[1].headers.authorization],
        [undefined, undefined],
      );
      assert.match(textOf(term.requests[0]), /Step one: write a\.txt\./);
    },
  );

  test('/council answers alone, ranks unsigned answers in turns, and only its advice joins', needsTmux, async (t) => {
    let busy = false;
    let overlapped = false;
    const member = async ({ model, messages }) => {
      overlapped ||= busy;
      busy = true;
      await new Promise((resolve) => setTimeout(resolve, 50));
      busy = false;
      const usage = { prompt_tokens: 10, completion_tokens: 5, cost: 0.001 };
      return { usage, text: /RANKING/.test(messages[0].content) ? 'RANKING: B, A' : `I, ${model}, say tabs.` };
    };
    const panel = await modelServer([member]);
    const config = {
      council: { members: ['first-mind', 'second-mind'].map((model) => ({ model, baseUrl: panel.url })) },
    };
    const term = await session(t, {}, ['Use tabs.', 'So be it.', 'That was right.'], { config });
    await term.say('/council tabs or spaces?', 'Use tabs.');
    assert.match(term.all(), /Answer A, by first-mind[\s\S]*Review by second-mind[\s\S]*B, second-mind: placed 1, 1/);
    assert.equal(overlapped, false);
    assert.doesNotMatch(textOf(panel.requests[1]), /say tabs/);
    assert.doesNotMatch(textOf(panel.requests[2]), /-mind/);
    assert.ok([...panel.requests, ...term.requests].every(({ body }) => !body.tools));
    await term.say('/cost', '$0.004 since');
    await term.say('well?', 'So be it.');
    assert.match(term.heard(), /council recommends.*\nUse tabs\./);
    assert.doesNotMatch(term.heard(), /say tabs|RANKING/);
    await term.say('/council', 'That was right.');
    assert.match(textOf(panel.requests[4]), /The answer:\nSo be it\./);
  });
});
