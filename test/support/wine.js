/**
 * Runs the bundle on Windows' own build of Node, under Wine. Wine lacks two programs, which get stand-ins: `git` is this
 * machine's, reached over loopback, and PowerShell's list of processes is made from Wine's `wmic`.
 */
import { execFile, spawn, spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { bundlePath } from './acuvo.js';
import { folder, writeFiles } from './folder.js';
import { modelServer } from './model-server.js';
import { needs, toolPath } from './programs.js';

const TOOLS = toolPath('conda-windows');
export const needsWine = needs('which wine', `test -f ${TOOLS}/node/node.exe`, `test -f ${TOOLS}/python/python.exe`);

export const windowsPath = (path) => `Z:${path.replaceAll('/', '\\')}`;
const unixPath = (text) => text.replace(/Z:[\\/].*/is, (path) => path.slice(2).replaceAll('\\', '/'));

/** A batch file of the kind that npm makes for a package's program. */
export const shim = (script) => `@ECHO off\r\nnode "%~dp0\\${script}" %*\r\n`;

const gitClient = (
  port,
) => `const request = require('http').request({ host: '127.0.0.1', port: ${port}, method: 'POST' });
request.end(JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd(), env: process.env }));
request.on('response', async (response) => {
  const { code, stdout, stderr } = JSON.parse(Buffer.concat(await response.toArray()));
  process.stdout.write(Buffer.from(stdout, 'latin1'));
  process.stderr.write(Buffer.from(stderr, 'latin1'));
  process.exitCode = code;
});`;

/** Wine does not say when a process started, so all are given the present time. */
const PROCESS_LIST = `const listing = require('child_process').execFileSync('wmic', ['process', 'get', 'ParentProcessId,ProcessId']);
const ticks = (BigInt(Date.now()) + 11644473600000n) * 10000n;
for (const [, parent, pid] of String(listing).replaceAll('\\0', '').matchAll(/(\\d+) +(\\d+)/g))
  if (pid !== String(process.pid)) console.log(pid, parent, String(ticks));`;

/** Like Git for Windows, it prints absolute paths as `Z:/a/b`. */
async function serveGit() {
  const server = createServer(async (request, response) => {
    const { args, cwd, env } = JSON.parse(Buffer.concat(await request.toArray()));
    const own = Object.entries(env).filter(([name]) => /^(?:GIT|ACUVO)_/.test(name));
    const variables = Object.fromEntries(own.map(([name, value]) => [name, unixPath(value)]));
    const options = { cwd: unixPath(cwd), env: { PATH: process.env.PATH, ...variables }, encoding: 'latin1' };
    execFile('git', args.map(unixPath), options, (error, printed, stderr) => {
      const stdout = args.includes('rev-parse') ? printed.replace(/^\//gm, 'Z:/') : printed;
      response.end(JSON.stringify({ code: error?.code ?? 0, stdout, stderr }));
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server.unref().address().port;
}

/** Makes a Windows of its own, which lasts until `close`. */
export async function openWindows() {
  const prefix = folder();
  const tools = realpathSync(TOOLS);
  const bin = folder({ 'git.cmd': shim('git.cjs'), 'git.cjs': gitClient(await serveGit()) });
  const baseEnv = {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    HOME: folder(),
    WINEPREFIX: prefix,
    WINEDEBUG: '-all',
    // No installers of add-ons, and no entries in the desktop's menus.
    WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=',
    WINEPATH: [`${tools}/node`, `${tools}/python`, bin].map(windowsPath).join(';'),
  };
  const control = (program, ...args) => spawnSync(program, args, { env: baseEnv, stdio: 'ignore' });
  control('wineserver', '--persistent=60');
  control('wine', 'winecfg', '-v', 'win10');
  const powershell = join(prefix, 'drive_c/windows/system32/WindowsPowerShell/v1.0');
  rmSync(join(powershell, 'powershell.exe'));
  writeFiles(powershell, { 'powershell.cmd': shim('list.cjs'), 'list.cjs': PROCESS_LIST });

  const nodeCommand = (args) => ['wine', `${tools}/node/node.exe`, ...args];
  const envWith = (home = {}) => ({ ...baseEnv, ACUVO_HOME: windowsPath(folder(home)), ACUVO_EDIT_CHECK_MS: '0' });

  /** Node under Wine cannot write to a Unix pipe, so its output goes to files. `home` holds the user's settings. */
  function node(args, { cwd = folder(), home } = {}) {
    const files = [join(folder(), 'stdout'), join(folder(), 'stderr')];
    const descriptors = files.map((file) => openSync(file, 'w'));
    const [program, ...rest] = nodeCommand(args);
    const child = spawn(program, rest, { cwd, env: envWith(home), stdio: ['ignore', ...descriptors] });
    for (const descriptor of descriptors) closeSync(descriptor);
    const done = new Promise((resolve) => {
      child.on('exit', (code) => {
        const [stdout, stderr] = files.map((file) => readFileSync(file, 'utf8'));
        resolve({ code, stdout, stderr });
      });
    });
    return Object.assign(done, { child });
  }

  const acuvo = (args, options) => node([windowsPath(bundlePath), ...args], options);

  /** One `--json` run, with the model playing `steps`. `results` is every tool result that the model was sent. */
  async function scripted(cwd, steps, { onStart, ...options } = {}) {
    const server = await modelServer([...steps, 'Done.']);
    const running = acuvo(['--base-url', server.url, '--model', 'scripted', '--json', 'go'], { cwd, ...options });
    onStart?.(running.child);
    const run = await running;
    server.close();
    const messages = server.requests.at(-1)?.body.messages ?? [];
    const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    return { ...run, system: messages[0]?.content, results };
  }

  return {
    node,
    acuvo,
    scripted,
    /** The arguments of `inTerminal`. Wine's console does not act on escape codes, so the session is a plain one. */
    inTerminal: (args, cwd) => [
      { command: nodeCommand([windowsPath(bundlePath), ...args]) },
      { cwd, env: { ...envWith(), TERM: 'dumb' } },
    ],
    close() {
      control('wineserver', '--kill');
      control('wineserver', '--wait');
    },
  };
}
