import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import test from 'node:test';
import { createLog } from '../lib/core-event.ts';
import { generateImage, withoutLettering } from '../lib/media-image.ts';
import { openScope } from '../lib/sys-scope.ts';
import { callEndpoint } from '../lib/sys-service.ts';
import { diskWorkspace } from '../lib/workspace-files.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';

const PNG = Buffer.from('89504e470d0a1a0a00ff80fe', 'hex');
const JPEG = Buffer.from('ffd8ffe000fe80', 'hex');
const WAV = Buffer.from('RIFF\0\0\0\0WAVEfmt sound');
const [png, jpeg, wav] = [PNG, JPEG, WAV].map((bytes) => bytes.toString('base64'));
const SECRET = { ACUVO_MEDIA_SECRET: 'media-secret' };

/** `answer(request)` gives bytes, JSON, or `[status, body, type]`. */
async function service(answer) {
  const requests = [];
  const server = createServer(async (req, res) => {
    const raw = Buffer.concat(await req.toArray()).toString();
    requests.push({ url: req.url, key: req.headers.authorization, body: raw ? JSON.parse(raw) : undefined });
    const reply = answer(requests.at(-1));
    const [status, body, type = 'application/octet-stream'] = Array.isArray(reply) ? reply : [200, reply];
    res.writeHead(status, { 'content-type': type }).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  server.unref();
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

const isLook = (body) => Array.isArray(body.messages.at(-1).content);

/** A model that makes `calls` and stops, and answers each picture with the next of `sights`. */
function model(calls, sights = ['GOOD']) {
  let looks = 0;
  return (body) => {
    if (isLook(body)) return sights[Math.min(looks++, sights.length - 1)];
    return body.messages.at(-1).role === 'tool' ? 'Done.' : { calls };
  };
}

/** Pollinations is always a loopback server here, and no speech program is on PATH. */
async function play(calls, { files = {}, sights, env, ...options } = {}) {
  const open = await service(() => JPEG);
  const all = { PATH: '', ACUVO_ALLOW_POLLINATIONS: '1', ACUVO_POLLINATIONS_URL: open.url, ...env };
  const run = await scripted(files, [model(calls, sights)], { env: all, ...options });
  return { ...run, open: open.requests, looks: run.requests.filter(({ body }) => isLook(body)) };
}

/** The same with OpenRouter as the provider. `answer` serves all but the conversation. */
async function routed(calls, answer, { files = {}, sights, env, args = [], task = ['do it'] } = {}) {
  const open = await service(() => JPEG);
  const chat = model(calls, sights);
  const router = await service((request) => {
    if (request.url === '/models') return { data: [{ id: 'blind', architecture: { input_modalities: ['text'] } }] };
    if (request.url !== '/chat/completions') return answer(request);
    const step = chat(request.body);
    const tool_calls = step.calls?.map(([name, given], at) => ({ id: `c${at}`, function: { name, arguments: given } }));
    const message = tool_calls ? { tool_calls } : { content: step };
    const usage = { prompt_tokens: 10, completion_tokens: 1, cost: isLook(request.body) ? 0.002 : 0 };
    return { choices: [{ message, finish_reason: 'stop' }], usage };
  });
  const cwd = folder(files);
  const own = { OPENROUTER_API_KEY: 'router-key', ACUVO_OPENROUTER_URL: router.url, ACUVO_POLLINATIONS_URL: open.url };
  const flags = ['--json', '--model', 'blind', '--budget', '0.05', ...args];
  const run = await acuvo([...flags, ...task], {
    cwd,
    env: { PATH: '', ACUVO_ALLOW_POLLINATIONS: '1', ...own, ...env },
  });
  const sent = (path) => router.requests.filter(({ url }) => url === path);
  const results = (sent('/chat/completions').at(-1)?.body.messages ?? []).filter(({ role }) => role === 'tool');
  const audit = () => {
    const days = join(cwd, '.acuvo/audit');
    return JSON.parse(readFileSync(join(days, readdirSync(days)[0]), 'utf8'));
  };
  return { ...run, cwd, sent, audit, open: open.requests, results: results.map(({ content }) => content) };
}

const policy = (rules) => ({ ACUVO_POLICY_FILE: join(folder({ 'p.json': JSON.stringify(rules) }), 'p.json') });
const draw = (prompt = 'a red fox', more = {}) => ['generate_image', { prompt, ...more }];

test('an endpoint gets its secret, and every kind of bad reply is an error', async () => {
  const replies = [{ a: 1 }, [500, { error: 'bad media-secret' }], { ok: false }, Buffer.from('<html>'), [302, {}]];
  const { url, requests } = await service(() => replies[requests.length - 1]);
  const spec = { env: { X: url, ...SECRET }, log: createLog(), signal: new AbortController().signal };
  assert.deepEqual(await callEndpoint(spec, 'X', { q: 2 }), { ok: true, value: { a: 1 } });
  assert.deepEqual(requests[0].body, { q: 2, secret: 'media-secret' });
  for (const said of [/500: bad \[redacted\]/, /failed/, /not send a JSON object/, /302/])
    assert.match((await callEndpoint(spec, 'X', {})).message, said);
  assert.equal(spec.log.events.length, 1);
  assert.equal((await callEndpoint({ ...spec, uploads: '--dry-run' }, 'X', {})).kind, 'no-upload');
  assert.equal((await callEndpoint({ ...spec, env: { X: url } }, 'X', {})).kind, 'setup');
  assert.equal(requests.length, 5);
});

test('only the tools that can work are offered', async () => {
  const { url } = await service(() => ({}));
  const names = ['TTS', 'TRANSCRIBE', 'SELECT', 'FLUX', 'FLUX_RESULT'].map((name) => [`MODAL_${name}_URL`, url]);
  const [urls, all] = [Object.fromEntries(names), { ...Object.fromEntries(names), ...SECRET }];
  const every = 'read_image generate_image edit_image expand_image speak transcribe';
  const cases = [
    [{ env: all }, every],
    [{ env: urls }, 'read_image generate_image'],
    [{ env: { ACUVO_ALLOW_POLLINATIONS: '' }, files: { '.env': 'ACUVO_ALLOW_POLLINATIONS=1' } }, 'read_image'],
    [{ env: { PERCHANCE_IMAGE_URL: '', ACUVO_TOKEN: 't', ACUVO_GATEWAY_URL: url } }, 'read_image list_engines'],
    [{ env: all, args: ['--dry-run'] }, ''],
    [{ env: all, args: ['--sandbox', 'offline', '--no-run'] }, 'read_image'],
    [
      { routes: { '/v1/models': { data: [{ id: 'scripted', architecture: { input_modalities: [] } }] } } },
      'generate_image',
    ],
    [{ env: policy({ allowedModels: ['scripted'] }) }, 'read_image'],
    [{ files: { '.env': `PERCHANCE_IMAGE_URL=${url}` } }, 'read_image'],
    [{ files: { '.env': 'PERCHANCE_IMAGE_URL=' } }, 'read_image'],
    [{ env: SECRET, files: { '.env': `MODAL_TTS_URL=${url}` } }, 'read_image generate_image'],
  ];
  for (const [options, wanted] of cases) {
    const { requests } = await play([['open_tools', { group: 'media' }]], options);
    const offered = requests.at(-1).body.tools.map((tool) => tool.function.name);
    assert.equal(offered.filter((name) => `${every} list_engines`.split(' ').includes(name)).join(' '), wanted);
  }
});

test('read_image shows the picture to the vision model alone, and refuses what is no picture', async () => {
  const large = Buffer.concat([JPEG, Buffer.alloc(2_000_000, 7)]);
  const files = { 'a.png': large, 'b.png': 'text', 'c.png': Buffer.alloc(12_000_001), '.env': PNG };
  const calls = ['a.png', 'b.png', 'c.png', '.env', '../x.png'].map((path) => [
    'read_image',
    { path, question: 'Who?' },
  ]);
  const run = await play(calls, { files, sights: ['A cat.'], env: { ACUVO_VISION_MODEL: 'seer' } });
  const wanted = [/A cat\./, /not in a known image format/, /over the limit of 12 MB/, /credentials/, /outside/];
  for (const [at, said] of wanted.entries()) assert.match(run.results[at], said);
  assert.equal(run.looks.length, 1);
  assert.equal(run.looks[0].body.model, 'seer');
  assert.deepEqual(run.looks[0].body.messages[1].content, [
    { type: 'text', text: 'Who?' },
    { type: 'image_url', image_url: { url: `data:image/jpeg;base64,${large.toString('base64')}` } },
  ]);
  assert.doesNotMatch(run.requests.at(-1).raw, /base64/);
});

test('lettering is dropped from a prompt, and nothing else is', () => {
  const dropped = [
    ['a bakery with the text "Fresh, daily", warm light', 'a bakery, warm light'],
    ['a sign that says OPEN NOW, at dusk', 'a sign, at dusk'],
    ['a mug labelled “World”', 'a mug'],
    ['a poster with a bold headline saying Big Sale. Blue.', 'a poster. Blue.'],
    ['a logo with the word ACME', 'a logo'],
  ];
  const kept = ['a woman reading a book', 'a laptop with a text editor open', "a boxer with a title belt, '80s style"];
  for (const [given, wanted] of [...dropped, ...kept.map((same) => [same, same])])
    assert.equal(withoutLettering(given), wanted);
});

test('a picture is named for its real format, replaces nothing, and can be rewound', async () => {
  const calls = [
    draw('a fox/vixen? with the text "Hi"', { out: 'art/fox.png', width: 640 }),
    draw('x', { out: '.git/x' }),
  ];
  const run = await play(calls, { files: { 'art/fox.jpg': 'mine' }, env: { ACUVO_API_KEY: 'model-key' } });
  assert.match(run.results[0], /Saved art\/fox-2\.jpg.*Lettering was left out.*Pollinations.*passed review/);
  assert.match(run.results[1], /tools cannot change/);
  assert.deepEqual(readFileSync(join(run.cwd, 'art/fox-2.jpg')), JPEG);
  assert.equal(run.open.length, 1);
  assert.match(run.open[0].url, /^\/prompt\/a%20fox%2Fvixen%3F.*composition.*\?width=640&height=1024&nologo=true$/);
  assert.equal(run.open[0].key, undefined);
  assert.match(run.stderr, /Sending a prompt for Pollinations[\s\S]*Sending a picture for scripted/);
  await acuvo(['rewind', run.json.checkpoint], { cwd: run.cwd });
  assert.deepEqual(readdirSync(join(run.cwd, 'art')), ['fox.jpg']);
});

test('with a key, Pollinations is asked by its present route, and the key is in no address or output', async () => {
  const run = await play([draw('a fox')], { env: { POLLINATIONS_API_KEY: 'sk_pollen_4711' } });
  assert.match(run.open[0].url, /^\/image\/a%20fox/);
  assert.equal(run.open[0].key, 'Bearer sk_pollen_4711');
  assert.doesNotMatch(run.open[0].url + run.stderr + run.stdout, /sk_pollen/);
});

test('when Pollinations refuses a request that has no key, the result says where to get one', async () => {
  const closed = await service(() => [401, {}]);
  const run = await play([draw('a fox')], { env: { ACUVO_POLLINATIONS_URL: closed.url } });
  assert.match(run.results[0], /status 401.*POLLINATIONS_API_KEY/);
});

test('without the setting, Pollinations gets a prompt only once the person has seen it and agreed', async (t) => {
  const open = await service(() => JPEG);
  const choices = ['no', 'yes', 'always'];
  const questions = [];
  const approve = async ({ question }) => ({ choice: choices[questions.push(question) - 1] });
  const context = {
    env: { ACUVO_POLLINATIONS_URL: open.url },
    paths: createPaths(folder()),
    workspace: diskWorkspace(),
    scope: openScope(),
    log: createLog(),
    signal: new AbortController().signal,
    person: { approve },
    refusal() {},
  };
  t.after(() => context.scope.close());
  assert.match((await generateImage(context, { prompt: 'a secret plan' })).message, /declined/);
  assert.deepEqual(open.requests, []);
  assert.match(questions[0], /Pollinations, a public service.*a secret plan/);
  for (const prompt of ['a fox', 'an owl', 'a hen']) assert.ok((await generateImage(context, { prompt })).ok);
  assert.deepEqual([questions.length, open.requests.length], [3, 3]);
});

test('a private instance is tried at most twice, and its prompt goes nowhere else', async () => {
  const own = await service(({ body }) => (body.prompt.startsWith('secret') ? [503, {}] : { image_b64: png }));
  const env = { PERCHANCE_IMAGE_URL: `${own.url}/`, PERCHANCE_IMAGE_TOKEN: 'own-token', ...SECRET };
  const sights = ['**BAD**: five legs', 'BAD six legs', 'Hard to say.'];
  const run = await play([draw(), draw('secret plan'), draw('an owl')], { env, sights });
  assert.match(run.results[0], /a-red-fox\.png.*found a fault: six legs/);
  assert.match(run.results[1], /No picture was made.*503/);
  assert.match(run.results[2], /Not reviewed/);
  assert.equal(own.requests.length, 4);
  const { url, key, body } = own.requests[1];
  assert.deepEqual([url, key, Object.keys(body)], ['/generate', 'Bearer own-token', ['prompt', 'width', 'height']]);
  assert.match(body.prompt, /Avoid: five legs/);
  assert.deepEqual(run.open, []);
});

test('OpenRouter draws and reviews at a charge, and Pollinations takes over when the budget is short', async () => {
  const answer = () => ({ data: [{ b64_json: png }], usage: { cost: 0.035 } });
  const run = await routed([draw('a fox', { width: 1920, height: 1080 }), draw('an owl')], answer);
  assert.equal(run.code, 0, run.stderr);
  assert.deepEqual(
    run.sent('/images').map(({ key, body }) => [key, body.aspect_ratio]),
    [['Bearer router-key', '16:9']],
  );
  assert.match(run.results[1], /was not called.*Raise --budget.*Drawn by Pollinations/);
  assert.equal(run.open[0].key, undefined);
  const paid = run.audit().spend.map(({ model, usd }) => `${model} ${usd}`);
  assert.equal(paid[1], 'black-forest-labs/flux.2-klein-4b 0.035');
  assert.match(paid[2], /^anthropic\/claude-haiku-5.5 0.00[24]$/);
});

test("the administrator's models and ceiling hold for every paid call", async () => {
  const calls = [
    ['read_image', { path: 'a.png' }],
    ['speak', { text: 'word '.repeat(900) }],
  ];
  const files = { 'a.png': PNG };
  const barred = await routed([...calls, draw()], () => ({}), { files, env: policy({ allowedModels: ['blind'] }) });
  assert.deepEqual(
    barred.results.map((text) => /There is no tool/.test(text)),
    [true, true, true],
  );
  const capped = await routed(calls, () => ({}), {
    files,
    env: { ...policy({ maxCostUsd: 0.008 }), ACUVO_VISION_MODEL: 'other/eyes', ACUVO_SPEECH_MODEL: 'other/voice' },
    args: ['--max-tokens', '50'],
  });
  assert.deepEqual(
    capped.results.map((text) => /was not called/.test(text)),
    [true, true],
  );
  assert.equal(capped.json.costUsd, 0);
});

test("OpenRouter's audio is charged, for --task-audio and --say too", async () => {
  const answer = ({ url }) =>
    url === '/audio/speech'
      ? [200, Buffer.from('fffb0080', 'hex'), 'audio/pcm;rate=16000;channels=1']
      : { text: 'Say hello.', usage: { cost: 0.001 } };
  const options = { files: { 'a.wav': WAV }, args: ['--say', '--yes', '--task-audio', 'a.wav'], task: [] };
  const run = await routed([['speak', { text: 'Hello' }]], answer, options);
  assert.equal(run.json.task, 'Say hello.');
  assert.deepEqual(run.sent('/audio/transcriptions')[0].body.input_audio, { data: wav, format: 'wav' });
  assert.equal(
    readFileSync(join(run.cwd, 'speech.wav'), 'hex'),
    '524946462800000057415645666d74201000000001000100803e0000007d0000020010006461746104000000fffb0080',
  );
  const spoken = run.sent('/audio/speech').reduce((sum, { body }) => sum + body.input.length, 0);
  assert.ok(spoken > 20 && Math.abs(run.audit().costUsd - 0.001 - spoken * 2e-6) < 1e-9);
  const silent = await routed([], () => ({ text: ' ', usage: { cost: 0.001 } }), options);
  assert.deepEqual([silent.code, silent.audit().costUsd], [3, 0.001]);
});

test('edit_image and expand_image go through their endpoints', async () => {
  const { url, requests } = await service(({ url, body }) => {
    if (url === '/select') return body.text === 'sky' ? { matched: true, mask: 'MASK' } : { matched: false };
    if (url === '/flux') return { callId: body.aspect ?? 'edit' };
    const first = requests.filter((each) => each.url === '/result').length === 1;
    return { status: body.callId === '1:1' ? 'lost' : first ? 'running' : 'done', data: jpeg };
  });
  const env = {
    MODAL_SELECT_URL: `${url}/select`,
    MODAL_FLUX_URL: `${url}/flux`,
    MODAL_FLUX_RESULT_URL: `${url}/result`,
  };
  const calls = [
    ...['sky', 'moon'].map((target) => ['edit_image', { path: 'a.png', target, replacement: 'stars' }]),
    ...['16:9', '1:1', 'wide'].map((aspect) => ['expand_image', { path: 'a.png', aspect }]),
  ];
  const run = await play(calls, { files: { 'a.png': PNG }, env: { ...env, ...SECRET } });
  const wanted = [/Saved a-edited\.jpg/, /Nothing in `a.png` matches/, /Saved a-expanded\.jpg/, /"lost"/, /like 16:9/];
  for (const [at, said] of wanted.entries()) assert.match(run.results[at], said);
  assert.deepEqual(requests[1].body, {
    task: 'inpaint',
    image: png,
    mask: 'MASK',
    prompt: 'stars',
    secret: 'media-secret',
  });
});

test('the speech endpoints are used first, within their limits', async () => {
  const segments = [
    { start: 0, text: ' One.' },
    { start: 65.5, text: 'Two.' },
  ];
  const { url, requests } = await service(({ body }) =>
    body.text ? { audio_b64: body.text === 'junk' ? png : wav } : { text: 'One. Two.', segments },
  );
  const calls = [
    ['speak', { text: 'Hi', path: 'hi.mp3' }],
    ['transcribe', { path: 'hi.wav' }],
    ['speak', { text: 'junk' }],
    ['speak', { text: 'a'.repeat(5001) }],
  ];
  const run = await play(calls, {
    env: { PATH: process.env.PATH, MODAL_TTS_URL: url, MODAL_TRANSCRIBE_URL: url, ...SECRET },
  });
  const wanted = [/Saved hi\.wav/, /\[0:00\] One\.\n\[1:05\] Two\./, /not in a known audio format/, /limit of 5,000/];
  for (const [at, said] of wanted.entries()) assert.match(run.results[at], said);
  assert.equal(requests.length, 3);
  assert.ok(!existsSync(join(run.cwd, 'speech.wav')));
});

test('--doctor tells live from dark from broken, and sends no secret', async () => {
  const { url, requests } = await service(({ url }) => [url === '/up' ? 405 : 404, {}]);
  const env = { PATH: '', MODAL_TTS_URL: `${url}/up`, MODAL_TRANSCRIBE_URL: `${url}/gone`, PERCHANCE_IMAGE_URL: '' };
  const states = async (more, ...args) => {
    const { json } = await acuvo(['--doctor', '--json', ...args], { env: { ...env, ...more } });
    const checks = json.sections.flatMap((section) => section.checks);
    return ['speak', 'transcribe', 'generate_image'].map((id) => checks.find((check) => check.id === id).state).join();
  };
  assert.equal(await states({}), 'dark,dark,dark');
  assert.equal(await states(SECRET, '--offline'), 'dark,dark,dark');
  assert.equal(requests.length, 0);
  assert.equal(await states(SECRET), 'live,broken,dark');
  assert.deepEqual(
    requests.map(({ body, key }) => body ?? key),
    [undefined, undefined],
  );
});

const ENGINES = [
  { id: 'acuvo-image', credits: 4, reachable: true },
  { id: 'acuvo-voice', credits: 20, reachable: true },
  { id: 'acuvo-video', credits: 5, reachable: true },
  { id: 'acuvo-image-ultra', credits: 9, reachable: false, minTier: 'pro' },
];

test('engines come from the gateway, then from the cache, and otherwise have no prices', async () => {
  const { url, requests } = await service(() =>
    requests.length === 1 ? { tier: 'free', creditsRemaining: 10, engines: ENGINES } : [503, {}],
  );
  const credentials = { token: 'saved-token', gatewayUrl: `${url}/api/cli/v1/chat/completions` };
  const env = { ACUVO_HOME: folder({ 'credentials.json': JSON.stringify(credentials) }), ACUVO_GATEWAY_URL: url };
  const live = await acuvo(['engines'], { env });
  assert.match(live.stdout, /10 credits left[\s\S]*acuvo-image +4 credits\n.*ultra +9 credits +not on the plan/);
  assert.deepEqual([requests[0].url, requests[0].key], ['/api/cli/v1/engines', 'Bearer saved-token']);
  const { json } = await acuvo(['engines', '--json'], { env });
  assert.deepEqual([json.source, json.engines[0].credits], ['cache', 4]);
  const other = await play([['list_engines', {}]], { env: { ...env, ACUVO_TOKEN: 'another-account' } });
  assert.match(other.results[0], /503[\s\S]*acuvo-image +prices unavailable/);
});

test('--engine has three different refusals, each before any model call', async () => {
  const gateway = await service(() => ({ tier: 'free', creditsRemaining: 10, engines: ENGINES }));
  const server = await modelServer([call('list_dir'), 'Done.']);
  const cases = [
    [['image-ultra'], 2, /engine_not_on_plan/],
    [['voice'], 2, /insufficient_credits/],
    [['image', 'video'], 2, /engine_unreachable_here/],
    [['image', 'image-ultra'], 64, /one engine for each medium/],
    [['imgae'], 64, /one of acuvo-image/],
    [['image'], 0, /^$/],
  ];
  for (const [ids, code, said] of cases) {
    assert.equal(server.requests.length, 0);
    const args = ['--json', '--base-url', server.url, ...ids.flatMap((id) => ['--engine', `acuvo-${id}`]), 'look'];
    const run = await acuvo(args, { env: { ACUVO_TOKEN: 't', ACUVO_GATEWAY_URL: gateway.url } });
    assert.equal(run.code, code, run.stderr);
    assert.match(run.json.error ?? '', said);
  }
});
