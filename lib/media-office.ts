/** Tells which program's file a ZIP archive is. */
import { type Document, Unreadable } from './media-document-types.ts';
import { linkedPaths, readPart } from './media-office-parts.ts';
import { readWorkbook } from './media-office-sheet.ts';
import { readSlides } from './media-office-slides.ts';
import { readWord } from './media-office-word.ts';
import { openZip } from './media-zip.ts';

export async function readOffice(bytes: Buffer): Promise<Document> {
  const archive = openZip(bytes);
  const [mainPath = ''] = linkedPaths(archive, '', 'officeDocument');
  const root = mainPath.endsWith('.xml') ? readPart(archive, mainPath) : undefined;
  if (root?.name === 'document') return readWord(archive, mainPath, root);
  if (root?.name === 'presentation') return readSlides(archive, mainPath, root);
  if (root?.name === 'workbook') return readWorkbook(archive, mainPath, root);
  throw new Unreadable('format', 'is a ZIP archive, but not DOCX, XLSX or PPTX. Save it as one of those, or as PDF.');
}
