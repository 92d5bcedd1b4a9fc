/// <reference lib="dom" />
/** Finds content that does not fit its place. Runs in the page: see page-audit.ts. */
import { controlName } from './page-audit-controls.ts';
import {
  ancestorsOf,
  type Box,
  chainOf,
  intersection,
  isCalled,
  isControl,
  isOutOfFlow,
  isPager,
  isPopup,
  memoize,
  type Styles,
  shortSelector,
  sizeOf,
} from './page-audit-dom.ts';
import {
  type Measured,
  measured,
  measureText,
  pixelsOutside,
  type Scene,
  type ShownText,
  skipsContent,
} from './page-audit-scene.ts';

/** Text on a layer of its own, such as a menu or a watermark, is meant to lie over the rest. */
function isOwnLayer(element: Element, styles: Styles): boolean {
  const css = styles.of(element);
  return (
    styles.paintsBackground(element) ||
    styles.hasPseudoLayer(element) ||
    /fixed|sticky/.test(css.position) ||
    Number(css.opacity) < 0.5 ||
    styles.colour(css.color).alpha < 0.5 ||
    !/^(?:none|matrix\(1, 0, 0, 1,)/.test(css.transform) ||
    css.rotate !== 'none'
  );
}

export function overlaps({ texts, styles }: Scene): Measured[] {
  const MAX_FOUND = 50;
  const middleHalf = ({ left, right, top, bottom }: Box): Box => {
    const quarter = (bottom - top) / 4;
    return { left, right, top: top + quarter, bottom: bottom - quarter };
  };
  const lines = texts.flatMap(({ text, chain, lines }) => lines.map((line) => ({ ...middleHalf(line), text, chain })));
  lines.sort((a, b) => a.top - b.top);
  const found: Measured[] = [];
  for (const [index, upper] of lines.entries()) {
    for (let next = index + 1; found.length < MAX_FOUND; next++) {
      const lower = lines[next];
      if (!lower || lower.top >= upper.bottom) break;
      const shared = intersection(upper, lower);
      if (!shared || shared.right - shared.left < 6 || upper.text === lower.text) continue;
      const holdsBoth = (element: Element): boolean => upper.chain.includes(element) && lower.chain.includes(element);
      if ([...upper.chain, ...lower.chain].some((each) => !holdsBoth(each) && isOwnLayer(each, styles))) continue;
      const subject = `"${upper.text.slice(0, 20)}" and "${lower.text.slice(0, 20)}"`;
      found.push(measured('overlap', subject, shared, `${Math.round(shared.right - shared.left)}px`));
    }
  }
  return found;
}

/** Its styles ask for that, or it is wider than any common screen and has most of its text out there or speaks of scrolling. */
function isLaidOutSideways({ texts, styles }: Scene, pageWidth: number): boolean {
  const WIDEST_SCREEN = 2560;
  const MIN_TEXTS = 3;
  const lengthOf = (some: ShownText[]): number => some.reduce((sum, { text }) => sum + text.length, 0);
  const beyond = texts.filter(({ lines }) => lines.some(({ right }) => right + scrollX > innerWidth));
  const { scrollSnapType, writingMode } = styles.of(document.documentElement);
  if (/^(?:x|inline|both)/.test(scrollSnapType) || writingMode !== 'horizontal-tb') return true;
  if (pageWidth <= WIDEST_SCREEN) return false;
  const speaksOfScrolling = [document.title, ...texts.map(({ text }) => text)].some((text) => /scroll/i.test(text));
  return speaksOfScrolling || (beyond.length >= MIN_TEXTS && lengthOf(beyond) > lengthOf(texts) / 2);
}

/** Names the element that reaches furthest past the window. */
export function sidewaysScroll(scene: Scene): Measured[] {
  const { texts, visible, styles } = scene;
  const { scrollWidth } = document.scrollingElement ?? document.documentElement;
  const locked = [document.documentElement, document.body].some(
    (each) => each && /hidden|clip/.test(styles.of(each).overflowX),
  );
  if (locked || scrollWidth <= innerWidth + 2 || isLaidOutSideways(scene, scrollWidth)) return [];
  const excessOf = ({ left, right }: Box): number =>
    Math.max(right + scrollX - innerWidth, document.dir === 'rtl' ? -left : 0);
  const boxes = visible.map((element) => ({ element, excess: excessOf(styles.box(element)) }));
  const textLines = texts.flatMap(({ lines, chain }) =>
    lines.map((line) => ({ element: chain[0] as Element, excess: excessOf(line) })),
  );
  const isContained = (element: Element): boolean => {
    const belowBody = ancestorsOf(element).slice(0, -2);
    return belowBody.some((each) => styles.of(each).overflowX !== 'visible');
  };
  const [widest] = [...boxes, ...textLines]
    .filter(({ element, excess }) => excess > 0 && !isContained(element) && styles.of(element).position !== 'fixed')
    .sort((a, b) => b.excess - a.excess);
  const culprit = widest?.element ?? document.documentElement;
  const asksForItsWidth = (element: Element): boolean =>
    String(element.computedStyleMap().get('width')) === 'max-content';
  if (chainOf(culprit).some(asksForItsWidth)) return [];
  return [measured('scroll', shortSelector(culprit), styles.box(culprit), `${scrollWidth}px in ${innerWidth}px`)];
}

export function clippedTexts({ texts }: Scene): Measured[] {
  return texts
    .filter(({ cutPixels }) => cutPixels > 4)
    .map(({ text, cutPixels, lines }) =>
      measured('clipped', text, lines.at(-1) as Box, `${Math.round(cutPixels)}px cut off`),
    );
}

/** Text, buttons and fields pushed wholly out of a box whose other content shows. One finding for each box. */
export function pushedOut({ controls, lost, styles, shown }: Scene): Measured[] {
  const lostControls = controls
    .filter((each) => !each.matches('a, [type=checkbox], [type=radio], [type=file]'))
    .map((each) => ({ ...measureText(each, styles), text: controlName(each) || shortSelector(each) }))
    .filter(({ lines, cutPixels }) => lines.length === 0 && cutPixels > 0);
  const isJudged = memoize((frame: Element): boolean => {
    const mayOpen = styles.of(frame).transitionDuration !== '0s' || frame.matches('nav, header, [aria-expanded]');
    return !mayOpen && hasVisibleEdge(frame, styles) && shown.some(({ chain }) => chain.includes(frame));
  });
  const found = new Map<Element, Measured>();
  for (const { text, chain } of [...lostControls, ...lost]) {
    const frame = chain.slice(1).find((each) => styles.of(each).overflowY !== 'visible');
    if (!frame || found.has(frame) || !isJudged(frame)) continue;
    if (chain.some((each) => isShifted(each, styles) || isPopup(each))) continue;
    found.set(frame, measured('clipped', text, styles.box(frame), `wholly outside ${shortSelector(frame)}`));
  }
  return [...found.values()];
}

/** An open menu whose first items show, and whose last ones a box around it hides. */
export function cutMenus({ lost, shown, styles }: Scene): Measured[] {
  const isMenu = (element: Element): boolean =>
    styles.of(element).position === 'absolute' &&
    (isCalled(element, ['dropdown', 'menu', 'listbox']) || element.previousElementSibling?.ariaExpanded === 'true');
  const found = new Map<Element, Measured>();
  for (const { text, chain } of lost) {
    const menu = chain.find(isMenu);
    const frame = chain.find((each) => styles.of(each).overflowY !== 'visible');
    if (!menu || !frame || found.has(menu) || menu.contains(frame) || frame.matches('html, body')) continue;
    const hangsOut = styles.box(menu).bottom > styles.box(frame).bottom;
    const isOpen = styles.paintsBackground(menu) && shown.some((each) => each.chain.includes(menu));
    if (hangsOut && isOpen && styles.of(frame).transitionDuration === '0s')
      found.set(menu, measured('clipped', text, styles.box(menu), `its menu is cut off by ${shortSelector(frame)}`));
  }
  return [...found.values()];
}

/** A person sees where it ends, by a border all round or by a colour of its own. */
function hasVisibleEdge(element: Element, styles: Styles): boolean {
  const css = styles.of(element);
  if (element.matches('html, body') || /^(?:inline|contents|table-row.*)$/.test(css.display)) return false;
  const hasBorder = (side: string): boolean =>
    css.getPropertyValue(`border-${side}-width`) !== '0px' &&
    styles.colour(css.getPropertyValue(`border-${side}-color`)).alpha > 0;
  if (['top', 'right', 'bottom', 'left'].every(hasBorder)) return true;
  const own = styles.colour(css.backgroundColor);
  const ground = ancestorsOf(element).find((each) => styles.paintsBackground(each));
  const under = styles.colour(ground ? styles.of(ground).backgroundColor : 'white');
  const difference =
    Math.abs(own.red - under.red) + Math.abs(own.green - under.green) + Math.abs(own.blue - under.blue);
  return own.alpha * difference > 20;
}

/** The design has moved it from where the flow would put it. */
function isShifted(element: Element, styles: Styles): boolean {
  const { position, top, left, margin, textIndent } = styles.of(element);
  const isNudged = position === 'relative' && (top !== '0px' || left !== '0px');
  return isNudged || isOutOfFlow(element, styles) || styles.isTransformed(element) || /-\d/.test(margin + textIndent);
}

/** A highlighted line or a row is only as wide as the block that scrolls it, and its text runs on. */
function isStripe(element: Element, styles: Styles): boolean {
  const scrollsSideways = (each: Element): boolean =>
    !each.matches('html, body') && /auto|scroll/.test(styles.of(each).overflowX) && each.scrollWidth > each.clientWidth;
  const isAsWide = (each: Element): boolean => element.clientWidth > each.clientWidth * 0.75;
  return ancestorsOf(element).some((each) => each.matches('pre') || (scrollsSideways(each) && isAsWide(each)));
}

/** One finding for each box. */
export function spills({ texts, visible, styles }: Scene): Measured[] {
  const MIN_PIXELS = 8;
  const ICON_PIXELS = 48;
  const isFrame = memoize((element: Element) => hasVisibleEdge(element, styles));
  const found = new Map<Element, Measured>();
  // An icon is often hung on an edge, and looks whole there.
  const isIcon = (element: Element): boolean =>
    element.matches('img') && Math.max(...Object.values(sizeOf(styles.box(element)))) <= ICON_PIXELS;
  const objects = visible
    .filter((each) => each.matches('img, video, canvas, input, select, textarea, button') && !isShifted(each, styles))
    .filter((each) => !isIcon(each))
    .map((each) => ({ ...measureText(each, styles), text: shortSelector(each), chain: ancestorsOf(each) }));
  for (const { text, chain, lines } of [...texts, ...objects]) {
    const frame = chain.find(isFrame);
    if (!frame || found.has(frame) || styles.of(frame).overflow !== 'visible') continue;
    const outside = (line: Box): number => pixelsOutside(line, styles.box(frame), false);
    const line = lines.find((each) => outside(each) > MIN_PIXELS);
    if (!line || isStripe(frame, styles)) continue;
    if (chain.slice(0, chain.indexOf(frame)).some((each) => isShifted(each, styles))) continue;
    if (chain.some((each) => isPager(each) || each instanceof SVGElement || styles.of(each).rotate !== 'none'))
      continue;
    found.set(frame, measured('spill', text, line, `${Math.round(outside(line))}px out of ${shortSelector(frame)}`));
  }
  return [...found.values()];
}

/** Something may open it: it is animated, is named as a panel, or has a control beside it. */
function isClosedPanel(element: Element, { styles, visible }: Scene): boolean {
  const { maxHeight, transitionDuration } = styles.of(element);
  const isPanel = (each: Element): boolean =>
    isPager(each) || isPopup(each) || isCalled(each, ['accordion', 'menu', 'nav', 'tab', 'hid', 'closed', 'fold']);
  if (maxHeight !== 'none' || transitionDuration !== '0s' || chainOf(element).some(isPanel)) return true;
  const mayOpen = (each: Element): boolean => isControl(each) || each.matches('label, [onclick], [aria-expanded]');
  const beside = [element.previousElementSibling, element.nextElementSibling];
  const isBeside = (each: Element): boolean => beside.some((sibling) => sibling?.contains(each));
  return visible.some((each) => each.ariaExpanded === 'false' || (mayOpen(each) && isBeside(each)));
}

/** A picture or a box of content that has no height, or no width. */
export function collapsedBoxes(scene: Scene): Measured[] {
  const { styles, visible } = scene;
  const losesContent = (element: Element): boolean => {
    const { overflowY, backgroundImage } = styles.of(element);
    // The overflow of html and body belongs to the window.
    if (element.matches('html, body') || skipsContent(element, styles)) return false;
    if (element instanceof HTMLImageElement) return element.naturalHeight > 16;
    if (element.matches('canvas, video')) return true;
    if (element.childNodes.length === 0) return backgroundImage.startsWith('url');
    return /hidden|clip|auto/.test(overflowY) && element.scrollHeight > 16 && /\p{L}/u.test(element.textContent ?? '');
  };
  const lostSide = (element: Element): string | undefined => {
    const { width, height } = sizeOf(styles.box(element));
    if (height < 1 && width > 50) return 'height';
    return width < 1 && height > 50 ? 'width' : undefined;
  };
  return visible
    .filter((each) => lostSide(each) !== undefined)
    .filter((each) => losesContent(each) && each.ariaHidden !== 'true' && !isOutOfFlow(each, styles))
    .filter((each) => !isClosedPanel(each, scene))
    .map((each) => measured('collapsed', shortSelector(each), styles.box(each), `no ${lostSide(each)}`));
}

/** Words in a column so narrow that each line holds a letter or two. */
export function squeezedTexts({ texts, styles }: Scene): Measured[] {
  return texts
    .filter(({ text, lines }) => lines.length >= 5 && text.length / lines.length < 2.5 && /[a-z]{4}/i.test(text))
    .filter(({ chain }) => styles.of(chain[0] as Element).writingMode === 'horizontal-tb')
    .map(({ text, lines }) => measured('collapsed', text, lines[0] as Box, `squeezed into ${lines.length} lines`));
}

export const LAYOUT_HELPERS = [
  pushedOut,
  isOwnLayer,
  overlaps,
  isLaidOutSideways,
  sidewaysScroll,
  cutMenus,
  clippedTexts,
  hasVisibleEdge,
  isShifted,
  isStripe,
  spills,
  isClosedPanel,
  collapsedBoxes,
  squeezedTexts,
];
