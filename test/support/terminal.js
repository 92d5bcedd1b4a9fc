/** Runs the bundle, or any command, in a real pseudo-terminal: a tmux of its own, on a private socket. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { folder } from './folder.js';
import { needs } from './programs.js';

export const needsTmux = needs('tmux -V');

const CONFIG = 'set -g status off\nset -g history-limit 50000\nset -g escape-time 0\nset -g default-terminal screen\n';
/** The shell outlives the command, to note how it left the terminal and to keep the screen there to be read. */
const WRAPPER = `trap : INT; at=$1; shift; "$@"; code=$?; stty -a >"$at/stty"; echo $code >"$at/code"; exec sleep 600`;
const PATIENCE_MS = 30_000;
/** Longer than the gaps within a pasted line. */
const PASTE_GAP_MS = 50;

const open = new Set();
// First, while the sockets' folders are still there.
process.prependListener('exit', () => {
  for (const close of open) close();
});

/** The path of terminal-program.js, built so that plain Node runs it. */
export async function sessionProgram() {
  const outfile = join(folder(), 'session.mjs');
  const entryPoints = [fileURLToPath(new URL('terminal-program.js', import.meta.url))];
  await (await import('esbuild')).build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  return outfile;
}

const isRunning = (session) => /^[^Z\s]/m.test(spawnSync('ps', ['-o', 'stat=', '-s', session]).stdout ?? '');

async function argvOf(what) {
  if (what.command) return typeof what.command === 'string' ? ['sh', '-c', what.command] : what.command;
  return [process.execPath, (await import('./acuvo.js')).bundlePath, ...what];
}

/**
 * `what` is the bundle's arguments, or `{ command }`: an argument list, or a line for `sh`. The environment is empty but
 * for `PATH`, a throw-away `HOME`, `TERM`, `LANG` and `env`.
 */
export async function inTerminal(what, { cwd = folder(), env = {}, columns = 80, rows = 24 } = {}) {
  const at = folder({ config: CONFIG });
  const base = { PATH: process.env.PATH, LANG: 'C.UTF-8' };
  const socket = ['-u', '-S', join(at, 's'), '-f', join(at, 'config')];
  const tmux = (...args) =>
    execFileSync('tmux', [...socket, ...args], { env: base, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });
  const variables = Object.entries({ ...base, HOME: folder(), TERM: 'xterm-256color', ...env });
  const argv = ['env', '-i', ...variables.map(([name, value]) => `${name}=${value}`), ...(await argvOf(what))];
  // Through a file, since tmux would read an argument that ends in a semicolon as its own.
  const quoted = [at, ...argv].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  writeFileSync(join(at, 'run'), `set -- ${quoted}\n${WRAPPER}\n`);
  tmux('new-session', '-d', '-x', String(columns), '-y', String(rows), '-c', cwd, 'sh', join(at, 'run'));

  const capture = (...flags) =>
    tmux('capture-pane', '-p', ...flags)
      .replace(/ +$/gm, '')
      .trimEnd();
  const ask = (format) => tmux('display-message', '-p', format).trim();
  const session = ask('#{pane_pid}');
  const noted = (name) => (existsSync(join(at, name)) ? readFileSync(join(at, name), 'utf8') : '');
  const send = (text, ...flags) => {
    writeFileSync(join(at, 'buffer'), text);
    tmux('load-buffer', join(at, 'buffer'), ';', 'paste-buffer', '-d', ...flags);
  };

  /** Waits for a condition, and shows the screen if it never holds. */
  async function until(condition, wanted = condition) {
    for (const started = Date.now(); !condition(); await sleep(15)) {
      if (Date.now() - started > PATIENCE_MS) throw new Error(`never saw ${wanted} in:\n${term.all().slice(-4000)}`);
    }
  }

  const term = {
    cwd,
    until,
    /** Sends the bytes as they are, in one go. Wait until they show before `keys('Enter')`, or they count as a paste. */
    type: (text) => send(text, '-r'),
    keys: (...names) => void tmux('send-keys', ...names),
    /** As a terminal pastes: line breaks become carriage returns, and markers are sent if the program asked for them. */
    paste: (text, { bracketed = true } = {}) => send(text, ...(bracketed ? ['-p'] : [])),
    /**
     * Types a message and presses Enter. Text on either side of an Enter would make it part of a paste, so this waits
     * until the text has been read before it, and until the Enter has been read after it.
     */
    async enter(text) {
      const end = text.replace(/\s/g, '').slice(-10);
      const isTyped = () => capture('-E', String(term.cursor().y)).replace(/\s/g, '').endsWith(end);
      const before = JSON.stringify([term.cursor(), term.screen()]);
      term.type(text);
      await until(() => JSON.stringify([term.cursor(), term.screen()]) !== before && isTyped(), text);
      await sleep(PASTE_GAP_MS);
      const { x } = term.cursor();
      term.keys('Enter');
      await until(() => !isTyped() || term.cursor().x !== x, `Enter taken after ${text}`);
      await sleep(PASTE_GAP_MS);
    },
    /** Waits until the open question takes answers, which its line of help shows, and presses the keys. */
    async answer(...names) {
      await until(() => /Enter to (choose|answer)/.test(term.screen()), 'a question');
      term.keys(...names);
    },
    screen: () => capture(),
    /** Scrollback and screen. `joined` undoes the terminal's own wrapping, and `styled` keeps the colour codes. */
    all: ({ joined = false, styled = false } = {}) =>
      capture('-S', '-', ...(joined ? ['-J'] : []), ...(styled ? ['-e'] : [])),
    /** Counted from 0. */
    cursor() {
      const [x, y, visible] = ask('#{cursor_x} #{cursor_y} #{cursor_flag}').split(' ').map(Number);
      return { x, y, visible: visible === 1 };
    },
    rang: () => ask('#{window_bell_flag}') === '1',
    resize: (x, y) => void tmux('resize-window', '-x', String(x), '-y', String(y)),
    /** Waits until scrollback or screen matches, and gives their text. */
    async sees(pattern) {
      let text;
      await until(() => {
        text = term.all();
        return typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text);
      }, pattern);
      return text;
    },
    async exited() {
      await until(() => noted('code').endsWith('\n'), 'the program end');
      return Number(noted('code'));
    },
    /** After `exited`: whether the terminal was left echoing and reading by lines. */
    restored: () => !/-(icanon|echo)\s/.test(noted('stty')),
    close() {
      if (!open.delete(term.close)) return;
      spawnSync('tmux', [...socket, 'kill-server'], { env: base });
      // A program that is hung up on still writes its records, in a folder that is about to be removed.
      for (const started = Date.now(); isRunning(session) && Date.now() - started < 5000; )
        spawnSync('sleep', ['0.02']);
    },
  };
  open.add(term.close);
  return term;
}
