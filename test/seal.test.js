import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { edit, node, run, write } from './support/projects.js';

const sealed = needs('bwrap --ro-bind / / --unshare-pid --unshare-net true');
const withCurl = needs('bwrap --ro-bind / / --unshare-pid --unshare-net true', 'curl --version');
const BY_SEAL = /The seal probably caused this/;
const KEY = 'q7Zk2Lw9Xv4Rt8Bn';

/** /tmp is replaced inside the sandbox, so homes and neighbours are kept anywhere else. */
const elsewhere = mkdtempSync('/var/tmp/acuvo-test-');
after(() => rmSync(elsewhere, { recursive: true, force: true }));

function repository(files, untracked = {}, cwd = folder()) {
  writeFiles(cwd, files);
  git(cwd, 'init', '-q');
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-qm', 'Start');
  writeFiles(cwd, untracked);
  return cwd;
}

const play = (cwd, steps, options) =>
  scripted({}, [...steps.map((step) => (typeof step === 'string' ? run(step) : step)), 'Done.'], { cwd, ...options });

async function listening(t, address) {
  const calls = [];
  const server = createServer((socket) => calls.push(socket.end('hello\n')));
  await new Promise((resolve) => server.listen(address, resolve));
  t.after(() => server.close());
  return { calls, port: server.address().port };
}

test('habitual commands run, and their failures are no verdict', sealed, async () => {
  const cwd = repository({ 'notes/a.txt': 'one\ntwo\n' });
  const commands = {
    'for f in notes/*; do echo "$f has $(wc -l < "$f")"; done': /notes\/a.txt has 2/,
    "cat > /tmp/probe.js <<'E'\nconsole.log(6 * 7); process.exit(3)\nE\nnode /tmp/probe.js": /42\n\[exit 3\]$/,
    'node /tmp/probe.js': /42\n\[exit 3\]$/,
    'node -e "process.exit(4)"': /^\[exit 4\]$/,
    'git log --format=%s && git status --short': /^Start\n\[exit 0\]$/,
    'bash -lc "cd notes && ls"': /^a.txt\n/,
    'no-such-program': /^bash: line 1: no-such-program: command not found|: line 1: no-such-program/,
    'grep -c nothing notes/a.txt': /^0\n\[exit 1\]$/,
  };
  const { results, code } = await play(cwd, Object.keys(commands));
  for (const [at, expected] of Object.values(commands).entries()) assert.match(results[at], expected);
  assert.equal(code, 0);
});

test('a sealed command reaches no port and no socket, and is told why', sealed, async (t) => {
  const path = join(elsewhere, 'database.sock');
  const port = await listening(t, { host: '127.0.0.1', port: 0 });
  const socket = await listening(t, { path });
  const reach = (to) => `node -e 'require("net").connect(${JSON.stringify(to)}).pipe(process.stdout)'`;
  const { results } = await play(folder(), [reach({ host: '127.0.0.1', port: port.port }), reach({ path })]);
  assert.match(results[0], /ECONNREFUSED[\s\S]*there is no network.*call_endpoint/);
  assert.match(results[1], /\[exit 1\]/);
  assert.deepEqual([port.calls.length, socket.calls.length], [0, 0]);
});

test('env and credential files are covered, and git does not take them for changed', sealed, async () => {
  const cwd = repository(
    { '.gitignore': '.env\n', 'api/.env.test': `TOKEN=${KEY}\n`, 'a.txt': 'a\n' },
    { '.env': `DB_PASSWORD=${KEY}\n` },
  );
  git(cwd, 'remote', 'add', 'origin', `https://me:${KEY}@example.com/r.git`);
  const { results } = await play(cwd, [
    'cat .env api/.env.test .git/config | rev',
    'echo b >> a.txt; git status --short; git diff --stat; git remote -v',
    'git show HEAD:api/.env.test | rev',
    'mv api moved; rm .env; cat moved/.env.test | rev',
    'set -u; . ./.env; echo "$DB_PASSWORD"',
    'node -e "process.env.NOTHING.length"',
  ]);
  assert.doesNotMatch(results.join(), new RegExp([...KEY].reverse().join('')));
  assert.match(results[0], /sedih ovucA/);
  assert.match(results[1], /^ M a.txt\n a.txt \| 1 \+\n 1 file changed.*\norigin\thttps:\/\/example.com\/r.git/);
  assert.match(results[2], /was not run: `api\/.env.test` is hidden/);
  assert.doesNotMatch(results[5], BY_SEAL);
  assert.match(results[4], /\.env, like every env and credential file, is hidden/);
  assert.equal(readFileSync(join(cwd, '.env'), 'utf8'), `DB_PASSWORD=${KEY}\n`);
});

test("the model's own script and snippets see no env file, and the project's script does", sealed, async () => {
  const peek = "console.log(require('fs').readFileSync('.env', 'utf8').includes('DB_PASSWORD'))";
  const cwd = folder({ '.env': `DB_PASSWORD=${KEY}\n`, 'own.cjs': `${peek};\n` });
  const { results } = await play(cwd, [
    edit('own.cjs', ';', ' // edited'),
    'node own.cjs',
    write('peek.cjs', peek),
    'node peek.cjs',
    write('test_peek.cjs', peek),
    'node test_peek.cjs',
    call('evaluate', { source: peek }),
  ]);
  assert.deepEqual(
    [1, 3, 5, 6].map((at) => /^(?:true|false)$/m.exec(results[at])?.[0]),
    ['true', 'false', 'false', 'false'],
  );
});

test("other projects and the user's files are out of sight, and toolchains are not", sealed, async () => {
  const home = mkdtempSync(join(elsewhere, 'home'));
  writeFiles(home, {
    '.zshrc': 'private',
    '.gitconfig': '[user]\nname = Me\n',
    '.toolchain/version': 'seven',
    'papers/tax.txt': 'private',
    'work/other/.env': 'private',
  });
  const cwd = repository({ 'a.txt': 'a\n' }, {}, join(home, 'work/mine'));
  const { results } = await play(
    cwd,
    [
      'cat ../other/.env',
      'cat ~/.zshrc ~/papers/tax.txt',
      'cat ~/.toolchain/version; git config user.name',
      'echo x > ~/new',
    ],
    { env: { HOME: home } },
  );
  assert.doesNotMatch(results.join(), /private/);
  for (const at of [0, 1]) assert.match(results[at], /other projects and the user's own files are hidden/);
  assert.match(results[2], /^sevenMe\n/);
  assert.match(results[3], /Read-only file system/);
});

test("a worktree sees its repository's history, and not the main checkout's env file", sealed, async () => {
  const around = mkdtempSync(join(elsewhere, 'work'));
  const main = repository({ 'a.txt': 'a\n' }, { '.env': 'private' }, join(around, 'main'));
  git(main, 'worktree', 'add', '-q', '../side');
  const options = { env: { OLDPWD: main } };
  const { results } = await play(join(around, 'side'), ['git log --format=%s; ls -A ../main'], options);
  assert.equal(results[0], 'Start\n.git\n[exit 0]');
});

test('git cannot show what denyPaths hides', sealed, async () => {
  const cwd = repository({
    '.acuvo/config.json': { denyPaths: ['plans'] },
    'plans/next.txt': 'takeover\n',
    'a.txt': 'a\n',
  });
  const { results } = await play(cwd, ['git log -p', 'grep -r takeover . ; git grep takeover HEAD']);
  assert.doesNotMatch(results.join(), /takeover/);
  assert.match(results[0], /its history is closed to the shell. Use git_status/);
});

test('whatever a sealed command destroys, a rewind brings back', sealed, async () => {
  const cwd = repository(
    { '.gitignore': 'data\nnode_modules\n*.db\n.state\nout\n*.out\n', 'src/a.txt': 'a\n' },
    {
      'data/2025/survey.csv': 'answers',
      'node_modules/left/index.js': 'installed',
      '.state/keys/x': 'state',
      'out/results.csv': 'results',
      'job-17.out': 'results',
      'small.db': 'rows',
      'large.db': 'r'.repeat(2_000_000),
      'src/deep/er/still/dev.db': 'rows',
      'nested/.git/HEAD': 'ref',
    },
  );
  const before = treeOf(cwd, ['.acuvo']);
  const { results } = await play(cwd, ['mv data kept; : > large.db; : > small.db', 'rm -rf ./* .state .git']);
  assert.match(results[0], /what a rewind could not bring back is read-only/);
  assert.equal(existsSync(join(cwd, 'src/a.txt')), false);
  assert.equal((await acuvo(['rewind', 'last'], { cwd })).code, 0);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
});

test('a file too large to save, and ignored files past the count of mounts, are safe too', sealed, async () => {
  const many = Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`samples/a/b/${n}.raw`, `${n}`]));
  const cwd = repository({ '.gitignore': '*.raw\n', 'a.txt': 'a\n' }, { ...many, 'film.mov': '' });
  truncateSync(join(cwd, 'film.mov'), 101_000_000);
  await play(cwd, ['rm -rf film.mov samples a.txt 2>/dev/null']);
  const left = ['film.mov', 'samples/a/b/0.raw', 'samples/a/b/399.raw', 'a.txt'].map((path) =>
    existsSync(join(cwd, path)),
  );
  assert.deepEqual(left, [true, true, true, false]);
});

test('build output, caches and what the run made itself can be removed', sealed, async () => {
  const cwd = repository(
    { '.gitignore': 'dist\nscratch\nnode_modules\n__pycache__\na.out\n' },
    { 'a.out': '\x7fELF', 'dist/a.js': '', '__pycache__/a.pyc': '', 'node_modules/.cache/a': '' },
  );
  const { results } = await play(cwd, [
    'mkdir scratch && echo x > scratch/a',
    'rm -r a.out dist __pycache__ scratch node_modules/.cache/a',
  ]);
  assert.deepEqual(results, ['[exit 0]', '[exit 0]']);
});

test('an ignored folder of results takes new ones, and keeps those that were there', sealed, async () => {
  const cwd = repository({ '.gitignore': 'out\n' }, { 'out/old.csv': 'old', 'out/run.log': 'log' });
  const { results } = await play(cwd, [
    'echo 1 > out/new.csv',
    'echo 2 > out/new.csv && cat out/new.csv',
    'mv out elsewhere; mv out/old.csv out/other.csv; : > out/run.log; rm -rf out',
  ]);
  assert.deepEqual(results.slice(0, 2), ['[exit 0]', '2\n[exit 0]']);
  assert.match(results[2], BY_SEAL);
  const kept = ['old.csv', 'run.log'].map((name) => readFileSync(join(cwd, 'out', name), 'utf8'));
  assert.deepEqual(kept, ['old', 'log']);
  assert.equal(existsSync(join(cwd, 'out/new.csv')), false);
});

test('a folder that holds ignored data stays where it is, and files still move in and out of it', sealed, async () => {
  const cwd = repository({ '.gitignore': 'app/data\n', 'app/a.txt': 'a' }, { 'app/data/x.csv': 'rows' });
  const { results, read } = await play(cwd, ['mv app web', 'git mv app/a.txt a.txt']);
  assert.match(results[0], BY_SEAL);
  assert.deepEqual([read('app/data/x.csv'), read('a.txt')], ['rows', 'a']);
});

test('a crash with no word is told that it ran sealed', sealed, async () => {
  const cwd = repository({ 'crash.sh': 'kill -SEGV $$\n' });
  const { results } = await play(cwd, ['sh crash.sh']);
  assert.match(results[0], /It ran sealed/);
});

test('git restores, moves and removes files, and says what to do in place of a commit or a stash', sealed, async () => {
  const cwd = repository(
    { 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n', 'd.txt': 'd\n' },
    { 'a.txt': 'x', 'b.txt': 'x' },
  );
  git(cwd, 'branch', 'other');
  const before = treeOf(join(cwd, '.git'));
  const { results } = await play(cwd, [
    'git checkout -- a.txt && git restore b.txt && git mv c.txt e.txt && git rm -q d.txt && cat *.txt',
    'git add -A && git commit -m x',
    'git stash 2>&1 | tail -3',
    'git checkout other',
  ]);
  assert.equal(results[0], 'a\nb\nc\n[exit 0]');
  for (const at of [1, 2, 3]) assert.match(results[at], /\.git is read-only. Commit with git_commit.*on: "original"/);
  assert.deepEqual(treeOf(join(cwd, '.git')), before);
});

test(
  'a command that only reads leaves no checkpoint, and what it prints is not taken for an error',
  sealed,
  async () => {
    const cwd = folder({ 'errors.txt': 'ECONNREFUSED, and Read-only file system\n' });
    const { results } = await play(cwd, ['cat errors.txt | head -1 && grep -q nothing errors.txt']);
    assert.doesNotMatch(results[0], /probably caused/);
    assert.equal(existsSync(join(cwd, '.acuvo/checkpoints')), false);
  },
);

const SERVER =
  "require('http').createServer((q, r) => r.end('page ' + q.url)).listen(process.argv.at(-1), '127.0.0.1')";

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

test("curl reaches the run's own servers, sealed or not, and no other", withCurl, async (t) => {
  const [first, second, foreign] = [await freePort(), await freePort(), await listening(t, { port: 0 })];
  const { results } = await play(folder({ 'server.cjs': SERVER }), [
    call('start_process', { command: `node server.cjs ${first}` }),
    call('start_process', { command: `node -e "${SERVER}" ${second} &` }),
    `curl -s localhost:${first}/a; echo; curl -s 127.0.0.1:${second}/b`,
    call('call_endpoint', { id: 'p2', path: '/c' }),
    `curl -s localhost:${foreign.port}`,
  ]);
  assert.doesNotMatch(results[0], /sealed/);
  assert.match(results[1], /It is sealed: it sees no env files/);
  assert.equal(results[2], 'page /a\npage /b\n[exit 0]');
  assert.match(results[3], /page \/c/);
  assert.match(results[4], /\[exit 7\]\n.*call_endpoint/);
  assert.equal(foreign.calls.length, 0);
});

test('a server that one command starts can be called by it, and ends with it', withCurl, async () => {
  const { results } = await play(folder({ 'server.cjs': SERVER }), [
    'node server.cjs 8123 & curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8123/a; kill $!',
    'node server.cjs 8123 &',
  ]);
  assert.match(results[0], /^page \/a\n\[exit 0\]$/);
  assert.match(results[1], /Use start_process/);
});

test('--no-shell, shell: false and allowShell: false keep the strict rules', sealed, async () => {
  const home = (name, settings) => ({ HOME: folder({ [`.acuvo/${name}`]: settings }) });
  const ways = [
    { args: ['--no-shell'] },
    { args: ['--no-shell', '--sandbox', 'off'] },
    { env: home('config.json', { shell: false }) },
    { env: home('policy.json', { allowShell: false }) },
  ];
  for (const way of ways) {
    const { results } = await play(folder(node.files), ['ls', 'npm test | tail'], way);
    for (const result of results) assert.match(result, /was not run/);
  }
});

test("a script that fails for the seal's sake is no failure of the work", sealed, async () => {
  const cwd = folder({ ...node.files, 'fetch.sh': "node -e \"require('net').connect(9, '127.0.0.1')\"\n" });
  const { results, json } = await play(cwd, [node.fix, 'bash fetch.sh']);
  assert.match(results[1], BY_SEAL);
  assert.equal(json.verdict, 'verified');
});
