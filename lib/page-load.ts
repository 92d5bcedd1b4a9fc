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
  mediaType?: string;
  /** The step during which it began. */
  step?: number | undefined;
}

export interface Trace {
  origin: string;
  /** The URL that was opened. */
  asked: string;
  /** The URL that the tab showed before any step, and its HTTP status. */
  landed: string;
  status: number;
  /** The index of the latest step that was begun. */
  step?: number;
  /** By the id of the request. */
  loads: Map<unknown, Load>;
  /** Uncaught exceptions are `thrown`; the rest were logged. `isData` marks a logged value that tells of no failure. */
  errors: { text: string; thrown: boolean; isData?: boolean; step?: number | undefined }[];
  dialogs: string[];
  /** The URLs of tabs that the page opened. */
  opened: string[];
  /** The load event has fired. */
  loaded: boolean;
  /** The tab shows the browser's own error page. */
  showsErrorPage: boolean;
}

export interface Size {
  width: number;
  height: number;
}

export const VIEWPORTS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };
export type Viewport = keyof typeof VIEWPORTS;
const POLL_MS = 10;
const MAX_ERRORS = 200;
/** Requests of these types may stay open for as long as the page does. */
const LASTING_REQUEST = /EventSource|Media|Other/;
/** Vue warns so of an error that nothing handles, which its router may then merely log. */
const UNHANDLED_WARNING = /^\[Vue warn\]: Unhandled error/;
const TELLS_OF_FAILURE =
  /\b(?:errors?|err|fail\w*|exception|warn\w*|cannot|can't|couldn't|not|unable|invalid|missing|wrong)\b|Error:/i;
const NEXT_FRAME = 'new Promise((done) => requestAnimationFrame(() => setTimeout(done)))';

export function resize(tab: Tab, size: Size): Promise<unknown> {
  return tab.send('Emulation.setDeviceMetricsOverride', { ...size, deviceScaleFactor: 1, mobile: false });
}

/** The requests that failed, except those for the tab's icon, which the browser makes unasked. */
export function failedLoads({ loads }: Trace): Load[] {
  return [...loads.values()].filter(({ fault, url }) => fault && !/\/favicon\.\w+$/.test(url));
}

/** All that a tab may not reach is sent to a proxy that does not exist. */
const isBlockedByUs = (error: unknown): boolean => String(error).includes('PROXY');

function recordLoads(tab: Tab, trace: Trace): void {
  const { loads } = trace;
  const onLoadEvent = (event: string, update: (load: Load, params: JsonObject) => void): void =>
    tab.on(event, (params) => {
      const load = loads.get(params.requestId);
      if (load) update(load, params);
    });
  tab.on('Network.requestWillBeSent', ({ requestId, request, type }) => {
    loads.set(requestId, { url: String(dig(request, 'url')), type: String(type), step: trace.step });
  });
  tab.on('Network.webSocketCreated', ({ requestId, url }) => {
    loads.set(requestId, { url: String(url), type: 'WebSocket', done: true });
  });
  onLoadEvent('Network.responseReceived', (load, { response, frameId }) => {
    const status = Number(dig(response, 'status'));
    load.mediaType = String(dig(response, 'mimeType'));
    if (load.type === 'Document' && frameId === tab.id && trace.step === undefined) trace.status = status;
    if (status >= 400) {
      load.fault = String(status);
      load.done = true;
    }
  });
  onLoadEvent('Network.loadingFinished', (load) => {
    load.done = true;
  });
  onLoadEvent('Network.webSocketFrameError', (load, { errorMessage }) => {
    if (isBlockedByUs(errorMessage)) load.fault = 'blocked';
  });
  onLoadEvent('Network.loadingFailed', (load, { errorText, canceled, blockedReason }) => {
    load.done = true;
    if (canceled || load.fault) return;
    load.fault = isBlockedByUs(errorText) ? 'blocked' : String(blockedReason ?? errorText).replace('net::', '');
  });
}

/** `value` is the browser's description of a value in the page. */
function firstLineOf(value: unknown): string {
  return String(dig(value, 'description') ?? dig(value, 'value')).split('\n')[0] ?? '';
}

function exceptionText({ exception, text, url, lineNumber }: JsonObject): string {
  const message = exception ? firstLineOf(exception) : String(text);
  if (typeof url !== 'string') return message;
  const fileName = url.split(/[?#]/)[0]?.split('/').at(-1);
  return `${message} (${fileName}:${Number(lineNumber) + 1})`;
}

/** Plain objects or arrays, after a label of one word that tells of no failure. */
function isLoggedData(values: unknown[], text: string): boolean {
  const isPlain = (value: unknown): boolean => /^(?:Object|Array)$/.test(String(dig(value, 'className')));
  const [first, ...rest] = values;
  const isLabel = /^\S+$/.test(String(dig(first, 'value') ?? ''));
  return isLabel && rest.length > 0 && rest.every(isPlain) && !TELLS_OF_FAILURE.test(text);
}

function recordErrors(tab: Tab, trace: Trace): void {
  const { errors } = trace;
  const record = (error: Trace['errors'][number]): void => {
    if (errors.length < MAX_ERRORS) errors.push({ ...error, step: trace.step });
  };
  let isNextUnhandled = false;
  tab.on('Runtime.exceptionThrown', ({ exceptionDetails }) => {
    record({ text: exceptionText(exceptionDetails as JsonObject), thrown: true });
    isNextUnhandled = false;
  });
  tab.on('Runtime.consoleAPICalled', ({ type, args }) => {
    const text = (args as unknown[]).map(firstLineOf).join(' ');
    if (type === 'error') {
      record({ text, thrown: isNextUnhandled, isData: isLoggedData(args as unknown[], text) });
      isNextUnhandled = false;
    } else if (UNHANDLED_WARNING.test(text)) {
      isNextUnhandled = true;
    }
  });
  tab.on('Log.entryAdded', ({ entry }) => {
    const { level, source, text } = entry as JsonObject;
    if (level === 'error' && source !== 'network') record({ text: String(text), thrown: false });
  });
}

/** A dev server reloads a page once it has prepared new dependencies. What went wrong until then is void. */
function forgetEarlierLoad({ errors, loads }: Trace): void {
  errors.length = 0;
  for (const [id, { type }] of loads) if (type !== 'Document') loads.delete(id);
}

function recordLanding(tab: Tab, trace: Trace): void {
  tab.on('Page.frameNavigated', ({ frame }) => {
    const { parentId, url, unreachableUrl, urlFragment = '' } = frame as Record<string, string>;
    if (parentId || trace.step !== undefined) return;
    const landed = unreachableUrl ?? url + urlFragment;
    if (landed === trace.landed) forgetEarlierLoad(trace);
    trace.landed = landed;
  });
  tab.on('Page.navigatedWithinDocument', ({ frameId, url }) => {
    if (frameId === tab.id && trace.step === undefined) trace.landed = String(url);
  });
}

function recordNavigation(tab: Tab, trace: Trace): void {
  tab.on('Page.javascriptDialogOpening', ({ type, message }) => trace.dialogs.push(`${type}: ${message}`));
  tab.on('Page.windowOpen', ({ url }) => trace.opened.push(String(url)));
  tab.on('Page.loadEventFired', () => {
    trace.loaded = true;
  });
  tab.on('Page.frameNavigated', ({ frame, type }) => {
    const { parentId, unreachableUrl: url } = frame as Record<string, string>;
    if (!parentId) {
      // A page that comes back from the cache fires no load event.
      trace.loaded = type === 'BackForwardCacheRestore';
      trace.showsErrorPage = Boolean(url);
    }
    if (url && !url.startsWith(trace.origin))
      trace.loads.set(url, { url, type: 'Document', fault: 'blocked', done: true });
  });
}

/** For a command that leaves the page. It marks the trace as not loaded, so that `settle` waits for the new page. */
export function navigate(tab: Tab, trace: Trace, method: string, params?: object): Promise<unknown> {
  trace.loaded = false;
  return tab.send(method, params);
}

/** Lets scripts answer what has just arrived. The round trip also notices an abort. */
async function nextFrame(tab: Tab): Promise<void> {
  try {
    await tab.send('Runtime.evaluate', { expression: NEXT_FRAME, awaitPromise: true }, tab.waits.loadMs);
  } catch {
    // A navigation drops the call. The page is stuck only if it does not answer another.
    await tab.send('Runtime.evaluate', { expression: '0' }, tab.waits.requestsMs);
  }
}

/** Waits until the page has loaded and has no request open. Bounded, since a page may poll or stream for ever. */
export async function settle(tab: Tab, trace: Trace): Promise<void> {
  const isIdle = (): boolean =>
    trace.loaded && [...trace.loads.values()].every(({ done, type }) => done || LASTING_REQUEST.test(type));
  // A dev server may take long to compile a script that the page asks for after it has loaded.
  const awaitsScript = (): boolean => [...trace.loads.values()].some(({ done, type }) => !done && type === 'Script');
  const loadDeadline = Date.now() + tab.waits.loadMs;
  let deadline = loadDeadline;
  let hasLoaded = false;
  for (;;) {
    const wasIdle = isIdle();
    await nextFrame(tab);
    if (wasIdle && isIdle()) return;
    if (trace.loaded && !hasLoaded) {
      hasLoaded = true;
      deadline = Date.now() + tab.waits.requestsMs;
    }
    if (Date.now() > (awaitsScript() ? loadDeadline : deadline)) return;
    if (!isIdle()) await sleep(POLL_MS);
  }
}

/** Loads the page anew. What went wrong in the earlier load stays on record, since it may not happen twice. */
export async function loadAgain(tab: Tab, trace: Trace): Promise<void> {
  const { errors, loads } = trace;
  const earlierErrors = [...errors];
  const earlierFailures = [...loads].filter(([, { fault }]) => fault);
  await navigate(tab, trace, 'Page.reload');
  await settle(tab, trace);
  const newErrors = errors.filter(({ text }) => !earlierErrors.some((earlier) => earlier.text === text));
  errors.splice(0, errors.length, ...earlierErrors, ...newErrors);
  const failedUrls = [...loads.values()].filter(({ fault }) => fault).map(({ url }) => url);
  for (const [id, load] of earlierFailures) if (!failedUrls.includes(load.url)) loads.set(id, load);
}

export async function loadPage(tab: Tab, url: string, viewport: Viewport = 'desktop'): Promise<Trace> {
  const { origin } = new URL(url);
  const trace: Trace = {
    origin,
    asked: url,
    landed: '',
    status: 0,
    loads: new Map(),
    errors: [],
    dialogs: [],
    opened: [],
    loaded: false,
    showsErrorPage: false,
  };
  recordLoads(tab, trace);
  recordErrors(tab, trace);
  recordNavigation(tab, trace);
  recordLanding(tab, trace);
  await Promise.all([
    tab.send('Network.enable'),
    tab.send('Runtime.enable'),
    tab.send('Log.enable'),
    // A tab that the page opens would otherwise put this one in the background, where nothing is drawn.
    tab.send('Emulation.setFocusEmulationEnabled', { enabled: true }),
    resize(tab, VIEWPORTS[viewport]),
  ]);
  const { errorText } = await tab.send('Page.navigate', { url }, tab.waits.loadMs * 2);
  const last = [...trace.loads.values()][0]?.url ?? url;
  if (isBlockedByUs(errorText)) throw new Error(`It redirects to ${last.split('?')[0]}, which a look cannot reach.`);
  // An error status with no body is an answer all the same.
  if (errorText && errorText !== 'net::ERR_HTTP_RESPONSE_CODE_FAILURE')
    throw new Error(`The page did not load: ${errorText}.`);
  await settle(tab, trace);
  return trace;
}
