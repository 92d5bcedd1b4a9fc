/// <reference lib="dom" />
/** What a page shows: its elements, its texts and its controls. Runs in the page: see page-audit.ts. */
import {
  allElements,
  ancestorsOf,
  type Box,
  chainOf,
  createStyles,
  finishAnimations,
  intersection,
  isControl,
  isPager,
  type Styles,
  windowBox,
} from './page-audit-dom.ts';
import type { Finding } from './page-findings.ts';

/** A text node, or the text of a form control. */
export interface ShownText {
  text: string;
  /** Its element, and then that one's ancestors. */
  chain: Element[];
  /** The parts of its lines that are not cut off. */
  lines: Box[];
  /** By how many pixels it is cut off where the design does not seem to intend that. */
  cutPixels: number;
}

export interface Scene {
  styles: Styles;
  visible: Element[];
  /** All text that shows. */
  shown: ShownText[];
  /** That part of it which stands still and is not mere ornament. */
  texts: ShownText[];
  /** Text of which nothing shows, where the design does not seem to intend that. */
  lost: ShownText[];
  /** The texts in form controls. */
  values: ShownText[];
  /** The links, buttons and fields that are meant to be used now. */
  controls: Element[];
}

export interface Measured {
  kind: Finding['kind'];
  measure?: string;
  subject: string;
  isLegible?: boolean;
  /** From the corner of the window. */
  box: Box;
}

/** As plain numbers, since a rectangle of the browser's does not travel as JSON. */
export function plainBox({ left, top, right, bottom }: Box): Box {
  return { left, top, right, bottom };
}

export function measured(kind: Measured['kind'], subject: string, box: Box, measure = ''): Measured {
  return { kind, subject, box: plainBox(box), measure };
}

/** What a form control shows is in no text node. */
function controlText(element: Element): string {
  if (element instanceof HTMLSelectElement)
    return element.matches('[multiple], [size]') ? '' : (element.selectedOptions[0]?.text ?? '');
  const { type, value } = element as HTMLInputElement;
  if (!element.matches('input, textarea') || /checkbox|radio|range|color|file|image/.test(type)) return '';
  if (type === 'password') return value ? type : '';
  const hasDefaultLabel = /submit|reset/.test(type) && !element.hasAttribute('value');
  return value.trim() || (hasDefaultLabel ? type : '');
}

/** The area outside which an element hides its content, if there is one. */
function clipOf(element: Element, styles: Styles): Box | undefined {
  const { overflowX, overflowY, display } = styles.of(element);
  if (display === 'inline' || display === 'contents') return undefined;
  const unbounded = { left: -1e9, right: 1e9, top: -1e9, bottom: 1e9 };
  // The overflow of html and body belongs to the window, which never scrolls to before the start of a line.
  if (element.matches('html, body')) {
    if (/hidden|clip/.test(overflowX)) return { ...unbounded, left: 0, right: innerWidth };
    return styles.of(document.body ?? element).direction === 'ltr' ? { ...unbounded, left: -scrollX } : undefined;
  }
  if (overflowX === 'visible' && overflowY === 'visible') return undefined;
  const { left, right } = overflowX === 'visible' ? unbounded : styles.box(element);
  const { top, bottom } = overflowY === 'visible' ? unbounded : styles.box(element);
  return { left, right, top, bottom };
}

export function pixelsOutside(line: Box, clip: Box, scrollsDown: boolean): number {
  const vertical = scrollsDown ? 0 : Math.max(line.bottom - clip.bottom, clip.top - line.top);
  // The top and bottom of a line's box hold no glyphs.
  const cutsGlyphs = vertical > (line.bottom - line.top) * 0.35;
  return Math.max(line.right - clip.right, clip.left - line.left, cutsGlyphs ? vertical : 0);
}

/** A control in or beside the element, such as "Read more" or "Next", shows the rest of it. */
function hasExpander(element: Element): boolean {
  const OFFERS_MORE = /\b(?:more|expand|show|continue|full|see all|view all|next|prev|previous)\b|^\s*[‹›❮❯<>←→]\s*$/i;
  if (element.matches('html, body')) return false;
  if (element.id && document.querySelector(`[aria-controls~="${CSS.escape(element.id)}"]`)) return true;
  const { previousElementSibling, nextElementSibling, parentElement } = element;
  return [previousElementSibling, nextElementSibling, parentElement?.nextElementSibling]
    .flatMap((near) => (near ? [near, ...near.children] : []))
    .concat([...element.children])
    .filter((each) => isControl(each) || each.matches('label, [onclick]'))
    .some(
      (control) => control.ariaExpanded === 'false' || OFFERS_MORE.test(control.ariaLabel ?? control.textContent ?? ''),
    );
}

/** The fixed box that holds it is at least partly in the window. */
function isInOpenPanel(chain: Element[], styles: Styles): boolean {
  const panel = chain.findLast((each) => styles.of(each).position === 'fixed');
  return panel !== undefined && intersection(styles.box(panel), windowBox()) !== undefined;
}

export function measureText(node: Text | Element, styles: Styles): ShownText {
  const range = new Range();
  range.selectNode(node);
  const chain = node instanceof Text ? ancestorsOf(node) : [node, ...ancestorsOf(node)];
  const hasSize = ({ width, height }: DOMRect): boolean => width >= 1 && height >= 1;
  const rectangles = [...(node instanceof Text ? range : node).getClientRects()].filter(hasSize);
  let lines: Box[] = rectangles.filter(
    ({ right, bottom }) => (right > -scrollX || document.dir === 'rtl') && bottom > -scrollY,
  );
  let cutPixels = 0;
  let cutIsIntended = false;
  let innerPosition = 'static';
  for (const element of chain) {
    const { position, overflowX, overflowY, textOverflow, webkitLineClamp } = styles.of(element);
    if (styles.isMasked(element)) lines = [];
    // An absolute or fixed box is not clipped by the ancestors between it and its containing block.
    const escapes = innerPosition === 'fixed' || (innerPosition === 'absolute' && position === 'static');
    if (escapes && !styles.isTransformed(element)) continue;
    innerPosition = position;
    cutIsIntended ||= styles.isTransformed(element) || /auto|scroll/.test(overflowX) || isPager(element);
    const clip = clipOf(element, styles);
    if (!clip) continue;
    cutIsIntended ||= textOverflow !== 'clip' || webkitLineClamp !== 'none' || styles.hasPseudoLayer(element);
    const scrollsDown = /auto|scroll/.test(overflowY);
    const outside = cutIsIntended ? 0 : Math.max(0, ...lines.map((line) => pixelsOutside(line, clip, scrollsDown)));
    if (outside > cutPixels && !hasExpander(element)) cutPixels = outside;
    lines = lines.flatMap((line) => intersection(line, clip) ?? []);
    cutIsIntended ||= scrollsDown;
  }
  // What is fixed outside the window, such as a closed drawer, cannot be scrolled to.
  if (innerPosition === 'fixed')
    lines = lines.filter((line) => intersection(line, windowBox()) || isInOpenPanel(chain, styles));
  return { text: node instanceof Text ? node.data.trim() : controlText(node), chain, lines, cutPixels };
}

/** The browser does not lay out what it holds, at all or until it is scrolled to. */
export function skipsContent(element: Element, styles: Styles): boolean {
  const { contentVisibility } = styles.of(element);
  if (contentVisibility === 'auto') return !intersection(styles.box(element), windowBox());
  return contentVisibility === 'hidden';
}

/** Only those with a letter or a digit. */
function textNodesIn(element: Element, styles: Styles): Text[] {
  if (element.matches('details:not([open])') || skipsContent(element, styles)) return [];
  return [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])]
    .filter((node) => node instanceof Text)
    .filter(({ data }) => /[\p{L}\p{N}]/u.test(data));
}

export function readScene(): Scene {
  const moving = finishAnimations();
  const styles = createStyles();
  const visible = allElements(document).filter((each) =>
    each.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true, contentVisibilityAuto: true }),
  );
  const written = visible.flatMap((each) => textNodesIn(each, styles)).map((node) => measureText(node, styles));
  const shown = written.filter(({ lines }) => lines.length > 0);
  const isJudged = (chain: Element[]): boolean => !chain.some((each) => moving.has(each) || each.ariaHidden === 'true');
  const values = visible
    .filter((each) => controlText(each) && styles.of(each).fontSize !== '0px')
    .map((control) => measureText(control, styles))
    .filter(({ chain }) => isJudged(chain));
  const controls = visible
    .filter((each) => isControl(each) && !each.matches(':disabled, [aria-disabled=true], [inert] *, [tabindex="-1"]'))
    .filter((each) => isJudged(chainOf(each)) && styles.of(each).pointerEvents !== 'none');
  const texts = shown.filter(({ chain }) => isJudged(chain));
  const lost = written.filter(({ lines, cutPixels, chain }) => lines.length === 0 && cutPixels > 0 && isJudged(chain));
  return { styles, visible, shown, texts, lost, values, controls };
}

/** The part of an element that no ancestor hides, if any. */
export function shownPart(element: Element, styles: Styles): Box | undefined {
  const [part] = measureText(element, styles).lines;
  return part && intersection(part, { left: 0, top: -scrollY, right: innerWidth, bottom: 1e9 });
}

export const SCENE_HELPERS = [
  plainBox,
  measured,
  controlText,
  clipOf,
  pixelsOutside,
  hasExpander,
  isInOpenPanel,
  measureText,
  skipsContent,
  textNodesIn,
  readScene,
  shownPart,
];
