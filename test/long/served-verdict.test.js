import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { freePort } from '../../lib/sys-http.ts';
import { scripted } from '../support/acuvo.js';
import { call } from '../support/model-server.js';
import { write } from '../support/projects.js';
import { repository } from '../support/repositories.js';
import { html, plainApp, SERVING, verifyChange } from '../support/web-apps.js';

const SHOP = 'root.textContent = "Shop";\n';
const BUTTON = (handler) => `root.innerHTML = '<button>Add</button>';\nroot.firstChild.onclick = () => ${handler};\n`;
const kindsOf = ({ json }) => json.verification.reasons.map(({ kind }) => kind);
const done = Array(5).fill('Done.');
const serve = (command) => [call('start_process', { command }), call('check_process', { id: 'p1', wait_for: 'ready' })];

function processesNaming(word) {
  const commandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc').filter((pid) => commandLine(pid).includes(word));
}

describe('a served app in the verdict', { concurrency: 3, ...SERVING }, () => {
  test("a listed page fails, while the user's server on the same port is left alone", async (t) => {
    let calls = 0;
    const users = createServer((_, res) => res.end(String(++calls)));
    await new Promise((ready) => users.listen(0, '127.0.0.1', ready));
    t.after(() => users.close());
    const { port } = users.address();
    const files = { ...plainApp(SHOP, port), '.acuvo/config.json': { pages: ['cart'] } };
    files['package.json'].scripts.dev += ` marker-${port}`;
    const change = { 'public/app.js': `if (location.pathname !== '/cart') ${SHOP}` };
    const { broken } = await verifyChange(repository(files), change);
    assert.deepEqual(broken, [
      'The page /cart does not work when `npm run dev` serves it: blank page: nothing is drawn',
    ]);
    assert.deepEqual([calls, processesNaming(`marker-${port}`)], [0, []]);
  });

  for (const [name, files, script, note, flags] of [
    ['was broken before', plainApp('one();'), 'two();', /broken before the change too/],
    ['needs a back end', plainApp(SHOP), 'fetch("/api/a").then((r) => r.json());', /it needs api\/a/],
    [
      'needs a variable',
      plainApp(SHOP),
      'const process = { env: {} };\nroot.textContent = process.env.SHOP_NAME.trim();',
      /it reads "SHOP_NAME", which nothing sets/,
    ],
    [
      'cannot start',
      { ...plainApp(SHOP), 'server.js': 'throw new Error("no database")' },
      'go();',
      /did not start.*no database/,
    ],
    ['has no sandbox', plainApp(SHOP), 'go();', /only the sandbox on Linux/, ['--sandbox', 'off']],
  ]) {
    test(`an app that ${name} is untested, and fails nothing`, async () => {
      const { verdict, notes, untested } = await verifyChange(repository(files), { 'public/app.js': script }, flags);
      assert.equal(verdict, 'verified', notes);
      assert.match(notes, note);
      assert.ok(untested.includes('page /') || untested.includes('npm run dev'));
    });
  }

  test('a new lesser defect is told once, and an old one is not', async () => {
    const pale = (text, colour) => `root.innerHTML += '<p style="color:${colour}">${text}</p>';\n`;
    // Texts in one colour are one defect.
    const old = pale('Old', '#ccc');
    const run = await scripted(plainApp(old), [write('public/app.js', old + pale('Fresh', '#ddd')), ...done]);
    assert.deepEqual([run.json.verdict, run.notes.length], ['verified', 1]);
    assert.match(run.notes[0], /did not have before.*\nunreadable text [^\n]*Fresh\n\nThis does not fail the run/);
  });

  for (const [name, before, mend, kinds] of [
    ['stands', '0', [], ['page-broken']],
    ['is cleared by our own look once it is mended', '0', [write('public/app.js', BUTTON('1'))], []],
    ['is unproven if it threw before the change too', 'addItem()', [], ['page-still-broken']],
  ]) {
    test(`a click that was seen to throw ${name}`, async () => {
      const port = (await freePort()).value;
      const see = (steps) => call('see_page', { path: `localhost:${port}`, steps });
      const edit = write('public/app.js', `// Add\n${BUTTON('addItem()')}`);
      const steps = [edit, ...serve('npm run dev'), see(['click Add']), see([]), ...mend, ...done];
      const run = await scripted(plainApp(BUTTON(before), port), steps, { task: 'work on the web app' });
      assert.match(run.results[3], /click Add: error "ReferenceError/);
      assert.deepEqual(kindsOf(run), kinds);
    });
  }

  test("a page seen broken on the user's server stands until the model sees it working", async (t) => {
    let body = '<script>go()</script>';
    const users = createServer((_, res) => res.setHeader('content-type', 'text/html').end(html(body)));
    await new Promise((ready) => users.listen(0, '127.0.0.1', ready));
    t.after(() => users.close());
    const path = `http://localhost:${users.address().port}/`;
    const mendAndLook = () => {
      body = 'Shop';
      return call('see_page', { path });
    };
    const steps = [write('view.txt', 'a'), call('see_page', { path }), 'Done.', mendAndLook, 'Done.'];
    const run = await scripted({}, steps, { task: `see ${path}` });
    assert.match(run.notes[0], /The page \/ was seen broken.*go is not defined/);
    assert.equal(run.json.exitCode, 0);
  });
});
