import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { requestJson } from '../lib/sys-http.ts';
import { proxyFor } from '../lib/sys-proxy.ts';
import { openScope } from '../lib/sys-scope.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const LOGIN = `Basic ${Buffer.from('me:p@ss').toString('base64')}`;
const get = (url, env, silenceMs = 10_000) =>
  requestJson({ url: new URL(url), env, signal: new AbortController().signal, silenceMs });
const echo = (req, res) => res.end(JSON.stringify({ url: req.url, ...req.headers }));

async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

test('which requests go through a proxy', () => {
  const cases = [
    ['https://a.test', { HTTPS_PROXY: 'p:1' }, 'http://p:1/'],
    ['https://a.test', { https_proxy: 'https://u:x@low:1', HTTPS_PROXY: 'p:1' }, 'https://low:1/'],
    ['https://a.test', { HTTP_PROXY: 'p:1' }],
    ['http://a.test', { http_proxy: 'p:1' }, 'http://p:1/'],
    ...['localhost:1', '127.0.0.2', '[::1]', 'x.localhost'].map((host) => [`http://${host}`, { HTTP_PROXY: 'p:1' }]),
    ['http://127.0.0.1.a.test', { HTTP_PROXY: 'p:1' }, 'http://p:1/'],
    ...['*', 'a.test', '.A.test', '*.a.test', 'x, b.a.test:443'].map((NO_PROXY) => [
      'https://b.a.test',
      { HTTPS_PROXY: 'p:1', NO_PROXY },
    ]),
    ...['est', 'b.a.test:80', '0.0.0.0/0'].map((no_proxy) => [
      'https://b.a.test',
      { HTTPS_PROXY: 'p:1', no_proxy },
      'http://p:1/',
    ]),
    ['http://10.1.2.3', { HTTP_PROXY: 'p:1', NO_PROXY: '10.0.0.0/8' }],
    ['http://10.1.2.3', { HTTP_PROXY: 'p:1', NO_PROXY: '10.0.0.0/16' }, 'http://p:1/'],
    ['http://10.1.2.3', { HTTP_PROXY: 'p:1', NO_PROXY: '10.1.2.3/99' }],
    ['http://10.1.2.3', { HTTP_PROXY: 'p:1', NO_PROXY: '999.0.0.0/8' }, 'http://p:1/'],
    ['http://[fd00::1]', { HTTP_PROXY: 'p:1', NO_PROXY: 'fd00::1' }],
  ];
  for (const [url, env, proxy] of cases)
    assert.equal(proxyFor(new URL(url), env).value?.url.href, proxy, JSON.stringify([url, env]));
  const { message } = proxyFor(new URL('https://a.test'), { HTTPS_PROXY: 'socks5://me:hunter2@p:1' });
  assert.match(message, /^HTTPS_PROXY is not an HTTP proxy/);
  assert.doesNotMatch(message, /hunter2/);
});

test('ALL_PROXY serves a scheme that has no proxy of its own, and a SOCKS one is not passed by in silence', () => {
  const route = (env) => proxyFor(new URL('https://a.test'), env);
  assert.equal(route({ ALL_PROXY: 'all:1', HTTP_PROXY: 'plain:2' }).value.url.host, 'all:1');
  assert.equal(route({ all_proxy: 'socks5://all:1', HTTPS_PROXY: 'own:2' }).value.url.host, 'own:2');
  assert.equal(route({ ALL_PROXY: 'socks5://all:1', NO_PROXY: 'a.test' }).value, null);
  assert.match(route({ all_proxy: 'socks5h://all:1' }).message, /^all_proxy .*SOCKS.*HTTPS_PROXY.*a\.test in NO_PROXY/);
});

test('plain HTTP is relayed with the login, and loopback goes direct', async () => {
  const env = { HTTP_PROXY: `me:p%40ss@127.0.0.1:${await listen(createServer(echo))}` };
  const { json } = (await get('http://model.test/v1/models?a=1', env)).value;
  assert.deepEqual(
    [json.url, json.host, json['proxy-authorization']],
    ['http://model.test/v1/models?a=1', 'model.test', LOGIN],
  );
  const direct = (await get(`http://127.0.0.1:${await listen(createServer(echo))}/x`, env)).value.json;
  assert.deepEqual([direct.url, direct['proxy-authorization']], ['/x', undefined]);
});

test('the last scope to close takes every socket with it, and nothing is sent again', async () => {
  const sockets = [];
  const paths = [];
  const server = createServer((req, res) => {
    paths.push(req.url);
    if (req.url !== '/stall') echo(req, res);
  });
  server.keepAliveTimeout = 0;
  server.on('connection', (socket) => sockets.push(socket));
  server.on('connect', (_req, socket) => socket.resume().on('end', () => socket.end()));
  const host = `127.0.0.1:${await listen(server)}`;
  const first = openScope();
  const second = openScope();
  await get(`http://${host}/a`, {});
  await first.close();
  const stalled = get(`http://${host}/stall`, {});
  await once(server, 'request');
  assert.equal(sockets.length, 1, 'the socket is kept while a scope is open');
  const tunnelled = get('https://model.test', { HTTPS_PROXY: host });
  await once(server, 'connect');
  await get(`http://${host}/idle`, {});
  const closed = sockets.map((socket) => new Promise((resolve) => socket.on('close', resolve)));
  await second.close();
  await Promise.all(closed);
  assert.deepEqual([(await stalled).kind, (await tunnelled).kind], ['aborted', 'aborted']);
  assert.deepEqual([sockets.length, paths], [3, ['/a', '/stall', '/idle']]);
});

test('a proxy that refuses or stalls is named, without its password', async () => {
  const refusing = createServer().on('connect', (_req, socket) => socket.end('HTTP/1.1 407 No\r\n\r\n'));
  const refused = await get('https://model.test', { HTTPS_PROXY: `me:hunter2@127.0.0.1:${await listen(refusing)}` });
  assert.equal(refused.kind, 'blocked');
  assert.match(refused.message, /through the proxy 127.*login/);
  assert.doesNotMatch(refused.message, /hunter2/);
  const stalling = createServer().on('connect', (_req, socket) => socket.resume().on('end', () => socket.end()));
  assert.equal(
    (await get('https://model.test', { HTTPS_PROXY: `127.0.0.1:${await listen(stalling)}` }, 200)).kind,
    'silence',
  );
});

test(
  'HTTPS is verified inside one kept-alive tunnel, which lets the process end',
  needs('openssl version'),
  async () => {
    const cwd = folder();
    const flags = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
    execFileSync('openssl', [...flags.split(' '), '-addext', 'subjectAltName=DNS:model.test,IP:127.0.0.1'], {
      cwd,
      stdio: 'ignore',
    });
    const identity = { key: readFileSync(join(cwd, 'key')), cert: readFileSync(join(cwd, 'cert')) };
    const origin = await listen(Object.assign(createSecureServer(identity, echo), { keepAliveTimeout: 0 }));
    const tunnels = [];
    const tunnel = (req, socket) => {
      tunnels.push(`${req.url} ${req.headers['proxy-authorization']}`);
      const upstream = connect(origin, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      socket
        .on('error', () => upstream.destroy())
        .pipe(upstream.on('error', () => socket.destroy()))
        .pipe(socket);
    };
    const plain = `me:p%40ss@127.0.0.1:${await listen(createServer().on('connect', tunnel))}`;
    const secure = `https://me:p%40ss@127.0.0.1:${await listen(createSecureServer(identity).on('connect', tunnel))}`;
    const requests = [
      ['model.test', plain],
      ['model.test', plain],
      ['model.test', secure],
      [`127.0.0.1:${origin}`, plain],
      ['wrong.test', plain],
    ];
    const script = `import { requestJson } from '${new URL('../lib/sys-http.ts', import.meta.url)}';
    for (const [host, HTTPS_PROXY] of ${JSON.stringify(requests)}) {
      const spec = { url: new URL('https://' + host), env: { HTTPS_PROXY }, signal: new AbortController().signal };
      const { value, kind } = await requestJson({ ...spec, silenceMs: 20000 });
      console.log(kind ?? value.json['proxy-authorization'] ?? value.json.host);
    }`;
    const args = [
      '--import',
      new URL('support/register.js', import.meta.url).href,
      '--input-type=module',
      '-e',
      script,
    ];
    const env = { NODE_EXTRA_CA_CERTS: join(cwd, 'cert') };
    const { stdout } = await promisify(execFile)(process.execPath, args, { env, timeout: 60_000 });
    assert.equal(stdout, `model.test\nmodel.test\nmodel.test\n127.0.0.1:${origin}\nblocked\n`);
    assert.deepEqual(
      tunnels,
      ['model', 'model', 'wrong'].map((name) => `${name}.test:443 ${LOGIN}`),
    );
    assert.match((await get('https://model.test', { HTTPS_PROXY: plain })).message, /NODE_EXTRA_CA_CERTS/);
  },
);
