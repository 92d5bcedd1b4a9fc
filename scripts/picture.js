/** Draws the manual's pictures from real runs of the built file in tmux: `node scripts/picture.js [session] [gate]`. */
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundlePath } from '../test/support/acuvo.js';
import { folder, writeFiles } from '../test/support/folder.js';
import { git } from '../test/support/programs.js';
import { edit, read, run } from '../test/support/projects.js';
import { session } from '../test/support/session.js';
import { inTerminal } from '../test/support/terminal.js';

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
/** A change after which the tests pass, though the bug is still there. */
const HOLLOW_FIX = {
  'pages.js': FILES['pages.js'].replace('floor', 'round'),
  'pages.test.js': FILES['pages.test.js'].replace('(21, 10), 3', '(21, 10), 2'),
};
const GATE_COMMANDS = ['npm test >/dev/null; echo "exit $?"', 'acuvo verify --base main; echo "exit $?"'];
const SESSION_COLUMNS = 84;
const GATE_COLUMNS = 100;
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

function draw(name, { title, columns }, styled) {
  const rows = rowsOf(styled);
  const size = `width="${Math.ceil(columns * CHAR_WIDTH + 2 * PADDING)}" height="${rows.length * ROW_HEIGHT + 2 * PADDING}"`;
  writeFileSync(
    new URL(`../docs/${name}.svg`, import.meta.url),
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
<title>${title}</title>
<rect ${size} rx="8" fill="#0d1117"/>
${rows.join('\n')}
</svg>
`,
  );
}

async function recordSession() {
  const cleanUps = [];
  const term = await session({ after: (each) => cleanUps.push(each) }, {}, STEPS, {
    cwd: folder(FILES),
    columns: SESSION_COLUMNS,
    rows: 60,
  });
  await term.say('the last page of results is missing', '✔ VERIFIED');
  const captured = await term.captured({ styled: true });
  for (const cleanUp of cleanUps) cleanUp();
  // The temporary folder is left out, with the first two lines, which name it.
  return captured.replaceAll(`${term.cwd}/`, '').split('\n').slice(2).join('\n');
}

async function recordGate() {
  const cwd = folder(FILES);
  for (const args of ['init -b main', 'add .', 'commit -m base']) git(cwd, ...args.split(' '));
  writeFiles(cwd, HOLLOW_FIX);
  const bin = folder({ acuvo: `#!/bin/sh\nexec node '${bundlePath}' "$@"\n` });
  chmodSync(join(bin, 'acuvo'), 0o755);
  const command = GATE_COMMANDS.map((line) => `printf '\\033[1m$ %s\\033[0m\\n' '${line}'; ${line}`).join('\n');
  const env = { PATH: `${bin}:${process.env.PATH}`, npm_config_update_notifier: 'false' };
  const term = await inTerminal({ command }, { cwd, env, columns: GATE_COLUMNS, rows: 60 });
  await term.exited();
  const captured = await term.captured({ styled: true });
  term.close();
  return captured;
}

const PICTURES = {
  session: { title: 'An Acuvo Code session, with a scripted model', columns: SESSION_COLUMNS, record: recordSession },
  gate: {
    title: 'acuvo verify catches a test that was changed to expect the bug',
    columns: GATE_COLUMNS,
    record: recordGate,
  },
};
const wanted = process.argv.slice(2);
for (const [name, picture] of Object.entries(PICTURES)) {
  if (wanted.length === 0 || wanted.includes(name)) draw(name, picture, await picture.record());
}
