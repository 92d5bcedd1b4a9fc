import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { page } from '../bench/pages/shell.js';
import { ok } from '../lib/core-result.ts';
import { estimateTokens } from '../lib/core-text.ts';
import { lookLines } from '../lib/page-findings.ts';
import { lookAt, saveScreenshot } from '../lib/page-look.ts';
import { parseSteps } from '../lib/page-steps.ts';
import { withTab } from '../lib/page-tab.ts';
import { withServer } from '../lib/sys-http-serve.ts';
import { browserCandidates } from '../lib/sys-platform-programs.ts';
import { openScope } from '../lib/sys-scope.ts';
import { imageCodes } from '../lib/term-image.ts';
import { pageTool } from '../lib/tool-page.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder, writeFiles } from './support/folder.js';
import { needs } from './support/programs.js';

const browser = needs('chromium --version');
const mailer = folder({ 'xdg-email': '#!/bin/sh\n: > "$0.ran"' });
chmodSync(join(mailer, 'xdg-email'), 0o755);
const env = { PATH: `${mailer}:${process.env.PATH}`, HOME: folder() };
const scope = openScope();
after(() => scope.close());

async function look(
  html,
  { files, steps = [], path = 'index.html', root = folder(), waits = { lateMs: 20, redrawMs: 20 } } = {},
) {
  writeFiles(root, { [path.replace(/[?#].*/, '')]: html, ...files });
  const paths = createPaths(root, { denyPaths: ['private'] });
  const signal = new AbortController().signal;
  const seen = await lookAt({ paths, scope, env, signal, waits, path, offline: true, steps: parseSteps(steps).value });
  assert.ok(seen.ok, seen.message);
  return { ...seen.value, kinds: seen.value.findings.map(({ kind }) => kind), text: lookLines(seen.value).join('\n') };
}

test('a common fault hides no other, and the result stays short', browser, async () => {
  const pale = Array.from(
    { length: 60 },
    (_, at) => `<p style="color: rgb(204 204 ${204 - at})">Our story ${at}</p>`,
  ).join('');
  const { text } = await look(page(`${pale}<div class="hero" style="width: 2566px">a</div><script>go()</script>`));
  assert.match(text, /^script error: ReferenceError: go is not defined \(index.html:\d+\)\n/);
  assert.match(text, /unreadable text \(contrast 1.6:1, needs 4.5\): Our story 0\n/);
  assert.match(text, /scrolls sideways \(2590px in 1280px\): div.hero\nand \d+ more/);
  assert.ok(estimateTokens(text) < 200);
});

test('a page reaches no other port, and is not blamed for what it was denied', browser, async (t) => {
  let connections = 0;
  const other = createServer().on('connection', () => connections++);
  await new Promise((done) => other.listen(0, '127.0.0.1', done));
  t.after(() => other.close());
  const { port } = other.address();
  const tries = ['127.0.0.1', 'localhost', 'a.localhost'].map(
    (host) => `<script src="http://${host}:${port}/a.js"></script><iframe hidden src="http://${host}:${port}/"></iframe>
    <script>new WebSocket('ws://${host}:${port}'); new Worker(URL.createObjectURL(new Blob(["fetch('http://${host}:${port}')"])))</script>`,
  );
  const { findings, text } = await look(`<!doctype html>${tries.join('')}<script>Library.start()</script>`);
  assert.deepEqual([connections, findings], [0, []]);
  assert.match(text, /^Could not fully look: it needs 127.0.0.1:\d+/);
});

test('the server gives nothing that may not be read', browser, async () => {
  const root = folder({ '.env': 'SECRET', 'private/a.txt': 'SECRET', 'site/open.txt': 'open' });
  symlinkSync(join(folder({ a: 'SECRET' }), 'a'), join(root, 'link.txt'));
  const urls = JSON.stringify(['/.env', '/private/a.txt', '/link.txt', '/..%2fa', '/open.txt']);
  const read = `Promise.all(${urls}.map(async (url) => (await fetch(url)).status)).then((all) => { out.textContent = all })`;
  const html = page(`<button onclick='${read}'>Go</button><p id="out"></p>`);
  const { text } = await look(html, { root, path: 'site/index.html', steps: ['click Go', 'wait for ,200'] });
  assert.match(text, /shows "403,403,403,403,200"/);
  assert.match(text, /will not work from file:\/\//);
});

test('the server answers only under its own name', async () => {
  const status = (port, host) =>
    new Promise((done) => get({ host: '127.0.0.1', port, headers: { host } }, (reply) => done(reply.statusCode)));
  const both = async (host) =>
    ok([await status(host.split(':')[1], host), await status(host.split(':')[1], 'localhost')]);
  assert.deepEqual((await withServer(() => ({ status: 200 }), both)).value, [200, 421]);
});

test('a page opens no file and starts no other program', browser, async () => {
  const links = `<a href="file://${mailer}">File</a> <a href="/" target="_blank">Tab</a> <a href="mailto:a@b.invalid">Write</a>`;
  const { text } = await look(page(links), { steps: ['click File', 'click Tab', 'click Write'] });
  assert.match(text, /^click File: error "Not allowed.*Could not fully look: it needs mailto:/s);
  assert.deepEqual(readdirSync(mailer), ['xdg-email']);
});

test('steps use real input and report what changed', browser, async () => {
  const html = page(`<form onsubmit="out.append(who.value + size.value); return false">
    <label>Name <input id="who" value="old"></label><select id="size"><option>S<option value="!">Large</select></form>
    <p id="out"></p><button onclick="event.isTrusted && confirm('Sure?') && wipe()">Clear</button>
    <p id="card" draggable="true">Card</p>
    <p id="bin" ondragover="return false" ondrop="card.remove()">Bin</p>`);
  const steps = ['type "Ada in é" into Name', 'select Large in #size', 'click #who', 'press enter', 'drag Card to Bin'];
  const seen = await look(html, { steps: [...steps, 'click "Clear"', 'click Nothing', 'click Clear'] });
  assert.deepEqual(seen.steps.lines.slice(3, 5), ['press enter: shows "Ada in é!"', 'drag Card to Bin: gone "Card"']);
  assert.match(seen.steps.lines[5], /dialog "confirm: Sure\?"; error "ReferenceError: wipe is not defined/);
  assert.match(seen.steps.lines.at(-1), /^click Nothing: not done, nothing visible matches. The controls are: name/);
});

test('every kind of empty field takes text', browser, async () => {
  const fields = ['text', 'email', 'number', 'password', 'search'].map((type) => `<input type="${type}" id="${type}">`);
  const html = page(`<div oninput="out.textContent = event.target.id + (event.target.value ?? '')">${fields.join('')}
    <textarea id="area"></textarea><p id="rich" contenteditable></p></div><p id="out"></p><input id="fixed" readonly>`);
  const ids = ['text', 'email', 'number', 'password', 'search', 'area'];
  const { steps } = await look(html, { steps: [...ids, 'rich', 'fixed'].map((id) => `type "12" into #${id}`) });
  for (const [at, id] of ids.entries()) assert.match(steps.lines[at], new RegExp(`shows "${id}12"`));
  assert.match(steps.lines[6], /shows "12", "rich"/);
  assert.match(steps.lines[7], /not done, it takes no text/);
});

test('a step tells what a field now holds, but no password', browser, async () => {
  const html = page(`<label>Name <input maxlength="3"></label><label>Secret <input type="password"></label>
    <label>Size <select><option>S<option value="l">Large</select></label>`);
  const steps = ['type "Adam" into Name', 'type "abcd" into Secret', 'select Large in Size', 'type "" into Name'];
  assert.deepEqual(
    (await look(html, { steps })).steps.lines.map((line) => line.split(': ')[1]),
    ['"Ada"', '"••••"', '"Large"', '""'].map((value) => `a field now holds ${value}`),
  );
});

test('what fails at each load is not told after each step, but a request that fails again is', browser, async () => {
  const html = page(`<script src="http://cdn.example.test/kit.js"></script><script>kit.start()</script>
    <img src="gone.png" alt="Rye"><button onclick="fetch('gone.json')">Save</button>`);
  const { steps, limits } = await look(html, { steps: ['reload', 'reload', 'click Save', 'click Save'] });
  assert.deepEqual(steps.lines, [
    ...Array(2).fill('reload: no text changed'),
    ...Array(2).fill('click Save: could not load "404: gone.json"'),
  ]);
  assert.match(limits.join(), /cdn\.example\.test/);
});

test('steps check, scroll and reload, at a URL with a query and a fragment', browser, async () => {
  const html =
    page(`<p id="out"></p><label><input type="checkbox" onchange="localStorage.on = this.checked; out.textContent = 'now ' + this.checked"> Done</label>
    <div style="height: 3000px"></div><p>End</p><script>
    out.textContent = localStorage.on ? 'kept ' + location.search + location.hash : 'new';
    onscroll = () => { out.textContent = scrollY > 2000 ? 'far' : scrollY > 0 ? 'near' : 'top' }</script>`);
  const expected = {
    'check Done': 'shows "now true"',
    'check "Done"': 'no text changed',
    'uncheck Done': 'shows "now false"',
    reload: 'shows "kept ?a=1#/x"',
    'scroll down': 'shows "near"',
    'scroll to End': 'shows "far"',
    'scroll to top': 'shows "top"',
  };
  const { steps } = await look(html, { path: 'index.html?a=1#/x', steps: Object.keys(expected) });
  assert.deepEqual(
    steps.lines.map((line) => line.split(';')[0]),
    Object.entries(expected).map((pair) => pair.join(': ')),
  );
  assert.deepEqual((await look(page(''), { path: 'index.html#/x' })).kinds, []);
});

test('a link to a new tab does not stall the look, and a dead link is reported', browser, async () => {
  const html = page(`<a href="b.html" target="_blank">Tab</a> <button onclick="window.open('b.html')">Popup</button>
    <a href="gone.html">Dead</a> <a href="lost.html" target="_blank">Lost</a> <button onclick="this.append('!')">Still</button>`);
  const steps = ['Tab', 'Popup', 'Dead', 'Lost', 'Still'].map((name) => `click ${name}`);
  const { text } = await look(html, { steps, files: { 'b.html': '<script>alert(1)</script>' } });
  assert.deepEqual(text.split('\n'), [
    'click Tab: opens a tab at "b.html"',
    'click Popup: opens a tab at "b.html"',
    'click Dead: went back after "404: gone.html"',
    'click Lost: could not load "404: lost.html"; opens a tab at "lost.html"',
    text.split('\n').find((line) => /^click Still: shows ".*Still!"/.test(line)),
    'failed to load (404): gone.html',
    'failed to load (404): lost.html',
  ]);
});

test('unreadable form controls are found, and ordinary ones are not accused', browser, async () => {
  const controls = (style) => `<input value="Typed" ${style}><input type="submit" value="Send" ${style}>
    <select ${style}><option>Large</select><textarea ${style}>Notes</textarea><button ${style}>Go</button>
    <input value="Off" disabled ${style}><input type="checkbox" ${style}><input type="hidden" value="x" ${style}>`;
  const { findings } = await look(page(controls('style="color: #eee; background: #fff"')));
  assert.deepEqual(findings.map(({ subject }) => subject).sort(), ['Go', 'Large', 'Notes', 'Send', 'Typed']);
  assert.deepEqual((await look(page(controls('')))).findings, []);
  assert.deepEqual((await look(page(`<div style="background: #111">${controls('')}</div>`))).findings, []);
});

test('a script that never ends is reported, and the next look works', browser, async () => {
  const waits = { loadMs: 6000, busyMs: 0 };
  const { kinds, limits } = await look(page('<script>for (;;);</script>'), { waits });
  assert.deepEqual([kinds, limits], [['hang'], ['it stopped responding']]);
  assert.deepEqual((await look(page('<script>alert("Hello")</script>'))).kinds, []);
});

test('a script that never ends after an await is reported', browser, async () => {
  const waits = { loadMs: 6000, busyMs: 0 };
  const { kinds } = await look(page('<script>(async () => { await 0; for (;;); })()</script>'), { waits });
  assert.deepEqual(kinds, ['hang']);
});

test('a page that our own measuring keeps busy does not hang', browser, async () => {
  const spec = { scope, env, signal: new AbortController().signal, waits: { requestsMs: 100, busyMs: 0 } };
  const seen = await withTab(spec, [], async (tab) => {
    const { executionContextId: contextId } = await tab.send('Page.createIsolatedWorld', { frameId: tab.id });
    await tab.send('Runtime.evaluate', { expression: 'for (;;);', contextId }, 500);
  });
  assert.equal(seen.kind, 'browser');
  assert.match(seen.message, /did not answer/);
});

test('steps may be objects, and a bad one is refused with the forms', () => {
  const given = [
    { click: 'Add' },
    { action: 'fill', selector: '#a', value: 'b' },
    { action: 'press', key: 'Tab' },
    { drag: '#a', to: '#b' },
  ];
  assert.deepEqual(pageTool().adapt({ steps: given }).steps, [
    'click Add',
    'type "b" into #a',
    'press Tab',
    'drag #a to #b',
  ]);
  assert.match(parseSteps(['shake it']).message, /`shake it` is not a step. Write click X/);
});

test('each platform has its places, and ACUVO_BROWSER replaces them', () => {
  assert.ok(browserCandidates({}, 'darwin').includes('/Applications/Chromium.app/Contents/MacOS/Chromium'));
  assert.ok(
    browserCandidates({ ProgramFiles: 'C:\\P' }, 'win32').includes('C:\\P\\Microsoft\\Edge\\Application\\msedge.exe'),
  );
  assert.deepEqual(browserCandidates({ ACUVO_BROWSER: 'brave' }, 'linux'), ['brave']);
});

test('only the newest screenshots are kept', () => {
  const root = folder(Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`.acuvo/pages/0${at}.png`, ''])));
  assert.ok(existsSync(join(root, saveScreenshot(createPaths(root), 'AAAA'))));
  assert.equal(readdirSync(join(root, '.acuvo/pages')).length, 20);
});

test('a picture is drawn on kitty and iTerm2 only', () => {
  const png = Buffer.alloc(3075);
  const kitty = `\x1b_Ga=T,f=100,q=2,c=80,m=1;${'A'.repeat(4096)}\x1b\\\x1b_Gm=0;AAAA\x1b\\\n`;
  assert.equal(imageCodes(png, { TERM: 'xterm-kitty' }), kitty);
  assert.ok(imageCodes(png, { TERM_PROGRAM: 'iTerm.app' }).startsWith('\x1b]1337;File=inline=1;size=3075'));
  assert.equal(imageCodes(png, { TERM: 'xterm' }) + imageCodes(png, { TERM: 'xterm-kitty', TMUX: '1' }), '');
});
