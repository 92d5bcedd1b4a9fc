/** Numbers the items of lists as Word does, since a text refers to its clauses by those numbers. */
import { child, childrenNamed, type Xml } from './core-xml.ts';
import { indexBy, setting, switchOf } from './media-office-parts.ts';
import { inFont } from './media-symbols.ts';

/** Counts one more item of a list, and gives its mark. Nothing if the list has no such level. */
export type ListCounter = (listId: string | undefined, depth: number) => string | undefined;

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const MAX_SPELLED = 4000;
const MAX_LEVELS = 9;
const MAX_MARK_CHARS = 100;

function roman(count: number): string {
  let text = '';
  let rest = count;
  for (const [letters, value] of ROMAN) {
    text += letters.repeat(Math.floor(rest / value));
    rest %= value;
  }
  return text;
}

/** `format` is Word's name, such as `lowerLetter` or `upperRoman`. After `z` come `aa` and `bb`. */
export function numeral(count: number, format = ''): string {
  if (format === 'none') return '';
  if (format === 'decimalZero') return String(count).padStart(2, '0');
  let text = String(count);
  if (!(count > 0 && count < MAX_SPELLED)) return text;
  if (format.endsWith('Letter')) text = String.fromCharCode(97 + ((count - 1) % 26)).repeat(Math.ceil(count / 26));
  if (format.endsWith('Roman')) text = roman(count);
  return format.startsWith('upper') ? text.toUpperCase() : text;
}

/** A bullet that is a tick, a cross or a box says something about its item. Nothing for any other. */
export function tickOf(bullet: string, font: string | undefined): string | undefined {
  return /^[✓✔✕✖✗✘☐☑☒]$/.exec(inFont(bullet, font))?.[0];
}

const firstCount = (level: Xml | undefined): number => Number(setting(level, 'start') ?? 1);

/** A level's pattern is like `%1.%2`, where each number stands for the count at that level. */
function listMark(levels: (Xml | undefined)[], depth: number, counts: number[]): string {
  const level = levels[depth];
  const pattern = (setting(level, 'lvlText') ?? '').slice(0, MAX_MARK_CHARS);
  if (setting(level, 'numFmt') === 'bullet') {
    const tick = tickOf(pattern, child(level, 'rPr', 'rFonts')?.attributes.ascii);
    return tick ? `- ${tick}` : '-';
  }
  return pattern.replace(/%(\d)/g, (_, digit: string) => {
    const index = Number(digit) - 1;
    const format = switchOf(level, 'isLgl') ? 'decimal' : setting(levels[index], 'numFmt');
    return numeral(counts[index] ?? firstCount(levels[index]), format);
  });
}

const atDepth = (parent: Xml | undefined, name: string, depth: number): Xml | undefined =>
  childrenNamed(parent, name).find(({ attributes }) => Number(attributes.ilvl) === depth);

/** Lists with one design count on together, except where one says that it starts again. */
export function listCounter(numbering: Xml | undefined): ListCounter {
  const lists = indexBy(childrenNamed(numbering, 'num'), 'numId');
  const designs = indexBy(childrenNamed(numbering, 'abstractNum'), 'abstractNumId');
  const countsByDesign = new Map<Xml | undefined, number[]>();
  const usedOverrides = new Set<Xml | undefined>();

  function designOf(list: Xml | undefined): Xml | undefined {
    const design = designs.get(setting(list, 'abstractNumId'));
    const style = setting(design, 'numStyleLink');
    return style ? [...designs.values()].find((other) => setting(other, 'styleLink') === style) : design;
  }

  return (listId, depth) => {
    const list = lists.get(listId);
    if (!list) return undefined;
    const design = designOf(list);
    const levels = Array.from(
      { length: MAX_LEVELS },
      (_, index) => child(atDepth(list, 'lvlOverride', index), 'lvl') ?? atDepth(design, 'lvl', index),
    );
    if (!levels[depth]) return undefined;
    // Deeper levels start afresh, and one that was passed over counts as begun.
    const before = countsByDesign.get(design) ?? [];
    const counts = levels.slice(0, depth).map((level, index) => before[index] ?? firstCount(level));
    const override = atDepth(list, 'lvlOverride', depth);
    const restart = usedOverrides.has(override) ? undefined : setting(override, 'startOverride');
    usedOverrides.add(override);
    const next = (before[depth] ?? firstCount(levels[depth]) - 1) + 1;
    counts.push(Number(restart ?? next));
    countsByDesign.set(design, counts);
    return listMark(levels, depth, counts);
  };
}
