import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import test from 'node:test';
import { promisify } from 'node:util';
import { bundlePath } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { needs } from './support/programs.js';

/** Closes the program's terminal once it has shown a text, and prints how it ended: a signal as a negative number. */
const HANG_UP = `
import os, pty, sys
pid, fd = pty.fork()
if pid == 0: os.execv(sys.argv[2], sys.argv[2:])
seen = b''
while sys.argv[1].encode() not in seen: seen += os.read(fd, 4096)
os.close(fd)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`;

test('closing the terminal ends a session or a run with an exit code, not a crash', needs('python3 -V'), async (t) => {
  const server = await modelServer([() => {}]);
  t.after(server.close);
  for (const [shown, ...task] of [['scripted · '], ['thinking', 'a task']]) {
    const argv = [process.execPath, bundlePath, '--base-url', server.url, '--model', 'scripted', ...task];
    const env = { PATH: process.env.PATH, HOME: folder(), TERM: 'xterm', LANG: 'C.UTF-8' };
    const { stdout } = await promisify(execFile)('python3', ['-c', HANG_UP, shown, ...argv], { cwd: folder(), env });
    // The code depends on which is noticed first: the end of input, a failed write or SIGHUP.
    assert.match(stdout, /^(?:0|1|143)\n$/);
  }
});
