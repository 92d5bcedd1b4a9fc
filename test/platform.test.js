import assert from 'node:assert/strict';
import test from 'node:test';
import { browserCandidates } from '../lib/page-find.ts';
import { within } from '../lib/sys-path.ts';
import { invocationOf, ownShell, programCandidates, scriptShell, treeEnding } from '../lib/sys-platform.ts';
import { misreadName, onAnotherShare } from '../lib/sys-platform-paths.ts';

const r = String.raw;
const env = { Path: r`.;tools;"C:\Program Files\nodejs";C:\Git\cmd`, SYSTEMROOT: r`D:\Win`, PATHEXT: '.EXE;.JS;.CMD' };
const NODEJS = r`C:\Program Files\nodejs`;
const CMD = [r`D:\Win\System32\cmd.exe`, '/d', '/e:on', '/v:off', '/s', '/c'];
const shim = (program, script) =>
  `SET dp0=%~dp0\r\nSET "_prog=%dp0%\\${program}.exe"\r\nSET "_prog=${program}"\r\n"%_prog%"  "%dp0%\\${script}" %*\r\n`;
const FILES = {
  [`${NODEJS}\\node.exe`]: '',
  [`${NODEJS}\\npm`]: '#!/bin/sh',
  [`${NODEJS}\\npm.cmd`]: 'SET "NODE_EXE=node"\r\n"%NODE_EXE%" "%NPM_CLI_JS%" %*',
  [`${NODEJS}\\npx.cmd`]: 'SET "NODE_EXE=node"\r\n"%NODE_EXE%" "%NPX_CLI_JS%" %*',
  [`${NODEJS}\\pnpm.cmd`]: r`node  "%~dp0\node_modules\corepack\dist\pnpm.js" %*`,
  'C:\\app\\node_modules\\.bin\\mcp.cmd': shim('node', r`..\mcp\index.js`),
  'C:\\app\\py.cmd': shim('python', 'tool.py'),
  'C:\\app\\linked.cmd': `@SET "NODE_PATH=C:\\store"\r\nnode  "%~dp0\\x.js" %*`,
  'C:\\app\\git.exe': '',
  'C:\\Git\\bin\\sh.exe': '',
};
const disk = { isProgram: (path) => path in FILES, textOf: (path) => FILES[path] };
const start = (argv, platform = 'win32') => invocationOf({ argv, cwd: r`C:\app`, env }, platform, disk);

test('a name is looked for in the absolute folders of PATH, on Windows with each ending that can start', () => {
  for (const platform of ['linux', 'darwin'])
    assert.deepEqual(programCandidates('npm', { PATH: '.:/a::bin:/b', Path: '/c' }, platform), ['/a/npm', '/b/npm']);
  for (const [name, settings, wanted] of [
    ['npm', env, [`${NODEJS}\\npm.exe`, `${NODEJS}\\npm.cmd`, r`C:\Git\cmd\npm.exe`, r`C:\Git\cmd\npm.cmd`]],
    ['npm.CMD', { PATH: r`C:\a` }, [r`C:\a\npm.CMD`]],
    ['py3.12', { PATH: r`C:\a` }, ['com', 'exe', 'bat', 'cmd'].map((ending) => `C:\\a\\py3.12.${ending}`)],
  ])
    assert.deepEqual(programCandidates(name, settings, 'win32'), wanted);
});

test('on Windows a plain Node shim is bypassed, and any other batch file goes through cmd.exe', () => {
  for (const platform of ['linux', 'darwin']) assert.deepEqual(start(['npm', 'a&b'], platform).argv, ['npm', 'a&b']);
  for (const [argv, wanted] of [
    ['node', [`${NODEJS}\\node.exe`]],
    ['pnpm', [process.execPath, `${NODEJS}\\node_modules\\corepack\\dist\\pnpm.js`]],
    ['node_modules/.bin/mcp', [process.execPath, r`C:\app\node_modules\mcp\index.js`]],
  ])
    assert.deepEqual(start([argv, 'a\n&b']), { argv: [...wanted, 'a\n&b'] });
  for (const [name, file] of [
    ['npm', `${NODEJS}\\npm.cmd`],
    ['npx', `${NODEJS}\\npx.cmd`],
    ['./py', r`C:\app\py.cmd`],
    ['./linked', r`C:\app\linked.cmd`],
  ])
    assert.deepEqual(start([name, 'test']), { argv: [...CMD, `""${file}" test"`], verbatim: true });
  assert.throws(() => start(['git']), { code: 'ENOENT' });
  assert.throws(() => start(['npm', 'a\nb']), /npm\.cmd is a batch file.*line break/);
});

test("a batch file's arguments stay text", () => {
  for (const [word, wanted] of [
    ['@scope/pkg@1.2', '@scope/pkg@1.2'],
    ['', '""'],
    ['a b|c^(d)!e!', '"a b|c^(d)!e!"'],
    ['--x=1,2', '"--x=1,2"'],
    ['" & echo "', '""" & echo """'],
    ['C:\\a b\\', r`"C:\a b\\"`],
    [r`a\"b`, r`"a\\""b"`],
    ['%PATH%', '"%%cd:~,%PATH%%cd:~,%"'],
  ])
    assert.equal(start(['npm', word]).argv.at(-1), `""${NODEJS}\\npm.cmd" ${wanted}"`);
});

test("the person's shell, and the one for package scripts", () => {
  const line = 'echo "a b" | more';
  for (const [platform, settings, wanted] of [
    ['linux', {}, ['sh', '-c', line]],
    ['darwin', { SHELL: '/bin/zsh' }, ['/bin/zsh', '-c', line]],
    ['win32', { SHELL: r`C:\Git\bin\sh.exe` }, [r`C:\Git\bin\sh.exe`, '-c', line]],
    ['win32', { ...env, SHELL: '/bin/bash' }, [...CMD, `"${line}"`]],
  ])
    assert.deepEqual(
      invocationOf({ ...ownShell(line, settings, platform), cwd: 'C:\\', env }, platform, disk).argv,
      wanted,
    );
  assert.deepEqual(
    ['linux', 'darwin', 'win32'].map((platform) => scriptShell(env, platform, disk.isProgram)),
    ['/bin/sh', '/bin/sh', r`C:\Git\bin\sh.exe`],
  );
});

test('a tree is ended by its group, or on Windows by taskkill while its first process lives', () => {
  const tree = { pid: 40, strays: new Set([44]), env };
  for (const platform of ['linux', 'darwin'])
    assert.deepEqual(treeEnding({ ...tree, exited: true }, platform), { ids: [-40, 44] });
  assert.deepEqual(treeEnding(tree, 'win32'), {
    ids: [],
    command: [r`D:\Win\System32\taskkill.exe`, '/pid', '40', '/t', '/f'],
  });
  assert.deepEqual(treeEnding({ ...tree, exited: true }, 'win32'), { ids: [] });
});

test('case, drive letters and shares decide what is inside the workspace', () => {
  for (const [platform, root, path, wanted] of [
    ['linux', '/app', r`/app/a\b`, r`a\b`],
    ['linux', '/app', '/App/a', undefined],
    ['darwin', '/Users/a', '/Users/a/..b/c', '..b/c'],
    ['darwin', '/Users/a', '/Users/ab', undefined],
    ['win32', r`C:\App`, r`c:\app\Src\a.js`, 'Src/a.js'],
    ['win32', r`C:\App`, 'c:/APP', ''],
    ['win32', r`C:\App`, r`C:\App2\a`, undefined],
    ['win32', r`C:\App`, r`D:\App\a`, undefined],
    ['win32', r`C:\App`, r`\\host\share\App`, undefined],
  ])
    assert.equal(within(root, path, platform), wanted, path);
  assert.equal(onAnotherShare(r`C:\App`, r`\\host\share\a`, 'win32'), true);
  assert.equal(onAnotherShare(r`\\HOST\share\app`, r`\\host\share\app\a`, 'win32'), false);
  assert.equal(onAnotherShare('/app', '//app/a', 'linux'), false);
});

test('names that Windows reads as something else are refused only there', () => {
  for (const name of ['.npmrc::$DATA', '.git.', '.git ', 'NUL', 'com1.txt', 'a?']) {
    const found = ['linux', 'darwin', 'win32'].map((platform) => misreadName(`src/${name}/a`, platform));
    assert.deepEqual(found, [undefined, undefined, name]);
  }
  for (const path of ['', 'src/console.js', '.github/a b.yml']) assert.equal(misreadName(path, 'win32'), undefined);
});

test("a browser installed for one user is among each platform's places", () => {
  for (const [platform, settings, wanted] of [
    ['linux', {}, 'chromium'],
    ['darwin', { HOME: '/Users/a' }, '/Users/a/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'],
    ['win32', { LOCALAPPDATA: r`C:\L` }, r`C:\L\Google\Chrome\Application\chrome.exe`],
  ])
    assert.ok(browserCandidates(platform, settings).includes(wanted), platform);
});
