/** Makes this process's disk behave as that of Windows or macOS for one test. Paths keep this machine's form. */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { fileTraits } from '../../lib/sys-platform-paths.ts';

/** The functions as they are, for a test's own looks at the disk. */
export const real = { ...fs };

const TAKE_A_PATH = ['lstat', 'stat', 'exists', 'open', 'readdir', 'readlink', 'unlink', 'rmdir', 'mkdir', 'chmod'];

export const systemError = (code) => Object.assign(new Error(`${code}: refused, by the test`), { code });

/** Replaces a function of `node:fs`. `wrapper` gets the earlier one first. */
export function wrap(t, name, wrapper) {
  const earlier = fs[name];
  fs[name] = (...args) => wrapper(earlier, ...args);
  syncBuiltinESMExports();
  t.after(() => {
    fs[name] = real[name];
    syncBuiltinESMExports();
  });
}

export function withTraits(t, traits) {
  const own = { ...fileTraits() };
  Object.assign(fileTraits(), traits);
  t.after(() => Object.assign(fileTraits(), own));
}

export const shortName = (name) => `${name.replaceAll('.', '').slice(0, 6).toUpperCase()}~1`;
const loosely = (name) => name.replaceAll('\u200c', '').normalize().toUpperCase();

function asStored(path) {
  if (typeof path !== 'string' || !isAbsolute(path) || path === '/') return path;
  const folder = asStored(dirname(path));
  const name = basename(path);
  const isFolder = real.existsSync(folder) && real.statSync(folder).isDirectory();
  const names = isFolder && !real.existsSync(join(folder, name)) ? real.readdirSync(folder) : [];
  return join(folder, names.find((each) => loosely(each) === loosely(name) || shortName(each) === name) ?? name);
}

/** A file opens under any case, either form of `é`, and its short name. */
export function looseDisk(t) {
  withTraits(t, { looseNames: true });
  for (const name of TAKE_A_PATH) wrap(t, `${name}Sync`, (call, path, ...rest) => call(asStored(path), ...rest));
  wrap(t, 'renameSync', (call, from, to) => {
    const isSameEntry = asStored(from) === asStored(to);
    return call(asStored(from), isSameEntry ? join(asStored(dirname(to)), basename(to)) : asStored(to));
  });
  const { native } = real.realpathSync;
  t.mock.method(fs.realpathSync, 'native', (path) => native(asStored(path)));
}

/** Symbolic links are refused, and junctions too unless they are allowed. */
export function withoutSymlinks(t, { junctions }) {
  withTraits(t, { hasSymlinks: false });
  wrap(t, 'symlinkSync', (call, target, path, type) => {
    if (type !== 'junction' || !junctions) throw systemError('EPERM');
    return call(target, path);
  });
}

/** A rename or a removal of a path fails while `isLocked` says so. Nothing is renamed over a folder. Nobody waits. */
export function lockingDisk(t, isLocked) {
  withTraits(t, { locksFiles: true });
  t.mock.method(Atomics, 'wait', () => 'timed-out');
  wrap(t, 'renameSync', (call, from, to) => {
    const old = from === to ? undefined : real.lstatSync(to, { throwIfNoEntry: false });
    if (old && (old.isDirectory() || (old.mode & 0o200) === 0)) throw systemError('EPERM');
    if (isLocked(from) || isLocked(to)) throw systemError('EBUSY');
    return call(from, to);
  });
  wrap(t, 'unlinkSync', (call, path) => {
    if (isLocked(String(path))) throw systemError('EBUSY');
    return call(path);
  });
}
