import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { editorFor } from '../lib/edit-notebook.ts';
import { shownCells } from '../lib/edit-notebook-view.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const PICTURE = Buffer.alloc(9000, 'cell code out').toString('base64');
const code = (id, source, outputs = []) => ({
  cell_type: 'code',
  execution_count: 1,
  id,
  metadata: {},
  outputs,
  source,
});
const CELLS = [
  { cell_type: 'markdown', id: 'm', metadata: {}, source: ['# Café\n', `![](data:image/png;base64,${PICTURE})`] },
  code('a', ['code = "quince"\n', 'print(code)'], [{ name: 'stdout', output_type: 'stream', text: ['quince\n'] }]),
  code(
    'b',
    ['draw()\n', '[out] = pair()'],
    [{ data: { 'image/png': PICTURE }, metadata: {}, output_type: 'display_data' }],
  ),
];
const saved = (cells = CELLS, indent = 1) =>
  `${JSON.stringify({ cells, metadata: { scale: 0 }, nbformat: 4, nbformat_minor: 5 }, null, indent)}\n`.replace(
    /("scale": ?)0/,
    '$11.0',
  );
const NOTEBOOK = saved();
const editor = editorFor('n.ipynb');
const replace = (text, from, to, all = false) => editor.replace(Buffer.from(text), from, to, all);
const edited = (...args) => replace(...args).value.bytes.toString();
const cellsOf = (text) => JSON.parse(text).cells;

test('a notebook is read, searched and edited as its cells', async () => {
  const calls = [
    ['read_file', { path: 'n.ipynb' }],
    ['search_text', { pattern: `draw|${PICTURE.slice(0, 12)}`, context: 1 }],
    [
      'edit_file',
      { path: 'n.ipynb', old_string: 'code = "quince"\nprint(code)', new_string: 'code = "pear"\nprint(code)' },
    ],
  ];
  const { results, read } = await scripted({ 'n.ipynb': NOTEBOOK }, [{ calls }, 'Done.']);
  assert.deepEqual(
    results[0]
      .replace(/^\d+\t/gm, '')
      .split('\n')
      .slice(0, -1),
    [
      '[cell 1: markdown]',
      '# Café',
      '![](data:image/png;base64,[data 1: 12 kB not shown])',
      '[cell 2: code]',
      'code = "quince"',
      'print(code)',
      '[out] quince',
      '[cell 3: code]',
      'draw()',
      '\\[out] = pair()',
      '[out] (image/png not shown)',
    ],
  );
  assert.equal(results[1], 'n.ipynb\n8-\t[cell 3: code]\n9\tdraw()\n10-\t\\[out] = pair()');
  assert.equal(read('n.ipynb'), NOTEBOOK.replace('\\"quince', '\\"pear'));
});

test('an edit changes no other byte, however the notebook was saved', () => {
  const whole = CELLS.map((cell) => ({ ...cell, source: cell.source.join('') }));
  const variants = [
    NOTEBOOK,
    `\ufeff${NOTEBOOK.replaceAll('\n', '\r\n')}`,
    NOTEBOOK.replace('é', '\\u00e9').replace('print', '\\u0070rint'),
    saved(CELLS, 0),
    saved(whole, 2),
  ];
  for (const text of variants) {
    assert.equal(edited(text, 'quince', 'pear'), text.replace('\\"quince', '\\"pear'));
    assert.equal(edited(text, '# Caf', '## Caf'), text.replace('# Caf', '## Caf'));
    assert.equal(edited(text, 'pair()', 'both()'), text.replace('pair()', 'both()'));
  }
});

test('replace_all touches only sources', () => {
  assert.equal(
    edited(NOTEBOOK, 'code', 'fruit', true),
    NOTEBOOK.replace('code = ', 'fruit = ').replace('(code)', '(fruit)'),
  );
  assert.equal(replace(NOTEBOOK, PICTURE.slice(0, 8), 'x', true).kind, 'no-match');
  assert.equal(cellsOf(edited(NOTEBOOK, 'print(code)\n', 'pass'))[1].source.at(-1), 'pass');
});

const view = shownCells(Buffer.from(NOTEBOOK)).toString();
const [title, first, second] = view.split(/^(?=\[cell)/m);
const rewritten = (file, text) => editor.rewrite(file && Buffer.from(file), text).value.toString();
const RESHAPED = {
  added: edited(NOTEBOOK, '[cell 3: code]', '[new cell: markdown]\nA "plot"\n\n[cell 3: code]'),
  appended: edited(NOTEBOOK, 'pair()', 'pair()\n[new cell: code]\nprint(1)'),
  removed: edited(NOTEBOOK, first, ''),
  retyped: edited(NOTEBOOK, '[cell 2: code]', '[cell 2: markdown]'),
  cleared: edited(NOTEBOOK, '[out] quince\n', ''),
  moved: rewritten(NOTEBOOK, title + second.replace('cell 3', 'cell 2') + first.replace('cell 2', 'cell 3')),
  fresh: rewritten(null, '[cell 1: code]\nprint(1)\n[new cell: code]\nprint(1)\n'),
};

test('cells are added, removed, retyped, cleared and moved, and the others keep their outputs', () => {
  const [added] = cellsOf(RESHAPED.added).filter(({ id }) => id.length > 1);
  assert.deepEqual(added.source, ['A "plot"']);
  assert.equal(RESHAPED.added, saved(CELLS.toSpliced(2, 0, added)));
  assert.deepEqual(cellsOf(RESHAPED.appended).slice(0, 3), CELLS);
  assert.equal(RESHAPED.removed, saved(CELLS.toSpliced(1, 1)));
  assert.deepEqual(cellsOf(RESHAPED.retyped)[1], {
    cell_type: 'markdown',
    id: 'a',
    metadata: {},
    source: CELLS[1].source,
  });
  assert.equal(RESHAPED.cleared, saved(CELLS.with(1, { ...CELLS[1], execution_count: null, outputs: [] })));
  assert.equal(RESHAPED.moved, saved([CELLS[0], CELLS[2], CELLS[1]]));
  assert.equal(new Set(cellsOf(RESHAPED.fresh).map(({ id }) => id)).size, 2);
});

test('the real nbformat accepts each of those', needs('/usr/bin/python3 -m nbformat.validator'), () => {
  const check =
    'import json, nbformat, sys\nfor name in sys.argv[1:]: nbformat.validate(json.load(open(name)))\nprint("ok")';
  const names = Object.keys(RESHAPED);
  assert.equal(execFileSync('/usr/bin/python3', ['-c', check, ...names], { cwd: folder(RESHAPED) }).toString(), 'ok\n');
});

test('a write that would break a notebook is refused with the cause', () => {
  const write = (text) => editor.rewrite(Buffer.from(NOTEBOOK), text);
  const refusals = [
    [replace(NOTEBOOK, '"nbformat": 4,', '"nbformat": 4'), /not valid JSON, on line \d+/],
    [replace(NOTEBOOK, '"id": "b"', '"id": "a"'), /cell 3 has the "id" of an earlier one/],
    [replace(NOTEBOOK, '[cell 2: code]', '[cell 2: python]'), /one of code, markdown, raw/],
    [replace(NOTEBOOK, 'draw()', 'draw()\n[new cell]\nx'), /saved as part of a cell/],
    [replace(NOTEBOOK, '[cell 1: markdown]\n', ''), /would be in no cell/],
    [replace(NOTEBOOK, '[out] quince', '[out] pear'), /only when its cell is run/],
    [write(saved([{ cell_type: 'code', metadata: {}, source: [] }])), /"outputs" of cell 1 must be a list/],
    [editor.rewrite(null, 'print(1)\n'), /would be in no cell/],
  ];
  for (const [result, cause] of refusals) assert.match(result.message, cause);
});

test('metadata is edited as JSON, and a broken notebook is shown and mended as text', () => {
  assert.equal(edited(NOTEBOOK, '"scale": 1.0', '"scale": 2.0'), NOTEBOOK.replace('1.0', '2.0'));
  const broken = `<<<<<<< HEAD\n${NOTEBOOK}`;
  assert.equal(shownCells(Buffer.from(broken)), undefined);
  assert.equal(edited(broken, '<<<<<<< HEAD\n', ''), NOTEBOOK);
});

test('a patch applies to the cells, and a dry run shows them', async () => {
  const patch = '*** Begin Patch\n*** Update File: n.ipynb\n@@\n [cell 3: code]\n-draw()\n+paint()\n*** End Patch';
  const calls = [
    ['apply_patch', { patch }],
    ['read_file', { path: 'n.ipynb' }],
  ];
  const { results, read } = await scripted({ 'n.ipynb': NOTEBOOK }, [{ calls }, 'Done.'], { args: ['--dry-run'] });
  assert.match(results[1], /^9\tpaint\(\)$/m);
  assert.equal(read('n.ipynb'), NOTEBOOK);
});
