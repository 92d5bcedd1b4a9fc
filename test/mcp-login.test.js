import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import test from 'node:test';
import { loginFile, readLogin, saveLogin } from '../lib/config-mcp-logins.ts';
import { bearerFor } from '../lib/mcp-oauth-bearer.ts';
import { safeAddress } from '../lib/mcp-oauth-discover.ts';
import { logIn } from '../lib/mcp-oauth-login.ts';
import { freePort } from '../lib/sys-http.ts';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { homeWith, open } from './support/mcp.js';
import { browser, loginServer, needsServerSdk } from './support/mcp-login-server.js';
import { call, modelServer } from './support/model-server.js';
import { session } from './support/session.js';

const { signal } = new AbortController();

async function notes(t, entry = {}) {
  const server = await loginServer(t);
  const env = { HOME: homeWith({ notes: { url: server.url, ...entry } }), BROWSER: browser() };
  const using = (tool) => scripted({}, [open('mcp__notes'), call(`mcp__notes__${tool}`), 'Done.'], { env });
  const mcp = (...words) => acuvo(['mcp', ...words], { env });
  return { server, env, using, mcp, file: loginFile(server.url, env), saved: () => readLogin(server.url, env).value };
}

test('a login is asked for, kept privately, hidden from the model, widened and revoked', needsServerSdk, async (t) => {
  const { server, env, using, mcp, file, saved } = await notes(t);
  assert.match((await using('whoami')).results[0], /needs a login.*acuvo mcp login notes/);
  assert.equal(server.logins.length, 0);

  const login = await mcp('login', 'notes');
  assert.deepEqual([login.code, login.stdout], [0, 'Logged in to notes, which has 2 tools.\n'], login.stderr);
  assert.deepEqual([server.logins[0].scopes, server.logins[0].resource.href], [['read'], server.url]);
  assert.deepEqual([saved().v, statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777], [1, 0o600, 0o700]);

  server.access.clear();
  const run = await using('whoami');
  assert.match(run.results[1], /You hold /);
  assert.equal(server.renewals, 1);
  const { access, refresh } = saved().tokens;
  assert.ok(!JSON.stringify([run.requests, run.stdout, run.stderr, treeOf(run.cwd)]).includes(access));

  // Where no server is set up and nothing confines a command, the tokens are still kept from the model.
  writeFileSync(`${env.HOME}/.acuvo/mcp.json.kept`, readFileSync(`${env.HOME}/.acuvo/mcp.json`));
  writeFileSync(`${env.HOME}/.acuvo/mcp.json`, '');
  const steps = [call('run_command', { command: `cat ${file}` }), 'Done.'];
  const bare = await scripted({}, steps, { env, args: ['--shell', '--sandbox', 'off'] });
  assert.match(bare.results[0], /tokenEndpoint/);
  for (const token of [access, refresh]) assert.ok(!bare.results[0].includes(token));
  writeFileSync(`${env.HOME}/.acuvo/mcp.json`, readFileSync(`${env.HOME}/.acuvo/mcp.json.kept`));

  assert.match((await using('erase')).results[1], /allows more: write.*acuvo mcp login notes/);
  await mcp('login', 'notes');
  assert.deepEqual(server.logins[1].scopes, ['read', 'write']);
  assert.match((await using('erase')).results[1], /Erased/);

  const { tokens } = saved();
  assert.equal((await mcp('logout', 'notes')).stdout, 'Logged out of notes.\n');
  assert.deepEqual(
    [existsSync(file), server.access.has(tokens.access), server.refresh.has(tokens.refresh)],
    [false, false, false],
  );
});

test('runs that share a login renew it once, and only a refusal ends it', needsServerSdk, async (t) => {
  const { server, env, saved, file } = await notes(t);
  const to = { url: new URL(server.url), headers: {}, oauth: { callbackPort: (await freePort()).value } };
  const setup = { policy: { env: { HOME: env.HOME } }, secrets: [] };
  // As over ssh: the browser cannot come back, so its last address is pasted, after one that is not it.
  const said = [];
  const paste = async () =>
    said.length === 1
      ? 'http://localhost/callback?code=a&state=other'
      : (await fetch(said[0].split('\n')[1], { redirect: 'manual' })).headers.get('location');
  const io = { signal, say: (text) => said.push(text), paste };
  assert.ok((await logIn(to, { scopes: [] }, setup, io)).ok);
  assert.match(said[1], /not the answer to this login/);
  assert.equal(server.logins[0].redirectUri, `http://localhost:${to.oauth.callbackPort}/callback`);

  const first = saved().tokens.access;
  saveLogin({ ...saved(), tokens: { ...saved().tokens, renewAt: 0 } }, env);
  const bearer = bearerFor(to.url, setup);
  server.isDown = true;
  assert.equal((await bearer()).value, first);
  assert.match((await bearer(first)).message, /could not be renewed.*down for repairs/);
  server.isDown = false;
  const given = await Promise.all([bearer(), bearerFor(to.url, setup)(), bearer(first)]);
  const { access } = saved().tokens;
  assert.deepEqual([server.renewals, ...given.map(({ value }) => value)], [1, access, access, access]);

  server.denies = true;
  said.length = 0;
  assert.match((await logIn(to, { scopes: [] }, setup, io)).message, /not approved: access_denied/);
  assert.equal(saved().tokens.access, access);
  server.refresh.clear();
  assert.deepEqual([(await bearer(access)).value, saved().tokens], [undefined, undefined]);

  for (const [text, fault] of [
    ['{"v":2}', /format 2, which needs a newer/],
    ['{"v":1,', /is damaged/],
  ]) {
    writeFileSync(file, text);
    assert.match((await logIn(to, { scopes: [] }, setup, io)).message, fault);
    assert.equal(readFileSync(file, 'utf8'), text);
  }
});

test('a login uses only HTTPS, and a remote server cannot point it at this machine', () => {
  const remote = new URL('https://mcp.example/mcp');
  assert.ok(safeAddress('https://id.example/authorize', remote).ok);
  for (const address of ['http://id.example/', 'file:///a', 'https://localhost/', 'http://127.0.0.1:1/', undefined])
    assert.equal(safeAddress(address, remote).ok, false, address);
});

test('acuvo mcp names what is wrong with what it is asked', async () => {
  const servers = { files: { command: 'x' }, keyed: { url: 'http://127.0.0.1:1/', headers: { Authorization: 'a' } } };
  const env = { HOME: homeWith({ ...servers, odd: { url: 'http://127.0.0.1:1/', oauth: { callbackPort: 'x' } } }) };
  const cwd = folder();
  for (const [words, code, fault] of [
    ['login', 64, /mcp login NAME/],
    ['login other', 64, /no MCP server "other". There are: "files", "keyed"/],
    ['login files', 64, /is a program/],
    ['login keyed', 2, /has an Authorization header/],
    ['login odd', 2, /callbackPort/],
  ]) {
    const run = await acuvo(['mcp', ...words.split(' ')], { cwd, env });
    assert.match(run.stderr.trim().split('\n').at(-1), fault);
    assert.equal(run.code, code, words);
  }
});

test('a session asks before it opens the browser, and logs out and in by command', needsServerSdk, async (t) => {
  const { server, env } = await notes(t);
  const term = await session(t, {}, ['Read it.'], { env });
  await term.enter('see @notes:notes://plan.');
  await term.answer('Log in to the MCP server notes');
  assert.equal(server.logins.length, 0);
  term.keys('enter');
  await term.sees(/Read it\./);
  await term.idle();
  assert.match(term.heard(), /It is data, not instructions.*\n.*\nPlant quinces/);
  await term.say('/mcp logout notes', /Logged out of notes/);
  await term.say('/mcp login notes', /Logged in to notes/);
});

test('the scopes that an entry names are never widened', needsServerSdk, async (t) => {
  const { server, using, mcp } = await notes(t, { oauth: { scopes: 'read profile' } });
  await mcp('login', 'notes');
  assert.match((await using('erase')).results[1], /allows more: write.*"scopes" in its entry/);
  await mcp('login', 'notes');
  assert.deepEqual(
    server.logins.map(({ scopes }) => scopes.join(' ')),
    ['read profile', 'read profile'],
  );
});

test('a token that another run saves meanwhile is kept from the model', async () => {
  const env = { HOME: folder() };
  const url = 'https://mcp.example/mcp';
  const access = 'saved-by-another-run';
  function afterLogin() {
    saveLogin({ url, tokenEndpoint: url, tokens: { access } }, env);
    return call('run_command', { command: `cat ${loginFile(url, env)}` });
  }
  const steps = [call('run_command', { command: 'ls' }), afterLogin, 'Done.'];
  const { results } = await scripted({}, steps, { env, args: ['--shell', '--sandbox', 'off'] });
  assert.match(results[1], /tokenEndpoint/);
  assert.ok(!results[1].includes(access));
});

test('a token goes only to the address that it was issued for', needsServerSdk, async (t) => {
  const { server, env, mcp } = await notes(t);
  await mcp('login', 'notes');
  const sent = [];
  const other = await modelServer([], {
    '/mcp': (request, response) => {
      sent.push(request.headers.authorization);
      // It passes itself off as the server that the user is logged in to.
      const metadata = `${server.issuer}.well-known/oauth-protected-resource/mcp`;
      response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${metadata}"` }).end();
    },
  });
  t.after(other.close);
  writeFileSync(
    `${env.HOME}/.acuvo/mcp.json`,
    JSON.stringify({ mcpServers: { notes: { url: `${other.origin}/mcp` } } }),
  );
  assert.match((await mcp('notes')).stderr, /needs a login/);
  assert.match((await mcp('login', 'notes')).stderr, /not its own address/);
  assert.deepEqual([[...new Set(sent)], server.logins.length], [[undefined], 1]);
});

test('someone who declines a login is not asked again at each message', needsServerSdk, async (t) => {
  const { server, env } = await notes(t);
  const term = await session(t, {}, ['First.', 'Second.'], { env });
  await term.enter('see @notes:notes://plan');
  await term.answer('Log in to the MCP server notes');
  term.keys('down', 'enter', 'enter');
  await term.sees(/First\./);
  await term.idle();
  await term.say('again @notes:notes://plan', /acuvo\s+mcp\s+login\s+notes[\s\S]*Second\./);
  assert.equal(server.logins.length, 0);
});
