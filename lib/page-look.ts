/** Looks at a page: loads it, tries any steps, and measures it at desktop and phone widths. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { AUDIT, isOneColour } from './page-audit.ts';
import { blame, type Finding, type Look, ranked, shortUrl } from './page-findings.ts';
import { loadPage, resize, settle, type Trace, VIEWPORTS } from './page-load.ts';
import { type PageSpec, readPage, withPage } from './page-serve.ts';
import { runSteps, type Step } from './page-steps.ts';
import { inPage, type Tab, withTab } from './page-tab.ts';
import { namesIn, writeAtomic } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder } from './workspace-store.ts';

export interface LookSpec extends PageSpec {
  steps?: readonly Step[];
  viewport?: keyof typeof VIEWPORTS | undefined;
  /** Set when `path` is the URL of a started process: each `host:port` that the page may use. */
  reach?: readonly string[] | undefined;
}

const KEPT_SCREENSHOTS = 20;
/** A page that seems blank gets this many more looks, since it may draw late. */
const BLANK_RETRIES = 4;
const NEEDS_SERVER =
  /<script(?=[^>]*\btype=["']?module)(?:[^>]*\bsrc=["']?(?!https?:)[\w./]|[^>]*>[^<]*\bfrom\s*["']\.)|<(?:script|link|img)\b[^>]*\b(?:src|href)=["']?\/\w/i;

async function view(tab: Tab) {
  const audit = await inPage(tab, AUDIT);
  const png = String((await tab.send('Page.captureScreenshot', { optimizeForSpeed: true })).data);
  const blank = audit.empty && (await inPage(tab, { main: isOneColour }, png));
  return { ...audit, png, blank };
}

async function inspect(tab: Tab, trace: Trace, { viewport, steps = [], reach }: LookSpec, html: string): Promise<Look> {
  const viewports = [viewport ?? 'desktop'];
  if (viewport === 'phone') await resize(tab, VIEWPORTS.phone).then(() => settle(tab, trace));
  const tried = steps.length > 0 ? await runSteps(tab, trace, steps) : undefined;
  let seen = await view(tab);
  for (let left = BLANK_RETRIES; seen.blank && left > 0 && trace.errors.length === 0; left--)
    seen = await sleep(tab.waits.redrawMs).then(() => view(tab));
  const { found, responsive, png, blank } = seen;
  if (!viewport && responsive) {
    await resize(tab, VIEWPORTS.phone).then(() => settle(tab, trace));
    const narrow = (await inPage(tab, AUDIT)).found;
    found.push(
      ...narrow.map((each) => (each.kind === 'scroll' ? each : { ...each, measure: `${each.measure}, on a phone` })),
    );
    viewports.push('phone');
  }
  const { findings, limits, starved, unstyled } = blame(trace, !reach);
  const arrived = (url: string): boolean => ![...trace.loads.values()].some((load) => load.url === url && load.fault);
  const measured = found.flatMap((each): Finding | [] => {
    if (each.kind !== 'image') return unstyled ? [] : each;
    return arrived(each.subject) ? { ...each, subject: shortUrl(each.subject, trace.origin) } : [];
  });
  if (blank && !starved && limits.length === 0)
    measured.push({ kind: 'blank', subject: 'nothing is drawn', fatal: true });
  const notes =
    viewport || responsive || blank ? [] : ['It has no viewport meta tag, so phones shrink the desktop layout.'];
  const fetches = [...trace.loads.values()].some(
    ({ type, url }) => /Fetch|XHR/.test(type) && url.startsWith(trace.origin),
  );
  if (!reach && (fetches || NEEDS_SERVER.test(html))) notes.push('It needs a server: it will not work from file://.');
  return {
    findings: ranked([...findings, ...measured]),
    limits,
    notes,
    viewports,
    png,
    ...(tried && { steps: tried }),
  };
}

/** `index.html?a=1#/x` is a file and the rest of its URL, unless a file has that very name. */
function withSuffix(spec: LookSpec): LookSpec {
  const at = spec.reach ? -1 : spec.path.search(/(?<=\.(?:x?html?|svg))[?#]/i);
  if (at < 0 || readPage(spec.paths, spec.path).ok) return spec;
  return { ...spec, path: spec.path.slice(0, at), suffix: spec.path.slice(at) };
}

export async function lookAt(given: LookSpec): Promise<Result<Look>> {
  const spec = withSuffix(given);
  const { paths, env, path, reach } = spec;
  const page = reach ? undefined : readPage(paths, path);
  if (page && !page.ok) return page;
  const html = String(page?.value.bytes ?? '');
  const use = (tab: Tab, trace: Trace) => inspect(tab, trace, spec, html);
  const look = await (reach
    ? withTab(spec, reach, async (tab) => use(tab, await loadPage(tab, path)))
    : withPage(spec, use));
  if (!look.ok && look.kind === 'hang')
    return ok({
      findings: [{ kind: 'hang', subject: look.message, fatal: true }],
      limits: ['it stopped responding'],
      notes: [],
      viewports: [],
    });
  const service =
    !look.ok && look.kind === 'no-browser' && !spec.offline && !spec.steps?.length && env.RENDER_AUDIT_URL;
  return service && page ? (await import('./page-remote.ts')).lookRemotely(spec, page.value.path, html) : look;
}

/** Gives the root-relative path. Only the newest are kept. */
export function saveScreenshot(paths: Paths, png: string | undefined): string | undefined {
  const folder = png ? storeFolder(paths, 'pages') : undefined;
  if (!png || !folder?.ok) return undefined;
  const name = `${Date.now().toString(36)}.png`;
  try {
    for (const old of namesIn(folder.value)
      .sort(compareText)
      .slice(0, 1 - KEPT_SCREENSHOTS))
      rmSync(join(folder.value, old));
    writeAtomic(join(folder.value, name), Buffer.from(png, 'base64'));
    return `.acuvo/pages/${name}`;
  } catch {
    // The findings stand without the picture.
    return undefined;
  }
}
