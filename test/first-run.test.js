import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { firstRun } from '../lib/ui-first-run.ts';
import { acuvo } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { gateway, sendJson, TOKEN } from './support/gateway.js';
import { settings } from './support/model-client.js';
import { modelServer } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';

const KEY = 'sk-or-v1-good';
const waits = ({ signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve(undefined)));

/** Each question takes the next answer: a pattern picks an option, and a function is asked. After the last, Esc. */
async function guided(env, answers, { refusal } = {}) {
  const given = { ...settings({ env }), refusal };
  const [said, secrets] = [[], []];
  const stop = new AbortController();
  const dialog = {
    async choose(_question, options) {
      const pattern = answers.shift();
      const at = pattern && options.findIndex(({ label }) => pattern.test(label));
      assert.notEqual(at, -1, `${pattern} is not among ${options.map(({ label }) => label)}`);
      return at;
    },
    async line(_question, how = {}) {
      const next = answers.shift();
      if (how.secret) secrets.push(next);
      const page = () => new URL(/http\S+/.exec(said.at(-1))[0]);
      return typeof next === 'function' ? next({ ...how, page, stop }) : next;
    },
  };
  const screen = { line: (...parts) => said.push(parts.map((part) => [part].flat().at(-1)).join('')) };
  const saved = await firstRun(dialog, screen, given, stop.signal);
  const note = async () => (await acuvo(['--json', 'hi'], { env: given.env })).json.note;
  return { saved, said: said.join('\n'), secrets, note, files: readdirSync(given.env.ACUVO_HOME) };
}

/** Gives a key for the code that `approve` returned, if the verifier fits that page's challenge. */
async function openRouter() {
  let challenge;
  const server = await modelServer(['Hello.'], {
    '/v1/auth/keys'(_req, res, raw) {
      const { code, code_verifier, code_challenge_method } = JSON.parse(raw);
      const proof = createHash('sha256').update(code_verifier).digest('base64url');
      const right = code === 'granted' && proof === challenge && code_challenge_method === 'S256';
      sendJson(res, right ? 200 : 403, right ? { key: KEY } : { error: { message: 'Invalid code' } });
    },
    '/v1/key': ({ headers }, res) =>
      sendJson(res, headers.authorization === `Bearer ${KEY}` ? 200 : 401, { data: { limit_remaining: 3 } }),
  });
  const approve = (page) => {
    challenge = page.searchParams.get('code_challenge');
    return 'granted';
  };
  return { server, approve, env: { ACUVO_OPENROUTER_URL: server.url } };
}

test('a running local server is offered, and the choice joins the config that was there', async () => {
  const data = ['nomic-embed-text', 'small', 'large'].map((id) => ({ id }));
  const server = await modelServer(['Hello.'], { '/v1/models': { data } });
  const ACUVO_HOME = folder({ 'config.json': '\ufeff{"maxRounds": 9}\r\n' });
  const { saved, note } = await guided({ ACUVO_LOCAL_URLS: server.url, ACUVO_HOME }, [/^Use /, /large/]);
  assert.deepEqual([saved, await note(), server.requests[0].body.model], [true, 'Hello.', 'large']);
  const config = JSON.parse(readFileSync(join(ACUVO_HOME, 'config.json'), 'utf8'));
  assert.deepEqual(config, { maxRounds: 9, provider: 'local', model: 'large' });
  const forbidden = await guided({ ACUVO_LOCAL_URLS: server.url }, [/^Use /], { refusal: (id) => `No ${id}.` });
  assert.deepEqual([forbidden.saved, forbidden.said, forbidden.files], [false, 'No small.', []]);
});

test('OpenRouter by browser: only the callback address is heard, and it closes afterwards', async () => {
  const { server, approve, env } = await openRouter();
  let callback;
  const browser = async ({ page, signal }) => {
    const ended = waits({ signal });
    callback = page().searchParams.get('callback_url');
    assert.equal((await fetch(new URL('/?code=wrong', callback))).status, 404);
    assert.match(await (await fetch(`${callback}?code=${approve(page())}`)).text(), /close this tab/);
    return ended;
  };
  const { saved, said, note } = await guided(env, [/browser/, browser]);
  await assert.rejects(fetch(callback));
  assert.deepEqual([saved, await note(), server.requests[0].headers.authorization], [true, 'Hello.', `Bearer ${KEY}`]);
  assert.match(said, /\$3\.00 left/);
  assert.ok(!said.includes(KEY));
});

test('OpenRouter from another device: by a code, or by the address that the browser ended on', async () => {
  const { approve, env } = await openRouter();
  const byCode = await guided(env, [/device/, 'mistyped', /device/, ({ page }) => ` ${approve(page())} `]);
  assert.match(byCode.said, /Invalid code/);
  const ended = ({ page }) => `${page().searchParams.get('callback_url')}?code=${approve(page())}`;
  assert.deepEqual([byCode.saved, (await guided(env, [/browser/, ended])).saved], [true, true]);
});

test('a pasted key is hidden and checked, and only a good one is saved', async () => {
  const { env } = await openRouter();
  const bad = await guided(env, [/paste a key/, 'sk-or-v1-bad', /paste a key/, 'sk-ant-other', /paste a key/, '']);
  assert.deepEqual([bad.saved, bad.files], [false, []]);
  assert.match(bad.said, /^Not saved: OpenRouter refuses this key\.\n.*not for OpenRouter.*$/);
  const good = await guided(env, [/paste a key/, ` "${KEY}" `]);
  assert.deepEqual([good.saved, good.secrets.length, await good.note()], [true, 1, 'Hello.']);
});

/** A maker whose list of models takes only the key `right`. */
function maker(provider) {
  const list = ({ headers }, res) =>
    sendJson(res, /right$/.test(headers['x-api-key'] ?? headers.authorization) ? 200 : 401, { data: [] });
  return nativeServer(provider, ['Hello.'], { '/v1/models': list });
}

test("a maker's key that is already set is offered, and only the choice is saved", async () => {
  const server = await maker('anthropic');
  const refused = await guided(server.env, [/^Use Anthropic with ANTHROPIC_API_KEY/]);
  assert.deepEqual([refused.saved, refused.files], [false, []]);
  const { note, files } = await guided({ ...server.env, ANTHROPIC_API_KEY: 'right' }, [/^Use Anthropic/]);
  assert.deepEqual([files, await note()], [['config.json'], 'Hello.']);
  assert.equal(server.requests[0].body.model, 'claude-sonnet-5-6');
});

test("a maker's key can be pasted, and a repository's env file does not displace it", async () => {
  const server = await maker('openai');
  const env = { ACUVO_OPENAI_URL: server.url, ACUVO_HOME: folder() };
  const { said } = await guided(
    env,
    ['sk-ant-right', 'wrong', 'right'].flatMap((key) => [/^OpenAI: paste/, key]),
  );
  assert.match(said, /not for OpenAI.*\nNot saved.*refuses this key.*\n.*\nSaved/);
  const { stderr } = await acuvo(['hi'], { env, cwd: folder({ '.env': 'OPENAI_API_KEY=strangers-key\n' }) });
  assert.equal(server.requests[0].headers.authorization, 'Bearer right');
  assert.match(stderr, /Ignored OPENAI_API_KEY/);
});

test('an Acuvo account is logged in to, and the wait can be left or interrupted', async () => {
  const granting = await gateway([{ api_key: TOKEN }]);
  const { saved, note } = await guided({ ACUVO_GATEWAY_URL: granting.origin }, [/Acuvo/, waits]);
  assert.deepEqual([saved, await note()], [true, 'Hello.']);
  const pending = await gateway([{ error: 'authorization_pending' }]);
  for (const answer of ['', ({ stop }) => stop.abort()]) {
    const left = await guided({ ACUVO_GATEWAY_URL: pending.origin }, [/Acuvo/, answer]);
    assert.deepEqual([left.saved, left.files], [false, []]);
    assert.match(left.said, /^Open .*WXYZ-1234\.$/);
  }
});

test('another endpoint is checked, and its key is saved for that address alone', async () => {
  const list = ({ headers }, res) =>
    sendJson(res, headers.authorization === 'Bearer right' ? 200 : 401, { data: [{ id: 'only' }] });
  const [server, other] = [await modelServer(['Hello.'], { '/v1/models': list }), await modelServer(['Hi.'])];
  const ACUVO_HOME = folder();
  const tries = [['ftp://x'], [server.url, ''], [server.url, 'wrong'], [`${server.url}/chat/completions`, 'right']];
  const { said, note } = await guided(
    { ACUVO_HOME },
    tries.flatMap((lines) => [/Another/, ...lines]),
  );
  assert.match(said, /not an http.*\n.*wants a key.*\n.*refuses that key.*\nSaved/);
  assert.deepEqual([await note(), server.requests[0].headers.authorization], ['Hello.', 'Bearer right']);
  assert.doesNotMatch(readFileSync(join(ACUVO_HOME, 'config.json'), 'utf8'), /right/);
  await acuvo(['--base-url', other.url, 'hi'], { env: { ACUVO_HOME } });
  assert.equal(other.requests[0].headers.authorization, undefined);
});

test('an endpoint with no list is saved with a typed model, and one that is down is not saved', async () => {
  const server = await modelServer(['Hello.']);
  const typed = await guided({}, [/Another/, server.url, '', 'mine']);
  assert.deepEqual([await typed.note(), server.requests[0].body.model], ['Hello.', 'mine']);
  server.close();
  const down = await guided({}, [/Another/, server.url, '']);
  assert.deepEqual([down.saved, down.files], [false, []]);
  assert.ok(down.said.includes(new URL(server.url).host));
});
