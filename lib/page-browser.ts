/** Drives a headless browser over its debugging pipe: one browser for the process, a fresh context for each use. */
import { EventEmitter, setMaxListeners } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { errorCode, errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { formatSeconds, oneLine } from './core-text.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import { startProcess } from './sys-process.ts';

export interface Tab {
  /** Also the id of its main frame. */
  id: unknown;
  /** Throws on a protocol error, a dead browser, an abort or a timeout. */
  send(method: string, params?: object, timeoutMs?: number): Promise<JsonObject>;
  on(event: string, listener: (params: JsonObject) => void): void;
}

interface Browser {
  /** Replies arrive under their id, and events under their session's, or else under their name. */
  messages: EventEmitter;
  post(message: object): void;
  /** Aborted, with the cause, once the browser has ended. */
  gone: AbortSignal;
}

const [REPLY_MS, HANG_SECONDS] = [30_000, 5];
/** Every request that is not let past goes to this proxy, whose name never resolves. */
const NOWHERE = 'http://nowhere.invalid:1';
/** Some of these would start an extra process for each tab. */
const UNWANTED =
  'MediaRouter,Translate,OptimizationHints,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess';
const FLAGS = `--headless --remote-debugging-pipe --no-startup-window --no-first-run --disable-gpu --disable-quic
  --disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad
  --disable-dev-shm-usage --hide-scrollbars --mute-audio --force-color-profile=srgb --use-mock-keychain
  --password-store=basic --deny-permission-prompts --webrtc-ip-handling-policy=disable_non_proxied_udp
  --blink-settings=lazyLoadEnabled=false --proxy-server=${NOWHERE}
  --disable-features=${UNWANTED}`;
const HOSTS = 'MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1';
/** The browser would hand these to another program without asking. */
const LAUNCHERS = ['mailto:*', 'news:*', 'snews:*'];
const INHERITED = /^(?:PATH|HOME|LANG|TZ|FONTCONFIG_\w+|LD_LIBRARY_PATH|SystemRoot|LOCALAPPDATA|USERPROFILE)$/i;

let running: Browser | undefined;
let lastId = 0;

function launch(program: string, given: Env): Browser {
  const profile = mkdtempSync(join(tmpdir(), 'acuvo-'));
  mkdirSync(join(profile, 'Default'));
  writeFileSync(join(profile, 'Default', 'Preferences'), JSON.stringify({ policy: { url_blocklist: LAUNCHERS } }));
  const inherited = Object.entries(given).filter(([name]) => INHERITED.test(name));
  // The browser makes a socket under TMPDIR, and a socket's path may not be long.
  const env = {
    ...Object.fromEntries(inherited),
    XDG_CONFIG_HOME: profile,
    TMPDIR: profile.length < 60 ? profile : '/tmp',
  };
  const argv = [program, ...FLAGS.split(/\s+/), `--host-resolver-rules=${HOSTS}`, `--user-data-dir=${profile}`];
  if (process.getuid?.() === 0) argv.push('--no-sandbox');
  let [said, partial] = ['', ''];
  const onOutput = (chunk: Buffer): void => {
    said = `${said}${chunk}`.slice(-4000);
  };
  const child = startProcess({ argv, cwd: profile, env, servant: true, onOutput });
  // Added after the start, so that it runs after the listener that kills the browser.
  process.on('exit', () => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));
  const [messages, ending] = [new EventEmitter(), new AbortController()];
  setMaxListeners(0, ending.signal);
  child.replies?.setEncoding('utf8').on('data', (text: string) => {
    const pieces = text.split('\0');
    pieces[0] = partial + pieces[0];
    partial = pieces.pop() ?? '';
    for (const message of pieces.map(parseJson))
      messages.emit(String(dig(message, 'id') ?? dig(message, 'sessionId') ?? dig(message, 'method')), message);
  });
  void child.done.then(({ exitCode, error }) => {
    const why = oneLine(error ?? /FATAL.*?\] (.*)/.exec(said)?.[1] ?? said.trim().split('\n').at(-1) ?? '', 200);
    ending.abort(`The browser \`${program}\` ended with exit ${exitCode}${why && `: ${why}`}`);
  });
  const post = (message: object) => child.channel?.write(`${JSON.stringify(message)}\0`);
  // A tab that a page opens is closed: a dialog or a busy script there would stall its opener.
  messages.on('Target.targetCreated', ({ params: { targetInfo } }) => {
    if (targetInfo.openerId) post({ id: 0, method: 'Target.closeTarget', params: { targetId: targetInfo.targetId } });
  });
  post({ id: 0, method: 'Target.setDiscoverTargets', params: { discover: true, filter: [{ type: 'page' }] } });
  return { messages, gone: ending.signal, post };
}

function sender({ messages, post, gone }: Browser, signals: AbortSignal[], sessionId?: unknown): Tab['send'] {
  return (method, params = {}, timeoutMs = REPLY_MS) =>
    new Promise((resolve, reject) => {
      const [id, stops] = [++lastId, [gone, ...signals]];
      const settle = (error: unknown, result?: unknown): void => {
        clearTimeout(timer);
        messages.removeAllListeners(String(id));
        for (const stop of stops) stop.removeEventListener('abort', abort);
        if (error)
          reject(error instanceof Error ? error : new Error(typeof error === 'string' ? error : 'Interrupted.'));
        else resolve(result as JsonObject);
      };
      const abort = (): void => settle(stops.find(({ aborted }) => aborted)?.reason);
      const silence = new Error(`The page did not answer within ${formatSeconds(timeoutMs)}.`);
      const timer = setTimeout(settle, timeoutMs, Object.assign(silence, { code: 'silence' }));
      if (stops.some(({ aborted }) => aborted)) return abort();
      for (const stop of stops) stop.addEventListener('abort', abort);
      messages.on(String(id), ({ error, result }) => settle(error && `${method}: ${error.message}`, result));
      post({ id, method, params, sessionId });
    });
}

/** Silence is the page's fault only if it is using the processor: a busy machine is silent too. */
async function hang(tab: Tab, error: unknown): Promise<Failure | undefined> {
  if (errorCode(error) !== 'silence') return undefined;
  const { metrics } = await tab.send('Performance.getMetrics', {}, 5000);
  const seconds = (metrics as { name: string; value: number }[]).find(({ name }) => name === 'ThreadTime')?.value ?? 0;
  return seconds > HANG_SECONDS ? fail('hang', 'A script keeps running and never yields.') : undefined;
}

/** The tab can connect to nothing but `reach`, a list of `host:port`. Dialogs are accepted and downloads refused. */
export async function withTab<T>(
  env: Env,
  signal: AbortSignal,
  use: (tab: Tab) => Promise<T>,
  reach: readonly string[] = [],
): Promise<Result<T>> {
  const program = findBrowser(env);
  if (!program) return fail('no-browser', noBrowser(env));
  const closing = new AbortController();
  try {
    if (!running || running.gone.aborted) running = launch(program, env);
    const [browser, send] = [running, sender(running, [signal])];
    const proxy = { proxyServer: NOWHERE, proxyBypassList: ['<-loopback>', ...reach].join(';') };
    const context = await send('Target.createBrowserContext', proxy);
    closing.signal.onabort = () => browser.post({ id: 0, method: 'Target.disposeBrowserContext', params: context });
    const [target] = await Promise.all([
      send('Target.createTarget', { ...context, url: 'about:blank' }),
      send('Browser.setDownloadBehavior', { ...context, behavior: 'deny' }),
    ]);
    const { sessionId } = await send('Target.attachToTarget', { ...target, flatten: true });
    const events = new EventEmitter();
    browser.messages.on(String(sessionId), ({ method, params }) => events.emit(method, params));
    closing.signal.addEventListener('abort', () => browser.messages.removeAllListeners(String(sessionId)));
    const on = events.on.bind(events);
    const tab: Tab = { id: target.targetId, send: sender(browser, [signal, closing.signal], sessionId), on };
    tab.on('Inspector.targetCrashed', () => closing.abort('The page crashed the browser tab.'));
    tab.on('Page.javascriptDialogOpening', ({ defaultPrompt: promptText }) =>
      browser.post({ id: 0, method: 'Page.handleJavaScriptDialog', params: { accept: true, promptText }, sessionId }),
    );
    // A tab takes its commands in order, so the work need not wait for these replies.
    const work = Promise.all([tab.send('Page.enable'), tab.send('Performance.enable'), use(tab).then(ok)]);
    return await work.then(
      (replies) => replies[2],
      async (error) => (await hang(tab, error)) ?? Promise.reject(error),
    );
  } catch (error) {
    return fail(signal.aborted ? 'aborted' : 'browser', errorMessage(error));
  } finally {
    closing.abort('The tab was closed.');
  }
}

/**
 * Calls the first function in the page, apart from the page's own globals. Each travels as source, so it must be a
 * declaration that uses nothing but the browser and the others. Arguments and result travel as JSON.
 */
export async function inPage<Args extends unknown[], T>(
  tab: Tab,
  code: [(...args: Args) => T, ...unknown[]],
  ...args: Args
) {
  const world = { frameId: tab.id, worldName: 'acuvo' };
  const { executionContextId: contextId } = await tab.send('Page.createIsolatedWorld', world);
  const expression = `(() => {${code.slice(1).join(';')}; return (${code[0]})(...${JSON.stringify(args)})})()`;
  const reply = await tab.send('Runtime.evaluate', { expression, contextId, awaitPromise: true, returnByValue: true });
  if (reply.exceptionDetails) throw new Error(oneLine(String(dig(reply, 'result', 'description')), 200));
  return dig(reply, 'result', 'value') as Awaited<T>;
}
