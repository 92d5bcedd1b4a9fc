/** Measures a loaded page as people meet it: after a moment, at each width, further down, by keyboard and in dark mode. */
import { setTimeout as sleep } from 'node:timers/promises';
import { HAS_SCRIPTS, PALETTE, SCRIPT_ASKS_FOR_SCHEME, SCROLL_DOWN } from './page-audit.ts';
import type { Box } from './page-audit-dom.ts';
import type { Measured } from './page-audit-scene.ts';
import type { Finding, ViewName } from './page-findings.ts';
import { loadAgain, resize, type Size, settle, type Trace, VIEWPORTS } from './page-load.ts';
import { inPage, type Tab } from './page-tab.ts';
import { measureFocus, measurePixels, moved, type OpenPage, takeView, type View } from './page-view.ts';

export interface Survey extends Pick<View, 'png' | 'blank' | 'responsive'> {
  found: Finding[];
  viewports: string[];
}

const SIZES = { ...VIEWPORTS, tablet: { width: 768, height: 1024 }, dark: VIEWPORTS.desktop };
const NARROWER_VIEWS = ['phone', 'tablet'] as const;
const WHERE = { desktop: '', dark: 'in dark mode', tablet: 'on a tablet', phone: 'on a phone' };
/** A page that seems blank or still loading gets this many more looks, since it may draw late. */
const RETRIES = { blank: 4, loading: 8 };
/** The shares of an area's diagonal at which the pointer is seen. */
const POINTER_PATH = [0.2, 0.35, 0.5, 0.65, 0.8];
/** How many screenfuls below the first are photographed, at most. */
const MAX_FURTHER_SCREENS = 3;
/** What is photographed is scrolled to this far below the top, clear of a sticky header. */
const HEADER_PIXELS = 150;

const awaitsContent = ({ kind }: Measured): boolean => kind === 'spinner' || kind === 'canvas';

/** Equal for findings of one fault. Texts with the same contrast are taken to have the same colours. */
function keyOf({ kind, subject, measure = '' }: Finding): string {
  return kind === 'contrast' ? measure.replace(/,.*/, '') : `${kind} ${subject}`;
}

async function showView(tab: Tab, trace: Trace, name: ViewName): Promise<void> {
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

/** The areas in which nothing is drawn. */
function undrawnAreas({ blank, found }: View, { width, height }: Size): Box[] {
  if (blank) return [{ left: 0, top: 0, right: width, bottom: height }];
  return found.filter(({ kind }) => kind === 'canvas').map(({ box }) => box);
}

async function movePointerAcross(tab: Tab, { left, top, right, bottom }: Box): Promise<void> {
  for (const share of POINTER_PATH) {
    const point = { x: left + share * (right - left), y: top + share * (bottom - top) };
    await tab.send('Input.dispatchMouseEvent', { type: 'mouseMoved', ...point });
  }
}

/** A page may draw late, or only under the pointer. */
async function viewOnceDrawn(page: OpenPage, name: ViewName): Promise<View> {
  let view = await takeView(page, SIZES[name], true);
  const retriesFor = ({ blank, found }: View): number => {
    if (found.some(awaitsContent)) return page.hasScripts ? RETRIES.loading : 0;
    return blank ? RETRIES.blank : 0;
  };
  for (let retry = 0; retry < retriesFor(view) && !page.trace.errors.some(({ thrown }) => thrown); retry++) {
    await sleep(page.tab.waits.redrawMs);
    for (const area of undrawnAreas(view, SIZES[name])) await movePointerAcross(page.tab, area);
    view = await takeView(page, SIZES[name], true);
  }
  return view;
}

/** Scripts may take a moment to answer a new width or a scroll, so a finding has to last. */
async function lasting({ tab, hasScripts }: OpenPage, measure: () => Promise<Measured[]>): Promise<Measured[]> {
  const first = await measure();
  if (first.length === 0 || !hasScripts) return first;
  await sleep(tab.waits.redrawMs);
  const firstKeys = new Set(first.map(keyOf));
  return (await measure()).filter((each) => firstKeys.has(keyOf(each)));
}

/** What the view, which the tab shows already, adds to the `known`. */
async function newIn(page: OpenPage, name: ViewName, known: Finding[]): Promise<Finding[]> {
  const knownKeys = new Set(known.map(keyOf));
  const isNew = (each: Measured): boolean =>
    !knownKeys.has(keyOf(each)) && !awaitsContent(each) && (name !== 'dark' || each.kind === 'contrast');
  const found = await lasting(page, async () => (await takeView(page, SIZES[name], false)).found.filter(isNew));
  // The measure of a sideways scroll names the width already.
  const measureOf = ({ kind, measure }: Measured) =>
    kind === 'scroll' ? measure : [measure, WHERE[name]].filter(Boolean).join(', ');
  return found.map((each) => ({ ...each, view: name, measure: measureOf(each) }));
}

/** Shows the page as it is to someone who opens it in this view. */
async function openInView({ tab, trace }: OpenPage, name: ViewName): Promise<void> {
  await showView(tab, trace, name);
  await loadAgain(tab, trace);
  await awaitLateEvents(tab, trace);
}

/**
 * What narrower windows add to the `known`. The tab ends in the desktop view. A script may take the window's width
 * only as the page loads, so once narrowing makes the page scroll sideways, it is loaded anew at each width.
 */
async function newWhenNarrower(page: OpenPage, known: Finding[]): Promise<Finding[]> {
  const { tab, trace, hasScripts, wasUsed } = page;
  const found: Finding[] = [];
  let needsLoads = false;
  for (const name of NARROWER_VIEWS) {
    const measure = (): Promise<Finding[]> => newIn(page, name, [...known, ...found]);
    let here: Finding[] = [];
    if (!needsLoads) {
      await showView(tab, trace, name);
      here = await measure();
      // Loading it again would undo the steps.
      needsLoads = hasScripts && !wasUsed && here.some(({ kind }) => kind === 'scroll');
    }
    if (needsLoads) {
      await openInView(page, name);
      here = await measure();
    }
    found.push(...here);
  }
  if (needsLoads) await openInView(page, 'desktop');
  else await showView(tab, trace, 'desktop');
  return found;
}

/** Scrolls to the boxes, and back again. */
async function measureFurtherDown(page: OpenPage, name: ViewName, unsettled: Box[]): Promise<Measured[]> {
  const { tab, trace } = page;
  const size = SIZES[name];
  const found: Measured[] = [];
  let waiting = unsettled.toSorted((a, b) => a.top - b.top);
  let scrolled = 0;
  for (let screen = 0; screen < MAX_FURTHER_SCREENS && waiting[0]; screen++) {
    const pixels = await inPage(tab, SCROLL_DOWN, waiting[0].top - HEADER_PIXELS - scrolled);
    if (pixels === 0) break;
    scrolled += pixels;
    await settle(tab, trace);
    const here = await lasting(page, () => measurePixels(page, size));
    found.push(...here.map((each) => moved(each, { left: 0, top: scrolled })));
    waiting = waiting.slice(1).filter(({ bottom }) => bottom > scrolled + size.height);
  }
  await inPage(tab, SCROLL_DOWN, -scrolled);
  return found;
}

async function newInDarkMode(page: OpenPage, known: Finding[]): Promise<Finding[]> {
  const { tab, trace, wasUsed } = page;
  const light = await inPage(tab, PALETTE);
  await showView(tab, trace, 'dark');
  let dark = await inPage(tab, PALETTE);
  // Loading it again would undo the steps.
  if (dark === light && !wasUsed && (await inPage(tab, SCRIPT_ASKS_FOR_SCHEME))) {
    await loadAgain(tab, trace);
    dark = await inPage(tab, PALETTE);
  }
  return dark === light ? [] : newIn(page, 'dark', known);
}

/** With a `viewport`, which the tab shows already, no other width is tried. */
export async function survey(
  tab: Tab,
  trace: Trace,
  viewport: ViewName | undefined,
  wasUsed: boolean,
): Promise<Survey> {
  const page = { tab, trace, wasUsed, hasScripts: await inPage(tab, HAS_SCRIPTS) };
  const view = viewport ?? 'desktop';
  const inFirstView = (found: Measured[]): Finding[] => found.map((each) => ({ ...each, view }));
  const first = await viewOnceDrawn(page, view);
  const viewports = [view];
  const found = inFirstView(first.found);
  if (first.blank) return { ...first, found, viewports };
  if (!viewport && first.responsive) {
    found.push(...(await newWhenNarrower(page, found)));
    viewports.push(...NARROWER_VIEWS);
  }
  // These come last, since they may change the page: a scroll shrinks a header, and the focus opens a menu.
  for (const finding of inFirstView(await measureFurtherDown(page, view, first.unsettled)))
    if (!found.some((known) => keyOf(known) === keyOf(finding))) found.push(finding);
  found.push(...inFirstView(await measureFocus(tab)));
  if (view !== 'phone') found.push(...(await newInDarkMode(page, found)));
  return { ...first, found, viewports };
}
