import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { openZip } from '../lib/media-zip.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { needs } from './support/programs.js';

const INVOICE = `<style>@page { size: A5 } body { font: 22px sans-serif } td { padding: 8px 24px }</style>
<h1 style="background: #f00; height: 200px"></h1>
<table><tr><td>Item<td>Hours<td>Total<tr><td>Design work<td>12<td>960.00</table>
<p style="break-before: page">Payment is due within fourteen days.</p>`;
const DECK = `<style>body { margin: 0 } section { width: 960px; height: 540px; background: #036; color: #fff; font-size: 40px }</style>
<section><p style="position: absolute; left: 100px; margin: 0">R&amp;D <b>&lt;now&gt;</b></p></section>
<section style="display: none">The second slide</section>`;
const ROW = /\| Design work \| 12 \| 960\.00 \|/;
const steps = (...calls) => [...calls.map(([name, args]) => call(name, args)), 'Done.'];

test(
  'a page becomes a PDF and a PNG that read back, and rewind removes them',
  needs('chromium --version', 'pdftotext -v', 'tesseract --version'),
  async () => {
    const scan = '<img src="a.png" style="width: 90%"><p>Scanned with a phone, page one of one</p>';
    const { results, cwd } = await scripted(
      { 'a.html': INVOICE, 'scan.html': scan },
      steps(
        ['make_document', { path: 'a.html', format: 'pdf' }],
        ['make_document', { path: 'a.html', format: 'png' }],
        ['make_document', { path: 'scan.html', format: 'pdf' }],
        ['read_table', { path: 'a.pdf' }],
        ['read_document', { path: 'a.pdf', page: 2 }],
        ['read_table', { path: 'scan.pdf' }],
      ),
    );
    assert.match(results[0], /^Created a\.pdf, .*, 2 pages\.$/);
    assert.match(execFileSync('pdfinfo', ['a.pdf'], { cwd, encoding: 'utf8' }), /\(A5\)/);
    assert.ok(
      execFileSync('pdftoppm', ['-r', '10', '-l', '1', 'a.pdf'], { cwd }).includes(Buffer.from('ff0000ff0000', 'hex')),
    );
    assert.match(results[1], /560 by 793 pixels/);
    assert.match(results[3], ROW);
    assert.match(results[4], /\[page 2 of 2\]\n\s*Payment is due/);
    assert.match(results[5], /by OCR/);
    assert.match(results[5], ROW);
    const rewound = await acuvo(['rewind', (await acuvo(['rewind', '--json'], { cwd })).json.checkpoints[0].id], {
      cwd,
    });
    assert.equal(existsSync(join(cwd, 'a.pdf')), false, rewound.stderr);
  },
);

test(
  'a PPTX has a slide for each section or page, with real text in place, and LibreOffice opens it',
  needs('chromium --version', 'pdftotext -v', 'which loimpress'),
  async () => {
    const long = `<p style="height: 3000px">Top<img src="gone.png"></p>`;
    const { results, cwd } = await scripted(
      { 'deck.html': DECK, 'a.html': INVOICE, 'long.html': long },
      steps(
        ['make_document', { path: 'deck.html', format: 'pptx' }],
        ['make_document', { path: 'a.html', format: 'pptx', out: 'out/pages.pptx' }],
        ['read_document', { path: 'out/pages.pptx', page: 2 }],
        ['make_document', { path: 'long.html', format: 'png' }],
      ),
    );
    assert.match(results[2], /\[slide 2 of 2\]\n\[picture.*\nPayment is due within fourteen days\.\n\[End/);
    assert.match(results[3], /1280 by 30\d\d pixels; these failed in the page: "\/gone\.png"/);
    const deck = openZip(readFileSync(join(cwd, 'deck.pptx')));
    assert.match(String(deck.read('ppt/slides/slide1.xml')), /txBox="1".*<a:off x="952500"/);
    assert.deepEqual(deck.read('ppt/media/image1.png'), deck.read('ppt/media/image2.png'), 'the pictures hold no text');
    const env = { PATH: process.env.PATH, HOME: folder() };
    execFileSync('loimpress', ['--headless', '--convert-to', 'pdf', 'deck.pptx'], { cwd, env, stdio: 'ignore' });
    const pages = execFileSync('pdftotext', ['deck.pdf', '-'], { cwd, encoding: 'utf8' }).split('\f');
    assert.deepEqual(
      pages.map((page) => page.trim()),
      ['R&D <now>', 'The second slide', ''],
    );
  },
);

/** A run with no programs at all, beside services that answer as the protocol says. */
async function served(args, calls, replies = {}) {
  const asked = [];
  const answers = {
    PRESS: { fileB64: btoa('%PDF-made') },
    DOC_READ: { pages: [{ page: 1, text: 'Hello', tables: [[['a', 'b']]] }], truncated: true },
    TABLE_READ: { tables: [{ grid: [['x', 1]] }] },
    ...replies,
  };
  const answer = (name) => (_, res) => asked.push(name) && res.end(JSON.stringify(answers[name]));
  const server = await modelServer(
    [],
    Object.fromEntries(Object.keys(answers).map((name) => [`/${name}`, answer(name)])),
  );
  const urls = Object.keys(answers).map((name) => [`MODAL_${name}_URL`, new URL(`/${name}`, server.url).href]);
  const env = {
    ...Object.fromEntries(urls),
    ACUVO_MEDIA_SECRET: 'test-secret',
    ACUVO_BROWSER: '/none',
    PATH: folder(),
  };
  const files = {
    'a.html': INVOICE,
    'in.pdf': '%PDF-1.4',
    'a.csv': 'a,b',
    '.env.csv': 'a,b',
    'old.html': Buffer.from('caf\xe9', 'latin1'),
  };
  const run = await scripted(files, steps(...calls), { args, env }).finally(() => server.close());
  return { ...run, asked };
}
const EACH = [
  ['make_document', { path: 'a.html', format: 'pdf' }],
  ['read_document', { path: 'in.pdf' }],
  ['read_table', { path: 'in.pdf', page: 3 }],
];

test('with no programs, the services do the work', async () => {
  const { results, read } = await served([], EACH);
  assert.equal(read('a.pdf'), '%PDF-made');
  assert.match(results[1], /left out the rest.*\n.*\nHello\n\| a \| b \|/);
  assert.match(results[2], /\[page 3.*\n\| x \| 1 \|\n\[Go on with page 4, if/);
});

test('a reply in an unknown shape is an error', async () => {
  const { results, cwd } = await served([], EACH, { PRESS: { data: 'AAAA' }, DOC_READ: {}, TABLE_READ: { rows: [] } });
  assert.match(results.join('\n'), /holds no PDF.*\n.*no list of pages.*\n.*no list of tables/);
  assert.equal(existsSync(join(cwd, 'a.pdf')), false);
});

test('a dry run uploads nothing, starts nothing and still reads a CSV', async () => {
  const { results, asked } = await served(['--dry-run'], [...EACH, ['read_table', { path: 'a.csv' }]]);
  assert.deepEqual(asked, []);
  assert.match(results[0], /no tool `make_document`/);
  assert.match(results[1], /no program starts under --dry-run/);
  assert.match(results[3], /\| a \| b \|/);
});

test('the path rules hold before anything is read or sent', async () => {
  const make = (out) => ['make_document', { path: 'a.html', format: 'pdf', out }];
  const { results, asked } = await served([], [['read_table', { path: '.env.csv' }], make('../a.pdf'), make('a.html')]);
  assert.deepEqual(asked, []);
  assert.match(results.join('\n'), /credential.*\n.*outside.*\n.*ends in \.pdf/);
});

test('a page that is not UTF-8 is refused, and not garbled', async () => {
  const { results, asked } = await served([], [['make_document', { path: 'old.html', format: 'pdf' }]]);
  assert.deepEqual(asked, []);
  assert.match(results[0], /`old.html` is not UTF-8 text/);
});

test('--doctor names what to install', async () => {
  const { json } = await acuvo(['--doctor', '--offline', '--json'], {
    env: { PATH: folder(), ACUVO_BROWSER: '/none' },
  });
  const { checks } = json.sections.find(({ id }) => id === 'documents');
  assert.deepEqual(
    checks.map(({ state }) => state),
    ['dark', 'dark', 'dark'],
  );
  assert.match(checks.map(({ fix }) => fix).join('\n'), /Chromium.*\n.*poppler-utils and tesseract-ocr/);
});
