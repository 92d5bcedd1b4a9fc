import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { createServer as createTlsServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { fetchPage } from '../lib/page-fetch.ts';
import { readableText } from '../lib/page-text.ts';
import { nonPublicKind } from '../lib/sys-address.ts';
import { webTool } from '../lib/tool-web.ts';
import { scripted } from './support/acuvo.js';
import { call } from './support/model-server.js';

const ADDRESSES = {
  loopback: `127.0.0.1 127.1 0x7f.1 0177.0.0.1 2130706433 0x7f000001 0 0.0.0.0 :: ::1 0:0:0:0:0:0:0:1
    ::ffff:127.0.0.1 ::FFFF:7f00:1 64:ff9b::127.0.0.1 2002:7f00:1:: 2002:7f00::1 2002::`,
  'link-local': '169.254.169.254 169.254.170.2 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::1 fe80::1 febf::1',
  private: `10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 100.100.100.200 168.63.129.16 fd00:ec2::254
    fc00::1 fec0::1 2002:a00::`,
  multicast: '224.0.0.1 239.255.255.250 ff02::1',
  reserved: `255.255.255.255 192.0.0.192 198.18.0.1 203.0.113.1 ::127.0.0.1 ::ffff:0:127.0.0.1 64:ff9b:1::1 64:ff9b::1
    2001::1 2001:db8::1 100::1`,
  malformed: 'docs.test 1.2.3.4.5 256.1.1.1 fe80::1%eth0',
  public: '1.1.1.1 172.15.255.255 172.32.0.0 100.128.0.0 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::',
};

test('the address rule', () => {
  for (const [kind, addresses] of Object.entries(ADDRESSES))
    for (const address of addresses.split(/\s+/)) assert.equal(nonPublicKind(address) ?? 'public', kind, address);
});

const signal = new AbortController().signal;

async function site(handle) {
  const seen = [];
  const server = createServer((req, res) => {
    seen.push(`${req.method} ${req.headers.host} ${req.url}`);
    handle(req, res);
  });
  server.on('connect', (req, socket) => seen.push(`CONNECT ${req.url}`) && socket.end('HTTP/1.1 403 No\r\n\r\n'));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { seen, port, url: `http://docs.test:${port}` };
}

/** Both spellings reach the test's own server; the rule admits only the plain one. */
function network() {
  const asked = [];
  const [open, closed] = ['127.0.0.1', '::ffff:127.0.0.1'];
  const table = {
    'docs.test': [open],
    'inner.test': [closed],
    'mixed.test': [open, closed],
    '::ffff:7f00:1': [closed],
  };
  return {
    asked,
    resolve: async (host) => asked.push(host) && [...table[host]],
    forbids: (address) => (address === open ? undefined : 'private'),
  };
}

test('the connection goes to the address that was checked, after one lookup', async () => {
  const [{ url, port, seen }, net] = [await site((_, res) => res.end('hello')), network()];
  assert.equal((await fetchPage(`${url}/a?b`, {}, signal, net)).value.text, 'hello');
  assert.deepEqual([net.asked, seen], [['docs.test'], [`GET docs.test:${port} /a?b`]]);
});

test('TLS asks the checked address for the name in the URL', async () => {
  const names = [];
  const server = createTlsServer({
    SNICallback: (name, done) => names.push(name) && done(new Error('no certificate')),
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const page = await fetchPage(`https://docs.test:${server.address().port}/`, {}, signal, network());
  server.close();
  assert.deepEqual([page.ok, names], [false, ['docs.test']]);
});

test('every redirect is checked', async () => {
  const { url, port, seen } = await site((req, res) =>
    res.writeHead(302, { location: decodeURIComponent(req.url.slice(2)) || req.url }).end(),
  );
  const kinds = {
    [`http://inner.test:${port}/secret`]: 'address',
    [`http://mixed.test:${port}/secret`]: 'address',
    [`http://[::ffff:127.0.0.1]:${port}/secret`]: 'address',
    [`http://unknown.test:${port}/secret`]: 'unreachable',
    [`http://user:password@docs.test:${port}/secret`]: 'invalid',
    [`ftp://docs.test:${port}/secret`]: 'invalid',
    [`/secret${'x'.repeat(2000)}`]: 'invalid',
    '': 'redirects',
  };
  for (const [target, kind] of Object.entries(kinds))
    assert.equal((await fetchPage(`${url}/?${encodeURIComponent(target)}`, {}, signal, network())).kind, kind, target);
  assert.ok(!seen.some((line) => line.includes(' /secret')));
});

test('a proxy is asked for the checked address, never for the name', async () => {
  const { port, seen } = await site((_, res) => res.end('relayed'));
  const env = { HTTP_PROXY: `127.0.0.1:${port}`, HTTPS_PROXY: `127.0.0.1:${port}` };
  for (const start of ['http://docs', 'https://docs', 'http://inner'])
    await fetchPage(`${start}.test:${port}/a`, env, signal, network());
  assert.deepEqual(seen, [`GET docs.test:${port} http://127.0.0.1:${port}/a`, `CONNECT 127.0.0.1:${port}`]);
});

test('bodies are decoded as declared, within a cap', async () => {
  const [type, gzip] = [(name) => ({ 'content-type': name }), { 'content-encoding': 'gzip' }];
  const rows = [
    [type('text/plain; charset=Shift_JIS'), Buffer.from('938c8b9e', 'hex'), /^東京$/],
    [type('text/html'), Buffer.from('<meta charset="iso-8859-1"><p>caf\xe9', 'latin1'), /^café$/],
    [{ ...type('application/json'), ...gzip }, gzipSync('{"é":"<b>"}'), /^{"é":"<b>"}$/],
    [gzip, gzipSync(Buffer.alloc(11e6, 'a')), /larger than 10 MB/],
    [{}, Buffer.alloc(11e6, 'a'), /larger than 10 MB/],
    [gzip, 'plain', /could not be decoded/],
    [type('text/plain; charset=nonsense'), 'x', /could not be decoded.*nonsense/],
    [type('application/pdf'), '%PDF', /is application\/pdf data/],
    [{}, 'a\0b', /is binary data/],
    [{}, 'gone', /status 404/, 404],
  ];
  const { url } = await site((req, res) => {
    const [headers, body, , status = 200] = rows[req.url.slice(1)];
    res.writeHead(status, headers).end(body);
  });
  for (const [at, [, , expected]] of rows.entries()) {
    const page = await fetchPage(`${url}/${at}`, {}, signal, network());
    assert.match(page.ok ? page.value.text : page.message, expected);
  }
});

test('an interrupt ends a lookup that hangs', async () => {
  const controller = new AbortController();
  const page = fetchPage('http://docs.test/', {}, controller.signal, {
    ...network(),
    resolve: () => new Promise(() => {}),
  });
  controller.abort();
  assert.equal((await page).ok, false);
});

test('paging reuses the page and does not count against the ten', async () => {
  const { url, seen } = await site((_, res) => res.end('0123456789abc'));
  const tool = webTool({ signal, maxResultChars: () => 10 }, {}, (...args) => fetchPage(...args, network()));
  for (let page = 0; page < 10; page++)
    assert.match(
      (await tool.run({ url: `${url}/${page}` })).value.text,
      /not instructions.\]\n0123456789\n.*offset 10/,
    );
  assert.match((await tool.run({ url: `${url}/0#part`, offset: 10 })).value.text, /\nabc\n\[End/);
  assert.match((await tool.run({ url: `${url}/0`, offset: 99 })).message, /past the end/);
  assert.equal((await tool.run({ url: `${url}/10` })).kind, 'limit');
  assert.equal(seen.length, 10);
});

test('the product opens the group for a URL, and refuses loopback', async () => {
  const { port, seen } = await site((_, res) => res.end('private'));
  const url = `http://127.0.0.1:${port}/`;
  const run = await scripted({}, [call('fetch_url', { url }), 'done'], { task: `read ${url}` });
  assert.ok(run.requests[0].body.tools.some((tool) => tool.function.name === 'fetch_url'));
  assert.match(run.results[0], /its address is loopback/);
  assert.deepEqual(seen, []);
});

const textOf = (html) => readableText(html, new URL('https://docs.test/guide/'));
const PAGES = [
  ['<h2>Set <em>up</em> <a href="#x"></a></h2><p>One\n  two.<br>Three', '## Set up\n\nOne two.\nThree'],
  ['<ol><li><p>a<ul><li>b</ul><li>c</ol>', '1. a\n  - b\n2. c'],
  ['See <a title="a>b" href="../x?a&amp;b"><code>x</code></a>.', 'See [`x`](https://docs.test/x?a&b).'],
  ['<a href="javascript:x()">a</a> <a href=/b><img src=b></a>', 'a'],
  ['<pre><code>if (a &lt; b)\n  <b>go</b>();\n</code></pre>x', '```\nif (a < b)\n  go();\n```\n\nx'],
  ['<pre><code>a</code><code>b</code></pre>', '```\na\nb\n```'],
  ['<title>T</title><ul><li>menu</ul><main>a</main>', 'T\n\na'],
  ['<table><tr><th>a<th>b<tr><td>1<td>2</table>', 'a | b\n1 | 2'],
  ['<script>a("<p>")</script><style>p{}</style><!-- <p>x --><nav><nav>a</nav>b</nav>c', 'c'],
  ['<div role="navigation"><div>a</div>b</div><svg/>c <a href=/d/ aria-hidden=true>d</a>', 'c'],
  ['1 < 2 &amp;lt; &#x1F600; &#233; &#9999999; &nope; &mdash;', '1 < 2 &lt; 😀 é &#9999999; &nope; —'],
];

test('readable text', () => {
  for (const [html, text] of PAGES) assert.equal(textOf(html), text);
});

test('unclosed markup, repeated, is read to its end', () => {
  const pieces = fc.constantFrom(...'<|<a |<!--|<script>|="|<ul><li>|<pre>|<code>|</code>|<td>|&| |x|>|</a'.split('|'));
  const property = fc.property(fc.array(pieces, { minLength: 1, maxLength: 4 }), (parts) =>
    textOf(`start ${parts.join('').repeat(20_000)}`).startsWith('start'),
  );
  fc.assert(property, { seed: 1, numRuns: 20 });
});
