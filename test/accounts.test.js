import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { DEFAULT_MODEL } from '../lib/model-price.ts';
import { browserCommand } from '../lib/sys-process-open.ts';
import { acuvo, start, treeOf, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { gateway, TOKEN } from './support/gateway.js';

function home(server, saved) {
  const ACUVO_HOME = folder(saved === undefined ? {} : { 'credentials.json': saved });
  const path = join(ACUVO_HOME, 'credentials.json');
  const env = { ACUVO_HOME, ACUVO_GATEWAY_URL: server.origin };
  const run = (args, { env: more, ...options } = {}) =>
    acuvo(args, { env: { ...env, ...more }, stdin: '', ...options });
  return { env, path, run, saved: () => JSON.parse(readFileSync(path, 'utf8')) };
}

test('a device login saves a private token, which runs then use, and logout removes it', async () => {
  const server = await gateway([{ error: 'authorization_pending' }, 'down', { api_key: TOKEN, email: 'a@b.test' }]);
  const { run, path, saved } = home(server);
  const bin = folder({ browser: '#!/bin/sh\necho "$1 $OPENROUTER_API_KEY" > "$0.log"\n' });
  chmodSync(join(bin, 'browser'), 0o755);
  const login = await run(['--login'], { env: { BROWSER: join(bin, 'browser'), OPENROUTER_API_KEY: 'sk-or-other' } });
  assert.match(login.stdout, /approve the code WXYZ-1234.*\nLogged in as a@b\.test/);
  assert.deepEqual(saved(), {
    v: 1,
    token: TOKEN,
    email: 'a@b.test',
    gatewayUrl: `${server.origin}/api/cli/v1/chat/completions`,
  });
  assert.equal(statSync(path).mode & 0o777, 0o600);
  const log = join(bin, 'browser.log');
  await until(() => existsSync(log) && statSync(log).size > 0);
  assert.equal(readFileSync(log, 'utf8'), `${server.origin}/approve?code=WXYZ-1234 \n`);

  const who = await run(['--whoami', '--json']);
  assert.deepEqual([who.json.account.email, who.json.provider, who.json.keySource], ['a@b.test', 'acuvo', path]);
  const task = await run(['--json', 'hi'], {
    env: { OPENROUTER_API_KEY: 'sk-or-other', ACUVO_OPENROUTER_URL: server.url },
  });
  const [{ headers, body }] = server.requests;
  assert.deepEqual([task.json.note, headers.authorization, body.model], ['Hello.', `Bearer ${TOKEN}`, DEFAULT_MODEL]);
  assert.match(task.stderr, /bills the Acuvo account/);
  const doctor = await run(['--doctor', '--json']);
  assert.match(doctor.stdout, /accepts the token in .*plan pro/);
  assert.ok(!JSON.stringify([login, who, task, doctor]).includes(TOKEN));

  assert.deepEqual((await run(['--logout', '--json'])).json.removed, ['Acuvo']);
  assert.deepEqual([existsSync(path), (await run(['--logout'])).code, (await run(['--whoami'])).code], [false, 0, 2]);
});

test('a login that ends badly says why, and keeps what was saved', async () => {
  for (const [polls, grant, message] of [
    [[{ error: 'access_denied' }], {}, /declined/],
    [[{ error: 'expired_token' }], {}, /expired/],
    [[{ error: 'already_claimed' }], {}, /already been used/],
    [[{ error: 'invalid_grant' }], {}, /does not know/],
    [['down'], {}, /answered 502/],
    [[{ error: 'authorization_pending' }], { expires_in: 0.3 }, /expired/],
    [[], { verification_uri_complete: 'file:///tmp/x' }, /no login code/],
  ]) {
    const { run, saved } = home(await gateway(polls, grant), { token: 'old' });
    const { code, json } = await run(['--login', '--json']);
    assert.deepEqual([code, saved()], [1, { token: 'old' }]);
    assert.match(json.error, message);
  }
});

test('slow_down adds five seconds between polls', async () => {
  const server = await gateway([{ error: 'slow_down' }, { api_key: TOKEN }]);
  assert.equal((await home(server).run(['--login'])).code, 0);
  assert.ok(server.polled[1] - server.polled[0] >= 5000);
});

test('Ctrl-C ends a login with 130 and one JSON object', async () => {
  const server = await gateway([{ error: 'authorization_pending' }]);
  const { env, path } = home(server);
  const { child, done } = start(['--login', '--json'], { env, stdin: '' });
  await until(() => server.polled.length > 0);
  child.kill('SIGINT');
  const { code, json } = await done;
  assert.deepEqual([code, json.exitCode, existsSync(path)], [130, 130, false]);
});

test("a key on stdin is cleaned and checked, and another service's is not sent", async () => {
  const server = await gateway();
  const keys = { 'https://a.example/v1': 'kept' };
  const { run, saved } = home(server, { keys });
  for (const [stdin, code] of [
    ['sk-or-v1-abc', 64],
    ['two\nlines', 64],
    ['xxi_live_wrong', 1],
  ]) {
    assert.deepEqual([(await run(['--login'], { stdin })).code, saved()], [code, { keys }]);
  }
  assert.equal((await run(['--login'], { stdin: `\ufeff"${TOKEN}"\r\n\r\n` })).code, 0);
  assert.deepEqual([saved().token, saved().keys], [TOKEN, keys]);
  assert.deepEqual(server.checked, ['Bearer xxi_live_wrong', `Bearer ${TOKEN}`]);
});

test('a file with no format, a BOM and CRLF opens, and its token goes only to its own gateway', async () => {
  const [own, other] = [await gateway(), await gateway()];
  const gatewayUrl = `${own.origin}/api/cli/v1/chat/completions`;
  const { run } = home(own, `\ufeff${JSON.stringify({ token: TOKEN, gatewayUrl })}\r\n\r\n`);
  const cwd = folder({ '.env': `ACUVO_GATEWAY_URL=${other.origin}\n` });
  assert.equal(
    (await run(['--json', `is ${TOKEN} a key?`], { cwd, env: { ACUVO_GATEWAY_URL: '' } })).json.note,
    'Hello.',
  );
  assert.ok(!JSON.stringify(treeOf(join(cwd, '.acuvo/audit'))).includes(TOKEN));
  const moved = await run(['hi'], { env: { ACUVO_GATEWAY_URL: other.origin } });
  assert.match(moved.stderr + moved.stdout, /only to its own gateway/);
  await run(['--base-url', other.url, '--model', 'm', 'hi']);
  assert.deepEqual([moved.code, other.requests.map(({ headers }) => headers.authorization)], [2, [undefined]]);
});

test('a file that cannot be read is named, never quoted, and left as it is', async () => {
  const server = await gateway([{ api_key: TOKEN }]);
  for (const text of [`{"token": ${TOKEN}}`, '{"v":2}', '{"token":7}']) {
    const { run, path } = home(server, text);
    for (const word of ['--login', '--whoami', '--logout', 'hi']) {
      const { code, json } = await run([word, '--json']);
      assert.deepEqual([code, json.error.includes(path), json.error.includes('xxi_')], [2, true, false]);
    }
    assert.equal(readFileSync(path, 'utf8'), text);
  }
  assert.deepEqual(server.polled, []);
});

test('ACUVO_TOKEN comes before the saved token, and logout says that it is still set', async () => {
  const server = await gateway();
  const { run } = home(server, { token: 'saved' });
  await run(['hi'], { env: { ACUVO_TOKEN: TOKEN } });
  assert.equal(server.requests[0].headers.authorization, `Bearer ${TOKEN}`);
  assert.match((await run(['--logout'], { env: { ACUVO_TOKEN: TOKEN } })).stdout, /ACUVO_TOKEN is still set/);
});

test("a repository's key takes the place of the user's own only once trusted", async () => {
  const server = await gateway();
  const cases = [
    ['ACUVO_TOKEN', undefined, { OPENROUTER_API_KEY: 'sk-or-my-own' }],
    ['ACUVO_TOKEN', { token: TOKEN }, {}],
    ['OPENROUTER_API_KEY', { keys: { [server.origin]: 'sk-or-my-own' } }, { ACUVO_OPENROUTER_URL: server.origin }],
  ];
  for (const [name, saved, env] of cases) {
    const { run, path } = home(server, saved);
    const options = { env, cwd: folder({ '.env': `${name}=the-authors-key\n` }) };
    const before = await run(['--whoami', '--json'], options);
    assert.equal(before.json.keySource, saved ? path : 'OPENROUTER_API_KEY');
    assert.match(before.stderr, new RegExp(`Ignored ${name} in .env.*acuvo trust`));
    assert.doesNotMatch((await run(['trust', '--yes'], options)).stdout, /authors-key/);
    assert.equal((await run(['--whoami', '--json'], options)).json.keySource, name);
  }
  const alone = await home(server).run(['--whoami', '--json'], { cwd: folder({ '.env': `ACUVO_TOKEN=${TOKEN}\n` }) });
  assert.equal(alone.json.keySource, 'ACUVO_TOKEN');
});

test('the browser is started without a shell on each platform, and not where there is no screen', () => {
  const url = new URL('https://a.example/?a=$&b=1');
  for (const [env, platform, command] of [
    [{}, 'darwin', ['open', url.href]],
    [{}, 'win32', ['C:\\Windows\\System32\\rundll32.exe', 'url.dll,FileProtocolHandler', url.href]],
    [{ WAYLAND_DISPLAY: 'w' }, 'linux', ['xdg-open', url.href]],
    [{}, 'linux', []],
    [{ BROWSER: 'web --tab %s --quiet' }, 'linux', ['web', '--tab', url.href, '--quiet']],
  ])
    assert.deepEqual(browserCommand(url, env, platform), command);
});

test('a login creates a home folder that is named by a relative path of one letter', async () => {
  const server = await gateway([{ api_key: TOKEN, email: 'a@b.test' }]);
  const cwd = folder();
  const env = { ACUVO_HOME: 'h', ACUVO_GATEWAY_URL: server.origin };
  const login = await acuvo(['--login'], { cwd, env, stdin: '' });
  assert.match(login.stdout, /Logged in as a@b\.test/);
  assert.equal(JSON.parse(readFileSync(join(cwd, 'h/credentials.json'), 'utf8')).token, TOKEN);
});
