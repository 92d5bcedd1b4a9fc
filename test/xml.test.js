import assert from 'node:assert/strict';
import test from 'node:test';
import { child, descendants, parseXml, xmlReader } from '../lib/core-xml.ts';

test('names lose their prefixes, and text and attributes are decoded', () => {
  const source = `<?xml version="1.0"?><p:a><!-- <b/> --><b r:id='2' id="1" n="&lt;&#10;&#x41;">&amp;<![CDATA[<&amp;>]]></b></p:a>`;
  const { root } = parseXml(source);
  assert.equal(root.name, 'a');
  assert.deepEqual(child(root, 'b'), { name: 'b', attributes: { id: '2', n: '<\nA' }, children: [], text: '&<&amp;>' });
});

test('a consumed element is not kept, and is seen even in a file that was cut short', () => {
  const seen = [];
  const consume = ({ name, attributes }) => {
    if (name === 'row') seen.push(attributes.n);
    return name === 'row';
  };
  assert.deepEqual(descendants(parseXml('<a><row n="1"/></a>', consume).root, 'row'), []);
  assert.deepEqual(parseXml('<a><row n="2"></row><row n=', consume), { fault: 'malformed' });
  assert.deepEqual(seen, ['1', '2']);
});

test('each fault has its name', () => {
  const faults = {
    '<a></b>': 'mismatched-tags',
    '</a>': 'mismatched-tags',
    '<a>': 'malformed',
    '<!DOCTYPE a><a/>': 'malformed',
    [`${'<a>'.repeat(500)}${'</a>'.repeat(500)}`]: 'malformed',
  };
  for (const [source, fault] of Object.entries(faults)) assert.deepEqual(parseXml(source), { fault });
});

test('a document reads the same wherever its pieces are cut', () => {
  const source = '<a n="1>2">x &amp; y<!-- <b> --><![CDATA[<c><d>]]><e m="3"/> z</a>';
  for (let size = 1; size < source.length; size++) {
    const reader = xmlReader();
    for (let start = 0; start < source.length; start += size) reader.write(source.slice(start, start + size));
    assert.deepEqual(reader.end(), parseXml(source));
  }
  assert.equal(parseXml(source).root.text, 'x & y<c><d> z');
});
