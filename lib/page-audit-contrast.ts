/// <reference lib="dom" />
/** Finds text that is too faint, from the colours in the styles. Runs in the page: see page-audit.ts. */
import { ancestorsOf, type Box, type Colour, intersection, type Styles, stackAt, windowBox } from './page-audit-dom.ts';
import { type Measured, measured, plainBox, type Scene } from './page-audit-scene.ts';

/** Text whose background only the pixels can tell. */
export interface TextOverPicture {
  text: string;
  box: Box;
  colour: Colour;
  needed: number;
}

interface Contrasts {
  found: Measured[];
  overPictures: TextOverPicture[];
}

export function paintOver(top: Colour, under: Colour): Colour {
  const alpha = top.alpha + under.alpha * (1 - top.alpha);
  const mix = (channel: keyof Colour): number =>
    (top[channel] * top.alpha + under[channel] * under.alpha * (1 - top.alpha)) / (alpha || 1);
  return { red: mix('red'), green: mix('green'), blue: mix('blue'), alpha };
}

/** As WCAG 2 defines it, for opaque colours. */
export function contrastRatio(a: Colour, b: Colour): number {
  const linear = (value: number): number => (value <= 10.3 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const lightness = ({ red, green, blue }: Colour): number =>
    0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  return Math.max(lightness(a) / lightness(b), lightness(b) / lightness(a));
}

/** The colour that the browser paints under everything. */
function canvasColour(styles: Styles): Colour {
  const meta = document.querySelector<HTMLMetaElement>('meta[name=color-scheme]');
  const scheme = `${styles.of(document.documentElement).colorScheme} ${meta?.content}`;
  const prefersDark = matchMedia('(prefers-color-scheme: dark)').matches;
  return styles.colour(/dark/.test(scheme) && (prefersDark || !/light/.test(scheme)) ? '#121212' : 'white');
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

export function contrastFinding(text: string, box: Box, ratio: number, needed: number): Measured {
  // Rounding must not make it look like enough.
  const shownRatio = Math.min(ratio, needed - 0.1).toFixed(1);
  const LEGIBLE_FROM = 2;
  return {
    ...measured('contrast', text, box, `contrast ${shownRatio}:1, needs ${needed}`),
    isLegible: ratio >= LEGIBLE_FROM,
  };
}

function isUppermost(element: Element, { left, top, right, bottom }: Box): boolean {
  return stackAt(element, (left + right) / 2, (top + bottom) / 2)[0] === element;
}

/** Texts in the same colours share a fault, so the first stands for them all. Each kind of field has styles of its own. */
export function lowContrast({ texts, values, visible, styles }: Scene): Contrasts {
  const DISABLED = ':disabled, [aria-disabled=true], .disabled, [inert], label:has(:disabled), :disabled + label';
  /** Below these, text that seems readable is taken to be so. */
  const MAX_SCREENS = 6;
  const canvas = canvasColour(styles);
  const paints = (element: Element): boolean =>
    element.matches('img, svg, canvas, video, iframe, object') ||
    styles.paintsBackground(element) ||
    styles.hasPseudoLayer(element);
  const painting = visible.filter(paints);
  const isPatterned = (element: Element): boolean => {
    const { backgroundImage, boxShadow } = styles.of(element);
    return styles.hasPseudoLayer(element) || /url|gradient|inset/.test(backgroundImage + boxShadow);
  };
  const contrasts: Contrasts = { found: [], overPictures: [] };
  const toldLooks = new Set<string>();
  for (const { text, chain, lines } of [...texts, ...values]) {
    const [line] = lines;
    const element = chain[0] as Element;
    const { webkitTextFillColor, fontSize, fontWeight } = styles.of(element);
    const textColour = styles.colour(webkitTextFillColor);
    if (!line || textColour.alpha === 0 || element instanceof SVGElement || styles.hasTextOutline(element)) continue;
    if (line.left > innerWidth - 8) continue;
    const { foreground, background, behind } = compositeColours(chain, line, textColour, styles);
    const ratio = contrastRatio(paintOver(foreground, canvas), paintOver(background, canvas));
    const largeFromPixels = Number(fontWeight) >= 700 ? 18.6 : 24;
    const needed = Number.parseFloat(fontSize) >= largeFromPixels ? 3 : 4.5;
    const seemsEnough = ratio >= needed - 0.02;
    if (seemsEnough && line.top > scrollY + MAX_SCREENS * innerHeight) continue;
    if (chain.some((each) => styles.isBlended(each) || each.matches(DISABLED))) continue;

    const mayLieBetween = (other: Element): boolean =>
      intersection(styles.box(other), line) !== undefined &&
      !chain.includes(other) &&
      ancestorsOf(other).includes(behind.at(-1) as Element);
    const showsOuterPage = window !== top && background.alpha < 1;
    if (showsOuterPage || behind.some(isPatterned) || painting.some(mayLieBetween)) {
      const inWindow = intersection(line, windowBox());
      // What is still fading in, or lies under something else, does not show its own colour.
      const isFaded = chain.some((each) => Number(styles.of(each).opacity) < 0.5);
      if (isFaded || (inWindow && !isUppermost(element, inWindow))) continue;
      contrasts.overPictures.push({ text, box: plainBox(line), colour: textColour, needed });
    } else if (!seemsEnough) {
      const kindOfField = 'form' in element ? `${element.localName} ${element.getAttribute('type')}` : '';
      const look = `${webkitTextFillColor} ${ratio.toFixed(1)} ${kindOfField}`;
      if (!toldLooks.has(look)) contrasts.found.push(contrastFinding(text, line, ratio, needed));
      toldLooks.add(look);
    }
  }
  return contrasts;
}

export const CONTRAST_HELPERS = [
  paintOver,
  contrastRatio,
  canvasColour,
  compositeColours,
  contrastFinding,
  isUppermost,
  lowContrast,
];
