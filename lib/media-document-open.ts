/** Tells what kind of document a file is, and hands it to the reader of that kind. */
import { errorCode } from './core-result.ts';
import type { MediaContext } from './media-context.ts';
import { readScan } from './media-document-scan.ts';
import { type Document, encrypted, Unreadable } from './media-document-types.ts';
import { linkedPaths, readPart } from './media-office-parts.ts';
import { readWorkbook } from './media-office-sheet.ts';
import { readSlides } from './media-office-slides.ts';
import { readWord } from './media-office-word.ts';
import { DELIMITERS, readDelimited } from './media-table.ts';
import { openZip } from './media-zip.ts';
import type { Place } from './workspace-path.ts';

/** What is asked of a document. */
export interface Reading {
  /** Leaves out the text around the tables. */
  tables: boolean;
  /** How many characters the result may have. */
  room: number;
  /** The first page, sheet or slide to show, counted from 1. */
  page?: number | undefined;
  /** How many characters of that one to skip. */
  offset?: number | undefined;
  delimiter?: keyof typeof DELIMITERS | undefined;
  /** Of a text file that is not UTF-8. */
  encoding?: string | undefined;
}

/** A signature is a file's first bytes, in hex. */
const ZIP_SIGNATURE = '504b0304';
/** An encrypted file of the newer formats is wrapped in this one too. */
const OLD_OFFICE_SIGNATURE = 'd0cf11e0';
const PICTURE_SIGNATURES = { png: '89504e47', jpeg: 'ffd8ff', intelTiff: '49492a00', motorolaTiff: '4d4d002a' };

async function readOffice(bytes: Buffer): Promise<Document> {
  const archive = openZip(bytes);
  const [mainPath = ''] = linkedPaths(archive, '', 'officeDocument');
  const root = mainPath.endsWith('.xml') ? readPart(archive, mainPath) : undefined;
  if (root?.name === 'document') return readWord(archive, mainPath, root);
  if (root?.name === 'presentation') return readSlides(archive, mainPath, root);
  if (root?.name === 'workbook') return readWorkbook(archive, mainPath, root);
  throw new Unreadable('format', 'is a ZIP archive, but not DOCX, XLSX or PPTX. Save it as one of those, or as PDF.');
}

function decode(bytes: Buffer, encoding = 'UTF-8'): string {
  const advice =
    'Save it as UTF-8, or call read_table with its `encoding`: Excel saves windows-1252 in the West, and utf-16le as "Unicode text".';
  let text: string;
  try {
    // Unless it streams, Node reads windows-1252 as Latin-1 and loses the euro sign.
    const decoder = new TextDecoder(encoding, { fatal: true });
    text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch (error) {
    if (errorCode(error) === 'ERR_ENCODING_NOT_SUPPORTED')
      throw new Unreadable('encoding', `was not read: \`${encoding}\` is not the name of an encoding. ${advice}`);
    throw new Unreadable('encoding', `is not ${encoding} text. ${advice}`);
  }
  if (text.includes('\0')) throw new Unreadable('encoding', `is not ${encoding} text: it holds NUL bytes. ${advice}`);
  return text;
}

/** Goes by the file's first bytes where it can: tesseract takes any file that is no picture for a list of files to open. */
export async function openDocument(
  mediaContext: MediaContext,
  { absolute, path }: Place,
  bytes: Buffer,
  reading: Reading,
): Promise<Document> {
  if (bytes.length === 0) throw new Unreadable('empty', 'is empty.');
  const signature = bytes.toString('hex', 0, 4);
  if (signature === ZIP_SIGNATURE) return readOffice(bytes);
  if (signature === OLD_OFFICE_SIGNATURE) {
    if (bytes.includes('EncryptedPackage', 0, 'utf16le')) throw encrypted();
    throw new Unreadable(
      'legacy',
      'is in the old binary Office format. Save it as DOCX, XLSX or PPTX, as `soffice --convert-to` does.',
    );
  }
  if (/\.(?:csv|tsv|tab|psv|txt)$/i.test(path)) {
    const delimiter = reading.delimiter && DELIMITERS[reading.delimiter];
    return readDelimited(decode(bytes, reading.encoding), { delimiter, namedTsv: /\.tsv$/i.test(path) });
  }
  const isPicture = Object.values(PICTURE_SIGNATURES).some((start) => signature.startsWith(start));
  if (isPicture || bytes.subarray(0, 1024).includes('%PDF-'))
    return readScan(mediaContext, { absolute, bytes, pdf: !isPicture, tables: reading.tables }, reading.page ?? 1);
  const kinds = 'does not hold a PDF, DOCX, XLSX, PPTX, PNG, JPEG or TIFF, and is not named .csv or .tsv';
  throw new Unreadable('format', `${kinds}. For plain text, use read_file.`);
}
