import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, node, read, run } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux, sideBySide } from './support/terminal.js';

const NOISY = `for (let n = 1; n <= 3000; n++) console.log('step ' + n + ' of many');
console.log('\\n\\x1b]0;title\\x07the real cause\\n    at main (noisy.cjs:2:1)');
process.exitCode = Number(process.argv[2]);`;
const FILES = { 'noisy.cjs': NOISY, 'a.txt': 'only in the file\n' };
const withBrowser = needs('tmux -V', 'chromium --version');
const onScreen = (term, text) => term.until(() => term.screen().includes(text), text);

describe('results on the screen', sideBySide, () => {
  test('comparisons leave no lines behind, and a long proof has a part to a line', needsTmux, async (t) => {
    const name = 'adds two whole numbers, whichever of the two of them is given first';
    const files = {
      ...node.files,
      'sum.test.js': node.files['sum.test.js'].replace(/test\('[^']*'/, `test('${name}'`),
    };
    const term = await session(t, files, [node.fix, 'Fixed.'], { columns: 100 });
    await term.say('fix it', 'VERIFIED');
    assert.match(term.all(), /VERIFIED {2}npm test: 1 passed *\n {2}proved by "adds two whole/);
    assert.doesNotMatch(term.all(), /compare|as it was before/);
  });

  test("a browser's long report shows its end once, and Ctrl-O opens the rest", withBrowser, async (t) => {
    const page = `<!doctype html><html lang="en"><title>Count</title><meta name="viewport" content="width=device-width">
<button onclick="shown.textContent = 'count ' + ++n">More</button><p id="shown"></p><script>let n = 0; missing();</script>`;
    const look = call('see_page', { path: 'index.html', steps: Array(12).fill('click More') });
    const term = await session(t, { 'index.html': page }, [look, 'Seen.']);
    await term.say('try the web page', 'Seen.');
    assert.equal(term.all().match(/missing is not defined/g).length, 1);
    assert.match(term.all(), /"count 12".*… · Ctrl-O shows all/s);
    assert.doesNotMatch(term.all(), /"count 2"/);
    term.keys('C-o');
    await onScreen(term, '"count 2"');
  });

  test("unittest's passes and rules do not crowd out a failure", needsTmux, async (t) => {
    const output = ['AssertionError: 1 != 0', '='.repeat(70), ...Array(20).fill('test_a (A.test_a) ... ok')].join('\n');
    const files = {
      'log.txt': output,
      'show.cjs': "console.log(require('fs').readFileSync('log.txt', 'utf8')); process.exit(1);",
    };
    const term = await session(t, files, [run('node show.cjs'), () => undefined]);
    await term.enter('run it');
    await term.sees(/│ AssertionError: 1 != 0\n +… 21 more lines/);
  });

  test("a built-in command names the user's own that it stands before", needsTmux, async (t) => {
    const term = await session(t, { '.claude/commands/diff.md': 'Explain the diff.' }, []);
    await term.say('/diff', 'This conversation has changed nothing.');
    assert.match(term.all(), /built-in \/diff\. \/skills diff runs \.claude\/commands\/diff\.md\./);
  });

  test('a failure shows its end, and Ctrl-O opens any result whole', needsTmux, async (t) => {
    const term = await session(t, FILES, [read('a.txt'), run('node noisy.cjs 1'), () => undefined]);
    term.keys('C-o');
    await term.sees('There is no result to open yet.');
    await term.enter('run it');
    await term.sees(/│ step 3000 of many\n +│ .*the real cause\n +… 2,?990 more lines · Ctrl-O shows all/);
    assert.doesNotMatch(term.all(), /step 1 of|only in the file/);
    term.type('a draft');
    await term.sees('› a draft');
    term.keys('C-o');
    await onScreen(term, 'step 1 of many');
    term.keys('PageDown');
    await onScreen(term, 'step 23 of many');
    term.keys('End');
    await onScreen(term, 'at main (noisy.cjs:2:1)');
    term.keys('Left');
    await onScreen(term, 'only in the file');
    term.keys('Escape');
    await onScreen(term, '› a draft');
    assert.match(term.screen(), /Esc to interrupt/);
    assert.doesNotMatch(term.all(), /step 1 of|Interrupted/);
  });

  for (const reporter of ['tap', 'spec']) {
    test(`the end of a failed test run has its cause (${reporter})`, needsTmux, async (t) => {
      const passing = "for (let n = 0; n < 20; n++) test('fine ' + n, () => {});";
      const files = { ...node.files, 'sum.test.js': node.files['sum.test.js'] + passing };
      const term = await session(t, files, [run(`node --test --test-reporter=${reporter}`), () => undefined]);
      await term.enter('test it');
      await term.sees('Ctrl-O shows all');
      assert.match(term.all(), /│ .*adds[\s\S]*│ +-1 !== 5/);
    });
  }

  test('a command that passes shows none of its output', needsTmux, async (t) => {
    const term = await session(t, FILES, [run('node noisy.cjs 0'), 'It ran.']);
    await term.say('run it', 'It ran.');
    assert.doesNotMatch(term.all(), /the real cause/);
  });

  test('what is printed while a result is open shows once it is closed', needsTmux, async (t) => {
    let reply;
    const held = new Promise((resolve) => {
      reply = resolve;
    });
    const term = await session(t, FILES, [read('a.txt'), () => held, 'Meanwhile.']);
    await term.enter('look');
    await term.until(() => term.requests.length === 2);
    term.keys('C-o');
    await onScreen(term, 'only in the file');
    reply(edit('a.txt', 'only', 'also'));
    await term.until(() => term.requests.length === 3);
    term.keys('q');
    await term.sees(/1 \+ also in the file[\s\S]*Meanwhile\./);
  });

  test('a dry run numbers its diff too', needsTmux, async (t) => {
    const term = await session(t, FILES, [edit('a.txt', 'only', 'also'), 'Done.'], { args: ['--dry-run'] });
    await term.say('change it', 'Done.');
    assert.match(term.all(), /1 - only in the file\n +1 \+ also in the file/);
    assert.doesNotMatch(term.all(), /@@/);
  });
});
