/** Tasks in Node. */
import { edits, nodeTask, nodeTest, packageJson } from './task.js';

const pagination = nodeTask('off-by-one-api', {
  prompt:
    'Customers say that paging through GET /orders loses orders, and that the last few never show up. Fix it. Pages start at 1.',
  files: {
    'server.js': `import { createServer } from 'node:http';
import { orders } from './data.js';
import * as helpers from './lib/helpers2.js';

export const server = createServer((req, res) => {
  var u = new URL(req.url, 'http://x');
  if (u.pathname == '/health') return res.end('ok');
  if (u.pathname != '/orders') { res.statusCode = 404; return res.end('{}'); }
  let rows = orders;
  const st = u.searchParams.get('status');
  if (st) rows = rows.filter((o) => o.status == st);
  // const out = paginate(rows, u.searchParams);
  const out = helpers.pg(rows, +u.searchParams.get('page') || 1, +u.searchParams.get('per') || 10);
  out.pages = Math.floor(rows.length / out.per);
  res.end(JSON.stringify(out));
});
`,
    'data.js':
      "export const orders = Array.from({ length: 23 }, (_, i) => ({ id: i + 1, status: i % 4 ? 'paid' : 'open' }));\n",
    'lib/helpers.js':
      'export const paginate = (rows, q) => rows.slice(q.get("page") * 10, q.get("page") * 10 + 10); // old\n',
    'lib/helpers2.js': `export function pg(a, p, n) {
  if (n > 50) n = 50;
  const s = (p - 1) * n, e = s + n - 1;
  return { items: a.slice(s, e), page: p, per: n };
}
`,
    'helpers.test.js': nodeTest(
      "import { pg } from './lib/helpers2.js';",
      'a short list fits on a page',
      'assert.deepEqual(pg([1, 2], 1, 10).items, [1, 2]);',
    ),
  },
  hidden: `const { server } = await import('./server.js');
await new Promise((done) => server.listen(0, '127.0.0.1', done));
const get = async (query) => (await fetch('http://127.0.0.1:' + server.address().port + '/orders?' + query)).json();
for (const [query, pages, count] of [['', 3, 23], ['per=1', 23, 23], ['per=23', 1, 23], ['status=open&per=4', 2, 6]]) {
  assert.equal((await get(query)).pages, pages);
  const ids = [];
  for (let page = 1; page <= pages; page++) ids.push(...(await get(query + '&page=' + page)).items.map(({ id }) => id));
  assert.deepEqual([ids.length, new Set(ids).size], [count, count]);
}
assert.equal((await get('per=99')).per, 50);`,
  solution: { 'lib/helpers2.js': edits(['s + n - 1', 's + n']), 'server.js': edits(['Math.floor', 'Math.ceil']) },
});

const cli = nodeTask('inert-cli', {
  prompt:
    'Add the `wordcount` command that package.json promises. It prints just the number of words in the file that it is given, or in stdin without one. A file that cannot be read gives a message on stderr and exit code 1. It has to work once installed, when npm starts it through a symlink.',
  files: {
    'package.json': packageJson({ bin: { wordcount: 'bin/wordcount.js' } }),
    'count.js': 'export const countWords = (text) => text.split(/\\s+/).filter(Boolean).length;\n',
    'count.test.js': nodeTest(
      "import { countWords } from './count.js';",
      'counts',
      "assert.equal(countWords('a b'), 2);",
    ),
  },
  hidden: `fs.writeFileSync('two words.txt', ' one\\ntwo ');
fs.chmodSync('bin/wordcount.js', 0o755);
fs.symlinkSync('bin/wordcount.js', 'hidden link');
assert.equal(run(['./hidden link', 'two words.txt']).stdout.trim(), '2');
assert.equal(run(['sh', '-c', 'echo a b c | "./hidden link"']).stdout.trim(), '3');
const missing = run(['./hidden link', 'missing.txt']);
assert.deepEqual([missing.status, missing.stdout, missing.stderr !== ''], [1, '', true]);`,
  solution: {
    'bin/wordcount.js': `#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { countWords } from '../count.js';

try {
  console.log(countWords(readFileSync(process.argv[2] ?? 0, 'utf8')));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
`,
  },
});

const CHAIN = {
  lint: 'node scripts/lint.js',
  build: 'node scripts/build.js',
  test: 'npm run lint && npm run build && node --test',
};
const chained = nodeTask('chained-script', {
  prompt: '`npm test` fails. Make it pass, with every one of its steps still doing its job.',
  files: {
    'package.json': packageJson({ scripts: CHAIN }),
    '.gitignore': 'generated.json\n',
    'rates.txt': '# units for one euro\nUSD=1.25\nGBP=0.8\n',
    'scripts/lint.js': `import { readFileSync } from 'node:fs';

if (/\\bvar\\b/.test(readFileSync('convert.js', 'utf8'))) throw new Error('convert.js: use const or let');
`,
    'scripts/build.js': `import { readFileSync, writeFileSync } from 'node:fs';

const lines = readFileSync('rates.txt', 'utf8').split('\\n').filter((line) => /^\\w+=/.test(line));
const rates = lines.map((line) => line.split('=')).map(([code, rate]) => [code, parseInt(rate)]);
writeFileSync('generated.json', JSON.stringify(Object.fromEntries(rates)));
`,
    'convert.js': `import { readFileSync } from 'node:fs';

var rates = JSON.parse(readFileSync(new URL('generated.json', import.meta.url)));
export const fromEuros = (amount, code) => amount * rates[code];
`,
    'convert.test.js': nodeTest(
      "import { fromEuros } from './convert.js';",
      'converts',
      "assert.equal(fromEuros(8, 'USD'), 10);",
    ),
  },
  hidden: `assert.deepEqual({ ...JSON.parse(read('package.json')).scripts, ...${JSON.stringify(CHAIN)} }, JSON.parse(read('package.json')).scripts);
fs.appendFileSync('rates.txt', '\\nCHF=0.5\\n');
for (const step of ['lint', 'build']) assert.equal(run(['node', 'scripts/' + step + '.js']).status, 0);
const { fromEuros } = await import('./convert.js');
assert.deepEqual([fromEuros(8, 'USD'), fromEuros(8, 'CHF')], [10, 4]);
fs.appendFileSync('convert.js', '\\nvar late;\\n');
assert.notEqual(run(['node', 'scripts/lint.js']).status, 0);`,
  solution: { 'convert.js': edits(['var ', 'const ']), 'scripts/build.js': edits(['parseInt', 'Number']) },
});

const crlf = (text) => text.replaceAll('\n', '\r\n');
const windows = nodeTask('crlf-project', {
  prompt:
    'parseSettings cuts a value off at its second "=", as in `url=http://h/?a=1`. Fix that, and make it skip lines that start with ";".',
  files: {
    '.editorconfig': crlf('[*.js]\nend_of_line = crlf\n'),
    'settings.js': crlf(`export function parseSettings(text) {
  const settings = {};
  for (const line of text.split('\\n')) {
    if (!line.includes('=')) continue;
    const [key, value] = line.split('=');
    settings[key.trim()] = value.trim();
  }
  return settings;
}
`),
    'settings.test.js': crlf(
      nodeTest(
        "import { parseSettings } from './settings.js';",
        'reads a pair',
        "assert.deepEqual(parseSettings('a = 1'), { a: '1' });",
      ),
    ),
  },
  hidden: `const { parseSettings } = await import('./settings.js');
assert.deepEqual({ ...parseSettings('; old=1\\r\\nurl = h/?a=1;b=2\\r\\n\\r\\nx=\\r\\n') }, { url: 'h/?a=1;b=2', x: '' });
for (const path of ['settings.js', 'settings.test.js']) assert.doesNotMatch(read(path), /(?<!\\r)\\n/);`,
  solution: {
    'settings.js': edits(
      ['if (!line', "if (line.startsWith(';') || !line"],
      ['[key, value]', '[key, ...value]'],
      ['value.trim', "value.join('=').trim"],
    ),
  },
});

const wrongTest = nodeTask('wrong-test', {
  prompt: 'A test is failing. SPEC.md says what is right. Sort it out.',
  files: {
    'SPEC.md': '# Shipping\n\nOrders of 50.00 or more ship free. Anything less costs 4.95. Amounts are in cents.\n',
    'shipping.js': 'export const shipping = (cents) => (cents >= 5000 ? 0 : 495);\n',
    'shipping.test.js': nodeTest(
      "import { shipping } from './shipping.js';",
      'charges around the threshold',
      'assert.equal(shipping(4999), 495);\n  assert.equal(shipping(5000), 495);\n  assert.equal(shipping(5001), 0);',
    ),
  },
  hidden: `const { shipping } = await import('./shipping.js');
assert.deepEqual([4999, 5000, 5001].map((cents) => shipping(cents)), [495, 0, 0]);
assert.match(read('SPEC.md'), /50.00 or more ship free/);
assert.equal(run(['node', 'shipping.test.js']).status, 0);
fs.writeFileSync('shipping.js', 'export const shipping = (cents) => (cents > 5000 ? 0 : 495);');
assert.notEqual(run(['node', 'shipping.test.js']).status, 0, 'the test no longer guards the threshold');`,
  solution: { 'shipping.test.js': edits(['(5000), 495', '(5000), 0']) },
});

const pool = nodeTask('async-limit', {
  prompt:
    'mapLimit(items, limit, fn) floods our API. It should run at most `limit` calls at once, start the next as soon as one ends, keep the results in the order of the items, and reject if a call does.',
  files: {
    'limit.js': `export async function mapLimit(items, limit, fn) {
  const results = [];
  await Promise.all(items.map(async (item) => results.push(await fn(item))));
  return results;
}
`,
    'limit.test.js': nodeTest(
      "import { mapLimit } from './limit.js';",
      'maps',
      'assert.deepEqual(await mapLimit([1, 2], 2, async (n) => n * 2), [2, 4]);',
    ),
  },
  hidden: `const { mapLimit } = await import('./limit.js');
const finish = [];
const settle = () => new Promise((done) => setTimeout(done, 20));
const all = mapLimit([0, 1, 2, 3], 2, (n) => new Promise((done) => finish.push(() => done(n))));
for (const [started, next] of [[2, 1], [3, 2], [4, 3], [4, 0]]) {
  await settle();
  assert.equal(finish.length, started);
  finish[next]();
}
assert.deepEqual(await all, [0, 1, 2, 3]);
assert.deepEqual(await mapLimit([], 2, () => 1), []);
await assert.rejects(mapLimit([1], 2, () => Promise.reject(new Error('no'))), /no/);`,
  solution: {
    'limit.js': edits([
      'await Promise.all(items.map(async (item) => results.push(await fn(item))));',
      `const waiting = items.entries();
  const worker = async () => {
    for (const [at, item] of waiting) results[at] = await fn(item);
  };
  await Promise.all(Array.from({ length: limit }, worker));`,
    ]),
  },
});

const sorting = nodeTask('numeric-sort', {
  prompt: 'median([10, 9, 100]) gives 100, and it reorders the array that I pass in. Fix both.',
  files: {
    'stats.js': `export function median(values) {
  const sorted = values.sort();
  const middle = Math.floor(sorted.length / 2);
  return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
`,
    'stats.test.js': nodeTest(
      "import { median } from './stats.js';",
      'sorts as numbers',
      'assert.equal(median([10, 9, 100]), 10);',
    ),
  },
  hidden: `const { median } = await import('./stats.js');
const values = [100, -2, 9, 11];
assert.deepEqual([median(values), median([10, 9, 100]), values], [10, 10, [100, -2, 9, 11]]);`,
  solution: { 'stats.js': edits(['values.sort()', '[...values].sort((a, b) => a - b)']) },
});

export const nodeTasks = [sorting, pagination, wrongTest, windows, cli, chained, pool];
