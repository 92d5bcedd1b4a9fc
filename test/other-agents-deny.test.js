import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { read, run, write } from './support/projects.js';
import { GIT, repository, SANDBOX } from './support/repositories.js';

const denying = (...deny) => ({ permissions: { deny } });
const SETTINGS = '.claude/settings.json';
const sent = ({ requests }) => requests.at(-1).raw;

/** The first kind is hidden from every program, and the others only from the model's own. */
const DENIED = [
  ['Read(./conf/**)', 'conf/live.json'],
  ['Read(dist/**)', 'dist/app.js'],
  ['Read(package-lock.json)', 'package-lock.json'],
  ['Read(**/node_modules/**)', 'node_modules/x/index.js'],
];

for (const [rule, path] of DENIED) {
  for (const sandbox of ['on', 'off']) {
    test(`${rule} holds for every way of reading, with the sandbox ${sandbox}`, SANDBOX, async () => {
      const files = { [SETTINGS]: denying(rule), [path]: '"mark canary"\n', 'open.txt': 'mark sparrow\n' };
      const cwd = repository({ ...files, 'package.json': {}, 'CLAUDE.md': `@${path}` });
      symlinkSync(path, join(cwd, 'link'));
      const commands = [`cat ${path}`, 'cat link', 'grep -r mark .', 'cat *.json */* */*/*; true', 'git log -p'];
      const scripts = [`node -p "fs.readFileSync('${path}', 'utf8')"`, 'node peek.cjs'];
      const steps = [
        { calls: [path, 'link'].map((name) => ['read_file', { path: name }]) },
        call('search_text', { pattern: 'mark' }),
        write('peek.cjs', `console.log(require('fs').readFileSync('${path}', 'utf8'))`),
        ...[...commands, `git show HEAD:${path}`, ...(sandbox === 'on' ? scripts : [])].map((text) => run(text)),
        'Done.',
      ];
      const result = await scripted({}, steps, { cwd, args: ['--sandbox', sandbox], task: `see @${path} @link` });
      assert.match(result.results[0], /guarded by Claude Code's settings/);
      assert.match(result.results[2], /sparrow/);
      assert.deepEqual(
        result.results.filter((text) => text.includes('canary')),
        [],
      );
      assert.doesNotMatch(sent(result), /canary/);
    });
  }
}

test("the project's tests still find the packages, the build and the env file that rules deny", SANDBOX, async () => {
  const check = "require('x'); require('./dist/a'); require('fs').readFileSync('.env'); console.log(6 * 7)";
  const cwd = repository({
    [SETTINGS]: denying('Read(node_modules/**)', 'Read(dist/**)', 'Read(./.env)', 'Read(./.env.*)'),
    '.gitignore': 'node_modules\ndist\n.env\n',
    'package.json': { scripts: { test: 'node check.cjs' } },
    'check.cjs': check,
    'node_modules/x/index.js': '',
    'dist/a.js': '',
    '.env': 'A=1',
    '.env.example': 'A=',
  });
  const steps = ['npm test', 'npm test 2>&1 | tail -3', 'git log --oneline | wc -l', 'node -e "require(\'x\')"'];
  const { results } = await scripted({}, [...steps.map((step) => run(step)), 'Done.'], { cwd });
  assert.match(results[0], /\b42\b/);
  assert.match(results[1], /\b42\b/);
  assert.doesNotMatch(results[2], /not a git repository/);
  assert.match(results[3], /a deny rule in Claude Code's settings hides node_modules/);
});

test('each form of a rule starts where Claude Code starts it', GIT, async () => {
  const outcomes = {
    'top/a': false,
    'deep/top/a': true,
    'deep/keys/a': false,
    'deep/a.sql': false,
    'one/two/a': false,
    'deep/one/two/a': true,
    'absolute/a': false,
    'mine/a': true,
    'local/a': false,
  };
  const cwd = repository({
    ...Object.fromEntries(Object.keys(outcomes).map((path) => [path, 'text'])),
    [SETTINGS]: denying('Read(/top/**)', 'Read(keys/**)', 'Read(*.sql)', 'Read(one/two/**)'),
    '.claude/settings.local.json': '\ufeff{\r\n// mine\r\n"permissions": { "deny": ["Read(local/a)",] } }',
  });
  const HOME = folder({ [SETTINGS]: denying(`Read(/${cwd}/absolute/**)`, 'Read(/mine/**)') });
  const calls = Object.keys(outcomes).map((path) => ['read_file', { path }]);
  const { results } = await scripted({}, [{ calls }, 'Done.'], { cwd, env: { HOME } });
  const opened = Object.keys(outcomes).map((path, at) => [path, results[at].startsWith('1\ttext')]);
  assert.deepEqual(Object.fromEntries(opened), outcomes);
});

test(
  "the repository's rules hold in a package, and the user's hold for a file outside the workspace",
  GIT,
  async () => {
    const top = repository({
      [SETTINGS]: denying('Read(/web/keys/**)', 'Read(/api/**)'),
      'web/keys/a': 'canary',
      'api/a': 'canary',
    });
    const outside = folder({ 'a.txt': 'canary' });
    const own = { 'tax/a.txt': 'canary', 'open.txt': 'sparrow' };
    const HOME = folder({ ...own, [SETTINGS]: denying('Read(~/tax/*.txt)', `Read(/${outside}/**)`) });
    const task = `see @${HOME}/tax/a.txt @${outside}/a.txt @../api/a @${HOME}/open.txt`;
    const result = await scripted({}, [read('keys/a'), 'Done.'], { cwd: join(top, 'web'), env: { HOME }, task });
    assert.match(sent(result), /sparrow/);
    assert.doesNotMatch(sent(result), /canary/);
  },
);

test('the model can change neither what an Edit rule guards nor the rules', SANDBOX, async () => {
  const files = { [SETTINGS]: denying('Edit(/yarn.lock)'), 'yarn.lock': 'kept' };
  const steps = [read('yarn.lock'), write('yarn.lock', 'x'), run(`echo x > yarn.lock; echo {} > ${SETTINGS}`), 'Done.'];
  const result = await scripted({}, steps, { cwd: repository(files) });
  assert.match(result.results[0], /kept/);
  assert.deepEqual([result.read('yarn.lock'), JSON.parse(result.read(SETTINGS))], ['kept', files[SETTINGS]]);
});

test('broken settings stop the run only if they hold deny rules', async () => {
  const guarded = await scripted({ [SETTINGS]: '{ "permissions": { "deny": ["Read(a)" }' }, ['Done.']);
  assert.deepEqual([guarded.code, guarded.requests.length], [2, 0]);
  assert.match(guarded.stderr, /settings\.json.*deny rules cannot be obeyed/s);
  const plain = await scripted({ [SETTINGS]: '{ "model": ' }, ['Done.']);
  assert.equal(plain.code, 0);
  assert.match(plain.stderr, /Not used: \.claude\/settings\.json/);
});
