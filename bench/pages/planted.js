/** Pages with one planted defect each, written by a language model: name, kind of finding, page, other files. */
import { inShadow, menuIn, PHOTO, PROSE, page, SPIN } from './shell.js';

const app = (script, css = '') => `<!doctype html><style>${css}</style><div id="app"></div><script>${script}</script>`;
const p = (style, text = PROSE) => `<p style="${style}">${text}</p>`;
const ORDER = '<button>Order now</button>';
const SQUARE = `data:image/svg+xml,${encodeURIComponent('<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"><circle cx="45" cy="45" r="40"/></svg>')}`;

export const PLANTED = [
  ['undefined function', 'error', page('<script>start()</script>')],
  ['syntax error', 'error', page('<script src="a.js"></script>'), { 'a.js': 'const a = {;' }],
  ['null element', 'error', page('<script>document.querySelector("#menu").hidden = true</script>')],
  ['rejected promise', 'error', page('<script>(async () => JSON.parse("{"))()</script>')],
  [
    'missing export',
    'error',
    page('<script type="module">import { b } from "./a.js"</script>'),
    { 'a.js': 'export const a = 1' },
  ],
  ['error in a timer', 'error', page('<script>setTimeout(() => menu.open(), 0)</script>')],
  ['missing script', 'load', page('<script src="gone.js"></script>')],
  ['missing style sheet', 'load', page('<link rel="stylesheet" href="gone.css">')],
  ['missing module', 'load', page('<script type="module">import "./gone.js"</script>')],
  ['missing data', 'load', page('<script>fetch("menu.json")</script>')],
  ['never rendered', 'blank', app('function render() { app.textContent = "Hello" }')],
  ['hidden body', 'blank', page('', 'body { display: none }')],
  ['never faded in', 'blank', app('app.textContent = "Hello"', 'body { background: #123 } #app { opacity: 0 }')],
  ['undrawn canvas', 'blank', '<!doctype html><canvas width="600" height="400"></canvas>'],
  ['missing image', 'image', page('<img src="loaf.png" alt="A loaf">')],
  ['corrupt image', 'image', page('<img src="loaf.png" alt="A loaf">'), { 'loaf.png': 'not a picture' }],
  ['missing background', 'image', page('<div style="height: 90px; background: url(quay.jpg)"></div>')],
  [
    'missing lazy image',
    'image',
    page('<div style="height: 9000px"></div><img loading="lazy" src="loaf.png" alt="A loaf">'),
  ],
  ['pale grey', 'contrast', page(p('color: #bbb'))],
  ['oklch', 'contrast', page(p('color: oklch(0.85 0.1 90)'))],
  ['display-p3 on lab', 'contrast', page(p('color: color(display-p3 0.3 0.3 0.4); background: lab(25 0 0)'))],
  ['faded parent', 'contrast', page(`<div style="opacity: 0.3">${p('')}</div>`)],
  ['translucent panel', 'contrast', page(p('color: #fff; background: rgb(0 0 0 / 0.2)'))],
  ['dark theme, dark text', 'contrast', page('', 'html { background: #111 }')],
  ['white on white', 'contrast', page(p('color: #fff'))],
  ['button', 'contrast', page('<button style="background: #fd5; color: #fff">Order now</button>')],
  ['far below the fold', 'contrast', page(p('margin-top: 3000px; color: #ccc'))],
  [
    'card on a gradient',
    'contrast',
    page(p('background: #fff; color: #ccc'), 'main { background: linear-gradient(#fff, #def) }'),
  ],
  ['pale on a phone', 'contrast', page(p(''), '@media (max-width: 500px) { p { color: #ddd } }')],
  ['wide hero', 'scroll', page('<div class="hero" style="width: 2590px">Bread</div>')],
  ['100vw and padding', 'scroll', page('<section style="width: 100vw">Bread</section>')],
  [
    'fixed grid',
    'scroll',
    page('<div style="display: grid; grid-template-columns: 300px 300px"><b>Rye</b><b>Spelt</b></div>'),
  ],
  ['long word', 'scroll', page(p('', 'sourdough'.repeat(12)))],
  ['wide picture', 'scroll', page('<img src="quay.svg" alt="The quay">'), { 'quay.svg': PHOTO }],
  [
    'narrow button',
    'clipped',
    page('<button style="width: 70px; overflow: hidden; white-space: nowrap">Add to the basket</button>'),
  ],
  ['short card', 'clipped', page(p('width: 200px; height: 60px; overflow: hidden'))],
  ['tall heading', 'clipped', page('<h2 style="height: 24px; font-size: 40px; overflow: hidden">Our story</h2>')],
  ['hidden by the body', 'clipped', page(p('white-space: nowrap'), 'body { overflow-x: hidden }')],
  ['negative margin', 'overlap', page(p('margin-top: -56px'))],
  [
    'absolute label',
    'overlap',
    page(
      `<div style="position: relative">${PROSE}<b style="position: absolute; left: 20px; top: 0">Sold out</b></div>`,
    ),
  ],
  ['spilling box', 'overlap', page(p('width: 200px; height: 30px') + p('', 'Ask about our wedding cakes.'))],
  [
    'shared grid cell',
    'overlap',
    page(
      '<div style="display: grid"><b style="grid-area: 1/1">Rye loaf</b><i style="grid-area: 1/1">Four pounds</i></div>',
    ),
  ],

  ['error after a while', 'error', page('<script>setTimeout(() => menu.open(), 1900)</script>')],
  ['pale on a pale gradient', 'contrast', page(p('color: #fff; background: linear-gradient(#fff, #eee)'))],
  ['dark on a dark picture', 'contrast', page(p('background: url(quay.svg)')), { 'quay.svg': PHOTO }],
  [
    'half a dark mode',
    'contrast',
    page(p('background: #fff'), '@media (prefers-color-scheme: dark) { body { background: #111; color: #eee } }'),
  ],
  ['too wide for a tablet', 'scroll', page(p(''), '@media (min-width: 700px) { p { width: 1000px } }')],
  [
    'panel pulled over text',
    'covered',
    page(p('') + p('position: relative; margin-top: -44px; height: 90px; background: #eee', '')),
  ],
  [
    'fixed bar over the top',
    'covered',
    page('<nav style="position: fixed; inset: 0 0 auto; height: 130px; background: #eee">Shop</nav>'),
  ],
  [
    'fixed bar over the end',
    'covered',
    page(
      '<div style="height: 2000px"></div><nav style="position: fixed; inset: auto 0 0; height: 70px; background: #eee">Shop</nav>',
    ),
  ],
  [
    'banner over a button',
    'covered',
    page(
      `<div style="position: relative">${ORDER}<div style="position: absolute; inset: 0; background: #fd5">Sale</div></div>`,
    ),
  ],
  [
    'forgotten backdrop',
    'covered',
    page(`${ORDER}<div class="modal-backdrop" style="position: fixed; inset: 0"></div>`),
  ],
  [
    'faded dialog takes clicks',
    'covered',
    page(`${ORDER}<div class="modal" style="position: fixed; inset: 0; opacity: 0"><p>Sure?</p></div>`),
  ],
  [
    'panel taller than the window',
    'unreachable',
    page(
      `<form style="position: fixed; top: 200px; background: #eee"><div style="height: 1100px">Address</div>${ORDER}</form>`,
    ),
  ],
  [
    'button left of the page',
    'unreachable',
    page('<button style="position: absolute; left: -300px">Order now</button>'),
  ],
  ['page that cannot scroll', 'unreachable', page(p('').repeat(40), 'body { overflow: hidden }')],
  [
    'button outside its card',
    'clipped',
    page(
      `<div style="height: 70px; overflow: hidden; border: 1px solid"><div style="height: 90px">Rye loaf</div>${ORDER}</div>`,
    ),
  ],
  [
    'banner without height',
    'collapsed',
    page('<div style="height: 100%; background: url(quay.svg)"></div>'),
    { 'quay.svg': PHOTO },
  ],
  [
    'box of absolute content',
    'collapsed',
    page(`<div style="position: relative; overflow: hidden">${p('position: absolute')}</div>`),
  ],
  ['squeezed column', 'collapsed', page(p('width: 8px; overflow-wrap: anywhere', 'Sourdough'))],
  [
    'label wider than its button',
    'spill',
    page('<button style="width: 60px; white-space: nowrap">Add to the basket</button>'),
  ],
  ['text below its card', 'spill', page(p('width: 200px; height: 40px; margin-bottom: 120px; border: 1px solid'))],
  [
    'framework not loaded',
    'unstyled',
    page('<div class="navbar mb-3"><a class="btn btn-primary px-2" href="#a">Shop</a></div>'),
  ],
  ['stretched picture', 'distorted', page(`<img alt="A bun" src="${SQUARE}" width="90" height="200">`)],
  ['chart never drawn', 'canvas', page('<canvas width="300" height="200" style="border: 1px solid"></canvas>')],
  ['ring that never stops', 'spinner', page('<div class="ring"></div>', SPIN)],
  ['list that never comes', 'spinner', page(p('').repeat(4) + p('', 'Loading orders…'))],
  ['price', 'leftover', page(p('', 'Total: $NaN'))],
  ['date', 'leftover', page(p('', 'Baked on Invalid Date'))],
  ['template', 'leftover', page(p('', 'Hello {{ name }}'))],
  ['field', 'leftover', page('<label>Town <input value="undefined"></label>')],
  ['close button', 'tiny', page('<button aria-label="Close" style="width: 9px; height: 9px; padding: 0"></button>')],
  ['icon button', 'unnamed', page('<button><svg width="20" height="20"><path d="M0 0H20V20z"/></svg></button>')],
  ['outline taken away', 'focus', page(ORDER, 'button { outline: 0 }')],
  [
    'sidebar over the content',
    'covered',
    page(
      `<aside class="sidebar" style="position: fixed; inset: 0 auto 0 0; width: 120px; background: #eee">Shop</aside>`,
      '@media (max-width: 900px) { aside { display: none } }',
    ),
  ],
  [
    'translucent bar over the top',
    'covered',
    page('<nav style="position: fixed; inset: 0 0 auto; height: 135px; background: #eeed">Shop</nav>'),
  ],
  [
    'cards on one spot',
    'covered',
    page(
      '<div style="position: relative; height: 200px"><p class="card">Rye with caraway</p><p class="card" style="top: -30px; left: 30px; height: 90px"></p></div>',
      '.card { position: absolute; width: 260px; background: #eee; box-shadow: 0 2px 4px #0004 }',
    ),
  ],
  [
    'picture over text',
    'covered',
    page(
      `<div style="position: relative">${p('width: 300px')}<img alt="The quay" src="quay.svg" style="position: absolute; top: 0; width: 240px"></div>`,
    ),
    { 'quay.svg': PHOTO },
  ],
  [
    'tint takes clicks',
    'covered',
    page(
      `<section>${ORDER}</section>`,
      'section { position: relative; padding: 40px } section::after { content: ""; position: absolute; inset: 0; background: #0002 }',
    ),
  ],
  [
    'dialog taller than the window',
    'unreachable',
    page(
      `<div role="dialog" style="position: fixed; top: 50%; translate: 0 -50%; background: #eee"><h2>Terms</h2><div style="height: 1200px"></div>${ORDER}</div>`,
    ),
  ],
  ['text left of the page', 'clipped', page(p('margin-left: -120px'))],
  [
    'paragraph outside its card',
    'clipped',
    page(
      `<div style="height: 70px; overflow: hidden; border: 1px solid"><div style="height: 90px">Rye loaf</div>${p('')}</div>`,
    ),
  ],
  [
    'field wider than its card',
    'spill',
    page('<div style="width: 150px; border: 1px solid"><label>Town <input style="width: 300px"></label></div>'),
  ],
  ['column without width', 'collapsed', page(`<div style="width: 0; overflow: hidden">${p('')}</div>`)],
  ['ring among content', 'spinner', page(`${p('').repeat(5)}<div class="ring"></div>`, SPIN)],
  [
    'skeleton that stays',
    'spinner',
    page(
      '<p class="skeleton"></p>'.repeat(6),
      '@keyframes pulse { 50% { opacity: 0.4 } } .skeleton { height: 30px; background: #ddd; animation: pulse 1s infinite }',
    ),
  ],
  ['count', 'leftover', page(p('', 'You have null loaves'))],
  ['menu cut off by its parent', 'clipped', page(menuIn('overflow: hidden'))],
  ['one line far too long', 'scroll', page(p('white-space: nowrap', `${PROSE} `.repeat(5)))],
  ['flat button', 'tiny', page('<button style="height: 8px; padding: 0; font-size: 6px">Order now</button>')],
  [
    'pale gradient far below',
    'contrast',
    page(p('margin-top: 1500px; color: #fffe; background: linear-gradient(#fff, #eee)')),
  ],
  ['chart far below', 'canvas', page('<canvas width="300" height="200" style="margin-top: 1500px"></canvas>')],
  [
    'dark mode set by a script',
    'contrast',
    page(
      '<script>if (matchMedia("(prefers-color-scheme: dark)").matches) document.body.style.background = "#111"</script>',
    ),
  ],
  [
    'cover in a shadow root',
    'covered',
    page(p('') + inShadow(p('position: relative; margin-top: -44px; height: 90px; background: #eee', ''))),
  ],
  ['failure logged with its data', 'logged', page('<script>console.error("Failed:", { status: 500 })</script>')],
  ['error that is caught and logged', 'logged', page('<script>console.error("orders", new Error("gone"))</script>')],
  ['cell of a table', 'leftover', page('<table><tr><th>Loaf<th>Price<tr><td>Rye<td>null</table>')],
  ['pale in a section that is laid out', 'contrast', page(p('content-visibility: auto; color: #ccc'))],
  ['ring in a shadow root', 'spinner', page(inShadow(`<style>${SPIN}</style><div class="ring"></div>`))],
];
