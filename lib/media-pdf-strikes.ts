/** A PDF does not say that text is struck out; it only draws a line. This finds such lines in an SVG of the page. */
import { parseXml, type Xml } from './core-xml.ts';
import type { Box, StrikeFinder, Transform } from './media-pdf-words.ts';

/** A thin level line, in points from the page's top left corner. */
interface Rule {
  left: number;
  right: number;
  y: number;
}

/** Where in a word's box a line through it lies, as shares of its height from the top. */
const BAND = { top: 0.35, bottom: 0.66 };
const MAX_THICKNESS = 2;
const MIN_LENGTH = 2;
/** A rectangle may name its first corner again. */
const MAX_CORNERS = 5;
const MAX_GROUP_DEPTH = 20;
const MAX_VISITS = 500_000;
const WHITE = /rgb\(100%, ?100%, ?100%\)/;

const numbersIn = (text = ''): number[] => (text.match(/-?[\d.]+(?:e[+-]?\d+)?/g) ?? []).map(Number);

function transformOf({ attributes }: Xml, outer: Transform): Transform {
  const matrix = attributes.transform?.startsWith('matrix') ? numbersIn(attributes.transform) : [];
  const [a = 1, b = 0, c = 0, d = 1, e = 0, f = 0] = matrix;
  return ([x, y]) => outer([a * x + c * y + e, b * x + d * y + f]);
}

/** `figure` is a move and the lines that follow it. A rule is a stroke or a flat rectangle. */
function ruleOf(figure: string, transform: Transform): Rule | undefined {
  const corners = figure.split('L').map(numbersIn);
  if (figure.includes('C') || corners.length > MAX_CORNERS) return undefined;
  const points = corners.map(([x = Number.NaN, y = Number.NaN]) => transform([x, y]));
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  const top = Math.min(...ys);
  const bottom = Math.max(...ys);
  const rule = { left: Math.min(...xs), right: Math.max(...xs), y: (top + bottom) / 2 };
  return bottom - top <= MAX_THICKNESS && rule.right - rule.left >= MIN_LENGTH ? rule : undefined;
}

/** A path that holds other shapes too is a drawing, or the outline of a letter. */
function rulesOfPath(path: Xml, transform: Transform): Rule[] {
  const { d = '', style, fill, stroke } = path.attributes;
  if (WHITE.test(`${style} ${fill} ${stroke}`)) return [];
  const figures = d.split('M').filter((figure) => /[LC]/.test(figure));
  const rules = figures.flatMap((figure) => ruleOf(figure, transform) ?? []);
  return rules.length === figures.length ? rules : [];
}

function rulesIn(svg: string, pageTransform: Transform): Rule[] {
  const groups = new Map<string, Xml>();
  // Letters are drawn from shapes of their own, which are no rules.
  const parsed = parseXml(svg, (element) => {
    const { id = '', href = '' } = element.attributes;
    if (element.name === 'g' && id && !id.startsWith('glyph')) groups.set(`#${id}`, element);
    return element.name === 'image' || href.startsWith('#glyph');
  });
  let visits = 0;
  function rulesOf(element: Xml, outer: Transform, depth: number): Rule[] {
    visits++;
    if (depth > MAX_GROUP_DEPTH || visits > MAX_VISITS) return [];
    const transform = transformOf(element, outer);
    if (element.name === 'path') return rulesOfPath(element, transform);
    const used = element.name === 'use' ? groups.get(element.attributes.href ?? '') : undefined;
    if (used) return rulesOf(used, transform, depth + 1);
    const drawn = element.name === 'svg' || element.name === 'g' ? element.children : [];
    return drawn.flatMap((each) => rulesOf(each, transform, depth + 1));
  }
  return 'root' in parsed ? rulesOf(parsed.root, pageTransform, 0) : [];
}

/** Widths in the usual fonts, where a digit has 2. */
function roughWidth(character: string): number {
  if (/[ijlftrI.,:;!'|()/-]/.test(character)) return 1.1;
  if (/[mwMW%@]/.test(character)) return 3.1;
  return /\p{Lu}/u.test(character) ? 2.5 : 2;
}

function crosses({ y, left, right }: Rule, box: Box): boolean {
  const share = (y - box.top) / (box.bottom - box.top);
  return share >= BAND.top && share <= BAND.bottom && left < box.right && right > box.left;
}

/** `svg` is what `pdftocairo -svg` prints. A character is struck if a rule passes its middle. */
export function strikeFinder(svg: string, pageTransform: Transform): StrikeFinder {
  const rules = rulesIn(svg, pageTransform);
  return (box) => {
    const crossing = rules.filter((rule) => crosses(rule, box));
    if (crossing.length === 0) return [{ text: box.text }];
    const characters = [...box.text];
    const unit = (box.right - box.left) / characters.reduce((sum, character) => sum + roughWidth(character), 0);
    let start = box.left;
    const runs = characters.map((text) => {
      const middle = start + (unit * roughWidth(text)) / 2;
      start += unit * roughWidth(text);
      return { text, struck: crossing.some(({ left, right }) => left < middle && middle < right) };
    });
    // Some programs draw a dash as a line.
    return runs.some(({ text, struck }) => struck && /[\p{L}\p{N}]/u.test(text)) ? runs : [{ text: box.text }];
  };
}
