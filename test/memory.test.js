import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted, treeOf } from './support/acuvo.js';
import * as auto from './support/auto.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { node } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux } from './support/terminal.js';

const remember = (name, fact, why = 'it matters') => call('remember', { name, fact, why });
const together = (steps) => ({ calls: steps.flatMap(({ calls }) => calls) });
const stored = (cwd) => readdirSync(join(cwd, '.acuvo/memory')).sort();
const promptIn = async (cwd) => (await scripted({}, ['ok'], { cwd })).requests[0].body.messages[0].content;

test('a fact is one file with its why, reaches later prompts, and is no work to be checked', async () => {
  const why = 'npm said: "no" \\ # twice';
  const steps = [remember('Package manager', 'Use yarn.'), remember('package-manager', 'Use\npnpm.', why), 'Noted.'];
  const { cwd, read, json, requests } = await scripted(node.files, steps, { task: 'Remember that we use pnpm' });
  assert.ok(requests[0].body.tools.some((tool) => tool.function.name === 'remember'));
  assert.deepEqual([json.verdict, json.verification.ran, stored(cwd)], ['unchecked', false, ['package-manager.md']]);
  assert.match(read('.acuvo/memory/package-manager.md'), /^---\nv: 1\nat: \S+\nwhy: .+\n---\nUse pnpm\.\n$/);
  assert.ok((await promptIn(cwd)).includes(`\n- package-manager: Use pnpm. (why: ${why})\n`));

  const forgot = await scripted(
    {},
    [call('forget', { name: 'x' }), call('forget', { name: 'Package Manager' }), 'ok'],
    { cwd },
  );
  assert.match(forgot.results[0], /No fact is named `x`\. Known: "package-manager"/);
  const resumed = await scripted({}, ['ok'], { cwd, args: ['--continue'] });
  assert.match(resumed.notes.join('\n'), /# Memory\nNothing is left/);
  assert.doesNotMatch(await promptIn(cwd), /Memory/);
});

test('the oldest facts are left out of the prompt, by count and by size, and no file is deleted', async () => {
  const names = Array.from({ length: 42 }, (_, at) => `f${99 - at}`);
  const many = await scripted({}, [together(names.map((name) => remember(name, 'Short.'))), 'ok']);
  assert.equal(stored(many.cwd).length, 42);
  assert.deepEqual((await promptIn(many.cwd)).match(/(?<=\n- )f\d+/g), names.slice(2).sort());
  assert.match(many.results[40], /Left out of later prompts, since the memory holds 40 facts and 4,000 bytes: "f99"/);
  const large = await scripted({}, [
    together(['a', 'b', 'c', 'd'].map((name) => remember(name, '漢'.repeat(400)))),
    'ok',
  ]);
  assert.deepEqual((await promptIn(large.cwd)).match(/(?<=\n- )\w(?=: 漢)/g), ['b', 'c', 'd']);
});

test('credentials, and facts that are empty or too long, are refused; talk about them is not', async () => {
  const bad = [
    remember('a', `Use ghp_${'aB3'.repeat(12)}`),
    remember('b', 'The db is postgres://app:hunter2@db/app'),
    remember('c', 'Fine', 'the password is hunter2'),
    remember('d', 'It is plain-words-only'),
    remember('e', 'Send 9fK2mQ7xLp0aZ8rT4vB6nC1yH5jD3sWe'),
    remember(`sk-${'a1'.repeat(12)}`, 'Fine'),
    remember('hex', `The API key is ${'9f86d081'.repeat(4)}`),
    remember('uuid', 'Our token is 550e8400-e29b-41d4-a716-446655440000'),
    remember('aws', `The AWS secret is ${'wJalr/K7MD'.repeat(4)}.`),
    remember('staging', 'The password for staging is Tr0ub4dor&3'),
    remember('basic', 'Send Authorization: Basic dXNlcjpwYXNzd29yZA=='),
    remember('curl', 'Use curl -u admin:hunter22 there'),
    remember('f', 'x '.repeat(201)),
    remember('g', ' '),
    remember('h', 'Fine', ''),
    remember('..', 'Fine'),
  ];
  const good = [
    remember('../../keys', 'The API key is in .env as STRIPE_KEY, and the password is hashed.'),
    remember('pin', `Pinned to ${'0a1b2c3d4e'.repeat(4)}; see AbstractSingletonProxyFactoryBeanLocator.`),
    remember(
      'vault',
      'The password for staging is in 1Password; use curl -u admin:$PASS. The password hash is argon2.',
    ),
    remember('where', 'The key is in config/environments/staging2/Signing/current.txt'),
  ];
  const { cwd, json } = await scripted({}, [together([...bad, ...good]), 'ok'], {
    env: { MY_TOKEN: 'plain-words-only' },
  });
  assert.deepEqual([json.refusals.length, stored(cwd)], [bad.length, ['keys.md', 'pin.md', 'vault.md', 'where.md']]);
});

test('files written by hand are read; links, secrets and newer formats are neither sent nor replaced', async () => {
  const outside = folder({ 'a.md': 'hush' });
  const cwd = folder({
    '.env': 'hush',
    '.acuvo/memory/By Hand.md': '\ufeffTabs,\r\nnot spaces.\r\n\r\n',
    '.acuvo/memory/newer.md': '---\nv: 2\n---\nhush',
    '.acuvo/memory/leak.md': 'token=hush12345678',
  });
  symlinkSync('../../.env', join(cwd, '.acuvo/memory/env.md'));
  symlinkSync(join(outside, 'a.md'), join(cwd, '.acuvo/memory/out.md'));
  const before = treeOf(join(cwd, '.acuvo/memory'));
  const steps = [remember('newer', 'x'), remember('out', 'x'), call('forget', { name: 'env' }), 'ok'];
  const { requests, stderr, json } = await scripted({}, steps, { cwd });
  assert.match(requests[0].raw, /- By Hand: Tabs, not spaces\.\\n/);
  assert.doesNotMatch(requests.at(-1).raw, /hush/);
  assert.match(stderr, /newer\.md was left out: it is in format 2/);
  assert.deepEqual([json.refusals.length, treeOf(join(cwd, '.acuvo/memory'))], [3, before]);

  const linked = folder({ '.acuvo/config.json': {} });
  symlinkSync(outside, join(linked, '.acuvo/memory'));
  const through = await scripted({}, [remember('b', 'x'), call('forget', { name: 'a' }), 'ok'], { cwd: linked });
  assert.doesNotMatch(through.requests.at(-1).raw, /hush/);
  assert.deepEqual(readdirSync(outside), ['a.md']);
});

for (const args of [['--dry-run'], ['--plan', '--yes']])
  test(`the memory is read but not changed under ${args[0]}`, async () => {
    const steps = [together([remember('b', 'New.'), call('forget', { name: 'a' })]), 'ok'];
    const { cwd, json, requests } = await scripted({ '.acuvo/memory/a.md': 'Old.' }, steps, { args });
    assert.match(requests[0].raw, /- a: Old\./);
    assert.deepEqual([json.refusals.length, stored(cwd)], [2, ['a.md']]);
  });

test('the memory is not changed under --auto', async () => {
  const work = [auto.plan('all'), auto.fixAdd, auto.fixMul, auto.tick(1)];
  const steps = [together([remember('b', 'New.'), call('forget', { name: 'a' }), ...work]), 'Done.'];
  const { cwd, json } = await auto.auto({ ...auto.files, '.acuvo/memory/a.md': 'Old.' }, steps);
  assert.deepEqual([json.refusals.length, stored(cwd)], [2, ['a.md']]);
});

test('with ACUVO_APPROVE=always, the person is asked first', needsTmux, async (t) => {
  const term = await session(t, {}, [remember('a', 'Tabs.'), 'Left it.'], { env: { ACUVO_APPROVE: 'always' } });
  await term.enter('note it');
  await term.answer('Remember this as a? Tabs.', 'Escape');
  await term.idle();
  assert.equal(existsSync(join(term.cwd, '.acuvo/memory/a.md')), false);
});

for (const args of [
  ['--tasks', 'tasks.txt'],
  ['--best-of', '2', '--concurrency', '1', '--check', 'node a.js', 'do it'],
]) {
  test(
    `a copy made by ${args[0]} has the project's memory, skills and roles, and keeps no fact`,
    needs('git --version'),
    async () => {
      const cwd = folder({
        'a.js': '',
        'tasks.txt': 'do it',
        '.acuvo/memory/tool.md': 'Use pnpm.',
        '.acuvo/skills/ship.md': '---\ndescription: Release it\n---\nSHIP BODY',
        '.acuvo/agents/scout.md': 'Look around.',
      });
      for (const words of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...words);
      const calls = [call('read_skill', { name: 'ship' }), call('open_tools', { group: 'team' }), remember('a', 'b')];
      const { requests } = await scripted({}, [together(calls), 'ok'], { cwd, args, task: '' });
      for (const told of [/- tool: Use pnpm/, /SHIP BODY/, /- scout/, /not changed from a throw-away copy/])
        assert.match(requests[1].raw, told);
      assert.deepEqual(stored(cwd), ['tool.md']);
    },
  );
}

test('under --strict, a run that only remembers has done something', async () => {
  const codeOf = async (fact) => (await scripted({}, [remember('a', fact), 'ok'], { args: ['--strict'] })).code;
  assert.deepEqual([await codeOf('Use pnpm.'), await codeOf(' ')], [0, 1]);
});
