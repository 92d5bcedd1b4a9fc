import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { treeOf } from '../support/acuvo.js';
import { git } from '../support/programs.js';
import { FRAMEWORKS, html, installedApp, verifyChange, withTests } from '../support/web-apps.js';

const viteConfig = (plugin, rest = '') =>
  `import plugin from '@vitejs/plugin-${plugin}';\nexport default { plugins: [plugin()], ${rest} };\n`;
const component = (body, start = '') => `${start}\nexport default function Page() {\n  return ${body};\n}\n`;

const react = {
  ...withTests('vite', { vite: '7' }),
  'vite.config.js': viteConfig('react', "base: '/shop/'"),
  'index.html': html('<div id="root"></div><script type="module" src="/src/main.jsx"></script>'),
  'src/main.jsx': `import { createRoot } from 'react-dom/client';
import App from './App';
createRoot(document.getElementById('root')).render(<App />);\n`,
  'src/App.jsx': component('<h1>Shop</h1>'),
};

const vue = {
  ...withTests('vite', { vite: '7' }),
  'vite.config.js': viteConfig('vue'),
  'index.html': html('<div id="app"></div><script type="module" src="/src/main.js"></script>'),
  'src/main.js': "import { createApp } from 'vue';\nimport App from './App.vue';\ncreateApp(App).mount('#app');\n",
  'src/App.vue': '<template><h1>Shop</h1></template>\n',
};

const GET = 'const get = () => fetch("http://127.0.0.1:4701/");';
const next = {
  ...withTests('next dev', { next: '16' }),
  'app/layout.jsx': 'export default ({ children }) => <html lang="en"><body>{children}</body></html>;\n',
  'app/page.jsx': component('<h1>Shop</h1>'),
  'app/(shop)/cart/page.jsx': component('<Total />', "import Total from '../../../components/Total';"),
  'app/about/page.jsx': component('<h1>About</h1>', GET),
  'app/empty/page.jsx': component('<h1>Nothing here</h1>'),
  'components/Total.jsx': component('<p>Total</p>'),
};

describe('real dev servers', { concurrency: 2, ...FRAMEWORKS }, () => {
  test('Next.js: each route that a change breaks is named, and the tree is left alone', async () => {
    const cwd = installedApp(next);
    const { broken, notes } = await verifyChange(cwd, {
      'components/Total.jsx': component('<p>{globalThis.cart.total}</p>'),
      'app/empty/page.jsx': component('null'),
      'app/about/page.jsx': component('get().then(() => <h1>About</h1>)', GET),
    });
    assert.equal(broken.length, 2, `${broken}\n${notes}`);
    assert.match(broken.join('\n'), /page \/cart does not work.*reading 'total'/);
    assert.match(broken.join('\n'), /page \/empty does not work.*blank page/);
    assert.match(notes, /Seen to load in a browser: "\/"\./);
    assert.match(notes, /page \/about was not judged/);
    assert.equal(
      git(cwd, 'status', '--short', '--ignored').replace(/^ M.*\n|.*\.acuvo.*\n/gm, ''),
      '!! node_modules/\n',
    );
  });

  test('Vite and React: a sound change passes, though it makes Vite prepare a dependency late', async () => {
    const cwd = installedApp({ ...react, 'src/Late.jsx': component('null') });
    const packages = readdirSync(join(cwd, 'node_modules'));
    const files = {
      'src/App.jsx': component(
        '<Late />',
        "import { lazy } from 'react';\nconst path = '/shop/src/Late.jsx';\nconst Late = lazy(() => import(/* @vite-ignore */ path));",
      ),
      'src/Late.jsx': component(
        '<h1>{useState(renderToString("Our shop"))[0]}</h1>',
        "import { useState } from 'react';\nimport { renderToString } from 'react-dom/server';",
      ),
    };
    const { verdict, notes, untested } = await verifyChange(cwd, files);
    assert.equal(verdict, 'verified', notes);
    assert.match(notes, /Seen to load in a browser: "\/"/);
    assert.ok(!untested.includes('index.html'));
    assert.deepEqual(readdirSync(join(cwd, 'node_modules')), packages);
    assert.deepEqual(
      Object.keys(treeOf(cwd, ['.git', '.acuvo', 'node_modules'])).length,
      Object.keys(react).length + 2,
    );
  });

  test('Vite and React: a component that does not exist fails', async () => {
    const { broken } = await verifyChange(installedApp(react), { 'src/App.jsx': component('<Hero />') });
    assert.match(broken.join(), /page \/ does not work.*Hero is not defined/);
  });

  test('Vite and React: a package that is declared and not installed is no fault', async () => {
    const { broken, notes } = await verifyChange(installedApp(react), {
      'package.json': withTests('vite', { vite: '7', 'left-pad': '1' })['package.json'],
      'src/App.jsx': component('<h1>{pad("Shop")}</h1>', "import pad from 'left-pad';"),
    });
    assert.deepEqual(broken, []);
    assert.match(notes, /left-pad is declared and not installed/);
  });

  test("Vite and Vue: a template that does not compile fails with the overlay's words", async () => {
    const { broken } = await verifyChange(installedApp(vue), { 'src/App.vue': '<template><h1>Shop</template>\n' });
    assert.match(broken.join(), /error overlay: Element is missing end tag\. src\/App\.vue/);
  });

  test('Vite and Vue: a server that the change stops from starting fails', async () => {
    const { broken } = await verifyChange(installedApp(vue), { 'vite.config.js': viteConfig('vue', 'base: nowhere') });
    assert.match(broken.join(), /started before the change, and now does not: ReferenceError: nowhere/);
  });
});
