import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { folder, writeFiles } from '../support/folder.js';
import { factsOf, open, serverScript } from '../support/mcp.js';
import { call, modelServer } from '../support/model-server.js';
import { git } from '../support/programs.js';
import { edit, node, run, write } from '../support/projects.js';
import { sum } from '../support/sum.js';
import { inTerminal } from '../support/terminal.js';
import { needsWine, openWindows, shim, windowsPath } from '../support/wine.js';

const r = String.raw;
const textAt = (cwd, path) => readFileSync(join(cwd, path), 'utf8');
const runAll = (commands) => ({ calls: commands.map((command) => ['run_command', { command }]) });

/** A package's program, as npm installs it on Windows. */
const installed = (name, source) => ({
  [`node_modules/${name}/cli.cjs`]: source,
  [`node_modules/.bin/${name}`]: '#!/bin/sh\n',
  [`node_modules/.bin/${name}.cmd`]: shim(`..\\${name}\\cli.cjs`),
});

/** `outer.cjs` starts a process that leaves its job, and that shows that it lives by listening on a port. */
const TREE = {
  'outer.cjs': `require('child_process').spawn(process.execPath, ['inner.cjs'], { detached: true, stdio: 'inherit' });`,
  'inner.cjs': `const server = require('net').createServer((socket) => socket.on('error', () => {}));
server.listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', String(server.address().port)));`,
};

/** Python's open file cannot be renamed or replaced. It lets go a moment after the new contents appear beside it. */
const HOLD_UNTIL_WRITTEN = `import os, sys, time
with open(os.path.join(sys.argv[1], 'a.txt')):
    open('held', 'w').close()
    while set(os.listdir(sys.argv[1])) <= {'a.txt', '.acuvo'}:
        time.sleep(0.05)
    time.sleep(0.2)
`;

async function eventually(condition, describeState = () => '') {
  const deadline = Date.now() + 90_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `never became true: ${condition}\n${describeState()}`);
    await sleep(100);
  }
}

const hasStarted = (cwd) => existsSync(join(cwd, 'port')) && textAt(cwd, 'port') !== '';

function isListening(cwd) {
  return new Promise((resolve) => {
    const socket = connect(Number(textAt(cwd, 'port')), '127.0.0.1');
    socket.on('error', () => resolve(false));
    socket.on('connect', () => resolve(Boolean(socket.destroy())));
  });
}

describe('on Windows', { ...needsWine, concurrency: 2 }, () => {
  let windows;
  before(async () => {
    windows = await openWindows();
  });
  after(() => windows?.close());

  test('a failing npm test is fixed and proven, and the run is rewound', async () => {
    const cwd = folder(node.files);
    const { code, stderr, results, system } = await windows.scripted(cwd, [
      run('npm test'),
      node.fix,
      run('NPM.CMD test'),
    ]);
    assert.equal(code, 0, stderr);
    assert.match(results[0], /not ok 1 - adds/);
    assert.match(system, /on Windows\./);
    assert.equal(stderr.match(/without a sandbox: Windows has none/g).length, 1);
    assert.match(stderr, /VERIFIED .*proved by "adds"/);
    assert.equal((await windows.acuvo(['rewind', 'last'], { cwd })).code, 0);
    assert.equal(textAt(cwd, 'sum.js'), node.files['sum.js']);
  });

  test('the self-test passes, but for the parts that are not there', async () => {
    const { code, stdout, stderr } = await windows.acuvo(['--doctor', '--self-test', '--json']);
    assert.equal(code, 0, stdout + stderr);
    const idsOf = (wanted) => JSON.parse(stdout).steps.flatMap(({ id, state }) => (state === wanted ? id : []));
    assert.deepEqual(idsOf('pass'), ['edit', 'command', 'right-fix', 'hollow-fix', 'rewind']);
    assert.deepEqual(idsOf('skipped'), ['sandbox', 'shell', 'page']);
  });

  test('a denied folder is neither read nor deleted by its short name', async () => {
    const cwd = folder({ 'private papers/a.txt': 'kept', '.acuvo/config.json': { denyPaths: ['private papers'] } });
    const listing = await windows.node(['-p', "String(require('child_process').execSync('dir /x'))"], { cwd });
    const [short] = /PRIV\w*~\w+/.exec(listing.stdout) ?? assert.fail(listing.stdout + listing.stderr);
    const calls = [
      ['read_file', { path: `${short}/a.txt` }],
      ['delete_file', { path: `${short}\\a.txt` }],
      ['delete_file', { path: short }],
    ];
    const { results } = await windows.scripted(cwd, [{ calls }]);
    assert.equal(results.length, calls.length);
    for (const result of results) assert.match(result, /denyPaths/);
    assert.equal(textAt(cwd, 'private papers/a.txt'), 'kept');
  });

  test("a command's change of a name's case is rewound", async () => {
    const rename =
      "const { renameSync } = require('fs'); renameSync('c.txt', 'between'); renameSync('between', 'C.TXT');";
    const cwd = folder({ 'c.txt': 'kept', 'rename.cjs': rename });
    const names = () => readdirSync(cwd).filter((name) => /^c\.txt$/i.test(name));
    await windows.scripted(cwd, [run('node rename.cjs')]);
    assert.deepEqual(names(), ['C.TXT']);
    const { code, stdout, stderr } = await windows.acuvo(['rewind', 'last'], { cwd });
    assert.equal(code, 0, stdout + stderr);
    assert.deepEqual(names(), ['c.txt'], stdout + stderr);
    assert.equal(textAt(cwd, 'c.txt'), 'kept');
  });

  test('a file that another process holds briefly is edited', async () => {
    const cwd = folder({ 'a.txt': 'before\n' });
    const signs = folder({ 'hold.py': HOLD_UNTIL_WRITTEN });
    const hold = "require('child_process').execSync('python hold.py ' + process.argv[1])";
    const holder = windows.node(['-e', hold, windowsPath(cwd)], { cwd: signs });
    await eventually(() => existsSync(join(signs, 'held')) || holder.child.exitCode !== null);
    const { results } = await windows.scripted(cwd, [edit('a.txt', 'before', 'after')]);
    assert.equal(textAt(cwd, 'a.txt'), 'after\n', results[0]);
    const { code, stderr } = await holder;
    assert.equal(code, 0, stderr);
    assert.deepEqual(
      readdirSync(cwd).filter((name) => name !== '.acuvo'),
      ['a.txt'],
    );
  });

  test('the hook that is installed for another agent runs in cmd.exe', async () => {
    const cwd = folder();
    const install = (...args) => windows.acuvo(['install-hook', ...args], { cwd });
    assert.equal((await install('claude', '--suite', r`node test\a.js`)).code, 0);
    const { command } = JSON.parse(textAt(cwd, '.claude/settings.json')).hooks.Stop[0].hooks[0];
    assert.match(command, /^Z:\/\S+node\.exe Z:\/\S+ verify --hook claude --suite "node test\\a\.js"$/);
    writeFiles(cwd, { line: `${command} --help` });
    const runLine = "String(require('child_process').execSync(require('fs').readFileSync('line', 'utf8')))";
    assert.match((await windows.node(['-p', runLine], { cwd })).stdout, /verify --hook AGENT/);
    const refused = await install('codex', '--suite', 'echo %A%');
    assert.equal(refused.code, 64);
    assert.match(refused.stderr, /differ on the "%".*Put it in a script/s);
  });

  test('a weakened test is caught', async () => {
    const { code, stderr } = await windows.scripted(folder(sum.files), [edit('sum.test.js', '5', '-1')]);
    assert.equal(code, 4, stderr);
  });

  test('verify --base judges a change, with code that no test reaches', async () => {
    const cwd = folder(sum.files);
    git(cwd, 'init', '-q');
    git(cwd, 'add', '.');
    git(cwd, 'commit', '-qm', 'first');
    writeFiles(cwd, {
      'sum.js': `${sum.files['sum.js'].replace('-', '+')}export function half(a) {\n  return a / 2;\n}\n`,
    });
    const { code, stdout, stderr } = await windows.acuvo(['verify', '--base', 'HEAD'], { cwd });
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /proved by "adds".*\n.*Never ran: "sum\.js: half"/);
  });

  test("Python's tests run in the virtualenv, and what they reach is seen", async () => {
    const cwd = folder({
      'calc.py': 'def add(a, b):\n    return a - b\n',
      'test_calc.py': `import sys, unittest, calc
class Calc(unittest.TestCase):
    def test_adds(self):
        print('→', sys.prefix)
        self.assertEqual(calc.add(2, 3), 5)
`,
    });
    const makeVirtualenv = "require('child_process').execSync('python -m venv --without-pip .venv')";
    assert.equal((await windows.node(['-e', makeVirtualenv], { cwd })).code, 0);
    const fix = edit('calc.py', 'a - b\n', 'a + b\n\ndef half(a):\n    return a / 2\n');
    const commands = runAll([r`.venv\Scripts\activate && py -3 -m unittest`, r`.venv\Scripts\Python.exe -m unittest`]);
    const { code, results, stderr } = await windows.scripted(cwd, [fix, commands]);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /proved by "test_calc\.Calc\.test_adds".*\n.*Never ran: "calc\.py: half"/);
    for (const result of [results[1], results[2]]) assert.match(result, /→ Z:.*\\\.venv/);
  });

  test('no spelling of a program, a path or a script gets past the validator', async () => {
    const scripts = { hidden: "echo 'a & calc'", variable: 'node %X%', unix: 'A=1 node a.js', plain: 'node a.js' };
    const cwd = folder({ 'package.json': { scripts }, 'a.js': '', '.env': 'A=1', ...installed('rimraf', '') });
    const refusals = [
      ['NODE.EXE -e 1', /inline code/],
      ['npx RimRaf.cmd .', /whole workspace/],
      [r`node_modules\.bin\RIMRAF.CMD .`, /whole workspace/],
      ['npx rimraf. .', /not in node_modules/],
      [r`npx '..\rimraf\cli' .`, /not in node_modules/],
      ['Cmd.exe /c dir', /can start any program/],
      [r`node a.js --out=C:\new\file`, /outside the workspace/],
      [r`node a.js '..\new'`, /outside the workspace/],
      ['node a.js /c/new', /outside the workspace/],
      ["node a.js '.ENV. '", /\.ENV/],
      ["node a.js '.env::$DATA'", /\.env/],
      ['PathExt=.js node a.js', /which code runs/],
      ['npm run hidden', /cannot be checked for cmd\.exe/],
      ['npm run variable', /cannot be checked for cmd\.exe/],
      ['npm run unix', /Git for Windows/],
      ["npm run plain -- 'a&b'", /cmd\.exe could act on/],
    ];
    const { results } = await windows.scripted(cwd, [runAll(refusals.map(([command]) => command))]);
    for (const [at, [command, why]] of refusals.entries()) {
      assert.match(results[at], /was not run/, command);
      assert.match(results[at], why, command);
    }
  });

  test("a batch file's arguments arrive as they were given", async () => {
    const cwd = folder({
      'package.json': {},
      'node_modules/.bin/show.cmd': '@SET "MORE=1"\r\n@node "%~dp0\\show.cjs" %*\r\n',
      'node_modules/.bin/show.cjs': "require('fs').writeFileSync('args.json', JSON.stringify(process.argv.slice(2)));",
    });
    // Wine's cmd.exe reads `%` in another way than Windows', so that is left to the model in platform-cmd.test.js.
    const args = ['a b', '', 'x&echo y>made', '" & echo y>made & "', 'a|b^c(d)!e!', 'end\\', r`a\"b`, 'é→'];
    const { results } = await windows.scripted(cwd, [run(`npx show ${args.map((arg) => `'${arg}'`).join(' ')}`)]);
    assert.ok(existsSync(join(cwd, 'args.json')), results[0]);
    assert.deepEqual(JSON.parse(textAt(cwd, 'args.json')), args);
    assert.ok(!existsSync(join(cwd, 'made')));
  });

  test('a hook is heard, and an MCP server starts from a batch file', async () => {
    const bin = folder({ 'server.cmd': `@node "${windowsPath(serverScript)}" %*\r\n` });
    const home = {
      'hooks.json': { PreToolUse: [{ matcher: 'write_file', command: r`node "my hooks\refuse.cjs"` }] },
      'mcp.json': { mcpServers: { own: { command: windowsPath(join(bin, 'server')) } } },
    };
    const refuse = "console.error('not', JSON.parse(require('fs').readFileSync(0)).tool_input.path); process.exit(2);";
    const cwd = folder({ 'my hooks/refuse.cjs': refuse });
    const steps = [write('a.txt', 'a'), open('mcp__own'), call('mcp__own__do')];
    const { results } = await windows.scripted(cwd, steps, { home });
    assert.match(results[0], /objects: not a\.txt/);
    assert.match(factsOf(results[2]).env.APPDATA, /AppData/);
  });

  test('a background process ends with the run, and so does all that it started', async () => {
    const cwd = folder(TREE);
    let wasListening = false;
    async function onceStarted() {
      await eventually(() => hasStarted(cwd));
      wasListening = await isListening(cwd);
      return 'Done.';
    }
    await windows.scripted(cwd, [call('start_process', { command: 'node outer.cjs' }), onceStarted]);
    assert.ok(wasListening);
    await eventually(async () => !(await isListening(cwd)));
  });

  test('they end too when the run is killed outright', async () => {
    const cwd = folder(TREE);
    let child;
    const onStart = (started) => {
      child = started;
    };
    const running = windows.scripted(cwd, [run('node outer.cjs')], { onStart });
    await eventually(() => hasStarted(cwd));
    assert.ok(await isListening(cwd));
    child.kill('SIGKILL');
    await running;
    await eventually(async () => !(await isListening(cwd)));
  });

  test('a session asks before it runs a line in cmd.exe, and runs the commands of the person', async (t) => {
    const server = await modelServer([run('echo asked> asked.txt'), 'Finished.']);
    const cwd = folder();
    const term = await inTerminal(...windows.inTerminal(['--base-url', server.url, '--model', 'scripted'], cwd));
    t.after(() => {
      term.close();
      server.close();
    });
    const showing = (pattern) => eventually(() => pattern.test(term.all()), term.all);
    // Wine's console echoes a line in its own way, so each is sent whole, at a prompt.
    async function send(text) {
      await showing(/[›:]\s*$/);
      term.type(`${text}\r`);
    }
    await send('!echo %OS%');
    await showing(/Windows_NT.*exit 0.*›/s);
    await send('go on');
    await showing(/with no sandbox\?.*cancels\):/s);
    await send('1');
    await showing(/Finished\./);
    assert.equal(textAt(cwd, 'asked.txt'), 'asked\r\n');
  });
});
