/// <reference lib="dom" />
/** The styles, boxes and ancestors of a page's elements. Runs in the page: see page-audit.ts. */

export interface Colour {
  /** From 0 to 255, as are green and blue. */
  red: number;
  green: number;
  blue: number;
  /** From 0 to 1. */
  alpha: number;
}

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Remembers what is slow to ask the browser for. */
export interface Styles {
  of(element: Element): CSSStyleDeclaration;
  box(element: Element): Box;
  colour(css: string): Colour;
  paintsBackground(element: Element): boolean;
  /** Its ::before or ::after paints a box, whose place cannot be asked for. */
  hasPseudoLayer(element: Element): boolean;
  isMasked(element: Element): boolean;
  isTransformed(element: Element): boolean;
  isBlended(element: Element): boolean;
  hasTextOutline(element: Element): boolean;
}

export function memoize<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

export function createStyles(): Styles {
  const canvas = new OffscreenCanvas(1, 1);
  const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  const styleOf = memoize((element: Element) => getComputedStyle(element));
  // Drawing a colour is the one way to read every notation of it.
  const colour = memoize((css: string): Colour => {
    context.reset();
    context.fillStyle = css;
    context.fillRect(0, 0, 1, 1);
    const [red = 0, green = 0, blue = 0, alpha = 0] = context.getImageData(0, 0, 1, 1).data;
    return { red, green, blue, alpha: alpha / 255 };
  });
  const setsAny = (...properties: string[]) =>
    memoize((element: Element) =>
      properties.some((name) => !/^(?:none|normal|auto|0px|)$/.test(styleOf(element).getPropertyValue(name))),
    );
  const paints = (css: CSSStyleDeclaration): boolean =>
    css.backgroundImage !== 'none' || colour(css.backgroundColor).alpha > 0;
  // A thin box is only a rule.
  const isLayer = (css: CSSStyleDeclaration): boolean =>
    css.content !== 'none' && /absolute|fixed/.test(css.position) && paints(css) && Number.parseFloat(css.height) > 8;
  return {
    of: styleOf,
    box: memoize((element: Element) => element.getBoundingClientRect()),
    colour,
    paintsBackground: (element) => paints(styleOf(element)),
    hasPseudoLayer: memoize((element: Element) =>
      ['::before', '::after'].some((pseudo) => isLayer(getComputedStyle(element, pseudo))),
    ),
    isMasked: setsAny('clip', 'clip-path', 'mask-image'),
    isTransformed: setsAny('transform', 'translate', 'rotate', 'scale'),
    isBlended: setsAny('filter', 'backdrop-filter', 'mix-blend-mode'),
    hasTextOutline: setsAny('text-shadow', '-webkit-text-stroke-width'),
  };
}

export function allElements(root: Document | ShadowRoot): Element[] {
  return [...root.querySelectorAll('*')].flatMap((each) =>
    each.shadowRoot ? [each, ...allElements(each.shadowRoot)] : each,
  );
}

/** As they are drawn, through slots and shadow roots. The nearest comes first. */
export function ancestorsOf(node: Element | Text): Element[] {
  const parent = node.assignedSlot ?? node.parentElement ?? (node.parentNode as ShadowRoot).host;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** A sliver of 2 pixels or less counts as none. */
export function intersection(a: Box, b: Box): Box | undefined {
  const left = Math.max(a.left, b.left);
  const right = Math.min(a.right, b.right);
  const top = Math.max(a.top, b.top);
  const bottom = Math.min(a.bottom, b.bottom);
  return right - left > 2 && bottom - top > 2 ? { left, top, right, bottom } : undefined;
}

export function shortSelector({ localName, id, classList }: Element): string {
  if (id) return `${localName}#${id}`;
  return classList[0] ? `${localName}.${classList[0]}` : localName;
}

export function allAnimations(): Animation[] {
  const shadowRoots = allElements(document).flatMap(({ shadowRoot }) => shadowRoot ?? []);
  return [document, ...shadowRoots].flatMap((root) => root.getAnimations());
}

/** Gives the targets of those that never end. */
export function finishAnimations(): Set<Element | null> {
  const moving = new Set<Element | null>();
  for (const animation of allAnimations()) {
    const end = animation.effect?.getComputedTiming().endTime;
    if (Number.isFinite(end) && animation.playbackRate !== 0) animation.finish();
    else moving.add((animation.effect as KeyframeEffect).target);
  }
  return moving;
}

export function chainOf(element: Element): Element[] {
  return [element, ...ancestorsOf(element)];
}

export function sizeOf({ left, top, right, bottom }: Box): { width: number; height: number } {
  return { width: right - left, height: bottom - top };
}

export function windowBox(): Box {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/** By how many pixels two boxes are apart. */
export function gapBetween(a: Box, b: Box): number {
  return Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom, 0);
}

/** Whether one of the words is part of its tag, id, class or role. */
export function isCalled(element: Element, words: string[]): boolean {
  const attributes = ['id', 'class', 'role'].map((name) => element.getAttribute(name) ?? '');
  const names = [element.localName, ...attributes].join(' ').toLowerCase();
  return !element.matches('html, body') && words.some((word) => names.includes(word));
}

/** It shows a part of its content at a time. */
export function isPager(element: Element): boolean {
  return isCalled(element, ['carousel', 'slide', 'swipe', 'ticker', 'marquee', 'collaps', 'clamp', 'truncat']);
}

/** It opens over the page, and goes again. */
export function isPopup(element: Element): boolean {
  const DIALOGS = ['dialog', 'modal', 'popup', 'popover', 'lightbox', 'cookie', 'consent', 'toast', 'snackbar'];
  const MENUS = ['dropdown', 'listbox', 'picker', 'tooltip', 'drawer', 'offcanvas'];
  // In a wide window, a sidebar has its place beside the content.
  const SIDEBARS = innerWidth < 1000 ? ['sidebar', 'sidenav'] : [];
  const MARKED = '[popover], [aria-modal], [role=menu], [role=status], [role=alert]';
  return element.matches(MARKED) || isCalled(element, [...DIALOGS, ...MENUS, ...SIDEBARS]);
}

export function isControl(element: Element): boolean {
  return element.matches('a[href], button, input, select, textarea, summary, [role=button]');
}

export function isOutOfFlow(element: Element, styles: Styles): boolean {
  return /absolute|fixed/.test(styles.of(element).position);
}

/** It has a scroll bar of its own, with something to scroll to. */
export function scrollsItself(element: Element, styles: Styles): boolean {
  const mayScroll = element !== document.documentElement && /auto|scroll/.test(styles.of(element).overflowY);
  return mayScroll && element.scrollHeight > element.clientHeight + 2;
}

/** What lies at a point of the window, the uppermost first. The browser answers for one tree at a time. */
export function stackAt(element: Element, x: number, y: number): Element[] {
  const chain = chainOf(element);
  const withShadowContent = (each: Element): Element[] => {
    const root = chain.includes(each) ? null : each.shadowRoot;
    const inner = root?.elementsFromPoint(x, y).filter((part) => part.getRootNode() === root) ?? [];
    return [...inner.flatMap(withShadowContent), each];
  };
  return (element.getRootNode() as Document | ShadowRoot).elementsFromPoint(x, y).flatMap(withShadowContent);
}

export const DOM_HELPERS = [
  memoize,
  createStyles,
  allElements,
  ancestorsOf,
  intersection,
  shortSelector,
  allAnimations,
  finishAnimations,
  chainOf,
  sizeOf,
  windowBox,
  gapBetween,
  isCalled,
  isPager,
  isPopup,
  isControl,
  isOutOfFlow,
  scrollsItself,
  stackAt,
];
