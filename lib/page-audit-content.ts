/// <reference lib="dom" />
/** Finds what is wrong with the content itself: styles, pictures, loading and leftovers. Runs in the page: see page-audit.ts. */
import {
  allAnimations,
  type Box,
  chainOf,
  intersection,
  isCalled,
  isControl,
  isOutOfFlow,
  shortSelector,
  sizeOf,
  windowBox,
} from './page-audit-dom.ts';
import { type Measured, measured, type Scene, shownPart } from './page-audit-scene.ts';

export function brokenImages({ visible, styles }: Scene): Measured[] {
  return visible
    .filter((each) => each instanceof HTMLImageElement)
    .filter(({ complete, currentSrc, naturalWidth }) => complete && currentSrc && !naturalWidth)
    .map((image) => measured('image', image.currentSrc, styles.box(image), 'not a picture'));
}

/** A drawing keeps its shape in any box unless its source says otherwise, which only a data URL shows. */
function takesShapeOfBox({ currentSrc }: HTMLImageElement): boolean {
  if (!currentSrc.startsWith('data:image/svg')) return !/\.svg(?:$|[?#])/i.test(currentSrc);
  const data = currentSrc.slice(currentSrc.indexOf(',') + 1);
  const source = currentSrc.includes(';base64,') ? atob(unescape(data)) : unescape(data);
  return /preserveAspectRatio=.none/.test(source) || !source.includes('viewBox');
}

export function distortedImages({ visible, styles }: Scene): Measured[] {
  const MIN_SIDE = 24;
  const MAX_STRETCH = 1.3;
  return visible
    .filter((each) => each instanceof HTMLImageElement)
    .flatMap((image) => {
      const { width, height, naturalWidth, naturalHeight } = image;
      if (Math.min(width, height, naturalWidth, naturalHeight) < MIN_SIDE) return [];
      const stretch = width / height / (naturalWidth / naturalHeight);
      if (Math.max(stretch, 1 / stretch) < MAX_STRETCH || styles.of(image).objectFit !== 'fill') return [];
      if (!takesShapeOfBox(image) || !shownPart(image, styles)) return [];
      const name = image.alt || image.currentSrc.replace(/^data:.*|.*\//s, '') || shortSelector(image);
      return measured(
        'distorted',
        name,
        styles.box(image),
        `${naturalWidth}×${naturalHeight} shown as ${width}×${height}`,
      );
    });
}

/** Undefined if a sheet may not be read. */
function rulesText(sheets: CSSStyleSheet[]): string | undefined {
  try {
    const textOf = (rule: CSSRule): string | undefined =>
      rule instanceof CSSImportRule && rule.styleSheet ? rulesText([rule.styleSheet]) : rule.cssText;
    const texts = sheets.flatMap((sheet) => [...sheet.cssRules].map(textOf));
    return texts.includes(undefined) ? undefined : texts.join('\n');
  } catch {
    return undefined;
  }
}

/** The markup is written for styles that are not there. Documents often carry classes that nothing styles. */
export function missingStyles({ visible }: Scene): Measured[] {
  const FRAMEWORK_CLASS = [
    /^(?:[mp][xytblr]?|gap|[wh]|grid-cols|col(?:-\w\w)?)-\d+$/,
    /^(?:bg|text|border)-[a-z]+-\d{2,3}$/,
    /^(?:flex|grid|rounded|shadow|btn|navbar|font-bold|items-center|justify-\w+|btn-\w+|text-\d?xl|form-control)$/,
  ];
  const styled = visible.filter((each) => each.getRootNode() === document);
  const classes = [...new Set(styled.flatMap((each) => [...each.classList]))];
  const ofFramework = classes.filter((name) => FRAMEWORK_CLASS.some((pattern) => pattern.test(name)));
  const sheets = [...document.styleSheets, ...document.adoptedStyleSheets];
  const isBareApp =
    sheets.every((sheet) => !sheet.href && sheet.cssRules.length === 0) &&
    document.querySelector('meta[name=viewport]') !== null &&
    document.querySelector('button, nav') !== null &&
    document.querySelector('[style], pre, code') === null;
  const expected = isBareApp ? classes : ofFramework;
  if (expected.length < 5) return [];
  const rules = rulesText(sheets);
  if (rules === undefined) return [];
  const unstyled = expected.filter((name) => !rules.includes(`.${name}`));
  if (unstyled.length < expected.length * 0.9) return [];
  return [measured('unstyled', `no rule for .${unstyled.slice(0, 3).join(', .')}`, windowBox())];
}

/** Canvases on which nothing seems drawn. The pixels must confirm it, since WebGL cannot be read back. */
export function undrawnCanvases({ visible, shown, controls, styles }: Scene): Measured[] {
  const MIN_CANVAS_SIDE = 100;
  const LONG_PAGE_CHARS = 1000;
  const INVITES_DRAWING = /\b(?:draw|paint|sketch|sign|signature|brush|pen|eraser?|upload|drop|choose)\b/i;
  const STARTS = /\b(?:start|play|run|generate|render|plot|new game|clear)\b/i;
  const awaitsUser =
    shown.some(({ text }) => INVITES_DRAWING.test(text) || /\b(?:press|click|tap)\b/i.test(text)) ||
    controls.some((each) => each.matches('[type=file], [type=color]') || STARTS.test(each.textContent ?? ''));
  if (awaitsUser) return [];
  const isLongPage = shown.map(({ text }) => text).join('').length > LONG_PAGE_CHARS;
  // An article may show a canvas as an example: it has a background, and no id or class for a script to find it by.
  const isSample = (canvas: Element): boolean =>
    isLongPage && !canvas.matches('[id], [class]') && styles.paintsBackground(canvas);
  const canvases = visible.filter((each) => each instanceof HTMLCanvasElement).filter((each) => !isSample(each));
  return canvases.flatMap((canvas) => {
    const box = shownPart(canvas, styles);
    if (!box || Math.min(...Object.values(sizeOf(box))) < MIN_CANVAS_SIDE) return [];
    const { cursor, pointerEvents } = styles.of(canvas);
    if (cursor === 'crosshair' || pointerEvents === 'none' || isOutOfFlow(canvas, styles)) return [];
    return isTransparent(canvas) ? measured('canvas', shortSelector(canvas), box) : [];
  });
}

function isTransparent(canvas: HTMLCanvasElement): boolean {
  if (canvas.width === 0 || canvas.height === 0) return true;
  const context = new OffscreenCanvas(canvas.width, canvas.height).getContext(
    '2d',
  ) as OffscreenCanvasRenderingContext2D;
  try {
    context.drawImage(canvas, 0, 0);
    return context.getImageData(0, 0, canvas.width, canvas.height).data.every((value) => value === 0);
  } catch {
    // It holds a picture from another origin, or a worker draws on it.
    return false;
  }
}

/** Elements that are animated quickly and for ever, with whether each turns. */
function restlessElements(): { element: Element; turns: boolean }[] {
  const SLOWEST_MS = 2500;
  return allAnimations().flatMap(({ effect, playState }) => {
    if (!(effect instanceof KeyframeEffect) || !effect.target || playState !== 'running') return [];
    const { iterations, duration } = effect.getComputedTiming();
    if (iterations !== Infinity || Number(duration) > SLOWEST_MS) return [];
    const turns = effect.getKeyframes().some(({ rotate, transform }) => rotate || /rotate/.test(String(transform)));
    return { element: effect.target, turns };
  });
}

/** Signs of loading in the window. Many of them are a display, as is one that the title names. A small one among much content is a detail. */
export function loadingSigns({ shown, visible, styles }: Scene): Measured[] {
  const SAYS_LOADING = /^(?:loading|please wait|fetching)(?:[\w ]{0,25}(?:\.{3}|…))?$/i;
  const MAX_SIGNS = 3;
  const MAX_OTHER_CHARS = 300;
  const LARGE_PIXELS = 28;
  const NAMES_A_SIGN = /\b(?:spinner|(?:pre)?loader|loading (?:animation|indicator|bar|effect))s?\b/i;
  const titles = [document.title, document.querySelector('h1')?.textContent ?? ''];
  if (titles.some((title) => NAMES_A_SIGN.test(title))) return [];
  const isSign = (chain: Element[], box: Box | undefined): boolean =>
    Boolean(box && intersection(box, windowBox())) &&
    !chain.some((each) => isControl(each) || each.matches('code, pre'));
  const shows = (element: Element): boolean =>
    visible.includes(element) && isSign(chainOf(element), shownPart(element, styles));
  const isRing = (element: Element): boolean =>
    element.matches('svg, svg *') ||
    (element.matches(':empty:not(img)') && styles.of(element).borderTopWidth !== '0px');
  const isNamed = (element: Element): boolean => isCalled(element, ['spinner', 'loader', 'loading']);
  const finding = (element: Element): Measured => measured('spinner', shortSelector(element), styles.box(element));

  const restless = restlessElements().filter(({ element }) => shows(element));
  const spinners = [
    ...restless
      .filter(({ element, turns }) => isNamed(element) || (turns && isRing(element)))
      .map(({ element }) => element),
    ...visible.filter((each) => each.matches('progress:indeterminate') && shows(each)),
  ];
  const skeletons = restless.map(({ element }) => element).filter((each) => isCalled(each, ['skeleton', 'shimmer']));
  const words = shown
    .filter(({ text, chain, lines }) => SAYS_LOADING.test(text) && isSign(chain, lines[0]))
    .map(({ text, lines }) => measured('spinner', text, lines[0] as Box));
  if (words.length + spinners.length > MAX_SIGNS) return [];
  const isNearlyEmpty = shown.map(({ text }) => text).join('').length < MAX_OTHER_CHARS;
  if (isNearlyEmpty) return [...words, ...[...spinners, ...skeletons].map(finding)].slice(0, 1);
  const trailingOff = words.filter(({ subject }) => /[.…]$/.test(subject));
  const large = spinners.filter((each) => each.matches('div, span') && sizeOf(styles.box(each)).height >= LARGE_PIXELS);
  return [...trailingOff, ...large.map(finding)].slice(0, 1);
}

function isLeftover(text: string): boolean {
  const MAX_CHARS = 80;
  const CERTAIN = [
    /\[object [A-Z]\w+\]/,
    /\bInvalid Date\b/,
    /\{\{\s*[\w.$]+\s*\}\}/,
    /\$\{[\w.]+\}/,
    /[$€£#](?:undefined|NaN)\b|, undefined!/,
  ];
  const VALUES = [/\bundefined\b/, /(?<![A-Za-z])NaN(?![A-Za-z]{3}|s\b)/, /(?<![\w/-])null(?![\w/-])/];
  const PROSE = [
    /\b(?:is|are|be|was|were|left|remains?) (?:undefined|null)/i,
    /\b(?:returns?|or|and|an?|the|not) (?:undefined|NaN|null)/i,
    /(?:undefined|null) (?:behaviou?r|variable|symbol|reference|value|term|and|or|pointer|hypothes|string|byte|char)/i,
    /\b(?:if|when|unless|pass(?:ing)?|set to|defaults?(?: to|:)?) (?:undefined|NaN|null)/i,
    /["“'`](?:undefined|NaN|null)/,
  ];
  const matches = (pattern: RegExp): boolean => pattern.test(text);
  return CERTAIN.some(matches) || (text.length <= MAX_CHARS && VALUES.some(matches) && !PROSE.some(matches));
}

/** An entry of a reference: a row that holds code, or one in a table that lists defaults or types of values. */
function isReferenceRow(element: Element): boolean {
  const HEADING = /^(?:default(?: value)?s?|initial value|returns?|param(?:eter)?s?|arguments?|props?|data type)$/i;
  if (!element.matches('tr')) return false;
  const headings = [...(element.closest('table')?.rows[0]?.cells ?? [])];
  return (
    element.querySelector('code, tt, var') !== null ||
    headings.some((each) => HEADING.test(each.textContent?.trim() ?? ''))
  );
}

/** A page that shows code talks of such values on purpose. */
export function leftovers({ texts, values, visible }: Scene): Measured[] {
  const CODE = 'code, pre, tt, kbd, samp, var, textarea, [contenteditable]';
  if (visible.filter((each) => each.matches('code, pre, tt')).length >= 3) return [];
  const isCode = (element: Element): boolean =>
    element.matches(CODE) || isReferenceRow(element) || isCalled(element, ['editor', 'json', 'codemirror', 'console']);
  return [...texts, ...values]
    .filter(({ text, chain, lines }) => lines.length > 0 && isLeftover(text) && !chain.some(isCode))
    .map(({ text, lines }) => measured('leftover', text, lines[0] as Box));
}

export const CONTENT_HELPERS = [
  brokenImages,
  takesShapeOfBox,
  distortedImages,
  rulesText,
  missingStyles,
  undrawnCanvases,
  isTransparent,
  restlessElements,
  loadingSigns,
  isLeftover,
  isReferenceRow,
  leftovers,
];
