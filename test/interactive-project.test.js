import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { listedCommands } from '../lib/cli-slash-init.ts';
import { git } from './support/programs.js';
import { edit, node, write } from './support/projects.js';
import { repository, save, subject } from './support/repositories.js';
import { session } from './support/session.js';
import { needsTmux, sideBySide } from './support/terminal.js';

/** Stands for a type check: it finds a fault that the tests do not. */
const TYPES = `if (require('fs').readFileSync('sum.js', 'utf8').includes('mistyped')) {
  console.log('sum.js(1,1): error TS2322: mistyped');
  process.exit(2);
}`;
const withScripts = (scripts) => ({
  ...node.files,
  'types.cjs': TYPES,
  'package.json': { ...node.files['package.json'], scripts: { test: 'node --test', ...scripts } },
});
const checksAfter = (term, typed) =>
  term
    .all()
    .split(`› ${typed}`)
    .at(-1)
    .match(/(?<=check )npm.*?(?= {2})/g) ?? [];

describe('/commit', sideBySide, () => {
  test('runs nothing again that has passed on these very files', needsTmux, async (t) => {
    const cwd = repository(node.files);
    const term = await session(t, {}, [node.fix, 'Fixed.'], { cwd });
    await term.say('fix sum', '✔ VERIFIED');
    await term.say('/commit Add', 'Committed "sum.js"');
    assert.deepEqual(checksAfter(term, '/commit'), []);
  });

  test('checks an edit that the person made since, and Enter commits nothing', needsTmux, async (t) => {
    const cwd = repository(withScripts({ typecheck: 'node types.cjs' }));
    const term = await session(t, {}, [node.fix, 'Fixed.'], { cwd });
    await term.say('fix sum', '✔ VERIFIED');
    writeFileSync(join(cwd, 'sum.js'), `${term.read('sum.js')}// mistyped\n`);
    await term.enter('/commit Add');
    await term.answer('Commit them anyway?', 'Enter');
    await term.sees('Nothing was committed.');
    assert.deepEqual(checksAfter(term, '/commit'), ['npm test', 'npm run typecheck']);
    assert.match(term.all(), /error TS2322[\s\S]*not verified:\n +`npm run typecheck` fails/);
    assert.equal(subject(cwd), 'saved');
    await term.idle();
    await term.enter('/commit Add');
    await term.answer('Commit them anyway?', '2');
    await term.sees('Committed "sum.js"');
    assert.equal(subject(cwd), 'Add');
  });

  test('builds a package that has no type check, beside one that has', needsTmux, async (t) => {
    const cwd = repository({
      'a/package.json': { name: 'a', scripts: { typecheck: 'node -v', build: 'node -v' } },
      'b/package.json': { name: 'b', scripts: { build: 'node types.cjs' } },
      'b/types.cjs': TYPES,
    });
    const both = { calls: [...write('a/sum.js', '1;\n').calls, ...write('b/sum.js', '1;\n').calls] };
    const term = await session(t, {}, [both, 'Written.'], { cwd });
    await term.say('write both', '/undo takes them back.');
    writeFileSync(join(cwd, 'b/sum.js'), '// mistyped\n');
    await term.enter('/commit Add');
    await term.answer('Commit them anyway?');
    assert.match(term.all(), /not verified:\n +`cd b && npm run build` fails/);
  });

  test('asks once where nothing can check and the message is drafted', needsTmux, async (t) => {
    const term = await session(t, {}, [write('a.js', '1;\n'), 'One.', 'Count'], { cwd: repository() });
    await term.say('write code', 'One.');
    await term.enter('/commit');
    await term.answer('Commit "a.js"?', 'Enter');
    await term.sees('Committed "a.js"');
    assert.match(term.all(), /No test or build has run on "a\.js"/);
    assert.doesNotMatch(term.all(), /anyway/);
  });

  test('warns of code that nothing checks, but not of prose', needsTmux, async (t) => {
    const cwd = repository();
    const term = await session(t, {}, [write('README.md', 'Hi\n'), 'One.', write('a.js', '1;\n'), 'Two.'], { cwd });
    await term.say('write prose', 'One.');
    await term.say('/commit Greet', 'Committed "README.md"');
    await term.say('write code', 'Two.');
    await term.enter('/commit Count');
    await term.answer('Commit them anyway?');
    assert.match(term.all(), /No test or build has run on "a\.js"/);
  });
});

describe('/init', sideBySide, () => {
  const files = { ...withScripts({ lint: 'node gone.cjs', deploy: 'node deploy.cjs' }), 'sum.test.js': '' };
  const drafted = (...commands) =>
    write('AGENTS.md', `# Sum\n\n## Commands\n\n${commands.map((each) => `- \`${each}\`\n`).join('')}`);

  test('hands back a command that fails, and runs none that is no check', needsTmux, async (t) => {
    const deploy = { 'deploy.cjs': "require('fs').writeFileSync('deployed', '')" };
    const steps = [drafted('npm test', 'npm run lint', 'npm run deploy'), 'Drafted.', drafted('npm test'), 'Mended.'];
    const term = await session(t, { ...files, ...deploy }, steps);
    await term.say('/init', 'Every command under Commands in AGENTS.md passes.');
    assert.match(term.heard(), /`npm run lint` fails:[\s\S]*gone\.cjs[\s\S]*`npm run deploy` was not run/);
    assert.equal(existsSync(join(term.cwd, 'deployed')), false);
    assert.doesNotMatch(term.all(), /FAILED/);
  });

  test('names a failing command that stays, and any other file that changed', needsTmux, async (t) => {
    const term = await session(t, files, [drafted('npm run lint'), node.fix, 'It is fine.']);
    await term.say('/init', 'These changed too, and were not checked: "sum.js".');
    assert.match(term.all(), /AGENTS\.md lists a command that does not pass: `npm run lint` fails/);
    assert.doesNotMatch(term.all(), /Every command under/);
  });

  test('finds the commands in lists, tables, blocks and subsections of their section', () => {
    const lines = [
      '- `npm start`',
      '## Commands',
      '1. Test: `npm test`, not `jest`',
      '### Style',
      '| lint | `npm run lint` |',
      '```sh',
      '# types',
      '$ npx tsc  # slow',
      '```',
      '## Running',
      '- `npm run dev`',
    ];
    assert.deepEqual(listedCommands(lines.join('\r\n')), ['npm test', 'npm run lint', 'npx tsc']);
  });
});

describe('/review', sideBySide, () => {
  test('sends what is uncommitted, new files too and no env file, and can change nothing', needsTmux, async (t) => {
    const cwd = repository({ 'a.txt': 'one\n' });
    const steps = [edit('a.txt', 'two', 'x'), 'One fault.', edit('a.txt', 'two', 'three'), 'Mended.'];
    const term = await session(t, {}, steps, { cwd });
    await term.say('/review', 'There are no changes to review.');
    for (const [path, text] of Object.entries({ 'a.txt': 'two\n', 'new.txt': 'fresh\n', '.env': 'HUE=mauve\n' }))
      writeFileSync(join(cwd, path), text);
    await term.say('/review the spelling', 'One fault.');
    for (const sent of [/-one\n\+two/, /\+fresh/, /looked at most: the spelling/]) assert.match(term.heard(), sent);
    assert.doesNotMatch(term.heard(), /mauve/);
    assert.equal(term.read('a.txt'), 'two\n');
    await term.say('mend it', 'Mended.');
    assert.equal(term.read('a.txt'), 'three\n');
  });

  test('with a ref, sends what the branch has changed since it left that', needsTmux, async (t) => {
    const cwd = repository();
    git(cwd, 'checkout', '-b', 'trunk');
    git(cwd, 'branch', 'work');
    save(cwd, { 'theirs.txt': 'later on trunk\n' });
    git(cwd, 'checkout', 'work');
    save(cwd, { 'ours.txt': 'on the branch\n' });
    const term = await session(t, {}, ['No fault.'], { cwd });
    await term.say('/review trunk', 'No fault.');
    assert.match(term.heard(), /\+on the branch/);
    assert.doesNotMatch(term.heard(), /later on trunk/);
  });
});
