/** Reads PDFs and pictures of pages: with poppler and tesseract where they may run, else through the user's services. */
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { dig, type JsonObject } from './core-json.ts';
import { formatBytes, oneLine } from './core-text.ts';
import { type MediaContext, reaches } from './media-context.ts';
import {
  type Block,
  type Document,
  type DocumentPage,
  damaged,
  encrypted,
  type Grid,
  Unreadable,
} from './media-document-types.ts';
import { layoutTables } from './media-table.ts';
import { startProcess } from './sys-process.ts';
import { callEndpoint } from './sys-service.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';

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
const MAX_OUTPUT = 50_000_000;
const PROGRAM_MS = 180_000;
/** A scan often carries a typed stamp or page number, so a page with less text than this is looked at too. */
const FEW_CHARS = 20;

const items = (list: unknown): unknown[] => (Array.isArray(list) ? list : []);
const visibleLength = (text: string): number => text.replace(/\s+/g, '').length;

function gridOf(table: unknown): Grid {
  const rows = items(dig(table, 'grid') ?? table);
  return rows.map((row) => items(row).map((cell) => String(cell ?? '')));
}

/** Gives its standard output, or throws. */
async function runProgram({ env, signal }: MediaContext, name: string, ...args: string[]): Promise<string> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let size = 0;
  const child = startProcess({
    argv: [findProgram(name, env) ?? name, ...args],
    cwd: tmpdir(),
    env: { PATH: env.PATH, HOME: env.HOME, TESSDATA_PREFIX: env.TESSDATA_PREFIX, OMP_THREAD_LIMIT: '1' },
    signal,
    timeoutMs: PROGRAM_MS,
    onOutput(chunk, stream) {
      size += chunk.length;
      if (size > MAX_OUTPUT) void child.stop();
      else chunks[stream].push(chunk);
    },
  });
  const { ended, exitCode, error } = await child.done;
  if (exitCode === 0 && size <= MAX_OUTPUT) return Buffer.concat(chunks.stdout).toString();
  const complaint = oneLine(error ?? Buffer.concat(chunks.stderr).toString(), 200);
  if (/incorrect password/i.test(complaint)) throw encrypted();
  if (ended === 'exited' && name === 'pdftotext') throw damaged(`${name} says "${complaint}"`);
  throw new Unreadable('program', `could not be read: ${name} failed (${complaint || ended}).`);
}

async function readByOcr(mediaContext: MediaContext, { absolute, pdf }: Scan, page: string): Promise<string> {
  const read = (picture: string): Promise<string> =>
    runProgram(mediaContext, 'tesseract', picture, '-', '--psm', '6', '-c', 'preserve_interword_spaces=1');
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
    note: `Read through ${TABLE_SERVICE}. It takes one page a call, and does not count them.`,
    async page(page) {
      const body = scan.pdf ? { pdf_b64: data, page } : { image_b64: data };
      const reply = await upload(mediaContext, scan, { variable: TABLE_SERVICE, body, listName: 'tables' });
      return { blocks: items(reply.tables).map(gridOf), slow: true };
    },
  };
}

async function throughDocumentService(mediaContext: MediaContext, scan: Scan): Promise<Document> {
  const body = { file_b64: scan.bytes.toString('base64'), filename: basename(scan.absolute), ocr: true };
  const reply = await upload(mediaContext, scan, { variable: DOCUMENT_SERVICE, body, listName: 'pages' });
  const pages = items(reply.pages);
  const note = `Read through ${DOCUMENT_SERVICE}.`;
  return {
    unit: 'page',
    count: pages.length,
    note: reply.truncated ? `${note} The service left out the rest of the document.` : note,
    async page(number) {
      const page = pages[number - 1];
      const text = String(dig(page, 'text') ?? '');
      return { blocks: [text, ...items(dig(page, 'tables')).map(gridOf)] };
    },
  };
}

/** The text that is typed on each page. A picture is one page with none. */
async function typedTexts(mediaContext: MediaContext, { pdf, absolute }: Scan): Promise<string[]> {
  if (!pdf) return [''];
  const text = await runProgram(mediaContext, 'pdftotext', '-layout', '-enc', 'UTF-8', absolute, '-');
  // A form feed ends each page.
  return text.split('\f').slice(0, -1);
}

/** The rest of a sentence that says what is missing, and how to get it. */
function needs({ noCommands, uploads }: MediaContext, { tables }: Scan, program: string): string {
  if (noCommands) return `needs ${program}, and no program starts under ${noCommands}. Run without it.`;
  if (uploads) return `needs ${program}. Install it.`;
  return `needs ${program}. Install it, or set ${tables ? TABLE_SERVICE : DOCUMENT_SERVICE} and ACUVO_MEDIA_SECRET.`;
}

export async function readScan(mediaContext: MediaContext, scan: Scan, wantedPage: number): Promise<Document> {
  const canRun = (name: string): boolean =>
    !mediaContext.noCommands && findProgram(name, mediaContext.env) !== undefined;
  const services = scan.tables ? [TABLE_SERVICE, DOCUMENT_SERVICE] : [DOCUMENT_SERVICE];
  const service = services.find((variable) => reaches(mediaContext, [variable]));
  async function throughService(): Promise<Document> {
    if (service === TABLE_SERVICE) return throughTableService(mediaContext, scan, wantedPage);
    return throughDocumentService(mediaContext, scan);
  }
  const hasOcr = canRun('tesseract') && (!scan.pdf || canRun('pdftoppm'));
  const canReadHere = scan.pdf ? canRun('pdftotext') : hasOcr;
  if (!canReadHere) {
    if (service) return throughService();
    throw new Unreadable(
      'unavailable',
      needs(mediaContext, scan, scan.pdf ? 'pdftotext (poppler-utils)' : 'tesseract'),
    );
  }

  const texts = await typedTexts(mediaContext, scan);
  const blocksOf = (text: string): Block[] =>
    scan.tables ? layoutTables(text) : [text.replace(/\n{3,}/g, '\n\n').trimEnd()];
  let uploaded: Promise<Document> | undefined;
  async function page(number: number): Promise<DocumentPage> {
    const typed = texts[number - 1] ?? '';
    const typedChars = visibleLength(typed);
    if (typedChars >= FEW_CHARS) return { blocks: blocksOf(typed) };
    if (hasOcr) {
      const seen = await readByOcr(mediaContext, scan, String(number));
      if (visibleLength(seen) <= typedChars) return { blocks: blocksOf(typed), slow: true };
      return { blocks: blocksOf(seen), name: 'by OCR, so check any figure that matters', slow: true };
    }
    if (!service || typedChars > 0)
      return { blocks: blocksOf(typed), name: `if it is a scan, it ${needs(mediaContext, scan, 'tesseract')}` };
    uploaded ??= throughService();
    const document = await uploaded;
    const remotePage = await document.page(number);
    return { ...remotePage, name: document.note ?? '' };
  }
  const note = scan.tables ? 'Columns are inferred from spacing; read_document shows each page whole.' : '';
  return { unit: 'page', count: texts.length, note, page };
}
