/** Draws docs/session.svg from a real session in tmux, with a scripted model: `node scripts/picture.js`. */
import { writeFileSync } from 'node:fs';
import { folder } from '../test/support/folder.js';
import { edit, read, run } from '../test/support/projects.js';
import { session } from '../test/support/session.js';

const FILES = {
  'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test' } },
  'pages.js': 'export function pageCount(items, size) {\n  return Math.floor(items / size);\n}\n',
  'pages.test.js': `import assert from 'node:assert/strict';
import test from 'node:test';
import { pageCount } from './pages.js';
test('full pages', () => assert.equal(pageCount(20, 10), 2));
test('a last short page', () => assert.equal(pageCount(21, 10), 3));
`,
};
const STEPS = [
  read('pages.js'),
  { text: 'Rounding down loses the last page.', ...edit('pages.js', 'floor', 'round') },
  'Fixed, and all tests pass.',
  edit('pages.js', 'round', 'ceil'),
  run('npm test'),
  'It needed `Math.ceil`: a short page is still a page.',
];
const COLUMNS = 84;
/** In pixels. */
const CHAR_WIDTH = 8.43;
const ROW_HEIGHT = 18;
const PADDING = 16;
const COLOURS = { 31: '#ff7b72', 32: '#7ee787', 33: '#e3b341', 35: '#d2a8ff', 36: '#79c0ff' };

const escaped = (text) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);

function rowsOf(styled) {
  let style = {};
  return styled.split('\n').map((line, y) => {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they carry the styles.
    const spans = line.split(/\x1b\[([\d;]*)m/).map((part, at) => {
      if (at % 2 === 0) {
        const attributes = Object.entries(style).map(([name, value]) => (value ? ` ${name}="${value}"` : ''));
        return part && `<tspan${attributes.join('')}>${escaped(part)}</tspan>`;
      }
      for (const code of part.split(';').map(Number)) {
        if (code === 0) style = {};
        else if (code === 1) style['font-weight'] = 'bold';
        else if (code === 2) style['fill-opacity'] = 0.65;
        else if (code > 30 && code < 40) style.fill = COLOURS[code];
      }
      return '';
    });
    return `<text x="${PADDING}" y="${PADDING + 13 + y * ROW_HEIGHT}" xml:space="preserve">${spans.join('')}</text>`;
  });
}

const cleanUps = [];
const term = await session({ after: (each) => cleanUps.push(each) }, {}, STEPS, {
  cwd: folder(FILES),
  columns: COLUMNS,
  rows: 60,
});
await term.say('the last page of results is missing', '✔ VERIFIED');
const captured = await term.captured({ styled: true });
// The temporary folder is left out, with the first two lines, which name it.
const rows = rowsOf(captured.replaceAll(`${term.cwd}/`, '').split('\n').slice(2).join('\n'));
for (const cleanUp of cleanUps) cleanUp();
const size = `width="${Math.ceil(COLUMNS * CHAR_WIDTH + 2 * PADDING)}" height="${rows.length * ROW_HEIGHT + 2 * PADDING}"`;
writeFileSync(
  new URL('../docs/session.svg', import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
<title>An Acuvo Code session, with a scripted model</title>
<rect ${size} rx="8" fill="#0d1117"/>
${rows.join('\n')}
</svg>
`,
);
