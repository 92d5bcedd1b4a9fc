import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { readJsonFile } from '../lib/config-json.ts';
import { plainJson } from '../lib/core-jsonc.ts';
import { folder } from './support/folder.js';

const read = (content) => readJsonFile(join(folder({ 'a.json': content }), 'a.json'), 'a.json');

test('a BOM, CRLF, comments and trailing commas change nothing', () => {
  const saved = '\ufeff// "why\r\n{ "url": "http://a/*b*/,]", /* x */ "all": ["é", // y\r\n ], }\r\n';
  assert.deepEqual(read(saved).value, { url: 'http://a/*b*/,]', all: ['é'] });
  for (const blank of ['', '\ufeff\r\n', '// later']) assert.deepEqual(read(blank).value, {});
});

test('valid JSON is left as it is', () => {
  const unchanged = fc.property(fc.json(), (text) => plainJson(text) === text);
  fc.assert(unchanged, { seed: 1, numRuns: 500 });
});

test('a fault is named with its line, and nothing of the file is quoted', () => {
  for (const [content, said] of [
    ['{\n "a": 1\n "b": "hush"\n}', /on line 3: Expected ','/],
    ['{\n "first": 1,\n "b": hush-hush-hush,\n "last": 2\n}', /on line 3: Unexpected token 'h'\.$/],
    ['{\n "a": "C:\\Users\\hush"\n}', /on line 2: .*each backslash twice/],
    ['{\n "a": ["hush",\n\n', /on line 2: Unexpected end/],
    ['{ "a": 1 }\n/* hush', /on line 2/],
    ['```json\n{ "a": "hush" }\n```', /on line 1: Unexpected token '`'/],
    [Buffer.from('\ufeff{}', 'utf16le'), /Save it as UTF-8/],
    [Buffer.from('{ "denyPaths": ["café"] }', 'latin1'), /Save it as UTF-8/],
  ]) {
    const { message } = read(content);
    assert.match(message, said);
    assert.doesNotMatch(message, /hush|\n/);
  }
});
