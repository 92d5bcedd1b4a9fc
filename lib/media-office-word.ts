/** A Word file: its styles, its body, and the parts that are shown after the body. */
import { child, childrenNamed, type Xml } from './core-xml.ts';
import { type Block, type Document, onePage } from './media-document-types.ts';
import { listCounter } from './media-office-list.ts';
import {
  indexBy,
  isTrue,
  linkedParts,
  linkedPaths,
  linksOf,
  readPart,
  setting,
  switchOf,
} from './media-office-parts.ts';
import { blocksOf, type RunFormat, type Styling, type TextSource } from './media-office-text.ts';
import { scriptNamed, scriptOfShift } from './media-runs.ts';
import type { Archive } from './media-zip.ts';

/** Gives a style and those that it is based on, nearest first. With no id, that is the default of its type. */
type StyleFinder = (type: 'paragraph' | 'character' | 'table', id: string | undefined) => Xml[];

const MAX_HEADING_RANK = 9;
const MAX_STYLE_DEPTH = 30;
/** In half points. */
const LEAST_SCRIPT_SHIFT = 4;
/** The parts that follow the body, each with what goes before one of its items. */
const SIDE_PARTS: Record<string, (attributes: Xml['attributes']) => string> = {
  header: () => '',
  footer: () => '',
  footnotes: ({ id }) => `[^${id}] `,
  endnotes: ({ id }) => `[^e${id}] `,
  comments: ({ id, author }) => (author ? `[^c${id}] ${author}: ` : `[^c${id}] `),
};

function styleFinder(stylesPart: Xml | undefined): StyleFinder {
  const all = childrenNamed(stylesPart, 'style');
  const byId = indexBy(all, 'styleId');
  const defaults = indexBy(
    all.filter(({ attributes }) => isTrue(attributes.default)),
    'type',
  );
  const named = (id: string | undefined): Xml | undefined => (id === undefined ? undefined : byId.get(id));
  return (type, id) => {
    const chain: Xml[] = [];
    let style = named(id) ?? defaults.get(type);
    while (style && chain.length < MAX_STYLE_DEPTH) {
      chain.push(style);
      style = named(setting(style, 'basedOn'));
    }
    return chain;
  };
}

/** The run property with that name from the first of `owners` that sets it. */
function runProperty(owners: (Xml | undefined)[], name: string): Xml | undefined {
  return owners.flatMap((owner) => childrenNamed(owner, 'rPr')).flatMap((list) => childrenNamed(list, name))[0];
}

/** `chains` are the run's styles of each type, nearest first. */
function runFormat(run: Xml, chains: Xml[][], defaults: Xml | undefined): RunFormat {
  const owners = [run, ...chains.flat(), defaults];
  const property = (name: string): Xml | undefined => runProperty(owners, name);
  // Styles of different types undo each other's toggles. The run's own setting is final.
  function toggle(name: string): boolean {
    const stylesThatSetIt = chains.filter((chain) => switchOf(runProperty(chain, name)));
    const inherited = stylesThatSetIt.length % 2 === 1 || switchOf(runProperty([defaults], name)) === true;
    return switchOf(runProperty([run], name)) ?? inherited;
  }
  const fonts = owners.map((owner) => runProperty([owner], 'rFonts')?.attributes);
  const font = fonts.find((each) => each?.ascii ?? each?.asciiTheme ?? each?.hAnsi);
  const shift = Number.parseFloat(setting(property('position')) ?? '0');
  return {
    script: scriptNamed(setting(property('vertAlign'))) ?? scriptOfShift(shift, LEAST_SCRIPT_SHIFT),
    struck: toggle('strike') || switchOf(property('dstrike')),
    hidden: toggle('vanish'),
    font: font?.ascii ?? font?.hAnsi,
  };
}

function headingMark(styleName: string, outlineLevel: string | undefined): string {
  const named = /^(?:title|heading (\d))$/i.exec(styleName);
  const rank = named ? Number(named[1] ?? 1) : Number(outlineLevel) + 1;
  return rank > 0 && rank <= MAX_HEADING_RANK ? `${'#'.repeat(rank)} ` : '';
}

function wordStyling(stylesPart: Xml | undefined, numberingPart: Xml | undefined): Styling {
  const findStyles = styleFinder(stylesPart);
  const countItem = listCounter(numberingPart);
  const defaults = child(stylesPart, 'docDefaults', 'rPrDefault');
  const stylesOf = (paragraph: Xml): Xml[] => findStyles('paragraph', setting(paragraph, 'pPr', 'pStyle'));
  return {
    marker(paragraph) {
      // A paragraph that a tracked change removed takes no number.
      if (child(paragraph, 'pPr', 'rPr', 'del') ?? child(paragraph, 'pPr', 'rPr', 'moveFrom')) return '';
      const styles = stylesOf(paragraph);
      const inherited = (...path: string[]): string | undefined =>
        [paragraph, ...styles].map((owner) => setting(owner, 'pPr', ...path)).find(Boolean);
      // A style's id is translated with Word, and its name is not.
      const heading = headingMark(setting(styles[0], 'name') ?? '', inherited('outlineLvl'));
      const depth = Number(inherited('numPr', 'ilvl') ?? 0);
      const mark = countItem(inherited('numPr', 'numId'), depth);
      if (mark === undefined) return heading;
      const lead = heading || '  '.repeat(depth);
      return mark ? `${lead}${mark} ` : lead;
    },
    format(run, paragraph, ancestors) {
      const chains = [findStyles('character', setting(runProperty([run], 'rStyle'))), stylesOf(paragraph)];
      const table = ancestors.findLast(({ name }) => name === 'tbl');
      if (table) chains.push(findStyles('table', setting(table, 'tblPr', 'tblStyle')));
      return runFormat(run, chains, defaults);
    },
  };
}

export function readWord(archive: Archive, mainPath: string, body: Xml): Document {
  const [styles] = linkedParts(archive, mainPath, 'styles');
  const [numbering] = linkedParts(archive, mainPath, 'numbering');
  const styling = wordStyling(styles, numbering);
  const sourceOf = (path: string): TextSource => ({ ...styling, archive, links: linksOf(archive, path) });
  const sideBlocks = Object.entries(SIDE_PARTS).flatMap(([type, labelOf]): Block[] => {
    const blocks = linkedPaths(archive, mainPath, type).flatMap((path) => {
      const source = sourceOf(path);
      const items = readPart(archive, path).children;
      return items.flatMap((item) => blocksOf(item, { ...source, marker: () => labelOf(item.attributes) }));
    });
    // Sections often repeat one header.
    return blocks.length > 0 ? [`[${type}]`, ...new Set(blocks)] : [];
  });
  return onePage([...blocksOf(body, sourceOf(mainPath)), ...sideBlocks]);
}
