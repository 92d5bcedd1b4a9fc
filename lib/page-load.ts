/** Loads a URL in a tab, waits for it to come to rest, and keeps a record of what goes wrong. */
import { setTimeout as sleep } from 'node:timers/promises';
import { dig, type JsonObject } from './core-json.ts';
import type { Tab } from './page-tab.ts';

export interface Load {
  url: string;
  /** As the browser names it: Document, Script, Stylesheet, Image, Fetch and so on. */
  type: string;
  /** An HTTP status or a network error. `blocked` is our own doing. */
  fault?: string;
  done?: boolean;
}

export interface Trace {
  origin: string;
  loads: Map<unknown, Load>;
  /** Uncaught exceptions are `thrown`; the rest were logged. */
  errors: { text: string; thrown: boolean }[];
  dialogs: string[];
  /** The URLs of tabs that the page opened. */
  opened: string[];
  loaded: boolean;
  /** The tab shows the browser's own error page. */
  lost?: boolean;
}

export const VIEWPORTS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };
const POLL_MS = 10;
const MAX_ERRORS = 200;

export function resize(tab: Tab, size: { width: number; height: number }): Promise<unknown> {
  return tab.send('Emulation.setDeviceMetricsOverride', { ...size, deviceScaleFactor: 1, mobile: false });
}

function follow(tab: Tab, trace: Trace): void {
  const update = (event: string, change: (params: JsonObject) => Partial<Load>): void =>
    tab.on(`Network.${event}`, (params) => Object.assign(trace.loads.get(params.requestId) ?? {}, change(params)));
  const note = (text: string, thrown = false): unknown =>
    trace.errors.length < MAX_ERRORS && trace.errors.push({ text, thrown });
  const shown = (value: unknown): string =>
    String(dig(value, 'description') ?? dig(value, 'value')).split('\n')[0] ?? '';
  tab.on('Network.requestWillBeSent', ({ requestId, request, type }) =>
    trace.loads.set(requestId, { url: String(dig(request, 'url')), type: String(type) }),
  );
  tab.on('Network.webSocketCreated', ({ requestId, url }) =>
    trace.loads.set(requestId, { url: String(url), type: 'WebSocket', done: true }),
  );
  update('responseReceived', ({ response }) => {
    const status = Number(dig(response, 'status'));
    return status >= 400 ? { fault: String(status), done: true } : {};
  });
  update('loadingFinished', () => ({ done: true }));
  update('webSocketFrameError', ({ errorMessage }) => (/PROXY/.test(String(errorMessage)) ? { fault: 'blocked' } : {}));
  update('loadingFailed', ({ requestId, errorText, canceled, blockedReason }) => {
    const fault = /PROXY/.test(String(errorText)) ? 'blocked' : String(blockedReason ?? errorText).replace('net::', '');
    return canceled || trace.loads.get(requestId)?.fault ? { done: true } : { fault, done: true };
  });
  tab.on('Runtime.exceptionThrown', ({ exceptionDetails: details }) => {
    const { exception, text, url, lineNumber } = details as JsonObject;
    const where =
      typeof url === 'string' ? ` (${url.split(/[?#]/)[0]?.split('/').at(-1)}:${Number(lineNumber) + 1})` : '';
    note(`${exception ? shown(exception) : text}${where}`, true);
  });
  tab.on('Runtime.consoleAPICalled', ({ type, args }) => type === 'error' && note((args as []).map(shown).join(' ')));
  tab.on('Log.entryAdded', ({ entry }) => {
    const { level, source, text } = entry as JsonObject;
    if (level === 'error' && source !== 'network') note(String(text));
  });
  tab.on('Page.javascriptDialogOpening', ({ type, message }) => trace.dialogs.push(`${type}: ${message}`));
  tab.on('Page.loadEventFired', () => Object.assign(trace, { loaded: true }));
  tab.on('Page.windowOpen', ({ url }) => trace.opened.push(String(url)));
  tab.on('Page.frameNavigated', ({ frame, type }) => {
    const { parentId, unreachableUrl: url } = frame as Record<string, string>;
    if (!parentId) Object.assign(trace, { loaded: type === 'BackForwardCacheRestore', lost: Boolean(url) });
    if (url && !url.startsWith(trace.origin))
      trace.loads.set(url, { url, type: 'Document', fault: 'blocked', done: true });
  });
}

/** The old page still counts as loaded when the browser answers, which would let `settle` end too soon. */
export function navigate(tab: Tab, trace: Trace, method: string, params?: object): Promise<unknown> {
  trace.loaded = false;
  return tab.send(method, params);
}

/** Bounded, since a page may poll or stream for ever. */
export async function settle(tab: Tab, trace: Trace): Promise<void> {
  const busy = (): boolean =>
    [...trace.loads.values()].some(({ done, type }) => !done && !/EventSource|Media|Other/.test(type));
  let [deadline, loaded] = [Date.now() + tab.waits.loadMs, false];
  // A frame lets scripts answer what has just arrived, and the round trip notices an abort.
  const expression = 'new Promise((done) => requestAnimationFrame(() => setTimeout(done)))';
  for (;;) {
    const calm = trace.loaded && !busy();
    const frame = tab.send('Runtime.evaluate', { expression, awaitPromise: true }, tab.waits.loadMs);
    // A navigation loses the question; only silence means that the page is stuck.
    await frame.catch(() => tab.send('Runtime.evaluate', { expression: '0' }, tab.waits.requestsMs));
    if (calm && trace.loaded && !busy()) return;
    if (trace.loaded && !loaded) [deadline, loaded] = [Date.now() + tab.waits.requestsMs, true];
    if (Date.now() > deadline) return;
    if (!trace.loaded || busy()) await sleep(POLL_MS);
  }
}

export async function loadPage(tab: Tab, url: string): Promise<Trace> {
  const { origin } = new URL(url);
  const trace: Trace = { origin, loads: new Map(), errors: [], dialogs: [], opened: [], loaded: false };
  follow(tab, trace);
  const domains = ['Network', 'Runtime', 'Log'].map((domain) => tab.send(`${domain}.enable`));
  // A tab that the page opens would otherwise put this one in the background, where nothing is drawn.
  domains.push(tab.send('Emulation.setFocusEmulationEnabled', { enabled: true }));
  await Promise.all([...domains, resize(tab, VIEWPORTS.desktop)]);
  const { errorText } = await tab.send('Page.navigate', { url }, tab.waits.loadMs * 2);
  if (errorText) throw new Error(`The page did not load: ${errorText}.`);
  await settle(tab, trace);
  return trace;
}
