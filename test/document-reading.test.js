import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import fc from 'fast-check';
import { readDelimited } from '../lib/media-table.ts';
import { layoutTables, wordsOfText } from '../lib/media-table-layout.ts';
import { openZip, writeZip } from '../lib/media-zip.ts';
import { linesOf, office, read } from './support/documents.js';

const fixture = (name) => readFileSync(new URL(`fixtures/documents/${name}`, import.meta.url));
const fixtureLines = (name, options) => linesOf(name, fixture(name), options);

test('a workbook reads as its sheets show it, in their order', async () => {
  assert.deepEqual(await fixtureLines('libreoffice.xlsx'), [
    '[sheet 1 of 2: "Rates", hidden]',
    '|  | B |',
    '| 2 | secret |',
    '[sheet 2 of 2: "Sales & costs"]',
    'Merged: A5:C5',
    '|  | A | B | C | D | E | F | AB |',
    '| 1 | Item | Date | Share | Price | Zip | Total |  |',
    '| 2 | Café <crème> | 29/02/2024 | 25.6% | 1,234.50 days | 00501 | 2469 |  |',
    '| 3 | two<br>lines | 31 Dec 23 2:05 PM | 7% | 0.3 | TRUE | Items |  |',
    '| 5 | Merged |  |  |  |  |  |  |',
    '| 900 |  |  |  |  |  |  | 30:05:00 |',
  ]);
  assert.match((await fixtureLines('openpyxl.xlsx'))[7], /00501 \| =D2\*2 \(not calculated\)/);
  assert.equal((await fixtureLines('zip64-1904.xlsx')).at(-1), '| 1 | inline | 2024-02-29 |');
});

test('a Word file keeps its structure and its tracked changes, and a text box comes once', async () => {
  const table = ['| Wide |  | C |', '| 1 | a\\|b | 3 |'];
  const text = ['# Terms', 'Pay in [-30-]{+14+} days[^2]', 'Boxed', 'Name\tA & B', '1. Mix', '  - Flour', '2. Bake'];
  assert.deepEqual((await fixtureLines('libreoffice.docx')).slice(1), [
    ...text,
    ...table,
    '',
    '[footnotes]',
    '[^2] \tWorking days',
  ]);
  assert.deepEqual((await fixtureLines('libreoffice.docx', { tables: true })).slice(1), table);
});

test('slides come in the order of the deck, with tables and notes', async () => {
  const wanted = '[slide 1 of 2]\nFirst\n| Q | Sum |\n| Q1 | 12 |\n\n[notes]\nSay hello\n[slide 2 of 2]\nSecond';
  assert.equal((await fixtureLines('python-pptx.pptx')).join('\n'), wanted);
  assert.deepEqual(await fixtureLines('python-pptx.pptx', { page: 2 }), ['[slide 2 of 2]', 'Second']);
});

test('delimited files as spreadsheets save them', async () => {
  for (const [bytes, options] of [
    ['a,b\n007,"1,5 €"'],
    ['\ufeffa;b\r\n007;1,5 €\r\n;\r\n'],
    ['sep=;\r\na;b\r\n007;1,5 €\r\n'],
    ['a, "b"\r007, "1,5 €"\r'],
    [Buffer.from('\ufeffa\tb\r\n007\t1,5 €\r\n', 'utf16le'), { encoding: 'utf-16le' }],
    [Buffer.from('a;b\n007;1,5 \x80', 'latin1'), { encoding: 'windows-1252' }],
  ])
    assert.deepEqual((await linesOf('a.csv', bytes, options)).slice(1), ['| a | b |', '| 007 | 1,5 € |']);
  assert.equal((await linesOf('a.csv', '1,5;2\n3,5;4', { delimiter: 'semicolon' })).at(-1), '| 3,5 | 4 |');
});

test('any grid survives being written as CSV', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;"\t\r\n') });
  const rows = fc.array(fc.tuple(fc.constant('x'), cell, cell), { minLength: 1 });
  const property = fc.asyncProperty(rows, fc.constantFrom(',', ';', '\t'), async (grid, mark) => {
    const quote = (text) => (/["\r\n]/.test(text) || text.includes(mark) ? `"${text.replaceAll('"', '""')}"` : text);
    const text = grid.map((row) => row.map(quote).join(mark)).join('\r\n');
    const [rows] = (await readDelimited(text, { delimiter: mark }).page(1)).blocks;
    assert.deepEqual([...rows], grid);
  });
  await fc.assert(property, { seed: 1 });
});

test('following the last line of each result gives every row once', async () => {
  const rows = Array.from({ length: 500 }, (_, index) => [index, 'x'.repeat(index % 30)]);
  const seen = [];
  for (let offset = 0; offset >= 0; ) {
    const { text } = (await read('a.csv', rows.join('\n'), { room: 1500, offset })).value;
    assert.ok(text.length <= 1500);
    seen.push(...text.split('\n').slice(2, -1));
    offset = Number(/Go on with page 1, offset (\d+)/.exec(text)?.[1]);
  }
  assert.deepEqual(
    seen,
    rows.map((row) => `| ${row.join(' | ')} |`),
  );
});

test('a table in laid-out text keeps wrapped and empty cells in their columns', () => {
  const text = `Dear customer, here is what you owe us.

Item            Qty    Total

Hosting for
                  1   120.00
a year

Discount              -80.00

Thank you for your business this year.`;
  const grid = ['Item|Qty|Total', 'Hosting for||', '|1|120.00', 'a year||', 'Discount||-80.00'];
  assert.deepEqual(layoutTables(wordsOfText(text)), [{ grid: grid.map((row) => row.split('|')), isUnsure: false }]);
});

test('what cannot be read is refused with its cause', async () => {
  const declaring = (size) => {
    const zip = office(`<document>${' '.repeat(100_000)}</document>`);
    zip.writeUInt32LE(size, zip.lastIndexOf('PK\x01\x02') + 24);
    return zip;
  };
  const old = Buffer.from('d0cf11e0a1b11ae1', 'hex');
  for (const [path, bytes, cause, options] of [
    ['a.docx', declaring(4e9), /unpacks to over the limit of 200 MB/],
    ['a.docx', declaring(10), /damaged/],
    ['a.docx', fixture('libreoffice.docx').subarray(0, 3000), /damaged: its end is missing/],
    ['a.docx', office('<!DOCTYPE d [<!ENTITY a "b">]><document>&a;</document>'), /damaged/],
    ['a.docx', office('<document><p></document>'), /tags in main.xml do not match/],
    ['a.docx', office('<a>'.repeat(100_000)), /damaged/],
    ['a.odt', writeZip({ mimetype: 'x' }), /not DOCX, XLSX or PPTX/],
    ['a.xls', old, /old binary Office format/],
    ['a.xlsx', Buffer.concat([old, Buffer.from('EncryptedPackage', 'utf16le')]), /encrypted/],
    ['a.xlsx', '', /is empty/],
    ['a.png', '/etc/picture.png\n', /does not hold/],
    ['a.pdf', '%PDF-1.4', /needs pdftotext \(poppler-utils\)\. Install it/],
    ['a.csv', 'a,b;c\nd,e;f', /comma or semicolon.*`delimiter`/],
    ['a.csv', 'a,b\n1,2\n3,"x\n4,5', /quote on line 3/],
    ['a.csv', Buffer.from('a,caf\xe9', 'latin1'), /is not UTF-8 text.*windows-1252/],
    ['a.csv', Buffer.from('\ufeffa,b', 'utf16le'), /is not UTF-8 text.*utf-16le/],
    ['a.csv', Buffer.from('a,b', 'utf16le'), /is not UTF-8 text: it holds NUL/],
    ['a.csv', 'a,b', /`ansi` is not the name of an encoding/, { encoding: 'ansi' }],
    ['a.docx', office(Buffer.from('<document>caf\xe9</document>', 'latin1')), /main.xml, that is not UTF-8/],
    ['a.csv', 'a,b', /past the end: `a.csv` has 1 page/, { page: 2 }],
  ])
    assert.match((await read(path, bytes, options)).message, cause);
});

test('a file with a changed byte is refused or still reads, and never throws', async () => {
  for (const name of ['libreoffice.docx', 'zip64-1904.xlsx']) {
    const good = fixture(name);
    const property = fc.asyncProperty(fc.nat(good.length - 1), fc.nat(255), async (at, byte) => {
      const result = await read(name, Buffer.from(good).fill(byte, at, at + 1));
      assert.match(result.ok ? result.value.text : result.message, result.ok ? /\[End\.\]$/ : /^`/);
    });
    await fc.assert(property, { seed: 2 });
  }
});

test('an archive whose offsets are all in zip64 fields is read', () => {
  const small = writeZip({ a: 'hello' });
  const start = small.indexOf('PK\x01\x02');
  const record = Buffer.from(small.subarray(start, -22)).fill(255, 42, 46).fill(12, 30, 31);
  const extra = Buffer.from('010008000000000000000000', 'hex');
  const [end64, locator] = [Buffer.alloc(56), Buffer.alloc(20)];
  end64.writeUInt32LE(start, 48);
  locator.writeUInt32LE(start + record.length + extra.length, 8);
  const end = Buffer.from(small.subarray(-22)).fill(255, 16, 20);
  assert.equal(
    String(openZip(Buffer.concat([small.subarray(0, start), record, extra, end64, locator, end])).read('a')),
    'hello',
  );
});
