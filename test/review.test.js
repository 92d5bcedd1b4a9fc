import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { page } from '../bench/pages/shell.js';
import { codeCell } from '../lib/report-table.ts';
import { annotationCommand } from '../lib/term-actions.ts';
import { printable } from '../lib/term-output.ts';
import { openLocator } from '../lib/verdict-review-locate.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { committed, parcels, verifyChange } from './support/gate.js';
import { needs } from './support/programs.js';
import { SCHEMAS, sarifFaults } from './support/schemas.js';
import { plainApp, SERVING } from './support/web-apps.js';

const BROWSER = needs('chromium --version');
const { files, fix, tests } = parcels.node;
const HEAVY = "test('a heavy parcel', () => {\n  assert.equal(fee(30), 9);\n});";
const PARTLY_TESTED = {
  'fee.js': `export function fee(kilos) {
  // By weight.
  if (kilos > 20) {
    return 9;
  }
  if (kilos === undefined) {
    throw new Error('no weight');
  }
  return 4;
}
`,
  ...tests(HEAVY),
};

/** Judges a change under Actions, and reads all that it leaves. */
async function review(base, change, { args = [], html = false, ...options } = {}) {
  const out = folder({ summary: '' });
  const [sarifFile, htmlFile] = [join(out, 'out.sarif'), join(out, 'index.html')];
  const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: join(out, 'summary'), ...options.env };
  const flags = ['--sarif', sarifFile, ...(html ? ['--html', htmlFile, '--mutate-timeout', '600'] : []), ...args];
  const run = await verifyChange(base, change, { ...options, args: flags, env });
  const [sarif] = JSON.parse(readFileSync(sarifFile, 'utf8')).runs;
  return {
    ...run,
    out,
    sarifFile,
    sarif,
    places: sarif.results.map(({ ruleId, level, locations: [{ physicalLocation }] }) => {
      const { artifactLocation, region } = physicalLocation;
      return `${level} ${ruleId} ${artifactLocation.uri}:${region.startLine}`;
    }),
    html: html && readFileSync(htmlFile, 'utf8'),
    summary: readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8'),
    commands: run.stderr.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line)),
  };
}

const marksOf = (html) =>
  Object.fromEntries([...html.matchAll(/class="line added (\S+)" id="f1-(\d+)"/g)].map(([, mark, at]) => [at, mark]));
const answerOf = (html) => /<header class="(\w+)">.*?<h1>(.*?)</s.exec(html).slice(1).join(': ');

function once(make) {
  let made;
  return () => {
    made ??= make();
    return made;
  };
}
const partlyTested = once(() => review(files, PARTLY_TESTED, { html: true }));

const HOSTILE = '</code><script>alert(1)</script> ##[error] 100%0A [x](https://example.com) {0} | `';
const hostile = once(() => {
  const name = 'a, b: <img src=x>%.test.js';
  const source = `import test from 'node:test';\ntest(${JSON.stringify(HOSTILE)}, () => {
  throw new Error('x\\n::error::forged');\n});\n`;
  const change = { [name]: source, '.env': 'TOKEN=k3Jx9Qm2Lp8Zr5Tv\n', 'notes.txt': 'k3Jx9Qm2Lp8Zr5Tv\n\u202e\n' };
  return review(files, { ...change, 'logo.bin': Buffer.from([0, 1, 2]) }, { html: true });
});

test('the page marks each changed line, and shows a surviving mutant under its line', async () => {
  const { code, html, places } = await partlyTested();
  assert.equal(code, 0);
  assert.deepEqual(marksOf(html), { 3: 'only-run', 4: 'pinned', 6: 'only-run', 7: 'never-run' });
  assert.match(html, /id="f1-3".*\n<p class="finding note">.*kilos <mark>&#62;=<\/mark> 20/);
  assert.match(html, /Fail without the change<\/dt><dd><ul><li><code>a heavy parcel</);
  assert.match(answerOf(html), /^doubt: Nothing broke and the change is tested, with \d gaps to read/);
  assert.deepEqual(
    [...new Set(places)],
    ['note never-ran fee.js:7', 'note mutant-survived fee.js:3', 'note mutant-survived fee.js:6'],
  );
  for (const [, id] of html.matchAll(/href="#([^"]*)"/g)) assert.ok(html.includes(` id="${id}"`), id);
});

test('the step summary has the same facts as a table', async () => {
  const { summary } = await partlyTested();
  assert.match(summary, /^\| verified \| Nothing broke and the change is tested.*\n\|---\|---\|\n/m);
  assert.match(summary, /^\| Fail without the change \| ` a heavy parcel ` \|$/m);
  assert.match(summary, /^\| Changed lines \| 1 pinned, 2 only run, 1 never run \|$/m);
});

test('only a change that is proved, with no gap, is green', async () => {
  const five = { 'fee.js': files['fee.js'].replace('4', '5') };
  const blessed = { ...five, 'fee.test.js': files['fee.test.js'].replace('4)', '5)') };
  const changed = await review(files, blessed, { html: true });
  assert.match(answerOf(changed.html), /^doubt: The checks pass, but 1 test had to be changed/);
  assert.deepEqual(changed.places, ['note tests-changed fee.test.js:6']);
  const fixed = await review({ ...files, ...five }, files, { html: true });
  assert.deepEqual([answerOf(fixed.html), fixed.places], ['good: Nothing broke, and the tests prove the change.', []]);
});

const PLACED = {
  'a failing test': [
    { 'fee.js': files['fee.js'].replace('4', '5') },
    [],
    ['error check-failed fee.js:2', 'error check-failed fee.test.js:6'],
  ],
  'code that does not load': [{ 'fee.js': `// One.\n${files['fee.js']}(;\n` }, [], ['error check-failed fee.js:5']],
  'a hollow test': [
    { ...fix, ...tests("test('x', () => {\n  fee(30);\n});") },
    [],
    ['error hollow-tests fee.test.js:9'],
  ],
  'a waived reason': [tests("test('x', () => {});"), ['--waive', 'hollow-tests'], ['note hollow-tests fee.test.js:9']],
  'a level that prose cannot meet': [
    { 'README.md': '\nFees.\n' },
    ['--require', 'verified'],
    ['error level-unmet README.md:2'],
  ],
  'conflict markers': [{ 'a.txt': 'x\n<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' }, [], ['error unmerged a.txt:2']],
  'a function that no test enters': [
    { 'fee.js': `${files['fee.js']}export function spare() {\n  return 1;\n}\n` },
    ['--strict'],
    ['error not-entered fee.js:4', 'note never-ran fee.js:4'],
  ],
};
for (const [name, [change, args, expected]] of Object.entries(PLACED))
  test(`SARIF and an annotation place ${name}`, async () => {
    const { places, commands } = await review(files, change, { args });
    assert.deepEqual(places, expected);
    const annotated = commands.map((line) => /^::(\w+) file=(.*?),line=(\d+)/.exec(line).slice(1).join(' '));
    assert.deepEqual(
      annotated,
      expected.map((place) => place.replace(/ \S+ (.*):/, ' $1 ').replace(/^note/, 'notice')),
    );
  });

test('in a package, paths start at the repository, and a fingerprint outlasts a move', async () => {
  const inPackage = Object.fromEntries(Object.entries(files).map(([path, text]) => [`my app/${path}`, text]));
  const prints = [];
  for (const padding of ['', '\n\n']) {
    const cwd = join(committed(inPackage), 'my app');
    const { places, sarif, commands } = await review({}, tests(`${padding}test('x', () => {});`), { cwd });
    assert.deepEqual(places, [`error hollow-tests my%20app/fee.test.js:${9 + padding.length}`]);
    assert.match(commands[0], /^::error file=my app\/fee.test.js,/);
    prints.push(sarif.results[0].partialFingerprints.primaryLocationLineHash);
  }
  assert.equal(prints[0], prints[1]);
});

test('a test is found among others of the same title', async () => {
  const suite = (name) => `describe('${name}', () => {\n  it('works', () => {});\n});\n`;
  const root = folder({
    'test/a.test.js': suite('cart') + suite('tax'),
    'test/b.test.js': suite('fee'),
    'tests/test_a.py': 'def test_it():\n    pass\n',
    'tests/test_b.py': 'class TestX:\n    @mark\n    def test_it(self):\n        pass\n',
    'src/lib.rs': 'mod tests {\n    #[test]\n    fn light() {}\n}\n',
  });
  const locate = await openLocator([], createPaths(root), '');
  const found = locate({ tests: ['tax works', 'fee > works', 'tests/test_b.py::TestX::test_it[1]', 'tests::light'] });
  assert.deepEqual(
    found.map(({ path, line }) => `${path}:${line}`),
    ['test/a.test.js:5', 'test/b.test.js:2', 'tests/test_b.py:3', 'src/lib.rs:3'],
  );
});

test("the project's text stays text, and its secrets stay out", async () => {
  const { code, html, sarif, commands, summary, places } = await hostile();
  assert.equal(code, 1);
  assert.doesNotMatch(html, /<script|<img|\u202e/);
  assert.match(html, /&#60;script&#62;alert\(1\)/);
  assert.match(html, /\.env<.*credentials file.*A binary file/s);
  assert.doesNotMatch(html + summary + JSON.stringify(sarif), /k3Jx9Qm2Lp8Zr5Tv/);
  assert.deepEqual(places, ['error check-failed a%2C%20b%3A%20%3Cimg%20src%3Dx%3E%25.test.js:2']);
  assert.ok(sarif.results[0].message.text.includes('\\[x\\](https://example.com) {{0}}'));
  assert.equal(commands.length, 1);
  assert.match(commands[0], /^::error file=a%2C b%3A <img src=x>%25.test.js,line=2,.*##\\\[error\] 100%250A/);
});

test('a secret in the line that a reason quotes stays out too', async () => {
  const aware = `${files['fee.js']}if (process.env.NODE_TEST_CONTEXT) fee('k3Jx9Qm2Lp8Zr5Tv');\n`;
  const base = { ...files, '.env': 'TOKEN=k3Jx9Qm2Lp8Zr5Tv\n' };
  const { html, summary, sarif, commands, places } = await review(base, { 'fee.js': aware }, { html: true });
  assert.equal(places[0], 'error test-aware-code fee.js:4');
  assert.doesNotMatch(html + summary + JSON.stringify(sarif) + commands, /k3Jx9Qm2Lp8Zr5Tv/);
});

test('no text breaks out of an annotation or a cell', () => {
  const text = fc.string({ unit: fc.constantFrom(...'%:,#[|`\\ \n\r\x1b0Aa'), minLength: 1 });
  function holds(file, message) {
    const line = annotationCommand({ level: 'error', file, line: 1, endLine: 1, title: file, message }, printable);
    const [, name, shown] = /^::error file=([^:,]*),line=1,endLine=1,title=\1::(.*)$/.exec(line);
    const decoded = (value) => decodeURIComponent(value).replace(/\\+\[/g, '[');
    assert.deepEqual(
      [name, shown].map(decoded),
      [file, message].map((each) => printable(each).replace(/\\+\[/g, '[')),
    );
    assert.ok(!line.includes('##['));
    const [, ticks, body] = /^(`+) (.*) \1$/.exec(codeCell(message));
    assert.ok(!body.includes(ticks));
    assert.doesNotMatch(body, /(?<!\\)\||\\\\\|/);
  }
  fc.assert(fc.property(text, text, holds), { seed: 4, numRuns: 2000 });
});

test("SARIF fits the schema and GitHub's rules, and says so when nothing was judged", SCHEMAS, async () => {
  const [unjudged, wrong] = [join(folder(), 'a.sarif'), join(folder({ 'b.sarif': { runs: [] } }), 'b.sarif')];
  const { code } = await acuvo(['verify', '--base', 'nowhere', '--sarif', unjudged], { cwd: committed(files) });
  const [invocation] = JSON.parse(readFileSync(unjudged, 'utf8')).runs[0].invocations;
  assert.deepEqual([code, invocation.executionSuccessful], [2, false]);
  const waived = await review(files, PLACED['a waived reason'][0], { args: ['--waive', 'hollow-tests'] });
  assert.equal(waived.sarif.results[0].suppressions.length, 1);
  const runs = [await partlyTested(), await hostile(), waived];
  assert.equal(sarifFaults(unjudged, ...runs.map(({ sarifFile }) => sarifFile)), '');
  assert.match(sarifFaults(wrong), /'version' is a required property/);
  for (const { sarif } of runs) {
    const prints = sarif.results.map(({ partialFingerprints }) => partialFingerprints.primaryLocationLineHash);
    assert.equal(new Set(prints).size, sarif.results.length);
    for (const { ruleId, ruleIndex, locations } of sarif.results) {
      const { id, shortDescription, fullDescription, help } = sarif.tool.driver.rules[ruleIndex];
      assert.equal(id, ruleId);
      for (const { text } of [shortDescription, fullDescription, help]) assert.match(text, /^.{1,1024}$/);
      const { startLine, startColumn, endLine, endColumn } = locations[0].physicalLocation.region;
      assert.ok(endLine >= startLine && endColumn > startColumn);
    }
  }
});

test('an earlier report is no part of the change, and another file of that name is kept', async () => {
  const cwd = committed(files);
  const verify = (...args) => acuvo(['verify', '--base', 'HEAD', ...args], { cwd });
  for (const _ of ['first', 'again']) assert.equal((await verify('--html', 'r.html', '--sarif', 'r.sarif')).code, 3);
  assert.match(readFileSync(join(cwd, 'r.html'), 'utf8'), /There is no change/);

  const other = folder({ 'mine.html': 'mine' });
  const { stderr } = await verify('--html', join(other, 'mine.html'));
  assert.equal(readFileSync(join(/is now in (\S+)/.exec(stderr)[1], 'mine.html'), 'utf8'), 'mine');
});

test('a report that cannot be written is an error that names it', async () => {
  const cwd = committed(files);
  writeFiles(cwd, { 'README.md': 'Fees.\n' });
  for (const [args, code, message] of [
    [['--html', '.'], 64, /--html \. is a folder/],
    [['--html', 'a', '--sarif', './a'], 64, /each need their own file/],
    [['--sarif', 'fee.js/a'], 64, /--sarif fee.js\/a /],
    [['--sarif', '/dev/null'], 1, /--sarif \/dev\/null is not a regular file/],
  ]) {
    const run = await acuvo(['verify', '--base', 'HEAD', ...args], { cwd });
    assert.equal(run.code, code, run.stderr);
    assert.match(run.stderr, message);
  }
  assert.match((await acuvo(['verify', '--html', 'a'], { cwd })).stderr, /--html works only with acuvo verify --base/);
});

test('a very long diff is cut, and says so', async () => {
  const { html } = await review(files, { 'README.md': 'A line.\n'.repeat(3500) }, { html: true });
  assert.match(html, /Too long to show: 500 more lines/);
  assert.equal(answerOf(html), 'doubt: No check ran on this change.');
});

test('the page holds a screenshot of each page that was looked at, and passes --design', BROWSER, async () => {
  const shown = await review(files, { ...PARTLY_TESTED, 'shop.html': page('') }, { html: true });
  const [, png] = /<img src="data:image\/png;base64,([^"]+)" alt="Screenshot of shop.html">/.exec(shown.html);
  assert.equal(Buffer.from(png, 'base64').toString('latin1', 1, 4), 'PNG');
  assert.ok(!shown.stdout.includes(png.slice(0, 200)));
  for (const { out } of [shown, await hostile()]) {
    const { json } = await acuvo(['--design', 'index.html', '--json'], { cwd: out });
    assert.deepEqual([json.trustworthy, json.findings], [true, []]);
  }
});

test('line ends and a byte-order mark move no mark and no finding', async () => {
  const saved = (change) =>
    Object.fromEntries(
      Object.entries(change).map(([path, text]) => [
        path,
        path.endsWith('.js') ? `\ufeff${text.replaceAll('\n', '\r\n')}` : text,
      ]),
    );
  const [plain, { html, places }] = [
    await partlyTested(),
    await review(saved(files), saved(PARTLY_TESTED), { html: true }),
  ];
  assert.deepEqual([marksOf(html), places], [marksOf(plain.html), plain.places]);
  assert.doesNotMatch(html, /[\r␍]/);
});

test('where reach cannot be seen, no line is said to have run or not', async () => {
  const evaluates = tests(`${HEAVY}\nimport { readFileSync } from 'node:fs';\neval('readFileSync');`);
  const { html, summary } = await review(files, { ...PARTLY_TESTED, ...evaluates }, { html: true });
  assert.deepEqual(marksOf(html), { 3: 'only-run', 4: 'pinned', 6: 'only-run', 7: 'not-watched' });
  assert.match(summary, /\| 1 pinned, 2 only run, 1 not watched \|/);
});

test('the page holds a screenshot of a served app too', SERVING, async () => {
  const draws = (text) => `document.getElementById('root').textContent = '${text}';\n`;
  const { html } = await review(plainApp(draws('Shop')), { 'public/app.js': draws('New shop') }, { html: true });
  assert.match(html, /<img src="data:image\/png;base64,[^"]+" alt="Screenshot of \/">/);
});
