/** Reads PDFs and pictures of pages: with poppler and tesseract where they may run, else through the user's services. */
import { basename, join } from 'node:path';
import { dig, type JsonObject, listOf } from './core-json.ts';
import { formatBytes } from './core-text.ts';
import { type MediaContext, reaches } from './media-context.ts';
import { canRun, runProgram } from './media-document-program.ts';
import { type Document, type DocumentPage, type Grid, Unreadable } from './media-document-types.ts';
import { openPdf, type PlacedText, type TypedPage } from './media-pdf.ts';
import { layoutTables, wordsOfText } from './media-table-layout.ts';
import { callEndpoint } from './sys-service.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export interface Scan {
  absolute: string;
  bytes: Buffer;
  /** Otherwise it is a picture of one page. */
  pdf: boolean;
  /** Only its tables are wanted. */
  tables: boolean;
}

interface ServiceCall {
  variable: string;
  body: object;
  /** The list that the reply must hold. */
  listName: 'tables' | 'pages';
}

const TABLE_SERVICE = 'MODAL_TABLE_READ_URL';
const DOCUMENT_SERVICE = 'MODAL_DOC_READ_URL';
const MAX_UPLOAD = 20_000_000;
/** A scan often carries a typed stamp or page number, so a page with less text than this is looked at too. */
const FEW_CHARS = 20;
/** So is one that is largely a picture, under a typed heading or footer of up to this length. */
const MAX_STAMP_CHARS = 500;
/** Shares of a page that pictures cover. Less is a logo. */
const PICTURE_SHARE = { scan: 0.3, worthNaming: 0.1 };
const NO_TYPED_TEXT: TypedPage = { text: '', lines: [], pictureShare: 1 };
const BY_OCR = 'by OCR, so check any figure that matters';
const UNSURE_COLUMNS = 'some cells do not line up with one column, so check them with read_document';

const visibleLength = (text: string): number => text.replace(/\s+/g, '').length;

const remarkOn = ({ pictureShare }: TypedPage): string =>
  pictureShare >= PICTURE_SHARE.worthNaming ? 'its pictures are not read' : '';

function gridOf(table: unknown): Grid {
  const rows = listOf(dig(table, 'grid') ?? table);
  return rows.map((row) => listOf(row).map((cell) => String(cell ?? '')));
}

async function readByOcr(mediaContext: MediaContext, { absolute, pdf }: Scan, page: string): Promise<string> {
  const read = async (picture: string): Promise<string> =>
    String(
      await runProgram(mediaContext, 'tesseract', picture, '-', '--psm', '6', '-c', 'preserve_interword_spaces=1'),
    );
  if (!pdf) return read(absolute);
  const folder = makeTemp('scan');
  try {
    const flags = ['-f', page, '-l', page, '-scale-to', '3000', '-gray', '-singlefile'];
    await runProgram(mediaContext, 'pdftoppm', ...flags, absolute, join(folder, 'page'));
    return await read(join(folder, 'page.pgm'));
  } finally {
    removeTemp(folder);
  }
}

async function upload(mediaContext: MediaContext, { bytes }: Scan, call: ServiceCall): Promise<JsonObject> {
  const { variable, body, listName } = call;
  if (bytes.length > MAX_UPLOAD)
    throw new Unreadable('too-large', `is over the upload limit of ${formatBytes(MAX_UPLOAD)}. Split it up.`);
  const reply = await callEndpoint(mediaContext, variable, body);
  if (!reply.ok) throw new Unreadable(reply.kind, `was not read. ${reply.message}`);
  if (Array.isArray(reply.value[listName])) return reply.value;
  throw new Unreadable('service', `was not read: the reply from ${variable} has no list of ${listName}.`);
}

function throughTableService(mediaContext: MediaContext, scan: Scan, wantedPage: number): Document {
  const data = scan.bytes.toString('base64');
  return {
    unit: 'page',
    count: wantedPage,
    isOpenEnded: scan.pdf,
    isForOneCall: true,
    note: `Read through ${TABLE_SERVICE}. It takes one page a call, and does not count them.`,
    async page(page) {
      const body = scan.pdf ? { pdf_b64: data, page } : { image_b64: data };
      const reply = await upload(mediaContext, scan, { variable: TABLE_SERVICE, body, listName: 'tables' });
      return { blocks: listOf(reply.tables).map(gridOf), slow: true };
    },
  };
}

async function throughDocumentService(mediaContext: MediaContext, scan: Scan): Promise<Document> {
  const body = { file_b64: scan.bytes.toString('base64'), filename: basename(scan.absolute), ocr: true };
  const reply = await upload(mediaContext, scan, { variable: DOCUMENT_SERVICE, body, listName: 'pages' });
  const pages = listOf(reply.pages);
  const note = `Read through ${DOCUMENT_SERVICE}.`;
  return {
    unit: 'page',
    count: pages.length,
    note: reply.truncated ? `${note} The service left out the rest of the document.` : note,
    async page(number) {
      const page = pages[number - 1];
      const text = String(dig(page, 'text') ?? '');
      return { blocks: [text, ...listOf(dig(page, 'tables')).map(gridOf)] };
    },
  };
}

/** `remark` goes into the page's heading. */
function pageOf({ tables }: Scan, { text, lines }: PlacedText, remark = ''): DocumentPage {
  if (!tables) return { blocks: [text.replace(/\n{3,}/g, '\n\n').trimEnd()], name: remark };
  const found = layoutTables(lines);
  const doubt = found.some(({ isUnsure }) => isUnsure) ? UNSURE_COLUMNS : '';
  return { blocks: found.map(({ grid }) => grid), name: [remark, doubt].filter(Boolean).join('; ') };
}

/** The rest of a sentence that says what is missing, and how to get it. */
function needs({ noCommands, uploads }: MediaContext, { tables }: Scan, program: string): string {
  if (noCommands) return `needs ${program}, and no program starts under ${noCommands}. Run without it.`;
  if (uploads) return `needs ${program}. Install it.`;
  return `needs ${program}. Install it, or set ${tables ? TABLE_SERVICE : DOCUMENT_SERVICE} and ACUVO_MEDIA_SECRET.`;
}

export async function readScan(mediaContext: MediaContext, scan: Scan, wantedPage: number): Promise<Document> {
  const services = scan.tables ? [TABLE_SERVICE, DOCUMENT_SERVICE] : [DOCUMENT_SERVICE];
  const service = services.find((variable) => reaches(mediaContext, [variable]));
  async function throughService(): Promise<Document> {
    if (service === TABLE_SERVICE) return throughTableService(mediaContext, scan, wantedPage);
    return throughDocumentService(mediaContext, scan);
  }
  const hasOcr = canRun(mediaContext, 'tesseract') && (!scan.pdf || canRun(mediaContext, 'pdftoppm'));
  const canReadHere = scan.pdf ? canRun(mediaContext, 'pdftotext') : hasOcr;
  if (!canReadHere) {
    if (service) return throughService();
    throw new Unreadable(
      'unavailable',
      needs(mediaContext, scan, scan.pdf ? 'pdftotext (poppler-utils)' : 'tesseract'),
    );
  }

  const pdf = scan.pdf ? await openPdf(mediaContext, scan.absolute, scan.bytes) : undefined;
  let uploaded: Promise<Document> | undefined;

  async function pageByOcr(number: number, typed: TypedPage): Promise<DocumentPage> {
    const text = await readByOcr(mediaContext, scan, String(number));
    const typedChars = visibleLength(typed.text);
    const addsText = visibleLength(text) > typedChars + Math.min(typedChars, FEW_CHARS);
    if (!addsText) return { ...pageOf(scan, typed, typedChars > 0 ? remarkOn(typed) : ''), slow: true };
    const seen = pageOf(scan, { text, lines: wordsOfText(text) }, BY_OCR);
    // Typed text is exact, so it is shown beside what OCR made of the whole page.
    const exact = typedChars > 0 ? ['[typed on this page]', ...pageOf(scan, typed).blocks] : [];
    return { ...seen, blocks: [...seen.blocks, ...exact], slow: true };
  }

  async function page(number: number): Promise<DocumentPage> {
    if (mediaContext.signal?.aborted) throw new Unreadable('aborted', 'was not read, because the run was stopped.');
    const typed = (await pdf?.page(number)) ?? NO_TYPED_TEXT;
    const typedChars = visibleLength(typed.text);
    const mayBeScan = typedChars < (typed.pictureShare >= PICTURE_SHARE.scan ? MAX_STAMP_CHARS : FEW_CHARS);
    if (!mayBeScan) return pageOf(scan, typed, remarkOn(typed));
    if (hasOcr) return pageByOcr(number, typed);
    if (!service || typedChars > 0)
      return pageOf(scan, typed, `if it is a scan, it ${needs(mediaContext, scan, 'tesseract')}`);
    uploaded ??= throughService();
    const document = await uploaded;
    const remotePage = await document.page(number);
    return { ...remotePage, name: document.note ?? '' };
  }
  const note = scan.tables ? 'Columns are inferred from spacing; read_document shows each page whole.' : '';
  return { unit: 'page', count: pdf?.count ?? 1, note, isForOneCall: true, page };
}
