/** Turns a document's pages into text, each of them once. */
import type { Block, Document } from './media-document-types.ts';
import { type PackedText, packedText } from './media-packed-text.ts';

export interface PageText {
  text: PackedText;
  name?: string | undefined;
  slow?: boolean | undefined;
}

export interface DocumentText extends Omit<Document, 'page'> {
  page(number: number): Promise<PageText>;
}

const NEEDS_ESCAPE = /[|\r\n]/;

function escaped(cell: string): string {
  return NEEDS_ESCAPE.test(cell) ? cell.replaceAll('|', '\\|').replace(/\r?\n|\r/g, '<br>') : cell;
}

/** A blank line follows each table. */
function render(blocks: Block[]): PackedText {
  const text = packedText();
  for (const [index, block] of blocks.entries()) {
    if (index > 0) text.append('\n');
    if (typeof block === 'string') text.append(block);
    else for (const row of block) text.append(`| ${row.map(escaped).join(' | ')} |\n`);
  }
  return text;
}

/** `tablesOnly` leaves out the text around the tables. */
export function documentText(document: Document, tablesOnly: boolean): DocumentText {
  const pages = new Map<number, PageText>();
  // The only text on a sheet is about its table.
  const isWanted = (block: Block): boolean => !tablesOnly || typeof block !== 'string' || document.unit === 'sheet';
  async function renderPage(number: number): Promise<PageText> {
    const { blocks, name, slow } = await document.page(number);
    const page = { text: render(blocks.filter(isWanted)), name, slow };
    pages.set(number, page);
    return page;
  }
  return { ...document, page: async (number) => pages.get(number) ?? renderPage(number) };
}
