/** What a look learns beside its measures: where the page led, what its server said, and whether it works. */
import type { Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Finding, type Look, shortUrl } from './page-findings.ts';
import { type Health, healthOf } from './page-health.ts';
import { loadPage, type Trace, type Viewport } from './page-load.ts';
import { hideDevTools, overlayMessage } from './page-overlay.ts';
import { VISIBLE_LINES } from './page-steps-dom.ts';
import { loadWithStorage, readStorage, type SiteStorage } from './page-storage.ts';
import { inPage, type Tab, type TabSpec, withTab } from './page-tab.ts';

/** A page that hangs, or that a service looked at, has only what any look has. */
export interface Visit extends Look {
  health?: Health;
  /** Where the page led before any step, if that is another path. */
  redirect?: string | undefined;
  /** All the text that it shows. */
  text?: string;
  /** What a served page has stored by the end. */
  storage?: SiteStorage | undefined;
}

export interface ServerSpec extends TabSpec {
  viewport?: Viewport | undefined;
  /** What the page finds stored. */
  storage?: SiteStorage | undefined;
}

type Inspect = (tab: Tab, trace: Trace) => Promise<Look>;

/** A dev server compiles a page when it is first asked for. */
const SERVED_LOAD_MS = 45_000;
const NOT_MEASURED: Finding['kind'][] = ['error', 'load', 'logged'];

function redirectOf({ asked, landed, origin }: Trace): string | undefined {
  const placeOf = (url: string): string => url.replace(/\?[^#]*/, '').replace(/[/#]+$/, '');
  return placeOf(landed) === placeOf(asked) ? undefined : oneLine(landed.replace(`${origin}/`, '/'), 120);
}

export async function visit(tab: Tab, trace: Trace, inspect: Inspect): Promise<Visit> {
  const look = await inspect(tab, trace);
  const overlay = await inPage(tab, { main: overlayMessage });
  const lines = await inPage(tab, VISIBLE_LINES);
  const redirect = redirectOf(trace);
  const health = healthOf(trace, look, overlay);
  // The layout of an error screen is nobody's concern.
  const showsError = overlay !== undefined || trace.showsErrorPage;
  const findings = look.findings.filter(({ kind }) => !showsError || NOT_MEASURED.includes(kind));
  if (overlay)
    findings.unshift({ kind: 'error', measure: 'overlay', subject: shortUrl(overlay, trace.origin), fatal: true });
  const notes = [...(redirect ? [`It redirects to ${redirect}, which is the page that was seen.`] : []), ...look.notes];
  return { ...look, findings, notes, health, redirect, text: lines.join('\n') };
}

/** The page can connect to nothing but `allowedHosts`. */
export function visitServer(
  spec: ServerSpec,
  url: URL,
  allowedHosts: readonly string[],
  inspect: Inspect,
): Promise<Result<Visit>> {
  return withTab({ ...spec, waits: { loadMs: SERVED_LOAD_MS, ...spec.waits } }, allowedHosts, async (tab) => {
    // A server on this machine signs its own certificate.
    await tab.send('Security.setIgnoreCertificateErrors', { ignore: true });
    const load = (): Promise<Trace> => loadPage(tab, url.href, spec.viewport);
    const trace = await (spec.storage ? loadWithStorage(tab, url, spec.storage, load) : load());
    await inPage(tab, { main: hideDevTools });
    const seen = await visit(tab, trace, inspect);
    const [fault] = seen.health?.faults ?? [];
    // A look passes over all errors of a page that was denied something, and some of those are certain.
    if (fault && !seen.findings.some(({ fatal }) => fatal)) seen.notes.push(`It does not work: ${fault.text}`);
    // A page that its server sandboxes has no storage to ask for.
    return { ...seen, storage: await readStorage(tab, url.origin).catch(() => undefined) };
  });
}

/** A page that hangs has no record of its own. `stepCount` is how many steps it was to take. */
export function healthIn({ health, findings, limits }: Visit, stepCount: number): Health {
  if (health) return health;
  const hang = findings.find(({ kind }) => kind === 'hang');
  const step = stepCount > 0 ? stepCount - 1 : undefined;
  const faults = hang ? [{ text: `hangs: ${hang.subject}`, stopsPage: true, step }] : [];
  return { faults, doubt: hang ? undefined : limits[0], status: 200 };
}
