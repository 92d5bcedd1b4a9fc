/** The ordinary page that each written case is set in. */
export const page = (body, css = '') => `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Harbour Bakery</title><style>body { margin: 0; font: 16px/1.5 sans-serif; color: #222 }
header, main, footer { padding: 16px 24px } header { background: #1d3557; color: #fff } ${css}</style></head>
<body><header>Harbour Bakery</header><main><h1>Fresh every morning</h1>
${body}
</main><footer>Open from seven until three.</footer></body></html>`;

export const PROSE =
  'We mill our own flour and bake in a stone oven, as the first bakers on this quay did more than a century ago.';
export const inShadow = (html) => `<div><template shadowrootmode="open">${html}</template></div>`;
export const inFrame = (html) => `<iframe title="Menu" style="width: 100%; border: 0" srcdoc='${html}'></iframe>`;
export const menuIn = (style) => `<div style="position: relative; height: 60px; margin-bottom: 90px; ${style}">Breads
<div class="dropdown" style="position: absolute; top: 30px; line-height: 30px; background: #eee">Rye<br>Spelt<br>Oats</div></div>`;
export const SPIN =
  '@keyframes spin { to { transform: rotate(360deg) } } .ring { width: 30px; height: 30px; border: 4px dotted; animation: spin 1s infinite }';
export const PHOTO =
  '<svg xmlns="http://www.w3.org/2000/svg" width="1600" height="400"><rect width="1600" height="400" fill="#234"/></svg>';
