/** Pages that look suspect and are sound, written by a language model, and real pages that packages install. */
import { inFrame, inShadow, menuIn, PHOTO, PROSE, page, SPIN } from './shell.js';

const p = (style, text = PROSE) => `<p style="${style}">${text}</p>`;
const hero = (under) =>
  `<div style="position: relative; height: 200px">${under}${p('position: relative; color: #fff')}</div>`;
const FILL = 'position: absolute; inset: 0; width: 100%; height: 100%';

export const SOUND = [
  ['gradient', page(p('color: #fff; background: linear-gradient(#123, #345)'))],
  ['gradient text', page(p('color: transparent; background: linear-gradient(#123, #805) text'))],
  ['picture behind', page(hero(`<img src="quay.svg" alt="" style="${FILL}">`)), { 'quay.svg': PHOTO }],
  ['panel behind', page(hero(`<div style="${FILL}; background: #123; pointer-events: none"></div>`))],
  ['::before behind', page(hero(''), `main div::before { content: ""; ${FILL}; background: #123 }`)],
  ['outlined text', page(p('color: #fff; text-shadow: 0 0 2px #000, 0 0 3px #000'))],
  ['large grey text', page(p('color: #888; font-size: 26px'))],
  ['disabled control', page('<button disabled style="color: #bbb">Order</button>')],
  ['dark scheme', page(p(''), ':root { color-scheme: dark } body { color: #eee }')],
  [
    'screen-reader text',
    page(
      p('position: absolute; width: 1px; height: 1px; overflow: hidden; color: #fff') +
        p('position: absolute; left: -9999px; color: #fff'),
    ),
  ],
  ['scrolling code', page(`<pre style="overflow-x: auto">${PROSE.repeat(3)}</pre>`)],
  ['ellipsis', page(p('width: 200px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis'))],
  [
    'line clamp',
    page(
      p('width: 200px; overflow: hidden; display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2'),
    ),
  ],
  ['closed panels', page(`<details><summary>More</summary>${PROSE}</details>${p('max-height: 0; overflow: hidden')}`)],
  ['fading in', page(p('animation: in 60s both'), '@keyframes in { from { opacity: 0.1 } }')],
  [
    'ticker',
    page(
      `<div style="overflow: hidden">${p('white-space: nowrap; animation: go 9s infinite')}</div>`,
      '@keyframes go { to { translate: -100% } }',
    ),
  ],
  [
    'open menu',
    page(
      `<div style="position: relative">${PROSE}${p('position: absolute; top: -16px; background: #eee', 'Rye, spelt')}</div>`,
    ),
  ],
  ['drawer off screen', page(`<nav style="position: fixed; top: 0; left: 100%; width: 300px">${PROSE}</nav>`)],
  [
    'tight heading',
    page('<h2 style="font-size: 60px; line-height: 0.9; width: 300px">Bread <i>and</i> butter <b>daily</b></h2>'),
  ],
  ['read more', page(`<div>${p('width: 200px; height: 48px; overflow: hidden')}<a href="#all">Show more</a></div>`)],
  [
    'sticky bar',
    page(`<div><nav style="position: sticky; top: 0; background: #eee">Shop</nav>${p('').repeat(30)}</div>`),
  ],
  [
    'stretched link',
    page(`<div style="position: relative">${PROSE}<a href="#a" title="Rye" style="${FILL}"></a></div>`),
  ],
  ['talk of values', page(p('', 'The order of loaves is undefined.'))],
  [
    'cropped picture',
    page('<img src="quay.svg" alt="" style="width: 90px; height: 90px; object-fit: cover">'),
    { 'quay.svg': PHOTO },
  ],
  [
    'own focus ring',
    page(
      '<button>Order</button>',
      'button { outline: 0; transition: 1s } button:focus-visible { box-shadow: 0 0 0 3px }',
    ),
  ],
  [
    'dialog with a backdrop',
    page(
      `<button>Order</button><div style="position: fixed; inset: 0; background: #0008"></div>${p('position: fixed; top: 60px; padding: 40px; background: #fff', 'Sure?')}`,
    ),
  ],
  [
    'late content',
    page('<p id="list">Loading…</p><script>setTimeout(() => { list.textContent = "Rye" }, 3000)</script>'),
  ],
  ['signature pad', page('<p>Sign here</p><canvas width="300" height="150"></canvas>')],
  ['whole dark mode', page(p(''), ':root { color-scheme: light dark } body { color: CanvasText }')],
  [
    'open drawer',
    page(
      '<div style="position: fixed; inset: 0; background: #0006"></div><aside style="position: fixed; inset: 0 auto 0 0; width: 260px; background: #fff">Shop</aside>',
    ),
  ],
  [
    'panel that can be closed',
    page(
      '<aside style="position: fixed; inset: 0 auto 0 0; width: 260px; background: #eee"><button>Close</button></aside>',
    ),
  ],
  [
    'notice over the end',
    page(
      `${p('').repeat(30)}<div style="position: fixed; inset: auto 0 0; padding: 30px; background: #eee">We count visits. <button>Accept</button></div>`,
    ),
  ],
  [
    'toast',
    page(
      '<div role="status" style="position: fixed; inset: 70px 9px auto; padding: 30px; background: #eee">Saved</div>',
    ),
  ],
  [
    'carousel with buttons',
    page(
      `<div style="overflow: hidden; width: 300px"><div style="display: flex; margin-left: -250px">${p('flex: 0 0 250px').repeat(4)}</div></div><button>Next</button>`,
    ),
  ],
  [
    'shown on hover',
    page(
      `<div style="position: relative"><a href="#a">Rye loaf</a>${p('')}<div style="${FILL}; opacity: 0">View</div></div>`,
    ),
  ],
  ['turning logo', page('<img alt="Logo" class="ring" src="quay.svg">', SPIN), { 'quay.svg': PHOTO }],
  ['talk of null', page(p('', 'The offer is null and void.'))],
  ['frame on a dark ground', page(`<div style="background: #123">${inFrame(p('color: #fff'))}</div>`)],
  ['hidden frame', page(`<div hidden>${inFrame('Baked by undefined')}</div>`)],
  [
    'fading in a shadow root',
    page(inShadow(`<style>@keyframes in { from { opacity: 0.1 } }</style>${p('animation: in 60s both')}`)),
  ],
  ['app that fills the window', page('', 'html { overflow: hidden } body { position: fixed; inset: 0 }')],
  ['current item of a menu', page('<a class="active" href="#a" style="outline: 0">Shop</a>')],
  ['scaled to nothing', page(p('scale: 0; color: #eee'))],
  [
    'faint text in a closed drawer',
    page(`<nav style="position: fixed; top: 0; left: 100%; width: 300px">${p('color: #bbb')}</nav>`),
  ],
  [
    'list that scrolls under a panel',
    page(
      `<div style="height: 90px; overflow: auto">${p('').repeat(6)}</div>${p('position: relative; margin-top: -40px; height: 60px; background: #eee', '')}`,
    ),
  ],
  ['page that is read sideways', page(p('width: 3000px', `${PROSE} `.repeat(4)).repeat(4))],
  [
    'icons below the edge of a box',
    page(
      `<div style="height: 30px; margin-bottom: 40px; background: #ddd">Follow us<br><img src="quay.svg" alt="News" width="32" height="32"></div>`,
    ),
    { 'quay.svg': PHOTO },
  ],
  [
    'dots that lead to sections',
    page(
      `<ul>${['Rye', 'Spelt', 'Oats'].map((name) => `<li><a href="#${name}" title="${name}"></a></li>`).join('')}</ul>`,
      'li a { display: block; width: 10px; height: 10px; border-radius: 50%; background: #222 }',
    ),
  ],
  [
    'events and data from PHP',
    page(`<script>new EventSource('news.php'); fetch('news.php').then((reply) => reply.json())</script>`),
    { 'news.php': '<?php echo "[]";' },
  ],
  ['open menu', page(menuIn('overflow: visible'))],
  ['anchor in a heading', page('<h2><a href="#rye" id="rye" style="padding: 2px"></a>Rye</h2>')],
  [
    'sections that are laid out when scrolled to',
    page(
      `<div style="height: 4000px"></div>${`<section>${p('')}${p('', 'Rye and spelt')}${p('', 'Oats')}</section>`.repeat(4)}`,
      'section { content-visibility: auto; contain-intrinsic-size: 1px 30px }',
    ),
  ],
  [
    'text that is not laid out',
    page(`<div hidden="until-found">Baked by undefined</div>${p('content-visibility: hidden; overflow: hidden')}`),
  ],
  [
    'knob of a switch',
    page(
      '<button style="position: relative; width: 140px; text-align: left">Play<span style="position: absolute; inset: 0 50% 0 0; background: #036"></span></button>',
    ),
  ],
  [
    'highlighted line in scrolling code',
    page(
      `<pre style="overflow: auto; padding: 20px"><span style="display: block; background: #fe8">${PROSE}</span></pre>`,
    ),
  ],
  [
    'striped row in a scrolling block',
    page(`<div style="overflow: auto; padding: 20px">${p('white-space: nowrap; background: #fe8')}</div>`),
  ],
  ['table of defaults', page('<table><tr><th>Option<th>Default<tr><td>Crust<td>null</table>')],
  ['talk of defaults', page(p('', 'The crust defaults to null.'))],
  ['as wide as its content', page(p('width: max-content'))],
  ['board to scroll over', page(p('width: 3000px', 'Scroll right for the harbour.'))],
  ['page that snaps sideways', page(p('width: 200vw'), 'html { scroll-snap-type: x mandatory }')],
  ['sample of a canvas', page(`<canvas style="background: #eee"></canvas>${p('').repeat(12)}`)],
  ['sample of a spinner', page('<div class="ring"></div>', SPIN).replace('<title>', '<title>Spinner of ')],
  ['data logged as an error', page('<script>console.error("onCheck", [])</script>')],
  ['title on a wrapper', page('<div title="Search"><button style="width: 30px; height: 30px"></button></div>')],
  [
    'icon that shows under the pointer',
    page('<a href="#a"><svg width="20" height="20" style="opacity: 0"><path d="M0 0H20V20z"/></svg></a>'),
  ],
  ['debugger statement', page('<script>debugger</script>')],
  ['canvas only', '<!doctype html><canvas id="c"></canvas><script>c.getContext("2d").fillRect(9, 9, 20, 20)</script>'],
  ['own Range and Text', page('<script>class Range {} class Text {} function getComputedStyle() {}</script>')],
];

/** Real pages on which the tokens of a look are compared with a peer's: the package, the folder that is served, and the page. */
export const REAL = [
  ['npm', '/usr/lib/node_modules/npm', 'docs/output/configuring-npm/package-json.html'],
  ['npm', '/usr/lib/node_modules/npm', 'docs/output/commands/npm-install.html'],
  ['reveal.js', 'node_modules', 'reveal.js/index.html'],
  ['html5-boilerplate', 'node_modules', 'html5-boilerplate/dist/404.html'],
  ['html5-boilerplate', 'node_modules', 'html5-boilerplate/dist/index.html'],
];
