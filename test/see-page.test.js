import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import test from 'node:test';
import { createLog } from '../lib/core-event.ts';
import { loopbackUrl, portsNamedIn, typedPorts } from '../lib/page-address.ts';
import { seePage } from '../lib/page-see.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { write } from './support/projects.js';
import { html } from './support/web-apps.js';

const browser = needs('chromium --version');

/** A site whose /account needs a cookie. Gives its port. */
async function site(t) {
  const server = createServer(({ url, headers }, res) => {
    res.setHeader('content-type', 'text/html');
    if (url === '/away') return res.writeHead(302, { location: 'http://127.0.0.1:4702/in?key=1' }).end();
    if (url === '/enter') return res.writeHead(302, { 'set-cookie': 'id=7; HttpOnly', location: '/account' }).end();
    if (url === '/login') return res.end(html(`<a href="/enter" onclick="localStorage.who = 'Ada'">Sign in</a>`));
    if (!headers.cookie) return res.writeHead(302, { location: '/login' }).end();
    return res.end(
      html('<p style="color:#ccc" id="p"></p><script>p.textContent = "Hello " + localStorage.who</script>'),
    );
  });
  await new Promise((ready) => server.listen(0, '127.0.0.1', ready));
  t.after(() => server.close().closeAllConnections());
  return server.address().port;
}

/** `see_page` with no run around it. */
function tool(t, { files, task = '', secrets = [], ...rest } = {}) {
  const scope = openScope();
  t.after(() => scope.close());
  const log = createLog();
  log.add({ type: 'run', task });
  log.add({ type: 'user', from: 'user', text: `${task}\nPiped in: localhost:4703` });
  const policy = { paths: createPaths(folder(files)), scope };
  const commands = { policy, log, secrets, signal: new AbortController().signal };
  const background = { commands, children: [], processes: [] };
  const env = { PATH: process.env.PATH, HOME: folder() };
  const context = { background, env, namedPorts: () => typedPorts(log), ...rest };
  return async (path, request) => {
    const seen = await seePage(context, { path, viewport: 'desktop', ...request });
    return seen.ok ? seen.value : { text: seen.message };
  };
}

test('only an address on this machine names a port', () => {
  const text = 'see localhost:3000, (http://127.0.0.1:5173/a) https://app.localhost and http://0.0.0.0:81.';
  assert.deepEqual(portsNamedIn(text), [3000, 5173, 443, 81]);
  const others = 'localhost http://localhost.example.test postgres://localhost:5432 http://localhost:80@example.test';
  assert.deepEqual(portsNamedIn(others), []);
  assert.equal(loopbackUrl('0.0.0.0:81/a').href, 'http://localhost:81/a');
  assert.equal(loopbackUrl('file://localhost/a'), undefined);
});

test('a redirect is told, and a login lasts until it is dropped', browser, async (t) => {
  const host = `localhost:${await site(t)}`;
  const see = tool(t, { task: `my server is at ${host}` });
  assert.match((await see(`${host}/account`, { steps: ['click Sign in'] })).text, /Hello Ada.*redirects to \/login/s);
  assert.match((await see(`${host}/account`)).text, /^unreadable text.*Hello Ada.*Cookies and storage are kept/s);
  assert.match((await see(`${host}/account`, { fresh: true })).text, /redirects to \/login/);
  assert.match((await see(`${host}/away`)).text, /redirects to http:\/\/127.0.0.1:4702\/in, which a look cannot/);
});

test('a server that the user did not type is refused, or asked about', browser, async (t) => {
  assert.match((await tool(t)('localhost:4703')).text, /was not opened.*the user did not name it/);
  const url = `http://127.0.0.1:${await site(t)}/login`;
  const answers = ['no', 'yes', 'always'];
  const see = tool(t, { person: { approve: async () => ({ choice: answers.shift() }) } });
  assert.match((await see('http://example.test/')).text, /only servers on this machine/);
  assert.match((await see(url)).text, /The user declined/);
  for (const left of [1, 0]) assert.deepEqual([(await see(url)).summary, answers.length], ['0 findings', left]);
  answers.push('no');
  assert.equal((await see(url)).summary, '0 findings');
});

test('--design takes a loopback URL, and no other', browser, async (t) => {
  const { json } = await acuvo(['--design', `localhost:${await site(t)}/account`, '--json']);
  assert.deepEqual(
    [json.trustworthy, json.notes[0]],
    [true, 'It redirects to /login, which is the page that was seen.'],
  );
  const other = await acuvo(['--design', 'http://example.test/', '--json']);
  assert.deepEqual([other.code, /only files, and servers on this/.test(other.json.limits[0])], [1, true]);
});

test('steps reach into shadow roots, slots and frames', browser, async (t) => {
  const files = {
    'index.html': html(`<div id="host">Save</div><iframe src="inner.html" style="margin:90px;padding:30px"></iframe>
      <iframe hidden srcdoc="<button>Send</button>"></iframe><script>
      const root = host.attachShadow({ mode: 'open' });
      root.innerHTML = '<style>p { margin: 0 }</style><input placeholder="Name"><button><slot></slot></button><p></p>';
      root.querySelector('button').onclick = () => { root.lastChild.textContent = 'Saved ' + root.children[1].value };
      </script>`),
    'inner.html': html(`<label>Town <input id="town"></label><div style="height:400px"></div>
      <button onclick="this.textContent = 'Sent to ' + town.value">Send</button>`),
  };
  const steps = ['type "Ada" into Name', 'click Save', 'type "Leeds" into #town', 'click Send'];
  const { text } = await tool(t, { files })('index.html', { steps });
  assert.match(text, /click Save: shows "Saved Ada"\n.*\nclick Send: shows "Sent to Leeds"; gone "Send"/);
});

test('the picture follows all the results of a reply', browser, async () => {
  const calls = [...call('see_page', { path: 'a.html', screenshot: true }).calls, ['read_file', { path: 'a.html' }]];
  const { requests } = await scripted({ 'a.html': html('Shop') }, [{ calls }, 'Done.'], { task: 'see a.html' });
  const messages = requests.at(-1).body.messages.slice(-3);
  assert.deepEqual(
    messages.map(({ role }) => role),
    ['tool', 'tool', 'user'],
  );
  assert.match(messages[2].content[1].image_url.url, /^data:image\/png;base64,iVBOR/);
});

test('no picture goes to a model that takes none, or shows a key', browser, async (t) => {
  const files = { 'a.html': html('Key: open-sesame-12345') };
  for (const [context, why] of [
    [{ sees: false }, /takes no pictures/],
    [{ sees: true, secrets: ['open-sesame-12345'] }, /shows a key/],
  ]) {
    const { text, picture } = await tool(t, { files, ...context })('a.html', { screenshot: true });
    assert.deepEqual([why.test(text), picture], [true, undefined]);
  }
});

test('a click in a file that was seen to throw fails the run until it is mended', browser, async () => {
  const page = (handler) => write('index.html', html(`<button onclick="${handler}">Add</button>`));
  const click = call('see_page', { path: './index.html', steps: ['click Add'] });
  const { json, notes } = await scripted({}, [page('addItem()'), click, 'Done.', page('void 0'), 'Done.']);
  assert.match(notes[0], /`index.html`, after "click Add", was seen broken.*addItem is not defined/);
  assert.equal(json.exitCode, 0);
});
