/**
 * Runs the bundle, or any command, in a real pseudo-terminal: a tmux of its own, on a private socket. One client in
 * control mode sends the keys and passes the program's output to an emulated screen, so looking starts no process.
 */
import { spawn, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { folder } from './folder.js';
import { needs } from './programs.js';
import { matches, openEmulator } from './terminal-screen.js';

export const needsTmux = needs('tmux -V');
/** Options for a `describe` whose tests each have a terminal. They spend most of their time waiting, so they overlap. */
export const sideBySide = { concurrency: 4 };

const CONFIG = `set -g status off
set -g history-limit 50000
set -g escape-time 0
set -g default-terminal screen
`;
/** An escape code that no terminal knows. It carries the exit code, behind the last of the program's output. */
const EXIT_REPORT = 7777;
/** The shell outlives the command, to note how it left the terminal and to keep the screen there to be read. */
const WRAPPER = `trap : INT; at=$1; shift; "$@"; code=$?; stty -a >"$at/stty"
printf '\\033]${EXIT_REPORT};%s\\007' $code; exec sleep 600`;
const PATIENCE_MS = 30_000;
const POLL_MS = 20;
/** Longer than the gaps within a pasted line. */
const PASTE_GAP_MS = 50;
const BASE_ENV = { PATH: process.env.PATH, LANG: 'C.UTF-8' };

/** How to close each terminal that is open, and the process sessions of all that ever were. */
const closers = new Set();
const processSessions = [];

function anyStillRuns() {
  const states = spawnSync('ps', ['-o', 'stat=', '-s', processSessions.join(',')]).stdout ?? '';
  return /^[^Z\s]/m.test(states);
}

// First, because a program that is hung up on still writes its records, in a folder that is about to be removed.
process.prependListener('exit', () => {
  for (const close of closers) close();
  const deadline = Date.now() + 5000;
  while (processSessions.length > 0 && Date.now() < deadline && anyStillRuns()) spawnSync('sleep', ['0.02']);
});

/** The path of terminal-program.js, built so that plain Node runs it. */
export async function sessionProgram() {
  const { build } = await import('esbuild');
  const outfile = join(folder(), 'session.mjs');
  const entryPoints = [fileURLToPath(new URL('terminal-program.js', import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  return outfile;
}

async function argvOf(what) {
  if (what.command) return typeof what.command === 'string' ? ['sh', '-c', what.command] : what.command;
  const { bundlePath } = await import('./acuvo.js');
  return [process.execPath, bundlePath, ...what];
}

/** One word of a tmux command, with every byte escaped so that none has a meaning. */
function tmuxWord(text) {
  const escapes = Array.from(Buffer.from(text), (byte) => `\\${byte.toString(8).padStart(3, '0')}`);
  return `"${escapes.join('')}"`;
}

/**
 * Starts tmux with one session. `onOutput` gets the bytes that its program writes. `command` runs a tmux command and
 * gives what that prints.
 */
function startTmux(home, sessionArgs, onOutput) {
  const socket = ['-u', '-S', join(home, 's'), '-f', join(home, 'config')];
  // The server ends when its client does, and hangs up on the program.
  const tied = [';', 'set', '-g', 'exit-unattached', 'on'];
  const client = spawn('tmux', [...socket, '-C', 'new-session', ...sessionArgs, ...tied], {
    env: BASE_ENV,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  client.on('exit', (code) => {
    if (code) throw new Error(`tmux exited with ${code}`);
  });
  const unanswered = [];
  /** The lines of the reply that is coming in, and the numbers that its last line will repeat. */
  let reply;

  function takeReplyLine(line) {
    const failed = line === `%error ${reply.numbers}`;
    if (!failed && line !== `%end ${reply.numbers}`) {
      reply.lines.push(line);
      return;
    }
    const text = Buffer.from(reply.lines.join('\n'), 'latin1').toString();
    // A last number of 0 marks the reply to a command from the command line.
    const waiting = reply.numbers.endsWith(' 0') ? undefined : unanswered.shift();
    reply = undefined;
    if (failed) throw new Error(`tmux: ${text}`);
    waiting?.(text);
  }

  // One character a byte, since a line may end in the middle of a UTF-8 sequence.
  createInterface({ input: client.stdout.setEncoding('latin1') }).on('line', (line) => {
    if (reply) takeReplyLine(line);
    else if (line.startsWith('%begin ')) reply = { numbers: line.slice('%begin '.length), lines: [] };
    else if (line.startsWith('%output ')) {
      const escaped = line.replace(/^%output \S+ /, '');
      const bytes = escaped.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
      onOutput(Buffer.from(bytes, 'latin1'));
    }
  });
  // Keys may still be on their way to a client that has been stopped.
  client.stdin.on('error', () => {});
  for (const handle of [client, client.stdin, client.stdout]) handle.unref();

  return {
    async command(line) {
      client.stdout.ref();
      client.stdin.write(`${line}\n`);
      const text = await new Promise((resolve) => unanswered.push(resolve));
      if (unanswered.length === 0) client.stdout.unref();
      return text;
    },
    /** A client that is asked to leave first waits for its output to be read, which may never happen. */
    stop: () => client.kill('SIGKILL'),
  };
}

/**
 * `what` is the bundle's arguments, or `{ command }`: an argument list, or a line for `sh`. The environment is empty but
 * for `PATH`, a throw-away `HOME`, `TERM`, `LANG` and `env`.
 */
export async function inTerminal(what, { cwd = folder(), env = {}, columns = 80, rows = 24 } = {}) {
  const home = folder({ config: CONFIG });
  const variables = Object.entries({ ...BASE_ENV, HOME: folder(), TERM: 'xterm-256color', ...env });
  const argv = ['env', '-i', ...variables.map(([name, value]) => `${name}=${value}`), ...(await argvOf(what))];
  // Through a file, since tmux would read an argument that ends in a semicolon as its own.
  const quoted = [home, ...argv].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  writeFileSync(join(home, 'run'), `set -- ${quoted}\n${WRAPPER}\n`);

  const { emulator, view } = await openEmulator({ columns, rows });
  let exitCode;
  let writeCount = 0;
  let onChange = () => {};
  /** Whether something was typed since the last `enter` that the next Enter could be taken to belong to. */
  let typedLately = false;
  emulator.parser.registerOscHandler(EXIT_REPORT, (code) => {
    exitCode = Number(code);
    return true;
  });
  emulator.onWriteParsed(() => {
    writeCount++;
    onChange();
  });
  const sessionArgs = ['-x', String(columns), '-y', String(rows), '-c', cwd, 'sh', join(home, 'run')];
  const tmux = startTmux(home, sessionArgs, (bytes) => emulator.write(bytes));

  function close() {
    closers.delete(close);
    tmux.stop();
  }
  closers.add(close);
  processSessions.push(await tmux.command("display-message -p '#{pane_pid}'"));

  function changeOrPoll() {
    return new Promise((resolve) => {
      const timeout = setTimeout(resolve, POLL_MS);
      onChange = () => {
        clearTimeout(timeout);
        resolve();
      };
    });
  }

  /** Waits for a condition, and shows the screen if it never holds. Half of a repaint is not looked at. */
  async function until(condition, wanted = condition) {
    const deadline = Date.now() + PATIENCE_MS;
    while (emulator.modes.synchronizedOutputMode || !condition()) {
      if (Date.now() > deadline) throw new Error(`never saw ${wanted} in:\n${view.all().slice(-4000)}`);
      await changeOrPoll();
    }
  }

  function pasteBuffer(text, flags) {
    void tmux.command(`set-buffer -- ${tmuxWord(text)}`);
    void tmux.command(`paste-buffer -d ${flags}`);
  }

  const term = {
    ...view,
    cwd,
    until,
    close,
    /** Sends the bytes as they are, in one go. An Enter that comes right behind them counts as part of a paste. */
    type(text) {
      typedLately = true;
      pasteBuffer(text, '-r');
    },
    keys(...names) {
      typedLately = true;
      void tmux.command(`send-keys -- ${names.map(tmuxWord).join(' ')}`);
    },
    /** As a terminal pastes: line breaks become carriage returns, and markers are sent if the program asked for them. */
    paste: (text) => pasteBuffer(text, '-p'),
    /**
     * Pastes one line and presses Enter, and waits until each has been read. Where there are no markers, only a pause on
     * both sides keeps the Enter out of the paste.
     */
    async enter(text) {
      const hasMarkers = emulator.modes.bracketedPasteMode;
      const end = text.replace(/\s/g, '').slice(-10);
      const isTyped = () => view.downToCursor().replace(/\s/g, '').endsWith(end);
      const snapshot = () => JSON.stringify([view.cursor(), view.screen()]);
      const before = snapshot();
      term.paste(text);
      await until(() => snapshot() !== before && isTyped(), text);
      if (typedLately || !hasMarkers) await sleep(PASTE_GAP_MS);
      const { x } = view.cursor();
      term.keys('Enter');
      typedLately = false;
      await until(() => !isTyped() || view.cursor().x !== x, `Enter taken after ${text}`);
      if (!hasMarkers) await sleep(PASTE_GAP_MS);
    },
    /** Scrollback and screen as tmux itself holds them. `joined` undoes its wrapping, and `styled` keeps the colours. */
    async captured({ joined = false, styled = false } = {}) {
      const text = await tmux.command(`capture-pane -p -S -${joined ? ' -J' : ''}${styled ? ' -e' : ''}`);
      return text.replace(/ +$/gm, '').trimEnd();
    },
    /** Resolves once the program has repainted. */
    async resize(width, height) {
      const writesBefore = writeCount;
      emulator.resize(width, height);
      await tmux.command(`resize-window -x ${width} -y ${height}`);
      await until(() => writeCount > writesBefore, 'a repaint');
    },
    /** Waits until scrollback or screen matches, and gives their text. */
    async sees(wanted) {
      await until(() => matches(view.all(), wanted), wanted);
      return view.all();
    },
    async exited() {
      await until(() => exitCode !== undefined, 'the program end');
      return exitCode;
    },
    /** After `exited`: whether the terminal was left echoing and reading by lines. */
    restored: () => !/-(icanon|echo)\s/.test(readFileSync(join(home, 'stty'), 'utf8')),
  };
  return term;
}
