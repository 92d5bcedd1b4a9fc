/** Writes a PowerPoint file: each slide is a picture without its text, under text boxes that can be edited. */
import type { Area, Run, TextBox } from './media-pptx-layout.ts';
import { writeZip } from './media-zip.ts';

export interface Slide {
  area: Area;
  /** The page's top margin, by which everything moves down. */
  inset: number;
  boxes: TextBox[];
  /** Fills what a smaller slide leaves of the deck's size. */
  rgba: number[];
  picture: Buffer;
}

const SCHEMAS = 'http://schemas.openxmlformats.org';
const LINKS = `${SCHEMAS}/officeDocument/2006/relationships`;
const SPACES = `xmlns:a="${SCHEMAS}/drawingml/2006/main" xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:r="${LINKS}"`;
const ACCENTS = [1, 2, 3, 4, 5, 6].map((number) => `accent${number}`).concat('hlink', 'folHlink');
/** In English Metric Units: a CSS pixel, and the least and most that PowerPoint takes for a slide's side. */
const PIXEL = 9525;
const MIN_SIDE = 914_400;
const MAX_SIDE = 51_206_400;

const escaped = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, '').replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const part = (tag: string, body: string, attributes = SPACES): string =>
  `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<${tag} ${attributes}>${body}</${tag}>`;
const tree = (shapes = '', background = ''): string =>
  `<p:cSld>${background}<p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>${shapes}</p:spTree></p:cSld>`;
const fill = ([r = 0, g = 0, b = 0, alpha = 0]: number[]): string =>
  `<a:solidFill><a:srgbClr val="${Buffer.from([r, g, b]).toString('hex')}"><a:alpha val="${Math.round(alpha / 0.00255)}"/></a:srgbClr></a:solidFill>`;

function theme(): string {
  const colours = [
    ['dk1', '000000'],
    ['lt1', 'FFFFFF'],
    ['dk2', '333333'],
    ['lt2', 'EEEEEE'],
    ...ACCENTS.map((name) => [name, '3366CC']),
  ];
  const font = '<a:latin typeface="Arial"/><a:ea typeface=""/><a:cs typeface=""/>';
  const solid = '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>';
  const styles = {
    fill: solid,
    ln: `<a:ln>${solid}</a:ln>`,
    effect: '<a:effectStyle><a:effectLst/></a:effectStyle>',
    bgFill: solid,
  };
  const body = `<a:clrScheme name="Plain">${colours.map(([name, hex]) => `<a:${name}><a:srgbClr val="${hex}"/></a:${name}>`).join('')}</a:clrScheme>
<a:fontScheme name="Plain"><a:majorFont>${font}</a:majorFont><a:minorFont>${font}</a:minorFont></a:fontScheme>
<a:fmtScheme name="Plain">${Object.entries(styles)
    .map(([name, one]) => `<a:${name}StyleLst>${one.repeat(3)}</a:${name}StyleLst>`)
    .join('')}</a:fmtScheme>`;
  return part('a:theme', `<a:themeElements>${body}</a:themeElements>`, `${SPACES} name="Plain"`);
}

function slideXml({ area, inset, boxes, rgba }: Slide, unit: number, deckWidth: number): string {
  const emu = (pixels: number): number => Math.round(pixels * unit);
  const points = (pixels: number): number => Math.round((pixels * unit) / 127);
  const frame = ({ x, y, width, height }: Area): string =>
    `<p:spPr><a:xfrm><a:off x="${emu(x)}" y="${emu(y + inset)}"/><a:ext cx="${emu(width)}" cy="${emu(height)}"/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></p:spPr>`;
  const run = ({ text, style }: Run): string => {
    const marks = `${style.line.includes('under') ? ' u="sng"' : ''}${style.line.includes('through') ? ' strike="sngStrike"' : ''}`;
    const size = Math.min(400_000, Math.max(100, points(style.size)));
    return `<a:r><a:rPr sz="${size}" b="${+style.bold}" i="${+style.italic}" spc="${points(style.spacing)}"${marks}>${fill(style.rgba)}<a:latin typeface="${escaped(style.font)}"/></a:rPr><a:t>${escaped(text)}</a:t></a:r>`;
  };
  const shape = ({ x, y, width, height, lines, pitch, align, rtl }: TextBox, index: number): string => {
    // Room to spare, so that a slightly wider font does not wrap.
    const spare = Math.max(4, Math.min(width / 4 + height, { l: deckWidth - x - width, ctr: 2 * x, r: x }[align]));
    // With exact spacing, the first baseline is four fifths of a line down.
    const step = pitch || height;
    const place = {
      x: x - spare * { l: 0, ctr: 0.5, r: 1 }[align],
      y: y + 0.8 * (height - step),
      width: width + spare,
      height: step * lines.length,
    };
    return `<p:sp><p:nvSpPr><p:cNvPr id="${index + 3}" name="Text ${index + 1}"/><p:cNvSpPr txBox="1"/><p:nvPr/></p:nvSpPr>${frame(place)}
<p:txBody><a:bodyPr wrap="square" lIns="0" tIns="0" rIns="0" bIns="0"><a:noAutofit/></a:bodyPr><a:p><a:pPr algn="${align}" rtl="${+rtl}"><a:lnSpc><a:spcPts val="${Math.min(158_400, points(step))}"/></a:lnSpc></a:pPr>
${lines.map((runs) => runs.map(run).join('')).join('<a:br/>')}</a:p></p:txBody></p:sp>`;
  };
  const picture = `<p:pic><p:nvPicPr><p:cNvPr id="2" name="Background"/><p:cNvPicPr/><p:nvPr/></p:nvPicPr><p:blipFill><a:blip r:embed="rId2"/><a:stretch><a:fillRect/></a:stretch></p:blipFill>${frame({ ...area, x: 0, y: 0 })}</p:pic>`;
  const background = rgba[3] ? `<p:bg><p:bgPr>${fill(rgba)}<a:effectLst/></p:bgPr></p:bg>` : '';
  return part('p:sld', tree(picture + boxes.map(shape).join(''), background));
}

export function writePptx(slides: Slide[], size: { width: number; height: number }): Buffer {
  const unit = Math.min(PIXEL, MAX_SIDE / Math.max(size.width, size.height));
  const cx = Math.max(MIN_SIDE, Math.round(size.width * unit));
  const cy = Math.max(MIN_SIDE, Math.round(size.height * unit));
  const files: Record<string, string | Buffer> = {};
  let types =
    '<Default Extension="png" ContentType="image/png"/><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>';
  const link = (from: string, links: string[][]): void => {
    const list = links.map(
      ([type, target], index) => `<Relationship Id="rId${index + 1}" Type="${LINKS}/${type}" Target="${target}"/>`,
    );
    files[from.replace(/[^/]*$/, '_rels/$&.rels')] = part(
      'Relationships',
      list.join(''),
      `xmlns="${SCHEMAS}/package/2006/relationships"`,
    );
  };
  const add = (path: string, type: string, xml: string, ...links: string[][]): void => {
    types += `<Override PartName="/ppt/${path}" ContentType="application/vnd.openxmlformats-officedocument.${type}+xml"/>`;
    files[`ppt/${path}`] = xml;
    if (links.length > 0) link(`ppt/${path}`, links);
  };
  const master = 'slideMasters/slideMaster1.xml';
  const layout = 'slideLayouts/slideLayout1.xml';
  const themePath = 'theme/theme1.xml';
  const ids = slides.map((_, index) => `<p:sldId id="${256 + index}" r:id="rId${index + 3}"/>`).join('');
  const deck = `<p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="rId1"/></p:sldMasterIdLst><p:sldIdLst>${ids}</p:sldIdLst><p:sldSz cx="${cx}" cy="${cy}"/><p:notesSz cx="6858000" cy="9144000"/>`;
  const colours = `<p:clrMap bg1="lt1" tx1="dk1" bg2="lt2" tx2="dk2" ${ACCENTS.map((name) => `${name}="${name}"`).join(' ')}/>`;
  const design = `${tree()}${colours}<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="rId1"/></p:sldLayoutIdLst>`;
  const listed = slides.map((_, index) => ['slide', `slides/slide${index + 1}.xml`]);
  link('', [['officeDocument', 'ppt/presentation.xml']]);
  add(
    'presentation.xml',
    'presentationml.presentation.main',
    part('p:presentation', deck),
    ['slideMaster', master],
    ['theme', themePath],
    ...listed,
  );
  add(
    master,
    'presentationml.slideMaster',
    part('p:sldMaster', design),
    ['slideLayout', `../${layout}`],
    ['theme', `../${themePath}`],
  );
  add(layout, 'presentationml.slideLayout', part('p:sldLayout', tree()), ['slideMaster', `../${master}`]);
  add(themePath, 'theme', theme());
  for (const [index, slide] of slides.entries()) {
    const picture = `media/image${index + 1}.png`;
    files[`ppt/${picture}`] = slide.picture;
    add(
      `slides/slide${index + 1}.xml`,
      'presentationml.slide',
      slideXml(slide, unit, size.width),
      ['slideLayout', `../${layout}`],
      ['image', `../${picture}`],
    );
  }
  return writeZip({
    '[Content_Types].xml': part('Types', types, `xmlns="${SCHEMAS}/package/2006/content-types"`),
    ...files,
  });
}
