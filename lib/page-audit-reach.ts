/// <reference lib="dom" />
/** Finds text and controls that are covered, or lie where nobody can get at them. Runs in the page: see page-audit.ts. */

import { controlName } from './page-audit-controls.ts';
import {
  type Box,
  chainOf,
  intersection,
  isCalled,
  isControl,
  isOutOfFlow,
  isPager,
  isPopup,
  type Styles,
  scrollsItself,
  shortSelector,
  sizeOf,
  stackAt,
  windowBox,
} from './page-audit-dom.ts';
import { type Measured, measured, type Scene, shownPart } from './page-audit-scene.ts';

/** A line of text or a control. */
interface Target {
  name: string;
  chain: Element[];
  box: Box;
}

function fixedAmong(chain: Element[], styles: Styles): Element | undefined {
  return chain.find((each) => styles.of(each).position === 'fixed');
}

function hasNoHoles(image: HTMLImageElement): boolean {
  const context = new OffscreenCanvas(8, 8).getContext('2d') as OffscreenCanvasRenderingContext2D;
  try {
    context.drawImage(image, 0, 0, 8, 8);
    return context.getImageData(0, 0, 8, 8).data.every((value, at) => at % 4 < 3 || value > 200);
  } catch {
    // It is broken, or from another origin.
    return false;
  }
}

function isOpaque(element: Element, styles: Styles): boolean {
  const { backgroundColor, backgroundImage, backdropFilter } = styles.of(element);
  const fills =
    styles.colour(backgroundColor).alpha >= (backdropFilter.includes('blur') ? 0.5 : 0.8) ||
    (backgroundImage.startsWith('linear-gradient') && !/rgba|\//.test(backgroundImage)) ||
    element.matches('video') ||
    (element instanceof HTMLImageElement && hasNoHoles(element));
  return fills && chainOf(element).every((each) => Number(styles.of(each).opacity) > 0.9);
}

/**
 * For five points along the target, what lies over it once it is scrolled as near to the middle as it goes. `start` is
 * the scroll position at which its box was taken. The page is left where it was scrolled to, since scrolling is slow.
 */
function layersOver({ chain, box }: Target, styles: Styles, start: number): Element[][] {
  const element = chain[0] as Element;
  const middle = (box.top + box.bottom) / 2;
  const isFixed = fixedAmong(chain, styles) !== undefined;
  const heightNow = (): number => (isFixed ? middle : middle + start - scrollY);
  const layersAt = (share: number): Element[] => {
    const stack = stackAt(element, box.left + share * (box.right - box.left), heightNow());
    const above = stack.slice(0, Math.max(0, stack.indexOf(element)));
    // An ancestor stands in the stack for its ::before and ::after.
    return above.filter((each) =>
      chain.includes(each) ? styles.hasPseudoLayer(each) : !chainOf(each).includes(element),
    );
  };
  const isFree = (): boolean => layersAt(0.08).length === 0 && layersAt(0.7).length === 0;
  if (heightNow() >= 0 && heightNow() < innerHeight && isFree()) return [];
  scrollTo({ top: isFixed ? start : start + middle - innerHeight / 2, behavior: 'instant' });
  return isFree() ? [] : [0.08, 0.3, 0.5, 0.7, 0.92].map(layersAt);
}

/** Whether content is in the layer or above it, as with a dialog, a splash screen or the backdrop of one. */
function carriesContent(layer: Element, { shown, visible }: Scene): boolean {
  if (visible.some((each) => each !== layer && layer.contains(each))) return true;
  return shown.some(({ chain, lines }) => {
    const line = lines[0] as Box;
    if (chain.includes(layer)) return true;
    if (!intersection(line, windowBox()) || chain.some((each) => each.matches('header, nav'))) return false;
    const stack = stackAt(layer, (line.left + line.right) / 2, (line.top + line.bottom) / 2);
    return stack.slice(0, Math.max(0, stack.indexOf(layer))).includes(chain[0] as Element);
  });
}

function haveOnePlace(a: Box, b: Box): boolean {
  return (
    (['left', 'top', 'right'] as const).every((side) => Math.abs(a[side] - b[side]) < 3) &&
    Math.abs(a.bottom - b.bottom) < 30
  );
}

/** It has a button that sends it away, or a backdrop that does. */
function isDismissible(layer: Element, { controls, visible, styles }: Scene): boolean {
  const DISMISSES = /^[x×✕✖]$|\b(?:close|dismiss|accept|agree|allow|got it|ok)\b/i;
  const isBackdrop = (each: Element): boolean =>
    styles.of(each).position === 'fixed' &&
    styles.paintsBackground(each) &&
    !styles.of(each).zIndex.startsWith('-') &&
    haveOnePlace(styles.box(each), windowBox());
  const closes = (control: Element): boolean =>
    (layer.contains(control) && DISMISSES.test(controlName(control))) ||
    (control.ariaExpanded === 'true' && control.getAttribute('aria-controls') === layer.id);
  return controls.some(closes) || visible.some(isBackdrop);
}

/** A switch, a slider or the like, whose parts move over each other. */
function isSmallWidget(element: Element, styles: Styles): boolean {
  const MAX_HEIGHT = 80;
  const isWidget =
    isControl(element) || element.matches('label') || isCalled(element, ['switch', 'toggle', 'range', 'progress']);
  return isWidget && sizeOf(styles.box(element)).height <= MAX_HEIGHT;
}

function isMeantToCover(cover: Element, { chain }: Target, scene: Scene, wasUsed: boolean): boolean {
  const { styles, visible } = scene;
  const coverChain = chainOf(cover);
  const coverBranch = coverChain.filter((each) => !chain.includes(each));
  const ownBranch = chain.filter((each) => !coverChain.includes(each));
  const isEmptyScreen = sizeOf(styles.box(cover)).height >= innerHeight && !carriesContent(cover, scene);
  if ((coverBranch.some(isPopup) && !isEmptyScreen) || [...coverChain, ...chain].some(isPager)) return true;
  if (chain.some((each) => coverChain.includes(each) && isSmallWidget(each, styles))) return true;
  // A panel that waits behind the page, or a card in a stack.
  if (ownBranch.some((each) => isPopup(each) || styles.of(each).zIndex.startsWith('-'))) return true;
  if (fixedAmong(ownBranch, styles) && !fixedAmong(coverBranch, styles)) return true;
  const isStacked = (own: Element): boolean =>
    coverBranch.some((each) => haveOnePlace(styles.box(own), styles.box(each)));
  if (isOpaque(cover, styles) && ownBranch.some(isStacked)) return true;

  // Scrolling its own box brings it out.
  if (ownBranch.some((each) => scrollsItself(each, styles))) return true;

  const layer = coverBranch.findLast((each) => /absolute|fixed|sticky/.test(styles.of(each).position));
  if (!layer) return false;
  if (wasUsed || visible.some((each) => each.ariaExpanded === 'true' && each.ariaHasPopup)) return true;
  if (chain.some((each) => scrollsItself(each, styles))) return true;
  const { width, height } = sizeOf(styles.box(layer));
  const isWide = width > innerWidth * 0.9;
  if (isWide && height > innerHeight * 0.6) return carriesContent(layer, scene);
  // It shows when the pointer is over it.
  if (coverBranch.some((each) => styles.of(each).opacity === '0') || isDismissible(layer, scene)) return true;
  const isBar = isWide || height > innerHeight * 0.9;
  if (isBar && styles.of(layer).position !== 'absolute') return false;
  const isPeer = (own: Element): boolean =>
    own.classList[0] !== undefined && own.classList[0] === layer.classList[0] && !styles.isTransformed(own);
  if (ownBranch.some(isPeer) && !styles.isTransformed(layer)) return false;
  // What floats with a shadow, or in a corner of the window, was put there.
  const floats = coverBranch.some((each) => styles.of(each).boxShadow !== 'none' || isCalled(each, ['menu']));
  return floats || styles.of(layer).position !== 'absolute';
}

/** What hides enough of the target to matter, or takes all of its clicks. */
function coverOf(target: Target, layers: Element[][], styles: Styles): Element | undefined {
  const isForeign = (element: Element): boolean => !target.chain.includes(element);
  const hiding = layers.flatMap((above) => above.find((each) => isForeign(each) && isOpaque(each, styles)) ?? []);
  const pointsNeeded = (cover: Element): number => {
    const positions = chainOf(cover)
      .filter(isForeign)
      .map((each) => styles.of(each).position);
    if (positions.includes('fixed')) return 1;
    // A badge may take a corner.
    return positions.includes('absolute') ? 3 : 2;
  };
  if (hiding[0] && hiding.length >= pointsNeeded(hiding[0])) return hiding[0];
  const blocker = layers[0]?.[0];
  const takesClicks = isControl(target.chain[0] as Element) && layers.every((above) => above[0] === blocker);
  if (!blocker || !takesClicks || chainOf(blocker).some((each) => isControl(each) || each.matches('label')))
    return undefined;
  const isOrnament = sizeOf(styles.box(blocker)).height < 2 * sizeOf(target.box).height;
  return isOrnament ? undefined : blocker;
}

/** One finding for each cover. `wasUsed` says that steps may have opened something. */
export function coveredContent(scene: Scene, wasUsed: boolean): Measured[] {
  const MAX_TARGETS = 150;
  const { styles, texts, controls } = scene;
  const lines = texts
    .filter(({ text }) => text.length > 3)
    .map(({ text, chain, lines }) => ({ name: text, chain, box: lines[0] as Box }));
  const ends = <Item>(items: Item[]): Item[] => [
    ...items.slice(0, MAX_TARGETS),
    ...items.slice(MAX_TARGETS).slice(-10),
  ];
  const usable = ends(controls).flatMap((control) => {
    const box = shownPart(control, styles);
    const isNative = control.matches('[type=checkbox], [type=radio], [type=file], select');
    return box && !isNative
      ? { name: controlName(control) || shortSelector(control), chain: chainOf(control), box }
      : [];
  });
  const found = new Map<Element, Measured>();
  const start = scrollY;
  const probed = [...usable, ...ends(lines)].map((target) => ({ target, layers: layersOver(target, styles, start) }));
  scrollTo({ top: start, behavior: 'instant' });
  for (const { target, layers } of probed) {
    const cover = coverOf(target, layers, styles);
    if (!cover || found.has(cover) || isMeantToCover(cover, target, scene, wasUsed)) continue;
    const measure = isOpaque(cover, styles) ? `by ${shortSelector(cover)}` : `${shortSelector(cover)} takes its clicks`;
    found.set(cover, measured('covered', target.name, target.box, measure));
  }
  return [...found.values()];
}

/** The control alone was placed outside the window. A drawer moves its container, and a skip link comes back. */
function isPlacedOutside(control: Element, styles: Styles): boolean {
  const FAR_PIXELS = 900;
  const box = styles.box(control);
  const { position, transitionDuration } = styles.of(control);
  if (!isOutOfFlow(control, styles) || transitionDuration !== '0s') return false;
  if (control.matches('a[href^="#"], input:not([type=submit]), textarea, select')) return false;
  if (isCalled(control, ['skip', 'sr-', 'hidden', 'top']) || /^skip/i.test(controlName(control))) return false;
  const isPutAway = (each: Element): boolean => styles.isTransformed(each) || styles.isMasked(each) || isPager(each);
  const parentShows = control.parentElement && shownPart(control.parentElement, styles);
  if (!parentShows || chainOf(control).some(isPutAway)) return false;
  const beyondStart = Math.max(-box.right - scrollX, -box.bottom - (position === 'fixed' ? 0 : scrollY));
  const beyondEnd = position === 'fixed' ? Math.max(box.left - innerWidth, box.top - innerHeight) : -1;
  const beyond = Math.max(beyondStart, beyondEnd);
  return beyond >= 0 && beyond < FAR_PIXELS && document.dir !== 'rtl';
}

/** It lies below the window, in a fixed panel or a page that does not scroll. */
function isBelowLockedEdge({ chain, box }: Target, { styles, shown }: Scene): boolean {
  if (box.top < innerHeight || box.left < 0 || box.right > innerWidth) return false;
  if (chain.some((each) => scrollsItself(each, styles) || isPager(each))) return false;
  const panel = fixedAmong(chain, styles);
  if (panel) {
    const inner = chain.slice(0, chain.indexOf(panel) + 1);
    const isOpen = styles.box(panel).top < innerHeight / 2;
    return (
      isOpen &&
      inner.every((each) => styles.of(each).overflowY === 'visible') &&
      !inner.slice(0, -1).some(styles.isTransformed)
    );
  }
  const rootOverflow = styles.of(document.documentElement).overflowY;
  const windowOverflow =
    rootOverflow === 'visible' && document.body ? styles.of(document.body).overflowY : rootOverflow;
  if (!/hidden|clip/.test(windowOverflow)) return false;
  const isScreenful = (each: Element): boolean =>
    styles.box(each).top > 0 && Math.abs(sizeOf(styles.box(each)).height - innerHeight) < 2;
  if (chain.some((each) => isScreenful(each) || isOutOfFlow(each, styles) || styles.isTransformed(each))) return false;
  // A dialog locks the page while it is open.
  return !shown.some((text) => text.chain.some(isPopup) || fixedAmong(text.chain, styles));
}

export function outOfReach(scene: Scene): Measured[] {
  const { styles, controls, texts } = scene;
  const placedOutside = controls
    .filter((control) => isPlacedOutside(control, styles))
    .map((each) =>
      measured('unreachable', controlName(each) || shortSelector(each), styles.box(each), 'off the screen'),
    );
  const below = texts
    .map(({ text, chain, lines }) => ({ name: text, chain, box: lines[0] as Box }))
    .find((target) => isBelowLockedEdge(target, scene));
  if (!below) return placedOutside;
  return [...placedOutside, measured('unreachable', below.name, below.box, 'below an edge that does not scroll')];
}

export const REACH_HELPERS = [
  fixedAmong,
  hasNoHoles,
  isOpaque,
  layersOver,
  carriesContent,
  haveOnePlace,
  isDismissible,
  isSmallWidget,
  isMeantToCover,
  coverOf,
  coveredContent,
  isPlacedOutside,
  isBelowLockedEdge,
  outOfReach,
];
