import assert from 'node:assert/strict';
import test from 'node:test';
import { within } from '../lib/sys-path.ts';
import {
  homeFolder,
  machineVariables,
  standardFolders,
  systemVariables,
  withOneSpelling,
  withUsualNames,
} from '../lib/sys-platform.ts';
import { pathsInArgument, topOfPath, withPathsAsMeant } from '../lib/sys-platform-arguments.ts';
import { misreadName, onAnotherShare } from '../lib/sys-platform-paths.ts';
import { descendantsIn, listeningIn } from '../lib/sys-platform-processes.ts';
import {
  browserCandidates,
  posixShell,
  preferredProgram,
  programCandidates,
  programSpelling,
} from '../lib/sys-platform-programs.ts';
import { editorCommand, invocationOf, ownShell } from '../lib/sys-platform-start.ts';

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
const start = (argv, platform = 'win32') => invocationOf({ argv, cwd: r`C:\app`, env }, disk, platform);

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

test("npm's own batch file is bypassed too, for the npm that the user has upgraded if there is one", () => {
  const script = r`node_modules\npm\bin\npm-cli.js`;
  const files = { 'C:\\node\\npm.cmd': `SET "NODE_EXE=node"\r\nSET "NPM_CLI_JS=%~dp0\\${script}"\r\n` };
  const own = { isProgram: (path) => path in files, textOf: (path) => files[path] };
  const command = { argv: ['npm', '"&'], cwd: 'C:\\', env: { PATH: r`C:\node`, APPDATA: r`C:\data` } };
  assert.deepEqual(invocationOf(command, own, 'win32').argv.slice(1), [`C:\\node\\${script}`, '"&']);
  files[`C:\\data\\npm\\${script}`] = '';
  assert.equal(invocationOf(command, own, 'win32').argv[1], `C:\\data\\npm\\${script}`);
});

test("the person's shell and editor", () => {
  const line = 'echo "a b" | more';
  for (const [platform, settings, wanted] of [
    ['linux', {}, ['sh', '-c', line]],
    ['darwin', { SHELL: '/bin/zsh' }, ['/bin/zsh', '-c', line]],
    ['win32', { SHELL: r`C:\Git\bin\sh.exe` }, [r`C:\Git\bin\sh.exe`, '-c', line]],
    ['win32', { ...env, SHELL: '/bin/bash' }, [...CMD, `"${line}"`]],
  ])
    assert.deepEqual(start(ownShell(line, settings, platform), platform).argv, wanted);
  assert.throws(() => start(ownShell('a\nb', env, 'win32')), /takes one line/);
  assert.deepEqual(start(editorCommand('code --wait', r`C:\A & B\m.md`, env, 'win32')).argv, [
    ...CMD,
    r`"code --wait "C:\A & B\m.md""`,
  ]);
});

test("a POSIX shell on Windows is Git's, and never the one that starts WSL", () => {
  const settings = { PATH: r`C:\Windows\System32;C:\Git\usr\bin;C:\Git\mingw64\bin;C:\Git\cmd` };
  const wsl = r`C:\Windows\System32\bash.exe`;
  const bare = r`C:\Git\usr\bin\bash.exe`;
  const wrapper = r`C:\Git\bin\bash.exe`;
  for (const [files, wanted] of [
    [[wsl], undefined],
    [[wsl, bare], bare],
    [[wsl, bare, wrapper, r`C:\Git\cmd\git.exe`], wrapper],
    [[wsl, bare, wrapper, r`C:\Git\mingw64\bin\git.exe`], wrapper],
  ])
    assert.equal(
      posixShell('bash', settings, (path) => files.includes(path), 'win32'),
      wanted,
    );
  assert.equal(
    posixShell('bash', {}, () => false, 'linux'),
    '/bin/sh',
  );
});

test("a real Python is preferred to the Microsoft Store's stand-in", () => {
  const names = { fallback: 'python', windowsNames: ['python', 'python3', 'py'] };
  const store = r`C:\Local\Microsoft\WindowsApps\python.exe`;
  for (const [platform, found, wanted] of [
    ['win32', { python: store, py: r`C:\Windows\py.exe` }, r`C:\Windows\py.exe`],
    ['win32', { python: r`C:\venv\python.exe`, python3: r`C:\msys\python3.exe` }, r`C:\venv\python.exe`],
    ['win32', { python: store }, store],
    ['linux', { python: '/a/python', python3: '/a/python3' }, '/a/python3'],
    ['linux', { python: '/a/python' }, '/a/python'],
  ])
    assert.equal(
      preferredProgram('python3', names, (name) => found[name], platform),
      wanted,
    );
});

test('a program is judged by one spelling', () => {
  const typed = ['NODE.EXE', r`Tools\Gradlew.Bat`, 'python3.12', 'a.cmd.exe'];
  assert.deepEqual(
    typed.map((each) => programSpelling(each, 'win32')),
    ['node', 'Tools/gradlew', 'python3.12', 'a.cmd'],
  );
  assert.deepEqual(
    typed.map((each) => programSpelling(each, 'linux')),
    typed,
  );
});

test('on Windows an unquoted backslash between names parts them', () => {
  const line = r`node .\test\*.js C:\a 'b\c' "d\e" f\ g \*.js`;
  assert.equal(withPathsAsMeant(line, 'win32'), r`node ./test/*.js C:/a 'b\c' "d\e" f\ g \*.js`);
  assert.equal(withPathsAsMeant(line, 'linux'), line);
});

test("a path is found in an argument under each of Windows' spellings", () => {
  for (const [arg, wanted] of [
    [r`--out=D:\new`, 'D:/new'],
    [r`-oD:\new`, 'D:/new'],
    [r`-I..\up`, '../up'],
    [r`/out:..\up`, '../up'],
    [r`src;D:lib`, 'D:lib'],
    ['D://a', 'D://a'],
    ['--import=file:///D:/a.js', 'D:/a.js'],
    ['file://host/share/a', '//host/share/a'],
    ['/d/Users', 'd:/Users'],
    ['/cygdrive/d/Users', 'd:/Users'],
    [r`a.\.env. `, 'a/.env'],
    ['.env::$DATA', '.env'],
  ])
    assert.ok(pathsInArgument(arg, 'win32').includes(wanted), `${arg}: ${pathsInArgument(arg, 'win32')}`);
  assert.deepEqual(pathsInArgument('https://example.com/../a', 'win32'), ['']);
  const paths = ['a/b', '/api/users', '/api/../etc/a', 'x:y', '//host/share', '/??/C:/a'];
  assert.deepEqual(
    paths.map((path) => topOfPath(path, 'win32')),
    [undefined, '/api', '/etc', 'x:/', undefined, undefined],
  );
  assert.deepEqual(
    paths.map((path) => topOfPath(path, 'linux')),
    [undefined, '/api', '/etc', undefined, '/host', '/??'],
  );
});

test('on Windows the case of a variable does not matter, and the home is USERPROFILE', () => {
  const given = { Path: 'a', acuvo_model: 'b', myToken: 'c', SystemRoot: 'd', HOME: '/h', USERPROFILE: r`C:\U` };
  const usual = withUsualNames(given, 'win32');
  assert.deepEqual([usual.PATH, usual.Path, usual.ACUVO_MODEL, usual.myToken], ['a', undefined, 'b', 'c']);
  assert.deepEqual(withOneSpelling({ CI: 'ours', ci: 'later' }, 'win32'), { ci: 'later' });
  assert.deepEqual(systemVariables(given, 'win32'), { SystemRoot: 'd', USERPROFILE: r`C:\U` });
  assert.deepEqual(machineVariables(given, 'win32'), { SystemRoot: 'd' });
  assert.equal(standardFolders({ HOME: '/h', XDG_CACHE_HOME: '/x' }, 'darwin').nativeCache, '/h/Library/Caches');
  assert.deepEqual([withUsualNames(given, 'linux'), systemVariables(given, 'linux')], [given, {}]);
  assert.deepEqual([homeFolder(given, 'win32'), homeFolder(given, 'darwin')], [r`C:\U`, '/h']);
  assert.deepEqual(
    ['win32', 'darwin', 'linux'].map((platform) => standardFolders(given, platform).cacheOf('tool')),
    [r`C:\U\AppData\Local\tool\Cache`, '/h/Library/Caches/tool', '/h/.cache/tool'],
  );
});

test('descendants on Windows are found without their root, but not those of an earlier holder of an id', () => {
  const since = Date.UTC(2026, 0, 1);
  const row = (pid, parent, ms) => `${pid} ${parent} ${(BigInt(since + ms) + 11644473600000n) * 10000n}\r\n`;
  const listing = [
    row(52, 44, 900),
    row(44, 40, 500),
    row(8, 40, -60_000),
    row(9, 8, 700),
    row(48, 44, 100),
    row(0, 0, 1),
  ];
  assert.deepEqual(descendantsIn(listing.join(''), 40, since), [44, 52]);
});

test("netstat's listening sockets are read in any language", () => {
  const rows = [
    '  TCP    0.0.0.0:3000       0.0.0.0:0          LISTENING       44',
    '  TCP    [::1]:5173         [::]:0             ABHÖREN         52',
    '  TCP    10.0.0.2:139       0.0.0.0:0          EN ÉCOUTE       4',
    '  TCP    127.0.0.1:3000     127.0.0.1:50000    ESTABLISHED     44',
    '  UDP    0.0.0.0:500        *:*                                60',
  ];
  assert.deepEqual(listeningIn(rows.join('\r\n')), [
    { host: '127.0.0.1', port: 3000, pid: 44 },
    { host: '[::1]', port: 5173, pid: 52 },
    { host: undefined, port: 139, pid: 4 },
  ]);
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
    ['win32', { 'PROGRAMFILES(X86)': r`C:\P` }, r`C:\P\Microsoft\Edge\Application\msedge.exe`],
  ])
    assert.ok(browserCandidates(settings, platform).includes(wanted), platform);
});
