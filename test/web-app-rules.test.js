import assert from 'node:assert/strict';
import test from 'node:test';
import { createLog } from '../lib/core-event.ts';
import { webApps } from '../lib/eco-node-web.ts';
import { healthOf } from '../lib/page-health.ts';
import { appsAmong, staleBuildOf, touchedApps } from '../lib/verdict-apps.ts';
import { standingSightings } from '../lib/verdict-weigh-sightings.ts';
import { folder } from './support/folder.js';

const sourcesOf = (files, changed) => ({
  files: Object.keys(files),
  read: (path) => files[path] ?? '',
  changed: new Map(Object.entries(changed)),
});
const routes = (files, path) => webApps.routesShowing(sourcesOf(files, { [path]: '' })).map((route) => route.path);

test('which scripts start a dev server, and which do nothing else', () => {
  for (const [scripts, expected] of [
    [{ dev: 'vite --port 3000' }, ['npm run dev', true, true]],
    [{ dev: 'cross-env A=1 next dev' }, ['npm run dev', true, true]],
    [{ start: 'react-scripts start' }, ['npm run start', true, true]],
    [{ dev: 'prisma migrate dev && next dev' }, ['npm run dev', true, false]],
    [{ dev: 'vite', predev: 'kill-port 5173' }, ['npm run dev', true, false]],
    [{ dev: 'concurrently "npm:api" "npm:web"', web: 'vite' }, ['npm run dev', true, false]],
    [{ dev: 'nodemon server.js' }, ['npm run dev', false, false]],
    [{ dev: 'vite build --watch' }, []],
    [{ dev: 'tsc -w' }, []],
    [{ dev: 'electron-vite dev' }, []],
    [{ start: 'node server.js' }, []],
  ]) {
    const server = webApps.devServerIn(JSON.stringify({ scripts }));
    assert.deepEqual(Object.values(server ?? {}), expected, JSON.stringify(scripts));
  }
});

test('a change touches its own app, and those that depend on its package', async () => {
  const tree = {
    'package.json': { scripts: { dev: 'turbo dev' } },
    'web/package.json': { name: 'web', scripts: { dev: 'vite' }, dependencies: { ui: '*' } },
    'admin/package.json': { name: 'admin', scripts: { dev: 'next dev' } },
    'api/package.json': { name: 'api', scripts: { dev: 'node index.js' } },
    'ui/package.json': { name: 'ui', scripts: { dev: 'tsup --watch' } },
  };
  const settings = { policy: { paths: { root: folder(tree) } } };
  for (const [path, expected] of [
    ['ui/Button.tsx', ['cd web && npm run dev']],
    ['admin/lib/price.ts', ['cd admin && npm run dev']],
    ['api/public/app.js', ['cd api && npm run dev']],
    ['api/orders.js', []],
    ['web/src/App.test.tsx', []],
    ['web/eslint.config.js', []],
  ]) {
    const work = { settings, changed: [{ path }] };
    const files = [...Object.keys(tree), path];
    const touched = touchedApps(await appsAmong(files, work), files, work);
    assert.deepEqual(
      touched.map(({ command }) => command),
      expected,
      path,
    );
  }
});

test('the build of a changed package that the app depends on may be stale', async () => {
  const tree = {
    'web/package.json': { name: 'web', scripts: { dev: 'vite' }, dependencies: { ui: '*', money: '*' } },
    'web/dist/index.html': '',
    'ui/package.json': { name: 'ui' },
    'ui/dist/index.js': '',
    'money/package.json': { name: 'money' },
  };
  const files = Object.keys(tree);
  const settings = { policy: { paths: { root: folder(tree) } } };
  const [app] = await appsAmong(files, { settings, changed: [] });
  const staleAfter = (path) => staleBuildOf(app, files, { settings, changed: [{ path }] });
  assert.deepEqual(['ui/a.ts', 'money/a.ts', 'web/a.ts'].map(staleAfter), ['ui/', undefined, undefined]);
});

test('a file maps to the routes of the pages that import it', () => {
  const next = {
    'package.json': '{"dependencies":{"next":"16"}}',
    'src/ui/price.tsx': '',
    'src/ui/index.ts': "export * from './price.js';",
    'src/app/(shop)/cart/page.tsx': "import { Price } from '@/ui';",
    'src/app/item/[id]/page.tsx': "import { Price } from '../../../ui/price';",
    'src/app/about/page.tsx': '',
    'pages/blog/index.tsx': '',
    'pages/api/cart.ts': '',
  };
  assert.deepEqual(routes(next, 'src/ui/price.tsx'), [undefined, '/cart']);
  assert.deepEqual(routes(next, 'pages/blog/index.tsx'), ['/blog']);
  assert.deepEqual(routes(next, 'pages/api/cart.ts'), []);
  assert.deepEqual(routes({ 'package.json': '"vite"', 'help/index.html': '' }, 'help/index.html'), ['/help/']);
});

test("a file maps to its paths in a router's table, and not to pages that import the router", () => {
  const vue = {
    'router.js': `import { createWebHashHistory } from 'vue-router';\nimport Cart from './Cart.vue';
      [{ path: '/cart', component: Cart }, { path: '/help', component: () => import('./Help.vue') }]`,
    'Cart.vue': "import router from './router';",
    'Help.vue': '',
  };
  assert.deepEqual([routes(vue, 'Cart.vue'), routes(vue, 'Help.vue')], [['/#/cart'], ['/#/help']]);
  const react = {
    'App.jsx': `import { Route } from 'react-router';\nconst Cart = lazy(() => import('./Cart'));
      <Route path="cart" element={<Cart />} /><Route path="/list" element={<CartList />} />`,
    'Cart.jsx': '',
  };
  assert.deepEqual(routes(react, 'Cart.jsx'), ['/cart']);
});

test('new needs are those of the new lines, and of the files that they bring in', () => {
  const old = 'use(import.meta.env.VITE_OLD);';
  const files = {
    'App.jsx': `${old}\nimport db from './db';`,
    'db.js': 'createClient(import.meta.env.VITE_DB, import.meta.env.MODE);',
  };
  assert.deepEqual(webApps.newNeedsOf(sourcesOf(files, { 'App.jsx': old })), {
    variables: ['VITE_DB'],
    callsServices: true,
  });
});

test('an error counts unless it may follow from what the page did not get', () => {
  const origin = 'http://localhost:1';
  const api = { type: 'Fetch', url: `${origin}/api`, fault: '500' };
  const script = (url, fault = 'blocked') => ({ type: 'Script', url, fault });
  for (const [text, load, counts] of [
    ['TypeError: a is undefined', undefined, true],
    ['TypeError: a is undefined', api, false],
    ['TypeError: a.map is not a function', { ...api, fault: undefined, mediaType: 'text/html' }, false],
    ['ReferenceError: Hero is not defined', api, true],
    ['ReferenceError: Chart is not defined', script('https://cdn.example.test/chart.js'), false],
    ['TypeError: a is undefined', script('https://www.googletagmanager.com/gtag.js'), true],
    ['ReferenceError: plausible is not defined', script('https://plausible.io/a.js'), false],
    ['TypeError: a is undefined', script(`${origin}/deps/react.js`, '504'), false],
    ['Error: supabaseUrl is required.', undefined, false],
    ['Error: MONGODB_URI is not defined', api, false],
    ['ReferenceError: io is not defined', script(`${origin}/socket.io/socket.io.js`, '500'), false],
    ['TypeError: no module', script(`${origin}/src/App.jsx`, '500'), true],
    ['Error: Hydration failed', undefined, false],
  ]) {
    const loads = new Map(load ? [[1, { ...load, done: true }]] : []);
    const trace = { origin, status: 200, loaded: true, loads, errors: [{ text, thrown: true }] };
    assert.equal(healthOf(trace, {}, undefined).faults.length > 0, counts, `${text} ${load?.url}`);
  }
});

test('only a look at the same page, with the same step, clears a sighting', () => {
  const server = { port: 1, command: 'npm run dev' };
  const look = (fields) => ({ type: 'page', page: '/', server, steps: ['click Add'], fault: null, ...fields });
  for (const [later, count] of [
    [look({ steps: [] }), 1],
    [look({ page: '/cart' }), 1],
    [look({ server: { port: 2 } }), 1],
    [look({ server: { ...server, port: 2 }, steps: ['wait 5', 'Click "Add"'] }), 0],
  ]) {
    const log = createLog();
    for (const event of [look({ fault: 'threw' }), later]) log.add(event);
    assert.equal(standingSightings(log).length, count);
  }
});
