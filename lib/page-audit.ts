/// <reference lib="dom" />
/**
 * Measures a rendered page from inside it, and reports nothing where it is unsure. The functions travel into the page
 * as source, so each must be listed in `AUDIT`, and constants live inside them.
 */

interface Colour {
  /** From 0 to 255, as are green and blue. */
  red: number;
  green: number;
  blue: number;
  /** From 0 to 1. */
  alpha: number;
}

interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** A text node, or the text of a form control. */
interface ShownText {
  text: string;
  /** Its element, and then that one's ancestors. */
  chain: Element[];
  /** The parts of its lines that are not cut off. */
  lines: Box[];
  /** By how many pixels it is cut off where the design does not seem to intend that. */
  cutPixels: number;
}

/** Remembers what is slow to ask the browser for. */
interface Styles {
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

export interface Measured {
  kind: 'image' | 'contrast' | 'scroll' | 'clipped' | 'overlap';
  measure: string;
  subject: string;
}

export interface Audit {
  found: Measured[];
  /** No text shows, and there is no picture below the first screenful. */
  empty: boolean;
  /** It has a viewport meta tag for phones. */
  responsive: boolean;
}

function memoize<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

function createStyles(): Styles {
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

function allElements(root: Document | ShadowRoot): Element[] {
  return [...root.querySelectorAll('*')].flatMap((each) =>
    each.shadowRoot ? [each, ...allElements(each.shadowRoot)] : each,
  );
}

/** As they are drawn, through slots and shadow roots. The nearest comes first. */
function ancestorsOf(node: Element | Text): Element[] {
  const parent = node.assignedSlot ?? node.parentElement ?? (node.parentNode as ShadowRoot).host;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** A sliver of 2 pixels or less counts as none. */
function intersection(a: Box, b: Box): Box | undefined {
  const left = Math.max(a.left, b.left);
  const right = Math.min(a.right, b.right);
  const top = Math.max(a.top, b.top);
  const bottom = Math.min(a.bottom, b.bottom);
  return right - left > 2 && bottom - top > 2 ? { left, top, right, bottom } : undefined;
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
  if (overflowX === 'visible' && overflowY === 'visible') return undefined;
  const unbounded = { left: -1e9, right: 1e9, top: -1e9, bottom: 1e9 };
  // The overflow of html and body belongs to the window.
  if (element.matches('html, body'))
    return /hidden|clip/.test(overflowX) ? { ...unbounded, left: 0, right: innerWidth } : undefined;
  const { left, right } = overflowX === 'visible' ? unbounded : styles.box(element);
  const { top, bottom } = overflowY === 'visible' ? unbounded : styles.box(element);
  return { left, right, top, bottom };
}

function pixelsOutside(line: Box, clip: Box, scrollsDown: boolean): number {
  const vertical = scrollsDown ? 0 : Math.max(line.bottom - clip.bottom, clip.top - line.top);
  // The top and bottom of a line's box hold no glyphs.
  const cutsGlyphs = vertical > (line.bottom - line.top) * 0.35;
  return Math.max(line.right - clip.right, clip.left - line.left, cutsGlyphs ? vertical : 0);
}

function measureText(node: Text | Element, styles: Styles): ShownText {
  const HIDES_ON_PURPOSE = /carousel|slide|swipe|ticker|collaps|clamp|truncat/i;
  const range = new Range();
  range.selectNode(node);
  const chain = node instanceof Text ? ancestorsOf(node) : [node, ...ancestorsOf(node)];
  const rectangles = [...(node instanceof Text ? range : node).getClientRects()];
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
    cutIsIntended ||=
      styles.isTransformed(element) ||
      /auto|scroll/.test(overflowX) ||
      HIDES_ON_PURPOSE.test(element.getAttribute('class') ?? '');
    const clip = clipOf(element, styles);
    if (!clip) continue;
    cutIsIntended ||= textOverflow !== 'clip' || webkitLineClamp !== 'none' || styles.hasPseudoLayer(element);
    const scrollsDown = /auto|scroll/.test(overflowY);
    if (!cutIsIntended) {
      for (const line of lines) cutPixels = Math.max(cutPixels, pixelsOutside(line, clip, scrollsDown));
    }
    lines = lines.flatMap((line) => intersection(line, clip) ?? []);
    cutIsIntended ||= scrollsDown;
  }
  return { text: node instanceof Text ? node.data.trim() : controlText(node), chain, lines, cutPixels };
}

function paintOver(top: Colour, under: Colour): Colour {
  const alpha = top.alpha + under.alpha * (1 - top.alpha);
  const mix = (channel: keyof Colour): number =>
    (top[channel] * top.alpha + under[channel] * under.alpha * (1 - top.alpha)) / (alpha || 1);
  return { red: mix('red'), green: mix('green'), blue: mix('blue'), alpha };
}

/** As WCAG 2 defines it, for opaque colours. */
function contrastRatio(a: Colour, b: Colour): number {
  const linear = (value: number): number => (value <= 10.3 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const lightness = ({ red, green, blue }: Colour): number =>
    0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  return Math.max(lightness(a) / lightness(b), lightness(b) / lightness(a));
}

/** The colour that the browser paints under everything. */
function canvasColour(styles: Styles): Colour {
  const meta = document.querySelector<HTMLMetaElement>('meta[name=color-scheme]');
  const scheme = `${styles.of(document.documentElement).colorScheme} ${meta?.content}`;
  return styles.colour(/dark/.test(scheme) && !/light/.test(scheme) ? '#121212' : 'white');
}

/** The colours of a line and of its background once all ancestors are painted. `behind` are those that show through. */
function compositeColours(
  chain: Element[],
  line: Box,
  textColour: Colour,
  styles: Styles,
): { foreground: Colour; background: Colour; behind: Element[] } {
  let foreground = textColour;
  let background: Colour = { red: 0, green: 0, blue: 0, alpha: 0 };
  const behind: Element[] = [];
  for (const element of chain) {
    const { backgroundColor, opacity } = styles.of(element);
    if (background.alpha < 1 || opacity !== '1') behind.push(element);
    const liesUnder = /^(?:html|body)$/.test(element.localName) || intersection(styles.box(element), line);
    const paint = (colour: Colour): Colour => {
      const painted = liesUnder ? paintOver(colour, styles.colour(backgroundColor)) : colour;
      return { ...painted, alpha: painted.alpha * Number(opacity) };
    };
    foreground = paint(foreground);
    background = paint(background);
  }
  return { foreground, background, behind };
}

function lowContrast(texts: ShownText[], visible: Element[], styles: Styles): Measured[] {
  const DISABLED = ':disabled, [aria-disabled=true], .disabled, [inert], label:has(:disabled), :disabled + label';
  const canvas = canvasColour(styles);
  const paints = (element: Element): boolean =>
    element.matches('img, svg, canvas, video, iframe, object') ||
    styles.paintsBackground(element) ||
    styles.hasPseudoLayer(element);
  const paintingAmong = memoize((elements: Element[]) => elements.filter(paints));
  const isPatterned = (element: Element): boolean => {
    const { backgroundImage, boxShadow } = styles.of(element);
    return styles.hasPseudoLayer(element) || /url|gradient|inset/.test(backgroundImage + boxShadow);
  };
  return texts.flatMap(({ text, chain, lines: [line] }): Measured | [] => {
    const element = chain[0] as Element;
    const { webkitTextFillColor, fontSize, fontWeight } = styles.of(element);
    const textColour = styles.colour(webkitTextFillColor);
    if (!line || textColour.alpha === 0 || element instanceof SVGElement || styles.hasTextOutline(element)) return [];
    const { foreground, background, behind } = compositeColours(chain, line, textColour, styles);
    const ratio = contrastRatio(paintOver(foreground, canvas), paintOver(background, canvas));
    const largeFromPixels = Number(fontWeight) >= 700 ? 18.6 : 24;
    const needed = Number.parseFloat(fontSize) >= largeFromPixels ? 3 : 4.5;
    if (ratio >= needed - 0.02) return [];

    if (chain.some((each) => styles.isBlended(each) || each.matches(DISABLED)) || behind.some(isPatterned)) return [];
    const mayLieBetween = (other: Element): boolean =>
      !chain.includes(other) &&
      intersection(styles.box(other), line) !== undefined &&
      ancestorsOf(other).includes(behind.at(-1) as Element);
    if (paintingAmong(visible).some(mayLieBetween)) return [];
    // Rounding must not make it look like enough.
    const shownRatio = Math.min(ratio, needed - 0.1).toFixed(1);
    return { kind: 'contrast', measure: `contrast ${shownRatio}:1, needs ${needed}`, subject: text };
  });
}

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

function overlaps(texts: ShownText[], styles: Styles): Measured[] {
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
      found.push({ kind: 'overlap', measure: `${Math.round(shared.right - shared.left)}px`, subject });
    }
  }
  return found;
}

function shortSelector({ localName, id, classList }: Element): string {
  if (id) return `${localName}#${id}`;
  return classList[0] ? `${localName}.${classList[0]}` : localName;
}

/** Names the element that reaches furthest past the window. */
function sidewaysScroll(texts: ShownText[], visible: Element[], styles: Styles): Measured[] {
  const { scrollWidth } = document.scrollingElement ?? document.documentElement;
  const locked = [document.documentElement, document.body].some(
    (each) => each && /hidden|clip/.test(styles.of(each).overflowX),
  );
  if (locked || scrollWidth <= innerWidth + 2) return [];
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
  const subject = shortSelector(widest?.element ?? document.documentElement);
  return [{ kind: 'scroll', measure: `${scrollWidth}px in ${innerWidth}px`, subject }];
}

function brokenImages(visible: Element[]): Measured[] {
  return visible
    .filter((each) => each instanceof HTMLImageElement)
    .filter(({ complete, currentSrc, naturalWidth }) => complete && currentSrc && !naturalWidth)
    .map(({ currentSrc }) => ({ kind: 'image', measure: 'not a picture', subject: currentSrc }));
}

function clippedTexts(texts: ShownText[]): Measured[] {
  return texts
    .filter(({ cutPixels }) => cutPixels > 4)
    .map(({ text, cutPixels }) => ({ kind: 'clipped', measure: `${Math.round(cutPixels)}px cut off`, subject: text }));
}

/** Gives the targets of those that never end. */
function finishAnimations(): Set<Element | null> {
  const moving = new Set<Element | null>();
  for (const animation of document.getAnimations()) {
    const end = animation.effect?.getComputedTiming().endTime;
    if (Number.isFinite(end) && animation.playbackRate !== 0) animation.finish();
    else moving.add((animation.effect as KeyframeEffect).target);
  }
  return moving;
}

/** Only those with a letter or a digit. */
function textNodesIn(element: Element): Text[] {
  if (element.matches('details:not([open])')) return [];
  return [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])]
    .filter((node) => node instanceof Text)
    .filter(({ data }) => /[\p{L}\p{N}]/u.test(data));
}

function audit(): Audit {
  const moving = finishAnimations();
  const styles = createStyles();
  const visible = allElements(document).filter((each) =>
    each.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true }),
  );
  const shown = visible
    .flatMap(textNodesIn)
    .map((node) => measureText(node, styles))
    .filter(({ lines }) => lines.length > 0);
  const isJudged = ({ chain }: ShownText): boolean =>
    !chain.some((each) => moving.has(each) || each.ariaHidden === 'true');
  const texts = shown.filter(isJudged);
  const controls = visible
    .filter((each) => controlText(each) && styles.of(each).fontSize !== '0px')
    .map((control) => measureText(control, styles))
    .filter(isJudged);
  const isPictureBelow = (element: Element): boolean =>
    element.matches('img, svg, canvas, video, iframe') && styles.box(element).top > innerHeight;
  return {
    found: [
      ...sidewaysScroll(texts, visible, styles),
      ...overlaps(texts, styles),
      ...brokenImages(visible),
      ...lowContrast([...texts, ...controls], visible, styles),
      ...clippedTexts(texts),
    ],
    empty: shown.length === 0 && !visible.some(isPictureBelow),
    responsive: document.querySelector('meta[name=viewport i][content*=device-width]') !== null,
  };
}

/** `png` is in base64. The browser decodes it, since Node cannot. */
export async function isOneColour(png: string): Promise<boolean> {
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (char) => char.charCodeAt(0))]));
  const { width, height } = picture;
  const context = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.drawImage(picture, 0, 0);
  const pixels = new Uint32Array(context.getImageData(0, 0, width, height).data.buffer);
  return pixels.every((pixel) => pixel === pixels[0]);
}

export const AUDIT = {
  main: audit,
  helpers: [
    memoize,
    createStyles,
    allElements,
    ancestorsOf,
    intersection,
    controlText,
    clipOf,
    pixelsOutside,
    measureText,
    paintOver,
    contrastRatio,
    canvasColour,
    compositeColours,
    lowContrast,
    isOwnLayer,
    overlaps,
    shortSelector,
    sidewaysScroll,
    brokenImages,
    clippedTexts,
    finishAnimations,
    textNodesIn,
  ],
};
