import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from './support/acuvo.js';

const FILES = { 'notes/fruit.txt': 'apple\nQuince\npear\nfig\nplum\nlime\nquince\n', 'other.txt': 'quince\n' };
const play = (calls, files = FILES) => scripted(files, [{ calls }, 'Done.']);
const search = (args) => ['search_text', { pattern: 'quince', path: 'notes', ...args }];

test('search_text takes case and context in the spellings of other agents', async () => {
  const { results } = await play([
    search({ pattern: 'QUINCE', case_insensitive: true, context: 1 }),
    search({ pattern: 'QUINCE', '-i': true, '-C': 1, glob: '*.txt' }),
    search({ pattern: 'QUINCE', ignoreCase: true, context_lines: '1' }),
    search({ case_sensitive: true, '-B': 1 }),
    search({ '-A': 9 }),
    search({ case_insensitive: false }),
    ['find_files', { pattern: '*.txt', path: 'notes' }],
  ]);
  const around = 'notes/fruit.txt\n1-\tapple\n2\tQuince\n3-\tpear\n--\n6-\tlime\n7\tquince';
  assert.deepEqual(results, [
    around,
    around,
    around,
    'notes/fruit.txt\n6-\tlime\n7\tquince',
    'notes/fruit.txt\n2\tQuince\n3-\tpear\n4-\tfig\n5-\tplum\n6-\tlime\n7\tquince',
    'notes/fruit.txt\n7\tquince',
    'notes/fruit.txt',
  ]);
});

test('a context that does not fit is narrowed, and the match is still shown', async () => {
  const filler = `${'x'.repeat(200)}\n`.repeat(300);
  const { results } = await play([search({ context: 5000 })], { 'notes/a.txt': `${filler}quince\n${filler}` });
  assert.match(results[0], /^\[The context is cut to 25 lines\.\].*\n301\tquince\n302-/s);
  assert.ok(results[0].length <= 12_000);
});

test('an unknown argument is named, and the call goes ahead only where it cannot matter', async () => {
  const { results, read } = await play([
    ['list_dir', { sideways: true }],
    ['write_file', { path: 'new.txt', content: 'a', description: 'a note', append: false, encoding: 'UTF-8' }],
    ['write_file', { path: 'other.txt', content: 'b', append: true }],
    ['write_file', { path: 'other.txt', content: 'b', overwrite: false }],
    ['delete_file', { path: 'other.txt', dry_run: true }],
    ['delete_file', { path: 'other.txt', file_path: 'new.txt' }],
    ['read_file', { paths: ['other.txt'] }],
    ['read_file', { path: 'none.txt', end: 3 }],
  ]);
  assert.match(results[0], /^notes\/.*\[Ignored the unknown argument "sideways"\. list_dir takes path\.\]$/s);
  assert.match(results[1], /^Created new\.txt.*arguments "description", "append", "encoding"/s);
  for (const [at, name] of ['append', 'overwrite', 'dry_run', 'file_path'].entries())
    assert.match(results[at + 2], new RegExp(`was not run: the unknown argument "${name}" may change what is meant`));
  assert.match(results[6], /"path" is missing.*not the unknown argument "paths"/);
  assert.match(results[7], /does not exist.*unknown argument "end"/s);
  assert.equal(read('other.txt') + read('new.txt'), 'quince\na');
});

test('what an alias or another shape of the call takes up is not unknown', async () => {
  const { results } = await play([
    ['run_command', { program: 'node', args: ['--version'] }],
    ['edit_file', { path: 'other.txt', file_path: 'other.txt', oldString: 'quince', new_str: '', replaceAll: '' }],
  ]);
  assert.match(results[0], /v\d+\./);
  assert.equal(results[1], 'Edited other.txt at line 1.');
});
