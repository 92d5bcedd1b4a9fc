import assert from 'node:assert/strict';
import { win32 } from 'node:path';
import { test } from 'node:test';
import { checksOutCrlf } from '../lib/git-line-ends.ts';
import { whenReadable, whenUnlocked } from '../lib/sys-locked.ts';
import { pathFrom } from '../lib/sys-path.ts';
import * as paths from '../lib/sys-platform-paths.ts';
import { systemError } from './support/foreign-disk.js';

const r = String.raw;

test('spellings that open one file fold to one text, except on Linux', () => {
  const alike = [
    ['.git', '.GIT', '.g\u200cit', '.gi\ufefft', '\u202a.git'],
    ['secrets', 'ſecrets', 'SECRETS'],
    ['caf\u00e9', 'cafe\u0301', 'CAF\u00c9'],
    ['key', '\u212aey'],
    ['straße', 'STRASSE', 'STRA\u1e9eE'],
    ['οδος/a', 'ΟΔΟΣ/a', 'οδοσ/a'],
  ];
  for (const names of alike) {
    const distinct = (platform) => new Set(names.map((name) => paths.foldedPath(name, platform))).size;
    assert.deepEqual(['darwin', 'win32', 'linux'].map(distinct), [1, 1, names.length], names[0]);
  }
  assert.notEqual(paths.foldedPath('cafe', 'darwin'), paths.foldedPath('café', 'darwin'));
});

test('folding any letter gives the same as folding its other cases and forms', () => {
  const fold = (text) => paths.foldedPath(text, 'darwin');
  for (let code = 0x20; code < 0x2200; code++) {
    const letter = String.fromCodePoint(code);
    for (const other of [fold(letter), letter.toLowerCase(), letter.toUpperCase(), letter.normalize('NFD')])
      assert.equal(fold(other), fold(letter), code.toString(16));
  }
});

test('a namespace is taken off a drive or a share, and a device is refused', () => {
  for (const [typed, plain, isRefused] of [
    [r`\\?\C:\App\a`, r`C:\App\a`, false],
    [r`\\.\c:\App\a`, r`c:\App\a`, false],
    ['//?/C:/App/a', 'C:/App/a', false],
    [r`\\?\UNC\host\share\a`, r`\\host\share\a`, true],
    [r`\\.\pipe\a`, r`\\.\pipe\a`, true],
    [r`\\.\C:`, r`\\.\C:`, true],
    [r`\\?\GLOBALROOT\Device\a`, r`\\?\GLOBALROOT\Device\a`, true],
  ]) {
    assert.equal(paths.withoutNamespace(typed, 'win32'), plain);
    assert.equal(paths.onAnotherShare(r`C:\App`, plain, 'win32'), isRefused, typed);
    assert.equal(paths.withoutNamespace(typed, 'linux'), typed);
  }
});

test('devices, streams and control characters are no names on Windows', () => {
  for (const name of ['CONIN$', 'conout$.txt', 'COM¹', 'nul .txt', 'a\tb', 'a::$DATA', '.git::$INDEX_ALLOCATION'])
    assert.equal(paths.misreadName(`src/${name}`, 'win32'), name);
  for (const name of ['com10', 'null.txt', 'a.nul', '😀', 'é'])
    assert.equal(paths.misreadName(name, 'win32'), undefined);
});

test('a mirrored path lies in the base, keeps its relations, and leads back', () => {
  const base = r`C:\Temp\copy`;
  const mirror = (path) => paths.mirroredPath(base, path, 'win32');
  const seen = new Set();
  for (const top of ['C:\\', 'D:\\', '\\\\host\\share\\']) {
    for (const rest of ['a', r`a\b c`, r`UNC\host\share\a`, r`C\a`]) {
      const path = top + rest;
      assert.match(mirror(path), /^C:\\Temp\\copy\\[^:]+$/);
      assert.equal(paths.unmirroredPath(base, mirror(path), 'win32'), path);
      assert.equal(win32.relative(mirror(top), mirror(path)), rest);
      seen.add(mirror(path));
    }
  }
  assert.equal(seen.size, 12);
  assert.equal(paths.unmirroredPath(base, r`D:\a`, 'win32'), r`D:\a`);
  assert.equal(paths.mirroredPath('/tmp/copy', '/a/b', 'darwin'), '/tmp/copy/a/b');
});

test('a folder is found in a text however it is spelled, and replaced in the same style', () => {
  const replaced = (platform, from, to, text) =>
    text.replace(paths.folderPattern(from, platform), (found) => paths.spelledLike(to, found, platform));
  for (const [text, expected] of [
    [r`c:\app\src;C:\App`, r`T:\x\src;T:\x`],
    [r`{'a': 'C:\\App\\src'}`, r`{'a': 'T:\\x\\src'}`],
    ['file:///C:/App/src', 'file:///T:/x/src'],
    [r`C:\Apple C:\App.old`, r`C:\Apple C:\App.old`],
  ])
    assert.equal(replaced('win32', r`C:\App`, r`T:\x`, text), expected);
  assert.equal(replaced('win32', r`\\h\s\a`, r`T:\x`, r`\\h\s\a\b "\\\\h\\s\\a"`), r`T:\x\b "T:\\x"`);
  const onMac = '/var/cafe\u0301/a:/private/var/CAF\u00c9:/x/var/caf\u00e9';
  assert.equal(replaced('darwin', '/private/var/caf\u00e9', '/t', onMac), '/t/a:/t:/x/var/caf\u00e9');
  assert.equal(
    replaced('linux', '/private/var/a', '/t', '/var/a /private/var/A /private/var/a'),
    '/var/a /private/var/A /t',
  );
});

test('shown paths have slashes, and drives have one spelling', () => {
  assert.equal(pathFrom(r`C:\App\sub`, r`c:\app\.acuvo\config.json`, 'win32'), '../.acuvo/config.json');
  assert.equal(pathFrom('/app', r`/app/a\b`, 'linux'), r`a\b`);
  const drives = ['/c/Users', '/src/a'].map((path) => paths.fromPosixDrive(path, 'win32'));
  assert.deepEqual(drives, ['C:/Users', '/src/a']);
  assert.deepEqual(['file:///c:/a', 'file:///c/a'].map(paths.withUpperDrive), ['file:///C:/a', 'file:///c/a']);
});

test('only a lock on Windows is waited for, and not for long', () => {
  for (const [platform, code, isRetried] of [
    ['win32', 'EBUSY', true],
    ['win32', 'EPERM', true],
    ['win32', 'EACCES', true],
    ['win32', 'ENOENT', false],
    ['linux', 'EBUSY', false],
    ['darwin', 'EPERM', false],
  ]) {
    let waited = 0;
    const wait = (ms) => {
      waited += ms;
    };
    const refuse = () => {
      throw systemError(code);
    };
    assert.throws(() => whenUnlocked(refuse, platform, wait), { code });
    assert.ok(isRetried ? waited > 1000 && waited < 3000 : waited === 0, `${platform} ${code}`);
  }
});

test('a read waits briefly for a lock on Windows, and never for a lack of rights', () => {
  function open(platform, code, refusalCount) {
    let waitCount = 0;
    const tryOpening = () => {
      if (waitCount < refusalCount) throw systemError(code);
      return 'opened';
    };
    return whenReadable(tryOpening, platform, () => waitCount++);
  }
  assert.equal(open('win32', 'EBUSY', 3), 'opened');
  assert.throws(() => open('win32', 'EBUSY', 6), { code: 'EBUSY' });
  assert.throws(() => open('win32', 'EPERM', 1), { code: 'EPERM' });
  assert.throws(() => open('linux', 'EBUSY', 1), { code: 'EBUSY' });
});

test('with no eol setting, a text file is checked out with CRLF only on Windows', () => {
  const converts = (text) =>
    ['win32', 'darwin'].map((each) => checksOutCrlf({ text }, { autocrlf: '', eol: '' }, each));
  assert.deepEqual(converts('auto'), [true, false]);
  assert.deepEqual(converts('unspecified'), [false, false]);
});
