/** How soon a session's prompt appears in a pseudo-terminal. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bundlePath } from '../test/support/acuvo.js';
import { folder } from '../test/support/folder.js';
import { modelServer } from '../test/support/model-server.js';
import { node as project } from '../test/support/projects.js';
import { paired } from './measure.js';

/** Node has no pseudo-terminals. This prints the milliseconds until the prompt shows or the program ends. */
const TIMER = `
import os, pty, sys, time
started = time.perf_counter()
pid, fd = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
seen = b''
try:
    while '›'.encode() not in seen: seen += os.read(fd, 4096)
except OSError: pass
print((time.perf_counter() - started) * 1000, '›'.encode() in seen)
if '›'.encode() in seen:
    time.sleep(0.5)
    os.write(fd, b'\\x04')
os.waitpid(pid, 0)`;

export async function* prompt() {
  const server = await modelServer([]);
  const options = { cwd: folder(project.files), env: { PATH: process.env.PATH, HOME: folder(), TERM: 'xterm' } };
  const timed = (args, shows) => async () => {
    const { stdout } = await promisify(execFile)('python3', ['-c', TIMER, process.execPath, ...args], options);
    if (stdout.includes('True') !== shows) throw new Error('the prompt did not appear');
    return Number.parseFloat(stdout);
  };
  const session = timed([bundlePath, '--base-url', server.url, '--model', 'instant'], true);
  yield { measure: 'The prompt appears', atMost: 3, ...(await paired(session, timed(['-e', '0'], false))) };
  server.close();
}
