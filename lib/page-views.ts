/** Measures a loaded page as people meet it: after a moment, in dark mode, at each width and with the keyboard. */
import { setTimeout as sleep } from 'node:timers/promises';
import { AUDIT, FOCUS_AUDIT, HAS_SCRIPTS, PALETTE, PIXEL_AUDIT } from './page-audit.ts';
import type { Measured } from './page-audit-scene.ts';
import type { Finding, ViewName } from './page-findings.ts';
import { resize, settle, type Trace, VIEWPORTS } from './page-load.ts';
import { inPage, type Tab } from './page-tab.ts';

interface View {
  found: Measured[];
  /** In base64. Taken only if it was asked for or needed. */
  png: string | undefined;
  blank: boolean;
  responsive: boolean;
}

export interface Survey extends Omit<View, 'found'> {
  found: Finding[];
  viewports: string[];
}

interface Visit {
  tab: Tab;
  trace: Trace;
  /** Steps were taken. */
  wasUsed: boolean;
  hasScripts: boolean;
}

const SIZES = { ...VIEWPORTS, tablet: { width: 768, height: 1024 }, dark: VIEWPORTS.desktop };
const WHERE = { desktop: '', dark: 'in dark mode', tablet: 'on a tablet', phone: 'on a phone' };
/** A page that seems blank or still loading gets this many more looks, since it may draw late. */
const RETRIES = 4;

export async function showView(tab: Tab, trace: Trace, name: ViewName): Promise<void> {
  const features = [{ name: 'prefers-color-scheme', value: name === 'dark' ? 'dark' : 'light' }];
  await Promise.all([resize(tab, SIZES[name]), tab.send('Emulation.setEmulatedMedia', { features })]);
  await settle(tab, trace);
}

/** Gives a page's timers the time to throw, or to bring its content. One that has thrown is known to be broken. */
export async function awaitLateEvents(tab: Tab, trace: Trace): Promise<void> {
  if (trace.errors.some(({ thrown }) => thrown) || !(await inPage(tab, HAS_SCRIPTS))) return;
  await sleep(tab.waits.lateMs);
  await settle(tab, trace);
}

async function takeView({ tab, trace, wasUsed }: Visit, wantsPicture: boolean): Promise<View> {
  const { found, responsive, ...questions } = await inPage(tab, AUDIT, wasUsed);
  // The picture behind a text may be one that we denied the page.
  if ([...trace.loads.values()].some(({ type, fault }) => fault === 'blocked' && /Image|Media/.test(type)))
    questions.overPictures = [];
  const needsPixels = questions.empty || questions.overPictures.length > 0 || questions.canvases.length > 0;
  if (!needsPixels && !wantsPicture) return { found, responsive, png: undefined, blank: false };
  const png = String((await tab.send('Page.captureScreenshot', { optimizeForSpeed: true })).data);
  const pixels = needsPixels ? await inPage(tab, PIXEL_AUDIT, png, questions) : { found: [], blank: false };
  return { found: [...found, ...pixels.found], responsive, png, blank: pixels.blank };
}

const awaitsContent = ({ kind }: Measured): boolean => kind === 'spinner' || kind === 'canvas';
const keyOf = ({ kind, subject }: Finding): string => `${kind} ${subject}`;

async function viewOnceDrawn(visit: Visit): Promise<View> {
  let view = await takeView(visit, true);
  for (let retry = 0; retry < RETRIES && visit.trace.errors.length === 0; retry++) {
    if (!view.blank && !view.found.some(awaitsContent)) break;
    await sleep(visit.tab.waits.redrawMs);
    view = await takeView(visit, true);
  }
  return view;
}

/** What the view adds to the `known`. Scripts may take a moment to fit a page to it, so a finding has to last. */
async function newIn(visit: Visit, name: ViewName, known: Finding[]): Promise<Finding[]> {
  const knownKeys = new Set(known.map(keyOf));
  const isNew = (each: Measured): boolean =>
    !knownKeys.has(keyOf(each)) && !awaitsContent(each) && (name !== 'dark' || each.kind === 'contrast');
  let found = (await takeView(visit, false)).found.filter(isNew);
  if (found.length > 0 && visit.hasScripts) {
    const firstKeys = new Set(found.map(keyOf));
    await sleep(visit.tab.waits.redrawMs);
    found = (await takeView(visit, false)).found.filter((each) => firstKeys.has(keyOf(each)));
  }
  // The measure of a sideways scroll names the width already.
  const measureOf = ({ kind, measure }: Measured) =>
    kind === 'scroll' ? measure : [measure, WHERE[name]].filter(Boolean).join(', ');
  return found.map((each) => ({ ...each, view: name, measure: measureOf(each) }));
}

async function newInDarkMode(visit: Visit, known: Finding[]): Promise<Finding[]> {
  const { tab, trace } = visit;
  const light = await inPage(tab, PALETTE);
  await showView(tab, trace, 'dark');
  return (await inPage(tab, PALETTE)) === light ? [] : newIn(visit, 'dark', known);
}

/** With a `viewport`, which the tab shows already, no other is tried. */
export async function survey(
  tab: Tab,
  trace: Trace,
  viewport: ViewName | undefined,
  wasUsed: boolean,
): Promise<Survey> {
  const visit = { tab, trace, wasUsed, hasScripts: await inPage(tab, HAS_SCRIPTS) };
  const first = await viewOnceDrawn(visit);
  const viewports = [viewport ?? 'desktop'];
  const found: Finding[] = first.found.map((each) => ({ ...each, view: viewport ?? 'desktop' }));
  if (first.blank) return { ...first, found, viewports };
  if (viewport !== 'phone') found.push(...(await newInDarkMode(visit, found)));
  const narrower = !viewport && first.responsive ? (['phone', 'tablet'] as const) : [];
  for (const name of narrower) {
    await showView(tab, trace, name);
    found.push(...(await newIn(visit, name, found)));
    viewports.push(name);
  }
  // This comes last, since the focus may open menus.
  await showView(tab, trace, viewport ?? 'desktop');
  const unmarked = await inPage(tab, FOCUS_AUDIT);
  found.push(...unmarked.map((each) => ({ ...each, view: viewport ?? 'desktop' })));
  return { ...first, found, viewports };
}
