/** The headless browser of a scope: started on first use, spoken to over its debugging pipe, and ended with the scope. */
import { EventEmitter, setMaxListeners } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { attempt } from './core-result.ts';
import { formatSeconds, LineBuffer, oneLine } from './core-text.ts';
import { atExit } from './sys-exit.ts';
import { SYSTEM, systemVariables } from './sys-platform.ts';
import { type ProcessExit, type RunningProcess, startProcess } from './sys-process.ts';
import { signalTree } from './sys-process-tree.ts';
import type { Scope } from './sys-scope.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export interface Browser {
  /** Replies arrive under their id, and events under their session's, or else under their name. */
  messages: EventEmitter;
  /** Sends a command of the DevTools protocol, and gives the id under which its reply will arrive. */
  post(method: string, params: object, sessionId?: string): number;
  /** Aborted, with the cause, once the browser has ended. */
  gone: AbortSignal;
}

/** Gives a command's result. Throws on a protocol error, a dead browser, an abort or a timeout. */
export type Send = (method: string, params?: object, timeoutMs?: number) => Promise<JsonObject>;

interface Profile {
  folder: string;
  /** The browser's TMPDIR. */
  socketFolder: string;
  remove(): void;
}

/** Every request that is not let past goes to this proxy, whose name never resolves. */
export const DEAD_PROXY = 'http://nowhere.invalid:1';

const REPLY_MS = 30_000;
const KEPT_OUTPUT_CHARS = 4000;
/** The browser makes a socket under TMPDIR, and a socket's whole path may have only about 100 bytes. */
const MAX_SOCKET_FOLDER_CHARS = 59;
/** Some of these would start an extra process for each tab. */
const DISABLED_FEATURES = [
  'MediaRouter',
  'Translate',
  'OptimizationHints',
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'SpareRendererForSitePerProcess',
];
/** No name but those of this machine resolves. */
const HOST_RULES = [
  'MAP *.localhost 127.0.0.1',
  'MAP * ~NOTFOUND',
  'EXCLUDE localhost',
  'EXCLUDE 127.0.0.1',
  'EXCLUDE ::1',
];
const FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  '--no-startup-window',
  '--no-first-run',
  // It does no work of its own.
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-extensions',
  '--disable-breakpad',
  `--disable-features=${DISABLED_FEATURES.join(',')}`,
  // It draws the same on every machine.
  '--disable-gpu',
  '--disable-dev-shm-usage',
  '--hide-scrollbars',
  '--force-color-profile=srgb',
  '--blink-settings=lazyLoadEnabled=false',
  // It leaves the user's desktop alone.
  '--mute-audio',
  '--use-mock-keychain',
  '--password-store=basic',
  '--deny-permission-prompts',
  // Nothing gets round the proxy.
  '--disable-quic',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  `--proxy-server=${DEAD_PROXY}`,
  `--host-resolver-rules=${HOST_RULES.join(', ')}`,
];
/** The browser would hand these to another program without asking. */
const BLOCKED_SCHEMES = ['mailto:*', 'news:*', 'snews:*'];
const INHERITED_VARIABLE = /^(?:PATH|HOME|LANG|TZ|FONTCONFIG_\w+|LD_LIBRARY_PATH)$/i;

/** A short folder for the browser's socket, where the profile's own path is too long for one. */
function makeSocketFolder(profileFolder: string): string {
  if (profileFolder.length <= MAX_SOCKET_FOLDER_CHARS || !SYSTEM.hasSocketFiles) return profileFolder;
  try {
    return mkdtempSync('/tmp/acuvo-socket-');
  } catch {
    // If the browser cannot do without, it says so itself.
    return profileFolder;
  }
}

function makeProfile(): Profile {
  const folder = makeTemp('page');
  mkdirSync(join(folder, 'Default'));
  writeFileSync(join(folder, 'Default', 'Preferences'), JSON.stringify({ policy: { url_blocklist: BLOCKED_SCHEMES } }));
  const socketFolder = makeSocketFolder(folder);
  const remove = (): void => {
    removeTemp(folder);
    attempt(() => rmSync(socketFolder, { recursive: true, force: true }));
  };
  return { folder, socketFolder, remove };
}

/** Messages are JSON, each ended by a NUL. */
function readMessages(child: RunningProcess): EventEmitter {
  const messages = new EventEmitter();
  const texts = new LineBuffer('\0');
  child.replies?.setEncoding('utf8').on('data', (text: string) => {
    for (const message of texts.push(text).map(parseJson)) {
      const topic = dig(message, 'id') ?? dig(message, 'sessionId') ?? dig(message, 'method');
      messages.emit(String(topic), message);
    }
  });
  return messages;
}

function describeExit(program: string, { exitCode, error }: ProcessExit, output: string): string {
  const fatalLine = /FATAL.*?\] (.*)/.exec(output)?.[1];
  const lastLine = output.trim().split('\n').at(-1) ?? '';
  const cause = oneLine(error ?? fatalLine ?? lastLine, 200);
  return `The browser \`${program}\` ended with exit ${exitCode}${cause ? `: ${cause}` : ''}`;
}

/** The browser is killed, not asked to leave: its profile is thrown away, so it has nothing to save. */
function endWithScope(scope: Scope, child: RunningProcess, profile: Profile): void {
  const kill = (): void => {
    if (child.tree) signalTree(child.tree, 'SIGKILL');
  };
  const withdraw = atExit(() => {
    kill();
    profile.remove();
  });
  let hasEnded = false;
  const tidied = child.done.then(() => {
    hasEnded = true;
    withdraw();
    profile.remove();
  });
  scope.defer(async () => {
    // The id of a process that has ended may be another's by now.
    if (!hasEnded) kill();
    await child.stop();
    await tidied;
  });
}

/** A tab that a page opens is closed: a dialog or a busy script there would stall its opener. */
function closeOpenedTabs({ messages, post }: Browser): void {
  messages.on('Target.targetCreated', ({ params: { targetInfo } }) => {
    if (targetInfo.openerId) post('Target.closeTarget', { targetId: targetInfo.targetId });
  });
  post('Target.setDiscoverTargets', { discover: true, filter: [{ type: 'page' }] });
}

function launch(scope: Scope, program: string, env: Env): Browser {
  const profile = makeProfile();
  const argv = [program, ...FLAGS, `--user-data-dir=${profile.folder}`];
  if (process.getuid?.() === 0) argv.push('--no-sandbox');
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED_VARIABLE.test(name)));
  let output = '';
  const child = startProcess({
    argv,
    cwd: profile.folder,
    env: { ...systemVariables(env), ...inherited, XDG_CONFIG_HOME: profile.folder, TMPDIR: profile.socketFolder },
    servant: true,
    onOutput(chunk) {
      output = `${output}${chunk}`.slice(-KEPT_OUTPUT_CHARS);
    },
  });
  endWithScope(scope, child, profile);

  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  void child.done.then((exit) => ending.abort(describeExit(program, exit, output)));
  let lastId = 0;
  const browser: Browser = {
    messages: readMessages(child),
    gone: ending.signal,
    post(method, params, sessionId) {
      lastId++;
      child.channel?.write(`${JSON.stringify({ id: lastId, method, params, sessionId })}\0`);
      return lastId;
    },
  };
  closeOpenedTabs(browser);
  return browser;
}

function browserHolder(): { browser?: Browser } {
  return {};
}

/** The scope's browser. One that has died is replaced. */
export function browserOf(scope: Scope, program: string, env: Env): Browser {
  const holder = scope.once(browserHolder);
  if (!holder.browser || holder.browser.gone.aborted) holder.browser = launch(scope, program, env);
  return holder.browser;
}

function abortError({ reason }: AbortSignal): Error {
  if (reason instanceof Error) return reason;
  return new Error(typeof reason === 'string' ? reason : 'Interrupted.');
}

/**
 * Sends to the tab with `sessionId`, or else to the browser itself, until one of `signals` aborts. The error of a
 * timeout has the code `silence`.
 */
export function sender(browser: Browser, signals: AbortSignal[], sessionId?: string): Send {
  const stops = [browser.gone, ...signals];
  return (method, params = {}, timeoutMs = REPLY_MS) =>
    new Promise((resolve, reject) => {
      const stopped = stops.find(({ aborted }) => aborted);
      if (stopped) return reject(abortError(stopped));
      const id = String(browser.post(method, params, sessionId));
      const stopWaiting = (): void => {
        clearTimeout(timer);
        browser.messages.removeAllListeners(id);
        for (const stop of stops) stop.removeEventListener('abort', onAbort);
      };
      const onAbort = (event: Event): void => {
        stopWaiting();
        reject(abortError(event.target as AbortSignal));
      };
      const timer = setTimeout(() => {
        stopWaiting();
        const silence = new Error(`The page did not answer within ${formatSeconds(timeoutMs)}.`);
        reject(Object.assign(silence, { code: 'silence' }));
      }, timeoutMs);
      for (const stop of stops) stop.addEventListener('abort', onAbort);
      browser.messages.on(id, ({ error, result }) => {
        stopWaiting();
        if (error) reject(new Error(`${method}: ${error.message}`));
        else resolve(result);
      });
    });
}
