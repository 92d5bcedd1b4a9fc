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
import { CONTRAST_HELPERS, lowContrast, type TextOverPicture } from './page-audit-contrast.ts';
import { CONTROL_HELPERS, tinyControls, unmarkedFocus, unnamedControls } from './page-audit-controls.ts';
import { allElements, DOM_HELPERS, finishAnimations } from './page-audit-dom.ts';
import {
  clippedControls,
  clippedTexts,
  collapsedBoxes,
  LAYOUT_HELPERS,
  overlaps,
  sidewaysScroll,
  spills,
  squeezedTexts,
} from './page-audit-layout.ts';
import { PIXEL_HELPERS, readPixels } from './page-audit-pixels.ts';
import { coveredContent, outOfReach, REACH_HELPERS } from './page-audit-reach.ts';
import { type Measured, readScene, SCENE_HELPERS } from './page-audit-scene.ts';

export interface Audit {
  found: Measured[];
  /** For the pixels to decide. */
  overPictures: TextOverPicture[];
  /** For the pixels to confirm. */
  canvases: Measured[];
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
    clippedControls,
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
  return document.querySelector('script:not([type*=json]), [onload]') !== null;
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
export const PALETTE = { main: palette, helpers: DOM_HELPERS };
export const HAS_SCRIPTS = { main: hasScripts };
