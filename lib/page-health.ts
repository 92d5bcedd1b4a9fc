/** Says whether a page works, and leaves out every fault that may follow from something that it could not have here. */
import { matchesAny } from './core-glob.ts';
import { oneLine } from './core-text.ts';
import { type Look, shortUrl } from './page-findings.ts';
import type { Load, Trace } from './page-load.ts';

export interface Fault {
  text: string;
  /** The page is not drawn, or is hidden by an error screen. */
  stopsPage: boolean;
  /** The index of the step after which it came. Absent if it came as the page loaded. */
  step?: number | undefined;
}

export interface Health {
  /** The most explanatory comes first. */
  faults: Fault[];
  /** Why the look does not show that the page works, if it has no fault and yet does not. */
  doubt?: string | undefined;
  /** The HTTP status of the page, after any redirects. */
  status: number;
  /** Data that it asked for did not arrive. */
  lacksData?: boolean;
  /** Its server was not ready, so another look may go better. */
  wasInterrupted?: boolean;
  /** It loaded with all its scripts. */
  hasAllCode?: boolean;
}

const MAX_FAULT_CHARS = 500;
/** No missing data, login or variable can cause these. */
const FAULTS_OF_CODE = [
  /ReferenceError/,
  /SyntaxError(?!.*(?:JSON|token '<'))/,
  /^error overlay: (?:Build Error|Failed to compile)/,
  /^failed to load \((?:404|500)\)/,
  /Failed to resolve import|Module not found/,
  /Element type is invalid|Invalid hook call|Too many re-renders|Rendered (?:more|fewer) hooks/,
];
export const NETWORK_FAILURES = [
  /\b(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|ETIMEDOUT)\b/,
  /fetch failed|Failed to fetch(?! dynamically)|Network ?Error/i,
  /(?:can't|cannot|could not|unable to|failed to) (?:reach|connect)/i,
];
/** Errors that say of themselves that the surroundings lack something. */
const LACKS = [
  ...NETWORK_FAILURES,
  /environment variable|\benv(?:ironment)? (?:file|var)|(?<![\w.])\.env\b/i,
  /(?:missing|invalid|no|neither)[\w /-]{0,30}(?:api[ _-]?key|publishable ?key|secret|credentials)/i,
  /(?:url|key|token)['"`]? (?:is|are) required/i,
  /Failed to resolve entry for package/,
  /next\/(?:internal\/)?font\/google|fonts\.g(?:oogleapis|static)\.com/,
  /NotAllowedError|Requested device not found|WebG(?:L|PU)|permissions? (?:denied|policy)/i,
];
/** The page goes on working after these. */
const HARMLESS = [
  /hydrat|server-rendered HTML/i,
  /ResizeObserver loop/,
  /AbortError/,
  /failed to connect to websocket/,
];
/** A framework caught these, and gave up drawing a part of the page. */
const CAUGHT_WHILE_DRAWING = [/The above error occurred in/, /^(?:%\w\s*)*ReferenceError/];
/** A page works without these services, so to be denied one excuses only an error that names it. */
const TRACKERS = [
  /googletagmanager|google-analytics|gtag|doubleclick|adsbygoogle|facebook\.net/,
  /plausible|umami|usefathom|posthog|segment\.com|hotjar|clarity\.ms|simpleanalytics/,
  /vercel-(?:scripts|insights)|cloudflareinsights|sentry/,
];
/** A dev server's own requests, such as those for hot reloading. */
const OF_DEV_SERVER = /^\w+:\/\/[^/]+\/(?:__|_next\/|@vite)/;
/** A dev server answers so while it prepares the dependencies again. */
const NOT_READY = /^50[234]$/;
/** Only a dev server serves such a script. */
const SOURCE_FILE = /\/src\/|\.(?:[jt]sx|ts|vue|svelte)(?:\?|$)/;

export const isFaultOfCode = ({ text }: Fault): boolean => matchesAny(text, FAULTS_OF_CODE);
export const saysWhatItLacks = (text: string): boolean => matchesAny(text, LACKS);

const isData = ({ type, url }: Load): boolean => /Fetch|XHR/.test(type) && !OF_DEV_SERVER.test(url);

/** A back end or a host may supply a script, such as /config.js, without which the page is still drawn. */
function isMissingCode({ type, fault, done, url, mediaType }: Load, origin: string, { blank }: Look): boolean {
  if (type !== 'Script') return false;
  if (!done) return true;
  if (fault === undefined && mediaType !== 'text/html') return false;
  const isOutOfReach = !url.startsWith(origin) || fault === '403' || NOT_READY.test(fault ?? '');
  return isOutOfReach || !(blank || SOURCE_FILE.test(url));
}

/** A dev server answers a call to an API that is not there with the app's own page. */
function isMissingData(load: Load): boolean {
  if (isData(load)) return load.fault !== undefined || !load.done || load.mediaType === 'text/html';
  return load.fault === 'blocked' && /Socket|EventSource|Document/.test(load.type) && !OF_DEV_SERVER.test(load.url);
}

function faultsIn({ errors, loads, origin, status }: Trace, look: Look, overlay: string | undefined): Fault[] {
  const faults: Fault[] = [];
  for (const { text, thrown, step } of errors) {
    const isUnhandled = thrown || matchesAny(text, CAUGHT_WHILE_DRAWING);
    if (isUnhandled) faults.push({ text: `script error: ${text.replace(/^(?:%\w\s*)+/, '')}`, stopsPage: false, step });
  }
  for (const load of loads.values()) {
    const { type, fault, url, step } = load;
    if (type === 'Script' && fault && !isMissingCode(load, origin, look))
      faults.push({ text: `failed to load (${fault}): ${shortUrl(url, origin)}`, stopsPage: false, step });
  }
  // What shows at the end is put down to the step that first threw.
  const step = faults[0]?.step;
  if (overlay) faults.unshift({ text: `error overlay: ${overlay}`, stopsPage: true, step });
  if (status >= 500) faults.push({ text: `the server answers HTTP ${status}`, stopsPage: true });
  if (look.blank && status < 400) faults.push({ text: 'blank page: nothing is drawn', stopsPage: true, step });
  return faults.filter(({ text }) => !matchesAny(text, HARMLESS) && !matchesAny(text, TRACKERS));
}

/** `overlay` is the message of the framework's error screen. */
export function healthOf(trace: Trace, look: Look, overlay: string | undefined): Health {
  const { origin, status, loaded } = trace;
  const loads = [...trace.loads.values()].filter(({ url }) => !matchesAny(url, TRACKERS));
  const missingCode = loads.find((load) => isMissingCode(load, origin, look));
  const missing = missingCode ?? loads.find(isMissingData);
  const all = faultsIn(trace, look, overlay);
  const lack = all.find(({ text }) => saysWhatItLacks(text));

  let doubt: string | undefined;
  if (!loaded) doubt = 'it never finished loading';
  else if (missing) doubt = `it needs ${oneLine(shortUrl(missing.url, origin), 80)}, which did not arrive`;
  else if (lack) doubt = `it needs something that it lacks here (${oneLine(lack.text, 120)})`;
  else if (NOT_READY.test(String(status))) doubt = `the server answers HTTP ${status}`;

  // A name that is not defined may be one that the missing script would have defined.
  const isCertain = (fault: Fault): boolean =>
    isFaultOfCode(fault) && !saysWhatItLacks(fault.text) && !(missingCode && /is not defined/.test(fault.text));
  const certain = all.filter(isCertain);
  const own = doubt && certain.length === 0 ? [] : all.filter((fault) => !doubt || fault.stopsPage || isCertain(fault));
  const faults = own.map((fault) => ({ ...fault, text: oneLine(fault.text.replaceAll(origin, ''), MAX_FAULT_CHARS) }));
  const wasInterrupted = loads.some(
    ({ type, fault = '', url }) => /Script|Document/.test(type) && url.startsWith(origin) && NOT_READY.test(fault),
  );
  const seemsFine = all.length === 0 && loaded && !missingCode && !trace.showsErrorPage;
  return {
    faults,
    doubt: seemsFine || faults.length > 0 ? undefined : doubt,
    status,
    lacksData: missing !== undefined,
    wasInterrupted,
    hasAllCode: loaded && !missingCode && !wasInterrupted,
  };
}
