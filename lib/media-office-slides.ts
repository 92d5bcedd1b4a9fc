/** The slides of a PowerPoint file, each with its notes and comments. */
import { child, descendants, type Xml } from './core-xml.ts';
import type { Block, Document, DocumentPage } from './media-document-types.ts';
import { isTrue, linkedPaths, linksOf, readPart } from './media-office-parts.ts';
import { placeholderOf, shapeStyling } from './media-office-shape.ts';
import { blocksOf, type TextSource } from './media-office-text.ts';
import type { Archive } from './media-zip.ts';

/** A page of notes also has placeholders for the slide's picture and number. */
const holdsNotes = (shape: Xml): boolean => (placeholderOf(shape)?.type ?? 'body') === 'body';

const under = (heading: string, blocks: Block[]): Block[] => (blocks.length > 0 ? [heading, ...blocks] : []);

export function readSlides(archive: Archive, mainPath: string, deck: Xml): Document {
  /** Many slides share a layout and a master. */
  const templatesByLayout = new Map<string, Xml[]>();

  function templatesOf(slidePath: string): Xml[] {
    const [layout] = linkedPaths(archive, slidePath, 'slideLayout');
    if (!layout) return [];
    const templates =
      templatesByLayout.get(layout) ??
      [layout, ...linkedPaths(archive, layout, 'slideMaster')].map((path) => readPart(archive, path));
    templatesByLayout.set(layout, templates);
    return templates;
  }

  function sourceOf(path: string): TextSource {
    return { ...shapeStyling(templatesOf(path)), archive, links: linksOf(archive, path) };
  }

  function notesIn(path: string): Block[] {
    const shapes = descendants(readPart(archive, path), 'sp').filter(holdsNotes);
    const source = sourceOf(path);
    return shapes.flatMap((shape) => blocksOf(shape, source));
  }

  /** Older comments are plain text, and newer ones have paragraphs. */
  function commentsIn(path: string): Block[] {
    const part = readPart(archive, path);
    return [...descendants(part, 'text').map(({ text }) => text), ...blocksOf(part, sourceOf(path))];
  }

  function readSlide(path: string): DocumentPage {
    const slide = readPart(archive, path);
    const blocks = [
      ...blocksOf(slide, sourceOf(path)),
      ...under('[notes]', linkedPaths(archive, path, 'notesSlide').flatMap(notesIn)),
      ...under('[comments]', linkedPaths(archive, path, 'comments').flatMap(commentsIn)),
    ];
    return { blocks, name: isTrue(slide.attributes.show ?? '1') ? '' : 'hidden' };
  }

  const links = linksOf(archive, mainPath);
  const slides = descendants(child(deck, 'sldIdLst'), 'sldId');
  const paths = slides.map(({ attributes }) => links.get(attributes.id)?.path ?? '');
  return { unit: 'slide', count: paths.length, page: async (number) => readSlide(paths[number - 1] as string) };
}
