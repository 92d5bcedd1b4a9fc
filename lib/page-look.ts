/** Looks at a page: loads it, tries any steps, and measures it in each view. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Finding, type Look, ranked, reviewLoad, shortUrl } from './page-findings.ts';
import type { Trace } from './page-load.ts';
import { type PageSpec, readPage, withPage } from './page-serve.ts';
import { type PageStep, runSteps } from './page-steps.ts';
import { awaitLateEvents, survey } from './page-survey.ts';
import type { Tab } from './page-tab.ts';
import { type ServerSpec, type Visit, visit, visitServer } from './page-visit.ts';
import { writeAtomic } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';
import { recordsIn, storeFolder } from './workspace-store.ts';

export interface LookSpec extends PageSpec, ServerSpec {
  steps?: readonly PageStep[];

  /** Set when `path` is the URL of a server: each `host:port` that the page may use. */
  allowedHosts?: readonly string[] | undefined;
}

const KEPT_SCREENSHOTS = 20;
/** These may follow from code or data that the page did not get. */
const NEEDS_DATA: Finding['kind'][] = ['spinner', 'canvas', 'leftover', 'collapsed'];
/** What does not work in a page that is opened from file://. */
const NEEDS_SERVER = [
  /<script(?=[^>]*\btype=["']?module)[^>]*\bsrc=["']?(?!https?:)[\w./]/i, // a module in a file
  /<script(?=[^>]*\btype=["']?module)[^>]*>[^<]*\bfrom\s*["']\./i, // an import of one
  /<(?:script|link|img)\b[^>]*\b(?:src|href)=["']?\/\w/i, // a path from the root
];

/** A picture that failed to load is reported with the loads, so only those that arrived are kept here. */
function undecodableImages(measured: Finding[], { loads, origin }: Trace): Finding[] {
  const failedUrls = [...loads.values()].filter(({ fault }) => fault).map(({ url }) => url);
  return measured
    .filter(({ kind, subject }) => kind === 'image' && !failedUrls.includes(subject))
    .map((image) => ({ ...image, subject: shortUrl(image.subject, origin) }));
}

function needsServer(html: string, { loads, origin }: Trace): boolean {
  const fetchesOwnFiles = [...loads.values()].some(({ type, url }) => /Fetch|XHR/.test(type) && url.startsWith(origin));
  return fetchesOwnFiles || NEEDS_SERVER.some((pattern) => pattern.test(html));
}

/** `html` is the page's source if we serve it, and undefined if a started process does. */
export async function inspect(
  tab: Tab,
  trace: Trace,
  { viewport, steps = [] }: LookSpec,
  html?: string,
): Promise<Look> {
  await awaitLateEvents(tab, trace);
  const stepReport = steps.length > 0 ? await runSteps(tab, trace, steps) : undefined;
  const { found: measured, responsive, png, blank, viewports } = await survey(tab, trace, viewport, steps.length > 0);

  const { findings, limits, lacksCodeOrData, lacksStyles } = reviewLoad(trace, html !== undefined);
  findings.push(...undecodableImages(measured, trace));
  const awaitsData =
    lacksCodeOrData || [...trace.loads.values()].some(({ type, done }) => !done && /Fetch|XHR/.test(type));
  const isOwnFault = ({ kind }: Finding): boolean => kind !== 'image' && !(awaitsData && NEEDS_DATA.includes(kind));
  if (!lacksStyles) findings.push(...measured.filter(isOwnFault));
  if (blank && !lacksCodeOrData && limits.length === 0)
    findings.push({ kind: 'blank', subject: 'nothing is drawn', fatal: true });
  const notes: string[] = [];
  const data = trace.errors.find(({ isData }) => isData);
  if (data) notes.push(`It logs data with console.error: ${oneLine(data.text, 60)}`);
  if (!viewport && !responsive && !blank)
    notes.push('It has no viewport meta tag, so phones shrink the desktop layout.');
  if (html !== undefined && needsServer(html, trace)) notes.push('It needs a server: it will not work from file://.');
  return { findings: ranked(findings), limits, notes, viewports, png, blank, steps: stepReport };
}

/** `index.html?a=1#/x` is a file and the rest of its URL, unless a file has that very name. */
function splitOffSuffix(spec: LookSpec): LookSpec {
  const start = spec.path.search(/(?<=\.(?:x?html?|svg))[?#]/i);
  if (start < 0 || readPage(spec.paths, spec.path).ok) return spec;
  return { ...spec, path: spec.path.slice(0, start), suffix: spec.path.slice(start) };
}

async function lookAtFile(spec: LookSpec): Promise<Result<Visit>> {
  const page = readPage(spec.paths, spec.path);
  if (!page.ok) return page;
  const html = page.value.bytes.toString();
  const look = await withPage(spec, (tab, trace) => visit(tab, trace, () => inspect(tab, trace, spec, html)));
  const mayUseService = spec.env.RENDER_AUDIT_URL && !spec.offline && !spec.steps?.length;
  if (look.ok || look.kind !== 'no-browser' || !mayUseService) return look;
  const { lookRemotely } = await import('./page-remote.ts');
  return lookRemotely(spec, page.value.path, html);
}

export async function lookAt(spec: LookSpec): Promise<Result<Visit>> {
  const look = spec.allowedHosts
    ? await visitServer(spec, new URL(spec.path), spec.allowedHosts, (tab, trace) => inspect(tab, trace, spec))
    : await lookAtFile(splitOffSuffix(spec));
  if (look.ok || look.kind !== 'hang') return look;
  return ok({
    findings: [{ kind: 'hang', subject: look.message, fatal: true }],
    limits: ['it stopped responding'],
    notes: [],
    viewports: [],
  });
}

/** Gives the root-relative path. Only the newest are kept. */
export function saveScreenshot(paths: Paths, png: string | undefined): string | undefined {
  if (!png) return undefined;
  const folder = storeFolder(paths, 'pages');
  if (!folder.ok) return undefined;
  const name = `${Date.now().toString(36)}.png`;
  try {
    const oldestFirst = recordsIn(folder.value);
    for (const old of oldestFirst.slice(0, 1 - KEPT_SCREENSHOTS)) rmSync(join(folder.value, old));
    writeAtomic(join(folder.value, name), Buffer.from(png, 'base64'));
    return `.acuvo/pages/${name}`;
  } catch {
    // The findings stand without the picture.
    return undefined;
  }
}
