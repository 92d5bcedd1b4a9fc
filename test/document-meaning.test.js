import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { readDocument } from '../lib/media-document.ts';
import { builtInFormat, numberFormatter } from '../lib/media-office-number.ts';
import { packedText } from '../lib/media-packed-text.ts';
import { layoutTables, wordsOfText } from '../lib/media-table-layout.ts';
import { textList } from '../lib/media-text-list.ts';
import { openScope } from '../lib/sys-scope.ts';
import { linesOf, office, pdf, read, workbook } from './support/documents.js';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const run = (text, properties = '') => `<r><rPr>${properties}</rPr><t>${text}</t></r>`;
const bodyOf = async (...args) => (await linesOf(...args)).slice(1);
const wordLines = (body, parts) => bodyOf('a.docx', office(`<document><body>${body}</body></document>`, parts));
const RAISED = '<vertAlign val="superscript"/>';

test('formatting that changes the meaning of Word text is marked, wherever it comes from', async () => {
  const styles = `<styles>
    <style type="character" styleId="Up"><rPr>${RAISED}</rPr></style>
    <style type="character" styleId="Power"><basedOn val="Up"/></style>
    <style type="character" styleId="Cut"><rPr><strike/></rPr></style>
    <style type="paragraph" styleId="Old"><rPr><strike/></rPr></style>
    <style type="character" styleId="Loop"><basedOn val="Loop"/></style></styles>`;
  const old = '<pPr><pStyle val="Old"/></pPr>';
  for (const [paragraph, shown] of [
    [run('10') + run('-', RAISED) + run('6 ', RAISED) + run('m'), '10^{-6} m'],
    [run('101') + run('2', '<vertAlign val="subscript"/>'), '101_{2}'],
    [run('10') + run('6', '<position val="8"/>') + run('!', '<position val="1"/>'), '10^{6}!'],
    [run('10') + run('6', '<rStyle val="Power"/>') + run('.', '<rStyle val="Loop"/>'), '10^{6}.'],
    [run('1', '<rStyle val="Up"/><vertAlign val="baseline"/>'), '1'],
    [run('30', '<dstrike/>') + run('60', '<strike val="0"/>'), '~~30~~60'],
    [old + run('a') + run('b', '<strike val="false"/>') + run('c', '<rStyle val="Cut"/>'), '~~a~~bc'],
    [run('1') + run('00', '<vanish/>'), '1[hidden: 00]'],
    [`<del><r><delText>3</delText></r></del><ins>${run('4', RAISED)}</ins>`, '[-3-]{+^{4}+}'],
    [run('5 ') + run('m', '<rFonts ascii="Symbol"/>') + run('g'), '5 μg'],
    ['<r><sym font="Symbol" char="F0B3"/><t>5</t><noBreakHyphen/><t>6</t><softHyphen/></r>', '≥5-6'],
    [`<r><sym font="Wingdings" char="00FE"/></r>${run('\uf0fb', '<rFonts ascii="Wingdings"/>')}`, '☑✗'],
    ['<r><sym font="Webdings" char="F021"/></r>', '[unknown symbol: Webdings 21]'],
    ['<r><symEx font="Segoe UI Emoji" char="1F600"/></r>', '😀'],
    ['<r><fldChar><ffData><checkBox><default val="0"/><checked/></checkBox></ffData></fldChar></r>', '☒'],
    [`<hyperlink r:id="hyperlink">${run('terms')}</hyperlink>`, '[terms](https://example.org/terms)'],
    ['<r><object><OLEObject ProgID="Equation.3"/></object></r>', '[embedded object, not read: Equation.3]'],
    ['<r><drawing><inline><docPr descr="A map"/><pic/></inline></drawing></r>', '[picture, not read: A map]'],
  ])
    assert.deepEqual(await wordLines(`<p>${paragraph}</p>`, { styles }), [shown]);
});

test('an equation keeps its structure', async () => {
  const argument = (name, text) => `<${name}>${run(text)}</${name}>`;
  for (const [equation, shown] of [
    [`${run('2')}<f>${argument('num', '1')}${argument('den', 'a+b')}</f>`, '2(1/(a+b))'],
    [`<sSubSup>${argument('e', 'x')}${argument('sub', 'i')}${argument('sup', '2')}</sSubSup>`, 'x_{i}^{2}'],
    [`<rad><deg/>${argument('e', '2')}</rad><rad>${argument('deg', '3')}${argument('e', '8')}</rad>`, '√(2)root[3](8)'],
    [`<nary><naryPr><chr val="∑"/></naryPr>${argument('sub', 'k')}<sup/>${argument('e', 'k')}</nary>`, '∑_{k} k'],
    [`<d><dPr><begChr val="["/></dPr>${argument('e', '0,1')}</d>`, '[0,1)'],
    [`<m><mr>${argument('e', '1')}${argument('e', '2')}</mr><mr>${argument('e', '3')}</mr></m>`, '[1, 2; 3]'],
  ])
    assert.deepEqual(await wordLines(`<p><oMath>${equation}</oMath></p>`), [shown]);
});

test('lists count on, start again and skip removed items as in Word', async () => {
  const numbering = `<numbering>
    <abstractNum abstractNumId="0"><lvl ilvl="0"><start val="39"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl></abstractNum>
    <num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/></num>
    <num numId="3"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></numbering>`;
  const item = (list, more = '') => `<p><pPr><numPr><numId val="${list}"/></numPr>${more}</pPr>${run('x')}</p>`;
  const body = item(1) + item(1, '<rPr><del/></rPr>') + item(2) + item(3) + item(3);
  assert.deepEqual(await wordLines(body, { numbering }), ['XXXIX. x', 'x', 'XL. x', 'I. x', 'II. x']);
});

test('a slide keeps its marks, its numbers and the data of its chart', async () => {
  const text = (words, attributes = '', fonts = '') => `<r><rPr ${attributes}>${fonts}</rPr><t>${words}</t></r>`;
  const numbered = '<pPr><buAutoNum type="alphaLcParenR" startAt="2"/></pPr>';
  const placeholder = '<nvSpPr><nvPr><ph idx="1"/></nvPr></nvSpPr>';
  const slide = `<sld><sp><txBody>
    <p>${numbered}${text('10')}${text('6', 'baseline="30000"')}${text('2', 'baseline="-25000"')}</p>
    <p>${numbered}${text('30', 'strike="dblStrike"')}${text('a\uf0e0b', '', '<sym typeface="Wingdings"/>')}</p>
    </txBody></sp><sp>${placeholder}<txBody><p>${text('gone')}</p></txBody></sp><chart r:id="chart"/></sld>`;
  const slideLayout = `<sldLayout><sp>${placeholder}
    <txBody><lstStyle><lvl1pPr><defRPr strike="sngStrike"/></lvl1pPr></lstStyle></txBody></sp></sldLayout>`;
  const chart = `<chartSpace><ser><tx><v>Share</v></tx><cat><pt idx="0"><v>Q1</v></pt></cat>
    <val><formatCode>0%</formatCode><pt idx="0"><v>0.4</v></pt></val></ser></chartSpace>`;
  const deck = office('<presentation><sldIdLst><sldId r:id="slide"/></sldIdLst></presentation>', {
    slide,
    slideLayout,
    chart,
  });
  const wanted = ['b) 10^{6}_{2}', 'c) ~~30~~a→b', '~~gone~~', '[chart]', '|  | Share |', '| Q1 | 40% |'];
  assert.deepEqual(await bodyOf('a.pptx', deck), wanted);
});

test('a cell keeps the marks of its runs and of its font, and a saved zero is no result', async () => {
  const styles = `<styleSheet><numFmts><numFmt numFmtId="200" formatCode="&quot;No. &quot;@"/></numFmts>
    <fonts><font/><font><strike/></font><font><name val="Wingdings"/></font></fonts>
    <cellXfs><xf/><xf fontId="1"/><xf fontId="2"/><xf numFmtId="200"/></cellXfs></styleSheet>`;
  const sharedStrings = `<sst><si>${run('10')}${run('6', RAISED)}</si><si><t>ü</t></si>
    <si><r><t>30</t></r>${run('60')}</si></sst>`;
  const sheet = `<cols><col min="2" max="2" hidden="1"/></cols><sheetData><row>
    <c t="s"><v>0</v></c><c s="1"><v>5</v></c><c t="s" s="2"><v>1</v></c><c t="s" s="1"><v>2</v></c>
    <c t="inlineStr" s="3"><is><t>7</t></is></c><c><f>B1*2</f><v>0</v></c><c><v>12345678901234567891</v></c></row></sheetData>`;
  const comments = '<comments><comment ref="A1"><text><t>Estimated</t></text></comment></comments>';
  const bytes = workbook(sheet, { styles, sharedStrings, comments }, '<calcPr fullCalcOnLoad="1"/>');
  assert.deepEqual(await bodyOf('a.xlsx', bytes), [
    '|  | A | B (hidden) | C | D | E | F | G |',
    '| 1 | 10^{6} | ~~5~~ | ✓ | ~~30~~60 | No. 7 | =B1*2 (not calculated) | 12345678901234567891 |',
    '',
    '[comments]',
    'A1: Estimated',
  ]);
});

test('a number is shown as its format does, and then in full if that hides something', () => {
  const accounting = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)';
  for (const [format, number, shown] of [
    ['General', 0.1 + 0.2, '0.3'],
    ['00000\\-0000', 21341234, '02134-1234'],
    ['[<=9999999]###-####;(###) ###-####', 2025550123, '(202) 555-0123'],
    ['[<=9999999]###-####;(###) ###-####', 5550123, '555-0123'],
    ['#,##0.00\\ [$€-407]', 1234.5, '1,234.50 €'],
    ['#,##0.00 USD', -1234.5, '-1,234.50 USD'],
    ['[Red]#,##0.00\\ "hrs"', 1.2345, '1.23 hrs [=1.2345]'],
    ['0.0,,"M"', 2_500_000, '2.5M [=2500000]'],
    ['0.00', 1.005, '1.01 [=1.005]'],
    ['0.00', -0.001, '0.00 [=-0.001]'],
    ['0', 1e21, '1000000000000000000000'],
    ['#,###', 0, '[=0]'],
    [accounting, -5, '$(5.00)'],
    [accounting, 0, '$- [=0]'],
    ['0;[Red]0', -5, '-5'],
    ['0.00" Dr";0.00" Cr"', -5, '-5.00 Cr'],
    ['"Yes";"Yes";"No"', -1, 'Yes [=-1]'],
    [';;;', 7, '[=7]'],
    [builtInFormat(10), 0.01005, '1.01% [=0.01005]'],
    ['0.0%;[Red]-0.0%', -0.5, '-50.0%'],
    ['0"%"', 5, '5%'],
    [builtInFormat(11), 0.000123, '1.23E-04'],
    [builtInFormat(11), 99999, '1.00E+05 [=99999]'],
    [builtInFormat(48), 12300, '12.3E+3'],
    [builtInFormat(12), -1.5, '-1 1/2'],
    [builtInFormat(13), 0.3333, '1/3 [=0.3333]'],
    ['# ? / ?', 3.75, '3 3/4'],
    ['?/16\\"', 1.25, '20/16"'],
    [builtInFormat(14), 59, '1900-02-28'],
    [builtInFormat(14), 61, '1900-03-01'],
    [builtInFormat(14), 45351.5, '2024-02-29 [=2024-02-29 12:00:00]'],
    [builtInFormat(14), -1, '-1'],
    [builtInFormat(16), 45351, '29-Feb [=2024-02-29]'],
    [builtInFormat(22), 45351.99999999, '2024-03-01 0:00'],
    ['dd/mm/yyyy', 45323, '01/02/2024 [=2024-02-01]'],
    ['DD MMM YYYY', 45323, '01 Feb 2024'],
    ['[$-F800]dddd\\,\\ mmmm\\ d\\,\\ yyyy;@', 45351, 'Thursday, February 29, 2024'],
    [builtInFormat(47), 61.25 / 86400, '01:01.3'],
    [builtInFormat(20), 1.25, '6:00 [=30:00:00]'],
    ['[h]:mm', -1.5, '-36:00'],
    ['[mm]:ss', 0.0625, '90:00'],
  ])
    assert.equal(numberFormatter(format, { from1904: false })(number), shown, format);
});

test('decimal commas stay in their numbers, and a doubt is told', async () => {
  for (const [text, row, note] of [
    ['Ware;Preis;Notiz\nTee;1,50\nBrot;2,75\nEi;0,80;frisch', '| Tee | 1,50 |', /2 rows differ.*line 2/],
    [
      'Tee;1,50\nBrot;2,75;frisch\nEi;0,80',
      '| Brot | 2,75 | frisch |',
      /1 row differs from the usual 2 cells, first on line 2/,
    ],
    ['1,5;2\n3,5;4', '| 3,5 | 4 |', /Split at ";"\.\]/],
    ['Preis\n1,50\n2\n-3,10 €', '| -3,10 € |', /One column/],
    ['1,50\n2,75', '| 1 | 50 |', /may be decimal marks/],
    ['id,tags\n1,a;b\n2,c;d\n3,e;f\n4,g;h', '| 1 | a;b |', /also split at each semicolon/],
    ['name;city;note\nLee, Ann;Oslo\nRoy, Bo;Rome', '| Lee, Ann | Oslo |', /Split at ";"/],
    ['id,title\n1,"Blue" live\n2,"a, b"', '| 1 | "Blue" live |', /Split at ","\.\]/],
  ]) {
    const lines = (await read('a.csv', text)).value.text.split('\n');
    assert.ok(lines.includes(row), lines.join('\n'));
    assert.match(lines[0], note);
  }
});

test('quotes in a TSV stay, unless the file shows that they were added', async () => {
  for (const [rows, shown] of [
    ['1\t"Blue" live', ['| 1 | "Blue" live |']],
    ['1\t"Heroes"', ['| 1 | "Heroes" |']],
    ['1\t"Open\n2\tVinyl 12"', ['| 1 | "Open |', '| 2 | Vinyl 12" |']],
    ['1\t"Never closed\n2\tx', ['| 1 | "Never closed |', '| 2 | x |']],
    ['1\t"say ""hi"""', ['| 1 | say "hi" |']],
    ['1\t"two\nlines"', ['| 1 | two<br>lines |']],
  ])
    assert.deepEqual((await bodyOf('a.tsv', `id\ttitle\n${rows}\n`)).slice(1), shown);
});

test('figures go under their heading however the two are aligned', () => {
  const tableOf = (...lines) => {
    const [{ grid, isUnsure }] = layoutTables(wordsOfText(lines.join('\n')));
    return [grid.map((row) => row.join('|')), isUnsure];
  };
  assert.deepEqual(
    tableOf('Day  Out          In', 'Mon        70.00', 'Tue                    5.00', 'Wed         9.00'),
    [['Day|Out|In', 'Mon|70.00|', 'Tue||5.00', 'Wed|9.00|'], true],
  );
  assert.deepEqual(tableOf('      Out         In', 'Rent        70.00', 'Pay                    5.00'), [
    ['|Out|In', 'Rent|70.00|', 'Pay||5.00'],
    true,
  ]);
  assert.deepEqual(tableOf('Item      Net     Gross', 'Desk  1000.00 100200.00', 'Lamp    10.00  10012.00'), [
    ['Item|Net|Gross', 'Desk|1000.00|100200.00', 'Lamp|10.00|10012.00'],
    false,
  ]);
});

/** Reads one real file through one scope, and counts how often its bytes are asked for. */
function onDisk(t, name, bytes) {
  const place = { path: name, absolute: join(folder(), name) };
  writeFileSync(place.absolute, bytes);
  const scope = openScope();
  t.after(() => scope.close());
  const context = { env: { PATH: process.env.PATH }, scope, workspace: { state: () => ({ stamp: 'same' }) } };
  const load = t.mock.fn(() => ({ ok: true, value: readFileSync(place.absolute) }));
  const text = async (options) =>
    (await readDocument(context, place, load, { tables: true, room: 9000, ...options })).value.text;
  return { place, load, text };
}

test(
  'a PDF keeps raised and struck text, in its lines and in its tables',
  needs('pdftotext -v', 'pdftocairo -v'),
  async (t) => {
    const at = (x, y, text) => `BT /H 12 Tf ${x} ${y} Td (${text}) Tj ET`;
    const content = [
      'BT /H 12 Tf 50 700 Td (Calls) Tj 150 0 Td (10) Tj /H 8 Tf 4 Ts (6) Tj 0 Ts ET',
      at(50, 685, 'Rooms'),
      at(200, 685, '106'),
      at(50, 670, 'Wait'),
      at(200, 670, '3060'),
      'BT /H 12 Tf 50 655 Td (Gas) Tj 150 0 Td (CO) Tj /H 7 Tf -1 Ts (2) Tj 0 Ts ET',
      '0.6 w 200 673.5 m 213.3 673.5 l S 50 683 m 90 683 l S',
    ];
    const { text } = onDisk(t, 'a.pdf', pdf(content.join('\n')));
    assert.match(
      await text({}),
      /\| Calls \| 10\^\{6\} \|\n\| Rooms \| 106 \|\n\| Wait \| ~~30~~60 \|\n\| Gas \| CO_\{2\} \|/,
    );
    assert.match(await text({ tables: false }), /Calls +10\^\{6\}\nRooms +106\nWait +~~30~~60/);
  },
);

test('later pages of a table do not read the file again, until it changes', async (t) => {
  const numbers = Array.from({ length: 9000 }, (_, index) => index + 1);
  const sheet = `<sheetData>${numbers.map((number) => `<row><c><v>${number}</v></c></row>`).join('')}</sheetData>`;
  for (const [name, bytes] of [
    ['a.xlsx', workbook(sheet)],
    ['a.csv', numbers.map((number) => `${number},${number}`).join('\n')],
  ]) {
    const { place, load, text } = onDisk(t, name, bytes);
    const seen = [];
    for (let offset = 0; offset >= 0; ) {
      const page = await text({ offset });
      seen.push(...[...page.matchAll(/^\| (\d+) \| \1 \|$/gm)].map(([, number]) => Number(number)));
      offset = Number(/offset (\d+)/.exec(page)?.[1]);
    }
    assert.deepEqual(seen, numbers);
    assert.equal(load.mock.callCount(), 1);
    writeFileSync(place.absolute, name === 'a.csv' ? 'new' : workbook('<row><c t="str"><v>new</v></c></row>'));
    assert.match(await text({}), /\| new \|/);
  }
});

test('any slice of a packed text is that of the text', () => {
  const lines = Array.from({ length: 20_000 }, (_, index) => `${index} é😀\n`);
  const packed = packedText();
  for (const line of lines) packed.append(line);
  const whole = lines.join('');
  assert.equal(packed.length(), whole.length);
  for (let start = 0; start < whole.length; start += 14_999)
    assert.equal(packed.slice(start, start + 70_000), whole.slice(start, start + 70_000));
});

test('a list of texts gives each back by its index', () => {
  const texts = Array.from({ length: 1100 }, (_, index) => 'é😀'.repeat(index % 3) + (index % 5 ? index : ''));
  const list = textList();
  for (const text of texts) list.push(text);
  assert.deepEqual(
    texts.map((_, index) => list.at(index)),
    texts,
  );
  assert.equal(list.at(texts.length), undefined);
});
