/** A tab of the scope's browser, in a fresh context for each use, and the way to call our own functions in its page. */
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Env } from './core-env.ts';
import { dig, type JsonObject } from './core-json.ts';
import { errorCode, errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Browser, browserOf, DEAD_PROXY, type Send, sender } from './page-browser.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import type { Scope } from './sys-scope.ts';

/** How patient we are with a page. */
export interface Waits {
  /** For its load event. */
  loadMs: number;
  /** For requests that are still open after that. */
  requestsMs: number;
  /** For what a page's scripts do a moment after it has loaded. */
  lateMs: number;
  /** Between looks at a page that seems blank. */
  redrawMs: number;
  /** A page that has used less processor time than this does not hang, however long it is silent. */
  busyMs: number;
}

export interface TabSpec {
  /** Owns the browser. */
  scope: Scope;
  env: Env;
  signal: AbortSignal;
  /** In place of the usual ones. */
  waits?: Partial<Waits>;
}

export interface Tab {
  /** Also the id of its main frame. */
  id: unknown;
  waits: Waits;
  send: Send;
  on(event: string, listener: (params: JsonObject) => void): void;
}

/**
 * Code that travels into a page as source. Each function must be a declaration that uses nothing but the browser and
 * the `helpers`: no import and no constant of its file. Arguments and result travel as JSON.
 */
export interface PageProgram<Args extends unknown[], Value> {
  main: (...args: Args) => Value;
  helpers?: ((...args: never[]) => unknown)[];
}

const USUAL_WAITS: Waits = { loadMs: 15_000, requestsMs: 3000, lateMs: 2200, redrawMs: 500, busyMs: 5000 };
const METRICS_MS = 5000;

/** Aborting `closing` closes the tab. A crash of the tab aborts it too. */
async function openTab(
  browser: Browser,
  { signal, waits }: TabSpec,
  allowedHosts: readonly string[],
  closing: AbortController,
): Promise<Tab> {
  const send = sender(browser, [signal]);
  // Without `<-loopback>`, every loopback address would go round the proxy.
  const proxyBypassList = ['<-loopback>', ...allowedHosts].join(';');
  const context = await send('Target.createBrowserContext', { proxyServer: DEAD_PROXY, proxyBypassList });
  closing.signal.addEventListener('abort', () => browser.post('Target.disposeBrowserContext', context));
  const [target] = await Promise.all([
    send('Target.createTarget', { ...context, url: 'about:blank' }),
    send('Browser.setDownloadBehavior', { ...context, behavior: 'deny' }),
  ]);
  const attached = await send('Target.attachToTarget', { ...target, flatten: true });
  const sessionId = String(attached.sessionId);
  const events = new EventEmitter();
  browser.messages.on(sessionId, ({ method, params }) => events.emit(method, params));
  closing.signal.addEventListener('abort', () => browser.messages.removeAllListeners(sessionId));
  events.on('Inspector.targetCrashed', () => closing.abort('The page crashed the browser tab.'));
  events.on('Page.javascriptDialogOpening', ({ defaultPrompt }) =>
    browser.post('Page.handleJavaScriptDialog', { accept: true, promptText: defaultPrompt }, sessionId),
  );
  return {
    id: target.targetId,
    waits: { ...USUAL_WAITS, ...waits },
    send: sender(browser, [signal, closing.signal], sessionId),
    on: (event, listener) => events.on(event, listener),
  };
}

async function processorMs(tab: Tab): Promise<number> {
  const reply = await tab.send('Performance.getMetrics', {}, METRICS_MS);
  const metrics = reply.metrics as { name: string; value: number }[];
  return 1000 * (metrics.find(({ name }) => name === 'ThreadTime')?.value ?? 0);
}

/** Stops the script that is running, and gives its id. Gives nothing if none is. */
async function interruptScript(tab: Tab): Promise<unknown> {
  const paused = new Promise<JsonObject>((resolve) => tab.on('Debugger.paused', resolve));
  await tab.send('Debugger.pause', {}, METRICS_MS);
  const pause = await Promise.race([paused, sleep(METRICS_MS, undefined, { ref: false })]);
  const [innermost] = (pause?.callFrames ?? []) as unknown[];
  return dig(innermost, 'location', 'scriptId');
}

/**
 * Our own measuring, a long layout and a busy machine are silent too. So the page hangs only if one of its own scripts
 * is caught running while a question to the page is still unanswered.
 */
async function isHeldByOwnScript(tab: Tab, ownScripts: Set<unknown>): Promise<boolean> {
  const { requestsMs, busyMs } = tab.waits;
  const answer = tab.send('Runtime.evaluate', { expression: '0' }, requestsMs + 3 * METRICS_MS);
  const catchScript = async (): Promise<boolean> => {
    await sleep(requestsMs, undefined, { ref: false });
    return (await processorMs(tab)) > busyMs && ownScripts.has(await interruptScript(tab));
  };
  return Promise.race([answer.then(() => false), catchScript()]).catch(() => false);
}

async function useTab<Value>(tab: Tab, use: (tab: Tab) => Promise<Value>): Promise<Result<Value>> {
  const ownScripts = new Set<unknown>();
  tab.on('Debugger.scriptParsed', ({ scriptId, executionContextAuxData }) => {
    // Ours run in an isolated world.
    if (dig(executionContextAuxData, 'isDefault')) ownScripts.add(scriptId);
    else ownScripts.delete(scriptId);
  });
  try {
    await Promise.all([
      tab.send('Page.enable'),
      tab.send('Performance.enable'),
      // It cannot be turned on once a script holds the page.
      tab.send('Debugger.enable', { maxScriptsCacheSize: 0 }),
      // A `debugger` statement would stop the page.
      tab.send('Debugger.setBreakpointsActive', { active: false }),
    ]);
    return ok(await use(tab));
  } catch (error) {
    const hangs = errorCode(error) === 'silence' && (await isHeldByOwnScript(tab, ownScripts));
    if (hangs) return fail('hang', 'A script keeps running and never yields.');
    throw error;
  }
}

/** The tab can connect to nothing but `allowedHosts`, each `host:port`. Dialogs are accepted and downloads refused. */
export async function withTab<Value>(
  spec: TabSpec,
  allowedHosts: readonly string[],
  use: (tab: Tab) => Promise<Value>,
): Promise<Result<Value>> {
  const program = findBrowser(spec.env);
  if (!program) return fail('no-browser', noBrowser(spec.env));
  const closing = new AbortController();
  try {
    const browser = browserOf(spec.scope, program, spec.env);
    const tab = await openTab(browser, spec, allowedHosts, closing);
    return await useTab(tab, use);
  } catch (error) {
    return fail(spec.signal.aborted ? 'aborted' : 'browser', errorMessage(error));
  } finally {
    closing.abort('The tab was closed.');
  }
}

/** An expression that calls the program. */
export function callSource<Args extends unknown[]>(program: PageProgram<Args, unknown>, args: Args): string {
  const { main, helpers = [] } = program;
  return `(() => {${helpers.join(';')}; return (${main})(...${JSON.stringify(args)})})()`;
}

/** Calls the program in the page, apart from the page's own globals. */
export async function inPage<Args extends unknown[], Value>(
  tab: Tab,
  program: PageProgram<Args, Value>,
  ...args: Args
): Promise<Awaited<Value>> {
  const world = await tab.send('Page.createIsolatedWorld', { frameId: tab.id, worldName: 'acuvo' });
  const reply = await tab.send('Runtime.evaluate', {
    expression: callSource(program, args),
    contextId: world.executionContextId,
    awaitPromise: true,
    returnByValue: true,
  });
  if (reply.exceptionDetails) throw new Error(oneLine(String(dig(reply, 'result', 'description')), 200));
  return dig(reply, 'result', 'value') as Awaited<Value>;
}
