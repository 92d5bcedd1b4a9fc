/// <reference lib="dom" />
/** Finds controls that are tiny, have no name or show no focus. Runs in the page: see page-audit.ts. */
import {
  ancestorsOf,
  type Box,
  chainOf,
  finishAnimations,
  gapBetween,
  isCalled,
  isPager,
  type Styles,
  shortSelector,
  sizeOf,
} from './page-audit-dom.ts';
import { type Measured, measured, readScene, type Scene, shownPart } from './page-audit-scene.ts';

/** Any words that say what it is for. */
export function controlName(control: Element): string {
  const TOOLTIPS = ['data-original-title', 'data-bs-original-title', 'data-bs-title', 'data-tooltip'];
  const ATTRIBUTES = ['aria-label', 'title', 'alt', 'placeholder', 'aria-labelledby', ...TOOLTIPS];
  const { labels, value, type } = control as HTMLInputElement;
  const slotted = [...control.querySelectorAll('slot')].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  const parts = [control, ...control.querySelectorAll('*')];
  const names = [
    ...[control, ...(labels ?? []), ...slotted].map((each) => each.textContent),
    ...parts.flatMap((each) => ATTRIBUTES.map((name) => each.getAttribute(name))),
    ...parts.map((each) => each.shadowRoot?.textContent),
    control instanceof HTMLInputElement ? value || (/submit|reset/.test(type) ? type : '') : '',
  ];
  return names.find((name) => name?.trim())?.trim() ?? '';
}

/** Controls that look alike share a fault, so the first stands for them all. */
function firstOfEachLook(controls: Element[]): Element[] {
  const byLook = new Map<string, Element>();
  for (const control of controls) {
    const look = `${control.localName} ${control.getAttribute('class')}`;
    if (!byLook.has(look)) byLook.set(look, control);
  }
  return [...byLook.values()];
}

/** The box of a link is as high as its line, whatever it holds, so an icon in one is measured by itself. */
function longestSide(control: Element, styles: Styles): number {
  const isIconLink =
    styles.of(control).display === 'inline' && control.querySelector('svg, img') && !control.textContent?.trim();
  const parts = isIconLink ? [...control.children] : [control, ...control.children];
  return Math.max(...parts.flatMap((each) => Object.values(sizeOf(styles.box(each)))));
}

/** A link in a text, a carousel's dot, or a control whose box does not tell its size. */
function mayBeSmall(control: Element, styles: Styles): boolean {
  const isDot = (each: Element): boolean => isPager(each) || isCalled(each, ['dot', 'indicator', 'pagination']);
  const isTextLink = control.matches('a') && styles.of(control).display === 'inline' && !control.querySelector('svg');
  const isWidened = ['::before', '::after'].some((pseudo) => getComputedStyle(control, pseudo).position === 'absolute');
  return isTextLink || isWidened || chainOf(control).some((each) => isDot(each) || styles.isTransformed(each));
}

/** One of a row of bare round marks, each of which leads to a slide or a section. */
function isOneOfDots(control: Element, { controls, styles }: Scene): boolean {
  const MIN_DOTS = 3;
  const isBareMark = (each: Element): boolean =>
    each.matches('a, button, [role=button]') &&
    !each.textContent?.trim() &&
    !each.querySelector('svg, img') &&
    (each.matches('[href^="#"]') || styles.of(each).borderRadius !== '0px');
  const row =
    control.parentElement?.children.length === 1 ? control.parentElement.parentElement : control.parentElement;
  return isBareMark(control) && controls.filter((each) => row?.contains(each) && isBareMark(each)).length >= MIN_DOTS;
}

export function tinyControls(scene: Scene): Measured[] {
  const { controls, styles } = scene;
  const FLAT = 10;
  const TINY_ALONE = 12;
  const TINY_IN_A_CROWD = 16;
  const isTiny = (control: Element): boolean => {
    const box = styles.box(control);
    const longest = longestSide(control, styles);
    if (control.matches('[type=checkbox], [type=radio]'))
      return longest < TINY_ALONE && !(control as HTMLInputElement).labels?.length;
    if (control.matches('button') && control.textContent?.trim() && sizeOf(box).height < FLAT) return true;
    const isNear = (other: Element): boolean => other !== control && gapBetween(styles.box(other), box) < 6;
    return longest < TINY_ALONE || (longest < TINY_IN_A_CROWD && controls.some(isNear));
  };
  const tiny = controls.filter(
    (each) => isTiny(each) && shownPart(each, styles) && !mayBeSmall(each, styles) && !isOneOfDots(each, scene),
  );
  return firstOfEachLook(tiny).map((control) => {
    const { width, height } = sizeOf(styles.box(control));
    const name = controlName(control) || shortSelector(control);
    return measured('tiny', name, styles.box(control), `${Math.round(width)}×${Math.round(height)}px`);
  });
}

/** Neither a person nor a screen reader is given a word for them. */
export function unnamedControls({ controls, styles, texts, visible }: Scene): Measured[] {
  const LABEL_PIXELS = 40;
  const MAX_LABEL_CHARS = 60;
  const hasWordsBeside = (field: Element): boolean => {
    const box = styles.box(field);
    const isLabelPlace = (line: Box): boolean =>
      (line.top < box.bottom && line.bottom > box.top) || (line.top < box.top && gapBetween(line, box) < LABEL_PIXELS);
    return texts
      .filter(({ text }) => text.length <= MAX_LABEL_CHARS || !text.endsWith('.'))
      .some(({ chain, lines }) => !chain.some((each) => each.matches('h1')) && lines.some(isLabelPlace));
  };
  const hasDrawnWords = (control: Element): boolean =>
    [control, ...control.children].some((each) =>
      ['::before', '::after'].some((pseudo) => /^"[^"]*\w|^attr/.test(getComputedStyle(each, pseudo).content)),
    );
  const isUnnamed = (control: Element): boolean => {
    if (controlName(control) || !shownPart(control, styles)) return false;
    // The browser shows a wrapper's title over all that it holds.
    if (control.closest('[title]:not([title=""])')) return false;
    if (control.matches('[type=checkbox], [type=radio], [type=file], [type=color], [type^=date], [type=time]'))
      return false;
    if (control.matches('input, textarea, select')) return !hasWordsBeside(control);
    // Its icon comes into view only under the pointer.
    const shows = (part: Element): boolean => visible.includes(part) && shownPart(part, styles) !== undefined;
    if (control.matches('a') && control.children.length > 0 && ![...control.children].some(shows)) return false;
    // A mere anchor, which nobody sees.
    if (control.matches('a:empty') && Math.min(...Object.values(sizeOf(styles.box(control)))) < 8) return false;
    // A picture in a link may show words.
    const isPictureLink =
      control.matches('a') && (control.querySelector('img') || sizeOf(styles.box(control)).width > 64);
    return !isPictureLink && !hasDrawnWords(control);
  };
  return firstOfEachLook(controls.filter(isUnnamed)).map((each) =>
    measured('unnamed', shortSelector(each), styles.box(each)),
  );
}

/** All that could mark the focus: on the control, in it, around it and beside it. */
function appearanceOf(control: Element): string {
  const PAINT = ['color', 'background', 'border', 'box-shadow', 'filter', 'opacity', 'fill', 'stroke', 'content'];
  const SHAPE = ['text-decoration', 'text-shadow', 'font-weight', 'transform', 'scale', 'inset', 'width', 'visibility'];
  finishAnimations();
  const inner = [...control.querySelectorAll('*')].slice(0, 8);
  const siblings = [control.previousElementSibling ?? [], control.nextElementSibling ?? []].flat();
  const labels = (control as HTMLInputElement).labels ?? [];
  return [control, ...inner, ...ancestorsOf(control).slice(0, 3), ...siblings, ...labels]
    .flatMap((each) => [null, '::before', '::after'].map((pseudo) => getComputedStyle(each, pseudo)))
    .map((css) => [hasOutline(css) && css.outline, ...[...PAINT, ...SHAPE].map((name) => css.getPropertyValue(name))])
    .join();
}

function hasOutline({ outlineStyle, outlineWidth, outlineColor }: CSSStyleDeclaration): boolean {
  return outlineStyle !== 'none' && outlineWidth !== '0px' && !/^rgba.*, 0\)$/.test(outlineColor);
}

async function hidesFocus(control: HTMLElement): Promise<boolean> {
  control.blur();
  const before = appearanceOf(control);
  control.focus({ preventScroll: true, focusVisible: true } as FocusOptions);
  if (!control.matches(':focus-visible') || appearanceOf(control) !== before) return false;
  // A script may draw the mark.
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return control.matches(':focus-visible') && appearanceOf(control) === before;
}

/** Moves the focus, to which a page may react. Gives one link and one button at most. */
export async function unmarkedFocus(): Promise<Measured[]> {
  const MAX_TRIED = 10;
  const { controls, styles } = readScene();
  const showsCaret = (control: Element): boolean =>
    control.matches('textarea, input:not([type=submit], [type=button])');
  // The current item of a menu often bears the mark already.
  const isCurrent = (control: Element): boolean =>
    chainOf(control)
      .slice(0, 2)
      .some((each) => each.ariaCurrent !== null || isCalled(each, ['active', 'current', 'selected']));
  const tried = firstOfEachLook(controls.filter((each) => !showsCaret(each) && !isCurrent(each)))
    .filter((each) => shownPart(each, styles))
    .slice(0, MAX_TRIED);
  const found = new Map<boolean, Measured>();
  for (const control of tried) {
    const isLink = control.matches('a');
    const finding = measured('focus', controlName(control) || shortSelector(control), styles.box(control));
    if (!found.has(isLink) && (await hidesFocus(control as HTMLElement))) found.set(isLink, finding);
  }
  return [...found.values()];
}

export const CONTROL_HELPERS = [
  controlName,
  firstOfEachLook,
  longestSide,
  mayBeSmall,
  isOneOfDots,
  tinyControls,
  unnamedControls,
  appearanceOf,
  hasOutline,
  hidesFocus,
  unmarkedFocus,
];
