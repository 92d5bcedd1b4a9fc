/// <reference lib="dom" />
/**
 * Measures a rendered page from inside it, and reports nothing where it is unsure. The functions of the `page-audit-*`
 * files travel into the page as source, so each must be in its file's list of helpers, and constants live inside them.
 */
import {
  brokenImages,
  CONTENT_HELPERS,
  distortedImages,
  leftovers,
  loadingSigns,
  missingStyles,
  undrawnCanvases,
} from './page-audit-content.ts';
import { CONTRAST_HELPERS, lowContrast } from './page-audit-contrast.ts';
import { CONTROL_HELPERS, tinyControls, unmarkedFocus, unnamedControls } from './page-audit-controls.ts';
import { allElements, type Box, DOM_HELPERS, finishAnimations, intersection } from './page-audit-dom.ts';
import {
  clippedTexts,
  collapsedBoxes,
  cutMenus,
  LAYOUT_HELPERS,
  overlaps,
  pushedOut,
  sidewaysScroll,
  spills,
  squeezedTexts,
} from './page-audit-layout.ts';
import { PIXEL_HELPERS, type Questions, readPixels } from './page-audit-pixels.ts';
import { coveredContent, outOfReach, REACH_HELPERS } from './page-audit-reach.ts';
import { type Measured, readScene, SCENE_HELPERS } from './page-audit-scene.ts';

export interface Audit extends Questions {
  found: Measured[];
  /** No text shows, and there is no picture below the first screenful. */
  empty: boolean;
  /** It has a viewport meta tag for phones. */
  responsive: boolean;
}

/** `wasUsed` says that steps were taken on the page. */
function audit(wasUsed: boolean): Audit {
  const MEASURES = [
    sidewaysScroll,
    overlaps,
    clippedTexts,
    pushedOut,
    cutMenus,
    spills,
    collapsedBoxes,
    squeezedTexts,
    outOfReach,
    brokenImages,
    distortedImages,
    missingStyles,
    loadingSigns,
    leftovers,
    tinyControls,
    unnamedControls,
  ];
  const scene = readScene();
  const { found: faint, overPictures } = lowContrast(scene);
  const isPictureBelow = (element: Element): boolean =>
    element.matches('img, svg, canvas, video, iframe') && scene.styles.box(element).top > innerHeight;
  return {
    found: [...faint, ...MEASURES.flatMap((measure) => measure(scene)), ...coveredContent(scene, wasUsed)],
    overPictures,
    canvases: undrawnCanvases(scene),
    empty: scene.shown.length === 0 && !scene.visible.some(isPictureBelow),
    responsive: document.querySelector('meta[name=viewport i][content*=device-width]') !== null,
  };
}

function pixelQuestions(): Questions {
  const scene = readScene();
  return { overPictures: lowContrast(scene).overPictures, canvases: undrawnCanvases(scene) };
}

/** Where this frame lies in the outermost window. Undefined if it is hidden, scaled, tiny or from another origin. */
function placeOfFrame(): Box | undefined {
  const MIN_SIDE = 30;
  const corner = { left: 0, top: 0 };
  for (let inner: Window = window; inner !== top; inner = inner.parent) {
    const frame = inner.frameElement as HTMLElement | null;
    if (!frame?.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true, contentVisibilityAuto: true }))
      return undefined;
    const box = frame.getBoundingClientRect();
    const page = { left: 0, top: -inner.parent.scrollY, right: inner.parent.innerWidth, bottom: 1e9 };
    const isScaled = Math.abs(box.width - frame.offsetWidth) > 1;
    if (isScaled || Math.min(box.width, box.height) < MIN_SIDE || !intersection(box, page)) return undefined;
    corner.left += box.left + frame.clientLeft;
    corner.top += box.top + frame.clientTop;
  }
  return { ...corner, right: corner.left + innerWidth, bottom: corner.top + innerHeight };
}

/** Gives by how many pixels the page moved. */
function scrollDown(pixels: number): number {
  const start = scrollY;
  scrollBy({ top: pixels, behavior: 'instant' });
  return scrollY - start;
}

/** Differs between two colour schemes if the page has both. */
function palette(): string {
  const MAX_ELEMENTS = 1000;
  finishAnimations();
  const styles = allElements(document)
    .slice(0, MAX_ELEMENTS)
    .map((each) => getComputedStyle(each));
  return [...new Set(styles.map(({ color, backgroundColor }) => color + backgroundColor))].join();
}

function hasScripts(): boolean {
  return document.querySelector('script:not([type*=json]), [onload], iframe') !== null;
}

/** A script in the page's own text asks for the colour scheme, perhaps only as the page loads. */
function scriptAsksForScheme(): boolean {
  return [...document.scripts].some(({ text }) => text.includes('prefers-color-scheme'));
}

const BASICS = [...DOM_HELPERS, ...SCENE_HELPERS];

export const AUDIT = {
  main: audit,
  helpers: [
    ...BASICS,
    ...CONTRAST_HELPERS,
    ...LAYOUT_HELPERS,
    ...REACH_HELPERS,
    ...CONTROL_HELPERS,
    ...CONTENT_HELPERS,
  ],
};
export const FOCUS_AUDIT = { main: unmarkedFocus, helpers: [...BASICS, ...CONTROL_HELPERS] };
export const PIXEL_AUDIT = { main: readPixels, helpers: [...BASICS, ...CONTRAST_HELPERS, ...PIXEL_HELPERS] };
export const PIXEL_QUESTIONS = { main: pixelQuestions, helpers: AUDIT.helpers };
export const PLACE_OF_FRAME = { main: placeOfFrame, helpers: [intersection] };
export const SCROLL_DOWN = { main: scrollDown };
export const SCRIPT_ASKS_FOR_SCHEME = { main: scriptAsksForScheme };
export const PALETTE = { main: palette, helpers: DOM_HELPERS };
export const HAS_SCRIPTS = { main: hasScripts };
