import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import test from 'node:test';
import { page } from '../bench/pages/shell.js';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { node, write } from './support/projects.js';

const browser = needs('chromium --version');
const NO_BROWSER = { ACUVO_BROWSER: '/no/such/browser' };
/** Without one, the model is asked for it. */
const README = { 'README.md': 'Open index.html.' };
const design = (cwd, env, ...flags) => acuvo(['--design', 'index.html', '--json', ...flags], { cwd, env });

test('--design passes a clean page, saves its picture and leaves no profile', browser, async () => {
  const [cwd, TMPDIR] = [folder({ 'index.html': page('') }), folder()];
  const { code, json, stderr } = await design(cwd, { TMPDIR });
  assert.deepEqual([code, json.trustworthy, json.findings, readdirSync(TMPDIR)], [0, true, [], []]);
  assert.ok(existsSync(join(cwd, json.screenshot)) && stderr.includes(json.screenshot));
});

test('--design fails on a finding, and a dry run saves nothing', browser, async () => {
  const cwd = folder({ 'index.html': page('<p style="color: #ccc">Our story</p>') });
  const { code, json } = await design(cwd, {}, '--dry-run');
  assert.deepEqual([code, json.trustworthy, readdirSync(cwd)], [1, true, ['index.html']]);
  assert.deepEqual(json.findings, [
    { kind: 'contrast', text: 'unreadable text (contrast 1.6:1, needs 4.5): Our story' },
  ]);
});

for (const [files, env, cause] of [
  [{}, {}, /`index.html` does not exist/],
  [{ 'index.html': page('') }, NO_BROWSER, /ACUVO_BROWSER names/],
  [{ 'index.html': page('') }, { ACUVO_BROWSER: 'false' }, /ended with exit 1/],
]) {
  test(`--design could not look: ${cause.source}`, async () => {
    const { code, json } = await design(folder(files), env);
    assert.deepEqual([code, json.trustworthy], [1, false]);
    assert.match(json.limits[0], cause);
  });
}

test('with no browser the service looks, and an unknown reply is an error', async (t) => {
  const lists = { consoleErrors: [], brokenImages: [], clippedText: [], overlaps: [] };
  const measurement = { ...lists, lowContrastText: [{ text: 'Hi', ratio: 1.7 }], paintedRatio: 0.2, scrollWidth: 1280 };
  const [replies, sent] = [
    [
      { ok: true, measurement },
      { ok: true, result: {} },
    ],
    [],
  ];
  const server = createServer(async (request, response) => {
    sent.push(await json(request));
    response.end(JSON.stringify(replies.shift()));
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  t.after(() => server.close());
  const env = {
    ...NO_BROWSER,
    RENDER_AUDIT_URL: `http://127.0.0.1:${server.address().port}`,
    ACUVO_MEDIA_SECRET: 'sesame',
  };
  const cwd = folder({ 'index.html': '<link rel="stylesheet" href="a.css">', 'a.css': 'p{}' });
  assert.equal((await design(cwd, env)).json.findings[0].text, 'unreadable text (contrast 1.7:1): Hi');
  assert.match((await design(cwd, env)).json.limits[0], /unknown shape/);
  await design(cwd, env, '--dry-run');
  const body = { html: '<link rel="stylesheet" href="data:text/css;base64,cHt9">', secret: 'sesame' };
  assert.deepEqual(sent, [body, body]);
});

test('see_page opens the URL of a started process, and of no other', browser, async () => {
  const probe = createServer();
  await new Promise((done) => probe.listen(0, '127.0.0.1', done));
  const url = `http://localhost:${probe.address().port}/`;
  const server = `require('http').createServer((_, r) => r.setHeader('content-type', 'text/html').end('<p>Up<script>go()</script>'))
    .listen(${probe.address().port}, '127.0.0.1', () => console.log('ready'))`;
  await new Promise((done) => probe.close(done));
  const see = call('see_page', { url });
  const start = [
    call('start_process', { command: 'node server.js' }),
    call('check_process', { id: 'p1', wait_for: 'ready' }),
  ];
  const { results } = await scripted({ 'server.js': server }, [see, ...start, see, 'Done.'], {
    task: 'check the web page',
  });
  assert.match(results[0], /was not opened: no process of this run listens there/);
  assert.match(results[3], /^script error: ReferenceError: go is not defined.*\[\.acuvo\/pages\/\w+\.png\]$/s);
});

test('a page that the run broke goes back to the model, and fails under green tests', browser, async () => {
  const files = { ...node.files, 'web/index.html': page('<script src="app.js"></script>'), 'web/app.js': '' };
  const steps = [node.fix, write('web/app.js', 'start();'), ...Array(4).fill('Done.')];
  const { json, notes } = await scripted(files, steps);
  assert.deepEqual([json.verdict, json.verification.reasons.map(({ kind }) => kind)], ['failed', ['page-broken']]);
  assert.match(notes[0], /`web\/index.html` does not work in a browser:\nscript error: ReferenceError: start/);
});

test('a blank page that is then mended is unchecked, and its lesser findings are told once', browser, async () => {
  const mended = write('index.html', page('<p style="color: #ccc">Pale</p>'));
  const other = write('about.html', page('<p>Baked by undefined</p>'));
  const blank = write('index.html', '<!doctype html><body>');
  const { json, notes } = await scripted(README, [blank, 'Done.', mended, other, 'Done.', 'It is meant.']);
  assert.equal(notes.length, 2);
  assert.match(notes[0], /blank page/);
  assert.match(notes[1], /`about.html` works in a browser, but shows:\nleftover.*`index.html`.*Pale.*does not fail/s);
  assert.deepEqual([json.verdict, json.exitCode], ['unchecked', 0]);
  assert.match(json.verification.notes.join(), /index.html: unreadable text/);
});

test('what the model saw for itself is not told again', browser, async () => {
  const pale = write('index.html', page('<p style="color: #ccc">Pale</p>'));
  const { json, notes, results } = await scripted(README, [pale, call('see_page', { path: 'index.html' }), 'Done.']);
  assert.match(results[1], /unreadable text/);
  assert.deepEqual([notes, json.exitCode], [[], 0]);
});

test('only standalone pages are judged, and one that was not seen is untested', async () => {
  const files = {
    'index.html': page(''),
    'part.html': '<li>One</li>',
    'base.html': page('{% block body %}'),
    'test/fixtures/a.html': page(''),
    'vite.html': page('<script type="module" src="/src/main.tsx"></script>'),
    'bare.html': page('<script type="module">import x from "react"</script>'),
    'chat.html': page('<script src="/socket.io/socket.io.js"></script>'),
    'public/index.html': page('<div id="root"></div>'),
  };
  const calls = Object.entries(files).flatMap(([path, html]) => write(path, html).calls);
  const { json } = await scripted({ 'package.json': { scripts: { start: 'vite' } } }, [{ calls }, 'Done.', 'Done.'], {
    env: NO_BROWSER,
  });
  assert.deepEqual(json.verification.untested, [
    'npm run start',
    'bare.html',
    'chat.html',
    'public/index.html',
    'vite.html',
    'index.html',
  ]);
  assert.match(json.verification.notes.join(), /Not looked at in a browser \(a template\): \W?base.html/);
});

test('a blank page is not excused by looking like a template or like source to be built', browser, async () => {
  const blank = (script) => `<!doctype html><body><div id="app"></div>${script}`;
  const files = {
    'string.html': blank(`<script>const row = () => '<li>' + "{% <%"; // return <b></script>`),
    'comment.html': blank('<!-- <% later %> -->'),
    'inert.html': blank('<script type="text/template"><%= name %></script>'),
    'no-build.html': blank('<script type="module" src="main.ts"></script>'),
    'bare.html': blank('<script type="module">\nimport x from "react"</script>'),
    'element.html': blank('<app-root></app-root>'),
    'index.html': '<div id="app"></div>',
  };
  const calls = Object.entries(files).flatMap(([path, html]) => write(path, html).calls);
  const { json } = await scripted(node.files, [node.fix, { calls }, ...Array(4).fill('Done.')]);
  const broken = json.verification.reasons.map(({ kind, detail }) => kind === 'page-broken' && detail.split('`')[1]);
  assert.deepEqual([json.verdict, broken.sort()], ['failed', Object.keys(files).sort()]);
});

test('--design takes a page outside the workspace, with its assets, and still no secret', browser, async () => {
  const top = folder({
    'app/a.txt': '',
    'out/o.html': page('<link rel="stylesheet" href="../shared/a.css"><p>Pale</p>'),
    'out/peek.html': page('<script src="../app/.env"></script>'),
    'shared/a.css': 'p { color: #ccc }',
    'app/.env': 'leaked()',
  });
  const seen = async (path) => (await acuvo(['--design', path, '--json'], { cwd: join(top, 'app') })).json;
  for (const path of ['../out/o.html', join(top, 'out/o.html?a=1')]) {
    const { findings, screenshot } = await seen(path);
    assert.deepEqual(findings, [{ kind: 'contrast', text: 'unreadable text (contrast 1.6:1, needs 4.5): Pale' }]);
    assert.ok(existsSync(join(top, 'app', screenshot)));
  }
  assert.match((await seen('../out/peek.html')).limits[0], /needs app\/\.env/);
  assert.match((await seen('../out/none.html')).limits[0], /none.html` does not exist/);
  assert.deepEqual(readdirSync(join(top, 'out')), ['o.html', 'peek.html']);
});
