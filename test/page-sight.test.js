import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PLANTED } from '../bench/pages/planted.js';
import { inFrame, inShadow, page } from '../bench/pages/shell.js';
import { SOUND } from '../bench/pages/sound.js';
import { lookLines } from '../lib/page-findings.ts';
import { lookAt } from '../lib/page-look.ts';
import { parseSteps } from '../lib/page-steps.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const browser = needs('chromium --version');
const env = { PATH: process.env.PATH, HOME: folder() };
const scope = openScope();
after(() => scope.close());
const CLEAN = ['No defects measured at desktop, phone and tablet width.'];

/** Only a page with a timer gets the usual waits. */
async function look(html, files, steps = [], viewport = undefined) {
  const paths = createPaths(folder({ 'index.html': html, ...files }));
  const waits = html.includes('setTimeout') ? {} : { lateMs: 20, redrawMs: 20 };
  const signal = new AbortController().signal;
  const spec = { paths, scope, env, signal, waits, viewport, path: 'index.html' };
  const seen = await lookAt({ ...spec, steps: parseSteps(steps).value });
  assert.ok(seen.ok, seen.message);
  return { ...seen.value, lines: lookLines(seen.value) };
}

for (const [name, kind, html, files] of PLANTED)
  test(`finds: ${name}`, browser, async () => {
    const { findings, lines } = await look(html, files);
    const finding = findings.find((each) => each.kind === kind);
    assert.ok(finding, lines.join('\n'));
    if (finding.box) assert.ok(!finding.fatal, 'what only looks wrong must not fail a run');
  });

for (const [name, html, files] of SOUND)
  test(`does not accuse: ${name}`, browser, async () => assert.deepEqual((await look(html, files)).findings, []));

const FAULTY = `<style>button { outline: 0 }</style><p>Baked by undefined</p><p style="color: #ddd">Pale</p><button>Order</button>`;
for (const [place, html] of Object.entries({
  'a shadow root': inShadow(FAULTY),
  'a frame': inFrame(FAULTY),
  'a frame in a shadow root': inShadow(inFrame(FAULTY)),
}))
  test(`measures the inside of ${place}`, browser, async () => {
    assert.deepEqual((await look(page(html))).lines, [
      'leftover of code: Baked by undefined',
      'unreadable text (contrast 1.4:1, needs 4.5): Pale',
      'shows no focus: Order',
    ]);
  });

test('a frame from another origin is not measured', browser, async () => {
  assert.deepEqual((await look(page(inFrame(FAULTY).replace('<iframe', '<iframe sandbox')))).lines, CLEAN);
});

test('text in one colour is told once, and what can still be read comes last', browser, async () => {
  const texts = ['#888', '#ccc'].flatMap((colour) =>
    ['Rye', 'Spelt'].map((text) => `<p style="color: ${colour}">${text} ${colour}</p>`),
  );
  assert.deepEqual((await look(page(texts.join('')))).lines, [
    'unreadable text (contrast 1.6:1, needs 4.5): Rye #ccc',
    'faint text (contrast 3.5:1, needs 4.5): Rye #888',
  ]);
});

test('a finding names the view in which it first shows', browser, async () => {
  const css = `@media (700px < width < 900px) { #a { color: #ccc } } @media (prefers-color-scheme: dark) { #b { color: #ddd } }`;
  assert.deepEqual((await look(page('<p id="a">Rye</p><p id="b">Spelt</p>', css))).lines, [
    'unreadable text (contrast 1.6:1, needs 4.5, on a tablet): Rye',
    'unreadable text (contrast 1.4:1, needs 4.5, in dark mode): Spelt',
  ]);
});

test('what a step opens may cover the page', browser, async () => {
  const panel =
    '<nav id="panel" hidden style="position: fixed; inset: 0 0 auto; height: 130px; background: #eee">Shop</nav>';
  const { findings } = await look(page(`<button onclick="panel.hidden = false">Open</button>${panel}`), {}, [
    'click Open',
  ]);
  assert.deepEqual(findings, []);
});

test('a spinner that waits for data which the look denied is not held against the page', browser, async () => {
  const { findings, limits } = await look(page('<p>Loading…</p><script>fetch("/api/orders")</script>'));
  assert.deepEqual(findings, []);
  assert.match(limits.join(), /api\/orders/);
});

const TRAIL = `<canvas id="c" width="600" height="400"></canvas>
  <script>c.onpointermove = (event) => c.getContext('2d').fillRect(event.offsetX, event.offsetY, 30, 30)</script>`;

test('what is drawn only under the pointer is neither a blank page nor an empty canvas', browser, async () => {
  assert.deepEqual((await look(`<!doctype html>${TRAIL}`)).findings, []);
  assert.deepEqual((await look(page(TRAIL.replace('600', '300')))).findings, []);
});

const canvasOfWidth = (width) =>
  page(`<canvas id="c" style="position: absolute; left: 0; top: 400px"></canvas>
    <script>c.width = ${width}; c.getContext('2d').fillRect(9, 9, 20, 20)</script>`);

test('a canvas that takes the width of the window as it loads does not scroll sideways', browser, async () => {
  assert.deepEqual((await look(canvasOfWidth('innerWidth'))).lines, CLEAN);
  assert.deepEqual((await look(canvasOfWidth('innerWidth'), {}, [], 'phone')).findings, []);
  assert.deepEqual((await look(canvasOfWidth(1000))).lines, ['scrolls sideways (1000px in 390px): canvas#c']);
});

test('an error of the first load is still told when the look has loaded the page again', browser, async () => {
  const firstVisit = '<script>if (!localStorage.seen) { localStorage.seen = 1; welcome() }</script>';
  const asksForScheme = page('<script>matchMedia("(prefers-color-scheme: dark)")</script>');
  for (const html of [asksForScheme, canvasOfWidth('innerWidth')])
    assert.match((await look(html + firstVisit)).lines.join(), /welcome is not defined/);
});
