/** The formatting of text in shapes, which PowerPoint and the drawings of a sheet both use. */
import { child, childrenNamed, descendants, type Xml } from './core-xml.ts';
import { numeral, tickOf } from './media-office-list.ts';
import type { Styling } from './media-office-text.ts';
import { scriptOfShift } from './media-runs.ts';

/** In thousandths of a percent of the font's size. */
const LEAST_SCRIPT_SHIFT = 5000;
const MAX_DEPTH = 8;
/** A numbering scheme's name, such as `alphaLcParenR`, is one of each of these. */
const NUMERAL_FORMATS = {
  alphaLc: 'lowerLetter',
  alphaUc: 'upperLetter',
  romanLc: 'lowerRoman',
  romanUc: 'upperRoman',
};
const NUMERAL_PATTERNS = { ParenBoth: '(#)', ParenR: '#)', Plain: '#' };
/** The master's text style for each type of placeholder. */
const MASTER_STYLES = { title: 'titleStyle', ctrTitle: 'titleStyle', body: 'bodyStyle', subTitle: 'bodyStyle' };

export const placeholderOf = (shape: Xml | undefined): Xml['attributes'] | undefined =>
  child(shape, 'nvSpPr', 'nvPr', 'ph')?.attributes;

function depthOf(paragraph: Xml): number {
  const depth = Number(child(paragraph, 'pPr')?.attributes.lvl ?? 0);
  return depth > 0 ? Math.min(Math.floor(depth), MAX_DEPTH) : 0;
}

/** The lists of styles that a placeholder takes from the slide's layout and master. */
function inheritedStyles(shape: Xml | undefined, templates: Xml[]): (Xml | undefined)[] {
  const placeholder = placeholderOf(shape);
  if (!placeholder) return [];
  const { idx, type = 'body' } = placeholder;
  return templates.flatMap((template) => {
    const shapes = descendants(template, 'sp');
    const isMaster = template.name === 'sldMaster';
    const byIndex = idx && !isMaster ? shapes.find((other) => placeholderOf(other)?.idx === idx) : undefined;
    const model = byIndex ?? shapes.find((other) => placeholderOf(other)?.type === type);
    const masterStyle = Object.entries(MASTER_STYLES).find(([name]) => name === type)?.[1] ?? 'otherStyle';
    return [child(model, 'txBody', 'lstStyle'), child(template, 'txStyles', masterStyle)];
  });
}

function numberMark(count: number, scheme: string): string {
  const format = Object.entries(NUMERAL_FORMATS).find(([start]) => scheme.startsWith(start))?.[1];
  const pattern = Object.entries(NUMERAL_PATTERNS).find(([end]) => scheme.endsWith(end))?.[1] ?? '#.';
  return pattern.replace('#', numeral(count, format));
}

/** `templates` are the slide's layout and master, in that order. */
export function shapeStyling(templates: Xml[] = []): Styling {
  const countsByBody = new Map<Xml | undefined, number[]>();

  /** The properties that the paragraph's level has in each list of styles, nearest first. */
  function levelStyles(paragraph: Xml, ancestors: Xml[]): Xml[] {
    const shape = ancestors.findLast(({ name }) => name === 'sp');
    const lists = [child(ancestors.at(-1), 'lstStyle'), ...inheritedStyles(shape, templates)];
    return lists.flatMap((list) => childrenNamed(list, `lvl${depthOf(paragraph) + 1}pPr`));
  }

  return {
    marker(paragraph, ancestors) {
      if (descendants(paragraph, 't').length === 0) return '';
      const depth = depthOf(paragraph);
      const indent = '  '.repeat(depth);
      const owners = [...childrenNamed(paragraph, 'pPr'), ...levelStyles(paragraph, ancestors)];
      const properties = owners.flatMap(({ children }) => children);
      const bullet = properties.find(({ name }) => ['buNone', 'buChar', 'buAutoNum', 'buBlip'].includes(name));
      // Any paragraph ends the deeper lists, and one with no number ends the list at its own level too.
      const before = countsByBody.get(ancestors.at(-1)) ?? [];
      const counts = before.slice(0, depth);
      countsByBody.set(ancestors.at(-1), counts);
      if (bullet?.name === 'buAutoNum') {
        const { startAt = 1, type = '' } = bullet.attributes;
        const itemsBefore = before[depth] ?? 0;
        counts[depth] = itemsBefore + 1;
        return `${indent}${numberMark(Number(startAt) + itemsBefore, type)} `;
      }
      const font = properties.find(({ name }) => name === 'buFont')?.attributes.typeface;
      const tick = tickOf(bullet?.attributes.char ?? '', font);
      return tick ? `${indent}${tick} ` : indent;
    },
    format(run, paragraph, ancestors) {
      const defaults = levelStyles(paragraph, ancestors).flatMap((level) => childrenNamed(level, 'defRPr'));
      const owners = [...childrenNamed(run, 'rPr'), ...defaults];
      const attribute = (name: string): string | undefined => owners.map((each) => each.attributes[name]).find(Boolean);
      const font = (name: string): string | undefined =>
        owners.flatMap((owner) => childrenNamed(owner, name))[0]?.attributes.typeface;
      const baseline = attribute('baseline') ?? '0';
      const shift = Number.parseFloat(baseline) * (baseline.endsWith('%') ? 1000 : 1);
      return {
        script: scriptOfShift(shift, LEAST_SCRIPT_SHIFT),
        struck: (attribute('strike') ?? 'noStrike') !== 'noStrike',
        font: font('latin'),
        symbolFont: font('sym'),
      };
    },
  };
}
