import assert from 'node:assert/strict';
import test from 'node:test';
import { readingOf } from '../lib/eco-other-readers.ts';
import { scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { git } from './support/programs.js';
import { run } from './support/projects.js';

const KEY = 'q7Zk2Lw9Xv4Rt8Bn';

function repository(files) {
  const cwd = folder({ 'a.txt': 'pear\napple\n', 'b c.txt': '$(touch x)\n', ...files });
  git(cwd, 'init', '-q');
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-qm', 'Start');
  return cwd;
}

async function unconfined(cwd, commands) {
  const calls = commands.flatMap((command) => run(command).calls);
  const { results } = await scripted({}, [{ calls }, 'Done.'], { cwd, args: ['--sandbox', 'off'] });
  return results;
}

test('with no sandbox, readers and pipes work', async () => {
  const commands = {
    'cat a.txt | sort | head -1': 'apple',
    'ls *.txt | wc -l': '2',
    'cat b*': '$(touch x)',
    "grep -rn -A1 '/etc' . 2>/dev/null | wc -l": '0',
    "sed -n '2,3p' a.txt": 'apple',
    "sed 's/p/b/g' a.txt | tail -1": 'abble',
    'git log --oneline --format=%s | cat': 'Start',
    'git branch --show-current': 'main',
    'ls missing 2>&1 | wc -l': '1',
    'node print.js | tr a-z A-Z': 'PRINTED',
  };
  const results = await unconfined(repository({ 'print.js': "console.log('printed')" }), Object.keys(commands));
  assert.deepEqual(
    results.map((result) => result.split('\n')[0]),
    Object.values(commands),
  );
});

const WRITERS = [
  ...['sort -o x a.txt', 'sort -nro x a.txt', 'sort --out=x a.txt', 'sort --compress=sh a.txt', 'uniq a.txt x'],
  ...[
    'sed -i s/a/b/ a.txt',
    'sed -n "w x" a.txt',
    'sed s/a/b/e a.txt',
    'sed "s/a/b/w x" a.txt',
    'sed -n 1p -e "w x" a.txt',
  ],
  ...['sed "s/[/]/e;#/" a.txt', 'sed 1r/etc/passwd a.txt'],
  ...['find . -delete', 'find . -exec touch x +', 'find . -fprint x', 'rg --pre touch a', 'tree -o x', 'file -C'],
  ...['git diff --output=x', 'git log --outp=x', 'git show --ext-diff', 'git grep -Otouch a', 'git branch x'],
  ...[
    'git branch -D main',
    'git tag x',
    'git stash',
    'git stash drop',
    'git remote add x y',
    'git diff --no-index . ..',
  ],
];

test('each option that writes or starts a program is named', () => {
  for (const command of WRITERS) {
    const argv = command.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
    assert.match(String(readingOf(argv)), /could write, start a program/, command);
  }
});

test('with no sandbox, nothing that writes, starts a program or leaves the workspace is run', async () => {
  const cwd = repository({ '.env': `TOKEN=${KEY}\n` });
  const before = treeOf(cwd, ['.acuvo']);
  const commands = [
    ...WRITERS,
    ...[
      'cat a.txt | sh',
      'cat a.txt | tee x',
      'cat a.txt | node print.js',
      'cat a.txt > x',
      'ls; touch x',
      'ls | xargs rm',
    ],
    ...[
      'git -c core.pager=touch log',
      'git commit -m x',
      'GIT_EXTERNAL_DIFF=touch git diff',
      'perl -e 1 | cat',
      'cat $HOME/x',
    ],
    ...[
      'cat .env',
      'cat .en*',
      'grep -f .env a.txt',
      'grep -e . .env',
      'git show HEAD:.env',
      'ls ..',
      'cat /etc/passwd',
    ],
  ];
  const results = await unconfined(cwd, commands);
  for (const [at, command] of commands.entries()) assert.match(results[at], /was not run/, command);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
});

test('with no sandbox, a search passes over env files, and is refused where denyPaths hides anything', async () => {
  const [searched] = await unconfined(repository({ 'api/.env': `TOKEN=${KEY}\n`, 'x.js': 'TOKEN' }), [
    'grep -r --include=* TOKEN . | cut -c1-20',
  ]);
  assert.equal(searched, './x.js:TOKEN\n[exit 0]');
  const denied = repository({ '.acuvo/config.json': { denyPaths: ['plans'] }, 'plans/a': 'takeover' });
  for (const result of await unconfined(denied, ['grep -r take .', 'git log -p', 'git show']))
    assert.match(result, /could show what denyPaths hides/);
});
